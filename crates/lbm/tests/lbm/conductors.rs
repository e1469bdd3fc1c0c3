//! Walls that lie anywhere between the cells.

use std::f64::consts::PI;

use crate::heat::{expect, settled, steady};
use crate::results;

const STILL: &str = "size = [1, 1]\ncell_size = 0.025\nviscosity = 1\n";

/// A bar of this `thickness` that reaches past both ends of the box, at an `angle` to x.
fn bar(thickness: f64, angle: f64, rest: &str) -> String {
    let [low, high] = [-0.5, 0.5].map(|end| 0.513 + end * thickness);
    format!(
        "solids = [{{ name = 'bar', box = {{ min = [-1, {low}], max = [2, {high}] }}, rotation = [{angle:?}]{rest} }}]\n"
    )
}

#[test]
fn a_bar_conducts_by_its_true_thickness_at_any_angle() {
    for (cells, angle) in [(0.7, 0.0), (1.4, 0.0), (2.6, 0.0), (2.0, 7.0), (2.0, 20.0), (2.3, 33.0)]
    {
        let (thickness, (sin, cos)) = (0.025 * cells, f64::to_radians(angle).sin_cos());
        // The ends have the temperatures of an even gradient along the bar.
        let along = format!("temperature = '{cos} * x + {sin} * y'");
        let ends = format!("heat.boundaries = {{ x_min.{along}, x_max.{along} }}");
        let solid = "heat.conductivity = 1e-3\nheat.heat_capacity = 1e-3\nheat.solids.bar.conductivity = 200";
        let case = format!("{STILL}{}{ends}\n{solid}", bar(thickness, angle, ""));
        expect(&steady(&case, "x_max.heat_flow"), "x_max.heat_flow", 200.0 * thickness, 0.015);
        let fluid = "heat.conductivity = 2\nheat.heat_capacity = 2";
        let case =
            format!("{STILL}{}{ends}\n{fluid}", bar(3.0 * thickness, angle, ", flow = 'inside'"));
        expect(&steady(&case, "x_max.heat_flow"), "x_max.heat_flow", 6.0 * thickness, 0.015);
    }
}

#[test]
fn a_slanted_rod_conducts_by_its_true_section() {
    let along = "temperature = '(6 * x + 2 * y + 3 * z) / 7'";
    let results = steady(
        &format!(
            "size = [1, 0.8, 1]\ncell_size = 0.04\nviscosity = 1
            solids = [{{ name = 'rod', rotation = [0, -25.3769, 18.4349], cylinder = {{ center = [0.5, 0.41, 0.493], radius = 0.1, axis = 'x', length = 3 }} }}]
            heat = {{ conductivity = 1e-3, heat_capacity = 1e-3, solids.rod.conductivity = 200, boundaries = {{ x_min.{along}, x_max.{along} }} }}"
        ),
        "x_max.heat_flow",
    );
    expect(&results, "x_max.heat_flow", 2.0 * PI, 0.01);
}

#[test]
fn small_solids_have_their_true_capacity_and_release() {
    for (shape, volume) in [
        ("box = { min = [0.41, 0.43], max = [0.467, 0.464] }", 0.057 * 0.034),
        ("sphere = { center = [0.5, 0.5], radius = 0.055 }", PI * 0.055 * 0.055),
    ] {
        let case = |solid: &str| {
            results(&format!(
                "{STILL}end_time = 1\nsolids = [{{ name = 'pin', {shape} }}]
                heat = {{ conductivity = 1e-6, heat_capacity = 1e-3, initial = 0, solids.pin = {{ conductivity = 1, density = 5, heat_capacity = 4, {solid} }} }}"
            ))
        };
        expect(&case("power = 1"), "pin.max_temperature", 1.0 / (20.0 * volume), 0.015);
        expect(&case("source = 1"), "heat_released", volume, 0.015);
    }
}

#[test]
fn a_channel_holds_its_true_volume() {
    for thickness in [0.137, 0.161] {
        let case = format!(
            "{STILL}{}end_time = 1\ntracers.dye = {{ diffusivity = 0.01, initial = 'x', decay = 0.5 }}",
            bar(thickness, 0.0, ", flow = 'inside'")
        );
        expect(&results(&case), "dye_amount", 0.5 * thickness * (-0.5_f64).exp(), 1e-4);
    }
}

#[test]
fn a_fin_that_the_cells_cannot_follow_is_refused() {
    for (cells, angle) in [(0.6, 10.0), (0.9, 5.0), (1.1, 30.0)] {
        let solid = "heat = { conductivity = 1, heat_capacity = 1, solids.bar.conductivity = 200, boundaries.x_min.temperature = 1 }";
        let case = format!("{STILL}{}{solid}", bar(0.025 * cells, angle, ""));
        let error = settled(&case, "mean_temperature", |_| Ok(())).unwrap_err().to_string();
        assert!(error.contains("too thin for the cells"), "{error}");
    }
}

#[test]
fn a_sealed_pocket_is_known_across_levels_and_thin_conductors() {
    let heat =
        "heat.conductivity = 1\nheat.heat_capacity = 1\nheat.boundaries.x_min.temperature = 0
        heat.sources = [{ box = { min = [0.8, 0], max = [0.9, 1] }, power = 3 }]";
    let wall = |keys: &str| format!("{{ {keys}box = {{ min = [0.3, -1], max = [0.4, 2] }} }}");
    let refined = "refine = [{ level = 1, box = { min = [0.2, 0.2], max = [0.85, 0.8] } }]";
    // The foil's last part has cells, and the rest lies between two columns of them.
    let foil = "{ name = 'foil', box = { min = [0.598, -1], max = [0.602, 0.1] } }, { name = 'foil', box = { min = [0.55, 0.1], max = [0.65, 2] } }";
    for keys in [
        format!("solids = [{}]\n{refined}", wall("")),
        format!("solids = [{}, {foil}]\nheat.solids.foil.conductivity = 5", wall("")),
    ] {
        let error = settled(&format!("{STILL}{heat}\n{keys}"), "mean_temperature", |_| Ok(()));
        assert!(
            error.unwrap_err().to_string().contains("3 W are released where heat has no way out")
        );
    }
    let keys = format!("solids = [{}, {foil}]\n{refined}", wall("name = 'foil', "));
    let results = steady(
        &format!("{STILL}{heat}\n{keys}\nheat.solids.foil.conductivity = 5"),
        "mean_temperature",
    );
    expect(&results, "x_min.heat_flow", -3.0, 1e-3);
}
