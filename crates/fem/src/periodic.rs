//! What drives a flow along the period of its mesh.

use haloflux_core::space::{distance, length, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::KeyedFormula;
use haloflux_mesh::MeshMetadata;

use crate::{Boundary, FemConfig, Periodic};

/// A force repeats if it differs by a smaller share from one side to the other.
const ALIKE: f64 = 1e-6;

#[derive(Clone, Debug, Default)]
pub(crate) struct PeriodicDrive {
    /// The force of the given drops of pressure, in N/m³.
    pub force: [f64; 3],
    pub held: Option<HeldFlow>,
    /// Keys and their values, for checkpoints.
    pub settings: Vec<(String, String)>,
}

/// A flow rate into a periodic boundary.
#[derive(Clone, Debug)]
pub(crate) struct HeldFlow {
    pub name: String,
    pub rate: KeyedFormula,
    /// The boundary's `period_gradient`.
    pub gradient: [f64; 3],
}

impl PeriodicDrive {
    pub fn new(config: &FemConfig, metadata: &MeshMetadata, force: &KeyedFormula) -> Result<Self> {
        let mut drive = Self::default();
        let is_open = config
            .boundaries
            .values()
            .any(|kind| matches!(kind, Boundary::Inlet(_) | Boundary::Outlet(_)));
        let mut ways = Vec::<[f64; 3]>::new();
        for (name, boundary) in &config.boundaries {
            let Boundary::Periodic(Periodic { flow_rate, pressure_drop, .. }) = boundary else {
                continue;
            };
            let key = format!(
                "boundaries.{name}.periodic.{}",
                if flow_rate.is_some() { "flow_rate" } else { "pressure_drop" }
            );
            let rate = KeyedFormula::scalar(&key, flow_rate);
            let problem = match (flow_rate, pressure_drop) {
                (None, None) => continue,
                (Some(_), Some(_)) => Some("give `flow_rate` or `pressure_drop`, not both"),
                _ if is_open => Some("a flow that has an inlet or an outlet is driven by those"),
                (Some(_), _) if drive.held.is_some() => {
                    Some("only one periodic boundary can have a flow rate")
                }
                (Some(_), _) if rate.vary_in_space() => Some(
                    "it is the flow through the whole boundary, so it may have t in it, but not x, y or z",
                ),
                (_, Some(drop)) if !drop.is_finite() => Some("it must be a finite number"),
                _ => None,
            };
            problem.map_or(Ok(()), |problem| Err(Error::setting(&key, problem)))?;
            let gradient = metadata.period_gradient(name, &key)?;
            if ways.iter().any(|&way| length(sum(way, gradient)) < ALIKE * length(way)) {
                return Err(Error::setting(
                    key,
                    "its other side drives the flow already: give it on the side by which the fluid enters",
                ));
            }
            ways.push(gradient);
            drive
                .settings
                .push((key, pressure_drop.map_or(rate.to_string(), |drop| format!("{drop:?}"))));
            match pressure_drop {
                Some(drop) => drive.force = sum(drive.force, scaled(gradient, *drop)),
                None => drive.held = Some(HeldFlow { name: name.clone(), rate, gradient }),
            }
        }
        let constant = force.constants();
        if force.are_constant()
            && metadata.periods.iter().any(|period| {
                distance(period.turned(constant), constant) > ALIKE * length(constant)
            })
        {
            return Err(Error::setting(
                "fem.force",
                "in a periodic sector, a constant force must lie along the axis",
            ));
        }
        Ok(drive)
    }
}
