//! What the update of one cell returns: new values, and terms of reductions.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp, greatest_each};
use haloflux_core::reduce::{ExactSum, ordered, unordered};
use haloflux_core::simd::{Real, SimdLevel};

/// What an update may return: one value, an array with one for each component of each output, or
/// either of those beside a [`Reduction`], as in `(value, Sum(value * value))`.
pub trait Values<T>: Copy {
    /// The reduction that comes with the values, or `()`.
    type Terms: Reduction;
    /// The number of values.
    const COUNT: usize;

    /// The value with this number.
    fn value(&self, nth: usize) -> T;
    /// The cell's terms of the reduction.
    fn terms(&self) -> Self::Terms;
}

macro_rules! single_values {
    ($($real:ty)*) => {$(
        impl Values<$real> for $real {
            type Terms = ();
            const COUNT: usize = 1;

            #[inline(always)]
            fn value(&self, _: usize) -> $real {
                *self
            }

            #[inline(always)]
            fn terms(&self) {}
        }
    )*};
}

single_values!(f32 f64);

impl<T: Real, const COUNT: usize> Values<T> for [T; COUNT] {
    type Terms = ();
    const COUNT: usize = COUNT;

    #[inline(always)]
    fn value(&self, nth: usize) -> T {
        self[nth]
    }

    #[inline(always)]
    fn terms(&self) {}
}

impl<T, V: Values<T, Terms = ()>, R: Reduction> Values<T> for (V, R) {
    type Terms = R;
    const COUNT: usize = V::COUNT;

    #[inline(always)]
    fn value(&self, nth: usize) -> T {
        self.0.value(nth)
    }

    #[inline(always)]
    fn terms(&self) -> R {
        self.1
    }
}

/// A cell's term of a sum over the grid. The sum is exact, and is rounded once.
#[derive(Clone, Copy, Debug)]
pub struct Sum<T>(pub T);

/// A cell's candidate for the greatest value on the grid. NaN is greater than all numbers.
#[derive(Clone, Copy, Debug)]
pub struct Max<T>(pub T);

/// A [`Sum`], a [`Max`], or a pair of reductions. It runs over the points of the first output that no
/// condition fixes, or without any output, over all points of the first input.
pub trait Reduction: Copy {
    /// What the sweep returns: a number, or a pair.
    type Total;
    /// The number of terms that a cell gives.
    const COUNT: usize;

    /// Whether the term with this number is summed. Otherwise its greatest is kept.
    fn is_sum(nth: usize) -> bool;
    /// The term with this number.
    fn term(&self, nth: usize) -> f64;
    /// The result, from the totals of the terms in their order.
    fn total(totals: &[f64]) -> Self::Total;
}

impl Reduction for () {
    type Total = ();
    const COUNT: usize = 0;

    fn is_sum(_: usize) -> bool {
        unreachable!("there is no term")
    }

    fn term(&self, _: usize) -> f64 {
        unreachable!("there is no term")
    }

    fn total(_: &[f64]) {}
}

macro_rules! single_terms {
    ($($kind:ident $is_sum:literal)*) => {$(
        impl<T: Real> Reduction for $kind<T> {
            type Total = f64;
            const COUNT: usize = 1;

            fn is_sum(_: usize) -> bool {
                $is_sum
            }

            #[inline(always)]
            fn term(&self, _: usize) -> f64 {
                self.0.into()
            }

            fn total(totals: &[f64]) -> f64 {
                totals[0]
            }
        }
    )*};
}

single_terms!(Sum true Max false);

impl<A: Reduction, B: Reduction> Reduction for (A, B) {
    type Total = (A::Total, B::Total);
    const COUNT: usize = A::COUNT + B::COUNT;

    fn is_sum(nth: usize) -> bool {
        if nth < A::COUNT { A::is_sum(nth) } else { B::is_sum(nth - A::COUNT) }
    }

    #[inline(always)]
    fn term(&self, nth: usize) -> f64 {
        if nth < A::COUNT { self.0.term(nth) } else { self.1.term(nth - A::COUNT) }
    }

    fn total(totals: &[f64]) -> Self::Total {
        (A::total(totals), B::total(&totals[A::COUNT..]))
    }
}

/// One thread's part of one term's reduction.
#[derive(Clone)]
pub(super) enum Partial {
    Sum(Box<ExactSum>),
    /// As an integer of the same order.
    Max(i64),
}

impl Partial {
    pub fn new(is_sum: bool) -> Self {
        if is_sum { Self::Sum(Box::default()) } else { Self::Max(ordered(f64::NEG_INFINITY)) }
    }

    pub fn add_all(&mut self, simd: SimdLevel, terms: &[f64]) {
        match self {
            Self::Sum(sum) => sum.add_all(simd, terms),
            Self::Max(most) => simd.vectorise(
                #[inline(always)]
                || {
                    let rank = |&term: &f64| if term.is_nan() { i64::MAX } else { ordered(term) };
                    *most = terms.iter().map(rank).fold(*most, i64::max);
                },
            ),
        }
    }

    pub fn merge(&mut self, other: Self) {
        match (self, other) {
            (Self::Sum(sum), Self::Sum(other)) => sum.merge(*other),
            (Self::Max(most), Self::Max(other)) => *most = other.max(*most),
            _ => unreachable!("all threads have the same terms"),
        }
    }

    /// Collective; blocks. All sums take one reduction, and all maxima another.
    pub fn totals(partials: &[Self], comm: &dyn Comm) -> Result<Vec<f64>> {
        let (mut sums, mut maxima) = (Vec::new(), Vec::new());
        for partial in partials {
            match partial {
                Self::Sum(sum) => sums.push(ExactSum::clone(sum)),
                Self::Max(most) => maxima.push(unordered(*most)),
            }
        }
        let add_up = |words: &mut [i64]| {
            if words.is_empty() { Ok(()) } else { comm.all_reduce(words, IntOp::Sum) }
        };
        let mut sums = ExactSum::totals_by(sums, add_up)?.into_iter();
        if !maxima.is_empty() {
            greatest_each(comm, &mut maxima)?;
        }
        let mut maxima = maxima.into_iter();
        let next =
            |partial: &Self| if let Self::Sum(_) = partial { sums.next() } else { maxima.next() };
        Ok(partials.iter().filter_map(next).collect())
    }
}
