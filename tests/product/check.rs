use crate::harness::*;

#[test]
fn a_huge_run_is_planned_with_exact_sizes_and_refused_here() {
    let scratch = Scratch::new();
    let huge = format!("{CASES}/bench_lbm.toml --set lbm.cells=[4096,4096,4096]");
    let ended = scratch
        .run(&format!("check {huge} --ranks 49152 --decomp 32x32x48 --checkpoint-every 9 --out o"))
        .succeeds();
    assert!(
        ended.stdout.contains("68719476736") && ended.stderr.contains("the disk of o has"),
        "{ended:?}"
    );
    let plan = scratch.json("o/check.json");
    assert_eq!(
        (&plan["checkpoint_bytes"], &plan["largest_part"]),
        (&((19 * 8_u64) << 36).into(), &[128, 128, 86].into())
    );
    assert!(plan["is_set_up"] == false && scratch.path("o/preview.png").exists());
    for command in ["run", "check"] {
        scratch.run(&format!("{command} {huge}")).fails(2, &["TB of memory", "remedy"]);
    }
    assert!(!scratch.path("runs").exists());
}

#[test]
fn it_finds_what_a_run_would_and_leaves_the_folder_free_for_one() {
    let scratch = Scratch::new();
    for (flags, part) in [
        ("lbm.tau=0.4", "above 0.5"),
        ("lbm.solids.0.sphere.radius=99", "no fluid cell"),
        ("run.steps=", "nothing ends"),
    ] {
        scratch.run(&format!("check case.toml --set {flags}")).fails(2, &[part]);
    }
    let ended = scratch.run("check case.toml --set lbm.tau=0.501 --ranks 41 --out o").succeeds();
    assert!(
        ended.stdout.contains("porosity")
            && ended.stderr.contains("may blow up")
            && ended.stderr.contains("get no cell"),
        "{ended:?}"
    );
    assert!(scratch.run("check clover.in --out o").succeeds().stdout.contains("time step"));
    scratch.run("run case.toml --out o").succeeds();
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "slow"]
fn peak_memory_is_predicted_within_15_percent() {
    let scratch = Scratch::new();
    let cases = [
        "cavity.toml --set lbm.cells=[1500,1500]",
        "bench_lbm.toml --set lbm.cells=[120,130,140] --set lbm.precision=f32",
        "sphere_array.toml --set lbm.cells=[140,140,140] --set lbm.solids.0.sphere.radius=85 --set output.fields=[]",
        "sedov.toml --set hydro.cells=[2000,2100] --set output.fields=[]",
        "bench_fv.toml --set mesh.naca.cells=[96,48,23]",
        "bench_fem.toml --set mesh.channel.cells=[56,20,24]",
        "jet.toml --set dns.averages={every=1} --set output.fields=[]",
    ];
    for case in cases {
        let flags = format!("{CASES}/{case} --steps 2 --checkpoint-every 2 --out o --force");
        scratch.run(&format!("check {flags}")).succeeds();
        scratch.run(&format!("run {flags}")).succeeds();
        let [predicted, measured] = ["o/check.json", "o/summary.json"]
            .map(|file| scratch.json(file)["peak_memory_bytes"].as_f64().unwrap());
        assert!(
            (predicted / measured - 1.0).abs() < 0.15,
            "{case}: {predicted} against {measured}"
        );
    }
}

#[test]
fn the_command_prints_the_published_schema() {
    let schema = Scratch::new().run("schema").succeeds().stdout;
    assert_eq!(schema, include_str!("../../docs/case.schema.json"));
}
