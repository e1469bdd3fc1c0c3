use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// A way to move messages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExchangerKind {
    /// [`Shared`](Self::Shared) under MPI, or [`TwoSided`](Self::TwoSided) if the library has no
    /// shared windows. Without MPI, [`Threads`](Self::Threads).
    #[default]
    Auto,
    /// Mailboxes between in-process ranks.
    Threads,
    /// Persistent sends and receives, and one collective call for a dense plan.
    TwoSided,
    /// One-sided puts between two fences, which synchronise all ranks.
    PutFence,
    /// One-sided puts, synchronised with neighbours only (post, start, complete, wait).
    PutPscw,
    /// One-sided puts to a passive target: put, flush, and raise a flag.
    PutNotify,
    /// One-sided gets between two fences.
    GetFence,
    /// One-sided gets, synchronised with neighbours only.
    GetPscw,
    /// Puts from a field straight into its neighbours' ghosts, with no buffer. It moves only
    /// [exposed fields](crate::grid::Grid::exposed_field), one at a time.
    PutDirect,
    /// Mailboxes in shared windows within a node, and two-sided messages between nodes.
    Shared,
    /// An exchanger of [your own](super::with_own_exchanger).
    Custom,
}

impl ExchangerKind {
    /// Every kind that is built in.
    pub const ALL: &[Self] = &[
        Self::Auto,
        Self::Threads,
        Self::TwoSided,
        Self::PutFence,
        Self::PutPscw,
        Self::PutNotify,
        Self::GetFence,
        Self::GetPscw,
        Self::PutDirect,
        Self::Shared,
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Threads => "threads",
            Self::TwoSided => "two-sided",
            Self::PutFence => "put-fence",
            Self::PutPscw => "put-pscw",
            Self::PutNotify => "put-notify",
            Self::GetFence => "get-fence",
            Self::GetPscw => "get-pscw",
            Self::PutDirect => "put-direct",
            Self::Shared => "shared",
            Self::Custom => "custom",
        }
    }

    /// Whether it moves messages by MPI's puts or gets.
    pub fn is_one_sided(self) -> bool {
        self.needs_mpi() && !matches!(self, Self::TwoSided | Self::Shared)
    }

    /// Whether it runs only under MPI.
    pub fn needs_mpi(self) -> bool {
        !matches!(self, Self::Auto | Self::Threads | Self::Custom)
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
