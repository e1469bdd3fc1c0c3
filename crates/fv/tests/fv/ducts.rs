//! Inlets, outlets and heated walls, and flows in time.

use super::*;

const CHANNEL: &str = "
    flow = { mach = 0.02, reynolds = 20 }
    mesh.box = { cells = [48, 24], size = [8, 1] }
    boundaries = { x_min.inlet = {}, x_max.outlet = {}, y_min = 'wall', y_max = 'wall' }";

#[test]
fn a_reservoir_gives_the_isentropic_flow() {
    let case = "flow.mach = 0.3
        mesh.box = { cells = [20, 4], size = [5, 1] }
        [boundaries]
        x_min.inlet = { total_pressure = 1.5, total_temperature = 1.3 }
        x_max.outlet.pressure = 1.1
        y_min = 'slip'
        y_max = 'slip'";
    let results = results(&[case], 100);
    let temperature = 1.3 * (1.1_f64 / 1.5).powf(1.0 / 3.5);
    let flow = 1.1 / temperature * (5.0 * (1.3 - temperature)).sqrt() / 0.3;
    assert_near(results["x_max.mass_flow"], flow, 1e-6);
    assert_near(results["x_min.mass_flow"], -flow, 1e-6);
    assert_near(results["x_max.total_pressure"], 1.5, 1e-6);
    assert_near(results["x_max.total_temperature"], 1.3, 1e-6);
}

#[test]
fn a_given_flow_takes_poiseuilles_drop_of_pressure() {
    let drop = |length: u32| {
        let case = format!(
            "mesh.box = {{ cells = [{}, 24], size = [{length}, 1] }}\nboundaries.x_max.outlet.mass_flow = 0.8",
            6 * length
        );
        let results = results(&[CHANNEL, &case], 150);
        assert_near(results["x_max.mass_flow"], 0.8, 1e-5);
        results["x_min.pressure"] - results["x_max.pressure"]
    };
    // The ends cost the same in both.
    let gradient = (drop(8) - drop(4)) / 4.0 / (1.4 * 0.02 * 0.02);
    assert_near(gradient, 12.0 * 0.8 / 20.0, 0.01);
}

#[test]
fn a_choked_duct_says_what_it_can_carry() {
    let case = "flow.mach = 0.3
        mesh.box = { cells = [12, 3], size = [4, 1] }
        boundaries = { x_min.inlet = {}, x_max.outlet.mass_flow = 3, y_min = 'slip', y_max = 'slip' }";
    let convergence =
        alone(&config(&[case]), |flow| flow.advance(200).map(|()| flow.status().convergence));
    let Some(Convergence::Short { account, .. }) = convergence.unwrap() else {
        panic!("it converged")
    };
    // At Mach 0.3 the area is 2.035 times the critical one.
    assert!(account.contains("mass_flow") && account.contains("2.03"), "{account}");
}

#[test]
fn heat_crosses_a_channel_by_fouriers_law() {
    let walls = "boundaries = { y_min = { isothermal.temperature = 1.01 }, y_max = { isothermal.temperature = 0.99 } }";
    let flow = |length: u32| {
        let mesh = format!("mesh.box = {{ cells = [{}, 12], size = [{length}, 1] }}", 3 * length);
        let held = "boundaries.x_max.outlet.mass_flow = 0.5";
        let results = results(&[CHANNEL, walls, &mesh, held], 150);
        0.5 * (results["y_min.heat_flow"] - results["y_max.heat_flow"])
    };
    assert_near((flow(12) - flow(8)) / 4.0, 0.02 / (20.0 * 0.72), 0.005);
}

/// A shear wave between slip walls, whose ends are given, dies away as exp(−π² t / Re).
#[test]
fn steps_in_time_are_of_the_second_order() {
    let speed = |steps: u32| {
        let wave = "velocity = ['1 + 0.1 * cos(pi * y) * exp(-pi^2 * t / 10)', '0']";
        let case = format!(
            "flow = {{ mach = 0.1, reynolds = 10 }}
             mesh.box = {{ cells = [16, 24], size = [16, 1] }}
             fv = {{ time_step = {:?}, initial.{wave} }}
             boundaries = {{ x_min.farfield.{wave}, x_max.farfield.{wave}, y_min = 'slip', y_max = 'slip' }}",
            1.0 / f64::from(steps)
        );
        let speed = alone(&config(&[&case]), |flow| {
            flow.advance(steps.into())?;
            let at =
                |y: f64| flow.nodes().find(|node| node.point == [8.0, y, 0.0]).unwrap().velocity[0];
            Ok(0.5 * (at(0.0) - at(1.0)))
        });
        speed.unwrap()
    };
    let [coarse, middle, fine] = [8, 16, 32].map(speed);
    let order = ((coarse - middle) / (middle - fine)).log2();
    assert!((1.8..2.4).contains(&order), "{order}: {coarse} {middle} {fine}");
    assert_near(fine, 0.1 * (-std::f64::consts::PI.powi(2) / 10.0).exp(), 0.005);
}
