use super::{exchangers, mpiexec, on_two_nodes};
use crate::elements::with_wake;
use crate::harness::{HALOFLUX, Scratch};
use crate::laboratory::{column, rows};

#[test]
fn every_exchanger_is_measured_with_its_payloads_checked() {
    let scratch = Scratch::new();
    let experiments =
        "bench ring ping-pong faces reductions all-to-all transposes exchangers scaling";
    scratch
        .run_by(
            mpiexec(2, HALOFLUX),
            &format!("{experiments} --quick --threads 1 --case case.toml --out b"),
        )
        .succeeds();
    let names: Vec<_> = exchangers().map(|kind| kind.name()).collect();
    assert_eq!(column(&rows(&scratch, "b/exchangers.json", "runs"), "exchanger")[1..], names);
    let has_all = |file: &str, table: &str, keys: &[&str]| {
        keys.iter().all(|key| rows(&scratch, file, table)[0][key].is_object())
    };
    assert!(has_all("b/ring.json", "within_a_node", &["two_sided", "put_direct", "shared"]));
    assert!(has_all("b/ping-pong.json", "within_a_node", &["two_sided_8_b", "put_pscw_8_b"]));
    assert!(has_all(
        "b/all-to-all.json",
        "times",
        &["non_blocking", "paired", "collective", "put", "get"]
    ));
    let ways = column(&rows(&scratch, "b/transposes.json", "times"), "way");
    for way in ["blocking, strided", "paired", "collective", "put-notify", "shared"] {
        assert!(ways.iter().any(|own| own == way), "{ways:?}");
    }
    assert_eq!(column(&rows(&scratch, "b/scaling.json", "strong"), "ranks"), ["1", "2"]);
}

#[test]
#[ignore = "slow"]
fn the_three_routines_are_timed_in_two_sided_and_one_sided_forms() {
    let scratch = with_wake();
    let bench = "bench routines --quick --threads 1 --case wake.toml --out b";
    scratch.run_by(mpiexec(2, HALOFLUX), bench).succeeds();
    let table = |name| rows(&scratch, "b/routines.json", name);
    assert_eq!(column(&table("products"), "product"), ["sparse", "matrix-free"]);
    let routines = table("communication");
    for (routine, way) in ["gather", "scatter-add", "reduction"]
        .into_iter()
        .flat_map(|routine| [(routine, "two-sided"), (routine, "put-notify")])
    {
        assert!(
            routines.iter().any(|row| row["routine"] == routine && row["way"] == way),
            "{routine}, {way}"
        );
    }
    assert_eq!(table("iterations").len(), exchangers().count() - 1);
}

#[test]
fn tune_judges_one_sided_exchangers_and_passes_over_one_that_refuses() {
    let scratch = Scratch::new();
    let ended = scratch
        .run_by(mpiexec(2, HALOFLUX), "tune blast.toml --quick --steps 2 --threads 1 --out t")
        .succeeds();
    assert!(
        ended.stdout.contains("one-sided at its best")
            && ended.stdout.contains("`put-direct` did not run"),
        "{}",
        ended.stdout
    );
    let summary = scratch.summary_by(mpiexec(2, HALOFLUX), "run blast.toml --tuning t");
    assert!(
        scratch.read("t/tuning.toml").contains(&format!("exchanger = {}", summary["exchanger"]))
    );
}

#[test]
#[ignore = "needs root and network namespaces"]
fn two_nodes_give_a_profile_with_both_paths() {
    let scratch = Scratch::new();
    let bench = "bench profile --quick --threads 1 --exchanger two-sided --out b";
    scratch.run_by(on_two_nodes(400, HALOFLUX), bench).succeeds_but_for_finalising();
    let profile = scratch.read("b/profile.toml");
    assert!(
        ["nodes = 2", "within_nodes.exchangers.two-sided", "between_nodes.exchangers.two-sided"]
            .iter()
            .all(|part| profile.contains(part)),
        "{profile}"
    );
}
