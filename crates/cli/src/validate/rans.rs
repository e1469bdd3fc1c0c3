//! Turbulent flows of finite volumes, against other codes' results on very fine grids.

use haloflux_core::{Error, Result};
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};
use haloflux_io::replace_file;
use toml::toml;

use super::table::{columns, entry};
use super::{Check, Trials, Validation};

pub(super) const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "turbulent-plate",
        about: "the skin friction of both turbulence models, on resolved walls and on coarse ones",
        run: plate,
    },
    Validation {
        name: "turbulent-aerofoil",
        about: "a NACA 0012 at Re 6 million from 0° to 15°, against CFL3D's lift and drag",
        run: aerofoil,
    },
    Validation {
        name: "rae2822",
        about: "a turbulent RAE 2822 with a shock, against the lift and drag of an adapted mesh",
        run: rae2822,
    },
];

/// It runs only if it is named, since a script makes its mesh.
pub(super) const WING: Validation = Validation {
    name: "onera-m6",
    about: "the lift of the ONERA M6 wing, with `--set mesh.file=` the mesh of scripts/onera_m6.py",
    run: wing,
};

const FORCES: &str = include_str!("reference/rans_forces.csv");
pub(super) const SECTION_FILE: &str = "rae2822.dat";

/// CFL3D's skin friction at a Reynolds number of 5 million times 0.970084, for each model.
const PLATE_FRICTION: [(&str, f64); 2] = [("sa", 0.002_705_6), ("sst", 0.002_690_9)];
/// Ours is half as long, so that is at this x.
const PLATE_PLACE: f64 = 0.485_042;

fn plate(trials: &Trials) -> Result<Vec<Check>> {
    let (mut checks, mut curves) = (Vec::new(), Vec::new());
    for (model, theirs) in PLATE_FRICTION {
        for (walls, rows, stretch, tolerance) in
            [("resolved", 128, 1e5, 0.01), ("coarse", 48, 300.0, 0.05)]
        {
            let name = format!("turbulent-plate-{model}-{rows}");
            let case = toml! {
                flow = { mach = 0.2, reynolds = 1e7, temperature = 300, turbulence = model }
                mesh = { plate = { cells = [64, rows], height = 0.5, stretch = stretch } }
                boundaries = { plate = "wall", symmetry = "symmetry", inlet = "inlet", outlet = "outlet", farfield = "farfield" }
                [fv]
            };
            trials.run(&name, case)?;
            let mut ours = columns(&trials.read(&name, "surface.csv")?, ["x", "cf_x"]);
            ours.retain(|&[x, _]| x > 0.01);
            ours.sort_by(|one, other| one[0].total_cmp(&other[0]));
            let after = ours.partition_point(|point| point[0] < PLATE_PLACE);
            let ([x0, cf0], [x1, cf1]) = (ours[after - 1], ours[after]);
            let cf = cf0 + (cf1 - cf0) * (PLATE_PLACE - x0) / (x1 - x0);
            checks.push(Check::relative(format!("cf: {model}, {walls}"), cf, theirs, tolerance));
            curves.push(Curve::new(format!("{model}, {walls}"), Stroke::Line, ours));
        }
    }
    curves.push(Curve::new(
        "CFL3D",
        Stroke::Marks,
        PLATE_FRICTION.map(|(_, cf)| [PLATE_PLACE, cf]),
    ));
    trials.draw("A flat plate at Re 10 million", vec![Panel::new("x", "cf", curves)])?;
    Ok(checks)
}

fn aerofoil(trials: &Trials) -> Result<Vec<Check>> {
    let (mut checks, mut curves) = (Vec::new(), Vec::new());
    for (model, alpha) in [("SA", 0), ("SA", 10), ("SA", 15), ("SST", 10)] {
        let name = format!("turbulent-aerofoil-{}-{alpha}", model.to_lowercase());
        let changes = [format!("flow.alpha={alpha}"), format!("flow.turbulence={model}")];
        let trial = trials.run_shipped(&name, "aerofoil", &[&changes[0], &changes[1]])?;
        let theirs = |result| entry(FORCES, &format!("NACA 0012 {model} {alpha}"), result);
        let (what, lift) = (|result| format!("{result}: {model} at {alpha}°"), theirs("cl"));
        checks.push(Check::new(what("cl"), trial.result("cl"), lift, lift.max(0.01), 0.02));
        checks.push(Check::relative(what("cd"), trial.result("cd"), theirs("cd"), 0.05));
        let cp = columns(&trials.read(&name, "surface.csv")?, ["x", "cp"]);
        curves.push(Curve::new(format!("{model} at {alpha}°"), Stroke::Marks, cp));
    }
    let panel = Panel::scaled(("x", Scale::Linear), ("cp", Scale::Falling), curves);
    trials.draw("NACA 0012 at Mach 0.15 and Re 6 million", vec![panel])?;
    Ok(checks)
}

/// AGARD's case 9, with the usual corrections for the tunnel's walls.
fn rae2822(trials: &Trials) -> Result<Vec<Check>> {
    let (name, path) = ("rae2822", trials.folder.join(SECTION_FILE));
    trials.job.comm().on_root(|| replace_file(&path, include_str!("reference/rae2822.dat")))?;
    let file = path.to_string_lossy().into_owned();
    let case = toml! {
        flow = { mach = 0.734, alpha = 2.79, reynolds = 6.5e6 }
        mesh = { naca = { file = file } }
        boundaries = { airfoil = "wall", farfield = "farfield" }
        fv = { residual_drop = 6 }
    };
    let trial = trials.run(name, case)?;
    let cp = columns(&trials.read(name, "surface.csv")?, ["x", "cp"]);
    let curves = vec![Curve::new("haloflux", Stroke::Marks, cp)];
    let panel = Panel::scaled(("x", Scale::Linear), ("cp", Scale::Falling), curves);
    trials.draw("RAE 2822 at Mach 0.734, 2.79° and Re 6.5 million", vec![panel])?;
    let check = |(result, tolerance)| {
        let theirs = entry(FORCES, "RAE 2822 SA", result);
        Check::relative(result, trial.result(result), theirs, tolerance)
    };
    Ok([("cl", 0.02), ("cd", 0.05)].map(check).into())
}

/// Schmitt and Charpin's test 2308, against the fine grids of NASA's Turbulence Modeling Resource.
fn wing(trials: &Trials) -> Result<Vec<Check>> {
    if !trials.job.flags.overrides().iter().any(|change| change.key() == "mesh.file") {
        return Err(Error::Input(
            "`onera-m6` needs its mesh\n\
             remedy: run `python3 scripts/onera_m6.py m6.su2`, and add `--set mesh.file=m6.su2`"
                .into(),
        ));
    }
    let case = toml! {
        flow = { mach = 0.84, alpha = 3.06, reynolds = 14.6e6, temperature = 300 }
        boundaries = { wing = "wall", symmetry = "symmetry", farfield = "farfield" }
        fv = { residual_drop = 6, forces = { area = 1.15315 } }
    };
    Ok(vec![Check::relative("cl", trials.run("onera-m6", case)?.result("cl"), 0.2695, 0.04)])
}
