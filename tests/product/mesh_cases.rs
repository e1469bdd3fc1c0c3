//! Runs small cases on meshes, and compares their results with known values.

use serde_json::Value;

use crate::harness::*;

/// A scratch folder that has this mesh as `mesh.su2`.
pub fn with_mesh(mesh: String) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("mesh.su2", mesh);
    scratch
}

/// Writes `case` as `flow.toml`, with no output but its tables.
pub fn pose(scratch: &Scratch, case: &str) {
    scratch.write("flow.toml", format!("{case}\n{QUIET}"));
}

/// The summary of `case`, which must succeed.
#[track_caller]
pub fn solve(scratch: &Scratch, case: &str) -> Value {
    pose(scratch, case);
    scratch.summary("run flow.toml --threads 1")
}

#[track_caller]
pub fn assert_near(summary: &Value, name: &str, expected: f64, share: f64) {
    let found = result(summary, name);
    assert!(
        (found - expected).abs() <= share * expected.abs(),
        "{name} is {found}, not {expected}"
    );
}
