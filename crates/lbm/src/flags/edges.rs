//! The links of a modelled wall that end just past a sharp edge.

use std::f64::consts::SQRT_2;

use haloflux_core::grid::Region;
use haloflux_core::space::{difference, dot, scaled, sum};

use super::wall_links::WallLink;
use crate::setup::Problem;

/// The width of the strip along an edge, in cells. It is a slanted link's length, so that every line of cells meets it.
const WIDTH: f64 = SQRT_2;

/// Gives such `links`, which are in the order of their cells, the direction in which their wall leads away from the edge.
pub(super) fn mark(problem: &Problem, links: &mut [WallLink]) {
    let (domain, velocities) = (&problem.domain, problem.stencil.velocities());
    let is_modelled = |nth: usize| {
        problem.walls.of_solids.get(nth).is_some_and(|&kind| problem.walls.layers[kind].is_some())
    };
    let has_links = links.iter().any(|link| link.layer.is_some());
    let bodies =
        problem.bodies.all.iter().enumerate().filter(|own| has_links && is_modelled(own.0));
    for crease in bodies.flat_map(|own| own.1.creases(domain)) {
        let middle = sum(crease.start, scaled(crease.away, 0.5 * WIDTH));
        for step in 0..=crease.length.ceil() as usize {
            let near =
                sum(middle, scaled(crease.along, step as f64)).map(|along| along.floor() as i64);
            for cell in Region::single(near).grow([2; 3]).indices() {
                let Some(id) = domain.wrap(cell).map(|own| domain.id(own)) else { continue };
                let first = links.partition_point(|link| domain.id(link.cell) < id);
                for link in links[first..].iter_mut().take_while(|link| domain.id(link.cell) == id)
                {
                    let back = velocities[usize::from(link.q)]
                        .map(|along| f64::from(link.fraction) * along as f64);
                    let arm =
                        difference(difference(problem.units.center_of(cell), back), crease.start);
                    let is_on_face = dot(link.normal.map(f64::from), crease.normal) > 0.99
                        && dot(arm, crease.normal).abs() < 0.5;
                    if is_on_face
                        && (0.0..=crease.length).contains(&dot(arm, crease.along))
                        && dot(arm, crease.away).abs() < WIDTH
                    {
                        link.from_edge =
                            crease.away.map(|along| (f64::from(i8::MAX) * along) as i8);
                    }
                }
            }
        }
    }
}
