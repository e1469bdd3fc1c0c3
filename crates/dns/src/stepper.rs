//! A step: five stages, each a pass along every axis, and now and then the filter.

use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::Grid;
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::locked;
use haloflux_core::transpose::Arrival;
use haloflux_run::{Context, Elapsed};

use crate::drive::Forcing;
use crate::filtering::Filtering;
use crate::lines::{LineSolver, RowBlock, SlotMap, TransposeKind, blocks};
use crate::margins::{Margin, Moment, even_out};
use crate::problem::Problem;
use crate::rates::{RateJob, rates_route};
use crate::runge_kutta::STAGES;
use crate::schemes::Schemes;
use crate::store::FieldStore;
use crate::swing::Swing;
use crate::update::StageUpdate;

pub(crate) struct Stepper {
    pub store: FieldStore,
    pub lines: LineSolver,
    /// For each axis that the grid has.
    pub schemes: Vec<Schemes>,
    routes: Vec<SlotMap>,
    margins: Vec<Mutex<Margin>>,
    forcing: Forcing,
    pub simd: SimdLevel,
}

impl Stepper {
    /// Collective. Sets up the state at time zero, which needs a [`restart`](Self::restart) before a step.
    pub fn new(problem: &Problem, context: &Context, grid: &Grid) -> Result<Self> {
        let (places, comm, owned) = (problem.places(), context.comm, grid.chunk().cells);
        let mut store = comm.agree(FieldStore::new(places, owned))?;
        let routes = Vec::from_iter((0..places.dimensions).map(|axis| rates_route(places, axis)));
        let lines = LineSolver::new(context, grid, places, &routes)?;
        let all_blocks = Vec::from_iter(blocks(&store.rows));
        let outcomes = Vec::from_iter(all_blocks.iter().map(|_| Mutex::new(Ok(Margin::default()))));
        lines.each_block(&mut store, &|block| {
            let (number, layout) = (block.number, block.layout);
            let margin = paint(problem, block)
                .and_then(|()| Margin::new(problem, layout, all_blocks[number].clone()));
            *locked(&outcomes[number]) = margin;
        });
        let margins = outcomes
            .into_iter()
            .map(|own| own.into_inner().unwrap_or_else(PoisonError::into_inner).map(Mutex::new));
        let margins = match comm.agree(margins.collect()) {
            Ok(margins) => margins,
            Err(own) => return Err(problem.first_fault(comm, owned, 0.0)?.unwrap_or(own)),
        };
        let schemes = (0..places.dimensions).map(|axis| Schemes::new(problem, axis)).collect();
        let forcing = Forcing::new(problem, &store.rows);
        Ok(Self { store, lines, schemes, routes, margins, forcing, simd: context.tuning.simd })
    }

    /// Collective. Makes the step after `clock`, with a uniform force to `push` the flow. Gives this rank's look-ups that missed the table.
    pub fn step(
        &mut self,
        (problem, comm): (&Problem, &dyn Comm),
        clock: Elapsed,
        time_step: f64,
        (swing, push): (Swing, [f64; 3]),
    ) -> Result<u64> {
        let (outside, simd, places) = (AtomicU64::new(0), self.simd, problem.places());
        even_out(problem, &self.margins, &self.store, comm)?;
        for stage in STAGES {
            let time = clock.time + stage.start * time_step;
            let rates =
                |axis: usize| RateJob { simd, problem, axis, time, schemes: &self.schemes[axis] };
            for axis in (1..places.dimensions).rev() {
                let pass = (&self.routes[axis], TransposeKind::Rates);
                self.lines.along(axis, &mut self.store, pass, &rates(axis))?;
            }
            let moment = Moment::new(problem, time, time_step, swing.grip());
            self.lines.along_rows(&mut self.store, &self.routes[0], &rates(0), &|mut block| {
                self.forcing.add(problem, (simd, &mut block), time, push);
                let margin = &mut locked(&self.margins[block.number]);
                StageUpdate { problem, simd }.advance(block, margin, (stage, &moment), &outside);
            })?;
        }
        if (clock.step + 1).is_multiple_of(problem.filter.every) {
            self.filter(problem)?;
        }
        Ok(outside.into_inner())
    }

    /// Makes all else agree with a state that was set from outside.
    pub fn restart(&mut self, problem: &Problem) {
        let update = StageUpdate { problem, simd: self.simd };
        self.lines.each_block(&mut self.store, &|block| {
            let margin = &locked(&self.margins[block.number]);
            update.restart(block, margin);
        });
    }

    fn filter(&mut self, problem: &Problem) -> Result<()> {
        let (variables, mut route) = (self.store.places.variables(), SlotMap::default());
        for variable in 0..variables {
            route.read(variable, variable);
            route.write(variable, variable, Arrival::Add);
        }
        for (axis, schemes) in self.schemes.iter().enumerate().rev() {
            let job = Filtering { simd: self.simd, filter: &schemes.filter, problem, axis };
            self.lines.along(axis, &mut self.store, (&route, TransposeKind::State), &job)?;
        }
        self.restart(problem);
        Ok(())
    }
}

/// It touches all of the block, so that its pages lie near the thread that will work on it.
fn paint(problem: &Problem, block: RowBlock) -> Result<()> {
    block.values.fill(0.0);
    for (row, start) in block.rows().zip(block.starts()) {
        for (x, point) in row.indices().enumerate() {
            problem.fault_of_walls_and_force(point, 0.0).map_or(Ok(()), Err)?;
            let state = problem.fluid.conserved(&problem.initial_state(point)?);
            problem.places().write(&mut block.values[start + x..], block.layout.pitch(), &state);
        }
    }
    Ok(())
}
