//! How a job's ranks lie on its nodes and cores.

use haloflux_core::Result;
use haloflux_core::cache::Caches;
use haloflux_core::comm::{Comm, IntOp, Rank};
use haloflux_core::memory::available_bytes;
use haloflux_core::team::{MOST_CORES, allowed_cores, move_to_cores};

/// The way that a message takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Path {
    WithinNodes,
    BetweenNodes,
}

impl Path {
    pub fn name(self) -> &'static str {
        match self {
            Self::WithinNodes => "within a node",
            Self::BetweenNodes => "between nodes",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct MachineInfo {
    /// Each node's ranks. Rank 0 is first.
    pub nodes: Vec<Vec<Rank>>,
    /// This rank's node, and its place among that node's ranks.
    pub node: usize,
    pub place: usize,
    /// The threads of every rank.
    pub threads: usize,
    /// The cores that the job can keep busy on each of its nodes.
    pub cores: usize,
    /// The largest last-level cache of any node, and the least memory that any has available.
    pub cache_bytes: usize,
    pub free_bytes: usize,
    /// The CPUs on which each rank of this node may run.
    allowed: Vec<Vec<usize>>,
}

impl MachineInfo {
    /// Collective.
    pub fn survey(comm: &dyn Comm, threads: usize) -> Result<Self> {
        let mut first_on_node = [comm.rank() as i64];
        comm.node_reduce(&mut first_on_node, IntOp::Min)?;
        let mut firsts = vec![0; comm.size()];
        firsts[comm.rank()] = first_on_node[0];
        comm.all_reduce(&mut firsts, IntOp::Sum)?;
        let mut ranks: Vec<Rank> = (0..comm.size()).collect();
        ranks.sort_by_key(|&rank| firsts[rank]);
        let by_node = ranks.chunk_by(|&one, &other| firsts[one] == firsts[other]);
        let nodes: Vec<_> = by_node.map(<[_]>::to_vec).collect();
        let node = nodes.partition_point(|node| (node[0] as i64) < first_on_node[0]);
        let place = nodes[node].partition_point(|&rank| rank < comm.rank());
        let neighbours = nodes[node].len();

        let mut is_allowed = vec![0; neighbours * MOST_CORES];
        allowed_cores().into_iter().for_each(|core| is_allowed[place * MOST_CORES + core] = 1);
        comm.node_reduce(&mut is_allowed, IntOp::Max)?;
        let cores_in = |flags: &[i64]| (0..MOST_CORES).filter(|&core| flags[core] == 1).collect();
        let allowed = is_allowed.chunks(MOST_CORES).map(cores_in).collect();
        let cache_bytes = comm.range(Caches::here().last as i64)?[1] as usize;
        let available = available_bytes().map_or(i64::MAX, |bytes| bytes as i64);
        let free_bytes = comm.range(available)?[0] as usize;
        let mut machine =
            Self { nodes, node, place, threads, cores: 0, cache_bytes, free_bytes, allowed };
        let usable = machine.cores_of(0..neighbours).len().min(neighbours * threads);
        machine.cores = comm.range(usable as i64)?[0] as usize;
        Ok(machine)
    }

    /// The ranks of the emptiest node.
    pub fn ranks_per_node(&self) -> usize {
        self.nodes.iter().map(Vec::len).min().unwrap_or(1)
    }

    pub fn ranks(&self) -> usize {
        self.nodes.iter().map(Vec::len).sum()
    }

    /// The cores on which any of this node's ranks in these places may run.
    fn cores_of(&self, places: std::ops::Range<usize>) -> Vec<usize> {
        let mut cores = self.allowed[places].concat();
        cores.sort_unstable();
        cores.dedup();
        cores
    }

    /// Runs `work` on the cores of so many ranks of this node, from this one on.
    pub fn borrowing<R>(&self, ranks: usize, work: impl FnOnce() -> R) -> R {
        move_to_cores(&self.cores_of(self.place..self.place + ranks));
        let result = work();
        move_to_cores(&self.allowed[self.place]);
        result
    }

    /// The paths that this job can measure.
    pub fn paths(&self) -> Vec<Path> {
        let within = (self.nodes[0].len() > 1).then_some(Path::WithinNodes);
        within.into_iter().chain((self.nodes.len() > 1).then_some(Path::BetweenNodes)).collect()
    }

    /// The ranks of a node that send in a ring along `path`.
    pub fn senders(&self, path: Path) -> usize {
        match path {
            Path::WithinNodes => self.nodes[0].len(),
            Path::BetweenNodes => self.ranks_per_node(),
        }
    }

    /// The next and the previous rank, in rings all of whose messages take `path`.
    pub fn ring(&self, path: Path) -> Option<[Rank; 2]> {
        let own = &self.nodes[self.node];
        let round = |place: usize, len: usize| [1, len - 1].map(|step| (place + step) % len);
        match path {
            Path::WithinNodes => {
                (own.len() > 1).then(|| round(self.place, own.len()).map(|place| own[place]))
            }
            Path::BetweenNodes => (self.place < self.ranks_per_node()).then(|| {
                round(self.node, self.nodes.len()).map(|node| self.nodes[node][self.place])
            }),
        }
    }

    /// Two ranks that `path` joins.
    pub fn pair(&self, path: Path) -> [Rank; 2] {
        match path {
            Path::WithinNodes => [0, self.nodes[0][1]],
            Path::BetweenNodes => [0, self.nodes[1][0]],
        }
    }

    /// The ranks that stay when each is to have `threads`, node by node. Each takes the cores of as
    /// many ranks as the second result says.
    pub fn leaders(&self, threads: usize) -> (Vec<Rank>, usize) {
        let merged = threads.div_ceil(self.threads);
        let groups = self.nodes.iter().flat_map(|node| node.chunks_exact(merged));
        (groups.map(|group| group[0]).collect(), merged)
    }
}

/// 1, 2, 4 and so on, and then `most`.
pub(crate) fn doublings(most: usize) -> Vec<usize> {
    let powers = std::iter::successors(Some(1_usize), |count| count.checked_mul(2));
    powers.take_while(|&count| count < most).chain([most]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ranks dealt round two nodes, as `--map-by node` does.
    fn machine(rank: Rank) -> MachineInfo {
        let nodes = vec![vec![0, 2, 4], vec![1, 3]];
        MachineInfo {
            nodes,
            node: rank % 2,
            place: rank / 2,
            threads: 1,
            cores: 2,
            cache_bytes: 0,
            free_bytes: 0,
            allowed: Vec::new(),
        }
    }

    #[test]
    fn rings_keep_to_their_path_on_uneven_nodes() {
        let rings = |path| [0, 1, 2, 3, 4].map(|rank| machine(rank).ring(path));
        assert_eq!(rings(Path::WithinNodes), [[2, 4], [3, 3], [4, 0], [1, 1], [0, 2]].map(Some));
        assert_eq!(
            rings(Path::BetweenNodes),
            [Some([1, 1]), Some([0, 0]), Some([3, 3]), Some([2, 2]), None]
        );
        assert_eq!(machine(0).leaders(2), (vec![0, 1], 2));
    }
}
