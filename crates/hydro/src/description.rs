//! What the solver says of a problem before it runs.

use haloflux_run::{Description, SolverConfig};

use crate::HydroConfig;
use crate::clock::End;
use crate::painting::Painting;
use crate::problem::{Problem, short};
use crate::sides::Boundary;

pub(crate) fn describe(problem: &Problem, painting: &Painting) -> Description {
    let (mesh, shape) = (&problem.mesh, problem.domain.shape());
    let per_axis = |text: &dyn Fn(usize) -> String, separator| {
        (0..mesh.dimensions).map(text).collect::<Vec<_>>().join(separator)
    };
    let side = |end: Option<(i64, Boundary)>| match end {
        None => "periodic",
        Some((_, Boundary::Mirror)) => "reflecting",
        Some((_, Boundary::SkewedMirror)) => "CloverLeaf's walls",
        Some((_, Boundary::Outflow)) => "outflow",
    };
    let sides = |axis: usize| match [problem.ends[axis].low, problem.ends[axis].high].map(side) {
        [low, high] if low == high => format!("{}: {low}", ["x", "y"][axis]),
        [low, high] => format!("{}: {low} and {high}", ["x", "y"][axis]),
    };
    let cells = per_axis(&|axis| shape[axis].to_string(), " x ");
    let mut facts = vec![
        (
            "grid",
            format!(
                "{cells} cells, each {}",
                per_axis(&|axis| format!("{:.4e}", mesh.width[axis]), " x ")
            ),
        ),
        ("gas", format!("ideal, gamma {}", short(problem.gamma))),
        ("sides", per_axis(&sides, "; ")),
    ];
    if let End::Exactly(end) | End::Past(end) = problem.time.end {
        facts.push(("end time", short(end)));
    }
    let hidden =
        problem.layers.iter().zip(&painting.cells).skip(1).filter(|(_, cells)| **cells == 0);
    let warnings = hidden.map(|(layer, _)| {
        format!(
            "{} paints nothing: it covers no cell, or later states cover all of its cells",
            layer.name
        )
    });
    Description {
        solver: HydroConfig::NAME,
        facts,
        warnings: warnings.collect(),
        updates_per_step: problem.domain.region().len() as u64,
        monitor: "kinetic_energy",
        ..Description::default()
    }
}
