//! The solve, on the eight lines of a bundle and a few slots at once.

use haloflux_core::simd::{Kernel, Simd, SimdBase, SimdLevel, f64x8};

use super::{Closure, Operator, Scheme, Wrap};
use crate::scratch::{Ahead, Eight, GHOSTS, Point, SLOTS};

impl Operator {
    /// For each pair of slots, puts the scheme's result for the first into the second. They may be
    /// the same slot.
    pub fn apply(
        &self,
        simd: SimdLevel,
        line: &mut [Point],
        mut slots: &[[usize; 2]],
        ahead: &mut Ahead,
    ) {
        // Each point waits for the one before, so several slots have to share a loop.
        while !slots.is_empty() {
            slots = match slots {
                [first, second, third, rest @ ..] if rest.len() != 1 => {
                    simd.run(Sweep {
                        operator: self,
                        line,
                        slots: [*first, *second, *third],
                        ahead,
                    });
                    rest
                }
                [first, second, rest @ ..] => {
                    simd.run(Sweep { operator: self, line, slots: [*first, *second], ahead });
                    rest
                }
                _ => return simd.run(Sweep { operator: self, line, slots: [slots[0]], ahead }),
            };
        }
    }
}

/// The forward sweep leaves each result [`GHOSTS`] points early, where no stencil reads any more.
struct Sweep<'a, const N: usize> {
    operator: &'a Operator,
    line: &'a mut [Point],
    slots: [[usize; 2]; N],
    ahead: &'a mut Ahead,
}

impl<const N: usize> Kernel for Sweep<'_, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        assert!(self.slots.as_flattened().iter().all(|&slot| slot < SLOTS));
        match self.operator.scheme {
            Scheme::First => self.forwards::<S, 2, true>(simd),
            Scheme::Second => self.forwards::<S, 2, false>(simd),
            Scheme::Filter { .. } => self.forwards::<S, 5, false>(simd),
        }
        if let Some(wrap) = &self.operator.wrap {
            self.wrap(simd, wrap);
        }
        self.backwards(simd);
    }
}

impl<const N: usize> Sweep<'_, N> {
    #[inline(always)]
    fn forwards<S: Simd, const REACH: usize, const IS_ODD: bool>(&mut self, simd: S) {
        let Operator { weights, closures: [low, high], factors, wrap, .. } = self.operator;
        let (len, slots, weights) = (factors.len(), self.slots, *weights);
        if wrap.is_some() {
            self.fill_ghosts(REACH);
        }
        let mut last = [f64x8::splat(simd, 0.0); N];
        for (row, closure) in low.iter().enumerate() {
            self.close(simd, row, closure, &mut last);
        }
        let (line, mut streams) = (&mut *self.line, [self.ahead.take(), self.ahead.take()]);
        for (row, factors) in factors.iter().enumerate().take(len - high.len()).skip(low.len()) {
            let window: &mut [Point; 2 * GHOSTS + 1] =
                line[row..].first_chunk_mut().expect("it has ghosts");
            streams[0].step();
            streams[1].step();
            for nth in 0..N {
                let [from, to] = slots[nth];
                let twice = window[GHOSTS][from].load(simd) * 2.0;
                let mut sum = twice;
                for away in 1..=REACH {
                    let above = window[GHOSTS + away][from].load(simd);
                    let below = window[GHOSTS - away][from].load(simd);
                    let difference = if IS_ODD { above - below } else { above + below - twice };
                    sum = if away == 1 { difference } else { sum + difference * weights[away - 1] };
                }
                last[nth] = sum - last[nth] * factors.lower;
                window[0][to] = Eight::of(last[nth]);
            }
        }
        for (row, closure) in (len - high.len()..).zip(high) {
            self.close(simd, row, closure, &mut last);
        }
    }

    #[inline(always)]
    fn fill_ghosts(&mut self, reach: usize) {
        let len = self.operator.len();
        for away in 0..reach {
            let (before, after) = (GHOSTS - 1 - away, GHOSTS + len + away);
            for [slot, _] in self.slots {
                self.line[before][slot] = self.line[before + len][slot];
                self.line[after][slot] = self.line[after - len][slot];
            }
        }
    }

    #[inline(always)]
    fn close<S: Simd>(&mut self, simd: S, row: usize, closure: &Closure, last: &mut [f64x8<S>; N]) {
        for (last, [from, to]) in last.iter_mut().zip(self.slots) {
            let (own, mut sum) =
                (self.line[GHOSTS + row][from].load(simd), f64x8::splat(simd, 0.0));
            for (point, &weight) in self.line[GHOSTS + closure.first..].iter().zip(&closure.weights)
            {
                sum += (point[from].load(simd) - own) * weight;
            }
            *last = sum - *last * self.operator.factors[row].lower;
            self.line[row][to] = Eight::of(*last);
        }
    }

    /// Settles the last unknown, and takes it out of the first rows.
    #[inline(always)]
    fn wrap<S: Simd>(&mut self, simd: S, wrap: &Wrap) {
        let (last, slots, mut sums) =
            (self.operator.len() - 1, self.slots, [f64x8::splat(simd, 0.0); N]);
        for (point, &weight) in self.line.iter().zip(&wrap.row).rev() {
            for nth in 0..N {
                sums[nth] += point[slots[nth][1]].load(simd) * weight;
            }
        }
        for nth in 0..N {
            sums[nth] = self.line[last][slots[nth][1]].load(simd) - sums[nth];
            self.line[last][slots[nth][1]] = Eight::of(sums[nth]);
        }
        for (point, &weight) in self.line.iter_mut().zip(&wrap.column) {
            for nth in 0..N {
                let value = &mut point[slots[nth][1]];
                *value = Eight::of(value.load(simd) - sums[nth] * weight);
            }
        }
    }

    #[inline(always)]
    fn backwards<S: Simd>(&mut self, simd: S) {
        let (slots, mut next, mut stream) =
            (self.slots, [f64x8::splat(simd, 0.0); N], self.ahead.take());
        for (row, factors) in self.operator.factors.iter().enumerate().rev() {
            let window: &mut [Point; GHOSTS + 1] =
                self.line[row..].first_chunk_mut().expect("it has ghosts");
            stream.step();
            for nth in 0..N {
                let slot = slots[nth][1];
                next[nth] = window[0][slot].load(simd) * factors.scale - next[nth] * factors.upper;
                window[GHOSTS][slot] = Eight::of(next[nth]);
            }
        }
    }
}
