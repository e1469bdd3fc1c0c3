//! The corners of cells and faces.

use std::ops::{Index, IndexMut};
use std::slice::ChunksExact;

use bytemuck::{Pod, Zeroable};

use crate::Shape;

/// Stands where there is no node.
pub(crate) const NONE: u32 = u32::MAX;

/// Cells by their shape. Indexing gives all corners of one shape, cell after cell.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cells(pub(crate) [Vec<u32>; Shape::ALL.len()]);

impl Cells {
    /// The cells of one shape.
    pub fn of(&self, shape: Shape) -> ChunksExact<'_, u32> {
        self[shape].chunks_exact(shape.corners())
    }

    /// Every cell, shape after shape.
    pub fn iter(&self) -> impl Iterator<Item = (Shape, &[u32])> {
        Shape::ALL.into_iter().flat_map(|shape| self.of(shape).map(move |cell| (shape, cell)))
    }

    /// How many there are of each of [`Shape::ALL`].
    pub fn counts(&self) -> [usize; Shape::ALL.len()] {
        Shape::ALL.map(|shape| self.of(shape).len())
    }

    /// One cell of a shape.
    pub fn get(&self, shape: Shape, nth: usize) -> &[u32] {
        &self[shape][nth * shape.corners()..][..shape.corners()]
    }

    pub(crate) fn nodes_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        self.0.iter_mut().flatten()
    }
}

impl Index<Shape> for Cells {
    type Output = Vec<u32>;

    fn index(&self, shape: Shape) -> &Vec<u32> {
        &self.0[shape as usize]
    }
}

impl IndexMut<Shape> for Cells {
    fn index_mut(&mut self, shape: Shape) -> &mut Vec<u32> {
        &mut self.0[shape as usize]
    }
}

/// A face on the boundary. Its corners run anticlockwise from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Face {
    corners: [u32; 4],
    /// Its place in [`MeshMetadata::patches`](crate::metadata::MeshMetadata::patches).
    pub patch: u32,
}

impl Face {
    pub(crate) fn new(nodes: impl IntoIterator<Item = u32>, patch: u32) -> Self {
        let mut corners = [NONE; 4];
        corners.iter_mut().zip(nodes).for_each(|(corner, node)| *corner = node);
        Self { corners, patch }
    }

    /// Its two, three or four nodes.
    pub fn corners(&self) -> &[u32] {
        &self.corners[..self.corners.iter().filter(|&&corner| corner != NONE).count()]
    }

    pub(crate) fn renumbered(&self, number: impl Fn(u32) -> u32) -> Self {
        Self::new(self.corners().iter().map(|&corner| number(corner)), self.patch)
    }

    /// A key that is alike for every face on these nodes.
    pub(crate) fn key(&self) -> [u32; 4] {
        let [a, b, c, d] = self.corners;
        let (a, b, c, d) = (a.min(b), a.max(b), c.min(d), c.max(d));
        let (second, third) = (a.max(c), b.min(d));
        [a.min(c), second.min(third), second.max(third), b.max(d)]
    }

    /// Differs between a face and the same one seen from behind.
    pub(crate) fn turns_upwards(&self) -> bool {
        let corners = self.corners();
        let count = corners.len();
        let least = (0..count).min_by_key(|&nth| corners[nth]).unwrap_or_default();
        match count {
            2 => least == 0,
            _ => corners[(least + 1) % count] < corners[(least + count - 1) % count],
        }
    }
}
