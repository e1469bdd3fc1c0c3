//! A flow under way: its steps, and what the run loop asks of it.

mod faults;
mod fields;
mod resume;
mod steps;

pub(crate) use fields::fields_of;

use std::time::{Duration, Instant};

use haloflux_core::Result;
use haloflux_core::reduce::{ExactSum, StateHash};
use haloflux_core::simd::Four;
use haloflux_core::space::{Bounds, length, scaled};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::{FieldInfo, View, WallSurface};
use haloflux_run::loads::LoadHistory;
use haloflux_run::steady::Momenta;
use haloflux_run::{Context, Description, Diagnostics, Hooks, Solver, Status};

use crate::body::MeasuredBody;
use crate::description::describe;
use crate::discretisation::{Discretisation, Distributed};
use crate::equations::Equations;
use crate::forces::Load;
use crate::newton::Newton;
use crate::node::velocity;
use crate::openings::openings;
use crate::problem::Problem;
use crate::transport::Transport;
use crate::walls::WallNodes;

pub(crate) struct FemState<'a, const N: usize> {
    pub context: Context<'a>,
    pub description: Description,
    pub newton: Newton<'a, N>,
    body: MeasuredBody,
    pub transport: Option<Transport<'a, N>>,
    fields: Vec<FieldInfo>,
    /// The box round the mesh, with its solids.
    extent: Bounds,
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
    pub fn new(context: &Context<'a>, (problem, subdomain, whole): Distributed) -> Result<Self> {
        let extent =
            whole.as_ref().map_or(&subdomain, |own| &own.subdomain).domain(context.comm)?;
        let mut newton = Newton::new(context, Equations::new(context, problem, subdomain)?)?;
        let is_steady = newton.equations.model.problem.time_step.is_none();
        if is_steady {
            newton.begin()?;
        }
        let body = MeasuredBody::new(context.comm, &newton.equations.model)?;
        let transport = Transport::new(context, (&mut newton, &body), whole)?;
        let model = &newton.equations.model;
        let mut description = describe(&model.problem, Some((&body, newton.correction.levels())));
        description.inputs.clone_from(&model.border.inputs.timed);
        transport.iter().for_each(|own| own.describe(&mut description, &model.problem, extent));
        Ok(Self {
            transport,
            fields: fields_of(&model.problem),
            extent,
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

    /// The temperature and the heat flux at each owned node of the body, if the flow has heat.
    fn wall_heat(&self) -> Vec<[f64; 2]> {
        self.transport
            .as_ref()
            .map(|own| own.wall_heat(self.model(), &self.body))
            .unwrap_or_default()
    }

    /// Collective. Finds the friction of a steady flow, whose state is that of the last residual, and the results of steady scalars.
    fn measure_if_steady(&mut self) -> Result<()> {
        let is_steady = self.problem().clock().is_none();
        self.transport
            .iter_mut()
            .filter(|_| is_steady)
            .try_for_each(|own| own.measure(&self.newton))?;
        if self.problem().time_step.is_none() && self.body.has_loads() {
            let (equations, reaction) =
                (&self.newton.equations, self.body.reaction(&self.newton.equations)?);
            self.steady_forces = Some([reaction.load.force, reaction.friction]);
            self.walls.update(
                (&equations.model, &self.body),
                (&reaction.shears, &self.wall_heat()),
                false,
            );
        }
        Ok(())
    }

    /// A steady flow has no time, so its files are labelled by the step.
    fn now(&self) -> f64 {
        self.step as f64 * self.problem().clock().unwrap_or(1.0)
    }

    fn steps_left(&self) -> Option<u64> {
        self.problem().last_step.map(|last| last.saturating_sub(self.step))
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
        let timings =
            self.transport.iter().fold(self.newton.timings(), |sum, own| sum + own.timings());
        let mut status = Status::new(self.step, self.now(), timings.out_of(self.busy));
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
        self.measure_if_steady()?;
        let (Newton { progress, .. }, model) = (&self.newton, self.model());
        let mut diagnostics = Diagnostics::from_iter([("residual_drop", self.newton.drop())]);
        if self.body.has_loads() {
            let (load @ Load { force, torque }, reference) = (self.load()?, &self.body.reference);
            diagnostics.extend(reference.results(model.problem.density, &load.sample()).0);
            diagnostics.extend(
                model
                    .problem
                    .rotor()
                    .map(|own| ("power", own.power(force, torque, reference.center))),
            );
        }
        let energy = |node: usize| {
            let speed = length(velocity::<N>(&model.state[node]));
            0.5 * model.problem.density * model.volumes[node] * speed.powi(2)
        };
        let energy = ExactSum::from_iter((0..model.loops.owned()).map(energy));
        diagnostics.extend([("kinetic_energy", energy.total(self.context.comm)?)]);
        diagnostics.extend(openings(self.context.comm, model)?.0);
        diagnostics.extend(model.periodic_results(self.context.comm)?.0);
        diagnostics.extend(self.transport.iter().flat_map(|own| own.results().0));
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
        let hash = self.hash_of(&self.model().state)?;
        self.transport.as_ref().map_or(Ok(hash), |own| own.hashed(hash))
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
        let carried = self.transport.iter().flat_map(|own| own.statistics().0);
        let Some(time_step) = time_step else {
            return reference
                .split(density, self.steady_forces.into_iter())
                .0
                .into_iter()
                .chain(carried)
                .collect();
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
        results.extend(carried);
        results
    }

    fn surface(&mut self) -> Result<Option<WallSurface>> {
        self.measure_if_steady()?;
        let heats = self.wall_heat();
        self.walls.surface(&mut self.newton.equations, (&self.body, &heats)).map(Some)
    }

    fn warnings(&self) -> Vec<String> {
        let share = 100.0 * self.model().imbalance;
        let warning = || {
            format!(
                "the flows into and out of a closed region differ by {share:.1}% of their sum, which is spread over its \
                 volume: check the velocities, refine the mesh, or make one boundary an `outlet`"
            )
        };
        self.transport
            .iter()
            .flat_map(|own| own.warnings())
            .chain((share > 0.1).then(warning))
            .collect()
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
        let mut values = momenta.totals(self.context.comm)?;
        values.extend(self.transport.iter().flat_map(|own| own.watched_values().0));
        Ok(values)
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
