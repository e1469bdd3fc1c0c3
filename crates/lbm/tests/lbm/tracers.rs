use haloflux_run::{Diagnostics, Solver};

use crate::caps::{PIPE, duct};
use crate::heat::{expect, steady};
use crate::{after, assert_near, case, field, serial};

/// The results at the case's end, with the least and the greatest value that the `dye` has had at any check.
fn followed(keys: &str) -> (Diagnostics, [f64; 2]) {
    let follow = |flow: &mut haloflux_lbm::Lbm| {
        let mut range = [f64::MAX, f64::MIN];
        loop {
            let before = flow.step();
            flow.advance(50)?;
            let mut results = flow.diagnose()?;
            range = [
                range[0].min(results.get("dye_min").unwrap()),
                range[1].max(results.get("dye_max").unwrap()),
            ];
            if flow.step() == before {
                results.extend(flow.hooks().statistics().0);
                return Ok((results, range));
            }
        }
    };
    after(&case(keys), 0, 1, serial(), follow).unwrap()
}

#[test]
fn a_cloud_that_drifts_at_a_slant_spreads_and_decays_at_its_own_rates() {
    let drifted = |cells: &str| {
        let case = format!(
            "size = [96, 96]\n{cells}\nviscosity = 0.1\nsides = {{ x = 'periodic', y = 'periodic' }}\ninitial.velocity = [0.08, 0.06]\nend_time = 800
            tracers.dye = {{ diffusivity = 0.02, decay = 1e-3, initial = 'exp(-((x - 24.5)^2 + (y - 30.5)^2) / 72)' }}"
        );
        followed(&case).0
    };
    let left = (-0.8_f64).exp();
    let (amount, peak) = (72.0 * std::f64::consts::PI * left, left * 36.0 / (36.0 + 32.0));
    let fine = drifted("cell_size = 1");
    expect(&fine, "dye_amount", amount, 1e-4);
    expect(&fine, "dye_max", peak, 0.01);
    // The cloud crosses the seams of a refined box, and ends about as flat as on the coarse cells alone.
    let refined = drifted(
        "cell_size = 1\nrefine = [{ level = 1, box = { min = [30, 20], max = [70, 76] } }]",
    );
    expect(&refined, "dye_amount", amount, 2e-3);
    let coarse = drifted("cell_size = 2").get("dye_max").unwrap();
    expect(&refined, "dye_max", coarse, 0.02);
}

#[test]
fn a_dye_in_water_stays_within_its_bounds_in_a_wake() {
    let (results, [least, most]) = followed(
        "size = [0.16, 0.08]\nviscosity = 1e-6\nresolution = 12\nlevels = 2\nend_time = 14\nsides = { x_min.inlet.velocity = [0.02, 0], x_max = 'outlet' }
        solids = [{ sphere = { center = [0.04, 0.037], radius = 0.005 } }]
        tracers.dye = { diffusivity = 1e-9, boundaries.x_min.concentration = '(y > 0.035) * (t < 10)' }",
    );
    assert!(least.abs() < 1e-9 && (most - 1.0).abs() < 1e-9, "{least} to {most}");
    assert!(results.get("dye_imbalance").unwrap().abs() < 0.01);
}

#[test]
fn the_residence_time_is_the_volume_over_the_flow() {
    let channel = "size = [4, 1]\nresolution = 12\nviscosity = 0.1\nend_time = 30\nfrozen_flow = true\nsides = { x_min.inlet.flow_rate = 1, x_max = 'outlet' }";
    for (given, start) in [("1", "0"), ("'exp(-4 * (t - 2)^2)'", "0"), ("0", "1")] {
        let dye = format!(
            "tracers.dye = {{ diffusivity = 0.03, initial = {start}, boundaries.x_min.flux = {given} }}"
        );
        expect(&followed(&format!("{channel}\n{dye}")).0, "x_max.dye_residence_time", 4.0, 2e-3);
    }
}

#[test]
fn the_start_of_a_flow_neither_delays_nor_compresses_a_tracer() {
    let duct = "size = [1, 0.05]\nresolution = 20\nviscosity = 1e-6
        sides = { x_min.inlet.velocity = [0.01, 0], x_max = 'outlet', y = 'slip' }
        tracers.dye = { diffusivity = 1e-9, boundaries.x_min.concentration = 't < 10' }
        tracers.cloud = { diffusivity = 1e-9, initial = 'exp(-((x - 0.5) / 0.05)^2)' }";
    expect(&followed(&format!("{duct}\nend_time = 30")).0, "dye_amount", 0.005, 5e-3);
    let (results, _) = followed(&format!("{duct}\nend_time = 200"));
    expect(&results, "x_max.cloud_residence_time", 50.0, 2e-3);
    expect(&results, "x_max.dye_residence_time", 100.0, 2e-3);
}

#[test]
fn a_tracer_has_its_mean_over_time() {
    let keys = "cells = [4, 4]\ntau = 1\naverages.every = 2\ntracers.dye = { diffusivity = 0, initial = 3, decay = 1e-3 }";
    let means = after(&case(keys), 1000, 1, serial(), |flow| Ok(field(flow, "dye_mean"))).unwrap();
    means.iter().for_each(|&mean| assert_near(mean, 3.0 * (1.0 - (-1.0_f64).exp()), 2e-3));
}

#[test]
fn a_frozen_flow_is_the_steady_one() {
    let case = "size = [2, 1]\nresolution = 16\nviscosity = 0.05\nsides = { x_min.inlet.velocity = [1, 0], x_max = 'outlet' }
        solids = [{ name = 'pill', sphere = { center = [0.6, 0.45], radius = 0.2 } }]\nlength = 1
        tracers.dye = { diffusivity = 0.02, decay = 0.3, boundaries.pill.concentration = 1 }";
    let [moving, frozen] =
        ["", "frozen_flow = true"].map(|choice| steady(&format!("{case}\n{choice}"), "dye_amount"));
    for name in ["pill.dye_flow", "x_max.dye", "x_min.pressure", "x_max.outflow"] {
        expect(&frozen, name, moving.get(name).unwrap(), 3e-4);
    }
}

#[test]
fn a_slanted_pipe_between_caps_carries_off_what_is_released() {
    let dye = "tracers.dye = { diffusivity = 0.02, source = 0.5 }";
    let results = steady(
        &duct(PIPE, "inlet.flow_rate = 0.8", &format!("viscosity = 0.1\nresolution = 8\n{dye}")),
        "dye_amount",
    );
    let flows = |ending: &str| {
        Vec::from_iter(
            results
                .0
                .iter()
                .filter(|own| own.0.ends_with(ending) && own.0.contains('.'))
                .map(|own| own.1),
        )
    };
    let left = -flows(".dye_flow").iter().sum::<f64>();
    assert!((flows(".dye").iter().sum::<f64>() * 0.8 / left - 1.0).abs() < 3e-4);
    assert!(results.get("dye_imbalance").unwrap().abs() < 1e-5);
}
