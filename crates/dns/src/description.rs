//! What the solver says of a problem before it runs.

use std::collections::BTreeMap;

use haloflux_core::grid::Axis;
use haloflux_run::{Description, SolverConfig};

use crate::measures::has_planar_flame;
use crate::physics::{Fluid, Viscosity};
use crate::problem::Problem;
use crate::spectrum::{PICTURE_FILE, TABLE_FILE, TABLE_HEADING, has_spectrum};
use crate::warnings::warnings;
use crate::{DnsConfig, Side};

pub(crate) fn describe(problem: &Problem) -> Description {
    let per_axis = |text: &dyn Fn(usize) -> String, separator| {
        Vec::from_iter((0..problem.dimensions()).map(text)).join(separator)
    };
    let spacing = |axis: usize| match extremes(&problem.axes[axis].widths) {
        [least, most] if least < most => format!("({least:.3e} to {most:.3e})"),
        [width, _] => format!("{width:.3e}"),
    };
    let mut facts = vec![
        ("grid", format!("{} points, {} apart", problem.domain, per_axis(&spacing, " x "))),
        ("fluid", fluid(&problem.fluid)),
        ("sides", per_axis(&|axis| format!("{}: {}", Axis::ALL[axis], sides(problem, axis)), "; ")),
        (
            "filter",
            match problem.filter.every {
                0 => "off".to_owned(),
                every => format!("every {every} steps, alpha {}", problem.filter.alpha),
            },
        ),
    ];
    facts.extend(problem.time.end.map(|end| ("end time", end.to_string())));
    let has_spectrum = has_spectrum(problem);
    Description {
        solver: DnsConfig::NAME,
        facts,
        warnings: warnings(problem),
        updates_per_step: problem.domain.region().len() as u64,
        monitor: if has_planar_flame(problem) { "burning_velocity" } else { "kinetic_energy" },
        settings: settings(problem),
        report_file: has_spectrum.then_some(TABLE_FILE),
        report_heading: TABLE_HEADING,
        attachments: Vec::from_iter(has_spectrum.then_some(PICTURE_FILE)),
        ..Description::default()
    }
}

/// Adds what follows from the longest `stable` step at the start.
pub(crate) fn time_step(problem: &Problem, stable: f64, description: &mut Description) {
    let timestep = problem.time.timestep(stable);
    let steps =
        problem.time.end.map(|end| format!(", so about {:.0} steps", (end / timestep).ceil()));
    description
        .facts
        .push(("time step", format!("{timestep:.3e} at the start{}", steps.unwrap_or_default())));
    if timestep > stable {
        let key = if problem.time.fixed.is_some() { "timestep" } else { "courant" };
        description
            .warnings
            .push(format!("steps of over {stable:.3e} are likely to blow up: lower `{key}`"));
    }
}

fn extremes(values: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or_default())
}

fn fluid(fluid: &Fluid) -> String {
    match fluid {
        Fluid::Gas(gas) => {
            let viscosity = match gas.viscosity {
                Viscosity::Constant(viscosity) => format!("viscosity {viscosity}"),
                Viscosity::Sutherland { .. } => "Sutherland's viscosity".to_owned(),
            };
            format!("ideal gas, gamma {}, {viscosity}, Prandtl number {}", gas.gamma, gas.prandtl)
        }
        Fluid::Mixture(mixture) => {
            let (table, [lean, rich]) =
                (&mixture.table, mixture.table.burning.map(|own| mixture.table.in_words(own)));
            let flames = match table.flames {
                1 => format!("one flame, at a mixture fraction of {lean}"),
                count => {
                    format!("{count} flames, at mixture fractions from {lean} to {rich}")
                }
            };
            format!(
                "{flames}, from {:.0} K at {:.0} kPa, down to {:.3} mm thick; speed of sound over {}",
                table.temperature,
                1e-3 * table.pressure,
                1e3 * table.thickness,
                mixture.reduction
            )
        }
    }
}

fn sides(problem: &Problem, axis: usize) -> String {
    let name = |side| match side {
        Side::Periodic => "periodic",
        Side::Inflow => "inflow",
        Side::Outflow => "outflow",
    };
    match problem.sides[axis].map(name) {
        [low, high] if low == high => low.to_owned(),
        [low, high] => format!("{low} and {high}"),
    }
}

/// Checkpoints hold these words. The steps, the filter, the sponges and the relaxation are left out,
/// so that a run that has blown up can resume with others.
fn settings(problem: &Problem) -> BTreeMap<String, String> {
    let (placement, dimensions) = (&problem.placement, problem.dimensions());
    let mut settings = vec![
        ("cells".to_owned(), format!("{:?}", &problem.domain.shape()[..dimensions])),
        ("origin".to_owned(), format!("{:?}", &placement.origin[..dimensions])),
        ("cell size".to_owned(), format!("{:?}", &placement.spacing[..dimensions])),
        ("initial".to_owned(), problem.initial.to_string()),
    ];
    for (nth, axis) in Axis::ALL.into_iter().enumerate().take(dimensions) {
        settings.push((format!("sides.{axis}"), sides(problem, nth)));
        let widths = &problem.axes[nth].widths;
        let ends = || format!("cells from {:.6e} to {:.6e}", widths[0], widths[widths.len() - 1]);
        settings.extend(placement.stretch[nth].map(|_| (format!("stretch.{axis}"), ends())));
    }
    let has_inflow = problem.sides.as_flattened().contains(&Side::Inflow);
    settings.extend(has_inflow.then(|| ("inflow".to_owned(), problem.inflow.to_string())));
    settings.extend(problem.jet.as_ref().map(|jet| ("jet".to_owned(), jet.settings())));
    settings.push(match &problem.fluid {
        Fluid::Gas(gas) => {
            let viscosity = match gas.viscosity {
                Viscosity::Constant(viscosity) => viscosity.to_string(),
                Viscosity::Sutherland { scale, energy } => {
                    format!("{scale} e^1.5 / (e + {energy})")
                }
            };
            (
                "gas".to_owned(),
                format!(
                    "gamma {}, c_v {}, Prandtl {}, viscosity {viscosity}",
                    gas.gamma, gas.specific_heat, gas.prandtl
                ),
            )
        }
        Fluid::Mixture(mixture) => (
            "flamelets".to_owned(),
            format!("{}, sound over {}", mixture.table.signature, mixture.reduction),
        ),
    });
    settings.into_iter().collect()
}
