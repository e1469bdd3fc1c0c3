use crate::harness::*;

/// Asserts that the case with `from` replaced by `to` is refused with `parts`, and writes nothing.
#[track_caller]
fn refuses(from: &str, to: &str, parts: &[&str]) {
    let scratch = Scratch::new();
    assert!(OBSTACLES.contains(from));
    scratch.write("case.toml", OBSTACLES.replacen(from, to, 1));
    scratch.run("run case.toml --ranks 2").fails(2, parts);
    assert!(!scratch.path("runs").exists());
}

#[test]
fn a_wrong_key_is_shown_with_its_line_and_a_suggestion() {
    refuses(
        "tau =",
        "taus =",
        &["unknown key `lbm.taus`; did you mean `tau`?", "case.toml, line 4", "4 | taus = 0.62"],
    );
    refuses("radius = 2.7", "raduis = 2.7", &["did you mean `radius`?", "line 9"]);
    refuses("sphere =", "spere =", &["did you mean `sphere`?", "line 8"]);
    refuses("y_max", "ymax", &["did you mean `y_max`?", "line 6"]);
    refuses("[output]", "[outptu]", &["did you mean `output`?", "line 16"]);
    refuses("[lbm]", "steps = 5\n[lbm]", &["`steps` must be inside one of the tables", "line 1"]);
    refuses("cells = [37, 19, 17]", "", &["give `size` in metres", "or `cells`"]);
}

#[test]
fn a_key_in_another_solvers_place_is_shown_its_own() {
    let scratch = Scratch::new();
    for (case, change, hint) in [
        ("[dns]", "dns.gamma=1.3", "did you mean `dns.gas.gamma`?"),
        ("[dns]", "dns.viscosity=1", "did you mean `dns.gas.dynamic_viscosity`?"),
        ("[dns]", "dns.sides.x_min.inlet.velocity=[1]", "its keys go in `dns.inlet`"),
        ("[fv]", "fv.mach=2", "did you mean `flow.mach`?"),
        ("[hydro]", "hydro.time_step=1", "`hydro.max_time_step`"),
    ] {
        scratch.write("case.toml", case);
        scratch.run(&format!("run case.toml --set {change}")).fails(2, &[hint]);
    }
}

#[test]
fn a_wrong_value_is_shown_with_its_line_and_what_would_be_right() {
    refuses("0.62", "0.5", &["above 0.5", "line 4"]);
    refuses("0.62", "nan", &["above 0.5", "line 4"]);
    refuses(
        "0.62",
        "\"thick\"",
        &["`lbm.tau`: expected a number, found string \"thick\"", "line 4"],
    );
    refuses("0.62", "0,62", &["line 4"]);
    refuses("0.62", "0.62\ncollision = \"tr\"", &["did you mean `trt`?", "line 5"]);
    refuses("0.62", "0.62\nviscosity = 1", &["not both"]);
    refuses("0.62", "0.62\nstencil = \"D2Q9\"", &["use D3Q19", "line 5"]);
    refuses("[2e-5, 0, 0]", "[2e-5, 0]", &["one entry for each axis: 3, not 2", "line 5"]);
    refuses("2e-5", "1e-200", &["from 1e-25", "line 5"]);
    refuses("0.62", "0.62\ncell_size = 1e308", &["to 1e9 metres", "line 5"]);
    refuses("[0.05, 0, 0.02]", "[0.05, 0.01, 0]", &["slides in its own plane", "line 6"]);
    refuses("[0.05, 0, 0.02]", "[1, 0, 0]", &["cells per step", "line 6"]);
    refuses("sides.x", "sides.y", &["only one end of y is periodic", "line 6"]);
    refuses("4.6", "-4.6", &["`lbm.solids.0.sphere.radius`: must be positive", "line 8"]);
    refuses("4.6", "460", &["no fluid cell"]);
    refuses("37", "0", &["at least one cell", "line 2"]);
    refuses("37", "-37", &["whole number", "line 2"]);
    refuses("37, 19, 17", "50000, 50000, 50000", &["PB of memory", "remedy"]);
    refuses("check_every = 4", "check_every = 0", &["at least 1", "line 14"]);
    refuses("steps = 11", "steps = 1.5", &["whole number", "line 13"]);
    refuses("steps = 11", "", &["nothing ends the run"]);
    refuses("fields = []", "fields = [\"velocty\"]", &["did you mean `velocity`?", "line 17"]);
    refuses("pictures = []", "pictures = [{ layer = 17 }]", &["0 to 16", "line 18"]);
    for (setting, part) in [
        ("exports = [{ stride = 0 }]", "from 1"),
        ("exports = [{ name = '../up' }]", "no slash"),
        ("exports = [{ name = 'a' }, { name = 'A' }]", "another export"),
        ("exports = [{ format = 'hdf5' }]", "choose from: xdmf, npy"),
        ("probes = [{ point = [1, 20, 1] }]", "y = 20 lies outside"),
        ("probes = [{ point = [1, 1] }]", "one number for each axis"),
        ("probes = [{ from = [1, 1, 1] }]", "`from`, `to`"),
        ("probes = [{ from = [1, 1, 1], to = [2, 2, 2], samples = 1e9 }]", "at most 20000"),
        ("probes = [{ point = [1, 1, 1], name = \"a\\nb\" }]", "one line"),
    ] {
        refuses("pictures = []", setting, &[part, "line 18"]);
    }
}

#[test]
fn a_wrong_flag_is_named() {
    let scratch = Scratch::new();
    let refuses = |flags: &str, parts: &[&str]| {
        scratch.run(&format!("run case.toml {flags}")).fails(2, parts)
    };
    refuses("--set lbm.tua=1", &["did you mean `tau`?", "--set lbm.tua=1"]);
    refuses("--set lbm.tau=0.1", &["above 0.5", "--set lbm.tau=0.1"]);
    refuses("--set lbm.sids.y_max=1", &["did you mean `sides`?", "--set lbm.sids"]);
    refuses("--set tau=1", &["as in `lbm.tau`"]);
    refuses("--set lbm.solids.5.sphere.radius=1", &["no `lbm.solids.5`"]);
    refuses("--set lbm.tau", &["KEY=VALUE"]);
    refuses("--ranks 4 --decomp 3x0x0", &["must multiply to 4"]);
    refuses("--stall-timeout soon", &["a positive time"]);
    refuses("--stall-timeout -1", &["a positive time"]);
    refuses("--ranks 0", &["--ranks"]);
    refuses("--simd avx1024", &["baseline"]);
    refuses("--exchanger pigeon", &["two-sided"]);
    refuses("--ranks 2 --exchanger put-pscw", &["needs MPI"]);
    refuses("--out case.toml", &["cannot write a run to case.toml"]);
    scratch.run("run missing.toml").fails(2, &["cannot read missing.toml"]);
}

#[test]
fn a_case_is_read_however_it_was_saved() {
    let scratch = Scratch::new();
    let expected = scratch.summary("run case.toml")["state_hash"].clone();
    let windows = format!("\u{feff}{}", OBSTACLES.replace('\n', "\r\n"));
    let loose = OBSTACLES
        .replace("[\"x\"]", "['X']\ncollision = 'TRT'")
        .replace("steps = 11", "steps = 1.1e1");
    for saved in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [b"# 5 \xb5m\n", OBSTACLES.as_bytes()].concat(),
        loose.into_bytes(),
        OBSTACLES.replace(" = ", "\u{a0}=\u{202f}").replace("\n[", "\n\u{200b}[").into_bytes(),
    ] {
        scratch.write("saved.toml", saved);
        assert_eq!(scratch.summary("run saved.toml")["state_hash"], expected);
    }
    assert_eq!(
        scratch.summary(
            "run case.toml --set lbm.sides.x=periodic --set lbm.force=[2e-5,.0,0] --set lbm.tau=.62"
        )["state_hash"],
        expected
    );
}

#[test]
fn text_that_is_not_utf_8_is_refused_with_its_line_and_special_spaces_stay_in_strings() {
    let scratch = Scratch::new();
    let case = |name: &[u8]| {
        let start = "[lbm]\ncells = [8, 8]\ntau = 0.8\n[run]\nsteps = 2\n[[output.probes]]\npoint = [4, 4]\nname =\u{a0}'";
        [start.as_bytes(), name, b"'\n"].concat()
    };
    scratch.write("saved.toml", case(b"K\xfchler"));
    scratch.run("run saved.toml").fails(2, &["save the file as UTF-8", "line 8"]);
    scratch.write("saved.toml", case("Kühler\u{a0}1".as_bytes()));
    scratch.run("run saved.toml --out out").succeeds();
    let probes = std::fs::read_to_string(scratch.path("out/probes.csv")).unwrap();
    assert!(probes.contains("Kühler\u{a0}1"), "{probes}");
}

#[cfg(not(feature = "mpi"))]
#[test]
fn a_build_without_mpi_refuses_a_launcher() {
    for size in ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"] {
        let mut launched = with_time_limit(60, HALOFLUX);
        launched.env(size, "2");
        Scratch::new()
            .run_by(launched, "run case.toml")
            .fails(2, &["built without MPI", "--features mpi"]);
    }
}
