//! The file in which `tune` leaves its choice for `run`.

use std::fmt::Display;
use std::str::FromStr;

use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::{Diagonals, Split};
use haloflux_core::team::Team;
use haloflux_core::transpose::Schedule;
use haloflux_core::{Error, Result};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Case, Overlap, TimeBlock, Tuning};

const TABLE: &str = "tuning";

/// Choices for speed, each named as its flag is. One that is missing is left to the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TuningFile {
    /// The number of ranks.
    pub ranks: Option<usize>,
    /// Threads per rank.
    pub threads: Option<usize>,
    /// How messages move.
    #[serde(
        serialize_with = "as_text",
        deserialize_with = "from_text",
        skip_serializing_if = "Option::is_none"
    )]
    pub exchanger: Option<ExchangerKind>,
    /// Ranks per axis.
    #[serde(
        serialize_with = "as_text",
        deserialize_with = "from_text",
        skip_serializing_if = "Option::is_none"
    )]
    pub decomp: Option<Split>,
    /// Whether exchanges are hidden behind interior work.
    pub overlap: Option<Overlap>,
    /// How edge and corner neighbours are reached.
    pub diagonals: Option<Diagonals>,
    /// Whether several steps are made in one pass over memory.
    #[serde(
        serialize_with = "as_text",
        deserialize_with = "from_text",
        skip_serializing_if = "Option::is_none"
    )]
    pub time_block: Option<TimeBlock>,
    /// The order of the messages of a transpose.
    #[serde(
        serialize_with = "as_text",
        deserialize_with = "from_text",
        skip_serializing_if = "Option::is_none"
    )]
    pub transposes: Option<Schedule>,
}

impl TuningFile {
    /// The name of the file in which `haloflux tune` saves them.
    pub const FILE: &str = "tuning.toml";

    /// Reads and checks a parsed file. An error names the line.
    pub fn read(file: &Case) -> Result<Self> {
        let settings: Self = file.sole_table(TABLE)?;
        for (key, count, most) in [
            ("ranks", settings.ranks, u32::MAX as usize),
            ("threads", settings.threads, Team::MOST_THREADS),
        ] {
            if count.is_some_and(|count| !(1..=most).contains(&count)) {
                return Err(file.locate(
                    Error::setting(key, format!("must lie between 1 and {most}")).within(TABLE),
                ));
            }
        }
        Ok(settings)
    }

    /// The text of their file.
    pub fn to_toml(&self) -> String {
        format!(
            "# For `haloflux run CASE --tuning FILE`. Flags win over these.\n\n[{TABLE}]\n{}",
            self.keys()
        )
    }

    /// The flags that say the same.
    pub fn to_flags(&self) -> String {
        let flags = self
            .keys()
            .lines()
            .map(|line| {
                format!("--{}", line.replace(" = ", " ").replace('_', "-").replace('"', ""))
            })
            .collect::<Vec<_>>();
        flags.join(" ")
    }

    /// These settings, and those of `others` where these are silent.
    pub fn or(self, others: Self) -> Self {
        Self {
            ranks: self.ranks.or(others.ranks),
            threads: self.threads.or(others.threads),
            exchanger: self.exchanger.or(others.exchanger),
            decomp: self.decomp.or(others.decomp),
            overlap: self.overlap.or(others.overlap),
            diagonals: self.diagonals.or(others.diagonals),
            time_block: self.time_block.or(others.time_block),
            transposes: self.transposes.or(others.transposes),
        }
    }

    /// The settings that a solver takes, with its defaults where these are silent.
    pub fn tuning(&self) -> Tuning {
        let mut tuning = Tuning::default();
        (tuning.threads, tuning.split) = (self.threads, self.decomp.unwrap_or_default());
        (tuning.overlap, tuning.diagonals) =
            (self.overlap.unwrap_or_default(), self.diagonals.unwrap_or_default());
        tuning.time_block = self.time_block.unwrap_or_default();
        tuning.transposes = self.transposes.unwrap_or_default();
        tuning
    }

    fn keys(&self) -> String {
        toml::to_string(self).expect("they are plain values")
    }
}

fn as_text<S: Serializer>(value: &Option<impl Display>, serializer: S) -> Result<S::Ok, S::Error> {
    value.as_ref().map(ToString::to_string).serialize(serializer)
}

fn from_text<'de, D: Deserializer<'de>, T: FromStr<Err = Error>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    String::deserialize(deserializer)?.trim().parse().map(Some).map_err(serde::de::Error::custom)
}
