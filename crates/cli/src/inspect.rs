//! The `inspect` command: what a mesh, a surface or a checkpoint holds, and whether it is sound.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use haloflux_command::console::{number, print, print_fact};
use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::{in_bytes, point, short};
use haloflux_io::checkpoint::{Checkpoint, Unusable};
use haloflux_io::surface::Surface;
use haloflux_mesh::{Mesh, PartsFile, Shape, Spread, Survey, UNNAMED};
use serde_json::{Map, Value, json};

/// Collective. A file that is not sound is bad input.
pub fn run(comm: &dyn Comm, path: &Path, zone: usize, as_json: bool) -> Result<()> {
    match haloflux_io::ending(path).as_str() {
        "stl" | "stla" | "stlb" | "ast" | "obj" | "ply" => {
            comm.on_root(|| surface(path, as_json)).map(drop)
        }
        _ if comm.agree(PartsFile::open(path))?.is_some() => parts(comm, path, as_json),
        "hfx" | "partial" => checkpoint(comm, path, as_json),
        _ if starts_as_a_checkpoint(path) => checkpoint(comm, path, as_json),
        _ => comm.on_root(|| mesh(path, zone, as_json)).map(drop),
    }
}

fn starts_as_a_checkpoint(path: &Path) -> bool {
    let mut start = [0; 8];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && &start == b"HALOFLUX"
}

/// A mesh that no solver can use is described, and then refused.
fn mesh(path: &Path, zone: usize, as_json: bool) -> Result<()> {
    let mesh = Mesh::read_zone(path, zone)?;
    match as_json {
        true => print(format_args!("{:#}", entries(&mesh.survey(), mesh.fault.as_deref()))),
        false => describe(&mesh.survey()),
    }
    mesh.sound().map(drop)
}

/// Collective.
fn parts(comm: &dyn Comm, path: &Path, as_json: bool) -> Result<()> {
    PartsFile::verify(comm, path)?;
    let Some(file) = comm.on_root(|| PartsFile::open(path))?.flatten() else { return Ok(()) };
    if as_json {
        let mut entries = entries(&file.survey, None);
        (entries["parts"], entries["walls"]) = (file.parts.into(), json!(file.walls));
        print(format_args!("{entries:#}"));
        return Ok(());
    }
    print_fact("parts", format_args!("{}; all checksums match", file.parts));
    file.walls.iter().for_each(|name| print_fact("cut open at", format_args!("`{name}`")));
    describe(&file.survey);
    Ok(())
}

fn entries(survey: &Survey, fault: Option<&str>) -> Value {
    let (size, axes) = (survey.size, ..survey.size.dimensions);
    let counts = Shape::ALL.into_iter().zip(size.cells).filter(|(shape, _)| shape.dimensions() > 1);
    let elements: Map<_, _> =
        counts.map(|(shape, count)| (shape.plural().into(), count.into())).collect();
    let boundaries: Map<_, _> =
        survey.groups.iter().map(|group| (group.name.clone(), group.faces.into())).collect();
    let spread = |own: &Spread| json!({ "min": own.min, "mean": own.mean, "max": own.max, "worst_at": own.worst_at[axes] });
    let heights: Map<_, _> =
        survey.heights.iter().map(|(name, own)| (name.clone(), spread(own))).collect();
    json!({
        "dimensions": size.dimensions, "nodes": size.nodes, "elements": elements, "volume": survey.volume,
        "boundaries": boundaries, "boundary_faces": size.boundary_faces, "unnamed_faces": survey.unnamed_faces,
        "min": survey.bounds[0][axes], "max": survey.bounds[1][axes], "fault": fault,
        "zone": survey.origin.zone, "zones": survey.origin.zones, "order": survey.origin.order, "periodic": survey.periodic,
        "skewness": spread(&survey.skewness), "aspect_ratio": spread(&survey.aspect_ratio), "cell_heights": heights,
        "regions": Map::from_iter(survey.regions.iter().map(|(name, cells)| (name.clone(), (*cells).into()))),
    })
}

fn describe(survey: &Survey) {
    let (size, axes) = (survey.size, ..survey.size.dimensions);
    print_fact("mesh", format_args!("{}D, {size}{}", size.dimensions, survey.origin));
    print_fact(if size.dimensions == 2 { "area" } else { "volume" }, number(survey.volume));
    for (label, point) in ["min", "max"].into_iter().zip(survey.bounds) {
        print_fact(label, point.map(number)[axes].join(", "));
    }
    if survey.offsets != Default::default() {
        let [alpha, sideslip] = [survey.offsets.alpha, survey.offsets.sideslip].map(number);
        print_fact("offsets", format_args!("{alpha} degrees of alpha, {sideslip} of sideslip"));
    }
    let heights = |name: &str| {
        let own = survey
            .heights
            .binary_search_by_key(&name, |own| &own.0)
            .map(|place| survey.heights[place].1);
        own.map(|own| format!("; its cells are {} to {} high", short(own.min), short(own.max)))
            .unwrap_or_default()
    };
    for group in &survey.groups {
        let inside = match group.inner_faces {
            0 => String::new(),
            faces => format!(", of which {faces} lie inside the mesh"),
        };
        print_fact(
            "boundary",
            format_args!("`{}`, {} faces{inside}{}", group.name, group.faces, heights(&group.name)),
        );
    }
    if survey.unnamed_faces > 0 {
        print_fact(
            "boundary",
            format_args!(
                "`{UNNAMED}`, {} faces that are in no group{}",
                survey.unnamed_faces,
                heights(UNNAMED)
            ),
        );
    }
    for (name, cells) in &survey.regions {
        print_fact("region", format_args!("`{name}`, {cells} cells"));
    }
    survey
        .periodic
        .iter()
        .for_each(|[one, other]| print_fact("periodic", format_args!("`{one}` with `{other}`")));
    for (label, own) in [("skewness", survey.skewness), ("aspect ratio", survey.aspect_ratio)] {
        print_fact(
            label,
            format_args!(
                "mean {:.2}, and {:.2} in the worst cell, at {}",
                own.mean,
                own.max,
                point(&own.worst_at[axes])
            ),
        );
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
