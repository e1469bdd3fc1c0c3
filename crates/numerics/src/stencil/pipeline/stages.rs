//! A pass as a list of stages, each with the points that it reads.

use haloflux_core::grid::Index;

use super::placing::Placing;

/// Values that a stage writes or loads. They only ever exist as a few slabs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quantity {
    pub(super) stage: usize,
    /// Its place among that stage's writes.
    pub(super) nth: usize,
}

/// A quantity at an offset from the point that is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Read {
    pub(super) quantity: Quantity,
    pub(super) offset: Index,
}

impl Quantity {
    /// The read at an offset of one, two or three entries. The point of a cell on a staggered
    /// quantity is its low face, edge or corner.
    pub fn at<const AXES: usize>(self, offset: [i64; AXES]) -> Read {
        const { assert!(AXES <= 3, "an offset has at most three entries") };
        Read { quantity: self, offset: std::array::from_fn(|axis| *offset.get(axis).unwrap_or(&0)) }
    }

    /// The read so many points along the axis with this index.
    pub fn along(self, axis: usize, points: i64) -> Read {
        self.at([0]).moved(axis, points)
    }
}

impl Read {
    /// This read, so many points further along the axis with this index.
    pub fn moved(self, axis: usize, points: i64) -> Self {
        let mut offset = self.offset;
        offset[axis] += points;
        Self { offset, ..self }
    }
}

/// What a stage does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Load {
        field: usize,
    },
    Store {
        field: usize,
    },
    /// Runs the formula with this place in [`Pipeline::names`].
    Formula(usize),
}

#[derive(Clone, Debug)]
pub(super) struct Stage {
    pub role: Role,
    pub reads: Vec<Read>,
    pub writes: Vec<Placing>,
    /// The lengths of both.
    pub counts: [usize; 2],
}

/// The stages of one pass over the grid. Each has a name of type `N`, by which your
/// [`Formulas`](super::Formulas) know it. Fields are numbered in the order in which a
/// [`Runner`](super::Runner) is given them.
#[derive(Clone, Debug)]
pub struct Pipeline<N> {
    pub(super) stages: Vec<Stage>,
    pub(super) names: Vec<N>,
}

impl<N> Default for Pipeline<N> {
    fn default() -> Self {
        Self { stages: Vec::new(), names: Vec::new() }
    }
}

impl<N> Pipeline<N> {
    /// Gives the components of a field, as they were before the pass.
    pub fn load(&mut self, field: usize, components: &[Placing]) -> Vec<Quantity> {
        self.push(Role::Load { field }, &[], components)
    }

    /// Adds a stage, and gives its writes. Its formula takes the `reads` in this order. A stage is
    /// computed as far as later ones read it. One without writes visits each cell once, for its findings.
    pub fn add(&mut self, name: N, reads: &[Read], writes: &[Placing]) -> Vec<Quantity> {
        self.names.push(name);
        self.push(Role::Formula(self.names.len() - 1), reads, writes)
    }

    /// Makes these quantities the new components of a field.
    pub fn store(&mut self, field: usize, components: &[Quantity]) {
        let reads = Vec::from_iter(components.iter().map(|component| component.at([0])));
        self.push(Role::Store { field }, &reads, &[]);
    }

    fn push(&mut self, role: Role, reads: &[Read], writes: &[Placing]) -> Vec<Quantity> {
        let stage = self.stages.len();
        self.stages.push(Stage {
            role,
            reads: reads.to_vec(),
            writes: writes.to_vec(),
            counts: [reads.len(), writes.len()],
        });
        (0..writes.len()).map(|nth| Quantity { stage, nth }).collect()
    }
}
