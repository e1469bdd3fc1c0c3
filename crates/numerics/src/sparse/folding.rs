//! The matrix of a periodic mesh, in which several blocks of a row stand for one node.

use std::ops::Range;

use super::Pattern;

/// Adds up the blocks of a row that have the same column, once each is turned to that node's own axes.
pub struct Folding {
    /// The place of each block's sum.
    targets: Vec<u32>,
    /// The blocks whose columns are of a turned copy of their node, rising, with that rotation by rows.
    turns: Vec<(usize, [[f64; 3]; 3])>,
}

impl Folding {
    /// Merges each run of equal columns in `pattern`, and in its `bonds`. Turned copies and a node's own have no bond.
    /// `own` gives the column of each row's own node.
    pub fn new(
        pattern: &mut Pattern,
        bonds: &mut Vec<f32>,
        own: impl Fn(usize) -> u32,
        turns: Vec<(usize, [[f64; 3]; 3])>,
    ) -> Self {
        let (unfolded, mut all) = (std::mem::take(pattern), std::mem::take(bonds));
        turns.iter().for_each(|turn| all[turn.0] = 0.0);
        let mut targets = Vec::with_capacity(all.len());
        for row in 0..unfolded.starts.len() - 1 {
            for alike in unfolded.row(row).chunk_by(u32::eq) {
                let bond: f32 = all[targets.len()..][..alike.len()].iter().sum();
                targets.extend(alike.iter().map(|_| bonds.len() as u32));
                bonds.push(if alike[0] == own(row) { 0.0 } else { bond });
            }
            pattern.push(unfolded.row(row).chunk_by(u32::eq).map(|alike| alike[0]));
        }
        Self { targets, turns }
    }

    /// Where the blocks of some whole rows go.
    pub fn span(&self, blocks: &Range<usize>) -> Range<usize> {
        let first = |place: usize| {
            self.targets
                .get(place)
                .map_or(self.targets.last().map_or(0, |last| last + 1), |&own| own)
                as usize
        };
        first(blocks.start)..first(blocks.end)
    }

    /// Writes the sums of those `blocks`. A block is by columns, each of `width` values, and some columns are of a `vector`.
    pub fn fold(
        &self,
        blocks: Range<usize>,
        unfolded: &mut [f32],
        folded: &mut [f32],
        (width, vector): (usize, Range<usize>),
    ) {
        let (size, first) = (unfolded.len() / blocks.len().max(1), self.span(&blocks).start);
        let turns = &self.turns[self.turns.partition_point(|turn| turn.0 < blocks.start)..];
        for (place, rotation) in turns.iter().take_while(|turn| turn.0 < blocks.end) {
            let columns = &mut unfolded[(place - blocks.start) * size..]
                [vector.start * width..vector.end * width];
            let old = columns.to_vec();
            for (nth, value) in columns.iter_mut().enumerate() {
                *value = (0..vector.len())
                    .map(|axis| {
                        old[axis * width + nth % width] * rotation[axis][nth / width] as f32
                    })
                    .sum();
            }
        }
        folded.fill(0.0);
        for (block, &target) in unfolded.chunks_exact(size.max(1)).zip(&self.targets[blocks]) {
            folded[(target as usize - first) * size..]
                .iter_mut()
                .zip(block)
                .for_each(|(sum, value)| *sum += value);
        }
    }
}
