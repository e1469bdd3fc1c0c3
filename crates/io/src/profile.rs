//! Means over the planes across an axis.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::Axis;
use haloflux_core::reduce::ExactSum;

use crate::fields::Layer;
use crate::{FieldInfo, GridFields};

/// Collective. For each layer of the finest cells across `axis`, the mean components of a field over the layer's fluid. They are
/// NaN where it has none. A mask's mean is over the whole layer. Every rank gets the same bits.
pub fn profile(
    comm: &dyn Comm,
    source: &dyn GridFields,
    field: usize,
    axis: Axis,
) -> Result<Vec<Vec<f64>>> {
    let (grids, axis) = (Layer::all(source), axis.index());
    let finest = *grids[grids.len() - 1].source.grid().domain();
    let width = source.fields()[field].kind.components();
    let mask = FieldInfo::mask_of(source.fields(), field);
    // Each layer's components, and then its area.
    let mut sums = vec![ExactSum::default(); finest.shape()[axis] * (width + 1)];
    for grid in &grids {
        let ratio = finest.shape()[0] / grid.source.grid().domain().shape()[0];
        let area = ratio.pow(finest.dimensions() as u32 - 1) as f64;
        for row in grid.boxes().into_iter().flat_map(|cells| cells.rows()) {
            let (mut values, mut hidden) = (vec![0.0; width * row.len()], vec![0.0; row.len()]);
            grid.source.read_row(field, row, &mut values);
            mask.into_iter().for_each(|mask| grid.source.read_row(mask, row, &mut hidden));
            for ((cell, values), _) in
                row.indices().zip(values.chunks(width)).zip(hidden).filter(|own| own.1 == 0.0)
            {
                for layer in
                    sums.chunks_mut(width + 1).skip(cell[axis] as usize * ratio).take(ratio)
                {
                    layer
                        .iter_mut()
                        .zip(values.iter().chain(&[1.0]))
                        .for_each(|(sum, value)| sum.add(area * value));
                }
            }
        }
    }
    let totals = ExactSum::totals_by(sums, |words| comm.all_reduce(words, IntOp::Sum))?;
    Ok(totals
        .chunks(width + 1)
        .map(|layer| layer[..width].iter().map(|sum| sum / layer[width]).collect())
        .collect())
}
