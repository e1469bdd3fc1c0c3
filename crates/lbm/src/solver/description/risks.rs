//! What may go wrong or has, each with its remedy.

use std::slice::from_ref;

use haloflux_core::Error;
use haloflux_core::grid::{Axis, BoxSide, Index};
use haloflux_core::space::dot;
use haloflux_input::VectorExpression;
use haloflux_input::phrases::{self, short};

use crate::config::Collision;
use crate::flags::{Geometry, idle_bodies};
use crate::model::stencil::SOUND_SPEED;
use crate::model::{DEFAULT_MAGIC, Fluid};
use crate::setup::{Condition, MOST_CELL_REYNOLDS, Problem};
use crate::solver::built::{Built, top_speed};
use crate::solver::patch::PatchFlow;

/// Above this, errors of compressibility, which grow as its square, pass a few per cent.
const HIGH_MACH_NUMBER: f64 = 0.3;
/// The Mach number that is too high for the fastest cell, which is often twice as fast as what drives the
/// flow.
const HIGH_PEAK_MACH_NUMBER: f64 = 0.4;
/// In a tunnel, a body that covers more has a drag that is too high by a tenth or so.
const HIGH_BLOCKAGE: f64 = 0.05;
/// With fewer cells across a body, its drag is off by several per cent even in slow flow.
const FEWEST_CELLS: f64 = 8.0;

/// A channel can be turbulent above this Reynolds number, on its height and its laminar mean speed.
const MOST_LAMINAR_REYNOLDS: f64 = 1500.0;

const UNOPPOSED: &str =
    "nothing holds the force back, so the fluid speeds up for ever: add a wall or a solid";

/// The most speed over viscosity at which a 64 x 64 cavity was seen to last. Half as much again
/// blew it up.
fn stable_cell_reynolds_number(problem: &Problem) -> f64 {
    match problem.collision {
        _ if problem.smagorinsky.is_some() => f64::INFINITY,
        Collision::Bgk => 10.0,
        // Up to here the default collision of a duct is TRT, and a parabola counts with 2.25 times its mean.
        Collision::Auto | Collision::Trt if problem.bodies.has_duct() => 34.0,
        Collision::Auto | Collision::Trt => MOST_CELL_REYNOLDS,
        Collision::Cumulant => f64::INFINITY,
    }
}

/// The warnings that are known before the geometry is.
pub(super) fn early_warnings(problem: &Problem) -> Vec<String> {
    let (domain, units, mut warnings) = (&problem.domain, &problem.units, problem.warnings.clone());
    let is_walled = |axis: usize| !domain.is_periodic(axis) && problem.sides[2 * axis].is_wall();
    let is_thin = |axis: &&Axis| domain.shape()[axis.index()] == 1 && is_walled(axis.index());
    for axis in Axis::ALL[..domain.dimensions()].iter().filter(is_thin) {
        warnings.push(format!(
            "the walls across {axis} are one cell apart: for a 2D flow, give two sizes only"
        ));
    }
    let has_inlet = problem.inflows().next().is_some();
    if problem.sampling.is_some() && problem.reference.speed.is_none() && problem.has_openings() {
        warnings.push("no inlet tells the flow's speed, so there are forces but no coefficients: give `lbm.speed`".into());
    }
    let normals = BoxSide::ALL
        .map(|face| face.inwards())
        .into_iter()
        .chain(problem.bodies.caps.iter().map(|cap| cap.inwards));
    let mut inward_speeds = normals.zip(problem.conditions()).filter_map(|(inwards, condition)| {
        Some(condition.inflow()?.velocity.constant().map(|velocity| dot(velocity, inwards)))
    });
    if has_inlet && inward_speeds.all(|speed| speed.is_some_and(|speed| speed < 0.0)) {
        warnings.push(
            "the inlet's velocity points out of the domain, so it sucks: check its sign".into(),
        );
    }
    if let Some(sponge) = &problem.sponge
        && let Some(name) = problem.bodies.first_obstacle(|bounds| sponge.reaches(domain, bounds))
    {
        warnings.push(format!("`{name}` reaches into the sponge, whose viscosity changes its force: lower `lbm.sponge.thickness`"));
    }
    warnings.extend(timing_warning(problem));
    // A Darcy flow picks its own, and has no speed to judge.
    let Some(tau) = problem.tau else { return warnings };
    let speed = top_speed(problem);
    let (mach, cell_reynolds) = (speed / SOUND_SPEED, 3.0 * speed / (tau - 0.5));
    if mach > HIGH_MACH_NUMBER {
        let remedy = units.named(
            "raise `lbm.speed`, or lower `lbm.lattice_speed` or `lbm.tau`",
            "keep speeds to 0.1 or less",
        );
        warnings.push(format!("at Mach {mach:.2} the flow is far from incompressible: {remedy}"));
    }
    let limit = stable_cell_reynolds_number(problem);
    if cell_reynolds > limit {
        let resolution =
            (problem.reference.length * problem.ratio as f64 * cell_reynolds / limit).ceil();
        let remedy = match units.is_si {
            true => format!("raise `lbm.resolution` to {resolution:.0}"),
            false => "use more cells and a higher viscosity".into(),
        };
        warnings.push(format!(
            "tau is {}, near its limit of 0.5: speed over viscosity is {} per cell, and above {limit} a run may blow up: {remedy}, or set `lbm.collision = \"cumulant\"`",
            short(tau),
            cell_reynolds.ceil()
        ));
    }
    warnings
}

/// Of a run that ends too soon for its ramp, its statistics or its averages.
fn timing_warning(problem: &Problem) -> Option<String> {
    let (last, ramp) = (problem.last_step?, problem.ramp_steps());
    if let Some(schedule) = problem.averages.filter(|schedule| schedule.samples(last) == 0) {
        return Some(format!(
            "the averages start after step {}, and the run ends at {last}: lower `lbm.averages.from`",
            schedule.start
        ));
    }
    match problem.sampling.as_ref().map(|sampling| sampling.first_step.unwrap_or(last / 2)) {
        _ if (last as f64) < ramp => Some(format!(
            "the run ends at step {last}, and the inflow rises until {ramp:.0}: raise `lbm.end_time`, or shorten the inlet's `ramp`"
        )),
        Some(first) if first > last => Some(format!(
            "the forces' statistics start at step {first}, and the run ends at {last}: lower `lbm.forces.from`"
        )),
        Some(first) if (first as f64) < ramp => Some(format!(
            "the forces' statistics start at step {first}, and the inflow rises until {ramp:.0}: raise `lbm.forces.from`"
        )),
        _ => None,
    }
}

/// A thinner layer, in cells, gets a warning. With 4 the Ahmed body has its measured drag, and with 1 over twice that.
const THINNEST_LAYER: f64 = 3.0;
/// A narrower turbulent pipe, in cells, gets a warning. One of 16 has 15% too much friction, and one of 24 has 5%.
const NARROWEST_PIPE: f64 = 20.0;

/// The warnings that need the geometry.
pub(super) fn late_warnings(Built { hierarchy, patches, loads, .. }: Built) -> Vec<String> {
    let (PatchFlow { problem, fluid, geometry, .. }, finest) = (&patches[0], hierarchy.finest());
    let mut warnings = geometry.warnings.clone();
    warnings
        .extend(idle_bodies(finest, &Vec::from_iter(patches.iter().map(|patch| &patch.geometry))));
    if measures_permeability(problem, fluid, geometry)
        && (fluid.magic() / DEFAULT_MAGIC - 1.0).abs() > 0.01
    {
        warnings.push(format!(
            "Λ is {} where 3/16 puts walls half way between cells, so the permeability is biased: use `trt` with its default `magic`, or `bgk` with tau 0.933",
            short(fluid.magic())
        ));
    }
    warnings.extend(is_unopposed(problem, fluid, geometry).then(|| UNOPPOSED.into()));
    let is_tunnel = problem.has_openings() && problem.sides.iter().any(Condition::is_slip);
    let bodies = loads.iter().flat_map(|loads| &loads.bodies);
    for body in bodies.filter(|body| is_tunnel && body.blockage > HIGH_BLOCKAGE) {
        warnings.push(format!("`{}` blocks {:.0}% of the tunnel, which raises its drag above that in a free stream: widen the domain", body.name, 100.0 * body.blockage));
    }
    if let Some(layer) = finest.walls.layers[1].filter(|layer| layer.thickness < THINNEST_LAYER) {
        warnings.push(format!(
            "the turbulent layer on the bodies is only {:.1} cells thick, so their drag comes out too high: use cells {:.1} times as fine, which `lbm.levels` makes affordable",
            layer.thickness,
            THINNEST_LAYER / layer.thickness
        ));
    }
    if let Some(width) = finest.walls.pipe_width.filter(|&width| width < NARROWEST_PIPE) {
        warnings.push(format!(
            "the turbulent pipe is only {width:.0} cells wide, so its friction comes out over 10% too high: give it 24 cells or more"
        ));
    }
    if problem.units.is_si
        && loads.is_some()
        && finest.coefficients.speed.is_some()
        && finest.reference.length < FEWEST_CELLS
    {
        warnings.push(format!(
            "{} cells along the `length` give only rough forces: raise `lbm.resolution` to 16 or more",
            short(finest.reference.length)
        ));
    }
    warnings
}

/// A narrow passage can make a flow far faster than its case tells. This is the greatest speed that a
/// check has seen, and its cell.
pub(crate) fn warnings(problem: &Problem, (speed, cell): (f64, Index)) -> Vec<String> {
    let (units, mach) = (&problem.units, speed / SOUND_SPEED);
    if mach <= HIGH_PEAK_MACH_NUMBER {
        return Vec::new();
    }
    let factor = 0.5 * HIGH_PEAK_MACH_NUMBER / mach;
    let remedy = match problem.reference.speed.filter(|_| units.is_si) {
        Some(speed) => format!("lower `lbm.lattice_speed` to {:.1e}", factor * speed),
        None => format!("scale the speeds and the viscosity by {factor:.1e}"),
    };
    let place = units.place(units.center_of(cell));
    vec![format!(
        "the flow has reached Mach {mach:.2} at {place}, so it is far from incompressible: {remedy}"
    )]
}

/// Whether a force alone drives the fluid past something that holds it back, slowly enough for the
/// flow to stay laminar.
pub(crate) fn measures_permeability(problem: &Problem, fluid: &Fluid, geometry: &Geometry) -> bool {
    let radius = geometry.hydraulic_radius();
    let reynolds = fluid.laminar_speed(radius) * 2.0 * radius / fluid.viscosity();
    fluid.is_forced() && !problem.is_driven_by_sides() && reynolds < MOST_LAMINAR_REYNOLDS
}

fn is_unopposed(problem: &Problem, fluid: &Fluid, geometry: &Geometry) -> bool {
    fluid.is_forced() && geometry.wetted_faces == 0 && !problem.has_openings()
}

/// How a blow-up shows.
pub(crate) enum Symptom {
    Density,
    Speed(f64),
}

pub(crate) fn blow_up(
    problem: &Problem,
    fluid: &Fluid,
    geometry: &Geometry,
    step: u64,
    cell: Index,
    symptom: Symptom,
) -> Error {
    let units = &problem.units;
    let (axes, center) = (units.dimensions, units.in_case(units.center_of(cell)));
    let place = phrases::cell(&cell[..axes], &center[..axes]);
    let place = match symptom {
        Symptom::Density => format!("the density in {place} left the range from 0 to 2"),
        Symptom::Speed(speed) => {
            format!("{place} is faster than sound, at {} cells per step", short(speed))
        }
    };
    // The populations of a step arrive half way through it.
    let time = (step as f64 - 0.5) * units.step;
    let undefined = |face: BoxSide| {
        let (key, formulas) = match problem.side(face) {
            Condition::Inlet(inflow) => (format!("inlet.{}", inflow.key()), &inflow.velocity[..]),
            Condition::Outlet(outflow) => ("outlet.pressure".into(), from_ref(&outflow.pressure)),
            Condition::Wall(_) | Condition::Slip => return None,
        };
        let is_undefined = formulas.iter().any(|formula| !formula.value(center, time).is_finite());
        (is_undefined && face.layer(problem.domain.region()).contains(cell)).then_some((face, key))
    };
    if let Some((face, key)) = BoxSide::ALL.into_iter().find_map(undefined) {
        let time = short(time);
        let remedy =
            format!("the formula of `lbm.sides.{face}.{key}` has no finite value at t = {time}");
        return Error::blow_up(step, place, remedy);
    }
    let drive = if fluid.is_forced() { "force and speeds" } else { "speeds" };
    let tau = short(fluid.tau);
    let mut remedy = match units.is_si {
        _ if is_unopposed(problem, fluid, geometry) => UNOPPOSED.into(),
        true => format!(
            "raise `lbm.resolution`, which raises tau, now {tau}, or lower `lbm.lattice_speed` if the flow is fast there"
        ),
        false => format!(
            "raise tau, now {tau}, or lower the {drive}; more cells then restore the Reynolds number"
        ),
    };
    if problem.collision != Collision::Cumulant && fluid.tau < 0.55 {
        remedy += "; `lbm.collision = \"cumulant\"` is far more stable";
    }
    if problem.has_openings() {
        remedy += "; see too that no passage is far narrower than the inlet";
        remedy +=
            if problem.sponge.is_none() { ", and that a `lbm.sponge` lies before it" } else { "" };
    }
    Error::blow_up(step, place, remedy)
}
