//! The `[run]` and `[output]` tables of a case.

use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use serde::Deserialize;

/// When a run is checked, and when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RunSettings {
    /// The last step. With `steady_tolerance`, reaching it is a failure to converge.
    pub steps: Option<u64>,
    /// Steps between checks. A check measures the solution, and adds a row to the history.
    pub check_every: u64,
    /// Stop once the solver's monitor has varied by less than this share of its value throughout
    /// the last quarter of the run.
    pub steady_tolerance: Option<f64>,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self { steps: None, check_every: 100, steady_tolerance: None }
    }
}

impl RunSettings {
    pub(crate) fn validate(&self) -> Result<()> {
        if self.check_every == 0 {
            return Err(Error::setting("check_every", "must be at least 1"));
        }
        if self.steady_tolerance.is_some_and(|tolerance| !(tolerance > 0.0 && tolerance < 1.0)) {
            return Err(Error::setting(
                "steady_tolerance",
                "must lie between 0 and 1, as 1e-4 does",
            ));
        }
        Ok(())
    }
}

/// What a run writes, besides its history and summary.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OutputSettings {
    /// Steps between outputs. With 0, only the last step is written.
    pub every: u64,
    /// The fields for ParaView. By default, all.
    pub fields: Option<Vec<String>>,
    /// Pictures, each drawn anew at every output.
    pub pictures: Vec<PictureSettings>,
}

impl Default for OutputSettings {
    fn default() -> Self {
        Self { every: 0, fields: None, pictures: vec![PictureSettings::default()] }
    }
}

/// A picture of one slice.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PictureSettings {
    /// A field, or a component such as `velocity_x`. By default, the solver's first field.
    pub field: Option<String>,
    /// The axis that the slice cuts. By default, z.
    pub normal: Option<Axis>,
    /// The index of the layer of cells. By default, the middle one.
    pub layer: Option<usize>,
}
