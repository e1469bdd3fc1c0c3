//! The defaults of an outlet, which follow from what drives its own region.

use crate::conditions::Condition;
use crate::problem::Problem;

/// For each patch, whether it is an outlet that damps backflow: by default, where an inlet feeds it.
pub(super) fn damping(problem: &Problem) -> Vec<bool> {
    let damps = |(patch, condition): (usize, &Condition)| match condition {
        Condition::Outlet { damps_backflow, .. } => damps_backflow.given.unwrap_or_else(|| {
            in_region_of(problem, patch)
                .any(|other| matches!(problem.conditions[other], Condition::Inlet(_)))
        }),
        _ => false,
    };
    problem.conditions.iter().enumerate().map(damps).collect()
}

/// For each patch, whether it is an outlet that the flow crosses at right angles. By default that is
/// so at the ends of a duct whose only openings are outlets. Fluid enters by one of them, and little
/// else would set its profile.
pub(super) fn normality(problem: &Problem, is_open: &[bool]) -> Vec<bool> {
    let is_outlet = |patch: &usize| problem.conditions[*patch].is_outlet();
    let is_duct_end = |patch: usize| {
        let openings = || in_region_of(problem, patch).filter(|&other| is_open[other]);
        let is_apart = !problem.census.patches[patch].neighbours.iter().any(is_outlet);
        is_apart && openings().count() > 1 && openings().all(|other| is_outlet(&other))
    };
    let is_normal = |(patch, condition): (usize, &Condition)| match condition {
        Condition::Outlet { is_normal, .. } => {
            is_normal.nominal || is_normal.given.is_none() && is_duct_end(patch)
        }
        _ => false,
    };
    problem.conditions.iter().enumerate().map(is_normal).collect()
}

fn in_region_of(problem: &Problem, patch: usize) -> impl Iterator<Item = usize> {
    let patches = &problem.census.patches;
    (0..patches.len()).filter(move |&other| patches[other].region == patches[patch].region)
}
