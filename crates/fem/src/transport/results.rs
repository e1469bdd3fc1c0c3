//! What heat and tracers show: their results, their fields, and the heat that crosses the body.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::Bounds;
use haloflux_input::phrases::{nine_digits, short};
use haloflux_mesh::Subdomain;
use haloflux_run::scalars::{Breakthrough, Budget, HeatScene};
use haloflux_run::{Description, Diagnostics};

use super::Transport;
use super::borders::Passage;
use super::carried::EULER_STEPS;
use crate::body::MeasuredBody;
use crate::discretisation::Discretisation;
use crate::newton::Newton;
use crate::problem::Problem;

/// Few buoyant flows are laminar beyond it.
const LARGEST_RAYLEIGH: f64 = 1e9;

/// A wall's layer is too thin for the mesh if the first cell holds this share of a scalar's range. A heated pipe's flux was 5% off
/// at 0.45, and 30% at 0.85.
const MOST_IN_FIRST_CELL: f64 = 0.6;

/// What has been measured last, and against what.
pub(super) struct Record {
    scene: HeatScene,
    /// Whether each of the flow's patches is part of a body.
    is_body: Vec<bool>,
    /// The edges of the box round the fluid.
    edges: [f64; 3],
    /// Whether a stream passes through periodic boundaries alone.
    is_endless: bool,
    budgets: Vec<Budget>,
    pub results: Diagnostics,
    warnings: Vec<String>,
    /// The heat that enters the fluid at each of the flow's touches, in W.
    heat_flows: Vec<f64>,
    /// One for each tracer, in time.
    pub curves: Vec<Breakthrough>,
}

impl Record {
    /// Collective.
    pub fn new<const N: usize>(
        comm: &dyn Comm,
        model: &Discretisation<N>,
        body: &MeasuredBody,
    ) -> Result<Self> {
        let is_body =
            Vec::from_iter(body.is_measured.iter().map(|&is| is && body.reference.area.is_some()));
        let is_wall = |&patch: &usize| {
            model.problem.conditions[patch].fixes_velocity()
                && !model.border.is_open[patch]
                && !is_body[patch]
        };
        let area: f64 = (0..is_body.len())
            .filter(is_wall)
            .map(|patch| model.border.given.extents[patch].area)
            .sum();
        let volume = ExactSum::from_iter(model.volumes.iter().copied()).total(comm)?;
        let diameter = (body.has_stream && area > 0.0).then(|| 4.0 * volume / area);
        Ok(Self {
            scene: HeatScene::new(N - 1, body.reference.length, diameter),
            is_body,
            edges: body.domain.edges(),
            is_endless: body.has_stream && !model.border.is_open.contains(&true),
            budgets: Vec::new(),
            results: Diagnostics::default(),
            warnings: Vec::new(),
            heat_flows: Vec::new(),
            curves: Vec::new(),
        })
    }
}

impl<'a, const N: usize> Transport<'a, N> {
    /// Collective. Finds the results of the present state. In time that must be before the flow's subscales move on.
    pub fn measure(&mut self, newton: &Newton<'a, N>) -> Result<()> {
        self.follow(newton);
        let Self { network, gradients, record, .. } = self;
        (record.budgets, record.results, record.warnings) = Default::default();
        for carried in &mut self.scalars {
            gradients.update(network, carried)?;
            let (diffused, scalar) =
                (carried.diffused((network, &gradients.slopes)), &carried.scalar);
            let mut budget = carried.budget(
                self.context.comm,
                (network, &gradients.slopes),
                &diffused,
                (&record.is_body, record.edges),
            )?;
            if scalar.is_heat && record.is_endless {
                let bulk = carried.bulk(self.context.comm, network, &newton.equations.model)?;
                budget.bulk = bulk.or(Some(budget.mean));
            }
            if scalar.is_heat {
                record.heat_flows =
                    network.wet_touches().map(|nth| diffused[nth] * scalar.capacity).collect();
            }
            record.results.extend(budget.results(scalar, record.scene).0);
            let [low, high] = budget.range;
            let share = carried.first_difference(self.context.comm, network)? / (high - low);
            if share > MOST_IN_FIRST_CELL && high - low > 1e-9 * high.abs() {
                record.warnings.push(format!(
                    "`{}` changes by {:.0}% of its range across the first cell at the walls, so their flux is too low: make those cells thinner",
                    scalar.name,
                    100.0 * share.min(1.0)
                ));
            }
            record.budgets.push(budget);
        }
        record.results.extend([("scalar_iterations", self.solver.iterations)]);
        Ok(())
    }

    /// Starts the tracers' curves from the last measure, if the case `is_timed`.
    pub(super) fn begin_curves(&mut self, is_timed: bool) {
        for (carried, budget) in self
            .scalars
            .iter()
            .zip(&self.record.budgets)
            .filter(|own| is_timed && !own.0.scalar.is_heat)
        {
            let outlets =
                carried.borders.patches.iter().filter(|patch| patch.passage == Passage::Outlet);
            let names = Vec::from_iter(
                outlets.filter_map(|patch| Some(carried.borders.names[patch.label?].clone())),
            );
            self.record.curves.push(Breakthrough::new(&carried.scalar, &names, budget));
        }
    }

    /// Adds the last measure to the curves, for a step of this `length` that ends at `time`.
    pub fn extend_curves(&mut self, step: u64, [length, time]: [f64; 2]) {
        // The two-step formula carries half of the last Euler step's change over into the later ones.
        let length = length * if step == EULER_STEPS { 1.5 } else { 1.0 };
        let Record { curves, budgets, .. } = &mut self.record;
        curves
            .iter_mut()
            .rev()
            .zip(budgets.iter().rev())
            .for_each(|(curve, budget)| curve.add(budget, length, [time, length]));
    }

    pub fn results(&self) -> Diagnostics {
        self.record.results.clone()
    }

    /// What must settle before the run is steady.
    pub fn watched_values(&self) -> Diagnostics {
        let both = self.scalars.iter().zip(&self.record.budgets);
        both.flat_map(|(carried, budget)| budget.watched(&carried.scalar)).collect()
    }

    pub fn statistics(&self) -> Diagnostics {
        self.record.curves.iter().flat_map(|own| own.results().0).collect()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.record
            .warnings
            .iter()
            .cloned()
            .chain(self.record.curves.iter().flat_map(Breakthrough::warnings))
    }

    /// Adds what is known once the mesh is shared out.
    pub fn describe(&self, description: &mut Description, problem: &Problem, extent: Bounds) {
        for scalar in problem.scalars.iter().filter(|_| problem.clock().is_some()) {
            description.inputs.extend(scalar.timed_inputs(extent));
            description.watched.extend(scalar.watched());
        }
        let (heat, scene) = (&self.scalars[0], self.record.scene);
        if heat.scalar.is_heat {
            description.add_references(vec![(
                "the ambient temperature".into(),
                nine_digits(&[heat.datum]),
            )]);
            let duct =
                scene.duct_diameter.map(|own| format!("; hydraulic diameter {} m", short(own)));
            description.facts.push((
                "ambient",
                format!("temperature {}{}", short(heat.datum), duct.unwrap_or_default()),
            ));
        }
        if let Some((buoyant, given)) = self.buoyant.as_ref().zip(heat.scalar.buoyancy) {
            let super::scales::BuoyantScales { difference, height, .. } = buoyant.scales;
            let (rayleigh, words) =
                given.rayleigh(difference, height, [problem.viscosity, heat.scalar.diffusivity]);
            description.facts.push(("buoyancy", words));
            if rayleigh > LARGEST_RAYLEIGH {
                description.warnings.push("there is no turbulence model, and real flows at this Rayleigh number are seldom laminar".into());
            }
        }
    }

    /// The mesh with its solids.
    pub fn mesh(&self) -> &Subdomain {
        &self.network.mesh
    }

    /// The flow's node that one of that mesh is, unless it lies within a solid.
    pub fn flow_node(&self, node: usize) -> Option<usize> {
        self.network.flow_node(node)
    }

    /// The `nth` scalar at a node of that mesh.
    pub fn value(&self, nth: usize, node: usize) -> f64 {
        self.scalars[nth].values[node] + self.scalars[nth].datum
    }

    /// The temperature and the heat flux at each owned node of the body, if the flow has heat.
    pub fn wall_heat(&self, model: &Discretisation<N>, body: &MeasuredBody) -> Vec<[f64; 2]> {
        let (mut flows, mut heats) = (self.record.heat_flows.iter(), Vec::new());
        for touches in model
            .border
            .touches
            .chunk_by(|one, other| one.node == other.node)
            .filter(|_| self.scalars[0].scalar.is_heat)
        {
            let measured = touches
                .iter()
                .zip(&mut flows)
                .filter(|own| body.is_measured[own.0.patch])
                .map(|own| *own.1);
            let node = self.network.nodes[touches[0].node] as usize;
            heats.extend(
                measured
                    .reduce(|one, other| one + other)
                    .map(|flow| [self.value(0, node), flow / body.area_of(touches)]),
            );
        }
        heats
    }
}
