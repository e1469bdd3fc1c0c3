//! The solvers that the command knows, and the files that describe their problems.

use std::path::Path;

use haloflux::Result;
use haloflux::comm::Comm;
use haloflux::dns::DnsConfig;
use haloflux::fem::FemConfig;
use haloflux::fv::FvConfig;
use haloflux::hydro::{Deck, HydroConfig};
use haloflux::lbm::LbmConfig;
use haloflux_bench::Specimens;
use haloflux_command::simulate::LoadedCase;
use haloflux_run::{
    Blueprint, Case, CaseFile, OutputSettings, Override, RunSettings, SolverConfig,
};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

/// Every solver. A new one needs one line here.
const SOLVERS: &[Registration] = &[
    Registration::of::<LbmConfig>(),
    Registration::of::<HydroConfig>(),
    Registration::of::<FvConfig>(),
    Registration::of::<FemConfig>(),
    Registration::of::<DnsConfig>(),
];

struct Registration {
    name: &'static str,
    other_tables: &'static [&'static str],
    blueprint: fn(&Case) -> Result<Box<dyn Blueprint>>,
    schemas: fn(&mut SchemaGenerator) -> Map<String, Value>,
    specimens: fn() -> Specimens,
}

impl Registration {
    const fn of<C: SolverConfig + JsonSchema + Sync>() -> Self {
        Self {
            name: C::NAME,
            other_tables: C::OTHER_TABLES,
            blueprint: Case::blueprint::<C>,
            schemas: table_schemas::<C>,
            specimens: Specimens::of::<C>,
        }
    }
}

/// The schema of each table that the solver of `C` reads.
fn table_schemas<C: SolverConfig + JsonSchema>(
    generator: &mut SchemaGenerator,
) -> Map<String, Value> {
    match C::OTHER_TABLES {
        [] => Map::from_iter([(C::NAME.to_owned(), generator.subschema_for::<C>().into())]),
        _ => C::json_schema(generator).to_value()["properties"]
            .as_object()
            .cloned()
            .unwrap_or_default(),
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
pub fn specimens() -> Vec<Specimens> {
    SOLVERS.iter().map(|solver| (solver.specimens)()).collect()
}

/// The JSON Schema of TOML cases, in the draft that editors know best.
pub fn schema() -> String {
    let mut generator = SchemaSettings::draft07().into_generator();
    let mut tables = Map::new();
    for (name, own) in SOLVERS.iter().flat_map(|solver| (solver.schemas)(&mut generator)) {
        // Two solvers may read a table of one name in their own ways.
        let other = tables.get(&name).filter(|other| **other != own);
        let either = other.map(|other| json!({ "anyOf": [other, own] }));
        tables.insert(name, either.unwrap_or(own));
    }
    tables.insert("run".into(), generator.subschema_for::<RunSettings>().into());
    tables.insert("output".into(), generator.subschema_for::<OutputSettings>().into());
    let schema = json!({
        "$schema": generator.settings().meta_schema,
        "title": "haloflux case",
        "type": "object",
        "properties": tables,
        "additionalProperties": false,
        "oneOf": SOLVERS.iter().map(|solver| json!({ "required": [solver.name] })).collect::<Vec<_>>(),
        "definitions": generator.take_definitions(true),
    });
    serde_json::to_string_pretty(&schema).expect("it has only string keys")
}
