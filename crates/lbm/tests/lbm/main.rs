//! Tests of the lattice Boltzmann solver as a library.

mod allocations;
mod bodies;
mod caps;
mod collisions;
mod conductors;
mod geometry;
mod heat;
mod mass;
mod motion;
mod open_flows;
mod physics;
mod pressures;
mod reference;
mod refinement;
mod same_bits;
mod surfaces;
mod tracers;
mod turbulence;
mod walls;

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_core::grid::Region;
use haloflux_io::GridFields;
use haloflux_lbm::{Lbm, LbmConfig};
use haloflux_run::{Case, Context, Diagnostics, Solver, Tuning};

/// Runs `job` on every rank, after `steps` steps, and returns what rank 0 got.
fn after<R: Send>(
    config: &LbmConfig,
    steps: u64,
    ranks: usize,
    tuning: Tuning,
    job: impl Fn(&mut Lbm) -> Result<R> + Sync,
) -> Result<R> {
    let results = in_process(ranks, |comm| {
        let mut flow = Lbm::new(config, &Context::new(comm, tuning)?)?;
        flow.advance(steps)?;
        job(&mut flow)
    });
    Ok(results?.swap_remove(0))
}

fn serial() -> Tuning {
    let mut tuning = Tuning::default();
    tuning.threads = Some(1);
    tuning
}

/// One diagnostic after `steps` steps.
fn measure(config: &LbmConfig, steps: u64, name: &str) -> f64 {
    after(config, steps, 1, serial(), |flow| flow.diagnose()).unwrap().get(name).unwrap()
}

/// The results at the case's end.
fn results(keys: &str) -> Diagnostics {
    after(&case(keys), u64::MAX, 1, serial(), |flow| flow.diagnose()).unwrap()
}

/// The results at the case's end, with the statistics of the forces.
fn statistics(keys: &str) -> Diagnostics {
    let all = after(&case(keys), u64::MAX, 1, serial(), |flow| {
        let mut results = flow.diagnose()?;
        results.extend(flow.hooks().statistics().0);
        Ok(results)
    });
    all.unwrap()
}

/// The config of an `[lbm]` table with these keys.
fn case(keys: &str) -> LbmConfig {
    Case::parse("test", &format!("[lbm]\n{keys}")).unwrap().table("lbm").unwrap()
}

/// A field on this rank's cells.
fn field(flow: &Lbm, name: &str) -> Vec<f64> {
    field_in(flow, name, flow.grid().chunk().cells)
}

fn field_in(flow: &Lbm, name: &str, cells: Region) -> Vec<f64> {
    let number = flow.fields().iter().position(|field| field.name == name).unwrap();
    let read = |row: Region| {
        let mut values = vec![0.0; row.len() * flow.fields()[number].kind.components()];
        flow.read_row(number, row, &mut values);
        values
    };
    cells.rows().flat_map(read).collect()
}

#[track_caller]
fn assert_near(ours: f64, theirs: f64, tolerance: f64) {
    assert!((ours / theirs - 1.0).abs() < tolerance, "{ours} against {theirs}");
}
