//! Lattice Boltzmann flow along turbulent walls.

use std::f64::consts::PI;

use haloflux_core::Result;
use toml::toml;

use super::{Check, Trials, Validation};

pub(super) const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "turbulent-channel",
        about: "a channel at Re_τ 2000 and 5200, against Lee and Moser (2015)",
        run: channel,
    },
    Validation {
        name: "turbulent-pipe",
        about: "a pipe at Re 20,000 and 100,000, along an axis and slanted, against Prandtl's law",
        run: pipe,
    },
];

pub(super) const CAR: Validation = Validation {
    name: "ahmed",
    about: "the Ahmed body at 25° and 35°, against two wind tunnels. It takes 12 minutes, and runs only if named",
    run: car,
};

/// The half height and the friction speed are 1.
fn channel(trials: &Trials) -> Result<Vec<Check>> {
    /// Lee and Moser's Re_τ, and their bulk speed.
    const SIMULATED: [(f64, f64); 2] = [(1994.76, 21.796), (5185.9, 24.104)];
    let check = |(reynolds, bulk): (f64, f64)| {
        let viscosity = 1.0 / reynolds;
        let case = toml! {
            [lbm]
            size = [0.2, 2, 0.1]
            cell_size = 0.05
            viscosity = viscosity
            force = [1, 0, 0]
            speed = 20
            lattice_speed = 0.08
            sides = { x = "periodic", z = "periodic" }
            [run]
            steps = 2_000_000
            steady_tolerance = 1e-3
        };
        let ours = trials.run(&format!("channel-{reynolds:.0}"), case)?.result("mean_velocity_x");
        Ok(Check::relative(format!("bulk speed at Re_τ {reynolds:.0}"), ours, bulk, 0.02))
    };
    SIMULATED.into_iter().map(check).collect()
}

/// Darcy's friction factor of a smooth pipe.
fn prandtl(reynolds: f64) -> f64 {
    (0..50).fold(0.02, |factor: f64, _| (2.0 * (reynolds * factor.sqrt()).log10() - 0.8).powi(-2))
}

/// The `[lbm]` table of a periodic pipe at an angle to the lattice. The diameter is 1, and the force is that of a mean speed of 1. The
/// slanted pipe is two pieces, which meet across the periodic sides.
pub(super) fn endless_pipe(reynolds: f64, degrees: f64) -> toml::Table {
    let (viscosity, force) = (1.0 / reynolds, 0.5 * prandtl(reynolds));
    let (y, x) = degrees.to_radians().sin_cos();
    let piece = |at: f64| {
        toml! {
            name = "pipe"
            flow = "inside"
            rotation = [0, 0, degrees]
            cylinder = { center = [at, at, 0.575], radius = 0.5, axis = "x", length = 1.1 }
        }
    };
    let (size, solids, across) = match degrees {
        0.0 => (vec![1.0 / 12.0, 1.125, 1.125], vec![piece(0.56)], "wall"),
        _ => (vec![1.5, 1.5, 1.125], vec![piece(0.375), piece(1.125)], "periodic"),
    };
    let pushes = vec![force * x, force * y, 0.0];
    toml! {
        size = size
        length = 1
        resolution = 24
        viscosity = viscosity
        force = pushes
        precision = "f32"
        initial.velocity = [x, y, 0]
        sides = { x = "periodic", y = across }
        solids = solids
    }
}

/// The friction is the wall's force, which settles long before the speed does.
fn pipe(trials: &Trials) -> Result<Vec<Check>> {
    let check = |(reynolds, degrees): (f64, f64)| {
        let mut lbm = endless_pipe(reynolds, degrees);
        lbm.extend(toml! {
            end_time = 50
            forces.from = 48
        });
        let (y, x) = degrees.to_radians().sin_cos();
        let area = PI * lbm["size"][0].as_float().expect("the size is of floats") / x;
        let trial = trials.run(&format!("pipe-{reynolds}-at-{degrees}"), toml! { lbm = lbm })?;
        let speed = trial.result("mean_velocity_x").hypot(trial.result("mean_velocity_y"));
        let stress = (x * trial.result("force_x_mean") + y * trial.result("force_y_mean")) / area;
        Ok(Check::relative(
            format!("friction at Re {reynolds}, {degrees}°"),
            8.0 * stress / (speed * speed),
            prandtl(reynolds * speed),
            0.15,
        ))
    };
    [(2e4, 0.0), (2e4, 45.0), (1e5, 0.0), (1e5, 45.0)].into_iter().map(check).collect()
}

fn car(trials: &Trials) -> Result<Vec<Check>> {
    /// Each slant, with the cd of Ahmed and others (1984) and that of Meile and others (2011).
    const MEASURED: [(u32, [f64; 2]); 2] = [(25, [0.285, 0.299]), (35, [0.260, 0.279])];
    let (mut checks, mut drags) = (Vec::new(), Vec::new());
    for (slant, [least, most]) in MEASURED {
        let surface = trials.surface(&format!("ahmed_{slant}.stl"))?;
        let ours =
            trials.run_shipped(&format!("ahmed-{slant}"), "ahmed", &[&surface])?.result("cd_mean");
        checks.push(Check::relative(
            format!("cd at {slant}°"),
            ours,
            ours.max(least).min(most),
            0.2,
        ));
        drags.push(ours);
    }
    checks.push(Check::at_most("cd at 35°, below that at 25°", drags[1], drags[0]));
    Ok(checks)
}
