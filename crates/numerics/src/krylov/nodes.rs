//! The values at a rank's nodes, as a vector of a Krylov method.

use std::array::from_fn;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bytemuck::Pod;
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::Four;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Pages, Result};

use super::Vector;
use crate::parts::{Loops, by_term};

/// The unknowns of one node: any number of them, in double or in single precision.
pub trait NodeValue: Pod + Send + Sync {
    /// Whether the unknowns have single precision.
    const IS_SINGLE: bool;

    /// Each unknown times `factor`.
    fn multiple(self, factor: f64) -> Self;

    /// The sum, unknown by unknown.
    fn plus(self, other: Self) -> Self;

    /// The sum of the products of all unknowns, in an order that depends on their number alone.
    fn inner_product(one: &[Self], other: &[Self]) -> f64;
}

/// Adds `factor` times each of `others` to `values`.
#[inline(always)]
pub fn add_multiple<T: NodeValue>(values: &mut [T], others: &[T], factor: f64) {
    for (value, &other) in values.iter_mut().zip(others) {
        *value = value.plus(other.multiple(factor));
    }
}

impl NodeValue for Four {
    const IS_SINGLE: bool = false;

    #[inline(always)]
    fn multiple(self, factor: f64) -> Self {
        Self(self.0.map(|value| value * factor))
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn inner_product(one: &[Self], other: &[Self]) -> f64 {
        let times = |one: Self, other: Self| Self(from_fn(|nth| one.0[nth] * other.0[nth]));
        let ((pairs, last), (other_pairs, other_last)) =
            (one.as_chunks::<2>(), other.as_chunks::<2>());
        let (mut even, mut odd) = (Self::default(), Self::default());
        for (one, other) in pairs.iter().zip(other_pairs) {
            (even, odd) = (even + times(one[0], other[0]), odd + times(one[1], other[1]));
        }
        let rest = last.iter().zip(other_last).map(|(&one, &other)| times(one, other));
        rest.fold(even + odd, |sum, term| sum + term).0.iter().sum()
    }
}

impl NodeValue for f64 {
    const IS_SINGLE: bool = false;

    #[inline(always)]
    fn multiple(self, factor: f64) -> Self {
        self * factor
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        self + other
    }

    #[inline(always)]
    fn inner_product(one: &[Self], other: &[Self]) -> f64 {
        let whole = one.len() - one.len() % 4;
        let [fours, other_fours] = [one, other].map(|own| own.as_chunks::<4>().0);
        let mut sums = [0.0; 4];
        for (one, other) in fours.iter().zip(other_fours) {
            sums = sums.plus(from_fn(|nth| one[nth] * other[nth]));
        }
        sums.into_iter().chain(one[whole..].iter().zip(&other[whole..]).map(|(a, b)| a * b)).sum()
    }
}

impl<const N: usize> NodeValue for [f64; N] {
    const IS_SINGLE: bool = false;

    #[inline(always)]
    fn multiple(self, factor: f64) -> Self {
        self.map(|value| value * factor)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        from_fn(|nth| self[nth] + other[nth])
    }

    #[inline(always)]
    fn inner_product(one: &[Self], other: &[Self]) -> f64 {
        one.as_flattened().iter().zip(other.as_flattened()).map(|(one, other)| one * other).sum()
    }
}

/// So many nodes are summed in single precision, before that sum joins one in double.
const SINGLE_RUN: usize = 32;

impl<const N: usize> NodeValue for [f32; N] {
    const IS_SINGLE: bool = true;

    #[inline(always)]
    fn multiple(self, factor: f64) -> Self {
        self.map(|value| value * factor as f32)
    }

    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        from_fn(|nth| self[nth] + other[nth])
    }

    #[inline(always)]
    fn inner_product(one: &[Self], other: &[Self]) -> f64 {
        let times = |one: Self, other: Self| -> Self { from_fn(|nth| one[nth] * other[nth]) };
        let mut totals = [0.0; N];
        for (one, other) in one.chunks(SINGLE_RUN).zip(other.chunks(SINGLE_RUN)) {
            let ((pairs, last), (other_pairs, other_last)) =
                (one.as_chunks::<2>(), other.as_chunks::<2>());
            let (mut even, mut odd) = ([0.0_f32; N], [0.0_f32; N]);
            for (one, other) in pairs.iter().zip(other_pairs) {
                (even, odd) =
                    (even.plus(times(one[0], other[0])), odd.plus(times(one[1], other[1])));
            }
            for (&one, &other) in last.iter().zip(other_last) {
                even = even.plus(times(one, other));
            }
            for (total, sum) in totals.iter_mut().zip(even.plus(odd)) {
                *total += f64::from(sum);
            }
        }
        totals.iter().sum()
    }
}

/// A value for each node that some [`Loops`] own.
pub struct NodeVector<T> {
    loops: Arc<Loops>,
    values: Pages<T>,
}

impl<T: NodeValue> NodeVector<T> {
    /// Fails if there is not the memory.
    pub fn zeros(loops: Arc<Loops>) -> Result<Self> {
        Ok(Self { values: Pages::zeroed(loops.owned())?, loops })
    }

    fn require_alike<'a>(&self, mut others: impl Iterator<Item = &'a Self>) -> Result<()> {
        match others.all(|other| other.len() == self.len()) {
            true => Ok(()),
            false => Err(Error::Misuse("the vectors belong to different matrices".into())),
        }
    }
}

impl<T: NodeValue> Vector for NodeVector<T> {
    const IS_SINGLE: bool = T::IS_SINGLE;

    fn zeros_like(&self) -> Result<Self> {
        Self::zeros(self.loops.clone())
    }

    fn local_dots(&self, _: &Executor, others: &[&Self]) -> Result<Vec<ExactSum>> {
        self.require_alike(others.iter().copied())?;
        let partials = self.loops.sums(
            others.len(),
            #[inline(always)]
            |part, sums| {
                let nodes = &self.loops.parts[part];
                for (sum, other) in sums.iter_mut().zip(others) {
                    *sum = T::inner_product(&other[nodes.clone()], &self[nodes.clone()]);
                }
            },
        );
        Ok(by_term(&partials, others.len()).collect())
    }

    fn combine(
        &mut self,
        _: &Executor,
        [before, after]: [f64; 2],
        terms: &[(f64, &Self)],
    ) -> Result<()> {
        self.require_alike(terms.iter().map(|term| term.1))?;
        self.loops.write(
            &mut self.values,
            #[inline(always)]
            |part, values| {
                scale(values, before);
                for &(factor, other) in terms {
                    add_multiple(values, &other[self.loops.parts[part].clone()], factor);
                }
                scale(values, after);
            },
        );
        Ok(())
    }
}

#[inline(always)]
fn scale<T: NodeValue>(values: &mut [T], factor: f64) {
    match factor {
        0.0 => values.fill(T::zeroed()),
        1.0 => {}
        _ => values.iter_mut().for_each(|value| *value = value.multiple(factor)),
    }
}

impl<T> Deref for NodeVector<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.values
    }
}

impl<T> DerefMut for NodeVector<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values
    }
}
