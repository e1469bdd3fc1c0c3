//! Four edges of the box at which CloverLeaf3D reads ghosts that it has not brought up to date.
//!
//! Its walls across z leave out the last ghost face of the mass fluxes along x and y. So where they
//! meet the high wall of x or y, that face keeps the image of the flux from the step before. At the
//! high end of z the flux along y is instead one that was computed in the ghost cells. The face only
//! enters the mass of one ghost node, but totals would differ from CloverLeaf3D's by some 1e-6 without it.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::Region;
use haloflux_core::simd::Simd;
use haloflux_numerics::stencil::pipeline::Slab;

/// The reads of a [`LineFlux`](super::Stage::LineFlux) are two faces below the line and two above it. In
/// a sweep along y, the two that were computed in the ghosts follow, from this one on.
const COMPUTED: usize = 4;

/// The sum of the two stale faces of each line of nodes that ends in one of three edges. Every
/// rank has them all.
pub(crate) struct StaleEdges {
    cells: [i64; 3],
    /// The last step's sums: along the low and the high edge of x's wall, and the low edge of y's.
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

    /// Computes the lines' fluxes in a sweep along `axis` by `sums`, which is told how many reads to
    /// pass over, and corrects those on the edges.
    #[inline(always)]
    pub fn mend<S: Simd>(
        &self,
        axis: usize,
        slab: &mut Slab<S>,
        sums: impl FnOnce(&mut Slab<S>, usize),
    ) {
        let (all, spare) = (slab.region(), if axis == 1 { 2 } else { 0 });
        let end =
            [0, self.cells[2]].iter().position(|&wall| wall == all.lo[2]).filter(|_| axis < 2);
        let Some(end) = end else { return sums(slab, spare) };
        let along = 1 - axis;
        let edge = all.with_range(axis, self.cells[axis] + 2..self.cells[axis] + 3).intersect(&all);
        let changes = edge.indices().map(|node| {
            let pair = |first: usize| slab.read(first, node) + slab.read(first + 1, node);
            let fresh = pair(2 * end);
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
        sums(slab, spare);
        for (node, change) in edge.indices().zip(changes) {
            *slab.written(0, node) += change;
        }
    }
}
