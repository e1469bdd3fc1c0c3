//! The numerics, each against an answer that is known without them.

mod boundaries;
mod fft;
mod floating;
mod krylov;
mod misuse;
mod multigrid;
mod particles;
mod pipelines;
mod refined;
mod sparse;
mod staggering;
mod stencils;

use std::fmt::Debug;

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_core::grid::{Domain, Grid, Index, Split};
use haloflux_core::simd::SimdLevel;
use haloflux_core::tuning::{Executor, Tuning};

/// What `job` gives on one rank. It must give the same on 3 and 8, with other threads and instructions.
fn on_any_ranks<R: PartialEq + Debug + Send>(job: impl Fn(&Executor) -> Result<R> + Sync) -> R {
    let levels = SimdLevel::available();
    let [alone, three, eight] = [(1, 2, 0), (3, 1, 1), (8, 1, 2)].map(|(ranks, threads, level)| {
        let mut tuning = Tuning::default();
        (tuning.threads, tuning.simd) = (Some(threads), levels[level % levels.len()]);
        in_process(ranks, |comm| job(&Executor::new(comm, tuning)?)).unwrap().remove(0)
    });
    assert_eq!([&three, &eight], [&alone; 2]);
    alone
}

/// The message with which `job` fails on two ranks.
fn refusal(job: impl Fn(&Executor) -> Result<()> + Sync) -> String {
    in_process(2, |comm| job(&comm.into())).unwrap_err().to_string()
}

/// A grid whose edges are all 1.
fn unit_grid(on: &Executor, domain: Domain) -> Result<Grid> {
    Grid::new(on.comm, domain, Split::AUTO)?.with_size(&vec![1.0; domain.dimensions()])
}

/// A number between -1 and 1 that looks random.
fn noise(seed: usize, [x, y, z]: Index) -> f64 {
    let word = [x, y, z, seed as i64].into_iter().fold(7_u64, |state, word| {
        let state = (state ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        state ^ state >> 29
    });
    (word % 2001) as f64 / 1000.0 - 1.0
}
