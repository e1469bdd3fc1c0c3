use haloflux_core::Result;
use haloflux_core::grid::{Axis, Split};
use haloflux_lbm::Side;
use haloflux_lbm::*;
use haloflux_run::Sides;
use haloflux_run::{Description, Solver};

use crate::{after, serial};

fn describe(config: &LbmConfig, split: [usize; 3]) -> Result<Description> {
    let mut tuning = serial();
    tuning.split = Split(split);
    after(config, 0, split.iter().product(), tuning, |flow| Ok(flow.description().clone()))
}

fn periodic_cube_with(solid: Solid) -> Description {
    let mut config = LbmConfig::new(&[16; 3]);
    (config.sides, config.tau, config.solids) =
        (Sides::along(&Axis::ALL, Side::Periodic), Some(1.0), vec![solid]);
    describe(&config, [1, 3, 1]).unwrap()
}

#[test]
fn shapes_cover_cell_centres_and_wrap_round() {
    let solid_cells = |solid| 4096 - periodic_cube_with(solid).updates_per_step;
    assert_eq!(solid_cells(Solid::from(Sphere::new(&[8.0; 3], 8.0))), 2176);
    assert_eq!(solid_cells(Solid::from(Sphere::new(&[0.0, 16.0, -48.0], 8.0))), 2176);
    assert_eq!(
        solid_cells(Solid::from(Cuboid::new(&[-1.0, 2.5, 0.0], &[2.0, 4.5, 99.0]))),
        3 * 3 * 16
    );
    assert_eq!(solid_cells(Solid::from(Cylinder::new(&[4.5, 99.0, 0.5], 1.0, Axis::Y))), 5 * 16);
}

#[test]
fn a_shape_that_covers_nothing_is_warned_about() {
    let description = periodic_cube_with(Solid::from(Sphere::new(&[0.01; 3], 0.005)));
    assert!(description.warnings[0].starts_with("solid 0 covers no cell centre"));
}

/// A flow along x through a map of solid `#` and open `.` cells.
fn maze(rows: &[&str]) -> LbmConfig {
    let mut config = LbmConfig::new(&[rows[0].len(), rows.len()]);
    (config.sides, config.darcy_flow) = (Sides::along(&[Axis::X], Side::Periodic), Some(Axis::X));
    for (y, row) in rows.iter().enumerate() {
        let centres = row.match_indices('#').map(|(x, _)| [x as f64 + 0.5, y as f64 + 0.5]);
        config.solids.extend(centres.map(|centre| Solid::from(Sphere::new(&centre, 0.1))));
    }
    config
}

#[test]
fn percolation_follows_winding_paths_across_ranks() {
    let winding = ["......##", "#####.#.", "#.....##", "#.######", "#......."];
    let corner_contact = ["....####", "####...."];
    let joined_by_the_seam = ["...##...", "########"];
    for split in [[1, 1, 1], [4, 2, 1], [3, 5, 1]] {
        let constants = describe(&maze(&winding), split).unwrap().constants;
        assert_eq!(
            constants,
            [("porosity", 21.0 / 40.0), ("connected_porosity", 20.0 / 40.0)].into_iter().collect()
        );
        for blocked in [corner_contact, joined_by_the_seam] {
            let error = describe(&maze(&blocked), split).unwrap_err();
            assert!(error.to_string().contains("does not percolate along x"), "{error}");
        }
    }
}

#[test]
fn a_porous_medium_is_stored_sparsely_and_shared_by_its_fluid_cells() {
    let mut config = LbmConfig::new(&[8, 120]);
    (config.tau, config.solids) =
        (Some(0.8), vec![Solid::from(Cuboid::new(&[2.0, 0.0], &[8.0, 96.0]))]);
    let heights = haloflux_core::comm::in_process(4, |comm| {
        let flow = Lbm::new(&config, &haloflux_run::Context::new(comm, serial())?)?;
        assert!(flow.description().facts.contains(&("storage", "sparse".into())));
        Ok(haloflux_io::GridFields::grid(&flow).chunk().cells.shape()[1])
    });
    // 96 fluid cells each: 48 rows of 2, or 12 rows of 8.
    assert_eq!(heights.unwrap(), [48, 48, 12, 12]);
}
