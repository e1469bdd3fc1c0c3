//! Results, as text, JSON, pictures and one web page.

mod html;
mod sheet;

pub(crate) use sheet::{Sheet, TableCell, cells, figures};

use std::fmt;
use std::path::{Path, PathBuf};

use haloflux_core::Result;
use haloflux_io::picture::{Figure, Panel};
use haloflux_io::replace_file;
use serde_json::{Map, Value, json};

/// The result of one experiment. It displays as tables of text.
#[derive(Clone, Debug, Default)]
pub struct Finding {
    /// What its files are called.
    pub(crate) name: &'static str,
    pub(crate) title: String,
    /// What was measured, and how.
    pub(crate) method: String,
    pub(crate) sheets: Vec<Sheet>,
    pub(crate) panels: Vec<Panel>,
    /// What follows from it, and what could not be measured.
    pub(crate) notes: Vec<String>,
}

impl Finding {
    pub(crate) fn new(title: impl Into<String>, method: impl Into<String>) -> Self {
        Self { title: title.into(), method: method.into(), ..Self::default() }
    }

    pub(crate) fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// The names of the files that a finding of this name writes.
    pub fn files(name: &str) -> [String; 2] {
        ["json", "png"].map(|ending| format!("{name}.{ending}"))
    }

    /// Under `tables`, each table is a list of rows, whose keys are the headings in snake case.
    pub fn to_json(&self) -> Value {
        let tables: Map<_, _> = self.sheets.iter().map(Sheet::to_json).collect();
        json!({ "title": self.title, "method": self.method, "tables": tables, "notes": self.notes })
    }

    /// Writes its JSON and its picture into `folder`.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let [json, picture] = Self::files(self.name).map(|file| folder.join(file));
        replace_file(&json, format!("{:#}\n", self.to_json()))?;
        self.figure().map_or(Ok(()), |figure| figure.write(&picture))
    }

    /// Its tables alone, as text.
    pub fn tables(&self) -> String {
        self.sheets.iter().map(Sheet::to_string).collect::<Vec<_>>().join("\n")
    }

    fn figure(&self) -> Option<Figure> {
        (!self.panels.is_empty()).then(|| Figure::new(&self.title, self.panels.clone()))
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "== {}\n", self.title)?;
        if !self.sheets.is_empty() {
            writeln!(f, "{}", self.tables())?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))
    }
}

/// Findings on one web page, which holds its own pictures and fetches nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct HtmlReport {
    /// Labels and values that tell where the findings were made.
    pub facts: Vec<(&'static str, String)>,
    /// What limits them all.
    pub warnings: Vec<String>,
    /// The findings, in order.
    pub findings: Vec<Finding>,
}

impl HtmlReport {
    /// The name of its file.
    pub const FILE: &str = "report.html";

    /// Writes it into `folder`, and gives its path.
    pub fn write(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(Self::FILE);
        replace_file(&path, html::page(self)?).map(|()| path)
    }
}
