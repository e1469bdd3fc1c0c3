//! The directions of drag, lift and side force, where a case does not give them.

use std::array::from_fn;

use haloflux_core::space::{cross, difference, dot, length, scaled};
use haloflux_core::{Error, Result};
use haloflux_input::values::{vector, vector_if_given};
use haloflux_input::{Scene, SideKind};

use super::config::Forces;
use crate::loads::side_axis;

/// Which way is up, by the first of these signs that the case has.
fn inferred_up(scene: &Scene, drag: [f64; 3]) -> [f64; 3] {
    let weight = across(scene.force, drag);
    let against_weight =
        (length(weight) > LEAST_WEIGHT * length(scene.force)).then(|| scaled(weight, -1.0));
    if scene.dimensions == 2 {
        return against_weight.unwrap_or(basis(usize::from(drag[1].abs() < ALIGNED)));
    }
    let along = (0..3).max_by(|&a, &b| drag[a].abs().total_cmp(&drag[b].abs())).unwrap_or(0);
    let [one, other] = [(along + 1) % 3, (along + 2) % 3];
    let only = |holds: &dyn Fn(usize, usize) -> bool| match (holds(one, other), holds(other, one)) {
        (true, false) => Some(one),
        (false, true) => Some(other),
        _ => None,
    };
    let square_to = |span: usize| {
        let up = side_axis(drag, basis(span));
        if dot(up, weight) > 0.0 && against_weight.is_some() { scaled(up, -1.0) } else { up }
    };
    let edges = scene.body.map_or([0.0; 3], |body| body.intersect(&scene.domain).edges());
    let is_slender = |axis: usize, other: usize| edges[axis] < THIN * edges[other];
    let is_flat = |axis, other| is_slender(axis, other) && is_slender(axis, along);
    let ground = |axis: usize| scene.rests_on(axis, SideKind::Wall);
    let off_ground = |axis| scaled(basis(axis), if ground(axis) == Some(1) { -1.0 } else { 1.0 });
    let is_usual = length(cross(scene.usual_up, drag)) > (1.0 - ALIGNED * ALIGNED).sqrt();
    (only(&|axis, _| scene.is_span(axis)).map(square_to))
        .or(against_weight)
        .or(only(&|axis, _| drag[axis].abs() > LEAST_INCIDENCE).map(basis))
        .or(only(&|axis, _| scene.is_halved(axis)).map(square_to))
        .or(only(&is_flat).map(basis))
        .or(only(&|axis, _| ground(axis).is_some()).map(off_ground))
        .or(only(&is_slender).map(basis))
        .or(only(&|axis, _| scene.repeats(axis)).map(square_to))
        .unwrap_or(if is_usual { scene.usual_up } else { basis(one.max(other)) })
}

/// A unit vector with a greater component along an axis runs along that axis: within 26°.
const ALIGNED: f64 = 0.9;

/// A smaller component of the stream's direction is the mesh's error, and no incidence: 0.06°.
const LEAST_INCIDENCE: f64 = 1e-3;

/// A force with a smaller share across the stream drives the flow, and is no weight.
const LEAST_WEIGHT: f64 = 0.1;

/// A body is thin along an axis on which it has less than this share of its extent along another.
const THIN: f64 = 0.5;

impl Forces {
    /// The unit vectors of drag, lift and side force.
    pub fn axes(&self, scene: &Scene) -> Result<[[f64; 3]; 3]> {
        let dimensions = scene.dimensions;
        let unit = |key: &str, vector: [f64; 3], least: f64| match length(vector) {
            size if size > least && size.is_finite() => Ok(vector.map(|along| along / size + 0.0)),
            _ => {
                Err(Error::setting(key, "a direction is not zero, and lift is not along the drag"))
            }
        };
        let stream = scene.stream.filter(|&stream| length(stream).is_normal());
        let drag = vector_if_given("forces.drag", &self.drag, dimensions)?.or(stream);
        let drag = unit("forces.drag", drag.unwrap_or(basis(0)), 0.0)?;
        let (key, up) = match (&self.lift, &self.up) {
            (Some(lift), _) => ("forces.lift", vector("forces.lift", lift, dimensions)?),
            (None, Some(up)) => ("forces.up", up.vector("forces.up", dimensions)?),
            (None, None) => ("forces.up", inferred_up(scene, drag)),
        };
        let lift = unit(key, across(up, drag), 1e-9 * length(up))?;
        Ok([drag, lift, side_axis(drag, lift)])
    }
}

fn basis(axis: usize) -> [f64; 3] {
    from_fn(|nth| f64::from(nth == axis))
}

/// `vector` less its part along a unit vector.
fn across(vector: [f64; 3], unit: [f64; 3]) -> [f64; 3] {
    difference(vector, scaled(unit, dot(vector, unit)))
}

#[cfg(test)]
mod tests {
    use haloflux_core::space::Bounds;

    use super::*;

    /// The lift of a body with these edges, whose low corner is at `min` in a cube 10 wide.
    fn lift(min: [f64; 3], edges: [f64; 3], change: impl Fn(&mut Scene)) -> [f64; 3] {
        let mut scene = Scene::new(3, Bounds { min: [0.0; 3], max: [10.0; 3] });
        scene.body = Some(Bounds { min, max: from_fn(|axis| min[axis] + edges[axis]) });
        change(&mut scene);
        Forces::default().axes(&scene).unwrap()[1]
    }

    #[test]
    fn up_is_what_the_case_shows() {
        let ([x, y, z], free, cube) = ([0, 1, 2].map(basis), [4.0; 3], [1.0; 3]);
        assert_eq!(lift(free, cube, |_| ()), y);
        assert_eq!(lift(free, cube, |scene| scene.stream = Some(y)), z);
        assert_eq!(lift(free, cube, |scene| scene.force = [0.0, 0.0, -9.8]), z);
        assert_eq!(lift(free, cube, |scene| scene.force = [3.0, 0.0, 0.0]), y);
        assert!(lift(free, cube, |scene| scene.stream = Some([1.0, 0.0, -0.1]))[2] > 0.99);
        assert_eq!(lift(free, [1.0, 3.0, 0.1], |_| ()), z, "a wing");
        assert_eq!(lift([4.0, 0.0, 4.0], [1.0, 10.0, 1.0], |_| ()), z, "a span");
        assert_eq!(lift([4.0, 0.0, 4.0], [1.0, 10.0, 1.0], |scene| scene.stream = Some(z)), x);
        let standing = |kind| lift([4.0, 4.0, 0.0], [1.0, 1.0, 3.0], |s| s.sides[2][0] = kind);
        assert_eq!([SideKind::Wall, SideKind::Mirror].map(standing), [z, y]);
    }
}
