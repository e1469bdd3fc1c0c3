//! The checked case, with its scan open.

use std::sync::Arc;

use haloflux_core::grid::{Axis, Domain, Region};
use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;
use haloflux_input::values::{positive, within};
use haloflux_input::{Length, Segmentation};
use haloflux_io::picture::length_unit;
use haloflux_io::{Inputs, Spacing, VoxelFile};

use crate::config::{Axes, RockConfig};

/// In metres. No scanner resolves less, and a larger number without a unit was meant in micrometres.
const VOXEL_SIZES: [f64; 2] = [2e-11, 1e-2];
/// Edges of a voxel that differ by less than this share are alike.
const CUBIC: f64 = 0.01;
/// A sample is halved only if it has so many voxels along every axis.
const LEAST_HALVED: usize = 32;

#[derive(Clone)]
pub(crate) struct Sample {
    pub name: String,
    pub file: Arc<VoxelFile>,
    pub rule: Segmentation,
    /// Its voxels in the file.
    pub crop: Region,
    pub domain: Domain,
    /// In metres.
    pub voxel: f64,
    pub axes: Vec<usize>,
    /// Whether each result names its axis.
    pub has_all_axes: bool,
    pub has_flow: bool,
    pub has_transport: bool,
    /// If it is drained, the capillary pressure in a pore whose radius is one voxel, in pascals.
    pub capillarity: Option<f64>,
    pub has_subvolumes: bool,
    pub tolerance: f64,
    pub warnings: Vec<String>,
}

/// A length with its unit, as in `5.3 µm`.
pub(crate) fn in_words(metres: f64) -> String {
    let (factor, unit) = length_unit(metres, "m");
    format!("{} {unit}", short(factor * metres))
}

fn shape_in_words(shape: [usize; 3]) -> String {
    Vec::from_iter(shape[..if shape[2] == 1 { 2 } else { 3 }].iter().map(usize::to_string))
        .join("x")
}

impl Sample {
    pub fn new(config: &RockConfig, inputs: &Inputs) -> Result<Self> {
        let rule = Segmentation::new(config.pore.as_ref(), config.threshold)?;
        let tolerance = config.tolerance.unwrap_or(1e-4);
        if !(1e-7..=0.1).contains(&tolerance) {
            return Err(Error::setting(
                "tolerance",
                format!("a tolerance lies between 1e-7 and 0.1, and is not {tolerance:e}"),
            ));
        }
        let (file, name) = (open(config, inputs)?, config.file.display().to_string());
        let crop = config
            .crop
            .as_ref()
            .map_or(Ok(Region::from_shape(file.shape())), |own| own.of(file.shape()))?;
        // One slice is a 2D image, unless the case gives it a third axis.
        let is_flat =
            crop.shape()[2] == 1 && config.shape.as_ref().is_none_or(|own| own.len() == 2);
        let edges = &crop.shape()[..if is_flat { 2 } else { 3 }];
        let domain =
            if config.periodic { Domain::periodic(edges) } else { Domain::bounded(edges) }?;
        let axis = config.axis.unwrap_or(if config.periodic { Axes::All } else { Axes::X });
        let axes = match axis {
            Axes::Z if is_flat => return Err(Error::setting("axis", "a 2D image has no z axis")),
            Axes::All => Vec::from_iter(0..edges.len()),
            one => vec![one as usize],
        };
        let mut warnings = Vec::new();
        let voxel = voxel_size(config.voxel_size, file.spacing(), &mut warnings)?;
        let has_flow = config.flow.unwrap_or(true);
        let is_halved =
            has_flow && !config.periodic && edges.iter().all(|&edge| edge >= LEAST_HALVED);
        if config.subvolumes == Some(true) && !is_halved {
            return Err(Error::setting(
                "subvolumes",
                format!(
                    "they need the flow through a sample that is not periodic, with {LEAST_HALVED} voxels along each axis"
                ),
            ));
        }
        Ok(Self {
            capillarity: tension(config)?.map(|own| own * (edges.len() - 1) as f64 / voxel),
            has_all_axes: axis == Axes::All,
            has_flow,
            has_transport: config.transport,
            has_subvolumes: config.subvolumes.unwrap_or(is_halved),
            name,
            file,
            rule,
            crop,
            domain,
            voxel,
            axes,
            tolerance,
            warnings,
        })
    }

    pub fn is_periodic(&self) -> bool {
        self.domain.is_periodic(0)
    }

    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let (whole, Region { lo, hi }) = (self.file.shape(), self.crop);
        let mut scan = format!("{}, {} voxels", self.file.format(), shape_in_words(whole));
        if self.crop.shape() != whole {
            scan += &format!(
                ", cropped to {}:{},{}:{},{}:{}",
                lo[0], hi[0], lo[1], hi[1], lo[2], hi[2]
            );
        }
        let axes =
            Vec::from_iter(self.axes.iter().map(|&axis| Axis::ALL[axis].to_string())).join(", ");
        let sides = if self.is_periodic() {
            "periodic"
        } else {
            "between its two end faces, with walls beside it"
        };
        vec![
            ("scan", scan),
            ("sample", format!("{} voxels of {}", self.domain, in_words(self.voxel))),
            ("flow", format!("along {axes}, {sides}")),
        ]
    }

    /// The share of pores in three slices.
    pub fn rough_porosity(&self) -> Result<f64> {
        let (Region { lo, hi }, mut counts) = (self.crop, [0_u64; 2]);
        for z in [1, 3, 5].map(|sixths| lo[2] + sixths * (hi[2] - lo[2]) / 6) {
            let count = |_, values: &[f32]| {
                values.iter().for_each(|&own| counts[usize::from(self.rule.is_pore(own))] += 1)
            };
            self.file.read_rows(self.crop.with_range(2, z..z + 1), count)?;
        }
        Ok(counts[1] as f64 / (counts[0] + counts[1]) as f64)
    }
}

fn open(config: &RockConfig, inputs: &Inputs) -> Result<Arc<VoxelFile>> {
    let shape = match config.shape.as_deref() {
        None => None,
        Some(&[x @ 1..=usize::MAX, y @ 1..=usize::MAX]) => Some([x, y, 1]),
        Some(&[x @ 1..=usize::MAX, y @ 1..=usize::MAX, z @ 1..=usize::MAX]) => Some([x, y, z]),
        Some(_) => {
            return Err(Error::setting(
                "shape",
                "needs the voxels along x, y and z, or along x and y",
            ));
        }
    };
    let file = inputs.voxels(&config.file, shape).map_err(|error| error.at("file"))?;
    if !config.trust_shape {
        file.require_true_shape()?;
    }
    Ok(file)
}

/// The part of the surface tension that pulls along a wall, if the sample is drained.
fn tension(config: &RockConfig) -> Result<Option<f64>> {
    let tension = positive("surface_tension", config.surface_tension.unwrap_or(0.072))?;
    let angle = within("contact_angle", config.contact_angle.unwrap_or(0.0), 0.0..=89.0)?;
    if config.drainage && config.periodic {
        return Err(Error::setting(
            "drainage",
            "a drainage enters by one end of the sample, so leave out `periodic`",
        ));
    } else if !config.drainage && config.surface_tension.or(config.contact_angle).is_some() {
        return Err(Error::setting(
            "drainage",
            "the surface tension and the contact angle do nothing without `drainage`",
        ));
    }
    Ok(config.drainage.then(|| tension * libm::cos(angle.to_radians())))
}

/// The edge that a file gives, and whether its unit is a guess. Files without a unit are in micrometres, in millimetres as ITK's are, or in metres.
fn size_in_file(Spacing { edges, unit }: &Spacing) -> Option<(f64, bool)> {
    match (unit, edges[0]) {
        (Some(unit), edge) => Length::of(edge, unit).map(|own| (own.metres, false)),
        (None, 1.0) => None,
        (None, edge @ 0.3..) => Length::of(edge, "um").map(|own| (own.metres, true)),
        (None, edge @ 3e-4..0.1) => Length::of(edge, "mm").map(|own| (own.metres, true)),
        (None, edge @ ..1e-4) => Some((edge, true)),
        _ => None,
    }
}

/// The metres of a voxel's edge. Fails, with the key `voxel_size`, if no scan can have it. A bare 1 gives lengths in voxels.
pub fn checked_voxel_size(Length { metres, has_unit }: Length) -> Result<f64> {
    let problem = if !has_unit && metres > VOXEL_SIZES[1] && metres != 1.0 {
        format!(
            "a voxel size of {metres} would be in metres, which no scan has: give its unit, as in {metres}um, or {metres}m if that is meant"
        )
    } else if !(VOXEL_SIZES[0]..=1e3).contains(&metres) {
        format!("no scan has voxels of {metres:e} metres: check the unit, as in 5.3um or 5.3e-6")
    } else {
        return Ok(metres);
    };
    Err(Error::setting("voxel_size", problem))
}

fn voxel_size(
    given: Option<Length>,
    spacing: Option<&Spacing>,
    warnings: &mut Vec<String>,
) -> Result<f64> {
    let (own, edges) = (spacing.and_then(size_in_file), spacing.map_or(&[][..], |own| &own.edges));
    // Writers put 1 for an edge that they do not know, so a size that is given overrules that.
    let known = Vec::from_iter(edges.iter().filter(|&&edge| given.is_none() || edge != 1.0));
    if known.iter().any(|&edge| (edge / known[0] - 1.0).abs() > CUBIC) {
        return Err(Error::setting(
            "file",
            format!(
                "the file says that its voxels are no cubes, but have the edges {edges:?}: resample the scan, or correct its header"
            ),
        ));
    }
    match (given, own) {
        (Some(given), own) => {
            let metres = checked_voxel_size(given)?;
            let other =
                own.filter(|&(own, is_guess)| !is_guess && (own / metres - 1.0).abs() > CUBIC);
            warnings.extend(other.map(|own| {
                format!(
                    "the file gives a voxel size of {}, and {} is used instead",
                    in_words(own.0),
                    in_words(metres)
                )
            }));
            warnings.extend((metres == 1.0 && !given.has_unit).then(|| "the voxel size is 1 m, so lengths are in voxels and the millidarcies mean nothing: write 1um if that was meant".into()));
            Ok(metres)
        }
        (None, Some((metres, is_guess))) => {
            warnings.extend(is_guess.then(|| format!("the file gives a voxel size of {} without a unit, and it is taken as {}: give the voxel size if that is wrong", edges[0], in_words(metres))));
            checked_voxel_size(metres.into())
        }
        (None, None) => {
            let found = edges
                .first()
                .map_or("gives none".into(), |edge| format!("gives {edge} without a known unit"));
            Err(Error::setting(
                "voxel_size",
                format!("give the `voxel_size`, as in 5.3um, since the file {found}"),
            ))
        }
    }
}
