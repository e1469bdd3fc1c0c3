//! The solve, on the eight lines of a bundle and a few slots at once.

use std::ops::Range;

use haloflux_core::simd::{Eight, Kernel, Simd, SimdBase, SimdLevel, f64x8};

use super::{Closure, CompactOperator, TridiagonalFactors, Wrap};
use crate::scratch::{Ahead, GHOSTS, Point, SLOTS};

/// Each point waits for the one before, so several slots have to share a loop. More would not fit
/// the registers.
const MOST_AT_ONCE: usize = 5;

impl<const REACH: usize, const IS_ODD: bool> CompactOperator<REACH, IS_ODD> {
    /// Puts the scheme's result for each of `slots` into the slot `SHIFT` after it, which may be zero.
    pub fn apply<const SHIFT: usize>(
        &self,
        simd: SimdLevel,
        line: &mut [Point],
        mut slots: Range<usize>,
        ahead: &mut Ahead,
    ) {
        assert!(slots.end + SHIFT <= SLOTS && line.len() >= self.len() + 2 * GHOSTS);
        while !slots.is_empty() {
            let count = slots.len().div_ceil(slots.len().div_ceil(MOST_AT_ONCE));
            let values = &mut line.as_flattened_mut()[slots.start..];
            match count {
                1 => self.solve::<SHIFT, 1>(simd, values, ahead),
                2 => self.solve::<SHIFT, 2>(simd, values, ahead),
                3 => self.solve::<SHIFT, 3>(simd, values, ahead),
                4 => self.solve::<SHIFT, 4>(simd, values, ahead),
                _ => self.solve::<SHIFT, 5>(simd, values, ahead),
            }
            slots.start += count;
        }
    }

    fn solve<const SHIFT: usize, const N: usize>(
        &self,
        simd: SimdLevel,
        values: &mut [Eight],
        ahead: &mut Ahead,
    ) {
        simd.run(ForwardSweep::<_, _, SHIFT, N> { operator: self, values, ahead });
        let (points, _) = values[SHIFT..].as_chunks_mut();
        simd.run(BackSweep::<N> {
            factors: &self.factors,
            wrap: self.wrap.as_ref(),
            points,
            ahead,
        });
    }
}

/// The forward sweep leaves each result [`GHOSTS`] points early, where no stencil reads any more.
/// Every address in a loop is a constant away from one pointer.
struct ForwardSweep<'a, const REACH: usize, const IS_ODD: bool, const SHIFT: usize, const N: usize>
{
    operator: &'a CompactOperator<REACH, IS_ODD>,
    /// From the first of the slots at the first ghost on.
    values: &'a mut [Eight],
    ahead: &'a mut Ahead,
}

impl<const REACH: usize, const IS_ODD: bool, const SHIFT: usize, const N: usize> Kernel
    for ForwardSweep<'_, REACH, IS_ODD, SHIFT, N>
{
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        if self.operator.wrap.is_some() {
            self.fill_ghosts();
        }
        self.forwards(simd);
    }
}

impl<const REACH: usize, const IS_ODD: bool, const SHIFT: usize, const N: usize>
    ForwardSweep<'_, REACH, IS_ODD, SHIFT, N>
{
    /// Where the input of a point is, from the first ghost of the line or of a window.
    const INPUT: usize = GHOSTS * SLOTS;
    const WINDOW: usize = 2 * GHOSTS * SLOTS + N;

    #[inline(always)]
    fn fill_ghosts(&mut self) {
        let len = self.operator.len();
        for away in 0..REACH {
            let (before, after) = (GHOSTS - 1 - away, GHOSTS + len + away);
            for nth in 0..N {
                self.values[before * SLOTS + nth] = self.values[(before + len) * SLOTS + nth];
                self.values[after * SLOTS + nth] = self.values[(after - len) * SLOTS + nth];
            }
        }
    }

    #[inline(always)]
    fn forwards<S: Simd>(&mut self, simd: S) {
        let CompactOperator { weights, closures: [low, high], factors, .. } = self.operator;
        let (interior, weights) = (low.len()..factors.len() - high.len(), *weights);
        let mut last = [f64x8::splat(simd, 0.0); N];
        for (row, closure) in low.iter().enumerate() {
            self.close(simd, row, closure, &mut last);
        }
        let mut rest = &mut self.values[interior.start * SLOTS..];
        let mut stream = self.ahead.take::<N>();
        for factors in &factors[interior.clone()] {
            let window = &mut rest[..Self::WINDOW];
            for nth in 0..N {
                stream.step(nth);
                let twice = window[Self::INPUT + nth].load(simd) * 2.0;
                let mut sum = twice;
                for away in 1..=REACH {
                    let above = window[Self::INPUT + away * SLOTS + nth].load(simd);
                    let below = window[Self::INPUT - away * SLOTS + nth].load(simd);
                    let difference = if IS_ODD { above - below } else { above + below - twice };
                    sum = if away == 1 { difference } else { sum + difference * weights[away - 1] };
                }
                last[nth] = sum - last[nth] * factors.lower;
                window[SHIFT + nth] = Eight::of(last[nth]);
            }
            rest = &mut rest[SLOTS..];
        }
        for (row, closure) in (interior.end..).zip(high) {
            self.close(simd, row, closure, &mut last);
        }
    }

    #[inline(always)]
    fn close<S: Simd>(&mut self, simd: S, row: usize, closure: &Closure, last: &mut [f64x8<S>; N]) {
        for (nth, last) in last.iter_mut().enumerate() {
            let inputs = &self.values[Self::INPUT + nth..];
            let (own, mut sum) = (inputs[row * SLOTS].load(simd), f64x8::splat(simd, 0.0));
            for (point, &weight) in (closure.first..).zip(&closure.weights) {
                sum += (inputs[point * SLOTS].load(simd) - own) * weight;
            }
            if closure.own != 0.0 {
                sum += own * closure.own;
            }
            if closure.given != 0.0 {
                let len = self.operator.len();
                let ghost = if 2 * row < len { GHOSTS - 1 } else { GHOSTS + len };
                sum += self.values[ghost * SLOTS + nth].load(simd) * closure.given;
            }
            *last = sum - *last * self.operator.factors[row].lower;
            self.values[row * SLOTS + SHIFT + nth] = Eight::of(*last);
        }
    }
}

/// The back substitution, which is the same for every stencil. It returns each result to its own point.
struct BackSweep<'a, const N: usize> {
    factors: &'a [TridiagonalFactors],
    wrap: Option<&'a Wrap>,
    /// From the first of the forward sweep's results on.
    points: &'a mut [Point],
    ahead: &'a mut Ahead,
}

impl<const N: usize> Kernel for BackSweep<'_, N> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        if let Some(wrap) = self.wrap {
            self.wrap(simd, wrap);
        }
        self.backwards(simd);
    }
}

impl<const N: usize> BackSweep<'_, N> {
    /// Settles the last unknown, and takes it out of the first rows.
    #[inline(always)]
    fn wrap<S: Simd>(&mut self, simd: S, wrap: &Wrap) {
        let points = &mut *self.points;
        let (last, mut sums) = (self.factors.len() - 1, [f64x8::splat(simd, 0.0); N]);
        for (point, &weight) in points.iter().zip(&wrap.row).rev() {
            for nth in 0..N {
                sums[nth] += point[nth].load(simd) * weight;
            }
        }
        for nth in 0..N {
            sums[nth] = points[last][nth].load(simd) - sums[nth];
            points[last][nth] = Eight::of(sums[nth]);
        }
        for (point, &weight) in points.iter_mut().zip(&wrap.column) {
            for nth in 0..N {
                point[nth] = Eight::of(point[nth].load(simd) - sums[nth] * weight);
            }
        }
    }

    #[inline(always)]
    fn backwards<S: Simd>(&mut self, simd: S) {
        let (mut rest, mut next) =
            (&mut self.points[..self.factors.len() + GHOSTS], [f64x8::splat(simd, 0.0); N]);
        let mut streams = self.ahead.take::<2>();
        for factors in self.factors.iter().rev() {
            streams.step(0);
            streams.step(1);
            let window: &mut [Point; GHOSTS + 1] = rest.last_chunk_mut().expect("it has ghosts");
            for nth in 0..N {
                next[nth] = window[0][nth].load(simd) * factors.scale - next[nth] * factors.upper;
                window[GHOSTS][nth] = Eight::of(next[nth]);
            }
            rest = rest.split_last_mut().expect("it has ghosts").1;
        }
    }
}
