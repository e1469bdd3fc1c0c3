//! Tests of the solver through its public interface, on in-process ranks.

mod equations;
mod flames;
mod inlets;
mod refusals;
mod same_bits;
mod sides;
mod statistics;
mod transport;
mod walls;

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_core::grid::Index;
use haloflux_dns::{Dns, DnsConfig};
use haloflux_io::GridFields;
use haloflux_run::{Context, Solver, Tuning};

fn config(text: &str) -> DnsConfig {
    toml::from_str(text).unwrap()
}

/// Runs `work` on one rank with one thread.
fn with_flow<R: Send>(
    config: &DnsConfig,
    work: impl Fn(&mut Dns) -> Result<R> + Sync,
) -> Result<R> {
    let mut tuning = Tuning::default();
    tuning.threads = Some(1);
    Ok(in_process(1, |comm| work(&mut Dns::new(config, &Context::new(comm, tuning)?)?))?.remove(0))
}

/// One component of a field at each of this rank's points, x fastest.
fn field(flow: &Dns, name: &str, component: usize) -> Vec<f64> {
    let number = flow.fields().iter().position(|field| field.name == name).unwrap();
    let (components, mut all) = (flow.fields()[number].kind.components(), Vec::new());
    for row in flow.grid().chunk().cells.rows() {
        let mut values = vec![0.0; components * row.len()];
        flow.read_row(number, row, &mut values);
        all.extend(values.into_iter().skip(component).step_by(components));
    }
    all
}

/// The positions of this rank's points.
fn positions(flow: &Dns) -> Vec<[f64; 3]> {
    let position = |point: Index| {
        [0, 1, 2].map(|axis| flow.placement().coordinate(axis, point[axis] as f64 + 0.5))
    };
    flow.grid().chunk().cells.indices().map(position).collect()
}

fn measure(flow: &mut Dns, name: &str) -> f64 {
    flow.diagnose().unwrap().get(name).unwrap()
}

/// The largest size among `values`, or NaN if there is one.
fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap()
}
