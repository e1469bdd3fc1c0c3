//! Openings on the caps of a surface, and the files of walls and planes, through the command.

use crate::harness::*;
use crate::surfaces::{ascii, cuboid};

/// A square duct in millimetres, whose file has a solid for each cap. It is turned about two axes.
pub fn with_duct() -> Scratch {
    let (scratch, facets) = (Scratch::new(), cuboid([0.0; 3], [30.0, 10.0, 10.0]));
    let solid = |name: &str, is_own: &dyn Fn([f32; 3]) -> bool| {
        let own = Vec::from_iter(
            facets.iter().copied().filter(|facet| is_own(facet.map(|corner| corner[0]))),
        );
        ascii(&own).replace("a facet, a vertex", name)
    };
    let solids = [
        solid("Inlet", &|x| x == [0.0; 3]),
        solid("wall", &|x| x != [x[0]; 3]),
        solid("outlet", &|x| x == [30.0; 3]),
    ];
    scratch.write("duct.stl", solids.concat());
    scratch.write(
        "case.toml",
        "[lbm]
        viscosity = 1e-6
        density = 1000
        resolution = 9
        solids = [{ stl.file = 'duct.stl', scale = 0.001, rotation = [0, 20, 35], flow = 'inside' }]
        openings.inlet.inlet = { flow_rate = 1e-7, profile = 'parabolic', ramp = 0.1 }
        openings.outlet = 'outlet'
        averages.every = 3
        [run]
        steps = 40
        [output]
        profiles = ['z']",
    );
    scratch
}

#[test]
fn caps_are_found_by_their_solids_and_a_run_resumes_on_other_ranks_with_the_same_files() {
    let scratch = with_duct();
    let said = scratch.run("run case.toml --out whole").succeeds().stdout;
    assert!(said.contains("inlet: area 0.0001 m²"), "{said}");
    scratch.run("run case.toml --out parts --ranks 6 --steps 17 --checkpoint-every 17").succeeds();
    scratch.run("run case.toml --out parts --ranks 4 --resume").succeeds();
    let [whole, parts] =
        ["whole", "parts"].map(|folder| scratch.json(&format!("{folder}/summary.json")));
    assert_eq!(
        (&whole["state_hash"], &whole["results"]),
        (&parts["state_hash"], &parts["results"])
    );
    assert!((result(&whole, "inlet.outflow") / -1e-7 - 1.0).abs() < 1e-9);
    for file in ["profile_z.csv", "surface.png"] {
        let [whole, parts] = ["whole", "parts"]
            .map(|folder| std::fs::read(scratch.path(folder).join(file)).unwrap());
        assert!(whole == parts, "{file}");
    }
    assert!(
        scratch
            .read("whole/profile_z.csv")
            .lines()
            .next()
            .unwrap()
            .ends_with("reynolds_yz,reynolds_zz")
    );
    scratch.run("run case.toml --out bare --set output.surface=false").succeeds();
    assert!(
        scratch.path("whole/surface.vtu").exists() && !scratch.path("bare/surface.vtu").exists()
    );
}

#[test]
fn openings_that_cannot_be_are_refused_with_the_cause() {
    let scratch = with_duct();
    for (change, words) in [
        ("lbm.openings.outlit=outlet", "did you mean `outlet`"),
        ("lbm.openings.wall=outlet", "not one flat cap"),
        ("lbm.openings.outlet={at=[30,5,5],outlet={}}", "lies on no surface"),
        ("lbm.openings.more={at=[0.00345,-0.00309,0.01013],outlet={}}", "the same cap as `inlet`"),
        ("lbm.openings.outlet={}", "either `inlet` or `outlet`"),
        ("lbm.openings.outlet=", "no way out"),
        ("lbm.openings.inlet.inlet.turbulence={intensity=5,scale=0.005}", "5% is 0.05"),
        ("lbm.openings.inlet.inlet.turbulence={intensity=0.05,scale=0.0001}", "cannot hold eddies"),
        ("lbm.refine=[{box={min=[0,-0.01,0],max=[0.01,0,0.02]},level=1}]", "lies on level 0"),
    ] {
        scratch.run(&format!("run case.toml --out o --set {change}")).fails(2, &[words]);
    }
}
