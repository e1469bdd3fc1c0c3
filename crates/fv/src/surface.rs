//! The loads on the body.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};
use haloflux_mesh::{BoundaryFace, Motion};

use crate::lanes::{NodeRow, TINY};
use crate::level::Level;
use crate::problem::Problem;

/// The load on the body at one node, for one of its boundaries.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SurfacePoint {
    /// The number of its patch: the boundary faces that have the same names.
    pub(crate) patch: usize,
    /// Where it is.
    pub point: [f64; 3],
    /// It points out of the body, and is as long as the node's share of the surface is large.
    pub normal: [f64; 3],
    /// The pressure coefficient.
    pub cp: f64,
    /// The viscous stress over the dynamic pressure.
    pub cf: [f64; 3],
    /// In turbulent flow, the height of the first cell in wall units.
    pub y_plus: f64,
    /// The heat that the gas takes for each area, over the free stream's flux of mass times its enthalpy cₚT.
    pub heat_flux: f64,
}

/// Forces over the dynamic pressure and the reference area.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Coefficients {
    /// Drag.
    pub cd: f64,
    /// The part of it that friction makes.
    pub cd_friction: f64,
    /// Lift.
    pub cl: f64,
    /// The side force.
    pub cs: f64,
    /// The pitching moment, over the reference length too. A positive one lifts the nose.
    pub cm: f64,
    /// In a rotating frame, the moment about its axis, in the sense of its spin and over the reference length too.
    pub torque: f64,
    /// The work that the body would do on the gas if it turned with the frame, over the reference speed too.
    pub power: f64,
}

impl SurfacePoint {
    /// The gradients of a viscous flow must be up to date.
    pub(crate) fn of(
        problem: &Problem,
        level: &Level,
        face: &BoundaryFace,
        slot: usize,
        point: [f64; 3],
    ) -> Self {
        let (stream, row) = (&problem.stream, &level.state[slot]);
        let normal = scaled(face.normal, -1.0);
        let [density, u, v, w, pressure] = row.primitives();
        let (mut cf, mut y_plus) = ([0.0; 3], 0.0);
        let has_friction = problem.conditions[face.patch].is_no_slip() && length(normal) > 0.0;
        let (is_turbulent, slides) = (stream.turbulence.is_some(), problem.moves(face.patch));
        if has_friction && (is_turbulent || slides) {
            let wall = level.wall_at(slot);
            let (gas, law) = (row.beside_wall(wall), level.wall_law());
            cf = scaled(row.slip(wall.0), law.conductances(gas)[0] / stream.dynamic_pressure());
            y_plus = law.y_plus(gas) * f64::from(is_turbulent);
        } else if has_friction {
            let rows = &level.derived[slot * level.scheme().derived_rows()..];
            let strain = NodeRow::velocity_gradient([&rows[0], &rows[1]]);
            let factor = row.viscosity() / (length(normal) * stream.dynamic_pressure());
            cf = scaled(traction(strain, normal), factor);
        }
        // As in the wall's flux, so that the body takes just the momentum that the gas loses.
        let relative = difference([u, v, w], problem.turning_velocity(face.patch, point));
        let speed = dot(relative, face.normal) / (length(normal) + TINY);
        let impact = density * row.sound() * speed;
        let cp = stream.pressure_coefficient(pressure + impact);
        Self { patch: face.patch, point, normal, cp, cf, y_plus, heat_flux: 0.0 }
    }

    pub(crate) fn moved(self, motion: &Motion) -> Self {
        let [normal, cf] = [self.normal, self.cf].map(|vector| motion.turned(vector));
        Self { point: motion.moved(self.point), normal, cf, ..self }
    }
}

/// The stress of a gas of unit viscosity, times `normal`.
fn traction(strain: [[f64; 3]; 3], normal: [f64; 3]) -> [f64; 3] {
    let swelling = strain[0][0] + strain[1][1] + strain[2][2];
    [0, 1, 2].map(|axis| {
        dot(sum(strain[axis], strain.map(|row| row[axis])), normal)
            - 2.0 / 3.0 * swelling * normal[axis]
    })
}

impl Coefficients {
    /// Of those that are recorded in time. The forces come first.
    pub(crate) fn names(dimensions: usize) -> &'static [&'static str] {
        if dimensions == 2 { &["cd", "cl", "cm"] } else { &["cd", "cl", "cs", "cm"] }
    }

    pub(crate) fn sample(&self, dimensions: usize) -> Vec<f64> {
        [&[self.cd, self.cl, self.cs][..dimensions], &[self.cm]].concat()
    }

    /// Collective. From each rank's own points.
    pub(crate) fn of(comm: &dyn Comm, problem: &Problem, points: &[SurfacePoint]) -> Result<Self> {
        let (stream, mut sums) = (&problem.stream, <[ExactSum; 6]>::default());
        let rotation = problem.frame.as_ref().map(|frame| frame.rotation);
        let load = |SurfacePoint { point, normal, cp, cf, .. }: &SurfacePoint| {
            let friction = scaled(*cf, length(*normal));
            let force = difference(friction, scaled(*normal, *cp));
            [force, friction, cross(difference(*point, stream.moment_center), force)]
        };
        let [x, y, z, moment @ ..] = problem.drop_loads.map(|own| own / stream.dynamic_pressure());
        let of_drop =
            [[x, y, z], [0.0; 3], difference(moment, cross(stream.moment_center, [x, y, z]))];
        for [force, friction, moment] in
            points.iter().map(load).chain((comm.rank() == 0).then_some(of_drop))
        {
            let [drag, lift, side] = stream.axes.map(|axis| dot(force, axis));
            let pitch = dot(moment, stream.span()) / stream.chord;
            let power = rotation.map_or(0.0, |own| own.power(force, moment, stream.moment_center));
            let terms = [drag, dot(friction, stream.axes[0]), lift, side, pitch, power];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| sum.add(term));
        }
        let [cd, cd_friction, cl, cs, cm, power] = ExactSum::totals(sums, comm)?
            .map(|sum| sum / (stream.area * stream.speed * stream.speed));
        let torque = rotation.map_or(0.0, |own| -power / (length(own.spin) * stream.chord + TINY));
        Ok(Self { cd, cd_friction, cl, cs, cm, torque, power: power / stream.speed })
    }
}
