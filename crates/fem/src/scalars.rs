//! The checks of heat, tracers and solids that need only the names of the mesh.

use std::collections::BTreeMap;

use haloflux_core::space::{distance, length};
use haloflux_core::{Error, Result};
use haloflux_mesh::{MeshMetadata, PatchSide};
use haloflux_run::scalars::{Scalar, SourceRegion};

use crate::{Boundary, FemConfig, Preconditioner};

/// The conditions on the boundaries of the `fluid`. A solid's surface is a wall, and walls of the `whole` mesh that lie only on solids need
/// no condition, and have none.
pub(crate) fn wetted_boundaries(
    config: &FemConfig,
    fluid: &MeshMetadata,
    whole: &MeshMetadata,
) -> BTreeMap<String, Boundary> {
    let mut boundaries = config.boundaries.clone();
    if whole.has_solids() {
        let (wet, all) = (fluid.names(), whole.names());
        let is_dry = |name: &String| {
            !wet.contains(&name.as_str())
                && (all.contains(&name.as_str()) || whole.inner_names.contains(name))
        };
        boundaries.retain(|name, kind| {
            !(matches!(kind, Boundary::Wall | Boundary::Slip | Boundary::Symmetry) && is_dry(name))
        });
        for patch in fluid.patches.iter().filter(|patch| patch.side == PatchSide::Between) {
            boundaries.entry(patch.names[0].clone()).or_insert(Boundary::Wall);
        }
    }
    boundaries
}

/// Fails unless the mesh has each boundary and region that the `scalars` name.
pub(crate) fn require_names(scalars: &[Scalar], metadata: &MeshMetadata) -> Result<()> {
    for scalar in scalars {
        metadata.require_names(scalar.boundaries.iter().map(|own| &own.0), |name| {
            format!("{}.boundaries.{name}", scalar.key)
        })?;
        for (region, power) in &scalar.sources {
            if let SourceRegion::Named(name) = region {
                metadata.select_zones(name, &format!("{}.region", power.key))?;
            }
        }
    }
    Ok(())
}

/// Fails unless the `scalars` suit the rest of the case.
pub(crate) fn require_fit(
    config: &FemConfig,
    scalars: &[Scalar],
    metadata: &MeshMetadata,
) -> Result<()> {
    let (fem, lift) =
        (&config.fem, scalars.first().and_then(|heat| heat.buoyancy).map(|own| own.lift));
    let mut formulas = scalars.iter().flat_map(|own| own.supplies().chain(own.levels()));
    if let Some(timed) = formulas.find(|own| fem.time_step.is_none() && own.vary_in_time()) {
        return Err(Error::setting(
            &timed.key,
            "it has t in it, so the case needs `fem.time_step`",
        ));
    }
    let is_held =
        |kind: &Boundary| matches!(kind, Boundary::Periodic(own) if own.flow_rate.is_some());
    let is_askew = |lift: [f64; 3]| {
        metadata
            .periods
            .iter()
            .any(|period| distance(period.turned(lift), lift) > 1e-6 * length(lift))
    };
    let (key, problem) = match lift {
        _ if fem.frozen_flow && (scalars.is_empty() || fem.time_step.is_none()) => {
            ("fem.frozen_flow", "it needs `fem.time_step`, and heat or a tracer")
        }
        Some(_) if fem.frozen_flow => {
            ("fem.frozen_flow", "buoyancy changes the flow, so that cannot be frozen")
        }
        Some(_) if fem.preconditioner == Preconditioner::Diagonal => {
            ("fem.preconditioner", "a flow with buoyancy needs `multigrid`")
        }
        Some(_) if config.boundaries.values().any(is_held) => (
            "fem.heat.buoyancy",
            "with it, drive a periodic flow by `pressure_drop`, and not by `flow_rate`",
        ),
        Some(lift) if is_askew(lift) => {
            ("fem.heat.buoyancy.gravity", "in a periodic sector, it must lie along the axis")
        }
        _ => return Ok(()),
    };
    Err(Error::setting(key, problem))
}
