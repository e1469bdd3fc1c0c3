//! Stencils whose fields lie on different points of a bounded grid.

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_core::grid::*;
use haloflux_core::tuning::{Executor, TimeBlock, Tuning};
use haloflux_numerics::stencil::{Max, Stencil, Sum};

use crate::{noise, on_any_ranks, unit_grid};

fn noisy(grid: &Grid, name: &str, shape: FieldShape, side: Condition) -> Result<Field<f64>> {
    let mut field = grid.field(name, shape)?;
    field.fill_with(field.layout().owned(), |index| noise(name.len(), index));
    field.with_boundaries(side)
}

#[test]
fn the_last_nodes_read_a_whole_halo_of_cells_on_thin_ranks_and_in_tiles() {
    let hashes = |ranks: usize, shape: &[usize], time_block: TimeBlock| {
        let mut tuning = Tuning::default();
        (tuning.threads, tuning.time_block) = (Some(1), time_block);
        let job = |on: &Executor| {
            let grid = unit_grid(on, Domain::bounded(shape)?)?;
            let (shape, axis) = (FieldShape::scalar().ghosts(3), shape.len() - 1);
            let mut cells = noisy(&grid, "cells", shape, Condition::neumann(1.0))?;
            let mut nodes = noisy(&grid, "node", shape.at(Staggering::Node), Condition::mirror())?;
            Stencil::new(on, FaceHalo(2))
                .stages([&mut cells, &mut nodes])
                .update(["cells"], &["node"], |[u], [old]| [0.5 * old + 0.2 * u.pair(axis, 2)])
                .update(["node"], &["cells"], |[u], [old]| [0.5 * old + 0.2 * u.pair(axis, 2)])
                .repeat(7)?;
            Ok([cells.hash(on.comm)?, nodes.hash(on.comm)?])
        };
        in_process(ranks, |comm| job(&Executor::new(comm, tuning)?)).unwrap()[0]
    };
    for shape in [&[24][..], &[5, 41], &[4, 4, 33]] {
        let plain = hashes(1, shape, TimeBlock::Off);
        assert_eq!(hashes(8, shape, TimeBlock::Off), plain, "{shape:?}");
        for rows in 1..9 {
            assert_eq!(hashes(1, shape, TimeBlock::Tiles { steps: 3, rows }), plain, "{shape:?}");
        }
    }
}

#[test]
fn faces_between_fixed_ends_need_one_ghost_and_are_summed_without_those_ends() {
    let (faces, error) = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::bounded(&[16, 9])?)?;
        let shape = FieldShape::scalar().ghosts(1);
        let mut p = grid.field::<f64>("p", shape)?.with_boundaries(Condition::neumann(0.0))?;
        let mut u = noisy(&grid, "u", shape.at(Staggering::Face(Axis::X)), Condition::mirror())?;
        p.fill(|[x, _, _]| 3.0 * x);
        let mut stencil = Stencil::new(on, FaceHalo(1));
        stencil.apply([&mut p], [&mut u], |[p]| {
            let slope = 16.0 * (p.here() - p.at([-1]));
            (slope, (Sum(1.0), Max((slope - 3.0).abs())))
        })
    });
    assert!(faces == 15.0 * 9.0 && error < 1e-14, "{faces}, {error}");
}

#[test]
fn the_curl_of_a_gradient_on_edges_vanishes() {
    let (curl, points) = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::bounded(&[6, 7, 8])?)?;
        let on_points = |name, place| {
            noisy(&grid, name, FieldShape::scalar().ghosts(1).at(place), Condition::neumann(0.0))
        };
        let mut potential = on_points("potential", Staggering::Node)?;
        let [mut x, mut y] = [
            on_points("x", Staggering::Edge(Axis::X))?,
            on_points("y", Staggering::Edge(Axis::Y))?,
        ];
        let (mut curl, mut stencil) =
            (on_points("curl", Staggering::Face(Axis::Z))?, Stencil::new(on, FaceHalo(1)));
        stencil.apply([&mut potential], [&mut x, &mut y], |[p]| {
            [p.at([1, 0]) - p.here(), p.at([0, 1]) - p.here()]
        })?;
        stencil.apply([&mut x, &mut y], [&mut curl], |[x, y]| {
            y.at([1, 0]) - y.here() - x.at([0, 1]) + x.here()
        })?;
        Ok((curl.max_norm(on)?, on.comm.total(x.layout().owned().len() as u64)?))
    });
    assert!(curl < 1e-15 && points == 6 * 8 * 9, "{curl}, {points}");
}
