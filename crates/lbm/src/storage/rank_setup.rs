//! All that a storage and its boundaries are built from.

use haloflux_core::Result;
use haloflux_core::exchange::Plan;
use haloflux_core::grid::{Field, Grid, Index, Layout};
use haloflux_core::simd::{Native, Real, Simd, SimdBase};
use haloflux_run::Context;

use super::halo::StreamingHalo;
use crate::collision::{Collider, Parameters};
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
        let mut sponge = Vec::new();
        if let Some(layer) = &self.problem.sponge {
            for (place, cell) in places {
                sponge.resize(place, T::default());
                sponge.push(T::from_f64(layer.added_tau(cell)));
            }
            // The last vector may reach past the last cell.
            sponge.resize(sponge.len() + GROUP, T::default());
            sponge.shrink_to_fit();
        }
        let parameters = Parameters { stencil, collision, magic, smagorinsky, fluid: *self.fluid };
        Collider::new(self.context.tuning.simd, &parameters, sponge)
    }

    pub(crate) fn dense_fetch(&self, layout: Layout) -> Result<Plan> {
        let (velocities, ends) = (self.problem.stencil.velocities(), RowEnds::of(self.grid));
        let halo = StreamingHalo { velocities, cells: self.cells(), ends };
        let mut plan = self.grid.halo_plan(&halo, &[layout])?;
        for halo in self.problem.mirrors.halos(self.cells(), ends) {
            plan = plan.union(self.grid.halo_plan(&halo, &[layout])?)?;
        }
        Ok(plan)
    }
}

/// The instance of `$dispatch` for a setup's stencil, for whether it is forced, and for whether
/// its collision is inlined.
macro_rules! with_route {
    ($setup:expr, Self::$dispatch:ident) => {{
        use $crate::model::StencilKind as Kind;
        use $crate::model::stencil::{D2Q9, D3Q19, D3Q27};
        match ($setup.problem.stencil, $setup.problem.has_fixed_rates(), $setup.fluid.is_forced()) {
            (Kind::D2Q9, true, true) => Self::$dispatch::<D2Q9, true, true>,
            (Kind::D2Q9, true, false) => Self::$dispatch::<D2Q9, false, true>,
            (Kind::D2Q9, false, _) => Self::$dispatch::<D2Q9, false, false>,
            (Kind::D3Q19, true, true) => Self::$dispatch::<D3Q19, true, true>,
            (Kind::D3Q19, true, false) => Self::$dispatch::<D3Q19, false, true>,
            (Kind::D3Q19, false, _) => Self::$dispatch::<D3Q19, false, false>,
            (Kind::D3Q27, ..) => Self::$dispatch::<D3Q27, false, false>,
        }
    }};
}

pub(super) use with_route;

/// Whether the level has 32 registers, cheap masks, and instructions that expand and compress.
#[inline(always)]
pub(super) fn has_avx512<S: Simd, T: Real>() -> bool {
    Native::<T, S>::LEN * size_of::<T>() == 64
}

/// Cells whose bits share a word.
pub(crate) const GROUP: usize = u64::BITS as usize;
