//! Flamelet-generated manifolds (van Oijen and de Goey, 2000): the mixture's state and its rate of
//! burning are those of a planar flame with the same progress variable and mixture fraction.

mod eigenvalue;
mod flame;
mod mixing;
mod progress;
mod sample;
mod soundness;
mod species;
mod table;

pub(crate) use table::FlameletTable;

use std::path::Path;

use haloflux_core::{Error, Result};
use haloflux_input::suggest;
use haloflux_io::{Columns, Inputs};

use crate::Flamelets;

/// In J/(kmol K).
const MOLAR_GAS_CONSTANT: f64 = 8314.462618;

const BUILT_IN: [(&str, &str); 4] = [
    ("syngas-0.6", include_str!("../../flames/syngas-0.6.csv")),
    ("syngas-0.8", include_str!("../../flames/syngas-0.8.csv")),
    ("syngas-1.0", include_str!("../../flames/syngas-1.0.csv")),
    ("methane-1.0", include_str!("../../flames/methane-1.0.csv")),
];

/// What the flow needs of the mixture, in SI units.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct MixtureProperties {
    /// Per mass.
    pub volume: f64,
    pub viscosity: f64,
    /// ρ D of both scalars: λ / c_p, and in the table that over the flame's Lewis number.
    pub diffusivity: f64,
    /// The mass of the progress variable that is made, per volume and time.
    pub source: f64,
}

/// What is only shown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Thermal {
    pub temperature: f64,
    /// In W/m³.
    pub heat_release: f64,
}

impl FlameletTable {
    pub fn read(config: &Flamelets, inputs: &Inputs) -> Result<Self> {
        let read = |(nth, name): (usize, &std::path::PathBuf)| {
            columns(name, inputs).map_err(|error| error.at(format!("flames.{nth}")))
        };
        let files = config.flames.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
        let flames = progress::flames(&files, config.progress_species.as_ref())?;
        Self::new(flames).map_err(|problem| Error::setting("flames", problem))
    }
}

fn columns(file: &Path, inputs: &Inputs) -> Result<Columns> {
    let name = file.to_string_lossy();
    if let Some((name, text)) = BUILT_IN.iter().find(|flame| flame.0 == name) {
        return Columns::parse(name, text);
    }
    inputs.columns(file).map_err(|error| {
        if !matches!(inputs.path(file).try_exists(), Ok(false)) || name.contains(".csv") {
            return error;
        }
        let suggestion = suggest(&name, &BUILT_IN.map(|flame| flame.0));
        Error::Input(format!("`{name}` is no file, and no built-in flame{suggestion}"))
    })
}
