//! Curved walls, and what is measured of bodies and of the flow round them.

use std::f64::consts::{PI, TAU};

use haloflux_run::Solver;

use crate::{after, assert_near, case, field, measure, serial};

fn array(keys: &str, body: &str) -> haloflux_lbm::LbmConfig {
    case(&format!(
        "cells = [14, 12, 12]\nsides.x = 'periodic'\nsides.y = 'periodic'\nsides.z = 'periodic'\nforce = [1e-9, 0, 0]\ncurved_walls = 'interpolated'\n{keys}\nsolids = [{{ name = 'b', {body} }}]"
    ))
}

#[test]
fn the_force_on_a_body_balances_the_drive_and_its_torque_follows_the_pivot() {
    let ball = |pivot: &str| {
        array("tau = 1", &format!("sphere = {{ center = [1, 6, 6], radius = 4.2 }}{pivot}"))
    };
    let (results, cells) = after(&ball(""), 2000, 2, serial(), |flow| {
        Ok((flow.diagnose()?, flow.description().updates_per_step))
    })
    .unwrap();
    let force = results.get("force_x").unwrap();
    assert_near(force, 1e-9 * cells as f64, 1e-6);
    assert!(results.get("torque_z").unwrap().abs() < 1e-9 * force);
    assert_near(measure(&ball(", pivot = [1, 7, 6]"), 2000, "torque_z"), force, 1e-9);
}

#[test]
fn a_duct_that_touches_its_domain_has_the_flow_and_the_force_of_one_with_room() {
    for shape in [
        "cylinder = { center = [0.05, 0.05, 0.01], radius = 0.05, length = 0.02 }",
        "box = { min = [0, 0, 0], max = [0.1, 0.074, 0.02] }",
    ] {
        let run = |domain: &str| {
            let duct = case(&format!(
                "{domain}\ncell_size = 0.01\nviscosity = 0.1\ntau = 1\nsides.z = 'periodic'\nforce = [0, 0, 3]
                 solids = [{{ name = 'duct', flow = 'inside', {shape} }}]"
            ));
            after(&duct, 1500, 2, serial(), |flow| {
                Ok((flow.diagnose()?, flow.description().updates_per_step))
            })
            .unwrap()
        };
        let ((tight, cells), (roomy, _)) =
            (run(""), run("size = [0.14, 0.14, 0.02]\norigin = [-0.02, -0.02, 0]"));
        assert_near(tight.get("force_z").unwrap(), 3.0 * cells as f64 * 1e-6, 1e-6);
        assert_near(
            tight.get("mean_velocity_z").unwrap(),
            roomy.get("mean_velocity_z").unwrap(),
            1e-5,
        );
    }
}

#[test]
fn a_cylinder_in_shear_has_the_torque_of_theory_in_si_units() {
    let shear = case(
        "size = [0.16, 0.16]\nsides.x = 'periodic'\nviscosity = 0.1\ndensity = 800\nresolution = 8\ntau = 2
         sides.y_min.velocity = [-0.0008, 0]\nsides.y_max.velocity = [0.0008, 0]\ninitial.velocity = ['0.01 * (y - 0.08)', 0]
         solids = [{ name = 'rod', cylinder = { center = [0.08, 0.08], radius = 0.008 } }]",
    );
    // The walls and the neighbours add a few per cent.
    assert_near(measure(&shear, 4000, "torque_z"), -TAU * 80.0 * 0.008 * 0.008 * 0.01, 0.05);
}

#[test]
fn curved_walls_give_one_permeability_for_any_tau() {
    let at = |tau: f64| {
        measure(
            &array(&format!("tau = {tau}"), "sphere = { center = [7.3, 6.1, 5.8], radius = 5.6 }"),
            4000,
            "permeability_cells2",
        )
    };
    assert_near(at(0.6), at(1.0), 1e-3);
    assert_near(at(2.0), at(1.0), 1e-3);
}

#[test]
fn a_closed_domain_with_curved_walls_keeps_its_mass() {
    let cavity = case(
        "cells = [24, 24]\ntau = 0.6\nsides.y_max.velocity = [0.1, 0]\ncurved_walls = 'interpolated'
         solids = [{ box = { min = [8, 14], max = [15, 18] }, rotation = [25] }]",
    );
    assert_near(measure(&cavity, 20_000, "mean_density"), 1.0, 1e-9);
}

#[test]
fn the_frontal_area_is_that_of_the_shadow_within_the_domain() {
    let area = |direction: &str, solids: &str| {
        let config = case(&format!(
            "cells = [20, 20, 10]\ntau = 1\nforces.drag = {direction}\nsolids = [{solids}]"
        ));
        after(&config, 0, 2, serial(), |flow| {
            Ok(flow.description().constants.get("reference_area").unwrap())
        })
        .unwrap()
    };
    let (along_x, ball) =
        ("[1, 0, 0]", "{ name = 'a', sphere = { center = [9, 9, 5], radius = 3 } }");
    let cube = |keys: &str| {
        format!(
            "{{ name = 'a', box = {{ min = [0, 0, 0], max = [2, 2, 2] }}, scale = 2, position = [9, 9, 5]{keys} }}"
        )
    };
    assert_eq!(area(along_x, ball), 9.0 * PI);
    assert_eq!(
        area(along_x, "{ name = 'a', cylinder = { center = [9, 9, 0], radius = 2 } }"),
        40.0
    );
    assert_eq!(area(along_x, &cube(", area = 7")), 7.0);
    assert_near(area(along_x, &cube(", rotation = [0, 0, 45]")), 16.0 * 2_f64.sqrt(), 1e-3);
    assert_near(area("[1, 1, 1]", &cube("")), 16.0 * 3_f64.sqrt(), 1e-3);
    assert_near(area(along_x, &ball.replace("5]", "0]")), 4.5 * PI, 1e-3);
    assert_near(area(along_x, &format!("{ball}, {}", ball.replace("[9,", "[15,"))), 9.0 * PI, 1e-3);
}

#[test]
fn vorticity_and_q_are_those_of_the_vortices_on_any_ranks() {
    let vortices = case(
        "size = [2, 2]\ncell_size = 0.03125\nsides.x = 'periodic'\nsides.y = 'periodic'\nviscosity = 0.01\ninitial.taylor_green = 3",
    );
    let at = |ranks| {
        after(&vortices, 0, ranks, serial(), |flow| {
            flow.prepare_fields()?;
            Ok((
                [field(flow, "vorticity"), field(flow, "q_criterion")],
                haloflux_io::GridFields::grid(flow).chunk().cells,
            ))
        })
        .unwrap()
    };
    for ranks in [1, 6] {
        let ([vorticity, q], cells) = at(ranks);
        for (nth, cell) in cells.indices().enumerate() {
            let [x, y] = [0, 1].map(|axis| PI * (cell[axis] as f64 + 0.5) / 32.0);
            let (spin, stretch) = (3.0 * PI * x.sin() * y.sin(), 3.0 * PI * x.cos() * y.cos());
            assert!(
                (vorticity[nth] - 2.0 * spin).abs() < 0.04
                    && (q[nth] - spin * spin + stretch * stretch).abs() < 0.4,
                "{cell:?}"
            );
        }
    }
}

#[test]
fn averages_are_those_of_the_sampled_steps() {
    let config = case(
        "cells = [9, 7]\ntau = 0.7\nsides.y_max.velocity = [0.1, 0]\naverages = { from = 4, every = 3 }",
    );
    let [samples, [mean, rms]] = after(&config, 3, 1, serial(), |flow| {
        let mut sample = || flow.advance(3).map(|()| field(flow, "velocity"));
        let samples = [sample()?, sample()?];
        flow.advance(2)?;
        Ok([samples, [field(flow, "velocity_mean"), field(flow, "velocity_rms")]])
    })
    .unwrap();
    for (nth, (one, other)) in samples[0].iter().zip(&samples[1]).enumerate() {
        assert!(
            (mean[nth] - 0.5 * (one + other)).abs() < 1e-16
                && (rms[nth] - 0.5 * (one - other).abs()).abs() < 1e-9
        );
    }
    assert!(rms.iter().any(|&rms| rms > 1e-3));
}
