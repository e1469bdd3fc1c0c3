use crate::heat::{assert_near, results};

/// A channel through which the fluid takes 4 s.
fn channel(walls: &str, rest: &str) -> String {
    format!(
        "mesh.box = {{ cells = [48, 8], size = [4, 1], jitter = 0.1 }}
        boundaries = {{ x_min.inlet.flow_rate = 1, x_max.outlet = {{}}, y_min = '{walls}', y_max = '{walls}' }}
        fem.viscosity = 0.1
        {rest}"
    )
}

#[test]
fn a_tracer_decays_on_its_way() {
    let dye =
        "fem.tracers.dye = { diffusivity = 0, decay = 0.25, boundaries.x_min.concentration = 1 }";
    let results = results(&channel("slip", dye));
    assert_near(&results, "x_max.dye", (-1.0f64).exp(), 3e-4);
    assert_near(&results, "dye_imbalance", 0.0, 1e-6);
}

#[test]
fn a_step_a_pulse_and_a_washout_all_give_the_volume_over_the_flow() {
    let rest = "fem.frozen_flow = true
        fem.time_step = 0.2
        fem.end_time = 24
        fem.tracers.rise = { diffusivity = 0.01, boundaries.x_min.concentration = 1 }
        fem.tracers.pulse = { diffusivity = 0.01, boundaries.x_min.concentration = 'exp(-(t - 3)^2)' }
        fem.tracers.wash = { diffusivity = 0.01, initial = 1 }";
    let results = results(&channel("wall", rest));
    for tracer in ["rise", "pulse", "wash"] {
        assert_near(&results, &format!("x_max.{tracer}_residence_time"), 4.0, 0.02);
    }
}

#[test]
fn a_sharp_edge_converges_and_stays_within_its_bounds() {
    let results = results(
        "mesh.box = { cells = [32, 32], jitter = 0.2 }
        fem.viscosity = 1
        [fem.tracers.dye]
        diffusivity = 1e-9
        boundaries = { x_min.concentration = 1, y_min.concentration = 0 }
        [boundaries]
        x_min.inlet.velocity = [1, 0.5]
        y_min.inlet.velocity = [1, 0.5]
        x_max.outlet = {}
        y_max.outlet = {}",
    );
    assert_near(&results, "dye_min", 0.0, 1e-4);
    assert_near(&results, "dye_max", 1.0, 1e-4);
    assert_near(&results, "dye_amount", 0.75, 0.01);
}
