//! Tells bodies from the hollows in them.

use haloflux_core::sorting::sort_by;

use super::stl::Facet;
use super::{Bounds, Shell, cross, difference, dot};

/// Two sets of facets are compared pair by pair once there are at most so many pairs.
const MOST_PAIRS: usize = 256;

/// A shell with what comparing it needs.
struct ClosedShell {
    shell: Shell,
    bounds: Bounds,
    faces_outwards: bool,
}

/// A shell is a hollow if it lies wholly in the material of a larger one. Shells that overlap or
/// touch are all material.
pub(super) fn mark_hollows(vertices: &[[f64; 3]], shells: &mut Vec<Shell>) {
    if shells.len() < 2 {
        return;
    }
    let solid = |shell: Shell| ClosedShell {
        bounds: Bounds::of(corners(vertices, &shell).flatten()),
        faces_outwards: volume(vertices, &shell) > 0.0,
        shell,
    };
    let mut solids = Vec::from_iter(shells.drain(..).map(solid));
    // A shell then comes after all that surround it.
    sort_by(&mut solids, |one, other| one.bounds.min[0].total_cmp(&other.bounds.min[0]));
    let facets = |solid: &ClosedShell| Vec::from_iter(corners(vertices, &solid.shell));
    let mut around = Vec::<(usize, Vec<Facet>)>::new();
    for nth in 0..solids.len() {
        let ClosedShell { bounds, faces_outwards, .. } = &solids[nth];
        let own = facets(&solids[nth]);
        around.retain(|other| solids[other.0].bounds.max[0] > bounds.min[0]);
        let surrounds = |(other, outer): &&(usize, Vec<Facet>)| {
            let Bounds { min, max } = solids[*other].bounds;
            (0..3).all(|axis| min[axis] < bounds.min[axis] && bounds.max[axis] < max[axis])
                && encloses(outer, own[0][0])
                && !meet(&own, outer)
        };
        let outer = Vec::from_iter(around.iter().filter(surrounds).map(|other| &solids[other.0]));
        let depth: i64 = outer.iter().map(|other| if other.shell.is_hollow { -1 } else { 1 }).sum();
        // Two shells that cross within a body could be one hollow. They are a strut through a
        // hollow if the file has them face opposite ways, and the strut faces as the body does.
        let crosses_a_hollow = || {
            let mut opposed = solids.iter().filter(|other| other.faces_outwards != *faces_outwards);
            opposed.any(|other| overlap(bounds, &other.bounds) && meet(&own, &facets(other)))
        };
        let is_hollow =
            depth == 1 && !(outer[0].faces_outwards == *faces_outwards && crosses_a_hollow());
        solids[nth].shell.is_hollow = is_hollow;
        around.push((nth, own));
    }
    shells.extend(solids.into_iter().map(|solid| solid.shell));
}

fn overlap(one: &Bounds, other: &Bounds) -> bool {
    (0..3).all(|axis| one.min[axis] <= other.max[axis] && other.min[axis] <= one.max[axis])
}

/// Whether any facet of one set crosses or touches any of the other. The larger set is halved, and
/// each half is compared with the facets near it.
fn meet(one: &[Facet], other: &[Facet]) -> bool {
    let near = |facets: &[Facet], to: &[Facet]| {
        let bounds = Bounds::of(to.as_flattened().iter().copied());
        Vec::from_iter(facets.iter().copied().filter(|&own| overlap(&Bounds::of(own), &bounds)))
    };
    let other = near(other, one);
    let one = near(one, &other);
    let (mut more, fewer) = if one.len() > other.len() { (one, other) } else { (other, one) };
    if more.len() * fewer.len() <= MOST_PAIRS {
        return more.iter().any(|a| fewer.iter().any(|b| pierces(a, b) || pierces(b, a)));
    }
    let middle = |facet: &Facet| Bounds::of(*facet).center();
    let edges = Bounds::of(more.iter().map(middle)).edges();
    let axis = (0..3).max_by(|&a, &b| edges[a].total_cmp(&edges[b])).unwrap_or(0);
    let half = more.len() / 2;
    more.select_nth_unstable_by(half, |a, b| middle(a)[axis].total_cmp(&middle(b)[axis]));
    meet(&more[..half], &fewer) || meet(&more[half..], &fewer)
}

/// Whether an edge of one facet passes through the other, or ends on it.
fn pierces(one: &Facet, other: &Facet) -> bool {
    let normal = cross(difference(other[1], other[0]), difference(other[2], other[0]));
    let heights = one.map(|corner| dot(normal, difference(corner, other[0])));
    [[0, 1], [1, 2], [2, 0]].into_iter().any(|[from, to]| {
        let [a, b, c] = other.map(|corner| difference(corner, one[from]));
        let turns = || {
            [[a, b], [b, c], [c, a]].map(|[p, q]| dot(difference(one[to], one[from]), cross(p, q)))
        };
        heights[from] * heights[to] <= 0.0
            && heights[from] != heights[to]
            && (turns().iter().all(|&turn| turn >= 0.0) || turns().iter().all(|&turn| turn <= 0.0))
    })
}

/// By the crossings of a ray along x. Both triangles of an edge judge it by the same arithmetic.
fn encloses(facets: &[Facet], point: [f64; 3]) -> bool {
    let is_crossed = |corners: &&Facet| {
        let [a, b, c] = corners.map(|corner| difference(corner, point));
        let passes = |from: [f64; 3], to: [f64; 3]| {
            from[2] <= 0.0 && to[2] > 0.0 && cross(from, to)[0] > 0.0
        };
        let passed = [[a, b], [b, c], [c, a]]
            .into_iter()
            .filter(|&[one, other]| passes(one, other) || passes(other, one));
        let normal = || cross(difference(b, a), difference(c, a));
        passed.count() % 2 == 1 && dot(normal(), a) * normal()[0] > 0.0
    };
    facets.iter().filter(is_crossed).count() % 2 == 1
}

pub(super) fn corners<'a>(
    vertices: &'a [[f64; 3]],
    shell: &'a Shell,
) -> impl Iterator<Item = [[f64; 3]; 3]> + Clone + 'a {
    shell.triangles.iter().map(|triangle| triangle.map(|vertex| vertices[vertex as usize]))
}

/// It is negative if the triangles face inwards.
pub(super) fn volume(vertices: &[[f64; 3]], shell: &Shell) -> f64 {
    let apex = vertices[shell.triangles[0][0] as usize];
    let sixfold = |corners: [[f64; 3]; 3]| {
        let [a, b, c] = corners.map(|corner| difference(corner, apex));
        dot(a, cross(b, c))
    };
    corners(vertices, shell).map(sixfold).sum::<f64>() / 6.0
}
