//! Incomplete LU factors of the blocks that join the nodes of one part.

use std::ops::Range;

use haloflux_core::simd::{Kernel, Simd, prefetch};

use super::block::{
    Block, Short, diagonal_of, each, inverse, minus, plus, product, scaled, streamed,
};
use super::graph::Graph;

const ABSENT: u32 = u32::MAX;
/// The matrix is fetched so many blocks ahead, which is about two rows.
const FACTORISING_AHEAD: usize = 32;
/// So much of the size of the dropped fill is added to the diagonal (Wittum, 1989). Without it the
/// factors are unstable on flat cells.
const COMPENSATION: f32 = 0.7;
/// Parts are smoothed at once, and would overshoot where they meet. The diagonal grows by this
/// times the share of a node's bonds that are cut.
const CUT_SHIFT: f32 = 0.55;

/// The factors lie in the order in which a solve reads them: the rows of L from the first, and then
/// those of U from the last, each followed by the inverse of its diagonal.
pub(super) struct Factors {
    lower: Vec<Range<u32>>,
    /// The diagonal is at the end of each range, and not in it.
    upper: Vec<Range<u32>>,
    columns: Vec<u16>,
    /// The place of each block among those of the part's rows, unless it is fill.
    sources: Vec<u32>,
    /// The share of each node's bonds that lead out of the part.
    cuts: Vec<f32>,
    is_complete: bool,
}

/// Makes the factors from the blocks of the part's rows.
pub(super) struct Factorisation<'a, const N: usize, const W: usize> {
    pub layout: &'a Factors,
    pub matrix: &'a [Block<N, W>],
    /// Unless they are complete, the diagonal grows by this share.
    pub shift: f32,
    /// The share that is used of the compensation and of the shift at cuts.
    pub caution: f32,
    pub factors: &'a mut [Block<N, W>],
}

impl<const N: usize, const W: usize> Kernel for Factorisation<'_, N, W> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        self.layout.factorise(simd, self.matrix, [self.shift, self.caution], self.factors);
    }
}

fn places(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Factors {
    /// Without fill, or if `is_complete` with all of it.
    pub fn new(graph: &Graph, nodes: Range<usize>, is_complete: bool) -> Self {
        let pattern = &graph.pattern;
        let entries = |row: usize| {
            let blocks =
                pattern.row(row).iter().zip(pattern.starts[row] - pattern.starts[nodes.start]..);
            // Sized at once: threads that grow many small lists wait for each other in the allocator.
            let mut inner = Vec::with_capacity(pattern.row(row).len());
            let within = blocks.filter(|(column, _)| nodes.contains(&(**column as usize)));
            inner.extend(
                within.map(|(&column, place)| (column as usize - nodes.start, place as u32)),
            );
            let source =
                |column| inner.iter().find(|own| own.0 == column).map_or(ABSENT, |own| own.1);
            if is_complete {
                (0..nodes.len()).map(|column| (column, source(column))).collect()
            } else {
                inner
            }
        };
        let rows: Vec<Vec<(usize, u32)>> = nodes.clone().map(entries).collect();
        let (mut columns, mut sources) = (Vec::new(), Vec::new());
        let mut append = |entries: &mut dyn Iterator<Item = &(usize, u32)>| {
            let start = columns.len() as u32;
            entries.for_each(|&(column, source)| {
                columns.push(column as u16);
                sources.push(source);
            });
            start..columns.len() as u32
        };
        let lower = (0..rows.len())
            .map(|row| append(&mut rows[row].iter().filter(|own| own.0 < row)))
            .collect();
        let mut upper = Vec::from_iter((0..rows.len()).rev().map(|row| {
            let all = append(&mut rows[row].iter().rev().filter(|own| own.0 >= row));
            all.start..all.end - 1
        }));
        upper.reverse();
        let cut = |node: usize| {
            let bonds = || graph.bonds_of(node).filter(|bond| bond.0 != node);
            let cut: f64 = bonds().filter(|bond| !nodes.contains(&bond.0)).map(|bond| bond.1).sum();
            if cut > 0.0 { (cut / bonds().map(|bond| bond.1).sum::<f64>()) as f32 } else { 0.0 }
        };
        Self { lower, upper, columns, sources, cuts: nodes.clone().map(cut).collect(), is_complete }
    }

    pub fn blocks(&self) -> usize {
        self.columns.len()
    }

    #[inline(always)]
    fn factorise<S: Simd, const N: usize, const W: usize>(
        &self,
        simd: S,
        matrix: &[Block<N, W>],
        [shift, caution]: [f32; 2],
        factors: &mut [Block<N, W>],
    ) {
        let shift = if self.is_complete { 0.0 } else { shift };
        // The row that is being eliminated, and the place of each column in it. Fill goes to place 0,
        // because a branch on it would be mispredicted half of the time.
        let (mut row, mut marks) = (Vec::new(), vec![0; self.lower.len()]);
        for ((lower, upper), cut) in self.lower.iter().zip(&self.upper).zip(&self.cuts) {
            let (lower, upper) = (places(lower), upper.start as usize..upper.end as usize + 1);
            row.clear();
            row.push([[0.0; W]; N]);
            for place in lower.clone().chain(upper.clone()) {
                prefetch(
                    matrix
                        .as_ptr()
                        .wrapping_add(self.sources[place] as usize)
                        .wrapping_add(FACTORISING_AHEAD),
                );
                marks[usize::from(self.columns[place])] = row.len() as u32;
                row.push(
                    matrix.get(self.sources[place] as usize).copied().unwrap_or([[0.0; W]; N]),
                );
            }
            let (diagonal, mut dropped) = (row.len() - 1, [0.0; W]);
            let added = scaled(diagonal_of(&row[diagonal]), shift + caution * CUT_SHIFT * cut);
            for (nth, place) in (1..).zip(lower.clone()) {
                let earlier = &self.upper[usize::from(self.columns[place])];
                let multiplier = product(simd, &row[nth], &factors[earlier.end as usize]);
                factors[place] = multiplier;
                for (block, &column) in
                    factors[places(earlier)].iter().zip(&self.columns[places(earlier)])
                {
                    let (change, mark) =
                        (product(simd, &multiplier, block), marks[usize::from(column)]);
                    for (column, change) in row[mark as usize].iter_mut().zip(change) {
                        *column = minus(*column, change);
                    }
                    let (sizes, share) = (
                        diagonal_of(&change),
                        [0.0, caution * COMPENSATION][usize::from(mark == 0)],
                    );
                    dropped = plus(dropped, each(|row| sizes[row].abs() * share));
                }
            }
            let added = plus(added, dropped);
            (0..if N == 1 { W } else { N })
                .for_each(|nth| row[diagonal][nth.min(N - 1)][nth] += added[nth]);
            row[diagonal] = inverse(&row[diagonal]);
            factors[upper.clone()].copy_from_slice(&row[1 + lower.len()..]);
            lower.chain(upper).for_each(|place| marks[usize::from(self.columns[place])] = 0);
        }
    }

    /// In place.
    #[inline(always)]
    pub fn solve<const N: usize, const W: usize>(
        &self,
        factors: &[Block<N, W>],
        values: &mut [Short<W>],
    ) {
        for (row, lower) in self.lower.iter().enumerate() {
            values[row] = self.reduced(factors, places(lower), values, row);
        }
        for (row, upper) in self.upper.iter().enumerate().rev() {
            values[row] = streamed(
                &factors[upper.end as usize],
                &self.reduced(factors, places(upper), values, row),
            );
        }
    }

    #[inline(always)]
    fn reduced<const N: usize, const W: usize>(
        &self,
        factors: &[Block<N, W>],
        places: Range<usize>,
        values: &[Short<W>],
        row: usize,
    ) -> Short<W> {
        let mut rest = values[row];
        for (block, &column) in factors[places.clone()].iter().zip(&self.columns[places]) {
            rest = minus(rest, streamed(block, &values[usize::from(column)]));
        }
        rest
    }
}
