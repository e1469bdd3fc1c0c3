//! Which solids are measured, and as which body.

use haloflux_core::grid::BoxSide;
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};

use super::body::{Body, CONTACT};
use crate::config::LbmConfig;

/// What the solids in an inlet's stream are called together if none has a name, and those of
/// `forces.on` if it lists several names.
pub(crate) const DEFAULT_NAME: &str = "body";

/// For each solid, the name of the body that it is measured as. `bodies` and the domain's `extent`
/// are in the case's units.
pub(crate) fn name_bodies(
    config: &LbmConfig,
    bodies: &[Body],
    extent: &Bounds,
) -> Result<Vec<Option<String>>> {
    let mut names = Vec::from_iter(config.solids.iter().map(|solid| solid.name.clone()));
    let moving = config.moving_solids();
    if config.has_inlet() && names.iter().all(Option::is_none) {
        for (body, name) in bodies.iter().zip(&mut names) {
            // A solid that reaches an inlet has no stream before it, so it is a wall of the tunnel.
            let reaches = |side: BoxSide| {
                let (axis, end) = (side.axis().index(), side.end());
                let bounds = body.bounds();
                let gaps =
                    [bounds.min[axis] - extent.min[axis], extent.max[axis] - bounds.max[axis]];
                gaps[end] <= CONTACT * extent.edges()[axis]
            };
            let is_in_the_stream = body.is_in_the_flow() && !config.inlet_sides().any(reaches);
            *name = (is_in_the_stream && !moving[body.number]).then(|| DEFAULT_NAME.into());
        }
    }
    // A body that moves is always measured.
    let is_alone =
        names.iter().all(Option::is_none) && moving.iter().filter(|&&own| own).count() == 1;
    for (nth, name) in names.iter_mut().enumerate().filter(|own| moving[own.0] && own.1.is_none()) {
        *name = Some(if is_alone { DEFAULT_NAME.into() } else { format!("solid_{nth}") });
    }
    let listed = config.forces.on.as_deref().unwrap_or_default();
    if let Some(unknown) = listed.iter().find(|name| !names.contains(&Some(name.to_string()))) {
        let problem = format!("no solid is called `{unknown}`: give that `name` beside its shape");
        return Err(Error::setting("forces.on", problem));
    }
    for name in names.iter_mut().flatten().filter(|name| listed.len() > 1 && listed.contains(name))
    {
        *name = DEFAULT_NAME.into();
    }
    Ok(names)
}

/// The measured bodies in the order of their results. That of `forces.on` is the first.
pub(super) fn measured(config: &LbmConfig, names: &[Option<String>]) -> Vec<String> {
    let mut measured = match config.forces.on.as_deref().unwrap_or_default() {
        [] => Vec::new(),
        [only] => vec![only.clone()],
        _ => vec![DEFAULT_NAME.into()],
    };
    for name in names.iter().flatten() {
        measured.extend(Some(name.clone()).filter(|name| !measured.contains(name)));
    }
    measured
}
