//! What the solver tells its user: the problem, its risks, and what went wrong.

use haloflux_core::Error;
use haloflux_core::grid::{Axis, Domain, Index};
use haloflux_run::{Description, SolverConfig};

use crate::LbmConfig;
use crate::geometry::Geometry;
use crate::model::{Fluid, Problem, SOUND_SPEED};
use crate::survey::Survey;

/// Above this, errors of compressibility, which grow as its square, pass a few per cent.
const HIGH_MACH_NUMBER: f64 = 0.3;
/// Speed times cell size over viscosity, above which cavities were seen to blow up.
const HIGH_CELL_REYNOLDS_NUMBER: f64 = 15.0;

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
        solver: LbmConfig::NAME,
        facts: vec![
            ("method", method.to_uppercase().replace(", F", ", f")),
            ("grid", format!("{domain} cells, {sides}; {} are fluid", geometry.fluid_cells)),
            ("fluid", format!("tau {}, viscosity {}", short(fluid.tau), short(fluid.viscosity()))),
        ],
        warnings: geometry.warnings.clone(),
        updates_per_step: geometry.fluid_cells,
        constants: vec![("porosity", share(geometry.fluid_cells))],
        monitor: if measures_permeability(problem, fluid, geometry) {
            "permeability_cells2"
        } else {
            "kinetic_energy"
        },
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
    if cell_reynolds > HIGH_CELL_REYNOLDS_NUMBER {
        description.warnings.push(format!(
            "speed over viscosity is {cell_reynolds:.0}, and above {HIGH_CELL_REYNOLDS_NUMBER} a run may blow up: use more cells and a higher viscosity"
        ));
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

/// `last_sound` is the last check that passed. By now NaN may have spread far from where it began,
/// so that check's fastest cell is the better clue.
pub(crate) fn blow_up(
    domain: &Domain,
    fluid: &Fluid,
    step: u64,
    survey: &Survey,
    last_sound: Option<(u64, Survey)>,
) -> Error {
    let name = |cell: Index| format!("{:?}", &cell[..domain.dimensions()]);
    let (count, (speed, cell)) = (survey.unsound_cells, survey.fastest);
    let mut place = match speed.is_nan() {
        true => {
            format!("{count} cells have no meaningful flow, the first of them cell {}", name(cell))
        }
        false => format!(
            "{count} cells are faster than sound, and cell {} has a speed of {}",
            name(cell),
            short(speed)
        ),
    };
    if let Some((step, Survey { fastest: (speed, cell), .. })) =
        last_sound.filter(|(_, sound)| sound.fastest.0 > 0.0)
    {
        place += &format!(
            "; at step {step} the fastest was cell {}, at {} cells per step",
            name(cell),
            short(speed)
        );
    }
    let drive = if fluid.is_forced() { "force and speeds" } else { "speeds" };
    let remedy = format!(
        "raise tau, now {}, or lower the {drive}; more cells then restore the Reynolds number. A smaller `run.check_every` shows where it starts",
        short(fluid.tau)
    );
    Error::BlowUp { step, place, remedy }
}

/// A number to six digits, without trailing zeros.
fn short(number: f64) -> String {
    let rounded: f64 = format!("{number:.5e}").parse().unwrap_or(number);
    if (1e-4..1e9).contains(&rounded.abs()) { rounded.to_string() } else { format!("{rounded:e}") }
}
