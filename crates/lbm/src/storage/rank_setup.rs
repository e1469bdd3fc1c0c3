//! All that a storage and its boundaries are built from.

use haloflux_core::Result;
use haloflux_core::exchange::Plan;
use haloflux_core::grid::{Field, Grid, Halo, Index, Layout};
use haloflux_core::simd::Real;
use haloflux_run::Context;

use super::halo::{Links, StreamingHalo, WithoutRowEnds};
use crate::collision::{Collider, LocalRates, Parameters, eddy_factor};
use crate::flags::{CellFlags, Cuts};
use crate::model::Fluid;
use crate::model::streaming::RowEnds;
use crate::setup::Problem;

/// What a storage is made for.
#[derive(Clone, Copy)]
pub(crate) struct RankSetup<'a> {
    pub context: &'a Context<'a>,
    pub grid: &'a Grid,
    pub problem: &'a Problem,
    pub fluid: &'a Fluid,
    pub solid: &'a Field<u8>,
    pub cuts: &'a Cuts,
    /// The square of each cell's mixing length, if a wall is modelled.
    pub mixing: Option<&'a Field<f32>>,
    /// The fluid's volume over its wetted area, in cells.
    pub hydraulic_radius: f64,
}

impl<'a> RankSetup<'a> {
    pub fn cells(&self) -> CellFlags<'a> {
        CellFlags { solid: self.solid, cuts: self.cuts }
    }

    /// `places` gives the stored cells, each after what the kernel calls it, in rising order.
    pub fn collider<T: Real>(&self, places: impl Iterator<Item = (usize, Index)>) -> Collider<T> {
        let Problem { stencil, collision, magic, smagorinsky, .. } = *self.problem;
        let (layer, mut local) = (self.problem.sponge.as_ref(), LocalRates::default());
        let least = smagorinsky.map_or(0.0, |constant| constant * constant);
        for (place, cell) in places.take_while(|_| layer.is_some() || self.mixing.is_some()) {
            let values = [
                layer.map(|layer| layer.added_tau(cell)),
                self.mixing.map(|own| eddy_factor(least.max(own[cell].into()))),
            ];
            for (list, value) in [&mut local.added_tau, &mut local.eddy].into_iter().zip(values) {
                value.into_iter().for_each(|value| {
                    list.resize(place, T::default());
                    list.push(T::from_f64(value));
                });
            }
        }
        for list in
            [&mut local.added_tau, &mut local.eddy].into_iter().filter(|list| !list.is_empty())
        {
            // The last vector may reach past the last cell.
            list.resize(list.len() + GROUP, T::default());
            list.shrink_to_fit();
        }
        let (fluid, has_fixed_rates) = (*self.fluid, self.problem.has_fixed_rates());
        let parameters =
            Parameters { stencil, collision, magic, smagorinsky, fluid, has_fixed_rates };
        Collider::new(self.context.tuning.simd, &parameters, local)
    }

    /// The exchange of these `links` that comes before a streaming step.
    pub(crate) fn dense_fetch(&self, layout: Layout, links: Links) -> Result<Plan> {
        let (velocities, ends) = (self.problem.stencil.velocities(), RowEnds::of(self.grid));
        let plan_of = |halo: &dyn Halo| {
            let (chunk, mirrors) = (self.grid.chunk().cells, &self.problem.mirrors);
            let but_row_ends = WithoutRowEnds { halo, chunk, mirrors };
            self.grid.halo_plan(if links == Links::All { halo } else { &but_row_ends }, &[layout])
        };
        let mut plan = plan_of(&StreamingHalo { velocities, cells: self.cells(), ends })?;
        for halo in self.problem.mirrors.halos(self.cells(), ends) {
            plan = plan.union(plan_of(&halo)?)?;
        }
        Ok(plan)
    }
}

/// Cells whose bits share a word.
pub(crate) const GROUP: usize = u64::BITS as usize;
