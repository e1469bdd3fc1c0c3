//! The layout of a deck: its block, its statements and their continuations.

use haloflux_core::{Error, Result};
use haloflux_input::nearest;

use super::fortran::parse_real;
use super::keywords::{Keyword, Scope, state_number};
use super::settings::DeckSettings;
use super::words::{DeckLine, error_at, excerpt, lines};

const START: &str = "*clover";
const END: &str = "*endclover";
/// CloverLeaf drops whatever follows the first of these columns, and CloverLeaf3D the second.
const LAST_COLUMNS: [usize; 2] = [100, 150];
/// Any more would bury the run's own output.
const MOST_WARNINGS: usize = 20;

pub(super) fn has_block(text: &str) -> bool {
    lines(text).any(|line| starts_with(&line, START))
}

fn starts_with(line: &DeckLine, word: &str) -> bool {
    line.words.first().is_some_and(|first| first == word)
}

/// The settings of the first block, and warnings.
pub(super) fn parse(name: &str, text: &str) -> Result<(DeckSettings, Vec<String>)> {
    let settings = DeckSettings::named(name);
    let mut parser =
        Parser { name, lines: Vec::new(), next: (0, 0), settings, warnings: Vec::new() };
    parser.gather_block(lines(text))?;
    while parser.next.0 < parser.lines.len() {
        parser.statement()?;
    }
    let last = LAST_COLUMNS[parser.settings.dimensions() - 2];
    if let Some(DeckLine { number, .. }) = parser.lines.iter().find(|line| line.length > last) {
        let message = format!(
            "long lines are read whole, here and below. CloverLeaf drops all after column {last}"
        );
        parser.warnings.insert(0, format!("{name}, line {number}: {message}"));
    }
    let Parser { settings, mut warnings, .. } = parser;
    if warnings.len() > MOST_WARNINGS {
        let more = warnings.drain(MOST_WARNINGS..).count();
        warnings.push(format!("{name} has {more} more faults like these"));
    }
    Ok((settings, warnings))
}

struct Parser<'a> {
    name: &'a str,
    /// The lines of the block that have words.
    lines: Vec<DeckLine<'a>>,
    /// The line and the word that are to be read next.
    next: (usize, usize),
    settings: DeckSettings,
    warnings: Vec<String>,
}

impl<'a> Parser<'a> {
    fn gather_block(&mut self, mut lines: impl Iterator<Item = DeckLine<'a>>) -> Result<()> {
        let Some(start) = lines.find(|line| starts_with(line, START)) else {
            let problem =
                format!("{} is no CloverLeaf deck: no line starts with `{START}`", self.name);
            return Err(Error::Input(problem));
        };
        if start.words.len() > 1 {
            let message =
                format!("the words after `{START}` are skipped: move them to the next line");
            self.warn(start.number, message);
        }
        let mut has_said_hash = false;
        while let Some(line) = lines.next().filter(|line| !starts_with(line, END)) {
            if line.has_hash && !std::mem::replace(&mut has_said_hash, true) {
                self.warn(line.number, "`#` is taken to start a comment, here and below. CloverLeaf reads on after it, so use `!` to get the same run from both".into());
            }
            match line.words.first().map(|word| word.strip_prefix('*')) {
                None => {}
                Some(Some(block))
                    if block.starts_with(char::is_alphabetic) && !block.starts_with("end") =>
                {
                    let end = format!("*end{block}");
                    if !lines.any(|line| starts_with(&line, &end)) {
                        let end = excerpt(&end, 40);
                        let message = format!(
                            "this block has no `{end}`, so the rest of the deck is skipped"
                        );
                        self.warn(line.number, message);
                    }
                }
                Some(_) => self.lines.push(line),
            }
        }
        if let Some(second) = lines.find(|line| starts_with(line, START)) {
            self.warn(second.number, format!("only the first `{START}` block is read"));
        }
        Ok(())
    }

    /// A line, and those that continue it. After `state`, all its words belong to that state.
    fn statement(&mut self) -> Result<()> {
        let (mut scope, mut follows_unknown) = (Scope::Deck, false);
        while let Some(word) = self.word() {
            let number = self.lines[self.next.0].number;
            let is_stray_value =
                std::mem::take(&mut follows_unknown) && parse_real(&word).is_some();
            match Keyword::find(scope, &word) {
                Some(keyword) => self.assign(scope, keyword)?,
                None if word == "state" && scope == Scope::Deck => scope = self.open_state()?,
                None if is_stray_value => {}
                None => {
                    follows_unknown = true;
                    self.warn(number, unknown(scope, &word));
                }
            }
        }
        self.next = (self.next.0 + 1, 0);
        Ok(())
    }

    /// The statement's next word. A lone `\` goes on to the next line.
    fn word(&mut self) -> Option<String> {
        loop {
            let (line, nth) = self.next;
            let DeckLine { words, number, .. } = self.lines.get(line)?;
            let word = words.get(nth)?;
            if word != "\\" {
                self.next.1 += 1;
                return Some(word.clone());
            }
            if nth + 1 < words.len() {
                self.warn(*number, "the words after `\\` are skipped".into());
            }
            self.next = (line + 1, 0);
        }
    }

    /// A keyword that ends a line takes its value from the next.
    fn value_of(&mut self, keyword: &str) -> Result<(String, String)> {
        let own_line = self.origin();
        while self.next.0 < self.lines.len() {
            match self.word() {
                Some(word) if self.origin() == own_line || parse_real(&word).is_some() => {
                    return Ok((word, self.origin()));
                }
                // Most likely the value was forgotten, and this is the next keyword.
                Some(word) => return Ok((word, own_line)),
                None => self.next = (self.next.0 + 1, 0),
            }
        }
        Err(error_at(&own_line, format!("`{keyword}` needs a value")))
    }

    fn assign(&mut self, scope: Scope, keyword: &'static Keyword) -> Result<()> {
        let (word, origin) = if keyword.is_flag() {
            (String::new(), self.origin())
        } else {
            self.value_of(keyword.name)?
        };
        let value = keyword.read(&word).map_err(|problem| error_at(&origin, problem))?;
        self.settings.insert(scope, keyword, value, origin);
        Ok(())
    }

    fn open_state(&mut self) -> Result<Scope> {
        let (word, origin) = self.value_of("state")?;
        let number = state_number(&word).map_err(|problem| error_at(&origin, problem))?;
        if self.settings.has_state(number) {
            let rule = "a state has one line, or several that end in a lone `\\`";
            return Err(error_at(&origin, format!("state {number} is described twice: {rule}")));
        }
        self.settings.open_state(number, origin);
        Ok(Scope::State(number))
    }

    fn origin(&self) -> String {
        let DeckLine { number, text, .. } = &self.lines[self.next.0];
        format!("{}, line {number}\n {number} | {}", self.name, excerpt(text, 200))
    }

    fn warn(&mut self, line: usize, message: String) {
        self.warnings.push(format!("{}, line {line}: {message}", self.name));
    }
}

fn unknown(scope: Scope, word: &str) -> String {
    let other = if scope == Scope::Deck { Scope::State(1) } else { Scope::Deck };
    let is_misplaced = Keyword::find(other, word).is_some() || word == "state";
    let word = excerpt(word, 40);
    match scope {
        _ if word == END => format!("`{END}` is skipped, because it does not start its line"),
        Scope::Deck if is_misplaced => format!(
            "`{word}` is skipped, because it is not on a state's line: end the line above in a lone `\\` to continue one"
        ),
        Scope::State(number) if is_misplaced => {
            format!("`{word}` is skipped, because the rest of this line belongs to state {number}")
        }
        _ => {
            let names: Vec<_> =
                Keyword::all(scope).iter().map(|keyword| keyword.name).chain(["state"]).collect();
            let guess = nearest(&word, &names).map(|name| format!("; did you mean `{name}`?"));
            format!("the unknown word `{word}` is skipped{}", guess.unwrap_or_default())
        }
    }
}
