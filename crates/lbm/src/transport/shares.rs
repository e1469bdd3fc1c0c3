//! The cells that a local source covers.

use haloflux_core::grid::{Index, Region};
use haloflux_core::space::{Bounds, sum};
use haloflux_run::scalars::SourceRegion;

use crate::flags::Faces;
use crate::setup::Problem;

/// A cell is sampled at so many points along each axis.
const SAMPLES: usize = 4;

/// Each cell of the fluid that lies in a `region`, with the share of it that does.
pub(super) fn shares_in<'a>(
    problem: &'a Problem,
    faces: &'a Faces,
    region: &'a SourceRegion,
) -> impl Iterator<Item = (Index, f64)> + 'a {
    let (units, domain) = (&problem.units, &problem.domain);
    let bounds = match *region {
        SourceRegion::Box(bounds) => bounds,
        SourceRegion::Sphere(center, radius) => Bounds::of([center]).widened(radius),
        SourceRegion::Named(_) => Bounds::of([[0.0; 3]]),
    };
    let [min, max] = [bounds.min, bounds.max]
        .map(|corner| units.in_cells(corner).map(|along| along.clamp(-1e15, 1e15).floor() as i64));
    let near = Region { lo: min, hi: max }.grow([1; 3]);
    let points = Region::from_shape(domain.ratios(SAMPLES as i64).map(|count| count as usize));
    let share = move |cell: Index| {
        let offset = |point: Index| {
            [0, 1, 2].map(|axis| {
                if axis < units.dimensions {
                    (point[axis] as f64 + 0.5) / SAMPLES as f64 - 0.5
                } else {
                    0.0
                }
            })
        };
        let within = points.indices().filter(|&point| {
            region.contains(units.in_case(sum(units.center_of(cell), offset(point))))
        });
        (cell, within.count() as f64 / points.len() as f64)
    };
    let fluid = faces.runs.entries.iter().filter(|run| run.medium == 0);
    fluid
        .flat_map(move |run| run.cells.intersect(&near).indices())
        .map(share)
        .filter(|own| own.1 > 0.0)
}
