use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{Domain, Index, Region};

use crate::{GridFields, Placement};

/// Collective. A field's components at each point, interpolated linearly between cell centres.
/// Within half a cell of a bounded side it is the nearest cell's value. Every rank gets the same
/// bits.
pub fn probe(
    comm: &dyn Comm,
    source: &dyn GridFields,
    field: usize,
    points: &[[f64; 3]],
) -> Result<Vec<Vec<f64>>> {
    let (grid, components) = (source.grid(), source.fields()[field].kind.components());
    let corners: Vec<_> =
        points.iter().map(|&point| corners(grid.domain(), source.placement(), point)).collect();
    let mut values = vec![0.0; 8 * points.len() * components];
    for (&(cell, _), values) in corners.as_flattened().iter().zip(values.chunks_mut(components)) {
        if grid.chunk().cells.contains(cell) {
            source.read_row(field, Region::single(cell), values);
        }
    }
    // Each value has one owner and is zero elsewhere, so adding the bits hands it to everyone.
    comm.all_reduce(bytemuck::cast_slice_mut(&mut values), IntOp::Sum)?;
    let interpolate = |(corners, values): (&[(Index, f64); 8], &[f64])| {
        let weighted =
            |c: usize| (0..8).map(|nth| corners[nth].1 * values[nth * components + c]).sum();
        (0..components).map(weighted).collect()
    };
    Ok(corners.iter().zip(values.chunks(8 * components)).map(interpolate).collect())
}

/// The eight cells round `point`, with their weights.
fn corners(domain: &Domain, placement: Placement, point: [f64; 3]) -> [(Index, f64); 8] {
    let along: [[(i64, f64); 2]; 3] = from_fn(|axis| {
        let cells = domain.shape()[axis] as i64;
        let position = (point[axis] - placement.origin[axis]) / placement.spacing[axis] - 0.5;
        let inside = |i: i64| {
            if domain.is_periodic(axis) { i.rem_euclid(cells) } else { i.clamp(0, cells - 1) }
        };
        let (below, weight) = (position.floor() as i64, position - position.floor());
        [(inside(below), 1.0 - weight), (inside(below.saturating_add(1)), weight)]
    });
    from_fn(|corner| {
        let picks: [_; 3] = from_fn(|axis| along[axis][corner >> axis & 1]);
        (picks.map(|pick| pick.0), picks.iter().map(|pick| pick.1).product())
    })
}
