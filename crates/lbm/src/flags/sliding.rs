//! What sliding walls add to the populations that they bounce.

use haloflux_core::grid::{Index, Region};

use super::cells::CellFlags;
use crate::model::stencil::{dot, upstream};
use crate::setup::Problem;

/// The cells that no moving wall touches.
pub(crate) fn beyond_moving_walls(problem: &Problem) -> Region {
    let is_moving =
        |axis: usize| problem.sides[2 * axis..][..2].iter().any(|side| side.sliding() != [0.0; 3]);
    problem.domain.region().grow([0, 1, 2].map(|axis| -i64::from(is_moving(axis))))
}

/// 6 w c.u, if the population `q` comes to `cell` from a wall of velocity u (Ladd, 1994).
///
/// A slanted link meets the wall between this cell and the next. If no open link joins those,
/// the spot is a corner and rests. Pushes then come in pairs that cancel, so mass is conserved.
pub(crate) fn push(problem: &Problem, cells: CellFlags, cell: Index, q: usize) -> Option<f64> {
    let velocity = problem.stencil.velocities()[q];
    let mut source = upstream(cell, velocity);
    let (face, wall) = problem.sides_hiding(source).find(|side| side.1.sliding() != [0.0; 3])?;
    source[face.axis().index()] = cell[face.axis().index()];
    source = problem.mirrors.reflect(source);
    Some(6.0 * problem.stencil.weights()[q] * dot(velocity, wall.sliding()))
        .filter(|&push| push != 0.0 && cells.are_joined(cell, source))
}
