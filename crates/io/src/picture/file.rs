use std::path::Path;

use haloflux_core::Error;

use crate::files::replace_file;

pub(super) type Drawn<T> = Result<T, Box<dyn std::error::Error>>;

pub(super) fn save(path: &Path, png: Drawn<Vec<u8>>) -> Result<(), Error> {
    let failed = |cause| Error::System(format!("cannot draw {}: {cause}", path.display()));
    replace_file(path, png.map_err(failed)?)
}
