//! CloverLeaf's input decks, and the `clover.out` that goes with them.

mod fortran;
mod keywords;
mod parser;
mod report;
mod run;
mod settings;
mod test_problems;
mod words;

use haloflux_core::Result;
use haloflux_run::{Blueprint, Case, Context, Outline, Override, Solver};

use crate::Hydro;
use crate::blueprint::outline;
use run::DeckRun;
use settings::DeckSettings;

/// A `clover.in`, for CloverLeaf or CloverLeaf3D. It is run with CloverLeaf's own walls and painting, so that the totals match.
///
/// ```
/// use haloflux_hydro::Deck;
/// use haloflux_run::{Context, Solver, Tuning};
///
/// let deck = Deck::parse("clover.in", "*clover\n state 1 density=0.2 energy=1\n*endclover")?;
/// haloflux_core::comm::in_process(1, |comm| {
///     let mut gas = deck.set_up(&Context::new(comm, Tuning::default())?)?;
///     gas.advance(deck.end_step())?;
///     assert!(gas.time() > 10.0);
///     Ok(())
/// })?;
/// # Ok::<(), haloflux_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Deck {
    /// As it was read, and then its overrides as comments.
    text: String,
    settings: DeckSettings,
    warnings: Vec<String>,
    /// The overrides for the tables that every case has.
    overrides: Vec<Override>,
}

impl Deck {
    /// Whether `text` has the line that starts a deck.
    pub fn is_deck(text: &str) -> bool {
        parser::has_block(text)
    }

    /// Reads a deck, called `name` in messages.
    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let (settings, warnings) = parser::parse(name, text)?;
        Ok(Self { text: text.to_owned(), settings, warnings, overrides: Vec::new() })
    }

    /// Sets or removes a keyword such as `x_cells` or `state.2.density`, or a key of a case's `run`
    /// or `output` table.
    pub fn set(&mut self, change: &Override) -> Result<()> {
        if matches!(change.key().split('.').next(), Some("run" | "output")) {
            self.overrides.push(change.clone());
            return Ok(());
        }
        let origin = format!("--set {change}");
        self.text += &format!("\n! {origin}");
        let changed = self.settings.change(change.key(), change.value_text(), &origin);
        changed.map_err(|problem| words::error_at(&origin, problem))
    }

    /// What in it is likely a mistake, or is read otherwise than by CloverLeaf.
    pub fn warnings(&self) -> Vec<String> {
        [self.warnings.clone(), self.settings.warnings()].concat()
    }

    /// The step after which it ends, if the end time has not come first.
    pub fn end_step(&self) -> u64 {
        self.settings.count("end_step").max(1)
    }

    /// Collective. Sets the gas up at time zero.
    pub fn set_up<'a>(&self, context: &Context<'a>) -> Result<Hydro<'a>> {
        Hydro::of(self.settings.problem()?, context)
    }

    /// The `run` and `output` tables that it stands for, as a case called `name`. With the deck as
    /// its [`Blueprint`], that case also writes `clover.out`, and checks a test problem.
    pub fn case(&self, name: &str) -> Result<Case> {
        let summaries = self.settings.count("summary_frequency");
        let check_every = if summaries > 0 { summaries } else { i64::MAX as u64 };
        let visits = self.settings.count("visit_frequency");
        let mut tables = format!(
            "run = {{ steps = {}, check_every = {check_every} }}\noutput.every = {visits}\n",
            self.end_step()
        );
        let asks_for_fields = self.overrides.iter().any(|change| change.key() == "output.every");
        if visits == 0 && !asks_for_fields {
            tables += "output.fields = []\n";
        }
        let mut case = Case::from_table(name, tables.parse().expect("the tables are sound"));
        self.overrides.iter().try_for_each(|change| case.set(change))?;
        Ok(case)
    }
}

impl Blueprint for Deck {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        let mut outline = outline(self.settings.problem()?, context)?;
        outline.description.warnings.splice(..0, self.warnings());
        outline.source = self.text.clone();
        Ok(outline)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(DeckRun::new(self, context)?))
    }

    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        let mut deck = self.clone();
        for (axis, count) in ["x", "y", "z"].into_iter().zip(cells).take(self.settings.dimensions())
        {
            deck.set(&format!("{axis}_cells={count}").parse().ok()?).ok()?;
        }
        Some(Box::new(deck))
    }
}
