use haloflux_core::Result;
use haloflux_io::picture::{Curve, Panel, Stroke};
use toml::toml;

use super::table::{columns, entry};
use super::{Check, Trials, Validation};

pub(super) const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "pulse",
        about: "sound that leaves by an outlet and by an inlet, against no echo",
        run: pulse,
    },
    Validation {
        name: "flames",
        about: "planar syngas and methane flames, against Cantera's burning velocities",
        run: flames,
    },
    Validation {
        name: "transition",
        about: "the Taylor-Green vortex at Re 1600 on 128³ points, against a spectral simulation",
        run: transition,
    },
];

const PULSE_CELLS: u32 = 200;
const PULSE_HEIGHT: f64 = 1e-3;

/// A pulse starts in the middle of a duct, in which sound travels at 1. When it has left, whatever
/// remains was reflected.
fn pulse(trials: &Trials) -> Result<Vec<Check>> {
    let points = Vec::from_iter(
        (0..PULSE_CELLS).map(|nth| [(f64::from(nth) + 0.5) / f64::from(PULSE_CELLS), 0.0, 0.0]),
    );
    let (mut checks, mut curves) = (Vec::new(), Vec::new());
    for (side, mach, way) in [("outlet", 0.0, 1.0), ("outlet", 0.3, 1.0), ("inlet", 0.3, -1.0)] {
        let bump = format!("{PULSE_HEIGHT} * exp(-((x - 0.5) / 0.05)^2)");
        let velocity = format!("{mach} + {way} * {bump}");
        let (pressure, density) = (format!("1 / 1.4 + {bump}"), format!("1 + {bump}"));
        let end_time = 0.75 / f64::abs(mach + way);
        let case = toml! {
            [dns]
            cells = [PULSE_CELLS]
            size = [1.0]
            end_time = end_time
            sides = { x_min = "inlet", x_max = "outlet" }
            gas = { dynamic_viscosity = 0.0 }
            initial = { velocity = [velocity], pressure = pressure, density = density }
            [output]
            pictures = [{ field = "pressure" }]
        };
        let pressures =
            trials.run(&format!("pulse-{side}-{mach}"), case)?.probe("pressure", &points)?;
        let echo = pressures.iter().map(|pressure| (pressure[0] - 1.0 / 1.4) / PULSE_HEIGHT);
        let name = format!("{side}, Mach {mach}");
        let check = |share| Check::absolute(format!("echo of the {name}"), share, 0.0, 0.01);
        checks.push(Check::worst(echo.clone().map(check)));
        let profile = points.iter().zip(echo).map(|(point, share)| [point[0], share]);
        curves.push(Curve::new(name, Stroke::Line, profile));
    }
    let panel = Panel::new("x", "pressure over the pulse's height", curves);
    trials.draw("What an acoustic pulse leaves behind", vec![panel])?;
    Ok(checks)
}

/// Each starts from the shipped case's hyperbolic tangent, whatever its speed.
fn flames(trials: &Trials) -> Result<Vec<Check>> {
    let speeds = include_str!("reference/flame_speeds.csv");
    let (without, methane) = ("['syngas-0.6', 'syngas-1.0']", "['methane-1.0']");
    let all = "['syngas-0.6', 'syngas-0.8', 'syngas-1.0']";
    let cases = [
        ("syngas", 0.6, all, 200, 0.008),
        ("syngas", 0.6, all, 400, 0.008),
        ("syngas", 1.0, all, 200, 0.008),
        ("syngas", 1.0, all, 400, 0.008),
        ("syngas", 0.8, without, 400, 0.012),
        ("methane", 1.0, methane, 300, 0.011),
    ];
    let (mut checks, mut curves) = (Vec::new(), Vec::new());
    for (fuel, ratio, table, cells, tolerance) in cases {
        let changes = [
            format!("dns.flamelets.flames={table}"),
            format!("dns.initial.equivalence_ratio={ratio:?}"),
            format!("dns.cells=[{cells}]"),
            format!("dns.end_time={}", if fuel == "methane" { 0.008 } else { 0.004 }),
        ];
        let name = format!("flame-{fuel}-{ratio:?}-{cells}");
        let trial = trials.run_shipped(&name, "flame", &changes.each_ref().map(String::as_str))?;
        let theirs = entry(speeds, &format!("{fuel},{ratio:?}"), "burning_velocity_m_s");
        let kind = if table == without { "interpolated".into() } else { format!("{cells} cells") };
        let label = format!("{fuel} {ratio:?}, {kind}");
        checks.push(Check::relative(&label, trial.result("burning_velocity"), theirs, tolerance));
        let history = columns(&trials.read(&name, "history.csv")?, ["time", "burning_velocity"]);
        let late = history.into_iter().filter(|row| row[0] > 5e-4);
        let settling = late.map(|[time, ours]| [1e3 * time, ours / theirs]);
        curves.push(Curve::new(format!("{fuel} {ratio:?}, {cells}"), Stroke::Line, settling));
    }
    let panel = Panel::new("time (ms)", "burning velocity over Cantera's", curves);
    trials.draw("Planar flames, by equivalence ratio and cells", vec![panel])?;
    Ok(checks)
}

fn transition(trials: &Trials) -> Result<Vec<Check>> {
    trials.run_shipped("transition", "taylor_green", &[])?;
    let ours = columns(&trials.read("transition", "history.csv")?, ["time", "kinetic_energy"]);
    let reference = |column| {
        let mut rows = columns(include_str!("reference/taylor_green_re1600.csv"), ["t", column]);
        rows.retain(|row| row[0] <= 10.0);
        rows
    };
    let (energy, dissipation) = (reference("kinetic_energy"), reference("dissipation"));
    let slope = |pair: &[[f64; 2]]| (pair[1][1] - pair[0][1]) / (pair[1][0] - pair[0][0]);
    let decay =
        Vec::from_iter(ours.windows(2).map(|pair| [0.5 * (pair[0][0] + pair[1][0]), -slope(pair)]));
    let at = |time: f64| {
        let pair = ours.windows(2).find(|pair| time <= pair[1][0]);
        pair.map_or(f64::NAN, |pair| pair[0][1] + slope(pair) * (time - pair[0][0]))
    };
    let peak = |rows: &[[f64; 2]]| rows.iter().map(|row| row[1]).fold(f64::NAN, f64::max);
    let energies = energy.iter().map(|&[time, theirs]| {
        Check::relative(format!("energy, worst at t = {time}"), at(time), theirs, 0.006)
    });
    let checks = vec![
        Check::worst(energies),
        Check::relative("peak of -dE/dt", peak(&decay), peak(&dissipation), 0.032),
    ];
    let panel = |label, ours, theirs| {
        let spectral = Curve::new("spectral, 512³", Stroke::Line, theirs);
        Panel::new("time", label, vec![spectral, Curve::new("haloflux", Stroke::Line, ours)])
    };
    let panels = vec![panel("kinetic energy", ours, energy), panel("-dE/dt", decay, dissipation)];
    trials.draw("The Taylor-Green vortex at Re 1600", panels)?;
    Ok(checks)
}
