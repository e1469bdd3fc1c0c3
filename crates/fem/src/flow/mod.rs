//! A flow under way: its steps, and what the run loop asks of it.

mod faults;
mod fields;
mod resume;

pub(crate) use fields::{FIELDS_2D, FIELDS_3D};

use std::time::{Duration, Instant};

use haloflux_core::reduce::{ExactSum, StateHash};
use haloflux_core::simd::Four;
use haloflux_core::space::{length, scaled};
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::{View, WallSurface};
use haloflux_mesh::Subdomain;
use haloflux_numerics::krylov::NodeValue;
use haloflux_run::loads::LoadHistory;
use haloflux_run::steady::Momenta;
use haloflux_run::{Context, Convergence, Description, Diagnostics, Hooks, Solver, Status};

use crate::body::MeasuredBody;
use crate::description::describe;
use crate::discretisation::Discretisation;
use crate::equations::{Equations, physics};
use crate::forces::Load;
use crate::newton::Newton;
use crate::node::{joined, velocity};
use crate::openings::openings;
use crate::problem::Problem;
use crate::walls::WallNodes;

pub(crate) struct FemState<'a, const N: usize> {
    pub context: Context<'a>,
    pub description: Description,
    pub newton: Newton<'a, N>,
    body: MeasuredBody,
    pub step: u64,
    /// The owned nodes a time step ago.
    previous: Vec<Four>,
    /// The load on the body after each time step.
    loads: LoadHistory,
    friction: LoadHistory,
    /// The force and its friction at the last check of a steady flow.
    steady_forces: Option<[[f64; 3]; 2]>,
    walls: WallNodes,
    /// With ghosts, while fields are written.
    vorticity: Vec<Four>,
    pub busy: Duration,
}

impl<'a, const N: usize> FemState<'a, N> {
    /// Collective.
    pub fn new(context: &Context<'a>, problem: Problem, subdomain: Subdomain) -> Result<Self> {
        let mut newton = Newton::new(context, Equations::new(context, problem, subdomain)?)?;
        let is_steady = newton.equations.model.problem.time_step.is_none();
        if is_steady {
            newton.begin()?;
        }
        let model = &newton.equations.model;
        let body = MeasuredBody::new(context.comm, model)?;
        let mut description = describe(&model.problem, Some((&body, newton.correction.levels())));
        description.inputs.clone_from(&model.border.inputs.timed);
        Ok(Self {
            context: context.clone(),
            description,
            previous: model.state[..if is_steady { 0 } else { model.loops.owned() }].to_vec(),
            step: 0,
            loads: LoadHistory::new(Load::WIDTH, 1).listing_every(model.problem.forces.every_or(1)),
            friction: LoadHistory::of_friction(1, 1),
            steady_forces: None,
            walls: WallNodes::default(),
            vorticity: Vec::new(),
            busy: Duration::ZERO,
            body,
            newton,
        })
    }

    pub fn model(&self) -> &Discretisation<N> {
        &self.newton.equations.model
    }

    fn problem(&self) -> &Problem {
        &self.model().problem
    }

    /// Collective.
    pub fn load(&self) -> Result<Load> {
        if self.problem().time_step.is_none() {
            return self.body.load(&self.newton.equations);
        }
        Ok(self.loads.samples().next_back().map(Load::of_sample).unwrap_or_default())
    }

    /// Collective. Guesses the next step's state from the last two, and poses its equations.
    pub fn predict(&mut self) -> Result<()> {
        self.step += 1;
        let (time, step) = (self.now(), self.step);
        let model = &mut self.newton.equations.model;
        model.physics = physics(&model.problem, step);
        if let Some((seed, _)) = self.body.seed.filter(|seed| seed.1 == step) {
            // Both earlier states take the seed, so that the step sees no sudden change.
            for (node, previous) in self.previous.iter_mut().enumerate() {
                let eddy = joined::<N>(seed.velocity(model.subdomain.points[node]), 0.0);
                (model.state[node], *previous) = (model.state[node] + eddy, *previous + eddy);
            }
        }
        let (lags, mut lagged) = (model.physics.lags, Vec::with_capacity(self.previous.len()));
        // The first steps take the divergence out of the initial flow, and are no guide.
        let trend = f64::from(step > 3);
        for (state, previous) in model.state.iter_mut().zip(&mut self.previous) {
            lagged.push(state.multiple(lags[0]) + previous.multiple(lags[1]));
            let change = *state + previous.multiple(-1.0);
            (*state, *previous) = (*state + change.multiple(trend), *state);
        }
        self.newton.equations.pose(time, |node| lagged[node])?;
        self.newton.begin()
    }

    /// Collective.
    fn make_time_step(&mut self) -> Result<()> {
        // An error of input would say that nothing had been run.
        self.predict().map_err(|error| match error {
            Error::Setting { .. } => {
                Error::blow_up(self.step, error.to_string(), "mend that formula")
            }
            other => other,
        })?;
        for iteration in 0.. {
            self.require_sound()?;
            if self.newton.has_converged() {
                break;
            }
            if iteration == self.problem().newton_iterations {
                let (step, time, account) = (self.step, self.now() as f32, self.shortfall());
                let problem = format!("step {step}, to t = {time}, has not converged: {account}");
                return Err(Error::NotConverged(problem));
            }
            self.newton.iterate(iteration == 1)?;
        }
        self.newton.equations.age_subscales();
        if self.body.has_loads() {
            let (equations, reaction) =
                (&self.newton.equations, self.body.reaction(&self.newton.equations)?);
            self.loads.values.extend(reaction.load.sample());
            self.friction.values.extend(reaction.friction);
            let is_sampled =
                self.step > self.first_sample(self.problem().last_step.unwrap_or(0)) as u64;
            self.walls.update((&equations.model, &self.body), &reaction.shears, is_sampled);
        }
        Ok(())
    }

    /// Collective. Of some values at the owned nodes.
    pub fn hash_of(&self, values: &[Four]) -> Result<StateHash> {
        self.model().subdomain.hash(self.context.comm, |node| values[node].0)
    }

    /// The samples that the means leave out, in a run of so many `steps`.
    fn first_sample(&self, steps: u64) -> usize {
        let Problem { time_step, forces, .. } = self.problem();
        let given = forces
            .from
            .zip(*time_step)
            .map(|(time, step)| ((time / step).round() as usize).saturating_sub(1));
        given.unwrap_or(steps as usize / 2)
    }

    /// Collective. Finds the friction of a steady flow, whose state is that of the last residual.
    fn measure_steady_friction(&mut self) -> Result<()> {
        if self.problem().time_step.is_none() && self.body.has_loads() {
            let (equations, reaction) =
                (&self.newton.equations, self.body.reaction(&self.newton.equations)?);
            self.steady_forces = Some([reaction.load.force, reaction.friction]);
            self.walls.update((&equations.model, &self.body), &reaction.shears, false);
        }
        Ok(())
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

    /// A steady flow has no time, so its files are labelled by the step.
    fn now(&self) -> f64 {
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
}

impl<const N: usize> Solver for FemState<'_, N> {
    fn description(&self) -> &Description {
        &self.description
    }

    fn view(&self) -> View<'_> {
        View::Mesh(self)
    }

    fn status(&self) -> Status {
        let mut status =
            Status::new(self.step, self.now(), self.newton.timings().out_of(self.busy));
        status.convergence = self.convergence();
        status.ending_in(self.steps_left())
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        let start = Instant::now();
        let outcome =
            (0..steps).try_for_each(|_| if self.has_ended() { Ok(()) } else { self.make_step() });
        self.busy += start.elapsed();
        outcome
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.require_sound()?;
        self.measure_steady_friction()?;
        let (Newton { progress, .. }, model) = (&self.newton, self.model());
        let mut diagnostics = Diagnostics::from_iter([("residual_drop", self.newton.drop())]);
        if self.body.has_loads() {
            let load = self.load()?.sample();
            diagnostics.extend(self.body.reference.results(model.problem.density, &load).0);
        }
        let energy = |node: usize| {
            let speed = length(velocity::<N>(&model.state[node]));
            0.5 * model.problem.density * model.volumes[node] * speed.powi(2)
        };
        let energy = ExactSum::from_iter((0..model.loops.owned()).map(energy));
        diagnostics.extend([("kinetic_energy", energy.total(self.context.comm)?)]);
        diagnostics.extend(openings(self.context.comm, model)?.0);
        diagnostics.extend(model.periodic_results(self.context.comm)?.0);
        diagnostics.extend([
            ("newton_iterations", progress.newton_iterations),
            ("gmres_iterations", progress.gmres_iterations),
        ]);
        Ok(diagnostics)
    }

    fn prepare_fields(&mut self) -> Result<()> {
        self.derive_vorticity()
    }

    fn state_hash(&self) -> Result<StateHash> {
        self.hash_of(&self.model().state)
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        self.register(state)
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self
    }
}

impl<const N: usize> Hooks for FemState<'_, N> {
    fn statistics(&self) -> Diagnostics {
        let (reference, &Problem { time_step, density, .. }) =
            (&self.body.reference, self.problem());
        let Some(time_step) = time_step else {
            return reference.split(density, self.steady_forces.into_iter());
        };
        let first = self.first_sample(self.loads.samples().len() as u64);
        let loads = self.loads.known_from(first).map(|sample| Load::of_sample(sample).sample());
        let mut results = reference.statistics(density, loads, time_step);
        let both = self.loads.samples().zip(self.friction.samples()).skip(first);
        results.extend(
            reference
                .split(
                    density,
                    both.map(|(load, friction)| {
                        [load, friction].map(|own| [own[0], own[1], own[2]])
                    }),
                )
                .0,
        );
        results
    }

    fn surface(&mut self) -> Result<Option<WallSurface>> {
        self.measure_steady_friction()?;
        self.walls.surface(&mut self.newton.equations, &self.body).map(Some)
    }

    fn warnings(&self) -> Vec<String> {
        let share = 100.0 * self.model().imbalance;
        let warning = || {
            format!(
                "the flows into and out of a closed region differ by {share:.1}% of their sum, which is spread over its \
                 volume: check the velocities, refine the mesh, or make one boundary an `outlet`"
            )
        };
        Vec::from_iter((share > 0.1).then(warning))
    }

    /// Every step balances the flows in and out, so only the seed can be wanting.
    fn why_unsteady(&self, _tolerance: f64) -> Option<String> {
        let last = self.problem().last_step.unwrap_or(u64::MAX);
        let (_, step) = self.body.seed.filter(|seed| (self.step + 1..=last).contains(&seed.1))?;
        Some(format!("the flow is not tested for stability until step {step}"))
    }

    fn watched_values(&self) -> Result<Diagnostics> {
        let (model, mut momenta) = (self.model(), Momenta::new(self.body.domain));
        for (node, &volume) in model.volumes.iter().enumerate().take(model.subdomain.owned()) {
            let momentum = scaled(velocity::<N>(&model.state[node]), volume);
            momenta.add(model.subdomain.points[node], momentum);
        }
        momenta.totals(self.context.comm)
    }

    fn take_report(&mut self) -> String {
        let time_step = self.problem().time_step.filter(|_| self.description.report_file.is_some());
        let (reference, density) = (self.body.reference, self.problem().density);
        let columns = |sample: &[f64]| {
            let results = reference.results(density, &Load::of_sample(sample).sample());
            results.0.into_iter().map(|result| result.1).collect()
        };
        time_step.map(|step| self.loads.take_lines(step, columns)).unwrap_or_default()
    }

    fn restart_report(&mut self) -> bool {
        self.loads.restart_lines();
        true
    }
}
