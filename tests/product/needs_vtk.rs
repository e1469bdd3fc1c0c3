//! Tests that read our output with VTK, through the Python that `HALOFLUX_TEST_PYTHON` names.

use std::f64::consts::TAU;

use haloflux::grid::Region;
use serde_json::{Value, json};

use crate::harness::*;

fn read(scratch: &Scratch, file: &str) -> Vec<Value> {
    let python = std::env::var("HALOFLUX_TEST_PYTHON").unwrap_or("python3".into());
    let mut reader = with_time_limit(120, python);
    reader.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/product/read_vtk.py"));
    let ended = scratch.run_by(reader, file).succeeds();
    assert_eq!(ended.stderr, "", "VTK complains");
    serde_json::from_str(&ended.stdout).unwrap()
}

#[test]
#[ignore = "needs VTK's Python module"]
fn vtk_finds_the_right_values_and_no_gaps_between_pieces() {
    for (cells, split) in [(&[11, 7, 2][..], "2x2x3"), (&[11, 7][..], "4x3")] {
        let scratch = Scratch::new();
        let (low, high) = (vec![0; cells.len()], &[2, 3, 1][..cells.len()]);
        scratch.write(
            "case.toml",
            format!(
                "[lbm]\ncells = {cells:?}\ntau = 0.8\ncell_size = 0.5\ninitial.taylor_green = 0.01\n\
                 solids = [{{ box = {{ min = {low:?}, max = {high:?} }} }}]\n[run]\nsteps = 7\n[output]\nevery = 3"
            ),
        );
        scratch.run("run case.toml --out whole").succeeds();
        scratch.run(&format!("run case.toml --out pieces --ranks 12 --decomp {split}")).succeeds();
        let series = read(&scratch, "pieces/fields.pvd");
        assert_eq!(series, read(&scratch, "whole/fields.pvd"));
        scratch.run("run case.toml --out shared --ranks 40 --threads 1").succeeds();
        assert_eq!(series, read(&scratch, "shared/fields.pvd"));
        assert_eq!(
            series.iter().map(|snapshot| snapshot["time"].as_f64().unwrap()).collect::<Vec<_>>(),
            [0.0, 3.0, 6.0, 7.0]
        );
        assert_eq!(series[0]["bounds"], json!([0.0, 5.5, 0.0, 3.5, 0.0, cells.len() as f64 - 2.0]));

        let arrays = &series[0]["arrays"];
        for (id, [x, y, z]) in Region::from_shape([11, 7, cells.len() - 1]).indices().enumerate() {
            let is_solid = x < 2 && y < 3 && z < 1;
            let u =
                0.01 * (TAU * (x as f64 + 0.5) / 11.0).sin() * (TAU * (y as f64 + 0.5) / 7.0).cos();
            assert_eq!(arrays["solid"][id], u8::from(is_solid));
            assert!(
                (arrays["velocity"][3 * id].as_f64().unwrap() - if is_solid { 0.0 } else { u })
                    .abs()
                    < 1e-15
            );
            assert!((arrays["density"][id].as_f64().unwrap() - 1.0).abs() < 2e-4);
        }
    }
}

#[test]
#[ignore = "needs VTK's Python module"]
fn vtk_and_numpy_find_the_same_values_in_exports_after_a_restart() {
    let scratch = Scratch::new();
    let exports = "every = 6\nexports = [{ name = \"<é&'>\" }, { name = 'coarse', stride = 3 }, { normal = 'x', layer = 30 },\
                   { format = 'npy', normal = 'y', layer = 9, stride = 2 }]";
    scratch.write("case.toml", OBSTACLES.replace("fields = []", exports));
    scratch.run("run case.toml --out o --resume --steps 6 --ranks 12 --decomp 2x3x2").succeeds();
    scratch.run("run case.toml --out o --resume --ranks 5").succeeds();
    let series = read(&scratch, "o/fields.pvd");
    assert_eq!((series.len(), &read(&scratch, "o/<é&'>.xdmf")), (3, &series));

    let picked = |field: &str, is_kept: &dyn Fn([i64; 3]) -> bool| -> Value {
        let values = series[2]["arrays"][field].as_array().unwrap();
        let cells = Region::from_shape([37, 19, 17])
            .indices()
            .zip(values.chunks(values.len() / (37 * 19 * 17)));
        cells.filter(|(cell, _)| is_kept(*cell)).flat_map(|(_, values)| values.to_vec()).collect()
    };
    let [coarse, slice] =
        ["o/coarse.xdmf", "o/x30.xdmf"].map(|file| read(&scratch, file).swap_remove(2));
    assert_eq!(
        (&coarse["bounds"], &slice["bounds"]),
        (&json!([-1.0, 38.0, -1.0, 20.0, -1.0, 17.0]), &json!([30.0, 31.0, 0.0, 19.0, 0.0, 17.0]))
    );
    for (field, shape) in
        [("velocity", &[9, 19, 3][..]), ("density", &[9, 19]), ("solid", &[9, 19])]
    {
        assert_eq!(
            coarse["arrays"][field],
            picked(field, &|cell| cell.iter().all(|index| index % 3 == 0))
        );
        assert_eq!(slice["arrays"][field], picked(field, &|[x, ..]| x == 30));
        let values = picked(field, &|[x, y, z]| y == 9 && x % 2 == 0 && z % 2 == 0);
        assert_eq!(
            read(&scratch, &format!("o/fields/step_00000011/y9.{field}.npy")),
            [json!({ "shape": shape, "values": values })]
        );
    }

    scratch
        .run("run blast.toml --out flat --ranks 4 --set output={every=21,exports=[{}]}")
        .succeeds();
    assert_eq!(
        read(&scratch, "flat/grid.xdmf")[1]["arrays"],
        read(&scratch, "flat/fields.pvd")[1]["arrays"]
    );
}

#[test]
#[ignore = "needs VTK's Python module"]
fn vtk_finds_each_cell_of_a_mesh_once_and_right_handed() {
    let scratch = crate::meshes::with_meshes();
    scratch
        .run("run bar.toml --out o --ranks 3 --steps 0 --set fv.initial.density='1+x+2*y+3*z'")
        .succeeds();
    let index = scratch.read("o/fields.pvd");
    let index = index.split('"').find(|word| word.ends_with(".pvtu")).unwrap();
    let cells = read(&scratch, &format!("o/{index}"));
    let numbers = |key: &str| Vec::from_iter(cells.iter().map(|cell| cell[key].as_f64().unwrap()));
    // The prisms are Lagrange wedges: the plain wedge's hand depends on VTK's version.
    assert!([10.0, 12.0, 73.0, 14.0].iter().all(|kind| numbers("type").contains(kind)));
    assert!(numbers("volume").iter().all(|&volume| volume > 0.0));
    assert!((numbers("volume").iter().sum::<f64>() - 2.0).abs() < 1e-12);
    for corner in cells.iter().flat_map(|cell| cell["corners"].as_array().unwrap()) {
        let [x, y, z, density]: [f64; 4] = serde_json::from_value(corner.clone()).unwrap();
        assert!((1.0 + x + 2.0 * y + 3.0 * z - density).abs() < 1e-14);
    }
}

#[test]
#[ignore = "needs VTK's Python module"]
fn vtk_finds_each_cell_of_a_stretched_grid_in_its_place() {
    let scratch = Scratch::new();
    scratch.write(
        "case.toml",
        "[dns]\ncells = [24, 21, 4]\nsize = [2, 1, 1]\norigin = [1, 0, 0]\nsides = { x = 'outlet', y = 'outlet' }\n\
         stretch = { x = { ratio = 2, center = 1 }, y.ratio = 2 }\ngas.dynamic_viscosity = 0\n\
         initial = { pressure = 1, density = 1, velocity = ['x', 'y', 'z'] }\n[output]\nexports = [{}]",
    );
    scratch.run("run case.toml --steps 0 --out o --ranks 6 --decomp 2x3x1").succeeds();
    for file in ["o/fields.pvd", "o/grid.xdmf"] {
        let snapshot = &read(&scratch, file)[0];
        let numbers =
            |list: &Value| Vec::from_iter(list.as_array().unwrap().iter().flat_map(Value::as_f64));
        let (ours, theirs) =
            (numbers(&snapshot["arrays"]["velocity"]), numbers(&snapshot["centres"]));
        assert_eq!([ours.len(), theirs.len()], [3 * 24 * 21 * 4; 2]);
        // A point is in the middle of its cell but for the change of the spacing.
        assert!(
            ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-3),
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs VTK's Python module"]
fn vtk_finds_the_volume_of_a_box_of_prisms() {
    let scratch = Scratch::new();
    let sides = ["x", "y", "z"].map(|axis| format!("{axis}_min = 'wall', {axis}_max = 'farfield'"));
    scratch.write(
        "case.toml",
        format!(
            "fv = {{}}\nflow.mach = 0.5\nboundaries = {{ {} }}\n\
             mesh = {{ shape = 'prisms', box = {{ cells = [3, 2, 2], size = [3, 1, 2] }} }}",
            sides.join(", ")
        ),
    );
    scratch.run("run case.toml --steps 0 --out o").succeeds();
    let cells = read(&scratch, "o/fields/step_00000000.pvtu");
    assert_eq!(cells.len(), 24);
    assert!(cells.iter().all(|cell| (cell["volume"].as_f64().unwrap() - 0.25).abs() < 1e-14));
}

#[test]
#[ignore = "needs VTK's Python module"]
fn the_levels_of_a_refined_grid_are_one_data_set_that_fills_the_domain() {
    for (cells, corners) in [
        ("32, 16, 16", "min = [12, 0, 6], max = [16, 4, 10]"),
        ("32, 16", "min = [12, 0], max = [16, 4]"),
    ] {
        let (scratch, axes) = (Scratch::new(), cells.split(',').count());
        scratch.write(
            "case.toml",
            format!("[lbm]\ncells = [{cells}]\ntau = 0.8\ninitial.pressure = '1e-4 * (x + 2 * y)'\nrefine = [{{ box = {{ {corners} }}, level = 2 }}]"),
        );
        scratch.run("run case.toml --out o --ranks 3 --steps 0").succeeds();
        let snapshot = &read(&scratch, "o/fields.pvd")[0];
        let numbers = |list: &Value| {
            Vec::from_iter(list.as_array().unwrap().iter().map(|own| own.as_f64().unwrap()))
        };
        let sizes = numbers(&snapshot["sizes"]);
        assert_eq!(sizes.iter().sum::<f64>(), 32.0 * 16_f64.powi(axes as i32 - 1));
        assert!(sizes.contains(&1.0));
        for (centre, pressure) in
            numbers(&snapshot["centres"]).chunks(3).zip(numbers(&snapshot["arrays"]["pressure"]))
        {
            assert!((pressure - 1e-4 * (centre[0] + 2.0 * centre[1])).abs() < 1e-15);
        }
    }
}

#[test]
#[ignore = "needs VTK's Python module"]
fn vtk_finds_the_walls_of_a_duct_once_from_any_ranks() {
    let scratch = crate::caps::with_duct();
    let [one, many] = [1, 40].map(|ranks| {
        scratch.run(&format!("run case.toml --out {ranks} --ranks {ranks} --threads 1")).succeeds();
        let walls = read(&scratch, &format!("{ranks}/surface.vtu")).remove(0);
        [
            &walls["sizes"],
            &walls["arrays"]["cp_mean"],
            &walls["arrays"]["wall_shear"],
            &walls["arrays"]["y_plus"],
        ]
        .map(|list| {
            let mut numbers =
                Vec::from_iter(list.as_array().unwrap().iter().map(|own| own.as_f64().unwrap()));
            numbers.sort_by(f64::total_cmp);
            numbers
        })
    });
    assert_eq!(one, many);
    assert!((one[0].iter().sum::<f64>() / 12e-4 - 1.0).abs() < 0.01);
}
