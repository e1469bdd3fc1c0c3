//! What the solver tells its user of the problem.

mod risks;
mod settings;

pub(crate) use risks::{Symptom, blow_up, measures_permeability, warnings};

use haloflux_core::grid::{BoxSide, Region};
use haloflux_input::phrases::{self, short};
use haloflux_run::loads::LoadHistory;
use haloflux_run::steady::Momenta;
use haloflux_run::{Description, Diagnostics, SolverConfig};

use super::built::{Built, top_speed};
use super::patch::fluid_volume;
use crate::config::{Collision, LbmConfig};
use crate::diagnostics::MOST_LISTED_PATCHES;
use crate::flags::{OpeningPatch, Openings};
use crate::model::stencil::SOUND_SPEED;
use crate::model::steps_across;
use crate::setup::{Condition, Hierarchy, Problem, in_case};
use crate::storage::Medium;

/// Watched together, so that the first has the second as its least scale.
pub(crate) const PRESSURES: [&str; 2] = ["the mean pressure", "the dynamic pressure"];

/// What is known before the geometry is.
pub(crate) fn describe_early(config: &LbmConfig, hierarchy: &Hierarchy) -> Description {
    let (problem, finest) = (hierarchy.coarsest(), hierarchy.finest());
    let (domain, units, reference) = (&problem.domain, &problem.units, &problem.coefficients);
    let collision = match problem.collision {
        Collision::Cumulant => "cumulant".into(),
        other => format!("{other:?}").to_uppercase(),
    };
    let eddies =
        problem.smagorinsky.map(|constant| format!(", Smagorinsky {constant}")).unwrap_or_default();
    let precision = format!("{:?}", config.precision).to_lowercase();
    let mut facts = vec![
        ("method", format!("{:?} {collision}{eddies}, {precision}", problem.stencil)),
        ("grid", grid_in_words(hierarchy)),
        ("sides", sides_in_words(problem)),
    ];
    let mut constants = Diagnostics::default();
    if units.is_si {
        let (cell, step) = (short(finest.units.cell), short(units.step));
        let [which, of] = if finest.level > 0 { ["the finest", " of level 0"] } else { ["a", ""] };
        facts.push(("units", format!("{which} cell is {cell} m, and a step{of} {step} s")));
        constants.extend([("cell_size", finest.units.cell), ("time_step", units.step)]);
    }
    let end = config.end_time.zip(problem.last_step);
    facts.extend(end.map(|(time, steps)| {
        ("end time", format!("{}{}, at step {steps}", short(time), units.named(" s", "")))
    }));
    if let Some(tau) = finest.tau {
        facts.push(fluid_fact(finest, tau));
        if let Some(speed) = reference.speed {
            let mach = top_speed(problem) / SOUND_SPEED;
            let reynolds =
                speed * reference.length / ((tau - 0.5) / 3.0 * finest.units.viscosity());
            let cells = short(reference.length / finest.units.cell);
            let mut flow = format!("Mach {mach:.3}, Reynolds {} on {cells} cells", short(reynolds));
            if units.is_si {
                flow +=
                    &format!(", which are {} m, at {} m/s", short(reference.length), short(speed));
                constants.extend([("reynolds", reynolds), ("mach", mach), ("tau", tau)]);
            }
            facts.push(("flow", flow));
        }
    }
    facts.extend(motion_fact(finest));
    facts.extend(scalar_facts(finest));
    facts.extend(wall_facts(finest));
    facts.extend(level_facts(hierarchy));
    facts.extend(problem.bodies.caps.iter().map(|cap| {
        let (area, inwards) =
            (area_in_words(problem, cap.area), phrases::point(&cap.inwards[..units.dimensions]));
        (
            "opening",
            format!(
                "{}: area {area}, at {}, facing {inwards}",
                cap.name,
                units.place(cap.centroid)
            ),
        )
    }));
    let ramp = problem.ramp_steps();
    if ramp > 0.0 {
        let time = short(ramp * units.step);
        facts.push(("ramp", format!("the inflow rises until time {time}, step {ramp:.0}")));
    }
    facts.extend(problem.is_spun_up().then(|| ("ramp", "the inflow rises before time 0".into())));
    // Until sound has come from the inlet and gone back, much of the fluid knows nothing of it.
    let faces = BoxSide::ALL.map(Some).into_iter().chain(problem.caps.iter().map(|_| None));
    let settling =
        faces.zip(problem.conditions()).filter(|own| own.1.is_open()).map(|(face, condition)| {
            condition.inflow().map_or(0.0, |inflow| inflow.ramp_steps)
                + 2.0 * steps_across(face, domain)
        });
    let mut description = Description::new(LbmConfig::NAME, hierarchy.updates());
    (description.facts, description.constants) = (facts, constants);
    description.warnings = risks::early_warnings(problem);
    description.monitor =
        if config.darcy_flow.is_some() { "permeability_cells2" } else { "kinetic_energy" }.into();
    description.first_steady_step = settling.fold(0.0, f64::max) as u64;
    description.has_surface = problem.bodies.all.iter().any(|body| !body.is_sample())
        || !problem.bodies.movers.is_empty();
    description.surface_moves = !problem.bodies.movers.is_empty();
    description.inputs = problem.inputs.clone();
    for scalar in &problem.scalars.all {
        description.inputs.extend(scalar.timed_inputs(in_case(units, problem.extent())));
    }
    if let Some(first) = problem.scalars.all.first().filter(|_| config.frozen_flow) {
        description.monitor = first.monitor();
    }
    description.report_file = problem.sampling.is_some().then_some(LoadHistory::FILE);
    description
}

fn grid_in_words(hierarchy: &Hierarchy) -> String {
    match hierarchy.levels.count() {
        1 => format!("{} cells", hierarchy.coarsest().domain),
        levels => format!(
            "{} cells on {levels} levels, in place of {}",
            hierarchy.levels.cells(),
            hierarchy.finest().domain
        ),
    }
}

/// Where the patches of each level lie, if there are several levels.
fn level_facts(
    Hierarchy { levels, problems }: &Hierarchy,
) -> impl Iterator<Item = (&'static str, String)> {
    problems.iter().filter(|_| levels.count() > 1).map(|problem| {
        let (level, units) = (problem.level, &problem.units);
        let own = Vec::from_iter(
            levels.patches().iter().filter(|patch| patch.level == level).map(|patch| patch.cells),
        );
        let hull = own.iter().fold(own[0], |hull, cells| hull.hull(cells));
        let [from, to] =
            [hull.lo, hull.hi].map(|corner| units.place(corner.map(|along| along as f64)));
        let cells = match own[..] {
            [only] => Vec::from_iter(only.shape()[..units.dimensions].iter().map(usize::to_string))
                .join(" x "),
            _ => format!(
                "{} patches of together {}",
                own.len(),
                own.iter().map(Region::len).sum::<usize>()
            ),
        };
        ("level", format!("{level}: {cells} cells, from {from} to {to}"))
    })
}

fn scalar_facts(Problem { scalars, tau, units, .. }: &Problem) -> Vec<(&'static str, String)> {
    let viscosity = tau.map_or(f64::NAN, |tau| (tau - 0.5) / 3.0 * units.viscosity());
    let mut facts = Vec::from_iter(scalars.all.iter().map(|scalar| scalar.fact(viscosity)));
    if let Some((heat, sizes)) = scalars.heat().zip(scalars.convection) {
        let rayleigh = heat.buoyancy.map(|own| {
            own.rayleigh(sizes.difference, sizes.height, [viscosity, heat.diffusivity]).1
        });
        facts.extend(rayleigh.map(|words| {
            (
                "buoyancy",
                format!(
                    "{words}; speeds of about {}{}",
                    short(sizes.speed),
                    units.named(" m/s", "")
                ),
            )
        }));
    }
    facts.extend(
        scalars
            .is_frozen
            .then(|| ("frozen", "the steady flow is found before the first step".into())),
    );
    facts
}

fn wall_facts(problem: &Problem) -> impl Iterator<Item = (&'static str, String)> {
    let layers = problem.walls.layers.iter().zip(["walls", "bodies"]);
    layers.filter_map(|(layer, kind)| {
        let (layer, units) = (layer.as_ref()?, &problem.units);
        let (thickness, y_plus) =
            (short(layer.thickness * units.cell), 0.5 / layer.profile.viscous_length);
        Some((
            "wall model",
            format!(
                "on {kind}: a turbulent layer of up to {thickness}{}, with y+ about {y_plus:.0}",
                units.named(" m", " cells")
            ),
        ))
    })
}

fn motion_fact(problem: &Problem) -> Option<(&'static str, String)> {
    let (bodies, units) = (&problem.bodies, &problem.units);
    let free = bodies.movers.iter().filter(|own| own.motion.density.is_some()).count();
    let counts = [
        (bodies.spinners.len(), "spinning in place"),
        (bodies.movers.len() - free, "driven across cells"),
        (free, "free"),
    ];
    let kinds = Vec::from_iter(
        counts.iter().filter(|own| own.0 > 0).map(|(count, kind)| format!("{count} {kind}")),
    );
    let speed = short(problem.body_speed * units.speed());
    let words = format!("{}; at up to about {speed}{}", kinds.join(", "), units.named(" m/s", ""));
    (!kinds.is_empty()).then_some(("motion", words))
}

fn sides_in_words(problem: &Problem) -> String {
    let kind = |side: BoxSide| match problem.side(side) {
        _ if problem.domain.is_periodic(side.axis().index()) => "periodic",
        Condition::Wall([0.0, 0.0, 0.0]) => "wall",
        Condition::Wall(_) => "moving wall",
        Condition::Slip => "slip",
        Condition::Inlet(_) => "inlet",
        Condition::Outlet(_) => "outlet",
    };
    phrases::sides(problem.units.dimensions, kind)
}

pub(crate) fn storage_fact(medium: Medium, steps_at_once: usize) -> (&'static str, String) {
    let storage = if medium.is_sparse { "sparse" } else { "dense" };
    match steps_at_once {
        0 | 1 => ("storage", storage.into()),
        _ => ("storage", format!("{storage}, {steps_at_once} steps in one pass")),
    }
}

fn fluid_fact(problem: &Problem, tau: f64) -> (&'static str, String) {
    let viscosity = short((tau - 0.5) / 3.0 * problem.units.viscosity());
    let unit = problem.units.named(" m²/s", "");
    ("fluid", format!("tau {}, viscosity {viscosity}{unit}", short(tau)))
}

pub(super) fn describe(config: &LbmConfig, built: Built) -> Description {
    let Built { hierarchy, patches, surfaces, loads, spanning_cells, seeding } = built;
    let (problem, mut description) = (hierarchy.coarsest(), describe_early(config, hierarchy));
    let share = |cells: f64| cells / problem.domain.region().len() as f64;
    description.updates_per_step =
        patches.iter().map(|patch| patch.geometry.fluid_cells << patch.problem.level).sum();
    description.settings = settings::settings(config, built);
    let fluid_cells: u64 = patches.iter().map(|patch| patch.geometry.fluid_cells).sum();
    description.facts[1].1 += &format!("; {fluid_cells} are fluid");
    description
        .facts
        .extend(problem.tau.is_none().then(|| fluid_fact(problem, patches[0].fluid.tau)));
    description.constants.extend([("porosity", share(fluid_volume(patches)))]);
    description
        .constants
        .extend(spanning_cells.map(|cells| ("connected_porosity", share(cells as f64))));
    description.warnings.extend(risks::late_warnings(built));
    description
        .facts
        .extend(surfaces[0].openings.iter().flat_map(|own| opening_facts(problem, own)));
    if let Some(loads) = loads {
        for (_, body) in loads.listed() {
            let size = body.reference.area.map(|area| {
                let area = area_in_words(problem, area / problem.units.area());
                format!(": area {area}, blockage {:.1}%", 100.0 * body.blockage)
            });
            description.facts.push(("body", format!("{}{}", body.name, size.unwrap_or_default())));
            description.add_references(body.reference.in_words(&body.name));
        }
        description.constants.extend(loads.constants().0);
        description.report_heading = loads.heading();
        description.watched.extend(Some(loads.powers()).filter(|names| !names.is_empty()));
        let coefficients = loads.coefficients();
        if !coefficients.is_empty() && config.darcy_flow.is_none() {
            description.monitor = "cd".into();
            description.monitor_every = problem.sampling.as_ref().map_or(0, |own| own.every);
            // A force is still zero before the flow has reached its body.
            description.watched.extend([coefficients, vec!["kinetic_energy".into()]]);
        }
    }
    if let Some(seeding) = seeding {
        description.first_steady_step = description.first_steady_step.max(seeding.step);
        if description.watched.is_empty() {
            description.watched.push(Momenta::NAMES.map(String::from).into());
        }
    }
    // An outlet that absorbs sound returns to its pressure long after the forces have settled.
    let absorbs = |side: &Condition| matches!(side, Condition::Outlet(own) if own.is_absorbing);
    if problem.conditions().any(absorbs) {
        description.watched.push(PRESSURES.map(String::from).into());
    }
    description
}

fn area_in_words(Problem { units, .. }: &Problem, cells: f64) -> String {
    let unit = units.named(["m", "m²"][units.dimensions - 2], "cells");
    format!("{} {unit}", short(cells * units.area()))
}

/// Where each opening is, unless a side has many. Results name several by these numbers.
fn opening_facts(problem: &Problem, openings: &Openings) -> Vec<(&'static str, String)> {
    let (face, patches) = (openings.face, &openings.patches);
    let fact = |(nth, patch): (usize, &OpeningPatch)| {
        let number = if patches.len() > 1 { format!("_{}", nth + 1) } else { String::new() };
        let area = area_in_words(problem, patch.area());
        let center = problem.place_of(face, &patch.chords);
        ("opening", format!("{face}{number}: area {area}, at {center}"))
    };
    patches.iter().enumerate().filter(|_| patches.len() <= MOST_LISTED_PATCHES).map(fact).collect()
}
