//! Boundary conditions, against functions that meet them exactly.

use haloflux_core::grid::*;
use haloflux_numerics::stencil::{Max, Stencil};

use crate::{on_any_ranks, unit_grid};

fn plane([x, y, z]: [f64; 3]) -> f64 {
    1.0 + 2.0 * x - 3.0 * y + 5.0 * z
}

#[test]
fn every_kind_of_condition_continues_a_plane_into_all_ghosts_of_an_exchange() {
    for staggering in [Staggering::Cell, Staggering::Node, Staggering::Face(Axis::Y)] {
        let [error] = on_any_ranks(|on| {
            let grid = unit_grid(on, Domain::bounded(&[5, 7, 4])?)?;
            let mut u = grid.field::<f64>("u", FieldShape::scalar().ghosts(3).at(staggering))?;
            u.fill(plane);
            u.set_boundaries(Condition::dirichlet_by(plane))?;
            u.set_boundary(BoxSide::XMin, Condition::neumann(-2.0))?;
            u.set_boundary(
                BoxSide::YMax,
                Condition::robin_by(2.0, 0.5, |point| 2.0 * plane(point) - 1.5),
            )?;
            u.set_boundary(BoxSide::ZMin, Condition::neumann_by(|_| -5.0))?;
            grid.exchange(on.comm, &FaceHalo(3), [&u])?.run([&mut u])?;
            let (owned, depths) = (u.layout().owned(), [[3, 0, 0], [0, 3, 0], [0, 0, 3]]);
            let points = depths
                .into_iter()
                .filter(|_| !owned.is_empty())
                .flat_map(|depth| owned.grow(depth).indices());
            on.comm.greatest([points
                .map(|index| (u[index] - plane(grid.point(staggering, index))).abs())
                .fold(0.0, f64::max)])
        });
        assert!(error < 1e-13, "{staggering:?}: {error}");
    }
}

#[test]
fn corners_between_different_conditions_have_the_same_bits_on_any_ranks() {
    let [blurred, first] = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::bounded(&[6, 5, 7])?.with_periodic(&[Axis::Y])?)?;
        let mut u = grid.field::<f64>("u", FieldShape::scalar().ghosts(2).at(Staggering::Node))?;
        u.set_boundaries(Condition::dirichlet_by(|[x, y, z]| (x + 7.0 * y - z).sin()))?;
        u.set_boundary(BoxSide::XMax, Condition::robin(1.0, 0.3, 2.0))?;
        u.set_boundary(BoxSide::ZMin, Condition::neumann_by(plane))?;
        let first = u.hash(on.comm)?;
        Stencil::new(on, BoxHalo(2)).repeat([&mut u], 3, |[u]| {
            0.3 * (u.at([2, 2, -2]) + u.at([-2, -1, 2]) + u.at([1, -2, 1]))
        })?;
        Ok([u.hash(on.comm)?, first])
    });
    assert_ne!(blurred, first);
}

#[test]
fn a_mirror_turns_the_normal_component_and_manual_ghosts_stay() {
    let error = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::bounded(&[8, 9])?)?;
        let mut u = grid
            .field::<f64>("u", FieldShape::vector(2).ghosts(1))?
            .with_boundaries(Condition::mirror())?;
        u.fill_component(0, |_| 2.0);
        u.fill_component(1, |_| 3.0);
        u.set_boundary(BoxSide::YMin, Condition::manual())?;
        let below = u.layout().stored().intersect(&u.layout().stored().with_range(1, -1..0));
        below.indices().for_each(|ghost| u[(1, ghost)] = 7.0);
        // After an odd number of steps the values lie in the second storage.
        let mut stencil = Stencil::new(on, FaceHalo(1));
        stencil.repeat([&mut u], 3, |[u]| [u.here(), u.component(1).here()])?;
        stencil.apply([&mut u], [], |[u]| {
            let (v, [x, y, _]) = (u.component(1), u.index());
            let expected = [
                if x == 0 { -2.0 } else { 2.0 },
                3.0,
                if y == 8 { -3.0 } else { 3.0 },
                if y == 0 { 7.0 } else { 3.0 },
            ];
            let found = [u.at([-1, 0]), v.at([-1, 0]), v.at([0, 1]), v.at([0, -1])];
            ([], Max((0..4).map(|nth| (found[nth] - expected[nth]).abs()).sum::<f64>()))
        })
    });
    assert_eq!(error, 0.0);
}
