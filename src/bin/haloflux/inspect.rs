//! The `inspect` command: what a surface or a checkpoint holds, and whether it is sound.

use std::path::Path;

use haloflux::comm::Comm;
use haloflux::io::checkpoint::{Checkpoint, Unusable};
use haloflux::io::surface::Surface;
use haloflux::run::in_bytes;
use haloflux::{Error, Result};
use serde_json::json;

use crate::console::{number, print, print_fact};

/// Collective. A file that is not sound is bad input.
pub fn run(comm: &dyn Comm, path: &Path, as_json: bool) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match name.trim_end_matches(".gz").rsplit('.').next() {
        Some("stl" | "stla" | "stlb" | "ast") => comm.on_root(|| surface(path, as_json)).map(drop),
        _ => checkpoint(comm, path, as_json),
    }
}

fn surface(path: &Path, as_json: bool) -> Result<()> {
    let surface = Surface::read(path)?;
    let Surface { triangles, nodes, area, bounds, holes, shells, .. } = &surface;
    let volume = holes.is_empty().then_some(surface.volume);
    if as_json {
        let entries = json!({
            "triangles": triangles, "nodes": nodes, "shells": shells.len(), "open_edges": surface.open_edges(),
            "area": area, "volume": volume, "min": bounds.min, "max": bounds.max, "holes": holes,
        });
        print(format_args!("{entries:#}"));
        return Ok(());
    }
    print_fact("triangles", triangles);
    print_fact("nodes", nodes);
    print_fact("shells", shells.len());
    print_fact("edges", surface.open_edges_report().unwrap_or("none is open".into()));
    print_fact("area", number(*area));
    print_fact("volume", volume.map_or("none, since it is open".into(), number));
    for (label, point) in [("min", bounds.min), ("max", bounds.max), ("size", bounds.edges())] {
        print_fact(label, point.map(number).join(", "));
    }
    Ok(())
}

fn checkpoint(comm: &dyn Comm, path: &Path, as_json: bool) -> Result<()> {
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
