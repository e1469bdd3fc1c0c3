//! Nodes, cells and faces on their way to the ranks that need them.

use std::slice::ChunksExact;

use bytemuck::{Pod, Zeroable, cast_slice};

use crate::Shape;
use crate::motion::ImageCode;
use crate::zones::ID_BITS;

/// A node's ordinal, and in the high bits the code of its image if it is one.
pub(crate) type Site = u64;

const ORDINAL_BITS: u32 = 48;
/// Stands where a face has no corner.
pub(crate) const NO_SITE: Site = (1 << ORDINAL_BITS) - 1;

#[inline]
pub(crate) fn site(ordinal: u64, code: ImageCode) -> Site {
    ordinal | u64::from(code as u16) << ORDINAL_BITS
}

#[inline]
pub(crate) fn ordinal_of(site: Site) -> u64 {
    site & NO_SITE
}

#[inline]
pub(crate) fn code_of(site: Site) -> ImageCode {
    (site >> ORDINAL_BITS) as ImageCode
}

/// A cell's place among those of its shape, and its zone.
#[derive(Clone, Copy)]
pub(crate) struct CellTag {
    pub id: u64,
    pub zone: u32,
}

impl CellTag {
    #[inline]
    pub fn of_word(word: u64) -> Self {
        Self { id: word % (1 << ID_BITS), zone: (word >> ID_BITS) as u32 }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct NodeRecord {
    pub ordinal: u64,
    pub id: u64,
    pub point: [f64; 3],
    pub region: u32,
    /// 1 or 0.
    pub is_on_axis: u32,
}

#[derive(Clone, Copy, Pod, Zeroable, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C)]
pub(crate) struct FaceRecord {
    /// For a copy, the bits of the code that takes it back to its face.
    pub code: u32,
    pub patch: u32,
    pub sites: [Site; 4],
}

impl FaceRecord {
    pub fn new(corners: impl Iterator<Item = Site>, patch: u32) -> Self {
        let mut sites = [NO_SITE; 4];
        sites.iter_mut().zip(corners).for_each(|(site, corner)| *site = corner);
        Self { code: 0, patch, sites }
    }

    pub fn corners(&self) -> &[Site] {
        &self.sites[..self.sites.iter().filter(|&&site| site != NO_SITE).count()]
    }
}

/// Some of a mesh, in any order. All ranks' together have each node, cell and boundary face once.
#[derive(Default)]
pub(crate) struct Pieces {
    pub nodes: Vec<NodeRecord>,
    /// For each shape, each cell's [tag](CellTag) and then the sites of its corners.
    pub cells: [Vec<u64>; Shape::ALL.len()],
    pub faces: Vec<FaceRecord>,
}

impl Pieces {
    pub fn push_cell(&mut self, shape: Shape, tag: CellTag, corners: impl Iterator<Item = Site>) {
        self.cells[shape as usize].push(tag.id | u64::from(tag.zone) << ID_BITS);
        self.cells[shape as usize].extend(corners);
    }

    pub fn cells_of(&self, shape: Shape) -> ChunksExact<'_, u64> {
        self.cells[shape as usize].chunks_exact(1 + shape.corners())
    }

    /// The sites of all corners, and of those that faces lack.
    pub fn sites_mut(&mut self) -> impl Iterator<Item = &mut Site> {
        let cells = self
            .cells
            .iter_mut()
            .zip(Shape::ALL)
            .flat_map(|(words, shape)| words.chunks_exact_mut(1 + shape.corners()));
        cells
            .flat_map(|cell| &mut cell[1..])
            .chain(self.faces.iter_mut().flat_map(|face| &mut face.sites))
    }

    /// The nodes, the cells of each shape and the faces, each after its count of words. Files of parts hold this.
    pub fn block(&self) -> Vec<u64> {
        let lists = [cast_slice(&self.nodes)]
            .into_iter()
            .chain(self.cells.iter().map(Vec::as_slice))
            .chain([cast_slice(&self.faces)]);
        let mut words = Vec::new();
        for list in lists {
            words.push(list.len() as u64);
            words.extend_from_slice(list);
        }
        words
    }

    /// Adds any number of [blocks](Self::block).
    pub fn add_blocks(&mut self, blocks: &[u64]) {
        let mut words = blocks;
        while !words.is_empty() {
            let mut next = || {
                let list;
                (list, words) = words[1..].split_at(words[0] as usize);
                list
            };
            self.nodes.extend_from_slice(cast_slice(next()));
            self.cells.iter_mut().for_each(|cells| cells.extend_from_slice(next()));
            self.faces.extend_from_slice(cast_slice(next()));
        }
    }
}
