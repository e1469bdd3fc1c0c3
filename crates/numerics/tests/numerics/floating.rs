//! Systems whose sides leave the solution's level free.

use std::f64::consts::PI;

use haloflux_core::grid::*;
use haloflux_numerics::krylov::Krylov;
use haloflux_numerics::multigrid::Multigrid;

use crate::{noise, on_any_ranks, unit_grid};

#[test]
fn a_mean_of_rounding_size_is_ignored_and_the_solution_keeps_its_own() {
    for method in [Krylov::cg(1e-12), Krylov::bicgstab(1e-12), Krylov::gmres(1e-12)] {
        let (iterations, error) = on_any_ranks(|on| {
            let grid = unit_grid(on, Domain::bounded(&[24, 20])?)?;
            let mut u = grid
                .field::<f64>("u", FieldShape::scalar().ghosts(1))?
                .with_boundaries(Condition::neumann(0.0))?;
            // The cosine is an eigenvector of the differences.
            let (mut right, eigenvalue) = (u.like("right")?, (48.0 * (PI / 48.0).sin()).powi(2));
            right.fill(|[x, _, _]| eigenvalue * (PI * x).cos() + 1e-8);
            u.fill(|_| 2.0);
            let mut system = Multigrid::new(on, FaceHalo(1), [&u], |[u]| -u.laplacian())?;
            let iterations = method.solve(&mut system, &mut u, &right)?.iterations;
            right.fill(|[x, _, _]| 2.0 + (PI * x).cos());
            u.axpy(on, -1.0, &right)?;
            Ok((iterations, u.max_norm(on)?))
        });
        assert!(iterations <= 12 && error < 1e-10, "{method:?}: {iterations}, {error}");
    }
}

#[test]
fn a_source_of_noise_is_solved_in_single_precision() {
    for method in [Krylov::cg(1e-3), Krylov::gmres(1e-3)] {
        let (iterations, mean) = on_any_ranks(|on| {
            let grid = unit_grid(on, Domain::periodic(&[50, 50])?)?;
            let mut u = grid.field::<f32>("u", FieldShape::scalar().ghosts(1))?;
            let mut right = u.like("right")?;
            right.fill_with(grid.chunk().cells, |index| 1e-7 * noise(0, index) as f32);
            let mut system = Multigrid::new(on, FaceHalo(1), [&u], |[u]| -u.laplacian())?;
            let iterations = method.solve(&mut system, &mut u, &right)?.iterations;
            Ok((iterations, u.sum(on)? / 2500.0 / u.max_norm(on)?))
        });
        assert!(
            (1..20).contains(&iterations) && mean.abs() < 1e-5,
            "{method:?}: {iterations}, {mean}"
        );
    }
}
