//! Tests of the hydro solver as a library.

mod allocations;
mod cases;
mod cold_gas;
mod decks;
mod driven;
mod golden;
mod reference;
mod same_bits;
mod three_d;

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_hydro::{Deck, Hydro, HydroConfig};
use haloflux_run::{Context, Tuning};
use proptest::test_runner::{Config, RngSeed};

/// Either way to state a problem.
trait Problem: Sync {
    fn set_up<'a>(&self, context: &Context<'a>) -> Result<Hydro<'a>>;

    /// Runs `job` on every rank, and returns what rank 0 got.
    fn on<R: Send>(
        &self,
        ranks: usize,
        tuning: Tuning,
        job: impl Fn(&mut Hydro) -> Result<R> + Sync,
    ) -> Result<R> {
        Ok(in_process(ranks, |comm| job(&mut self.set_up(&Context::new(comm, tuning)?)?))?
            .swap_remove(0))
    }

    fn alone<R: Send>(&self, job: impl Fn(&mut Hydro) -> Result<R> + Sync) -> Result<R> {
        self.on(1, serial(), job)
    }
}

impl Problem for Deck {
    fn set_up<'a>(&self, context: &Context<'a>) -> Result<Hydro<'a>> {
        Deck::set_up(self, context)
    }
}

impl Problem for HydroConfig {
    fn set_up<'a>(&self, context: &Context<'a>) -> Result<Hydro<'a>> {
        Hydro::new(self, context)
    }
}

fn serial() -> Tuning {
    let mut tuning = Tuning::default();
    tuning.threads = Some(1);
    tuning
}

fn case(text: &str) -> HydroConfig {
    toml::from_str(text).unwrap()
}

/// A configuration that draws the same cases in every run.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
fn assert_close(ours: f64, theirs: f64, tolerance: f64) {
    assert!((ours - theirs).abs() <= tolerance * theirs.abs(), "{ours:e} is not {theirs:e}");
}
