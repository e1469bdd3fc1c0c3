//! Bodies that move in lattice Boltzmann, and the rotating frame of finite elements.

use std::f64::consts::{PI, TAU};

use haloflux_core::Result;
use toml::toml;

use super::table::{columns, entry};
use super::{Check, Trials, Validation};

/// The files that these validations write.
pub const FILES: [&str; 2] = ["ellipse.obj", "paddle.su2"];

pub const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "taylor-couette",
        about: "the torque between two cylinders, by a wall that spins and in a rotating frame",
        run: taylor_couette,
    },
    Validation {
        name: "rotating-cylinder",
        about: "the lift at Re 100 and α = 1, against Stojković, Breuer and Durst (2002)",
        run: rotating_cylinder,
    },
    Validation {
        name: "towed-cylinder",
        about: "a cylinder that is towed at Re 40, against the same one at rest in a stream",
        run: towed_cylinder,
    },
    Validation {
        name: "oscillating-cylinder",
        about: "Morison's coefficients at Re 100 and KC 5, against Dütsch and others (1998)",
        run: oscillating_cylinder,
    },
    Validation {
        name: "settling-spheres",
        about: "a sphere that settles in four oils, against ten Cate and others (2002)",
        run: settling_spheres,
    },
    Validation {
        name: "jeffery",
        about: "the period of a free ellipse in shear, against Jeffery (1922)",
        run: jeffery,
    },
    Validation {
        name: "stirrer",
        about: "the power of a laminar paddle, by lbm and in the rotating frame of fem",
        run: stirrer,
    },
];

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Collective. The time and a `column` of a trial's forces, from a time on.
fn history(trials: &Trials, name: &str, column: &str, from: f64) -> Result<Vec<[f64; 2]>> {
    let all = columns(&trials.read(name, "forces.csv")?, ["time", column]);
    Ok(all.into_iter().filter(|row| row[0] > from).collect())
}

fn taylor_couette(trials: &Trials) -> Result<Vec<Check>> {
    let exact = -4.0 * PI * 0.02 * 0.25 / (1.0 - 0.25);
    let lbm = toml! {
        [lbm]
        size = [2.2, 2.2]
        origin = [-1.103, -1.11]
        resolution = 20
        viscosity = 0.02
        solids = [
            { flow = "inside", sphere = { center = [0, 0], radius = 1 } },
            { sphere = { center = [0, 0], radius = 0.5 }, spin = [1] },
        ]
        [run]
        steady_tolerance = 1e-5
    };
    let fem = toml! {
        mesh.ring = { cells = [96, 16], radii = [0.5, 1] }
        boundaries = { inner = "wall", outer = "wall" }
        fem = { viscosity = 0.02, frame = { spin = [1], walls = ["inner"] } }
    };
    let check = |(name, case)| {
        let torque = trials.run(&format!("taylor-couette-{name}"), case)?.result("torque_z");
        Ok(Check::relative(format!("torque by {name}"), torque, exact, 0.002))
    };
    [("lbm", lbm), ("fem", fem)].into_iter().map(check).collect()
}

fn rotating_cylinder(trials: &Trials) -> Result<Vec<Check>> {
    let case = toml! {
        [lbm]
        size = [100, 100]
        resolution = 40
        levels = 6
        viscosity = 0.01
        end_time = 200
        sides = { x_min.inlet.velocity = [1, 0], x_max = "outlet", y = "slip" }
        solids = [{ sphere = { center = [50, 50], radius = 0.5 }, spin = [-2] }]
    };
    let trial = trials.run(trials.name, case)?;
    let published = [("cl_mean", 2.504), ("cd_mean", 1.108), ("strouhal", 0.1658)];
    Ok(published
        .map(|(name, theirs)| Check::relative(name, trial.result(name), theirs, 0.012))
        .into())
}

/// Both are compared while they are 12 to 16 diameters from the channel's start, and have been under way for as long.
fn towed_cylinder(trials: &Trials) -> Result<Vec<Check>> {
    let drags = |name: &str, mut lbm: toml::Table| {
        lbm.extend(toml! {
            size = [44, 8]
            resolution = 24
            viscosity = 0.025
            end_time = 20
            forces.every = 1
        });
        trials.run(name, toml! { lbm = lbm })?;
        history(trials, name, "cd", 16.0).map(|rows| Vec::from_iter(rows.iter().map(|row| row[1])))
    };
    let at_rest = toml! {
        sides = { x_min.inlet.velocity = [1, 0], x_max = "outlet", y = "slip" }
        initial.velocity = [1, 0]
        solids = [{ sphere = { center = [14, 4], radius = 0.5 } }]
    };
    let towed = toml! {
        sides = { x_max = "outlet", y = "slip" }
        solids = [{ sphere = { center = [32, 4], radius = 0.5 }, velocity = [-1, 0] }]
    };
    let (at_rest, towed) = (drags("cylinder-at-rest", at_rest)?, drags(trials.name, towed)?);
    let [ours, theirs] = [&towed, &at_rest].map(|drags| mean(drags.iter().copied()));
    let noise = towed.iter().map(|drag| (drag / ours - 1.0).abs()).fold(0.0, f64::max);
    Ok(vec![
        Check::relative("mean drag", ours, theirs, 0.015),
        Check::absolute("its greatest deviation", noise, 0.0, 0.015),
    ])
}

fn oscillating_cylinder(trials: &Trials) -> Result<Vec<Check>> {
    let case = toml! {
        [lbm]
        size = [54.4, 35.2]
        resolution = 40
        levels = 5
        viscosity = 0.01
        end_time = 25
        solids = [{ sphere = { center = [27.2, 17.6], radius = 0.5 }, velocity = ["sin(2 * pi * t / 5)", 0] }]
    };
    trials.run(trials.name, case)?;
    let (rows, rate) = (history(trials, trials.name, "force_x", 15.0)?, TAU / 5.0);
    let against =
        |wave: fn(f64) -> f64| mean(rows.iter().map(|&[time, force]| -force * wave(rate * time)));
    // Fourier's terms of ½ cd u |u| + ¼ π ci du/dt.
    Ok(vec![
        Check::relative("drag coefficient", against(libm::sin) * 1.5 * PI, 2.09, 0.04),
        Check::relative("inertia coefficient", against(libm::cos) * 8.0 / (PI * rate), 1.45, 0.02),
    ])
}

fn settling_spheres(trials: &Trials) -> Result<Vec<Check>> {
    let check = |name: &str| {
        let given = |column| entry(include_str!("reference/tencate.csv"), name, column);
        let (density, peak) = (given("density"), given("peak_speed"));
        let (viscosity, end) = (given("viscosity") / density, 0.5 + 0.08 / peak);
        let case = toml! {
            [lbm]
            size = [0.1, 0.1, 0.16]
            resolution = 12
            viscosity = viscosity
            density = density
            gravity = [0, 0, -9.81]
            end_time = end
            solids = [{ sphere = { center = [0.05, 0.05, 0.1275], radius = 0.0075 }, density = 1120 }]
        };
        let folder = format!("settling-{name}");
        trials.run(&folder, case)?;
        let ours = history(trials, &folder, "velocity_z", 0.0)?
            .iter()
            .fold(0.0, |most, row| f64::max(most, -row[1]));
        Ok(Check::relative(format!("peak speed at Re {}", given("re")), ours, peak, 0.04))
    };
    ["E1", "E2", "E3", "E4"].into_iter().map(check).collect()
}

/// The half axes are 1 and 1/2, and the Reynolds number on the major axis is 0.2.
fn jeffery(trials: &Trials) -> Result<Vec<Check>> {
    const CORNERS: u32 = 128;
    let corner = |nth: u32| {
        let angle = TAU * f64::from(nth % CORNERS) / f64::from(CORNERS);
        format!("v {} {} {}\n", libm::cos(angle), 0.5 * libm::sin(angle), nth / CORNERS)
    };
    let side = |nth: u32| {
        let next = nth % CORNERS + 1;
        format!("f {nth} {next} {} {}\n", next + CORNERS, nth + CORNERS)
    };
    let end = |first: u32| {
        format!("f{}\n", String::from_iter((first..first + CORNERS).map(|nth| format!(" {nth}"))))
    };
    let lines = (0..2 * CORNERS)
        .map(corner)
        .chain((1..=CORNERS).map(side))
        .chain([1, CORNERS + 1].map(end));
    let file = trials.write(FILES[0], &String::from_iter(lines))?;
    let case = toml! {
        [lbm]
        size = [16, 16]
        cell_size = 0.1
        viscosity = 20
        end_time = 9
        sides = { x = "periodic", y_min.velocity = [-8, 0], y_max.velocity = [8, 0] }
        initial.velocity = ["y - 8", 0]
        solids = [{ obj.file = file, position = [8, 8], density = 1 }]
    };
    trials.run(trials.name, case)?;
    let half_turn =
        history(trials, trials.name, "angle_z", 0.0)?.into_iter().find(|row| row[1] < -PI);
    let period = half_turn.map_or(f64::NAN, |row| 2.0 * row[0]);
    Ok(vec![Check::relative("period", period, TAU * (2.0 + 0.5), 0.02)])
}

/// An O-mesh in SU2's format, between a paddle of 1 by 0.1 and a circle of radius 1.
fn paddle_mesh() -> String {
    const CELLS: [u32; 2] = [256, 64];
    let ([around, outwards], corner) = (CELLS, PI / 8.0);
    let id = |place: u32, layer: u32| layer * around + place % around;
    let quad = |nth: u32| {
        let (place, layer) = (nth % around, nth / around);
        format!(
            "9 {} {} {} {}\n",
            id(place, layer),
            id(place, layer + 1),
            id(place + 1, layer + 1),
            id(place + 1, layer)
        )
    };
    let point = |nth: u32| {
        let (sin, cos) = libm::sincos(TAU * f64::from(nth % around) / f64::from(around));
        let share = libm::pow(f64::from(nth / around) / f64::from(outwards), 1.5);
        let inner = [
            0.5 * (cos / libm::cos(corner)).clamp(-1.0, 1.0),
            0.05 * (sin / libm::sin(corner)).clamp(-1.0, 1.0),
        ];
        format!("{} {}\n", inner[0] + share * (cos - inner[0]), inner[1] + share * (sin - inner[1]))
    };
    let marker = |(name, layer): (&str, u32)| {
        let lines =
            (0..around).map(|place| format!("3 {} {}\n", id(place, layer), id(place + 1, layer)));
        format!("MARKER_TAG= {name}\nMARKER_ELEMS= {around}\n{}", String::from_iter(lines))
    };
    let [cells, points] = [outwards, outwards + 1].map(|layers| layers * around);
    format!(
        "NDIME= 2\nNELEM= {cells}\n{}NPOIN= {points}\n{}NMARK= 2\n{}",
        String::from_iter((0..cells).map(quad)),
        String::from_iter((0..points).map(point)),
        String::from_iter([("paddle", 0), ("tank", outwards)].map(marker))
    )
}

fn stirrer(trials: &Trials) -> Result<Vec<Check>> {
    let file = trials.write(FILES[1], &paddle_mesh())?;
    let fem = toml! {
        mesh.file = file
        boundaries = { paddle = "wall", tank = "wall" }
        fem = { viscosity = 0.05, frame = { spin = [1], walls = ["paddle"] } }
    };
    let lbm = toml! {
        [lbm]
        size = [2.1, 2.1]
        origin = [-1.05, -1.05]
        cell_size = 0.025
        viscosity = 0.05
        end_time = 20
        solids = [
            { flow = "inside", sphere = { center = [0, 0], radius = 1 } },
            { box = { min = [-0.5, -0.05], max = [0.5, 0.05] }, spin = [1] },
        ]
    };
    let ours = trials.run("stirrer-lbm", lbm)?.result("power_mean");
    Ok(vec![Check::relative(
        "power by lbm, against fem",
        ours,
        trials.run("stirrer-fem", fem)?.result("power"),
        0.015,
    )])
}
