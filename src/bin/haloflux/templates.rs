//! The cases that are built into the binary.

use std::fs;
use std::path::Path;

use haloflux::{Error, Result};
use haloflux_command::console;
use haloflux_input::suggest;
use haloflux_io::{if_found, replace_file, set_aside, unreadable};

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../cases/", $name)))),*]
    };
}

/// Each case's file name and text. Its first comment says what it is.
const CASES: &[(&str, &str)] = built_in!(
    "cavity.toml",
    "channel.toml",
    "cylinder.toml",
    "sphere_stl.toml",
    "wake.toml",
    "sphere_array.toml",
    "sod.toml",
    "sedov.toml",
    "naca0012.toml",
    "plate.toml",
    "fem_cylinder.toml",
    "fem_wake.toml",
    "fem_cylinder_3d.toml",
    "taylor_green.toml",
    "jet.toml",
    "flame.toml",
    "jet_flame.toml",
    "bench_lbm.toml",
    "bench_tunnel.toml",
    "bench_hydro.in",
    "bench_fv.toml",
    "bench_fem.toml",
    "job.slurm"
);

/// The name and the bytes of the surface that some of them use.
pub const SPHERE: (&str, &[u8]) = ("sphere.stl", include_bytes!("../../../cases/sphere.stl"));

fn stem(file: &str) -> &str {
    file.split_once('.').map_or(file, |(stem, _)| stem)
}

pub fn write_or_list(name: Option<&str>, force: bool) -> Result<()> {
    let Some(wanted) = name.map(stem) else {
        for (file, text) in CASES {
            let comment = text.lines().find(|line| !line.starts_with("#!")).unwrap_or_default();
            console::print_fact(stem(file), comment.trim_start_matches(['#', '!', ' ']));
        }
        return Ok(());
    };
    let Some((file, text)) = CASES.iter().find(|(file, _)| stem(file).eq_ignore_ascii_case(wanted))
    else {
        let names: Vec<_> = CASES.iter().map(|case| stem(case.0)).collect();
        let hint = suggest(wanted, &names);
        return Err(Error::Input(format!("there is no built-in case `{wanted}`{hint}")));
    };
    let mut files = vec![(*file, text.as_bytes())];
    let contents = |file: &str| if_found(fs::read(file)).map_err(unreadable(file.as_ref()));
    if text.contains(SPHERE.0) && contents(SPHERE.0)?.as_deref() != Some(SPHERE.1) {
        files.push(SPHERE);
    }
    let mut changed = Vec::new();
    for &(file, bytes) in &files {
        match contents(file)? {
            Some(_) if !force => {
                return Err(Error::Input(format!(
                    "{file} exists already: move it, or add `--force` to set it aside"
                )));
            }
            found => changed.extend(found.filter(|found| found != bytes).map(|_| Path::new(file))),
        }
    }
    for file in changed {
        let old = set_aside(file).map_err(Error::writing(file))?;
        console::print(format_args!("kept {} as {}", file.display(), old.display()));
    }
    files.iter().try_for_each(|(file, bytes)| replace_file(Path::new(file), bytes))?;
    let names: Vec<_> = files.iter().map(|file| file.0).collect();
    let usage = if file.ends_with(".slurm") {
        format!("sbatch {file} CASE FOLDER")
    } else {
        format!("haloflux run {file}")
    };
    console::print(format_args!("wrote {}; run it with `{usage}`", names.join(" and ")));
    Ok(())
}
