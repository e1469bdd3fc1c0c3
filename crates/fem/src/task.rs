//! The parts of an iteration that the laboratory times.

use crate::config::Preconditioner;
use crate::problem::Problem;

/// The GMRES iterations of a usual Newton iteration, with multigrid.
pub(crate) const USUAL_ITERATIONS: usize = 8;

/// What a step is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Task {
    /// Of GMRES, with its share of the Newton iteration round it.
    Iteration,
    Product,
    Gather,
    /// Of zeros, without the loop over the elements.
    Scatter,
    /// By rounds of messages under the exchanger.
    PairwiseReduction,
    Reduction,
}

/// The iterations that are made at once.
pub(crate) fn cycle_length(problem: &Problem) -> usize {
    match problem.preconditioner {
        Preconditioner::Multigrid => USUAL_ITERATIONS.min(problem.restart),
        Preconditioner::Diagonal => problem.restart,
    }
}
