//! The command line that `haloflux::main` gives the example `waves`.

use std::f64::consts::PI;

use crate::examples::example;
use crate::harness::*;

/// A standing wave, whose pressure is its first one times the cosine of 5 π t.
const STANDING: &str = "[waves]\ncells = [24, 18]\nsize = [1, 0.5]\nsound_speed = 1
pressure = 'cos(3 * pi * x) * cos(4 * pi * y)'\nend_time = 0.31\n";

fn waves(scratch: &Scratch, arguments: &str) -> Ended {
    scratch.run_by(with_time_limit(300, example("waves")), arguments)
}

fn posed() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("w.toml", STANDING);
    scratch
}

#[test]
fn a_standing_wave_has_its_frequency_and_resumes_on_other_ranks() {
    assert!(include_str!("../../examples/waves.rs").lines().count() <= 80);
    let scratch = posed();
    let said = waves(&scratch, "w.toml --out whole --time-block 4x4").succeeds().stdout;
    let whole = scratch.json("whole/summary.json");
    let (time, steps) = (whole["time"].as_f64().unwrap(), whole["steps"].as_f64().unwrap());
    assert!(said.contains("updates/s") && (0.31..0.31 + time / steps).contains(&time), "{said}");
    // The velocity starts at rest half a step before the pressure.
    let exact = 0.5 * (5.0 * PI * (time + 0.5 * time / steps)).cos().abs();
    assert!((result(&whole, "p_rms") - exact).abs() < 5e-3, "{whole}");
    assert!(
        scratch.path("whole/slice_p.png").exists() && scratch.path("whole/fields.pvd").exists()
    );

    for flags in [
        "--ranks 3 --set waves.end_time=0.1",
        "--ranks 8 --steps 17 --set waves.sound_speed=1.0",
        "--threads 1",
    ] {
        waves(&scratch, &format!("run w.toml --out parts --resume {flags}")).succeeds();
    }
    let parts = scratch.json("parts/summary.json");
    assert_eq!((&parts["state_hash"], &parts["resumed_from"]), (&whole["state_hash"], &17.into()));
    waves(&scratch, "run w.toml --out parts --resume --set waves.sound_speed=2")
        .fails(2, &["waves.sound_speed: was 1.0, is now 2.0"]);
}

#[test]
fn slips_in_a_case_of_ones_own_are_refused_with_their_lines() {
    let scratch = posed();
    assert!(
        waves(&scratch, "check w.toml --ranks 4").succeeds().stdout.contains("memory per rank")
    );
    for (added, parts) in [
        ("[ouput]\nevery = 5", ["unknown table `ouput`", "did you mean `output`"]),
        ("end_tme = 2", ["w.toml, line 7", "did you mean `end_time`"]),
        ("[output]\nfields = ['q']", ["w.toml, line 8", "choose from"]),
    ] {
        scratch.write("w.toml", format!("{STANDING}{added}"));
        waves(&scratch, "run w.toml").fails(2, &parts);
    }
    scratch.write("w.toml", STANDING);
    waves(&scratch, "run w.toml --set waves.end_time=-1")
        .fails(2, &["waves.end_time", "from zero on"]);
    waves(&scratch, "run w.toml --set waves.pressure=1/(x-x)")
        .fails(3, &["`p` is no longer finite"]);
}
