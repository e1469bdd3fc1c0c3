//! The values at a rank's nodes, as a vector of GMRES.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::Four;
use haloflux_core::tuning::Executor;
use haloflux_core::{Pages, Result};
use haloflux_numerics::krylov::Vector;
use haloflux_numerics::parts::{Loops, by_term};

use crate::node::{add_multiple, inner_product, multiple};

pub(crate) struct Nodes {
    loops: Arc<Loops>,
    values: Pages<Four>,
}

impl Nodes {
    pub fn zeros(loops: Arc<Loops>) -> Result<Self> {
        Ok(Self { values: Pages::zeroed(loops.owned())?, loops })
    }
}

impl Vector for Nodes {
    fn zeros_like(&self) -> Result<Self> {
        Self::zeros(self.loops.clone())
    }

    fn local_dots(&self, _: &Executor, others: &[&Self]) -> Result<Vec<ExactSum>> {
        let partials = self.loops.sums(
            others.len(),
            #[inline(always)]
            |part, sums| {
                let nodes = &self.loops.parts[part];
                for (sum, other) in sums.iter_mut().zip(others) {
                    *sum = inner_product(&other[nodes.clone()], &self[nodes.clone()]);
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
                match before {
                    0.0 => values.fill(Four::default()),
                    1.0 => {}
                    _ => values.iter_mut().for_each(|value| *value = multiple(*value, before)),
                }
                for &(factor, other) in terms {
                    add_multiple(values, &other[self.loops.parts[part].clone()], factor);
                }
                values.iter_mut().for_each(|value| *value = multiple(*value, after));
            },
        );
        Ok(())
    }
}

impl Deref for Nodes {
    type Target = [Four];

    #[inline]
    fn deref(&self) -> &[Four] {
        &self.values
    }
}

impl DerefMut for Nodes {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Four] {
        &mut self.values
    }
}
