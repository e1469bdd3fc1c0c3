//! How far each stage must be computed along one axis, so that a tile's own results are right.

use std::ops::Range;

use haloflux_core::grid::{Domain, Staggering};

use super::placing::{Beyond, Ends, Image};
use super::stages::{Role, Stage};

/// The farthest that any stage may reach beyond a tile.
pub(super) const FARTHEST: i64 = 16;

/// A tile along one axis. Its indices start at zero, so most tiles have the same span.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TileSpan {
    pub axis: usize,
    pub cells: i64,
    /// The sides that are within reach.
    pub ends: Ends,
}

impl TileSpan {
    pub fn new(domain: &Domain, axis: usize, cells: Range<i64>) -> Self {
        let is_bounded = axis < domain.dimensions() && !domain.is_periodic(axis);
        let seen = cells.start - FARTHEST..=cells.end + FARTHEST;
        let near = |node| (is_bounded && seen.contains(&node)).then_some(node - cells.start);
        let ends = [0, domain.shape()[axis] as i64].map(near);
        Self { axis, cells: cells.end - cells.start, ends }
    }

    /// The points that the tile writes. The last cell of a bounded axis owns both of its nodes.
    pub fn owned(&self, staggering: Staggering) -> Range<i64> {
        let is_last = self.ends[1] == Some(self.cells);
        0..self.cells + i64::from(staggering.is_shifted(self.axis) && is_last)
    }
}

/// A point of one of a stage's writes that takes its value from another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ghost {
    pub nth: usize,
    pub index: i64,
    pub image: Image,
}

/// What one stage does along one axis. It is empty if nothing reads the stage.
#[derive(Clone, Debug, Default)]
pub(super) struct StageRange {
    pub computed: Range<i64>,
    pub ghosts: Vec<Ghost>,
    /// The hull of those points, and of all that the stage reads.
    pub touched: Range<i64>,
}

/// Works back from the results, stage by stage. `fields` has the staggering of each field.
pub(super) fn reaches(stages: &[Stage], fields: &[Staggering], span: TileSpan) -> Vec<StageRange> {
    let mut needed = Vec::from_iter(stages.iter().map(|stage| vec![0..0; stage.writes.len()]));
    let mut reaches = Vec::new();
    for (number, stage) in stages.iter().enumerate().rev() {
        let mut own = StageRange::default();
        match stage.role {
            Role::Store { field } => own.computed = span.owned(fields[field]),
            _ if stage.writes.is_empty() => own.computed = span.owned(Staggering::Cell),
            _ => {}
        }
        // What is added beyond one side is needed in the ghosts of the other axes too.
        for (nth, placing) in stage.writes.iter().enumerate() {
            for rule in placing.beyond {
                if let Beyond::NearestPlus(other) = rule {
                    let indices = needed[number][nth].clone();
                    include(&mut needed[number][other], indices);
                }
            }
        }
        for (nth, indices) in needed[number].iter().enumerate() {
            for index in indices.clone() {
                let image = stage.writes[nth].image(span.axis, span.ends, index);
                own.ghosts.extend(image.map(|image| Ghost { nth, index, image }));
                let source = image.map_or(index, |image| image.source);
                include(&mut own.computed, source..source + 1);
            }
            include(&mut own.touched, indices.clone());
        }
        include(&mut own.touched, own.computed.clone());
        for read in &stage.reads {
            let offset = read.offset[span.axis];
            let indices = own.computed.start + offset..own.computed.end + offset;
            include(&mut own.touched, indices.clone());
            include(&mut needed[read.quantity.stage][read.quantity.nth], indices);
        }
        reaches.push(own);
    }
    reaches.reverse();
    reaches
}

/// Widens `hull` to hold `more`. Either may be empty.
pub(super) fn include(hull: &mut Range<i64>, more: Range<i64>) {
    if hull.is_empty() {
        *hull = more;
    } else if !more.is_empty() {
        *hull = hull.start.min(more.start)..hull.end.max(more.end);
    }
}
