//! Choosing a case's settings by short real runs, one setting after another.

use std::time::{Duration, Instant};

use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::{Diagonals, Split};
use haloflux_core::transpose::Schedule;
use haloflux_core::{Error, Result};
use haloflux_run::{Blueprint, Overlap, TimeBlock, Tuning, TuningFile};

use crate::machine::doublings;
use crate::report::{Sheet, cells};
use crate::statistics::{Comparison, Ranking};
use crate::trial::{Candidate, Setup, TrialSeries};
use crate::{Finding, Lab, Subject};

/// A series that has taken longer than this gets no further rounds.
const LONG_SERIES: Duration = Duration::from_secs(60);

/// Steps and rows, each about twice as large in the cache as the one before.
const TILES: [[usize; 2]; 4] = [[4, 6], [6, 8], [10, 12], [16, 16]];

/// What [`tune`] may change.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Choices {
    /// What the user has set, which stays. A decomposition's zeros are still chosen.
    pub fixed: TuningFile,
    /// Whether it may trade ranks for threads, which no launcher could be told.
    pub may_merge_ranks: bool,
}

/// Collective. Starts from the laboratory's settings, and changes one only if that is surely faster.
/// `tell` gets a line as each is decided.
pub fn tune(
    lab: &Lab,
    subject: &Subject,
    choices: Choices,
    tell: &mut dyn FnMut(&str),
) -> Result<(Finding, TuningFile)> {
    let headings = [
        "setting",
        "choice",
        "step (ms)",
        "time against the first",
        "least",
        "most",
        "rounds",
        "verdict",
    ];
    let title = "Each choice against the first of its setting, with where the median ratio lies";
    let finding = Finding::new(
        format!("Tuning {}", subject.name),
        "The choices for one setting take turns, each set up anew. One wins only if the sign test puts its \
         median time below the present choice's, and by over 2%.",
    );
    let mut search = TuningSearch {
        lab,
        blueprint: &*subject.blueprint,
        untuned: lab.setup(),
        best: lab.setup(),
        decomposition: None,
        has_changed: false,
        sheet: Sheet::new("trials", title, &headings),
        finding: Finding { name: "tune", ..finding },
        tell,
    };
    let ((), warning) = lab.watched(|| {
        search.threads(choices)?;
        search.messages(choices.fixed)?;
        search.time_blocks(choices.fixed)?;
        search.confirm()
    })?;
    warning.into_iter().for_each(|warning| search.say(warning));

    let TuningSearch { best, decomposition, sheet, mut finding, .. } = search;
    finding.sheets.push(sheet);
    // So that settings from in-process ranks serve under a launcher too.
    let exchanger = if best.exchanger.needs_mpi() { best.exchanger } else { ExchangerKind::Auto };
    let settings = TuningFile {
        ranks: Some(best.ranks),
        threads: Some(best.threads),
        exchanger: Some(exchanger),
        decomp: decomposition,
        overlap: Some(best.tuning.overlap),
        diagonals: Some(best.tuning.diagonals),
        time_block: Some(best.tuning.time_block),
        transposes: Some(best.tuning.transposes).filter(|&own| own != Schedule::Auto),
    };
    Ok((finding, settings))
}

struct TuningSearch<'s> {
    lab: &'s Lab<'s>,
    blueprint: &'s dyn Blueprint,
    untuned: Setup,
    best: Setup,
    /// The decomposition of the best set-up, once it has run.
    decomposition: Option<Split>,
    has_changed: bool,
    sheet: Sheet,
    finding: Finding,
    tell: &'s mut dyn FnMut(&str),
}

impl<'s> TuningSearch<'s> {
    fn threads(&mut self, choices: Choices) -> Result<()> {
        let mut entries = match choices.may_merge_ranks {
            // A plain run has one rank, so that is the one to beat.
            true => self.lab.by_ranks_and_threads(self.blueprint).into_iter().rev().collect(),
            false => vec![Candidate::sized(self.blueprint, self.best)],
        };
        let first = entries[0].setup;
        if choices.fixed.threads.is_none() {
            let fewer = doublings(first.threads).into_iter().rev().skip(1).take(3);
            let with = |threads| Candidate::sized(self.blueprint, first.on(first.ranks, threads));
            entries.extend(fewer.map(with));
        }
        self.decide("ranks × threads", entries)
    }

    fn messages(&mut self, fixed: TuningFile) -> Result<()> {
        let (lab, blueprint) = (self.lab, self.blueprint);
        if self.best.ranks == 1 {
            self.say("One rank sends no messages, so their settings do nothing.".into());
            return Ok(());
        }
        self.decide("decomposition", lab.by_decomposition(blueprint, self.best)?)?;
        let present = self.best.exchanger;
        let kinds = lab.all_exchangers().map(|(kind, _)| kind);
        let others = kinds.filter(|&kind| kind != present && fixed.exchanger.is_none());
        let under = |exchanger| Candidate::under(exchanger, blueprint, self.best);
        self.decide("exchanger", [present].into_iter().chain(others).map(under).collect())?;
        if fixed.overlap.is_none() {
            let with = |name, overlap| self.variant(name, &|tuning| tuning.overlap = overlap);
            let mut both = vec![with("on", Overlap::On), with("off", Overlap::Off)];
            if self.best.tuning.overlap == Overlap::Off {
                both.reverse();
            }
            self.decide("overlap", both)?;
        }
        match blueprint.outline(&lab.context)?.transposes {
            true => self.transposes(fixed),
            false => self.diagonals(fixed),
        }
    }

    fn transposes(&mut self, fixed: TuningFile) -> Result<()> {
        if fixed.transposes.is_some() {
            return Ok(());
        }
        // Only one exchanger has a collective call.
        let collective =
            (self.best.exchanger == ExchangerKind::TwoSided).then_some(Schedule::Collective);
        let with = |schedule| self.variant(schedule, &|tuning| tuning.transposes = schedule);
        let schedules = [self.best.tuning.transposes, Schedule::AtOnce, Schedule::Paired];
        self.decide("transposes", schedules.into_iter().chain(collective).map(with).collect())
    }

    fn diagonals(&mut self, fixed: TuningFile) -> Result<()> {
        let cut_axes = |split: Split| split.0.iter().filter(|&&parts| parts > 1).count();
        if self.decomposition.is_some_and(|split| cut_axes(split) < 2) {
            self.say("diagonals: with one axis cut there are none to relay.".into());
        } else if fixed.diagonals.is_none() {
            let with = |name, diagonals| self.variant(name, &|tuning| tuning.diagonals = diagonals);
            let mut both = vec![with("direct", Diagonals::Direct), with("relay", Diagonals::Relay)];
            if self.best.tuning.diagonals == Diagonals::Relay {
                both.reverse();
            }
            self.decide("diagonals", both)?;
        }
        Ok(())
    }

    fn time_blocks(&mut self, fixed: TuningFile) -> Result<()> {
        if fixed.time_block.is_some() || !self.blueprint.outline(&self.lab.context)?.blocks_time {
            return Ok(());
        }
        let present = self.best.tuning.time_block;
        let tiles = TILES.map(|[steps, rows]| TimeBlock::Tiles { steps, rows });
        let all = [TimeBlock::Auto, TimeBlock::Off].into_iter().chain(tiles);
        let others = all.filter(|&other| other != present);
        let with = |block| self.variant(block, &|tuning| tuning.time_block = block);
        self.decide("time block", [present].into_iter().chain(others).map(with).collect())
    }

    /// The best set-up so far, with one change.
    fn variant(&self, name: impl ToString, change: &dyn Fn(&mut Tuning)) -> Candidate<'s> {
        Candidate::new(name, self.blueprint, self.best.tuned(change))
    }

    /// The winner of many trials is flattered by luck, so fresh ones measure the gain.
    fn confirm(&mut self) -> Result<()> {
        if !self.has_changed {
            self.say("Nothing is surely faster than the settings that it started from.".into());
            return Ok(());
        }
        let entries = [("untuned", self.untuned), ("tuned", self.best)]
            .map(|(name, setup)| Candidate::new(name, self.blueprint, setup));
        let series = self.time("all together", entries.into())?;
        if let [untuned, tuned] = &series.entries[..] {
            let comparison = tuned.against(untuned);
            let is_undone = comparison.outcome() == Ranking::Slower;
            if is_undone {
                self.take(untuned);
            }
            let end = if is_undone { ", so those stay" } else { "" };
            let outcome = comparison.in_words("the untuned settings");
            self.say(format!("In fresh runs the tuned set {outcome}{end}."));
        }
        Ok(())
    }

    /// The first entry is the present choice.
    fn decide(&mut self, setting: &str, entries: Vec<Candidate<'s>>) -> Result<()> {
        if let ([only], Some(_)) = (&entries[..], self.decomposition) {
            self.say(format!("{setting}: `{}` is the only choice.", only.name));
            return Ok(());
        }
        let series = self.time(setting, entries)?;
        let (first, others) = series.entries.split_first().expect("the first has run");
        let ratio = |entry: &Candidate<'s>| entry.against(first).median;
        let faster =
            others.iter().filter(|entry| entry.against(first).outcome() == Ranking::Faster);
        let winner = faster.min_by(|one, other| ratio(one).total_cmp(&ratio(other)));
        let best = winner.unwrap_or(first);
        let ties = series.entries.iter().filter(|entry| {
            entry.name != best.name && entry.against(best).outcome() == Ranking::Tie
        });
        let ties: Vec<_> = ties.collect();
        let ends = ties.iter().flat_map(|entry| entry.against(best).interval);
        let blur = 100.0 * ends.map(|ratio| (ratio - 1.0).abs()).fold(0.0, f64::max);
        let ties: Vec<_> = ties.iter().map(|entry| format!("`{}`", entry.name)).collect();
        let present = format!("`{}`", first.name);
        let mut decision = match winner {
            Some(winner) => {
                format!("`{}` {}", winner.name, winner.against(first).in_words(&present))
            }
            None if others.is_empty() => format!("{present} is the only choice"),
            None if ties.is_empty() => format!("{present} stays, and beats all others"),
            None => format!("{present} stays"),
        };
        if !ties.is_empty() {
            decision += &format!("; it ties with {}, to within {blur:.0}%", ties.join(", "));
        }
        self.say(format!("{setting}: {decision}."));
        let verdict = series.one_sided_verdict(setting);
        verdict.into_iter().chain(series.notes(setting)).for_each(|note| self.say(note));
        if self.decomposition.is_none() {
            self.untuned = first.setup;
        }
        self.has_changed |= winner.is_some();
        self.take(best);
        Ok(())
    }

    /// Times the entries, some of them further if that could break a tie, and records them.
    fn time(&mut self, setting: &str, entries: Vec<Candidate<'s>>) -> Result<TrialSeries<'s>> {
        let (lab, start, first_name) = (self.lab, Instant::now(), entries[0].name.clone());
        let rounds = if entries.len() == 1 { 1 } else { Comparison::FEWEST_ROUNDS };
        let mut series = TrialSeries::run(lab, entries, rounds)?;
        let comparisons = series.entries.iter().map(|entry| entry.against(&series.entries[0]));
        let is_open: Vec<_> = comparisons.map(|comparison| comparison.is_open()).collect();
        if is_open.contains(&true)
            && lab.effort.choose(false, true)
            && lab.comm.total((start.elapsed() > LONG_SERIES).into())? == 0
        {
            series.go_on(lab, 2 * rounds, |nth| nth == 0 || is_open[nth])?;
        }
        if let Some((_, refusal)) = series.refusals.iter().find(|refusal| refusal.0 == first_name) {
            return Err(Error::Input(refusal.clone()));
        }
        for (nth, entry) in series.entries.iter().enumerate() {
            let comparison = (nth > 0).then(|| entry.against(&series.entries[0]));
            let median = comparison.map(|comparison| comparison.median);
            let [least, most] = [0, 1].map(|end| comparison.map(|own| own.interval[end]));
            let verdict = comparison.map(|own| format!("{:?}", own.outcome()).to_lowercase());
            let (name, step, rounds) = (&entry.name, entry.milliseconds(), entry.trials.len());
            self.sheet.add(cells![setting, name, step, median, least, most, rounds, verdict]);
        }
        self.finding.panels.push(series.panel(setting));
        Ok(series)
    }

    fn take(&mut self, entry: &Candidate) {
        (self.best, self.decomposition) = (entry.setup, Some(Split(entry.trials[0].decomposition)));
    }

    fn say(&mut self, line: String) {
        (self.tell)(&line);
        self.finding.notes.push(line);
    }
}
