//! Direct simulations between walls.

use std::f64::consts::TAU;

use haloflux_core::Result;
use haloflux_io::picture::{Curve, Panel, Stroke};
use haloflux_numerics::fft::Complex;
use toml::toml;

use super::orr_sommerfeld::{Series, least_stable_wave};
use super::table::columns;
use super::{Check, Trials, Validation};

pub(super) const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "couette",
        about: "compressible Couette flow at Mach 3, against the exact profiles",
        run: couette,
    },
    Validation {
        name: "tollmien-schlichting",
        about: "a wave in a channel at Re 7500, against the Orr-Sommerfeld equation",
        run: tollmien_schlichting,
    },
    Validation {
        name: "coleman",
        about: "a turbulent channel at Mach 1.5, against the simulation of Coleman, Kim and Moser",
        run: coleman,
    },
];

/// The value at `at` of a table whose first column rises, by linear interpolation.
fn interpolated(table: &[[f64; 2]], at: f64) -> f64 {
    let pair = table.windows(2).find(|pair| at <= pair[1][0]);
    pair.map_or(f64::NAN, |pair| {
        pair[0][1] + (pair[1][1] - pair[0][1]) * (at - pair[0][0]) / (pair[1][0] - pair[0][0])
    })
}

/// The upper wall slides at speed 1 and has temperature 1. The shear stress is uniform, so the
/// temperature is a parabola in the velocity, and the height is the integral of the viscosity by it.
fn couette(trials: &Trials) -> Result<Vec<Check>> {
    const VISCOSITY: f64 = 0.02;
    const EXPONENT: f64 = 0.76;
    const PIECES: u32 = 20_000;
    let (gas_constant, prandtl) = (1.0 / (1.4 * 9.0), 0.72);
    let recovery = prandtl / (7.0 * gas_constant);
    let (mut checks, mut speeds, mut temperatures) = (Vec::new(), Vec::new(), Vec::new());
    for (kind, floor, ratio) in [("adiabatic", None, 1.0), ("isothermal", Some(1.5), 3.0)] {
        let below = floor.unwrap_or(1.0 + recovery);
        let temperature = |u: f64| below + (1.0 - below) * u + recovery * u * (1.0 - u);
        let mut table = vec![[0.0; 2]];
        for piece in 1..=PIECES {
            let [middle, top] =
                [0.5, 0.0].map(|back| (f64::from(piece) - back) / f64::from(PIECES));
            let height = table[table.len() - 1][0];
            table.push([height + temperature(middle).powf(EXPONENT) / f64::from(PIECES), top]);
        }
        let integral = table[table.len() - 1][0];
        let speed = |y: f64| interpolated(&table, y * integral);
        let floor = toml::Table::from_iter(floor.map(|own| ("temperature".into(), own.into())));
        let case = toml! {
            [dns]
            cells = [4, 32]
            size = [1, 1]
            end_time = 80
            stretch = { y = { ratio = ratio } }
            sides = { y_min = { wall = floor }, y_max = { wall = { temperature = 1, velocity = [1, 0] } } }
            gas = { dynamic_viscosity = VISCOSITY, gas_constant = gas_constant, prandtl = prandtl, power_law = { temperature = 1, exponent = EXPONENT } }
            initial = { density = 1, temperature = 1 }
        };
        let name = format!("couette-{kind}");
        let trial = trials.run(&name, case)?;
        let profiles = trials.read(&name, "profiles.csv")?;
        let exact: [&dyn Fn(f64) -> f64; 2] = [&speed, &|y| temperature(speed(y))];
        let fields = [("velocity_x", &mut speeds), ("temperature", &mut temperatures)];
        for ((field, curves), exact) in fields.into_iter().zip(exact) {
            let ours = columns(&profiles, ["y", field]);
            let check = |&[y, ours]: &[f64; 2]| {
                Check::relative(
                    format!("{kind}: {field}, worst at y = {y:.3}"),
                    ours,
                    exact(y),
                    1e-3,
                )
            };
            checks.push(Check::worst(ours.iter().map(check)));
            let line = (0..100).map(|nth| f64::from(nth) / 100.0).map(|y| [y, exact(y)]);
            curves.push(Curve::new(format!("exact, {kind}"), Stroke::Line, line));
            curves.push(Curve::new("haloflux", Stroke::Dots, ours));
        }
        // The slope of the temperature by the velocity turns the shear into the heat flux.
        let shear = VISCOSITY * integral;
        let heat_flux = shear * (1.0 - below - recovery) / (2.0 * recovery);
        checks.extend([
            Check::relative(format!("{kind}: shear"), trial.result("wall_shear"), shear, 1e-3),
            Check::relative(
                format!("{kind}: heat flux"),
                trial.result("y_max.heat_flux"),
                heat_flux,
                1e-3,
            ),
            Check::relative(format!("{kind}: mass"), trial.result("mass"), 1.0, 1e-13),
        ]);
    }
    let panels =
        vec![Panel::new("y", "velocity", speeds), Panel::new("y", "temperature", temperatures)];
    trials.draw("Couette flow at Mach 3, over an adiabatic and a heated wall", panels)?;
    Ok(checks)
}

/// The run starts from the wave itself, whose energy is that of the first shell of the spectrum.
fn tollmien_schlichting(trials: &Trials) -> Result<Vec<Check>> {
    const REYNOLDS: f64 = 7500.0;
    const MACH: f64 = 0.05;
    const AMPLITUDE: f64 = 1e-5;
    let (speed, stream) = least_stable_wave(REYNOLDS);
    let (along, amplitude) = (stream.derivative(), Complex::from(AMPLITUDE));
    let velocity =
        vec![format!("1 - y^2 + {}", along.wave(amplitude)), stream.wave(-Complex::I * amplitude)];
    // The pressure follows from the momentum along x.
    let third = along.derivative().derivative();
    let pressure = Series::through(24, |y| {
        let viscous = Complex::I * (third.at(y) - along.at(y)) / REYNOLDS;
        (speed - 1.0 + y * y) * along.at(y) - 2.0 * y * stream.at(y) - viscous
    });
    let pressure = format!("{} + {}", 1.0 / (1.4 * MACH * MACH), pressure.wave(amplitude));
    let (viscosity, gas_constant) = (1.0 / REYNOLDS, 1.0 / (1.4 * MACH * MACH));
    let force = 2.0 * viscosity;
    let case = toml! {
        [dns]
        cells = [16, 96]
        size = [TAU, 2]
        origin = [0, -1]
        end_time = 40
        stretch = { y = { ratio = 8 } }
        sides = { y = { wall = { temperature = 1 } } }
        force = [force, 0]
        gas = { dynamic_viscosity = viscosity, gas_constant = gas_constant }
        initial = { velocity = velocity, pressure = pressure, temperature = 1 }
        [output]
        every = 10000
        fields = []
        pictures = []
    };
    trials.run(trials.name, case)?;
    let spectra = trials.read(trials.name, "spectra.csv")?;
    let rows =
        columns(&spectra, ["time", "energy"]).into_iter().zip(columns(&spectra, ["wavenumber"; 2]));
    let first_shell = rows.filter(|(_, [wavenumber, _])| wavenumber.round() == 1.0);
    let energies = Vec::from_iter(first_shell.map(|(row, _)| row));
    let ([start, first], [end, last]) = (energies[0], energies[energies.len() - 1]);
    let growth = 0.5 * (last / first).ln() / (end - start);
    let exact = energies.iter().map(|&[time, _]| [time, (2.0 * speed.im * (time - start)).exp()]);
    let ours = energies.iter().map(|&[time, energy]| [time, energy / first]);
    let curves = vec![
        Curve::new("Orr-Sommerfeld", Stroke::Line, exact),
        Curve::new("haloflux", Stroke::Dots, ours),
    ];
    let panel = Panel::new("time", "the wave's energy, over its first", curves);
    trials.draw("A Tollmien-Schlichting wave at Re 7500", vec![panel])?;
    Ok(vec![Check::relative("rate of growth", growth, speed.im, 0.03)])
}

fn coleman(trials: &Trials) -> Result<Vec<Check>> {
    const RE_TAU: f64 = 221.6;
    let trial = trials.run_shipped(trials.name, "dns_channel", &[])?;
    let profiles = trials.read(trials.name, "profiles.csv")?;
    let mut checks = vec![Check::relative("Re_tau", trial.result("re_tau_mean"), RE_TAU, 0.05)];
    let mut panels = Vec::new();
    for (field, column) in [("velocity_x", "u"), ("temperature", "t"), ("density", "rho")] {
        let theirs = columns(include_str!("reference/coleman_channel.csv"), ["y", column]);
        let whole = columns(&profiles, ["y", field]);
        let halves = whole.iter().zip(whole.iter().rev()).take(whole.len() / 2);
        let ours = Vec::from_iter(halves.map(|(low, high)| [low[0], 0.5 * (low[1] + high[1])]));
        checks.push(Check::worst(ours.iter().map(|&[y, ours]| {
            Check::relative(
                format!("{field}, worst at y = {y:.3}"),
                ours,
                interpolated(&theirs, y),
                0.03,
            )
        })));
        let curves = vec![
            Curve::new("Coleman, Kim and Moser", Stroke::Line, theirs),
            Curve::new("haloflux", Stroke::Dots, ours),
        ];
        panels.push(Panel::new("y", format!("mean {field}"), curves));
    }
    trials.draw("A turbulent channel at Mach 1.5", panels)?;
    Ok(checks)
}
