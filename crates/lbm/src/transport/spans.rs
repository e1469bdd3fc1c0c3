//! Sorts a patch's cells into vectors of one medium, with the faces that are open, so that the kernel looks at no geometry.

use haloflux_core::grid::{BoxSide, Layout, Region};
use haloflux_core::simd::LaneMask;

use crate::flags::{Faces, MediumRun};
use crate::model::ByRow;
use crate::model::stencil::upstream;

/// Vectors that follow one another, with the same masks.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    /// The offset of the first cell, and its place in the row.
    pub start: usize,
    pub x: u32,
    pub vectors: u32,
    pub masks: Masks,
    /// Whether every lane is updated, and every face is open.
    pub is_plain: bool,
}

/// Each has one bit for each lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Masks {
    pub medium: u8,
    /// The lanes that are of that medium.
    pub lanes: u8,
    /// Along each axis, the open ones of the four faces from that before the cell behind to that beyond the cell ahead.
    pub faces: [[u8; 4]; 3],
}

impl Masks {
    #[inline(always)]
    pub fn stored(self) -> LaneMask {
        self.lanes.into()
    }
}

/// For vectors of so many `lanes`, which start where the rows do.
pub(super) fn spans(
    faces: &Faces,
    layout: &Layout,
    [dimensions, lanes]: [usize; 2],
) -> ByRow<Span> {
    let (mut spans, full) =
        (ByRow::<Span>::new(layout.owned()), u8::MAX >> (u8::BITS as usize - lanes));
    let mut masks = Vec::<(usize, Masks)>::new();
    for row in layout.owned().rows() {
        for &MediumRun { cells, medium } in faces.runs.of_row_of(row.lo) {
            for cell in cells.indices() {
                let x = (cell[0] - row.lo[0]) as usize;
                let mut same = masks.iter_mut().rev().take_while(|own| own.0 == x / lanes);
                if !same.any(|own| own.1.medium == medium) {
                    masks.push((x / lanes, Masks { medium, ..Masks::default() }));
                }
                let Some((_, own)) = masks.iter_mut().rfind(|own| own.1.medium == medium) else {
                    continue;
                };
                own.lanes |= 1 << (x % lanes);
                for (axis, bits) in own.faces[..dimensions].iter_mut().enumerate() {
                    let [behind, ahead] =
                        [1, 0].map(|end| upstream(cell, BoxSide::at(axis, end).outwards()));
                    for (bits, (at, end)) in
                        bits.iter_mut().zip([(behind, 0), (cell, 0), (cell, 1), (ahead, 1)])
                    {
                        *bits |=
                            (faces.open[at] >> BoxSide::at(axis, end).number() & 1) << (x % lanes);
                    }
                }
            }
        }
        let earlier = spans.entries.len();
        for (vector, masks) in masks.drain(..) {
            let start =
                layout.offset(0, Region::single(row.lo).shift([(vector * lanes) as i64, 0, 0]).lo);
            match spans.entries[earlier..].last_mut() {
                Some(last)
                    if last.masks == masks
                        && last.start + last.vectors as usize * lanes == start =>
                {
                    last.vectors += 1
                }
                _ => {
                    let is_plain =
                        masks.faces[..dimensions].as_flattened().iter().all(|&bits| bits == full);
                    spans.push(
                        row.lo,
                        Span { start, x: (vector * lanes) as u32, vectors: 1, masks, is_plain },
                    );
                }
            }
        }
    }
    spans
}
