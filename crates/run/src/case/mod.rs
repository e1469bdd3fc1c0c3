//! TOML cases. Any error about a key shows the line, or the override, that set it.
//!
//! The methods that read `[run]` and `[output]` are inline, so that their callers compile that generic
//! code. The command does so without optimisation.

mod homes;
mod in_table;
mod lenient;
mod message;
mod overrides;
mod source;
mod spelling;

pub use overrides::Override;

use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_input::suggest;
use haloflux_io::{Inputs, read_text, replace_file};
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;
use toml::{Table, Value};

use crate::forecast::Checked;
use crate::solver::{Blueprint, SolverConfig};
use crate::{Context, Destination, DryRun, Forecast, Model, ModelProblem, Run, RunSettings};
use in_table::InTable;
use lenient::Lenient;
use source::CaseSource;

/// The tables that every case may have, beside its solver's.
const SHARED_TABLES: [&str; 2] = ["run", "output"];

const CHECK_FILE: &str = "check.json";
const PREVIEW_FILE: &str = "preview.png";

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
    source: CaseSource,
    root: Value,
    /// The keys of `root`, with each number, flag and date as it was typed.
    spellings: Value,
}

impl Case {
    /// A case from text, called `name` in errors and pictures.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let text = spelling::with_plain_spaces(text);
        let text =
            &*spelling::quote_padded_numbers(&text, |text| text.parse::<Table>().err()?.span());
        let source = CaseSource::of_text(name, text);
        if let Some(span) = spelling::undecodable(text) {
            let problem = "this character is not UTF-8: save the file as UTF-8";
            return Err(source.error_in(Some(span), problem));
        }
        let parsed = text.parse::<Table>();
        let table = parsed.map_err(|error| source.error_in(error.span(), error.message()))?;
        let case = Self { source, ..Self::from_table(name, table) };
        Ok(Self { spellings: spelling::of_document(text).unwrap_or(case.spellings), ..case })
    }

    /// A case that a program has put together.
    pub fn from_table(name: &str, table: Table) -> Self {
        Self {
            name: name.to_owned(),
            inputs: Inputs::default(),
            source: CaseSource::default(),
            spellings: table.clone().into(),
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
        change.strings().into_iter().for_each(|file| self.inputs.add_typed(file));
        change
            .apply(&mut self.root, &mut self.spellings)
            .map_err(|problem| self.source.error_at(change.key(), &problem))
    }

    /// Which of `solvers` the case is for, by its place among them. Each is a name with its
    /// [other tables](SolverConfig::OTHER_TABLES). Fails if the case has any table but theirs.
    #[doc(hidden)]
    pub fn solver(&self, solvers: &[(&str, &[&str])]) -> Result<usize> {
        let present: Vec<_> =
            (0..solvers.len()).filter(|&nth| self.root.get(solvers[nth].0).is_some()).collect();
        let has_others = |nth: &usize| present.is_empty() || present.contains(nth);
        let others: Vec<_> =
            (0..solvers.len()).filter(has_others).map(|nth| solvers[nth].1).collect();
        let solvers: Vec<_> = solvers.iter().map(|solver| solver.0).collect();
        let tables = [&solvers[..], &others.concat(), &SHARED_TABLES].concat();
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
        let [solver] = present[..] else {
            let choices = solvers.join("], [");
            let problem = format!("a case needs the table of exactly one solver: [{choices}]");
            return Err(self.source.error_at("", &problem));
        };
        Ok(solver)
    }

    /// The problem that the table of the solver of `C` describes.
    pub fn blueprint<C: SolverConfig>(&self) -> Result<Box<dyn Blueprint>> {
        if C::OTHER_TABLES.is_empty() {
            return Ok(Box::new(InTable(self.table::<C>(C::NAME)?, C::NAME)));
        }
        let mut own = self.root.clone();
        if let Some(tables) = own.as_table_mut() {
            tables.retain(|name, _| !SHARED_TABLES.contains(&name));
        }
        Ok(Box::new(self.read::<C>(&own, None)?))
    }

    /// The problem that the table of the model `M` describes. Fails if the case has any other table but
    /// `run` and `output`. A checkpoint is resumed only if the table's keys are the same.
    pub fn model<M: Model>(&self) -> Result<Box<dyn Blueprint>> {
        self.solver(&[(M::NAME, &[])])?;
        let mut problem = ModelProblem::new(self.table::<M>(M::NAME)?);
        let keys = self.root.get(M::NAME).and_then(Value::as_table).into_iter().flatten();
        let fixed = keys.filter(|(key, _)| !M::FREE_KEYS.contains(&key.as_str()));
        problem.settings.extend(
            fixed.map(|(key, value)| (format!("{}.{key}", M::NAME), in_floats(value).to_string())),
        );
        Ok(Box::new(InTable(problem, M::NAME)))
    }

    /// Collective. Sets up `blueprint` under this case's `run` and `output` tables. Other tables are the
    /// program's, but one whose name is a slip of either is refused.
    #[inline]
    pub fn prepare<'a>(&self, blueprint: &dyn Blueprint, context: &Context<'a>) -> Result<Run<'a>> {
        for name in self.root.as_table().into_iter().flat_map(Table::keys) {
            let is_slip_of = |shared: &&str| {
                shared != name
                    && strsim::osa_distance(&name.to_lowercase(), shared) <= shared.len() / 4
            };
            if SHARED_TABLES.iter().any(is_slip_of) {
                let problem = format!("unknown table `{name}`{}", suggest(name, &SHARED_TABLES));
                return Err(self.source.error_at(name, &problem));
            }
        }
        let (settings, output) = (self.run_settings(blueprint)?, self.table("output")?);
        let mut run = Run::new(&self.name, &self.context(context), blueprint, settings, &output)
            .map_err(|error| self.locate(error))?;
        run.case += &format!("\n{}", toml::to_string(&self.root).unwrap_or_default());
        Ok(run)
    }

    /// Collective. Makes the checks of a run, and in place of running writes `check.json` and
    /// `preview.png`. Gives their folder too.
    #[doc(hidden)]
    #[inline]
    pub fn check(
        &self,
        blueprint: &dyn Blueprint,
        context: &Context,
        dry: DryRun,
        destination: &Destination,
    ) -> Result<(Forecast, PathBuf)> {
        let (context, settings, output) =
            (self.context(context), self.run_settings(blueprint)?, self.table("output")?);
        let check = || {
            let checked = Checked::new(&context, blueprint, settings, &output)?;
            let (mut forecast, cells) = checked.forecast(&context, blueprint, dry, &self.name)?;
            let draw = checked.outline.sketch.as_ref();
            let sketch = context.comm.on_root(|| draw.map(|draw| draw()).transpose())?;
            let files = [CHECK_FILE, PREVIEW_FILE].map(String::from);
            let folder = destination.replacing().create_beside(context.comm, &files)?;
            forecast.warnings.extend(forecast.disk_warning(&folder));
            context.comm.on_root(|| {
                let json =
                    serde_json::to_string_pretty(&forecast).expect("it has only string keys");
                replace_file(&folder.join(CHECK_FILE), json + "\n")?;
                let preview = folder.join(PREVIEW_FILE);
                match (sketch.flatten(), checked.outline.finest_grid()) {
                    (Some(sketch), Some((_, placement))) => {
                        sketch.write(placement, &self.name, &preview)
                    }
                    _ => cells.map_or(Ok(()), |png| replace_file(&preview, png)),
                }
            })?;
            Ok((forecast, folder))
        };
        check().map_err(|error| self.locate(error))
    }

    /// Collective. Makes the checks that take no memory, and gives the context in which `blueprint`
    /// finds this case's files.
    #[doc(hidden)]
    #[inline]
    pub fn admit<'a>(
        &self,
        blueprint: &dyn Blueprint,
        context: &Context<'a>,
    ) -> Result<Context<'a>> {
        let (context, settings, output) =
            (self.context(context), self.run_settings(blueprint)?, self.table("output")?);
        Checked::new(&context, blueprint, settings, &output).map_err(|error| self.locate(error))?;
        Ok(context)
    }

    /// Reads one table. One that is missing counts as empty.
    pub fn table<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.read(self.root.get(name).unwrap_or(&Table::new().into()), Some(name))
    }

    fn read<T: DeserializeOwned>(&self, value: &Value, table: Option<&str>) -> Result<T> {
        let homes = |word: &str| {
            let prefix = table.map(|name| format!("{name}.")).unwrap_or_default();
            homes::homes::<T>(word).iter().map(|key| format!("{prefix}{key}")).collect()
        };
        let spellings = table.map_or(Some(&self.spellings), |name| self.spellings.get(name));
        serde_path_to_error::deserialize(Lenient::new(value, spellings)).map_err(|error| {
            let steps = error.path().iter().filter_map(step_name);
            let key =
                table.map(str::to_owned).into_iter().chain(steps).collect::<Vec<_>>().join(".");
            self.source.error_at(&key, &message::reword(&key, &error.inner().to_string(), homes))
        })
    }

    #[inline]
    fn run_settings(&self, blueprint: &dyn Blueprint) -> Result<RunSettings> {
        let (mut settings, usual): (RunSettings, _) = (self.table("run")?, blueprint.usual_run());
        settings.steps = settings.steps.or(usual.steps);
        if self.root.get("run").and_then(|run| run.get("check_every")).is_none() {
            settings.check_every = usual.check_every;
        }
        Ok(settings)
    }

    /// Reads a file of settings, which must hold this table and nothing else.
    #[doc(hidden)]
    pub fn sole_table<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        match self.root.as_table().into_iter().flatten().find(|entry| entry.0 != name) {
            Some((other, _)) => Err(self
                .source
                .error_at(other, &format!("expected only the table [{name}], found `{other}`"))),
            None if self.root.get(name).is_none() => {
                Err(self.source.error_at("", &format!("expected the table [{name}]")))
            }
            None => self.table(name),
        }
    }

    fn context<'a>(&self, context: &Context<'a>) -> Context<'a> {
        Context { inputs: self.inputs.clone(), ..context.clone() }
    }

    /// Turns the key of an [`Error::Setting`] into a line of this case.
    pub fn locate(&self, error: Error) -> Error {
        match error {
            Error::Setting { key, problem } => self.source.setting_error(&key, &problem),
            other => other,
        }
    }
}

/// `value` with each whole number as a real one, so that `1` and `1.0` are the same setting.
fn in_floats(value: &Value) -> Value {
    match value {
        Value::Integer(number) if number.unsigned_abs() < 1 << 53 => Value::Float(*number as f64),
        Value::Array(items) => Value::Array(items.iter().map(in_floats).collect()),
        Value::Table(table) => {
            Value::Table(table.iter().map(|(key, own)| (key.clone(), in_floats(own))).collect())
        }
        other => other.clone(),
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
