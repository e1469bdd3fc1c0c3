//! The solver as the run loop sees it.

mod resume;

use std::ops::Range;
use std::time::Duration;

use haloflux_core::reduce::{ExactSum, StateHash};
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result, timed};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::mesh::{MeshFields, Share};
use haloflux_io::{FieldInfo, View};
use haloflux_mesh::{BoundaryFace, Dual, FileOrder, Subdomain};
use haloflux_run::{Context, Convergence, Description, Diagnostics, Hooks, Solver, Status};

use crate::description::{describe, remedy};
use crate::fields::FIELDS;
use crate::lanes::NodeRow;
use crate::level::surface;
use crate::multigrid::FasCycle;
use crate::problem::Problem;
use crate::progress::Residuals;
use crate::work::Estimate;
use crate::{Coefficients, FvConfig, NodeState, SurfacePoint, surface_files};

/// A density or pressure beyond this factor from the free stream's has blown up.
const LARGEST_RATIO: f64 = 1e10;
/// A picture shows so much round the body, in its own lengths.
const MARGIN: f64 = 0.6;

/// A steady flow, on its way to convergence. A step of [`Solver`] is one cycle of multigrid.
pub struct Fv<'a> {
    context: Context<'a>,
    problem: Problem,
    description: Description,
    subdomain: Subdomain,
    /// The slot of each of the subdomain's nodes on the finest level.
    slots: Vec<u32>,
    /// Where the owned nodes meet the body.
    boundary_faces: Vec<BoundaryFace>,
    /// Round the body, or the whole mesh if there is none.
    bounds: Bounds,
    /// Round the whole mesh.
    domain: Bounds,
    multigrid: FasCycle,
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
        problem.find_body(comm, config, &subdomain)?;
        let estimate = Estimate { problem: problem.clone(), part_nodes: config.mesh.part_nodes()? };
        subdomain.require_room(comm, |grid| estimate.solving_bytes(grid))?;
        let dual = Dual::median(&subdomain, &context.team);
        let measured = dual.boundary_faces.iter().filter(|face| problem.is_measured[face.patch]);
        let boundary_faces = Vec::from_iter(measured.copied());
        let surfaces = (0..dual.owned()).map(|node| surface(&dual, node)).map(|area| area * area);
        let mean_square =
            ExactSum::from_iter(surfaces).total(comm)? / subdomain.metadata.size.nodes as f64;
        let domain = subdomain.bounds(comm, 0..subdomain.owned())?;
        let bounds = match problem.has_surface() {
            true => subdomain.bounds(comm, boundary_faces.iter().map(|face| face.node))?,
            false => domain,
        };
        let (multigrid, slots) = FasCycle::new(context, &problem, dual)?;
        let mut fv = Self {
            context: context.clone(),
            description: describe(config, &problem, Some((&multigrid.nodes, bounds))),
            progress: Residuals::new(mean_square.sqrt(), problem.stream.mach),
            file_order: FileOrder::new(comm, &subdomain)?,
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
        fv.start()?;
        Ok(fv)
    }

    fn start(&mut self) -> Result<()> {
        let (FasCycle { levels, workspace, .. }, problem) = (&mut self.multigrid, &self.problem);
        let mut nodes = self.subdomain.points.iter().zip(&self.slots).take(self.subdomain.owned());
        self.context.comm.agree(nodes.try_for_each(|(&point, &slot)| {
            let primitives = problem.initial.at(&problem.stream, point)?;
            levels[0].state[slot as usize] = NodeRow::of_primitives(primitives);
            Ok(())
        }))?;
        levels.iter_mut().try_for_each(|level| level.set(workspace))
    }

    /// Collective. Makes one cycle, whether or not the flow has converged.
    pub fn cycle(&mut self) -> Result<()> {
        let [busy, reducing] = &mut self.busy;
        let residuals = timed(busy, || {
            if let Some(levels) = &self.problem.survey {
                return self.multigrid.survey(levels.clone()).map(|()| None);
            }
            self.multigrid.cycle(0, &self.problem, self.step)?;
            let sum =
                |nth: usize| self.multigrid.levels[0].squares().map(|sums| sums[nth]).collect();
            timed(reducing, || ExactSum::totals([sum(0), sum(1)], self.context.comm)).map(Some)
        })?;
        self.step += 1;
        match residuals {
            Some([_, all]) if !all.is_finite() => self.require_sound(),
            Some(sums) => {
                let [mass, all] = sums.map(|sum| (sum / self.multigrid.nodes[0] as f64).sqrt());
                self.progress.record([mass, all]);
                if let Some(stall_window) = self.problem.stall_window {
                    self.multigrid.fallback.record(self.step, all, stall_window);
                }
                Ok(())
            }
            None => Ok(()),
        }
    }

    /// The powers of ten by which the residual of mass had fallen at the start of the last cycle.
    pub fn residual_drop(&self) -> f64 {
        self.progress.drop()
    }

    /// Collective. The forces on the body.
    pub fn coefficients(&mut self) -> Result<Coefficients> {
        self.derive_friction()?;
        Coefficients::of(self.context.comm, &self.problem.stream, &self.own_surface())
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
        NodeState::of(&self.problem.stream, self.row(node), self.subdomain.points[node])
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
        let at = |face: &BoundaryFace| {
            let (slot, point) = (self.slots[face.node] as usize, self.subdomain.points[face.node]);
            SurfacePoint::of(&self.problem, &self.multigrid.levels[0], face, slot, point)
        };
        self.boundary_faces.iter().map(at).collect()
    }

    /// Collective.
    fn require_sound(&self) -> Result<()> {
        let is_unsound = |node: usize| {
            let [density, u, v, w, pressure] = self.row(node).primitives();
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
        place.map_or(Ok(()), |place| Err(Error::blow_up(self.step, place, remedy(&self.problem))))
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
        let (remedy, [busy, reduce]) = (remedy(&self.problem), self.busy);
        let remedy = format!("if it is still falling, raise `run.steps`; if not, {remedy}");
        let timings = self.multigrid.timings().and_reducing(reduce).out_of(busy);
        // A steady flow has no time, so files are labelled by the step.
        let mut status = Status::new(self.step, self.step as f64, timings);
        let convergence = self.progress.convergence(self.problem.residual_drop, &remedy);
        status.convergence = self.problem.survey.is_none().then_some(convergence);
        status
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        for _ in 0..steps {
            if self.progress.convergence(self.problem.residual_drop, "") == Convergence::Reached {
                break;
            }
            self.cycle()?;
        }
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.require_sound()?;
        let mut diagnostics = Diagnostics::from_iter([("residual_drop", self.residual_drop())]);
        if self.problem.has_body {
            let Coefficients { cd, cd_friction, cl, cs, cm } = self.coefficients()?;
            diagnostics.extend([("cl", cl), ("cd", cd), ("cm", cm)]);
            diagnostics.extend((self.problem.dimensions() == 3).then_some(("cs", cs)));
            let is_viscous = self.problem.stream.gas.viscosity.is_some();
            diagnostics.extend(is_viscous.then_some(("cd_friction", cd_friction)));
        }
        diagnostics.extend([("levels", self.multigrid.used_levels() as f64)]);
        Ok(diagnostics)
    }

    fn state_hash(&self) -> Result<StateHash> {
        self.subdomain.hash(self.context.comm, |node| self.row(node).primitives())
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        self.register(state)
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self
    }
}

impl Hooks for Fv<'_> {
    fn attachments(&mut self, title: &str) -> Result<Vec<Vec<u8>>> {
        if self.description.attachments.is_empty() {
            return Ok(Vec::new());
        }
        let (points, comm, problem) = (self.surface()?, self.context.comm, &self.problem);
        let cp = |node| self.node(node).cp;
        let sections = match problem.dimensions() {
            2 => Vec::new(),
            _ => surface_files::sections(comm, (problem, &self.subdomain, self.bounds), cp)?,
        };
        let files = comm.on_root(|| {
            let table = surface_files::table(problem, &points).into_bytes();
            let plot = haloflux_io::picture::CAN_DRAW
                .then(|| surface_files::plot(title, problem, &points, sections));
            Ok([table].into_iter().chain(plot.transpose()?).collect())
        });
        Ok(files?.unwrap_or_default())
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
        &FIELDS
    }

    fn read_node(&self, field: usize, node: usize) -> [f64; 3] {
        self.node(node).field(field)
    }
}
