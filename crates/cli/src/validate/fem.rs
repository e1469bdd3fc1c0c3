use std::f64::consts::{FRAC_PI_2, FRAC_PI_4};

use haloflux_core::Result;
use haloflux_core::grid::Region;
use haloflux_core::space::distance;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};
use toml::toml;

use super::bodies::converged;
use super::cavity::{compare_centre_lines, ghia};
use super::{Check, FinishedCase, Trials, Validation};

pub(super) const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "ethier-steinman",
        about: "an exact flow in 3D, for the finite elements' order in space and in time",
        run: ethier_steinman,
    },
    Validation {
        name: "fem-cylinder",
        about: "finite elements on Schäfer and Turek's case 2D-1, and their iterations on three meshes",
        run: steady_cylinder,
    },
    Validation { name: "fem-shedding", about: "the same on their case 2D-2", run: shedding },
    Validation { name: "fem-cylinder-3d", about: "the same on their case 3D-1Z", run: duct },
    Validation {
        name: "fem-cavity",
        about: "finite elements in a square cavity at Re 400, against Ghia, Ghia and Shin (1982)",
        run: cavity,
    },
];

/// Ethier and Steinman's (1994) constants, for a viscosity of 1 in the cube from -1 to 1.
const A: f64 = FRAC_PI_4;
const D: f64 = FRAC_PI_2;
/// The cells along an edge of the cube, with time steps too short to matter.
const SPACE_CELLS: [u32; 3] = [8, 16, 32];
/// The steps to t = 0.8 on one mesh. Each run is compared with the next, which has the mesh's error too.
const TIME_STEPS: [u32; 4] = [8, 16, 32, 64];

fn exact_velocity([x, y, z]: [f64; 3], time: f64) -> [f64; 3] {
    let along = |x: f64, y: f64, z: f64| {
        (A * x).exp() * (A * y + D * z).sin() + (A * z).exp() * (A * x + D * y).cos()
    };
    [along(x, y, z), along(y, z, x), along(z, x, y)].map(|shape| -A * shape * (-D * D * time).exp())
}

/// The velocity at the nodes.
fn cube(trials: &Trials, cells: u32, steps: u32, end: f64) -> Result<Vec<[f64; 3]>> {
    let along = |[x, y, z]: [&str; 3]| {
        format!(
            "-{A} * (exp({A} * {x}) * sin({A} * {y} + {D} * {z}) + exp({A} * {z}) * cos({A} * {x} + {D} * {y})) * exp(-{D}^2 * t)"
        )
    };
    let velocity = Vec::from([["x", "y", "z"], ["y", "z", "x"], ["z", "x", "y"]].map(along));
    let (side, step) = (toml! { velocity = (velocity.clone()) }, end / f64::from(steps));
    let sides = ["x_min", "x_max", "y_min", "y_max", "z_min", "z_max"];
    let sides = toml::Table::from_iter(sides.map(|name| (name.to_owned(), side.clone().into())));
    let case = toml! {
        fem = { viscosity = 1, time_step = step, end_time = end, initial = { velocity = velocity } }
        mesh = { box = { cells = [cells, cells, cells], size = [2, 2, 2], origin = [-1, -1, -1] } }
        boundaries = sides
    };
    let trial = trials.run(&format!("ethier-steinman-{cells}-{steps}"), case)?;
    Ok(trial.probe("velocity", &nodes(cells))?.iter().map(|at| [at[0], at[1], at[2]]).collect())
}

fn nodes(cells: u32) -> Vec<[f64; 3]> {
    let indices = Region::from_shape([cells as usize + 1; 3]).indices();
    indices.map(|index| index.map(|nth| 2.0 * nth as f64 / f64::from(cells) - 1.0)).collect()
}

fn root_mean_square(one: &[[f64; 3]], other: &[[f64; 3]]) -> f64 {
    let squares = one.iter().zip(other).map(|(&one, &other)| distance(one, other).powi(2));
    (squares.sum::<f64>() / one.len() as f64).sqrt()
}

fn ethier_steinman(trials: &Trials) -> Result<Vec<Check>> {
    const END: f64 = 0.1;
    let in_space = SPACE_CELLS.iter().map(|&cells| {
        let exact =
            Vec::from_iter(nodes(cells).into_iter().map(|point| exact_velocity(point, END)));
        Ok([f64::from(cells), root_mean_square(&cube(trials, cells, 20, END)?, &exact)])
    });
    let in_space = in_space.collect::<Result<Vec<_>>>()?;
    let runs =
        TIME_STEPS.iter().map(|&steps| cube(trials, 12, steps, 0.8)).collect::<Result<Vec<_>>>()?;
    let change =
        |(pair, steps): (&[Vec<_>], u32)| [f64::from(steps), root_mean_square(&pair[0], &pair[1])];
    let in_time = Vec::from_iter(runs.windows(2).zip(TIME_STEPS).map(change));
    let (mut checks, mut panels) = (Vec::new(), Vec::new());
    for (count, measure, errors) in [
        ("cells", "error of velocity", in_space),
        ("steps", "change with twice the steps", in_time),
    ] {
        checks.extend(errors.windows(2).map(|pair| {
            let what = format!("order from {} to {} {count}", pair[0][0], pair[1][0]);
            Check::at_least(what, (pair[0][1] / pair[1][1]).log2(), 2.0, 0.06)
        }));
        let [first, error] = errors[0];
        let ideal = errors.iter().map(|&[at, _]| [at, error * (first / at).powi(2)]);
        let slope = Curve::new("second order", Stroke::Line, ideal);
        let curves = vec![slope, Curve::new("haloflux", Stroke::Marks, errors)];
        panels.push(Panel::scaled((count, Scale::Doubling), (measure, Scale::Log), curves));
    }
    trials.draw("Ethier and Steinman's flow", panels)?;
    Ok(checks)
}

fn published(trial: &FinishedCase, case: &str, name: &str, tolerance: f64) -> Check {
    Check::relative(name, trial.result(name), converged(&format!("{case},{name}")), tolerance)
}

/// Runs a shipped case on meshes of a quarter, a half and all of its `cells` along each axis.
fn on_three_meshes<'a>(
    trials: &Trials<'a>,
    case: &str,
    cells: &[u32],
) -> Result<(FinishedCase<'a>, Vec<Check>)> {
    let run = |share: u32| {
        let cells = Vec::from_iter(cells.iter().map(|count| count / share));
        let suffix = if share == 1 { String::new() } else { format!("-by-{share}") };
        let name = format!("{}{suffix}", trials.name);
        trials.run_shipped(&name, case, &[&format!("mesh.channel.cells={cells:?}")])
    };
    let (coarse, medium, fine) =
        (run(4)?.result("gmres_iterations"), run(2)?.result("gmres_iterations"), run(1)?);
    let growth = |[before, after]: [f64; 2]| {
        Check::at_most(format!("GMRES iterations, {after} over {before}"), after / before, 1.5)
    };
    let checks = [[coarse, medium], [medium, fine.result("gmres_iterations")]].map(growth);
    Ok((fine, checks.into()))
}

fn steady_cylinder(trials: &Trials) -> Result<Vec<Check>> {
    let (trial, growth) = on_three_meshes(trials, "fem_cylinder", &[192, 64])?;
    let pressures = trial.probe("pressure", &[[0.15, 0.2, 0.0], [0.25, 0.2, 0.0]])?;
    let drop =
        Check::relative("dp", pressures[0][0] - pressures[1][0], converged("2D-1,dp"), 0.008);
    let forces = [published(&trial, "2D-1", "cd", 0.001), published(&trial, "2D-1", "cl", 0.002)];
    Ok(forces.into_iter().chain([drop]).chain(growth).collect())
}

fn shedding(trials: &Trials) -> Result<Vec<Check>> {
    let trial = trials.run_shipped("fem-shedding", "fem_wake", &[])?;
    let check = |(name, tolerance)| published(&trial, "2D-2", name, tolerance);
    Ok([("strouhal", 0.004), ("cd_max", 0.001), ("cl_max", 0.02)].map(check).into())
}

fn duct(trials: &Trials) -> Result<Vec<Check>> {
    let (trial, growth) = on_three_meshes(trials, "fem_cylinder_3d", &[96, 36, 36])?;
    Ok([published(&trial, "3D-1Z", "cd", 0.002)].into_iter().chain(growth).collect())
}

fn cavity(trials: &Trials) -> Result<Vec<Check>> {
    let case = toml! {
        fem = { viscosity = 0.0025 }
        mesh = { box = { cells = [256, 256] } }
        boundaries = { x_min = "wall", x_max = "wall", y_min = "wall", y_max = { velocity = [1, 0] } }
    };
    compare_centre_lines(trials, &trials.run("fem-cavity", case)?, &ghia(400), [1.0, 1.0], 0.007)
}
