use haloflux_run::{Diagnostics, Solver};

use crate::{config, on, solved, threads};

/// A slab of 1 by 0.25 between walls.
const SLAB: &str = "
    mesh.box = { cells = [20, 4], size = [1, 0.25] }
    boundaries = { x_min = 'wall', x_max = 'wall', y_min = 'wall', y_max = 'wall' }
    fem.viscosity = 1
    fem.heat.conductivity = 2
    fem.heat.heat_capacity = 4
";

pub fn results(text: &str) -> Diagnostics {
    solved(&config(text), |flow| {
        let mut results = flow.diagnose()?;
        results.extend(flow.hooks().statistics().0);
        Ok(results)
    })
}

#[track_caller]
pub fn assert_near(results: &Diagnostics, name: &str, expected: f64, tolerance: f64) {
    let found = results.get(name).unwrap_or_else(|| panic!("there is no `{name}`"));
    assert!((found - expected).abs() <= tolerance, "{name} is {found}, and not {expected}");
}

#[test]
fn layers_conduct_in_series_at_any_ratio() {
    for ratio in [1e-4, 10.0, 1e4] {
        let results = results(&format!(
            "{SLAB}
            mesh.regions.layer = [{{ box = {{ min = [0.3, 0], max = [0.7, 0.25] }} }}]
            fem.heat.solids.layer.conductivity = {:?}
            fem.heat.boundaries = {{ x_min.temperature = 310, x_max.temperature = 300 }}",
            2.0 * ratio
        ));
        let exact = 0.25 * 2.0 * 10.0 / (0.6 + 0.4 / ratio);
        assert_near(&results, "x_min.heat_flow", exact, 1e-5 * exact);
        assert_near(&results, "x_max.heat_flow", -exact, 1e-5 * exact);
    }
}

#[test]
fn a_solid_conducts_along_a_periodic_channel() {
    let case = "mesh.box.size = [1, 1]
        mesh.regions.plate = [{ box = { min = [0, 0], max = [1, 0.25] } }]
        boundaries = { x_min.periodic = {}, x_max.periodic = {}, y_min = 'wall', y_max = 'wall' }
        [fem]
        viscosity = 0.1
        force = [1, 0]
        [fem.heat]
        conductivity = 2
        heat_capacity = 4
        solids.plate = { conductivity = 20, power = 5 }
        boundaries.y_max.temperature = 300";
    let [coarse, fine] = [[12, 20], [24, 40]].map(|cells| {
        let results = results(&format!("mesh.box.cells = {cells:?}\n{case}"));
        let surface = results.get("plate.mean_temperature").unwrap();
        assert_near(&results, "y_min.mean_temperature", surface + 0.5 * 5.0 * 0.25 / 20.0, 1e-6);
        (surface - 300.0 - 5.0 * 0.75 / 2.0).abs()
    });
    assert!(fine < 1e-4 && fine < coarse / 4.0, "{coarse}, {fine}");
}

#[test]
fn a_periodic_channel_has_the_nusselt_number_of_its_bulk() {
    let results = results(
        "mesh.box = { cells = [4, 40], size = [0.1, 1] }
        boundaries = { x_min.periodic.flow_rate = 1, x_max.periodic = {}, y_min = 'wall', y_max = 'wall' }
        fem.viscosity = 1
        fem.heat = { diffusivity = 1, heat_capacity = 1, source = '-12 * y * (1 - y)', boundaries = { y_min.temperature = 0, y_max.temperature = 0 } }",
    );
    assert_near(&results, "y_min.nusselt", 140.0 / 17.0, 0.04);
}

#[test]
fn a_chimney_draws_its_air_from_rest() {
    let results = results(
        "mesh.box = { cells = [16, 128], size = [1, 16] }
        boundaries = { x_min = 'wall', x_max = 'wall', y_min.outlet = {}, y_max.outlet = {} }
        fem.viscosity = 0.71
        [fem.heat]
        diffusivity = 1
        initial = 0
        buoyancy = { expansion = 500, gravity = [0, -1] }
        boundaries = { x_min.temperature = 1, x_max.temperature = 1 }",
    );
    // Lattice Boltzmann draws 35.9. Air that got its speed for nothing would come to 41.3.
    assert_near(&results, "y_max.outflow", 35.9, 0.4);
}

#[test]
fn a_source_leaves_by_a_transfer_coefficient() {
    let cooled = "fem.heat.boundaries.x_min = { transfer_coefficient = 5, ambient = 20 }";
    let results = results(&format!("{SLAB} fem.heat.source = 100\n{cooled}"));
    assert_near(&results, "x_min.heat_flow", -25.0, 1e-5);
    assert_near(&results, "x_min.mean_temperature", 40.0, 1e-5);
    assert_near(&results, "x_max.mean_temperature", 65.0, 1e-3);
}

#[test]
fn a_slab_warms_as_its_series_says() {
    let results = results(&format!(
        "{SLAB} fem.time_step = 0.01
        fem.end_time = 1
        fem.heat.initial = 20
        fem.heat.boundaries.x_min.temperature = 80"
    ));
    // At a Fourier number of 0.5, the second term of the series is below 1e-4 K.
    let square = std::f64::consts::FRAC_PI_2.powi(2);
    assert_near(&results, "mean_temperature", 80.0 - 120.0 / square * (-0.5 * square).exp(), 0.02);
    assert_near(&results, "energy_imbalance", 0.0, 1e-4);
}

#[test]
fn a_wall_that_is_suddenly_heated_keeps_second_order_in_time() {
    let [long, middle, short] = [0.04, 0.02, 0.01].map(|step| {
        let results = results(&format!(
            "{SLAB} fem.time_step = {step}
            fem.end_time = 1
            fem.heat.initial = 20
            fem.heat.boundaries.x_min.temperature = 80"
        ));
        results.get("mean_temperature").unwrap()
    });
    let order = ((long - middle) / (middle - short)).log2();
    assert!((order - 2.0).abs() < 0.1, "{order}");
}

#[test]
fn a_cavity_has_its_published_nusselt_number() {
    let results = results(
        "mesh.box.cells = [32, 32]
        boundaries = { x_min = 'wall', x_max = 'wall', y_min = 'wall', y_max = 'wall' }
        fem.viscosity = 0.71
        [fem.heat]
        diffusivity = 1
        buoyancy = { expansion = 7100, gravity = [0, -1] }
        boundaries = { x_min.temperature = 301, x_max.temperature = 300 }",
    );
    assert_near(&results, "x_min.nusselt", 2.245, 0.01);
    assert_near(&results, "energy_imbalance", 0.0, 1e-6);
}

/// A square duct of tets, with this condition on two `walls` that meet.
fn rough_duct(walls: &str) -> String {
    format!(
        "mesh.box = {{ cells = [20, 6, 6], size = [3, 1, 1], jitter = 0.2 }}
        fem.viscosity = 0.1
        [fem.heat]
        diffusivity = 1e-7
        heat_capacity = 1
        boundaries = {{ x_min.temperature = 0, y_min.{walls}, z_max.{walls} }}
        [boundaries]
        x_min.inlet = {{ velocity = [1, 0, 0], profile = 'parabolic' }}
        x_max.outlet = {{}}
        y_min = 'wall'
        y_max = 'wall'
        z_min = 'wall'
        z_max = 'wall'"
    )
}

#[test]
fn a_given_flux_does_not_pile_up_in_a_corner() {
    // Conduction alone would take a third of a kelvin across two cells.
    let results = results(&rough_duct("heat_flux = 1e-7"));
    assert!(results.get("max_temperature").unwrap() < 1.0 / 3.0);
    assert_near(&results, "min_temperature", 0.0, 1e-3);
}

#[test]
fn without_diffusion_a_rough_mesh_takes_no_heat_from_a_wall() {
    let results = results(&rough_duct("temperature = 1"));
    // Lévêque's layer would warm the fluid by 2e-4.
    assert_near(&results, "x_max.bulk_temperature", 0.0, 2e-4);
    assert_near(&results, "energy_imbalance", 0.0, 1e-3);
}

#[test]
fn obtuse_cells_conduct_nothing_below_the_coldest_temperature() {
    let results = results(&rough_duct("temperature = 1").replace("1e-7", "0.01"));
    assert_near(&results, "min_temperature", 0.0, 1e-5);
    assert_near(&results, "energy_imbalance", 0.0, 1e-6);
}

#[test]
fn the_corner_of_a_poor_conductor_stays_within_the_given_temperatures() {
    let results = results(
        "mesh.box = { cells = [20, 7, 7], size = [3, 1.4, 1.4] }
        mesh.regions.shell = [{ box = { min = [0, 0, 0], max = [3, 0.2, 1.4] } }, { box = { min = [0, 0.2, 1.2], max = [3, 1.4, 1.4] } }]
        fem.viscosity = 0.1
        [fem.heat]
        conductivity = 1e-7
        heat_capacity = 1
        solids.shell.conductivity = 1e-3
        boundaries = { x_min.temperature = 0, y_min.temperature = 1 }
        [boundaries]
        x_min.inlet = { velocity = [1, 0, 0], profile = 'parabolic' }
        x_max.outlet = {}
        y_max = 'wall'
        z_min = 'wall'",
    );
    assert_near(&results, "max_temperature", 1.0, 1e-4);
}

#[test]
fn a_case_with_no_answer_is_refused_with_its_cause() {
    for (rest, words) in [
        ("fem.heat.source = 8", "2 W are released where heat has no way out"),
        ("fem.heat.boundaries.xmin.temperature = 3", "did you mean `x_min`"),
        ("fem.heat.boundaries.x_min.transfer_coefficient = 3", "needs `ambient`"),
        ("fem.heat.boundaries.x_min.temperature = 't'", "needs `fem.time_step`"),
        ("fem.heat.solids.chip.conductivity = 3", "no region `chip`"),
        ("mesh.regions.a = [{ box = { min = [0.33, 0], max = [1, 1] } }]", "it cuts the cell"),
    ] {
        let error = on(&config(&format!("{SLAB}{rest}")), 2, threads(1), |_| Ok(())).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
