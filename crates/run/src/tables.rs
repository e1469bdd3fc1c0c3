//! Tables that the configs of several solvers have.

use haloflux_core::grid::{Axis, BoxSide};
use haloflux_core::{Error, Result};
use serde::Deserialize;

use haloflux_input::values::{at_least, count};

/// What each side of a box is. A side's own key wins over that of its axis.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sides<S> {
    /// Both ends of x.
    pub x: Option<S>,
    /// Both ends of y.
    pub y: Option<S>,
    /// Both ends of z.
    pub z: Option<S>,
    /// The low end of x.
    pub x_min: Option<S>,
    /// The high end of x.
    pub x_max: Option<S>,
    /// The low end of y.
    pub y_min: Option<S>,
    /// The high end of y.
    pub y_max: Option<S>,
    /// The low end of z.
    pub z_min: Option<S>,
    /// The high end of z.
    pub z_max: Option<S>,
}

impl<S> Default for Sides<S> {
    fn default() -> Self {
        Self {
            x: None,
            y: None,
            z: None,
            x_min: None,
            x_max: None,
            y_min: None,
            y_max: None,
            z_min: None,
            z_max: None,
        }
    }
}

impl<S> Sides<S> {
    /// Both ends of these `axes` are of this `kind`, and the other sides are left to the solver.
    pub fn along(axes: &[Axis], kind: S) -> Self
    where
        S: Clone,
    {
        let [x, y, z] = Axis::ALL.map(|axis| axes.contains(&axis).then(|| kind.clone()));
        Self { x, y, z, ..Self::default() }
    }

    /// What a side is, if either of its keys is given.
    pub fn of(&self, side: BoxSide) -> Option<&S> {
        self.own(side).or([&self.x, &self.y, &self.z][side.axis().index()].as_ref())
    }

    /// Gives one side, whatever its axis has.
    pub fn set(&mut self, side: BoxSide, kind: S) {
        let Self { x_min, x_max, y_min, y_max, z_min, z_max, .. } = self;
        *[x_min, x_max, y_min, y_max, z_min, z_max][side as usize] = Some(kind);
    }

    /// The key that sets a side, as in `sides.x` or `sides.x_min`.
    pub fn key(&self, side: BoxSide) -> String {
        match (self.own(side), self.of(side)) {
            (None, Some(_)) => format!("sides.{}", side.axis()),
            _ => format!("sides.{side}"),
        }
    }

    /// The axes that wrap round. Fails if one end does alone, or the grid lacks a side that is given.
    pub fn periodic_axes(
        &self,
        dimensions: usize,
        is_periodic: impl Fn(Option<&S>) -> bool,
    ) -> Result<Vec<Axis>> {
        let mut periodic = Vec::new();
        for axis in Axis::ALL {
            let ends = BoxSide::both(axis);
            let own = ends.into_iter().rfind(|&end| self.own(end).is_some());
            let given = own.or(self.of(ends[0]).map(|_| ends[0]));
            let problem = match ends.map(|end| is_periodic(self.of(end))) {
                _ if axis.index() >= dimensions => {
                    format!("a {dimensions}D grid has no {axis} axis")
                }
                [low, high] if low != high => {
                    format!("only one end of {axis} is periodic: make it both, or neither")
                }
                [wraps, _] => {
                    periodic.extend(wraps.then_some(axis));
                    continue;
                }
            };
            if let Some(side) = given {
                return Err(Error::setting(self.key(side), problem));
            }
        }
        Ok(periodic)
    }

    fn own(&self, side: BoxSide) -> Option<&S> {
        let Self { x_min, x_max, y_min, y_max, z_min, z_max, .. } = self;
        [x_min, x_max, y_min, y_max, z_min, z_max][side as usize].as_ref()
    }
}

/// When fields are sampled for their averages over time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Averages {
    /// The time from which samples are taken.
    pub from: f64,
    /// Steps between samples. By default 50 for lbm, and 5 for dns.
    pub every: Option<u64>,
}

impl Averages {
    /// `from`, and `every` or else the solver's `usual` steps, if both are sound.
    pub fn checked(self, usual: u64) -> Result<(f64, u64)> {
        let from = at_least("averages.from", self.from, 0.0)?;
        Ok((from, count("averages.every", self.every.unwrap_or(usual))?))
    }

    /// For a case without averages, whose checkpoint has some.
    pub fn would_be_lost(solver: &str) -> Error {
        Error::Input(format!(
            "the checkpoint has averages, which would be lost: keep `{solver}.averages` in the case"
        ))
    }
}
