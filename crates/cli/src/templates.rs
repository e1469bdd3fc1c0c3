//! The cases that are built into the binary.

use std::fs;
use std::path::Path;

use haloflux_command::console;
use haloflux_core::{Error, Result};
use haloflux_input::suggest;
use haloflux_io::{if_found, replace_file, set_aside, unreadable};

/// The files that the binary holds. They lie outside this package, so it passes them in.
pub struct ShippedFiles {
    /// Each case's file name and text. Its first comment says what it is.
    pub cases: &'static [(&'static str, &'static str)],
    /// The name and the bytes of each surface. A case comes with those that it names.
    pub surfaces: &'static [(&'static str, &'static [u8])],
    /// The JSON Schema of TOML cases.
    pub schema: &'static str,
}

impl ShippedFiles {
    /// The file name and the text of the case called `wanted`.
    pub(crate) fn case(&self, wanted: &str) -> Result<(&'static str, &'static str)> {
        let found = self.cases.iter().find(|(file, _)| stem(file).eq_ignore_ascii_case(wanted));
        found.copied().ok_or_else(|| {
            let names: Vec<_> = self.cases.iter().map(|case| stem(case.0)).collect();
            let hint = suggest(wanted, &names);
            Error::Input(format!("there is no built-in case `{wanted}`{hint}"))
        })
    }
}

fn stem(file: &str) -> &str {
    file.split_once('.').map_or(file, |(stem, _)| stem)
}

pub fn write_or_list(shipped: &ShippedFiles, name: Option<&str>, force: bool) -> Result<()> {
    let Some(wanted) = name.map(stem) else {
        for (file, text) in shipped.cases {
            let comment = text.lines().find(|line| !line.starts_with("#!")).unwrap_or_default();
            console::print_fact(stem(file), comment.trim_start_matches(['#', '!', ' ']));
        }
        return Ok(());
    };
    let (file, text) = shipped.case(wanted)?;
    let mut files = vec![(file, text.as_bytes())];
    let contents = |file: &str| if_found(fs::read(file)).map_err(unreadable(file.as_ref()));
    for &(name, bytes) in shipped.surfaces.iter().filter(|surface| text.contains(surface.0)) {
        files.extend((contents(name)?.as_deref() != Some(bytes)).then_some((name, bytes)));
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
