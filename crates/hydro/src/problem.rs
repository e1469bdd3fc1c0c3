//! A checked problem, whether it came from a config or a deck.

use std::ops::RangeInclusive;

use haloflux_core::grid::{Axis, Domain};
use haloflux_core::{Error, Result};
use haloflux_io::Placement;

use crate::clock::{End, TimeRules};
use crate::painting::{Heat, Layer, Shape};
use crate::physics::stability::COURANT;
use crate::sides::{Boundary, Ends};
use crate::{GasState, HydroConfig, Side, Sides};

/// Scales within which no product in the formulas can overflow. They hold astronomy in any units.
pub(crate) const POSITIVE: RangeInclusive<f64> = 1e-60..=1e60;
pub(crate) const NOT_NEGATIVE: RangeInclusive<f64> = 0.0..=1e60;
pub(crate) const ANY: RangeInclusive<f64> = -1e60..=1e60;

/// Whose conventions a problem follows, where CloverLeaf's are quirks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Case,
    Deck,
}

/// What becomes of the kinetic energy that the remap destroys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Remap {
    /// It is lost, as in CloverLeaf.
    Plain,
    /// It heats the gas, so that total energy is conserved.
    Conserving,
}

impl Remap {
    /// How far a step reaches, in cells, together with the limits on the next one.
    pub const fn halo_depth(self) -> usize {
        match self {
            Self::Plain => 6,
            Self::Conserving => 7,
        }
    }
}

/// Where the cells lie. A 1D problem is one square cell high.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mesh {
    pub dimensions: usize,
    pub origin: [f64; 2],
    pub width: [f64; 2],
}

impl Mesh {
    pub fn node(&self, axis: usize, index: i64) -> f64 {
        self.origin[axis] + self.width[axis] * index as f64
    }

    pub fn centre(&self, axis: usize, index: i64) -> f64 {
        0.5 * (self.node(axis, index) + self.node(axis, index + 1))
    }

    pub fn placement(&self) -> Placement {
        let ([x, y], [hx, hy]) = (self.origin, self.width);
        Placement::uniform([x, y, 0.0], [hx, hy, hx], "")
    }

    /// Per unit of length along the axes that the problem lacks.
    pub fn cell_volume(&self) -> f64 {
        self.width[..self.dimensions].iter().product()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub dialect: Dialect,
    pub domain: Domain,
    pub mesh: Mesh,
    pub gamma: f64,
    pub remap: Remap,
    pub ends: [Ends; 2],
    /// In the order of painting. The first covers everything.
    pub layers: Vec<Layer>,
    pub time: TimeRules,
}

impl Problem {
    pub fn new(config: &HydroConfig) -> Result<Self> {
        let dimensions = config.cells.len();
        if !(1..=2).contains(&dimensions) {
            return Err(Error::setting("cells", "needs one number in 1D, or two in 2D"));
        }
        let cells = [config.cells[0], config.cells.get(1).copied().unwrap_or(1)];
        let mut domain =
            Domain::bounded(&cells).map_err(|error| Error::setting("cells", error.to_string()))?;
        let size = vector("size", &config.size, dimensions, POSITIVE)?;
        let origin = config
            .origin
            .as_ref()
            .map_or(Ok([0.0; 2]), |origin| vector("origin", origin, dimensions, ANY))?;
        let mesh = Mesh {
            dimensions,
            origin,
            width: [0, dimensions - 1].map(|axis| size[axis] / cells[axis] as f64),
        };
        (0..dimensions).try_for_each(|axis| require_distinct_nodes("origin", &mesh, axis))?;

        let mut ends = [Ends::default(); 2];
        for axis in [Axis::X, Axis::Y] {
            ends[axis.index()] = ends_of(&config.sides, axis, cells[axis.index()], dimensions)
                .map_err(|error| error.within("sides"))?;
            if ends[axis.index()] == Ends::default() {
                domain = domain.with_periodic(&[axis])?;
            }
        }
        let gamma = config.gamma.unwrap_or(1.4);
        if !(gamma > 1.0 && gamma <= 1e3) {
            return Err(Error::setting(
                "gamma",
                format!("must be above 1 and at most 1000, not {gamma}"),
            ));
        }
        if config.states.is_empty() {
            return Err(Error::setting("states", "needs at least one state, to fill the domain"));
        }
        let layer = |(nth, state)| {
            layer(state, nth, gamma, &mesh, cells)
                .map_err(|error| error.within(&format!("states.{nth}")))
        };
        let layers = config.states.iter().enumerate().map(layer).collect::<Result<_>>()?;
        let remap =
            if config.conserve_energy.unwrap_or(true) { Remap::Conserving } else { Remap::Plain };
        Ok(Self {
            remap,
            dialect: Dialect::Case,
            domain,
            mesh,
            gamma,
            ends,
            layers,
            time: time_rules(config)?,
        })
    }
}

/// `value`, if it lies in `range`.
pub(crate) fn within(key: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64> {
    let problem = match *range.start() {
        _ if range.contains(&value) => return Ok(value),
        start if start == *POSITIVE.start() && value <= 0.0 => "must be positive".to_owned(),
        0.0 if value < 0.0 => "must not be negative".to_owned(),
        start => format!("must lie between {} and {}", short(start), short(*range.end())),
    };
    Err(Error::setting(key, format!("{problem}, not {}", short(value))))
}

/// A number in the shorter of its two forms.
pub(crate) fn short(value: f64) -> String {
    if value == 0.0 || (1e-4..1e7).contains(&value.abs()) {
        format!("{value}")
    } else {
        format!("{value:e}")
    }
}

/// Far from zero, small cells cannot be told apart, and shapes would paint the wrong ones.
pub(crate) fn require_distinct_nodes(key: &str, mesh: &Mesh, axis: usize) -> Result<()> {
    match mesh.width[axis] >= (1e-13 * mesh.origin[axis].abs()).max(*POSITIVE.start()) {
        true => Ok(()),
        false => Err(Error::setting(
            key,
            format!(
                "cells {:e} wide are lost to rounding at {}",
                mesh.width[axis],
                short(mesh.origin[axis])
            ),
        )),
    }
}

fn vector(
    key: &str,
    values: &[f64],
    dimensions: usize,
    range: RangeInclusive<f64>,
) -> Result<[f64; 2]> {
    if values.len() != dimensions {
        return Err(Error::setting(
            key,
            format!(
                "needs one number for each entry of `cells`: {dimensions}, not {}",
                values.len()
            ),
        ));
    }
    let entry =
        |axis: usize| values.get(axis).map_or(Ok(0.0), |&value| within(key, value, range.clone()));
    Ok([entry(0)?, entry(1)?])
}

/// Neither end, if the axis is periodic.
fn ends_of(sides: &Sides, axis: Axis, cells: usize, dimensions: usize) -> Result<Ends> {
    let (both, own) = match axis {
        Axis::X => (sides.x, [sides.x_min, sides.x_max]),
        _ => (sides.y, [sides.y_min, sides.y_max]),
    };
    let [low, high] = own.map(|side| side.unwrap_or(both));
    let refuse = |culprit: Side, problem: String| {
        let end = ["_min", "_max"].into_iter().zip(own).find(|(_, side)| *side == Some(culprit));
        Err(Error::setting(format!("{axis}{}", end.map_or("", |end| end.0)), problem))
    };
    let odd = if low == Side::Reflecting { high } else { low };
    if axis.index() >= dimensions && odd != Side::Reflecting {
        return refuse(odd, "a 1D grid has no y axis".into());
    }
    if (low == Side::Periodic) != (high == Side::Periodic) {
        return refuse(
            Side::Periodic,
            format!(
                "both ends of an axis are periodic or neither is: write `{axis} = \"periodic\"` alone"
            ),
        );
    }
    let end = |node: usize, side| match side {
        Side::Reflecting => Some((node as i64, Boundary::Mirror)),
        Side::Outflow => Some((node as i64, Boundary::Outflow)),
        Side::Periodic => None,
    };
    Ok(Ends { low: end(0, low), high: end(cells, high) })
}

fn layer(
    state: &GasState,
    nth: usize,
    gamma: f64,
    mesh: &Mesh,
    cells: [usize; 2],
) -> Result<Layer> {
    let density = within("density", state.density, POSITIVE)?;
    let heat = match (state.pressure, state.energy, state.deposit) {
        (Some(pressure), None, None) => {
            Heat::Specific(within("pressure", pressure, NOT_NEGATIVE)? / ((gamma - 1.0) * density))
        }
        (None, Some(energy), None) => Heat::Specific(within("energy", energy, NOT_NEGATIVE)?),
        (None, None, Some(deposit)) => Heat::Total(within("deposit", deposit, NOT_NEGATIVE)?),
        (_, energy, deposit) => {
            let key = deposit.map(|_| "deposit").or(energy.map(|_| "energy")).unwrap_or("pressure");
            return Err(Error::setting(
                key,
                "a state needs exactly one of `pressure`, `energy` and `deposit`",
            ));
        }
    };
    let velocity = state
        .velocity
        .as_ref()
        .map_or(Ok([0.0; 2]), |velocity| vector("velocity", velocity, mesh.dimensions, ANY))?;
    Ok(Layer {
        name: format!("`states.{nth}`"),
        shape: shape(state, nth, mesh, cells)?,
        density,
        heat,
        velocity,
    })
}

fn shape(state: &GasState, nth: usize, mesh: &Mesh, cells: [usize; 2]) -> Result<Shape> {
    let point = |key: &str, values: &[f64]| {
        let [x, y] = vector(key, values, mesh.dimensions, ANY)?;
        Ok::<_, Error>([x, if mesh.dimensions == 1 { mesh.centre(1, 0) } else { y }])
    };
    match (nth, &state.rectangle, &state.circle, &state.point) {
        (0, None, None, None) => Ok(Shape::Everything),
        (1.., Some(rectangle), None, None) => {
            let (low, high) =
                (point("box.min", &rectangle.min)?, point("box.max", &rectangle.max)?);
            match (0..2).all(|axis| low[axis] <= high[axis]) {
                true => Ok(Shape::CentresWithin { low, high }),
                false => Err(Error::setting("box.max", "must not lie below `min`")),
            }
        }
        (1.., None, Some(circle), None) => Ok(Shape::Circle {
            centre: point("circle.center", &circle.center)?,
            radius: within("circle.radius", circle.radius, POSITIVE)?,
        }),
        (1.., None, None, Some(place)) => {
            let place = point("point", place)?;
            // The margin keeps a point that is meant to lie on a node from slipping below it.
            let along =
                [0, 1].map(|axis| (place[axis] - mesh.origin[axis]) / mesh.width[axis] + 1e-6);
            match (0..2).all(|axis| (0.0..=cells[axis] as f64 + 2e-6).contains(&along[axis])) {
                true => Ok(Shape::Cell(
                    [0, 1].map(|axis| (along[axis] as i64).min(cells[axis] as i64 - 1)),
                )),
                false => Err(Error::setting("point", "lies outside the domain")),
            }
        }
        (_, _, circle, point) => {
            let key = point
                .as_ref()
                .map(|_| "point")
                .or(circle.as_ref().map(|_| "circle"))
                .unwrap_or("box");
            Err(Error::setting(
                key,
                match nth {
                    0 => "the first state fills the domain, so it takes no shape",
                    _ => {
                        "each state after the first needs exactly one of `box`, `circle` and `point`"
                    }
                },
            ))
        }
    }
}

fn time_rules(config: &HydroConfig) -> Result<TimeRules> {
    let optional =
        |key, value: Option<f64>, range| value.map(|value| within(key, value, range)).transpose();
    Ok(TimeRules {
        courant: optional("courant", config.courant, 1e-3..=1.0)?.unwrap_or(COURANT),
        first: optional("initial_timestep", config.initial_timestep, POSITIVE)?,
        rise: optional("timestep_rise", config.timestep_rise, 1.0..=1e60)?.unwrap_or(1.5),
        longest: optional("max_timestep", config.max_timestep, POSITIVE)?.unwrap_or(f64::INFINITY),
        shortest: 0.0,
        end: optional("end_time", config.end_time, NOT_NEGATIVE)?.map_or(End::Never, End::Exactly),
    })
}
