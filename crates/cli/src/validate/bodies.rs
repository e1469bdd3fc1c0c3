//! Lattice Boltzmann flow round and inside curved bodies.

use std::f64::consts::PI;

use haloflux_core::Result;
use haloflux_core::grid::Region;
use toml::toml;

use super::table::entry;
use super::{Check, FinishedCase, Trials, Validation};

pub(super) const VALIDATIONS: &[Validation] = &[
    Validation { name: "pipe", about: "flow in a round pipe, against the paraboloid", run: pipe },
    Validation {
        name: "slanted-pipe",
        about: "the same at 35° to the axes, between the pipe's caps",
        run: slanted_pipe,
    },
    Validation {
        name: "sphere-array",
        about: "Stokes drag in a cubic array of spheres, against Zick and Homsy (1982)",
        run: sphere_array,
    },
    Validation {
        name: "cylinder-steady",
        about: "a cylinder in a channel at Re 20, against Schäfer and Turek's 2D-1",
        run: steady_cylinder,
    },
    Validation {
        name: "cylinder-shedding",
        about: "the same at Re 100, against their 2D-2",
        run: shedding_cylinder,
    },
    Validation {
        name: "cylinder-3d",
        about: "a cylinder in a square duct at Re 20, against their 3D-1Z",
        run: cylinder_in_a_duct,
    },
    Validation {
        name: "sphere-stl",
        about: "a sphere from an STL file at Re 100, against the built-in one",
        run: stl_sphere,
    },
    Validation {
        name: "sphere-wake",
        about: "that sphere at Re 10,000, against the measured range of its drag",
        run: sphere_wake,
    },
    Validation {
        name: "refined-sphere",
        about: "a sphere at Re 100 and 300 on four levels, against the standard drag curve",
        run: refined_sphere,
    },
];

/// The converged value of one of Schäfer and Turek's quantities.
pub(super) fn converged(case_and_quantity: &str) -> f64 {
    entry(include_str!("reference/schafer_turek_results.csv"), case_and_quantity, "precise")
}

/// The axis lies off the cells' symmetry. The order is that of the best line through all grids,
/// because where the wall cuts the cells differs from one to the next.
fn pipe(trials: &Trials) -> Result<Vec<Check>> {
    const DIAMETERS: [usize; 4] = [12, 24, 48, 96];
    const RADIUS: f64 = 0.5;
    const AXIS: [f64; 2] = [0.637, 0.611];
    const VISCOSITY: f64 = 1.0;
    const PEAK: f64 = 0.1;
    let error_on = |cells: usize| -> Result<f64> {
        let (edge, force, [x, y]) =
            (1.0 / cells as f64, 4.0 * VISCOSITY * PEAK / (RADIUS * RADIUS), AXIS);
        let case = toml! {
            [lbm]
            size = [1.25, 1.25, edge]
            cell_size = edge
            sides = { z = "periodic" }
            viscosity = VISCOSITY
            tau = 2
            force = [0, 0, force]
            solids = [{ flow = "inside", cylinder = { center = [x, y, 0], radius = RADIUS } }]
            [run]
            steps = 200_000
            steady_tolerance = 1e-6
        };
        let exact = |point: &[f64; 3]| {
            PEAK * (1.0 - ((point[0] - x).powi(2) + (point[1] - y).powi(2)) / (RADIUS * RADIUS))
        };
        let grid = Region::from_shape([5 * cells / 4, 5 * cells / 4, 1]);
        let centers = grid.indices().map(|cell| cell.map(|i| (i as f64 + 0.5) * edge));
        let points: Vec<_> = centers.filter(|point| exact(point) > 0.0).collect();
        let ours = trials.run(&format!("pipe-{cells}"), case)?.probe("velocity", &points)?;
        let squared: f64 =
            points.iter().zip(ours).map(|(point, ours)| (ours[2] - exact(point)).powi(2)).sum();
        Ok((squared / points.len() as f64).sqrt() / PEAK)
    };
    let errors = DIAMETERS.into_iter().map(error_on).collect::<Result<Vec<_>>>()?;
    let places = [1.5, 0.5, -0.5, -1.5].iter().zip(&errors);
    let order = places.map(|(place, error)| place * error.log2()).sum::<f64>() / 5.0;
    Ok(vec![
        Check::absolute("order from 12 to 96 cells", order, 2.0, 0.02),
        Check::absolute("rms error on 96 cells", errors[3], 0.0, 1.2e-4),
    ])
}

fn sphere_array(trials: &Trials) -> Result<Vec<Check>> {
    const EDGE: f64 = 40.0;
    let check = |fraction: f64| {
        let theirs = |column| {
            entry(include_str!("reference/sphere_array.csv"), &fraction.to_string(), column)
        };
        let (radius, middle) = (EDGE * theirs("radius_over_cell"), 0.5 * EDGE);
        let case = toml! {
            [lbm]
            cells = [EDGE, EDGE, EDGE]
            sides = { x = "periodic", y = "periodic", z = "periodic" }
            darcy_flow = "x"
            curved_walls = "interpolated"
            solids = [{ name = "sphere", sphere = { center = [middle, middle, middle], radius = radius } }]
            [run]
            steps = 100_000
            steady_tolerance = 1e-4
        };
        let trial = trials.run(&format!("sphere-array-{fraction}"), case)?;
        // The permeability is viscosity times superficial velocity, over the drag per volume.
        let drag = EDGE.powi(3) / (6.0 * PI * radius * trial.result("permeability_cells2"));
        let what = format!("drag at solid fraction {fraction}");
        Ok(Check::relative(what, drag, theirs("drag_zick_homsy"), 0.0015))
    };
    [0.064, 0.216, 0.45].into_iter().map(check).collect()
}

fn steady_cylinder(trials: &Trials) -> Result<Vec<Check>> {
    let changes = [
        "lbm.sides.x_min.inlet.velocity=[0.2, 0]",
        "lbm.end_time=200",
        "lbm.forces.from=",
        "run.steady_tolerance=3e-4",
    ];
    let trial = trials.run_shipped("cylinder-2d-1", "cylinder", &changes)?;
    let drop = surface_pressure(&trial, 0.15, -1.0)? - surface_pressure(&trial, 0.25, 1.0)?;
    Ok(vec![
        Check::relative("cd", trial.result("cd"), converged("2D-1,cd"), 0.0025),
        Check::relative("pressure drop", drop, converged("2D-1,dp"), 0.0025),
    ])
}

/// At a point on the cylinder's centre line, by a parabola through the next three cells outwards.
fn surface_pressure(trial: &FinishedCase, x: f64, outwards: f64) -> Result<f64> {
    let points =
        [0.5, 1.5, 2.5].map(|cells| [x + outwards * cells * trial.result("cell_size"), 0.2, 0.0]);
    let pressures = trial.probe("pressure", &points)?;
    let weighted = pressures.iter().zip([1.875, -1.25, 0.375]);
    Ok(weighted.map(|(pressure, weight)| weight * pressure[0]).sum())
}

fn shedding_cylinder(trials: &Trials) -> Result<Vec<Check>> {
    let trial = trials.run_shipped("cylinder-2d-2", "cylinder", &[])?;
    let (strouhal, peak) = (trial.result("strouhal"), trial.result("cd_max"));
    Ok(vec![
        Check::relative("Strouhal number", strouhal, converged("2D-2,strouhal"), 0.007),
        Check::relative("peak cd", peak, converged("2D-2,cd_max"), 0.005),
    ])
}

fn cylinder_in_a_duct(trials: &Trials) -> Result<Vec<Check>> {
    let cell_size = 0.41 / 60.0;
    let case = toml! {
        [lbm]
        size = [2.5, 0.41, 0.41]
        viscosity = 1e-3
        length = 0.1
        cell_size = cell_size
        precision = "f32"
        sides.x_min.inlet = { velocity = [0.2, 0, 0], profile = "parabolic" }
        sides.x_max.outlet = { pressure = 0 }
        solids = [{ name = "cylinder", cylinder = { center = [0.5, 0.2, 0.205], radius = 0.05 } }]
        [run]
        steps = 100_000
        steady_tolerance = 1e-3
    };
    let ours = trials.run("cylinder-3d-1z", case)?.result("cd");
    Ok(vec![Check::relative("cd", ours, converged("3D-1Z,cd"), 0.016)])
}

/// Clift, Grace and Weber's standard drag curve (1978): Reynolds numbers, and the cd of a sphere in a free stream.
const FREE_STREAM: [(f64, f64); 2] = [(100.0, 1.087), (300.0, 0.6527)];

/// The sphere blocks 0.5% of the tunnel.
fn refined_sphere(trials: &Trials) -> Result<Vec<Check>> {
    let check = |((reynolds, theirs), end): ((f64, f64), f64)| {
        let (viscosity, from) = (1.0 / reynolds, 0.6 * end);
        let case = toml! {
            [lbm]
            size = [24, 12, 12]
            viscosity = viscosity
            resolution = 32
            levels = 4
            precision = "f32"
            lattice_speed = 0.1
            end_time = end
            forces.from = from
            initial.velocity = [1, 0, 0]
            sides = { x_min.inlet.velocity = [1, 0, 0], x_max = "outlet", y = "slip", z = "slip" }
            solids = [{ sphere = { center = [8, 6, 6], radius = 0.5 } }]
        };
        let ours = trials.run(&format!("refined-sphere-{reynolds}"), case)?.result("cd_mean");
        Ok(Check::relative(format!("cd at Re {reynolds}"), ours, theirs, 0.02))
    };
    FREE_STREAM.into_iter().zip([40.0, 80.0]).map(check).collect()
}

/// A pipe of 5 diameters at 35° to x, at Re 10.
fn slanted_pipe(trials: &Trials) -> Result<Vec<Check>> {
    const LENGTH: f64 = 5.0;
    const VISCOSITY: f64 = 0.1;
    let (drop, flow, [x, y]) = (
        32.0 * VISCOSITY * LENGTH,
        0.25 * PI,
        [f64::cos, f64::sin].map(|of| 0.5 * LENGTH * of(35_f64.to_radians())),
    );
    let (start, end) = (vec![-x, -y, 0.0], vec![x, y, 0.0]);
    let run = |name: &str, mut first: toml::Table| {
        first.insert("at".into(), start.clone().into());
        let end = end.clone();
        let case = toml! {
            [lbm]
            viscosity = VISCOSITY
            speed = 1
            resolution = 20
            solids = [{ flow = "inside", rotation = [0, 0, 35], cylinder = { center = [0, 0, 0], radius = 0.5, axis = "x", length = LENGTH } }]
            openings = { start = first, end = { at = end, outlet.pressure = 0 } }
            [run]
            steps = 100_000
            steady_tolerance = 1e-4
        };
        trials.run(name, case)
    };
    let fed =
        run("slanted-pipe-fed", toml! { inlet = { flow_rate = flow, profile = "parabolic" } })?;
    let pushed = run("slanted-pipe-pushed", toml! { outlet.pressure = drop })?;
    let middle = fed.probe("velocity", &[[0.0; 3]])?.remove(0);
    Ok(vec![
        Check::relative(
            "pressure drop of a given flow",
            fed.result("start.pressure") - fed.result("end.pressure"),
            drop,
            0.01,
        ),
        Check::relative("speed on the axis", middle[0].hypot(middle[1]), 2.0, 0.01),
        Check::relative("flow of a given drop", pushed.result("end.outflow"), flow, 0.01),
    ])
}

fn stl_sphere(trials: &Trials) -> Result<Vec<Check>> {
    // The flow is symmetric, and the slip sides are mirrors.
    let quarter = |name: &str, changes: &[&str]| {
        let cut = ["lbm.size=[1, 0.5, 0.5]", "lbm.solids.0.position=[0.4, 0, 0]"];
        trials.run_shipped(name, "sphere_stl", &[&cut[..], changes].concat())
    };
    let read = quarter("sphere-from-stl", &[&trials.surface("sphere.stl")?])?;
    let changes = ["lbm.solids.0.stl=", "lbm.solids.0.sphere={ center = [0, 0, 0], radius = 50 }"];
    let built_in = quarter("sphere-built-in", &changes)?;
    let (ours, theirs) = (read.result("force_x"), built_in.result("force_x"));
    Ok(vec![
        Check::relative("drag over the built-in sphere's", ours, theirs, 0.0015),
        Check::relative(
            "cd, against the standard curve",
            read.result("cd"),
            FREE_STREAM[0].1,
            0.045,
        ),
    ])
}

fn sphere_wake(trials: &Trials) -> Result<Vec<Check>> {
    let trial = trials.run_shipped("sphere-wake", "wake", &[&trials.surface("sphere.stl")?])?;
    Ok(vec![Check::absolute("mean cd, from 0.4 to 0.5", trial.result("cd_mean"), 0.45, 0.05)])
}
