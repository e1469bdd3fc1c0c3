//! Loops over one part. Each node gathers from its neighbours, so no two threads write one value.

mod derive;
mod explicit;
mod implicit;
mod residual;
mod transfer;
mod update;

use haloflux_core::simd::{Four, Simd, Vec3, prefetch};

use crate::discretisation::Discretisation;
use crate::lanes::{NodeRow, NodeSlots};
use crate::part::{FaceLink, PartBatches};
use crate::physics::{GradientKernel, NodeGas, Smoothness};

pub(crate) use derive::Derive;
pub(crate) use explicit::Explicit;
pub(crate) use implicit::{Implicit, System};
pub(crate) use residual::{Forcing, ResidualKernel};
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
}

impl PartView<'_> {
    /// For the first loop over a part's links in a pass. No processor can foresee its gathers.
    #[inline(always)]
    fn fetch_beyond(&self, link: &FaceLink, derived_rows: usize) {
        let link = std::ptr::from_ref(link);
        for line in (0..size_of::<FaceLink>()).step_by(size_of::<NodeRow>()) {
            prefetch(link.wrapping_add(LINKS_AHEAD).wrapping_byte_add(line));
        }
        let place = (link.addr() - self.part.links.as_ptr().addr()) / size_of::<FaceLink>();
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
    fn smoothness<S: Simd>(&self, simd: S, slots: NodeSlots) -> Smoothness<S> {
        let stride = self.scheme.derived_rows();
        Smoothness::gather(simd, slots.pick_nth(self.derived, stride, stride - 1))
    }
}
