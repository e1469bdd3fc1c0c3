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
use crate::kernel::{Part, Sweep};
use crate::model::{Fluid, Problem};
use crate::moments::equilibrium;
use crate::streaming::{Parity, StreamingHalo};

/// In vectors. Sweeping the ends of shorter rows apart costs more than overlap gains.
const SHORTEST_SPLIT_ROW: usize = 64;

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
    /// Collective. Returns this rank's first cell whose density was not between 0 and 2 before
    /// the step, if there is one. Later steps may name it again.
    fn step(&mut self) -> Result<Option<Index>>;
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
    simd: SimdLevel,
}

impl<T: Real> DenseStorage<T> {
    /// Collective. Reserves the memory without touching it.
    pub fn reserve(context: &Context, grid: &Grid, stencil: StencilKind) -> Result<Self> {
        let shape = FieldShape::vector(stencil.velocities().len()).ghosts(1);
        let values = grid.exposed_field(context.comm, shape)?;
        Ok(Self { values, stencil, next: Parity::Local, simd: context.tuning.simd })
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
    }
}

/// One kind of step, and the exchange that follows it.
struct Phase<T> {
    sweep: Sweep<T>,
    exchange: Exchange<T>,
}

pub(crate) struct DenseLattice<T> {
    storage: DenseStorage<T>,
    local: Phase<T>,
    streaming: Phase<T>,
    team: Team,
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
        let (layout, simd) = (*storage.values.layout(), context.tuning.simd);
        let core = match context.tuning.overlap {
            Overlap::On => core(grid, simd.lanes::<T>()),
            Overlap::Off => Region::from_shape([0; 3]),
        };
        let phase = |parity, plan| {
            let sweep = Sweep::new(problem, fluid, solid, &layout, core, parity, simd);
            let exchange = Exchange::for_fields(context.comm, plan, [&storage.values]);
            exchange.map(|exchange| Phase { sweep, exchange })
        };
        let fetch = grid.halo_plan(
            &StreamingHalo { velocities: problem.stencil.velocities(), solid },
            &[layout],
        )?;
        let (local, streaming) =
            (phase(Parity::Local, fetch.clone())?, phase(Parity::Streaming, fetch.reversed())?);
        storage.start(problem, fluid, &context.team);
        Ok(Self {
            storage,
            local,
            streaming,
            team: context.team.clone(),
            compute_time: Duration::ZERO,
        })
    }
}

impl<T: Real> Lattice for DenseLattice<T> {
    fn step(&mut self) -> Result<Option<Index>> {
        let Phase { sweep, exchange } = match self.storage.next {
            Parity::Local => &mut self.local,
            Parity::Streaming => &mut self.streaming,
        };
        let (populations, team) = (&mut self.storage.values, &self.team);
        timed(&mut self.compute_time, || {
            sweep.run(Part::Rim, populations.values_mut(), team, || {})
        });
        let mut flight = exchange.begin([populations])?;
        timed(&mut self.compute_time, || {
            flight.overlap(|[values], poll| sweep.run(Part::Core, values, team, poll))
        })?;
        flight.finish()?;
        self.storage.next = self.storage.next.other();
        Ok(sweep.first_unsound().map(|offset| self.storage.values.layout().index_at(offset)))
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
        self.local.exchange.run([&mut self.storage.values])
    }

    fn timings(&self) -> Timings {
        let computing = Timings { compute: self.compute_time, ..Timings::default() };
        computing + self.local.exchange.timings() + self.streaming.exchange.timings()
    }
}

/// The cells whose slots no other rank needs. Along x the rim is a whole vector deep, so that the
/// core's rows stay aligned.
pub(crate) fn core(grid: &Grid, lanes: usize) -> Region {
    let (cells, domain) = (grid.chunk().cells, grid.domain());
    let mut core = cells;
    if grid.decomposition().parts()[0] > 1 && cells.shape()[0] < SHORTEST_SPLIT_ROW * lanes {
        return Region::from_shape([0; 3]);
    }
    for axis in (0..3).filter(|&axis| grid.decomposition().parts()[axis] > 1) {
        let (start, depth) = (cells.lo[axis], if axis == 0 { lanes as i64 } else { 1 });
        if domain.is_periodic(axis) || start > 0 {
            core.lo[axis] = start + depth;
        }
        if domain.is_periodic(axis) || cells.hi[axis] < domain.region().hi[axis] {
            core.hi[axis] = start + (cells.hi[axis] - 1 - start) / depth * depth;
        }
    }
    core
}
