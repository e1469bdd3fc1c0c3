//! What each opening of an inlet is to deliver: the flow of its true area, if the fluid can leave.

use std::collections::{BTreeMap, BTreeSet};

use haloflux_core::comm::Comm;
use haloflux_core::grid::Index;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::dot;
use haloflux_core::{Error, Result};
use haloflux_input::{Expression, VectorExpression};

use super::profile::Paraboloid;
use crate::config::Profile;
use crate::flags::{CapCells, OpeningPatch, Openings};
use crate::setup::{Inflow, Problem};
use crate::shapes::Cap;

/// Inlets alone may feed a region if its net inflow is below this share of the flow through it.
const MOST_IMBALANCE: f64 = 1e-3;

/// The factor on an inlet's formulas over one opening.
#[derive(Clone, Copy, Debug)]
pub(super) struct Supply {
    profile: Option<Paraboloid>,
    gain: f64,
}

impl Supply {
    /// The factor at the `middle` of a link of the cell with this `center`, both along the tangents.
    pub fn at(&self, center: [f64; 2], middle: [f64; 2]) -> f64 {
        self.gain * self.profile.map_or(1.0, |profile| profile.at(center, middle))
    }
}

/// One inlet of a case.
#[derive(Clone, Copy)]
struct InletSource<'a> {
    problem: &'a Problem,
    openings: &'a Openings,
    inflow: &'a Inflow,
}

/// For each side with openings, the supply of each patch. An outlet's list is empty.
pub(super) fn supplies(
    problem: &Problem,
    sides: &[Openings],
    caps: &[CapCells],
) -> Result<Vec<Vec<Supply>>> {
    let outlets = sides.iter().filter(|side| problem.side(side.face).is_open_to_pressure());
    let mut drained = BTreeSet::new();
    drained.extend(outlets.flat_map(|side| &side.patches).map(|own| own.region));
    let caps = problem.bodies.caps.iter().zip(&problem.caps).zip(caps);
    drained.extend(
        caps.clone().filter(|cap| cap.0.1.is_open_to_pressure()).flat_map(|cap| &cap.1.regions),
    );
    if let Some(((cap, _), _)) =
        { caps }.find(|cap| !cap.1.regions.iter().any(|region| drained.contains(region)))
    {
        return Err(Error::setting(
            cap.key(),
            "the fluid that passes it has no way out: no outlet lies on its side of the walls",
        ));
    }
    // The patches that lead to no outlet, by region.
    let mut enclosed = BTreeMap::<u64, Vec<(InletSource, &OpeningPatch, f64)>>::new();
    let mut all = Vec::new();
    for openings in sides {
        let Some(inflow) = problem.side(openings.face).inflow() else {
            all.push(Vec::new());
            continue;
        };
        let source = InletSource { problem, openings, inflow };
        // A flow rate finds its own way, and the dead ends of a porous sample take no flow.
        let is_drained = |patch: &OpeningPatch| drained.contains(&patch.region);
        let may_shut = (inflow.is_flow_rate || problem.bodies.has_sample())
            && openings.patches.iter().any(is_drained);
        let is_fed = |patch: &&OpeningPatch| !may_shut || is_drained(patch);
        let area: f64 = openings.patches.iter().filter(is_fed).map(OpeningPatch::area).sum();
        let scale = if inflow.is_flow_rate { 1.0 / (area * problem.units.area()) } else { 1.0 };
        for patch in openings.patches.iter().filter(is_fed).filter(|patch| !is_drained(patch)) {
            enclosed.entry(patch.region).or_default().push((source, patch, scale));
        }
        let supply = |patch| source.supply(patch, if is_fed(&patch) { scale } else { 0.0 });
        all.push(openings.patches.iter().map(supply).collect());
    }
    enclosed.values().try_for_each(|feeds| require_balance(problem, feeds))?;
    Ok(all)
}

/// Collective. The factor on the formulas of an inlet on a `cap`, for the link of each velocity to a cell. The links sample the
/// velocity on a staircase, and the factor makes their flow that of the cap.
pub(super) fn cap_supply<'a>(
    comm: &dyn Comm,
    (problem, inflow): (&'a Problem, &Inflow),
    (cap, cells): (&Cap, &CapCells),
) -> Result<impl Fn(Index, usize) -> f64 + use<'a>> {
    let (units, stencil) = (&problem.units, problem.stencil);
    let profile =
        (inflow.profile == Profile::Parabolic).then(|| Paraboloid::of_cap(cap, units.dimensions));
    let shape = move |cell: Index, q: usize| {
        let in_plane = |axes: [[f64; 3]; 2], point| axes.map(|axis| dot(axis, point));
        profile.map_or(1.0, |(own, axes)| {
            own.at(
                in_plane(axes, units.center_of(cell)),
                in_plane(axes, problem.middle_of(cell, q)),
            )
        })
    };
    let velocity = |point: [f64; 3]| inflow.settled.value(units.in_case(point), 0.0);
    let mut sums = <[ExactSum; 2]>::default();
    for (cell, q) in cells.cells.iter().flat_map(|own| own.velocities().map(move |q| (own.cell, q)))
    {
        let gain = stencil.velocities()[q]
            .map(|along| 6.0 * stencil.weights()[q] * shape(cell, q) * along as f64);
        sums.iter_mut()
            .zip([cap.inwards, velocity(problem.middle_of(cell, q))])
            .for_each(|(sum, own)| sum.add(dot(gain, own)));
    }
    let [area, carried] = ExactSum::totals(sums, comm)?;
    if area <= 0.0 {
        return Err(Error::setting(cap.key(), "the cells are too coarse for its profile"));
    }
    let flows = cap.samples().map(|(point, area)| area * dot(velocity(point), cap.inwards));
    let (net, gross) =
        flows.fold((0.0, 0.0), |(net, gross), flow| (net + flow, gross + flow.abs()));
    let scale = if inflow.is_flow_rate { 1.0 / (cap.area * units.area()) } else { 1.0 };
    let gain =
        scale * telling_gain([net, gross], carried * cap.area / area).unwrap_or(1.0) * cap.area
            / area;
    Ok(move |cell, q| gain * shape(cell, q))
}

/// What makes the flow that links have `carried` the true `net` one. A flow that mostly turns back has no sum to go by.
fn telling_gain([net, gross]: [f64; 2], carried: f64) -> Option<f64> {
    (net.abs() > 0.5 * gross && (0.5..2.0).contains(&(net / carried))).then_some(net / carried)
}

/// Fails unless the inlets of a region without an outlet take out what they bring in.
fn require_balance(problem: &Problem, feeds: &[(InletSource, &OpeningPatch, f64)]) -> Result<()> {
    let flows_at = |&time: &f64| {
        feeds.iter().fold([0.0; 2], |[net, gross], (source, patch, scale)| {
            let formula = &source.inflow.velocity[source.openings.face.axis().index()];
            let flow = |of: fn(f64) -> f64| scale * source.true_flow(patch, formula, time, of);
            [net + flow(|speed| speed), gross + flow(f64::abs)]
        })
    };
    let flows = Vec::from_iter(problem.telling_times.iter().map(flows_at));
    let most = flows.iter().map(|flow| flow[1]).fold(0.0, f64::max);
    if flows.iter().all(|flow| flow[0].abs() <= MOST_IMBALANCE * most || flow[0].is_nan()) {
        return Ok(());
    }
    let (source, patch, _) = feeds[0];
    let face = source.openings.face;
    let place = problem.place_of(face, &patch.chords);
    let trapped = format!(
        "the fluid that passes it at {place} has no way out: no outlet lies on its side of the walls, and the inlets there do not take out what they bring in"
    );
    Err(Error::setting(format!("sides.{face}"), trapped))
}

impl InletSource<'_> {
    /// The speed into the domain that `formula` gives at a point of the lattice.
    fn speed_inwards(&self, formula: &Expression, point: [f64; 3], time: f64) -> f64 {
        let (face, units) = (self.openings.face, &self.problem.units);
        face.inwards()[face.axis().index()] * formula.value(units.in_case(point), time)
    }

    /// The integral over a patch, in cells, of a function of the speed inwards that `formula` gives.
    fn true_flow(
        &self,
        patch: &OpeningPatch,
        formula: &Expression,
        time: f64,
        of: fn(f64) -> f64,
    ) -> f64 {
        let speed = |point| of(self.speed_inwards(formula, point, time));
        let section = self.problem.section(self.openings.face);
        match formula.varies_in_space() {
            true => section.integral(&patch.chords, patch.is_traced, speed),
            false => patch.area() * speed([0.0; 3]),
        }
    }

    /// What the links of a patch carry, if each has the speed that `of` gives for its cell's centre
    /// and its own middle.
    fn carried(&self, patch: &OpeningPatch, of: impl Fn([f64; 2], [f64; 2]) -> f64) -> f64 {
        let (face, stencil) = (self.openings.face, self.problem.stencil);
        let links = stencil.velocities().iter().zip(stencil.weights());
        let links = Vec::from_iter(links.filter(|link| link.0[face.axis().index()] == 1));
        let of_cell = |center: [f64; 2]| {
            let of_link = |&(velocity, weight): &(&[i64; 3], &f64)| {
                let offset = face.tangents().map(|axis| 0.5 * velocity[axis] as f64);
                6.0 * weight * of(center, [center[0] - offset[0], center[1] - offset[1]])
            };
            links.iter().map(of_link).sum::<f64>()
        };
        patch.centers().map(of_cell).sum()
    }

    /// The links sample the velocity on a staircase. The gain makes their flow that of the outline.
    fn supply(&self, patch: &OpeningPatch, scale: f64) -> Supply {
        let (problem, face) = (self.problem, self.openings.face);
        let uniform = Supply { profile: None, gain: scale * patch.area() / patch.cell_count() };
        if self.inflow.profile == Profile::Parabolic {
            let profile = Paraboloid::fit(problem, face, patch);
            let carried = self.carried(patch, |center, middle| profile.at(center, middle));
            let parabolic = Supply { profile: Some(profile), gain: scale * patch.area() / carried };
            return if carried > 0.0 { parabolic } else { uniform };
        }
        let formula = &self.inflow.settled[face.axis().index()];
        if !formula.varies_in_space() {
            return uniform;
        }
        let [net, gross] =
            [|speed| speed, f64::abs].map(|of| self.true_flow(patch, formula, 0.0, of));
        let carried = self.carried(patch, |_, middle| {
            self.speed_inwards(formula, problem.section(face).point(middle), 0.0)
        });
        Supply { profile: None, gain: scale * telling_gain([net, gross], carried).unwrap_or(1.0) }
    }
}
