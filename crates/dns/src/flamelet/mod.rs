//! Flamelet-generated manifolds (van Oijen and de Goey, 2000): the mixture's state and its rate of
//! burning are those of a planar flame with the same progress variable and mixture fraction.

mod flame;
mod mixing;
mod soundness;
mod species;
mod table;

pub(crate) use table::Table;

use std::path::Path;

use haloflux_core::{Error, Result};
use haloflux_io::{Columns, Inputs};
use haloflux_run::suggest;

use crate::Flamelets;
use flame::Flame;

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
pub(crate) struct Flow {
    /// Per mass.
    pub volume: f64,
    pub viscosity: f64,
    /// λ / c_p, which at a Lewis number of one is ρ D of every species.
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

impl Table {
    pub fn read(config: &Flamelets, inputs: &Inputs) -> Result<Self> {
        let usual = || ["H2O", "CO2"].map(|name| (name.to_owned(), 1.0)).into();
        let species = config.progress_species.clone().unwrap_or_else(usual);
        if species.is_empty() || !species.values().all(|weight| weight.is_finite()) {
            return Err(Error::setting(
                "progress_species",
                "needs a finite weight for at least one species",
            ));
        }
        let flame = |(nth, name): (usize, &std::path::PathBuf)| {
            let flame = columns(name, inputs).and_then(|columns| Flame::new(&columns, &species));
            flame.map_err(|error| error.at(format!("flames.{nth}")))
        };
        let flames = config.flames.iter().enumerate().map(flame).collect::<Result<_>>()?;
        Self::new(flames).map_err(|problem| Error::setting("flames", problem))
    }
}

fn columns(file: &Path, inputs: &Inputs) -> Result<Columns> {
    let name = file.to_string_lossy();
    if let Some((name, text)) = BUILT_IN.iter().find(|flame| flame.0 == name) {
        return Columns::parse(name, text);
    }
    inputs.columns(file).map_err(|error| {
        match inputs.path(file).exists() || name.contains(".csv") {
            true => error,
            false => Error::Input(format!(
                "`{name}` is no file, and no built-in flame{}",
                suggest(&name, &BUILT_IN.map(|flame| flame.0))
            )),
        }
    })
}
