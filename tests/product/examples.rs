//! The programs in `examples/`, each against an answer that is known without it.

use std::f64::consts::{PI, TAU};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Once;

use crate::harness::*;

/// Cargo builds no example for a single test target, and may have left one of other features.
pub fn example(name: &str) -> PathBuf {
    static BUILT: Once = Once::new();
    BUILT.call_once(|| {
        let mut build = cargo("build --examples");
        build.args(cfg!(feature = "mpi").then_some("--features=mpi"));
        Ended::of(build.args((!cfg!(debug_assertions)).then_some("--release"))).succeeds();
    });
    Path::new(HALOFLUX).with_file_name("examples").join(name)
}

fn cargo(arguments: &str) -> Command {
    let mut cargo = with_time_limit(1800, env!("CARGO"));
    cargo.args(arguments.split(' ')).arg("--locked").current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo
}

/// All that an example prints on one rank.
pub fn printed(name: &str) -> String {
    Ended::of(&mut with_time_limit(300, example(name))).succeeds().stdout
}

fn last_number(name: &str) -> f64 {
    printed(name).split_whitespace().last().unwrap().parse().unwrap()
}

#[test]
fn the_heat_example_is_short_and_damps_its_wave_at_the_exact_rate() {
    assert!(include_str!("../../examples/heat.rs").lines().count() <= 25);
    let damping = 0.25 + 0.75 * (PI / 16.0).cos();
    assert!((last_number("heat") / (16384.0 * damping.powi(40)) - 1.0).abs() < 1e-13);
}

#[test]
fn the_refined_heat_example_follows_its_gaussian() {
    assert!(last_number("refined_heat") < 0.01);
}

#[test]
fn the_poisson_example_is_of_second_order_in_few_iterations() {
    assert!(include_str!("../../examples/poisson.rs").lines().count() <= 40);
    let [coarse, fine] = ["11", "22"].map(|edge| {
        let said = Ended::of(with_time_limit(300, example("poisson")).arg(edge)).succeeds().stdout;
        let words = Vec::from_iter(said.split_whitespace());
        assert!(words[0].parse::<u32>().unwrap() <= 8, "{said}");
        words[4].parse::<f64>().unwrap()
    });
    assert!(((coarse / fine).log2() - 2.0).abs() < 0.2, "{coarse}, {fine}");
}

#[test]
fn the_spectral_tracer_and_array_examples_give_their_exact_answers() {
    let sources =
        [include_str!("../../examples/spectral.rs"), include_str!("../../examples/tracers.rs")];
    assert!(sources.iter().all(|source| source.lines().count() <= 40));
    assert!(last_number("spectral") < 1e-13);
    assert!((last_number("tracers") + 0.5).abs() < 1e-8);
    let damped = |cells: f64| ((TAU / cells).sin() / (TAU / cells)).powi(2);
    assert!((last_number("arrays") - 0.25 * (damped(96.0) + damped(64.0))).abs() < 1e-14);
}

#[test]
fn the_mesh_example_damps_its_wave_at_the_exact_rate() {
    let damping = 0.5 * ((TAU / 1000.0).cos() + (7.0 * TAU / 1000.0).cos());
    assert!((last_number("own_mesh") / (500.0 * damping.powi(100)) - 1.0).abs() < 1e-13);
}

#[test]
fn the_pencils_example_sums_the_whole_grid() {
    assert_eq!(last_number("pencils"), f64::from(435 * 210 * 17 + 30 * 21 * 136));
}

#[test]
fn a_solver_of_ones_own_gains_progress_output_and_checkpoints() {
    let scratch = Scratch::new();
    let run = |arguments| scratch.run_by(with_time_limit(300, example("own_solver")), arguments);
    let said = run("whole 12").succeeds().stdout;
    assert!(said.contains("gray_scott") && said.contains("updates/s"), "{said}");
    run("parts 5").succeeds();
    assert!(run("parts 12").succeeds().stdout.contains("resumed from"));
    assert_eq!(
        scratch.json("parts/summary.json")["state_hash"],
        scratch.json("whole/summary.json")["state_hash"]
    );
    // At first v is 0.25 in 140 of the 4096 cells.
    let history = scratch.read("whole/history.csv");
    assert!(history.starts_with("step,time,u_rms,v_rms\n"), "{history}");
    assert!(
        history
            .lines()
            .nth(1)
            .unwrap()
            .ends_with(&(0.0625 * 140.0 / 4096.0_f64).sqrt().to_string())
    );
    for file in ["fields.pvd", "slice_u.png", "checkpoint_00000012.hfx"] {
        assert!(scratch.path("whole").join(file).exists(), "{file}");
    }
    run("whole").fails(2, &["a folder and a number of steps"]);
}

#[test]
fn a_build_compiles_only_what_its_features_ask_for() {
    let crates = |features: &str| {
        let tree = format!(
            "tree -p haloflux --edges normal,build --prefix none --format {{p}} {features}"
        );
        let listed = Ended::of(&mut cargo(&tree)).succeeds().stdout;
        Vec::from_iter(listed.lines().map(|line| line.split(' ').next().unwrap().to_owned()))
    };
    let (halos, lbm, pictures, default) = (
        crates("--no-default-features"),
        crates("--no-default-features --features lbm"),
        crates("--no-default-features --features pictures"),
        crates("--features default"),
    );
    let mut own = Vec::from_iter(halos.iter().filter(|name| name.starts_with("haloflux")));
    own.sort();
    own.dedup();
    assert_eq!(
        own,
        ["haloflux", "haloflux-comm", "haloflux-conformance", "haloflux-core", "haloflux-numerics"]
    );
    for (build, name, is_wanted) in [
        (&halos, "plotters", false),
        (&halos, "toml", false),
        (&lbm, "plotters", false),
        (&lbm, "dejavu", false),
        (&pictures, "plotters", true),
        (&lbm, "clap", false),
        (&lbm, "haloflux-mesh", false),
        (&default, "clap", true),
        (&default, "schemars", false),
        // Nothing needs MPI, libclang or a C compiler.
        (&default, "mpi-sys", false),
        (&default, "clang-sys", false),
        (&default, "cc", false),
    ] {
        assert_eq!(build.iter().any(|own| own == name), is_wanted, "{name}");
    }
}
