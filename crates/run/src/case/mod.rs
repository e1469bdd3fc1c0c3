//! TOML cases. Any error about a key shows the line, or the override, that set it.

mod message;
mod overrides;
mod source;

pub use message::{nearest, suggest};
pub use overrides::Override;

use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::{Inputs, read_text};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::{Table, Value};

use crate::{Context, Run, Solver, SolverConfig};
use source::Source;

/// The tables that every case may have, beside its solver's.
const SHARED_TABLES: [&str; 2] = ["run", "output"];

/// A case's file, before it is parsed.
#[derive(Clone, Debug)]
pub struct CaseFile {
    path: PathBuf,
    text: String,
}

impl CaseFile {
    /// Collective. Rank 0 reads the file for all.
    pub fn read(comm: &dyn Comm, path: &Path) -> Result<Self> {
        let text = comm.on_root(|| read_text(path))?.unwrap_or_default();
        let text = String::from_utf8_lossy(&comm.broadcast(text.as_bytes())?).into_owned();
        Ok(Self { path: path.to_owned(), text })
    }

    /// What the case is called: the file's name without its ending.
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Its contents.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Reads it as TOML. Paths in it start at its folder.
    pub fn parse(&self) -> Result<Case> {
        let case = Case::parse(&self.path.display().to_string(), &self.text)?;
        let inputs = Inputs::in_folder(self.path.parent().unwrap_or(&self.path));
        Ok(Case { name: self.name(), inputs, ..case })
    }
}

/// A parsed case: one solver's table, `[run]` and `[output]`.
#[derive(Clone, Debug)]
pub struct Case {
    name: String,
    inputs: Inputs,
    source: Source,
    root: Value,
}

impl Case {
    /// A case from text, called `name` in errors and pictures.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let source = Source::of_text(name, text);
        let table: Table = text.parse().map_err(|error| source.syntax_error(&error))?;
        Ok(Self { source, ..Self::from_table(name, table) })
    }

    /// A case that a program has put together.
    pub fn from_table(name: &str, table: Table) -> Self {
        Self {
            name: name.to_owned(),
            inputs: Inputs::default(),
            source: Source::default(),
            root: table.into(),
        }
    }

    /// What the case is called: its file's name without the ending.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Sets or removes one key.
    pub fn set(&mut self, change: &Override) -> Result<()> {
        self.source.add_override(change);
        change.apply(&mut self.root).map_err(|problem| self.source.error_at(change.key(), &problem))
    }

    /// Which of `solvers` the case is for, by its place among them. Fails if the case has any
    /// other table.
    pub fn solver(&self, solvers: &[&str]) -> Result<usize> {
        let tables = [solvers, &SHARED_TABLES].concat();
        let present: Vec<_> =
            (0..solvers.len()).filter(|&nth| self.root.get(solvers[nth]).is_some()).collect();
        for (name, value) in self.root.as_table().into_iter().flatten() {
            let problem = match value {
                _ if tables.contains(&name.as_str()) => continue,
                Value::Table(_) => format!("unknown table `{name}`{}", suggest(name, &tables)),
                _ => format!(
                    "`{name}` must be inside one of the tables [{}], as in `{}.{name}`",
                    tables.join("], ["),
                    tables[present.first().copied().unwrap_or(0)],
                ),
            };
            return Err(self.source.error_at(name, &problem));
        }
        match present[..] {
            [solver] => Ok(solver),
            _ => {
                let choices = solvers.join("], [");
                Err(self.source.error_at(
                    "",
                    &format!("a case needs the table of exactly one solver: [{choices}]"),
                ))
            }
        }
    }

    /// Collective. Sets up the solver of `C`, ready to run.
    pub fn prepare<'a, C: SolverConfig>(&self, context: &Context<'a>) -> Result<Run<'a>> {
        let config = self.table::<C>(C::NAME)?;
        self.prepare_with(context, |context| {
            config.build(context).map_err(|error| error.within(C::NAME))
        })
    }

    /// Collective. Sets up a solver that is not described by a table of the case.
    pub fn prepare_with<'a>(
        &self,
        context: &Context<'a>,
        build: impl FnOnce(&Context<'a>) -> Result<Box<dyn Solver + 'a>>,
    ) -> Result<Run<'a>> {
        let (settings, output) = (self.table("run")?, self.table("output")?);
        let context = Context { inputs: self.inputs.clone(), ..context.clone() };
        Run::new(&self.name, &context, settings, &output, build).map_err(|error| match error {
            Error::Setting { key, problem } => self.source.setting_error(&key, &problem),
            other => other,
        })
    }

    /// Reads one table. One that is missing counts as empty.
    pub fn table<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let mut table = self.root.get(name).cloned().unwrap_or_else(|| Table::new().into());
        loop {
            let error = match serde_path_to_error::deserialize(table.clone()) {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let steps: Vec<String> = error.path().iter().filter_map(step_name).collect();
            let complaint = error.inner().message();
            let culprit = steps.iter().try_fold(&mut table, |value, step| child(value, step));
            if !culprit.is_some_and(|value| message::repair(value, complaint)) {
                let key = steps.iter().fold(name.to_owned(), |key, step| format!("{key}.{step}"));
                return Err(self.source.error_at(&key, &message::reword(&key, complaint)));
            }
        }
    }
}

fn step_name(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key: name } | Segment::Enum { variant: name } => Some(name.clone()),
        Segment::Unknown => None,
    }
}

/// An entry of a table, or an item of a list by its number.
fn child<'v>(value: &'v mut Value, step: &str) -> Option<&'v mut Value> {
    match value {
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        other => other.get_mut(step),
    }
}
