//! Takes some fields through the stages of some steps: the order of tiles, wedges and exchanges.

use haloflux_core::grid::{Field, Region, Staggering};
use haloflux_core::simd::Real;
use haloflux_core::team::PerThread;
use haloflux_core::tuning::{Executor, Overlap};
use haloflux_core::{Error, Result, timed};

use super::cell::{FARTHEST, Limits};
use super::ghosts::{CELLS_PER_TASK, FieldAndStorage, copy_own_ghosts, write_images};
use super::kernel::Scratch;
use super::pass::{SweepPass, UpdateStage};
use super::results::Partial;
use super::{Reach, Stencil};
use crate::tiling::{Footprint, Tiling};

/// The passes of a sweep, which repeat after two steps, and the threads that run them.
struct SweepSchedule<'s, T> {
    on: &'s Executor<'s>,
    tiling: Tiling,
    passes: Vec<SweepPass<'s, T>>,
    /// For each pass, the outputs whose ghosts some stage reads.
    written: Vec<Vec<FieldAndStorage<'s, T>>>,
    /// Each thread's, for each stage.
    scratches: PerThread<Vec<Scratch>>,
    stages: u64,
    steps: u64,
}

impl<T: Real> Stencil<'_, T> {
    /// Collective. Gives the totals of the first stage's terms in the last step.
    pub(super) fn sweep(
        &mut self,
        fields: &mut [&mut Field<T>],
        stages: &[UpdateStage<T>],
        steps: u64,
    ) -> Result<Vec<f64>> {
        let shared = Vec::from_iter(fields.iter().map(|field| &**field));
        require_one_grid(&self.on, &shared, self.reach)?;
        let limits = stages
            .iter()
            .map(|stage| stage.limits(&shared, self.reach))
            .collect::<Result<Vec<_>>>()?;
        let is_input = |nth: &usize| stages.iter().any(|stage| stage.inputs.contains(nth));
        let is_output = |nth: &usize| stages.iter().any(|stage| stage.outputs.contains(nth));
        // A stage that reads its own output writes a second storage, and the two then change places.
        let flips = |nth: usize| {
            stages
                .iter()
                .filter(|own| own.inputs.contains(&nth) && own.outputs.contains(&nth))
                .count()
        };

        (0..fields.len()).filter(is_input).for_each(|nth| write_images(&self.on, fields[nth]));
        let spare = |(nth, field): (usize, &&mut Field<T>)| {
            (flips(nth) > 0).then(|| self.spare_for(field)).transpose()
        };
        let mut spares = fields.iter().enumerate().map(spare).collect::<Result<Vec<_>>>()?;
        let storages = Vec::from_iter(fields.iter_mut().zip(&mut spares).map(|(field, spare)| {
            let own = field.values_mut().as_mut_ptr();
            [own, spare.as_mut().map_or(own, |spare| spare.values_mut().as_mut_ptr())]
        }));
        let shared = Vec::from_iter(fields.iter().map(|field| &**field));
        let is_exchanged =
            |nth: &usize| is_input(nth) && shared[*nth].layout().shape().ghost_layers() > 0;
        let inputs = Vec::from_iter(
            (0..shared.len()).filter(is_exchanged).map(|nth| (shared[nth], storages[nth][0])),
        );

        let (on, reach) = (self.on.clone(), self.reach);
        let mut schedule = SweepSchedule::new(&on, self.reach, &shared, stages, steps);
        schedule.bind(&shared, (stages, &limits), storages, &is_exchanged);
        // SAFETY: the fields and the spares are borrowed until the schedule is dropped.
        unsafe {
            self.march(&schedule, &inputs, &|| {
                schedule.require_sound_reads(&shared, stages, &limits, reach)
            })?
        };
        let partials = schedule.into_partials();

        for (nth, (field, spare)) in fields.iter_mut().zip(spares).enumerate() {
            if let Some(mut spare) = spare {
                if flips(nth) % 2 == 1 && steps % 2 == 1 {
                    field.swap(&mut spare);
                }
                self.spares.push(spare);
            }
            if is_input(&nth) || is_output(&nth) && steps > 0 {
                field.note_images();
            }
        }
        timed(&mut self.reducing, || Partial::totals(&partials, on.comm))
    }

    /// Collective. The core of a block hides the exchange of what the block before it left. In the
    /// wedge, the rim of each pass travels while the rest of it is computed.
    ///
    /// # Safety
    /// The storages of the schedule and of `inputs` are borrowed.
    unsafe fn march(
        &mut self,
        schedule: &SweepSchedule<T>,
        inputs: &[FieldAndStorage<T>],
        check: &dyn Fn() -> Result<()>,
    ) -> Result<()> {
        let (tiling, passes, mut stale) =
            (&schedule.tiling, schedule.stages.saturating_mul(schedule.steps), inputs);
        let mut hiding = |stale: &[FieldAndStorage<T>], work: &mut dyn FnMut(&mut dyn FnMut())| {
            let is_hidden = schedule.on.tuning.overlap == Overlap::On;
            let idle = &mut |_: &mut dyn FnMut()| {};
            // SAFETY: the caller's promise. All work but that on the rim keeps clear of the exchange.
            unsafe {
                self.exchanges.run_during(
                    (schedule.on, self.reach),
                    stale,
                    if is_hidden { &mut *work } else { idle },
                )?
            };
            if !is_hidden {
                work(&mut || {});
            }
            Ok::<(), Error>(())
        };
        // Blocks of about one length, since a short one at the end would save little.
        let depth = passes.div_ceil(passes.div_ceil(tiling.depth() as u64).max(1)).max(1);
        for first in (0..passes).step_by(depth as usize) {
            let count = depth.min(passes - first);
            // SAFETY: the caller's promise, and this is the order that the tiling asks for.
            unsafe {
                hiding(stale, &mut |poll| schedule.core(first, count as usize, poll))?;
                for (nth, pass) in (first..first + count).enumerate() {
                    tiling.rim().for_each(|cells| schedule.alone(pass, cells, &mut || {}));
                    stale = &schedule.written[pass as usize % schedule.passes.len()];
                    let sent = if pass + 1 < first + count { stale } else { &[] };
                    hiding(sent, &mut |poll| {
                        tiling.behind_rim(nth).for_each(|cells| schedule.alone(pass, cells, poll))
                    })?;
                }
            }
            check()?;
        }
        Ok(())
    }

    /// A second storage for `field`, with the ghosts that no sweep writes.
    fn spare_for(&mut self, field: &Field<T>) -> Result<Field<T>> {
        let known = self
            .spares
            .iter()
            .position(|spare| spare.layout() == field.layout() && spare.grid() == field.grid());
        let mut spare =
            known.map_or_else(|| field.like("spare"), |nth| Ok(self.spares.swap_remove(nth)))?;
        copy_own_ghosts(field, &mut spare);
        Ok(spare)
    }
}

pub(super) fn require_one_grid<T: Real>(
    on: &Executor,
    fields: &[&Field<T>],
    reach: Reach,
) -> Result<()> {
    let Some(first) = fields.first() else { return Ok(()) };
    let (split, rank) = (first.grid().decomposition(), on.comm.rank());
    let stranger = fields.iter().find(|field| !field.grid().coincides(first.grid()));
    let cause = if split.parts().iter().product::<usize>() != on.comm.size()
        || first.grid().chunk().rank != rank
    {
        format!("field `{}` lies on other ranks than the stencil", first.name())
    } else if let Some(other) = stranger {
        format!("the fields `{}` and `{}` lie on different grids", first.name(), other.name())
    } else if reach.depth > FARTHEST {
        format!("a stencil's halo is at most {FARTHEST} deep")
    } else {
        return Ok(());
    };
    Err(Error::Misuse(cause))
}

impl<'s, T: Real> SweepSchedule<'s, T> {
    fn new(
        on: &'s Executor<'s>,
        reach: Reach,
        fields: &[&Field<T>],
        stages: &[UpdateStage<T>],
        steps: u64,
    ) -> Self {
        let grid = fields[0].grid();
        let is_staggered =
            fields.iter().any(|field| field.layout().shape().staggering() != Staggering::Cell);
        let points = grid.decomposition().staggered(if is_staggered {
            Staggering::Node
        } else {
            Staggering::Cell
        });
        let copies = |nth: usize| {
            1 + usize::from(
                stages.iter().any(|own| own.inputs.contains(&nth) && own.outputs.contains(&nth)),
            )
        };
        let values: usize = fields
            .iter()
            .enumerate()
            .map(|(nth, field)| copies(nth) * field.layout().components())
            .sum();
        let (cells, cell_bytes) = (points.chunk(grid.chunk().rank).cells, values * size_of::<T>());
        let scratch = || stages.iter().map(|stage| Scratch::new(stage.kernel.partials())).collect();
        Self {
            tiling: Tiling::new(
                grid,
                on.rank_spec(),
                Footprint {
                    cells,
                    cell_bytes,
                    reach: stages
                        .iter()
                        .map(|stage| stage.dependence(fields, reach))
                        .max()
                        .unwrap_or(0),
                    wraps: [true; 3],
                    exchanges_row_ends: false,
                },
            ),
            passes: Vec::new(),
            written: Vec::new(),
            scratches: PerThread::new(&on.team, scratch),
            stages: stages.len() as u64,
            steps,
            on,
        }
    }

    /// Makes the passes. `storages` has that of each field's present values, and its spare or the same again.
    fn bind(
        &mut self,
        fields: &[&'s Field<T>],
        (stages, limits): (&'s [UpdateStage<T>], &[Vec<Limits>]),
        mut storages: Vec<[*mut T; 2]>,
        is_exchanged: &dyn Fn(&usize) -> bool,
    ) {
        let present = |storages: &[[*mut T; 2]]| Vec::from_iter(storages.iter().map(|own| own[0]));
        for (stage, limits) in
            stages.iter().zip(limits).cycle().take(stages.len() * self.steps.min(2) as usize)
        {
            let read = present(&storages);
            stage
                .outputs
                .iter()
                .filter(|nth| stage.inputs.contains(nth))
                .for_each(|&nth| storages[nth].reverse());
            let written = present(&storages);
            self.passes.push(SweepPass::new(stage, limits, fields, [&read, &written]));
            let outputs = stage.outputs.iter().copied().filter(is_exchanged);
            self.written.push(outputs.map(|nth| (fields[nth], written[nth])).collect());
        }
    }

    /// Takes the core through so many passes.
    ///
    /// # Safety
    /// The storages are borrowed, and all cells have made the passes before `first`.
    unsafe fn core(&self, first: u64, count: usize, between: &mut dyn FnMut()) {
        if count == 1 {
            // SAFETY: the caller's promise.
            return unsafe { self.alone(first, self.tiling.core(0), between) };
        }
        let (tiling, scratches, runner) = (&self.tiling, &self.scratches, self.runner());
        for tiles in tiling.phases() {
            let task = |thread: usize, nth: usize| {
                let scratch = &mut *scratches.of(thread);
                // SAFETY: a tile follows all that it needs or overwrites, and needs none of its phase.
                tiling.sweep(tiles[nth], count, |pass, cells| unsafe {
                    runner.run(first + pass as u64, cells, scratch)
                });
            };
            self.on.team.for_each_with_thread(tiles.len(), task, &mut *between);
        }
    }

    /// Takes some cells through one pass.
    ///
    /// # Safety
    /// The storages are borrowed. The cells within the reach have made the pass before, and have not
    /// overwritten what it left.
    unsafe fn alone(&self, pass: u64, cells: Region, between: &mut dyn FnMut()) {
        let ((tasks, piece), scratches, runner) =
            (cells.pieces(CELLS_PER_TASK), &self.scratches, self.runner());
        // SAFETY: the caller's promise. A pass writes nothing that it reads at another cell.
        let task =
            |thread: usize, nth| unsafe { runner.run(pass, piece(nth), &mut scratches.of(thread)) };
        self.on.team.for_each_with_thread(tasks, task, between);
    }

    fn runner(&self) -> Runner<'_, T> {
        Runner {
            passes: &self.passes,
            stages: self.stages,
            steps: self.steps,
            simd: self.on.tuning.simd,
        }
    }

    fn require_sound_reads(
        &self,
        fields: &[&Field<T>],
        stages: &[UpdateStage<T>],
        limits: &[Vec<Limits>],
        reach: Reach,
    ) -> Result<()> {
        for own in self.scratches.each() {
            for ((stage, limits), scratch) in stages.iter().zip(limits).zip(&*own) {
                let mut reads = stage.inputs.iter().zip(limits).zip(scratch.faults);
                let refusal = reads.find_map(|((&nth, limits), faults)| {
                    limits.refusal(faults, fields[nth], reach)
                });
                refusal.map_or(Ok(()), |cause| Err(Error::Misuse(cause)))?;
            }
        }
        Ok(())
    }

    /// This rank's part of the first stage's reductions.
    fn into_partials(self) -> Vec<Partial> {
        let of_thread =
            |mut own: Vec<Scratch>| own.swap_remove(0).into_partials(self.on.tuning.simd);
        let merged = |mut all: Vec<Partial>, more: Vec<Partial>| {
            all.iter_mut().zip(more).for_each(|(own, other)| own.merge(other));
            all
        };
        self.scratches.into_values().map(of_thread).reduce(merged).unwrap_or_default()
    }
}

/// The part of a schedule that threads share.
struct Runner<'s, T> {
    passes: &'s [SweepPass<'s, T>],
    stages: u64,
    steps: u64,
    simd: haloflux_core::simd::SimdLevel,
}

impl<T: Real> Runner<'_, T> {
    /// # Safety
    /// As for [`SweepPass::run`].
    unsafe fn run(&self, pass: u64, cells: Region, scratch: &mut [Scratch]) {
        let (step, stage) = (pass / self.stages, pass % self.stages);
        let own = &self.passes[(step % 2 * self.stages + stage) as usize];
        // SAFETY: the caller's promise.
        unsafe {
            own.run(cells, (step, step + 1 == self.steps), self.simd, &mut scratch[stage as usize])
        };
    }
}
