//! A checked problem, whether it came from a config or a deck.

use haloflux_core::grid::{Axis, BoxSide, Domain};
use haloflux_core::{Error, Result};

use crate::cell_geometry::{CellGeometry, require_distinct_nodes};
use crate::layers::{Layer, layer};
use crate::physics::stability::USUAL_CFL;
use crate::ranges::{ANY, NOT_NEGATIVE, POSITIVE, vector, within};
use crate::sides::{Ends, GhostRule};
use crate::time_step::{EndRule, TimeRules};
use crate::{HydroConfig, Side};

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

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub dialect: Dialect,
    pub domain: Domain,
    pub mesh: CellGeometry,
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
        let domain = Domain::bounded(&cells).map_err(|error| error.at("cells"))?;
        let size = vector("size", &config.size, dimensions, POSITIVE)?;
        let given = config.origin.as_ref();
        let origin = given.map_or(Ok([0.0; 2]), |own| vector("origin", own, dimensions, ANY))?;
        let width = [0, dimensions - 1].map(|axis| size[axis] / cells[axis] as f64);
        let mesh = CellGeometry { dimensions, origin, width };
        (0..dimensions).try_for_each(|axis| require_distinct_nodes("origin", &mesh, axis))?;

        let periodic =
            config.sides.periodic_axes(dimensions, |side| side == Some(&Side::Periodic))?;
        let domain = domain.with_periodic(&periodic)?;
        let ends = [Axis::X, Axis::Y].map(|axis| ends_of(config, axis, cells[axis.index()]));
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
        let time = time_rules(config)?;
        Ok(Self { dialect: Dialect::Case, domain, mesh, gamma, remap, ends, layers, time })
    }
}

/// Neither end, if the axis is periodic.
fn ends_of(config: &HydroConfig, axis: Axis, cells: usize) -> Ends {
    let [low, high] = BoxSide::both(axis).map(|side| {
        let node = (side.end() * cells) as i64;
        match config.sides.of(side).copied().unwrap_or_default() {
            Side::Wall => Some((node, GhostRule::Mirror)),
            Side::Outlet => Some((node, GhostRule::Outlet)),
            Side::Periodic => None,
        }
    });
    Ends { low, high }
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
