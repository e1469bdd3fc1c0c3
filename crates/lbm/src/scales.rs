//! Finds a case's reference scales, and from them the grid and the time step of one in SI units.

use std::array::from_fn;
use std::ops::RangeInclusive;

use haloflux_core::grid::Domain;
use haloflux_core::{Error, Result};
use haloflux_io::space::{Bounds, length};
use haloflux_run::phrases::{short, shorts};
use haloflux_run::values::constants;
use haloflux_run::values::{positive, positive_if_given, vector, vector_if_given};

use crate::face::Face;
use crate::geometry::Body;
use crate::units::Units;
use crate::{LbmConfig, Side};

/// In metres: from below an atom to beyond a planet.
const CELL_SIZES: RangeInclusive<f64> = 1e-12..=1e9;
/// Mach 0.087, at which compressibility changes a drag by a few tenths of a per cent.
const DEFAULT_LATTICE_SPEED: f64 = 0.05;
/// A duct's core is twice as fast as its mean, its branches are faster still, and friction adds up.
const DEFAULT_LATTICE_SPEED_IN_A_DUCT: f64 = 0.02;
/// A slow flow takes a shorter step than its speed asks for, to keep to this viscosity, at which
/// tau is 1, and to this difference of density between its openings.
const MOST_DEFAULT_VISCOSITY: f64 = 1.0 / 6.0;
const MOST_DEFAULT_EXCESS: f64 = 0.01;
/// A domain that whole cells change by more than this share is warned about.
const MOST_SILENT_ROUNDING: f64 = 0.01;

/// What the Reynolds number and the coefficients refer to, in lattice units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reference {
    pub length: f64,
    /// `None` if the case has none to go by.
    pub speed: Option<f64>,
    /// Of the flow. Its length is 1.
    pub direction: [f64; 3],
}

pub(crate) struct Scales {
    pub domain: Domain,
    pub units: Units,
    pub reference: Reference,
    pub warning: Option<String>,
}

pub(crate) fn dimensions(config: &LbmConfig) -> Result<usize> {
    let (key, entries) = match (&config.size, config.cells.len()) {
        (Some(_), 1..) => {
            return Err(Error::setting(
                "size",
                "give `size` for SI units or `cells` for lattice units, not both",
            ));
        }
        (Some(size), _) => ("size", size.len()),
        (None, 0) if config.has_duct() => {
            return Ok(3);
        }
        (None, 0) => {
            return Err(Error::setting(
                "cells",
                "give `size` in metres for a case in SI units, or `cells` for one in lattice units",
            ));
        }
        (None, entries) => ("cells", entries),
    };
    match entries {
        2 | 3 => Ok(entries),
        _ => Err(Error::setting(key, "give 2 numbers for a 2D grid, or 3 for a 3D one")),
    }
}

impl Scales {
    /// `bodies` are in the case's units.
    pub fn of(config: &LbmConfig, dimensions: usize, bodies: &[Body]) -> Result<Self> {
        let extent = extent(config, dimensions, bodies)?;
        let (fastest, direction) = drive(config, dimensions)?;
        let speed = positive_if_given("speed", config.speed)?.or(fastest);
        let shortest_edge =
            extent.edges()[..dimensions].iter().copied().fold(f64::INFINITY, f64::min);
        let width =
            bodies.iter().find(|body| body.is_obstacle()).map(|body| body.width_across(direction));
        let length = match positive_if_given("length", config.length)?
            .or(width.filter(|&width| width > 0.0))
        {
            Some(length) => length,
            None if config.cells.is_empty() || has_openings(config) => shortest_edge,
            None => extent.edges()[0],
        };
        let base_pressure =
            outlet_pressures(config).map(|outlet| outlet.1).reduce(f64::min).unwrap_or(0.0);
        let (mut units, mut cells, mut warning) =
            (Units { base_pressure, ..Units::lattice(dimensions) }, config.cells.clone(), None);
        if let Some(size) = config.cell_size {
            require_cell_size("cell_size", size)?;
        }
        if cells.is_empty() {
            units.cell = cell_size(config, length)?;
            (units.is_si, units.origin, units.density) =
                (true, extent.min, positive("density", config.density.unwrap_or(1.0))?);
            units.step = time_step(config, &units, &extent, speed)?;
            let size = &extent.edges()[..dimensions];
            // The box round a duct keeps all of it, but never passes an opening at its end.
            let along = |(axis, edge): (usize, &f64)| {
                let is_walled = Face { axis, end: 1 }.side(config).is_wall();
                let lift = if config.size.is_none() && is_walled { 0.499 } else { 0.0 };
                ((edge / units.cell + lift).round() as usize).max(1)
            };
            cells = size.iter().enumerate().map(along).collect();
            let rounded: Vec<_> = cells.iter().map(|&cells| cells as f64 * units.cell).collect();
            let is_changed = size
                .iter()
                .zip(&rounded)
                .any(|(size, rounded)| (rounded / size - 1.0).abs() > MOST_SILENT_ROUNDING);
            warning = (is_changed && config.size.is_some()).then(|| {
                format!(
                    "whole cells make the domain {} m, not {}: choose a resolution that divides it",
                    shorts(&rounded, " x "),
                    shorts(size, " x ")
                )
            });
        } else {
            refuse_si_keys(config)?;
        }
        let key = [("cells", !units.is_si), ("resolution", config.resolution.is_some())]
            .into_iter()
            .find(|key| key.1);
        let domain = Domain::bounded(&cells)
            .map_err(|error| error.at(key.map_or("cell_size", |key| key.0)))?;
        let periodic =
            config.sides.periodic_axes(dimensions, |side| side == Some(&Side::Periodic))?;
        let domain = domain.with_periodic(&periodic)?;
        let reference = Reference {
            length: length / units.cell,
            speed: speed.map(|speed| speed / units.speed()),
            direction,
        };
        Ok(Self { domain, units, reference, warning })
    }
}

fn refuse_si_keys(config: &LbmConfig) -> Result<()> {
    let keys = [
        ("origin", config.origin.is_some()),
        ("resolution", config.resolution.is_some()),
        ("lattice_speed", config.lattice_speed.is_some()),
        ("density", config.density.is_some()),
    ];
    match keys.into_iter().find(|key| key.1) {
        Some((key, _)) => Err(Error::setting(
            key,
            "only a case in SI units has it: give `size` in metres in place of `cells`",
        )),
        None => Ok(()),
    }
}

/// The domain in the case's units, before it is rounded to cells.
fn extent(config: &LbmConfig, dimensions: usize, bodies: &[Body]) -> Result<Bounds> {
    let origin = vector_if_given("origin", &config.origin, dimensions)?;
    let size = match &config.size {
        Some(size) => vector("size", size, dimensions)?,
        None if config.cells.is_empty() => {
            let corners = bodies
                .iter()
                .filter(|body| body.is_duct())
                .flat_map(|body| body.bounds().corners());
            return match (origin, bodies.iter().any(|body| body.is_duct() && body.is_endless())) {
                (None, false) => Ok(Bounds::of(corners)),
                _ => Err(Error::setting(
                    "size",
                    "the domain needs it, in metres, beside an `origin` or an endless cylinder",
                )),
            };
        }
        None => from_fn(|axis| config.cells.get(axis).map_or(0.0, |&cells| cells as f64)),
    };
    config.size.iter().flatten().try_for_each(|&edge| positive("size", edge).map(drop))?;
    let min = origin.unwrap_or_default();
    Ok(Bounds { min, max: from_fn(|axis| min[axis] + size[axis]) })
}

fn has_openings(config: &LbmConfig) -> bool {
    Face::ALL.into_iter().any(|face| matches!(face.side(config), Side::Inlet(_) | Side::Outlet(_)))
}

fn outlet_pressures(config: &LbmConfig) -> impl Iterator<Item = (Face, f64)> + Clone {
    Face::ALL.into_iter().filter_map(|face| match face.side(config) {
        Side::Outlet(outlet) if outlet.pressure.is_finite() => Some((face, outlet.pressure)),
        _ => None,
    })
}

/// The greatest speed that the case states, unless it is none or an inlet's formula hides it, and
/// the direction of the flow.
fn drive(config: &LbmConfig, dimensions: usize) -> Result<(Option<f64>, [f64; 3])> {
    let (mut velocities, mut directions, mut has_formula) = (Vec::new(), Vec::new(), false);
    for face in Face::ALL {
        if let Side::Inlet(inlet) = face.side(config) {
            let velocity = constants(&inlet.velocity);
            has_formula |= velocity.is_none();
            velocities.extend(velocity);
            directions.push(velocity.unwrap_or(face.inwards()));
        }
    }
    directions.extend(vector_if_given("force", &config.force, dimensions)?);
    directions.extend(config.darcy_flow.map(|axis| Face { axis: axis.index(), end: 0 }.inwards()));
    let outlets = outlet_pressures(config);
    let highest = outlets
        .clone()
        .filter(|one| outlets.clone().any(|other| other.1 < one.1))
        .max_by(|one, other| one.1.total_cmp(&other.1));
    directions.extend(highest.map(|outlet| outlet.0.inwards()));
    velocities.extend(config.initial.velocity.as_deref().and_then(constants));
    for face in Face::ALL {
        if let Side::Velocity(given) = face.side(config) {
            velocities.push(from_fn(|axis| given.get(axis).copied().unwrap_or(0.0)));
        }
    }
    let is_sound = |size: &f64| *size > 0.0 && size.is_finite();
    let direction = directions
        .into_iter()
        .chain(velocities.clone())
        .find(|&vector| is_sound(&length(vector)))
        .unwrap_or([1.0, 0.0, 0.0]);
    let speeds =
        velocities.into_iter().map(length).chain(config.initial.taylor_green.map(f64::abs));
    Ok((
        speeds.filter(is_sound).reduce(f64::max).filter(|_| !has_formula),
        direction.map(|along| along / length(direction)),
    ))
}

fn require_cell_size(key: &str, size: f64) -> Result<f64> {
    let (least, most) = CELL_SIZES.into_inner();
    match CELL_SIZES.contains(&size) {
        true => Ok(size),
        false => Err(Error::setting(
            key,
            format!("a cell's edge must be from {least:e} to {most:e} metres, not {size:?}"),
        )),
    }
}

fn cell_size(config: &LbmConfig, length: f64) -> Result<f64> {
    match (config.resolution, config.cell_size) {
        (Some(cells), None) => {
            require_cell_size("resolution", length / positive("resolution", cells)?)
        }
        (None, Some(size)) => Ok(size),
        (None, None) => Err(Error::setting(
            "resolution",
            format!(
                "give it, the cells along the `length` of {} m, or else `cell_size`",
                short(length)
            ),
        )),
        (Some(_), Some(_)) => Err(Error::setting(
            "resolution",
            "give `resolution` or `cell_size`, not both; `--set KEY=` removes a key",
        )),
    }
}

/// The pressure, over the viscosity, the density and the speed, that pushes an inflow between the
/// domain's walls: Poiseuille's 12 L / H² for each pair of them.
fn channel_resistance(config: &LbmConfig, edges: &[f64]) -> f64 {
    let is_walled = |axis: usize| (0..2).all(|end| Face { axis, end }.side(config).is_wall());
    let gaps = edges.iter().enumerate().filter(|(axis, _)| is_walled(*axis));
    let per_length: f64 = gaps.map(|(_, gap)| 12.0 / (gap * gap)).sum();
    let inlets = Face::ALL.into_iter().filter(|face| matches!(face.side(config), Side::Inlet(_)));
    inlets
        .filter_map(|face| edges.get(face.axis))
        .fold(0.0, |most, edge| most.max(per_length * edge))
}

fn time_step(
    config: &LbmConfig,
    units: &Units,
    extent: &Bounds,
    speed: Option<f64>,
) -> Result<f64> {
    let missing = || {
        Error::setting(
            "viscosity",
            "a case in SI units needs it, in m^2/s: air has 1.5e-5, and water 1e-6",
        )
    };
    let viscosity = positive("viscosity", config.viscosity.ok_or_else(missing)?)?;
    let at_viscosity = |in_lattice: f64| in_lattice * units.cell * units.cell / viscosity;
    let step = match (config.tau, positive_if_given("lattice_speed", config.lattice_speed)?, speed)
    {
        (Some(_), Some(_), _) => {
            return Err(Error::setting(
                "tau",
                "give `tau` or `lattice_speed`, not both: each sets the time step",
            ));
        }
        (Some(tau), None, _) => at_viscosity((require_tau("tau", tau)? - 0.5) / 3.0),
        (None, Some(in_lattice), Some(speed)) => in_lattice * units.cell / speed,
        (None, None, Some(speed)) => {
            let resistance = channel_resistance(config, &extent.edges()[..units.dimensions]);
            let drop = outlet_pressures(config)
                .map(|outlet| outlet.1 - units.base_pressure)
                .fold(resistance * viscosity * units.density * speed, f64::max);
            let at_pressure =
                units.cell * (MOST_DEFAULT_EXCESS * units.density / (3.0 * drop)).sqrt();
            let in_lattice = match config.has_duct() {
                true => DEFAULT_LATTICE_SPEED_IN_A_DUCT,
                false => DEFAULT_LATTICE_SPEED,
            };
            (in_lattice * units.cell / speed)
                .min(at_viscosity(MOST_DEFAULT_VISCOSITY))
                .min(at_pressure)
        }
        (None, None, None) if config.darcy_flow.is_some() => at_viscosity(MOST_DEFAULT_VISCOSITY),
        (None, _, None) => {
            return Err(Error::setting(
                "speed",
                "give the flow's typical speed in m/s, which sets the time step: no constant inlet, wall or initial velocity tells it",
            ));
        }
    };
    match step.is_normal() {
        true => Ok(step),
        false => Err(Error::setting(
            "viscosity",
            format!("with this speed and resolution a step would last {step:e} s"),
        )),
    }
}

pub(crate) fn require_tau(key: &str, tau: f64) -> Result<f64> {
    match tau > 0.5 && tau.is_finite() {
        true => Ok(tau),
        false => Err(Error::setting(
            key,
            format!("tau must be above 0.5, where the viscosity is zero, but is {tau}"),
        )),
    }
}
