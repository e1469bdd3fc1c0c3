//! What a formula does in the course of time: its extremes, and its mean in the long run.

use std::f64::consts::{E, PI, SQRT_2};

use super::interval::Interval;
use super::{Expression, OPERATIONS, SyntaxNode, TIME};

/// The most halvings in a search. Each edge of a pulse takes about fifty.
const MOST_SPLITS: usize = 400;
/// A search ends when no value can exceed the best by more than this share.
const PRECISION: f64 = 1e-13;
/// The samples of a mean in the long run.
const SAMPLES: u32 = 4096;

impl Expression {
    /// The time and value of the formula's least and of its greatest value at `point` during
    /// `times`. Branch and bound finds even a pulse that is far shorter than `times`.
    pub(crate) fn extremes(&self, point: [f64; 3], times: Interval) -> [(f64, f64); 2] {
        [-1.0, 1.0].map(|sign| {
            let sample = |time: f64| (time, sign * self.value(point, time));
            let better = |best: (f64, f64), next: (f64, f64)| {
                if next.1 > best.1 || best.1.is_nan() { next } else { best }
            };
            let bounded = |times: Interval| {
                let [least, most] = self.0.enclosure(point, times);
                (times, (sign * least).max(sign * most))
            };
            let mut best = better(sample(times[0]), sample(times[1]));
            let mut open = vec![bounded(times)];
            for _ in 0..MOST_SPLITS {
                open.retain(|stretch| stretch.1 > best.1 + PRECISION * best.1.abs());
                // Of equal bounds the last wins, which is the newest and the earliest.
                let highest = (0..open.len()).max_by(|&a, &b| open[a].1.total_cmp(&open[b].1));
                let Some(([start, end], _)) = highest.map(|nth| open.remove(nth)) else { break };
                let is_wide = start > 0.0 && end > 16.0 * start;
                let middle = if is_wide { (start * end).sqrt() } else { start.midpoint(end) };
                best = better(best, sample(middle));
                if end - start > PRECISION * end {
                    open.extend([bounded([middle, end]), bounded([start, middle])]);
                }
            }
            (best.0, sign * best.1)
        })
    }

    /// The formula with `time` in place of t.
    pub(crate) fn at_time(&self, time: f64) -> Self {
        Self(self.0.without_time(&|part| part.value(&[0.0, 0.0, 0.0, time])))
    }

    /// The formula with each of its parts in t alone replaced by that part's mean from `time` on.
    pub(crate) fn mean_after(&self, time: f64) -> Self {
        Self(self.0.without_time(&|part| {
            // A stride may be in tune with the formula's period, but hardly two of three.
            let mut means = [SQRT_2, E, PI * SQRT_2].map(|stride| part.mean(time, 1e3 * stride));
            means.sort_by(f64::total_cmp);
            means[1]
        }))
    }
}

impl SyntaxNode {
    fn without_time(&self, value_of: &dyn Fn(&Self) -> f64) -> Self {
        match self {
            _ if !self.uses(|nth| nth == TIME) => self.clone(),
            Self::Call(operation, arguments) if self.uses(|nth| nth != TIME) => Self::call(
                OPERATIONS[*operation].name,
                arguments.iter().map(|argument| argument.without_time(value_of)).collect(),
            ),
            _ => Self::Number(value_of(self)),
        }
    }

    /// A mean under a smooth window, which converges fast whatever the period. A constant keeps its bits.
    fn mean(&self, start: f64, stride: f64) -> f64 {
        let at = |nth: u32| self.value(&[0.0, 0.0, 0.0, start + stride * f64::from(nth)]);
        let (first, mut sum, mut weights) = (at(0), 0.0, 0.0);
        for nth in 1..SAMPLES {
            let share = f64::from(nth) / f64::from(SAMPLES);
            let weight = libm::exp(-1.0 / (share * (1.0 - share)));
            (sum, weights) = (sum + weight * (at(nth) - first), weights + weight);
        }
        first + sum / weights
    }
}
