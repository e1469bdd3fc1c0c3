use haloflux_core::grid::{Axis, Region};
use haloflux_io::GridFields;
use haloflux_lbm::Side;
use haloflux_lbm::*;
use haloflux_run::Sides;
use haloflux_run::Solver;

use crate::same_bits::obstacle_course;
use crate::{after, assert_near, measure, serial};

fn darcy(cells: &[usize], solid: Solid) -> LbmConfig {
    let mut config = LbmConfig::new(cells);
    (config.sides, config.darcy_flow) =
        (Sides::along(&Axis::ALL[..cells.len()], Side::Periodic), Some(Axis::X));
    config.solids.push(solid);
    config
}

#[test]
fn a_slit_has_the_permeability_of_theory_in_every_unit() {
    let (gap, height) = (20.0_f64, 25.0);
    let mut slit = darcy(&[2, 25], Solid::from(Cuboid::new(&[0.0, gap], &[2.0, height])));
    slit.cell_size = Some(2e-6);
    // The sum of an exact parabola over cell centres exceeds its integral by this factor.
    let in_cells = gap.powi(3) / (12.0 * height) * (1.0 + 0.5 / (gap * gap));
    assert_near(measure(&slit, 3000, "permeability_cells2"), in_cells, 1e-10);
    assert_near(measure(&slit, 3000, "permeability_m2"), in_cells * 4e-12, 1e-10);
    assert_near(measure(&slit, 3000, "permeability_md"), in_cells * 4053.0, 1e-4);
    slit.cell_size = Some(4e-6);
    assert_near(measure(&slit, 3000, "permeability_m2"), in_cells * 16e-12, 1e-10);
    let porosity =
        after(&slit, 0, 1, serial(), |flow| Ok(flow.description().constants.get("porosity")));
    assert_eq!(porosity.unwrap(), Some(0.8));
}

#[test]
fn touching_spheres_have_one_permeability_for_any_tau_and_precision() {
    let mut cell = darcy(&[16; 3], Solid::from(Sphere::new(&[8.0; 3], 8.0)));
    for (tau, precision) in [(0.6, Precision::F64), (1.0, Precision::F32), (2.0, Precision::F64)] {
        (cell.tau, cell.precision) = (Some(tau), precision);
        assert_near(measure(&cell, 3001, "permeability_cells2"), 0.583_472, 1e-4);
    }
}

#[test]
fn permeability_is_the_mean_of_two_steps() {
    let mut cell = darcy(&[9, 7], Solid::from(Sphere::new(&[4.0, 3.0], 2.0)));
    (cell.darcy_flow, cell.tau, cell.force) = (None, Some(0.8), Some(vec![1e-3, 0.0]));
    let porosity =
        after(&cell, 0, 1, serial(), |flow| Ok(flow.description().constants.0[0].1)).unwrap();
    for step in [1, 2, 5] {
        let velocity = (measure(&cell, step - 1, "mean_velocity_x")
            + measure(&cell, step, "mean_velocity_x"))
            / 2.0;
        assert_near(
            measure(&cell, step, "permeability_cells2"),
            0.1 * porosity * velocity / 1e-3,
            1e-12,
        );
    }
}

#[test]
fn couette_flow_is_a_straight_line() {
    let mut config = LbmConfig::new(&[3, 3, 8]);
    (config.sides, config.tau) = (Sides::along(&[Axis::X, Axis::Y], Side::Periodic), Some(0.9));
    config.sides.z_min = Some(Side::Velocity(vec![0.0, 0.04, 0.0]));
    assert_near(measure(&config, 3000, "mean_velocity_y"), 0.02, 1e-12);
    assert_near(measure(&config, 3000, "max_speed"), 0.04 * 7.5 / 8.0, 1e-12);
}

#[test]
fn mass_is_conserved_where_solids_touch_moving_walls() {
    let mut config = obstacle_course();
    (config.sides.x, config.sides.y) = (None, None);
    config.solids.push(Solid::from(Cuboid::new(&[0.0, 15.0, 0.0], &[3.0, 19.0, 6.0])));
    assert_near(measure(&config, 301, "mean_density"), measure(&config, 0, "mean_density"), 1e-14);
}

#[test]
fn a_blow_up_is_traced_to_its_start_on_any_rank_count() {
    let mut config = LbmConfig::new(&[23, 19]);
    (config.tau, config.collision) = (Some(0.5001), Collision::Bgk);
    config.sides.y_max = Some(Side::Velocity(vec![0.3, 0.0]));
    let density = |flow: &Lbm, cell| {
        let mut value = [0.0];
        flow.read_row(1, Region::single(cell), &mut value);
        value[0]
    };
    let (step, [x, y, _]) = after(&config, 0, 1, serial(), |flow| {
        loop {
            let mut cells = flow.grid().chunk().cells.indices();
            match cells.find(|&cell| (density(flow, cell) - 1.0).abs() >= 1.0) {
                Some(cell) => return Ok((flow.step(), cell)),
                None => flow.advance(1)?,
            }
        }
    })
    .unwrap();
    for (ranks, steps) in [(1, step), (1, 2000), (3, step + 1), (6, 2000)] {
        let error =
            after(&config, steps, ranks, serial(), |flow| flow.diagnose()).unwrap_err().to_string();
        assert!(
            error.contains(&format!("at step {step}: the density in cell [{x}, {y}]")),
            "{error}"
        );
    }
}

#[test]
fn bgk_measures_permeability_at_its_one_right_tau_and_warns_at_others() {
    let mut cell = darcy(&[16; 3], Solid::from(Sphere::new(&[8.0; 3], 8.0)));
    cell.collision = Collision::Bgk;
    assert_near(measure(&cell, 3001, "permeability_cells2"), 0.583_472, 1e-4);
    let warnings = |cell: &LbmConfig| {
        after(cell, 0, 1, serial(), |flow| Ok(flow.description().warnings.concat())).unwrap()
    };
    assert_eq!(warnings(&cell), "");
    cell.tau = Some(0.6);
    assert!(warnings(&cell).contains("the permeability is biased"));
}

#[test]
fn pressure_balances_a_force_too_weak_to_show_in_the_density() {
    let mut config = LbmConfig::new(&[2, 8]);
    (config.sides, config.tau, config.force) =
        (Sides::along(&[Axis::X], Side::Periodic), Some(1.0), Some(vec![0.0, 1e-18]));
    let pressure_at = |y| {
        after(&config, 2000, 1, serial(), |flow| {
            let mut value = [0.0];
            flow.read_row(2, Region::single([0, y, 0]), &mut value);
            Ok(value[0])
        })
    };
    assert_near(pressure_at(6).unwrap() - pressure_at(2).unwrap(), 4e-18, 1e-9);
}

#[test]
fn a_force_that_nothing_resists_is_named_as_the_cause() {
    let mut config = LbmConfig::new(&[4, 4]);
    (config.sides, config.tau) = (Sides::along(&[Axis::X, Axis::Y], Side::Periodic), Some(1.0));
    config.force = Some(vec![1e-3, 0.0]);
    let error = after(&config, 600, 1, serial(), |flow| flow.diagnose()).unwrap_err();
    assert!(error.to_string().contains("add a wall or a solid"), "{error}");
}
