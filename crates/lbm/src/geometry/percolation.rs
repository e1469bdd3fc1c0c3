//! Which pores join the two ends of an axis, by a flood fill that each rank runs on its own cells.

use std::collections::VecDeque;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::exchange::Exchange;
use haloflux_core::grid::{Axis, FaceHalo, Field, FieldShape, Grid, Index, Region};

use super::{FLUID, face_offsets};

/// Collective. The number of fluid cells that reach both ends of `axis` through shared faces.
pub(crate) fn spanning_cells(
    comm: &dyn Comm,
    grid: &Grid,
    solid: &Field<u8>,
    axis: Axis,
) -> Result<u64> {
    // One bit for each end that a cell is known to reach. Bits are only ever set, so an old ghost does no harm.
    let mut reached = grid
        .exposed_field::<u8>(comm, "reached", FieldShape::scalar().ghosts(1))?
        .allow_stale_ghosts();
    let mut exchange = grid.exchange(comm, &FaceHalo(1), [&reached])?;
    let (cells, axis) = (grid.chunk().cells, axis.index());
    let last = grid.domain().shape()[axis] as i64 - 1;
    for (bit, end) in [(1, 0), (2, last)] {
        let mut flood =
            Flood { grid, solid, reached: &mut reached, axis, bit, front: VecDeque::new() };
        cells
            .intersect(&cells.with_range(axis, end..end + 1))
            .indices()
            .for_each(|cell| flood.enter(cell));
        flood.run(comm, &mut exchange)?;
    }
    exchange.close()?;
    comm.total(cells.indices().filter(|&cell| reached[cell] == 3).count() as u64)
}

struct Flood<'a> {
    grid: &'a Grid,
    solid: &'a Field<u8>,
    reached: &'a mut Field<u8>,
    axis: usize,
    bit: u8,
    /// Reached cells whose neighbours have not been tried.
    front: VecDeque<Index>,
}

impl Flood<'_> {
    fn run(&mut self, comm: &dyn Comm, exchange: &mut Exchange<u8>) -> Result<()> {
        let layout = *self.reached.layout();
        // The flood must cross the sample, and not step over its periodic seam.
        let length = self.grid.domain().shape()[self.axis] as i64;
        let within: Region =
            layout.stored().intersect(&layout.stored().with_range(self.axis, 0..length));
        while comm.total(self.front.len() as u64)? > 0 {
            while let Some(cell) = self.front.pop_front() {
                self.spread_from(cell);
            }
            exchange.run([&mut *self.reached])?;
            for ghost in within.minus(&layout.owned()).flat_map(|slab| slab.indices()) {
                if self.reached[ghost] & self.bit != 0 {
                    self.spread_from(ghost);
                }
            }
        }
        Ok(())
    }

    fn spread_from(&mut self, [x, y, z]: Index) {
        face_offsets(self.grid.domain().dimensions())
            .for_each(|[i, j, k]| self.enter([x + i, y + j, z + k]));
    }

    fn enter(&mut self, cell: Index) {
        if self.grid.chunk().cells.contains(cell)
            && self.solid[cell] == FLUID
            && self.reached[cell] & self.bit == 0
        {
            self.reached[cell] |= self.bit;
            self.front.push_back(cell);
        }
    }
}
