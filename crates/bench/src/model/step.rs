//! The price of one step of a whole job.

use haloflux_core::comm::{ExchangerKind, Rank};
use haloflux_core::grid::{Decomposition, Grid, Split};
use haloflux_core::{Error, Result};
use haloflux_run::{Outline, RankSpec, Tuning, Work};

use super::MachineProfile;
use super::network::{Messages, NetworkPath, reduction_seconds};
use super::node::NodeRates;
use crate::trial::decompositions;

const MOST_RANKS: usize = 1 << 24;

/// How a job that is predicted uses a machine. Ranks fill one node after another.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Allocation {
    /// By default, as many as have their threads' cores to themselves.
    pub ranks_per_node: Option<usize>,
    /// How messages move.
    pub exchanger: ExchangerKind,
    /// Its threads are one by default. Of the decompositions that fit its split, the fastest is taken.
    pub tuning: Tuning,
}

impl Allocation {
    pub(super) fn threads(&self) -> usize {
        self.tuning.threads.unwrap_or(1).max(1)
    }

    /// The ranks on a full node of this machine.
    pub fn ranks_per_node(&self, profile: &MachineProfile) -> Result<usize> {
        let (cores, threads) = (profile.cores_per_node, self.threads());
        let ranks = self.ranks_per_node.unwrap_or(cores / threads).max(1);
        match ranks.saturating_mul(threads) {
            wanted if wanted <= cores => Ok(ranks),
            wanted => Err(Error::Input(format!(
                "a node would run {wanted} threads, and the profile's has {cores} cores: use fewer, or add `--set machine.cores_per_node={wanted}`"
            ))),
        }
    }
}

/// A predicted step. Times are in seconds, on the slowest rank.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct StepCost {
    /// The job's ranks.
    pub ranks: usize,
    /// The nodes that they take.
    pub nodes: usize,
    /// Ranks per axis.
    pub decomposition: Split,
    /// The cells of the whole grid.
    pub cells: f64,
    /// Arithmetic and memory traffic.
    pub computing: f64,
    /// Whether memory traffic alone would take longer than arithmetic alone.
    pub is_memory_bound: bool,
    /// What strided faces and periodic copies add to contiguous messages.
    pub packing: f64,
    /// Messages within a node.
    pub within_nodes: f64,
    /// Messages between nodes.
    pub between_nodes: f64,
    /// Reductions, and fences that wait for all ranks.
    pub reducing: f64,
    /// The part of the messages' time that passes during computing.
    pub hidden: f64,
    /// The solver's memory on the largest rank.
    pub memory_bytes: u64,
    /// The messages that leave a node in the middle of the job.
    pub off_node_messages: f64,
    /// The largest that any of that node's ranks sends.
    pub largest_message_bytes: usize,
    /// The ranks that get no cell.
    pub idle_ranks: usize,
    /// Where it goes beyond what the profile has measured.
    pub extrapolations: Vec<String>,
}

impl StepCost {
    /// The step of the problem of `outline` on so many ranks.
    pub fn of(
        outline: &Outline,
        profile: &MachineProfile,
        allocation: &Allocation,
        ranks: usize,
    ) -> Result<Self> {
        Ok(Self::by_decomposition(outline, profile, allocation, ranks)?.swap_remove(0))
    }

    /// The step's cost under several decompositions, the fastest first.
    pub fn by_decomposition(
        outline: &Outline,
        profile: &MachineProfile,
        allocation: &Allocation,
        ranks: usize,
    ) -> Result<Vec<Self>> {
        if !(1..=MOST_RANKS).contains(&ranks) {
            return Err(Error::Input(format!(
                "from 1 to {MOST_RANKS} ranks can be predicted, not {ranks}"
            )));
        }
        let per_node = allocation.ranks_per_node(profile)?.min(ranks);
        let paths = NetworkPath::both(profile, allocation.exchanger, per_node)?;
        let job = ModelledJob { outline, profile, allocation, ranks, per_node, paths };
        let splits = decompositions(outline, ranks, allocation.tuning.split)?;
        let mut costs =
            splits.into_iter().map(|split| job.price(split)).collect::<Result<Vec<_>>>()?;
        costs.sort_by(|one, other| one.seconds().total_cmp(&other.seconds()));
        Ok(costs)
    }

    /// The whole step.
    pub fn seconds(&self) -> f64 {
        self.computing + self.packing + self.within_nodes + self.between_nodes + self.reducing
            - self.hidden
    }

    /// Cells that are updated in a second.
    pub fn speed(&self) -> f64 {
        self.cells / self.seconds()
    }
}

struct ModelledJob<'a> {
    outline: &'a Outline<'a>,
    profile: &'a MachineProfile,
    allocation: &'a Allocation,
    ranks: usize,
    per_node: usize,
    paths: [NetworkPath; 2],
}

impl ModelledJob<'_> {
    /// Every rank waits for its neighbours, so the largest block and the busiest node set the pace.
    fn price(&self, split: Split) -> Result<StepCost> {
        let (domain, threads, nodes) =
            (self.outline.domain, self.allocation.threads(), self.ranks.div_ceil(self.per_node));
        let decomposition = Decomposition::new(domain, self.ranks, split)?;
        let diagonals = self.allocation.tuning.diagonals;
        let grid = |rank| Grid::of_rank(decomposition.clone(), rank).with_diagonals(diagonals);
        // The last rank has the most cells along every axis, and one in the middle the most neighbours.
        let [px, py, pz] = split.0;
        let middle: Rank = ((pz - 1) / 2 * py + (py - 1) / 2) * px + (px - 1) / 2;
        let first = middle / self.per_node * self.per_node;
        let on_node =
            (first..self.ranks.min(first + self.per_node)).map(|rank| self.work(&grid(rank)));
        let (works, largest) = (on_node.collect::<Result<Vec<_>>>()?, grid(self.ranks - 1));
        let last = self.work(&largest)?;

        let node = NodeRates { profile: self.profile, busy: self.per_node * threads };
        let priced = works.iter().chain([&last]).map(|work| (node.price(work, threads), work));
        let (computing, slowest) = priced
            .max_by(|one, other| one.0.seconds.total_cmp(&other.0.seconds))
            .expect("there is a rank");
        let messages = Messages::of_node(first, &works, &self.paths, computing.miss_share);
        let packing = (first..)
            .zip(&works)
            .map(|(rank, work)| self.packing(rank, work, computing.miss_share));
        let reduction = reduction_seconds(&self.paths, self.per_node, nodes);
        let measured =
            reduction_seconds(&self.paths, self.per_node, nodes.min(self.profile.nodes.max(2)));
        let fences = match self.allocation.exchanger {
            ExchangerKind::PutFence | ExchangerKind::GetFence => {
                2.0 * messages.rounds * (reduction - measured)
            }
            _ => 0.0,
        };
        let busy_ranks: usize =
            (0..3).map(|axis| split.0[axis].min(domain.shape()[axis])).product();
        Ok(StepCost {
            ranks: self.ranks,
            nodes,
            decomposition: split,
            cells: domain.region().len() as f64,
            computing: computing.seconds,
            is_memory_bound: computing.is_memory_bound,
            packing: packing.fold(0.0, f64::max),
            within_nodes: messages.seconds[0],
            between_nodes: messages.seconds[1],
            reducing: slowest.reductions * reduction + fences,
            hidden: messages.hideable.min(slowest.overlapped_share * computing.seconds),
            memory_bytes: (self.outline.memory)(&largest)?,
            off_node_messages: messages.off_node,
            largest_message_bytes: messages.largest_bytes,
            idle_ranks: self.ranks - busy_ranks,
            extrapolations: self.extrapolations(&node, nodes, &last),
        })
    }

    fn work(&self, grid: &Grid) -> Result<Work> {
        let mut rank = RankSpec::new(self.allocation.threads(), self.profile.vector_bytes);
        rank.overlap = self.allocation.tuning.overlap;
        rank.time_block = self.allocation.tuning.time_block;
        rank.cache_bytes = self.profile.cache_bytes;
        rank.exchanger = self.allocation.exchanger;
        self.outline.work_of(grid, rank)
    }

    fn packing(&self, rank: Rank, work: &Work, miss_share: f64) -> f64 {
        let mixed = |[cached, uncached]: [f64; 2]| cached + miss_share * (uncached - cached);
        let per_run = mixed(self.profile.packing.run_seconds);
        let per_byte = mixed(self.profile.packing.byte_seconds);
        let exchanges = work.exchanges.iter().map(|exchange| {
            let cost = exchange.plan.cost(rank);
            let bytes = (cost.copied * exchange.element_bytes) as f64;
            exchange.per_step * exchange.share * (cost.runs as f64 * per_run + bytes * per_byte)
        });
        exchanges.sum()
    }

    fn extrapolations(&self, node: &NodeRates, nodes: usize, work: &Work) -> Vec<String> {
        let (profile, [within, between]) = (self.profile, &self.paths);
        let (measured, kernel, mut reasons) = (profile.nodes, &work.kernel, Vec::new());
        if measured == 0 {
            reasons.push("nothing in the profile was measured by haloflux".to_owned());
        } else if measured < nodes {
            reasons.push(format!("more nodes than the {measured} that the profile measured"));
        }
        for (path, ends, place) in
            [(between, nodes, "between nodes"), (within, self.per_node, "within a node")]
        {
            if ends > 1 && path.is_assumed {
                let latency = 1e6 * path.rates.latency;
                let bandwidth = 1e-9 * path.rates.bandwidth / path.senders as f64;
                reasons.push(format!(
                    "the profile has no figures {place}, so {latency} µs and {bandwidth} GB/s are assumed"
                ));
            }
        }
        if profile.load.iter().all(|load| load.cores < node.busy) {
            reasons.push("more busy cores on a node than the profile measured".to_owned());
        }
        if !node.knows(kernel) {
            reasons.push(format!(
                "the profile has not timed the kernel `{kernel}`, so 30% of the peak is assumed"
            ));
        }
        [reasons, work.assumptions.clone()].concat()
    }
}
