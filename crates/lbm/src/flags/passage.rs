//! What the fluid's cross-sections tell of the way from the inlets to the outlets.

use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;

use crate::setup::Problem;

/// A duct that ends squarely on a side has there at least this share of its section so many cells in.
const LEAST_SHARE: f64 = 0.75;
const DEPTH: usize = 3;

/// Refuses a passage that is plugged, and gives the warnings. `sections` counts the fluid cells
/// in each layer across each axis.
pub(super) fn check(problem: &Problem, sections: &[Vec<u64>; 3]) -> Result<Vec<String>> {
    let (units, mut warnings) = (&problem.units, Vec::new());
    if let [one, other] = Vec::from_iter(problem.open_sides())[..]
        && one.axis() == other.axis()
        && problem.caps.is_empty()
        && let Some(layer) = sections[one.axis().index()].iter().position(|&cells| cells == 0)
    {
        let axis = one.axis();
        let place = short(units.in_case([layer as f64 + 0.5; 3])[axis.index()]);
        let plugged = format!(
            "they fill the whole cross-section at {axis} = {place}, so the fluid has no way from {one} to {other}"
        );
        return Err(Error::setting("solids", plugged));
    }
    for face in problem.open_sides().filter(|_| problem.bodies.has_duct()) {
        let layers = &sections[face.axis().index()];
        let at = |depth: usize| layers[[depth, layers.len() - 1 - depth][face.end()]] as f64;
        let share = at(0) / at(DEPTH.min(layers.len() - 1));
        if share < LEAST_SHARE {
            warnings.push(format!(
                "the opening at {face} has only {:.0}% of the section just inside it, so the duct may end askew, or only graze that side: turn it, or crop it by `origin` and `size`",
                100.0 * share
            ));
        }
    }
    Ok(warnings)
}
