use serde::{Deserialize, Serialize};

/// Whether exchanges are hidden behind interior work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Overlap {
    /// The values that neighbours need are computed first, and travel while the rest are.
    #[default]
    On,
    /// Computing and exchanging take turns.
    Off,
}
