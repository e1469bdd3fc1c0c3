//! One array for each velocity, over the fluid cells alone.

mod links;
mod shuffle;
mod sweep;

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::{Field, FieldShape, Index, Region};
use haloflux_core::simd::Real;

use super::halo::Links;
use super::interface::{AllocatedStorage, PopulationStorage};
use super::rank_setup::RankSetup;
use crate::collision::{Collider, StepPass};
use crate::model::FLUID;
use crate::model::streaming::Parity;
use links::SparseLinks;

struct Sparse<T> {
    links: SparseLinks,
    collider: Collider<T>,
}

/// Collective.
pub(crate) fn sparse<T: Real>(setup: RankSetup, links: Links) -> Result<AllocatedStorage<T>> {
    let comm = setup.context.comm;
    let (links, arrays, fetch) = comm.agree(SparseLinks::new::<T>(setup, links))?;
    let shape = FieldShape::vector(setup.problem.stencil.velocities().len());
    let values = arrays.exposed_field(comm, "populations", shape)?;
    let fluid = setup.grid.chunk().cells.indices().filter(|&cell| setup.solid[cell] == FLUID);
    let storage = Box::new(Sparse { links, collider: setup.collider(fluid.enumerate()) });
    Ok(AllocatedStorage { storage, values, fetch })
}

impl<T> Sparse<T> {
    /// The numbers of the fluid cells in a row, or in part of one.
    fn cells(&self, solid: &Field<u8>, row: Region) -> Range<usize> {
        let chunk = solid.layout().owned();
        let fluid_in = |range: Range<i64>| {
            let marks = if range.is_empty() { &[] } else { solid.row(0, row.with_range(0, range)) };
            marks.iter().filter(|&&cell| cell == FLUID).count()
        };
        let ends = &self.links.row_starts[chunk.row_number(row.lo)..];
        ends[0] + fluid_in(chunk.lo[0]..row.lo[0])..ends[1] - fluid_in(row.hi[0]..chunk.hi[0])
    }
}

impl<T: Real> PopulationStorage<T> for Sparse<T> {
    fn read_packed(
        &self,
        values: &Field<T>,
        solid: &Field<u8>,
        (parity, q): (Parity, usize),
        row: Region,
        read: &mut [f64],
    ) -> usize {
        let (cells, values) = (self.cells(solid, row), values.values());
        self.collider.simd.vectorise(
            #[inline(always)]
            || {
                self.links.for_each_slot(parity, q, cells.clone(), |nth, slot| {
                    read[nth] = values[slot].into()
                })
            },
        );
        cells.len()
    }

    fn slot(&self, solid: &Field<u8>, (parity, q): (Parity, usize), cell: Index) -> usize {
        let (cells, mut found) = (self.cells(solid, Region::single(cell)), None);
        self.links.for_each_slot(parity, q, cells, |_, slot| found = Some(slot));
        found.expect("the cell is fluid")
    }

    fn write(
        &self,
        values: &mut Field<T>,
        solid: &Field<u8>,
        q: usize,
        row: Region,
        written: &[f64],
    ) {
        let fluid = written.iter().zip(solid.row(0, row)).filter(|(_, cell)| **cell == FLUID);
        let packed = Vec::from_iter(fluid.map(|(&value, _)| T::from_f64(value)));
        let (cells, values) = (self.cells(solid, row), values.values_mut());
        self.links.for_each_slot(Parity::Local, q, cells, |nth, slot| values[slot] = packed[nth]);
    }

    unsafe fn update(&self, pass: StepPass<T>, rows: Range<usize>) {
        let cells = self.links.row_starts[rows.start]..self.links.row_starts[rows.end];
        // SAFETY: the caller's promise.
        unsafe { sweep::update(&self.collider, &self.links, &pass, cells) }
    }

    fn places(&self, solid: &Field<u8>, row: Region) -> Range<usize> {
        self.cells(solid, row)
    }

    fn cell_at(&self, solid: &Field<u8>, place: usize) -> Index {
        let number = self.links.row_starts.partition_point(|&start| start <= place) - 1;
        let mut fluid =
            solid.layout().owned().row(number).indices().filter(|&cell| solid[cell] == FLUID);
        fluid.nth(place - self.links.row_starts[number]).expect("the row has that many")
    }
}
