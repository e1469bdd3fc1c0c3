//! The key that damps the flow near some sides.

use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::{Error, Result};
use haloflux_input::values::{at_least, positive};

use super::sides::SideKind;
use crate::{DnsConfig, Sponge};

/// A sponge at one side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SpongeLayer {
    pub side: BoxSide,
    pub thickness: f64,
    pub strength: f64,
}

/// The grid's keys must have been checked.
pub(super) fn layers(
    config: &DnsConfig,
    domain: &Domain,
    sides: &[[SideKind; 2]; 3],
) -> Result<Vec<SpongeLayer>> {
    let is_outlet = |side: &BoxSide| sides.as_flattened()[side.number()] == SideKind::Outlet;
    let outlets = Vec::from_iter(BoxSide::ALL.into_iter().filter(is_outlet));
    let layer = |sponge: &Sponge, side: BoxSide| {
        domain.require_axis(side.axis()).map_err(|error| error.at("sides"))?;
        let thickness = positive("thickness", sponge.thickness)?;
        let length = config.size[side.axis().index()];
        if thickness > length {
            return Err(Error::setting("thickness", format!("is more than the domain's {length}")));
        }
        Ok(SpongeLayer { side, thickness, strength: at_least("strength", sponge.strength, 0.0)? })
    };
    let mut layers = Vec::new();
    for (nth, sponge) in config.sponges.iter().enumerate() {
        let (key, named) = (format!("sponges.{nth}"), sponge.sides.as_ref().unwrap_or(&outlets));
        if named.is_empty() {
            let problem = "it lies at no side: name some, or make one an `outlet`";
            return Err(Error::setting(format!("{key}.sides"), problem));
        }
        for &side in named {
            layers.push(layer(sponge, side).map_err(|error| error.within(&key))?);
        }
    }
    Ok(layers)
}
