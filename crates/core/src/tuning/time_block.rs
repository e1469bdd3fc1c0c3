use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// Whether a solver takes tiles of its grid through several steps while they are in the cache.
/// One that cannot ignores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeBlock {
    /// Where that pays, with sizes from those of the caches.
    #[default]
    Auto,
    /// One sweep for each step.
    Off,
    /// With these sizes, as far as the grid allows.
    Tiles {
        /// The steps that are made at once.
        steps: usize,
        /// A tile's rows along y, on average. There are never fewer than steps.
        rows: usize,
    },
}

impl TimeBlock {
    /// The most steps that can be made at once.
    pub const MOST_STEPS: usize = 64;
}

/// Reads `auto`, `off`, or `STEPSxROWS`.
impl FromStr for TimeBlock {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_lowercase();
        let sizes = text
            .split_once(['x', '×'])
            .and_then(|(steps, rows)| steps.trim().parse().ok().zip(rows.trim().parse().ok()));
        match (&text[..], sizes) {
            ("auto" | "on", _) => Ok(Self::Auto),
            ("off", _) => Ok(Self::Off),
            (_, Some((steps @ 1..=Self::MOST_STEPS, rows @ 1..))) => {
                Ok(Self::Tiles { steps, rows })
            }
            _ => Err(Error::Input(format!(
                "expected auto, off, or up to {} steps by some rows, as in 8x16",
                Self::MOST_STEPS
            ))),
        }
    }
}

impl fmt::Display for TimeBlock {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Off => f.write_str("off"),
            Self::Tiles { steps, rows } => write!(f, "{steps}x{rows}"),
        }
    }
}
