//! Krylov methods for any operator: conjugate gradients, BiCGStab, GMRES and MINRES. Their iterates have the
//! same bits on any ranks and threads.

mod anderson;
mod fields;
mod floating;
mod gmres;
mod minres;
mod nodes;
mod recurrences;

pub use anderson::Anderson;
pub use fields::MatrixFree;
pub(crate) use floating::ignored_ones;
pub use gmres::{Arnoldi, Gmres};
pub use minres::minres;
pub use nodes::{NodeValue, NodeVector, add_multiple};

use std::time::Duration;

use haloflux_core::reduce::ExactSum;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result};

use crate::parts::Reducer;
use floating::{Constant, Projected};
use gmres::Flexible;

/// A source without a solution is refused if its mean is over this share of its root mean square, and
/// over so many times what noise would have. Less comes from rounding, or from sampling a function.
const MOST_IMBALANCE: [f64; 2] = [0.02, 4.0];

/// What a Krylov method needs of a distributed vector. A [`Field`](haloflux_core::grid::Field) is one.
pub trait Vector: Sized {
    /// Whether its values have single precision, so that GMRES must orthogonalise with more care.
    const IS_SINGLE: bool = false;

    /// Zeros that can be a correction to this vector.
    fn zeros_like(&self) -> Result<Self>;

    /// This rank's part of its inner product with each of `others`.
    fn local_dots(&self, on: &Executor, others: &[&Self]) -> Result<Vec<ExactSum>>;

    /// Becomes `after` times the sum of `before` times itself and each term times its factor. If
    /// `before` is zero, its own values are not read.
    fn combine(&mut self, on: &Executor, scales: [f64; 2], terms: &[(f64, &Self)]) -> Result<()>;

    /// Sets those of its values that are no unknowns.
    fn constrain(&mut self) {}
}

/// An operator and its preconditioner. All calls but the first are collective.
pub trait LinearSystem<'a> {
    /// What it acts on. It is borrowed mutably, because its ghosts may be brought up to date.
    type Vector: Vector;

    /// The ranks and threads that it runs on.
    fn executor(&self) -> Executor<'a>;

    /// Sets `product` to the operator times `vector`.
    fn apply(&mut self, vector: &mut Self::Vector, product: &mut Self::Vector) -> Result<()>;

    /// Sets `sum` to the first of the `factors` times itself, plus the second times the operator times `vector`.
    /// By default that takes another vector, which [`minres`] is spared if a system does it in one pass.
    fn add_product(
        &mut self,
        vector: &mut Self::Vector,
        factors: [f64; 2],
        sum: &mut Self::Vector,
    ) -> Result<()> {
        let mut product = sum.zeros_like()?;
        self.apply(vector, &mut product)?;
        sum.combine(&self.executor(), [factors[0], 1.0], &[(factors[1], &product)])
    }

    /// A vector of ones, if the operator gives nothing for it, so that `solution` is known only up to a
    /// constant. By default there is none.
    fn ignored_constant(&mut self, _solution: &Self::Vector) -> Result<Option<Self::Vector>> {
        Ok(None)
    }

    /// Sets `correction` to about the inverse of the operator times `residual`. By default, to `residual`.
    fn precondition(
        &mut self,
        residual: &mut Self::Vector,
        correction: &mut Self::Vector,
    ) -> Result<()> {
        correction.combine(&self.executor(), [0.0, 1.0], &[(1.0, residual)])
    }
}

/// How a solve has ended.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The iterations that it made.
    pub iterations: usize,
    /// The residual's norm over the one that the tolerance refers to.
    pub reduction: f64,
    /// Whether that is within the tolerance.
    pub has_converged: bool,
}

#[derive(Clone, Copy, Debug)]
enum Method {
    Cg,
    BiCgStab,
    Gmres,
}

/// A method and its limits.
///
/// The tolerance is on the true residual's norm, over that of a guess of zero, or over that of the
/// first guess if it is worse.
#[derive(Clone, Copy, Debug)]
pub struct Krylov {
    method: Method,
    tolerance: f64,
    most_iterations: usize,
    restart: usize,
}

/// What is asked of one run of a method.
#[derive(Clone, Copy)]
struct Goal {
    norm: f64,
    most_iterations: usize,
}

impl Krylov {
    /// Conjugate gradients, for an operator that is symmetric, and positive or negative definite.
    pub fn cg(tolerance: f64) -> Self {
        Self { method: Method::Cg, tolerance, most_iterations: 10_000, restart: 30 }
    }

    /// BiCGStab, for any operator. It keeps six vectors, and applies the operator twice in an iteration.
    pub fn bicgstab(tolerance: f64) -> Self {
        Self { method: Method::BiCgStab, ..Self::cg(tolerance) }
    }

    /// Flexible GMRES, for any operator. It keeps two vectors for each iteration since its last restart.
    pub fn gmres(tolerance: f64) -> Self {
        Self { method: Method::Gmres, ..Self::cg(tolerance) }
    }

    /// This method with another limit than 10,000 iterations.
    pub fn most_iterations(self, most_iterations: usize) -> Self {
        Self { most_iterations, ..self }
    }

    /// GMRES with a restart after so many iterations, in place of 30.
    pub fn restart(self, restart: usize) -> Self {
        Self { restart, ..self }
    }

    /// Collective; blocks. Improves `solution` until the operator takes it to `right`. Its boundary
    /// conditions hold with their values. Fails with [`Error::NotConverged`] if it falls short.
    ///
    /// Where only the solution's level is free, that keeps its mean, and a small mean of the source is ignored.
    pub fn solve<'a, S: LinearSystem<'a>>(
        &self,
        system: &mut S,
        solution: &mut S::Vector,
        right: &S::Vector,
    ) -> Result<Outcome> {
        if !(self.tolerance > 0.0 && self.tolerance < 1.0) {
            return Err(Error::Input(format!(
                "a linear solver's tolerance lies between 0 and 1, and is not {}",
                self.tolerance
            )));
        }
        let on = &system.executor();
        let Some(ones) = system.ignored_constant(solution)? else {
            return Ok(self.iterate(system, solution, right)?.0);
        };
        let (constant, mut scratch) = (Constant::new(on, ones)?, solution.zeros_like()?);
        scratch.combine(on, [0.0, 1.0], &[(1.0, right)])?;
        constant.remove(on, &mut scratch)?;
        let (outcome, reference) =
            self.iterate(&mut Projected(system, &constant), solution, &scratch)?;
        set_residual(system, solution, right, &mut scratch)?;
        let (mean, root) = (constant.remove(on, &mut scratch)?, constant.count.sqrt());
        let share = mean.abs() / mean.hypot(reference / root);
        match share > MOST_IMBALANCE[0].max(MOST_IMBALANCE[1] / root).min(0.9) {
            false => Ok(outcome),
            true => Err(Error::NotConverged(format!(
                "the system has no solution: no side fixes its level, so its sources and the flux through its sides must add up to zero, but their mean is {mean:.3e}\nremedy: subtract that mean, or give a side a Dirichlet or Robin condition"
            ))),
        }
    }

    /// Collective. Gives the norm that the tolerance refers to as well.
    fn iterate<'a, S: LinearSystem<'a>>(
        &self,
        system: &mut S,
        solution: &mut S::Vector,
        right: &S::Vector,
    ) -> Result<(Outcome, f64)> {
        let (on, mut residual) = (system.executor(), solution.zeros_like()?);
        set_residual(system, solution, right, &mut residual)?;
        let mut norm = norm_of(&on, &residual)?;
        let reference = norm.max(norm_from_zero(system, solution, &residual)?);
        let (target, mut iterations, mut is_falling) = (self.tolerance * reference, 0, true);
        // A recurrence drifts from the true residual, so it is run again from that while it gains.
        while norm > target && is_falling && iterations < self.most_iterations {
            let goal = Goal { norm: target, most_iterations: self.most_iterations - iterations };
            iterations += match self.method {
                Method::Cg => recurrences::cg(system, solution, &mut residual, goal)?,
                Method::BiCgStab => recurrences::bicgstab(system, solution, &mut residual, goal)?,
                Method::Gmres => {
                    let flexible =
                        &mut Flexible { system, solution, right, directions: Vec::new() };
                    let reducer = &mut Reducer { comm: on.comm, time: Duration::ZERO };
                    let mut gmres = Gmres::new(&on, residual.zeros_like()?, self.restart);
                    gmres.solve(flexible, reducer, target / norm, goal.most_iterations)?.iterations
                }
            };
            set_residual(system, solution, right, &mut residual)?;
            let before = std::mem::replace(&mut norm, norm_of(&on, &residual)?);
            is_falling = norm < 0.9 * before;
        }
        let reduction = if norm == 0.0 { 0.0 } else { norm / reference };
        match norm <= target && norm.is_finite() {
            true => Ok((Outcome { iterations, reduction, has_converged: true }, reference)),
            false => Err(self.shortfall(iterations, reduction)),
        }
    }

    fn shortfall(&self, iterations: usize, reduction: f64) -> Error {
        let (name, demand) = match self.method {
            Method::Cg => ("CG", "symmetric and definite"),
            Method::BiCgStab => ("BiCGStab", "linear"),
            Method::Gmres => ("GMRES", "linear"),
        };
        let remedy = match reduction {
            _ if !reduction.is_finite() => {
                "see that the right-hand side, the first guess and the coefficients are finite"
                    .into()
            }
            _ if iterations >= self.most_iterations && reduction < 1e-2 => {
                "allow more iterations, or use a preconditioner".into()
            }
            ..1e-1 => {
                "ask for no more than that, which is likely the limit of rounding, or use `f64`"
                    .into()
            }
            _ => format!("see that the operator is {demand}, and that the system has a solution"),
        };
        Error::NotConverged(format!(
            "{name} has not converged: after {iterations} iterations the residual is {reduction:.1e} of the first, and the tolerance is {:e}\nremedy: {remedy}",
            self.tolerance
        ))
    }
}

/// Collective.
fn dots<V: Vector, const COUNT: usize>(
    on: &Executor,
    vector: &V,
    others: [&V; COUNT],
) -> Result<[f64; COUNT]> {
    let sums = vector.local_dots(on, &others)?;
    ExactSum::totals(std::array::from_fn(|nth| sums[nth].clone()), on.comm)
}

/// Collective.
fn norm_of<V: Vector>(on: &Executor, vector: &V) -> Result<f64> {
    Ok(dots(on, vector, [vector])?[0].sqrt())
}

/// Collective.
fn set_residual<'a, S: LinearSystem<'a>>(
    system: &mut S,
    solution: &mut S::Vector,
    right: &S::Vector,
    residual: &mut S::Vector,
) -> Result<()> {
    system.apply(solution, residual)?;
    residual.combine(&system.executor(), [-1.0, 1.0], &[(1.0, right)])?;
    residual.constrain();
    Ok(())
}

/// Collective. The norm of the residual of a guess of zero, which includes the boundaries' values.
fn norm_from_zero<'a, S: LinearSystem<'a>>(
    system: &mut S,
    solution: &S::Vector,
    residual: &S::Vector,
) -> Result<f64> {
    let on = system.executor();
    if norm_of(&on, solution)? == 0.0 {
        return Ok(0.0);
    }
    let [mut guess, mut product] = [solution.zeros_like()?, solution.zeros_like()?];
    guess.combine(&on, [0.0, 1.0], &[(1.0, solution)])?;
    system.apply(&mut guess, &mut product)?;
    product.combine(&on, [1.0; 2], &[(1.0, residual)])?;
    norm_of(&on, &product)
}
