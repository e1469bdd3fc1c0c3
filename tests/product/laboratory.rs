//! `bench`, `predict` and `tune`. What they measure is never asserted, only that it is all there.

use haloflux_bench::Experiment;
use serde_json::Value;

use crate::harness::Scratch;

/// The rows of one table of a finding.
pub fn rows(scratch: &Scratch, file: &str, table: &str) -> Vec<Value> {
    scratch.json(file)["tables"][table]
        .as_array()
        .unwrap_or_else(|| panic!("{file} has no {table}"))
        .clone()
}

pub fn column(rows: &[Value], key: &str) -> Vec<String> {
    rows.iter().map(|row| row[key].as_str().map_or(row[key].to_string(), str::to_owned)).collect()
}

#[test]
#[ignore = "slow"]
fn one_command_measures_everything_and_predict_finds_its_profile() {
    let scratch = Scratch::new();
    scratch.run("bench --quick --ranks 2 --threads 1 --case case.toml").succeeds();
    let page = scratch.read("runs/0001-bench/report.html");
    for name in Experiment::ALL.iter().map(|experiment| experiment.name()) {
        let tables = scratch.json(&format!("runs/0001-bench/{name}.json"))["tables"].clone();
        assert!(tables.as_object().unwrap().values().any(|rows| rows[0].is_object()), "{name}");
        assert!(
            scratch.path(format!("runs/0001-bench/{name}.png")).exists()
                && page.contains(&format!("id=\"{name}\""))
        );
    }
    assert_eq!(page.matches("src=\"").count(), page.matches("src=\"data:image/png").count());
    assert_eq!(
        column(&rows(&scratch, "runs/0001-bench/exchangers.json", "runs"), "exchanger"),
        ["no communication", "threads"]
    );
    let levels = rows(&scratch, "runs/0001-bench/multigrid.json", "levels");
    let ratios =
        Vec::from_iter(levels.iter().map(|row| row["ghosts_over_owned"].as_f64().unwrap()));
    assert!(ratios.len() == 3 && ratios[0] > 0.0 && ratios.is_sorted(), "{levels:?}");
    assert!(rows(&scratch, "runs/0001-bench/model.json", "runs").len() >= 10);

    let ended = scratch.run("predict blast.toml --ranks 1,64 --out p").succeeds();
    assert!(
        ended.stdout.contains("runs/0001-bench/profile.toml")
            && ended.stdout.contains("no figures between nodes")
    );
    assert_eq!(
        column(&rows(&scratch, "p/predict.json", "steps"), "extrapolated"),
        ["false", "true"]
    );
}

#[test]
fn predict_shows_the_studys_figures_and_reaches_a_million_ranks() {
    let scratch = Scratch::new();
    let cavity = "predict case.toml --set lbm.solids= --set lbm.cells=[350,350,350] --profile xe6";
    let ended = scratch.run(&format!("{cavity} --nodes 30 --out study")).succeeds();
    assert!(
        ["113.8", " 98 ", "182.6", "Given: ", "Assumed: "]
            .iter()
            .all(|part| ended.stdout.contains(part)),
        "{}",
        ended.stdout
    );

    scratch.run(&format!("{cavity} --ranks 1000 1e6 --weak --out weak")).succeeds();
    let steps = rows(&scratch, "weak/predict.json", "steps");
    let cells = |row: &Value| {
        row["million_updates_per_s"].as_f64().unwrap() * row["step_ms"].as_f64().unwrap()
    };
    assert!((cells(&steps[1]) / cells(&steps[0]) - 1000.0).abs() < 1e-6);
    scratch.run(&format!("{cavity} --out weak")).fails(2, &["predict.json exists already"]);
}

#[test]
fn run_reads_what_tune_wrote_and_flags_win() {
    let scratch = Scratch::new();
    scratch
        .run("tune blast.toml --quick --steps 2 --ranks 4 --threads 1 --decomp 2x2 --out t")
        .succeeds();
    let settings = column(&rows(&scratch, "t/tune.json", "trials"), "setting");
    assert!(
        ["overlap", "diagonals"].iter().all(|setting| settings.iter().any(|own| own == setting))
    );

    let (plain, tuned) = (
        scratch.summary("run blast.toml"),
        scratch.summary("run blast.toml --tuning t/tuning.toml"),
    );
    assert_eq!(
        (&tuned["decomposition"], &tuned["threads"]),
        (&serde_json::json!([2, 2, 1]), &1.into())
    );
    assert_eq!(tuned["state_hash"], plain["state_hash"]);
    assert_eq!(scratch.summary("run blast.toml --tuning t --decomp 4x1")["decomposition"][0], 4);
    assert!(
        scratch
            .run("run blast.toml --tuning t --ranks 3")
            .succeeds()
            .stderr
            .contains("is for a rank count of 4")
    );
}

#[test]
fn bad_requests_are_refused_before_anything_is_measured() {
    let scratch = Scratch::new();
    scratch.write("t.toml", "[tuning]\noverlap = \"maybe\"\n");
    for (arguments, part) in [
        ("bench rnig", "ring"),
        ("bench ring --ranks 1", "at least two ranks"),
        ("bench memory --case case.toml", "`--case` is only for"),
        ("bench scaling --set lbm.tau=1", "give one with `--case`"),
        ("bench scaling --case case.toml --set lbm.tau=0.2", "--set lbm.tau=0.2"),
        ("bench scaling --decomp 1x1x2", "is for a case"),
        ("tune case.toml --ranks 2 --decomp 3x1x1", "does not fit"),
        ("predict case.toml --profile cray", "xe6, lima, spruce"),
        ("predict case.toml --profile case.toml", "[machine]"),
        ("predict case.toml --profile xe6 --weak", "bodies fix its size"),
        (
            "predict case.toml --profile xe6 --set machine.vector_bytes=0",
            "--set machine.vector_bytes=0",
        ),
        ("run case.toml --tuning t.toml", "line 2"),
    ] {
        scratch.run(arguments).fails(2, &[part]);
    }
    assert!(!scratch.path("runs").exists());
}
