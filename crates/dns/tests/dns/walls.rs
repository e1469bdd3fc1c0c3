//! Walls and body forces, on flows with known answers.

use std::f64::consts::PI;

use crate::*;

/// A gas of density 1, in which sound travels at about 5.
fn gas(viscosity: f64) -> String {
    format!(
        "gas = {{ dynamic_viscosity = {viscosity}, gas_constant = 20 }}\ninitial = {{ density = 1, temperature = 1 }}\n"
    )
}

/// Runs a case to its end, and then `read`.
fn after<R: Send>(case: &str, read: impl Fn(&mut Dns) -> R + Sync) -> R {
    with_flow(&config(case), |flow| flow.advance(u64::MAX).map(|()| read(flow))).unwrap()
}

fn column(flow: &mut Dns, name: &str) -> Vec<f64> {
    flow.profiles().unwrap().into_iter().find(|column| column.0 == name).unwrap().1
}

#[track_caller]
fn assert_near(ours: f64, right: f64, tolerance: f64) {
    assert!((ours / right - 1.0).abs() <= tolerance, "{ours} is not {right}");
}

#[test]
fn a_force_or_a_held_flow_gives_poiseuilles_profile_across_any_axis() {
    for (grid, along, across) in [
        (
            "cells = [4, 16]\nsize = [1, 2]\nsides.y.wall.temperature = 1\nforce = [0.3, 0]",
            "x",
            "y",
        ),
        (
            "cells = [24, 4]\nsize = [2, 1]\nsides.x.wall.temperature = 1\nstretch.x.ratio = 2\nbulk_velocity = [0, 0.2]",
            "y",
            "x",
        ),
        (
            "cells = [4, 4, 12]\nsize = [1, 1, 2]\nsides.z.wall.temperature = 1\ngravity = [0, 0.3, 0]",
            "y",
            "z",
        ),
    ] {
        after(&format!("{grid}\nend_time = 12\n{}", gas(0.5)), |flow| {
            let (heights, speeds) =
                (column(flow, across), column(flow, &format!("velocity_{along}")));
            heights.iter().zip(speeds).for_each(|(y, u)| assert_near(u, 0.3 * y * (2.0 - y), 2e-3));
            assert_near(measure(flow, &format!("{across}_max.shear_{along}")), 0.3, 2e-3);
            assert_near(measure(flow, &format!("bulk_velocity_{along}")), 0.2, 4e-3);
            // The walls take out the force's work, and the Reynolds number is on half the gap.
            assert_near(measure(flow, "wall_heat_flux"), -0.06, 1e-2);
            assert_near(measure(flow, "re_tau"), 0.3_f64.sqrt() / 0.5, 2e-3);
            let (distances, speeds) = (column(flow, "y_plus"), column(flow, "u_plus"));
            let reynolds = measure(flow, "re_tau");
            distances
                .iter()
                .zip(speeds)
                .for_each(|(y, u)| assert_near(u, y * (1.0 - 0.5 * y / reynolds), 3e-3));
        });
    }
}

#[test]
fn couette_flow_heats_an_adiabatic_wall_to_its_recovery_temperature() {
    let case = "cells = [4, 12]\nsize = [1, 1]\nend_time = 12\nsides = { y_min.wall = {}, y_max.wall = { temperature = 1, velocity = [6, 0] } }\n";
    after(&format!("{case}{}", gas(0.6)), |flow| {
        for ((y, u), temperature) in column(flow, "y")
            .into_iter()
            .zip(column(flow, "velocity_x"))
            .zip(column(flow, "temperature"))
        {
            assert_near(u, 6.0 * y, 1e-6);
            assert_near(temperature, 1.0 + 0.72 * 36.0 / 140.0 * (1.0 - y * y), 1e-6);
        }
        assert_near(measure(flow, "y_max.heat_flux"), -0.6 * 36.0, 1e-5);
    });
}

#[test]
fn a_wall_that_oscillates_drags_stokes_layer() {
    let case = "cells = [4, 40]\nsize = [1, 1]\nend_time = 8.125\nstretch.y.ratio = 3\nsides = { y_min.wall.velocity = ['0.1 * sin(2*pi*t)', 0], y_max.slip = {} }\n";
    let shear = after(&format!("{case}{}", gas(0.02)), |flow| measure(flow, "y_min.shear_x"));
    assert_near(shear, -0.1 * (0.02 * 2.0 * PI).sqrt(), 2e-3);
}

#[test]
fn slip_walls_are_mirrors() {
    let vortices = |grid: &str| {
        let case = format!(
            "{grid}\nend_time = 2\ntime_step = 0.02\nfilter.every = 0\ngas = {{ dynamic_viscosity = 0.02, power_law = {{ temperature = 1, exponent = 0.7 }}, gas_constant = 3 }}\n\
             initial = {{ velocity = ['sin(x) * cos(y)', '-cos(x) * sin(y)'], density = 1, temperature = '1 + 0.1 * cos(x)' }}"
        );
        after(&case, |flow| ["kinetic_energy", "max_temperature"].map(|name| measure(flow, name)))
    };
    let whole = vortices(&format!("cells = [24, 24]\nsize = [{0:?}, {0:?}]", 2.0 * PI));
    let quarter = vortices(&format!(
        "cells = [12, 12]\nsize = [{PI:?}, {PI:?}]\nsides = {{ x.slip = {{}}, y.slip = {{}} }}"
    ));
    (0..2).for_each(|nth| assert_near(quarter[nth], whole[nth], 1e-12));
}

#[test]
fn a_closed_box_keeps_its_mass_to_rounding_on_stretched_grids() {
    let case = "cells = [14, 21]\nsize = [1, 1]\nstretch = { x = { ratio = 1.8, center = 0.3 }, y.ratio = 3 }\ngravity = [0.5, -2]\nfilter.every = 1\n\
                sides = { x_min.slip.temperature = 0.8, x_max.wall = {}, y_min.wall.temperature = '1.3 + 0.1 * x', y_max.wall.velocity = ['8 * x * (1 - x)', 0] }\n";
    with_flow(&config(&format!("{case}{}", gas(0.01))), |flow| {
        assert_near(measure(flow, "mass"), 1.0, 1e-15);
        flow.advance(3000)?;
        assert_near(measure(flow, "mass"), 1.0, 1e-14);
        assert!(measure(flow, "kinetic_energy") > 0.01);
        Ok(())
    })
    .unwrap();
}

#[test]
fn walls_feed_no_sound_even_without_a_filter_or_much_viscosity() {
    for sides in ["x.slip = {}, y.slip = {}", "x.wall = {}, y.wall.temperature = 1"] {
        let case = format!(
            "cells = [12, 20]\nsize = [1, 1]\nend_time = 100\nfilter.every = 0\nstretch.y.ratio = 2\nsides = {{ {sides} }}\n\
             gas = {{ dynamic_viscosity = 1e-8, gas_constant = 1 }}\ninitial = {{ density = 1, temperature = 1, velocity = ['1e-6 * sin(90 * x * y)', '1e-6 * cos(70 * x * y)'] }}"
        );
        let energy = after(&case, |flow| measure(flow, "kinetic_energy"));
        assert!((1e-13..5.5e-13).contains(&energy), "{sides}: {energy}");
    }
}

#[test]
fn an_atmosphere_stays_at_rest_between_walls() {
    let case = "cells = [24]\nsize = [3000]\nend_time = 200\nsides.x.slip = {}\ngravity = [-9.81]\ngas.dynamic_viscosity = 0\n\
                initial = { temperature = 300, pressure = '1e5 * exp(-9.81 * x / 287.05 / 300)' }";
    assert!(after(case, |flow| largest(field(flow, "velocity", 0))) < 1e-4);
}

#[test]
fn a_force_may_vary_in_space_and_time() {
    // Both are the same force, but only the first is a product of a place's and a time's.
    for force in ["0.1 * sin(y) * cos(t)", "0.05 * (sin(y + t) + sin(y - t))"] {
        let case = format!(
            "cells = [4, 16]\nsize = [1, {:?}]\nend_time = 1\nforce = ['{force}', 0]\n{}",
            2.0 * PI,
            gas(0.0)
        );
        let energy = after(&case, |flow| measure(flow, "kinetic_energy"));
        assert_near(energy, 0.25 * (0.1 * 1.0_f64.sin()).powi(2), 1e-6);
    }
}

#[test]
fn an_outlet_lets_the_profile_that_walls_make_leave() {
    let case = "cells = [40, 14]\nsize = [3, 1]\nend_time = 12\nsides = { y.wall = {}, x_min = 'inlet', x_max = 'outlet' }\n\
                gas = { dynamic_viscosity = 0.05, gas_constant = 100 }\ninitial = { density = 1, temperature = 1, velocity = [1, 0] }";
    let speeds = after(case, |flow| field(flow, "velocity", 0));
    let outlet = Vec::from_iter(speeds.into_iter().skip(39).step_by(40));
    let mean = outlet.iter().sum::<f64>() / 14.0;
    for (nth, speed) in (0..).zip(outlet) {
        let y = (f64::from(nth) + 0.5) / 14.0;
        assert_near(speed, 6.0 * mean * y * (1.0 - y), 0.02);
    }
}

/// A plate along y = 0, between an inlet and two outlets.
fn plate(grid: &str, velocity: [&str; 2]) -> String {
    format!(
        "{grid}\nsides = {{ y_min.wall = {{}}, y_max = 'outlet', x_min = 'inlet', x_max = 'outlet' }}\n\
         gas = {{ dynamic_viscosity = 5e-4, gas_constant = 10 }}\ninitial = {{ density = 1, temperature = 1, velocity = {velocity:?} }}"
    )
}

#[test]
fn a_boundary_layer_grows_as_blasius_has_it() {
    // Fits to Blasius's two velocities, one length behind the leading edge. The first is Savaş's.
    let velocity = ["tanh((14.85 * y)^(5/3))^0.6", "0.01924 * (1 - exp(-193 * y^2 - 1e4 * y^4))"];
    let case = plate("cells = [40, 40]\nsize = [2, 0.4]\norigin = [1, 0]\nend_time = 40", velocity);
    let speeds = after(&case, |flow| field(flow, "velocity", 0));
    for nth in [5_u8, 10, 20, 30, 38] {
        let x = 1.025 + 0.05 * f64::from(nth);
        assert_near(speeds[usize::from(nth)], 0.332 * 0.005 / (5e-4 * x).sqrt(), 0.03);
    }
}

#[test]
fn a_uniform_inflow_beside_a_wall_settles_in_every_corner() {
    let case = plate(
        "cells = [24, 24]\nsize = [0.5, 0.1]\nstretch.y.ratio = 3\nend_time = 20",
        ["1", "0"],
    );
    let [along, up, pressures] = after(&case, |flow| {
        [field(flow, "velocity", 0), field(flow, "velocity", 1), field(flow, "pressure", 0)]
    });
    let last = up.len() - 1;
    assert_near(up[last], up[last - 1], 0.1);
    assert_near(along[0], 1.0, 0.01);
    assert!(pressures[0] < 12.0, "{}", pressures[0]);
}

#[test]
fn a_supersonic_inlet_keeps_its_temperature_in_a_boundary_layer() {
    let case = plate(
        "cells = [16, 32]\nsize = [0.1, 0.04]\nend_time = 0.1\nfilter.every = 0",
        ["7.5 * tanh(y / 0.005)", "0"],
    );
    let temperatures = after(&case, |flow| field(flow, "temperature", 0));
    // The first two points are subsonic. A filter would smooth the others across the layer.
    temperatures.into_iter().step_by(16).skip(2).for_each(|ours| assert_near(ours, 1.0, 1e-4));
}

#[test]
fn profiles_hold_the_stresses_of_a_plane_and_of_its_history() {
    let case = "cells = [8, 10, 6]\nsize = [1, 1, 1]\nsides.y.wall = {}\ngas = { dynamic_viscosity = 0.01, gas_constant = 20 }\n\
                initial = { density = 2, temperature = 1, velocity = ['3 * y + 0.4 * sin(2*pi*x)', '-0.2 * sin(2*pi*x)', '0.1 * cos(2*pi*z)'] }";
    with_flow(&config(case), |flow| {
        for (name, right) in [("xx", 0.08), ("xy", -0.04), ("yy", 0.02), ("zz", 0.005)] {
            assert_near(column(flow, &format!("velocity_covariance_{name}"))[3], right, 1e-13);
        }
        assert_near(column(flow, "uv_plus")[3], 2.0 * -0.04 / 0.03, 1e-12);
        Ok(())
    })
    .unwrap();

    // A force swings all the gas to and fro, so it has a variance only in time.
    let case = "cells = [4, 10]\nsize = [1, 1]\nend_time = 1\naverages.every = 1\ntime_step = 0.005\nsides.y.slip = {}\nforce = ['2 * pi * cos(2*pi*t)', 0]\n";
    let variance =
        after(&format!("{case}{}", gas(0.0)), |flow| column(flow, "velocity_covariance_xx")[4]);
    assert_near(variance, 0.5, 1e-6);
}

#[test]
fn a_wall_that_is_not_resolved_gets_a_warning() {
    let case = "cells = [4, 16]\nsize = [1, 2]\nend_time = 0.1\nsides.y.wall = {}\nbulk_velocity = [1, 0]\n";
    let warnings = |viscosity| {
        after(&format!("{case}{}", gas(viscosity)), |flow| {
            flow.diagnose().map(|_| flow.hooks().warnings()).unwrap()
        })
    };
    assert!(warnings(1e-4)[0].contains("wall units from y_min"));
    assert_eq!(warnings(0.1), [""; 0]);
}
