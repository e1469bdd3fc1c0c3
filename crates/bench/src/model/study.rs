//! The closed-form model of the study that compared coarrays with MPI on a D3Q19 code, on the Cray
//! XE6 of CSCS and the Lima cluster of RRZE.

use haloflux_core::Result;

use super::network::NetworkPath;
use super::node::NodeRates;
use super::{Allocation, MachineProfile};

/// Two grids of 19 doubles: a read, a write, and the fetch that the write causes.
const BYTES_PER_UPDATE: f64 = 3.0 * 19.0 * 8.0;
/// Five doubles cross a face for each cell.
const BYTES_PER_FACE_CELL: f64 = 5.0 * 8.0;

/// The study's model of its own code, in which every rank has a cube, the ranks of a node lie in a
/// row, and corners are relayed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StudyModel {
    /// Its p.
    pub ranks_per_node: usize,
    /// Its M: a node's bytes a second in the copy with 2 × 19 streams.
    pub memory_bandwidth: f64,
    /// Its L within a node and between nodes, in seconds.
    pub latency: [f64; 2],
    /// Its B for the same, which counts both directions: a ring shift of N bytes takes L + 2N/B.
    pub bandwidth: [f64; 2],
}

impl StudyModel {
    /// For a job of so many ranks on this machine.
    pub fn of(profile: &MachineProfile, allocation: &Allocation, ranks: usize) -> Result<Self> {
        let ranks_per_node = allocation.ranks_per_node(profile)?.min(ranks).max(1);
        let paths = NetworkPath::both(profile, allocation.exchanger, ranks_per_node)?;
        let node = NodeRates { profile, busy: ranks_per_node * allocation.threads() };
        Ok(Self {
            ranks_per_node,
            memory_bandwidth: node.copy_bandwidth(),
            latency: paths.map(|path| path.rates.latency),
            bandwidth: paths.map(|path| 2.0 * path.rates.bandwidth),
        })
    }

    /// The updates a second that a node's memory allows, at 456 bytes each.
    pub fn node_bound(&self) -> f64 {
        self.memory_bandwidth / BYTES_PER_UPDATE
    }

    /// 4p + 2, for a node that others surround.
    pub fn off_node_neighbours(&self) -> usize {
        4 * self.ranks_per_node + 2
    }

    /// The bytes of one face when a cube of so many cells is cut along two of its axes, or along all three.
    pub fn message_bytes(cells: f64, ranks: usize) -> [f64; 2] {
        let area = cells.powf(2.0 / 3.0);
        [area / (ranks as f64).sqrt(), area / (ranks as f64).powf(2.0 / 3.0)]
            .map(|face| BYTES_PER_FACE_CELL * face)
    }

    /// The seconds of a step, with the ranks of a node sharing its memory bandwidth.
    pub fn step_seconds(&self, cells: f64, ranks: usize) -> f64 {
        self.message_seconds(cells, ranks)
            + self.ranks_per_node as f64 * cells / ranks as f64 / self.node_bound()
    }

    /// The seconds of a step by the formula as the study prints it, which gives each rank all of its node's
    /// bandwidth.
    pub fn step_seconds_as_printed(&self, cells: f64, ranks: usize) -> f64 {
        self.message_seconds(cells, ranks) + cells / ranks as f64 / self.node_bound()
    }

    /// A path that the job does not have costs nothing.
    fn message_seconds(&self, cells: f64, ranks: usize) -> f64 {
        let [_, face] = Self::message_bytes(cells, ranks);
        let off_node = if ranks > self.ranks_per_node { self.off_node_neighbours() } else { 0 };
        let messages = [2 * (self.ranks_per_node - 1), off_node];
        let seconds = |path: usize| {
            3.0 * self.latency[path] + messages[path] as f64 * face / (self.bandwidth[path] / 2.0)
        };
        (0..2).filter(|&path| messages[path] > 0).map(seconds).sum()
    }
}
