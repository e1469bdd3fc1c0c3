use serde::{Deserialize, Serialize};

use super::region::{Index, Region};

/// Which neighbouring values a computation reads, and so which ghosts an exchange must fill.
pub trait Halo {
    /// Boxes of offsets: a point reads `component` at its own index plus any offset in them.
    /// Offsets along axes that the grid lacks are ignored.
    #[doc(alias = "stencil_offsets")]
    fn reach(&self, component: usize) -> Vec<Region>;

    /// Whether the value at `index` must travel at all. Sender and receiver both ask, each about
    /// its own periodic image of the point, and must get the same answer.
    #[doc(alias = "mask")]
    fn carries(&self, _component: usize, _index: Index) -> bool {
        true
    }

    /// Whether it [`carries`](Self::carries) all of `region`. A halo that can tell without visiting
    /// each point is planned in a time that does not grow with the grid.
    fn carries_all(&self, component: usize, region: Region) -> bool {
        region.indices().all(|index| self.carries(component, index))
    }
}

/// Every component to this depth, along the axes only: no edges and no corners.
#[derive(Clone, Copy, Debug)]
pub struct FaceHalo(pub usize);

impl Halo for FaceHalo {
    fn reach(&self, _component: usize) -> Vec<Region> {
        let depth = self.0 as i64;
        (0..3).map(|axis| Region::single([0; 3]).with_range(axis, -depth..depth + 1)).collect()
    }

    fn carries_all(&self, _component: usize, _region: Region) -> bool {
        true
    }
}

/// Every component to this depth, edges and corners included.
#[derive(Clone, Copy, Debug)]
pub struct BoxHalo(pub usize);

impl Halo for BoxHalo {
    fn reach(&self, _component: usize) -> Vec<Region> {
        vec![Region::single([0; 3]).grow([self.0 as i64; 3])]
    }

    fn carries_all(&self, _component: usize, _region: Region) -> bool {
        true
    }
}

/// How values reach edge and corner neighbours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Diagonals {
    /// In one stage, with up to 26 peers. All of it can overlap computation.
    #[default]
    Direct,
    /// Through face neighbours, one axis after another. Only the first stage overlaps.
    Relay,
}
