use std::any::Any;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The result of any haloflux call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Bad input, found before anything ran.
    #[error("{0}")]
    Input(String),
    /// A bad value in a config. The case reader turns `key` into a line of the file.
    #[error("`{key}`: {problem}")]
    Setting {
        /// Dotted path within the config, such as `solids.0.sphere.radius`.
        key: String,
        /// What is wrong, and what would be right.
        problem: String,
    },
    /// The solution left the range in which the method means anything.
    #[error("the solution blew up at step {step}: {place}\nremedy: {remedy}")]
    #[non_exhaustive]
    BlowUp {
        /// The first step at which it shows.
        step: u64,
        /// What was found, and where.
        place: String,
        /// What to change in the case.
        remedy: String,
    },
    /// The run used up its steps before it met its tolerance.
    #[error("{0}")]
    NotConverged(String),
    /// The run ended, but its result is not the one that it was to be checked against.
    #[error("{0}")]
    CheckFailed(String),
    /// A file could not be written.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        source: std::io::Error,
    },
    /// The transport or the operating system failed.
    #[error("{0}")]
    System(String),
    /// The calling program broke a rule of the library.
    #[error("{0}")]
    Misuse(String),
    /// An earlier exchange was begun and never finished.
    #[error("an earlier exchange was begun and never finished")]
    Abandoned,
    /// The exchanger outlived its communicator.
    #[error("the exchanger was used after its communicator had closed")]
    Closed,
    /// A rank waited for another for longer than the stall timeout.
    #[error(
        "rank {rank} has waited more than {limit:?} for {}\nremedy: look at that rank's node, or \
         raise `--stall-timeout` if the rank is only slow",
        any_of(peers)
    )]
    Stalled {
        /// The rank that waited.
        rank: usize,
        /// The ranks, one of which it waited for. Empty if it could be any.
        peers: Vec<usize>,
        /// The timeout.
        limit: Duration,
    },
    /// Another rank failed, and holds the cause.
    #[error("rank {0} failed")]
    PeerFailed(usize),
    /// A rank panicked.
    #[error("rank {rank} panicked: {message}")]
    Panic {
        /// The rank that panicked.
        rank: usize,
        /// The panic's message.
        message: String,
    },
}

impl Error {
    /// A bad value at `key`.
    pub fn setting(key: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Setting { key: key.into(), problem: problem.into() }
    }

    /// A [`BlowUp`](Self::BlowUp) with these parts.
    pub fn blow_up(step: u64, place: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::BlowUp { step, place: place.into(), remedy: remedy.into() }
    }

    /// Blames the value at `key` for this error.
    pub fn at(self, key: impl Into<String>) -> Self {
        Self::setting(key, self.to_string())
    }

    /// Puts the key of a [`Setting`](Self::Setting) under `table`. Other errors pass unchanged.
    pub fn within(self, table: &str) -> Self {
        match self {
            Self::Setting { key, problem } => Self::setting(format!("{table}.{key}"), problem),
            other => other,
        }
    }

    /// Names `path` in an I/O error: `.map_err(Error::writing(path))`.
    pub fn writing(path: &Path) -> impl Fn(std::io::Error) -> Self + Copy {
        move |source| Self::Write { path: path.to_owned(), source }
    }

    /// The error for a panic that was caught on `rank`.
    #[doc(hidden)]
    pub fn from_panic(rank: usize, payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<&str>().copied();
        let text = text.or(payload.downcast_ref::<String>().map(String::as_str));
        Self::Panic { rank, message: text.unwrap_or("no message").to_owned() }
    }

    /// The process's exit status: 2 for bad input, 3 for a blow-up or no convergence, else 1.
    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Input(_) | Self::Setting { .. } => 2,
            Self::BlowUp { .. } | Self::NotConverged(_) => 3,
            _ => 1,
        }
    }
}

fn any_of(peers: &[usize]) -> String {
    const MOST_NAMED: usize = 8;
    let named: Vec<_> = peers.iter().take(MOST_NAMED).map(usize::to_string).collect();
    match peers.len() {
        0 => "another rank".into(),
        1..=MOST_NAMED => format!("rank {}", named.join(" or ")),
        count => format!("rank {} or one of {} others", named.join(", "), count - MOST_NAMED),
    }
}
