//! Tests on third-party files, which lie in the folder that `HALOFLUX_TEST_DATA` names.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::harness::*;
use crate::mesh_cases::assert_near;

fn data_file(name: &str) -> String {
    format!("{}/{name}", std::env::var("HALOFLUX_TEST_DATA").expect("HALOFLUX_TEST_DATA is set"))
}

#[test]
#[ignore = "needs HALOFLUX_TEST_DATA"]
fn berea_sandstone_has_its_known_pores_and_permeability() {
    let (scratch, flags) =
        (Scratch::new(), "--voxel-size 5.345e-6 --ranks 2 --set output.fields=[]");
    let large = scratch.summary(&format!(
        "permeability {} --shape 200x200x200 --axis z --steps 0 {flags}",
        data_file("berea_200.raw.gz")
    ));
    assert_eq!(
        ["porosity", "connected_porosity"].map(|name| (result(&large, name) * 8e6).round()),
        [1_589_722.0, 1_581_946.0]
    );

    let crop = scratch.summary(&format!(
        "permeability {} --shape 128x128x128 --transport {flags}",
        data_file("berea_128.raw")
    ));
    assert_eq!(result(&crop, "connected_porosity") * 128_f64.powi(3), 405_761.0);
    assert!((result(&crop, "permeability_m2") / 2.45605e-12 - 1.0).abs() < 2e-4);
    // By TauFactor 1.2.1.
    assert!((result(&crop, "formation_factor") / 21.4983 - 1.0).abs() < 2e-4);
}

#[test]
#[ignore = "needs HALOFLUX_TEST_DATA"]
fn an_aorta_splits_its_flow_alike_on_two_grids() {
    let scratch = Scratch::new();
    let case = format!(
        "[lbm]\nviscosity = 3.3e-6\nlength = 0.0206\nprecision = 'f32'
         solids = [{{ stl.file = '{}', scale = 0.001, flow = 'inside' }}]
         sides = {{ y_max.inlet = {{ velocity = [0, -0.02, 0], profile = 'parabolic' }}, y_min = 'outlet' }}
         [run]\nsteady_tolerance = 3e-3\n{QUIET}",
        data_file("aorta.stl")
    );
    scratch.write("aorta.toml", case);
    let [coarse, fine] = [20, 30].map(|cells| {
        let summary = scratch.summary(&format!("run aorta.toml --set lbm.resolution={cells}"));
        let kept = -result(&summary, "y_min.outflow") / result(&summary, "y_max.outflow");
        assert!((kept - 1.0).abs() < 1e-4, "{summary}");
        result(&summary, "y_min_1.outflow") / result(&summary, "y_min_2.outflow")
    });
    assert!((coarse / fine - 1.0).abs() < 0.03, "{coarse} and {fine}");
}

#[test]
#[ignore = "needs HALOFLUX_TEST_DATA"]
fn su2s_aerofoil_has_su2s_forces() {
    let (scratch, mesh) = (Scratch::new(), data_file("naca0012_inv.su2"));
    scratch.run("new naca0012").succeeds();
    let summary = scratch.summary(&format!("run naca0012.toml --set mesh.file={mesh}"));
    for (name, theirs, tolerance) in [("cl", 0.328486, 0.02), ("cd", 0.021481, 0.03)] {
        assert!((result(&summary, name) / theirs - 1.0).abs() < tolerance, "{summary}");
    }
}

#[test]
#[ignore = "needs HALOFLUX_TEST_DATA"]
fn real_meshes_have_their_known_measures() {
    let meshes = described(&[".msh", ".su2"]);
    assert_eq!(meshes.len(), 7);
    for (row, ours) in meshes {
        for shape in ["triangles", "quads", "tets", "pyramids", "prisms", "hexes"] {
            assert_eq!(ours["elements"][shape].to_string(), row[shape], "{row:?}");
        }
        let faces = ours["boundaries"].as_object().unwrap().values().map(|n| n.as_u64().unwrap());
        assert_eq!(faces.sum::<u64>().to_string(), row["boundary_elements"], "{row:?}");
        assert_eq!(ours["nodes"].to_string(), row["nodes"], "{row:?}");
        let volume: f64 = row["volume"].parse().unwrap();
        assert!((ours["volume"].as_f64().unwrap() / volume - 1.0).abs() < 1e-9, "{row:?}");
    }
}

#[test]
#[ignore = "needs HALOFLUX_TEST_DATA"]
fn real_surfaces_have_their_known_measures() {
    let surfaces = described(&[".stl"]);
    assert_eq!(surfaces.len(), 4);
    for (row, ours) in surfaces {
        for (key, column) in [
            ("triangles", "triangles"),
            ("nodes", "nodes"),
            ("open_edges", "open_edges"),
            ("area", "surface_area"),
            ("volume", "volume"),
        ] {
            let expected = row[column].parse::<f64>().ok();
            let is_near = |(ours, theirs): (f64, f64)| (ours - theirs).abs() <= 1e-8 * theirs;
            let both = ours[key].as_f64().zip(expected);
            assert!(
                both.map_or(ours[key].is_null() && expected.is_none(), is_near),
                "{key} of {row:?}: {ours}"
            );
        }
    }
}

/// For each sample with one of these endings: its row of `expected.csv`, and what `inspect` says.
fn described(endings: &[&str]) -> Vec<(BTreeMap<String, String>, Value)> {
    let table = std::fs::read_to_string(data_file("expected.csv")).unwrap();
    let mut rows = table.lines().map(|line| line.split(',').map(str::to_owned));
    let headings = rows.next().unwrap();
    let rows = rows.map(|row| BTreeMap::from_iter(headings.clone().zip(row)));
    let inspect = |row: BTreeMap<String, String>| {
        let ended = Scratch::new().run(&format!("inspect {} --json", data_file(&row["file"])));
        (row, serde_json::from_str(&ended.succeeds().stdout).unwrap())
    };
    rows.filter(|row| endings.iter().any(|end| row["file"].ends_with(end))).map(inspect).collect()
}

#[test]
#[ignore = "needs HALOFLUX_TEST_DATA"]
fn the_rae_2822_has_su2s_forces() {
    let scratch = Scratch::new();
    let case = format!(
        "flow = {{ mach = 0.729, alpha = 2.31, reynolds = 6.5e6 }}
         mesh.file = '{}'
         boundaries = {{ AIRFOIL = 'wall', FARFIELD = 'farfield' }}
         [fv]",
        data_file("rans/rae2822_turb.su2.gz")
    );
    scratch.write("case.toml", case);
    let summary = scratch.summary("run case.toml");
    assert_near(&summary, "cl", 0.7250, 0.02);
    assert_near(&summary, "cd", 0.01349, 0.05);
}

#[test]
#[ignore = "needs HALOFLUX_TEST_DATA"]
fn nasas_plate_has_cfl3ds_friction() {
    let scratch = Scratch::new();
    let case = format!(
        "flow = {{ mach = 0.2, reynolds = 5e6, temperature = 300 }}
         mesh.file = '{}'
         boundaries = {{ wall = 'wall', symmetry = 'symmetry', farfield = 'farfield', inlet = 'inlet', outlet = 'outlet' }}
         [fv]",
        data_file("rans/flatplate_137x97.su2.gz")
    );
    scratch.write("case.toml", case);
    for (model, theirs) in [("sa", 0.002_711_152), ("sst", 0.002_664_771)] {
        scratch
            .run(&format!("run case.toml --set flow.turbulence={model} --out {model}"))
            .succeeds();
        let surface = scratch.read(&format!("{model}/surface.csv"));
        let row = surface.lines().find(|line| line.contains(",9.70084048")).unwrap();
        let ours: f64 = row.split(',').nth(4).unwrap().parse().unwrap();
        assert!((ours / theirs - 1.0).abs() < 0.01, "{model}: {ours}");
    }
}
