use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{Domain, Index, Region};

use crate::{FieldKind, GridFields, Placement};

/// Collective. A field's components at each point, interpolated linearly between cell centres.
/// Within half a cell of a bounded side it is the nearest cell's value. Next to a solid, a scalar
/// comes from the fluid cells alone. Every rank gets the same bits.
pub fn probe(
    comm: &dyn Comm,
    source: &dyn GridFields,
    field: usize,
    points: &[[f64; 3]],
) -> Result<Vec<Vec<f64>>> {
    let (domain, kind) = (source.grid().domain(), source.fields()[field].kind);
    let mut corners: Vec<_> =
        points.iter().map(|&point| corners(domain, source.placement(), point)).collect();
    let mask = source.fields().iter().position(|info| info.kind == FieldKind::Mask);
    if let Some(mask) = mask.filter(|_| kind == FieldKind::Scalar) {
        let solids = at_corners(comm, source, mask, &corners)?;
        for (corners, solids) in corners.iter_mut().zip(solids.chunks(8)) {
            leave_out(corners, solids);
        }
    }
    let (values, components) = (at_corners(comm, source, field, &corners)?, kind.components());
    let interpolate = |(corners, values): (&ProbeCorners, &[f64])| {
        let weighted =
            |c: usize| (0..8).map(|nth| corners[nth].1 * values[nth * components + c]).sum();
        (0..components).map(weighted).collect()
    };
    Ok(corners.iter().zip(values.chunks(8 * components)).map(interpolate).collect())
}

type ProbeCorners = [(Index, f64); 8];

/// Collective.
fn at_corners(
    comm: &dyn Comm,
    source: &dyn GridFields,
    field: usize,
    corners: &[ProbeCorners],
) -> Result<Vec<f64>> {
    let components = source.fields()[field].kind.components();
    let mut values = vec![0.0; 8 * corners.len() * components];
    for (&(cell, _), values) in corners.as_flattened().iter().zip(values.chunks_mut(components)) {
        if source.grid().chunk().cells.contains(cell) {
            source.read_row(field, Region::single(cell), values);
        }
    }
    // Each value has one owner and is zero elsewhere, so adding the bits hands it to everyone.
    comm.all_reduce(bytemuck::cast_slice_mut(&mut values), IntOp::Sum)?;
    Ok(values)
}

/// Gives the weight of the solid corners to the others, if those have any.
fn leave_out(corners: &mut ProbeCorners, solids: &[f64]) {
    let fluid: f64 =
        corners.iter().zip(solids).map(|(corner, solid)| corner.1 * (1.0 - solid)).sum();
    if fluid > 0.0 && solids.contains(&1.0) {
        for (corner, solid) in corners.iter_mut().zip(solids) {
            corner.1 *= (1.0 - solid) / fluid;
        }
    }
}

/// The eight cells round `point`, with their weights.
fn corners(domain: &Domain, placement: Placement, point: [f64; 3]) -> ProbeCorners {
    let along: [[(i64, f64); 2]; 3] = from_fn(|axis| {
        let cells = domain.shape()[axis] as i64;
        let position = placement.cells_to(axis, point[axis]) - 0.5;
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
