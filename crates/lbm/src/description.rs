//! What the solver tells its user: the problem, its risks, and what went wrong.

use std::collections::BTreeMap;

use haloflux_core::Error;
use haloflux_core::grid::Axis;
use haloflux_run::{Description, SolverConfig};

use crate::geometry::Geometry;
use crate::model::{DEFAULT_MAGIC, Fluid, Problem, SOUND_SPEED};
use crate::storage::Medium;
use crate::{Collision, LbmConfig};

/// Above this, errors of compressibility, which grow as its square, pass a few per cent.
const HIGH_MACH_NUMBER: f64 = 0.3;

/// The most speed over viscosity at which a 64 x 64 cavity was seen to last. Half as much again
/// blew it up.
fn stable_cell_reynolds_number(collision: Collision) -> f64 {
    match collision {
        Collision::Bgk => 10.0,
        Collision::Trt => 20.0,
    }
}

/// What is known before the geometry is.
pub(crate) fn outline(config: &LbmConfig, problem: &Problem) -> Description {
    let domain = &problem.domain;
    let method = format!("{:?} {:?}, {:?}", problem.stencil, config.collision, config.precision);
    let axes = &Axis::ALL[..domain.dimensions()];
    let periodic: Vec<_> =
        axes.iter().filter(|axis| domain.is_periodic(axis.index())).map(Axis::to_string).collect();
    let sides = if periodic.is_empty() {
        "walls all round".into()
    } else {
        format!("periodic along {}", periodic.join(", "))
    };
    let mut description = Description {
        solver: LbmConfig::NAME,
        facts: vec![
            ("method", method.to_uppercase().replace(", F", ", f")),
            ("grid", format!("{domain} cells, {sides}")),
        ],
        updates_per_step: domain.region().len() as u64,
        monitor: if config.darcy_flow.is_some() { "permeability_cells2" } else { "kinetic_energy" },
        ..Description::default()
    };
    for axis in axes
        .iter()
        .filter(|axis| domain.shape()[axis.index()] == 1 && !domain.is_periodic(axis.index()))
    {
        description.warnings.push(format!(
            "the walls across {axis} are one cell apart: for a 2D flow, give two sizes only"
        ));
    }
    // A Darcy flow picks its own, and has no speed to judge.
    let Some(tau) = problem.tau else { return description };
    let viscosity = (tau - 0.5) / 3.0;
    description.facts.push(fluid_fact(tau));

    let speed = problem.wall_speed().max(problem.initial.top_speed());
    let (mach, cell_reynolds) = (speed / SOUND_SPEED, speed / viscosity);
    if speed > 0.0 {
        let (length, reynolds) = (domain.shape()[0], cell_reynolds * domain.shape()[0] as f64);
        description.facts.push((
            "flow",
            format!("Mach {mach:.3}, Reynolds {} on {length} cells", short(reynolds)),
        ));
    }
    if mach > HIGH_MACH_NUMBER {
        description.warnings.push(format!(
            "at Mach {mach:.2} the flow is far from incompressible: keep speeds to 0.1 or less"
        ));
    }
    let limit = stable_cell_reynolds_number(config.collision);
    if cell_reynolds > limit {
        description.warnings.push(format!(
            "speed over viscosity is {cell_reynolds:.0}, and above {limit} a run may blow up: use more cells and a higher viscosity"
        ));
    }
    description
}

pub(crate) fn storage_fact(medium: Medium, steps_at_once: usize) -> (&'static str, String) {
    let storage = if medium.is_sparse { "sparse" } else { "dense" };
    (
        "storage",
        if steps_at_once > 1 {
            format!("{storage}, {steps_at_once} steps in one pass")
        } else {
            storage.into()
        },
    )
}

fn fluid_fact(tau: f64) -> (&'static str, String) {
    ("fluid", format!("tau {}, viscosity {}", short(tau), short((tau - 0.5) / 3.0)))
}

pub(crate) fn describe(
    config: &LbmConfig,
    problem: &Problem,
    fluid: &Fluid,
    geometry: &Geometry,
    spanning_cells: Option<u64>,
) -> Description {
    let share = |cells: u64| cells as f64 / problem.domain.region().len() as f64;
    let mut description = Description {
        updates_per_step: geometry.fluid_cells,
        constants: vec![("porosity", share(geometry.fluid_cells))],
        settings: settings(config, problem, fluid, geometry),
        ..outline(config, problem)
    };
    description.facts[1].1 += &format!("; {} are fluid", geometry.fluid_cells);
    description.facts.extend(problem.tau.is_none().then(|| fluid_fact(fluid.tau)));
    description.constants.extend(spanning_cells.map(|cells| ("connected_porosity", share(cells))));
    description.warnings.extend(geometry.warnings.clone());
    if measures_permeability(problem, fluid, geometry)
        && (fluid.magic() / DEFAULT_MAGIC - 1.0).abs() > 0.01
    {
        description.warnings.push(format!(
            "Λ is {} where 3/16 puts walls half way between cells, so the permeability is biased: use `trt` with its default `magic`, or `bgk` with tau 0.933",
            short(fluid.magic())
        ));
    }
    if is_unopposed(fluid, geometry) {
        description.warnings.push(UNOPPOSED.into());
    }
    description
}

/// Checkpoints hold these words. What is at its default of nothing is left out.
fn settings(
    config: &LbmConfig,
    problem: &Problem,
    fluid: &Fluid,
    geometry: &Geometry,
) -> BTreeMap<String, String> {
    let domain = &problem.domain;
    let vector = |vector: &[f64]| {
        vector
            .iter()
            .any(|&along| along != 0.0)
            .then(|| format!("{:?}", &vector[..domain.dimensions()]))
    };
    let periodic =
        Axis::ALL.iter().filter(|axis| domain.is_periodic(axis.index())).map(Axis::to_string);
    let solid_cells = domain.region().len() as u64 - geometry.fluid_cells;
    let settings = [
        ("cells", Some(domain.to_string())),
        ("periodic", Some(periodic.collect::<Vec<_>>().join(", ")).filter(|axes| !axes.is_empty())),
        ("stencil", Some(format!("{:?}", problem.stencil))),
        ("precision", Some(format!("{:?}", config.precision).to_lowercase())),
        ("collision", Some(format!("{:?}", config.collision).to_lowercase())),
        ("tau", Some(fluid.tau.to_string())),
        ("magic", problem.magic.map(|magic| magic.to_string())),
        ("force", vector(&fluid.force)),
        ("darcy_flow", config.darcy_flow.map(|axis| axis.to_string())),
        ("cell_size", config.cell_size.map(|size| format!("{size:?}"))),
        ("initial.velocity", config.initial.velocity.as_deref().and_then(vector)),
        ("initial.taylor_green", config.initial.taylor_green.map(|speed| speed.to_string())),
        (
            "solids",
            (solid_cells > 0)
                .then(|| format!("{solid_cells} cells, with the hash {}", geometry.hash)),
        ),
    ];
    let walls = Axis::ALL.into_iter().zip(problem.walls).flat_map(|(axis, [low, high])| {
        [("min", low), ("max", high)]
            .map(|(end, velocity)| (format!("walls.{axis}_{end}.velocity"), vector(&velocity)))
    });
    let all = settings.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(walls);
    all.filter_map(|(key, value)| Some((key, value?))).collect()
}

/// Whether a force alone drives the fluid along periodic axes, past something that holds it back.
pub(crate) fn measures_permeability(problem: &Problem, fluid: &Fluid, geometry: &Geometry) -> bool {
    let is_along_periodic_axes =
        (0..3).all(|axis| fluid.force[axis] == 0.0 || problem.domain.is_periodic(axis));
    fluid.is_forced()
        && is_along_periodic_axes
        && problem.wall_speed() == 0.0
        && geometry.wetted_faces > 0
}

const UNOPPOSED: &str =
    "nothing holds the force back, so the fluid speeds up for ever: add a wall or a solid";

fn is_unopposed(fluid: &Fluid, geometry: &Geometry) -> bool {
    fluid.is_forced() && geometry.wetted_faces == 0
}

/// How a blow-up shows.
pub(crate) enum Symptom {
    Density,
    Speed(f64),
}

pub(crate) fn blow_up(
    fluid: &Fluid,
    geometry: &Geometry,
    step: u64,
    cell: &[i64],
    symptom: Symptom,
) -> Error {
    let place = match symptom {
        Symptom::Density => format!("the density in cell {cell:?} left the range from 0 to 2"),
        Symptom::Speed(speed) => {
            format!("cell {cell:?} is faster than sound, at {} cells per step", short(speed))
        }
    };
    let drive = if fluid.is_forced() { "force and speeds" } else { "speeds" };
    let remedy = match is_unopposed(fluid, geometry) {
        true => UNOPPOSED.into(),
        false => format!(
            "raise tau, now {}, or lower the {drive}; more cells then restore the Reynolds number",
            short(fluid.tau)
        ),
    };
    Error::BlowUp { step, place, remedy }
}

/// A number to six digits, without trailing zeros.
fn short(number: f64) -> String {
    let rounded: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    if (1e-4..1e9).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}
