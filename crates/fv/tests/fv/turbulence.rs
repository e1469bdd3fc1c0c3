use super::*;

const PLATE: &str = "
    flow = { mach = 0.2, reynolds = 1e7 }
    mesh.plate = { cells = [48, 48], height = 0.25 }
    fv.residual_drop = 6
    [boundaries]
    plate = 'wall'
    symmetry = 'symmetry'
    inlet.inlet = {}
    farfield.farfield = {}
    outlet.outlet = {}";

#[test]
fn a_plate_has_its_drag_whatever_the_height_of_the_first_cell() {
    for model in ["sa", "sst"] {
        for (stretch, y_plus, tolerance) in
            [(1e5, 0.0..1.0, 0.03), (1.5e3, 10.0..30.0, 0.06), (100.0, 100.0..300.0, 0.06)]
        {
            let case = format!("flow.turbulence = '{model}'\nmesh.plate.stretch = {stretch:?}");
            let results = results(&[PLATE, &case], 80);
            // CFL3D has 0.00286 and 0.00285.
            assert_near(results["cd"], 0.002_855, tolerance);
            assert!(y_plus.contains(&results["y_plus_max"]), "{results:?}");
        }
    }
}

#[test]
fn a_flow_is_turbulent_from_half_a_million_up() {
    let case = |reynolds: f64| format!("flow.reynolds = {reynolds:?}\nmesh.plate.stretch = 3e3");
    let [laminar, turbulent] = [4.9e5, 5e5].map(|reynolds| results(&[PLATE, &case(reynolds)], 80));
    assert_near(laminar["cd"], 1.328 / 700.0, 0.04);
    assert!(turbulent["cd"] > 2.0 * laminar["cd"] && turbulent.contains_key("y_plus_max"));
    assert!(!laminar.contains_key("y_plus_max"));
}

#[test]
fn a_warm_plate_follows_colburns_analogy() {
    for stretch in [1e5, 300.0] {
        let case = format!(
            "mesh.plate.stretch = {stretch:?}\nboundaries.plate = {{ isothermal.temperature = 1.1 }}"
        );
        let results = results(&[PLATE, &case], 80);
        let recovery = 1.0 + 0.9 * 0.2 * 0.2 * 0.2;
        let stanton = results["plate.heat_flow"] / (1.1 - recovery);
        assert_near(stanton, 0.5 * results["cd"] / 0.72_f64.powf(2.0 / 3.0), 0.08);
    }
}

#[test]
fn an_aerofoil_has_a_fair_drag_on_a_coarse_mesh_of_any_kind() {
    let flow = "flow = { mach = 0.15, alpha = 4, reynolds = 6e6 }\nfv.residual_drop = 6";
    for mesh in ["shape = 'quads'", "shape = 'triangles'", "shape = 'quads', naca.stretch = 300"] {
        let (forces, _) = converged(
            &[AEROFOIL, flow, "mesh.naca.cells = [128, 48]", &format!("mesh = {{ {mesh} }}")],
            80,
        );
        // Ladson's tripped measurements, NASA TM 4074.
        assert_near(forces.cl, 0.435, 0.07);
        assert_near(forces.cd, 0.0083, 0.3);
    }
}

#[test]
fn a_layer_within_the_first_cell_stays_attached() {
    for (model, stretch) in [("sa", 8), ("sst", 10), ("sa", 60), ("sst", 100)] {
        let case = format!(
            "flow = {{ mach = 0.15, alpha = 4, reynolds = 6e6, turbulence = '{model}' }}
             mesh = {{ shape = 'quads', naca = {{ cells = [128, 48], stretch = {stretch} }} }}"
        );
        let results = results(&[AEROFOIL, &case], 50);
        assert!(results["y_plus_max"] > 900.0, "{results:?}");
        // With resolved walls this mesh gives 0.447 and 0.0094.
        assert_near(results["cl"], 0.447, 0.04);
        assert_near(results["cd"], 0.0094, 0.25);
    }
}

#[test]
fn sst_converges_near_stall() {
    let case = "flow = { mach = 0.15, alpha = 14, reynolds = 6e6, turbulence = 'sst' }
        mesh = { shape = 'quads', naca.cells = [128, 48] }
        fv.residual_drop = 6";
    assert_near(converged(&[AEROFOIL, case], 90).0.cl, 1.26, 0.05);
}

#[test]
fn the_units_of_the_mesh_do_not_matter_to_a_model() {
    for model in ["sa", "sst"] {
        let [small, large] = [1e-3, 1e3].map(|height| {
            let case = format!(
                "flow = {{ mach = 0.2, reynolds = 1e6, length = {height:?}, turbulence = '{model}' }}
                 mesh.box = {{ cells = [30, 16], size = [{:?}, {height:?}] }}
                 boundaries = {{ x_min.inlet = {{}}, x_max.outlet = {{}}, y_min = 'wall', y_max = 'symmetry' }}",
                10.0 * height
            );
            results(&[&case], 100)["x_max.mass_flow"] / height
        });
        assert_near(small, large, 1e-6);
    }
}
