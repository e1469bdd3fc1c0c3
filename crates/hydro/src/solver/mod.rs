//! The solver as the run loop sees it.

mod culprits;

use std::time::Duration;

use haloflux_core::Result;
use haloflux_core::grid::{Grid, Region};
use haloflux_core::reduce::StateHash;
use haloflux_io::checkpoint::SolverState;
use haloflux_io::{FieldInfo, GridFields, Placement, View};
use haloflux_run::{Context, Description, Diagnostics, Elapsed, Solver, Status};

use crate::description::{describe, hidden_layers, time_step};
use crate::faults::CellFault;
use crate::fields::{FIELDS, FieldRow, FieldSource};
use crate::painting::Painting;
use crate::physics::GasAndGrid;
use crate::physics::stability::DEFICIT;
use crate::pipeline::{Findings, Orders, PassKind, ProfiledPhase};
use crate::problem::{Problem, Remap};
use crate::state::{HydroState, StateField};
use crate::stepper::Stepper;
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
    stepper: Stepper<'a>,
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
        let mut state =
            context.comm.agree(HydroState::reserve(&grid, problem.remap.halo_depth()))?;
        state.parts_mut().into_iter().for_each(|field| field.clear(&context.team));
        let painting = Painting::new(context, &problem, grid.chunk().cells)?;
        painting.paint(&context.team, &mut state);
        let mut description = describe(&problem);
        description.warnings.extend(hidden_layers(&problem, &painting));
        let mut hydro = Self {
            context: context.clone(),
            constants: GasAndGrid::new(&problem, &painting),
            description,
            stepper: Stepper::new(context, &grid, &mut state, &problem)?,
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
        let (cell, control) = self.pass(pass, tick.time_step)?;
        (self.clock, self.full_step) = (tick.clock, tick.full_step);
        self.repair()?;
        self.require_sound()?;
        let control = tick.cap.unwrap_or(control);
        let (step, time_step) = (tick.clock.step, tick.time_step);
        Ok(Some(StepRecord { step, start_time: start.time, time_step, control, cell }))
    }

    /// Collective. Mass, energy and the like, now.
    pub fn totals(&self) -> Result<Totals> {
        Totals::of(&self.context, &self.problem, &self.state)
    }

    /// The density and the specific internal energy of a cell that this rank owns.
    pub fn cell(&self, [x, y]: [i64; 2]) -> Option<[f64; 2]> {
        self.state.owned_values(StateField::Cells, [x, y, 0])
    }

    /// The velocity of a node that this rank owns. A cell has the index of its low corner.
    pub fn node(&self, [x, y]: [i64; 2]) -> Option<[f64; 2]> {
        self.state.owned_values(StateField::Nodes, [x, y, 0])
    }

    pub(crate) fn start_profile(&mut self) {
        self.is_profiled = true;
    }

    pub(crate) fn profile(&self) -> (Duration, [Duration; ProfiledPhase::COUNT]) {
        self.stepper.profile()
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

    /// Gives the cell and the limit that were strictest before the pass. Their place rides on this
    /// pass's reduction, so that a step needs only one.
    fn pass(&mut self, pass: PassKind, dt: f64) -> Result<([i64; 2], Control)> {
        let is_timed = self.is_profiled && self.clock.step % STEPS_PER_SAMPLE < 2;
        let simd = self.context.tuning.simd;
        let orders = Orders { pass, dt, constants: self.constants, simd, is_timed };
        let claim = self.claim();
        let (findings, [rate, inverted, claim]) =
            self.stepper.pass(&mut self.state, &orders, |findings| {
                // Numbers that are not negative have the order of their bits.
                let rate = findings.strictest.map_or(0.0, |(rate, ..)| rate);
                [rate.to_bits() as i64, findings.inverted.is_some().into(), claim]
            })?;
        let squared_rate = f64::from_bits(rate as u64);
        self.outlook = Outlook { squared_rate, is_inverted: inverted == 1, findings };
        Ok(self.read_claim(claim))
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
        let status = Status::new(self.clock.step, self.clock.time, self.stepper.timings());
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
        state.components(&mut self.state.nodes, |nth| ["velocity_x", "velocity_y"][nth].into())?;
        state.number("time_step", &mut self.full_step)?;
        let Some(contents) = state.restoring() else { return Ok(()) };
        if let EndRule::Exactly(end) = self.problem.time.end {
            contents.require_not_past(Some(end))?;
        }
        (self.clock.step, self.clock.time) = (contents.step, contents.time);
        self.stepper.refresh_ghosts(&mut self.state)?;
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
            FieldSource { state: &self.state, constants: &self.constants, ends: self.problem.ends };
        self.context.tuning.simd.run(FieldRow { gas, field, row, values });
    }
}
