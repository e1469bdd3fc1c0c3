//! The permeability and the conduction of scans whose answers are known.

use haloflux_core::Result;
use haloflux_core::grid::{Index, Region};
use toml::toml;

use super::table::entry;
use super::{Check, Trials, Validation};

/// The scans that these validations write.
pub const FILES: [&str; 2] = ["layers.txt", "spheres.txt"];

pub const VALIDATIONS: &[Validation] = &[
    Validation {
        name: "rock-layers",
        about: "the tensor of slanted layers, against Poiseuille's flow",
        run: layers,
    },
    Validation {
        name: "rock-spheres",
        about: "a cubic array of spheres, against Zick and Homsy (1982) and Rayleigh (1892)",
        run: spheres,
    },
];

fn scan(shape: [usize; 3], is_solid: impl Fn(Index) -> bool) -> String {
    Region::from_shape(shape)
        .indices()
        .map(|cell| if is_solid(cell) { "1\n" } else { "0\n" })
        .collect()
}

/// The gaps take 0.6 of each period, and their normal is (1, 2, 0).
fn layers(trials: &Trials) -> Result<Vec<Check>> {
    let file = trials.write(FILES[0], &scan([160, 160, 2], |[x, y, _]| (x + 2 * y) % 160 >= 96))?;
    let case =
        toml! { rock = { file = file, shape = [160, 160, 2], voxel_size = "1m", periodic = true } };
    let run = trials.run(trials.name, case)?;
    let along = 0.6 * (96.0 * 96.0 / 5.0) / 12.0;
    let check = |(name, share): (&str, f64)| {
        Check::relative(
            format!("permeability {name}"),
            run.result(&format!("permeability_{name}_m2")),
            share * along,
            0.012,
        )
    };
    Ok([("xx", 0.8), ("xy", -0.4), ("yy", 0.2), ("zz", 1.0)].map(check).into())
}

fn spheres(trials: &Trials) -> Result<Vec<Check>> {
    const EDGE: usize = 96;
    let share = 0.216;
    let radius = EDGE as f64 * libm::cbrt(0.75 * share / std::f64::consts::PI);
    let square = |cell: Index| {
        cell.iter().map(|&at| (at as f64 + 0.5 - 0.5 * EDGE as f64).powi(2)).sum::<f64>()
    };
    let file = trials.write(FILES[1], &scan([EDGE; 3], |cell| square(cell) < radius * radius))?;
    let (shape, size) = (vec![EDGE as i64; 3], format!("{}m", 1.0 / EDGE as f64));
    let case = toml! { rock = { file = file, shape = shape, voxel_size = size, periodic = true, axis = "x", transport = true } };
    let run = trials.run(trials.name, case)?;
    let permeability =
        entry(include_str!("reference/sphere_array.csv"), "0.216", "permeability_over_cell2");
    let conductivity = 1.0 - 3.0 * share / (2.0 + share - 0.394 * libm::pow(share, 10.0 / 3.0));
    let surface = 3.0 * share * EDGE as f64 / radius;
    Ok(vec![
        Check::relative("permeability", run.result("permeability_m2"), permeability, 0.015),
        Check::relative(
            "formation factor",
            run.result("formation_factor"),
            1.0 / conductivity,
            0.01,
        ),
        Check::relative("specific surface", run.result("specific_surface_per_m"), surface, 0.03),
    ])
}
