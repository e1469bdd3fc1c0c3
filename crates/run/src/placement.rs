//! Where each rank runs.

use haloflux_core::Result;
use haloflux_core::comm::Rank;
use haloflux_core::team::allowed_cores;
use serde::{Deserialize, Serialize};

use crate::Context;

/// One rank's machine, cores and threads.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RankPlace {
    /// The rank.
    pub rank: Rank,
    /// The name of its machine.
    pub host: String,
    /// The cores that it may use, as in `0-3,8`.
    pub cores: String,
    /// How many those are.
    pub core_count: usize,
    /// Whether its machine has other cores too.
    pub pinned: bool,
    /// Its threads.
    pub threads: usize,
}

/// What Linux tells of itself in this file.
fn system(path: &str) -> Option<String> {
    std::fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

pub(crate) fn host_name() -> String {
    system("/proc/sys/kernel/hostname").unwrap_or("unknown".into())
}

impl RankPlace {
    /// Collective. Every rank's place on rank 0, and none elsewhere.
    pub fn gather(context: &Context) -> Result<Vec<Self>> {
        let cores = allowed_cores();
        let list = core_list(&cores);
        let own = Self {
            rank: context.comm.rank(),
            host: host_name(),
            pinned: system("/sys/devices/system/cpu/online").is_some_and(|online| online != list),
            cores: list,
            core_count: cores.len(),
            threads: context.team.threads(),
        };
        let places =
            context.comm.gather(&serde_json::to_vec(&own).expect("it has only string keys"))?;
        Ok(places.iter().filter_map(|place| serde_json::from_slice(place).ok()).collect())
    }
}

/// Rising numbers in the notation of Linux.
fn core_list(cores: &[usize]) -> String {
    let ranges = cores.chunk_by(|low, high| low + 1 == *high).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    ranges.collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    #[test]
    fn cores_are_listed_as_ranges() {
        assert_eq!(super::core_list(&[0, 1, 2, 3, 8, 10, 11]), "0-3,8,10-11");
    }
}
