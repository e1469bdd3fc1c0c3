//! The ways to run a problem that are worth comparing.

use haloflux_core::Result;
use haloflux_core::grid::{Decomposition, Split};
use haloflux_run::{Blueprint, Outline};

use super::Setup;
use super::series::Candidate;
use crate::Lab;
use crate::machine::doublings;

/// Blocks, pencils and slabs, each along every axis.
const PATTERNS: [[usize; 3]; 6] =
    [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]];
/// Of the decompositions with the least surface.
const MOST_COMPACT: usize = 3;

/// The split of `wanted` first, then others with little surface, and the best of each pattern.
pub(crate) fn decompositions(outline: &Outline, ranks: usize, wanted: Split) -> Result<Vec<Split>> {
    let choices = Decomposition::choices(&outline.domain, ranks, outline.split(wanted))?;
    let best_of = |pattern: &[usize; 3]| {
        choices.iter().find(|split| (0..3).all(|axis| pattern[axis] == 0 || split.0[axis] == 1))
    };
    let mut splits = Vec::new();
    for split in choices.iter().take(MOST_COMPACT).chain(PATTERNS.iter().filter_map(best_of)) {
        if !splits.contains(split) {
            splits.push(*split);
        }
    }
    Ok(splits)
}

impl Lab<'_> {
    /// Collective. `setup` under each decomposition that fits its own.
    pub(crate) fn by_decomposition<'b>(
        &self,
        blueprint: &'b dyn Blueprint,
        setup: Setup,
    ) -> Result<Vec<Candidate<'b>>> {
        let outline = blueprint.outline(&self.context)?;
        let splits = decompositions(&outline, setup.ranks, setup.tuning.split)?;
        let entry = |split| Candidate::new(split, blueprint, setup.cut(split));
        Ok(splits.into_iter().map(entry).collect())
    }

    /// The job's cores, as fewer and fewer ranks with more and more threads.
    pub(crate) fn by_ranks_and_threads<'b>(
        &self,
        blueprint: &'b dyn Blueprint,
    ) -> Vec<Candidate<'b>> {
        let (per_node, start) = (self.machine.ranks_per_node(), self.setup());
        let mut merged = doublings(per_node);
        merged.extend(doublings(per_node).iter().map(|ranks| per_node / ranks));
        merged.retain(|merged| self.machine.nodes.iter().all(|node| node.len() % merged == 0));
        merged.sort_unstable();
        merged.dedup();
        let setup = |merged: usize| start.on(start.ranks / merged, start.threads * merged);
        merged.into_iter().map(|merged| Candidate::sized(blueprint, setup(merged))).collect()
    }
}
