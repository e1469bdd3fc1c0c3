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
    let (push, next) = push_beside(problem, cell, q)?;
    (cells.are_joined(cell, next) || is_handed(problem, cells, cell, next)).then_some(push)
}

/// The pushes of some `owned` cells whose partners are on another level, in the cells that `is_across` picks.
pub(crate) fn handed_pushes(
    problem: &Problem,
    cells: CellFlags,
    owned: Region,
    is_across: &dyn Fn(Index) -> bool,
) -> Vec<f64> {
    let mut shore = Vec::from_iter(cells.cuts.handed_links(owned).map(|link| link.0));
    shore.dedup();
    let links = shore
        .into_iter()
        .flat_map(|cell| (1..problem.stencil.velocities().len()).map(move |q| (cell, q)));
    let handed = |(cell, q)| {
        let (push, next) = push_beside(problem, cell, q)?;
        (is_handed(problem, cells, cell, next) && is_across(problem.domain.wrap(next)?))
            .then_some(push)
    };
    links.filter_map(handed).collect()
}

fn is_handed(problem: &Problem, cells: CellFlags, cell: Index, next: Index) -> bool {
    cells.cuts.is_handed(cell, problem.stencil.number_of(upstream(cell, next)))
}

/// The push that a link would have, and the next cell along the wall.
fn push_beside(problem: &Problem, cell: Index, q: usize) -> Option<(f64, Index)> {
    let velocity = problem.stencil.velocities()[q];
    let mut source = upstream(cell, velocity);
    let (face, wall) = problem.sides_hiding(source).find(|side| side.1.sliding() != [0.0; 3])?;
    source[face.axis().index()] = cell[face.axis().index()];
    let push = 6.0 * problem.stencil.weights()[q] * dot(velocity, wall.sliding());
    (push != 0.0).then(|| (push, problem.mirrors.reflect(source)))
}
