//! The memory and the work of one rank, from the mesh's counts alone.

use haloflux_core::Result;
use haloflux_core::grid::Grid;
use haloflux_core::simd::LANES;
use haloflux_mesh::Portion;
use haloflux_run::{MemoryTraffic, PlannedExchange, RankSpec, Work};

use crate::discretisation::{Convection, Discretisation};
use crate::kernels::{Seven, Unknowns};
use crate::lanes::NodeRow;
use crate::level::ROW_VALUES;
use crate::multigrid::is_of_use;
use crate::newton::MOST_DEPTH;
use crate::part::{FaceLink, NodeBatch};
use crate::problem::Problem;
use crate::smoothing::{SmootherKind, Smoothing};
use crate::{Cycle, Smoother};

/// The faces of an agglomerate, in 2D and in 3D.
const COARSE_FACES: [f64; 2] = [7.5, 17.0];
/// Links over faces: a batch has as many as its node with the most faces.
const PADDING: f64 = 1.04;
/// Gathers and a part's short runs get about this share of the bandwidth of long streams.
const STREAMING_SHARE: f64 = 0.6;
/// The blocks on all levels of algebraic multigrid, over those on the mesh.
const ALL_LEVELS: f64 = 1.5;
/// The iterations of GMRES in one of Newton's.
const USUAL_DEPTH: f64 = 10.0;
const ROW: f64 = size_of::<NodeRow>() as f64;
const LINK: f64 = (size_of::<FaceLink>() / LANES) as f64;

#[derive(Clone)]
pub(crate) struct Estimate {
    pub problem: Problem,
    pub part_nodes: usize,
}

/// One rank's share of one level.
struct Tier {
    portion: Portion,
    scheme: Discretisation,
    smoothing: Smoothing,
    /// With the idle ones.
    slots: f64,
    links: f64,
    /// In a step: how often the residual is formed, and how often the state is relaxed.
    residuals: f64,
    relaxations: f64,
    /// How often a transfer writes its state.
    transfers: f64,
}

impl Estimate {
    /// The peak of the rank that `grid` is for. Rank 0 also cuts the mesh.
    pub fn bytes(&self, grid: &Grid) -> u64 {
        self.problem.metadata.cutting_bytes_on(grid.chunk().rank).max(self.solving_bytes(grid))
    }

    /// The peak of a rank once the mesh is shared out.
    pub fn solving_bytes(&self, grid: &Grid) -> u64 {
        let (size, tiers) = (self.problem.metadata.size, self.tiers(0, grid));
        let (nodes, ghosts) = (tiers[0].portion.nodes(), tiers[0].portion.ghosts());
        // A point, four numbers and the corners of cells; then a checkpoint's arrays and routes.
        let subdomain = (40.0 + 4.0 * size.corners() as f64 / size.nodes as f64) * (nodes + ghosts);
        let running = tiers.iter().map(Tier::bytes).sum::<f64>() + 64.0 * nodes;
        // While the finest level is assembled, the duals of two levels are alive.
        let dual = |tier: &Tier| 28.0 * tier.links / PADDING + 72.0 * tier.slots;
        let assembling = tiers[0].geometry_bytes() + tiers.iter().take(2).map(dual).sum::<f64>();
        let newton = if self.problem.starts_with_newton {
            self.newton_bytes(grid) as f64 + dual(&tiers[0])
        } else {
            0.0
        };
        (subdomain + (running + newton).max(assembling)) as u64
    }

    /// What Newton's method adds: its matrices and their factors, on all levels, and its vectors.
    pub fn newton_bytes(&self, grid: &Grid) -> u64 {
        let tier = &self.tiers(0, grid)[0];
        let vectors = (2 * MOST_DEPTH + 6) * size_of::<Unknowns>() + 2 * size_of::<Seven>() / LANES;
        let snapshots = if self.problem.time_step.is_some() { 3.0 } else { 1.0 } * 1.5 * ROW;
        let blocks = (tier.links + tier.slots) * (ALL_LEVELS * (2.0 * self.block_bytes() + 24.0));
        (blocks + tier.slots * (vectors as f64 + snapshots)) as u64
    }

    fn unknowns(&self) -> usize {
        self.problem.dimensions()
            + 2
            + self.problem.stream.turbulence.map_or(0, |closure| closure.count())
    }

    fn block_bytes(&self) -> f64 {
        (self.unknowns() * self.unknowns().next_power_of_two() * size_of::<f32>()) as f64
    }

    /// What an iteration of Newton's method does beside forming residuals.
    fn add_linear_work(&self, tier: &Tier, work: &mut Work) -> Result<()> {
        let (blocks, unknowns) = (ALL_LEVELS * (tier.links + tier.slots), self.unknowns() as f64);
        // A cycle smooths twice and forms two residuals. Assembling and factorising cost about five cycles.
        let passes = 4.0 * (USUAL_DEPTH + 5.0);
        work.flops += passes * blocks * 2.0 * unknowns * unknowns;
        work.reading.push(MemoryTraffic {
            bytes: passes * blocks * self.block_bytes(),
            footprint: 2.0 * blocks * self.block_bytes(),
        });
        work.exchanges
            .push(PlannedExchange::of::<Unknowns>(tier.portion.gather(1)?, 3.0 * USUAL_DEPTH));
        work.reductions += 4.0 * USUAL_DEPTH;
        work.parallel_loops += 30.0 * USUAL_DEPTH;
        work.assumptions.push(format!(
            "an iteration of Newton's method is taken to need {USUAL_DEPTH} of GMRES"
        ));
        Ok(())
    }

    pub fn work(&self, grid: &Grid, rank: RankSpec) -> Result<Work> {
        let tiers = self.tiers(grid.chunk().rank, grid);
        let mut work = Work::default();
        work.kernel = self.kernel().into();
        for tier in &tiers {
            let (rows, writes) = (tier.scheme.derived_rows(), tier.relaxations + tier.transfers);
            let derivations = if rows > 0 { tier.residuals } else { 0.0 };
            work.flops += tier.flops();
            let bytes = tier.traffic() / STREAMING_SHARE;
            work.traffic.push(MemoryTraffic { bytes, footprint: tier.bytes() });
            work.parallel_loops += writes + derivations;
            for (rows, per_step) in [(1, writes), (rows, derivations)] {
                let plan = tier.portion.gather(rows.max(1) * ROW_VALUES)?;
                work.exchanges.push(PlannedExchange::of::<f64>(plan, per_step));
            }
        }
        let Tier { portion, .. } = tiers[0];
        // Threads take whole parts, so the last round may leave some idle.
        let threads = rank.threads.min(portion.parts).max(1);
        work.flops *= portion.parts.next_multiple_of(threads) as f64 / portion.parts.max(1) as f64;
        work.useful_threads = threads;
        work.overlapped_share = rank.hidden(portion.inner_share());
        work.reductions = if self.problem.survey.is_some() { 0.0 } else { 1.0 };
        if self.problem.starts_with_newton {
            self.add_linear_work(&tiers[0], &mut work)?;
        }
        work.assumptions.extend(portion.assumption());
        Ok(work)
    }

    /// The kernel of the benchmark case that is most alike.
    fn kernel(&self) -> &'static str {
        match (self.problem.smoother, self.problem.convection, self.problem.dimensions()) {
            (_, Convection::Muscl(_), _) => "fv upwind",
            (Smoother::Explicit, ..) => "fv explicit",
            (.., 2) => "fv central 2D",
            _ => "fv central 3D",
        }
    }

    fn tiers(&self, rank: usize, grid: &Grid) -> Vec<Tier> {
        let (problem, size) = (&self.problem, self.problem.metadata.size);
        let share = |rank, ranks| Portion::new(size, self.part_nodes, rank, ranks);
        let mut portions = vec![share(rank, grid.decomposition().parts()[0])];
        let mut whole = share(0, 1);
        while portions.len() < problem.most_levels
            && is_of_use(whole.coarser().nodes(), whole.nodes())
        {
            whole = whole.coarser();
            portions.push(portions[portions.len() - 1].coarser());
        }
        let last = portions.len() - 1;
        let tier = |(nth, portion): (usize, Portion)| {
            let faces = match nth {
                0 => 2.0 * size.edges() as f64 / size.nodes as f64,
                _ => COARSE_FACES[size.dimensions - 2],
            };
            let slots = portion.parts as f64
                * (portion.part_nodes + (LANES - 1) as f64 / 2.0).max(LANES as f64);
            let smoothing = Smoothing::of(problem, nth, 0);
            let visits =
                |nth: usize| if problem.cycle == Cycle::W { (1u64 << nth) as f64 } else { 1.0 };
            let descents = if nth < last { visits(nth) } else { 0.0 };
            let arrivals = nth.checked_sub(1).map_or(0.0, visits);
            let relaxations = visits(nth) * smoothing.shares.len() as f64;
            let [residuals, relaxations, transfers] = match &problem.survey {
                Some(levels) if !levels.contains(&nth) => [0.0; 3],
                Some(_) => [if nth < last { 2.0 } else { 1.0 }, 0.0, 0.0],
                None if problem.starts_with_newton => [USUAL_DEPTH + 1.0, 0.0, USUAL_DEPTH + 1.0],
                None => [relaxations + descents, relaxations, descents + arrivals],
            };
            let (scheme, links) = (problem.scheme(nth), PADDING * faces * slots);
            Tier { portion, scheme, smoothing, slots, links, residuals, relaxations, transfers }
        };
        portions.into_iter().enumerate().map(tier).collect()
    }
}

impl Tier {
    /// Links, batches and parents, and what gradients need.
    fn geometry_bytes(&self) -> f64 {
        let weights = if self.scheme.has_gradients() { 72.0 } else { 0.0 };
        let points = if self.scheme.needs_points() { 32.0 } else { 0.0 };
        LINK * self.links
            + ((size_of::<NodeBatch>() / LANES) as f64 + 16.0 + weights + points) * self.slots
    }

    fn bytes(&self) -> f64 {
        let is_coarse = matches!(self.scheme.convection, Convection::FirstOrder(_));
        let forcing = if is_coarse { 40.0 + ROW } else { 0.0 };
        let rows = (3 + self.scheme.derived_rows()) as f64;
        self.geometry_bytes()
            + forcing * self.slots
            + rows * ROW * (self.slots + self.portion.ghosts())
    }

    /// A part stays in the cache from its residual to its update. A row that is written is read first.
    fn traffic(&self) -> f64 {
        let (derived, rows) = (self.scheme.derived_rows() as f64, ROW * self.slots);
        let reading = self.geometry_bytes() + rows;
        let deriving = if derived > 0.0 { reading + 3.0 * derived * rows } else { 0.0 };
        self.residuals * (deriving + reading)
            + (3.0 * self.relaxations + 2.0 * self.transfers) * rows
    }

    /// Counted in the formulas, to the nearest five, for a link and for a node.
    fn flops(&self) -> f64 {
        let is_viscous = self.scheme.gas.viscosity.is_some();
        let cost = |applies: bool, [link, node]: [f64; 2]| match applies {
            true => link * self.links + node * self.slots,
            false => 0.0,
        };
        let convection = match self.scheme.convection {
            Convection::Jst(_) => [115.0, 35.0],
            Convection::Muscl(_) => [440.0, 30.0],
            Convection::FirstOrder(_) => [150.0, 25.0],
        };
        let residual = cost(true, convection)
            + cost(self.scheme.has_gradients(), [40.0, 75.0])
            + cost(is_viscous, [190.0, 0.0])
            + cost(self.scheme.turbulence.is_some(), [110.0, 150.0]);
        let relaxation = match self.smoothing.relaxation {
            SmootherKind::Explicit => [15.0, 110.0],
            SmootherKind::Implicit { sweeps, .. } => {
                [65.0 + 30.0 * sweeps as f64, 230.0 + 50.0 * sweeps as f64]
            }
        };
        self.residuals * residual
            + self.relaxations * (cost(true, relaxation) + cost(is_viscous, [25.0, 0.0]))
            + self.transfers * cost(true, [0.0, 60.0])
    }
}
