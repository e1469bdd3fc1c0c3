//! What the solver says of a problem before it runs.

use std::collections::BTreeMap;

use haloflux_run::loads::LoadHistory;
use haloflux_run::phrases::{point, short};
use haloflux_run::{Description, SolverConfig};

use crate::forces::Reference;
use crate::problem::Problem;
use crate::{FemConfig, Mode, Preconditioner};

/// Few flows are steady beyond the first Reynolds number, or laminar beyond the second.
const LARGEST_REYNOLDS: [f64; 2] = [5e3, 1e5];

/// Once the mesh is set up, the reference of forces is `known`, and the nodes of each level.
pub(crate) fn describe(problem: &Problem, known: Option<(&Reference, &[usize])>) -> Description {
    let conditions = problem.names.iter().zip(&problem.conditions);
    let conditions = BTreeMap::from_iter(conditions.map(|(name, kind)| (name, kind.to_string())));
    // Formulas are printed with all their brackets, and nobody wants to read that.
    let brief = |kind: &String| {
        kind.split_once('(').map_or(kind.clone(), |(start, _)| {
            format!("{} by formula", start.split(' ').next().unwrap_or_default())
        })
    };
    let boundaries =
        Vec::from_iter(conditions.iter().map(|(name, kind)| format!("{name}: {}", brief(kind))));
    let mut facts = vec![
        ("mesh", problem.census.size.to_string()),
        ("fluid", fluid(problem).replace("^2/s", "²/s").replace("m^3", "m³")),
        ("boundaries", boundaries.join("; ")),
        (
            "time step",
            problem
                .time_step
                .map_or("none: the flow is steady".into(), |step| format!("{} s", short(step))),
        ),
        ("linear solver", linear_solver(problem, known.map_or(&[], |known| known.1))),
    ];
    facts.extend(
        problem
            .is_enclosed()
            .then(|| ("pressure", "there is no outlet, so its mean is zero".into())),
    );
    let end = problem.end_time.zip(problem.last_step);
    facts.extend(
        end.map(|(time, steps)| ("end time", format!("{} s, at step {steps}", short(time)))),
    );
    facts.extend(problem.has_body().then(|| ("body", body_names(problem))));
    let reference = known.map(|known| known.0);
    let reynolds =
        reference.and_then(|known| Some(known.speed? * known.length / problem.viscosity));
    if let Some((Reference { speed: Some(speed), length, area, .. }, reynolds)) =
        reference.zip(reynolds)
    {
        let [speed, length, area, reynolds] = [*speed, *length, *area, reynolds].map(short);
        let unit = if problem.dimensions() == 3 { "m²" } else { "m" };
        let lift = point(&problem.force_axes[1][..problem.dimensions()]);
        facts.push(("references", format!("{speed} m/s, length {length} m, area {area} {unit}; Reynolds {reynolds}; lift along {lift}")));
    }
    if problem.has_body() && reference.is_some() && reynolds.is_none() {
        facts.push((
            "references",
            "no inlet has a speed at t = 0, so coefficients need `fem.forces.speed`".into(),
        ));
    }
    let mut description = Description::new(FemConfig::NAME, problem.census.size.nodes as u64);
    description.settings = problem.census.settings(conditions.into_iter());
    description.settings.extend([("fluid".into(), fluid(problem)), ("time".into(), time(problem))]);
    (description.facts, description.warnings) = (facts, warnings(problem, reynolds));
    if problem.forces.on.is_none() && reference.is_some_and(|known| known.mixes_walls) {
        description.warnings.push(format!(
            "the forces are the sum over all walls, the outer ones too ({}): name the body in `fem.forces.on`",
            body_names(problem)
        ));
    }
    description.constants.extend(problem.time_step.map(|step| ("time_step", step)));
    if let Some((reference, reynolds)) = reference.zip(reynolds).filter(|_| problem.has_body()) {
        description.constants.extend([("reynolds", reynolds), ("reference_area", reference.area)]);
    }
    description.monitor =
        if problem.time_step.is_some() { "kinetic_energy" } else { "residual_drop" }.into();
    description.tolerance_key = problem.time_step.is_none().then_some("fem.residual_drop");
    if problem.time_step.is_some() && problem.has_body() {
        description.settings.insert("forces".into(), body(problem));
        description.report_file = Some(LoadHistory::FILE);
        description.report_heading =
            LoadHistory::heading(reference.into_iter().flat_map(Reference::names));
    }
    description
}

/// Checkpoints hold these words.
fn fluid(problem: &Problem) -> String {
    let force = if problem.force.is_zero() {
        String::new()
    } else {
        format!(", force {} N/m^3", problem.force)
    };
    format!("viscosity {:?} m^2/s, density {:?} kg/m^3{force}", problem.viscosity, problem.density)
}

/// Checkpoints hold these words.
fn time(problem: &Problem) -> String {
    problem.time_step.map_or("steady".into(), |step| format!("steps of {step:?} s"))
}

/// Checkpoints hold these words.
fn body(problem: &Problem) -> String {
    let center = problem.forces.center.as_ref().map(|point| format!(", about {point:?}"));
    format!("on {}{}", body_names(problem), center.unwrap_or_default())
}

fn body_names(problem: &Problem) -> String {
    let patches = problem.census.patches.iter().zip(&problem.is_body).filter(|pair| *pair.1);
    Vec::from_iter(patches.map(|(patch, _)| patch.names.join("+"))).join(", ")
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
    let end = problem.time_step.zip(problem.last_step).map(|(step, last)| step * last as f64);
    let warnings = [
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
            problem.time_step.is_none() && problem.forces.from.is_some(),
            "a steady flow has no use for `fem.forces.from`".into(),
        ),
    ];
    warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text).collect()
}

/// What to change in a case that blows up or stalls.
pub(crate) fn remedy(problem: &Problem) -> String {
    match (problem.preconditioner, problem.time_step) {
        (Preconditioner::Diagonal, _) => "try `fem.preconditioner = \"multigrid\"`, or raise `fem.gmres_iterations` and `fem.gmres_restart`".into(),
        (_, Some(step)) => format!("try `fem.time_step = {}`, or raise `fem.newton_iterations`, and check the boundaries", 0.5 * step),
        (_, None) => "if the residual is still falling, raise `run.steps`; if not, check the boundaries of each separate region and refine the mesh, or \
            give `fem.time_step`: the flow may have no steady state"
            .into(),
    }
}
