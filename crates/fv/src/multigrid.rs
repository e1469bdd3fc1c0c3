//! The levels, and the cycle over them (Brandt's full approximation scheme).

use std::ops::Range;

use haloflux_core::{Result, Timings};
use haloflux_mesh::Dual;
use haloflux_run::Context;

use crate::Cycle;
use crate::fallback::StallFallback;
use crate::level::{Level, NodeOrder, Workspace};
use crate::part::Parent;
use crate::problem::Problem;
use crate::smoothing::Smoothing;
use crate::walls::Walls;

/// A level with fewer nodes is not made.
const FEWEST_NODES: f64 = 16.0;
/// Nor is one with more than this share of the nodes above it. Parts are never fused.
const LARGEST_SHARE: f64 = 0.6;

/// Whether a level of so many `nodes` is made, below one of so many.
pub(crate) fn is_of_use(nodes: f64, above: f64) -> bool {
    (FEWEST_NODES..=LARGEST_SHARE * above).contains(&nodes)
}

pub(crate) struct FasCycle {
    /// The finest first.
    pub levels: Vec<Level>,
    /// The nodes of each on all ranks.
    pub nodes: Vec<usize>,
    pub workspace: Workspace,
    pub fallback: StallFallback,
}

impl FasCycle {
    /// Collective. Also gives the slot of each node and ghost of `dual` on the finest level.
    pub fn new(
        context: &Context,
        problem: &Problem,
        dual: Dual,
        mut walls: Walls,
    ) -> Result<(Self, Vec<u32>)> {
        let (comm, team) = (context.comm, &context.team);
        let count = |dual: &Dual| comm.total(dual.owned() as u64).map(|nodes| nodes as usize);
        let (mut levels, mut nodes, mut slots) = (Vec::new(), vec![count(&dual)?], None);
        let mut next = Some((NodeOrder::new(&dual, team), dual));
        while let Some((numbering, dual)) = next.take() {
            let mut parents = Vec::new();
            if nodes.len() < problem.most_levels {
                let (coarse, coarse_nodes) = dual.agglomerated(comm, team)?;
                let (above, total) = (nodes[levels.len()], count(&coarse)?);
                if is_of_use(total as f64, above as f64) {
                    let below = (NodeOrder::new(&coarse, team), coarse);
                    parents = family((&numbering, &dual), (&below.0, &below.1), &coarse_nodes);
                    next = Some(below);
                    nodes.push(total);
                }
            }
            let (scheme, walls) = (problem.scheme(levels.len()), std::mem::take(&mut walls));
            levels.push(Level::new(
                context,
                (problem, scheme),
                (dual, walls),
                &numbering,
                parents,
            )?);
            slots.get_or_insert(numbering.slots);
        }
        let (workspace, fallback) = (Workspace::new(context), StallFallback::default());
        Ok((Self { levels, nodes, workspace, fallback }, slots.unwrap_or_default()))
    }

    pub fn used_levels(&self) -> usize {
        self.fallback.levels(self.levels.len())
    }

    /// Collective. From the `nth` level down and back, in the cycle that follows so many `steps`.
    pub fn cycle(&mut self, nth: usize, problem: &Problem, steps: u64) -> Result<()> {
        let smoothing = Smoothing::of(problem, nth, steps);
        self.levels[nth].smooth(&self.workspace, &smoothing)?;
        let used = self.used_levels();
        let [level, coarse, ..] = &mut self.levels[nth..used] else { return Ok(()) };
        level.restrict_to(coarse, &self.workspace)?;
        for _ in 0..if problem.cycle == Cycle::W { 2 } else { 1 } {
            self.cycle(nth + 1, problem, steps)?;
        }
        let (above, below) = self.levels.split_at_mut(nth + 1);
        let share = smoothing.correction * self.fallback.damping(nth);
        above[nth].correct_from(&below[0], share, &self.workspace)
    }

    /// Collective. Forms gradients and fluxes on those of these levels that exist, down and up again.
    pub fn survey(&mut self, levels: Range<usize>) -> Result<()> {
        let down = levels.start..levels.end.min(self.levels.len());
        for nth in down.clone().chain(down.rev().skip(1)) {
            self.levels[nth].measure(&self.workspace)?;
        }
        Ok(())
    }

    /// Of its exchanges.
    pub fn timings(&self) -> Timings {
        self.levels.iter().map(Level::timings).fold(Timings::default(), |sum, more| sum + more)
    }
}

/// For each part, the parent of each node, in the order of their slots.
fn family(
    (numbering, dual): (&NodeOrder, &Dual),
    (coarse_numbering, coarse): (&NodeOrder, &Dual),
    coarse_nodes: &[u32],
) -> Vec<Vec<Parent>> {
    let parents = |(order, &start): (&Vec<usize>, &usize)| {
        let parent = |&child: &usize| {
            let parent = coarse_nodes[child] as usize;
            let share = dual.volumes[child] / coarse.volumes[parent];
            Parent { node: coarse_numbering.slots[parent] - start as u32, share }
        };
        order.iter().map(parent).collect()
    };
    numbering.orders.iter().zip(&coarse_numbering.starts).map(parents).collect()
}
