//! The file in which `tune` leaves its choice for `run`.

use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::{Diagonals, Split};
use haloflux_core::team::Team;
use haloflux_core::transpose::Schedule;
use haloflux_core::{Error, Result};
use serde::{Deserialize, Serialize};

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
    #[serde(with = "as_text", skip_serializing_if = "Option::is_none")]
    pub exchanger: Option<ExchangerKind>,
    /// Ranks per axis.
    #[serde(with = "as_text", skip_serializing_if = "Option::is_none")]
    pub decomp: Option<Split>,
    /// Whether exchanges are hidden behind interior work.
    pub overlap: Option<Overlap>,
    /// How edge and corner neighbours are reached.
    pub diagonals: Option<Diagonals>,
    /// Whether several steps are made in one pass over memory.
    #[serde(with = "as_text", skip_serializing_if = "Option::is_none")]
    pub time_block: Option<TimeBlock>,
    /// The order of the messages of a transpose.
    #[serde(with = "as_text", skip_serializing_if = "Option::is_none")]
    pub transposes: Option<Schedule>,
}

impl TuningFile {
    /// The name of the file in which `haloflux tune` saves them.
    pub const FILE: &str = "tuning.toml";

    /// Reads and checks a parsed file. An error names the line.
    pub fn read(file: &Case) -> Result<Self> {
        let settings: Self = file.sole_table(TABLE)?;
        let ranks = ("ranks", settings.ranks, u32::MAX as usize);
        let threads = ("threads", settings.threads, Team::MOST_THREADS);
        for (key, count, most) in [ranks, threads] {
            if count.is_some_and(|count| !(1..=most).contains(&count)) {
                let error = Error::setting(key, format!("must lie between 1 and {most}"));
                return Err(file.locate(error.within(TABLE)));
            }
        }
        Ok(settings)
    }

    /// The text of their file.
    pub fn to_toml(&self) -> String {
        let comment = "# For `haloflux run CASE --tuning FILE`. Flags win over these.";
        format!("{comment}\n\n[{TABLE}]\n{}", self.keys())
    }

    /// The flags that say the same.
    pub fn to_flags(&self) -> String {
        let text = self.keys().replace(" = ", " ").replace('_', "-").replace('"', "");
        Vec::from_iter(text.lines().map(|line| format!("--{line}"))).join(" ")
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
        tuning.overlap = self.overlap.unwrap_or_default();
        tuning.diagonals = self.diagonals.unwrap_or_default();
        tuning.time_block = self.time_block.unwrap_or_default();
        tuning.transposes = self.transposes.unwrap_or_default();
        tuning
    }

    fn keys(&self) -> String {
        toml::to_string(self).expect("they are plain values")
    }
}

/// Keeps a choice in the file as the text of its flag.
mod as_text {
    use std::str::FromStr;

    use haloflux_core::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<S: Serializer>(
        value: &Option<impl ToString>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        value.as_ref().map(ToString::to_string).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: FromStr<Err = Error>>(
        deserializer: D,
    ) -> Result<Option<T>, D::Error> {
        String::deserialize(deserializer)?.trim().parse().map(Some).map_err(de::Error::custom)
    }
}
