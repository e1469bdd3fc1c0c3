//! A rank's rows, shared out among its threads.

use haloflux_core::grid::{Field, Region};
use haloflux_core::simd::Real;
use haloflux_core::team::{PerThread, Team};
use haloflux_numerics::tiling::Tiling;

use crate::boundary::{Boundaries, Note, Ports};
use crate::collision::{BlowUpWatch, StepPass, Taps};
use crate::model::streaming::Parity;
use crate::storage::PopulationStorage;
use crate::transport::{Scratch, Transport};

/// The least bytes of populations in a task: enough to hide handing it out, and few enough to share out evenly.
pub(crate) const BYTES_PER_TASK: usize = 160_000;
/// The ports of an interface between levels that one task takes.
pub(super) const PORTS_PER_TASK: usize = 2048;
/// In a large region, so that a thread that falls behind can be helped out.
const TASKS_PER_THREAD: usize = 32;

/// Gets the number of a task, what would come to each of its ports, and what each has sent.
pub(crate) type PortAmendment<'a> = &'a (dyn Fn(usize, &mut [f64], &[Note]) + Sync);

pub(crate) struct Sweeps<T> {
    pub storage: Box<dyn PopulationStorage<T>>,
    pub boundaries: Boundaries,
    pub tiling: Tiling,
    pub watch: BlowUpWatch,
    /// The heat and the tracers, with each thread's scratch.
    pub transport: Option<(Transport, PerThread<Scratch<T>>)>,
    /// Whether only those move.
    pub is_frozen: bool,
    storage_len: usize,
    least_rows_per_task: usize,
    team: Team,
}

impl<T: Real> Sweeps<T> {
    /// `storage` has made `values`, for the cells of `tiling`.
    pub fn new(
        storage: Box<dyn PopulationStorage<T>>,
        boundaries: Boundaries,
        values: &Field<T>,
        tiling: Tiling,
        team: &Team,
    ) -> Self {
        let row_bytes = size_of_val(values.values()) / tiling.cells().row_count().max(1);
        Self {
            storage,
            boundaries,
            tiling,
            watch: BlowUpWatch::default(),
            transport: None,
            is_frozen: false,
            storage_len: values.values().len(),
            least_rows_per_task: BYTES_PER_TASK.div_ceil(row_bytes.max(1)),
            team: team.clone(),
        }
    }

    pub fn carry(&mut self, transport: Transport) {
        let scratch = PerThread::new(&self.team, || transport.scratch(self.tiling.depth()));
        self.transport = Some((transport, scratch));
    }

    /// Takes a `region` of whole rows through one step of a block that starts with the parity
    /// `first`. The calling thread runs `between` after each of its tasks.
    pub fn step(
        &self,
        region: Region,
        first: Parity,
        step: usize,
        populations: &mut [T],
        between: impl FnMut(),
    ) {
        let (start, height) = (&self.start(populations, first), region.shape()[1]);
        // Each task has a cost at both ends, so a large region gets larger ones.
        let rows_per_task = (region.row_count() / (TASKS_PER_THREAD * self.team.threads()))
            .max(self.least_rows_per_task);
        let task = |thread: usize, task: usize| {
            let mut rows = task * rows_per_task..region.row_count().min((task + 1) * rows_per_task);
            while !rows.is_empty() {
                let row = region.row(rows.start);
                let in_layer = rows.len().min(height - rows.start % height);
                let part = row.with_range(1, row.lo[1]..row.lo[1] + in_layer as i64);
                // SAFETY: within a step no two cells share a slot, and each row is in one task.
                unsafe { self.run(start, thread, step, part) };
                rows.start += in_layer;
            }
        };
        self.team.for_each_with_thread(region.row_count().div_ceil(rows_per_task), task, between);
    }

    /// Takes the core through a whole block of so many steps.
    pub fn core(
        &self,
        first: Parity,
        steps: usize,
        populations: &mut [T],
        between: &mut dyn FnMut(),
    ) {
        if steps == 1 {
            return self.step(self.tiling.core(0), first, 0, populations, between);
        }
        let start = &self.start(populations, first);
        // SAFETY: two updates share a slot only if one needs the other, and no tile needs another
        // of its phase.
        let run = |thread, step, rows| unsafe { self.run(start, thread, step, rows) };
        for tiles in self.tiling.phases() {
            let task = |thread: usize, nth: usize| {
                self.tiling.sweep(tiles[nth], steps, |step, rows| run(thread, step, rows))
            };
            self.team.for_each_with_thread(tiles.len(), task, &mut *between);
        }
    }

    /// Sets what comes to each port to a `child` in a step of this parity.
    pub fn amend_ports(
        &self,
        child: usize,
        parity: Parity,
        populations: &mut [T],
        next: PortAmendment,
    ) {
        let (pass, Ports { slots, sent }) =
            (&self.start(populations, parity), &self.boundaries.ports[child]);
        let task = |task: usize| {
            let ports = task * PORTS_PER_TASK..slots.entries.len().min((task + 1) * PORTS_PER_TASK);
            let slots = slots.entries[ports.clone()].iter().map(|port| port.slots[parity as usize]);
            let coming = &mut [0.0; PORTS_PER_TASK][..ports.len()];
            // SAFETY: each is the slot of one velocity of one cell, and so of no other port.
            unsafe {
                coming
                    .iter_mut()
                    .zip(slots.clone())
                    .for_each(|(value, slot)| *value = pass.get(slot));
                next(task, coming, &sent[ports]);
                coming.iter().zip(slots).for_each(|(&value, slot)| pass.set(slot, value));
            }
        };
        self.team.for_each(slots.entries.len().div_ceil(PORTS_PER_TASK), task, || {});
    }

    /// The first step of a block.
    fn start(&self, populations: &mut [T], parity: Parity) -> StepPass<'_, T> {
        assert_eq!(populations.len(), self.storage_len, "the populations have another layout");
        StepPass {
            populations: populations.as_mut_ptr(),
            parity,
            step: 0,
            watch: &self.watch,
            taps: Taps::NONE,
        }
    }

    /// # Safety
    /// The populations of `start` are still borrowed. Nothing else uses the slots of `rows`, which
    /// lie in one layer along z. Any transport has lent its field.
    unsafe fn run(&self, start: &StepPass<T>, thread: usize, step: usize, rows: Region) {
        let cells = self.tiling.cells();
        let is_whole = cells.covers(&rows) && rows.range(0) == cells.range(0);
        assert!(is_whole, "{rows:?} are no whole rows");
        let first = cells.row_number(rows.lo);
        let rows = first..first + rows.shape()[1];
        let pass = StepPass { parity: start.parity.after(step), step, ..*start };
        // SAFETY: the caller's promise. The boundaries use only the slots of their own cells.
        unsafe {
            let Some((transport, scratch)) = &self.transport else {
                self.boundaries.before(pass, rows.clone());
                self.storage.update(pass, rows.clone());
                self.boundaries.push_by_bodies(pass, thread, rows.clone());
                return self.boundaries.after(pass, rows);
            };
            let scratch = &mut *scratch.of(thread);
            transport.update(step, rows.clone(), scratch);
            if !self.is_frozen {
                self.boundaries.before(pass, rows.clone());
                transport.collide(pass, rows.clone(), scratch, |pass, rows| {
                    self.storage.update(pass, rows.clone());
                    self.boundaries.push_by_bodies(pass, thread, rows);
                });
                self.boundaries.after(pass, rows.clone());
                transport.note_inflows(pass, rows);
            }
        }
    }
}
