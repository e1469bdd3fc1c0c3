//! Which voxels of a scan are pores, and which values it has.

use std::fmt;
use std::str::FromStr;

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use serde::{Deserialize, Deserializer, de};

use crate::length::Typed;

/// A segmented scan has a few labels. One with more values is still in grey levels.
const MOST_LABELS: usize = 16;

/// Values of voxels: a number, a list, or text such as `"0,2"` or `"100..255"`, which includes both ends.
#[derive(Clone, Debug, PartialEq)]
pub struct Labels(Vec<[f32; 2]>);

impl From<u8> for Labels {
    fn from(label: u8) -> Self {
        Self(vec![[label.into(); 2]])
    }
}

impl FromStr for Labels {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = |part: &str| {
            let (first, last) = part.split_once("..").unwrap_or((part, part));
            let ends: [f32; 2] = [first.trim().parse().ok()?, last.trim().parse().ok()?];
            (ends[0] <= ends[1]).then_some(ends)
        };
        let ranges: Option<_> = text.split(',').map(range).collect();
        ranges.map(Self).ok_or("expected values such as 0, or 0,2, or a range such as 100..255")
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let word = |&[first, last]: &[f32; 2]| {
            if first == last { first.to_string() } else { format!("{first}..{last}") }
        };
        f.write_str(&Vec::from_iter(self.0.iter().map(word)).join(","))
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            expecting = "a value, a list of values, or a range in quotes such as \"100..255\""
        )]
        enum Given {
            One(Typed),
            List(Vec<Typed>),
        }
        let text = match Given::deserialize(deserializer)? {
            Given::One(one) => one.text(),
            Given::List(list) => Vec::from_iter(list.iter().map(Typed::text)).join(","),
        };
        text.parse().map_err(de::Error::custom)
    }
}

#[cfg(feature = "schema")]
impl schemars::JsonSchema for Labels {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Labels".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "description": "A value, a list of values, or a range such as \"100..255\".", "type": ["number", "string", "array"] })
    }
}

/// The rule that tells pores from solid.
#[derive(Clone, Debug, PartialEq)]
pub struct Segmentation {
    pores: Labels,
    threshold: Option<f32>,
    /// Whether the user has chosen it.
    pub is_given: bool,
}

impl Segmentation {
    /// From the keys `pore` and `threshold`. With neither, 0 is pore.
    pub fn new(pore: Option<&Labels>, threshold: Option<f64>) -> Result<Self> {
        let threshold = threshold.map(|own| own as f32);
        let pores = match (pore, threshold) {
            (Some(_), Some(_)) => {
                let problem = "give it or `pore`, not both: for bright pores, give `pore` a range such as 100..255";
                return Err(Error::setting("threshold", problem));
            }
            (_, Some(threshold)) if !threshold.is_finite() => {
                return Err(Error::setting("threshold", "must be finite"));
            }
            (_, Some(threshold)) => Labels(vec![[f32::MIN, threshold.next_down()]]),
            (pore, None) => pore.cloned().unwrap_or(0.into()),
        };
        Ok(Self { pores, threshold, is_given: pore.is_some() || threshold.is_some() })
    }

    /// Whether a voxel with this value is a pore.
    #[inline]
    pub fn is_pore(&self, value: f32) -> bool {
        self.pores.0.iter().any(|&[first, last]| first <= value && value <= last)
    }
}

/// What a pore is, as in `value 0` or `value below 90`.
impl fmt::Display for Segmentation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.threshold {
            Some(threshold) => write!(f, "value below {threshold}"),
            None => write!(f, "value {}", self.pores),
        }
    }
}

/// The values that a scan has.
#[derive(Clone, Debug)]
pub struct Census {
    /// Each with its voxels, until there are too many for labels.
    labels: Vec<(f32, u64)>,
    range: [f32; 2],
    /// The voxels that are pores.
    pub pores: u64,
    /// All the voxels that it has counted.
    pub voxels: u64,
}

impl Default for Census {
    fn default() -> Self {
        Self { labels: Vec::new(), range: [f32::MAX, f32::MIN], pores: 0, voxels: 0 }
    }
}

impl Census {
    /// Counts a row of `values`, and sets each of its `marks` to 1 for a pore and to 0 for solid.
    pub fn mark(&mut self, rule: &Segmentation, values: &[f32], mut marks: &mut [u8]) {
        for run in values.chunk_by(|one, other| one == other) {
            let is_pore = rule.is_pore(run[0]);
            marks.split_off_mut(..run.len()).expect("each value has a mark").fill(is_pore.into());
            self.pores += u64::from(is_pore) * run.len() as u64;
            self.range = [self.range[0].min(run[0]), self.range[1].max(run[0])];
            self.add(run[0], run.len() as u64);
        }
        self.voxels += values.len() as u64;
    }

    fn add(&mut self, label: f32, count: u64) {
        if !self.is_grey() {
            match self
                .labels
                .iter_mut()
                .find(|own| own.0 == label || own.0.is_nan() && label.is_nan())
            {
                Some(own) => own.1 += count,
                None => self.labels.push((label, count)),
            }
        }
    }

    fn is_grey(&self) -> bool {
        self.labels.len() > MOST_LABELS
    }

    /// Collective. The census of all ranks.
    pub fn total(self, comm: &dyn Comm) -> Result<Self> {
        let [least, most] = comm.greatest([-f64::from(self.range[0]), self.range[1].into()])?;
        let (pores, voxels) = (comm.total(self.pores)?, comm.total(self.voxels)?);
        let mut all =
            Self { labels: Vec::new(), range: [-least as f32, most as f32], pores, voxels };
        let own = Vec::from_iter(self.labels.iter().map(|own| [own.0.to_bits().into(), own.1]));
        for [bits, count] in comm.all_gather::<[u64; 2]>(&own)?.concat() {
            all.add(f32::from_bits(bits as u32), count);
        }
        all.labels.sort_unstable_by(|one, other| one.0.total_cmp(&other.0));
        Ok(all)
    }

    /// The labels with their shares, and which of them are pores.
    pub fn words(&self, rule: &Segmentation) -> String {
        let share = |count: u64| format!("{:.2}%", 100.0 * count as f64 / self.voxels as f64);
        if self.is_grey() {
            let [least, most] = self.range;
            return format!(
                "grey values from {least} to {most}; {} have a {rule}, and are pore",
                share(self.pores)
            );
        }
        let word = |&(label, count): &(f32, u64)| {
            format!(
                "{label}: {} {}",
                share(count),
                if rule.is_pore(label) { "pore" } else { "solid" }
            )
        };
        Vec::from_iter(self.labels.iter().map(word)).join(", ")
    }

    /// Fails if the `file` has no pores by this `rule`, or is grey and was given none. The key is `pore` or `threshold`.
    pub fn require_pores(&self, rule: &Segmentation, file: &dyn fmt::Display) -> Result<()> {
        let [least, most] = self.range;
        if self.is_grey() && !rule.is_given {
            return Err(Error::setting(
                "threshold",
                format!(
                    "{file} has more than {MOST_LABELS} values, from {least} to {most}, so it is no segmented scan: give the `threshold` below which a voxel is pore, or name the labels with `pore`"
                ),
            ));
        }
        if self.pores > 0 {
            return Ok(());
        }
        let values = match self.is_grey() {
            true => format!("from {least} to {most}"),
            false => Vec::from_iter(self.labels.iter().map(|own| own.0.to_string())).join(", "),
        };
        let key = if rule.threshold.is_some() { "threshold" } else { "pore" };
        Err(Error::setting(
            key,
            format!(
                "no voxel of {file} has the pore {rule}, so nothing can flow; its values are {values}"
            ),
        ))
    }

    /// A warning if one value of many was taken for pore.
    pub fn doubt(&self, rule: &Segmentation) -> Option<String> {
        let is_narrow = rule.pores.0.iter().all(|own| own[0] == own[1]);
        (self.is_grey() && is_narrow).then(|| format!("has more than {MOST_LABELS} voxel values, and only {} is pore: has the scan been segmented?", rule.pores))
    }
}
