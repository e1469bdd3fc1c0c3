//! The cases that are built into the binary.

use std::path::PathBuf;

use haloflux::io::replace_file;
use haloflux::run::suggest;
use haloflux::{Error, Result};

use crate::console;

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../cases/", $name, ".toml")))),*]
    };
}

/// Each case's name and text. The first line of the text says what it is.
const CASES: &[(&str, &str)] = built_in!("cavity", "channel", "sphere_array", "bench_lbm");

pub fn write_or_list(name: Option<&str>, force: bool) -> Result<()> {
    let Some(name) = name else {
        for (name, text) in CASES {
            console::print_fact(
                name,
                text.lines().next().unwrap_or_default().trim_start_matches("# "),
            );
        }
        return Ok(());
    };
    let wanted = name.trim_end_matches(".toml");
    let Some((name, text)) = CASES.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))
    else {
        let names: Vec<_> = CASES.iter().map(|case| case.0).collect();
        return Err(Error::Input(format!(
            "there is no built-in case `{wanted}`{}",
            suggest(wanted, &names)
        )));
    };
    let path = PathBuf::from(format!("{name}.toml"));
    if path.exists() && !force {
        return Err(Error::Input(format!(
            "{name}.toml exists already: move it, or add `--force` to replace it"
        )));
    }
    replace_file(&path, text)?;
    console::print(format_args!("wrote {name}.toml; run it with `haloflux run {name}.toml`"));
    Ok(())
}
