//! Several ways to run problems, timed in turns.

use haloflux_core::comm::ExchangerKind;
use haloflux_core::{Error, Result};
use haloflux_io::picture::Panel;
use haloflux_run::Blueprint;

use super::{Setup, Trial};
use crate::lab::Lab;
use crate::statistics::{Comparison, Quartiles};
use crate::stopwatch::quartiles;

/// One way to run one problem, and its trials so far.
pub(crate) struct Candidate<'b> {
    pub name: String,
    pub blueprint: &'b dyn Blueprint,
    pub setup: Setup,
    pub trials: Vec<Trial>,
}

impl<'b> Candidate<'b> {
    pub fn new(name: impl ToString, blueprint: &'b dyn Blueprint, setup: Setup) -> Self {
        Self { name: name.to_string(), blueprint, setup, trials: Vec::new() }
    }

    /// `setup` under `exchanger`, whose name it takes.
    pub fn under(exchanger: ExchangerKind, blueprint: &'b dyn Blueprint, setup: Setup) -> Self {
        Self::new(exchanger, blueprint, Setup { exchanger, ..setup })
    }

    /// `setup`, named by its ranks and threads.
    pub fn sized(blueprint: &'b dyn Blueprint, setup: Setup) -> Self {
        Self::new(format!("{} × {}", setup.ranks, setup.threads), blueprint, setup)
    }

    /// The time of a step.
    pub fn seconds(&self) -> Quartiles {
        quartiles(self.times())
    }

    pub fn milliseconds(&self) -> Quartiles {
        self.seconds().scaled(1e3)
    }

    /// Millions of updates a second.
    pub fn speed(&self) -> Quartiles {
        self.seconds().map(|seconds| 1e-6 * self.trials[0].updates_per_step / seconds)
    }

    pub fn median(&self, measure: impl Fn(&Trial) -> f64) -> f64 {
        quartiles(self.trials.iter().map(measure)).median
    }

    /// Its time over that of `other`.
    pub fn against(&self, other: &Self) -> Comparison {
        Comparison::of(&self.times(), &other.times()).expect("every entry has been timed")
    }

    /// Its speed over that of `other`, round by round, in percent.
    pub fn percent_of(&self, other: &Self) -> Quartiles {
        let speed = |trial: &Trial| trial.updates_per_step / trial.seconds;
        let rounds = self.trials.iter().zip(&other.trials);
        quartiles(rounds.map(|(own, theirs)| 100.0 * speed(own) / speed(theirs)))
    }

    fn times(&self) -> Vec<f64> {
        self.trials.iter().map(|trial| trial.seconds).collect()
    }
}

/// Entries that have all been timed, and words on those that could not run.
pub(crate) struct TrialSeries<'b> {
    pub entries: Vec<Candidate<'b>>,
    pub refusals: Vec<(String, String)>,
}

impl<'b> TrialSeries<'b> {
    /// Collective. Every round sets each solver up anew, so that none keeps lucky pages. Fails if
    /// two ways to run one problem give different states.
    pub fn run(lab: &Lab, entries: Vec<Candidate<'b>>, rounds: usize) -> Result<Self> {
        let mut series = Self { entries, refusals: Vec::new() };
        series.go_on(lab, rounds, |_| true)?;
        for (nth, entry) in series.entries.iter().enumerate() {
            let is_same = |other: &&Candidate| std::ptr::addr_eq(other.blueprint, entry.blueprint);
            if let Some(other) = series.entries[..nth].iter().find(is_same)
                && other.trials[0].hash != entry.trials[0].hash
            {
                return Err(Error::CheckFailed(format!(
                    "`{}` and `{}` give different states, which is a fault in haloflux or MPI",
                    other.name, entry.name
                )));
            }
        }
        Ok(series)
    }

    /// Collective. More rounds, for the entries in the places that are wanted.
    pub fn go_on(
        &mut self,
        lab: &Lab,
        rounds: usize,
        is_wanted: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let mut order: Vec<usize> = (0..self.entries.len()).filter(|&nth| is_wanted(nth)).collect();
        let mut refused = Vec::new();
        for _ in 0..rounds {
            for &nth in &order {
                let entry = &mut self.entries[nth];
                match lab.trial(entry.blueprint, entry.setup, entry.trials.is_empty())? {
                    Ok(trial) => entry.trials.push(trial),
                    Err(refusal) => {
                        self.refusals.push((entry.name.clone(), refusal));
                        refused.push(nth);
                    }
                }
            }
            order.retain(|nth| !refused.contains(nth));
            // A steady drift then favours nobody.
            order.reverse();
        }
        let mut places = 0..;
        self.entries.retain(|_| places.next().is_some_and(|nth| !refused.contains(&nth)));
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Candidate<'b>> {
        self.entries.iter().find(|entry| entry.name == name)
    }

    /// How the best one-sided exchanger fares against two-sided messages, if both have run.
    pub fn one_sided_verdict(&self, subject: &str) -> Option<String> {
        let two_sided = self.get(ExchangerKind::TwoSided.name())?;
        let is_one_sided = |setup: Setup| setup.exchanger.is_one_sided() && !setup.is_muted;
        let one_sided = self.entries.iter().filter(|entry| is_one_sided(entry.setup));
        let against = one_sided.map(|entry| (entry.against(two_sided), entry.setup.exchanger));
        let (comparison, best) =
            against.min_by(|one, other| one.0.median.total_cmp(&other.0.median))?;
        let outcome = comparison.in_words("`two-sided`");
        Some(format!("{subject}: one-sided at its best, `{best}`, {outcome}."))
    }

    /// A line on each entry that could not run.
    pub fn notes(&self, subject: &str) -> Vec<String> {
        let note = |(name, refusal): &(String, String)| {
            let reason = refusal.lines().next().unwrap_or_default();
            format!("{subject}: `{name}` did not run: {reason}.")
        };
        self.refusals.iter().map(note).collect()
    }

    /// The speed of each entry, as bars.
    pub fn panel(&self, heading: &str) -> Panel {
        let bars = self.entries.iter().map(|entry| entry.speed().bar(&entry.name));
        Panel::bars("million updates/s", bars.collect()).headed(heading)
    }
}
