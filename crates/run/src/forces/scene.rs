//! What a case shows of its stream and its body, and the directions that follow from that.

use std::array::from_fn;

use haloflux_core::{Error, Result};
use haloflux_io::space::{Bounds, cross, difference, dot, length, scaled};

use super::Forces;
use crate::loads::side_axis;
use crate::values::vector_if_given;

/// A body touches a side if the gap is less than this share of the domain.
const CONTACT: f64 = 1e-6;
/// A unit vector with a greater component along an axis runs along that axis: within 26°.
const ALIGNED: f64 = 0.9;
/// A smaller component of the stream's direction is the mesh's error, and no incidence: 0.06°.
const LEAST_INCIDENCE: f64 = 1e-3;
/// A force with a smaller share across the stream drives the flow, and is no weight.
const LEAST_WEIGHT: f64 = 0.1;
/// A body is thin along an axis on which it has less than this share of its extent along another.
const THIN: f64 = 0.5;

/// What one side of the box round the domain is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SideKind {
    /// An inlet, an outlet or a far field, or no flat side at all.
    #[default]
    Open,
    /// A wall with friction, at rest or sliding.
    Wall,
    /// A plane of symmetry, or a wall without friction.
    Mirror,
    /// Joined to the opposite side.
    Periodic,
}

/// The facts from which the defaults of [`Forces`] follow.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Scene {
    /// 2 or 3.
    pub dimensions: usize,
    /// The box round the fluid.
    pub domain: Bounds,
    /// The low and the high side of each axis.
    pub sides: [[SideKind; 2]; 3],
    /// The box round the body, which may reach past the domain. A tunnel's own walls are no body.
    pub body: Option<Bounds>,
    /// The direction of the stream after any ramp, of any length. Without one, drag is along x.
    pub stream: Option<[f64; 3]>,
    /// The speed of the stream after any ramp: see [`TimedInput::settled`](crate::steady::TimedInput::settled).
    pub speed: Option<f64>,
    /// The force on the fluid. Its part across the stream is taken for weight.
    pub force: [f64; 3],
    /// Which way is up if nothing shows it.
    pub usual_up: [f64; 3],
}

impl Scene {
    /// An open domain with nothing in it, in which y is up.
    pub fn new(dimensions: usize, domain: Bounds) -> Self {
        Self {
            dimensions,
            domain,
            sides: Default::default(),
            body: None,
            stream: None,
            speed: None,
            force: [0.0; 3],
            usual_up: basis(1),
        }
    }

    /// Whether the body reaches the low and the high side of an axis.
    fn contacts(&self, axis: usize) -> [bool; 2] {
        let (domain, gap) = (&self.domain, CONTACT * self.domain.edges()[axis]);
        self.body.map_or([false; 2], |body| {
            [body.min[axis] <= domain.min[axis] + gap, body.max[axis] >= domain.max[axis] - gap]
        })
    }

    /// Whether the body reaches from side to side, so that its extent is the domain's and not its own.
    pub fn is_span(&self, axis: usize) -> bool {
        self.contacts(axis) == [true; 2]
    }

    /// Whether the body is half of one, cut by a mirror across this axis.
    pub fn is_halved(&self, axis: usize) -> bool {
        self.rests_on(axis, SideKind::Mirror).is_some()
    }

    /// Whether the flow repeats along an axis, between two periodic sides or two mirrors.
    pub(super) fn repeats(&self, axis: usize) -> bool {
        self.sides[axis].iter().all(|side| matches!(side, SideKind::Periodic | SideKind::Mirror))
    }

    /// The end of an axis that the body touches, if it touches one alone, and that is of this kind.
    fn rests_on(&self, axis: usize, kind: SideKind) -> Option<usize> {
        let contacts = self.contacts(axis);
        (0..2).find(|&end| contacts[end] && !contacts[1 - end] && self.sides[axis][end] == kind)
    }

    /// Which way is up, by the first of these signs that the case has.
    fn up(&self, drag: [f64; 3]) -> [f64; 3] {
        let weight = across(self.force, drag);
        let against_weight =
            (length(weight) > LEAST_WEIGHT * length(self.force)).then(|| scaled(weight, -1.0));
        if self.dimensions == 2 {
            return against_weight.unwrap_or(basis(usize::from(drag[1].abs() < ALIGNED)));
        }
        let along = (0..3).max_by(|&a, &b| drag[a].abs().total_cmp(&drag[b].abs())).unwrap_or(0);
        let [one, other] = [(along + 1) % 3, (along + 2) % 3];
        let only =
            |holds: &dyn Fn(usize, usize) -> bool| match (holds(one, other), holds(other, one)) {
                (true, false) => Some(one),
                (false, true) => Some(other),
                _ => None,
            };
        let square_to = |span: usize| {
            let up = side_axis(drag, basis(span));
            if dot(up, weight) > 0.0 && against_weight.is_some() { scaled(up, -1.0) } else { up }
        };
        let edges = self.body.map_or([0.0; 3], |body| body.intersect(&self.domain).edges());
        let is_slender = |axis: usize, other: usize| edges[axis] < THIN * edges[other];
        let is_flat = |axis, other| is_slender(axis, other) && is_slender(axis, along);
        let ground = |axis: usize| self.rests_on(axis, SideKind::Wall);
        let off_ground =
            |axis| scaled(basis(axis), if ground(axis) == Some(1) { -1.0 } else { 1.0 });
        let is_usual = length(cross(self.usual_up, drag)) > (1.0 - ALIGNED * ALIGNED).sqrt();
        (only(&|axis, _| self.is_span(axis)).map(square_to))
            .or(against_weight)
            .or(only(&|axis, _| drag[axis].abs() > LEAST_INCIDENCE).map(basis))
            .or(only(&|axis, _| self.is_halved(axis)).map(square_to))
            .or(only(&is_flat).map(basis))
            .or(only(&|axis, _| ground(axis).is_some()).map(off_ground))
            .or(only(&is_slender).map(basis))
            .or(only(&|axis, _| self.repeats(axis)).map(square_to))
            .unwrap_or(if is_usual { self.usual_up } else { basis(one.max(other)) })
    }
}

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
            (Some(lift), _) => {
                ("forces.lift", crate::values::vector("forces.lift", lift, dimensions)?)
            }
            (None, Some(up)) => ("forces.up", up.vector("forces.up", dimensions)?),
            (None, None) => ("forces.up", scene.up(drag)),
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
