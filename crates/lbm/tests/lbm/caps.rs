//! Inlets and outlets on the caps of solids.

use std::f64::consts::FRAC_PI_4;

use crate::{assert_near, results};

/// A duct that is 1 wide and 3 long, and is turned by 35° about z. `first` is the opening at its start.
pub fn duct(shape: &str, first: &str, keys: &str) -> String {
    let [x, y] = [f64::cos, f64::sin].map(|of| 1.5 * of(35_f64.to_radians()));
    let (rotation, z) = if keys.contains("origin") { ("35", "") } else { ("0, 0, 35", ", 0") };
    format!(
        "{keys}\nsolids = [{{ flow = 'inside', rotation = [{rotation}], {shape} }}]
        openings.start = {{ at = [-{x}, -{y}{z}], {first} }}\nopenings.end = {{ at = [{x}, {y}{z}], outlet.pressure = 0 }}"
    )
}

pub const PIPE: &str = "cylinder = { center = [0, 0, 0], radius = 0.5, axis = 'x', length = 3 }";

#[test]
fn a_slanted_pipe_has_poiseuilles_drop_whatever_drives_it() {
    let keys = "viscosity = 0.5\nspeed = 1\nresolution = 12\nend_time = 4";
    let fed = results(&duct(
        PIPE,
        &format!("inlet = {{ flow_rate = {FRAC_PI_4}, profile = 'parabolic' }}"),
        keys,
    ));
    assert_near(fed.get("start.outflow").unwrap(), -FRAC_PI_4, 1e-12);
    assert_near(fed.get("start.pressure").unwrap() - fed.get("end.pressure").unwrap(), 48.0, 0.02);
    assert_near(
        results(&duct(PIPE, "outlet.pressure = 48", keys)).get("end.outflow").unwrap(),
        FRAC_PI_4,
        0.02,
    );
}

/// The pressure at either end is that about half a cell inside, of 60.
#[test]
fn a_slanted_channel_has_poiseuilles_drop_under_gravity() {
    let keys = "origin = [-2, -2]\nsize = [4, 4]\nviscosity = 0.1\nresolution = 20\nend_time = 30\nforce = [0, -2]";
    let found = results(&duct(
        "box = { min = [-1.5, -0.5], max = [1.5, 0.5] }",
        "inlet = { flow_rate = 1, profile = 'parabolic' }",
        keys,
    ));
    let lift = 2.0 * 3.0 * 35_f64.to_radians().sin();
    assert_near(
        found.get("start.pressure").unwrap() - found.get("end.pressure").unwrap() - lift,
        3.6,
        0.025,
    );
    assert_near(found.get("end.outflow").unwrap(), 1.0, 1e-3);
}

/// The inlet blows along x, so it delivers only the part across its cap.
#[test]
fn a_square_cap_delivers_the_flow_of_its_true_area() {
    let (shape, keys) = (
        "box = { min = [-1.5, -0.5, -0.4], max = [1.5, 0.5, 0.4] }",
        "viscosity = 0.1\nresolution = 7\nend_time = 0.01",
    );
    for profile in ["uniform", "parabolic"] {
        let found = results(&duct(
            shape,
            &format!("inlet = {{ velocity = [1, 0, 0], ramp = 0, profile = '{profile}' }}"),
            keys,
        ));
        assert_near(found.get("start.outflow").unwrap(), -0.8 * 35_f64.to_radians().cos(), 1e-6);
    }
}
