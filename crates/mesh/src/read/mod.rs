//! Mesh files.

mod cursor;
mod face_list;
mod fluent;
mod foam;
mod foam_file;
mod foreign;
mod gmsh;
mod gmsh_elements;
mod su2;
mod su2_elements;
mod su2_ghosts;

use std::path::Path;

use haloflux_core::{Error, Result};
use memchr::memmem;

use crate::mesh::Mesh;
use crate::raw_mesh::RawMesh;
use cursor::Cursor;

/// `ending` is that of the file's name, which helps to name a format that is refused.
fn raw_mesh(cursor: &mut Cursor, ending: &str, zone: usize) -> Result<RawMesh> {
    let bytes = cursor.rest();
    let starts_a_line = |word: &[u8]| {
        memmem::find_iter(bytes, word).any(|place| {
            let before = bytes[..place].iter().rfind(|byte| !b" \t".contains(byte));
            before.is_none_or(|byte| b"\r\n".contains(byte))
        })
    };
    match bytes.trim_ascii_start() {
        _ if starts_a_line(b"$MeshFormat") => gmsh::read(cursor),
        _ if starts_a_line(b"NDIME") => su2::read(cursor, zone),
        [b'(', ..] => fluent::read(cursor),
        start => Err(foreign::refusal(start, ending)),
    }
}

impl Mesh {
    /// Reads a mesh from a file's contents, as [`read`](Self::read) does from its path.
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let raw_mesh = raw_mesh(&mut Cursor::new(haloflux_io::as_utf8(bytes)), "", 1)?;
        raw_mesh.finish()
    }

    /// Reads a file of Gmsh's, SU2's or Fluent's, or a folder of OpenFOAM's. Files may be gzipped. Their contents tell which they are.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_zone(path, 1)
    }

    /// As [`read`](Self::read), for one of the zones of SU2's, which are counted from 1.
    pub fn read_zone(path: &Path, zone: usize) -> Result<Self> {
        let raw_mesh = match foam::folder_of(path)? {
            Some(folder) => foam::read(&folder)?,
            None => {
                Cursor::in_file(path, |cursor| raw_mesh(cursor, &haloflux_io::ending(path), zone))?
            }
        };
        let (located, zones) =
            (|problem| format!("{}: {problem}", path.display()), raw_mesh.origin.zones);
        if !(1..=zones).contains(&zone) {
            return Err(Error::Input(located(format!(
                "it has no zone {zone}: its zones are numbered from 1 to {zones}"
            ))));
        }
        let mut mesh =
            raw_mesh.finish().map_err(|cause| Error::Input(located(cause.to_string())))?;
        mesh.fault = mesh.fault.map(located);
        Ok(mesh)
    }
}
