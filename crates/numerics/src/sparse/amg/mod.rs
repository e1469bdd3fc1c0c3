//! Algebraic multigrid by plain aggregation, on all unknowns together and in single precision.
//!
//! In a flow, sums over aggregates double both the viscosity and the stabilisation of the pressure from
//! level to level, which keeps the coarse problems stable (Webster, 2013). Incomplete LU smooths each part.

mod level;
mod transfer;

use super::graph::Graph;

use haloflux_core::tuning::Executor;
use haloflux_core::{Result, Timings};

use super::block::{Block, Short, minus, plus};
use crate::parts::{DisjointSets, Ghosts, Reducer};
use level::{Extent, Level};
use transfer::Transfer;

/// A level with at most this many nodes is solved directly.
pub const MOST_DIRECT_NODES: usize = 40;
/// The most nodes in a part of a coarse level, unless those of the mesh have fewer.
pub const COARSE_PART_NODES: usize = 512;
/// The share of the smoother's correction that is taken.
const DAMPING: f32 = 0.85;
/// A level is cycled twice only if it has so many times fewer nodes than the last that was. Flat cells can
/// coarsen slowly, and the work would then double with each level.
const LEAST_SHRINKAGE: f64 = 2.2;
/// Two linear cycles remove the error at this eigenvalue twice over, and never overshoot (Axelsson and Vassilevski, 1990).
const ROOT: f32 = 0.65;

/// The levels under a matrix with blocks of `N` unknowns, whose columns are padded to `W`. With `N` = 1 they are those of
/// `W` separate matrices with one pattern, which share the vector lanes.
pub struct Amg<const N: usize, const W: usize> {
    levels: Vec<Level<N, W>>,
    transfers: Vec<Transfer<N, W>>,
    /// The nodes of each level, on all ranks.
    pub sizes: Vec<usize>,
    /// How much the smoother's diagonal is raised for dropped fill and for cuts between parts. It is 1 at first,
    /// which suits diffusion and central differences. Upwinding needs less.
    pub caution: f32,
    /// Whether its cycle is linear and symmetric, as MINRES needs. That suits only definite matrices, and is off at first.
    pub is_linear: bool,
    /// The last level's last node in each piece whose last unknown is known only up to a constant.
    pinned: Vec<usize>,
    /// For each level, the nodes that are all that is left of such a piece.
    collapsed: Vec<Vec<usize>>,
}

impl<const N: usize, const W: usize> Amg<N, W> {
    /// Collective. Each level pairs its nodes in so many `rounds`, one for each axis of the mesh, and
    /// merges its parts up to `part_nodes`. `is_floating` tells of each owned node whether its last
    /// unknown is known only up to a constant, as the pressure in a closed region is.
    pub fn new(
        on: &Executor,
        mut graph: Graph,
        [rounds, part_nodes]: [usize; 2],
        is_floating: impl Fn(usize) -> bool,
    ) -> Result<Self> {
        const { assert!(0 < N && N <= W, "a column holds all unknowns") };
        let (comm, mut levels, mut transfers, mut sizes) =
            (on.comm, Vec::new(), Vec::new(), Vec::new());
        let part_nodes = part_nodes.clamp(2 * MOST_DIRECT_NODES, COARSE_PART_NODES);
        loop {
            let (nodes, lists) = (comm.total(graph.owned() as u64)? as usize, graph.lists(on)?);
            let extent = match (comm.total(graph.parts.len() as u64)?, nodes) {
                (1, ..=MOST_DIRECT_NODES) => Extent::FewNodes,
                (1, _) => Extent::OnePart,
                _ => Extent::Parts,
            };
            // Pieces that do not touch never merge.
            let is_last = extent == Extent::FewNodes || sizes.last() == Some(&nodes);
            let coarser =
                (!is_last).then(|| graph.coarsened(on, &lists, rounds, part_nodes)).transpose()?;
            let ghosts = Ghosts::new(on, &graph.parts, &lists)?;
            levels.push(comm.agree(Level::new(on, graph, ghosts, extent))?);
            sizes.push(nodes);
            let Some((coarse, staged)) = coarser else {
                let (pinned, collapsed) = (Vec::new(), Vec::new());
                let mut multigrid = Self {
                    levels,
                    transfers,
                    sizes,
                    caution: 1.0,
                    is_linear: false,
                    pinned,
                    collapsed,
                };
                return multigrid.find_constants(is_floating).map(|()| multigrid);
            };
            transfers.push(Transfer::new(comm, staged, &coarse)?);
            graph = coarse;
        }
    }

    /// Collective. Follows the floating nodes down the levels, whose aggregates never join two regions.
    fn find_constants(&mut self, is_floating: impl Fn(usize) -> bool) -> Result<()> {
        let owned = 0..self.levels[0].right.len();
        let mut marks: Vec<Short<W>> =
            owned.map(|node| [f32::from(is_floating(node)); W]).collect();
        for (nth, level) in self.levels.iter().enumerate() {
            let floating = || (0..marks.len()).filter(|&node| marks[node][0] > 0.0);
            self.collapsed
                .push(floating().filter(|&node| level.pattern.row(node).len() == 1).collect());
            let Some(transfer) = self.transfers.get_mut(nth) else {
                let mut sets = DisjointSets::new(marks.len());
                for part in &level.loops.parts {
                    for node in part.clone() {
                        let others = level
                            .pattern
                            .row(node)
                            .iter()
                            .filter(|&&n| part.contains(&(n as usize)));
                        others.for_each(|&other| sets.join(node as u32, other));
                    }
                }
                let mut lasts = vec![None; marks.len()];
                floating().for_each(|node| lasts[sets.find(node as u32) as usize] = Some(node));
                self.pinned = lasts.into_iter().flatten().collect();
                break;
            };
            let mut coarse = vec![[0.0; W]; self.levels[nth + 1].right.len()];
            transfer.restrict(&level.loops, |node| marks[node], &mut coarse)?;
            marks = coarse;
        }
        Ok(())
    }

    /// The finest level's blocks, to be filled in before [`factorise`](Self::factorise).
    pub fn matrix(&mut self) -> &mut [Block<N, W>] {
        &mut self.levels[0].matrix
    }

    /// Collective. The smoother's diagonal grows by the share `shift`.
    pub fn factorise(&mut self, shift: f32) -> Result<()> {
        for (nth, transfer) in self.transfers.iter_mut().enumerate() {
            let [fine, coarse, ..] = &mut self.levels[nth..] else {
                unreachable!("a transfer joins two levels")
            };
            transfer.coarsen(&fine.loops, &fine.pattern, &fine.matrix, &mut coarse.matrix)?;
        }
        let last = self.levels.last_mut().expect("there is a level");
        for &node in &self.pinned {
            // This ties the constant down, and changes no solution of a system that has one.
            last.matrix[last.pattern.starts[node] + last.pattern.slot(node, node)][N - 1]
                [if N == 1 { W } else { N } - 1] *= 2.0;
        }
        for (level, nodes) in self.levels.iter_mut().zip(&self.collapsed) {
            for &node in nodes {
                // That unknown's terms are rounding alone. A pivot of zero gives no correction.
                let block = &mut level.matrix[level.pattern.starts[node]];
                block[N - 1] = [0.0; W];
                block.iter_mut().for_each(|column| column[N - 1] = 0.0);
            }
        }
        self.levels.iter_mut().for_each(|level| level.factorise(shift, self.caution));
        Ok(())
    }

    /// Collective. One cycle from zero, for the right-hand side at each node. Gives the solution, with ghosts.
    pub fn solve(
        &mut self,
        reducer: &mut Reducer,
        right: impl Fn(usize) -> Short<W> + Sync,
    ) -> Result<&[Short<W>]> {
        let Level { loops, right: values, .. } = &mut self.levels[0];
        loops.update(
            values,
            #[inline(always)]
            |node, value| *value = right(node),
        );
        cycle(
            &mut self.levels,
            &mut self.transfers,
            (&self.sizes, self.sizes[0]),
            (reducer, self.is_linear),
        )?;
        Ok(&self.levels[0].solution)
    }

    /// The time spent packing and waiting so far.
    pub fn timings(&self) -> Timings {
        let gathers = self.levels.iter().map(|level| level.ghosts.timings());
        gathers
            .chain(self.transfers.iter().map(Transfer::timings))
            .fold(Timings::default(), |sum, one| sum + one)
    }
}

/// Collective. One cycle from zero, on the first of `levels`, which have these `sizes`. `doubled` is the size of the
/// last level that was cycled twice, or of the finest.
fn cycle<const N: usize, const W: usize>(
    levels: &mut [Level<N, W>],
    transfers: &mut [Transfer<N, W>],
    (sizes, doubled): (&[usize], usize),
    (reducer, is_linear): (&mut Reducer, bool),
) -> Result<()> {
    let (level, below) = levels.split_first_mut().expect("there is a level");
    let Some((transfer, further)) = transfers.split_first_mut() else {
        return level.smooth(true, 1.0);
    };
    level.smooth(true, DAMPING)?;
    let Level { loops, pattern, matrix, right, solution, .. } = &*level;
    transfer.restrict(
        loops,
        #[inline(always)]
        |node| minus(right[node], pattern.row_times(node, matrix, solution)),
        &mut below[0].right,
    )?;
    let is_twice = !further.is_empty() && LEAST_SHRINKAGE * sizes[1] as f64 <= doubled as f64;
    let sizes = (&sizes[1..], if is_twice { sizes[1] } else { doubled });
    cycle(below, further, sizes, (reducer, is_linear))?;
    if is_twice {
        // A K-cycle (Notay and Vassilevski, 2008). A plain W-cycle diverges where inertia outweighs friction.
        below[0].set_aside();
        cycle(below, further, sizes, (reducer, is_linear))?;
        match is_linear {
            true => below[0].mix([(2.0 * ROOT - 1.0) / (ROOT * ROOT), 1.0 / (ROOT * ROOT)]),
            false => below[0].combine(reducer)?,
        }
    }
    let owned = below[0].right.len();
    let corrections = transfer.fetch(&mut below[0].solution[..owned])?;
    let Level { loops, ghosts, solution, .. } = level;
    ghosts.write(
        solution,
        #[inline(always)]
        |part, values| {
            for (node, value) in loops.parts[part].clone().zip(values) {
                *value = plus(*value, corrections.at(part, node));
            }
        },
    )?;
    level.smooth(false, DAMPING)
}
