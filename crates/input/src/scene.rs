//! What a case shows of its stream and its body.

use haloflux_core::space::{Bounds, dot};

/// A body touches a side if the gap is less than this share of the domain.
const CONTACT: f64 = 1e-6;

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

/// The facts from which the defaults of the `forces` table follow.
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
    /// The speed of the stream after any ramp.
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
            usual_up: [0.0, 1.0, 0.0],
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
    pub fn repeats(&self, axis: usize) -> bool {
        self.sides[axis].iter().all(|side| matches!(side, SideKind::Periodic | SideKind::Mirror))
    }

    /// The end of an axis that the body touches, if it touches one alone, and that is of this kind.
    pub fn rests_on(&self, axis: usize, kind: SideKind) -> Option<usize> {
        let contacts = self.contacts(axis);
        (0..2).find(|&end| contacts[end] && !contacts[1 - end] && self.sides[axis][end] == kind)
    }
}

/// The size of the part of a body that lies in the domain.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BodySize {
    /// Its extents along the drag, the lift and the side force.
    pub extents: [f64; 3],
    /// The area of its shadow along the drag. In 2D that is a length.
    pub frontal_area: f64,
}

impl BodySize {
    /// The size of a body that fills `bounds`, along these axes. A 2D box has no depth.
    pub fn of_box(bounds: &Bounds, axes: [[f64; 3]; 3]) -> Self {
        let [x, y, z] = bounds.edges();
        let faces = if z > 0.0 { [y * z, x * z, x * y] } else { [y, x, 0.0] };
        Self {
            extents: axes.map(|axis| dot([x, y, z], axis.map(f64::abs))),
            frontal_area: dot(faces, axes[0].map(f64::abs)),
        }
    }
}
