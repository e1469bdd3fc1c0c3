//! Tests that read our output with VTK, through the Python that `HALOFLUX_TEST_PYTHON` names.

use std::f64::consts::TAU;

use haloflux::grid::Region;
use serde_json::{Value, json};

use crate::harness::*;

fn read_series(scratch: &Scratch, folder: &str) -> Vec<Value> {
    let python = std::env::var("HALOFLUX_TEST_PYTHON").unwrap_or("python3".into());
    let mut reader = with_time_limit(120, python);
    reader.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/product/read_vtk.py"));
    let ended = scratch.run_by(reader, &format!("{folder}/fields.pvd")).succeeds();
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
        let series = read_series(&scratch, "pieces");
        assert_eq!(series, read_series(&scratch, "whole"));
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
