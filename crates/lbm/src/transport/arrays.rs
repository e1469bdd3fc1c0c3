//! The arrays of a patch's heat and tracers, which are the components of one field.

use haloflux_core::grid::{FieldShape, Halo, Index, Region};

use crate::setup::Problem;

/// A scalar has its next values, its present ones and its last ones, which take turns.
pub(super) const TURNS: usize = 3;

/// Which component holds what. A `turn` counts the updates that have been made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrays {
    pub dimensions: usize,
    /// The velocity's components come first, and then any eddy viscosity.
    pub flows: usize,
    pub scalars: usize,
    /// Whether bodies cross its cells. Each scalar then has how open each cell is to it, after the flows.
    pub is_crossed: bool,
    is_parent: bool,
}

impl Arrays {
    pub fn new(problem: &Problem, is_parent: bool) -> Self {
        Self {
            dimensions: problem.units.dimensions,
            flows: problem.tapped_lists(),
            scalars: problem.scalars.all.len(),
            is_crossed: problem.ratio == 1 && !problem.bodies.movers.is_empty(),
            is_parent,
        }
    }

    pub fn has_eddies(self) -> bool {
        self.flows > self.dimensions
    }

    /// The components that an even step notes.
    pub fn noted(self) -> usize {
        self.flows + usize::from(self.is_crossed) * self.scalars
    }

    /// The potential whose differences make the faces' flows balance.
    pub fn potential(self, turn: u64) -> usize {
        self.noted() + (turn % 2) as usize
    }

    pub fn values(self, scalar: usize, turn: u64) -> usize {
        self.noted() + 2 + TURNS * scalar + (turn % TURNS as u64) as usize
    }

    /// What has come from finer patches since the last update: the fluid, and then each scalar.
    pub fn received(self, nth: usize) -> usize {
        self.values(self.scalars, 0) + nth
    }

    pub fn shape(self) -> FieldShape {
        FieldShape::vector(self.received(if self.is_parent { 1 + self.scalars } else { 0 }))
            .ghosts(2)
    }
}

/// What the update after so many turns reads of other ranks. The last values are still there from the turn before.
pub(crate) struct UpdateHalo {
    pub arrays: Arrays,
    pub turn: u64,
    /// Whether the rows wrap round by themselves.
    pub is_wrapping: bool,
}

impl Halo for UpdateHalo {
    fn reach(&self, component: usize) -> Vec<Region> {
        let Self { arrays, turn, is_wrapping } = *self;
        let depth = |axis: usize| match component {
            // A modelled wall needs the whole velocity of a cell, from either side.
            _ if component < arrays.dimensions => {
                i64::from(axis == component || arrays.has_eddies())
            }
            _ if component < arrays.values(0, 0) => 1,
            _ => {
                2 * i64::from(
                    (0..arrays.scalars).any(|scalar| arrays.values(scalar, turn) == component),
                )
            }
        };
        let axes = (usize::from(is_wrapping)..arrays.dimensions).filter(|&axis| depth(axis) > 0);
        axes.map(|axis| Region::single([0; 3]).with_range(axis, -depth(axis)..depth(axis) + 1))
            .collect()
    }

    fn carries_all(&self, _component: usize, _region: Region) -> bool {
        true
    }
}

/// One component of the field, by the offsets that cells have in the first. Threads write their own rows through it.
#[derive(Clone, Copy)]
pub(super) struct Array(pub *mut f64);

impl Array {
    /// # Safety
    /// The field is still borrowed, it has this cell, and no other thread writes that meanwhile.
    #[inline(always)]
    pub unsafe fn get(self, at: usize) -> f64 {
        // SAFETY: the caller's promise.
        unsafe { self.0.add(at).read() }
    }

    /// # Safety
    /// As for [`get`](Self::get), and no other thread reads the cell either.
    #[inline(always)]
    pub unsafe fn set(self, at: usize, value: f64) {
        // SAFETY: the caller's promise.
        unsafe { self.0.add(at).write(value) }
    }

    /// # Safety
    /// As for [`set`](Self::set).
    #[inline(always)]
    pub unsafe fn add(self, at: usize, amount: f64) {
        // SAFETY: the caller's promise.
        unsafe { self.set(at, self.get(at) + amount) }
    }
}

/// The whole field, lent to the threads.
#[derive(Clone, Copy)]
pub(super) struct Lent {
    pub start: *mut f64,
    pub stride: usize,
}

// SAFETY: the threads write disjoint rows, in an order that the tiling makes sound.
unsafe impl Sync for Lent {}

impl Lent {
    #[inline(always)]
    pub fn array(self, component: usize) -> Array {
        Array(self.start.wrapping_add(component * self.stride))
    }
}

/// The offset from a cell to its neighbour in a `direction`.
pub(super) fn step_to(strides: [usize; 3], direction: Index) -> isize {
    (0..3).map(|axis| direction[axis] as isize * strides[axis] as isize).sum()
}
