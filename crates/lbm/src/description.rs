//! What the solver tells its user: the problem, its risks, and what went wrong.

use haloflux_core::Error;
use haloflux_core::grid::Axis;
use haloflux_run::{Description, SolverConfig};

use crate::geometry::Geometry;
use crate::model::{DEFAULT_MAGIC, Fluid, Problem, SOUND_SPEED};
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

pub(crate) fn describe(
    config: &LbmConfig,
    problem: &Problem,
    fluid: &Fluid,
    geometry: &Geometry,
    spanning_cells: Option<u64>,
) -> Description {
    let domain = &problem.domain;
    let share = |cells: u64| cells as f64 / domain.region().len() as f64;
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
        report_file: None,
        solver: LbmConfig::NAME,
        facts: vec![
            ("method", method.to_uppercase().replace(", F", ", f")),
            ("grid", format!("{domain} cells, {sides}; {} are fluid", geometry.fluid_cells)),
            ("fluid", format!("tau {}, viscosity {}", short(fluid.tau), short(fluid.viscosity()))),
        ],
        warnings: geometry.warnings.clone(),
        updates_per_step: geometry.fluid_cells,
        constants: vec![("porosity", share(geometry.fluid_cells))],
        monitor: if config.darcy_flow.is_some() { "permeability_cells2" } else { "kinetic_energy" },
    };
    description.constants.extend(spanning_cells.map(|cells| ("connected_porosity", share(cells))));

    let speed = problem.wall_speed().max(problem.initial.top_speed());
    let (mach, cell_reynolds) = (speed / SOUND_SPEED, speed / fluid.viscosity());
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
    for axis in axes
        .iter()
        .filter(|axis| domain.shape()[axis.index()] == 1 && !domain.is_periodic(axis.index()))
    {
        description.warnings.push(format!(
            "the walls across {axis} are one cell apart: for a 2D flow, give two sizes only"
        ));
    }
    description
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
