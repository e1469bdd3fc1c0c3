//! What each cell costs in a step, by which the ranks share a grid.

use haloflux_core::grid::{BoxSide, Field, Index, Region};

use crate::model::FLUID;
use crate::model::stencil::upstream;
use crate::setup::Problem;

/// What the rules of a cell add to its update, in updates: along another level, an interpolated wall, and a modelled one.
pub(crate) const RIM_COST: u32 = 4;
const WALL_COST: u32 = 5;
const MODELLED_COST: u32 = 9;

/// The cost of an owned cell of a patch that has this `window`, with `holes` for finer ones.
pub(crate) fn cost<'a>(
    problem: &'a Problem,
    solid: &'a Field<u8>,
    (window, holes): (Region, &'a [Region]),
) -> impl Fn(Index) -> u32 + 'a {
    let (domain, is_modelled) = (&problem.domain, problem.walls.are_modelled());
    let of_wall =
        if is_modelled { MODELLED_COST } else { WALL_COST * u32::from(problem.bodies.are_curved) };
    let is_own =
        move |cell: Index| window.contains(cell) && !holes.iter().any(|hole| hole.contains(cell));
    move |cell| {
        if solid[cell] != FLUID || !is_own(cell) {
            return 0;
        }
        let beside = |side: &BoxSide| match upstream(cell, side.opposite().outwards()) {
            ghost if side.hides(domain, ghost) => {
                u32::from(is_modelled && problem.side(*side).is_wall()) * of_wall
            }
            other if !is_own(other) && domain.region().contains(other) => RIM_COST,
            other => u32::from(solid[other] != FLUID) * of_wall,
        };
        1 + BoxSide::ALL[..2 * domain.dimensions()].iter().map(beside).max().unwrap_or(0)
    }
}
