//! Mesh files.

mod cursor;
mod gmsh;
mod gmsh_elements;
mod su2;
mod su2_ghosts;

use std::path::Path;

use haloflux_core::{Error, Result};
use memchr::memmem;

use crate::mesh::Mesh;
use crate::raw_mesh::RawMesh;

fn raw_mesh(bytes: Vec<u8>) -> Result<RawMesh> {
    let bytes = haloflux_io::as_utf8(bytes);
    let starts_a_line = |word: &[u8]| {
        memmem::find_iter(&bytes, word).any(|place| {
            let before = bytes[..place].iter().rfind(|byte| !b" \t".contains(byte));
            before.is_none_or(|byte| b"\r\n".contains(byte))
        })
    };
    if starts_a_line(b"$MeshFormat") {
        return gmsh::read(&bytes);
    }
    if starts_a_line(b"NDIME") {
        return su2::read(&bytes);
    }
    let what = match bytes.trim_ascii_start() {
        [] => "it is empty",
        [b'$', b'N', b'O', b'D', ..] => "it is in version 1 of Gmsh's format",
        [b'(', ..] => "it seems to be a Fluent mesh",
        [0x89, b'H', b'D', b'F', ..] => "it is an HDF5 file, such as CGNS",
        _ => "it has neither Gmsh's `$MeshFormat` nor SU2's `NDIME=`",
    };
    Err(Error::Input(format!("{what}. A mesh must be in Gmsh's format, 2.2 or 4.1, or in SU2's")))
}

impl Mesh {
    /// Reads a mesh from a file's contents, as [`read`](Self::read) does from its path.
    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        raw_mesh(bytes)?.finish()
    }

    /// Reads a file of Gmsh's or SU2's, which may be gzipped. Its contents tell which it is.
    pub fn read(path: &Path) -> Result<Self> {
        let in_file = |problem| format!("{}: {problem}", path.display());
        let bytes = haloflux_io::read_bytes(path, 64 << 30)
            .map_err(|cause| Error::Input(format!("cannot read {}: {cause}", path.display())))?;
        let mut mesh =
            Self::parse(bytes).map_err(|cause| Error::Input(in_file(cause.to_string())))?;
        mesh.fault = mesh.fault.map(in_file);
        Ok(mesh)
    }
}
