//! A checked problem, whether it came from a config or a deck.

mod sides;

pub(crate) use sides::InletRule;

use haloflux_core::grid::{Domain, Index};
use haloflux_core::{Error, Result};

use crate::cell_geometry::{CellGeometry, require_distinct_nodes};
use crate::layers::{Layer, layer};
use crate::physics::stability::USUAL_CFL;
use crate::ranges::{ANY, NOT_NEGATIVE, POSITIVE, vector, within};
use crate::sides::{GhostRule, SideRules};
use crate::time_step::{EndRule, TimeRules};
use crate::{Geometry, HydroConfig, Side};

/// Twice the share of a cell that gas at rest may fall in a step, at a `cfl` of one.
const FALL: f64 = 0.25;
/// The fewest steps of a run whose inlet changes in time.
const FEWEST_STEPS: f64 = 1000.0;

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

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub dialect: Dialect,
    pub domain: Domain,
    pub mesh: CellGeometry,
    pub gamma: f64,
    pub remap: Remap,
    pub sides: SideRules,
    pub inlets: Vec<InletRule>,
    pub gravity: [f64; 3],
    /// In the order of painting. The first covers everything.
    pub layers: Vec<Layer>,
    pub time: TimeRules,
}

impl Problem {
    pub fn new(config: &HydroConfig) -> Result<Self> {
        let dimensions = config.cells.len();
        if !(1..=3).contains(&dimensions) {
            return Err(Error::setting(
                "cells",
                "needs one number for each axis: one, two or three",
            ));
        }
        let cells = [0, 1, 2].map(|axis| config.cells.get(axis).copied().unwrap_or(1));
        let domain =
            Domain::bounded(&cells[..dimensions.max(2)]).map_err(|error| error.at("cells"))?;
        let size = vector("size", &config.size, dimensions, POSITIVE)?;
        let given = config.origin.as_ref();
        let origin = given.map_or(Ok([0.0; 3]), |own| vector("origin", own, dimensions, ANY))?;
        let width = [0, 1, 2]
            .map(|axis| if axis < dimensions { axis } else { 0 })
            .map(|axis| size[axis] / cells[axis] as f64);
        let mesh =
            CellGeometry { dimensions, geometry: geometry(config, origin[0])?, origin, width };
        (0..dimensions).try_for_each(|axis| require_distinct_nodes("origin", &mesh, axis))?;

        let periodic =
            config.sides.periodic_axes(dimensions, |side| side == Some(&Side::Periodic))?;
        let domain = domain.with_periodic(&periodic)?;
        let (sides, inlets) = sides::rules(config, &mesh)?;
        let given = config.gravity.as_ref();
        let gravity = given.map_or(Ok([0.0; 3]), |own| vector("gravity", own, dimensions, ANY))?;
        let gamma = config.gamma.unwrap_or(1.4);
        if !(gamma > 1.0 && gamma <= 1e3) {
            let problem = format!("must be above 1 and at most 1000, not {gamma}");
            return Err(Error::setting("gamma", problem));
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
        let mut time = time_rules(config)?;
        // Cold gas at rest sets no limit, so what will set it moving has to.
        let falls = (0..dimensions)
            .map(|axis| time.cfl * (FALL * width[axis] / gravity[axis].abs()).sqrt());
        let changes = config
            .end_time
            .filter(|&end| end > 0.0 && inlets.iter().any(InletRule::varies_in_time));
        time.longest =
            falls.chain(changes.map(|end| end / FEWEST_STEPS)).fold(time.longest, f64::min);
        Ok(Self {
            dialect: Dialect::Case,
            domain,
            mesh,
            gamma,
            remap,
            sides,
            inlets,
            gravity,
            layers,
            time,
        })
    }

    pub fn is_3d_deck(&self) -> bool {
        self.dialect == Dialect::Deck && self.mesh.dimensions == 3
    }

    /// The cell of the domain that one outside it stands for: its periodic image, or else the nearest.
    #[inline]
    pub fn image(&self, cell: Index) -> Index {
        [0, 1, 2].map(|axis| match (cell[axis], self.domain.shape()[axis] as i64) {
            (index, cells) if (0..cells).contains(&index) => index,
            (index, cells) if self.domain.is_periodic(axis) => index.rem_euclid(cells),
            (index, cells) => index.clamp(0, cells - 1),
        })
    }

    /// The rule of the side on which the nodes with this index along `axis` lie, if they do.
    pub fn side_at(&self, axis: usize, node: i64) -> Option<GhostRule> {
        let end = [0, self.domain.shape()[axis] as i64].iter().position(|&own| own == node)?;
        self.sides.of(axis, end)
    }
}

fn geometry(config: &HydroConfig, origin: f64) -> Result<Geometry> {
    let problem = match (config.geometry, config.cells.len()) {
        (Geometry::Planar, _) => return Ok(Geometry::Planar),
        (Geometry::Spherical, 2..) => {
            "`spherical` is for 1D, where x is the radius: in 2D a sphere is `axisymmetric`, and in 3D `planar`"
        }
        (_, 3) => "`axisymmetric` is for 1D and 2D, where x is the distance from the axis",
        _ if origin < 0.0 => {
            return Err(Error::setting(
                "origin",
                "x is a radius in this geometry, so it cannot start below 0",
            ));
        }
        (curved, _) => return Ok(curved),
    };
    Err(Error::setting("geometry", problem))
}

fn time_rules(config: &HydroConfig) -> Result<TimeRules> {
    let optional =
        |key, value: Option<f64>, range| value.map(|value| within(key, value, range)).transpose();
    Ok(TimeRules {
        cfl: optional("cfl", config.cfl, 1e-3..=1.0)?.unwrap_or(USUAL_CFL),
        first: optional("initial_time_step", config.initial_time_step, POSITIVE)?,
        rise: optional("time_step_rise", config.time_step_rise, 1.0..=1e60)?.unwrap_or(1.5),
        longest: optional("max_time_step", config.max_time_step, POSITIVE)?
            .unwrap_or(f64::INFINITY),
        shortest: 0.0,
        end: optional("end_time", config.end_time, NOT_NEGATIVE)?
            .map_or(EndRule::Never, EndRule::Exactly),
    })
}
