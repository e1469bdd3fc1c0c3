//! The faces between a patch and its parent, as the patch's update sees them. It finds what crosses, and the parent takes the same.

use std::ops::Range;

use haloflux_core::grid::Region;

use super::arrays::{Array, Arrays};
use super::media::Medium;
use crate::boundary::Note;
use crate::model::{ByRow, MOST_EXCHANGED, TURBULENT_PRANDTL};

#[derive(Clone, Copy)]
pub(super) struct RimFace {
    pub at: usize,
    pub axis: usize,
    /// 1 if the parent lies behind along the axis, and otherwise -1.
    pub inwards: f64,
    /// The cell's medium, and that of the parent's cell.
    pub media: [u8; 2],
}

pub(super) struct Rim {
    pub faces: ByRow<RimFace>,
    /// For each face, the parent's velocity along the axis and its potential. Each scalar follows with the value of the parent's cell,
    /// and what its neighbours add to that opposite the face.
    pub given: Vec<f64>,
    /// For each face, the fluid that has entered in the last update, and then each scalar.
    pub entered: Vec<Note>,
}

/// The numbers that a face is given.
pub(super) fn given_width(arrays: Arrays) -> usize {
    2 + 2 * arrays.scalars
}

impl Rim {
    pub fn none(cells: Region) -> Self {
        Self { faces: ByRow::new(cells), given: Vec::new(), entered: Vec::new() }
    }

    /// Finds the fluid that enters some `rows`, and calls `visit` with each cell and its part. The parent's centre is 1.5 cells away.
    ///
    /// # Safety
    /// The arrays are still borrowed, and the rows are this thread's alone.
    #[inline]
    pub unsafe fn pass_fluid(
        &self,
        arrays: Arrays,
        (velocity, potential): ([Array; 3], Array),
        rows: Range<usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        for nth in self.faces.places(rows) {
            let (RimFace { at, axis, inwards, media }, given) =
                (self.faces.entries[nth], &self.given[nth * given_width(arrays)..]);
            if media == [0; 2] {
                // SAFETY: the caller's promise.
                let [speed, own] = unsafe { [velocity[axis].get(at), potential.get(at)] };
                // A potential is counted in its own level's cells.
                let inflow =
                    (inwards * (2.0 * speed + given[0]) + (2.0 * given[1] - own)) * (2.0 / 3.0);
                self.entered[nth * (1 + arrays.scalars)].set(inflow);
                visit(at, inflow);
            }
        }
    }

    /// Adds to the next values of some `rows` what that fluid and diffusion bring of a `scalar`.
    ///
    /// # Safety
    /// As for [`pass_fluid`](Self::pass_fluid).
    #[inline]
    pub unsafe fn pass_scalar(
        &self,
        (arrays, scalar): (Arrays, usize),
        media: &[Medium],
        ([now, next], eddies): ([Array; 2], Option<Array>),
        rows: Range<usize>,
    ) {
        for nth in self.faces.places(rows) {
            let face = self.faces.entries[nth];
            let [Some(own), Some(other)] = face.media.map(|medium| media.get(usize::from(medium)))
            else {
                continue;
            };
            let (given, entered) = (
                &self.given[nth * given_width(arrays) + 2 + 2 * scalar..],
                &self.entered[nth * (1 + arrays.scalars)..],
            );
            // SAFETY: the caller's promise.
            unsafe {
                let (value, inflow) = (now.get(face.at), entered[0].get());
                let by_eddies = eddies
                    .filter(|_| face.media == [0; 2])
                    .map_or(0.0, |eddies| 2.0 * eddies.get(face.at) / TURBULENT_PRANDTL);
                let by_eddies = by_eddies.min(
                    (MOST_EXCHANGED / (2 * arrays.dimensions) as f64 - own.conductance).max(0.0),
                );
                let resistance =
                    0.5 / (own.conductance + by_eddies) + 1.0 / (other.conductance + by_eddies);
                let gained = inflow.max(0.0) * (given[0] - value)
                    + (given[0] + given[1] - value) / resistance;
                entered[1 + scalar].set(gained + inflow * value);
                next.add(face.at, own.weight() * gained);
            }
        }
    }
}
