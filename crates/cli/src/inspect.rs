//! The `inspect` command: what a mesh, a surface or a checkpoint holds, and whether it is sound.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use haloflux_command::console::{number, print, print_fact};
use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::in_bytes;
use haloflux_io::checkpoint::{Checkpoint, Unusable};
use haloflux_io::surface::Surface;
use haloflux_mesh::{Face, Mesh, Shape, UNNAMED};
use serde_json::{Map, json};

/// Collective. A file that is not sound is bad input.
pub fn run(comm: &dyn Comm, path: &Path, as_json: bool) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    match name.trim_end_matches(".gz").rsplit('.').next() {
        Some("stl" | "stla" | "stlb" | "ast") => comm.on_root(|| surface(path, as_json)).map(drop),
        Some("hfx" | "partial") => checkpoint(comm, path, as_json),
        _ if starts_as_a_checkpoint(path) => checkpoint(comm, path, as_json),
        _ => comm.on_root(|| mesh(path, as_json)).map(drop),
    }
}

fn starts_as_a_checkpoint(path: &Path) -> bool {
    let mut start = [0; 8];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && &start == b"HALOFLUX"
}

/// A mesh that no solver can use is described, and then refused.
fn mesh(path: &Path, as_json: bool) -> Result<()> {
    let mesh = Mesh::read(path)?;
    let (size, bounds, volume) = (mesh.size(), mesh.bounds(), mesh.volume());
    let counts = Shape::ALL.into_iter().zip(size.cells).filter(|(shape, _)| shape.dimensions() > 1);
    let axes = ..size.dimensions;
    let is_unnamed = |face: &&Face| mesh.patches[face.patch as usize].names == [UNNAMED];
    let unnamed = mesh.faces.iter().filter(is_unnamed).count();
    if as_json {
        let elements: Map<_, _> =
            counts.map(|(shape, count)| (shape.plural().into(), count.into())).collect();
        let boundaries: Map<_, _> =
            mesh.groups.iter().map(|group| (group.name.clone(), group.faces.into())).collect();
        let entries = json!({
            "dimensions": size.dimensions, "nodes": size.nodes, "elements": elements, "volume": volume,
            "boundaries": boundaries, "boundary_faces": size.boundary_faces, "unnamed_faces": unnamed,
            "min": bounds.min[axes], "max": bounds.max[axes], "fault": mesh.fault,
        });
        print(format_args!("{entries:#}"));
        return mesh.sound().map(drop);
    }
    print_fact("mesh", format_args!("{}D, {size}", size.dimensions));
    print_fact(if size.dimensions == 2 { "area" } else { "volume" }, number(volume));
    for (label, point) in [("min", bounds.min), ("max", bounds.max)] {
        print_fact(label, point.map(number)[axes].join(", "));
    }
    if mesh.offsets != Default::default() {
        let [alpha, sideslip] = [mesh.offsets.alpha, mesh.offsets.sideslip].map(number);
        print_fact("offsets", format_args!("{alpha} degrees of alpha, {sideslip} of sideslip"));
    }
    for group in &mesh.groups {
        let inside = match group.inner_faces {
            0 => String::new(),
            faces => format!(", of which {faces} lie inside the mesh"),
        };
        print_fact("boundary", format_args!("`{}`, {} faces{inside}", group.name, group.faces));
    }
    if unnamed > 0 {
        print_fact("boundary", format_args!("`{UNNAMED}`, {unnamed} faces that are in no group"));
    }
    mesh.sound().map(drop)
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
        entries["format"] = checkpoint.version().into();
        entries["bytes"] = checkpoint.bytes().into();
        print(format_args!("{entries:#}"));
        return Ok(());
    }
    let (version, size) = (checkpoint.version(), in_bytes(checkpoint.bytes()));
    let about = format!("format {version}, {size}, by {}; all checksums match", contents.program);
    print_fact("checkpoint", about);
    print_fact("solver", &contents.solver);
    print_fact("step", contents.step);
    print_fact("time", contents.time);
    contents.settings.iter().for_each(|(key, value)| print_fact(key, value));
    let arrays: Vec<_> = contents.arrays.iter().map(|array| array.name.as_str()).collect();
    print_fact("arrays", arrays.join(" "));
    print(format_args!("\n{}", contents.case.trim()));
    Ok(())
}
