//! Tests of the finite-volume solver through its library interface.

mod accuracy;
mod bad_input;
mod convergence;
mod ducts;
mod frame;
mod periodic;
mod same_bits;
mod turbulence;

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_fv::{Coefficients, Fv, FvConfig};
use haloflux_run::{Context, Convergence, Solver, Tuning};

const AEROFOIL: &str = "
    flow = { mach = 0.8, alpha = 1.25 }
    mesh = { naca.cells = [64, 24], shape = 'triangles' }
    boundaries = { airfoil = 'wall', farfield.farfield = {} }";

const MIRRORS: &str = "boundaries = { y_min = 'symmetry', y_max = 'symmetry' }";

/// TOML texts, each merged into those before it.
fn config(texts: &[&str]) -> FvConfig {
    fn merge(into: &mut toml::Table, from: toml::Table) {
        for (key, value) in from {
            match (into.get_mut(&key), value) {
                (Some(toml::Value::Table(into)), toml::Value::Table(from)) => merge(into, from),
                (_, value) => drop(into.insert(key, value)),
            }
        }
    }
    let mut table = toml::Table::new();
    texts.iter().for_each(|text| merge(&mut table, text.parse().unwrap()));
    table.try_into().unwrap()
}

/// What `job` gives on the first of so many ranks.
fn with_solver<R: Send>(
    config: &FvConfig,
    (ranks, tuning): (usize, Tuning),
    job: impl Fn(&mut Fv) -> Result<R> + Sync,
) -> Result<R> {
    in_process(ranks, |comm| job(&mut Fv::new(config, &Context::new(comm, tuning)?)?))
        .map(|mut results| results.swap_remove(0))
}

fn alone<R: Send>(config: &FvConfig, job: impl Fn(&mut Fv) -> Result<R> + Sync) -> Result<R> {
    let mut tuning = Tuning::default();
    tuning.threads = Some(1);
    with_solver(config, (1, tuning), job)
}

/// The forces and the cycles of a flow that must converge within `most` of them.
#[track_caller]
fn converged(texts: &[&str], most: u64) -> (Coefficients, u64) {
    let outcome = alone(&config(texts), |flow| {
        flow.advance(most)?;
        Ok((flow.status().convergence, flow.coefficients()?, flow.step()))
    });
    let (convergence, forces, steps) = outcome.unwrap();
    assert_eq!(convergence, Some(Convergence::Reached), "{:?}", &texts[1..]);
    (forces, steps)
}

/// The results of a flow that must converge within `most` steps, or that makes so many in time.
#[track_caller]
fn results(texts: &[&str], most: u64) -> BTreeMap<String, f64> {
    let outcome = alone(&config(texts), |flow| {
        flow.advance(most)?;
        Ok((flow.status().convergence, flow.diagnose()?))
    });
    let (convergence, results) = outcome.unwrap();
    assert!(matches!(convergence, None | Some(Convergence::Reached)), "{texts:?}: {convergence:?}");
    results.0.into_iter().collect()
}

#[track_caller]
fn assert_near(ours: f64, theirs: f64, tolerance: f64) {
    assert!((ours / theirs - 1.0).abs() < tolerance, "{ours} against {theirs}");
}
