//! The memory and the work of one rank, from the mesh's counts alone.

use haloflux_core::Result;
use haloflux_core::grid::Grid;
use haloflux_core::simd::Four;
use haloflux_mesh::Portion;
use haloflux_numerics::sparse::{COARSE_PART_NODES, MOST_DIRECT_NODES};
use haloflux_run::{MemoryTraffic, PlannedExchange, RankSpec, Work};

use crate::node::NodeSingles;
use crate::problem::Problem;
use crate::task::{Task, cycle_length};
use crate::{Mode, Preconditioner};

/// The bytes of a node's values, in double precision and in single.
const LONG: f64 = 32.0;
const SHORT: f64 = 16.0;
/// The blocks in a row of a coarse level, in 2D and in 3D.
const COARSE_BLOCKS: [f64; 2] = [7.0, 15.0];
/// Operations for an element, in 2D and in 3D. A steady product's are counted in its instructions,
/// and the others in the formulas.
const PRODUCT_FLOPS: [f64; 2] = [180.0, 435.0];
const RESIDUAL_FLOPS: [f64; 2] = [210.0, 470.0];
const ASSEMBLY_FLOPS: [f64; 2] = [520.0, 1250.0];
/// What set-up frees for each node, but leaves with the allocator: without multigrid, and with it.
const LEFTOVER_BYTES: [f64; 2] = [90.0, 280.0];
/// The local nodes of a thread, and the rows that it assembles.
const SCRATCH_BYTES: f64 = 5e6;
/// The GMRES iterations that the longest of a run's solves usually takes, with multigrid.
const USUAL_DEPTH: usize = 16;

/// Counts of one rank's share.
pub(crate) struct Estimate<'a> {
    problem: &'a Problem,
    portion: Portion,
    /// 0 in 2D, and 1 in 3D.
    kind: usize,
    /// The corners of an element.
    corners: f64,
    nodes: f64,
    elements: f64,
    /// The elements of other parts that touch a part, over its own. Borrowed nodes are about as many again.
    foreign_share: f64,
    blocks: f64,
}

/// Operations, and bytes that are moved.
#[derive(Clone, Copy, Default)]
struct OperationCount([f64; 2]);

impl OperationCount {
    fn add(&mut self, times: f64, Self(other): Self) {
        self.0.iter_mut().zip(other).for_each(|(own, other)| *own += times * other);
    }
}

impl<'a> Estimate<'a> {
    pub fn new(problem: &'a Problem, rank: usize, grid: &Grid) -> Self {
        let size = problem.metadata.size;
        let portion = Portion::new(size, problem.part_nodes, rank, grid.decomposition().parts()[0]);
        let (nodes, axes) = (portion.nodes(), size.dimensions as f64);
        let per_node = |count: usize| count as f64 * nodes / size.nodes as f64;
        let inner = 1.0 - libm::pow(portion.part_nodes / size.nodes as f64, 1.0 / axes);
        Self {
            kind: size.dimensions - 2,
            corners: axes + 1.0,
            elements: per_node(size.cell_count()),
            foreign_share: 1.2 * axes * inner * libm::pow(portion.part_nodes, -1.0 / axes),
            blocks: per_node(size.nodes + 2 * size.edges()),
            problem,
            portion,
            nodes,
        }
    }

    fn has_multigrid(&self) -> bool {
        self.problem.preconditioner == Preconditioner::Multigrid
    }

    fn batched_elements(&self) -> f64 {
        self.elements * if self.problem.assembles() { 1.0 + self.foreign_share } else { 1.0 }
    }

    /// The share of each level of multigrid, and its blocks. A coarse level has fewer parts.
    fn levels(&self) -> Vec<(Portion, f64)> {
        let finest = self.has_multigrid().then_some((self.portion, self.blocks));
        let part_nodes = self.problem.part_nodes.clamp(2 * MOST_DIRECT_NODES, COARSE_PART_NODES);
        let coarser = |&(above, _): &(Portion, f64)| {
            let portion =
                (above.all_nodes() > MOST_DIRECT_NODES as f64).then(|| above.merged(part_nodes))?;
            Some((portion, COARSE_BLOCKS[self.kind] * portion.nodes()))
        };
        std::iter::successors(finest, coarser).collect()
    }

    /// With so many vectors in GMRES's basis.
    fn running_bytes(&self, basis: usize) -> f64 {
        let Self { problem, nodes, elements, corners, blocks, .. } = *self;
        let (all, batched) = (nodes + self.portion.ghosts(), self.batched_elements());
        let is_timed = f64::from(problem.time_step.is_some());
        // The subdomain, the batches and the partial sums; then the state, the residual and the like.
        let mesh = 33.0 * all
            + (4.0 * corners + 4.0) * elements
            + 2.0 * corners * batched
            + (LONG + 12.0) * (1.0 + self.foreign_share) * nodes;
        let vectors = LONG
            * ((2.0 + is_timed) * all + (3.25 + 2.0 * is_timed + basis as f64) * nodes)
            + 48.0 * is_timed * batched;
        let assembly = match problem.assembles() {
            true => 2.0 * corners * corners * batched + 4.0 * blocks + 8.0 * nodes,
            false => 0.0,
        };
        let jacobian =
            if problem.mode == Mode::Sparse { LONG * corners * blocks } else { 40.0 * batched };
        let level = |(portion, blocks): (Portion, f64)| {
            (2.0 * SHORT * corners + 12.0) * blocks + 84.0 * portion.nodes()
        };
        let levels: f64 = self.levels().into_iter().map(level).sum();
        let kept = SHORT * basis as f64 * nodes;
        let inverse = if self.has_multigrid() { levels + kept } else { LONG * nodes };
        let leftovers = LEFTOVER_BYTES[usize::from(self.has_multigrid())] * nodes;
        mesh + vectors + assembly + jacobian + inverse + leftovers + SCRATCH_BYTES
    }

    /// What heat and tracers add to that. With buoyancy, the joint system's vectors take the place of the flow's.
    fn scalar_bytes(&self, basis: usize) -> f64 {
        let Self { problem, nodes, elements, corners, blocks, .. } = *self;
        let Some(first) = problem.scalars.first() else { return 0.0 };
        let levels = |block: f64, node: f64| -> f64 {
            let level = |(portion, blocks): (Portion, f64)| {
                (2.0 * block + 12.0) * blocks + node * portion.nodes()
            };
            self.levels().into_iter().map(level).sum()
        };
        // The edges, the gradients, Anderson's vectors, each scalar with its frozen limiter, and the scalars' multigrid.
        let own = 150.0 + 330.0 + 100.0 * problem.scalars.len() as f64;
        let passive = 25.0 * blocks + own * nodes + levels(4.0, 40.0);
        let whole_mesh = 8.0 * blocks + 60.0 * nodes + (4.0 * corners + 8.0) * elements;
        let block = if self.kind == 0 { 64.0 } else { 160.0 };
        let joint = levels(block, 160.0) + (32.0 * basis as f64 - 120.0) * nodes;
        passive
            + f64::from(!first.solids.is_empty()) * whole_mesh
            + f64::from(first.buoyancy.is_some()) * joint
    }

    /// The peak of a rank once the mesh is shared out.
    pub fn solving_bytes(&self) -> u64 {
        let restart = self.problem.restart;
        // A buoyant cavity on 400² cells took up to 62 iterations.
        let depth = USUAL_DEPTH * if self.kind == 0 && self.problem.is_buoyant() { 3 } else { 1 };
        let basis = 1 + if self.has_multigrid() { restart.min(depth) } else { restart };
        (self.running_bytes(basis) + self.scalar_bytes(basis)) as u64
    }

    /// A loop over the own elements, which moves so many bytes for each beside its corners.
    fn summation(&self, flops: [f64; 2], bytes: f64) -> OperationCount {
        let locals = (1.0 + self.foreign_share) * self.nodes;
        let nodes = (24.0 + 4.0 * LONG) * self.nodes + 2.0 * LONG * locals;
        let bytes = (2.0 * self.corners + bytes) * self.elements + nodes;
        OperationCount([flops[self.kind] * self.elements, bytes])
    }

    /// A product with so many blocks, whose columns take `column` bytes.
    fn blocks_times(&self, blocks: f64, nodes: f64, column: f64) -> OperationCount {
        let bytes = (column * self.corners + 4.0) * blocks + (3.0 * column + 8.0) * nodes;
        OperationCount([8.0 * self.corners * blocks, bytes])
    }

    fn product(&self) -> OperationCount {
        match self.problem.mode {
            Mode::Sparse => self.blocks_times(self.blocks, self.nodes, LONG),
            Mode::MatrixFree => self.summation(PRODUCT_FLOPS, 40.0),
        }
    }

    /// All that a GMRES iteration does on the mesh itself, but for smoothing.
    fn iteration(&self) -> OperationCount {
        let (length, mut cost) = (cycle_length(self.problem) as f64, self.product());
        // The basis is read twice, and the mean iteration finds it half full.
        cost.add(self.nodes, OperationCount([8.0 * (length + 5.0), LONG * (length + 10.0)]));
        if !self.has_multigrid() {
            cost.add(1.0 / length, self.product());
            return cost;
        }
        cost.add(1.0 / length, self.summation(RESIDUAL_FLOPS, 40.0));
        let columns = SHORT + if self.problem.mode == Mode::Sparse { LONG } else { 0.0 };
        let flops = ASSEMBLY_FLOPS[self.kind] * self.batched_elements();
        let bytes = 2.0 * columns * self.corners * self.blocks;
        cost.add(1.0 / length, OperationCount([flops, bytes]));
        cost
    }

    pub fn work(&self, task: Task, rank: RankSpec) -> Result<Work> {
        let (mut work, length) = (Work::default(), cycle_length(self.problem) as f64);
        let is_iteration = task == Task::Iteration;
        let footprint = self.running_bytes(length as usize + 1);
        let OperationCount([flops, bytes]) =
            if is_iteration { self.iteration() } else { self.product() };
        let threads = rank.threads.min(self.portion.parts).max(1);
        let exchanges =
            f64::from(self.problem.mode == Mode::MatrixFree) + f64::from(!self.has_multigrid());
        let per_step = exchanges + 2.0 / length;
        work.exchanges.push(PlannedExchange::of::<Four>(self.portion.gather(1)?, per_step));
        // Threads take whole parts, so the last round may leave some idle.
        let balance = |parts: usize| {
            let idling = parts.next_multiple_of(rank.threads) as f64 / parts.max(1) as f64;
            if is_iteration { idling * threads as f64 / rank.threads as f64 } else { 1.0 }
        };
        work.flops = flops * balance(self.portion.parts);
        work.reading.push(MemoryTraffic { bytes, footprint });
        work.parallel_loops = 6.0;
        let levels = if is_iteration { self.levels() } else { Vec::new() };
        for (nth, &(portion, blocks)) in levels.iter().enumerate() {
            // A visit smooths twice, and forms two residuals. A coarse one has a further product.
            let visits = (1u64 << nth.min(levels.len().saturating_sub(2))) as f64;
            let passes = visits * if nth == 0 { 4.0 } else { 5.0 };
            let mut cost = OperationCount::default();
            cost.add(passes + 2.0 / length, self.blocks_times(blocks, portion.nodes(), SHORT));
            // Each block of L meets the blocks of one row of U.
            let meetings = blocks * blocks / (4.0 * portion.nodes().max(1.0));
            cost.add(meetings / length, OperationCount([8.0 * self.corners * self.corners, 0.0]));
            work.flops += cost.0[0] * balance(portion.parts);
            let own = 2.0 * SHORT * self.corners * blocks;
            let footprint = if nth == 0 { footprint } else { 2.0 * own };
            work.reading.push(MemoryTraffic { bytes: cost.0[1], footprint });
            work.parallel_loops += if portion.parts > 1 { 4.0 * visits } else { 0.0 };
            if nth > 0 && portion.all_nodes() > portion.part_nodes {
                work.reductions += 0.5 * visits;
            }
            let plan = portion.gather(1)?;
            work.exchanges.push(PlannedExchange::of::<NodeSingles>(plan, 3.0 * visits));
        }
        (work.kernel, work.useful_threads) = (self.kernel(), threads);
        work.overlapped_share = rank.hidden(self.portion.inner_share());
        work.reductions += 1.0 + 3.0 / length;
        work.assumptions.extend(self.portion.assumption());
        Ok(work)
    }

    /// The kernel of the benchmark case that is most alike.
    fn kernel(&self) -> String {
        match (self.problem.preconditioner, self.problem.mode) {
            (Preconditioner::Multigrid, _) => {
                format!("fem multigrid {}D", self.problem.dimensions())
            }
            (_, Mode::MatrixFree) => "fem matrix-free".into(),
            (_, Mode::Sparse) => "fem sparse".into(),
        }
    }
}
