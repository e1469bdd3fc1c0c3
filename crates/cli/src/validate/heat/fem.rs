//! Heat and tracers by finite elements.

use haloflux_core::Result;
use toml::toml;

use super::{
    ONSET, PRANDTL, developed_pipe, lange, onset, published, spreading, taylor_aris, warm_and_cold,
};
use crate::validate::{Check, FinishedCase, Trials, Validation};

pub const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "fem-heated-cavity",
        about: "a cavity between a warm wall and a cold one, at Ra 1e3 to 1e6",
        run: cavity,
    },
    Validation {
        name: "fem-rolls",
        about: "the onset of Rayleigh-Bénard rolls, and their heat flow at Ra 1e4",
        run: rolls,
    },
    Validation {
        name: "fem-heated-pipe",
        about: "developed flow in a pipe with a given temperature, and with a given flux",
        run: pipe,
    },
    Validation {
        name: "fem-heated-cylinder",
        about: "a warm cylinder at Re 40, against Lange, Durst and Breuer (1998)",
        run: cylinder,
    },
    Validation {
        name: "fem-dispersion",
        about: "the spread of a dye in a channel, against Taylor and Aris",
        run: dispersion,
    },
];

fn balance(trial: &FinishedCase, name: &str) -> Check {
    Check::absolute(name, trial.result(name), 0.0, 1e-6)
}

/// Natural convection of air in a `domain`, between a warm wall and a cold one that are 1 apart.
fn convection<'a>(
    trials: &'a Trials<'a>,
    mut domain: toml::Table,
    walls: [&str; 2],
    rayleigh: u32,
) -> Result<FinishedCase<'a>> {
    let heat = warm_and_cold(walls, rayleigh);
    domain.extend(toml! {
        [fem]
        viscosity = PRANDTL
        heat = heat
    });
    trials.run(&format!("{}-{rayleigh}", trials.name), domain)
}

fn cavity(trials: &Trials) -> Result<Vec<Check>> {
    let (mut checks, mut balances) = (Vec::new(), Vec::new());
    for rayleigh in [1_000, 10_000, 100_000, 1_000_000] {
        let domain = toml! {
            mesh = { box = { cells = [128, 128] } }
            boundaries = { x_min = "wall", x_max = "wall", y_min = "wall", y_max = "wall" }
        };
        let trial = convection(trials, domain, ["x_min", "x_max"], rayleigh)?;
        let (ours, theirs) = (trial.result("x_min.nusselt"), published("cavity", rayleigh));
        checks.push(Check::relative(format!("Nu at Ra {rayleigh}"), ours, theirs, 0.007));
        balances.push(balance(&trial, "energy_imbalance"));
    }
    checks.push(Check::worst(balances.into_iter()));
    Ok(checks)
}

fn rolls(trials: &Trials) -> Result<Vec<Check>> {
    let run = |rayleigh: u32| {
        let domain = toml! {
            mesh = { box = { cells = [128, 64], size = [2.016, 1] } }
            boundaries = { x_min = "periodic", x_max = "periodic", y_min = "wall", y_max = "wall" }
        };
        convection(trials, domain, ["y_min", "y_max"], rayleigh)
    };
    let nusselt = |rayleigh| run(rayleigh).map(|trial| trial.result("y_min.nusselt"));
    let strong = run(10_000)?;
    Ok(vec![
        Check::absolute("Nu at Ra 1690", nusselt(1690)?, 1.0, 1e-5),
        Check::relative("Ra at the onset", onset(nusselt)?, ONSET, 0.003),
        Check::relative(
            "Nu at Ra 10000",
            strong.result("y_min.nusselt"),
            published("rolls", 10_000),
            0.005,
        ),
        balance(&strong, "energy_imbalance"),
    ])
}

/// The Nusselt number in a wedge of a pipe of unit diameter, from x = 0.2 to 0.25 D Pe. At Pe 400 little is conducted along it.
fn developed(trials: &Trials, cells: u32, condition: &str) -> Result<(f64, Check)> {
    const DIFFUSIVITY: f64 = 0.0025;
    let wall = toml::Table::from_iter([(condition.into(), 1.into())]);
    let (round, along) = (3 * cells / 8, 8 * cells);
    let case = toml! {
        [mesh]
        ring = { cells = [round, cells, along], radii = [0.003, 0.5], angle = 60, stretch = 1, span = 120 }
        [boundaries]
        y_min = { inlet = { velocity = [0, "2 - 8 * (x^2 + z^2)", 0] } }
        y_max = "outlet"
        outer = "wall"
        inner = "slip"
        start = "symmetry"
        end = "symmetry"
        [fem]
        viscosity = 0.01
        [fem.heat]
        diffusivity = DIFFUSIVITY
        heat_capacity = 1
        boundaries = { y_min = { temperature = 0 }, outer = wall }
    };
    let trial = trials.run(&format!("{}-{condition}-{cells}", trials.name), case)?;
    let points = [[0.003, 75.0, 0.0], [0.003, 105.0, 0.0], [0.5, 105.0, 0.0]];
    let values = trial.probe("temperature", &points)?;
    let [before, axis, wall] = [0, 1, 2].map(|nth| values[nth][0]);
    let nusselt = match condition {
        // The difference from the wall falls as exp(−4 Nu x / D Pe).
        "temperature" => ((wall - before) / (wall - axis)).ln() / (4.0 * DIFFUSIVITY * 30.0),
        // The bulk is 11/18 as far from the wall as the axis is.
        _ => 18.0 / (11.0 * DIFFUSIVITY * (wall - axis)),
    };
    Ok((nusselt, balance(&trial, "energy_imbalance")))
}

fn pipe(trials: &Trials) -> Result<Vec<Check>> {
    developed_pipe(
        [0.001, 0.004],
        |cells, condition| developed(trials, cells, condition),
        |[coarse, _, fine], exact| {
            let order = ((coarse - exact) / (fine - exact)).abs().log2() / 2.0;
            vec![Check::at_least("order from a quarter of them", order, 2.0, 0.0)]
        },
    )
}

fn cylinder(trials: &Trials) -> Result<Vec<Check>> {
    const REYNOLDS: f64 = 40.0;
    let (viscosity, diffusivity) = (1.0 / REYNOLDS, 1.0 / (REYNOLDS * PRANDTL));
    let case = toml! {
        mesh = { ring = { cells = [192, 96], radii = [0.5, 60] } }
        boundaries = { inner = "wall", outer = { velocity = [1, 0] } }
        [fem]
        viscosity = viscosity
        [fem.heat]
        diffusivity = diffusivity
        boundaries = { inner = { temperature = 1 }, outer = { temperature = 0 } }
    };
    let trial = trials.run(trials.name, case)?;
    let nusselt = Check::relative("Nu", trial.result("inner.nusselt"), lange(REYNOLDS), 0.006);
    Ok(vec![nusselt, balance(&trial, "energy_imbalance")])
}

fn dispersion(trials: &Trials) -> Result<Vec<Check>> {
    const PECLET: f64 = 30.0;
    let run = |end: u32| {
        let case = toml! {
            mesh = { box = { cells = [800, 16], size = [400, 1] } }
            boundaries = { x_min = { periodic = { flow_rate = PECLET } }, x_max = "periodic", y_min = "wall", y_max = "wall" }
            [fem]
            viscosity = 1
            frozen_flow = true
            time_step = 0.01
            end_time = end
            tracers = { dye = { diffusivity = 1, initial = "exp(-(x - 100)^2 / 200)" } }
        };
        trials.run(&format!("{}-{end}", trials.name), case)
    };
    let (ours, exact) = (spreading(run)?, taylor_aris(PECLET));
    Ok(vec![Check::relative("dispersion over diffusivity", ours, exact, 0.01)])
}
