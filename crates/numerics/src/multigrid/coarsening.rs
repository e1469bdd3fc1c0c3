//! The grids of the levels. Their cells depend on the domain alone, and only their owners on the ranks.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::grid::{Decomposition, Grid};

/// Thinner chunks are merged: they spend their time on messages, and might lose their last coarse cell.
const THINNEST: i64 = 6;
/// An axis waits while its cells are this much longer than the shortest, since a smoother that works
/// point by point leaves the error rough along it.
const MOST_ASPECT: f64 = 1.5;

/// The grid with about half the cells along each axis that can spare them, or `None` if none can.
/// Each rank's coarse cells lie over its fine ones. No axis falls below `fewest` cells.
pub(super) fn coarser(fine: &Grid, fewest: usize) -> Result<Option<Grid>> {
    let (shape, spacing) = (fine.domain().shape(), fine.spacing());
    let halved = shape.map(|cells| cells.div_ceil(2).max(fewest).min(cells));
    let spare = (0..3).filter(|&axis| halved[axis] < shape[axis]);
    let Some(shortest) = spare.map(|axis| spacing[axis]).reduce(f64::min) else { return Ok(None) };
    let coarse =
        from_fn(
            |axis| if spacing[axis] < MOST_ASPECT * shortest { halved[axis] } else { shape[axis] },
        );
    let cuts = from_fn(|axis| {
        let nearest = |&cut: &i64| {
            (2 * cut * coarse[axis] as i64 + shape[axis] as i64) / (2 * shape[axis] as i64)
        };
        fine.decomposition().cuts(axis).iter().map(nearest).collect()
    });
    fine.with_decomposition(Decomposition::from_cuts(fine.domain().resized(coarse)?, cuts)?)
        .map(Some)
}

/// `grid` with its thin chunks given to their higher neighbours, so that fewer ranks hold it.
pub(super) fn gathered(grid: &Grid) -> Result<Grid> {
    let cuts = from_fn(|axis| {
        let (mut cuts, cells, mut kept) =
            (grid.decomposition().cuts(axis).to_vec(), grid.domain().region().hi[axis], 0);
        for cut in cuts.iter_mut().filter(|cut| **cut < cells) {
            if *cut - kept >= THINNEST && cells - *cut >= THINNEST {
                kept = *cut;
            }
            *cut = kept;
        }
        cuts
    });
    grid.with_decomposition(Decomposition::from_cuts(*grid.domain(), cuts)?)
}
