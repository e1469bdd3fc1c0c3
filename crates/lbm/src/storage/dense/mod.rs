//! One array for each velocity, over every cell of the chunk and its ghosts.

mod mirrors;
mod pattern;
mod schedule;
mod sweep;

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::{Field, Index, Layout, Region};
use haloflux_core::simd::{Real, prefetch};

use super::halo::Links;
use super::interface::{AllocatedStorage, PopulationStorage};
use super::rank_setup::RankSetup;
use crate::collision::{Collider, StepPass};
use crate::flags::Cuts;
use crate::model::FLUID;
use crate::model::streaming::{Parity, RowEnds};
use mirrors::MirrorLinks;
use sweep::DenseSweep;

struct Dense<T> {
    /// In the order of [`Parity`].
    sweeps: [DenseSweep<T>; 2],
    collider: Collider<T>,
    mirror_links: MirrorLinks,
    cuts: Cuts,
    layout: Layout,
    velocities: &'static [Index],
    ends: RowEnds,
}

/// Collective.
pub(crate) fn dense<T: Real>(setup: RankSetup, links: Links) -> Result<AllocatedStorage<T>> {
    let shape = setup.problem.stencil.dense_shape();
    // Streaming in place keeps a cell's own populations in its neighbours' slots.
    let values =
        setup.grid.exposed_field(setup.context.comm, "populations", shape)?.allow_stale_ghosts();
    let layout = *values.layout();
    let places = layout.owned().indices().map(|cell| (layout.offset(0, cell), cell));
    let storage = Box::new(Dense {
        sweeps: [Parity::Local, Parity::Streaming]
            .map(|parity| DenseSweep::new(setup, &layout, parity)),
        collider: setup.collider(places),
        mirror_links: MirrorLinks::new(setup, &layout),
        cuts: setup.cuts.clone(),
        layout,
        velocities: setup.problem.stencil.velocities(),
        ends: RowEnds::of(setup.grid),
    });
    Ok(AllocatedStorage { storage, values, fetch: setup.dense_fetch(layout, links)? })
}

impl<T: Real> PopulationStorage<T> for Dense<T> {
    fn read_packed(
        &self,
        values: &Field<T>,
        solid: &Field<u8>,
        (parity, q): (Parity, usize),
        row: Region,
        read: &mut [f64],
    ) -> usize {
        let (component, offset) = parity.slot(self.velocities, q);
        let shifted = row.shift(offset);
        let (open, sources) = (values.row(component, shifted), solid.row(0, shifted));
        let (own, cells) = (values.row(q, row), solid.row(0, row));
        // Rows are read in order, and one is too short for the hardware to see the pattern.
        let next_row = open.as_ptr().wrapping_add(self.layout.strides()[1]);
        for byte in (0..size_of_val(open)).step_by(64) {
            prefetch(next_row.wrapping_byte_add(byte));
        }
        self.collider.simd.vectorise(
            #[inline(always)]
            || {
                let links = open.iter().zip(sources).zip(own.iter().zip(cells));
                for (value, ((&open, &source), (&own, &cell))) in read.iter_mut().zip(links) {
                    let (open, own): (f64, f64) = (open.into(), own.into());
                    // On the bits, because the compiler turns a choice between two loads into a branch.
                    let if_fluid = |cell: u8| u64::from(cell == FLUID).wrapping_neg();
                    let population =
                        open.to_bits() & if_fluid(source) | own.to_bits() & !if_fluid(source);
                    *value = f64::from_bits(population & if_fluid(cell));
                }
            },
        );
        if self.ends == RowEnds::Wrapping && offset[0] != 0 {
            let Range { start, end } = self.layout.owned().range(0);
            let (end, other_end) = if offset[0] < 0 { (start, end - 1) } else { (end - 1, start) };
            let nth = (end - row.lo[0]) as usize;
            if row.range(0).contains(&end) && cells[nth] == FLUID && sources[nth] == FLUID {
                read[nth] = values[(component, [other_end, shifted.lo[1], shifted.lo[2]])].into();
            }
        }
        if parity == Parity::Streaming {
            for &(x, _) in self.cuts.in_row(row).iter().filter(|cut| cut.1 >> q & 1 == 1) {
                let nth = (x - row.lo[0]) as usize;
                read[nth] = own[nth].into();
            }
            for (nth, slot) in self.mirror_links.slots(q, row) {
                read[nth] = values.values()[slot].into();
            }
        }
        row.len()
    }

    fn slot(&self, solid: &Field<u8>, (parity, q): (Parity, usize), cell: Index) -> usize {
        let (component, offset) = parity.slot(self.velocities, q);
        let source = Region::single(cell).shift(offset).lo;
        let own = self.layout.offset(q, cell);
        match solid[source] {
            _ if self.cuts.is_cut(cell, q) => own,
            FLUID => self.layout.offset(component, self.ends.stored_at(&self.layout, source)),
            _ => self.mirror_links.slots(q, Region::single(cell)).next().map_or(own, |link| link.1),
        }
    }

    fn write(
        &self,
        values: &mut Field<T>,
        _solid: &Field<u8>,
        q: usize,
        row: Region,
        written: &[f64],
    ) {
        for (slot, &value) in values.row_mut(q, row).iter_mut().zip(written) {
            *slot = T::from_f64(value);
        }
    }

    unsafe fn update(&self, pass: StepPass<T>, rows: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe { self.sweeps[pass.parity as usize].run(&self.collider, &pass, rows) }
    }

    fn places(&self, _solid: &Field<u8>, row: Region) -> Range<usize> {
        self.layout.offset(0, row.lo)..self.layout.offset(0, row.lo) + row.len()
    }

    fn cell_at(&self, _solid: &Field<u8>, place: usize) -> Index {
        self.layout.index_at(place)
    }
}
