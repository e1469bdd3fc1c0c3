//! Each folder of `tests/fixtures` has a case, a checkpoint that a release wrote, and the state hash
//! that it leads to 13 steps later. Its name ends in the format's version. No checkpoint is ever
//! changed or removed.

use std::fs;

use serde_json::Value;

use crate::harness::*;
use crate::mesh_cases::assert_near;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// A copy of a fixture in the folder `o`, and its checkpoint's step.
fn with_fixture(name: &str) -> (Scratch, u64) {
    let scratch = Scratch::new();
    for file in fs::read_dir(format!("{FIXTURES}/{name}")).unwrap().map(Result::unwrap) {
        scratch.write(&format!("o/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    let inspect = format!("inspect o/{} --json", scratch.checkpoints("o")[0]);
    let described: Value = serde_json::from_str(&scratch.run(&inspect).succeeds().stdout).unwrap();
    (scratch, described["step"].as_u64().unwrap())
}

/// The names, shapes and checksums of the arrays in a folder's first checkpoint.
fn arrays(scratch: &Scratch, folder: &str) -> Vec<Value> {
    let inspect = format!("inspect {folder}/{} --json", scratch.checkpoints(folder)[0]);
    let described: Value = serde_json::from_str(&scratch.run(&inspect).succeeds().stdout).unwrap();
    described["arrays"].as_array().unwrap().clone()
}

/// Where the method has changed since, `release.json` has what that release made of the checkpoint.
#[test]
fn every_released_checkpoint_still_resumes() {
    let resume = |fixture: fs::DirEntry| {
        let name = fixture.file_name().into_string().unwrap();
        let (scratch, step) = with_fixture(&name);
        let case = if scratch.path("o/clover.in").exists() { "clover.in" } else { "case.toml" };
        let run = |steps: u64, flags: &str| {
            scratch.run(&format!("run o/{case} --steps {steps} {flags}")).succeeds()
        };
        let release =
            scratch.path("o/release.json").exists().then(|| scratch.json("o/release.json"));
        if let Some(hash) = release.as_ref().and_then(|release| release.get("state_hash_at_7")) {
            run(7, "--resume --out o --ranks 3");
            assert_eq!(&scratch.json("o/summary.json")["state_hash"], hash);
        }
        if let Some(lift) = release.as_ref().and_then(|release| release.get("cl_at_7")) {
            run(0, "--set fv.start_from=o --out copy --ranks 3");
            let [stored, copied] = ["o", "copy"].map(|folder| arrays(&scratch, folder));
            assert_eq!(stored[..4], copied[..4], "density and velocity");
            // The pressure has another origin, and shows in the lift. Thin triangles have other volumes.
            assert_near(&scratch.json("copy/summary.json"), "cl", lift.as_f64().unwrap(), 1e-4);
        }
        run(step + 13, "--resume --out o --ranks 2");
        let summary = scratch.json("o/summary.json");
        assert_eq!(
            (&summary["resumed_from"], &summary["state_hash"]),
            (&step.into(), &scratch.read("o/state_hash").trim().into()),
            "{name}"
        );
        if summary["solver"] == "fv" {
            // Newton's method goes on from where multigrid was, and ends where an unbroken run does.
            let lift = result(&scratch.summary("run o/case.toml"), "cl");
            scratch.run("run o/case.toml --resume --out o").succeeds();
            return assert_near(&scratch.json("o/summary.json"), "cl", lift, 1e-9);
        }
        if let Some(release) = release {
            // Thirteen steps with the incompressible equilibrium and the new walls lie between them.
            let released = release["kinetic_energy_at_20"].as_f64().unwrap();
            return assert_near(&summary, "kinetic_energy", released, 0.01);
        }
        // The hash moves with a kernel's rounding. This shows that nothing more has moved.
        // The steps before fem-1 had one pressure over an outlet that is now hydrostatic.
        let history = match name.as_str() {
            "fem-1" => "--set boundaries.outlet.outlet.pressure=3-(t>0.375)*t*(y-0.205)",
            _ => "",
        };
        run(step + 13, &format!("--out unbroken {history}"));
        let [resumed, unbroken] = [summary, scratch.json("unbroken/summary.json")]
            .map(|summary| result(&summary, "kinetic_energy"));
        assert!((resumed / unbroken - 1.0).abs() < 1e-12, "{name}: {resumed} against {unbroken}");
    };
    assert!(fs::read_dir(FIXTURES).unwrap().map(Result::unwrap).map(resume).count() >= 17);
}

/// `samples.csv` has rows of the `forces.csv` that was written beside the checkpoint. Gives the
/// numbers of rows in the two.
#[track_caller]
fn assert_samples_are_back(scratch: &Scratch) -> (usize, usize) {
    let [kept, restored] = ["o/samples.csv", "o/forces.csv"].map(|file| {
        let mut table = csv::Reader::from_path(scratch.path(file)).unwrap();
        let rows: Vec<Vec<f64>> = table.deserialize().map(Result::unwrap).collect();
        (table.headers().unwrap().clone(), rows)
    });
    assert_eq!(kept.0, restored.0);
    for then in &kept.1 {
        let now = restored.1.iter().find(|row| row[0] == then[0]).unwrap();
        // Coefficients are worked out anew from the forces, which may move their last digit.
        let is_same = then.iter().zip(now).all(|(a, b)| (a - b).abs() <= 1e-15 * a.abs());
        assert!(is_same, "{now:?} against {then:?}");
    }
    (kept.1.len(), restored.1.len())
}

#[test]
fn version_1_gives_back_its_samples_of_the_forces() {
    let (scratch, _) = with_fixture("lbm-tunnel-1");
    scratch.run("run o/case.toml --steps 10 --resume --out o").succeeds();
    assert_eq!(assert_samples_are_back(&scratch), (3, 5));
}

#[test]
fn version_2_gives_back_the_samples_in_its_journal() {
    let (scratch, step) = with_fixture("lbm-journal-2");
    scratch.run(&format!("run o/case.toml --steps {step} --resume --out o")).succeeds();
    assert_eq!(assert_samples_are_back(&scratch), (15, 1500));
}
