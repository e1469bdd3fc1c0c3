//! The compact schemes along one axis, with the ends that its sides give each quantity.

use std::ops::Range;

use crate::compact::{CompactFilter, FirstDerivative, LineEnd, LineEnds, SecondDerivative};
use crate::problem::{Problem, WallRule};

/// Variables are numbered as in the state. Neighbours with the same ends share a scheme, and a solve.
pub(crate) struct Schemes {
    /// The derivatives of the variables' fluxes.
    pub fluxes: Vec<(Range<usize>, FirstDerivative)>,
    /// The derivatives of the velocities and the scalars, which diffuse.
    pub diffusing: Vec<(Range<usize>, FirstDerivative, SecondDerivative)>,
    /// The derivative of anything else. It takes nothing from the sides.
    pub first: FirstDerivative,
    pub filter: CompactFilter,
}

impl Schemes {
    pub fn new(problem: &Problem, axis: usize) -> Self {
        let (grid, places) = (&problem.axes[axis], problem.places());
        let ends = |at_wall: &dyn Fn(&WallRule) -> LineEnd| {
            let end = |end: usize| problem.wall(axis, end).map_or(LineEnd::Open, at_wall);
            (!grid.is_periodic).then(|| [0, 1].map(end))
        };
        // The mirror makes the derivatives of the pressure and of the mass flux each other's
        // negative transposes, so a wall neither feeds nor damps sound, and keeps the mass.
        let of_flux =
            |variable| ends(&|_| if variable == 1 + axis { LineEnd::Sloped } else { LineEnd::Odd });
        let of_value = |variable: usize| {
            ends(&|wall| match variable {
                _ if variable == places.scalar(0) && wall.temperature.is_some() => LineEnd::Held,
                _ if variable >= places.scalar(0) => LineEnd::Even,
                _ if !wall.is_slip => LineEnd::Held,
                _ if variable == 1 + axis => LineEnd::Odd,
                _ => LineEnd::Even,
            })
        };
        let first = |ends| FirstDerivative::new(ends, &grid.widths);
        let second = |ends| SecondDerivative::new(ends, &grid.widths);
        let fluxes = runs(0..places.variables(), of_flux).into_iter();
        let diffusing = runs(1..places.variables(), of_value).into_iter();
        Self {
            fluxes: fluxes.map(|(run, ends)| (run, first(ends))).collect(),
            diffusing: diffusing.map(|(run, ends)| (run, first(ends), second(ends))).collect(),
            first: first(ends(&|_| LineEnd::Open)),
            filter: CompactFilter::new(ends(&|_| LineEnd::Even), grid.len(), problem.filter.alpha),
        }
    }
}

/// The longest runs of `variables` that have the same ends.
fn runs(
    variables: Range<usize>,
    ends: impl Fn(usize) -> LineEnds,
) -> Vec<(Range<usize>, LineEnds)> {
    let all = Vec::from_iter(variables);
    let runs = all.chunk_by(|&one, &next| ends(one) == ends(next));
    runs.map(|run| (run[0]..run[0] + run.len(), ends(run[0]))).collect()
}
