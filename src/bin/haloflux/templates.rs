//! The cases that are built into the binary.

use std::path::PathBuf;

use haloflux::io::replace_file;
use haloflux::run::suggest;
use haloflux::{Error, Result};

use crate::console;

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../cases/", $name)))),*]
    };
}

/// Each case's file name and text. The first line of the text says what it is.
const CASES: &[(&str, &str)] = built_in!(
    "cavity.toml",
    "channel.toml",
    "sphere_array.toml",
    "sod.toml",
    "sedov.toml",
    "bench_lbm.toml",
    "bench_hydro.in"
);

fn stem(file: &str) -> &str {
    file.trim_end_matches(".toml").trim_end_matches(".in")
}

pub fn write_or_list(name: Option<&str>, force: bool) -> Result<()> {
    let Some(wanted) = name.map(stem) else {
        for (file, text) in CASES {
            console::print_fact(
                stem(file),
                text.lines().next().unwrap_or_default().trim_start_matches(['#', '!', ' ']),
            );
        }
        return Ok(());
    };
    let Some((file, text)) = CASES.iter().find(|(file, _)| stem(file).eq_ignore_ascii_case(wanted))
    else {
        let names: Vec<_> = CASES.iter().map(|case| stem(case.0)).collect();
        return Err(Error::Input(format!(
            "there is no built-in case `{wanted}`{}",
            suggest(wanted, &names)
        )));
    };
    let path = PathBuf::from(file);
    if path.exists() && !force {
        return Err(Error::Input(format!(
            "{file} exists already: move it, or add `--force` to replace it"
        )));
    }
    replace_file(&path, text)?;
    console::print(format_args!("wrote {file}; run it with `haloflux run {file}`"));
    Ok(())
}
