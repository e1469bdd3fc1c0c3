//! The flow through each open boundary, and the pressure on it.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::space::{dot, length};
use haloflux_mesh::patches_by_name;
use haloflux_run::Diagnostics;

use crate::discretisation::Discretisation;
use crate::node::velocity;

/// Collective. `NAME.outflow` in m³/s or m²/s, and `NAME.pressure`, the mean over its area in Pa.
pub(crate) fn openings<const N: usize>(
    comm: &dyn Comm,
    model: &Discretisation<N>,
) -> Result<Diagnostics> {
    let Discretisation { problem, subdomain, border, state, .. } = model;
    let sums = subdomain.sum_by_patch(comm, |face| {
        let normal = subdomain.normal(face);
        let nodes = face.corners().iter().map(|&node| node as usize);
        let flow: f64 = nodes.clone().map(|node| dot(velocity::<N>(&state[node]), normal)).sum();
        let pressure: f64 = nodes.map(|node| model.pressure(node)).sum();
        [flow, pressure * length(normal)].map(|sum| sum / (N - 1) as f64)
    })?;
    let mut results = Diagnostics::default();
    for (name, patches) in patches_by_name(&problem.names) {
        let own = || patches.iter().copied();
        if !own().any(|patch| border.is_open[patch]) {
            continue;
        }
        let [outflow, push] = [0, 1].map(|nth| own().map(|patch| sums[patch][nth]).sum::<f64>());
        let area: f64 = own().map(|patch| border.given.extents[patch].area).sum();
        results.0.push((format!("{name}.outflow"), outflow));
        results.0.push((format!("{name}.pressure"), push / area));
    }
    Ok(results)
}
