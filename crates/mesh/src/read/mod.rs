//! Mesh files.

mod cursor;
mod gmsh;
mod gmsh_elements;
mod su2;
mod su2_ghosts;

use haloflux_core::{Error, Result};
use memchr::memmem;

use crate::draft::Draft;

pub(crate) fn draft(bytes: Vec<u8>) -> Result<Draft> {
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
