//! A flow under way: its steps, and what the run loop asks of it.

mod fields;
mod resume;

pub(crate) use fields::{FIELDS_2D, FIELDS_3D};

use std::time::{Duration, Instant};

use haloflux_core::reduce::{Peak, StateHash};
use haloflux_core::simd::Four;
use haloflux_core::{Error, Result, Timings};
use haloflux_io::View;
use haloflux_io::space::length;
use haloflux_mesh::Piece;
use haloflux_run::{Context, Convergence, Description, Diagnostics, Solver};

use crate::description::{describe, remedy};
use crate::equations::{Equations, physics};
use crate::forces::{Load, Reference, flow_rates};
use crate::model::Model;
use crate::newton::Newton;
use crate::node::{multiple, velocity};
use crate::problem::Problem;
use crate::record::Record;

/// An iteration whose residual has risen by so many powers of ten has blown up.
const LARGEST_RISE: f64 = 8.0;

pub(crate) struct Flow<'a, const N: usize> {
    pub context: Context<'a>,
    pub description: Description,
    pub newton: Newton<'a, N>,
    reference: Reference,
    pub step: u64,
    /// The owned nodes a time step ago.
    previous: Vec<Four>,
    record: Record,
    /// With ghosts, while fields are written.
    vorticity: Vec<Four>,
    /// The arrays of a checkpoint while it is written or read.
    staged: Vec<resume::Stretch>,
    pub busy: Duration,
}

impl<'a, const N: usize> Flow<'a, N> {
    /// Collective.
    pub fn new(context: &Context<'a>, problem: Problem, piece: Piece) -> Result<Self> {
        let mut newton = Newton::new(context, Equations::new(context, problem, piece)?)?;
        let is_steady = newton.equations.model.problem.time_step.is_none();
        if is_steady {
            newton.begin()?;
        }
        let model = &newton.equations.model;
        let reference = Reference::new(context.comm, model)?;
        Ok(Self {
            context: context.clone(),
            description: describe(&model.problem, Some((&reference, newton.correction.levels()))),
            previous: model.state[..if is_steady { 0 } else { model.loops.owned() }].to_vec(),
            step: 0,
            record: Record::default(),
            vorticity: Vec::new(),
            staged: Vec::new(),
            busy: Duration::ZERO,
            reference,
            newton,
        })
    }

    pub fn model(&self) -> &Model<N> {
        &self.newton.equations.model
    }

    fn problem(&self) -> &Problem {
        &self.model().problem
    }

    /// Collective.
    pub fn load(&self) -> Result<Load> {
        match self.problem().time_step {
            Some(_) => Ok(self.record.latest()),
            None => self.reference.load(&self.newton.equations),
        }
    }

    /// Collective. Guesses the next step's state from the last two, and poses its equations.
    pub fn predict(&mut self) -> Result<()> {
        self.step += 1;
        let (time, step) = (self.time(), self.step);
        let model = &mut self.newton.equations.model;
        model.physics = physics(&model.problem, step);
        let (lags, mut lagged) = (model.physics.lags, Vec::with_capacity(self.previous.len()));
        // The first steps take the divergence out of the initial flow, and are no guide.
        let trend = f64::from(step > 3);
        for (state, previous) in model.state.iter_mut().zip(&mut self.previous) {
            lagged.push(multiple(*state, lags[0]) + multiple(*previous, lags[1]));
            let change = *state + multiple(*previous, -1.0);
            (*state, *previous) = (*state + multiple(change, trend), *state);
        }
        self.newton.equations.pose(time, |node| lagged[node])?;
        self.newton.begin()
    }

    /// Collective.
    fn make_time_step(&mut self) -> Result<()> {
        // An error of input would say that nothing had been run.
        self.predict().map_err(|error| match error {
            Error::Setting { .. } => Error::System(format!("in step {}, {error}", self.step)),
            other => other,
        })?;
        for iteration in 0.. {
            self.require_sound()?;
            if self.newton.has_converged() {
                break;
            }
            if iteration == self.problem().newton_iterations {
                let (step, time) = (self.step, self.time() as f32);
                return Err(Error::NotConverged(format!(
                    "step {step}, to t = {time}, has not converged: {}",
                    self.shortfall()
                )));
            }
            self.newton.iterate(iteration == 1)?;
        }
        self.newton.equations.age_subscales();
        if self.problem().has_body() {
            let Load { force, torque } = self.reference.load(&self.newton.equations)?;
            self.record.samples.push([force, torque]);
        }
        Ok(())
    }

    fn shortfall(&self) -> String {
        let (drop, wanted) = (self.newton.drop(), self.problem().residual_drop);
        let linear = self.newton.last_solve.filter(|solve| !solve.has_converged).map(|solve| {
            format!(
                ", and in its last {} iterations GMRES left {:.1e} of its own",
                solve.iterations, solve.reduction
            )
        });
        let linear = linear.unwrap_or_default();
        let course = match drop < 0.0 {
            true => {
                format!("risen by {:.1} powers of ten, where it should fall by {wanted}", -drop)
            }
            false => format!("fallen by {drop:.1} of {wanted} powers of ten"),
        };
        format!("the residual has {course}{linear}\nremedy: {}", remedy(self.problem()))
    }

    /// Collective. Fails if the residual is no number, or has run away.
    fn require_sound(&self) -> Result<()> {
        if self.newton.residual.is_finite() && self.newton.drop() > -LARGEST_RISE {
            return Ok(());
        }
        let (Model { piece, state, .. }, mut worst) = (self.model(), Peak::default());
        for (values, &id) in state.iter().zip(&piece.ids[..piece.owned()]) {
            let speed = length(velocity::<N>(values));
            worst.offer(if speed.is_nan() { f64::INFINITY } else { speed }, id.into());
        }
        let id = worst.global(self.context.comm)?.map(|(_, id)| id as u32);
        let own = (0..piece.owned()).find(|&node| Some(piece.ids[node]) == id).map(|node| {
            let (speed, pressure) =
                (length(velocity::<N>(&state[node])), self.model().pressure(node));
            format!(
                "at {:.4?}, the speed is {speed:.2e} m/s and the pressure {pressure:.2e} Pa",
                &piece.points[node][..N - 1]
            )
        });
        let place = self.context.comm.first_text(own)?.unwrap_or_default();
        Err(Error::BlowUp { step: self.step, place, remedy: remedy(self.problem()) })
    }

    /// Collective. Of some values at the owned nodes.
    pub fn hash_of(&self, values: &[Four]) -> Result<StateHash> {
        let (piece, mut hash) = (&self.model().piece, StateHash::default());
        for (values, &id) in values.iter().zip(&piece.ids[..piece.owned()]) {
            (4 * u64::from(id)..)
                .zip(values.0)
                .for_each(|(position, value)| hash.add(position, value));
        }
        hash.global(self.context.comm)
    }

    fn has_ended(&self) -> bool {
        self.steps_left() == Some(0)
            || self.problem().time_step.is_none() && self.newton.has_converged()
    }

    /// Collective.
    fn make_step(&mut self) -> Result<()> {
        if self.problem().time_step.is_some() {
            return self.make_time_step();
        }
        self.step += 1;
        self.newton.iterate(false)?;
        self.require_sound()
    }
}

impl<const N: usize> Solver for Flow<'_, N> {
    fn description(&self) -> &Description {
        &self.description
    }

    fn view(&self) -> View<'_> {
        View::Mesh(self)
    }

    fn step(&self) -> u64 {
        self.step
    }

    /// A steady flow has none, so its files are labelled by the step.
    fn time(&self) -> f64 {
        self.step as f64 * self.problem().time_step.unwrap_or(1.0)
    }

    fn steps_left(&self) -> Option<u64> {
        self.problem().last_step.map(|last| last.saturating_sub(self.step))
    }

    fn convergence(&self) -> Option<Convergence> {
        self.problem().time_step.is_none().then(|| match self.newton.has_converged() {
            true => Convergence::Reached,
            false => Convergence::Short {
                share: (self.newton.drop() / self.problem().residual_drop).clamp(0.0, 1.0),
                account: self.shortfall(),
            },
        })
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        self.staged.clear();
        let start = Instant::now();
        let outcome =
            (0..steps).try_for_each(|_| if self.has_ended() { Ok(()) } else { self.make_step() });
        self.busy += start.elapsed();
        outcome
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.require_sound()?;
        let (Newton { course, .. }, model) = (&self.newton, self.model());
        let mut diagnostics = Diagnostics::from_iter([("residual_drop", self.newton.drop())]);
        if self.problem().has_body() {
            diagnostics.extend(self.reference.results(&self.load()?).0);
        }
        let energy = |node: usize| {
            0.5 * model.problem.density
                * model.volumes[node]
                * length(velocity::<N>(&model.state[node])).powi(2)
        };
        let energy =
            haloflux_core::reduce::ExactSum::from_iter((0..model.loops.owned()).map(energy));
        diagnostics.extend([("kinetic_energy", energy.total(self.context.comm)?)]);
        diagnostics.extend(flow_rates(self.context.comm, model)?.0);
        let counts = [
            ("newton_iterations", course.newton_iterations),
            ("gmres_iterations", course.gmres_iterations),
        ];
        diagnostics.extend(counts);
        Ok(diagnostics)
    }

    fn statistics(&self) -> Diagnostics {
        let statistics =
            |step| self.record.statistics(&self.reference, step, self.problem().forces.from);
        self.problem().time_step.map(statistics).unwrap_or_default()
    }

    fn doubts(&self) -> Vec<String> {
        let share = 100.0 * self.model().imbalance;
        let doubt = || {
            format!(
                "the flows in and out differ by {share:.1}% of the boundary's speed times its area, which is spread over the volume: \
             check the velocities, refine the mesh, or make one boundary an `outlet`"
            )
        };
        Vec::from_iter((share > 1.0).then(doubt))
    }

    fn prepare_fields(&mut self) -> Result<()> {
        self.derive_vorticity()
    }

    fn state_hash(&self) -> Result<StateHash> {
        self.hash_of(&self.model().state)
    }

    fn timings(&self) -> Timings {
        let timings = self.newton.timings();
        Timings {
            compute: self.busy.saturating_sub(timings.pack + timings.wait + timings.reduce),
            ..timings
        }
    }

    fn take_report(&mut self) -> String {
        let time_step = self.problem().time_step.filter(|_| self.description.report_file.is_some());
        time_step.map(|step| self.record.take_lines(&self.reference, step)).unwrap_or_default()
    }
}
