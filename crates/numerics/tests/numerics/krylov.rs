//! The methods without a matrix, on problems whose discrete solutions are known.

use haloflux_core::grid::*;
use haloflux_core::{Result, tuning::Executor};
use haloflux_numerics::krylov::{
    Anderson, Arnoldi, Gmres, Krylov, MatrixFree, NodeVector, Vector, minres,
};
use haloflux_numerics::parts::{Loops, Reducer, stretches};
use haloflux_numerics::stencil::Stencil;

use crate::{noise, on_any_ranks, refusal, unit_grid};

/// Differences of second order are exact for it.
fn bowl([x, y, _]: [f64; 3]) -> f64 {
    x * x + 2.0 * y * y - x * y
}

#[test]
fn each_method_finds_a_quadratic_on_nodes_and_stops_at_once_when_it_has_it() {
    for (method, speed) in [
        (Krylov::cg(1e-11), 0.0),
        (Krylov::bicgstab(1e-11), 9.0),
        (Krylov::gmres(1e-11).restart(12), 9.0),
    ] {
        let (iterations, again, error) = on_any_ranks(|on| {
            let grid = unit_grid(on, Domain::bounded(&[14, 11])?)?;
            let shape = FieldShape::scalar().at(Staggering::Node);
            let mut u = grid
                .field::<f64>("u", shape.ghosts(1))?
                .with_boundaries(Condition::dirichlet_by(bowl))?;
            let (mut right, mut stencil) =
                (grid.field("right", shape)?, Stencil::new(on, FaceHalo(1)));
            right.fill(|[x, y, _]| speed * (2.0 * x - y) - 6.0);
            let mut system = MatrixFree::new(on, |u, product| {
                stencil.apply([u], [product], |[u]| {
                    0.5 * speed * (u.at([1]) - u.at([-1])) / u.spacing()[0] - u.laplacian()
                })
            });
            let [first, second] = [(); 2].map(|()| method.solve(&mut system, &mut u, &right));
            right.fill(bowl);
            u.axpy(on, -1.0, &right)?;
            Ok((first?.iterations, second?.iterations, u.max_norm(on)?))
        });
        assert!(
            iterations > 10 && again == 0 && error < 1e-9,
            "{method:?}: {iterations}, {again}, {error}"
        );
    }
}

#[test]
fn an_exact_preconditioner_takes_one_iteration_on_a_vector_field() {
    for method in [Krylov::cg(1e-12), Krylov::bicgstab(1e-12), Krylov::gmres(1e-12)] {
        let outcome = on_any_ranks(|on| {
            let grid = unit_grid(on, Domain::periodic(&[9, 5])?)?;
            let mut u = grid.field::<f64>("u", FieldShape::vector(2))?;
            let mut right = u.like("right")?;
            right.fill_component(1, |[x, _, _]| 1.0 + x);
            let scaling = |power: i32| {
                let mut stencil = Stencil::new(on, FaceHalo(0));
                move |u: &mut Field<f64>, product: &mut Field<f64>| {
                    stencil.apply([u], [product], |[u]| {
                        [u.here(), u.component(1).here() * (1.0 + u.point()[0]).powi(power)]
                    })
                }
            };
            let outcome = method.solve(
                &mut MatrixFree::new(on, scaling(1)).preconditioned(scaling(-1)),
                &mut u,
                &right,
            )?;
            Ok((outcome.iterations, (u.sum(on)? - 45.0).abs() < 1e-12))
        });
        assert_eq!(outcome, (1, true), "{method:?}");
    }
}

#[test]
fn a_solve_that_falls_short_says_why() {
    let solving = |method: Krylov, source: f64| {
        refusal(|on| {
            let grid = unit_grid(on, Domain::bounded(&[40])?)?;
            let mut u = grid
                .field::<f32>("u", FieldShape::scalar().ghosts(1))?
                .with_boundaries(Condition::dirichlet(0.0))?;
            let (mut right, mut stencil) = (u.like("right")?, Stencil::new(on, FaceHalo(1)));
            right.fill(|[x, _, _]| source * x.exp());
            let mut system = MatrixFree::new(on, |u, product| {
                stencil.apply([u], [product], |[u]| u.laplacian())
            });
            method.solve(&mut system, &mut u, &right).map(drop)
        })
    };
    for (message, expected) in [
        (solving(Krylov::cg(1e-12), 1.0), "limit of rounding"),
        (solving(Krylov::gmres(1e-3).most_iterations(3), 1.0), "after 3 iterations"),
        (solving(Krylov::bicgstab(1e-3), f64::NAN), "are finite"),
        (solving(Krylov::cg(0.0), 1.0), "between 0 and 1"),
    ] {
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_norm_holds_where_the_squares_leave_the_range_of_numbers() {
    for size in [1e-170, 1e170] {
        let norm = on_any_ranks(|on| {
            let mut u = unit_grid(on, Domain::periodic(&[5, 20])?)?
                .field::<f64>("u", FieldShape::scalar())?;
            u.fill(|_| size);
            u.norm(on)
        });
        assert!((norm / size - 10.0).abs() < 1e-14, "{norm}");
    }
}

type Singles = NodeVector<[f32; 8]>;

/// A diagonal matrix whose entries crowd round 1, but for a few far smaller ones, with ones on the right.
struct Crowded<'a> {
    on: Executor<'a>,
    solution: Singles,
}

fn crowded(nth: usize) -> f32 {
    match nth {
        0..6 => 0.2_f32.powi(nth as i32 + 1),
        _ => 1.0 + 0.05 * noise(0, [nth as i64, 0, 0]) as f32,
    }
}

impl Arnoldi<Singles> for Crowded<'_> {
    fn expand(&mut self, _: usize, vector: &mut Singles, product: &mut Singles) -> Result<()> {
        for (nth, value) in product.as_flattened_mut().iter_mut().enumerate() {
            *value = crowded(nth) * vector.as_flattened()[nth];
        }
        Ok(())
    }

    fn advance(&mut self, multiples: &[f64], basis: &[Singles]) -> Result<()> {
        let terms = Vec::from_iter(multiples.iter().copied().zip(basis));
        self.solution.combine(&self.on, [1.0; 2], &terms)
    }

    fn residual(&mut self, values: &mut Singles) -> Result<()> {
        for (nth, value) in values.as_flattened_mut().iter_mut().enumerate() {
            *value = 1.0 - crowded(nth) * self.solution.as_flattened()[nth];
        }
        Ok(())
    }
}

#[test]
fn gmres_in_single_precision_reaches_what_it_reports() {
    let [reported, left] = on_any_ranks(|on| {
        let parts = stretches((on.comm.rank() == 0).then_some(9));
        let zeros = Singles::zeros(Loops::new(on, parts).into())?;
        let mut system = Crowded { on: on.clone(), solution: zeros.zeros_like()? };
        let mut reducer = Reducer { comm: on.comm, time: Default::default() };
        let mut gmres = Gmres::new(on, zeros, 40);
        let outcome = gmres.solve(&mut system, &mut reducer, 0.01, 40)?;
        Ok([outcome.reduction, gmres.restart(&mut system, &mut reducer)? / 72_f64.sqrt()])
    });
    assert!(reported <= 0.01 && left < 0.012, "{reported}, {left}");
}

#[test]
fn anderson_ends_a_linear_iteration_in_as_many_steps_as_it_has_rates() {
    // Alone, the slowest of these would take 1,800 steps.
    const RATES: [f64; 4] = [0.01, 0.1, 0.5, 1.5];
    let left = on_any_ranks(|on| {
        let parts = stretches((on.comm.rank() == 0).then_some(9));
        let mut values = NodeVector::<[f64; 4]>::zeros(Loops::new(on, parts).into())?;
        let mut step = values.zeros_like()?;
        let mut reducer = Reducer { comm: on.comm, time: Default::default() };
        let (mut anderson, mut norms) = (Anderson::new(on, &values, 6)?, Vec::new());
        for _ in 0..RATES.len() + 2 {
            for (step, values) in step.iter_mut().zip(values.iter()) {
                *step = std::array::from_fn(|nth| 1.0 - RATES[nth] * values[nth]);
            }
            norms.push(anderson.accelerate(&mut step, &mut reducer)?);
            values.combine(on, [1.0; 2], &[(1.0, &step)])?;
        }
        Ok(norms[RATES.len() + 1] / norms[0])
    });
    assert!(left < 1e-8, "{left}");
}

/// Waves of the ring lie on both sides of the operator's zero.
#[test]
fn minres_solves_an_indefinite_system_and_tells_its_true_residual() {
    let (norms, error) = on_any_ranks(|on| {
        let grid = Grid::new(on.comm, Domain::periodic(&[24])?, Split::AUTO)?;
        let mut exact = grid.field::<f64>("u", FieldShape::scalar().ghosts(1))?;
        exact.fill_with(grid.chunk().cells, |cell| noise(1, cell));
        let (mut u, mut right, mut stencil) =
            (exact.like("u")?, exact.like("right")?, Stencil::new(on, FaceHalo(1)));
        let mut system = MatrixFree::new(on, |u, product| {
            stencil.apply([u], [product], |[u]| u.laplacian() + 1.3 * u.here())
        });
        haloflux_numerics::krylov::LinearSystem::apply(&mut system, &mut exact, &mut right)?;
        let (first, mut norms) = (right.dot(on, &right)?.sqrt(), Vec::new());
        minres(&mut system, &mut u, right, |iterations, norm| {
            norms.push(norm / first);
            iterations < 40 && norm > 1e-11
        })?;
        u.combine(on, [1.0; 2], &[(-1.0, &exact)])?;
        Ok((norms, u.dot(on, &u)?.sqrt()))
    });
    assert!(
        norms[0] == 1.0 && norms.is_sorted_by(|one, next| next <= one) && norms.len() < 20,
        "{norms:?}"
    );
    assert!(error < 1e-10, "{error}");
}
