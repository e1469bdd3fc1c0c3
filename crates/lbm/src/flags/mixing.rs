//! The mixing length of each cell, from its distance to the walls that are modelled.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{BoxSide, FaceHalo, Field, FieldShape, Grid, Index, Region};

use super::wall_cells::WallPlane;
use super::wall_links::WallLink;
use crate::model::FLUID;
use crate::setup::Problem;

/// A distance that would fall by less than this, in cells, stays as it is.
const TOLERANCE: f32 = 0.01;

/// Collective. The square of each owned cell's mixing length, unless no wall is modelled.
pub(super) fn squared_lengths(
    comm: &dyn Comm,
    (grid, problem): (&Grid, &Problem),
    solid: &Field<u8>,
    links: &[WallLink],
) -> Result<Option<Field<f32>>> {
    if !problem.walls.are_modelled() {
        return Ok(None);
    }
    let mut squares = comm.agree(grid.field::<f32>("mixing lengths", FieldShape::scalar()))?;
    for (nth, layer) in (0..).zip(&problem.walls.layers) {
        let Some(layer) = layer else { continue };
        let plane = |links: &[WallLink]| {
            WallPlane::of(problem.stencil, links.iter().filter(|link| link.layer == Some(nth)))
        };
        let planes =
            Vec::from_iter(links.chunk_by(|one, other| one.cell == other.cell).filter_map(plane));
        let distances = distances(comm, grid, solid, &planes, layer.reach() as f32)?;
        for cell in grid.chunk().cells.indices().filter(|&cell| distances[cell].is_finite()) {
            squares[cell] = squares[cell]
                .max(layer.squared_length(problem.units.center_of(cell), distances[cell].into())
                    as f32);
        }
    }
    Ok(Some(squares))
}

/// Collective. Solves |∇d| = 1 outwards from the walls' cells, by Godunov's upwind differences. Beyond `reach` d is infinite.
/// The rounds are Jacobi's, so no split of the grid changes a bit, and each visits only the neighbours of what has changed.
fn distances(
    comm: &dyn Comm,
    grid: &Grid,
    solid: &Field<u8>,
    planes: &[WallPlane],
    reach: f32,
) -> Result<Field<f32>> {
    let (cells, sides) = (grid.chunk().cells, &BoxSide::ALL[..2 * grid.domain().dimensions()]);
    let mut distances =
        grid.exposed_field::<f32>(comm, "wall distances", FieldShape::scalar().ghosts(1))?;
    let mut exchange = grid.exchange(comm, &FaceHalo(1), [&distances])?;
    distances.values_mut().fill(f32::INFINITY);
    let mut changed =
        Vec::from_iter(planes.iter().map(|plane| (plane.cell, plane.distance as f32)));
    let is_at_wall = |cell: Index| {
        planes
            .binary_search_by_key(&grid.domain().id(cell), |plane| grid.domain().id(plane.cell))
            .is_ok()
    };
    let beside = |cell: Index, side: &BoxSide| Region::single(cell).shift(side.outwards()).lo;
    while comm.total(changed.len() as u64)? > 0 {
        changed.iter().for_each(|&(cell, distance)| distances[cell] = distance);
        exchange.run([&mut distances])?;
        let rim = sides.iter().filter(|_| !cells.is_empty()).flat_map(|side| {
            side.layer(cells)
                .indices()
                .filter(|&cell| distances[beside(cell, side)] < distances[cell])
        });
        let near =
            changed.iter().flat_map(|&(cell, _)| sides.iter().map(move |side| beside(cell, side)));
        let mut due = Vec::from_iter(
            near.filter(|&cell| cells.contains(cell)).chain(rim).map(|cell| grid.domain().id(cell)),
        );
        due.sort_unstable();
        due.dedup();
        let improved = |cell: Index| {
            let mut nearest = [f32::INFINITY; 3];
            sides.iter().for_each(|side| {
                nearest[side.axis().index()] =
                    nearest[side.axis().index()].min(distances[beside(cell, side)])
            });
            let distance = upwind(nearest);
            (distance <= reach && distance < distances[cell] - TOLERANCE && !is_at_wall(cell))
                .then_some((cell, distance))
        };
        let fluid = due
            .into_iter()
            .map(|id| grid.domain().index_of(id))
            .filter(|&cell| solid[cell] == FLUID);
        changed = fluid.filter_map(improved).collect();
    }
    exchange.close().map(|()| distances)
}

/// A cell's distance from the wall, found from the lesser neighbour along each axis.
fn upwind(mut nearest: [f32; 3]) -> f32 {
    nearest.sort_unstable_by(f32::total_cmp);
    let [a, b, c] = nearest;
    if a + 1.0 <= b {
        return a + 1.0;
    }
    let of_two = 0.5 * (a + b + (2.0 - (a - b) * (a - b)).sqrt());
    let spread = (a - b) * (a - b) + (a - c) * (a - c) + (b - c) * (b - c);
    if of_two <= c { of_two } else { (a + b + c + (3.0 - spread).sqrt()) / 3.0 }
}
