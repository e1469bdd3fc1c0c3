//! Keys that take text, given something that looks like a number.

use crate::harness::*;

fn aerofoil(digits: &str) -> String {
    format!(
        "fv = {{}}\nflow.mach = 0.5\nboundaries = {{ airfoil = 'wall', farfield = 'farfield' }}\n\
         [mesh.naca]\ncells = [32, 8]\ndigits = {digits}  # the section\n{QUIET}"
    )
}

#[test]
fn an_aerofoil_is_the_same_with_or_without_quotes() {
    let scratch = Scratch::new();
    let hash = |digits: &str, flags: &str| {
        scratch.write("case.toml", aerofoil(digits));
        scratch.summary(&format!("run case.toml --steps 2 {flags}"))["state_hash"].clone()
    };
    let other = hash("'4415'", "");
    for digits in ["0012", "2412"] {
        let right = hash(&format!("'{digits}'"), "");
        assert_ne!(right, other);
        assert_eq!(hash(digits, ""), right);
        assert_eq!(hash("'4415'", &format!("--set mesh.naca.digits={digits}")), right);
        assert_eq!(
            hash("4415", &format!("--set mesh.naca={{digits={digits},cells=[32,8]}}")),
            right
        );
    }
}

#[test]
fn a_name_keeps_its_spelling_and_a_padded_number_its_value() {
    let scratch = Scratch::new();
    scratch.write(
        "case.toml",
        "[hydro]\ncells = [010]\nsize = [01]\nstates = [{ density = 1, pressure = 1 }]\n\
         [output]\nprobes = [{ name = 1.10, point = [0.5] }, { name = 007, point = [0.5] }, { point = [0.5] }]",
    );
    scratch
        .run("run case.toml --out o --set run.steps=003 --set output.probes.2.name=1e3")
        .succeeds();
    assert_eq!(scratch.json("o/summary.json")["steps"], 3);
    let probes = scratch.read("o/probes.csv");
    assert!(
        ["1.10", "007", "1e3"].iter().all(|name| probes.contains(&format!("\"{name}\""))),
        "{probes}"
    );
}
