//! Checks that the settings of all kinds of output share.

use haloflux_core::grid::{Axis, Domain};
use haloflux_core::{Error, Result};

use haloflux_input::suggest;

/// In bytes. With a field and an ending it still fits any file system.
const LONGEST_NAME: usize = 100;

/// Plans each entry of the list at `key`.
pub(super) fn each<T, U>(
    key: &str,
    list: &[T],
    mut plan: impl FnMut(&T) -> Result<U>,
) -> Result<Vec<U>> {
    const MOST_ENTRIES: usize = 1000;
    if list.len() > MOST_ENTRIES {
        return Err(Error::setting(key, format!("has at most {MOST_ENTRIES} entries")));
    }
    let planned = |(nth, entry)| plan(entry).map_err(|error| error.within(&format!("{key}.{nth}")));
    list.iter().enumerate().map(planned).collect()
}

/// A name that a user gives is one short line.
pub(super) fn require_plain(name: &str) -> Result<()> {
    let is_odd = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    if name.trim().is_empty() || name.len() > LONGEST_NAME || name.contains(is_odd) {
        let problem = format!("must be one line of 1 to {LONGEST_NAME} bytes");
        return Err(Error::setting("name", problem));
    }
    Ok(())
}

pub(super) fn find(names: &[&str], name: &str, key: &str) -> Result<usize> {
    names.iter().position(|known| known.eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::setting(key, format!("there is no field `{name}`{}", suggest(name, names)))
    })
}

pub(super) fn choose_layer(domain: &Domain, normal: Axis, layer: Option<usize>) -> Result<usize> {
    let layers = domain.shape()[normal.index()];
    let layer = layer.unwrap_or(layers / 2);
    let problem = || format!("the layers along {normal} are 0 to {}", layers - 1);
    if layer < layers { Ok(layer) } else { Err(Error::setting("layer", problem())) }
}
