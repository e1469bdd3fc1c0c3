//! Tells when a body has left the domain, or its patch of the finest level.

use haloflux_core::grid::{BoxSide, Domain, Region};
use haloflux_core::space::Bounds;

use super::rigid::{Rigid, State};
use crate::model::gap_to;

/// A body keeps so many cells from the rim of its level.
const RIM_MARGIN: f64 = 2.0;

#[derive(Clone, Copy)]
pub(super) enum Departure {
    /// Its middle has passed this side, or if it reached past it from the start, all of it has.
    Side(BoxSide),
    Level,
}

/// The cells of a patch.
pub(super) struct Confines {
    pub domain: Domain,
    pub cells: Region,
}

impl Confines {
    pub fn holds(&self, body: &Rigid, state: &State) -> bool {
        self.holds_box(body.whereabouts(state, &self.domain).0)
    }

    fn holds_box(&self, bounds: Bounds) -> bool {
        let own = bounds.widened(RIM_MARGIN);
        (0..self.domain.dimensions()).all(|axis| {
            let size = self.domain.shape()[axis] as f64;
            let [first, end] = [self.cells.lo[axis] as f64, self.cells.hi[axis] as f64];
            let [low, high] = if self.domain.is_periodic(axis) {
                [own.min[axis], own.max[axis]]
            } else {
                [own.min[axis].max(0.0), own.max[axis].min(size)]
            };
            first == 0.0 && end == size || first <= low && high <= end
        })
    }

    pub fn departure(&self, body: &Rigid, state: &State) -> Option<Departure> {
        let (domain, (bounds, _)) = (&self.domain, body.whereabouts(state, &self.domain));
        let has_passed = |side: &BoxSide| {
            let gap = |point: [f64; 3]| gap_to(*side, domain, &Bounds::of([point]));
            let last = [bounds.max, bounds.min][side.end()];
            let started_within =
                || body.parts.iter().all(|part| gap_to(*side, domain, &part.bounds) >= 0.0);
            let is_half_out = gap(bounds.center()) < 0.0 && started_within();
            !domain.is_periodic(side.axis().index()) && (is_half_out || gap(last) < 0.0)
        };
        let side = BoxSide::ALL[..2 * domain.dimensions()].iter().copied().find(has_passed);
        side.map(Departure::Side).or((!self.holds_box(bounds)).then_some(Departure::Level))
    }
}
