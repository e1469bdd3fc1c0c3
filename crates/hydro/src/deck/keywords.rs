//! The words that a deck can hold, with their values and defaults.

use super::fortran::parse_real;
use super::words::excerpt;

/// Whom a keyword describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    Deck,
    State(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum KeywordValue {
    Count(u64),
    Real(f64),
    Word(String),
    Flag,
}

#[derive(Debug)]
pub(super) struct Keyword {
    pub name: &'static str,
    /// Which also tells what it takes.
    pub default: KeywordValue,
}

const fn count(name: &'static str, default: u64) -> Keyword {
    Keyword { name, default: KeywordValue::Count(default) }
}

const fn real(name: &'static str, default: f64) -> Keyword {
    Keyword { name, default: KeywordValue::Real(default) }
}

const fn flag(name: &'static str) -> Keyword {
    Keyword { name, default: KeywordValue::Flag }
}

static OF_DECK: [Keyword; 26] = [
    count("x_cells", 10),
    count("y_cells", 10),
    count("z_cells", 10),
    real("xmin", 0.0),
    real("ymin", 0.0),
    real("zmin", 0.0),
    real("xmax", 100.0),
    real("ymax", 100.0),
    real("zmax", 100.0),
    real("initial_timestep", 0.1),
    real("max_timestep", 1.0),
    real("timestep_rise", 1.5),
    real("end_time", 10.0),
    count("end_step", 640_000),
    count("summary_frequency", 10),
    count("visit_frequency", 0),
    count("test_problem", 0),
    flag("profiler_on"),
    // These choose how CloverLeaf computes, and change no result.
    count("tiles_per_chunk", 1),
    count("tiles_per_problem", 1),
    flag("use_fortran_kernels"),
    flag("use_c_kernels"),
    flag("use_oa_kernels"),
    flag("1d_tile_decomposition"),
    flag("2d_tile_decomposition"),
    flag("3d_tile_decomposition"),
];

static OF_STATE: [Keyword; 13] = [
    real("density", 0.0),
    real("energy", 0.0),
    real("xvel", 0.0),
    real("yvel", 0.0),
    real("zvel", 0.0),
    Keyword { name: "geometry", default: KeywordValue::Word(String::new()) },
    real("xmin", 0.0),
    real("xmax", 0.0),
    real("ymin", 0.0),
    real("ymax", 0.0),
    real("zmin", 0.0),
    real("zmax", 0.0),
    real("radius", 0.0),
];

/// The keywords and geometries that only CloverLeaf3D has. Any of them makes a deck 3D.
pub(super) const OF_3D: [&str; 6] = ["z_cells", "zmin", "zmax", "zvel", "cuboid", "sphere"];

impl Keyword {
    pub fn all(scope: Scope) -> &'static [Self] {
        if scope == Scope::Deck { &OF_DECK } else { &OF_STATE }
    }

    pub fn find(scope: Scope, word: &str) -> Option<&'static Self> {
        Self::all(scope).iter().find(|keyword| keyword.name == word)
    }

    pub fn is_flag(&self) -> bool {
        self.default == KeywordValue::Flag
    }

    /// The value that `word`, in lower case, gives it.
    pub fn read(&self, word: &str) -> Result<KeywordValue, String> {
        let (value, expected) = match self.default {
            KeywordValue::Count(_) => {
                (parse_count(word).map(KeywordValue::Count), "a whole number, 0 or more")
            }
            KeywordValue::Real(_) => (parse_real(word).map(KeywordValue::Real), "a number"),
            KeywordValue::Word(_) => return Ok(KeywordValue::Word(word.into())),
            KeywordValue::Flag => return Ok(KeywordValue::Flag),
        };
        value.ok_or_else(|| unexpected(self.name, expected, word))
    }
}

pub(super) fn state_number(word: &str) -> Result<u64, String> {
    let number = parse_count(word).filter(|&number| number > 0);
    number.ok_or_else(|| unexpected("state", "its number, 1 or more", word))
}

fn unexpected(keyword: &str, expected: &str, word: &str) -> String {
    format!("`{keyword}`: expected {expected}, found `{}`", excerpt(word, 40))
}

/// `12.0` and `1e3` are whole too.
fn parse_count(word: &str) -> Option<u64> {
    parse_real(word)
        .filter(|value| value.fract() == 0.0 && (0.0..=9e18).contains(value))
        .map(|value| value as u64)
}
