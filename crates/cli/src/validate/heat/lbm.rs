//! Heat and tracers by lattice Boltzmann.

use haloflux_core::Result;
use toml::toml;

use super::{
    ONSET, PRANDTL, developed_pipe, lange, onset, published, spreading, taylor_aris, warm_and_cold,
};
use crate::validate::turbulent::endless_pipe;
use crate::validate::{Check, FinishedCase, Trials, Validation};

pub const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "heated-cavity",
        about: "a cavity between a warm wall and a cold one, at Ra 1e3 to 1e6",
        run: cavity,
    },
    Validation {
        name: "rolls",
        about: "the onset of Rayleigh-Bénard rolls, and their heat flow at Ra 1e4",
        run: rolls,
    },
    Validation {
        name: "heated-pipe",
        about: "developed flow in a pipe with a given temperature, and with a given flux",
        run: pipe,
    },
    Validation {
        name: "heated-cylinder",
        about: "a warm cylinder at Re 40, against Lange, Durst and Breuer (1998)",
        run: cylinder,
    },
    Validation {
        name: "dispersion",
        about: "the spread of a dye in a channel, against Taylor and Aris",
        run: dispersion,
    },
    Validation {
        name: "turbulent-heated-pipe",
        about: "water in a turbulent pipe, along the lattice and at 45°, against Gnielinski (1976)",
        run: turbulent_pipe,
    },
];

/// The sum of the heat flows through all boundaries, over what enters. It includes what a run that has not settled still stores.
fn balance(trial: &FinishedCase, boundaries: &[&str]) -> Check {
    let flows = boundaries.iter().map(|name| trial.result(&format!("{name}.heat_flow")));
    let entering: f64 = flows.clone().map(|flow| flow.max(0.0)).sum();
    Check::absolute("balance of energy", flows.sum::<f64>() / entering, 0.0, 1e-3)
}

/// Natural convection of air between two `walls`. The `lattice` is the start of the `[lbm]` table.
fn convection<'a>(
    trials: &'a Trials<'a>,
    mut lattice: toml::Table,
    walls: [&str; 2],
    rayleigh: u32,
) -> Result<FinishedCase<'a>> {
    let heat = warm_and_cold(walls, rayleigh);
    lattice.extend(toml! {
        viscosity = PRANDTL
        heat = heat
    });
    let case = toml! {
        lbm = lattice
        run = { steady_tolerance = 1e-5, steps = 5_000_000 }
    };
    trials.run(&format!("{}-{rayleigh}", trials.name), case)
}

fn cavity(trials: &Trials) -> Result<Vec<Check>> {
    let (mut checks, mut balances, walls) = (Vec::new(), Vec::new(), ["x_min", "x_max"]);
    for rayleigh in [1_000, 10_000, 100_000, 1_000_000] {
        let lattice = toml! {
            size = [1, 1]
            resolution = 128
        };
        let trial = convection(trials, lattice, walls, rayleigh)?;
        let (ours, theirs) = (trial.result("x_min.nusselt"), published("cavity", rayleigh));
        checks.push(Check::relative(format!("Nu at Ra {rayleigh}"), ours, theirs, 0.003));
        balances.push(balance(&trial, &walls));
    }
    checks.push(Check::worst(balances.into_iter()));
    Ok(checks)
}

fn rolls(trials: &Trials) -> Result<Vec<Check>> {
    let walls = ["y_min", "y_max"];
    let run = |rayleigh: u32| {
        let lattice = toml! {
            size = [2, 1]
            resolution = 48
            sides.x = "periodic"
        };
        convection(trials, lattice, walls, rayleigh)
    };
    let nusselt = |rayleigh| run(rayleigh).map(|trial| trial.result("y_min.nusselt"));
    let (strong, theirs) = (run(10_000)?, published("rolls", 10_000));
    Ok(vec![
        Check::absolute("Nu at Ra 1690", nusselt(1690)?, 1.0, 1e-5),
        Check::relative("Ra at the onset", onset(nusselt)?, ONSET, 0.003),
        Check::relative("Nu at Ra 10000", strong.result("y_min.nusselt"), theirs, 0.005),
        balance(&strong, &walls),
    ])
}

/// The Nusselt number in a quarter of a pipe of unit diameter, from x = 7 to 9.
fn developed(trials: &Trials, cells: u32, condition: &str) -> Result<(f64, Check)> {
    const PECLET: f64 = 50.0;
    /// Conduction along the pipe steepens the decay by this share of its rate squared: the integral of the square of Graetz's first
    /// mode over the section, divided by the same with the velocity as a weight.
    const AXIAL: f64 = 0.6255;
    let sections = [("entry", 3, 8), ("test", 8, 2), ("exit", 11, 4)];
    let solids = Vec::from(sections.map(|(name, middle, length)| {
        toml! {
            name = name
            flow = "inside"
            cylinder = { center = [middle, 0, 0], radius = 0.5, axis = "x", length = length }
        }
    }));
    let wall = toml::Table::from_iter([(condition.into(), 1.into())]);
    let mut walls = toml::Table::from_iter(sections.map(|own| (own.0.into(), wall.clone().into())));
    walls.extend(toml! { x_min.temperature = 0 });
    let (cell_size, diffusivity) = (1.0 / f64::from(cells), 1.0 / PECLET);
    let case = toml! {
        [lbm]
        size = [12, 0.625, 0.625]
        cell_size = cell_size
        viscosity = 0.02
        initial.velocity = ["2 - 8 * (y^2 + z^2)", 0, 0]
        solids = solids
        heat = { diffusivity = diffusivity, heat_capacity = 1, boundaries = walls }
        [lbm.sides]
        x_min.inlet.velocity = ["2 - 8 * (y^2 + z^2)", 0, 0]
        x_max = "outlet"
        y_min = "symmetry"
        z_min = "symmetry"
        [run]
        steady_tolerance = 1e-5
    };
    let trial = trials.run(&format!("{}-{condition}-{cells}", trials.name), case)?;
    let values = trial.probe("temperature", &[7.0, 8.0, 9.0].map(|x| [x, 0.0, 0.0]))?;
    let [before, axis, after] = [0, 1, 2].map(|nth| values[nth][0]);
    let nusselt = match condition {
        "temperature" => {
            // The difference from the wall falls as exp(−rate x).
            let rate = ((1.0 - before) / (1.0 - after)).ln() / 2.0;
            (PECLET * rate + AXIAL * rate * rate) / 4.0
        }
        // The bulk is 11/18 as far from the wall as the axis is.
        _ => 18.0 / (11.0 * diffusivity * (trial.result("test.mean_temperature") - axis)),
    };
    Ok((nusselt, balance(&trial, &["x_min", "x_max", "entry", "test", "exit"])))
}

fn pipe(trials: &Trials) -> Result<Vec<Check>> {
    developed_pipe(
        [0.003, 0.01],
        |cells, condition| developed(trials, cells, condition),
        |[coarse, medium, fine], exact| {
            let order = ((medium - exact) / (fine - exact)).abs().log2();
            vec![
                Check::relative("the same on a quarter of them", coarse, exact, 0.04),
                Check::at_least("order from half of them", order, 2.0, 0.1),
            ]
        },
    )
}

fn cylinder(trials: &Trials) -> Result<Vec<Check>> {
    const REYNOLDS: f64 = 40.0;
    let (viscosity, diffusivity) = (1.0 / REYNOLDS, 1.0 / (REYNOLDS * PRANDTL));
    let case = toml! {
        [lbm]
        size = [64, 48]
        resolution = 32
        levels = 4
        viscosity = viscosity
        solids = [{ name = "wire", cylinder = { center = [20, 24], radius = 0.5 } }]
        sides = { x_min.inlet.velocity = [1, 0], x_max = "outlet", y = "slip" }
        initial.velocity = [1, 0]
        heat = { diffusivity = diffusivity, initial = 0, boundaries.wire.temperature = 1 }
        [run]
        steady_tolerance = 1e-3
    };
    let trial = trials.run(trials.name, case)?;
    let nusselt = Check::relative("Nu", trial.result("wire.nusselt"), lange(REYNOLDS), 0.006);
    Ok(vec![nusselt, balance(&trial, &["x_min", "x_max", "wire"])])
}

fn dispersion(trials: &Trials) -> Result<Vec<Check>> {
    const PECLET: f64 = 30.0;
    let (force, speed) = (12.0 * PECLET, 1.5 * PECLET);
    let run = |end: u32| {
        let case = toml! {
            [lbm]
            size = [400, 1]
            resolution = 16
            viscosity = 1
            force = [force, 0]
            speed = speed
            sides.x = "periodic"
            frozen_flow = true
            end_time = end
            tracers.dye = { diffusivity = 1, initial = "exp(-(x - 100)^2 / 200)" }
        };
        trials.run(&format!("{}-{end}", trials.name), case)
    };
    let (ours, exact) = (spreading(run)?, taylor_aris(PECLET));
    Ok(vec![Check::relative("dispersion over diffusivity", ours, exact, 0.01)])
}

/// A smooth pipe's Nusselt number (Gnielinski, 1976), with Petukhov's friction factor.
fn gnielinski(reynolds: f64, prandtl: f64) -> f64 {
    let eighth = (0.79 * reynolds.ln() - 1.64).powi(-2) / 8.0;
    eighth * (reynolds - 1000.0) * prandtl
        / (1.0 + 12.7 * eighth.sqrt() * (prandtl.powf(2.0 / 3.0) - 1.0))
}

fn turbulent_pipe(trials: &Trials) -> Result<Vec<Check>> {
    const WATER: f64 = 7.0;
    let check = |(reynolds, degrees): (f64, f64)| {
        let (mut lbm, diffusivity) = (endless_pipe(reynolds, degrees), 1.0 / (reynolds * WATER));
        lbm.extend(toml! {
            end_time = 80
            heat = { diffusivity = diffusivity, initial = 0, boundaries.pipe.temperature = 1 }
        });
        let name = format!("{}-{reynolds}-at-{degrees}", trials.name);
        let trial = trials.run(&name, toml! { lbm = lbm })?;
        let speed = trial.result("mean_velocity_x").hypot(trial.result("mean_velocity_y"));
        let (ours, theirs) = (trial.result("pipe.nusselt"), gnielinski(reynolds * speed, WATER));
        Ok(Check::relative(format!("Nu at Re {reynolds}, {degrees}°"), ours, theirs, 0.2))
    };
    [(2e4, 0.0), (2e4, 45.0), (1e5, 0.0), (1e5, 45.0)].into_iter().map(check).collect()
}
