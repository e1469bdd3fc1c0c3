//! Flames whose species do not diffuse as heat does.

use std::path::Path;

use haloflux_run::Solver;

use crate::*;

const FLAMES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/dns/flames");

/// The burning velocity and the speed at the inlet, of a flame that starts in an even flow of
/// that `speed` in a duct of this `length`. No key that has a default is given, but for a slower sound.
fn burn(file: &Path, ratio: f64, speed: f64, length: f64) -> Result<[f64; 2]> {
    let case = config(&format!(
        "cells = [120]\nsize = [{length}]\nend_time = {}\nsides = {{ x_min = 'inlet', x_max = 'outlet' }}\n\
         flamelets = {{ flames = [{file:?}], sound_speed_reduction = {} }}\n\
         initial = {{ velocity = [{speed}], equivalence_ratio = {ratio}, progress = '0.5 + 0.5*tanh(20 * x/{length} - 8)' }}",
        0.4 * length / speed,
        10.0 / speed
    ));
    with_flow(&case, |flow| {
        flow.advance(u64::MAX)?;
        Ok([measure(flow, "burning_velocity"), field(flow, "velocity", 0)[0]])
    })
}

#[test]
fn a_flame_burns_at_its_own_speed_whatever_its_transport() {
    // Cantera's speeds. The files for hydrogen have no CO2.
    for (name, ratio, right, length) in [
        ("hydrogen-mixture-averaged-0.35.csv", 0.35, 0.06256, 0.024),
        ("hydrogen-soret-2.0.csv", 2.0, 2.8394, 0.005),
        ("methane-multicomponent-0.8.csv", 0.8, 0.2815, 0.008),
    ] {
        let [speed, inlet] = burn(&Path::new(FLAMES).join(name), ratio, right, length).unwrap();
        assert!((speed / right - 1.0).abs() < 0.01, "{name}: {speed}");
        assert!((inlet / right - 1.0).abs() < 1e-6, "{name}: {inlet}");
    }
}

#[test]
fn a_rounded_mixture_is_the_flames_own_and_another_is_refused() {
    let file = Path::new(FLAMES).join("hydrogen-soret-2.0.csv");
    let [speed, _] = burn(&file, 2.008, 2.8394, 0.005).unwrap();
    assert!((speed / 2.8394 - 1.0).abs() < 0.01, "{speed}");
    let message = burn(&file, 1.8, 2.8394, 0.005).unwrap_err().to_string();
    assert!(message.contains("beyond the table") && message.contains("as lean"), "{message}");
}

/// The built-in flame of methane, with each cell `changed` by its heading and its row's temperature.
fn burn_changed_methane(changed: impl Fn(&str, f64, f64) -> f64) -> Result<[f64; 2]> {
    let (headings, rows) = include_str!("../../flames/methane-1.0.csv").split_once('\n').unwrap();
    let row = |line: &str| {
        let cells = Vec::from_iter(line.split(',').map(|cell| cell.parse::<f64>().unwrap()));
        let all =
            headings.split(',').zip(&cells).map(|(name, &cell)| changed(name, cell, cells[2]));
        Vec::from_iter(all.map(|cell| format!("{cell:e}"))).join(",") + "\n"
    };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("changed.csv");
    std::fs::write(&path, format!("{headings}\n{}", String::from_iter(rows.lines().map(row))))
        .unwrap();
    burn(&path, 1.0, 0.2864, 0.007)
}

#[test]
fn a_progress_variable_that_falls_again_is_replaced_by_one_that_rises() {
    // Behind the front, CO2 turns back into CO.
    let returned = |temperature: f64| 0.03 * ((temperature - 2000.0) / 230.0).max(0.0);
    let [speed, _] = burn_changed_methane(|name, cell, temperature| match name {
        "Y_CO2" => cell - 1.5 * returned(temperature),
        "Y_CO" => cell + 1.5 * returned(temperature),
        _ => cell,
    })
    .unwrap();
    assert!((speed / 0.2864 - 1.0).abs() < 0.01, "{speed}");
}

#[test]
fn a_flame_that_no_lewis_number_explains_is_refused_by_name() {
    let is_transport = |name: &str| ["viscosity", "thermal_conductivity"].contains(&name);
    let outcome =
        burn_changed_methane(|name, cell, _| if is_transport(name) { 10.0 * cell } else { cell });
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains("changed.csv") && message.contains("Lewis number"), "{message}");
}
