//! A brick laid out as a dense block with one more layer round it, so that a neighbour lies at a fixed offset.

use haloflux_core::grid::Index;

use super::links::DIRECTIONS;
use super::quad::Quad;

const PLACE_BITS: usize = 13;
const PLACES: usize = 1 << PLACE_BITS;
/// The place that every closed link leads to.
pub(super) const WALL: usize = PLACES - 1;

/// A pore voxel: its place in the tile, and above that a bit for each link that is closed.
#[derive(Clone, Copy)]
pub(super) struct Voxel(u32);

impl Voxel {
    pub const BITS: usize = 32;

    pub fn new(place: usize, closed: u32) -> Self {
        Self(place as u32 | closed << PLACE_BITS)
    }

    /// With the place above the links, so that voxels sort by their places.
    pub fn to_sortable(self) -> u32 {
        self.0.rotate_right(PLACE_BITS as u32)
    }

    pub fn of_sortable(bits: u32) -> Self {
        Self(bits.rotate_left(PLACE_BITS as u32))
    }

    #[inline(always)]
    pub fn place(self) -> usize {
        self.0 as usize % PLACES
    }

    /// The place that a `link` leads to. It has no branch, which the pores would make unpredictable.
    #[inline(always)]
    pub fn beyond(self, link: usize, shape: &Shape) -> usize {
        let (offset, closed) =
            (shape.offsets[link / 2], (self.0 << (31 - PLACE_BITS - link)) as i32 >> 31);
        let place = if link.is_multiple_of(2) {
            self.0.wrapping_add_signed(offset)
        } else {
            self.0.wrapping_add_signed(-offset)
        };
        (place | closed as u32) as usize % PLACES
    }
}

/// The shape of every brick. A 2D image is its own neighbour along z, where D3Q19 is D2Q9.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub dimensions: usize,
    pub edges: Index,
    strides: Index,
    offsets: [i32; 9],
}

impl Shape {
    pub fn new(dimensions: usize) -> Self {
        let (edges, strides) =
            if dimensions == 3 { ([18; 3], [1, 20, 400]) } else { ([72, 72, 1], [1, 74, 0]) };
        let offsets =
            DIRECTIONS.map(|step| (0..3).map(|axis| (step[axis] * strides[axis]) as i32).sum());
        Self { dimensions, edges, strides, offsets }
    }

    /// The place of the voxel so far from the brick's corner.
    pub fn place_of(&self, index: Index) -> usize {
        (0..3).map(|axis| (index[axis] + 1) * self.strides[axis]).sum::<i64>() as usize
    }

    #[inline]
    pub fn index_at(&self, place: usize) -> Index {
        match self.dimensions {
            3 => [place % 20, place / 20 % 20, place / 400].map(|own| own as i64 - 1),
            _ => [place % 74, place / 74, 1].map(|own| own as i64 - 1),
        }
    }
}

pub(super) type Tile = [Quad; PLACES];

pub(super) fn blank() -> Box<Tile> {
    vec![Quad::ZERO; PLACES].try_into().expect("it has that length")
}
