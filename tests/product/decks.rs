//! CloverLeaf's decks, as its users' scripts see them.

use crate::harness::*;

/// The lines of `text` that hold `part`.
fn grep<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
    text.lines().filter(|line| line.contains(part)).collect()
}

#[test]
fn clover_out_has_the_lines_that_scripts_look_for() {
    let scratch = Scratch::new();
    let ended =
        scratch.run("run clover.in --out . --ranks 2 --set summary_frequency=25").succeeds();
    assert!(
        ended.stdout.ends_with("% of the expected solution\n This test is considered PASSED\n")
    );
    assert_eq!(ended.stderr, "");
    let report = scratch.read("clover.out");
    let totals = grep(&report, " step:");
    let steps: Vec<_> = totals.iter().map(|line| line.split_whitespace().nth(1).unwrap()).collect();
    assert_eq!(steps, ["0", "25", "50", "75", "75"]);
    assert_eq!(
        totals[4],
        " step:     75      0.2000E+02      0.1200E+02      0.6000E+00      0.5012E+00      0.2506E+02      0.1823E+01      0.2688E+02"
    );
    assert_eq!(grep(&report, " Time ").last().unwrap().trim_end(), " Time    3.0000000000000018");
    let last_step = *grep(&report, "control").last().unwrap();
    assert!(
        last_step
            .starts_with(" Step      75 time   2.9600000 control    max      timestep   4.00E-02 "),
        "{last_step}"
    );
    for (part, count) in [
        ("Wall clock", 76),
        ("Average time per cell", 75),
        ("Step time per cell", 75),
        ("Test problem   1 is within", 1),
        ("Calculation complete", 1),
        ("First step overhead", 1),
        ("Profiler", 0),
    ] {
        assert_eq!(grep(&report, part).len(), count, "{part}");
    }
    assert!(
        (result(&scratch.json("summary.json"), "kinetic_energy") - 1.822_803_673_102_58).abs()
            < 1e-12
    );
    assert!(!scratch.path("fields.pvd").exists());

    scratch.run("run clover.in --out .").fails(2, &["--force"]);
    scratch.run("run clover.in --out . --force --set summary_frequency=0 --set profiler_on=true --set visit_frequency=40").succeeds();
    let report = scratch.read("clover.out");
    assert_eq!(
        [" step:", "Momentum Advection    :", "The Rest"].map(|part| grep(&report, part).len()),
        [2, 1, 1]
    );
    assert_eq!(grep(&scratch.read("fields.pvd"), "DataSet").len(), 3);
}

#[test]
fn a_failed_test_problem_fails_the_run_unless_it_was_cut_short() {
    let scratch = Scratch::new();
    let ended = scratch.run("run clover.in --out wrong --set test_problem=3");
    assert!(
        ended.stdout.contains("considered NOT PASSED")
            && ended.stdout.contains("CloverLeaf itself")
    );
    ended.fails(1, &["test problem 3 failed"]);
    assert_eq!(grep(&scratch.read("wrong/clover.out"), "considered NOT PASSED").len(), 1);
    let ended = scratch.run("run clover.in --steps 5").succeeds();
    assert!(ended.stdout.contains("was not checked") && !ended.stdout.contains("PASSED"));
}

#[test]
fn a_deck_is_known_by_its_name_or_its_text_and_its_faults_are_told() {
    let scratch = Scratch::new();
    scratch.write("clover.in.old", SOD_DECK.replace("x_cells", "x_cell=3 # note\nx_cells"));
    let ended = scratch.run("run clover.in.old --out o").succeeds();
    assert_eq!(
        [&ended.stderr, &scratch.read("o/clover.out")].map(|text| grep(
            text,
            "arning: clover.in.old, line"
        )
        .len()),
        [2, 2]
    );
    scratch.write("empty.IN", "");
    scratch.run("run empty.IN").fails(2, &["no line starts with `*clover`"]);
    scratch.run("run clover.in --set x_cell=3").fails(2, &["did you mean `x_cells`?"]);
    scratch
        .run("run clover.in --set state.2.density=-1")
        .fails(2, &["must be positive", "--set state.2.density=-1"]);
    scratch
        .run("run clover.in --out slow --set state.2.energy=1e15")
        .fails(3, &["step 1", "speed of sound in cell [0, 0]"]);
    assert!(scratch.read("slow/clover.out").contains("below the floor of 1.000e-7"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_cell_takes_at_most_72_bytes() {
    let summary = Scratch::new().summary(concat!(
        "run --steps 2 ",
        env!("CARGO_MANIFEST_DIR"),
        "/cases/bench_hydro.in"
    ));
    let bytes_per_cell = summary["peak_memory_bytes"].as_u64().unwrap() / (3840 * 3840);
    assert!((32..72).contains(&bytes_per_cell), "{bytes_per_cell}");
}

#[test]
fn a_3d_deck_runs_with_the_test_and_the_report_of_cloverleaf3d() {
    let scratch = Scratch::new();
    let block = "state 2 density=1.0 energy=2.5 geometry=cuboid xmin=0.0 xmax=5.0 ymin=0.0 ymax=2.0 zmin=0.0 zmax=2.0";
    let deck = format!(
        "*clover\n state 1 density=0.2 energy=1.0\n {block}\n x_cells=10 y_cells=2 z_cells=2 xmax=10 ymax=2 zmax=2\n\
         initial_timestep=0.04 max_timestep=0.04 end_step=75 test_problem 1\n*endclover\n"
    );
    scratch.write("3d.in", deck);
    let summary = scratch.summary("run 3d.in");
    assert!(
        (summary["results"]["kinetic_energy"].as_f64().unwrap() / 3.645_607_371_912_57 - 1.0).abs()
            < 1e-13
    );
    assert_eq!(summary["warnings"], serde_json::json!([]));
    scratch.run("run 3d.in --out report").succeeds();
    let report = scratch.read("report/clover.out");
    for words in [
        "Clover Version    1.100",
        "0.36456074E+01",
        " Test problem 1 is within  ",
        "considered PASSED",
    ] {
        assert!(report.contains(words), "{words}");
    }
    scratch
        .run("run 3d.in --set y_cells=4 --set ymax=4 --out other")
        .fails(1, &["test problem 1 failed"]);

    scratch
        .run("run 3d.in --set state.2.geometry=circle")
        .fails(2, &["`circle`", "`z_cells` makes this a 3D deck"]);
    scratch.run("run 3d.in --set z_cells=0").fails(2, &["z_cells"]);
    scratch.write("2d.in", "z_cells=4\n*clover\nstate 1 density=1 energy=1 ! zvel=1\n*endclover\n");
    scratch.run("run 2d.in --steps 1").succeeds();
}
