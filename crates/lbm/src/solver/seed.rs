//! When and where a faint eddy lets a symmetric flow leave its symmetry.

use haloflux_core::space::{Bounds, dot, scaled, sum};
use haloflux_input::VectorExpression;
use haloflux_run::steady::Seed;

use crate::flags::Geometry;
use crate::model::Fluid;
use crate::model::stencil::SOUND_SPEED;
use crate::setup::Problem;

/// No symmetric flow is known to be unstable below this Reynolds number. A cylinder is from 47.
const LEAST_REYNOLDS: f64 = 25.0;
/// A force is taken to drive no flow faster than this, in cells per step.
const MOST_FORCED_SPEED: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Seeding {
    /// The steps that are made before it. By then the flow has started everywhere.
    pub step: u64,
    /// In lattice units.
    pub seed: Seed,
    /// A part of the eddy that is slower than this is left out.
    pub least_speed: f64,
}

impl Seeding {
    /// `None` for a slow flow, and for one with neither a solid nor a jet whose wake could swing.
    pub fn of(problem: &Problem, fluid: &Fluid, geometry: &Geometry) -> Option<Self> {
        let is_shaped = problem.inflows().any(|inflow| inflow.velocity.varies_in_space());
        if problem.scalars.is_frozen
            || problem.bodies.is_empty() && !is_shaped && problem.inflows().count() < 2
        {
            return None;
        }
        let mut reference = problem.coefficients;
        reference.length /= problem.units.cell;
        let forced = fluid.laminar_speed(geometry.hydraulic_radius()).min(MOST_FORCED_SPEED);
        let speed = problem.reference.speed.unwrap_or(forced);
        if speed * reference.length < LEAST_REYNOLDS * fluid.viscosity() {
            return None;
        }
        let (domain, drag) = (problem.extent(), reference.axes[0]);
        let middle = Bounds::of([domain.center()]);
        let body = problem.bodies.first_in_the_flow().map_or(middle, |own| own.intersect(&domain));
        let depth = 0.5 * dot(body.edges(), drag.map(f64::abs));
        // The eddy lies a length behind its body, and has to fit into the domain.
        let room = 0.5 * dot(domain.edges(), drag.map(f64::abs)) + dot(domain.center(), drag)
            - dot(body.center(), drag);
        let rear = sum(body.center(), scaled(drag, depth.min(room - 1.5 * reference.length)));
        reference.speed = Some(speed);
        let crossings = 2.0 * domain.longest_edge() / SOUND_SPEED;
        Some(Self {
            step: (problem.opening_steps + crossings.max(problem.ramp_steps())) as u64,
            seed: Seed::behind(rear, &reference)?,
            least_speed: 1e-5 * speed,
        })
    }
}
