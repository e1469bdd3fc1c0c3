//! What the solver says of a problem before it runs.

use haloflux_core::grid::Axis;
use haloflux_input::phrases;
use haloflux_run::{Description, SolverConfig};

use crate::DnsConfig;
use crate::physics::{FluidModel, Gas, Mixture, ViscosityLaw};
use crate::problem::{Problem, SideKind, has_planar_flame, warnings};
use crate::profiles::{self, normal_axis};
use crate::spectrum::{PICTURE_FILE, TABLE_FILE, TABLE_HEADING, has_spectrum};

pub(crate) fn describe(problem: &Problem) -> Description {
    let per_axis = |text: &dyn Fn(usize) -> String, separator| {
        Vec::from_iter((0..problem.dimensions()).map(text)).join(separator)
    };
    let spacing = |axis: usize| match extremes(&problem.axes[axis].widths) {
        [least, most] if least < most => format!("({least:.3e} to {most:.3e})"),
        [width, _] => format!("{width:.3e}"),
    };
    let filter = match problem.filter.every {
        0 => "off".to_owned(),
        1 => format!("every step, alpha {}", problem.filter.alpha),
        every => format!("every {every} steps, alpha {}", problem.filter.alpha),
    };
    let mut facts = vec![
        ("grid", format!("{} cells, each {}", problem.domain, per_axis(&spacing, " x "))),
        ("fluid", fluid(&problem.fluid)),
        ("sides", sides(problem)),
        ("filter", filter),
    ];
    let forces = problem.body.settings(problem.dimensions());
    let forces = Vec::from_iter(forces.iter().map(|(key, value)| format!("{key} {value}")));
    facts.extend((!forces.is_empty()).then(|| ("driven by", forces.join(", "))));
    facts.extend(problem.time.end.map(|end| ("end time", end.to_string())));
    let mut description = Description::new(DnsConfig::NAME, problem.domain.region().len() as u64);
    (description.facts, description.warnings) = (facts, warnings(problem));
    description.monitor =
        if has_planar_flame(problem) { "burning_velocity" } else { "kinetic_energy" }.into();
    description.add_settings(settings(problem));
    if has_spectrum(problem) {
        description.report_file = Some(TABLE_FILE);
        description.report_heading = TABLE_HEADING.into();
        description.attachments.extend(haloflux_io::picture::CAN_DRAW.then_some(PICTURE_FILE));
    }
    if normal_axis(problem).is_some() {
        description.attachments.push(profiles::TABLE_FILE);
        description
            .attachments
            .extend(haloflux_io::picture::CAN_DRAW.then_some(profiles::PICTURE_FILE));
    }
    description
}

/// Adds what follows from the longest `stable` step at the start.
pub(crate) fn time_step(problem: &Problem, stable: f64, description: &mut Description) {
    let time_step = problem.time.time_step(stable);
    let steps =
        problem.time.end.map(|end| format!(", so about {:.0} steps", (end / time_step).ceil()));
    let fact = format!("{time_step:.3e} at the start{}", steps.unwrap_or_default());
    description.facts.push(("time step", fact));
    if time_step > stable {
        let key = if problem.time.fixed.is_some() { "time_step" } else { "cfl" };
        let warning =
            format!("steps of over {stable:.3e} are likely to blow up: lower `dns.{key}`");
        description.warnings.push(warning);
    }
}

fn extremes(values: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or_default())
}

fn fluid(fluid: &FluidModel) -> String {
    match fluid {
        FluidModel::Gas(gas) => {
            let viscosity = match gas.viscosity {
                ViscosityLaw::Constant(viscosity) => format!("dynamic viscosity {viscosity}"),
                ViscosityLaw::Sutherland { .. } => "Sutherland's viscosity".to_owned(),
                ViscosityLaw::Power { exponent, .. } => format!("viscosity as T^{exponent}"),
            };
            format!("ideal gas, gamma {}, {viscosity}, Prandtl number {}", gas.gamma, gas.prandtl)
        }
        FluidModel::Mixture(mixture) => {
            let table = &mixture.table;
            let [lean, rich] = table.burning.map(|fraction| table.in_words(fraction));
            let flames = match table.flames {
                1 => format!("one flame, at a mixture fraction of {lean}"),
                count => format!("{count} flames, at mixture fractions from {lean} to {rich}"),
            };
            let mut lewis = Vec::from(table.lewis_numbers.map(|number| format!("{number:.2}")));
            lewis.dedup();
            format!(
                "{flames}, from {:.0} K at {:.0} kPa, down to {:.3} mm thick, Lewis number {}; speed of sound over {}",
                table.temperature,
                1e-3 * table.pressure,
                1e3 * table.thickness,
                lewis.join(" to "),
                mixture.reduction
            )
        }
    }
}

fn sides(problem: &Problem) -> String {
    phrases::sides(problem.dimensions(), |side| match problem.sides.as_flattened()[side as usize] {
        SideKind::Periodic => "periodic",
        SideKind::Inlet => "inlet",
        SideKind::Outlet => "outlet",
        SideKind::Wall => "wall",
        SideKind::Slip => "slip",
    })
}

/// Checkpoints hold these words. The steps, the filter, the sponges and the relaxation are left out,
/// so that a run that has blown up can resume with others.
fn settings(problem: &Problem) -> Vec<(String, String)> {
    let (placement, dimensions) = (&problem.placement, problem.dimensions());
    let mut settings = vec![
        ("cells".to_owned(), format!("{:?}", &problem.domain.shape()[..dimensions])),
        ("origin".to_owned(), format!("{:?}", &placement.origin[..dimensions])),
        ("cell size".to_owned(), format!("{:?}", &placement.spacing[..dimensions])),
        ("sides".to_owned(), sides(problem)),
        ("initial".to_owned(), problem.initial.to_string()),
    ];
    for (nth, axis) in Axis::ALL.into_iter().enumerate().take(dimensions) {
        let widths = &problem.axes[nth].widths;
        let ends = || format!("cells from {:.6e} to {:.6e}", widths[0], widths[widths.len() - 1]);
        settings.extend(placement.stretch[nth].map(|_| (format!("stretch.{axis}"), ends())));
    }
    let has_inlet = problem.inlets().next().is_some();
    settings.extend(has_inlet.then(|| ("inlet".to_owned(), problem.inlet.to_string())));
    settings.extend(problem.jet.as_ref().map(|jet| ("jet".to_owned(), jet.settings())));
    settings.extend(
        problem.walls.iter().map(|wall| (format!("sides.{}", wall.side), wall.to_string())),
    );
    settings.extend(
        problem.body.settings(dimensions).into_iter().map(|(key, value)| (key.into(), value)),
    );
    settings.push(match &problem.fluid {
        FluidModel::Gas(Gas { gamma, specific_heat, viscosity, prandtl }) => {
            let viscosity = match viscosity {
                ViscosityLaw::Constant(viscosity) => viscosity.to_string(),
                ViscosityLaw::Sutherland { scale, energy } => {
                    format!("{scale} e^1.5 / (e + {energy})")
                }
                ViscosityLaw::Power { viscosity, energy, exponent } => {
                    format!("{viscosity} (e / {energy})^{exponent}")
                }
            };
            let constants = format!("gamma {gamma}, c_v {specific_heat}, Prandtl {prandtl}");
            ("gas".to_owned(), format!("{constants}, viscosity {viscosity}"))
        }
        FluidModel::Mixture(Mixture { table, reduction, .. }) => {
            ("flamelets".to_owned(), format!("{}, sound over {reduction}", table.signature))
        }
    });
    settings
}
