//! A problem with all that setting it up has found.

use haloflux_core::space::length;
use haloflux_input::VectorExpression;

use super::patch::PatchFlow;
use super::seed::Seeding;
use crate::config::Profile;
use crate::diagnostics::Loads;
use crate::flags::Surfaces;
use crate::setup::{Hierarchy, Problem};

/// A problem that has been set up.
#[derive(Clone, Copy)]
pub(super) struct Built<'a> {
    pub hierarchy: &'a Hierarchy,
    pub patches: &'a [PatchFlow],
    /// The surfaces of each patch, without their links.
    pub surfaces: &'a [Surfaces],
    pub loads: Option<&'a Loads>,
    /// With a Darcy flow, the cells that join both ends of its axis.
    pub spanning_cells: Option<u64>,
    pub seeding: Option<Seeding>,
}

/// The greatest speed that the case states, in cells per step. The flow round a body is faster still.
pub(super) fn top_speed(problem: &Problem) -> f64 {
    let of_parabola = [1.5, 2.25][problem.units.dimensions - 2];
    let inlets = problem.inflows().filter_map(|inflow| {
        let peak = if inflow.profile == Profile::Parabolic { of_parabola } else { 1.0 };
        match inflow.is_flow_rate {
            true => Some(peak * problem.reference.speed?),
            false => Some(peak * length(inflow.velocity.constant()?) / problem.units.speed()),
        }
    });
    let others = problem.wall_speed().max(problem.body_speed).max(problem.initial.top_speed());
    inlets.chain(problem.reference.speed).fold(others, f64::max)
}
