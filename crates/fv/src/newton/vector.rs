//! The vectors of the linear solves.

use std::ops::{Deref, DerefMut};

use haloflux_core::Result;
use haloflux_core::reduce::ExactSum;
use haloflux_core::tuning::Executor;
use haloflux_numerics::krylov::Vector;
use haloflux_numerics::parts::{Loops, by_term};

use crate::kernels::Unknowns;

/// So many nodes are summed in single precision, before that sum joins one in double.
const RUN: usize = 32;

/// A value for each owned slot.
pub(super) struct Changes {
    loops: Loops,
    values: Vec<Unknowns>,
}

impl Changes {
    pub fn zeros(loops: &Loops) -> Self {
        Self { loops: loops.clone(), values: vec![Unknowns::default(); loops.owned()] }
    }
}

#[inline(always)]
pub(super) fn inner_product(one: &[Unknowns], other: &[Unknowns]) -> f64 {
    let mut totals = [0.0; 8];
    for (one, other) in one.chunks(RUN).zip(other.chunks(RUN)) {
        let mut sums = [0.0; 16];
        for (one, other) in one
            .as_flattened()
            .as_chunks::<16>()
            .0
            .iter()
            .zip(other.as_flattened().as_chunks::<16>().0)
        {
            for lane in 0..16 {
                sums[lane] += one[lane] * other[lane];
            }
        }
        for lane in 0..8 {
            totals[lane] += f64::from(sums[lane] + sums[lane + 8]);
        }
    }
    totals.iter().sum()
}

impl Vector for Changes {
    fn zeros_like(&self) -> Result<Self> {
        Ok(Self::zeros(&self.loops))
    }

    fn local_dots(&self, _: &Executor, others: &[&Self]) -> Result<Vec<ExactSum>> {
        let partials = self.loops.sums(
            others.len(),
            #[inline(always)]
            |part, sums| {
                let slots = &self.loops.parts[part];
                for (sum, other) in sums.iter_mut().zip(others) {
                    *sum = inner_product(&other[slots.clone()], &self[slots.clone()]);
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
        self.loops.write(
            &mut self.values,
            #[inline(always)]
            |part, values| {
                let values = values.as_flattened_mut();
                match (before * after) as f32 {
                    0.0 => values.fill(0.0),
                    factor => values.iter_mut().for_each(|value| *value *= factor),
                }
                for &(factor, other) in terms {
                    let (factor, other) = (
                        (factor * after) as f32,
                        other[self.loops.parts[part].clone()].as_flattened(),
                    );
                    values
                        .iter_mut()
                        .zip(other)
                        .for_each(|(value, other)| *value += factor * other);
                }
            },
        );
        Ok(())
    }
}

impl Deref for Changes {
    type Target = [Unknowns];

    fn deref(&self) -> &[Unknowns] {
        &self.values
    }
}

impl DerefMut for Changes {
    fn deref_mut(&mut self) -> &mut [Unknowns] {
        &mut self.values
    }
}
