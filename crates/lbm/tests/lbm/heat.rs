use std::f64::consts::{PI, TAU};

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_lbm::Lbm;
use haloflux_run::steady::Steadiness;
use haloflux_run::{Context, Diagnostics, Solver};

use crate::{after, assert_near, case, field, results, serial};

/// What `job` makes of a case, once its `watched` result has settled and its scalars balance.
pub fn settled<R: Send>(
    keys: &str,
    watched: &str,
    job: impl Fn(&mut Lbm) -> Result<R> + Sync,
) -> Result<R> {
    let config = case(keys);
    let outcomes = in_process(1, |comm| {
        let (mut context, mut steadiness) = (Context::new(comm, serial())?, Steadiness::default());
        context.seeks_steady_state = true;
        let mut flow = Lbm::new(&config, &context)?;
        while steadiness.variation().is_none_or(|own| own > 1e-4)
            || flow.hooks().why_unsteady(1e-4).is_some()
        {
            assert!(flow.step() < 400_000, "{watched} does not settle");
            flow.advance(200)?;
            steadiness.record(flow.diagnose()?.get(watched).unwrap());
        }
        job(&mut flow)
    });
    Ok(outcomes?.swap_remove(0))
}

pub fn steady(keys: &str, watched: &str) -> Diagnostics {
    settled(keys, watched, |flow| flow.diagnose()).unwrap()
}

#[track_caller]
pub fn expect(results: &Diagnostics, name: &str, expected: f64, tolerance: f64) {
    let found = results.get(name).unwrap_or_else(|| panic!("there is no `{name}`"));
    assert!((found / expected - 1.0).abs() < tolerance, "{name} is {found}, and not {expected}");
}

const SLAB: &str = "size = [1, 0.1]\ncell_size = 0.05\nviscosity = 0.3\nheat.conductivity = 2\nheat.heat_capacity = 4\n";

#[test]
fn layers_that_end_between_cells_conduct_in_series_at_any_ratio() {
    for [first, second] in [[1e4, 0.4], [1e-4, 1e4], [10.0, 1e3]] {
        let results = steady(
            &format!(
                "{SLAB}solids = [{{ name = 'a', box = {{ min = [0.213, -1], max = [0.537, 2] }} }}, {{ name = 'b', box = {{ min = [0.537, -1], max = [0.791, 2] }} }}]
                heat.solids = {{ a.conductivity = {:?}, b.conductivity = {:?} }}
                heat.boundaries = {{ x_min.temperature = 310, x_max.temperature = 300 }}",
                2.0 * first,
                2.0 * second
            ),
            "x_min.heat_flow",
        );
        let exact = 0.1 * 2.0 * 10.0 / (0.422 + 0.324 / first + 0.254 / second);
        expect(&results, "x_min.heat_flow", exact, 3e-4);
        expect(&results, "x_max.heat_flow", -exact, 3e-4);
    }
}

#[test]
fn fluxes_flows_transfer_coefficients_and_sources_add_up_in_a_slab() {
    let cooled = "heat.boundaries.x_max = { transfer_coefficient = 5, ambient = 20 }";
    for given in ["heat_flux = 30", "heat_flow = 3"] {
        let results = steady(
            &format!("{SLAB}{cooled}\nheat.boundaries.x_min.{given}"),
            "x_min.mean_temperature",
        );
        expect(&results, "x_max.mean_temperature", 26.0, 1e-4);
        expect(&results, "x_min.mean_temperature", 41.0, 1e-4);
    }
    let sources = "heat.source = '40 * x'\nheat.sources = [{ box = { min = [0.21, 0], max = [0.4, 0.06] }, power = 1 }]";
    let results = steady(&format!("{SLAB}{cooled}\n{sources}"), "mean_temperature");
    expect(&results, "heat_released", 3.0, 1e-12);
    expect(&results, "x_max.mean_temperature", 26.0, 1e-4);
}

/// A ring between radii of 0.2 and 0.5, on so many cells a metre.
fn annulus(cells: u32, rest: &str) -> String {
    format!(
        "size = [1.1, 1.1]\ncell_size = {}\nviscosity = 1\nheat = {{ conductivity = 1, heat_capacity = 1, {rest} }}
        solids = [{{ name = 'shell', flow = 'inside', sphere = {{ center = [0.553, 0.541], radius = 0.5 }} }}, {{ name = 'rod', sphere = {{ center = [0.553, 0.541], radius = 0.2 }} }}]",
        1.0 / f64::from(cells)
    )
}

#[test]
fn round_walls_conduct_at_second_order_with_any_condition() {
    let resistance = 2.5_f64.ln() / TAU;
    for (inner, name, exact) in [
        ("temperature = 1", "rod.heat_flow", 1.0 / resistance),
        ("heat_flux = 1", "rod.mean_temperature", 0.4 * PI * resistance),
        (
            "transfer_coefficient = 4, ambient = 1",
            "rod.heat_flow",
            1.0 / (resistance + 1.0 / (1.6 * PI)),
        ),
    ] {
        for (cells, tolerance) in [(20, 1e-2), (40, 2.5e-3)] {
            let conditions =
                format!("boundaries = {{ shell.temperature = 0, rod = {{ {inner} }} }}");
            expect(&steady(&annulus(cells, &conditions), name), name, exact, tolerance);
        }
    }
}

#[test]
fn a_rod_that_releases_heat_is_hottest_on_its_axis() {
    for conductivity in [0.5, 8000.0] {
        let rod = format!(
            "boundaries.shell.temperature = 0, solids.rod = {{ conductivity = {conductivity:?}, power = 3 }}"
        );
        let (results, surface) =
            (steady(&annulus(40, &rod), "rod.max_temperature"), 3.0 * 2.5_f64.ln() / TAU);
        expect(&results, "rod.mean_temperature", surface, 5e-3);
        expect(&results, "rod.max_temperature", surface + 3.0 / (4.0 * PI * conductivity), 1e-2);
        expect(&results, "rod.heat_flow", 3.0, 3e-4);
        expect(&results, "rod.hottest_x", 0.553, 0.03);
    }
}

#[test]
fn the_surface_has_the_walls_temperature_and_flux() {
    let case = annulus(40, "boundaries = { shell.temperature = 300, rod.heat_flux = 10 }");
    let surface =
        settled(&case, "rod.mean_temperature", |flow| flow.hooks().surface()).unwrap().unwrap();
    assert!(surface.has_heat && surface.facets.len() > 100);
    for facet in surface.facets {
        let is_rod = (facet.corners[0][0] - 0.553).hypot(facet.corners[0][1] - 0.541) < 0.3;
        let [rise, flux] = if is_rod { [2.0 * 2.5_f64.ln(), 10.0] } else { [0.0, -4.0] };
        assert!((facet.loads[0].temperature - 300.0 - rise).abs() < 0.03, "{facet:?}");
        assert_near(facet.loads[0].heat_flux, flux, 0.05);
    }
}

/// Two bodies that touch at once meet at the mean of their temperatures, weighted by √(k ρ c).
#[test]
fn a_hot_solid_meets_a_cold_fluid_at_their_contact_temperature() {
    for (conductivity, density) in [(8.0, 16.0), (2000.0, 8.0)] {
        let results = results(&format!(
            "size = [8, 0.02]\ncell_size = 0.01\nviscosity = 1e-3\nend_time = 0.01
            solids = [{{ name = 'block', box = {{ min = [0.6, -1], max = [9, 1] }} }}]
            heat = {{ conductivity = 2, heat_capacity = 4, initial = 0, solids.block = {{ conductivity = {conductivity:?}, density = {density:?}, heat_capacity = 1, initial = 1 }} }}"
        ));
        let [solid, fluid] = [conductivity * density, 8.0].map(f64::sqrt);
        let contact = solid / (solid + fluid);
        expect(&results, "block.mean_temperature", contact, 5e-3);
        expect(&results, "block.heat_flow", 0.02 * fluid * contact / (PI * 0.01).sqrt(), 2e-2);
        assert!(results.get("energy_imbalance").unwrap().abs() < 1e-10);
    }
}

#[test]
fn a_diffusivity_beyond_the_explicit_limit_still_decays_at_its_rate() {
    for diffusivity in [0.05, 0.5] {
        let results = results(&format!(
            "cells = [128, 2, 2]\ntau = 1\nsides.x = 'periodic'\nend_time = {}\nheat = {{ diffusivity = {diffusivity}, initial = 'cos(2 * pi * (x - 0.5) / 128)' }}",
            400.0 / diffusivity
        ));
        expect(&results, "max_temperature", (-400.0 * (TAU / 128.0).powi(2)).exp(), 5e-3);
    }
}

#[test]
fn a_stream_takes_up_the_power_of_a_chip_on_any_levels() {
    let duct = "size = [0.04, 0.01]\ncell_size = 0.00025\nviscosity = 1.5e-5\ndensity = 1.2\nsides = { x_min.inlet.velocity = [0.1, 0], x_max = 'outlet' }
        solids = [{ name = 'board', box = { min = [-1, -1], max = [1, 0.002] } }, { name = 'chip', box = { min = [0.01, 0.002], max = [0.016, 0.004] } }]
        heat = { conductivity = 0.026, heat_capacity = 1005, boundaries.x_min.temperature = 20, solids = { board.conductivity = 0.3, chip = { conductivity = 150, power = 10 } } }";
    let hottest = [
        "",
        "levels = 1\nrefine = [{ level = 1, box = { min = [0.008, 0], max = [0.014, 0.006] } }]",
    ]
    .map(|levels| {
        let results = steady(&format!("{duct}\n{levels}"), "chip.max_temperature");
        let left = 10.0 + results.get("x_min.heat_flow").unwrap();
        expect(&results, "x_max.heat_flow", -left, 3e-4);
        expect(
            &results,
            "x_max.bulk_temperature",
            20.0 + left / (1.2 * 1005.0 * 0.1 * 0.008),
            3e-4,
        );
        results.get("chip.max_temperature").unwrap() - 20.0
    });
    assert_near(hottest[1], hottest[0], 0.02);
}

#[test]
fn a_periodic_channel_has_the_nusselt_number_of_its_bulk() {
    let results = steady(
        "size = [0.1, 1]\nresolution = 20\nviscosity = 1\nspeed = 1\nforce = [12, 0]\nsides.x = 'periodic'
        heat = { diffusivity = 1, heat_capacity = 1, source = '-12 * y * (1 - y)', boundaries = { y_min.heat_flux = 1, y_max.heat_flux = 1 } }",
        "y_min.nusselt",
    );
    expect(&results, "y_min.nusselt", 140.0 / 17.0, 0.01);
}

const CAVITY: &str =
    "size = [0.02, 0.02]\nresolution = 32\nviscosity = 1.5e-5\nheat.diffusivity = 2.1127e-5\n";

#[test]
fn a_cavity_convects_alike_in_kelvins_with_any_reference_and_method() {
    for rest in [
        "}",
        ", reference = 0 }",
        "}\ncollision = 'cumulant'\nprecision = 'f32'",
        "}\nstorage = 'sparse'\nsmagorinsky = 0.01",
    ] {
        let results = steady(
            &format!(
                "{CAVITY}heat.boundaries = {{ x_min.temperature = 305, x_max.temperature = 295 }}
                heat.buoyancy = {{ gravity = [0, -9.81], expansion = 0.004038{rest}"
            ),
            "x_min.nusselt",
        );
        expect(&results, "x_min.nusselt", 2.245, 5e-3);
    }
}

#[test]
fn fluid_that_is_heated_from_above_stays_at_rest() {
    let case = format!(
        "{CAVITY}heat.boundaries = {{ y_max.temperature = 30, y_min.temperature = 10 }}\nheat.buoyancy = {{ gravity = [0, -9.81], expansion = 0.0034 }}"
    );
    let results = steady(&case, "y_max.nusselt");
    expect(&results, "y_max.nusselt", 1.0, 1e-4);
    assert!(results.get("max_speed").unwrap() < 1e-4 * (9.81 * 0.0034 * 20.0 * 0.02_f64).sqrt());
}

/// Between endless plates the speed is g β ΔT W² / 12 ν × s (1 − s) (1 − 2 s), at a share s of the gap.
#[test]
fn a_chimney_draws_its_air_from_rest() {
    let results = steady(
        "size = [1, 16]\nresolution = 16\nviscosity = 0.71\nsides.y = 'outlet'
        heat = { diffusivity = 1, initial = 0, buoyancy = { expansion = 500, gravity = [0, -1] }, boundaries = { x_min.temperature = 1, x_max.temperature = 1 } }",
        "x_min.nusselt",
    );
    // Finite elements give these, and Bar-Cohen and Rohsenow's correlation a Nusselt number of 1.17.
    expect(&results, "y_max.outflow", 36.0, 0.01);
    expect(&results, "x_min.nusselt", 1.092, 0.01);
}

#[test]
fn an_endless_slot_has_the_cubic_profile() {
    let case = "size = [1, 0.1]\nresolution = 20\nviscosity = 1\nsides.y = 'periodic'
        heat = { diffusivity = 1, buoyancy = { expansion = 120, gravity = [0, -1] }, boundaries = { x_min.temperature = 1, x_max.temperature = 0 } }";
    let velocity = settled(case, "kinetic_energy", |flow| Ok(field(flow, "velocity"))).unwrap();
    for (nth, velocity) in (0..20).zip(velocity.chunks(3)) {
        let share = (f64::from(nth) + 0.5) / 20.0;
        assert!(
            (velocity[1] - 10.0 * share * (1.0 - share) * (1.0 - 2.0 * share)).abs() < 0.01,
            "{nth}: {velocity:?}"
        );
    }
}

#[test]
fn a_turbulent_pipe_of_water_follows_gnielinski() {
    let results = results(
        "size = [0.0417, 1.125, 1.125]\nlength = 1\nresolution = 24\nviscosity = 2e-5\nforce = [0.0104, 0, 0]\nend_time = 30\ninitial.velocity = [1, 0, 0]\nsides.x = 'periodic'
        solids = [{ name = 'pipe', flow = 'inside', cylinder = { center = [0, 0.56, 0.575], radius = 0.5, axis = 'x' } }]
        heat = { diffusivity = 2.857e-6, initial = 0, boundaries.pipe.temperature = 1 }",
    );
    expect(&results, "pipe.nusselt", 330.0, 0.15);
}

#[test]
fn faults_are_refused_with_their_cause() {
    let block = "solids = [{ name = 'chip', box = { min = [0.2, 0], max = [0.4, 0.05] } }]";
    for (keys, words) in [
        ("heat.source = 5", "0.5 W are released where heat has no way out"),
        (
            "solids = [{ box = { min = [0.4, 0], max = [0.6, 1] } }]\nheat.boundaries = { x_min.temperature = 0, x_max.heat_flow = 3 }",
            "3 W are released where heat has no way out",
        ),
        (
            "solids = [{ box = { min = [0.1, 0], max = [0.5, 0.075] } }, { name = 'chip', box = { min = [0.2, 0], max = [0.4, 0.05] } }]
            heat.boundaries.x_min.temperature = 0\nheat.solids.chip = { conductivity = 1, power = 2 }",
            "2 W are released where heat has no way out",
        ),
        ("heat.boundaries.x_mn.temperature = 1", "did you mean `x_min`"),
        ("heat.boundaries.z_min.temperature = 1", "no boundary `z_min`"),
        ("sides.y = 'periodic'\nheat.boundaries.y_min.temperature = 1", "periodic"),
        ("heat.solids.chip.conductivity = 1", "give that `name`"),
        (
            &format!(
                "{block}\nheat.solids.chip.conductivity = 1\nheat.boundaries.chip.temperature = 1"
            ),
            "takes no condition",
        ),
        (
            &format!("{}\nheat.solids.chip.conductivity = 1", block.replace("0.05", "0.01")),
            "it has no cells",
        ),
        (
            "heat.sources = [{ sphere = { center = [5, 5], radius = 1 }, power = 1 }]",
            "holds no fluid",
        ),
        ("heat.boundaries.x_min.temperature = 'sqrt(y - 1)'", "must be finite"),
        (
            "sides = { x_min.inlet.velocity = [1, 0], x_max = 'outlet' }\nheat.boundaries.y_min.temperature = 1",
            "enter by `x_min`, at no known temperature",
        ),
        (
            "frozen_flow = true\nheat.buoyancy = { expansion = 1, gravity = [0, 1] }",
            "cannot be frozen",
        ),
        ("tracers.q_criterion.diffusivity = 0", "has this name already"),
    ] {
        let error = settled(&format!("{SLAB}{keys}"), "mean_temperature", |_| Ok(()))
            .unwrap_err()
            .to_string();
        assert!(error.contains(words), "{error}");
    }
    let late = case(&format!(
        "{SLAB}heat.initial = 0\nheat.boundaries.x_min.temperature = 'sqrt(0.01 - t)'"
    ));
    let error = after(&late, 100, 1, serial(), |flow| flow.diagnose()).unwrap_err().to_string();
    assert!(error.contains("`temperature` is not finite at"), "{error}");
}
