//! Loops over one part. Each node gathers from its neighbours, so no two threads write one value.

mod boundary;
mod derive;
mod equations;
mod explicit;
mod implicit;
mod inertia;
mod jacobian;
mod residual;
mod scales;
mod step;
mod transfer;
mod transport;
mod update;

use haloflux_core::simd::{Four, Pack, Simd, SimdBase, Vec3, prefetch};

use crate::discretisation::{Discretisation, EDDY_ROW};
use crate::lanes::{NodeRow, NodeSlots};
use crate::part::{FaceLink, PartBatches};
use crate::physics::{Eddies, EddyField, GradientKernel, NodeGas, Smoothness, WallLaw};

pub(crate) use boundary::BoundaryFluxes;
pub(crate) use derive::Derive;
pub(crate) use equations::{Difference, Equations, Past, Snapshot};
pub(crate) use explicit::Explicit;
pub(crate) use implicit::{Implicit, System};
pub(crate) use inertia::{Inertia, Inertias};
pub(crate) use jacobian::{Blocks, Jacobian};
pub(crate) use residual::{Forcing, ResidualKernel};
pub(crate) use scales::{Scales, Seven, UNKNOWNS, Unknowns};
pub(crate) use step::{EddyStep, GasStep, Step};
pub(crate) use transfer::{prolonged, restrict};
pub(crate) use update::{Complete, ExplicitStage};

/// How many links ahead a loop asks for the neighbours' rows, and for the links themselves.
const ROWS_AHEAD: usize = 24;
const LINKS_AHEAD: usize = 64;

/// A part, and the arrays of its level that it reads.
#[derive(Clone, Copy)]
pub(crate) struct PartView<'a> {
    pub scheme: &'a Discretisation,
    pub part: &'a PartBatches,
    pub state: &'a [NodeRow],
    pub derived: &'a [NodeRow],
    pub points: &'a [Four],
    /// Empty unless MUSCL meets flat cells.
    pub layers: &'a [Four],
    /// Empty in laminar flow.
    pub eddies: &'a [Four],
    pub wall_law: &'a WallLaw,
}

impl PartView<'_> {
    /// For the first loop over a part's links in a pass. No processor can foresee its gathers.
    #[inline(always)]
    fn fetch_beyond(&self, link: &FaceLink, derived_rows: usize) {
        let (place, link) = (self.part.place_of(link), std::ptr::from_ref(link));
        for line in (0..size_of::<FaceLink>()).step_by(size_of::<NodeRow>()) {
            prefetch(link.wrapping_add(LINKS_AHEAD).wrapping_byte_add(line));
        }
        let Some(later) = self.part.links.get(place + ROWS_AHEAD) else { return };
        for slot in later.neighbours.0 {
            prefetch(self.state.as_ptr().wrapping_add(slot as usize));
            for row in 0..derived_rows {
                prefetch(self.derived.as_ptr().wrapping_add(slot as usize * derived_rows + row));
            }
        }
    }

    #[inline(always)]
    fn node<S: Simd>(&self, simd: S, slots: NodeSlots) -> NodeGas<S> {
        NodeGas::gather(simd, slots.pick(self.state))
    }

    #[inline(always)]
    fn point<S: Simd>(&self, simd: S, slots: NodeSlots) -> Vec3<S> {
        Vec3::gather(simd, slots.pick(self.points))
    }

    #[inline(always)]
    fn gradient<S: Simd>(&self, simd: S, slots: NodeSlots) -> GradientKernel<S> {
        let (rows, stride) = (self.derived, self.scheme.derived_rows());
        GradientKernel::gather(
            simd,
            [slots.pick_nth(rows, stride, 0), slots.pick_nth(rows, stride, 1)],
        )
    }

    #[inline(always)]
    fn eddies<S: Simd>(&self, simd: S, slots: NodeSlots) -> Eddies<S> {
        Eddies::gather(simd, slots.pick(self.eddies))
    }

    #[inline(always)]
    fn eddy_field<S: Simd>(&self, simd: S, slots: NodeSlots) -> EddyField<S> {
        EddyField::gather(simd, slots.pick_nth(self.derived, self.scheme.derived_rows(), EDDY_ROW))
    }

    #[inline(always)]
    fn eddy_viscosity<S: Simd>(&self, simd: S, slots: NodeSlots) -> Pack<S> {
        match self.scheme.turbulence {
            Some(_) => self.eddy_field(simd, slots).viscosity,
            None => Pack::splat(simd, 0.0),
        }
    }

    /// Zero on a level that has none.
    #[inline(always)]
    fn any_gradient<S: Simd>(&self, simd: S, slots: NodeSlots) -> GradientKernel<S> {
        match self.scheme.has_gradients() {
            true => self.gradient(simd, slots),
            false => GradientKernel::zero(simd),
        }
    }

    #[inline(always)]
    fn smoothness<S: Simd>(&self, simd: S, slots: NodeSlots) -> Smoothness<S> {
        let stride = self.scheme.derived_rows();
        Smoothness::gather(simd, slots.pick_nth(self.derived, stride, stride - 1))
    }
}
