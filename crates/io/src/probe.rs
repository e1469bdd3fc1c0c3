use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::grid::{Domain, Index, Region};

use crate::fields::Layer;
use crate::{FieldInfo, FieldKind, GridFields, Placement};

/// Collective. A field's components at each point, interpolated linearly between cell centres.
/// Within half a cell of a bounded side it is the nearest cell's value. Next to a solid, a scalar
/// comes from the fluid cells alone. In a refined grid it comes from the finest level there. Every rank gets the same bits.
pub fn probe(
    comm: &dyn Comm,
    source: &dyn GridFields,
    field: usize,
    points: &[[f64; 3]],
) -> Result<Vec<Vec<f64>>> {
    let layers = Layer::all(source);
    let layer_of = |point: &[f64; 3]| {
        let holds = |Layer { source, .. }: &Layer| {
            let (grid, placement) = (source.grid(), source.placement());
            let cell = |axis: usize| {
                (placement.cells_to(axis, point[axis]) as i64)
                    .clamp(0, grid.domain().region().hi[axis] - 1)
            };
            grid.decomposition().window().contains(from_fn(cell))
        };
        layers.iter().rposition(holds).unwrap_or(0)
    };
    let (homes, mut values) =
        (Vec::from_iter(points.iter().map(layer_of)), vec![Vec::new(); points.len()]);
    for (nth, layer) in layers.iter().enumerate().filter(|own| homes.contains(&own.0)) {
        let own = Vec::from_iter((0..points.len()).filter(|&point| homes[point] == nth));
        let found =
            in_layer(comm, layer, field, &Vec::from_iter(own.iter().map(|&point| points[point])))?;
        own.into_iter().zip(found).for_each(|(point, found)| values[point] = found);
    }
    Ok(values)
}

/// Collective.
fn in_layer(
    comm: &dyn Comm,
    layer: &Layer,
    field: usize,
    points: &[[f64; 3]],
) -> Result<Vec<Vec<f64>>> {
    let source = layer.source;
    let kind = source.fields()[field].kind;
    let mut corners: Vec<_> = points.iter().map(|&point| shown_corners(layer, point)).collect();
    let mask = FieldInfo::mask_of(source.fields(), field);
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

/// The corners round a point that a layer shows. If some are on another level, those of the next cells inwards, from which it is extrapolated.
fn shown_corners(layer: &Layer, point: [f64; 3]) -> ProbeCorners {
    let (domain, placement) = (layer.source.grid().domain(), layer.source.placement());
    let shifts = Region::single([0; 3]).grow([1; 3]).indices();
    let all = shifts.map(|shift| {
        (shift.map(i64::abs).iter().sum::<i64>(), corners(domain, placement, point, shift))
    });
    let shown =
        all.filter(|own| own.1.iter().all(|corner| layer.shows(corner.0))).min_by_key(|own| own.0);
    shown.map_or_else(|| corners(domain, placement, point, [0; 3]), |own| own.1)
}

/// The eight cells round `point`, or those that lie a `shift` away, with their weights.
fn corners(domain: &Domain, placement: Placement, point: [f64; 3], shift: Index) -> ProbeCorners {
    let along: [[(i64, f64); 2]; 3] = from_fn(|axis| {
        let cells = domain.shape()[axis] as i64;
        let position = placement.cells_to(axis, point[axis]) - 0.5;
        let inside = |i: i64| {
            if domain.is_periodic(axis) { i.rem_euclid(cells) } else { i.clamp(0, cells - 1) }
        };
        let (below, weight) = (
            (position.floor() as i64).saturating_add(shift[axis]),
            position - position.floor() - shift[axis] as f64,
        );
        [(inside(below), 1.0 - weight), (inside(below.saturating_add(1)), weight)]
    });
    from_fn(|corner| {
        let picks: [_; 3] = from_fn(|axis| along[axis][corner >> axis & 1]);
        (picks.map(|pick| pick.0), picks.iter().map(|pick| pick.1).product())
    })
}
