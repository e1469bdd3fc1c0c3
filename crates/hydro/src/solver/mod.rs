//! The solver as the run loop sees it.

mod culprits;

use std::time::Duration;

use haloflux_core::comm::IntOp;
use haloflux_core::grid::{Grid, Index, Region};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Result, timed};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::{FieldInfo, GridFields, Placement, View};
use haloflux_numerics::stencil::pipeline::Runner;
use haloflux_run::{Context, Description, Diagnostics, Elapsed, Solver, Status};

use crate::description::{describe, hidden_layers, time_step};
use crate::faults::CellFault;
use crate::fields::{FIELDS, FieldRow, FieldSource};
use crate::inlets::Inlets;
use crate::painting::Painting;
use crate::passes::{Findings, PassKind, Stage, StaleEdges, Step, passes};
use crate::physics::GasAndGrid;
use crate::physics::stability::DEFICIT;
use crate::problem::{Problem, Remap};
use crate::state::{HydroState, StateField};
use crate::time_step::{EndRule, StepRecord};
use crate::totals::state_hash;
use crate::{Control, HydroConfig, Totals};

/// A profile times two steps, one of each parity, out of this many.
const STEPS_PER_SAMPLE: u64 = 16;
/// A deficit of energy that so many rounds of repair have not paid is a blow-up.
const MOST_REPAIRS: usize = 200;

/// A simulation of an ideal gas. [`Solver`] advances and measures it.
pub struct Hydro<'a> {
    context: Context<'a>,
    grid: Grid,
    problem: Problem,
    constants: GasAndGrid,
    description: Description,
    state: HydroState,
    runner: Runner<'a, Stage>,
    inlets: Inlets,
    edges: Option<StaleEdges>,
    reducing_time: Duration,
    clock: Elapsed,
    /// The last step, before any shortening to land on the end time.
    full_step: f64,
    outlook: Outlook,
    is_profiled: bool,
}

/// What the last pass found out about the present state.
#[derive(Clone, Copy, Default)]
struct Outlook {
    /// Over all ranks: the greatest 1/τ² of any limit, and whether any cell is inside out.
    squared_rate: f64,
    is_inverted: bool,
    /// On this rank.
    findings: Findings,
}

impl<'a> Hydro<'a> {
    /// Collective. Checks the config, and sets the gas up at time zero.
    pub fn new(config: &HydroConfig, context: &Context<'a>) -> Result<Self> {
        Self::of(Problem::new(config)?, context)
    }

    pub(crate) fn of(problem: Problem, context: &Context<'a>) -> Result<Self> {
        let grid = context.grid(problem.domain)?;
        let passes = passes(&problem)?;
        let mut state = context.comm.agree(HydroState::reserve(&grid, passes.ghosts()))?;
        state.parts_mut().into_iter().for_each(|field| field.clear(&context.team));
        let painting = Painting::new(context, &problem, grid.chunk().cells)?;
        let inside = painting.scales(context, grid.chunk().cells)?;
        painting.paint(&context.team, &mut state);
        let (inlets, entering) = Inlets::new(context, &problem, &painting, &state)?;
        let mut description = describe(&problem);
        description.warnings.extend(hidden_layers(&problem, &painting));
        let mut hydro = Self {
            context: context.clone(),
            constants: GasAndGrid::new(&problem, [0, 1].map(|nth| inside[nth].max(entering[nth]))),
            description,
            runner: Runner::new(context, passes, state.parts_mut())?,
            inlets,
            edges: problem.is_3d_deck().then(|| StaleEdges::new(problem.domain.shape())),
            reducing_time: Duration::ZERO,
            grid,
            problem,
            state,
            clock: Elapsed::default(),
            full_step: 0.0,
            outlook: Outlook::default(),
            is_profiled: false,
        };
        hydro.pass(PassKind::Limits, 0.0)?;
        let stable = hydro.problem.time.stable(hydro.outlook.squared_rate);
        hydro.description.facts.push(("time step", time_step(&hydro.problem, stable)));
        Ok(hydro)
    }

    /// Collective. Makes one step, unless the end time has come. Fails with
    /// [`Error::BlowUp`](haloflux_core::Error::BlowUp) if it leaves any cell with a negative volume, density or energy.
    pub fn make_step(&mut self) -> Result<Option<StepRecord>> {
        self.require_sound()?;
        let (start, rules) = (self.clock, self.problem.time);
        if rules.has_ended(start) {
            return Ok(None);
        }
        let tick = rules.next(start, self.full_step, self.outlook.squared_rate);
        if tick.full_step < rules.floor(start) {
            let (cell, control) = self.winner(self.claim())?;
            let (time_step, control) = (tick.full_step, tick.cap.unwrap_or(control));
            return Err(CellFault::Stagnant { time_step, floor: rules.floor(start), control }
                .error(&self.problem, tick.clock.step, cell));
        }
        let pass = if tick.clock.step % 2 == 1 { PassKind::OddStep } else { PassKind::EvenStep };
        (self.clock, self.full_step) = (tick.clock, tick.full_step);
        let ([x, y, layer], control) = self.pass(pass, tick.time_step)?;
        if let Some(edges) = &mut self.edges {
            timed(&mut self.reducing_time, || edges.advance(self.context.comm))?;
        }
        self.repair()?;
        self.require_sound()?;
        let control = tick.cap.unwrap_or(control);
        let (step, time_step) = (tick.clock.step, tick.time_step);
        Ok(Some(StepRecord {
            step,
            start_time: start.time,
            time_step,
            control,
            cell: [x, y],
            layer,
        }))
    }

    /// Collective. Mass, energy and the like, now.
    pub fn totals(&self) -> Result<Totals> {
        Totals::of(&self.context, &self.problem, &self.state)
    }

    /// The density and the specific internal energy of a cell that this rank owns. It has an index for each axis.
    pub fn cell<const AXES: usize>(&self, cell: [i64; AXES]) -> Option<[f64; 2]> {
        self.state.owned_values(StateField::Cells, &cell)
    }

    /// The velocity of a node that this rank owns. A cell has the index of its low corner.
    pub fn node<const AXES: usize>(&self, node: [i64; AXES]) -> Option<[f64; AXES]> {
        self.state.owned_values(StateField::Nodes, &node)
    }

    pub(crate) fn start_profile(&mut self) {
        self.is_profiled = true;
    }

    pub(crate) fn profile(&self) -> (Duration, Vec<(Option<Stage>, Duration)>) {
        self.runner.profile()
    }

    /// Collective. Pays for any negative energy that the step has left, if energy is conserved.
    fn repair(&mut self) -> Result<()> {
        let rounds = if self.problem.remap == Remap::Conserving { MOST_REPAIRS } else { 0 };
        for _ in 0..rounds {
            if self.outlook.is_inverted || self.outlook.squared_rate != DEFICIT {
                break;
            }
            self.pass(PassKind::Repair, 0.0)?;
        }
        Ok(())
    }

    /// Collective. Makes a pass that leaves the gas at the clock's time. Gives the cell and the limit that
    /// were strictest before it. Their place rides on this pass's reduction, so that a step needs only one.
    fn pass(&mut self, pass: PassKind, dt: f64) -> Result<(Index, Control)> {
        self.runner.time_stages(self.is_profiled && self.clock.step % STEPS_PER_SAMPLE < 2);
        let claim = if self.problem.mesh.axes() == 2 {
            self.pass_on::<2>(pass, dt)
        } else {
            self.pass_on::<3>(pass, dt)
        };
        Ok(self.read_claim(claim?))
    }

    fn pass_on<const D: usize>(&mut self, mut pass: PassKind, dt: f64) -> Result<i64> {
        let (claim, mut findings) = (self.claim(), Findings::default());
        let Self { context, problem, state, runner, .. } = self;
        let step = Step::<D> { problem, constants: self.constants, dt, edges: self.edges.as_ref() };
        if !problem.inlets.is_empty() {
            if pass != PassKind::Limits {
                findings = runner.run(pass as usize, state.parts_mut(), &step)?;
            }
            self.inlets.paint(context, problem, state, self.clock.time)?;
            pass = PassKind::Limits;
        }
        let [rate, inverted, claim] =
            runner.run_then(pass as usize, state.parts_mut(), &step, |own| {
                findings.merge(own);
                // Numbers that are not negative have the order of their bits.
                let rate = findings.strictest.map_or(0.0, |(rate, ..)| rate);
                let mut words = [rate.to_bits() as i64, findings.inverted.is_some().into(), claim];
                timed(&mut self.reducing_time, || context.comm.all_reduce(&mut words, IntOp::Max))?;
                Ok(words)
            })?;
        let squared_rate = f64::from_bits(rate as u64);
        self.outlook = Outlook { squared_rate, is_inverted: inverted == 1, findings };
        Ok(claim)
    }
}

impl Solver for Hydro<'_> {
    fn view(&self) -> View<'_> {
        View::Grid(self)
    }

    fn description(&self) -> &Description {
        &self.description
    }

    fn status(&self) -> Status {
        let status = Status::new(
            self.clock.step,
            self.clock.time,
            self.runner.timings().and_reducing(self.reducing_time),
        );
        status.ending_in(self.problem.time.steps_left(self.clock, self.full_step))
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        for _ in 0..steps {
            if self.make_step()?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.require_sound()?;
        Ok(self.totals()?.diagnostics())
    }

    fn state_hash(&self) -> Result<StateHash> {
        state_hash(&self.context, &self.problem, &self.state)
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        state.components(&mut self.state.cells, |nth| ["density", "energy"][nth].into())?;
        state.components(&mut self.state.nodes, |nth| {
            ["velocity_x", "velocity_y", "velocity_z"][nth].into()
        })?;
        state.number("time_step", &mut self.full_step)?;
        self.edges
            .iter_mut()
            .try_for_each(|edges| state.shared("edge_fluxes", &mut edges.fluxes))?;
        let Some(contents) = state.restoring() else { return Ok(()) };
        if let EndRule::Exactly(end) = self.problem.time.end {
            contents.require_not_past(Some(end))?;
        }
        (self.clock.step, self.clock.time) = (contents.step, contents.time);
        self.runner.refresh(self.state.parts_mut())?;
        self.pass(PassKind::Limits, 0.0).map(drop)
    }
}

impl GridFields for Hydro<'_> {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn placement(&self) -> Placement {
        self.problem.mesh.placement()
    }

    fn fields(&self) -> &[FieldInfo] {
        &FIELDS
    }

    fn read_row(&self, field: usize, row: Region, values: &mut [f64]) {
        let gas =
            FieldSource { state: &self.state, constants: &self.constants, problem: &self.problem };
        self.context.tuning.simd.run(FieldRow { gas, field, row, values });
    }
}
