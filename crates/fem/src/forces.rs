//! The force on the body, from the residual of the nodes that it holds. That converges as fast as
//! the velocity does, which the stress in the elements along it does not.

use haloflux_core::Result;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};

use crate::body::MeasuredBody;
use crate::boundary::sides::{Touch, applied};
use crate::conditions::Condition;
use crate::discretisation::Discretisation;
use crate::equations::Equations;
use crate::node::{pressure, velocity};

/// What the fluid exerts on the body. In 2D it is for each metre of depth.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Load {
    /// In N.
    pub force: [f64; 3],
    /// In N m.
    pub torque: [f64; 3],
}

impl Load {
    /// The numbers of one sample of its history.
    pub(crate) const WIDTH: usize = 6;

    pub(crate) fn of_sample(sample: &[f64]) -> Self {
        let [force, torque] = [0, 3].map(|first| [0, 1, 2].map(|axis| sample[first + axis]));
        Self { force, torque }
    }

    pub(crate) fn sample(&self) -> [f64; Self::WIDTH] {
        std::array::from_fn(|nth| [self.force, self.torque][nth / 3][nth % 3])
    }
}

/// A [`Load`], and what its friction is.
pub(crate) struct Reaction {
    pub load: Load,
    /// The part of the force, in N.
    pub friction: [f64; 3],
    /// The stress in Pa, at each of the body's owned nodes.
    pub shears: Vec<[f64; 3]>,
}

impl MeasuredBody {
    /// Collective. At the state of the last residual.
    pub fn load<const N: usize>(&self, equations: &Equations<N>) -> Result<Load> {
        self.reaction(equations).map(|reaction| reaction.load)
    }

    /// Collective. At the state of the last residual.
    pub fn reaction<const N: usize>(&self, equations: &Equations<N>) -> Result<Reaction> {
        let Equations { model, exchanges, residual } = equations;
        let (mut sums, mut shears) = (<[ExactSum; 9]>::default(), Vec::new());
        for touches in self.touches(model) {
            let (node, mut pull) = (touches[0].node, [0.0; 3]);
            let reaction = velocity::<N>(&residual[node]);
            let (point, drive) = (model.subdomain.points[node], model.border.datum.drive);
            face_forces(model, &self.is_measured, touches, reaction, |touch, [force, friction]| {
                // In another period the pressure is lower by its drop.
                let motion = self.placement.of_face(&model.subdomain, touch.face);
                let drop =
                    dot(drive, difference(motion.moved(point), point)) / model.problem.density;
                let force = motion.turned(difference(force, scaled(touch.normal, drop)));
                let torque = cross(difference(motion.moved(point), self.reference.center), force);
                let parts = [force, torque, motion.turned(friction)];
                sums.iter_mut().zip(parts.as_flattened()).for_each(|(sum, &part)| sum.add(part));
                pull = sum(pull, friction);
            });
            shears.push(scaled(pull, model.problem.density / self.area_of(touches)));
        }
        let [x, y, z, a, b, c, friction @ ..] =
            ExactSum::totals(sums, exchanges.reducer.comm)?.map(|sum| sum * model.problem.density);
        Ok(Reaction { load: Load { force: [x, y, z], torque: [a, b, c] }, friction, shears })
    }

    /// The faces round each owned node of the body.
    pub fn touches<'a, const N: usize>(
        &self,
        model: &'a Discretisation<N>,
    ) -> impl Iterator<Item = &'a [Touch]> {
        let all = model.border.touches.chunk_by(|one, other| one.node == other.node);
        all.filter(|touches| touches.iter().any(|touch| self.is_measured[touch.patch]))
    }

    /// A node's share of the body's area, from the faces round it.
    pub fn area_of(&self, touches: &[Touch]) -> f64 {
        touches
            .iter()
            .filter(|touch| self.is_measured[touch.patch])
            .map(|touch| length(touch.normal))
            .sum()
    }
}

/// Gives `add` the force, and its friction, on each of the body's faces round a node. Each face takes the pressure on itself. The rest is
/// friction, which the faces that have the most of it share by their areas.
fn face_forces<const N: usize>(
    model: &Discretisation<N>,
    is_measured: &[bool],
    touches: &[Touch],
    reaction: [f64; 3],
    mut add: impl FnMut(&Touch, [[f64; 3]; 2]),
) {
    let Discretisation { problem, subdomain, state, .. } = model;
    let condition = |touch: &Touch| &problem.conditions[touch.patch];
    let push = |touch: &Touch, pressure: &dyn Fn(usize) -> f64| {
        let corners = subdomain.faces[touch.face].corners().iter().map(|&corner| corner as usize);
        scaled(touch.normal, corners.chain([touch.node]).map(pressure).sum::<f64>() / N as f64)
    };
    let closed = touches.iter().filter(|touch| !condition(touch).is_outlet());
    let pushes = closed.clone().map(|touch| push(touch, &|node| pressure::<N>(&state[node])));
    let friction = pushes.fold(scaled(reaction, -1.0), difference);
    let grip = |touch: &Touch| match condition(touch) {
        Condition::Wall | Condition::Moving(_) | Condition::Turning(_) => 3,
        Condition::Inlet(_) => 2,
        Condition::Slip => 1,
        Condition::Outlet { .. } => 0,
    };
    let most = closed.map(grip).max();
    let holds = |touch: &&Touch| Some(grip(touch)) == most;
    let area: f64 = touches.iter().filter(holds).map(|touch| length(touch.normal)).sum();
    for touch in touches.iter().filter(|touch| is_measured[touch.patch]) {
        let moves = |&corner: &u32| velocity::<N>(&state[corner as usize]) != [0.0; 3];
        let is_sheared = condition(touch).fixes_velocity()
            && subdomain.faces[touch.face].corners().iter().any(moves);
        let pushed = push(touch, &|node| model.pressure(node) / problem.density);
        let mut force = pushed;
        if holds(&touch) {
            force = sum(force, scaled(friction, length(touch.normal) / area));
        }
        if is_sheared {
            for (corner, tensor) in touch.transposed_shear(subdomain) {
                let shear = applied(&tensor, velocity::<N>(&state[corner]));
                force = difference(force, scaled(shear, problem.viscosity));
            }
        }
        add(touch, [force, difference(force, pushed)]);
    }
}
