//! Inlets and gravity.

use std::f64::consts::PI;

use haloflux_core::Error;
use haloflux_hydro::Hydro;
use haloflux_run::Solver;

use crate::{Problem, assert_close, case};

/// Runs a case to its end, and then `read`.
fn after<R: Send>(text: &str, read: impl Fn(&Hydro) -> R + Sync) -> R {
    case(text).alone(|gas| gas.advance(u64::MAX).map(|()| read(gas))).unwrap()
}

fn pressure(gas: &Hydro, cell: i64) -> f64 {
    gas.cell([cell]).map_or(f64::NAN, |[density, energy]| 0.4 * density * energy)
}

#[test]
fn a_subsonic_inlet_drives_the_shock_of_a_piston() {
    let case = "cells = [400]\nsize = [1]\nend_time = 0.4\nsides.x_max.inlet.velocity = [-0.5]\nstates = [{ density = 1, pressure = 1 }]";
    let mean = after(case, |gas| (200..300).map(|cell| pressure(gas, cell)).sum::<f64>() / 100.0);
    assert_close(mean, 1.0 + 0.5 * (0.3 + 1.49_f64.sqrt()), 1e-3);
}

#[test]
fn a_supersonic_inlet_replaces_the_gas_with_its_own() {
    let case = "cells = [50]\nsize = [1]\nend_time = 2\nstates = [{ density = 1, pressure = 1, velocity = [3] }]\n\
                sides = { x_min.inlet = { density = 2, pressure = 'if(t < 0.5, 0.5, 0.7)', velocity = [5] }, x_max = 'outlet' }";
    after(case, |gas| {
        assert_close(gas.cell([45]).unwrap()[0], 2.0, 1e-9);
        assert_close(pressure(gas, 45), 0.7, 1e-9);
        assert_close(gas.node([45]).unwrap()[0], 5.0, 1e-9);
    });
}

#[test]
fn a_light_jet_brings_in_its_own_mass_and_none_of_the_gas_round_it() {
    for (grid, velocity, inside, area) in [
        (
            "geometry = 'axisymmetric'\ncells = [20, 30]\nsize = [1, 1.5]",
            "[0, #]",
            "x < 0.2",
            PI * 0.04,
        ),
        (
            "cells = [16, 20, 16]\nsize = [1, 1.25, 1]",
            "[0, #, 0]",
            "(x < 0.25) * (abs(z - 0.5) < 0.125)",
            0.0625,
        ),
    ] {
        let velocity = velocity.replace('#', &format!("'if({inside}, 20, 0)'"));
        let text = format!(
            "{grid}\nend_time = 0.05\nstates = [{{ density = 1, pressure = 1 }}]\nsides.y_min.inlet = {{ density = 'if({inside}, 0.1, 1)', velocity = {velocity} }}"
        );
        let totals = after(&text, |gas| gas.totals().unwrap());
        assert_close(totals.mass - totals.volume, 0.1 * 20.0 * area * 0.05, 1e-3);
    }
}

#[test]
fn a_wind_from_a_small_sphere_has_its_given_mass_flow() {
    let case = "geometry = 'spherical'\ncells = [40]\nsize = [1]\norigin = [0.1]\nend_time = 0.1\n\
                sides.x_min.inlet = { density = 3, velocity = [6] }\nstates = [{ density = 1, pressure = 0.1 }]";
    let totals = after(case, |gas| gas.totals().unwrap());
    assert_close(totals.mass - totals.volume, 4.0 * PI * 0.01 * 18.0 * 0.1, 1e-10);
}

#[test]
fn nohs_implosion_is_fed_by_formulas_in_place_and_time() {
    let case = "geometry = 'spherical'\ncells = [200]\nsize = [1]\nend_time = 0.6\ngamma = 1.6666666666666667\n\
                sides.x.inlet.density = '(1 + t / x)^2'\nstates = [{ density = 1, pressure = 0, velocity = [-1] }]";
    after(case, |gas| {
        assert_close(gas.cell([150]).unwrap()[0], (1.0 + 0.6 / 0.7525_f64).powi(2), 2e-3);
        assert!(gas.cell([38]).unwrap()[0] > 45.0 && gas.cell([47]).unwrap()[0] < 16.0);
    });
}

#[test]
fn cold_gas_falls_freely_and_trades_potential_for_kinetic_energy() {
    let case = "cells = [4, 4, 4]\nsize = [1, 1, 1]\nend_time = 2\ngravity = [0, 0, -3]\nsides.z = 'periodic'\nstates = [{ density = 1, pressure = 0 }]";
    assert_close(after(case, |gas| gas.node([2, 0, 1]).unwrap()[2]), -6.0, 1e-13);

    let case = "cells = [200]\nsize = [1]\nend_time = 2\ngravity = [-1]\nstates = [{ density = 1, pressure = 1 }]";
    let totals = after(case, |gas| gas.totals().unwrap());
    let fall = 0.5 - totals.potential_energy.unwrap();
    assert_close(totals.internal_energy + totals.kinetic_energy - 2.5, fall, 0.01);
}

#[test]
fn an_atmosphere_stays_at_rest_under_a_wall_or_an_outlet() {
    for top in ["wall", "outlet"] {
        let case = format!(
            "cells = [100]\nsize = [1e4]\nend_time = 300\ngravity = [-9.81]\nsides.x_max = '{top}'\n\
             states = [{{ density = '1.2 * exp(-x / 8600)', pressure = '1.2 * 9.81 * 8600 * exp(-x / 8600)' }}]"
        );
        let fastest = after(&case, |gas| {
            (0..=100).map(|x| gas.node([x]).unwrap()[0].abs()).fold(0.0, f64::max)
        });
        assert!(fastest < 0.01, "{top}: {fastest}");
    }
}

#[test]
fn what_cannot_be_run_is_refused_with_its_key_and_its_cause() {
    let still = "states = [{ density = 1, pressure = 1 }]";
    let inlet = |keys: &str| format!("sides.y_min.inlet = {{ {keys} }}\n{still}");
    let curved = |keys: &str| format!("geometry = 'axisymmetric'\n{keys}\n{still}");
    for (text, key, cause) in [
        (format!("geometry = 'spherical'\n{still}"), "geometry", "is for 1D"),
        (curved("origin = [-1, 0]"), "origin", "radius"),
        (curved("sides.x = 'periodic'"), "sides.x", "radius"),
        (curved("sides.x_min = 'outlet'"), "sides.x_min", "radius 0"),
        (format!("gravity = [1]\n{still}"), "gravity", "each axis"),
        (
            "states = [{ density = '0.5 - y', pressure = 1 }]".into(),
            "states.0.density",
            "cell [0, 2]",
        ),
        ("states = [{ density = 1, pressure = 'log(x - 9)' }]".into(), "states.0.pressure", "NaN"),
        ("states = [{ density = 1, energy = '1 + t' }]".into(), "states.0.energy", "cannot use t"),
        (inlet(""), "sides.y_min.inlet.velocity", "into the domain"),
        (inlet("velocity = [0, -1]"), "sides.y_min.inlet.velocity", "into the domain"),
        (inlet("pressure = 1, energy = 1"), "sides.y_min.inlet.energy", "only one"),
        (inlet("velocity = [0, 1], density = '0.01 - t'"), "sides.y_min.inlet.density", "at time"),
    ] {
        let error = case(&format!("cells = [2, 4]\nsize = [1, 1]\n{text}"))
            .alone(|gas| gas.advance(50))
            .unwrap_err();
        let is_named = matches!(&error, Error::Setting { key: named, .. } if named == key);
        assert!(is_named && error.to_string().contains(cause), "{text}: {error}");
    }
}
