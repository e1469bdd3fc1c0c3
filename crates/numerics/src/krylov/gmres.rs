//! Restarted flexible GMRES, with the preconditioner on the right.

use haloflux_core::Result;
use haloflux_core::tuning::Executor;

use super::{LinearSystem, Outcome, Vector, set_residual};
use crate::parts::Reducer;

/// A vector that keeps less than this share of its square is orthogonalised once more, in double precision and in
/// single. Each pass multiplies the basis's errors by about the reciprocal of the share.
const LEAST_KEPT: [f64; 2] = [1e-6, 0.1];
/// Classical Gram-Schmidt loses orthogonality as the residual falls, so a cycle ends at this share.
const DEEPEST_CYCLE: f64 = 1e-6;

/// A linear system as [`Gmres`] sees it, for a solver that keeps its own solution and its own
/// preconditioned basis, perhaps in a lower precision. All calls are collective.
pub trait Arnoldi<V> {
    /// The residual of the first guess.
    fn right_hand_side(&mut self, values: &mut V) -> Result<()> {
        self.residual(values)
    }

    /// The matrix times the preconditioned `vector`, which is the `nth` of the basis.
    fn expand(&mut self, nth: usize, vector: &mut V, product: &mut V) -> Result<()>;

    /// Adds to the solution these multiples of the preconditioned basis.
    fn advance(&mut self, multiples: &[f64], basis: &[V]) -> Result<()>;

    /// The right-hand side less the matrix times the solution.
    fn residual(&mut self, values: &mut V) -> Result<()>;
}

/// The basis of GMRES, which serves one solve after another.
pub struct Gmres<'a, V> {
    on: Executor<'a>,
    restart: usize,
    /// It grows as the iterations need.
    basis: Vec<V>,
}

impl<'a, V: Vector> Gmres<'a, V> {
    /// For cycles of at most `restart` iterations, on vectors like `first`.
    pub fn new(on: impl Into<Executor<'a>>, first: V, restart: usize) -> Self {
        Self { on: on.into(), restart: restart.max(1), basis: vec![first] }
    }

    /// Collective. Iterates until the residual is `tolerance` times the right-hand side.
    pub fn solve(
        &mut self,
        system: &mut dyn Arnoldi<V>,
        reducer: &mut Reducer,
        tolerance: f64,
        most: usize,
    ) -> Result<Outcome> {
        system.right_hand_side(&mut self.basis[0])?;
        let first = self.orthonormalise(reducer, 0)?[0];
        let (mut norm, mut iterations) = (first, 0);
        while norm > tolerance * first && norm.is_finite() && iterations < most {
            let target = (tolerance * first).max(DEEPEST_CYCLE * norm);
            let mut fit = LeastSquares::new(norm);
            while fit.residual() > target && iterations < most && fit.len() < self.restart {
                self.iterate(system, reducer, fit.len()).map(|column| fit.push(column))?;
                iterations += 1;
            }
            system.advance(&fit.solution(), &self.basis)?;
            norm = fit.residual();
            if norm > tolerance * first && iterations < most {
                norm = self.restart(system, reducer)?;
            }
        }
        Ok(Outcome {
            iterations,
            has_converged: norm <= tolerance * first,
            reduction: if first == 0.0 { 0.0 } else { norm / first },
        })
    }

    /// Collective. Starts the basis anew from the true residual, and gives the norm of that.
    pub fn restart(&mut self, system: &mut dyn Arnoldi<V>, reducer: &mut Reducer) -> Result<f64> {
        system.residual(&mut self.basis[0])?;
        Ok(self.orthonormalise(reducer, 0)?[0])
    }

    /// Collective. The work of one cycle of so many iterations, whatever its residuals.
    pub fn rehearse(
        &mut self,
        system: &mut dyn Arnoldi<V>,
        reducer: &mut Reducer,
        iterations: usize,
    ) -> Result<()> {
        system.right_hand_side(&mut self.basis[0])?;
        let mut fit = LeastSquares::new(self.orthonormalise(reducer, 0)?[0]);
        for nth in 0..iterations {
            fit.push(self.iterate(system, reducer, nth)?);
        }
        system.advance(&fit.solution(), &self.basis)
    }

    /// Adds a vector to the basis, and gives the Hessenberg matrix's new column.
    fn iterate(
        &mut self,
        system: &mut dyn Arnoldi<V>,
        reducer: &mut Reducer,
        nth: usize,
    ) -> Result<Vec<f64>> {
        if self.basis.len() == nth + 1 {
            self.basis.push(self.on.comm.agree(self.basis[0].zeros_like())?);
        }
        let (known, new) = self.basis.split_at_mut(nth + 1);
        system.expand(nth, &mut known[nth], &mut new[0])?;
        self.orthonormalise(reducer, nth + 1)
    }

    /// Takes the earlier vectors out of one, and scales it. Gives how much of each it had, and last
    /// the length of the rest. That follows from Pythagoras, so a pass needs one reduction.
    fn orthonormalise(&mut self, reducer: &mut Reducer, nth: usize) -> Result<Vec<f64>> {
        let mut column = vec![0.0; nth + 1];
        for is_last in [false, true] {
            let sums = reducer.add_up(
                self.basis[nth].local_dots(&self.on, &Vec::from_iter(&self.basis[..=nth]))?,
            )?;
            let (shares, square) = (&sums[..nth], sums[nth]);
            let rest = square - shares.iter().map(|share| share * share).sum::<f64>();
            let is_done = is_last || rest >= LEAST_KEPT[usize::from(V::IS_SINGLE)] * square;
            column.iter_mut().zip(shares).for_each(|(total, share)| *total += share);
            column[nth] = if rest < 0.0 { 0.0 } else { rest.sqrt() };
            let scale = if is_done && rest > 0.0 { 1.0 / column[nth] } else { 1.0 };
            let (known, new) = self.basis.split_at_mut(nth);
            let terms = Vec::from_iter(shares.iter().map(|share| -share).zip(&*known));
            new[0].combine(&self.on, [1.0, scale], &terms)?;
            if is_done {
                break;
            }
        }
        Ok(column)
    }
}

/// Any [`LinearSystem`], with its solution and its preconditioned basis.
pub(super) struct Flexible<'s, S, V> {
    pub system: &'s mut S,
    pub solution: &'s mut V,
    pub right: &'s V,
    pub directions: Vec<V>,
}

impl<'a, V: Vector, S: LinearSystem<'a, Vector = V>> Arnoldi<V> for Flexible<'_, S, V> {
    fn expand(&mut self, nth: usize, vector: &mut V, product: &mut V) -> Result<()> {
        if self.directions.len() == nth {
            self.directions.push(vector.zeros_like()?);
        }
        self.system.precondition(vector, &mut self.directions[nth])?;
        self.system.apply(&mut self.directions[nth], product)
    }

    fn advance(&mut self, multiples: &[f64], _: &[V]) -> Result<()> {
        let terms = Vec::from_iter(multiples.iter().copied().zip(&self.directions));
        self.solution.combine(&self.system.executor(), [1.0; 2], &terms)
    }

    fn residual(&mut self, values: &mut V) -> Result<()> {
        set_residual(self.system, self.solution, self.right, values)
    }
}

/// The Hessenberg matrix, made triangular by Givens rotations.
struct LeastSquares {
    columns: Vec<Vec<f64>>,
    rotations: Vec<[f64; 2]>,
    right: Vec<f64>,
}

impl LeastSquares {
    fn new(norm: f64) -> Self {
        Self { columns: Vec::new(), rotations: Vec::new(), right: vec![norm] }
    }

    fn len(&self) -> usize {
        self.columns.len()
    }

    fn residual(&self) -> f64 {
        self.right[self.len()].abs()
    }

    fn push(&mut self, mut column: Vec<f64>) {
        let rotate = |values: &mut [f64], nth: usize, [cosine, sine]: [f64; 2]| {
            let (one, other) = (values[nth], values[nth + 1]);
            (values[nth], values[nth + 1]) =
                (cosine * one + sine * other, cosine * other - sine * one);
        };
        self.rotations.iter().enumerate().for_each(|(nth, &by)| rotate(&mut column, nth, by));
        let nth = self.len();
        // A column of zeros must leave the residual as it is.
        let rotation = match libm::hypot(column[nth], column[nth + 1]) {
            0.0 => [0.0, 1.0],
            length => [column[nth] / length, column[nth + 1] / length],
        };
        self.right.push(0.0);
        rotate(&mut column, nth, rotation);
        rotate(&mut self.right, nth, rotation);
        self.rotations.push(rotation);
        self.columns.push(column);
    }

    fn solution(&self) -> Vec<f64> {
        let mut values = self.right[..self.len()].to_vec();
        for (nth, column) in self.columns.iter().enumerate().rev() {
            values[nth] = if column[nth] == 0.0 { 0.0 } else { values[nth] / column[nth] };
            (0..nth).for_each(|row| values[row] -= column[row] * values[nth]);
        }
        values
    }
}
