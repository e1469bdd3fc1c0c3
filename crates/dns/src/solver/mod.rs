mod faults;
mod resume;

use std::time::Duration;

use haloflux_core::grid::{Axis, Grid, Region};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Result, Timings, timed};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::picture::CAN_DRAW;
use haloflux_io::{FieldInfo, GridFields, Placement, View};
use haloflux_run::{Context, Description, Diagnostics, Elapsed, Hooks, Solver, Status};

use crate::DnsConfig;
use crate::description::{describe, time_step};
use crate::drive::{FlowControl, means};
use crate::fields::{fields, read_row};
use crate::measures::{Measures, find_vorticity, inlet_lag};
use crate::problem::{AveragingTimes, Problem};
use crate::profiles::Profiles;
use crate::spectrum::{Spectrum, has_spectrum};
use crate::stability::Stability;
use crate::statistics::Statistics;
use crate::stepper::Stepper;
use crate::swing::Swing;
use crate::wall_loads::WallLoads;

/// A direct simulation. [`Solver`] advances and measures it.
pub struct Dns<'a> {
    context: Context<'a>,
    grid: Grid,
    problem: Problem,
    description: Description,
    fields: Vec<FieldInfo>,
    stepper: Stepper,
    stability: Stability,
    statistics: Option<Statistics>,
    clock: Elapsed,
    limit: Limit,
    swing: Swing,
    control: FlowControl,
    /// The loads at the last check, and their mean over the samples of the statistics.
    loads: WallLoads,
    mean_loads: WallLoads,
    /// The look-ups on all ranks that have missed the table.
    outside: u64,
    /// The measures of the last check.
    measures: Measures,
    inlet_lag: f64,
    /// Rows of spectra that are not in their file yet.
    report: String,
    stepping_time: Duration,
    reducing_time: Duration,
    transposing: Timings,
}

/// What the present state allows, over all ranks.
#[derive(Clone, Copy, Default)]
struct Limit {
    /// The longest stable step. It is NaN if the state is not sound.
    time_step: f64,
    /// The id of the point that sets it.
    point: u64,
    point_before: u64,
    /// The longest stable step at time zero.
    first_time_step: f64,
}

impl<'a> Dns<'a> {
    /// Collective. Checks the config, and sets the flow up at time zero.
    pub fn new(config: &DnsConfig, context: &Context<'a>) -> Result<Self> {
        let problem = Problem::new(config, context)?;
        let grid = context.grid(problem.domain)?;
        let statistics =
            problem.averages.map(|_| Statistics::new(problem.places(), grid.chunk().cells));
        let statistics = context.comm.agree(statistics.transpose())?;
        let mut stepper = Stepper::new(&problem, context, &grid)?;
        let control = FlowControl::start(&problem, &mut stepper.store, context)?;
        stepper.restart(&problem);
        let mut dns = Self {
            context: context.clone(),
            description: describe(&problem),
            fields: fields(&problem),
            statistics,
            stepper,
            control,
            loads: WallLoads::none(&problem),
            mean_loads: WallLoads::none(&problem),
            stability: Stability::new(&problem),
            swing: Swing::new(&problem, context, grid.chunk().cells)?,
            grid,
            problem,
            clock: Elapsed::default(),
            limit: Limit::default(),
            outside: 0,
            measures: Measures::default(),
            inlet_lag: 0.0,
            report: String::new(),
            stepping_time: Duration::ZERO,
            reducing_time: Duration::ZERO,
            transposing: Timings::default(),
        };
        dns.survey(0)?;
        dns.limit.first_time_step = dns.limit.time_step;
        dns.reducing_time = Duration::ZERO;
        time_step(&dns.problem, dns.limit.time_step, &mut dns.description);
        Ok(dns)
    }

    /// Collective. The kinetic energy per mass and per unit of wavenumber, as pairs of a wavenumber
    /// and that, over the periodic axes. It is empty if there are none.
    pub fn spectrum(&mut self) -> Result<Vec<[f64; 2]>> {
        if !has_spectrum(&self.problem) {
            return Ok(Vec::new());
        }
        Ok(Spectrum::of(&self.problem, &mut self.stepper, &self.context)?.points().collect())
    }

    /// Collective. The columns of `profiles.csv`, each with its name: means over the periodic axes,
    /// and over time once there are averages. It is empty unless one axis has a wall, and all others are periodic.
    pub fn profiles(&mut self) -> Result<Vec<(String, Vec<f64>)>> {
        Ok(self.find_profiles()?.map(|profiles| profiles.columns()).unwrap_or_default())
    }

    fn find_profiles(&mut self) -> Result<Option<Profiles>> {
        self.find_loads()?;
        let flow = (&self.stepper.store, self.sampled());
        Profiles::of(&self.problem, flow, self.settled_loads(), self.context.comm)
    }

    fn find_loads(&mut self) -> Result<()> {
        let (comm, time) = (self.context.comm, self.clock.time);
        self.loads = WallLoads::of(&self.problem, &mut self.stepper, comm, time)?;
        Ok(())
    }

    /// The mean loads, or the last ones while the averages have no sample.
    fn settled_loads(&self) -> &WallLoads {
        self.sampled().map_or(&self.loads, |_| &self.mean_loads)
    }

    /// Collective. The flow along each periodic axis that a force drives, and the force that holds it.
    fn driven_flow(&self) -> Result<Diagnostics> {
        let (problem, mut all) = (&self.problem, Diagnostics::default());
        let is_driven =
            |&axis: &usize| problem.axes[axis].is_periodic && problem.body.acts_along(axis);
        for axis in (0..3).filter(is_driven) {
            let fields = [Some(0), Some(1 + axis)];
            let [density, momentum] = means(problem, &self.stepper.store, &self.context, fields)?;
            all.extend([(format!("bulk_velocity_{}", Axis::ALL[axis]), momentum / density)]);
            let force = (format!("driving_force_{}", Axis::ALL[axis]), self.control.drag[axis]);
            all.extend(problem.body.holds_flow().then_some(force));
        }
        Ok(all)
    }

    fn make_step(&mut self) -> Result<()> {
        let (time_step, after) = self.problem.time.next(self.clock, self.limit.time_step);
        let push = self.control.push(self.problem.time.time_step(self.limit.time_step));
        let outside = self.stepper.step(
            (&self.problem, self.context.comm),
            self.clock,
            time_step,
            (self.swing, push),
        )?;
        self.control.advance(
            &self.problem,
            &self.stepper.store,
            &self.context,
            (push, time_step),
        )?;
        let (owned, times) = (self.grid.chunk().cells, [self.clock.time, after.time]);
        self.swing.advance(&self.problem, &self.context, owned, times)?;
        self.clock = after;
        self.survey(outside)?;
        self.require_sound()?;
        let is_due =
            |own: AveragingTimes| after.step.is_multiple_of(own.every) && after.time >= own.from;
        if let Some(statistics) = &mut self.statistics
            && self.problem.averages.is_some_and(is_due)
        {
            statistics.sample(&self.problem, &self.stepper.store, &self.context.team, time_step);
            let share = time_step / statistics.weight;
            self.find_loads()?;
            self.mean_loads.include(&self.loads, share);
        }
        Ok(())
    }

    /// Collective. Finds the limit, and adds up each rank's new look-ups `outside` the table.
    fn survey(&mut self, outside: u64) -> Result<()> {
        let (comm, tools) = (self.context.comm, (&self.context.team, self.context.tuning.simd));
        let own = self.stability.strictest(&self.problem, &self.stepper.store, tools);
        timed(&mut self.reducing_time, || {
            let (squared_rate, point) = own.global(comm)?.unwrap_or((1.0, 0));
            self.limit.point_before = self.limit.point;
            (self.limit.time_step, self.limit.point) = (1.0 / squared_rate.sqrt(), point);
            if self.problem.places().is_mixture {
                self.outside += comm.total(outside)?;
            }
            Ok(())
        })
    }

    fn steps_left(&self) -> Option<u64> {
        self.problem.time.steps_left(self.clock, self.limit.time_step)
    }

    fn sampled(&self) -> Option<&Statistics> {
        self.statistics.as_ref().filter(|statistics| statistics.weight > 0.0)
    }
}

impl Solver for Dns<'_> {
    fn description(&self) -> &Description {
        &self.description
    }

    fn view(&self) -> View<'_> {
        View::Grid(self)
    }

    fn status(&self) -> Status {
        let timings = self.transposing.and_reducing(self.reducing_time).out_of(self.stepping_time);
        Status::new(self.clock.step, self.clock.time, timings).ending_in(self.steps_left())
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        self.require_sound()?;
        let (before, mut time) = (self.stepper.lines.timings(), Duration::ZERO);
        let outcome = timed(&mut time, || {
            for _ in 0..steps {
                if self.steps_left() == Some(0) {
                    break;
                }
                self.make_step()?;
            }
            Ok(())
        });
        self.stepping_time += time;
        self.transposing = self.transposing + self.stepper.lines.timings().since(before);
        outcome
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.require_sound()?;
        find_vorticity(&mut self.stepper)?;
        self.measures = Measures::of(&self.problem, &self.stepper.store, &self.context)?;
        self.inlet_lag =
            inlet_lag(&self.problem, &self.stepper.store, self.context.comm, self.clock.time)?;
        let mut all = self.measures.diagnostics(&self.problem);
        let is_mixture = self.problem.places().is_mixture;
        all.extend(is_mixture.then_some(("lookups_outside", self.outside as f64)));
        all.extend(self.driven_flow()?.0);
        self.find_loads()?;
        all.extend(self.loads.diagnostics(&self.problem).0);
        if self.problem.averages.is_some() {
            let means = self.settled_loads().overall(&self.problem).into_iter();
            all.extend(means.map(|(name, value)| (format!("{name}_mean"), value)));
        }
        Ok(all)
    }

    fn prepare_fields(&mut self) -> Result<()> {
        find_vorticity(&mut self.stepper)
    }

    fn state_hash(&self) -> Result<StateHash> {
        self.hash_arrays()
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        self.register(state)
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self
    }
}

impl Hooks for Dns<'_> {
    fn warnings(&self) -> Vec<String> {
        self.find_warnings()
    }

    fn take_report(&mut self) -> String {
        std::mem::take(&mut self.report)
    }

    fn attachments(&mut self, title: &str) -> Result<Vec<Vec<u8>>> {
        if self.description.report_file.is_none() {
            return Ok(Vec::new());
        }
        let spectrum = Spectrum::of(&self.problem, &mut self.stepper, &self.context)?;
        let profiles = self.find_profiles()?;
        let files = self.context.comm.on_root(|| {
            self.report += &spectrum.rows(self.clock);
            let mut files = Vec::from_iter(CAN_DRAW.then(|| spectrum.picture(title)).transpose()?);
            if let Some(profiles) = profiles {
                files.push(profiles.table().into_bytes());
                files.extend(CAN_DRAW.then(|| profiles.picture(title)).transpose()?);
            }
            Ok(files)
        })?;
        Ok(files.unwrap_or_default())
    }
}

impl GridFields for Dns<'_> {
    fn grid(&self) -> &Grid {
        &self.grid
    }

    fn placement(&self) -> Placement {
        self.problem.placement
    }

    fn fields(&self) -> &[FieldInfo] {
        &self.fields
    }

    fn read_row(&self, field: usize, row: Region, values: &mut [f64]) {
        let (fluid, store) = (&self.problem.fluid, &self.stepper.store);
        read_row(fluid, store, self.sampled(), self.fields[field], row, values);
    }
}
