//! Derives `docs/case.schema.json` from the configs. Only tests do, so that users compile none of this.

use haloflux_run::{OutputSettings, RunSettings, SolverConfig};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::{SOLVERS, for_each_solver};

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

/// The JSON Schema of TOML cases, in the draft that editors know best.
fn schema() -> String {
    let mut generator = SchemaSettings::draft07().into_generator();
    let mut tables = Map::new();
    for (name, own) in for_each_solver!(table_schemas(&mut generator)).into_iter().flatten() {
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

#[test]
fn the_published_schema_is_that_of_the_configs() {
    let (path, derived) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/case.schema.json"), schema() + "\n");
    if std::fs::read_to_string(path).unwrap() != derived {
        std::fs::write(path, derived).unwrap();
        panic!("docs/case.schema.json was out of date, and has been written anew");
    }
}
