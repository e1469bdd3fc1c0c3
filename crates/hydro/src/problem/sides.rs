//! The keys that say what the sides do.

use std::fmt;

use haloflux_core::grid::BoxSide;
use haloflux_core::{Error, Result};
use haloflux_input::Expression;

use crate::cell_geometry::CellGeometry;
use crate::layers::Gas;
use crate::ranges::{NOT_NEGATIVE, POSITIVE, formula, velocity};
use crate::sides::{GhostRule, SideRules};
use crate::{HydroConfig, Inlet, Side};

/// An inlet whose keys have been checked.
#[derive(Clone, Debug)]
pub(crate) struct InletRule {
    pub side: BoxSide,
    /// The key that gave it, as in `sides.x_min.inlet`.
    pub key: String,
    given: Inlet,
}

impl InletRule {
    fn new(config: &HydroConfig, side: BoxSide, given: &Inlet) -> Result<Self> {
        let key = format!("{}.inlet", config.sides.key(side));
        let check = || {
            let ranges = [
                ("density", &given.density, POSITIVE),
                ("pressure", &given.pressure, NOT_NEGATIVE),
                ("energy", &given.energy, NOT_NEGATIVE),
            ];
            for (key, own, range) in ranges {
                own.as_ref().map(|own| formula(key, own, range)).transpose()?;
            }
            given.velocity.as_ref().map(|own| velocity(own, config.cells.len())).transpose()?;
            match given.pressure.is_some() && given.energy.is_some() {
                true => Err(Error::setting(
                    "energy",
                    "an inlet takes only one of `pressure` and `energy`",
                )),
                false => Ok(()),
            }
        };
        check().map_err(|error| error.within(&key))?;
        Ok(Self { side, key, given: given.clone() })
    }

    /// The gas that enters at a place and time, beside gas that started as `initial`.
    pub fn gas(&self, gamma: f64, initial: &Gas, position: [f64; 3], time: f64) -> Gas {
        let value = |own: Option<&Expression>| own.map(|own| own.value(position, time));
        let density = value(self.given.density.as_ref()).unwrap_or(initial.density);
        let energy = match value(self.given.pressure.as_ref()) {
            Some(pressure) => pressure / ((gamma - 1.0) * density),
            None => value(self.given.energy.as_ref())
                .unwrap_or(initial.energy * (initial.density / density)),
        };
        let given = self.given.velocity.as_deref().unwrap_or_default();
        let velocity =
            [0, 1, 2].map(|axis| value(given.get(axis)).unwrap_or(initial.velocity[axis]));
        Gas { density, energy, velocity }
    }

    /// The speed with which that gas enters.
    pub fn inwards(&self, gas: &Gas) -> f64 {
        [1.0, -1.0][self.side.end()] * gas.velocity[self.side.axis().index()]
    }

    /// The key that gives its energy.
    pub fn heat_key(&self) -> &'static str {
        if self.given.energy.is_some() { "energy" } else { "pressure" }
    }

    pub fn varies_in_time(&self) -> bool {
        self.formulas().any(|(_, own)| own.varies_in_time())
    }

    fn formulas(&self) -> impl Iterator<Item = (&'static str, &Expression)> {
        let Inlet { density, pressure, energy, velocity } = &self.given;
        let scalars = [("density", density), ("pressure", pressure), ("energy", energy)];
        let scalars = scalars.into_iter().filter_map(|(key, own)| Some((key, own.as_ref()?)));
        scalars.chain(velocity.iter().flatten().map(|own| ("velocity", own)))
    }
}

/// Checkpoints hold these words.
impl fmt::Display for InletRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("inlet")?;
        self.formulas().try_for_each(|(key, own)| write!(f, "; {key} {own}"))
    }
}

pub(super) fn rules(
    config: &HydroConfig,
    mesh: &CellGeometry,
) -> Result<(SideRules, Vec<InletRule>)> {
    let (mut rules, mut inlets) = ([None; 6], Vec::new());
    for (rule, side) in rules.iter_mut().zip(BoxSide::ALL).take(2 * mesh.axes()) {
        let is_radial = mesh.curvature().is_some() && side.axis().index() == 0;
        let is_centre = is_radial && side.end() == 0 && mesh.origin[0] == 0.0;
        let refuse = |problem| Err(Error::setting(config.sides.key(side), problem));
        *rule = match config.sides.of(side) {
            Some(Side::Periodic) if is_radial => {
                return refuse("x is a radius in this geometry, so it cannot be periodic");
            }
            Some(Side::Periodic) => None,
            None | Some(Side::Wall) => Some(GhostRule::Mirror),
            // `sides.x` can only be meant for the outer end.
            _ if is_centre && config.sides.x_min.is_none() => Some(GhostRule::Mirror),
            _ if is_centre => {
                return refuse(
                    "lies at radius 0, where nothing can pass: leave it out, or move the `origin` outwards",
                );
            }
            Some(Side::Outlet) => Some(GhostRule::Outlet),
            Some(Side::Inlet(inlet)) => {
                inlets.push(InletRule::new(config, side, inlet)?);
                Some(GhostRule::Inlet)
            }
        };
    }
    Ok((SideRules(rules), inlets))
}
