//! What TOML cases offer beyond decks.

use haloflux_core::Error;
use haloflux_core::grid::Region;
use haloflux_hydro::{Control, Hydro};
use haloflux_run::Solver;

use crate::same_bits::stirred_case;
use crate::{Problem, assert_close, case, serial};

fn densities(gas: &Hydro, cells: Region) -> Vec<f64> {
    cells.indices().map(|[x, y, _]| gas.cell([x, y]).unwrap()[0]).collect()
}

#[test]
fn walls_and_periodic_sides_conserve_mass_and_energy_to_rounding() {
    for sides in ["", "x = 'periodic'", "x = 'periodic', y = 'periodic'"] {
        let ends = stirred_case([37, 23], sides).alone(|gas| {
            let before = gas.totals()?;
            gas.advance(500)?;
            let still = (0..=37).all(|x| {
                sides.contains('y')
                    || [0, 23].iter().all(|&y| gas.node([x % 37, y]).unwrap()[1] == 0.0)
            });
            Ok((before, gas.totals()?, still))
        });
        let (before, after, walls_are_still) = ends.unwrap();
        assert_close(after.mass, before.mass, 1e-14);
        assert_close(
            after.internal_energy + after.kinetic_energy,
            before.internal_energy + before.kinetic_energy,
            1e-14,
        );
        assert!(walls_are_still);
    }
}

#[test]
fn a_wall_is_a_mirror() {
    let blast = |cells: i64, origin: i64| {
        let config = case(&format!(
            "cells = [{cells}, {cells}]\nsize = [{cells}, {}]\norigin = [{origin}, {}]\nstates = [{{ density = 1, pressure = 0.1 }},\
             {{ circle = {{ center = [0, 0], radius = 9 }}, density = 2, pressure = 5 }}]",
            2 * cells,
            2 * origin,
        ));
        config.alone(|gas| {
            gas.advance(60).map(|()| {
                densities(gas, Region::from_shape([16, 16, 1]).shift([-origin, -origin, 0]))
            })
        })
    };
    let (quarter, whole) = (blast(16, 0).unwrap(), blast(32, -16).unwrap());
    assert!(quarter.iter().any(|&density| density > 1.5) && quarter[0] < 1.0);
    quarter.into_iter().zip(whole).for_each(|(quarter, whole)| assert_close(quarter, whole, 1e-12));
}

#[test]
fn a_contact_goes_round_a_periodic_grid_and_disturbs_nothing() {
    let config = case(
        "cells = [40, 20]\nsize = [2, 1]\ngamma = 1.1\nend_time = 2\nsides = { x = 'periodic', y = 'periodic' }\n\
         states = [{ density = 1, pressure = 1, velocity = [1, -0.5] },\
         { box = { min = [0, 0], max = [0.5, 0.5] }, density = 1.001, pressure = 1, velocity = [1, -0.5] }]",
    );
    let end = config.alone(|gas| {
        gas.advance(u64::MAX)?;
        Ok((
            gas.cell([5, 5]).unwrap()[0],
            gas.cell([25, 15]).unwrap()[0],
            gas.node([0, 0]).unwrap(),
            gas.totals()?.pressure,
        ))
    });
    let (inside, outside, [u, v], pressure) = end.unwrap();
    assert_close(inside - 1.0, 0.001, 0.02);
    [(outside, 1.0), (u, 1.0), (v, -0.5), (pressure, 1.0)]
        .into_iter()
        .for_each(|(ours, right)| assert_close(ours, right, 1e-6));
}

/// A piston of speed 1 into cold gas leaves the density (γ + 1)/(γ - 1).
#[test]
fn a_strong_shock_has_the_jump_of_its_gamma() {
    for (gamma, jump) in [(5.0 / 3.0, 4.0), (3.0, 2.0)] {
        let config = case(&format!(
            "cells = [400]\nsize = [1]\ngamma = {gamma:?}\nend_time = 0.6\nsides.x_max = 'outlet'\nstates = [{{ density = 1, pressure = 1e-9, velocity = [-1] }}]"
        ));
        let behind = config.alone(|gas| {
            gas.advance(u64::MAX)
                .map(|()| densities(gas, Region::from_shape([30, 1, 1]).shift([30, 0, 0])))
        });
        assert_close(behind.unwrap().iter().sum::<f64>() / 30.0, jump, 0.01);
    }
}

#[test]
fn a_shock_leaves_through_an_outlet() {
    for (cells, size, driver) in [
        ("200, 1", "1, 1", "min = [0, 0], max = [0.5, 1]"),
        ("1, 200", "1, 1", "min = [0, 0.5], max = [1, 1]"),
    ] {
        let axis = usize::from(cells.starts_with("1,"));
        let config = case(&format!(
            "cells = [{cells}]\nsize = [{size}]\nend_time = 0.4\nsides.{} = 'outlet'\n\
             states = [{{ density = 0.125, pressure = 0.1 }}, {{ box = {{ {driver} }}, density = 1, pressure = 1 }}]",
            ["x", "y"][axis],
        ));
        let near_the_side = config.alone(|gas| {
            gas.advance(u64::MAX).map(|()| gas.cell([[190, 0], [0, 9]][axis]).unwrap())
        });
        let [density, energy] = near_the_side.unwrap();
        // Sod's star pressure. A wall would have raised it to 0.78.
        assert_close(0.4 * density * energy, 0.30313, 0.05);
    }
}

#[test]
fn sound_leaves_through_an_outlet_and_does_not_return() {
    for (cells, pulse, sides) in [
        ("200, 1", "min = [0.4, 0], max = [0.6, 1]", "x = 'outlet'"),
        ("3, 200", "min = [0, 0.4], max = [1, 0.6]", "x = 'outlet', y = 'outlet'"),
    ] {
        let config = case(&format!(
            "cells = [{cells}]\nsize = [1, 1]\nend_time = 0.8\nsides = {{ {sides} }}\n\
             states = [{{ density = 1, pressure = 1 }}, {{ box = {{ {pulse} }}, density = 1, pressure = 1.001 }}]"
        ));
        let totals = config.alone(|gas| gas.advance(u64::MAX).and_then(|()| gas.totals())).unwrap();
        // The pulse raised the mean by 2e-4, and its two halves each had a kinetic energy of 1.3e-8.
        assert!((totals.pressure - 1.0).abs() < 2e-6 && totals.kinetic_energy < 1e-9, "{totals:?}");
    }
}

#[test]
fn a_cold_projectile_runs_and_keeps_its_energy() {
    let config = case(
        "cells = [100, 50]\nsize = [2, 1]\nend_time = 1\nstates = [{ density = 0.01, pressure = 0 },\
         { circle = { center = [0.4, 0.5], radius = 0.15 }, density = 10, pressure = 0, velocity = [1, 0] }]",
    );
    let ends =
        config.alone(|gas| Ok((gas.totals()?, gas.advance(u64::MAX).and_then(|()| gas.totals())?)));
    let (before, after) = ends.unwrap();
    assert_close(after.kinetic_energy + after.internal_energy, before.kinetic_energy, 1e-14);
}

#[test]
fn the_last_step_lands_on_the_end_time() {
    let mut config = stirred_case([9, 9], "");
    (config.end_time, config.max_time_step) = (Some(1.0), Some(0.1));
    let records = |config: &haloflux_hydro::HydroConfig| {
        let all = config.alone(|gas| {
            Ok((
                std::iter::from_fn(|| gas.make_step().unwrap()).collect::<Vec<_>>(),
                gas.time(),
                gas.status().steps_left,
            ))
        });
        let (records, time, left) = all.unwrap();
        assert_eq!((Some(time), left), (config.end_time, Some(0)));
        records
    };
    // Ten tenths add up to less than 1.
    assert_eq!(records(&config).len(), 10);
    config.end_time = Some(0.25);
    let controls: Vec<_> = records(&config).iter().map(|record| record.control).collect();
    assert_eq!(controls, [Control::Maximum, Control::Maximum, Control::EndTime]);
    config.end_time = Some(0.0);
    assert_eq!(records(&config), []);
}

#[test]
fn units_do_not_matter() {
    let kinetic_energy = |length: f64, mass: f64| {
        let config = case(&format!(
            "cells = [24, 17]\nsize = [{length:e}, {length:e}]\nstates = [{{ density = {mass:e}, energy = 1 }},\
             {{ point = [0, {length:e}], density = {mass:e}, energy = 900 }}]"
        ));
        config.alone(|gas| gas.advance(40).and_then(|()| gas.totals())).unwrap().kinetic_energy
            / (mass * length * length)
    };
    for (length, mass) in [(2_f64.powi(70), 2_f64.powi(-80)), (2_f64.powi(-30), 2_f64.powi(100))] {
        assert_eq!(kinetic_energy(length, mass), kinetic_energy(1.0, 1.0));
    }
}

#[test]
fn a_deposit_is_shared_among_its_cells() {
    for shape in [
        "point = [0.3, 0.3]",
        "circle = { center = [0, 0], radius = 0.4 }",
        "circle = { center = [0, 0], radius = 0.01 }",
        "box = { min = [0.3, 1.1], max = [0.31, 1.2] }",
    ] {
        let config = case(&format!(
            "cells = [10, 7]\nsize = [1, 2]\nstates = [{{ density = 1, pressure = 0 }}, {{ {shape}, density = 3, deposit = 5 }}]"
        ));
        assert_close(
            config.on(4, serial(), |gas| gas.totals()).unwrap().internal_energy,
            5.0,
            1e-15,
        );
    }
}

#[test]
fn a_fault_names_its_step_and_cell_on_any_rank_count() {
    let faults = [
        (
            "{ density = 1, pressure = 1e-6 }, { point = [6.5, 3.5], density = 1e3, pressure = 1e9 }",
            "negative",
        ),
        (
            "{ density = 1, pressure = 1e-9, velocity = [-9, 0] }, { box = { min = [6, 0], max = [13, 7] }, density = 1, pressure = 0, velocity = [9, 3] }",
            "negative",
        ),
    ];
    for (states, symptom) in faults {
        let config = case(&format!(
            "cells = [13, 7]\nsize = [13, 7]\ncfl = 1\ninitial_time_step = 9\nconserve_energy = false\nstates = [{states}]"
        ));
        let message = |ranks| {
            let run = config.on(ranks, serial(), |gas| {
                let first = gas.advance(200).unwrap_err();
                assert!(matches!(first, Error::BlowUp { step, .. } if step == gas.step()));
                assert_eq!(gas.diagnose().unwrap_err().to_string(), first.to_string());
                Ok(first.to_string())
            });
            run.unwrap()
        };
        assert!(message(1).contains(symptom) && message(1).contains("remedy"), "{}", message(1));
        assert_eq!(message(6), message(1));
    }
}

#[test]
fn a_bad_value_is_refused_by_its_key() {
    let still = "states = [{ density = 1, pressure = 1 }]";
    let second = |state: &str| {
        format!("states = [{{ density = 1, pressure = 1 }}, {{ density = 1, {state} }}]")
    };
    for (text, key) in [
        (format!("gamma = 1\n{still}"), "gamma"),
        (format!("cfl = 2\n{still}"), "cfl"),
        (format!("end_time = nan\n{still}"), "end_time"),
        (format!("origin = [1e20, 0]\n{still}"), "origin"),
        (format!("origin = [0]\n{still}"), "origin"),
        (format!("sides.y_max = 'periodic'\n{still}"), "sides.y_max"),
        ("states = []".into(), "states"),
        ("states = [{ density = 0, pressure = 1 }]".into(), "states.0.density"),
        ("states = [{ density = 1, pressure = 1, point = [0, 0] }]".into(), "states.0.point"),
        (second("pressure = -1, point = [0, 0]"), "states.1.pressure"),
        (second("pressure = 1, energy = 1, point = [0, 0]"), "states.1.energy"),
        (second("pressure = 1"), "states.1.box"),
        (second("pressure = 1, point = [0, 1.1]"), "states.1.point"),
        (second("pressure = 1, box = { min = [0, 1], max = [1, 0] }"), "states.1.box.max"),
    ] {
        let error =
            case(&format!("cells = [1, 4]\nsize = [1, 1]\n{text}")).alone(|_| Ok(())).unwrap_err();
        assert!(
            matches!(&error, Error::Setting { key: named, .. } if named == key),
            "{text}: {error}"
        );
    }
}
