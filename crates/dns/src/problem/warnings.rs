//! What in a problem is likely unwanted.

use haloflux_core::{Error, Result};

use super::Problem;
use super::sides::SideKind;
use crate::conditions::BlendedState;
use crate::flamelet::FlameletTable;
use crate::physics::{FluidModel, Mixture, Primitive};

/// With fewer cells in its thickness, a flame's speed is off by over a per cent.
const FEWEST_CELLS_IN_FLAME: f64 = 6.0;
/// A mixture this near to a flame's, or to a pure stream, is taken for that.
const NEARNESS: f64 = 1e-3;

pub(crate) fn warnings(problem: &Problem) -> Vec<String> {
    let mut warnings = vec![
        coarse_jet(problem),
        blurred_jet(problem),
        ignored_pressure(problem),
        sucking_inlet(problem),
        late_statistics(problem),
    ];
    if let FluidModel::Mixture(Mixture { table, .. }) = &problem.fluid {
        warnings.extend([coarse_flame(problem, table), inert_mixture(problem, table)]);
    }
    warnings.into_iter().flatten().collect()
}

/// The spacing where the grid is finest, along the coarsest of these axes.
fn spacing(problem: &Problem, axes: std::ops::Range<usize>) -> f64 {
    let finest =
        |axis: usize| problem.axes[axis].widths.iter().copied().fold(f64::INFINITY, f64::min);
    axes.map(finest).fold(0.0, f64::max)
}

fn coarse_jet(problem: &Problem) -> Option<String> {
    let cells = spacing(problem, 1..problem.dimensions());
    (cells > 1.5 * problem.jet.as_ref()?.thickness).then(|| {
        format!("cells of {cells:.2e} do not resolve the jet's shear layer: use finer ones, or raise `dns.jet.thickness`")
    })
}

fn coarse_flame(problem: &Problem, table: &FlameletTable) -> Option<String> {
    let cells =
        spacing(problem, 0..if has_planar_flame(problem) { 1 } else { problem.dimensions() });
    let wanted = table.thickness / FEWEST_CELLS_IN_FLAME;
    (cells > wanted).then(|| {
        format!(
            "cells of {cells:.2e} m do not resolve the thinnest flame: use at most {wanted:.2e} m"
        )
    })
}

fn inert_mixture(problem: &Problem, table: &FlameletTable) -> Option<String> {
    let of_jet = problem.jet.iter().filter_map(|jet| jet.scalars[1]);
    of_jet.chain(fresh_mixtures(problem)).find_map(|fraction| beyond_table(table, fraction))
}

/// Fails for a planar flame whose fresh gas all lies beyond the table, which then has no speed for it.
pub(crate) fn require_flame_in_table(problem: &Problem) -> Result<()> {
    let FluidModel::Mixture(mixture) = &problem.fluid else { return Ok(()) };
    let is_lit = given_states(problem).any(|given| given.scalars[0] >= 0.5);
    let faults = fresh_mixtures(problem).map(|fraction| beyond_table(&mixture.table, fraction));
    match faults.collect::<Option<Vec<_>>>().and_then(|mut faults| faults.pop()) {
        Some(fault) if is_lit && has_planar_flame(problem) && !problem.inlet.varies_in_time() => {
            Err(Error::setting("flamelets.flames", fault))
        }
        _ => Ok(()),
    }
}

/// Samples of the initial state and of the inlets.
fn given_states(problem: &Problem) -> impl Iterator<Item = BlendedState> {
    let initial = Problem::samples(problem.domain.region()).map(|point| (&problem.initial, point));
    let sides = problem.inlets().flat_map(|(axis, end)| problem.samples_of_side(axis, end));
    let given = initial.chain(sides.map(|point| (&problem.inlet, point)));
    given.filter_map(|(state, point)| state.at(&problem.fluid, problem.position(point), 0.0).ok())
}

/// The mixture fractions of the samples that have yet to burn.
fn fresh_mixtures(problem: &Problem) -> impl Iterator<Item = f64> {
    given_states(problem).filter(|given| given.scalars[0] < 0.5).map(|given| given.scalars[1])
}

/// What is wrong with a mixture `fraction` that is neither among the flames nor a pure stream.
fn beyond_table(table: &FlameletTable, fraction: f64) -> Option<String> {
    let [lean, rich] = table.burning;
    let is_inert = (NEARNESS * lean..(1.0 - NEARNESS) * lean).contains(&fraction)
        || ((1.0 + NEARNESS) * rich..1.0 - NEARNESS).contains(&fraction);
    is_inert.then(|| format!(
        "gas at a mixture fraction of {} lies beyond the table's flames, which end at {}, so it burns too slowly or not at all: add a flame that is as {}",
        table.in_words(fraction),
        table.in_words(if fraction < lean { lean } else { rich }),
        if fraction < lean { "lean" } else { "rich" }
    ))
}

fn ignored_pressure(problem: &Problem) -> Option<String> {
    let is_ignored = |axis: usize, point| {
        let inlet = problem.inlet_state(point, 0.0).ok()?;
        let inside = problem.initial_state(point).ok()?;
        let sound = problem.fluid.sound(&inlet);
        let differs =
            (inlet.pressure - inside.pressure).abs() > 1e-3 * inlet.density * sound * sound;
        Some(differs && inlet.velocity[axis].abs() < sound)
    };
    let mut sides = problem
        .inlets()
        .flat_map(|(axis, end)| problem.samples_of_side(axis, end).map(move |point| (axis, point)));
    sides.any(|(axis, point)| is_ignored(axis, point) == Some(true)).then(|| {
        "`dns.inlet` has another pressure than `dns.initial`, but a subsonic inlet takes its pressure from the flow: only its velocity and its temperature or mixture are held".into()
    })
}

fn blurred_jet(problem: &Problem) -> Option<String> {
    let jet = problem.jet.as_ref()?;
    (jet.thickness > 0.25 * jet.radius).then(|| {
        "the jet's shear layer reaches its axis, so it is slower there than `dns.jet.velocity`: lower `dns.jet.thickness`".into()
    })
}

fn sucking_inlet(problem: &Problem) -> Option<String> {
    let sucks = |&(axis, end): &(usize, usize)| {
        let is_outwards = |state: Primitive| [-1.0, 1.0][end] * state.velocity[axis] > 0.0;
        let leaves = |point| problem.inlet_state(point, 0.0).is_ok_and(is_outwards);
        !problem.inlet.varies_in_time() && problem.samples_of_side(axis, end).all(leaves)
    };
    problem.inlets().find(sucks).map(|_| {
        "the inlet's velocity points out of the domain, so it sucks: check its sign".into()
    })
}

fn late_statistics(problem: &Problem) -> Option<String> {
    let (start, end) = (problem.averages?.from, problem.time.end?);
    (start > end).then(|| format!("the averages start at time {start}, and the run ends at {end}: lower `dns.averages.from`"))
}

/// Whether a mixture flows along x through a duct of periodic or slip sides.
pub(crate) fn has_planar_flame(problem: &Problem) -> bool {
    let is_free = |side: &SideKind| matches!(side, SideKind::Periodic | SideKind::Slip);
    matches!(problem.fluid, FluidModel::Mixture(_))
        && problem.jet.is_none()
        && problem.sides[0].iter().all(|side| side.is_open())
        && problem.sides[1..].as_flattened().iter().all(is_free)
}
