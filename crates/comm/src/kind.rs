use std::fmt;
use std::str::FromStr;

use haloflux_core::{Error, Result};

/// A way to move messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExchangerKind {
    /// [`TwoSided`](Self::TwoSided) under MPI, and otherwise [`Threads`](Self::Threads).
    #[default]
    Auto,
    /// Mailboxes between in-process ranks.
    Threads,
    /// MPI's persistent sends and receives.
    TwoSided,
    /// MPI's one-sided puts, synchronised with neighbours only (post, start, complete, wait).
    PutPscw,
}

impl ExchangerKind {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::Auto, Self::Threads, Self::TwoSided, Self::PutPscw];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Threads => "threads",
            Self::TwoSided => "two-sided",
            Self::PutPscw => "put-pscw",
        }
    }

    /// Whether it runs only under MPI.
    pub fn needs_mpi(self) -> bool {
        !matches!(self, Self::Auto | Self::Threads)
    }
}

impl FromStr for ExchangerKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name)).ok_or_else(
            || {
                let names: Vec<_> = Self::ALL.iter().map(|kind| kind.name()).collect();
                Error::Input(format!("the exchangers are {}", names.join(", ")))
            },
        )
    }
}

impl fmt::Display for ExchangerKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
