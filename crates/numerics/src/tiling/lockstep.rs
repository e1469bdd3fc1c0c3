//! Blocks of steps on rows whose ends an exchange serves.
//!
//! A wedge at the ends of the rows would touch a cache line of every row in every step. So the ranks
//! that share the same rows go through the core together, one box of rows at a time, and exchange that
//! box's ends after each of its steps. A box moves back by the reach in each step, so it needs only
//! itself and the boxes before it.

use std::array::from_fn;

use haloflux_core::grid::Region;

/// The boxes of a block of steps. They are the same on all ranks of a grid.
#[derive(Clone, Copy, Debug)]
pub struct Lockstep {
    /// A box's rows along y and z.
    pub(super) shape: [usize; 2],
    /// The most rows that any rank has along y and z.
    pub(super) edges: [usize; 2],
    /// How far a box moves in a step, along y and z.
    pub(super) skew: [usize; 2],
}

impl Lockstep {
    /// The most rows in a box.
    pub fn rows(&self) -> usize {
        self.shape[0].min(self.edges[0]) * self.shape[1].min(self.edges[1])
    }

    /// The boxes in a block of so many steps.
    pub fn boxes(&self, steps: usize) -> usize {
        self.counts(steps).iter().product()
    }

    /// The boxes along y and z, in a block of so many steps.
    pub(super) fn counts(&self, steps: usize) -> [usize; 2] {
        let length = |axis: usize| self.edges[axis] + self.skew[axis] * steps.saturating_sub(1);
        from_fn(|axis| length(axis).div_ceil(self.shape[axis]))
    }

    /// Each step of each box in turn, with its rows, which may reach beyond `cells`.
    pub(super) fn visits(
        self,
        cells: Region,
        steps: usize,
    ) -> impl Iterator<Item = (usize, Region)> {
        let [along_y, _] = self.counts(steps);
        (0..self.boxes(steps) * steps).map(move |visit| {
            let (nth, step) = (visit / steps, visit % steps);
            let range = |axis: usize, place: usize| {
                let start = cells.lo[1 + axis] + (place * self.shape[axis]) as i64
                    - (step * self.skew[axis]) as i64;
                start..start + self.shape[axis] as i64
            };
            (
                step,
                cells.with_range(1, range(0, nth % along_y)).with_range(2, range(1, nth / along_y)),
            )
        })
    }
}
