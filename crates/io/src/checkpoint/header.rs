//! What precedes the arrays. The preamble and its checksum are the same in every version.

use std::collections::BTreeMap;
use std::fmt;

use haloflux_core::grid::Domain;
use haloflux_core::{Error, Result};
use serde::{Deserialize, Serialize};

use super::journal::checksum;
use super::{Element, JournalState};

/// Why a checkpoint cannot be used. It is the same on every rank.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unusable {
    /// The system failed to read it, so it may well be sound.
    Unreadable(String),
    /// It is not as it was written.
    Damaged(String),
    /// It is sound, but of this later version of the format.
    Newer(u64),
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unreadable(cause) | Self::Damaged(cause) => f.write_str(cause),
            Self::Newer(version) => write!(
                f,
                "it has format {version}, and this haloflux reads up to {FORMAT_VERSION}: use a later release"
            ),
        }
    }
}

/// The version that is written. Every earlier one is read.
pub const FORMAT_VERSION: u64 = 2;

const MAGIC: &[u8; 8] = b"HALOFLUX";
/// The magic word, the checksum, the version and the length of the JSON.
pub(super) const PREAMBLE_BYTES: usize = 32;
const MOST_JSON_BYTES: u64 = 256 << 20;

/// What a checkpoint says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Contents {
    /// The program that wrote it, and its version.
    pub program: String,
    /// The solver's name.
    pub solver: String,
    /// Steps made.
    pub step: u64,
    /// The simulated time.
    pub time: f64,
    /// The solver's other numbers.
    pub scalars: BTreeMap<String, f64>,
    /// The grid and the physics, which a run that resumes must share.
    pub settings: BTreeMap<String, String>,
    /// The case, with its overrides.
    pub case: String,
    /// What the run loop has seen and written.
    #[doc(hidden)]
    pub progress: LoopState,
    /// The arrays, in the order of the file. Writing fills this in.
    #[doc(hidden)]
    pub arrays: Vec<StoredArray>,
}

impl Contents {
    /// One of the solver's numbers that every checkpoint of it has.
    pub fn scalar(&self, name: &str) -> Result<f64> {
        let missing = || Error::Input(format!("the checkpoint lacks `{name}`"));
        self.scalars.get(name).copied().ok_or_else(missing)
    }

    /// Fails if it is later than the time at which the case ends.
    pub fn require_not_past(&self, end_time: Option<f64>) -> Result<()> {
        if end_time.is_some_and(|end| end < self.time) {
            let problem =
                format!("the checkpoint is at time {}, which is past `end_time`", self.time);
            return Err(Error::Input(problem));
        }
        Ok(())
    }
}

/// The run loop's own state.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LoopState {
    /// Steps between checks.
    pub check_every: u64,
    /// The solver's monitor at each check before this step, if a steady state is looked for.
    pub monitor: Vec<f64>,
    /// The further results that must settle, by name, at the latest of those checks.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub watched: BTreeMap<String, Vec<f64>>,
    /// The step and time of each output.
    pub outputs: Vec<(u64, f64)>,
    /// What each export has held so far, by its name and format.
    pub exports: BTreeMap<String, String>,
    /// In version 1, the length of the solver's report file.
    #[serde(skip_serializing)]
    pub report_bytes: Option<u64>,
    /// The rows of each table before this step, and the lines of the solver's report.
    pub rows: BTreeMap<String, u64>,
    /// What the columns of those refer to.
    pub references: BTreeMap<String, String>,
    /// The earlier values of the series, which lie in a file beside the checkpoint.
    pub journal: JournalState,
}

impl LoopState {
    /// Whether it is of that version, which records neither rows nor references.
    pub fn is_version_1(&self) -> bool {
        self.report_bytes.is_some()
    }
}

/// An array in the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StoredArray {
    /// Its name.
    pub name: String,
    /// How its values are kept.
    pub element: Element,
    /// Its points along x, y and z.
    pub shape: [usize; 3],
    /// Sixteen hexadecimal digits.
    pub checksum: String,
}

impl StoredArray {
    pub(super) fn domain(&self) -> Option<Domain> {
        Domain::bounded(&self.shape).ok()
    }
}

impl Contents {
    /// Its length is a multiple of 8, and does not depend on the arrays' checksums.
    pub(super) fn to_header(&self) -> Vec<u8> {
        let mut json = serde_json::to_vec(self).expect("it has only string keys");
        json.resize(json.len().next_multiple_of(8), b' ');
        let checked =
            [&FORMAT_VERSION.to_le_bytes()[..], &(json.len() as u64).to_le_bytes(), &json].concat();
        [&MAGIC[..], &checksum(0, &checked).to_le_bytes(), &checked].concat()
    }

    /// Gives the format's version too.
    pub(super) fn from_header(header: &[u8]) -> Result<(u64, Self), Unusable> {
        let damaged = |cause: &str| Unusable::Damaged(cause.to_owned());
        if header_bytes(header)? != header.len() as u64 {
            return Err(damaged("it is cut short within its header"));
        }
        if word(header, 1) != checksum(0, &header[16..]) {
            return Err(damaged("its header does not match its checksum"));
        }
        match word(header, 2) {
            // Version 2 only adds keys.
            version @ 1..=FORMAT_VERSION => serde_json::from_slice(&header[PREAMBLE_BYTES..])
                .map(|contents| (version, contents))
                .map_err(|cause| damaged(&format!("its header makes no sense: {cause}"))),
            version => Err(Unusable::Newer(version)),
        }
    }
}

/// The length of the header that starts with `preamble`.
pub(super) fn header_bytes(preamble: &[u8]) -> Result<u64, Unusable> {
    let cause = match preamble.len() {
        len if !MAGIC.starts_with(&preamble[..len.min(MAGIC.len())]) => {
            "it does not start as a haloflux checkpoint does"
        }
        ..PREAMBLE_BYTES => "it is cut short within its header",
        _ if word(preamble, 3) > MOST_JSON_BYTES => "its header claims an impossible length",
        _ => return Ok(PREAMBLE_BYTES as u64 + word(preamble, 3)),
    };
    Err(Unusable::Damaged(cause.to_owned()))
}

fn word(bytes: &[u8], nth: usize) -> u64 {
    u64::from_le_bytes(bytes.as_chunks().0[nth])
}
