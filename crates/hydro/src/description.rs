//! What the solver says of a problem before it runs.

use haloflux_core::grid::{Axis, BoxSide};
use haloflux_input::phrases::{self, exact};
use haloflux_run::{Description, SolverConfig};

use crate::layers::{Layer, LayerShape};
use crate::painting::Painting;
use crate::problem::{Dialect, Problem, Remap};
use crate::sides::GhostRule;
use crate::time_step::EndRule;
use crate::{Geometry, HydroConfig};

/// What is known before anything is painted.
pub(crate) fn describe(problem: &Problem) -> Description {
    let (mesh, shape) = (&problem.mesh, problem.domain.shape());
    let per_axis = |text: &dyn Fn(usize) -> String, separator| {
        (0..mesh.dimensions).map(text).collect::<Vec<_>>().join(separator)
    };
    let cells = per_axis(&|axis| shape[axis].to_string(), " x ");
    let widths = per_axis(&|axis| format!("{:.4e}", mesh.width[axis]), " x ");
    let mut facts = vec![
        ("grid", format!("{cells} cells, each {widths}")),
        ("fluid", format!("ideal gas, gamma {}", exact(problem.gamma))),
        ("sides", phrases::sides(mesh.dimensions, |at| side(problem, at))),
    ];
    facts.extend(extras(problem));
    if let EndRule::Exactly(end) | EndRule::Past(end) = problem.time.end {
        facts.push(("end time", exact(end)));
    }
    let is_stale =
        |&axis: &usize| problem.dialect == Dialect::Deck && reads_stale_ghosts(problem, axis);
    let warnings = (0..mesh.axes()).filter(is_stale).map(|axis| {
        format!(
            "with so few cells along {}, CloverLeaf reads stale ghosts, so its totals will differ",
            Axis::ALL[axis]
        )
    });
    let mut description = Description::new(HydroConfig::NAME, problem.domain.region().len() as u64);
    (description.facts, description.warnings) = (facts, warnings.collect());
    description.monitor = "kinetic_energy".into();
    description.add_settings(settings(problem));
    description
}

fn side(problem: &Problem, at: BoxSide) -> &'static str {
    match problem.sides.of(at.axis().index(), at.end()) {
        None => "periodic",
        Some(GhostRule::Mirror) => "wall",
        Some(GhostRule::SkewedMirror) => "CloverLeaf's walls",
        Some(GhostRule::Outlet) => "outlet",
        Some(GhostRule::Inlet) => "inlet",
    }
}

/// The geometry and the gravity, if they are in use. Checkpoints hold these words.
fn extras(problem: &Problem) -> impl Iterator<Item = (&'static str, String)> {
    let geometry = match problem.mesh.geometry {
        Geometry::Planar => None,
        Geometry::Axisymmetric => Some("axisymmetric, with x the radius"),
        Geometry::Spherical => Some("spherical, with x the radius"),
    };
    let gravity = format!("{:?}", &problem.gravity[..problem.mesh.dimensions]);
    let gravity = (problem.gravity != [0.0; 3]).then_some(("gravity", gravity));
    geometry.map(|own| ("geometry", own.into())).into_iter().chain(gravity)
}

/// Two cells are harmless if nothing varies along their axis.
fn reads_stale_ghosts(problem: &Problem, axis: usize) -> bool {
    let varies = |Layer { shape, velocity, .. }: &Layer| {
        let spans = |cell| shape.spans(&problem.mesh, axis, cell);
        velocity[axis].constant() != Some(0.0)
            || spans(0) != spans(1)
            || matches!(shape, LayerShape::Circle { .. })
    };
    match problem.domain.shape()[axis] {
        1 => true,
        2 => problem.layers.iter().any(varies),
        _ => false,
    }
}

pub(crate) fn hidden_layers(problem: &Problem, painting: &Painting) -> Vec<String> {
    let layers = problem.layers.iter().zip(&painting.cells).skip(1);
    let hidden = layers.filter(|(_, cells)| **cells == 0);
    let cause = "it covers no cell, or later states cover all of its cells";
    hidden.map(|(layer, _)| format!("{} paints nothing: {cause}", layer.name)).collect()
}

/// `stable` is the longest step that the gas allows at the start.
pub(crate) fn time_step(problem: &Problem, stable: f64) -> String {
    let longest = stable.min(problem.time.longest);
    match problem.time.end {
        EndRule::Exactly(end) | EndRule::Past(end) => {
            let steps = (end / longest).ceil();
            format!("at most {longest:.3e} at the start, so about {steps:.0} steps")
        }
        EndRule::Never => format!("at most {longest:.3e} at the start"),
    }
}

/// Checkpoints hold these words. The rules for the time step are left out, so that a run that has
/// blown up can resume with shorter steps.
fn settings(problem: &Problem) -> Vec<(String, String)> {
    let (mesh, dimensions) = (&problem.mesh, problem.mesh.dimensions);
    let mut settings = vec![
        ("cells".to_owned(), format!("{:?}", &problem.domain.shape()[..dimensions])),
        ("origin".to_owned(), format!("{:?}", &mesh.origin[..dimensions])),
        ("cell size".to_owned(), format!("{:?}", &mesh.width[..dimensions])),
        ("gamma".to_owned(), problem.gamma.to_string()),
        ("conserve_energy".to_owned(), (problem.remap == Remap::Conserving).to_string()),
    ];
    for &at in &BoxSide::ALL[..2 * mesh.axes()] {
        let inlet = problem.inlets.iter().find(|inlet| inlet.side == at);
        let words = inlet.map_or(side(problem, at).to_owned(), |inlet| inlet.to_string());
        settings.push((format!("sides.{at}"), words));
    }
    settings.extend(extras(problem).map(|(key, words)| (key.to_owned(), words)));
    for layer in &problem.layers {
        settings.push((layer.name.replace('`', ""), layer.words(mesh.axes())));
    }
    settings
}
