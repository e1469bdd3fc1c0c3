//! Tests on third-party files, which lie in the folder that `HALOFLUX_TEST_DATA` names.

use crate::harness::*;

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
        "permeability {} --shape 128x128x128 {flags}",
        data_file("berea_128.raw")
    ));
    assert_eq!(result(&crop, "connected_porosity") * 128_f64.powi(3), 405_761.0);
    assert!((result(&crop, "permeability_m2") / 2.459e-12 - 1.0).abs() < 0.005);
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
        result(&summary, "flow_y_min_1") / result(&summary, "flow_y_min_2")
    });
    assert!((coarse / fine - 1.0).abs() < 0.03, "{coarse} and {fine}");
}

#[test]
#[ignore = "needs HALOFLUX_TEST_DATA"]
fn real_surfaces_have_their_known_measures() {
    let table = std::fs::read_to_string(data_file("expected.csv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    let surfaces: Vec<_> = rows.iter().filter(|row| row[0].ends_with(".stl")).collect();
    assert_eq!(surfaces.len(), 4);
    for row in surfaces {
        let described =
            Scratch::new().run(&format!("inspect {} --json", data_file(row[0]))).succeeds();
        let described: serde_json::Value = serde_json::from_str(&described.stdout).unwrap();
        for (key, column) in [
            ("triangles", "triangles"),
            ("nodes", "nodes"),
            ("open_edges", "open_edges"),
            ("area", "surface_area"),
            ("volume", "volume"),
        ] {
            let expected = row[rows[0].iter().position(|heading| *heading == column).unwrap()]
                .parse::<f64>()
                .ok();
            let is_near = |(ours, theirs): (f64, f64)| (ours - theirs).abs() <= 1e-8 * theirs;
            assert!(
                described[key]
                    .as_f64()
                    .zip(expected)
                    .map_or(described[key].is_null() && expected.is_none(), is_near),
                "{key} of {}: {described}",
                row[0]
            );
        }
    }
}
