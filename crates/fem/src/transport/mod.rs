//! Heat and tracers in a flow, and in the solids round it.

mod borders;
mod budget;
mod buoyant;
mod bypass;
mod carried;
mod coupled;
mod floating;
mod network;
mod passive;
mod residual;
mod results;
mod resume;
mod scales;
mod slopes;
mod sources;

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::reduce::ExactSum;
use haloflux_core::{Error, Result, Timings};
use haloflux_run::Context;

use crate::body::MeasuredBody;
use crate::discretisation::WholeMesh;
use crate::newton::Newton;
use buoyant::Buoyant;
use carried::Carried;
use network::Network;
use passive::PassiveSolver;
use results::Record;
use slopes::Gradients;

/// The iterations of a scalar in one step of a steady run, and the most in a time step.
const ITERATIONS: [usize; 2] = [50, 500];
/// The disturbance from which a buoyant flow starts, over its difference of temperature: if it is steady, and in time.
const SEEDS: [f64; 2] = [0.02, 1e-5];

pub(crate) struct Transport<'a, const N: usize> {
    context: Context<'a>,
    network: Network,
    gradients: Gradients,
    /// The temperature comes first.
    scalars: Vec<Carried>,
    solver: PassiveSolver<'a>,
    /// Unless the temperature is passive.
    buoyant: Option<Buoyant<'a, N>>,
    /// Whether the network has the flows of the present state.
    has_flows: bool,
    /// The powers of ten by which a scalar's corrections must fall.
    drop: f64,
    record: Record,
}

/// Collective. The totals of all ranks' `sums`.
fn totals(comm: &dyn Comm, sums: Vec<ExactSum>) -> Result<Vec<f64>> {
    ExactSum::totals_by(sums, |words| comm.all_reduce(words, IntOp::Sum))
}

impl<'a, const N: usize> Transport<'a, N> {
    /// Collective. `None` if the flow carries nothing.
    pub fn new(
        context: &Context<'a>,
        (newton, body): (&mut Newton<'a, N>, &MeasuredBody),
        whole: Option<WholeMesh>,
    ) -> Result<Option<Self>> {
        let (comm, model) = (context.comm, &newton.equations.model);
        let Some(first) = model.problem.scalars.first() else { return Ok(None) };
        let mut network = Network::new(
            context,
            (model, newton.correction.jacobian.pattern()),
            whole,
            &first.solids,
        );
        let mut gradients = Gradients::new(context, &network.mesh)?;
        network.mark_walls(model, |mesh, marks| gradients.gather(mesh, marks))?;
        let carried = |scalar| {
            Carried::new(comm, (&network, model), scalar, |marks| {
                gradients.gather(&network.mesh, marks)
            })
        };
        let mut scalars = model.problem.scalars.iter().map(carried).collect::<Result<Vec<_>>>()?;
        let solver = PassiveSolver::new(context, &network, &scalars[0], model.problem.part_nodes)?;
        let record = Record::new(comm, model, body)?;
        let (is_timed, drop, mut buoyant) =
            (model.problem.clock().is_some(), model.problem.scalar_drop, None);
        if let Some(buoyancy) = first.buoyancy {
            let heat = &mut scalars[0];
            let own = buoyant.insert(Buoyant::new(
                context,
                (newton, &mut network, &mut gradients, heat),
                buoyancy,
            )?);
            if is_timed && !heat.scalar.is_upset(&body.domain) {
                heat.seed(comm, &network, SEEDS[1] * own.scales.difference)?;
            }
        }
        let mut transport = Self {
            context: context.clone(),
            network,
            gradients,
            scalars,
            solver,
            buoyant,
            has_flows: false,
            drop,
            record,
        };
        transport.evaluate(newton, true)?;
        transport.measure(newton)?;
        transport.begin_curves(is_timed);
        Ok(Some(transport))
    }

    /// Whether the temperature is solved for with the flow, so that [`iterate`](Self::iterate) takes the place of Newton's own.
    pub fn is_coupled(&self) -> bool {
        self.buoyant.is_some()
    }

    /// The scalars that are solved for after the flow.
    fn passive(&self) -> &[Carried] {
        &self.scalars[usize::from(self.is_coupled())..]
    }

    /// Collective. With buoyancy, forms the residual of the flow and the heat, and if it `is_first`, starts Newton's method from it.
    fn evaluate(&mut self, newton: &mut Newton<'a, N>, is_first: bool) -> Result<()> {
        let Self { context, network, gradients, scalars, buoyant, .. } = self;
        buoyant.iter_mut().try_for_each(|own| {
            own.evaluate(context, (newton, network, gradients, &mut scalars[0]), is_first)
        })
    }

    /// Collective. Starts a steady flow with buoyancy. Between given temperatures it starts from conduction, so that all that then
    /// moves is the flow, and pseudo-time sees it grow.
    pub fn start_steady(&mut self, newton: &mut Newton<'a, N>) -> Result<()> {
        let Some(buoyant) = &self.buoyant else { return Ok(()) };
        let (comm, heat, scales) = (self.context.comm, &mut self.scalars[0], buoyant.scales);
        if !heat.scalar.is_upset(&self.network.mesh.domain(comm)?) {
            if heat.scalar.supplies().all(|own| own.is_zero())
                && !newton.equations.model.border.is_open.contains(&true)
            {
                let parts =
                    (&self.network, &mut self.gradients, &mut newton.equations.exchanges.reducer);
                self.solver.solve(parts, (0, heat), (3.0, ITERATIONS[0]))?;
            }
            heat.seed(comm, &self.network, SEEDS[0] * scales.difference)?;
        }
        self.evaluate(newton, true)
    }

    /// Collective. Poses the time step that ends at `time`, once the flow has.
    pub fn predict(
        &mut self,
        newton: &mut Newton<'a, N>,
        step: u64,
        [length, time]: [f64; 2],
    ) -> Result<()> {
        for carried in &mut self.scalars {
            carried.predict(self.context.comm, &self.network, step, [length, time])?;
        }
        self.evaluate(newton, true)
    }

    /// Collective. One of Newton's iterations, on the flow and any temperature that drives it.
    pub fn iterate(&mut self, newton: &mut Newton<'a, N>, is_lagged: bool) -> Result<()> {
        self.forget_flows();
        let Self { context, network, gradients, scalars, buoyant, .. } = self;
        match buoyant {
            Some(own) => {
                own.iterate(context, (newton, network, gradients, &mut scalars[0]), is_lagged)
            }
            None => newton.iterate(is_lagged),
        }
    }

    /// Takes note that the flow has changed.
    pub fn forget_flows(&mut self) {
        (self.has_flows, self.solver.factorised) = (false, None);
    }

    fn follow(&mut self, newton: &Newton<'a, N>) {
        if !std::mem::replace(&mut self.has_flows, true) {
            self.network.follow(&newton.equations.model, &newton.correction.jacobian);
        }
    }

    /// Collective. Iterates on the passive scalars, in a flow that has converged. In time, it fails unless they converge too.
    pub fn solve(&mut self, newton: &mut Newton<'a, N>, step: u64) -> Result<()> {
        self.follow(newton);
        let (first, is_timed) =
            (usize::from(self.is_coupled()), newton.equations.model.problem.clock().is_some());
        for (nth, carried) in self
            .scalars
            .iter_mut()
            .enumerate()
            .skip(first)
            .filter(|own| !own.1.has_converged(self.drop))
        {
            let parts =
                (&self.network, &mut self.gradients, &mut newton.equations.exchanges.reducer);
            self.solver.solve(
                parts,
                (nth, carried),
                (self.drop, ITERATIONS[usize::from(is_timed)]),
            )?;
            if !carried.corrections[1].is_finite() {
                let (values, name) = (&carried.values, &carried.scalar.name);
                let badness = |node: usize| {
                    Some(if values[node].is_nan() { f64::INFINITY } else { values[node].abs() })
                };
                let place = self.network.mesh.worst_node(self.context.comm, badness, |node| {
                    format!("`{name}` is {:.2e}", values[node] + carried.datum)
                })?;
                return Err(Error::blow_up(
                    step,
                    place.unwrap_or_default(),
                    "check the sizes of its sources, and that it has a way out",
                ));
            }
        }
        match self.shortfall().filter(|_| is_timed) {
            Some((_, account)) => {
                Err(Error::NotConverged(format!("step {step} has not converged: {account}")))
            }
            None => Ok(()),
        }
    }

    /// The share of its way that the first passive scalar has come that has not converged, and that in words.
    pub fn shortfall(&self) -> Option<(f64, String)> {
        let short = self.passive().iter().find(|own| !own.has_converged(self.drop))?;
        let remedy = "if they are still falling, raise `run.steps`; if not, check that it has a way out, or shorten any `fem.time_step`";
        let account = format!(
            "the corrections of `{}` have fallen by {:.1} of {} powers of ten\nremedy: {remedy}",
            short.scalar.name,
            short.drop(),
            self.drop
        );
        Some(((short.drop() / self.drop).clamp(0.0, 1.0), account))
    }

    /// Without the time in computing.
    pub fn timings(&self) -> Timings {
        let own = self.gradients.timings() + self.solver.timings();
        self.buoyant.iter().fold(own, |sum, buoyant| sum + buoyant.work.timings())
    }
}
