//! What the solver says of a problem before it runs.

use haloflux_input::phrases::{nine_digits, point, short};
use haloflux_mesh::patches_by_name;
use haloflux_run::loads::LoadHistory;
use haloflux_run::scalars::Scalar;
use haloflux_run::steady::Momenta;
use haloflux_run::{Description, SolverConfig};

use crate::body::MeasuredBody;
use crate::conditions::Condition;
use crate::problem::Problem;
use crate::{FemConfig, Mode, Preconditioner};

/// Few flows are steady beyond the first Reynolds number, or laminar beyond the second.
const LARGEST_REYNOLDS: [f64; 2] = [5e3, 1e5];

/// Once the mesh is set up, the body is `known`, and the nodes of each level.
pub(crate) fn describe(problem: &Problem, known: Option<(&MeasuredBody, &[usize])>) -> Description {
    let kind =
        |(name, patches): (_, Vec<usize>)| (name, problem.conditions[patches[0]].to_string());
    let conditions = Vec::from_iter(patches_by_name(&problem.names).into_iter().map(kind));
    // Formulas are printed with all their brackets, and nobody wants to read that.
    let brief = |kind: &String| {
        kind.split_once('(').map_or(kind.clone(), |(start, _)| {
            format!("{} by formula", start.split(' ').next().unwrap_or_default())
        })
    };
    let boundaries =
        Vec::from_iter(conditions.iter().map(|(name, kind)| format!("{name}: {}", brief(kind))));
    let frozen = if problem.frozen_step.is_some() { ", in the steady flow" } else { "" };
    let time_step = problem.clock().map(|step| format!("{} s{frozen}", short(step)));
    let mut facts = problem.metadata.facts();
    facts.extend([
        ("fluid", fluid(problem).replace("^2/s", "²/s").replace("m^3", "m³")),
        ("boundaries", boundaries.join("; ")),
        ("time step", time_step.unwrap_or("none: the flow is steady".into())),
        ("linear solver", linear_solver(problem, known.map_or(&[], |known| known.1))),
    ]);
    let frame = problem.frame.as_ref().map(|frame| frame.words(problem.dimensions()));
    facts.extend(frame.clone().map(|words| ("frame", words)));
    facts.extend(problem.scalars.iter().map(|own| own.fact(problem.viscosity)));
    if problem.has_closed_region() {
        facts.push(("pressure", "its mean is zero in each region that has no outlet".into()));
    }
    let regions = problem.is_closed.len();
    facts.extend((regions > 1).then(|| ("regions", format!("{regions}, which exchange no fluid"))));
    if let Some((time, steps)) = problem.end_time.zip(problem.last_step) {
        facts.push(("end time", format!("{} s, at step {steps}", short(time))));
    }
    let body = known.map(|known| known.0);
    facts.extend(body.into_iter().flat_map(|body| body_facts(problem, body)));
    let reference = body.map(|body| body.reference);
    let reynolds = reference.and_then(|own| Some(own.speed? * own.length / problem.viscosity));
    let mut description = Description::new(FemConfig::NAME, problem.metadata.size.nodes as u64);
    description.add_settings(problem.metadata.settings(&conditions));
    description.add_settings(Vec::from_iter(frame.map(|words| ("frame".into(), words))));
    description.add_settings(problem.drive.settings.clone());
    description.add_settings(problem.scalars.iter().flat_map(Scalar::settings).collect());
    description
        .add_settings(vec![("fluid".into(), fluid(problem)), ("time".into(), time(problem))]);
    (description.facts, description.warnings) = (facts, warnings(problem, reynolds));
    description.constants.extend(problem.clock().map(|step| ("time_step", step)));
    description.constants.extend(reynolds.map(|reynolds| ("reynolds", reynolds)));
    let area = reynolds.and(reference).and_then(|reference| reference.area);
    description.constants.extend(area.map(|area| ("reference_area", area)));
    description.monitor = match problem.clock() {
        None => "residual_drop".into(),
        Some(_) if problem.frozen_step.is_some() => problem.scalars[0].monitor(),
        Some(_) => "kinetic_energy".into(),
    };
    description.tolerance_key = problem.clock().is_none().then_some("fem.residual_drop");
    let has_walls = problem.is_listed.contains(&true);
    if problem.time_step.is_some() && has_walls {
        description.add_settings(vec![("forces".into(), listed_walls(problem))]);
    }
    if let Some(body) = body.filter(|body| body.has_loads()) {
        description.has_surface = true;
        description.add_references(body.reference.in_words("the body"));
        let area = nine_digits(&[body.wetted_area]);
        description.add_references(vec![("the wetted area of the body".into(), area)]);
    }
    if problem.time_step.is_some() && body.map_or(has_walls, MeasuredBody::has_loads) {
        let results =
            reference.map(|own| own.results(problem.density, &[0.0; 6])).unwrap_or_default();
        let names = || results.0.iter().map(|result| result.0.clone());
        description.report_file = Some(LoadHistory::FILE);
        description.report_heading = LoadHistory::heading(names());
        // The kinetic energy of the whole domain hardly feels a wake that begins to swing.
        let forces = names().filter(|name| name.starts_with("force_")).collect();
        description.watched.extend(body.is_some_and(|body| body.has_stream).then_some(forces));
        let is_jet = body.is_some_and(|body| body.seed.is_some() && body.reference.area.is_none());
        description.watched.extend(is_jet.then(|| Momenta::NAMES.map(String::from).into()));
    }
    description
}

fn body_facts(problem: &Problem, body: &MeasuredBody) -> Vec<(&'static str, String)> {
    let (reference, names) = (body.reference, problem.metadata.names_of(&body.is_measured));
    let Some(area) = reference.area else {
        let fact = format!("none, so there are no coefficients; the forces are on {names}");
        return Vec::from_iter(body.has_loads().then_some(("body", fact)));
    };
    let references = reference.speed.map(|speed| {
        let [speed, length, area, reynolds] =
            [speed, reference.length, area, speed * reference.length / problem.viscosity].map(short);
        let unit = if problem.dimensions() == 3 { "m²" } else { "m" };
        let [drag, lift, _] = reference.axes.map(|axis| point(&axis[..problem.dimensions()]));
        format!("{speed} m/s, length {length} m, area {area} {unit}; Reynolds {reynolds}; drag along {drag}, lift along {lift}")
    });
    let unknown = "no inflow gives a speed, so coefficients need `fem.forces.speed`";
    vec![("body", names), ("references", references.unwrap_or(unknown.into()))]
}

/// Checkpoints hold these words.
fn fluid(problem: &Problem) -> String {
    let Problem { viscosity, density, force, .. } = problem;
    let force = if force.is_zero() { String::new() } else { format!(", force {force} N/m^3") };
    format!("viscosity {viscosity:?} m^2/s, density {density:?} kg/m^3{force}")
}

/// Checkpoints hold these words.
fn time(problem: &Problem) -> String {
    let frozen = if problem.frozen_step.is_some() { " in a frozen flow" } else { "" };
    problem.clock().map_or("steady".into(), |step| format!("steps of {step:?} s{frozen}"))
}

/// Checkpoints hold these words.
fn listed_walls(problem: &Problem) -> String {
    let center = problem.forces.center.as_ref().map(|point| format!(", about {point:?}"));
    format!("on {}{}", problem.metadata.names_of(&problem.is_listed), center.unwrap_or_default())
}

fn linear_solver(problem: &Problem, levels: &[usize]) -> String {
    let mode = if problem.mode == Mode::Sparse { "sparse" } else { "matrix-free" };
    let nodes = Vec::from_iter(levels.iter().map(usize::to_string)).join(", ");
    let preconditioner = match problem.preconditioner {
        Preconditioner::Diagonal => "the diagonal".into(),
        Preconditioner::Multigrid if levels.is_empty() => "multigrid".into(),
        Preconditioner::Multigrid => format!("multigrid on levels of {nodes} nodes"),
    };
    format!("GMRES({}), {mode}, with {preconditioner}", problem.restart)
}

fn warnings(problem: &Problem, reynolds: Option<f64>) -> Vec<String> {
    let is_beyond = |nth: usize| reynolds.is_some_and(|reynolds| reynolds > LARGEST_REYNOLDS[nth]);
    let end = problem.clock().zip(problem.last_step).map(|(step, last)| step * last as f64);
    let is_carried = |kind: &Condition| matches!(kind, Condition::Turning(_) | Condition::Slip);
    let is_rigid = problem.rotor().is_some()
        && problem.conditions.iter().all(is_carried)
        && problem.force.is_zero();
    let warnings = [
        (
            is_rigid && problem.time_step.is_none() && !problem.is_buoyant(),
            "every wall turns with the frame, so the fluid only turns with it too: list the rotor's in `fem.frame.walls`".into(),
        ),
        (
            is_beyond(0) && problem.time_step.is_none(),
            "few flows are steady at this Reynolds number: if it does not converge, give `fem.time_step`".into(),
        ),
        (is_beyond(1), "there is no turbulence model, and real flows at this Reynolds number are seldom laminar".into()),
        (
            end.zip(problem.end_time).is_some_and(|(end, wanted)| end > wanted * (1.0 + 1e-9)),
            format!("`fem.end_time` is no multiple of the time step, so the run ends at t = {}", end.unwrap_or_default() as f32),
        ),
        (
            end.zip(problem.forces.from).is_some_and(|(end, from)| from > end),
            "`fem.forces.from` is after the end, so there will be no means and no Strouhal number".into(),
        ),
        (
            problem.time_step.is_none() && (problem.forces.from.is_some() || problem.forces.every > 0),
            "a steady flow has no use for `fem.forces.from` or `fem.forces.every`".into(),
        ),
    ];
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text).collect()
}

/// What to change in a case that blows up or stalls.
pub(crate) fn remedy(problem: &Problem) -> String {
    match (problem.preconditioner, problem.time_step) {
        (Preconditioner::Diagonal, _) => "try `fem.preconditioner = \"multigrid\"`, or raise `fem.gmres_iterations` and `fem.gmres_restart`".into(),
        (_, Some(step)) => format!("try `fem.time_step = {}`, or raise `fem.newton_iterations`, and check the boundaries", 0.5 * step),
        (_, None) => "if the residual is still falling, raise `run.steps`; if not, check the boundaries and refine the mesh, or \
            give `fem.time_step`: the flow may have no steady state"
            .into(),
    }
}
