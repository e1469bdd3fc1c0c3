use std::f64::consts::TAU;

use haloflux_core::Result;
use haloflux_core::grid::Region;
use toml::toml;

use super::cavity::{CentreLines, compare_centre_lines, ghia};
use super::table::columns;
use super::{Check, Trials, Validation};

pub(super) const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "poiseuille",
        about: "flow between plates, against the parabola",
        run: poiseuille,
    },
    Validation {
        name: "taylor-green",
        about: "decaying vortices, against the exact solution",
        run: taylor_green,
    },
    Validation {
        name: "sphere-cell",
        about: "permeability of touching spheres, against a separate program",
        run: sphere_cell,
    },
    Validation {
        name: "cavity-100",
        about: "square cavity at Re 100, against Ghia, Ghia and Shin (1982)",
        run: |trials| square_cavity(trials, 100),
    },
    Validation {
        name: "cavity-400",
        about: "square cavity at Re 400, against Ghia, Ghia and Shin (1982)",
        run: |trials| square_cavity(trials, 400),
    },
    Validation {
        name: "cavity-3d",
        about: "cubic cavity at Re 1000, against Albensoeder and Kuhlmann (2005)",
        run: cubic_cavity,
    },
];

const LID_SPEED: f64 = 0.1;

fn poiseuille(trials: &Trials) -> Result<Vec<Check>> {
    const GAP: f64 = 16.0;
    const PEAK: f64 = 0.02;
    let mut checks = Vec::new();
    for (dimensions, tau) in [(2, 0.6), (2, 2.0), (3, 0.6), (3, 2.0)] {
        let viscosity = (tau - 0.5) / 3.0;
        let cells = [4, GAP as i64, 4][..dimensions].to_vec();
        let sides = toml::Table::from_iter(
            ["x", "z"][..dimensions - 1].iter().map(|&axis| (axis.into(), "periodic".into())),
        );
        let force = [8.0 * viscosity * PEAK / (GAP * GAP), 0.0, 0.0][..dimensions].to_vec();
        let case = toml! {
            lbm = { cells = cells, sides = sides, tau = tau, force = force }
            run = { steps = 100_000, steady_tolerance = 1e-13 }
        };
        let points: Vec<_> = (0..GAP as u32).map(|y| [0.5, f64::from(y) + 0.5, 0.5]).collect();
        let name = format!("poiseuille-{dimensions}d-tau{tau}");
        let ours = trials.run(&name, case)?.probe("velocity", &points)?;
        checks.push(Check::worst(points.iter().zip(ours).map(|(&[_, y, _], velocity)| {
            let exact = 4.0 * PEAK * y * (GAP - y) / (GAP * GAP);
            let what = format!("{dimensions}D, tau {tau}: worst u, at y = {y}");
            Check::new(what, velocity[0], exact, PEAK, 1e-12)
        })));
    }
    Ok(checks)
}

/// Each grid has half the speed of the last and four times the steps, so that the error of
/// compressibility falls at second order too.
fn taylor_green(trials: &Trials) -> Result<Vec<Check>> {
    const VISCOSITY: f64 = 0.05;
    const EDGES: [usize; 4] = [16, 32, 64, 128];
    let error_on = |edge: usize| -> Result<f64> {
        let (cells, wavenumber) = (edge as i64, TAU / edge as f64);
        let (speed, steps) = (0.8 / edge as f64, cells * cells / 4);
        let case = toml! {
            lbm = { cells = [cells, cells], sides = { x = "periodic", y = "periodic" }, viscosity = VISCOSITY, initial = { taylor_green = speed } }
            run = { steps = steps }
        };
        let trial = trials.run(&format!("taylor-green-{edge}"), case)?;
        let indices = Region::from_shape([edge, edge, 1]).indices();
        let points: Vec<_> = indices.map(|cell| cell.map(|i| i as f64 + 0.5)).collect();
        let peak =
            speed * (-2.0 * VISCOSITY * wavenumber * wavenumber * trial.summary().time).exp();
        let squared_errors =
            points.iter().zip(trial.probe("velocity", &points)?).map(|(point, ours)| {
                let [x, y, _] = point.map(|position| wavenumber * position);
                (ours[0] / peak - x.sin() * y.cos()).powi(2)
                    + (ours[1] / peak + x.cos() * y.sin()).powi(2)
            });
        Ok((squared_errors.sum::<f64>() / points.len() as f64).sqrt())
    };
    let errors = EDGES.into_iter().map(error_on).collect::<Result<Vec<_>>>()?;
    let order = |nth: usize| {
        let what = format!("order from {} to {} cells", EDGES[nth - 1], EDGES[nth]);
        Check::absolute(what, (errors[nth - 1] / errors[nth]).log2(), 2.0, 0.03)
    };
    Ok((1..EDGES.len()).map(order).collect())
}

fn sphere_cell(trials: &Trials) -> Result<Vec<Check>> {
    /// From an independent TRT code on the same cells, in cells squared.
    const PERMEABILITY: f64 = 0.583_472;
    let check = |tau: f64| {
        let case = toml! {
            [lbm]
            cells = [16, 16, 16]
            sides = { x = "periodic", y = "periodic", z = "periodic" }
            darcy_flow = "x"
            tau = tau
            solids = [{ sphere = { center = [8, 8, 8], radius = 8 } }]
            [run]
            steps = 100_000
            steady_tolerance = 1e-7
        };
        let ours =
            trials.run(&format!("sphere-cell-tau{tau}"), case)?.result("permeability_cells2");
        Ok(Check::relative(format!("k at tau {tau}"), ours, PERMEABILITY, 1e-6))
    };
    [0.6, 1.0, 2.0].into_iter().map(check).collect()
}

fn square_cavity(trials: &Trials, reynolds: u32) -> Result<Vec<Check>> {
    Cavity { dimensions: 2, edge: 128, reynolds, centre_lines: ghia(reynolds), tolerance: 0.01 }
        .compare(trials)
}

fn cubic_cavity(trials: &Trials) -> Result<Vec<Check>> {
    let table = include_str!("reference/cavity3d_re1000.csv");
    let centre_lines = [columns(table, ["y", "u"]), columns(table, ["x", "v"])];
    Cavity { dimensions: 3, edge: 80, reynolds: 1000, centre_lines, tolerance: 0.017 }
        .compare(trials)
}

struct Cavity {
    dimensions: usize,
    edge: u32,
    reynolds: u32,
    centre_lines: CentreLines,
    /// As a share of the lid's speed.
    tolerance: f64,
}

impl Cavity {
    fn compare(&self, trials: &Trials) -> Result<Vec<Check>> {
        let Self { dimensions, reynolds, tolerance, .. } = *self;
        let (edge, cells) = (f64::from(self.edge), vec![self.edge; dimensions]);
        let lid = [LID_SPEED, 0.0, 0.0][..dimensions].to_vec();
        let viscosity = LID_SPEED * edge / f64::from(reynolds);
        let case = toml! {
            lbm = { cells = cells, viscosity = viscosity, sides = { y_max = { velocity = lid } } }
            run = { steps = 500_000, check_every = 500, steady_tolerance = 1e-3 }
        };
        let trial = trials.run(&format!("cavity-{dimensions}d-re{reynolds}"), case)?;
        compare_centre_lines(trials, &trial, &self.centre_lines, [edge, LID_SPEED], tolerance)
    }
}
