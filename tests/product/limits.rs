//! Inputs beyond all reason, and names that are no plain words.

use std::fs::File;
use std::io::Write;

use crate::grid_meshes::{GridMesh, is_at};
use crate::harness::*;
use crate::mesh_cases::{pose, with_mesh};

#[test]
fn an_input_past_its_limit_is_refused() {
    let scratch = Scratch::new();
    scratch.run("inspect /dev/zero").fails(2, &["a device"]);
    scratch.run("run /dev/zero").fails(2, &["at most 4 MiB"]);
    for name in ["vast.stl", "vast.msh"] {
        File::create(scratch.path(name)).unwrap().set_len(1 << 40).unwrap();
        scratch.run(&format!("inspect {name}")).fails(2, &[name]);
    }
    // Each member of this file unpacks to 16 MiB of zeros, and all of them to 2 GiB.
    let mut member = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    member.write_all(&vec![0; 16 << 20]).unwrap();
    let bomb = member.finish().unwrap().repeat(128);
    for (name, command, cause) in [
        ("bomb.stl.gz", "inspect", "so small a gzipped file"),
        ("bomb.su2.gz", "inspect", "no known format"),
        ("bomb.raw.gz", "permeability --shape 4x4x4 --voxel-size 1e-6", "far more than its shape"),
    ] {
        scratch.write(name, &bomb);
        scratch.run(&format!("{command} {name}")).fails(2, &[name, cause]);
    }
    let mut start = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    start.write_all(b"NDIME= 2\n").unwrap();
    scratch.write("bomb.su2.gz", [start.finish().unwrap(), bomb].concat());
    scratch.run("inspect bomb.su2.gz").fails(2, &["so small a gzipped file"]);
}

#[test]
fn a_start_beyond_all_steps_is_never_reached() {
    let scratch = Scratch::new();
    for key in ["averages={from=1e30,every=1}", "averages={from=1e30,every=7}", "forces.from=1e300"]
    {
        assert_eq!(
            scratch.summary(&format!("run recorder.toml --steps 3 --set lbm.{key}"))["steps"],
            3
        );
    }
}

#[test]
fn absurd_scales_leave_no_undefined_number_in_the_history() {
    let scratch = Scratch::new();
    let mut failures = 0;
    for flags in [
        "recorder.toml --set lbm.speed=1e-200",
        "recorder.toml --set lbm.forces.area=1e-320",
        "blast.toml --set hydro.size=[1e200,1e200]",
        "blast.toml --set hydro.states.0.density=1e308",
    ] {
        let ended = scratch.run(&format!("run {flags} --steps 8 --out o --force"));
        failures += usize::from([2, 3].contains(&ended.status));
        let history = std::fs::read_to_string(scratch.path("o/history.csv")).unwrap_or_default();
        assert!(!history.contains("NaN") && !history.contains("inf"), "{flags}: {history}");
    }
    assert_eq!(failures, 4);
}

#[test]
fn the_names_of_boundaries_stay_text_in_headings_and_on_the_terminal() {
    let names = ["out, left", "=1+1", "\u{1b}[2J\"q\""];
    let scratch = with_mesh(GridMesh::new(&[4, 4], 0.25).su2(|axis, at| {
        match (axis, is_at(at[axis], 0.0), is_at(at[axis], 1.0)) {
            (0, true, _) => Some("in"),
            (0, _, true) => Some(names[0]),
            (_, true, _) => Some(names[1]),
            (_, _, true) => Some(names[2]),
            _ => None,
        }
    }));
    pose(
        &scratch,
        "fem.viscosity = 1\nmesh.file = 'mesh.su2'\n[boundaries]\nin.inlet.velocity = [1, 0]
        'out, left' = 'outlet'\n'=1+1' = 'outlet'\n\"\\u001b[2J\\\"q\\\"\" = 'outlet'",
    );
    let ran = scratch.run("run flow.toml --out o").succeeds();
    let mut table = csv::Reader::from_path(scratch.path("o/history.csv")).unwrap();
    let headings = table.headers().unwrap().clone();
    for heading in ["out, left.outflow", "'=1+1.outflow", " [2J\"q\".pressure"] {
        assert!(headings.iter().any(|own| own == heading), "{headings:?}");
    }
    assert!(table.records().all(|row| row.unwrap().len() == headings.len()));
    let refused = scratch.run("run flow.toml --set boundaries.in=");
    for text in [ran.stdout, scratch.run("inspect mesh.su2").stdout, refused.stderr] {
        assert!(!text.contains('\u{1b}') && text.contains("[2J"), "{text}");
    }
}

#[test]
fn an_error_quotes_only_a_little_of_a_vast_input() {
    let (scratch, vast) = (Scratch::new(), "x".repeat(1 << 20));
    for case in [
        format!("[lbm]\n{vast} = 1"),
        format!("[lbm]\ncollision = '{vast}'"),
        format!("[lbm]\nsolids = [{{ stl.file = '{vast}' }}]\ncells = [4, 4]"),
    ] {
        scratch.write("vast.toml", case);
        let ended = scratch.run("run vast.toml");
        assert!(ended.status == 2 && ended.stderr.len() < 4000, "{} bytes", ended.stderr.len());
    }
}
