//! The solver as the run loop sees it.

mod closed;
mod in_time;
mod results;
mod resume;
mod start;
mod steady;

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use haloflux_core::reduce::{ExactSum, StateHash};
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::mesh::{MeshFields, Share};
use haloflux_io::{FieldInfo, View};
use haloflux_mesh::{BoundaryFace, FileOrder, Motion, Subdomain};
use haloflux_run::{Blueprint, Context, Description, Diagnostics, Hooks, Solver, Status};

use crate::description::describe;
use crate::discretisation::EDDY_ROW;
use crate::fields::fields;
use crate::lanes::NodeRow;
use crate::level::{Level, surface};
use crate::multigrid::FasCycle;
use crate::newton::Newton;
use crate::problem::Problem;
use crate::progress::Residuals;
use crate::trim::Trim;
use crate::walls::Walls;
use crate::work::Estimate;
use crate::{Coefficients, FvConfig, NodeState, SurfacePoint, Turbulence, surface_files};
use in_time::History;

/// A density or pressure beyond this factor from the free stream's has blown up.
const LARGEST_RATIO: f64 = 1e10;
/// A picture shows so much round the body, in its own lengths.
const MARGIN: f64 = 0.6;

/// A flow under way. A step of [`Solver`] is one cycle of multigrid, one iteration of Newton's method, or one step in time.
pub struct Fv<'a> {
    context: Context<'a>,
    problem: Problem,
    description: Description,
    subdomain: Subdomain,
    /// The slot of each of the subdomain's nodes on the finest level.
    slots: Vec<u32>,
    /// Where the owned nodes meet the body, and what takes each face to its own period.
    boundary_faces: Vec<(BoundaryFace, Motion)>,
    /// Round the body, or the whole mesh if there is none.
    bounds: Bounds,
    /// Round the whole mesh.
    domain: Bounds,
    multigrid: FasCycle,
    /// Once it is in use. It works on the finest level.
    newton: Option<Newton<'a>>,
    /// `None` in a steady flow.
    history: Option<History>,
    trim: Trim,
    config: FvConfig,
    /// The last warnings that the flow itself gave cause for.
    warnings: Vec<String>,
    step: u64,
    progress: Residuals,
    file_order: FileOrder,
    /// The time in steps, and the part of it in reductions.
    busy: [Duration; 2],
}

impl<'a> Fv<'a> {
    /// Collective. Checks the config, shares the mesh out, and starts from the initial gas.
    pub fn new(config: &FvConfig, context: &Context<'a>) -> Result<Self> {
        Self::of(config, context, None)
    }

    pub(crate) fn of(
        config: &FvConfig,
        context: &Context<'a>,
        survey: Option<Range<usize>>,
    ) -> Result<Self> {
        let comm = context.comm;
        let subdomain = config.walled_mesh().distribute(comm, &context.inputs)?;
        let mut problem = Problem::new(config, subdomain.metadata.clone(), survey)?;
        let seed = problem.find_body(comm, config, &subdomain)?;
        let estimate = Estimate { problem: problem.clone(), part_nodes: config.mesh.part_nodes()? };
        subdomain.require_room(comm, |grid| estimate.solving_bytes(grid))?;
        let mut dual = problem.dual(&subdomain, &context.team);
        problem.frame.iter().for_each(|frame| dual.turn(&subdomain, &context.team, frame));
        let boundary_faces = dual.placed_faces(comm, &subdomain, &problem.is_measured)?;
        let surfaces = (0..dual.owned()).map(|node| surface(&dual, node)).map(|area| area * area);
        let mean_square =
            ExactSum::from_iter(surfaces).total(comm)? / subdomain.metadata.size.nodes as f64;
        let domain = subdomain.domain(comm)?;
        let bounds = match problem.has_surface() {
            true => subdomain.bounds(comm, boundary_faces.iter().map(|own| own.0.node))?,
            false => domain,
        };
        let walls = Walls::new(context, &problem, &subdomain, &dual)?;
        let (multigrid, slots) = FasCycle::new(context, &problem, dual, walls)?;
        let mut fv = Self {
            context: context.clone(),
            description: describe(config, &problem, Some((&multigrid.nodes, bounds))),
            progress: Residuals::new(mean_square.sqrt(), problem.stream.mach),
            file_order: FileOrder::new(comm, &subdomain)?,
            newton: None,
            history: problem
                .time_step
                .map(|step| History::new(&problem, step, seed, &config.fv.forces)),
            trim: Trim::new(steady::goals(comm, &problem, &subdomain)?),
            config: config.clone(),
            warnings: Vec::new(),
            bounds,
            domain,
            step: 0,
            busy: Default::default(),
            problem,
            subdomain,
            slots,
            boundary_faces,
            multigrid,
        };
        fv.description.level_sizes = fv.multigrid.levels.iter().map(|level| level.size).collect();
        fv.pose(0.0)?;
        if fv.problem.starts_with_newton {
            fv.start_newton()?;
        }
        fv.start()?;
        Ok(fv)
    }

    /// Collective. Makes one step, whether or not the flow has converged.
    pub fn cycle(&mut self) -> Result<()> {
        let start = Instant::now();
        let outcome = match (&self.problem.survey, &self.history) {
            (Some(levels), _) => self.multigrid.survey(levels.clone()).map(|()| self.step += 1),
            (None, Some(_)) => self.step_in_time(),
            (None, None) => self.iterate(),
        };
        self.busy[0] += start.elapsed();
        outcome
    }

    /// The powers of ten by which the residual has fallen: since the start, or in the last step in time.
    pub fn residual_drop(&self) -> f64 {
        self.history.as_ref().map_or(self.progress.drop(), |history| history.drop)
    }

    /// Collective. The forces on the body.
    pub fn coefficients(&mut self) -> Result<Coefficients> {
        self.derive_friction()?;
        Coefficients::of(self.context.comm, &self.problem, &self.own_surface())
    }

    /// Collective. The loads on the whole body on rank 0, and nothing on the others.
    pub fn surface(&mut self) -> Result<Vec<SurfacePoint>> {
        self.derive_friction()?;
        surface_files::gathered(self.context.comm, &self.own_surface())
    }

    /// The name in the config of the boundary that a point of the [`surface`](Self::surface) is on.
    pub fn boundary_of(&self, point: &SurfacePoint) -> &str {
        &self.problem.names[point.patch]
    }

    /// The gas at each node that this rank owns.
    pub fn nodes(&self) -> impl Iterator<Item = NodeState> {
        (0..self.subdomain.owned()).map(|node| self.node(node))
    }

    fn node(&self, node: usize) -> NodeState {
        let (stream, level, slot) = (&self.problem.stream, self.level(), self.slots[node] as usize);
        let mut state = NodeState::of(stream, self.row(node), self.subdomain.points[node]);
        if let Some((law, eddies)) = stream.gas.viscosity.zip(level.eddies.get(slot)) {
            let field = &level.derived[slot * level.scheme().derived_rows() + EDDY_ROW];
            (state.eddy_viscosity, state.wall_distance) =
                (field.eddy_viscosity() / law.free, eddies.0[2]);
        }
        state
    }

    /// The finest.
    fn level(&self) -> &Level {
        &self.multigrid.levels[0]
    }

    fn row(&self, node: usize) -> &NodeRow {
        &self.multigrid.levels[0].state[self.slots[node] as usize]
    }

    fn derive_friction(&mut self) -> Result<()> {
        match self.problem.stream.gas.viscosity {
            Some(_) => self.multigrid.levels[0].derive(&self.multigrid.workspace),
            None => Ok(()),
        }
    }

    fn own_surface(&self) -> Vec<SurfacePoint> {
        let at = |(face, motion): &(BoundaryFace, Motion)| {
            let (slot, point) = (self.slots[face.node] as usize, self.subdomain.points[face.node]);
            SurfacePoint::of(&self.problem, &self.multigrid.levels[0], face, slot, point)
                .moved(motion)
        };
        let mut points = Vec::from_iter(self.boundary_faces.iter().map(at));
        if self.problem.has_heated_wall() {
            self.add_heat_fluxes(&mut points);
        }
        points
    }

    /// Collective.
    fn require_sound(&self) -> Result<()> {
        let is_unsound = |node: usize| {
            let [density, u, v, w, pressure] = self.row(node).primitives();
            let pressure = pressure + self.problem.stream.gas.base_pressure();
            let extremes =
                [density, pressure, 1.0 / density, 1.0 / pressure, u * u + v * v + w * w];
            (!extremes.iter().all(|extreme| (0.0..LARGEST_RATIO).contains(extreme))).then_some(1.0)
        };
        let account = |node: usize| {
            let NodeState { density, pressure, .. } = self.node(node);
            format!(
                "the density is {density:.2e} and the pressure {pressure:.2e} times the free stream's"
            )
        };
        let place = self.subdomain.worst_node(self.context.comm, is_unsound, account)?;
        place.map_or(Ok(()), |place| Err(Error::blow_up(self.step, place, self.remedy())))
    }
}

impl Solver for Fv<'_> {
    fn description(&self) -> &Description {
        &self.description
    }

    fn view(&self) -> View<'_> {
        View::Mesh(self)
    }

    fn status(&self) -> Status {
        let [busy, reduce] = self.busy;
        let newton = self.newton.as_ref().map(Newton::timings).unwrap_or_default();
        let timings = (self.multigrid.timings() + newton).and_reducing(reduce).out_of(busy);
        // A steady flow has no time, so files are labelled by the step.
        let time = self.step as f64 * self.problem.time_step.unwrap_or(1.0);
        let mut status = Status::new(self.step, time, timings);
        status.convergence =
            (self.problem.survey.is_none() && self.history.is_none()).then(|| self.convergence());
        status.ending_in(self.problem.last_step.map(|last| last.saturating_sub(self.step)))
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        for _ in 0..steps {
            let has_ended = match self.history {
                Some(_) => self.problem.last_step.is_some_and(|last| self.step >= last),
                None => self.has_converged(),
            };
            if has_ended {
                break;
            }
            self.cycle()?;
        }
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.require_sound()?;
        self.results()
    }

    fn state_hash(&self) -> Result<StateHash> {
        let (comm, eddies) = (self.context.comm, &self.level().eddies);
        let mut hash = self.subdomain.hash(comm, |node| self.row(node).primitives())?;
        if self.level().scheme().turbulence.is_some() {
            hash.merge(self.subdomain.hash(comm, |node| eddies[self.slots[node] as usize].0)?);
        }
        Ok(hash)
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        self.register(state)
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self
    }
}

impl Hooks for Fv<'_> {
    fn statistics(&self) -> Diagnostics {
        self.history.as_ref().map(|history| history.statistics(&self.problem)).unwrap_or_default()
    }

    fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }

    fn why_unsteady(&self, _tolerance: f64) -> Option<String> {
        let step = self.history.as_ref()?.seed_step().filter(|&step| step > self.step)?;
        Some(format!("the flow is not tested for stability until step {step}"))
    }

    fn take_report(&mut self) -> String {
        self.history.as_mut().map(History::take_lines).unwrap_or_default()
    }

    fn restart_report(&mut self) -> bool {
        self.history.as_mut().map(|history| history.loads.restart_lines()).is_some()
    }

    /// The first release had no turbulence model, at any Reynolds number.
    fn with_recorded_defaults(
        &self,
        settings: &BTreeMap<String, String>,
    ) -> Option<Box<dyn Blueprint>> {
        let mut config = self.config.clone();
        let is_open = config.flow.turbulence.replace(Turbulence::Laminar).is_none();
        (is_open && !settings.contains_key("turbulence")).then(|| Box::new(config) as _)
    }

    fn attachments(&mut self, title: &str) -> Result<Vec<Vec<u8>>> {
        if self.description.attachments.is_empty() {
            return Ok(Vec::new());
        }
        self.derive_friction()?;
        let (own, comm, problem) = (self.own_surface(), self.context.comm, &self.problem);
        let cp = |node| self.node(node).cp;
        // Only curves are gathered.
        let (points, sections) = match problem.dimensions() {
            2 => (surface_files::gathered(comm, &own)?, Vec::new()),
            _ => (
                Vec::new(),
                surface_files::sections(comm, (problem, &self.subdomain, self.bounds), cp)?,
            ),
        };
        let plot = || surface_files::plot(title, problem, &points, sections);
        let plot = comm.on_root(|| haloflux_io::picture::CAN_DRAW.then(plot).transpose())?;
        Ok([surface_files::table(problem, &own, comm.rank() == 0).into_bytes()]
            .into_iter()
            .chain(plot.flatten())
            .collect())
    }
}

impl MeshFields for Fv<'_> {
    fn share(&self) -> Share<'_> {
        self.subdomain.share()
    }

    fn focus(&self) -> Bounds {
        let near = self.bounds.widened(MARGIN * self.bounds.longest_edge());
        // A ramp's shock crosses the whole of its small mesh.
        match near.longest_edge() < self.domain.longest_edge() {
            true => near.intersect(&self.domain),
            false => self.domain,
        }
    }

    fn fields(&self) -> &[FieldInfo] {
        fields(&self.problem.stream)
    }

    fn read_node(&self, field: usize, node: usize) -> [f64; 3] {
        self.node(node).field(field)
    }
}
