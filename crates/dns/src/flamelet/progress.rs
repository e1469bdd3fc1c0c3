//! The choice of the progress variable.

use std::collections::BTreeMap;

use haloflux_core::{Error, Result};
use haloflux_io::Columns;

use super::flame::{Flame, has_species};

/// The sums of mass fractions that are tried, in turn. Behind a rich flame, H2O and CO2 turn back
/// into CO and H2.
const CANDIDATES: [&[&str]; 3] =
    [&["H2O", "CO2"], &["H2O", "CO2", "CO"], &["H2O", "CO2", "CO", "H2"]];

/// The flames of these `files`, in the progress variable with the `given` weights, or else in the
/// first candidate that rises through them all.
pub(super) fn flames(
    files: &[Columns],
    given: Option<&BTreeMap<String, f64>>,
) -> Result<Vec<Flame>> {
    let Some(weights) = given else {
        let attempt = |names| with_weights(files, &candidate(files, names));
        return attempt(CANDIDATES[0]).or_else(|first| {
            CANDIDATES[1..].iter().find_map(|names| attempt(names).ok()).ok_or(first)
        });
    };
    if weights.is_empty() || !weights.values().all(|weight| weight.is_finite()) {
        let problem = "needs a finite weight for at least one species";
        return Err(Error::setting("progress_species", problem));
    }
    with_weights(files, weights)
}

/// A weight of 1 for each of the `names` that the files know: a mechanism for hydrogen has no CO2.
/// If they know none, all are kept, so that the refusal names them.
fn candidate(files: &[Columns], names: &[&str]) -> BTreeMap<String, f64> {
    let is_known = |name: &str| files.iter().any(|file| has_species(file, name));
    let knows_none = !names.iter().any(|name| is_known(name));
    let kept = names.iter().filter(|name| knows_none || is_known(name));
    let mut weights = BTreeMap::new();
    weights.extend(kept.map(|&name| (name.to_owned(), 1.0)));
    weights
}

fn with_weights(files: &[Columns], weights: &BTreeMap<String, f64>) -> Result<Vec<Flame>> {
    let flame =
        |(nth, file)| Flame::new(file, weights).map_err(|error| error.at(format!("flames.{nth}")));
    files.iter().enumerate().map(flame).collect()
}
