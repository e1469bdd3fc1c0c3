use super::{Index, Region};

/// Which neighbouring values a computation reads, and so which ghosts an exchange must fill.
pub trait Halo {
    /// Boxes of offsets: a point reads `component` at its own index plus any offset in them.
    /// Offsets along axes that the grid lacks are ignored.
    fn reach(&self, component: usize) -> Vec<Region>;

    /// Whether the value at `index` must travel at all. Sender and receiver both ask, each about
    /// its own periodic image of the point, and must get the same answer.
    fn carries(&self, _component: usize, _index: Index) -> bool {
        true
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
}

/// Every component to this depth, edges and corners included.
#[derive(Clone, Copy, Debug)]
pub struct BoxHalo(pub usize);

impl Halo for BoxHalo {
    fn reach(&self, _component: usize) -> Vec<Region> {
        vec![Region::single([0; 3]).grow([self.0 as i64; 3])]
    }
}

/// How values reach edge and corner neighbours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Diagonals {
    /// In one stage, with up to 26 peers. All of it can overlap computation.
    #[default]
    Direct,
    /// Through face neighbours, one axis after another. Only the first stage overlaps.
    Relay,
}
