//! The defaults of an outlet, which follow from what drives its own region.

use crate::conditions::Condition;
use crate::problem::Problem;

/// For each patch, whether it is an outlet that damps backflow: by default, where an inlet feeds it or where buoyancy draws fluid
/// from rest between outlets of one pressure. That fluid then enters at the outlet's total pressure.
pub(super) fn damping(problem: &Problem) -> Vec<bool> {
    let inlets = problem.count_by_region(|patch| problem.conditions[patch].is_inlet());
    let pressures =
        Vec::from_iter(problem.conditions.iter().filter_map(|condition| match condition {
            Condition::Outlet { pressure, .. } => Some(pressure.to_string()),
            _ => None,
        }));
    let draws_from_rest = problem.is_buoyant() && pressures.iter().all(|own| *own == pressures[0]);
    let damps = |(patch, condition): (usize, &Condition)| match condition {
        Condition::Outlet { damps_backflow, .. } => {
            let is_fed = inlets[problem.metadata.patches[patch].region] > 0;
            damps_backflow.given.unwrap_or(is_fed || draws_from_rest)
        }
        _ => false,
    };
    problem.conditions.iter().enumerate().map(damps).collect()
}

/// For each patch, whether it is an outlet that the flow crosses at right angles. By default that is
/// so at the ends of a duct whose only openings are outlets. Fluid enters by one of them, and little
/// else would set its profile.
pub(super) fn normality(problem: &Problem, is_open: &[bool]) -> Vec<bool> {
    let is_outlet = |patch: &usize| problem.conditions[*patch].is_outlet();
    let openings = problem.count_by_region(|patch| is_open[patch]);
    let others = problem.count_by_region(|patch| is_open[patch] && !is_outlet(&patch));
    let is_duct_end = |patch: usize| {
        let own = &problem.metadata.patches[patch];
        !own.neighbours.iter().any(is_outlet) && openings[own.region] > 1 && others[own.region] == 0
    };
    let is_normal = |(patch, condition): (usize, &Condition)| match condition {
        Condition::Outlet { is_normal, .. } => {
            is_normal.nominal || is_normal.given.is_none() && is_duct_end(patch)
        }
        _ => false,
    };
    problem.conditions.iter().enumerate().map(is_normal).collect()
}
