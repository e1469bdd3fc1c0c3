//! How far each stage must be computed along one axis, so that a tile's own results are right.

use std::ops::Range;

use super::stages::{Pipeline, StageKind};
use crate::sides::{Ends, GhostSource};
use crate::state::StateField;

/// A tile along one axis. Its indices start at zero, so most tiles have the same span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TileSpan {
    pub cells: i64,
    pub ends: Ends,
    /// Of the halo.
    depth: i64,
}

impl TileSpan {
    pub fn new(cells: &Range<i64>, ends: Ends, depth: i64) -> Self {
        Self { cells: cells.end - cells.start, ends: ends.near(cells, depth), depth }
    }

    /// The points that the tile writes. The last cell of a bounded axis owns both of its nodes.
    pub fn owned(&self, part: StateField) -> Range<i64> {
        let is_last = self.ends.high.is_some_and(|(node, _)| node == self.cells);
        0..self.cells + i64::from(part == StateField::Nodes && is_last)
    }

    /// The points of the domain that the tile may read.
    pub fn visible(&self, part: StateField) -> Range<i64> {
        let (depth, is_node) = (self.depth, i64::from(part == StateField::Nodes));
        let end = self.ends.high.map_or(i64::MAX, |(node, _)| node + is_node);
        self.ends.low.map_or(-depth, |(node, _)| node)..end.min(self.cells + depth)
    }
}

/// A point of one of a stage's writes that takes its value from another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ghost {
    pub nth: usize,
    pub index: i64,
    pub image: GhostSource,
}

/// What one stage does along one axis.
#[derive(Clone, Debug)]
pub(super) struct StageRange {
    pub computed: Range<i64>,
    pub ghosts: Vec<Ghost>,
}

/// Works back from the results, stage by stage.
pub(super) fn reaches(stages: &Pipeline, span: TileSpan, axis: usize) -> Vec<StageRange> {
    let mut needed: Vec<Vec<Option<Range<i64>>>> =
        stages.0.iter().map(|stage| vec![None; stage.writes.len()]).collect();
    let mut reaches = Vec::new();
    for (number, stage) in stages.0.iter().enumerate().rev() {
        let mut computed = match stage.operation {
            StageKind::Store(part) => Some(span.owned(part)),
            StageKind::Limits => Some(span.owned(StateField::Cells)),
            _ => None,
        };
        if stage.operation == StageKind::StressWithImpedance {
            // A ghost row of stress takes in the impedance along y, in its ghost columns too.
            needed[number][2] = needed[number][0].clone();
        }
        let mut ghosts = Vec::new();
        for (nth, indices) in needed[number].iter().enumerate() {
            for index in indices.clone().into_iter().flatten() {
                let image = span.ends.image(stage.writes[nth][axis], index);
                ghosts.extend(image.map(|image| Ghost { nth, index, image }));
                let source = image.map_or(index, |image| image.source);
                include(&mut computed, source..source + 1);
            }
        }
        let computed = computed.expect("every stage is needed");
        for (output, offset) in &stage.reads {
            let read = computed.start + offset[axis]..computed.end + offset[axis];
            include(&mut needed[output.stage][output.nth], read);
        }
        let fits = computed.start >= -span.depth && computed.end <= span.cells + span.depth;
        assert!(fits, "the halo is too thin");
        reaches.push(StageRange { computed, ghosts });
    }
    reaches.reverse();
    reaches
}

fn include(hull: &mut Option<Range<i64>>, more: Range<i64>) {
    let old = hull.take().unwrap_or(more.clone());
    *hull = Some(old.start.min(more.start)..old.end.max(more.end));
}
