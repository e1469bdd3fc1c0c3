//! Inlets whose speed changes, under default settings.

use std::f64::consts::TAU;

use haloflux_run::Solver;

use crate::*;

/// Sound travels at 1.
const GAS: &str = "gas = { dynamic_viscosity = 1e-4, gas_constant = 1 }\ninitial.density = 1.4\ninitial.pressure = 1";
const DUCT: &str = "cells = [50]\nsize = [1]\nsides = { x_min = 'inlet', x_max = 'outlet' }";

/// The most by which the speed at the low end of x is off the `wanted` one, which is in y and t.
/// First from the time `settled` on, and then the most by which it is ever too fast.
fn misses(keys: &str, settled: f64, wanted: impl Fn(f64, f64) -> f64 + Sync) -> [f64; 2] {
    let case = config(&format!("{GAS}\n{keys}"));
    let run = with_flow(&case, |flow| {
        let (places, mut off, mut over) = (positions(flow), 0.0, 0.0_f64);
        while flow.status().steps_left != Some(0) {
            flow.advance(3)?;
            let inlet = field(flow, "velocity", 0).into_iter().zip(&places).step_by(case.cells[0]);
            for miss in inlet.map(|(speed, at)| speed - wanted(at[1], flow.time())) {
                over = over.max(miss);
                off = largest([off, if flow.time() >= settled { miss } else { 0.0 }]);
            }
        }
        Ok([off, over])
    });
    run.unwrap()
}

#[test]
fn a_step_and_a_sine_are_followed_with_no_lag() {
    let step = "end_time = 150\ninitial.velocity = [0.05]\ninlet.velocity = ['0.075 + 0.025 * tanh(t - 5)']";
    let [off, _] = misses(&format!("{DUCT}\n{step}"), 1.0, |_, t| 0.075 + 0.025 * (t - 5.0).tanh());
    assert!(off < 1e-6, "{off}");
    for period in [1.0, 7.0, 40.0] {
        let sine = format!(
            "end_time = 80\ninitial.velocity = [0.05]\ninlet.velocity = ['0.05 + 0.01 * sin(2*pi*t/{period})']"
        );
        let [off, _] =
            misses(&format!("{DUCT}\n{sine}"), 0.0, |_, t| 0.05 + 0.01 * (TAU * t / period).sin());
        assert!(off < 1e-5, "{period}: {off}");
    }
}

#[test]
fn gas_at_rest_is_brought_to_speed_within_a_crossing_or_two_and_never_beyond() {
    let open = "x_min = 'inlet', x_max = 'outlet', y = 'outlet'";
    for (keys, speed, settled) in [
        (format!("{DUCT}\ninlet.velocity = [0.1]"), 0.1, 1.0),
        (format!("{DUCT}\ninlet.velocity = [0.5]"), 0.5, 2.0),
        (
            format!(
                "cells = [24, 12]\nsize = [1, 0.4]\nsides = {{ {open} }}\ninlet.velocity = [0.1, 0]"
            ),
            0.1,
            2.0,
        ),
        (
            format!(
                "cells = [12, 10, 10]\nsize = [1, 1, 1]\nsides = {{ {open}, z = 'outlet' }}\ninlet.velocity = [0.1, 0, 0]"
            ),
            0.1,
            3.0,
        ),
    ] {
        let [off, over] = misses(&format!("end_time = 25\n{keys}"), settled, |_, _| speed);
        assert!(off < 1e-3 * speed && over < 1e-3 * speed, "{keys}: {off}, {over}");
    }
}

#[test]
fn a_jump_in_the_formula_is_followed_even_if_a_step_lands_on_it() {
    let keys = "end_time = 30\ntime_step = 0.015625\ninitial.velocity = [0.05]\ninlet.velocity = ['if(t > 2, 0.1, 0.05)']";
    let [off, over] =
        misses(&format!("{DUCT}\n{keys}"), 3.0, |_, t| if t > 2.0 { 0.1 } else { 0.05 });
    assert!(off < 1e-5 && over < 1e-5, "{off}, {over}");
}

#[test]
fn a_pulsing_slot_is_followed_at_every_point() {
    let keys = "cells = [24, 24]\nsize = [1, 1]\nend_time = 20\nsides = { x_min = 'inlet', x_max = 'outlet', y = 'outlet' }\n\
                initial.velocity = [0.1, 0]\ninlet.velocity = ['0.1 + 0.03 * sin(t) * exp(-((y - 0.5) / 0.2)^2)', 0]";
    let [off, _] =
        misses(keys, 0.0, |y, t| 0.1 + 0.03 * t.sin() * (-((y - 0.5) / 0.2).powi(2)).exp());
    assert!(off < 3e-5, "{off}");
}

#[test]
fn the_pressure_and_the_flux_of_mass_settle_after_a_start_from_rest() {
    let case = config(&format!("{GAS}\n{DUCT}\nend_time = 70\ninlet.velocity = [0.1]"));
    let fields = with_flow(&case, |flow| {
        flow.advance(u64::MAX).map(|()| ["density", "velocity"].map(|name| field(flow, name, 0)))
    });
    let [density, speed] = fields.unwrap();
    let error = largest(density.iter().zip(speed).map(|(density, speed)| density * speed - 0.14));
    assert!(error < 1e-5, "{error}");
}

#[test]
fn sound_leaves_by_an_inlet_that_has_yet_to_change() {
    let bump = "1e-3 * exp(-((x - 0.5) / 0.06)^2)";
    let case = config(&format!(
        "cells = [100]\nsize = [1]\nsides = {{ x_min = 'inlet', x_max = 'outlet' }}\nend_time = 1.1\ngas.dynamic_viscosity = 0\n\
         initial = {{ velocity = ['0.3 - {bump}'], pressure = '1/1.4 + {bump}', density = '1 + {bump}' }}\n\
         inlet.velocity = ['0.35 + 0.05 * tanh(t - 20)']"
    ));
    let pressures =
        with_flow(&case, |flow| flow.advance(u64::MAX).map(|()| field(flow, "pressure", 0)));
    let echo = 1e3 * largest(pressures.unwrap().into_iter().map(|pressure| pressure - 1.0 / 1.4));
    assert!(echo < 0.02, "{echo}");
}
