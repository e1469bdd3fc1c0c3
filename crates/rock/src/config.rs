//! The keys of a case.

use std::path::PathBuf;
use std::str::FromStr;

use haloflux_core::grid::Region;
use haloflux_core::{Error, Result};
use haloflux_input::{Labels, Length};
use serde::Deserialize;

/// A scan, and what is to be measured on it.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RockConfig {
    /// The scan, or a folder of its slices, from the case's folder.
    pub file: PathBuf,
    /// Its voxels along x, y and z. Only a file without a header needs it.
    pub shape: Option<Vec<usize>>,
    /// Whether that shape is taken even if the values look as if it were reversed.
    #[serde(default)]
    pub trust_shape: bool,
    /// The edge of a voxel. By default, the one that the file gives.
    pub voxel_size: Option<Length>,
    /// The values of a pore voxel. All others are solid. By default, 0.
    pub pore: Option<Labels>,
    /// In a grey scan, the value below which a voxel is a pore.
    pub threshold: Option<f64>,
    /// The part of the scan that is the sample. By default, all of it.
    pub crop: Option<Crop>,
    /// The direction of the flow. By default x, or all for a periodic sample.
    pub axis: Option<Axes>,
    /// Whether the sample repeats along all axes. Otherwise it is mirrored along the flow, and has walls beside it.
    #[serde(default)]
    pub periodic: bool,
    /// Whether the permeability is wanted, as it is by default.
    pub flow: Option<bool>,
    /// Whether the formation factor and the tortuosity are wanted.
    #[serde(default)]
    pub transport: bool,
    /// Whether the capillary pressure and the relative permeabilities are wanted.
    #[serde(default)]
    pub drainage: bool,
    /// Between the two phases of a drainage, in N/m. By default 0.072, as between water and air.
    pub surface_tension: Option<f64>,
    /// In degrees, through the wetting phase. By default, 0.
    pub contact_angle: Option<f64>,
    /// Whether the halves of the sample along each axis are solved too, for their spread. By default they are, unless it is periodic or small.
    pub subvolumes: Option<bool>,
    /// The relative error that may be left in a permeability or a formation factor. By default, 1e-4.
    pub tolerance: Option<f64>,
}

impl RockConfig {
    /// The permeability along x of a scan whose pores are 0.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self {
            file: file.into(),
            shape: None,
            trust_shape: false,
            voxel_size: None,
            pore: None,
            threshold: None,
            crop: None,
            axis: None,
            periodic: false,
            flow: None,
            transport: false,
            drainage: false,
            surface_tension: None,
            contact_angle: None,
            subvolumes: None,
            tolerance: None,
        }
    }
}

/// One axis, or each in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Axes {
    /// The fastest axis of the file.
    X,
    /// The rows of a slice.
    Y,
    /// The slices.
    Z,
    /// All that the sample has.
    All,
}

/// A range of voxels for each axis, as in `"0:100,50:150,:"`. As in Python, a range does not include its end, and either limit may be left out.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "String"))]
pub struct Crop(Vec<[Option<u32>; 2]>);

impl FromStr for Crop {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit = |own: &str| {
            if own.trim().is_empty() { Some(None) } else { own.trim().parse().ok().map(Some) }
        };
        let range = |own: &str| {
            own.split_once(':').and_then(|(first, end)| Some([limit(first)?, limit(end)?]))
        };
        let ranges: Option<_> = text.split(',').map(range).collect();
        ranges
            .map(Self)
            .ok_or("expected a range of voxels along x, y and z, as in 0:100,0:100,50:150")
    }
}

impl TryFrom<String> for Crop {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Crop {
    /// Its voxels in a scan of this `shape`.
    pub(crate) fn of(&self, shape @ [nx, ny, nz]: [usize; 3]) -> Result<Region> {
        let mut region = Region::from_shape(shape);
        for (axis, [first, end]) in self.0.iter().take(3).enumerate() {
            region = region.with_range(
                axis,
                first.map_or(0, i64::from)..end.map_or(shape[axis] as i64, i64::from),
            );
        }
        let has_axes = self.0.len() == 3 || self.0.len() == 2 && nz == 1;
        match has_axes && !region.is_empty() && Region::from_shape(shape).covers(&region) {
            true => Ok(region),
            false => Err(Error::setting(
                "crop",
                format!(
                    "a crop needs a rising range for each axis, within the {nx}x{ny}x{nz} voxels of the scan along x, y and z"
                ),
            )),
        }
    }
}
