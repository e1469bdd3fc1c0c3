//! Finds a case's reference length, and from that the grid of one in SI units.

use std::array::from_fn;
use std::ops::RangeInclusive;

use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::{short, shorts};
use haloflux_input::values::{positive, positive_if_given, vector, vector_if_given};

use super::drive::rough_direction;
use crate::config::{LbmConfig, Side};
use crate::model::Units;
use crate::shapes::{Body, Cap, name_bodies};

/// In metres: from below an atom to beyond a planet.
const CELL_SIZES: RangeInclusive<f64> = 1e-12..=1e9;
/// A domain that whole cells change by more than this share is warned about.
const MOST_SILENT_ROUNDING: f64 = 0.01;

/// A step of level 0 is then 2048 of the finest.
const MOST_LEVELS: usize = 12;

pub(crate) struct Scales {
    pub domain: Domain,
    /// With the lengths and the density, but as yet no time step.
    pub units: Units,
    /// The domain in the case's units, before it is rounded to cells.
    pub extent: Bounds,
    /// What `resolution` refers to, in the case's units.
    pub length: f64,
    /// For each solid, the body that it is measured as.
    pub names: Vec<Option<String>>,
    pub warning: Option<String>,
}

pub(crate) fn dimensions(config: &LbmConfig) -> Result<usize> {
    let (key, entries) = match (&config.size, config.cells.len()) {
        (Some(_), 1..) => {
            let problem = "give `size` for SI units or `cells` for lattice units, not both";
            return Err(Error::setting("size", problem));
        }
        (Some(size), _) => ("size", size.len()),
        (None, 0) if config.has_duct() => return Ok(3),
        (None, 0) => {
            let problem =
                "give `size` in metres for a case in SI units, or `cells` for one in lattice units";
            return Err(Error::setting("cells", problem));
        }
        (None, entries) => ("cells", entries),
    };
    match entries {
        2 | 3 => Ok(entries),
        _ => Err(Error::setting(key, "give 2 numbers for a 2D grid, or 3 for a 3D one")),
    }
}

/// The levels round the solids, or as many as the boxes of `refine` need if that is more.
pub(crate) fn level_count(config: &LbmConfig) -> Result<usize> {
    if config.levels.is_some_and(|count| !(1..=MOST_LEVELS).contains(&count)) {
        return Err(Error::setting(
            "levels",
            format!("must be from 1, for a uniform grid, to {MOST_LEVELS}"),
        ));
    }
    if let Some(nth) = config.refine.iter().position(|own| own.level >= MOST_LEVELS) {
        let problem = format!("the coarsest is 0, and the finest can be {}", MOST_LEVELS - 1);
        return Err(Error::setting(format!("refine.{nth}.level"), problem));
    }
    Ok(config.refine.iter().map(|own| own.level + 1).chain(config.levels).max().unwrap_or(1))
}

impl Scales {
    /// Of the finest level, whose domain is a whole number of the coarsest cells. `bodies` are in the case's units.
    pub fn of(config: &LbmConfig, dimensions: usize, bodies: &[Body]) -> Result<Self> {
        let extent = extent(config, dimensions, bodies)?;
        let direction = rough_direction(config, dimensions)?;
        let names = name_bodies(config, bodies, &extent)?;
        let obstacle =
            bodies.iter().zip(&names).find(|(body, name)| body.is_in_the_flow() && name.is_some());
        let width = obstacle.and_then(|(body, _)| body.width_across(direction, &extent));
        let caps = Cap::all(
            config,
            bodies,
            &Units::lattice(dimensions),
            (Bounds::of([[f64::MIN; 3], [f64::MAX; 3]]), f64::MAX),
        )?;
        let inlets =
            caps.iter().filter(|cap| matches!(cap.side, Side::Inlet(_)) || !config.has_inlet());
        let length = positive_if_given("length", config.length)?
            .or(width)
            .or(inlets.map(Cap::diameter).reduce(f64::max))
            .unwrap_or_else(|| domain_width(config, &extent.edges()[..dimensions]));
        let mut units = Units::lattice(dimensions);
        let (mut cells, mut warning) = (config.cells.clone(), None);
        let grain = 1 << (level_count(config)? - 1);
        if let Some(size) = config.cell_size {
            require_cell_size("cell_size", size)?;
        }
        if cells.is_empty() {
            units.cell = cell_size(config, length)?;
            units.density = positive("density", config.density.unwrap_or(1.0))?;
            (units.is_si, units.origin) = (true, extent.min);
            let size = &extent.edges()[..dimensions];
            // The box round a duct keeps all of it, but never passes an opening at its end.
            let along = |(axis, edge): (usize, &f64)| {
                let is_walled = config.side(BoxSide::at(axis, 1)).is_wall();
                let lift = if config.size.is_none() && is_walled { 0.499 } else { 0.0 };
                ((edge / units.cell / grain as f64 + lift).round() as usize)
                    .max(1)
                    .saturating_mul(grain)
            };
            cells = size.iter().enumerate().map(along).collect();
            let rounded: Vec<_> = cells.iter().map(|&cells| cells as f64 * units.cell).collect();
            let mut changes = size.iter().zip(&rounded).map(|(size, whole)| whole / size - 1.0);
            if config.size.is_some() && changes.any(|change| change.abs() > MOST_SILENT_ROUNDING) {
                let (whole, given) = (shorts(&rounded, " x "), shorts(size, " x "));
                warning = Some(format!(
                    "whole cells{} make the domain {whole} m, not {given}: choose a resolution that divides it",
                    if grain > 1 { " of level 0" } else { "" }
                ));
            }
        } else {
            refuse_si_keys(config)?;
            if cells.iter().any(|cells| cells % grain != 0) {
                let problem = format!(
                    "they are those of the finest level, so each must be a multiple of {grain}"
                );
                return Err(Error::setting("cells", problem));
            }
        }
        let si_key = if config.resolution.is_some() { "resolution" } else { "cell_size" };
        let key = if units.is_si { si_key } else { "cells" };
        let domain = Domain::bounded(&cells).map_err(|error| error.at(key))?;
        let periodic =
            config.sides.periodic_axes(dimensions, |side| side == Some(&Side::Periodic))?;
        let domain = domain.with_periodic(&periodic)?;
        Ok(Self { domain, units, extent, length, names, warning })
    }

    /// On the level whose cells are so many times as wide.
    pub fn coarsened(self, ratio: i64) -> Result<Self> {
        let domain = self
            .domain
            .resized(self.domain.region().coarsened(self.domain.ratios(ratio)).shape())?;
        let Units { cell, step, .. } = self.units;
        Ok(Self {
            domain,
            units: Units { cell: cell * ratio as f64, step: step * ratio as f64, ..self.units },
            ..self
        })
    }

    /// How much longer whole cells have made the domain along each axis, in cells.
    pub fn rounding(&self) -> [f64; 3] {
        let (cells, edges) = (self.domain.shape(), self.extent.edges());
        from_fn(|axis| cells[axis] as f64 - edges[axis] / self.units.cell)
    }
}

/// The shortest edge along which the flow does not repeat, or that along x of a closed box in
/// lattice units. Two mirrors repeat the flow only beside a walled axis: otherwise they are a tunnel.
fn domain_width(config: &LbmConfig, edges: &[f64]) -> f64 {
    let ends = |axis: usize| [0, 1].map(|end| config.side(BoxSide::at(axis, end)));
    let has_walls = (0..edges.len()).any(|axis| ends(axis).into_iter().any(Side::is_wall));
    let repeats = |axis: usize| {
        let is_mirror = |side: &&Side| has_walls && matches!(side, Side::Slip | Side::Symmetry);
        *ends(axis)[0] == Side::Periodic || ends(axis).iter().all(is_mirror)
    };
    let own = (0..edges.len()).filter(|&axis| !repeats(axis)).map(|axis| edges[axis]);
    let is_box =
        !config.cells.is_empty() && !BoxSide::ALL.iter().any(|&face| config.side(face).is_open());
    match own.reduce(f64::min) {
        Some(_) if is_box && !repeats(0) => edges[0],
        Some(shortest) => shortest,
        None if is_box => edges[0],
        None => edges.iter().copied().fold(f64::INFINITY, f64::min),
    }
}

fn refuse_si_keys(config: &LbmConfig) -> Result<()> {
    let keys = [
        ("origin", config.origin.is_some()),
        ("resolution", config.resolution.is_some()),
        ("lattice_speed", config.lattice_speed.is_some()),
        ("density", config.density.is_some()),
    ];
    let Some((key, _)) = keys.into_iter().find(|key| key.1) else { return Ok(()) };
    let problem = "only a case in SI units has it: give `size` in metres in place of `cells`";
    Err(Error::setting(key, problem))
}

/// The domain in the case's units, before it is rounded to cells.
fn extent(config: &LbmConfig, dimensions: usize, bodies: &[Body]) -> Result<Bounds> {
    let origin = vector_if_given("origin", &config.origin, dimensions)?;
    let size = match &config.size {
        Some(size) => vector("size", size, dimensions)?,
        None if config.cells.is_empty() => {
            let ducts = || bodies.iter().filter(|body| body.is_duct());
            if origin.is_none() && !ducts().any(Body::is_endless) {
                return Ok(Bounds::of(ducts().flat_map(|duct| duct.bounds().corners())));
            }
            let problem =
                "the domain needs it, in metres, beside an `origin` or an endless cylinder";
            return Err(Error::setting("size", problem));
        }
        None => from_fn(|axis| config.cells.get(axis).map_or(0.0, |&cells| cells as f64)),
    };
    config.size.iter().flatten().try_for_each(|&edge| positive("size", edge).map(drop))?;
    let min = origin.unwrap_or_default();
    Ok(Bounds { min, max: from_fn(|axis| min[axis] + size[axis]) })
}

fn require_cell_size(key: &str, size: f64) -> Result<f64> {
    if CELL_SIZES.contains(&size) {
        return Ok(size);
    }
    let (least, most) = CELL_SIZES.into_inner();
    let problem = format!("a cell's edge must be from {least:e} to {most:e} metres, not {size:?}");
    Err(Error::setting(key, problem))
}

fn cell_size(config: &LbmConfig, length: f64) -> Result<f64> {
    let problem = match (config.resolution, config.cell_size) {
        (Some(cells), None) => {
            return require_cell_size("resolution", length / positive("resolution", cells)?);
        }
        (None, Some(size)) => return Ok(size),
        (None, None) => &format!(
            "give it, the cells along the `length` of {} m, or else `cell_size`",
            short(length)
        ),
        (Some(_), Some(_)) => {
            "give `resolution` or `cell_size`, not both; `--set KEY=` removes a key"
        }
    };
    Err(Error::setting("resolution", problem))
}
