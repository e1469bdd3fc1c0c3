//! What the solver says of a problem before it runs.

use std::ops::Range;

use haloflux_core::space::Bounds;
use haloflux_input::phrases::{nine_digits, point};
use haloflux_mesh::patches_by_name;
use haloflux_run::loads::LoadHistory;
use haloflux_run::{Description, SolverConfig};

use crate::condition::Condition;
use crate::discretisation::Convection;
use crate::physics::Model;
use crate::problem::Problem;
use crate::{Boundary, Coefficients, FvConfig, Limiter, Smoother, surface_files};

/// Boundary layers are seldom laminar beyond it.
const LARGEST_LAMINAR_REYNOLDS: f64 = 1e6;
/// Others suggest a mesh in other units than its case.
const USUAL_BODY_LENGTHS: Range<f64> = 0.1..10.0;

/// Once the mesh is set up, the nodes of each level are `known`, and the box round the body.
pub(crate) fn describe(
    config: &FvConfig,
    problem: &Problem,
    known: Option<(&[usize], Bounds)>,
) -> Description {
    let kind =
        |(name, patches): (_, Vec<usize>)| (name, problem.conditions[patches[0]].to_string());
    let conditions = Vec::from_iter(patches_by_name(&problem.names).into_iter().map(kind));
    let boundaries =
        Vec::from_iter(conditions.iter().map(|(name, kind)| format!("{name}: {kind}")));
    let smoother = if problem.smoother == Smoother::Explicit { "explicit" } else { "implicit" };
    let method = match (problem.starts_with_newton, problem.allows_newton) {
        (true, _) => "Newton's, with GMRES and algebraic multigrid".into(),
        (_, true) => format!("multigrid, {smoother}, CFL {}; Newton's if that stalls", problem.cfl),
        _ => format!("multigrid, {smoother}, CFL {}", problem.cfl),
    };
    let mut facts = problem.metadata.facts();
    facts.extend([
        ("flow", flow(config, problem)),
        ("boundaries", boundaries.join("; ")),
        ("flux", flux(config, problem)),
        ("method", method),
    ]);
    let further = further_settings(config, problem);
    facts.extend(further.iter().cloned());
    if problem.metadata.offsets != Default::default() {
        let flow = config.flow.offset_by(problem.metadata.offsets, problem.dimensions());
        let angles =
            format!("make alpha {} and sideslip {}", flow.alpha as f32, flow.sideslip as f32);
        facts.insert(2, ("mesh offsets", angles));
    }
    let has_body = problem.has_body;
    let body_length = known.filter(|_| problem.has_surface()).map(|(_, body)| body.edges()[0]);
    if let Some(body_length) = body_length.filter(|_| has_body) {
        let (length, area) = (problem.stream.chord, problem.stream.area);
        facts.push(("body", problem.metadata.names_of(&problem.is_measured)));
        let body = format!("the body spans {} along x", body_length as f32);
        let lift = point(&problem.stream.axes[1][..problem.dimensions()]);
        let references = format!("length {length}, area {area}; {body}; lift along {lift}");
        facts.push(("references", references));
    } else if body_length.is_some() {
        facts.push(("body", "none but the duct's own walls, so there are no coefficients".into()));
    }
    if let Some((levels @ [_, _, ..], _)) = known {
        let nodes = Vec::from_iter(levels.iter().map(usize::to_string)).join(", ");
        facts.push(("multigrid", format!("{:?} cycles on levels of {nodes} nodes", problem.cycle)));
    }
    let mut description = Description::new(FvConfig::NAME, problem.metadata.size.nodes as u64);
    description.add_settings(problem.metadata.settings(&conditions));
    description.add_settings(vec![
        ("flow".into(), flow(config, problem)),
        ("flux".into(), flux(config, problem)),
    ]);
    description.add_settings(further.into_iter().map(|(key, words)| (key.into(), words)).collect());
    (description.facts, description.warnings) = (facts, warnings(config, problem, body_length));
    description.constants.extend(config.flow.reynolds.map(|reynolds| ("reynolds", reynolds)));
    if has_body {
        let stream = &problem.stream;
        description.constants.extend([("reference_area", stream.area)]);
        let lists = [
            ("axes", stream.axes.as_flattened()),
            ("center", &stream.moment_center),
            ("speed, length and area", &[stream.speed, stream.chord, stream.area]),
        ];
        for (key, values) in lists {
            description
                .add_references(vec![(format!("the {key} of the body"), nine_digits(values))]);
        }
    }
    description.keeps_last_state = problem.survey.is_none();
    description.monitor = "residual_drop".into();
    if problem.time_step.is_none() {
        description.tolerance_key = Some("fv.residual_drop");
    } else if has_body {
        let names = Coefficients::names(problem.dimensions()).iter().map(|&name| name.to_owned());
        description.monitor = "cd".into();
        description.watched.push(names.clone().take(problem.dimensions()).collect());
        description.report_file = Some(LoadHistory::FILE);
        description.report_heading = LoadHistory::heading(names);
    }
    if problem.has_surface() {
        let count = 1 + usize::from(haloflux_io::picture::CAN_DRAW);
        description.attachments.extend(&surface_files::FILES[..count]);
    }
    description
}

/// What only some flows have. Checkpoints hold these words.
fn further_settings(config: &FvConfig, problem: &Problem) -> Vec<(&'static str, String)> {
    let given = |name, value: Option<f64>| {
        value.map(|value| format!(", {name} {value}")).unwrap_or_default()
    };
    let turbulence = problem.stream.turbulence.map(|closure| {
        let name = if closure.model == Model::Sst { "SST" } else { "Spalart-Allmaras" };
        name.to_owned()
            + &given("viscosity ratio", config.flow.viscosity_ratio)
            + &given("intensity", config.flow.intensity)
    });
    let drops = Vec::from_iter(config.boundaries.iter().filter_map(|(name, kind)| match kind {
        Boundary::Periodic(periodic) => Some(format!("{} from {name}", periodic.pressure_drop?)),
        _ => None,
    }));
    let all = [
        ("turbulence", turbulence),
        ("frame", problem.frame.as_ref().map(|frame| frame.words(problem.dimensions()))),
        ("lift", config.flow.cl.map(|cl| format!("held at {cl}"))),
        ("pressure drop", (!drops.is_empty()).then(|| drops.join(", "))),
        ("time step", problem.time_step.map(|step| step.to_string())),
    ];
    all.into_iter().filter_map(|(key, words)| Some((key, words?))).collect()
}

/// Checkpoints hold these words.
fn flow(config: &FvConfig, problem: &Problem) -> String {
    let (flow, stream) = (&config.flow, &problem.stream);
    let mut text = format!("Mach {}, alpha {}", flow.mach, flow.alpha);
    if problem.dimensions() == 3 {
        // At no angle, an axis that the mesh shows changes nothing of the flow.
        let is_moot = flow.up.is_none() && flow.alpha == 0.0 && flow.sideslip == 0.0;
        let up = if stream.up[1] == 0.0 || is_moot { "z" } else { "y" };
        text += &format!(", sideslip {}, {up} up", flow.sideslip);
    }
    text += &format!(", gamma {}", stream.gas.gamma);
    text + &match flow.reynolds {
        None => ", no friction".into(),
        Some(reynolds) => format!(
            ", Re {reynolds} on length {}, Pr {}, {} K",
            stream.length,
            flow.prandtl(),
            flow.temperature()
        ),
    }
}

/// Checkpoints hold these words.
fn flux(config: &FvConfig, problem: &Problem) -> String {
    match (problem.convection, config.fv.limiter) {
        (Convection::Jst([second, fourth]), _) => format!("JST, {second} and {fourth}"),
        (_, Limiter::VanAlbada) => "Roe, MUSCL, van Albada".into(),
        (_, Limiter::None) => "Roe, MUSCL, no limiter".into(),
    }
}

fn warnings(config: &FvConfig, problem: &Problem, body_length: Option<f64>) -> Vec<String> {
    let (flow, is_jst) = (&config.flow, matches!(problem.convection, Convection::Jst(_)));
    let has_far_field = problem
        .conditions
        .iter()
        .any(|kind| matches!(kind, Condition::FarField(_) | Condition::Inlet(_)));
    let mut patches = problem.conditions.iter().zip(&problem.is_turning);
    let warnings = [
        (
            problem.is_turning.contains(&true)
                && patches.all(|(kind, &turns)| turns || *kind == Condition::Symmetry),
            "every wall turns with the frame, so the gas only turns with it too: list the rotor's in `fv.frame.walls`",
        ),
        (
            problem.stream.turbulence.is_none()
                && flow.reynolds.is_some_and(|reynolds| reynolds > LARGEST_LAMINAR_REYNOLDS),
            "the flow is taken to be laminar, and real flows at this `flow.reynolds` seldom are",
        ),
        (
            problem.starts_with_newton
                && (config.fv.levels.is_some() || problem.smoother == Smoother::Explicit),
            "Newton's method solves this flow, and has no use for `fv.levels` or `fv.smoother`",
        ),
        (
            is_jst && problem.conditions.iter().any(Condition::is_no_slip),
            "JST's dissipation thickens boundary layers on flat cells; compare `fv.flux = \"roe\"`",
        ),
        (is_jst && config.fv.limiter == Limiter::None, "JST has no use for `fv.limiter`"),
        (
            flow.length.or(config.fv.forces.area).or(config.fv.forces.length).is_none()
                && problem.has_body
                && body_length.is_some_and(|length| !USUAL_BODY_LENGTHS.contains(&length)),
            "the body is far from 1 long, so the coefficients and the Reynolds number need \
             `flow.length`, in the mesh's units",
        ),
        (
            problem.time_step.is_none()
                && (config.fv.forces.from.is_some() || config.fv.forces.every > 0),
            "a steady flow has no use for `fv.forces.from` or `fv.forces.every`",
        ),
        (
            !has_far_field && !problem.is_closed() && problem.frame.is_none(),
            "no boundary is a `farfield` or an `inlet`, so nothing keeps the stream going",
        ),
    ];
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into()).collect()
}
