//! The `[run]` and `[output]` tables of a case.

use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use haloflux_input::values::{at_least, count};
use serde::Deserialize;

/// When a run is checked, and when it ends.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RunSettings {
    /// The last step. With `steady_tolerance`, or a solver's own tolerance, reaching it is a failure to converge.
    pub steps: Option<u64>,
    /// Steps between checks. A check measures the solution, and adds a row to the history.
    pub check_every: u64,
    /// Stop once the solver's monitor has varied by less than this share of its value throughout
    /// the last quarter of the run, and no input is still going to change.
    pub steady_tolerance: Option<f64>,
    /// Steps between checkpoints, which are then written at the last step too. With 0 the steps set none.
    pub checkpoint_every: u64,
    /// Seconds of wall time between checkpoints, with 0 for never. By default 600, or more if they would
    /// take over a twentieth of the time.
    pub checkpoint_seconds: Option<f64>,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            steps: None,
            check_every: 100,
            steady_tolerance: None,
            checkpoint_every: 0,
            checkpoint_seconds: None,
        }
    }
}

impl RunSettings {
    pub(crate) fn require_an_end(&self, has_another_end: bool) -> Result<()> {
        match has_another_end || self.steady_tolerance.is_some() {
            true => Ok(()),
            false => Err(Error::Input("nothing ends the run: give `steps` in [run], `--steps`, or if the solver has one, its `end_time`".into())),
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        count("check_every", self.check_every)?;
        at_least("checkpoint_seconds", self.checkpoint_seconds.unwrap_or(0.0), 0.0)?;
        if self.steady_tolerance.is_some_and(|tolerance| !(tolerance > 0.0 && tolerance < 1.0)) {
            let problem = "must lie between 0 and 1, as 1e-4 does";
            return Err(Error::setting("steady_tolerance", problem));
        }
        Ok(())
    }
}

/// What a run writes, besides its history and summary.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OutputSettings {
    /// Steps between outputs. With 0, only the last step is written.
    pub every: u64,
    /// The fields for ParaView. By default, all but the costly ones, such as vorticity.
    pub fields: Option<Vec<String>>,
    /// Pictures, each drawn anew at every output.
    pub pictures: Vec<PictureSettings>,
    /// Fields in files that all ranks share, written at every output.
    pub exports: Vec<ExportSettings>,
    /// Points that are sampled at every check, and lines that are at every output.
    pub probes: Vec<ProbeSettings>,
    /// Axes of a grid. For each, every output writes the means of the fields over the planes across it.
    pub profiles: Vec<Axis>,
    /// Whether every output writes the pressure and the shear on the walls, if the solver has them.
    pub surface: bool,
    /// Whether the history is plotted at the end.
    pub plot_history: bool,
    /// Whether rank 0 alone writes checkpoints and exports, for file systems without sound locking.
    pub single_writer: bool,
}

impl Default for OutputSettings {
    fn default() -> Self {
        Self {
            every: 0,
            fields: None,
            pictures: vec![PictureSettings::default()],
            exports: Vec::new(),
            probes: Vec::new(),
            profiles: Vec::new(),
            surface: true,
            plot_history: true,
            single_writer: false,
        }
    }
}

/// A picture of one slice.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
#[doc(alias = "plot", alias = "png")]
pub struct PictureSettings {
    /// A field, or a component such as `velocity_x`. By default, the solver's first field.
    pub field: Option<String>,
    /// The axis that the slice cuts. By default, z.
    pub normal: Option<Axis>,
    /// In a grid, the index of the layer of cells, on its finest level. By default the middle one, unless that misses the body.
    pub layer: Option<usize>,
    /// In 3D, where the slice cuts its axis. By default, in the middle of a grid, or of the walls of a mesh.
    pub position: Option<f64>,
    /// The part that is shown. By default all of a grid, or the walls of a mesh and their surroundings.
    pub window: Option<Window>,
    /// The least and greatest value of the colour scale. By default, those on the slice.
    pub range: Option<[f64; 2]>,
}

/// A rectangle on a slice, by its two axes.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Window {
    /// The lower left corner.
    pub min: [f64; 2],
    /// The upper right corner.
    pub max: [f64; 2],
}

impl Window {
    /// The rectangle between two corners.
    pub fn new(min: [f64; 2], max: [f64; 2]) -> Self {
        Self { min, max }
    }
}

/// Some fields on some of the cells, with one file for each field and output.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ExportSettings {
    /// The kind of file.
    pub format: ExportFormat,
    /// What its files are called. By default `grid`, or for a slice its place, as in `z12`.
    pub name: Option<String>,
    /// The fields. By default, all but the costly ones.
    pub fields: Option<Vec<String>>,
    /// Keeps every so many cells along each axis. By default, 1.
    pub stride: Option<usize>,
    /// Makes it a slice across this axis.
    pub normal: Option<Axis>,
    /// The slice's layer of cells. By default, the middle one.
    pub layer: Option<usize>,
}

/// A kind of shared file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ExportFormat {
    /// Raw arrays, and an XDMF file that lists them as a time series.
    #[default]
    Xdmf,
    /// NumPy's arrays.
    Npy,
}

/// A `point`, or a line `from` one point `to` another, in the lengths of the output.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ProbeSettings {
    /// What its rows are called. By default, its number.
    pub name: Option<String>,
    /// Where a point is.
    pub point: Option<Vec<f64>>,
    /// Where a line starts.
    pub from: Option<Vec<f64>>,
    /// Where it ends.
    pub to: Option<Vec<f64>>,
    /// The points on a line, both ends included. By default, 101.
    pub samples: Option<usize>,
}
