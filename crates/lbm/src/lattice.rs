//! One rank's populations, and the step that advances them.

use std::time::Duration;

use haloflux_core::exchange::Exchange;
use haloflux_core::grid::{Field, FieldShape, Grid, Index, Region};
use haloflux_core::simd::{Real, SimdLevel, prefetch};
use haloflux_core::team::Team;
use haloflux_core::{Result, Timings, timed};
use haloflux_run::{Context, Overlap};

use crate::StencilKind;
use crate::geometry::FLUID;
use crate::kernel::Sweeps;
use crate::model::{Fluid, Problem};
use crate::moments::equilibrium;
use crate::streaming::{Parity, Rows, StreamingHalo};
use crate::tiling::Tiling;

/// Which of the two sets of populations that the storage holds at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// Those that the next step will collide.
    Incoming,
    /// Those that the last step sent out, each in the place of its opposite.
    LastOutgoing,
}

/// The populations in natural order, whatever their precision and the step's parity.
pub(crate) trait Populations: Sync {
    /// The population `q`, less its weight, along an owned row. Solid cells get zero.
    fn read_row(&self, solid: &Field<u8>, stage: Stage, q: usize, row: Region, values: &mut [f64]);
}

/// Populations of either precision that can be advanced.
pub(crate) trait Lattice {
    /// Collective. Makes at most [`steps_at_once`](Self::steps_at_once). Returns the first of them
    /// before which a density on this rank was not between 0 and 2, and the first such cell.
    fn advance(&mut self, steps: usize) -> Result<Option<(usize, Index)>>;
    fn steps_at_once(&self) -> usize;
    fn populations(&self) -> &dyn Populations;
    /// Sets the incoming population `q`, less its weight, along an owned row.
    fn restore_row(&mut self, q: usize, row: Region, values: &[f64]);
    /// Collective. Called once every row is restored.
    fn restored(&mut self) -> Result<()>;
    fn timings(&self) -> Timings;
}

/// One copy of the populations, for every cell of the chunk.
pub(crate) struct DenseStorage<T> {
    values: Field<T>,
    stencil: StencilKind,
    next: Parity,
    rows: Rows,
    simd: SimdLevel,
}

impl<T: Real> DenseStorage<T> {
    /// Collective. Reserves the memory without touching it.
    pub fn reserve(context: &Context, grid: &Grid, stencil: StencilKind) -> Result<Self> {
        let shape = FieldShape::vector(stencil.velocities().len()).ghosts(1);
        let values = grid.exposed_field(context.comm, shape)?;
        Ok(Self {
            values,
            stencil,
            next: Parity::Local,
            rows: Rows::of(grid),
            simd: context.tuning.simd,
        })
    }

    fn start(&mut self, problem: &Problem, fluid: &Fluid, team: &Team) {
        self.values.clear(team);
        if problem.initial.top_speed() == 0.0 && !fluid.is_forced() {
            return;
        }
        for row in self.values.layout().owned().rows() {
            let flow: Vec<_> = row.indices().map(|cell| problem.initial.at(cell)).collect();
            for q in 0..self.stencil.velocities().len() {
                for (value, &(excess, velocity)) in
                    self.values.row_mut(q, row).iter_mut().zip(&flow)
                {
                    *value =
                        T::from_f64(equilibrium(self.stencil, q, excess, velocity, fluid.force));
                }
            }
        }
    }
}

impl<T: Real> Populations for DenseStorage<T> {
    fn read_row(&self, solid: &Field<u8>, stage: Stage, q: usize, row: Region, values: &mut [f64]) {
        let parity = if stage == Stage::Incoming { self.next } else { self.next.other() };
        let (component, offset) = parity.slot(self.stencil.velocities(), q);
        let (open, sources) =
            (self.values.row(component, row.shift(offset)), solid.row(0, row.shift(offset)));
        let (own, cells) = (self.values.row(q, row), solid.row(0, row));
        // Rows are read in order, and one is too short for the hardware to see the pattern.
        let next_row = open.as_ptr().wrapping_add(self.values.layout().strides()[1]);
        (0..size_of_val(open))
            .step_by(64)
            .for_each(|byte| prefetch(next_row.wrapping_byte_add(byte)));
        self.simd.vectorise(
            #[inline(always)]
            || {
                let links = open.iter().zip(sources).zip(own.iter().zip(cells));
                for (value, ((&open, &source), (&own, &cell))) in values.iter_mut().zip(links) {
                    let (open, own): (f64, f64) = (open.into(), own.into());
                    // On the bits, because the compiler turns a choice between two loads into a branch.
                    let if_fluid = |cell: u8| u64::from(cell == FLUID).wrapping_neg();
                    let population =
                        open.to_bits() & if_fluid(source) | own.to_bits() & !if_fluid(source);
                    *value = f64::from_bits(population & if_fluid(cell));
                }
            },
        );
        if self.rows == Rows::Wrapping && offset[0] != 0 {
            let owned = self.values.layout().owned().range(0);
            let (end, other_end) = if offset[0] < 0 {
                (owned.start, owned.end - 1)
            } else {
                (owned.end - 1, owned.start)
            };
            let nth = (end - row.lo[0]) as usize;
            if row.range(0).contains(&end) && cells[nth] == FLUID && sources[nth] == FLUID {
                values[nth] = self.values
                    [(component, [other_end, row.lo[1] + offset[1], row.lo[2] + offset[2]])]
                    .into();
            }
        }
    }
}

pub(crate) struct DenseLattice<T> {
    storage: DenseStorage<T>,
    sweeps: Sweeps<T>,
    /// The one that follows a step of each [`Parity`].
    exchanges: [Exchange<T>; 2],
    overlap: Overlap,
    compute_time: Duration,
}

impl<T: Real> DenseLattice<T> {
    /// Collective.
    pub fn new(
        context: &Context,
        grid: &Grid,
        mut storage: DenseStorage<T>,
        problem: &Problem,
        fluid: &Fluid,
        solid: &Field<u8>,
    ) -> Result<Self> {
        let (layout, velocities) = (*storage.values.layout(), problem.stencil.velocities());
        let fetch =
            grid.halo_plan(&StreamingHalo { velocities, solid, rows: storage.rows }, &[layout])?;
        let open = |plan| Exchange::for_fields(context.comm, plan, [&storage.values]);
        let exchanges = [open(fetch.clone())?, open(fetch.reversed())?];
        let tiling = Tiling::new(grid, context.rank_spec()?, velocities.len() * size_of::<T>());
        let sweeps = Sweeps::new(context, grid, problem, fluid, solid, layout, tiling);
        storage.start(problem, fluid, &context.team);
        Ok(Self {
            storage,
            sweeps,
            exchanges,
            overlap: context.tuning.overlap,
            compute_time: Duration::ZERO,
        })
    }
}

impl<T: Real> Lattice for DenseLattice<T> {
    /// The rim of each step travels while the rest of its wedge is computed, and that of the first
    /// step while the core makes all of them.
    fn advance(&mut self, steps: usize) -> Result<Option<(usize, Index)>> {
        let Self { storage, sweeps, exchanges, overlap, compute_time } = self;
        let (populations, first) = (&mut storage.values, storage.next);
        for step in 0..steps {
            let rest = |values: &mut [T], poll: &mut dyn FnMut()| match step {
                0 => sweeps.core(first, steps, values, poll),
                _ => sweeps
                    .tiling
                    .behind_rim(step)
                    .for_each(|rows| sweeps.step(rows, first, step, values, &mut *poll)),
            };
            timed(compute_time, || {
                sweeps.tiling.rim().for_each(|rows| {
                    sweeps.step(rows, first, step, populations.values_mut(), || {})
                });
                if *overlap == Overlap::Off {
                    rest(populations.values_mut(), &mut || {});
                }
            });
            let mut flight = exchanges[first.after(step) as usize].begin([&mut *populations])?;
            if *overlap == Overlap::On {
                timed(compute_time, || flight.overlap(|[values], poll| rest(values, poll)))?;
            }
            flight.finish()?;
        }
        storage.next = first.after(steps);
        Ok(sweeps
            .take_unsound()
            .map(|[step, offset]| (step, storage.values.layout().index_at(offset))))
    }

    fn steps_at_once(&self) -> usize {
        self.sweeps.tiling.depth
    }

    fn populations(&self) -> &dyn Populations {
        &self.storage
    }

    fn restore_row(&mut self, q: usize, row: Region, values: &[f64]) {
        let slots = self.storage.values.row_mut(q, row).iter_mut();
        slots.zip(values).for_each(|(slot, &value)| *slot = T::from_f64(value));
    }

    /// What the last step sent out is read through the ghosts.
    fn restored(&mut self) -> Result<()> {
        self.storage.next = Parity::Local;
        self.exchanges[Parity::Local as usize].run([&mut self.storage.values])
    }

    fn timings(&self) -> Timings {
        let computing = Timings { compute: self.compute_time, ..Timings::default() };
        computing + self.exchanges[0].timings() + self.exchanges[1].timings()
    }
}
