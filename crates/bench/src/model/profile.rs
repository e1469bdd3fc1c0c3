//! What is known of a machine, and its file. All numbers are in seconds and bytes.

use std::collections::BTreeMap;
use std::str::FromStr;

use haloflux_core::comm::ExchangerKind;
use haloflux_core::{Error, Result};
use haloflux_run::Case;
use serde::{Deserialize, Serialize};

use crate::machine::{MachineInfo, Path};

const TABLE: &str = "machine";
const SHIPPED: [(&str, &str); 3] = [
    ("xe6", include_str!("profiles/xe6.toml")),
    ("lima", include_str!("profiles/lima.toml")),
    ("spruce", include_str!("profiles/spruce.toml")),
];
/// Far above the stall of any kernel that we have timed.
pub(crate) const MOST_STALL: f64 = 10.0;
/// Wide enough for any machine, and narrow enough for every price to be finite.
const RATES: std::ops::RangeInclusive<f64> = 1e3..=1e18;
const TIMES: std::ops::RangeInclusive<f64> = 0.0..=100.0;

/// A machine's speeds, as `haloflux bench` measures them or as somebody has written them down.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MachineProfile {
    pub(crate) name: String,
    /// Where its figures come from, and which of them are guesses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) given: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) assumed: Vec<String>,
    /// The nodes on which it was measured. With 0, all that is predicted is extrapolated.
    #[serde(default)]
    pub(crate) nodes: usize,
    pub(crate) cores_per_node: usize,
    pub(crate) memory_bytes: Option<f64>,
    pub(crate) vector_bytes: usize,
    /// What each busy core can count on, which sizes tiles. With 0, no solver blocks in time by itself.
    #[serde(default)]
    pub(crate) cache_bytes: usize,
    /// To share a loop among threads.
    #[serde(default)]
    pub(crate) loop_seconds: f64,
    pub(crate) load: Vec<LoadedRates>,
    /// How long each kernel waits for memory, over the time of a stream of the same bytes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) stalls: BTreeMap<String, f64>,
    #[serde(default)]
    pub(crate) packing: PackingRates,
    pub(crate) within_nodes: Option<Network>,
    pub(crate) between_nodes: Option<Network>,
}

/// A node's rates while so many of its cores are busy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LoadedRates {
    pub cores: usize,
    pub peak_flops: f64,
    /// Of the copy with 2 × 19 streams.
    pub copy_bandwidth: f64,
    /// Of a stream that is only read. Without it, that of the copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read_bandwidth: Option<f64>,
    /// The size of each core's arrays, and the bandwidth in place. Without any, that of the copy.
    #[serde(default)]
    pub update_bandwidth: Vec<[f64; 2]>,
    /// The operations a second that each kernel reaches in the cache.
    #[serde(default)]
    pub kernels: BTreeMap<String, f64>,
}

/// Packing and unpacking together, with the field in the cache and beyond it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PackingRates {
    pub run_seconds: [f64; 2],
    pub byte_seconds: [f64; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Network {
    /// The ranks of a node that it takes to reach the bandwidths.
    pub senders: usize,
    /// For each doubling of the ranks or nodes.
    pub reduction_seconds: f64,
    pub exchangers: BTreeMap<String, PathRates>,
}

/// One exchanger on one path.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PathRates {
    pub latency: f64,
    /// What a node's ranks send together, while they receive as much.
    pub bandwidth: f64,
    pub cached_bandwidth: Option<f64>,
    /// For each message but the first. By default, nothing.
    pub further_message: Option<f64>,
    /// Of an exchange's time, when computation goes on meanwhile.
    #[serde(default)]
    pub hidden_share: f64,
}

impl MachineProfile {
    /// The name of the file in which `haloflux bench` saves it.
    pub const FILE: &str = "profile.toml";
    /// The table that holds its keys.
    pub const TABLE: &str = TABLE;

    /// The names of the profiles that are built in.
    pub fn shipped_names() -> [&'static str; 3] {
        SHIPPED.map(|profile| profile.0)
    }

    /// The file of a built-in profile, for [`read`](Self::read).
    pub fn shipped(name: &str) -> Option<Case> {
        let (name, text) = SHIPPED.iter().find(|profile| profile.0.eq_ignore_ascii_case(name))?;
        Some(Case::parse(name, text).expect("a shipped profile is sound"))
    }

    /// Reads and checks a parsed file. An error names the line.
    pub fn read(file: &Case) -> Result<Self> {
        let mut profile: Self = file.sole_table(TABLE)?;
        profile.validate().map_err(|error| file.locate(error.within(TABLE)))?;
        profile.load.sort_by_key(|load| load.cores);
        profile.load.iter_mut().for_each(|load| {
            load.update_bandwidth.sort_by(|one, other| one[0].total_cmp(&other[0]))
        });
        Ok(profile)
    }

    /// The text of its file, with four digits to each number.
    pub fn to_toml(&self) -> String {
        // The TOML writer spells out every zero. So numbers pass through it as marked text.
        const MARK: char = '\u{f8ff}';
        fn mark(value: &mut toml::Value) {
            match value {
                toml::Value::Float(number) => {
                    *value = format!("{MARK}{}{MARK}", engineering(*number)).into()
                }
                toml::Value::Array(items) => items.iter_mut().for_each(mark),
                toml::Value::Table(table) => table.iter_mut().for_each(|entry| mark(entry.1)),
                _ => {}
            }
        }
        let mut machine = toml::Value::try_from(self).expect("it has only string keys");
        mark(&mut machine);
        let file = toml::Table::from_iter([(TABLE.to_owned(), machine)]).to_string();
        let file = file.replace(&format!("\"{MARK}"), "").replace(&format!("{MARK}\""), "");
        format!("# A machine's profile for `haloflux predict`, in seconds and bytes.\n\n{file}")
    }

    pub(crate) fn load_mut(&mut self, cores: usize) -> &mut LoadedRates {
        let place =
            self.load.binary_search_by_key(&cores, |load| load.cores).unwrap_or_else(|place| {
                self.load.insert(place, LoadedRates { cores, ..LoadedRates::default() });
                place
            });
        &mut self.load[place]
    }

    pub(crate) fn network_mut(&mut self, machine: &MachineInfo, path: Path) -> &mut Network {
        let network = match path {
            Path::WithinNodes => &mut self.within_nodes,
            Path::BetweenNodes => &mut self.between_nodes,
        };
        network.get_or_insert_with(|| Network {
            senders: machine.senders(path),
            reduction_seconds: 0.0,
            exchangers: BTreeMap::new(),
        })
    }

    fn validate(&self) -> Result<()> {
        let count = |key: &str, count: usize| within(key, count as f64, 1.0..=65536.0);
        count("cores_per_node", self.cores_per_node)?;
        within("cache_bytes", self.cache_bytes as f64, 0.0..=1e10)?;
        within("vector_bytes", self.vector_bytes as f64, 8.0..=256.0)?;
        within("memory_bytes", self.memory_bytes.unwrap_or(1e9), RATES)?;
        within("loop_seconds", self.loop_seconds, TIMES)?;
        let PackingRates { run_seconds, byte_seconds } = self.packing;
        run_seconds.iter().try_for_each(|&time| within("packing.run_seconds", time, TIMES))?;
        byte_seconds.iter().try_for_each(|&time| within("packing.byte_seconds", time, TIMES))?;
        self.stalls.values().try_for_each(|&stall| within("stalls", stall, 0.0..=MOST_STALL))?;
        if self.load.is_empty() {
            return Err(Error::setting("load", "needs at least one entry"));
        }
        for (nth, load) in self.load.iter().enumerate() {
            let key = |key: &str| format!("load.{nth}.{key}");
            count(&key("cores"), load.cores)?;
            let check = |name: &str, rate: &f64| within(&key(name), *rate, RATES);
            check("peak_flops", &load.peak_flops)?;
            check("copy_bandwidth", &load.copy_bandwidth)?;
            load.read_bandwidth.iter().try_for_each(|rate| check("read_bandwidth", rate))?;
            let curve = load.update_bandwidth.as_flattened();
            curve.iter().try_for_each(|number| check("update_bandwidth", number))?;
            load.kernels.values().try_for_each(|rate| check("kernels", rate))?;
        }
        for (path, network) in
            [("within_nodes", &self.within_nodes), ("between_nodes", &self.between_nodes)]
        {
            let Some(network) = network else { continue };
            count(&format!("{path}.senders"), network.senders)?;
            within(&format!("{path}.reduction_seconds"), network.reduction_seconds, TIMES)?;
            for (name, rates) in &network.exchangers {
                rates
                    .validate(name)
                    .map_err(|error| error.within(&format!("{path}.exchangers")))?;
            }
        }
        Ok(())
    }
}

impl PathRates {
    fn validate(&self, name: &str) -> Result<()> {
        ExchangerKind::from_str(name).map_err(|error| error.at(name))?;
        let check = |key: &str, value, range| within(&format!("{name}.{key}"), value, range);
        check("latency", self.latency, TIMES)?;
        check("bandwidth", self.bandwidth, RATES)?;
        check("cached_bandwidth", self.cached_bandwidth.unwrap_or(self.bandwidth), RATES)?;
        check("further_message", self.further_message.unwrap_or(0.0), TIMES)?;
        check("hidden_share", self.hidden_share, 0.0..=1.0)
    }
}

/// With four digits and an exponent that is a multiple of three, as in `51.9e9`.
fn engineering(number: f64) -> String {
    let exponent =
        if number.is_normal() { (number.abs().log10() / 3.0).floor() as i32 * 3 } else { 0 };
    let digits: f64 = format!("{:.3e}", number / 10_f64.powi(exponent)).parse().unwrap_or(number);
    if exponent == 0 { format!("{digits:?}") } else { format!("{digits}e{exponent}") }
}

fn within(key: &str, value: f64, range: std::ops::RangeInclusive<f64>) -> Result<()> {
    let unit = if range == RATES { ": it is in plain units, so 50 GB/s is 50e9" } else { "" };
    let [least, most] = [range.start(), range.end()]
        .map(|&end| if end < 1e5 { end.to_string() } else { format!("{end:e}") });
    match range.contains(&value) {
        true => Ok(()),
        false => Err(Error::setting(key, format!("must lie between {least} and {most}{unit}"))),
    }
}
