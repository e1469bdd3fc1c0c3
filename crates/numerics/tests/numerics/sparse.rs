//! Sparse matrices with blocks of several sizes.

use haloflux_core::reduce::StateHash;
use haloflux_numerics::krylov::{Krylov, LinearSystem};
use haloflux_numerics::sparse::SparseMatrix;

use crate::{noise, on_any_ranks, refusal};

/// Diffusion on a square of nodes, with the unknowns of each coupled in a ring. Gives the iterations.
fn recover<const N: usize>(edge: usize, unit: f64) -> usize {
    let block = |own: f64, next: f64| {
        std::array::from_fn(|row| {
            std::array::from_fn(|column| {
                unit * (own * f64::from(row == column) + next * f64::from((row + 1) % N == column))
            })
        })
    };
    let row = |node: usize| {
        let (x, y) = (node % edge, node / edge);
        let near = [
            (x > 0, node.wrapping_sub(1)),
            (x + 1 < edge, node + 1),
            (y > 0, node.wrapping_sub(edge)),
            (y + 1 < edge, node + edge),
        ];
        near.into_iter()
            .filter(|own| own.0)
            .map(|own| (own.1, block(-1.0, 0.0)))
            .chain([(node, block(4.0, 0.0)), (node, block(0.5, -0.5))])
    };
    let (iterations, error, _) = on_any_ranks(|on| {
        let mut matrix = SparseMatrix::<N>::new(on, edge * edge, row)?;
        let mut exact = matrix
            .vector(|node| std::array::from_fn(|nth| 1.0 + noise(nth, [node as i64, 0, 0])))?;
        let (mut right, mut x) = (matrix.vector(|_| [0.0; N])?, matrix.vector(|_| [0.0; N])?);
        matrix.apply(&mut exact, &mut right)?;
        let (outcome, mut hash) =
            (Krylov::gmres(1e-10).solve(&mut matrix, &mut x, &right)?, StateHash::default());
        matrix.rows().zip(x.iter()).for_each(|(node, values)| hash.add(node as u64, values[N - 1]));
        let errors = x
            .as_flattened()
            .iter()
            .zip(exact.as_flattened())
            .map(|(found, exact)| (found - exact).abs());
        Ok((
            outcome.iterations,
            on.comm.greatest([errors.fold(0.0, f64::max)])?[0],
            hash.global(on.comm)?,
        ))
    });
    assert!(error < 1e-6, "{error}");
    iterations
}

#[test]
fn blocks_of_any_size_and_unit_converge_in_few_iterations() {
    let iterations = [
        recover::<1>(150, 1e-45),
        recover::<1>(3, 1.0),
        recover::<2>(60, 1e50),
        recover::<7>(50, 1.0),
    ];
    assert!(iterations.iter().all(|&count| count <= 25), "{iterations:?}");
}

#[test]
fn a_column_outside_the_matrix_is_refused() {
    let message = refusal(|on| SparseMatrix::<1>::new(on, 5, |row| [(row + 1, [[1.0]])]).map(drop));
    assert!(message.contains("row 4 of a matrix of size 5"), "{message}");
}
