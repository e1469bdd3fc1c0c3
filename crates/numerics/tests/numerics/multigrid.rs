//! Multigrid on grids of any size, against solutions that were chosen first.

use haloflux_core::Result;
use haloflux_core::grid::*;
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;
use haloflux_numerics::krylov::{Krylov, LinearSystem};
use haloflux_numerics::multigrid::Multigrid;
use haloflux_numerics::stencil::Cell;

use crate::{noise, on_any_ranks, refusal, unit_grid};

/// Solves for a rough field, from its own right-hand side. Gives the iterations and the greatest error,
/// apart from a constant.
fn recover<'a, T: Real>(
    (on, method): (&Executor, Krylov),
    system: &mut impl LinearSystem<'a, Vector = Field<T>>,
    u: &mut Field<T>,
) -> Result<(usize, f64)> {
    let (mut exact, cells) = (u.like("exact")?, u.layout().owned());
    let mut right = u.grid().field("right", FieldShape::scalar())?;
    exact.fill_with(cells, |index| {
        T::from_f64(noise(0, index) + (0.2 * (index[0] - index[1]) as f64).sin())
    });
    system.apply(&mut exact, &mut right)?;
    let iterations = method.solve(system, u, &right)?.iterations;
    u.axpy(on, -1.0, &exact)?;
    let mean = u.sum(on)? / u.grid().domain().region().len() as f64;
    exact.fill(|_| mean);
    u.axpy(on, -1.0, &exact)?;
    Ok((iterations, u.max_norm(on)?))
}

#[test]
fn iterations_stay_few_on_any_shape_with_any_sides() {
    let all = [Axis::X, Axis::Y, Axis::Z];
    let cases: [(&[usize], &[f64], &[Axis]); 9] = [
        (&[32, 32, 32], &[1.0; 3], &[]),
        (&[25, 31, 17], &[2.5, 3.1, 1.7], &all[1..2]),
        (&[21, 13, 15], &[2.1, 1.3, 1.5], &all),
        (&[101, 67], &[1.0, 0.67], &[]),
        (&[64, 64], &[100.0, 1.0], &all[..1]),
        (&[200, 3, 2], &[200.0, 3.0, 2.0], &[]),
        (&[20, 20, 1], &[1e-6, 1e-6, 1.0], &[]),
        (&[1000], &[5e3], &[]),
        (&[1, 1], &[1.0; 2], &[]),
    ];
    for ((shape, size, periodic), is_floating) in
        cases.into_iter().flat_map(|case| [(case, false), (case, true)])
    {
        let (iterations, error) = on_any_ranks(|on| {
            let grid =
                Grid::new(on.comm, Domain::bounded(shape)?.with_periodic(periodic)?, Split::AUTO)?
                    .with_size(size)?;
            let mut u = grid
                .field::<f64>("u", FieldShape::scalar().ghosts(1))?
                .with_boundaries(Condition::neumann(0.0))?;
            let fixed = [Condition::dirichlet(2.0), Condition::robin(1.0, 0.1 * size[0], -1.0)];
            for (side, boundary) in
                u.bounded_sides().zip(fixed).filter(|_| !is_floating || shape == [1, 1])
            {
                u.set_boundary(side, boundary)?;
            }
            recover(
                (on, Krylov::cg(1e-10)),
                &mut Multigrid::new(on, FaceHalo(1), [&u], |[u]| -u.laplacian())?,
                &mut u,
            )
        });
        assert!(iterations <= 9 && error < 1e-6, "{shape:?}, {is_floating}: {iterations}, {error}");
    }
}

#[inline(always)]
fn flux(u: Cell<f32>, k: Cell<f32>, axis: usize, way: i64) -> f32 {
    let conductance = 2.0 / (1.0 / k.here() + 1.0 / k.along(axis, way));
    conductance * (u.here() - u.along(axis, way)) / u.spacing()[axis].powi(2) as f32
}

#[test]
fn a_conductivity_may_jump_a_hundredfold_in_single_precision() {
    let (iterations, error) = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::bounded(&[50, 45])?)?;
        let mut u = grid
            .field::<f32>("u", FieldShape::scalar().ghosts(1))?
            .with_boundaries(Condition::dirichlet(1.0))?;
        let mut k = u.like("k")?.with_boundaries(Condition::mirror())?;
        k.fill(|[x, y, _]| if (x - 0.4).hypot(y - 0.55) < 0.23 { 100.0 } else { 1.0 });
        let operator = Multigrid::new(on, FaceHalo(1), [&u, &k], |[u, k]| {
            flux(u, k, 0, -1) + flux(u, k, 0, 1) + flux(u, k, 1, -1) + flux(u, k, 1, 1)
        });
        recover((on, Krylov::cg(1e-6)), &mut operator?, &mut u)
    });
    assert!(iterations <= 12 && error < 1e-2, "{iterations}, {error}");
}

#[test]
fn a_wider_stencil_with_corners_and_a_drift_converges_too() {
    let (iterations, error) = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::bounded(&[45, 37])?.with_periodic(&[Axis::Y])?)?;
        let mut u = grid
            .field::<f64>("u", FieldShape::scalar().ghosts(2))?
            .with_boundaries(Condition::dirichlet(0.0))?;
        let operator = Multigrid::new(on, BoxHalo(2), [&u], |[u]| {
            let ([dx, dy, _], fourth) =
                (u.spacing(), |axis| 16.0 * u.pair(axis, 1) - u.pair(axis, 2) - 30.0 * u.here());
            let mixed =
                (u.at([1, 1]) + u.at([-1, -1]) - u.at([1, -1]) - u.at([-1, 1])) / (4.0 * dx * dy);
            let drift = (u.at([1, 0]) - u.at([-1, 0])) / dx;
            (fourth(0) / (dx * dx) + fourth(1) / (dy * dy)) / 12.0 + 0.5 * mixed + drift
        });
        recover((on, Krylov::bicgstab(1e-10)), &mut operator?, &mut u)
    });
    assert!(iterations <= 8 && error < 1e-7, "{iterations}, {error}");
}

#[test]
fn coarse_levels_gather_on_one_rank_and_a_source_with_no_way_out_is_refused() {
    let message = refusal(|on| {
        let grid = unit_grid(on, Domain::periodic(&[48, 48])?)?;
        let mut u = grid.field::<f64>("u", FieldShape::scalar().ghosts(1))?;
        let mut source = u.like("source")?;
        source.fill(|[x, _, _]| 1.0 + x);
        let mut poisson = Multigrid::new(on, FaceHalo(1), [&u], |[u]| -u.laplacian())?;
        let busy = |grid: &Grid| {
            grid.decomposition().chunks().filter(|chunk| !chunk.cells.is_empty()).count()
        };
        assert_eq!(Vec::from_iter(poisson.grids().map(busy)), [2, 2, 2, 1, 1, 1, 1]);
        Krylov::cg(1e-8).solve(&mut poisson, &mut u, &source).map(drop)
    });
    assert!(message.contains("must add up to zero, but their mean is 1.500e0"), "{message}");
}
