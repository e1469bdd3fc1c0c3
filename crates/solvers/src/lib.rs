//! The solvers that the command knows, and the files that describe their problems.
//!
//! Reading a config is much generic code that runs once. It is compiled here, without optimisation.

#![forbid(unsafe_code)]

#[cfg(test)]
mod schema;

use std::path::Path;

use haloflux_bench::BenchmarkCases;
use haloflux_command::simulate::LoadedCase;
use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_hydro::Deck;
use haloflux_run::{Blueprint, Case, CaseFile, Override, SolverConfig};

/// An array of what a generic function gives for each solver's config. A new solver needs one line here.
macro_rules! for_each_solver {
    ($function:ident $arguments:tt) => {
        [
            $function::<haloflux_lbm::LbmConfig> $arguments,
            $function::<haloflux_hydro::HydroConfig> $arguments,
            $function::<haloflux_fv::FvConfig> $arguments,
            $function::<haloflux_fem::FemConfig> $arguments,
            $function::<haloflux_dns::DnsConfig> $arguments,
            $function::<haloflux_rock::RockConfig> $arguments,
        ]
    };
}
#[cfg(test)]
use for_each_solver;

const SOLVERS: &[Registration] = &for_each_solver!(registration());

struct Registration {
    name: &'static str,
    other_tables: &'static [&'static str],
    blueprint: fn(&Case) -> Result<Box<dyn Blueprint>>,
    benchmark_cases: fn() -> BenchmarkCases,
}

const fn registration<C: SolverConfig + Sync>() -> Registration {
    Registration {
        name: C::NAME,
        other_tables: C::OTHER_TABLES,
        blueprint: Case::blueprint::<C>,
        benchmark_cases: BenchmarkCases::of::<C>,
    }
}

/// Collective. Reads a case or a deck.
pub fn read(comm: &dyn Comm, path: &Path, overrides: &[Override]) -> Result<LoadedCase> {
    let file = CaseFile::read(comm, path)?;
    let has_ending = |ending| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(ending));
    // People keep decks under names such as clover.in.bm16.
    if has_ending("in") || !has_ending("toml") && Deck::is_deck(file.text()) {
        of_deck(Deck::parse(&path.display().to_string(), file.text())?, &file.name(), overrides)
    } else {
        of_case(file.parse()?, overrides)
    }
}

/// A TOML case of any solver.
pub fn of_case(mut case: Case, overrides: &[Override]) -> Result<LoadedCase> {
    overrides.iter().try_for_each(|change| case.set(change))?;
    let names: Vec<_> = SOLVERS.iter().map(|solver| (solver.name, solver.other_tables)).collect();
    Ok(LoadedCase { blueprint: (SOLVERS[case.solver(&names)?].blueprint)(&case)?, case })
}

/// A CloverLeaf deck.
pub fn of_deck(mut deck: Deck, name: &str, overrides: &[Override]) -> Result<LoadedCase> {
    overrides.iter().try_for_each(|change| deck.set(change))?;
    Ok(LoadedCase { case: deck.case(name)?, blueprint: Box::new(deck) })
}

/// Every solver's problems for the laboratory.
pub fn benchmark_cases() -> Vec<BenchmarkCases> {
    SOLVERS.iter().map(|solver| (solver.benchmark_cases)()).collect()
}
