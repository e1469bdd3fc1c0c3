//! Tests of the exchange layer on in-process ranks.

mod decomposition;
mod fields;
mod ghosts;
mod mailbox_model;
mod misuse;
mod reductions;
mod stale_ghosts;
mod threads;
mod transposes;
mod vectors;

use proptest::test_runner::{Config, RngSeed};

/// A configuration that draws the same cases in every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
