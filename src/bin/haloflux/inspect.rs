//! The `inspect` command: what a checkpoint holds, and whether it is sound.

use std::path::Path;

use haloflux::comm::Comm;
use haloflux::io::checkpoint::{Checkpoint, Unusable};
use haloflux::run::in_bytes;
use haloflux::{Error, Result};
use serde_json::json;

use crate::console::{print, print_fact};

/// Collective. A file that is not sound is bad input.
pub fn run(comm: &dyn Comm, path: &Path, as_json: bool) -> Result<()> {
    let refuse = |fault: Unusable| {
        Error::Input(format!("{} is no sound checkpoint: {fault}", path.display()))
    };
    let checkpoint = Checkpoint::open(comm, path)?.map_err(refuse)?;
    checkpoint.verify(comm)?.map_err(refuse)?;
    let contents = checkpoint.contents();
    if comm.rank() > 0 {
        return Ok(());
    }
    if as_json {
        let mut entries = json!(contents);
        (entries["format"], entries["bytes"]) =
            (checkpoint.version().into(), checkpoint.bytes().into());
        print(format_args!("{entries:#}"));
        return Ok(());
    }
    let (version, size) = (checkpoint.version(), in_bytes(checkpoint.bytes()));
    print_fact(
        "checkpoint",
        format_args!("format {version}, {size}, by {}; all checksums match", contents.program),
    );
    print_fact("solver", &contents.solver);
    print_fact("step", contents.step);
    print_fact("time", contents.time);
    contents.settings.iter().for_each(|(key, value)| print_fact(key, value));
    print_fact(
        "arrays",
        contents.arrays.iter().map(|array| array.name.as_str()).collect::<Vec<_>>().join(" "),
    );
    print(format_args!("\n{}", contents.case.trim()));
    Ok(())
}
