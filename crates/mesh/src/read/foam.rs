//! OpenFOAM's `polyMesh`: a folder of five files, each text or binary, and perhaps gzipped.

use std::ops::Range;
use std::path::{Path, PathBuf};

use haloflux_core::{Error, Result};
use haloflux_numerics::parts::stretches;

use super::face_list::FaceList;
use super::foam_file::{FaceFile, FoamFile, FoamPatch, file_in, label};
use crate::Face;
use crate::cells::NONE;
use crate::metadata::distinct;
use crate::raw_mesh::{RawLink, RawMesh};

const FILES: [&str; 5] = ["points", "faces", "owner", "neighbour", "boundary"];

/// The folder of the mesh, if `path` is that, its case, the case's `.foam` file, or one of the five.
pub(super) fn folder_of(path: &Path) -> Result<Option<PathBuf>> {
    let ending = haloflux_io::ending(path);
    let is_member = ending == "foam"
        || FILES.contains(&&*ending) && path.file_stem().is_some_and(|stem| *stem == *ending);
    let start = match path.parent() {
        _ if path.is_dir() => path,
        Some(parent) if is_member => parent,
        _ => return Ok(None),
    };
    for folder in ["", "polyMesh", "constant/polyMesh"].map(|below| start.join(below)) {
        if file_in(&folder, "points")?.is_some() {
            return Ok(Some(folder));
        }
    }
    let problem = "it is no mesh file, and has no `polyMesh` of OpenFOAM's with `points` in it\nremedy: if it is a case of OpenFOAM's, run `blockMesh` first";
    Err(Error::Input(format!("{}: {problem}", path.display())))
}

/// `faces`, `owner` and `neighbour` are read side by side, since each is larger than the mesh's tets.
pub(super) fn read(folder: &Path) -> Result<RawMesh> {
    let in_folder = |problem| Error::Input(format!("{}: {problem}", folder.display()));
    let open = |name| FoamFile::open(folder, name);
    let mut raw_mesh = RawMesh { points: open("points")?.points()?, ..RawMesh::default() };
    let (mut faces, mut list) = (FaceFile::new(open("faces")?)?, FaceList::default());
    let (mut owners, mut neighbours) = (open("owner")?, open("neighbour")?);
    let (patches, mut marks) = (open("boundary")?.patches()?, Vec::new());
    let mut due = patches.iter().peekable();
    list.nodes = raw_mesh.points.len();
    while let Some(face) = faces.next()? {
        let Some(owner) = owners.next(label)? else {
            return Err(in_folder(format!("`owner` has {} entries, for more faces", list.count)));
        };
        while due.next_if(|patch| patch.faces.end <= list.count).is_some() {}
        marks.extend(due.peek().filter(|patch| patch.faces.contains(&list.count)).map(|_| face));
        list.add(face, [owner, neighbours.next(label)?.unwrap_or(NONE)])?;
    }
    for (name, mut file) in [("owner", owners), ("neighbour", neighbours)] {
        if file.next(label)?.is_some() {
            return Err(in_folder(format!(
                "`{name}` has more entries than the {} faces",
                list.count
            )));
        }
    }
    let places = stretches(patches.iter().map(|patch| patch.faces.len()));
    let mut end = 0;
    for FoamPatch { name, faces, .. } in &patches {
        if faces.start < std::mem::replace(&mut end, faces.end) || end > list.count {
            return Err(in_folder(format!(
                "in `boundary`, the `startFace` and `nFaces` of `{name}` do not fit the mesh's {} faces",
                list.count
            )));
        }
    }
    for (FoamPatch { name, partner, .. }, own) in patches.iter().zip(&places) {
        let group = raw_mesh.name(name);
        marks[own.clone()].iter_mut().for_each(|mark| mark.patch = group);
        let is_partner =
            |other: &FoamPatch| partner.as_ref() == Some(&other.name) && *name < other.name;
        if let Some(other) = patches.iter().position(is_partner) {
            let nodes = [own, &places[other]].map(|faces| {
                marks[faces.clone()].iter().flat_map(Face::corners).copied().collect()
            });
            raw_mesh.links.push(RawLink { nodes, motion: None });
        }
    }
    let zones = cell_zones(folder, &mut raw_mesh)?;
    let mut zones = zones.into_iter().peekable();
    let mut zone_of = |cell: usize| {
        while zones.next_if(|run| run.0.end as usize <= cell).is_some() {}
        zones.peek().filter(|run| run.0.start as usize <= cell).map_or(0, |run| run.1)
    };
    list.add_cells(&mut raw_mesh, 0, &mut zone_of).map_err(|cause| in_folder(cause.to_string()))?;
    Ok(RawMesh { marks, ..raw_mesh })
}

/// The runs of cells that the file `cellZones` names, rising, each with its zone.
fn cell_zones(folder: &Path, raw_mesh: &mut RawMesh) -> Result<Vec<(Range<u32>, u32)>> {
    if file_in(folder, "cellZones")?.is_none() {
        return Ok(Vec::new());
    }
    let (names, runs) = FoamFile::open(folder, "cellZones")?.zones()?;
    raw_mesh.zones.named([].into_iter());
    // Zones may overlap, so the runs are cut wherever one starts or ends.
    let ends = runs
        .iter()
        .flat_map(|(cells, name)| [(cells.start, true, *name), (cells.end, false, *name)]);
    let (ends, mut open, mut zones) = (distinct(ends), Vec::new(), Vec::new());
    for (&(cell, starts, name), next) in ends.iter().zip(ends.iter().skip(1)) {
        open.retain(|&other| other != name);
        open.extend(starts.then_some(name));
        if cell < next.0 {
            zones.push((
                cell..next.0,
                raw_mesh.zones.named(open.iter().map(|&nth| names[nth].clone())),
            ));
        }
    }
    Ok(zones)
}
