use haloflux_core::Result;
use haloflux_core::space::length;
use haloflux_io::picture::{Curve, Panel, Stroke};
use toml::toml;

use super::riemann::{GAMMA, Riemann, RiemannState};
use super::table::columns;
use super::{Check, FinishedCase, Trials, Validation};

pub(super) const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "sod",
        about: "Sod's shock tube, against the exact solution",
        run: |trials| tube(trials, 1, 0.25),
    },
    Validation {
        name: "toro-2",
        about: "two rarefactions and a near vacuum, against the exact solution",
        run: |trials| tube(trials, 2, 0.15),
    },
    Validation {
        name: "toro-3",
        about: "a blast with a pressure ratio of 1e5, against the exact solution",
        run: |trials| tube(trials, 3, 0.012),
    },
    Validation {
        name: "toro-4",
        about: "a blast with a pressure ratio of 1e4, against the exact solution",
        run: |trials| tube(trials, 4, 0.035),
    },
    Validation {
        name: "toro-5",
        about: "two strong shocks that collide, against the exact solution",
        run: |trials| tube(trials, 5, 0.035),
    },
    Validation {
        name: "sedov",
        about: "a cylindrical blast, against Sedov's similarity solution",
        run: sedov,
    },
    Validation {
        name: "sedov-sphere",
        about: "a spherical blast in 1D, axisymmetric and 3D, against Sedov's similarity solution",
        run: sedov_sphere,
    },
    Validation {
        name: "cloverleaf3d",
        about: "CloverLeaf3D's test problem and its own deck, against its kinetic energies",
        run: test_problem_in_3d,
    },
    Validation {
        name: "cloverleaf",
        about: "test problems 1, 2 and 4, against CloverLeaf's kinetic energies",
        run: test_problems,
    },
];

const TUBE_CELLS: [u32; 3] = [200, 800, 3200];
type Reading = fn(&RiemannState) -> f64;
const TUBE_FIELDS: [(&str, Reading); 4] = [
    ("density", |gas| gas.density),
    ("velocity", |gas| gas.velocity),
    ("pressure", |gas| gas.pressure),
    ("energy", RiemannState::energy),
];

/// One of Toro's five tests, in a tube of length 1 that is divided in the middle.
fn tube(trials: &Trials, test: usize, time: f64) -> Result<Vec<Check>> {
    let name = trials.name;
    let entry = |column: &str| {
        columns(include_str!("reference/toro_star_states.csv"), ["test", column])[test - 1][1]
    };
    let [left, right] = ["l", "r"].map(|side| {
        let [density, velocity, pressure] =
            ["rho", "u", "p"].map(|name| entry(&format!("{name}_{side}")));
        RiemannState { density, velocity, pressure }
    });
    let exact = Riemann::solve(left, right);
    let exact_at = |value: Reading, x: f64| value(&exact.at((x - 0.5) / time));
    let mut curves = TUBE_FIELDS.map(|(_, value)| {
        let points = (0..=2000).map(|nth| f64::from(nth) / 2000.0).map(|x| [x, exact_at(value, x)]);
        vec![Curve::new("exact", Stroke::Line, points)]
    });
    let mut errors = TUBE_FIELDS.map(|_| Vec::new());
    for cells in TUBE_CELLS {
        let trial =
            trials.run(&format!("{name}-{cells}"), tube_case(cells, [left, right], time))?;
        let points: Vec<_> =
            (0..cells).map(|cell| [(f64::from(cell) + 0.5) / f64::from(cells), 0.0, 0.0]).collect();
        for (nth, (field, value)) in TUBE_FIELDS.into_iter().enumerate() {
            let values = points.iter().zip(trial.probe(field, &points)?);
            let ours: Vec<_> = values.map(|(point, ours)| [point[0], ours[0]]).collect();
            let distance: f64 =
                ours.iter().map(|&[x, ours]| (ours - exact_at(value, x)).abs()).sum();
            let size: f64 = ours.iter().map(|&[x, _]| exact_at(value, x).abs()).sum();
            errors[nth].push(distance / size);
            let stroke = if cells == TUBE_CELLS[0] { Stroke::Dots } else { Stroke::Line };
            if cells != TUBE_CELLS[1] {
                curves[nth].push(Curve::new(format!("{cells} cells"), stroke, ours));
            }
        }
    }
    let panels =
        TUBE_FIELDS.iter().zip(curves).map(|((field, _), curves)| Panel::new("x", *field, curves));
    trials.draw(&format!("{name} at t = {time}"), panels.collect())?;

    let [star_left, star_right] = exact.stars();
    let stars = [
        ("p_star", star_left.pressure),
        ("rho_star_l", star_left.density),
        ("rho_star_r", star_right.density),
    ];
    let star = |(column, ours)| {
        Check::relative(format!("the exact solver's {column}"), ours, entry(column), 1e-8)
    };
    let mut checks = vec![Check::worst(stars.into_iter().map(star))];
    for ((field, _), errors) in TUBE_FIELDS.iter().zip(errors).take(3) {
        let (coarse, fine) = (TUBE_CELLS[1], TUBE_CELLS[2]);
        // A shock converges at first order, and a contact at about two thirds.
        let order = (errors[1] / errors[2]).ln() / f64::from(fine / coarse).ln();
        checks.extend([
            Check::absolute(format!("{field}: L1 error on {fine} cells"), errors[2], 0.0, 0.0035),
            Check::absolute(format!("{field}: order from {coarse} cells"), order, 1.0, 0.2),
        ]);
    }
    Ok(checks)
}

fn tube_case(cells: u32, [left, right]: [RiemannState; 2], time: f64) -> toml::Table {
    let RiemannState { density, velocity, pressure } = left;
    let RiemannState { density: right_density, velocity: right_velocity, pressure: right_pressure } =
        right;
    toml! {
        [hydro]
        cells = [cells]
        size = [1]
        gamma = GAMMA
        end_time = time
        sides = { x = "outlet" }
        states = [
            { density = right_density, velocity = [right_velocity], pressure = right_pressure },
            { box = { min = [0], max = [0.5] }, density = density, velocity = [velocity], pressure = pressure }
        ]
    }
}

fn sedov(trials: &Trials) -> Result<Vec<Check>> {
    /// The shock's radius in `cases/sedov.toml` at its end time, from Kamm and Timmes.
    const RADIUS: f64 = 0.75;
    const SHOCK_SPEED: f64 = 0.5 * RADIUS;
    let behind = RiemannState {
        density: (GAMMA + 1.0) / (GAMMA - 1.0),
        velocity: 2.0 / (GAMMA + 1.0) * SHOCK_SPEED,
        pressure: 2.0 / (GAMMA + 1.0) * SHOCK_SPEED * SHOCK_SPEED,
    };
    let case = trials.shipped.case("sedov")?.1.parse().expect("the case is sound");
    let trial = trials.run("sedov", case)?;
    let rays = [
        ("the x axis", [1.0, 0.0, 0.0]),
        ("the y axis", [0.0, 1.0, 0.0]),
        ("the diagonal", [1.0, 1.0, 0.0]),
    ];
    let (mut checks, mut panels) = (Vec::new(), Vec::new());
    for ((field, value), column) in
        TUBE_FIELDS.into_iter().zip(["rho_over_rhos", "u_over_us", "p_over_ps"])
    {
        let table =
            columns(include_str!("reference/sedov_cylindrical_profile.csv"), ["r_over_rs", column]);
        let exact = table.iter().map(|[radius, share]| [radius * RADIUS, share * value(&behind)]);
        let ahead = f64::from(field == "density");
        let exact = [[1.0, ahead], [RADIUS, ahead]].into_iter().chain(exact);
        let mut curves = vec![Curve::new("exact", Stroke::Line, exact)];
        for (ray, direction) in rays {
            let profile = along_ray(&trial, field, direction, 1.0)?;
            if field == "density" {
                // Half way up the jump.
                let front =
                    profile.iter().rfind(|[_, density]| *density > 0.5 * (1.0 + behind.density));
                let ours = front.map_or(f64::NAN, |point| point[0]);
                checks.push(Check::relative(format!("shock radius on {ray}"), ours, RADIUS, 0.012));
            }
            curves.push(Curve::new(ray, Stroke::Line, profile));
        }
        panels.push(Panel::new("radius", field, curves));
    }
    trials.draw("sedov at t = 1", panels)?;
    Ok(checks)
}

/// The shipped blast is an eighth of a sphere. The same one is run as a half ring, and along a radius.
fn sedov_sphere(trials: &Trials) -> Result<Vec<Check>> {
    /// The energy that takes the shock to radius 1 at time 1, from Kamm and Timmes.
    const ENERGY: f64 = 0.851_072;
    let curved = |geometry: &str, axes: usize, share: f64| {
        vec![
            format!("hydro.geometry='{geometry}'"),
            format!("hydro.cells={:?}", vec![192; axes]),
            format!("hydro.size={:?}", vec![1.1; axes]),
            format!("hydro.states.1.sphere={{ center = {:?}, radius = 0.1 }}", vec![0; axes]),
            format!("hydro.states.1.deposit={}", share * ENERGY),
            "output.pictures=[{ field = 'density' }]".into(),
        ]
    };
    let (x, y, z) = (("x", [1.0, 0.0, 0.0]), ("y", [0.0, 1.0, 0.0]), ("z", [0.0, 0.0, 1.0]));
    let (diagonal, long) = (("a diagonal", [1.0, 1.0, 0.0]), ("the long diagonal", [1.0; 3]));
    let runs = [
        ("1D", curved("spherical", 1, 1.0), vec![x]),
        ("axisymmetric", curved("axisymmetric", 2, 0.5), vec![x, y, diagonal]),
        (
            "3D",
            vec!["hydro.cells=[192, 192, 192]".into(), "output.fields=[]".into()],
            vec![x, y, z, diagonal, long],
        ),
    ];
    let (mut checks, mut panels) = (Vec::new(), Vec::new());
    for (kind, changes, rays) in runs {
        let changes = Vec::from_iter(changes.iter().map(String::as_str));
        let trial = trials.run_shipped(&format!("sedov-sphere-{kind}"), "sedov_3d", &changes)?;
        let jump = [[1.0, (GAMMA + 1.0) / (GAMMA - 1.0)], [1.0, 1.0]];
        let mut curves = vec![Curve::new("the exact shock", Stroke::Line, jump)];
        for (ray, direction) in rays {
            let profile = along_ray(&trial, "density", direction, 1.08)?;
            // Half way up the jump.
            let front = profile.iter().rfind(|[_, density]| *density > 0.5 * (1.0 + jump[0][1]));
            let ours = front.map_or(f64::NAN, |point| point[0]);
            checks.push(Check::relative(
                format!("{kind}: shock radius along {ray}"),
                ours,
                1.0,
                0.02,
            ));
            curves.push(Curve::new(format!("along {ray}"), Stroke::Line, profile));
        }
        panels.push(Panel::new("radius", "density", curves).headed(kind));
    }
    trials.draw("Sedov's spherical blast at t = 1", panels)?;
    Ok(checks)
}

/// The size of a field, from the origin out to this radius.
fn along_ray(
    trial: &FinishedCase,
    field: &str,
    direction: [f64; 3],
    reach: f64,
) -> Result<Vec<[f64; 2]>> {
    let radii = (0..=4000).map(|nth| reach * f64::from(nth) / 4000.0);
    let unit = direction.map(|part| part / length(direction));
    let points: Vec<_> = radii.clone().map(|radius| unit.map(|part| radius * part)).collect();
    let size = |value: Vec<f64>| value.iter().map(|v| v * v).sum::<f64>().sqrt();
    let values = trial.probe(field, &points)?;
    Ok(radii.zip(values).map(|(radius, value)| [radius, size(value)]).collect())
}

fn test_problems(trials: &Trials) -> Result<Vec<Check>> {
    let problems = [
        (1, "x_cells=10 y_cells=2 ymax=2 end_time=3", 1.822_803_673_102_58),
        (2, "x_cells=960 y_cells=960 ymax=10 end_step=87", 1.193_168_987_563_07),
        (4, "x_cells=3840 y_cells=3840 ymax=10 end_step=87", 0.307_475_452_287_895),
    ];
    let check = |(number, settings, theirs)| {
        let deck = format!(
            "*clover\n{settings}\nxmax=10 initial_timestep=0.04 max_timestep=0.04\nstate 1 density=0.2 energy=1\n\
             state 2 density=1 energy=2.5 geometry=rectangle xmin=0 xmax=5 ymin=0 ymax=2\n"
        );
        let ours =
            trials.run_deck(&format!("cloverleaf-{number}"), &deck)?.result("kinetic_energy");
        Ok(Check::relative(format!("kinetic energy of problem {number}"), ours, theirs, 1e-11))
    };
    problems.into_iter().map(check).collect()
}

/// The deck that comes with CloverLeaf3D asks for its test problem, but is another, and misses it there
/// too. Its energy here is the one that CloverLeaf3D_ref 1.2 gives on one rank.
fn test_problem_in_3d(trials: &Trials) -> Result<Vec<Check>> {
    let decks = [
        ("problem-1", "x_cells=10 y_cells=2 z_cells=2 ymax=2 zmax=2", 3.645_607_371_912_57),
        ("shipped-deck", "x_cells=96 y_cells=96 z_cells=96 ymax=10 zmax=10", 11.974_563_822_774),
    ];
    let check = |(name, grid, theirs)| {
        let deck = format!(
            "*clover\n{grid}\nxmax=10 initial_timestep=0.04 max_timestep=0.04 end_step=75\nstate 1 density=0.2 energy=1\n\
             state 2 density=1 energy=2.5 geometry=cuboid xmin=0 xmax=5 ymin=0 ymax=2 zmin=0 zmax=2\n"
        );
        let ours =
            trials.run_deck(&format!("cloverleaf3d-{name}"), &deck)?.result("kinetic_energy");
        Ok(Check::relative(format!("kinetic energy of {name}"), ours, theirs, 1e-11))
    };
    decks.into_iter().map(check).collect()
}
