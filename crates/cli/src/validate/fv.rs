use haloflux_core::Result;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};
use toml::toml;

use super::table::{columns, entry};
use super::{Check, Trials, Validation};

pub(super) const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "naca0012",
        about: "a transonic aerofoil, against Vassberg and Jameson's lift and drag",
        run: aerofoil,
    },
    Validation {
        name: "supersonic-vortex",
        about: "a smooth flow, open and between curved walls, for the order of both fluxes",
        run: vortex,
    },
    Validation {
        name: "flat-plate",
        about: "a laminar boundary layer, against Blasius's skin friction",
        run: plate,
    },
    Validation {
        name: "fv-wake",
        about: "a cylinder that sheds vortices at Re 100, against Williamson's Strouhal number",
        run: wake,
    },
];

fn aerofoil(trials: &Trials) -> Result<Vec<Check>> {
    let trial = trials.run_shipped("naca0012", "naca0012", &["mesh.refine=1"])?;
    let theirs = |name| entry(include_str!("reference/naca0012_forces.csv"), "CFL3D", name);
    let cp = columns(&trials.read("naca0012", "surface.csv")?, ["x", "cp"]);
    let curves = vec![Curve::new("", Stroke::Marks, cp)];
    let panel = Panel::scaled(("x", Scale::Linear), ("cp", Scale::Falling), curves);
    trials.draw("NACA 0012 at Mach 0.8 and 1.25°", vec![panel])?;
    let check = |name| Check::relative(name, trial.result(name), theirs(name), 0.014);
    Ok(vec![check("cl"), check("cd")])
}

fn wake(trials: &Trials) -> Result<Vec<Check>> {
    let trial = trials.run_shipped("fv-wake", "fv_wake", &[])?;
    let lift = columns(&trials.read("fv-wake", "forces.csv")?, ["time", "cl"]);
    let panel = Panel::new("time", "cl", vec![Curve::new("", Stroke::Line, lift)]);
    trials.draw("A cylinder at Re 100", vec![panel])?;
    // Williamson, J. Fluid Mech. 206, 1989; Henderson, Phys. Fluids 7, 1995.
    Ok(vec![
        Check::relative("Strouhal number", trial.result("strouhal"), 0.165, 0.02),
        Check::relative("mean drag", trial.result("cd_mean"), 1.35, 0.02),
    ])
}

/// The quarter ring of Aftosmis, Gaitonde and Tavares (AIAA J. 33, 1995).
const VORTEX_MACH: f64 = 2.25;
const VORTEX_RADII: [f64; 2] = [1.0, 1.384];
/// Each kind of inner and outer side, with its cells across the ring. There are four times as many
/// round it. A wall's first chord meets the inflow at a slight angle, so its order is approached slowly.
const VORTEX_SIDES: [(&str, [u32; 3]); 2] = [("open", [16, 32, 64]), ("walls", [32, 64, 128])];

fn vortex(trials: &Trials) -> Result<Vec<Check>> {
    let (mut checks, mut panels) = (Vec::new(), Vec::new());
    let methods = ["jst", "roe"].map(|flux| [(flux, "triangles"), (flux, "quads")]);
    for (sides, counts) in VORTEX_SIDES {
        let mut curves = Vec::new();
        for (flux, shape) in methods.into_iter().flatten() {
            let errors = counts.iter().map(|&cells| {
                Ok([f64::from(cells), vortex_error(trials, [sides, flux, shape], cells)?])
            });
            let errors = errors.collect::<Result<Vec<_>>>()?;
            let order = (errors[1][1] / errors[2][1]).log2();
            let what = format!("order: {sides}, {flux}, {shape}");
            // An order above 2 is no fault.
            checks.push(Check::at_least(what, order, 2.0, 0.1));
            curves.push(Curve::new(format!("{flux}, {shape}"), Stroke::Line, errors));
        }
        let [x, y] = ["cells across", "mean error of density"].map(|name| (name, Scale::Log));
        panels.push(Panel::scaled(x, y, curves).headed(sides));
    }
    trials.draw("A supersonic vortex", panels)?;
    Ok(checks)
}

/// The mean error of the density at the nodes.
fn vortex_error(trials: &Trials, [sides, flux, shape]: [&str; 3], cells: u32) -> Result<f64> {
    let ([inner, outer], round) = (VORTEX_RADII, 4 * cells);
    let rise = 0.2 * VORTEX_MACH * VORTEX_MACH;
    let temperature = format!("(1 + {rise} * (1 - 1 / (x^2 + y^2)))");
    let (density, pressure) = (format!("{temperature}^2.5"), format!("{temperature}^3.5"));
    let exact = toml! {
        density = density
        pressure = pressure
        velocity = ["-y / (x^2 + y^2)", "x / (x^2 + y^2)"]
    };
    let open = toml::Value::from(toml! { farfield = (exact.clone()) });
    let side = if sides == "open" { open.clone() } else { "slip".into() };
    let case = toml! {
        fv = { flux = flux, limiter = "none", initial = exact, residual_drop = 6 }
        flow = { mach = VORTEX_MACH }
        mesh = { shape = shape, ring = { cells = [round, cells], radii = [inner, outer], angle = 90 } }
        [boundaries]
        inner = (side.clone())
        outer = side
        start = (open.clone())
        end = open
    };
    let trial = trials.run(&format!("supersonic-vortex-{sides}-{flux}-{shape}-{cells}"), case)?;
    let node = |(i, j): (u32, u32)| {
        let radius = inner * (outer / inner).powf(f64::from(j) / f64::from(cells));
        let (sine, cosine) = (90.0 * f64::from(i) / f64::from(round)).to_radians().sin_cos();
        [radius * cosine, radius * sine, 0.0]
    };
    let nodes = (0..=round).flat_map(|i| (0..=cells).map(move |j| (i, j))).map(node);
    let nodes: Vec<_> = nodes.collect();
    let error = |([x, y, _], ours): (&[f64; 3], Vec<f64>)| {
        (ours[0] - (1.0 + rise * (1.0 - 1.0 / (x * x + y * y))).powf(2.5)).abs()
    };
    let sum: f64 = nodes.iter().zip(trial.probe("density", &nodes)?).map(error).sum();
    Ok(sum / nodes.len() as f64)
}

fn plate(trials: &Trials) -> Result<Vec<Check>> {
    const REYNOLDS: f64 = 1e5;
    let trial =
        trials.run_shipped("flat-plate", "plate", &[&format!("flow.reynolds={REYNOLDS}")])?;
    let blasius = |x: f64| 0.664_115 / (REYNOLDS * x).sqrt();
    let mut ours = columns(&trials.read("flat-plate", "surface.csv")?, ["x", "cf_x"]);
    // Blasius's solution is singular at the leading edge.
    ours.retain(|&[x, _]| x > 0.0);
    ours.sort_by(|one, other| one[0].total_cmp(&other[0]));
    let curves = vec![
        Curve::new("Blasius", Stroke::Line, ours.iter().map(|&[x, _]| [x, blasius(x)])),
        Curve::new("haloflux", Stroke::Marks, ours.clone()),
    ];
    let panel = Panel::scaled(("x", Scale::Log), ("cf", Scale::Log), curves);
    trials.draw("A flat plate at Re 100,000", vec![panel])?;
    let friction =
        |&[x, cf]: &[f64; 2]| Check::relative(format!("cf at x = {x:.3}"), cf, blasius(x), 0.02);
    Ok(vec![
        Check::worst(ours.iter().filter(|point| point[0] >= 0.05).map(friction)),
        Check::relative("friction drag", trial.result("cd_friction"), 2.0 * blasius(1.0), 0.033),
    ])
}
