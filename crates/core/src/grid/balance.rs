//! Moves the cuts between ranks, so that each has the same work.

use super::{Decomposition, Grid, Index, Split};
use crate::Result;
use crate::comm::{Comm, IntOp};

/// A grid of ranks is good enough if its busiest one has at most so many times the mean weight.
const EVEN_ENOUGH: f64 = 1.05;
/// The grids of ranks that are tried. Later ones exchange too much.
const MOST_TRIES: usize = 16;

impl Grid {
    /// Collective. This grid with its cuts moved, so that the parts along each axis weigh about the
    /// same. `weight` gives the cost of each cell that this rank owns.
    pub fn balanced(&self, comm: &dyn Comm, weight: impl Fn(Index) -> u32) -> Result<Self> {
        let window = self.decomposition.window();
        let mut layers = window.shape().map(|cells| vec![0_i64; cells]);
        for cell in self.chunk.cells.indices() {
            let weight = i64::from(weight(cell));
            (0..3).for_each(|axis| layers[axis][(cell[axis] - window.lo[axis]) as usize] += weight);
        }
        layers.iter_mut().try_for_each(|layers| comm.all_reduce(layers, IntOp::Sum))?;
        let weights = layers.each_ref().map(|layers| bytemuck::cast_slice(layers));
        self.with_decomposition(self.decomposition.balanced(weights))
    }

    /// Collective. As [`balanced`](Self::balanced), but each slab gets its own cuts along y, and each strip of that its own
    /// along x. That evens out any weights, to within a layer. If a layer is too heavy for that, it tries the other grids of ranks
    /// that fit `split`. Halos, stencils, particles, output and checkpoints take such a grid. Fourier transforms and multigrid do not.
    pub fn jagged(
        &self,
        comm: &dyn Comm,
        split: Split,
        weight: impl Fn(Index) -> u32,
    ) -> Result<Self> {
        let (domain, window, cells) =
            (*self.domain(), self.decomposition.window(), self.chunk.cells);
        // Only the span of each row that has any weight is kept.
        let spans = Vec::from_iter(cells.rows().filter_map(|row| {
            let all = Vec::from_iter(row.indices().map(&weight));
            let (first, last) =
                (all.iter().position(|&own| own > 0)?, all.iter().rposition(|&own| own > 0)?);
            Some(([row.lo[0] + first as i64, row.lo[1], row.lo[2]], all[first..=last].to_vec()))
        }));
        let (mut best, mut least) = (self.decomposition.clone(), f64::INFINITY);
        let choices = Decomposition::choices(&domain.resized(window.shape())?, comm.size(), split)?;
        for parts in choices.into_iter().take(MOST_TRIES) {
            let even = Decomposition::of_window(domain, window, comm.size(), parts)?;
            let (own, excess) = cut_by_weight(comm, even, &spans)?;
            if excess < least {
                (best, least) = (own, excess);
            }
            if least <= EVEN_ENOUGH {
                break;
            }
        }
        self.with_decomposition(best)
    }
}

/// Collective. `spans` has a rank's weights, each from a cell on along x. Also gives the busiest chunk's weight over the mean.
fn cut_by_weight(
    comm: &dyn Comm,
    mut split: Decomposition,
    spans: &[(Index, Vec<u32>)],
) -> Result<(Decomposition, f64)> {
    let (window, parts, mut weights) = (split.window(), split.parts(), Vec::new());
    for axis in [2, 1, 0] {
        let layers = window.shape()[axis];
        weights = vec![0_i64; parts[axis + 1..].iter().product::<usize>() * layers];
        for (first, span) in spans {
            let start = split.strip_of(axis, split.place_of(*first)) * layers
                + (first[axis] - window.lo[axis]) as usize;
            for (nth, &weight) in span.iter().enumerate() {
                weights[start + if axis == 0 { nth } else { 0 }] += i64::from(weight);
            }
        }
        comm.all_reduce(&mut weights, IntOp::Sum)?;
        if parts[axis] > 1 {
            split = split.balanced_along(axis, bytemuck::cast_slice(&weights));
        }
    }
    let most = split.chunks().map(|chunk| {
        let strip = &weights[split.strip_of(0, chunk.place) * window.shape()[0]..];
        chunk.cells.range(0).map(|x| strip[(x - window.lo[0]) as usize]).sum::<i64>()
    });
    let excess = most.max().unwrap_or(0) as f64 * comm.size() as f64
        / weights.iter().sum::<i64>().max(1) as f64;
    Ok((split, excess))
}
