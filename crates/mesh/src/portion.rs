//! A guess at one rank's share of a mesh, from counts alone, for forecasts.

use haloflux_core::Result;
use haloflux_core::comm::Rank;
use haloflux_core::exchange::{Plan, Segment, Selection, Stage, StorageLayout};

use crate::Size;
use crate::cut::part_count;
use crate::lookup::parts_of;

/// The neighbours of a compact region among its like, in 2D and in 3D.
const MOST_PEERS: [u32; 2] = [6, 14];
/// A cut through a graded mesh has about so many more nodes than one through a regular cube.
const ROUGHNESS: f64 = 1.3;
/// The mean volumes in an agglomerate, in 2D and in 3D. Some of each round's pairs take a third.
const FUSED: [f64; 2] = [4.2, 9.2];

/// What a rank is likely to own, on one level.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Portion {
    /// Its parts.
    pub parts: usize,
    /// The mean number of nodes in each.
    pub part_nodes: f64,
    all_parts: usize,
    dimensions: usize,
    rank: Rank,
    ranks: usize,
}

impl Portion {
    /// The portion of `rank` among `ranks`, when a part has at most `part_nodes`.
    pub fn new(size: Size, part_nodes: usize, rank: Rank, ranks: usize) -> Self {
        let all_parts = part_count(size.nodes, part_nodes);
        let parts = parts_of(rank, ranks, all_parts).len();
        let part_nodes = size.nodes as f64 / all_parts as f64;
        Self { parts, part_nodes, all_parts, dimensions: size.dimensions, rank, ranks }
    }

    /// On the level that [`Dual::agglomerated`](crate::Dual::agglomerated) would make.
    pub fn coarser(self) -> Self {
        Self { part_nodes: (self.part_nodes / FUSED[self.dimensions - 2]).max(1.0), ..self }
    }

    /// On that level, once its parts have merged until they have up to `part_nodes`.
    pub fn merged(self, part_nodes: usize) -> Self {
        let nodes = self.coarser().all_nodes().min(self.all_nodes() / 2.0);
        let all_parts =
            ((nodes / part_nodes as f64).ceil() as usize).next_power_of_two().min(self.all_parts);
        let parts = parts_of(self.rank, self.ranks, all_parts).len();
        Self { parts, part_nodes: nodes / all_parts as f64, all_parts, ..self }
    }

    /// The nodes of all ranks.
    pub fn all_nodes(&self) -> f64 {
        self.all_parts as f64 * self.part_nodes
    }

    /// The nodes that it owns.
    pub fn nodes(&self) -> f64 {
        self.parts as f64 * self.part_nodes
    }

    /// The ghost nodes round a square or a cube, less its share of the mesh's boundary.
    pub fn ghosts(&self) -> f64 {
        let axes = self.dimensions as f64;
        let inner_share = 1.0 - libm::pow(self.ranks as f64, -1.0 / axes);
        ROUGHNESS * 2.0 * axes * libm::pow(self.nodes(), 1.0 - 1.0 / axes) * inner_share
    }

    /// The share of its parts that no other rank reads.
    pub fn inner_share(&self) -> f64 {
        let face = libm::pow(self.part_nodes, 1.0 - 1.0 / self.dimensions as f64);
        (1.0 - self.ghosts() / (face * self.parts.max(1) as f64)).max(0.0)
    }

    /// What a forecast takes for granted, if there are enough ranks for it to matter.
    pub fn assumption(&self) -> Option<String> {
        (self.ranks > 2).then(|| "each rank's share of the mesh is taken to be compact".into())
    }

    /// A plan that costs about as much as the real one for `width` values at each node. Bisection
    /// makes neighbours of ranks whose numbers differ in one bit.
    pub fn gather(&self, width: usize) -> Result<Plan> {
        let peers = (0..MOST_PEERS[self.dimensions - 2]).map(|bit| self.rank ^ (1 << bit));
        let peers = Vec::from_iter(peers.filter(|&peer| peer < self.ranks));
        let each = (self.ghosts() / peers.len().max(1) as f64).ceil() as usize;
        let mut stage = Stage::default();
        for &peer in &peers {
            let strides = [1, 2 * width, 0];
            let scattered = Selection::Strided { start: 0, shape: [width, each, 1], strides };
            stage.add_send(peer, Segment { slot: 0, selection: scattered });
            let selection = Selection::contiguous(0..width * each);
            stage.add_receive(peer, Segment { slot: 0, selection });
        }
        Plan::new(vec![stage], [StorageLayout::Flat(2 * width * each)])
    }
}
