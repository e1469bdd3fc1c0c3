//! Lattice Boltzmann cases with several levels, through the command.

use crate::harness::*;

/// A sphere on a sliding floor, beside a mirror.
pub const CASE: &str = "
    [lbm]
    size = [3, 1, 1]
    viscosity = 2e-3
    cell_size = 0.03125
    levels = 3
    solids = [{ sphere = { center = [1.2, 0, 0.2], radius = 0.15 } }]
    sides = { x_min.inlet.velocity = [1, 0, 0], x_max = 'outlet', y = 'slip', z_min.velocity = [1, 0, 0] }
    initial.velocity = [1, 0, 0]
    averages = { every = 2 }
    [run]
    steps = 9
    [output]
    pictures = [{ field = 'vorticity', normal = 'y', position = 0.02, window = { min = [0.5, 0], max = [2, 0.5] } }]
    probes = [{ from = [0, 0.1, 0.4], to = [3, 0.1, 0.4] }]
";

#[test]
fn a_run_resumes_on_other_ranks_with_the_same_files() {
    let scratch = Scratch::new();
    scratch.write("case.toml", CASE);
    scratch.run("run case.toml --out whole").succeeds();
    scratch.run("run case.toml --out parts --ranks 5 --steps 5 --checkpoint-every 5").succeeds();
    scratch.run("run case.toml --out parts --ranks 3 --resume").succeeds();
    let [whole, parts] =
        ["whole", "parts"].map(|folder| scratch.json(&format!("{folder}/summary.json")));
    assert_eq!(
        (&whole["state_hash"], &whole["results"]),
        (&parts["state_hash"], &parts["results"])
    );
    assert_eq!(scratch.read("whole/forces.csv"), scratch.read("parts/forces.csv"));
    assert!(
        scratch
            .read("parts/lines.csv")
            .ends_with(scratch.read("whole/lines.csv").split_once('\n').unwrap().1)
    );
    let picture = |folder| {
        std::fs::read(
            scratch.path(format!("{folder}/slice_vorticity_at_y0.02_in_0.5_0.0_2.0_0.5.png")),
        )
        .unwrap()
    };
    assert!(picture("whole") == picture("parts"));
    assert_eq!(
        (result(&whole, "cell_size"), result(&whole, "time_step")),
        (0.03125, 4.0 * 0.05 * 0.03125)
    );
    scratch.run("run case.toml --out parts --resume --set lbm.refine=[{box={min=[2,0,0],max=[2.2,0.2,0.2]},level=2}]").fails(2, &["patch"]);
}

#[test]
fn levels_that_cannot_be_are_refused_with_the_cause() {
    let scratch = Scratch::new();
    scratch.write("case.toml", CASE);
    for (change, words) in [
        ("lbm.levels=0", "must be from 1"),
        ("lbm.solids=[]", "nothing lies on level 2"),
        ("lbm.refine=[{box={min=[0,0,0],max=[1,1,1]},level=30}]", "the finest can be 11"),
        ("lbm.refine=[{box={min=[5,0,0],max=[6,1,1]},level=1}]", "outside the domain"),
        ("lbm.refine=[{box={min=[1,0,0],max=[0,1,1]},level=1}]", "above `min`"),
        ("output.exports=[{}]", "a refined one is written as VTU"),
        ("output.pictures=[{position=7}]", "z runs from 0 to 1 m"),
    ] {
        scratch.run(&format!("check case.toml --set {change}")).fails(2, &[words]);
    }
}
