//! Four edges of the box at which CloverLeaf3D reads ghosts that it has not brought up to date.
//!
//! Its walls across z leave out the last ghost face of the mass fluxes along x and y. So where they
//! meet the high wall of x or y, that face keeps the image of the flux from the step before. At the
//! high end of z the flux along y is instead one that was computed in the ghost cells. The face only
//! enters the mass of one ghost node, but totals would differ from CloverLeaf3D's by up to 1e-6 without it.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::Region;
use haloflux_core::simd::Simd;
use haloflux_numerics::stencil::pipeline::Slab;

/// In a stage of node masses: the first read of the faces ahead of the node, the first of the two that
/// follow all others in a sweep along y, and the write of the mass's reciprocal.
const AHEAD: usize = 16;
const COMPUTED: usize = 20;
const PER_MASS: usize = 1;

/// For each ghost node along three of the edges, the sum of its two faces that lie beyond z. Every
/// rank has them all.
pub(crate) struct StaleEdges {
    cells: [i64; 3],
    /// From the last step: along the low and the high edge of x's wall, and the low edge of y's.
    pub fluxes: Vec<f64>,
    /// The bits of those that this rank's tiles have found in this step, and zero for the others.
    found: Vec<AtomicI64>,
}

impl StaleEdges {
    pub fn new(shape @ [nx, ny, _]: [usize; 3]) -> Self {
        let len = 2 * (ny + 1) + nx + 1;
        let found = (0..len).map(|_| AtomicI64::new(0)).collect();
        Self { cells: shape.map(|cells| cells as i64), fluxes: vec![0.0; len], found }
    }

    /// Collective. Makes the fluxes of the step that has just been made those of the last.
    pub fn advance(&mut self, comm: &dyn Comm) -> Result<()> {
        let mut words = Vec::from_iter(self.found.iter().map(|own| own.swap(0, Relaxed)));
        comm.all_reduce(&mut words, IntOp::Sum)?;
        self.fluxes
            .iter_mut()
            .zip(words)
            .for_each(|(flux, bits)| *flux = f64::from_bits(bits as u64));
        Ok(())
    }

    /// Computes the node masses of a sweep along `axis` by `masses`, which is told how many reads to
    /// pass over, and corrects those on the edges.
    #[inline(always)]
    pub fn mend<S: Simd>(
        &self,
        axis: usize,
        slab: &mut Slab<S>,
        masses: impl FnOnce(&mut Slab<S>, usize),
    ) {
        let (all, spare) = (slab.region(), if axis == 1 { 2 } else { 0 });
        let end =
            [0, self.cells[2]].iter().position(|&wall| wall == all.lo[2]).filter(|_| axis < 2);
        let Some(end) = end else { return masses(slab, spare) };
        let along = 1 - axis;
        let edge = all.with_range(axis, self.cells[axis] + 1..self.cells[axis] + 2).intersect(&all);
        let changes = edge.indices().map(|node| {
            let pair = |first: usize| slab.read(first, node) + slab.read(first + 1, node);
            let fresh = pair(AHEAD + 2 * end);
            if (axis, end) == (1, 1) {
                return pair(COMPUTED) - fresh;
            }
            let place = (2 * axis + end) * (self.cells[1] + 1) as usize + node[along] as usize;
            let cell = Region::single([0, 1, 2].map(|axis| node[axis].min(self.cells[axis] - 1)));
            if slab.tile().covers(&cell) {
                self.found[place].store(fresh.to_bits() as i64, Relaxed);
            }
            self.fluxes[place] - fresh
        });
        let changes = Vec::from_iter(changes);
        masses(slab, spare);
        for (node, change) in edge.indices().zip(changes) {
            let per_mass = slab.written(PER_MASS, node);
            *per_mass = 1.0 / (1.0 / *per_mass + change);
        }
    }
}
