//! A block sparse matrix in double precision.

use std::ops::Range;

use haloflux_core::simd::Four;
use haloflux_core::team::Shares;
use haloflux_core::{Pages, Result};
use haloflux_numerics::krylov::NodeValue;
use haloflux_numerics::sparse::Pattern;

use crate::node::times;

/// Each column of the blocks has an array of its own. A core reads several streams at once up to
/// half as fast again as one.
pub(crate) struct Matrix<const N: usize> {
    values: Pages<Four>,
    stride: usize,
}

/// Lends the tasks of a loop their own blocks.
pub(crate) struct Writer<'a, const N: usize>(Vec<Shares<'a, Four>>);

impl<const N: usize> Matrix<N> {
    pub fn new(pattern: &Pattern) -> Result<Self> {
        // The streams keep off each other's sets in the cache.
        let stride = pattern.columns.len().next_multiple_of(128) + 34;
        Ok(Self { values: Pages::zeroed(N * stride)?, stride })
    }

    /// For tasks that write these `spans` of blocks.
    pub fn writer(&mut self, spans: impl Iterator<Item = Range<usize>> + Clone) -> Writer<'_, N> {
        let columns = self.values.chunks_mut(self.stride);
        Writer(columns.map(|column| Shares::new(column, spans.clone())).collect())
    }

    /// Some `rows` times `vector`, each times its weights.
    #[inline(always)]
    pub fn times(
        &self,
        pattern: &Pattern,
        rows: Range<usize>,
        [vector, weights]: [&[Four]; 2],
        product: &mut [Four],
    ) {
        for (row, value) in rows.zip(product) {
            let (columns, start) = (pattern.row(row), pattern.starts[row]);
            let stream = |nth: usize| &self.values[nth * self.stride + start..][..columns.len()];
            let (streams, mut sum) =
                ([stream(0), stream(1), stream(2), stream(N - 1)], Four::default());
            for (place, &column) in columns.iter().enumerate() {
                pattern.fetch_ahead(start + place, vector);
                let term =
                    |nth: usize| streams[nth][place].multiple(vector[column as usize].0[nth]);
                sum = sum + (term(0) + term(1) + if N == 4 { term(2) + term(3) } else { term(2) });
            }
            *value = times(sum, weights[row]);
        }
    }
}

impl<const N: usize> Writer<'_, N> {
    #[inline(always)]
    pub fn write(&self, task: usize, blocks: &[[Four; N]]) {
        for (nth, column) in self.0.iter().enumerate() {
            column.take(task).iter_mut().zip(blocks).for_each(|(value, block)| *value = block[nth]);
        }
    }
}
