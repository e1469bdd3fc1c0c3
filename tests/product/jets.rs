//! Direct simulation through the command.

use serde_json::Value;

use crate::harness::*;

/// Small, stretched, and too coarse for its flame, so that look-ups miss the table.
pub const BURNER: &str = "\
[dns]
cells = [19, 13, 5]
size = [0.005, 0.003, 0.001]
stretch.y.ratio = 1.5
sides = { x_min = 'inlet', x_max = 'outlet', y = 'outlet' }
sponges = [{ sides = ['x_max'], thickness = 0.001, strength = 1e4 }]
filter.every = 3
averages = { from = 2e-6, every = 2 }
flamelets = { flames = ['syngas-0.6', 'syngas-1.0'], sound_speed_reduction = 8 }
initial = { velocity = [3, 0, 0], equivalence_ratio = 0.6, progress = 1 }
jet = { diameter = 0.0008, velocity = 8, thickness = 6e-5, progress = 0, equivalence_ratio = 1, perturbation = 0.1 }
[run]
check_every = 4
[output]
every = 8
pictures = []
plot_history = false
";

pub fn with_burner() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("burner.toml", BURNER);
    scratch
}

/// All that must not depend on how a run was shared out or broken up.
pub fn record(scratch: &Scratch, folder: &str) -> (Value, Value, String) {
    let (summary, history) = (
        scratch.json(&format!("{folder}/summary.json")),
        scratch.read(&format!("{folder}/history.csv")),
    );
    (summary["state_hash"].clone(), summary["results"].clone(), history)
}

#[test]
fn a_flame_resumes_on_other_ranks_with_its_statistics_and_its_counts() {
    let scratch = with_burner();
    let ended = scratch.run("run burner.toml --steps 20 --out whole").succeeds();
    assert!(ended.stderr.contains("fell outside the flamelet table"), "{}", ended.stderr);
    // Before the first sample, between outputs, and just after the filter.
    for flags in [
        "--steps 1 --ranks 3",
        "--steps 7 --ranks 4 --decomp 1x2x2",
        "--steps 9 --ranks 7 --decomp 1x1x7",
        "--steps 20 --ranks 2 --decomp 2x1x1",
    ] {
        scratch.run(&format!("run burner.toml --resume --out parts {flags}")).succeeds();
    }
    assert_eq!(record(&scratch, "parts"), record(&scratch, "whole"));
    let [whole, parts] =
        ["whole", "parts"].map(|folder| scratch.read(&format!("{folder}/spectra.csv")));
    let mut lines = parts.lines();
    assert!(
        whole.lines().count() == 1 + 4 * 3
            && whole.lines().all(|line| lines.any(|own| own == line)),
        "{parts}"
    );

    let resume = "run burner.toml --resume --out parts --steps 22";
    scratch.run(&format!("{resume} --set dns.averages=")).fails(2, &["would be lost"]);
    scratch
        .run(&format!("{resume} --set dns.averages.from=3e-6"))
        .fails(2, &["cannot start before"]);
    scratch.run(&format!("{resume} --set dns.jet.seed=5")).fails(2, &["seed 5"]);
    scratch
        .run(&format!("{resume} --set dns.flamelets.flames.0=syngas-0.8"))
        .fails(2, &["flamelets"]);
    scratch.run(&format!("{resume} --set dns.cfl=0.5 --set dns.filter.alpha=0.4")).succeeds();
}

#[test]
fn a_probe_finds_its_place_on_a_stretched_grid() {
    let scratch = Scratch::new();
    scratch.write(
        "case.toml",
        "[dns]\ncells = [60]\nsize = [2]\nsides.x = 'outlet'\nstretch.x = { ratio = 4, center = 0.5 }\ngas.dynamic_viscosity = 0\n\
         initial = { pressure = 1, density = '1 + x' }\n[output]\nprobes = [{ point = [0.9] }]",
    );
    scratch.run("run case.toml --steps 0 --out o").succeeds();
    let text = scratch.read("o/probes.csv");
    let [headings, cells] = [0, 1].map(|line| text.lines().nth(line).unwrap().split(','));
    let density = headings.zip(cells).find(|cell| cell.0 == "density").unwrap().1;
    assert!((density.parse::<f64>().unwrap() - 1.9).abs() < 3e-4, "{density}");
}

#[test]
fn tune_tries_the_transposes_and_predict_prices_them() {
    let scratch = with_burner();
    scratch
        .run("tune burner.toml --quick --steps 1 --ranks 2 --threads 1 --decomp 1x1x2 --out t")
        .succeeds();
    let trials = scratch.read("t/tune.json");
    assert!(trials.contains("\"paired\"") && !trials.contains("\"diagonals\""), "{trials}");
    let cube = format!("{CASES}/taylor_green.toml --set dns.cells=[2048,2048,2048]");
    scratch
        .run(&format!("predict {cube} --profile xe6 --ranks 65536 --decomp 1x256x256 --out p"))
        .succeeds();
    let step = &scratch.json("p/predict.json")["tables"]["parts"][0];
    assert!(step["between_nodes_ms"].as_f64().unwrap() > 0.0, "{step}");
    scratch
        .run(&format!("predict {cube} --profile xe6 --transposes paired"))
        .fails(2, &["leave `--transposes` out"]);
}

#[test]
fn an_inlet_that_starts_from_rest_resumes_on_other_ranks() {
    let scratch = Scratch::new();
    scratch.write(
        "case.toml",
        format!(
            "[dns]\ncells = [16, 12]\nsize = [1, 1]\nsides = {{ x_min = 'inlet', x_max = 'outlet', y = 'outlet' }}\n\
             gas = {{ dynamic_viscosity = 1e-3, gas_constant = 1 }}\ninitial = {{ density = 1.4, pressure = 1 }}\n\
             inlet.velocity = ['0.01 + if(t > 0.3, 0.1 * y, 0)', 0]\n[run]\ncheck_every = 1\n{QUIET}"
        ),
    );
    scratch.run("run case.toml --steps 20 --out whole").succeeds();
    for flags in
        ["--steps 2 --ranks 3", "--steps 7 --ranks 4 --decomp 2x2", "--steps 20 --threads 2"]
    {
        scratch.run(&format!("run case.toml --resume --out parts {flags}")).succeeds();
    }
    assert_eq!(record(&scratch, "parts"), record(&scratch, "whole"));
}
