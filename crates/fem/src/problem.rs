//! A config that has been checked against its mesh.

use std::collections::BTreeMap;

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_input::KeyedFormula;
use haloflux_input::values::{positive, positive_if_given, within};
use haloflux_mesh::{
    Extrusion, MeshConfig, MeshMetadata, PART_NODES, RotatingFrame, Rotation, Subdomain,
};
use haloflux_run::scalars::Scalar;
use haloflux_run::steps_in;

use crate::conditions::{Condition, Drive};
use crate::periodic::PeriodicDrive;
use crate::scalars::{require_fit, require_names, wetted_boundaries};
use crate::{Boundary, FemConfig, Forces, Mode, Preconditioner};

const MOST_RESTART: usize = 1000;
/// A checkpoint holds their subscales as one row.
const MOST_TIMED_CELLS: usize = 1_000_000_000;

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub metadata: MeshMetadata,
    pub part_nodes: usize,
    pub viscosity: f64,
    pub density: f64,
    pub force: KeyedFormula,
    pub drive: PeriodicDrive,
    pub frame: Option<RotatingFrame>,
    /// `None` if the flow is steady.
    pub time_step: Option<f64>,
    /// The time step of the scalars, if they go on in a steady flow.
    pub frozen_step: Option<f64>,
    /// The temperature, and then the tracers.
    pub scalars: Vec<Scalar>,
    /// The powers of ten by which their corrections must fall.
    pub scalar_drop: f64,
    pub end_time: Option<f64>,
    pub last_step: Option<u64>,
    pub initial_velocity: KeyedFormula,
    pub initial_pressure: KeyedFormula,
    /// For each patch.
    pub conditions: Vec<Condition>,
    /// For each patch, the name under which the case has its condition.
    pub names: Vec<String>,
    /// For each patch, whether it is a `symmetry`, which is no part of a body.
    pub is_mirror: Vec<bool>,
    /// For each patch, whether `forces.on` names it, or without that key, whether it is a `wall`.
    pub is_listed: Vec<bool>,
    /// For each region, whether it lacks an outlet, so that nothing sets the level of its pressure.
    pub is_closed: Vec<bool>,
    /// Known once the mesh is shared out.
    pub extrusion: Option<Extrusion>,
    pub forces: Forces,
    pub mode: Mode,
    pub preconditioner: Preconditioner,
    pub restart: usize,
    pub residual_drop: f64,
    pub newton_iterations: u32,
    pub gmres_iterations: usize,
}

/// Large parts have fewer foreign elements, and smooth better. A small mesh keeps enough of them for a few cores.
pub(crate) fn merged_parts(config: &FemConfig, metadata: &MeshMetadata) -> usize {
    match metadata.size.nodes / PART_NODES {
        _ if config.mesh.part_nodes.is_some() => 1,
        ..48 => 1,
        48..96 => 2,
        96.. => 4,
    }
}

pub(crate) fn mesh_of(config: &FemConfig) -> MeshConfig {
    let is_open = |kind: &Boundary| {
        matches!(kind, Boundary::Inlet(_) | Boundary::Outlet(_) | Boundary::Periodic(_))
    };
    let walls = config.boundaries.iter().filter(|(_, kind)| !is_open(kind));
    let mesh = config.mesh.clone().with_walls(walls.map(|(name, _)| name.clone())).in_simplices();
    let solids = config.fem.heat.iter().flat_map(|heat| heat.solids.keys().cloned());
    mesh.with_solids(solids, "fem.heat.solids").with_periodic(&config.boundaries, |kind| match kind
    {
        Boundary::Periodic(periodic) => Some(&periodic.with),
        _ => None,
    })
}

impl Problem {
    /// Before the mesh is shared out. It is not known then which boundaries lie only on solids, so with solids none needs a condition yet.
    pub fn outlined(config: &FemConfig, metadata: MeshMetadata) -> Result<Self> {
        let mut boundaries = wetted_boundaries(config, &metadata, &metadata);
        for patch in metadata.patches.iter().filter(|_| metadata.has_solids()) {
            if !patch.names.iter().any(|name| boundaries.contains_key(name)) {
                boundaries.insert(patch.names[0].clone(), Boundary::Wall);
            }
        }
        let problem = Self::new(config, &boundaries, metadata)?;
        require_names(&problem.scalars, &problem.metadata).map(|()| problem)
    }

    /// `boundaries` takes the place of the config's own.
    pub fn new(
        config: &FemConfig,
        boundaries: &BTreeMap<String, Boundary>,
        metadata: MeshMetadata,
    ) -> Result<Self> {
        let (fem, dimensions) = (&config.fem, metadata.size.dimensions);
        let assigned = metadata.assign(boundaries)?;
        let drive = Drive::of(config.boundaries.values());
        let condition = |&(name, kind): &(&str, _)| Condition::new(name, kind, dimensions, drive);
        let conditions: Vec<_> = assigned.iter().map(condition).collect::<Result<_>>()?;
        let mut is_closed = vec![true; metadata.regions()];
        for (patch, condition) in metadata.patches.iter().zip(&conditions) {
            is_closed[patch.region] &= !condition.is_outlet();
        }
        let clock = positive_if_given("fem.time_step", fem.time_step)?;
        let (time_step, frozen_step) = if fem.frozen_flow { (None, clock) } else { (clock, None) };
        let drop = |step: Option<f64>| {
            positive(
                "fem.residual_drop",
                fem.residual_drop.unwrap_or(if step.is_some() { 4.0 } else { 8.0 }),
            )
        };
        let density = positive("fem.density", fem.density.unwrap_or(1.0))?;
        let scalars =
            Scalar::all("fem.", (&fem.heat, &fem.tracers), density, dimensions, clock.is_some())?;
        require_fit(config, &scalars, &metadata)?;
        // Multigrid seldom needs over 20 iterations, and where it does, a restart would undo them.
        let (usual_restart, usual_iterations) =
            if fem.preconditioner == Preconditioner::Diagonal { (30, 3000) } else { (150, 300) };
        let restart = fem.gmres_restart.unwrap_or(usual_restart);
        let gmres_iterations = fem.gmres_iterations.unwrap_or(usual_iterations);
        let newton_iterations = fem.newton_iterations.unwrap_or(20) as usize;
        let vector = |key, given| KeyedFormula::vector(key, given, dimensions);
        let force = vector("fem.force", fem.force.as_deref())?;
        let problem = Self {
            part_nodes: config.mesh.part_nodes()? * merged_parts(config, &metadata),
            viscosity: positive("fem.viscosity", fem.viscosity)?,
            density,
            drive: PeriodicDrive::new(config, &metadata, &force)?,
            force,
            frame: fem.frame.as_ref().map(|own| own.on(&metadata, "fem.frame")).transpose()?,
            time_step,
            frozen_step,
            scalars,
            scalar_drop: drop(clock)?,
            end_time: fem.end_time,
            last_step: last_step(clock, positive_if_given("fem.end_time", fem.end_time)?)?,
            initial_velocity: vector("fem.initial.velocity", fem.initial.velocity.as_deref())?,
            initial_pressure: KeyedFormula::scalar("fem.initial.pressure", &fem.initial.pressure),
            names: assigned.iter().map(|(name, _)| (*name).to_owned()).collect(),
            is_mirror: assigned.iter().map(|(_, kind)| **kind == Boundary::Symmetry).collect(),
            is_listed: listed(&fem.forces, &metadata, &conditions)?,
            is_closed,
            extrusion: None,
            forces: fem.forces.clone(),
            mode: fem.mode,
            preconditioner: fem.preconditioner,
            restart: count("fem.gmres_restart", restart, MOST_RESTART)?,
            residual_drop: drop(time_step)?,
            newton_iterations: count("fem.newton_iterations", newton_iterations, 10_000)? as u32,
            gmres_iterations: count("fem.gmres_iterations", gmres_iterations, 1_000_000)?,
            metadata,
            conditions,
        };
        if problem.time_step.is_none() {
            problem.require_a_steady_state()?;
        } else if problem.metadata.size.cell_count() > MOST_TIMED_CELLS {
            return Err(Error::setting(
                "mesh",
                format!("a flow in time has at most {MOST_TIMED_CELLS} elements"),
            ));
        }
        Ok(problem)
    }

    /// Collective. Sets the walls turning that go with its frame, once the mesh is shared out. By default the forces are theirs.
    pub fn turn_walls(&mut self, comm: &dyn Comm, subdomain: &Subdomain) -> Result<()> {
        let Some(frame) = &self.frame else { return Ok(()) };
        let is_wall = Vec::from_iter(self.conditions.iter().map(|kind| *kind == Condition::Wall));
        let is_open =
            |kind: &Condition| matches!(kind, Condition::Inlet(_) | Condition::Outlet { .. });
        let is_open = Vec::from_iter(self.conditions.iter().map(is_open));
        let turning = frame.turning_walls(comm, subdomain, [&is_wall, &is_open])?;
        for (kind, _) in self.conditions.iter_mut().zip(&turning).filter(|own| *own.1) {
            *kind = Condition::Turning(frame.rotation);
        }
        if self.forces.on.is_none() && turning.contains(&true) {
            self.is_listed = turning;
        }
        Ok(())
    }

    /// How the walls turn whose forces are measured, if all of them do.
    pub fn rotor(&self) -> Option<Rotation> {
        let mut listed =
            self.conditions.iter().zip(&self.is_listed).filter(|own| *own.1).map(|own| own.0);
        let first @ &Condition::Turning(rotation) = listed.next()? else { return None };
        listed.all(|kind| kind == first).then_some(rotation)
    }

    pub fn dimensions(&self) -> usize {
        self.metadata.size.dimensions
    }

    /// The step by which the run goes through time, unless all of it is steady.
    pub fn clock(&self) -> Option<f64> {
        self.time_step.or(self.frozen_step)
    }

    pub fn is_buoyant(&self) -> bool {
        self.scalars.first().is_some_and(|heat| heat.buoyancy.is_some())
    }

    pub fn has_heat(&self) -> bool {
        self.scalars.first().is_some_and(|own| own.is_heat)
    }

    /// For each region, how many of its patches are counted.
    pub fn count_by_region(&self, is_counted: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut counts = vec![0; self.is_closed.len()];
        for (nth, patch) in self.metadata.patches.iter().enumerate() {
            counts[patch.region] += usize::from(is_counted(nth));
        }
        counts
    }

    /// Whether the nodes have a force or a history that the pressure at rest does not balance.
    pub fn has_known(&self) -> bool {
        self.time_step.is_some() || !self.force.are_constant() || !self.metadata.periods.is_empty()
    }

    pub fn has_closed_region(&self) -> bool {
        self.is_closed.contains(&true)
    }

    /// Whether a matrix is assembled, to be kept or to be coarsened, or its pattern carries scalars.
    pub fn assembles(&self) -> bool {
        self.mode == Mode::Sparse
            || self.preconditioner == Preconditioner::Multigrid
            || !self.scalars.is_empty()
    }

    fn require_a_steady_state(&self) -> Result<()> {
        let mut conditions = self.conditions.clone();
        let formulas = conditions.iter_mut().flat_map(Condition::formulas_mut).map(|own| &*own);
        if let Some(timed) = formulas
            .chain([&self.force])
            .chain(self.drive.held.iter().map(|held| &held.rate))
            .find(|own| own.vary_in_time())
        {
            let problem = match self.frozen_step {
                None => "it has t in it, so the case needs `fem.time_step`",
                Some(_) => "it has t in it, so the flow cannot be frozen",
            };
            return Err(Error::setting(&timed.key, problem));
        }
        let mut is_held = Vec::from_iter(
            self.is_closed.iter().map(|&is_closed| is_closed && self.metadata.periodic.is_empty()),
        );
        for (patch, condition) in self.metadata.patches.iter().zip(&self.conditions) {
            is_held[patch.region] |= condition.fixes_velocity();
        }
        if is_held.contains(&false) {
            let problem = "with only `slip`, `periodic` and `outlet`, nothing holds the fluid back, and a steady \
                flow could have any speed: it needs a `wall`, an `inlet` or a `velocity`";
            return Err(Error::setting("boundaries", problem));
        }
        Ok(())
    }
}

fn last_step(time_step: Option<f64>, end_time: Option<f64>) -> Result<Option<u64>> {
    match (time_step, end_time) {
        (None, Some(_)) => Err(Error::setting("fem.end_time", "it needs `fem.time_step` too")),
        (Some(step), Some(end)) => Ok(Some(steps_in(end, step))),
        (_, None) => Ok(None),
    }
}

fn listed(forces: &Forces, metadata: &MeshMetadata, conditions: &[Condition]) -> Result<Vec<bool>> {
    forces.validate(metadata.size.dimensions).map_err(|error| error.within("fem"))?;
    match &forces.on {
        None => Ok(conditions.iter().map(|kind| *kind == Condition::Wall).collect()),
        Some(names) => metadata.select(names, "fem.forces.on"),
    }
}

fn count(key: &str, value: usize, most: usize) -> Result<usize> {
    within(key, value as f64, 1.0..=most as f64).map(|_| value)
}
