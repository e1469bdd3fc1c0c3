//! What each thread keeps for heat and tracers.

use haloflux_core::simd::{MOST_LANES, Real};

use super::arrays::Array;
use crate::motion::RowScratch;

/// The faces above the last row that a thread has updated, for one scalar and one update of a block.
#[derive(Clone)]
struct RowFaces {
    /// The step, and the number of the row that lies above them.
    below: Option<(u64, usize)>,
    values: Vec<f64>,
}

pub(crate) struct Scratch<T> {
    /// The lists of the collision's taps, with room for moving the first to a cache line.
    taps: Vec<T>,
    /// By the update of a block, and then by scalar. In 2D a tile takes each row through all steps in turn.
    row_faces: Vec<RowFaces>,
    scalars: usize,
    /// For the cells of a row that moving bodies cover.
    pub(super) bodies: RowScratch,
}

const LINE_BYTES: usize = 64;

fn aligned<T>(values: &mut [T]) -> *mut T {
    let start = values.as_mut_ptr();
    start.wrapping_add(start.align_offset(LINE_BYTES).min(LINE_BYTES / size_of::<T>()))
}

impl<T: Real> Scratch<T> {
    /// For `taps` of so many values, rows of so many `cells`, and the `scalars` of so many `updates`.
    pub(super) fn new(taps: usize, cells: usize, [updates, scalars]: [usize; 2]) -> Self {
        let faces = RowFaces {
            below: None,
            values: vec![0.0; 2 * cells.next_multiple_of(MOST_LANES) + MOST_LANES],
        };
        Self {
            taps: vec![T::default(); taps + LINE_BYTES / size_of::<T>()],
            row_faces: vec![faces; updates * scalars],
            scalars,
            bodies: RowScratch::default(),
        }
    }

    pub(super) fn taps(&mut self) -> *mut T {
        aligned(&mut self.taps)
    }

    /// Room for the faces of a `scalar`, in the `nth` update of a block. Tells whether they are those below the `first` step and
    /// row, and notes that they will be those below the `next`.
    pub(super) fn row_faces(
        &mut self,
        [nth, scalar]: [usize; 2],
        [first, next]: [(u64, usize); 2],
    ) -> (Array, bool) {
        let place = (nth * self.scalars + scalar) % self.row_faces.len();
        let RowFaces { below, values } = &mut self.row_faces[place];
        (Array(aligned(values)), below.replace(next) == Some(first))
    }

    /// Forgets all faces, since the steps may be made again.
    pub fn clear(&mut self) {
        self.row_faces.iter_mut().for_each(|own| own.below = None);
    }
}
