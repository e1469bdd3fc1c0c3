//! Choosing a case's settings by short real runs, one setting after another.

use std::time::{Duration, Instant};

use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::{Diagonals, Split};
use haloflux_core::transpose::Schedule;
use haloflux_core::{Error, Result};
use haloflux_io::picture::Panel;
use haloflux_run::{Blueprint, Overlap, TimeBlock, TuningFile};

use crate::machine::doublings;
use crate::report::{Sheet, TableCell};
use crate::statistics::{Comparison, Ranking};
use crate::trial::{Candidate, Setup, TrialSeries};
use crate::{Finding, Lab, Subject};

/// A contest that has taken longer than this gets no further rounds.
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
    let mut search = TuningSearch {
        lab,
        blueprint: &*subject.blueprint,
        untuned: lab.setup(),
        best: lab.setup(),
        decomposition: None,
        has_changed: false,
        sheet: Sheet::new(
            "trials",
            "Each choice against the first of its setting, with where the median ratio lies",
            headings,
        ),
        finding: Finding {
            name: "tune",
            ..Finding::new(
                format!("Tuning {}", subject.name),
                "The choices for one setting take turns, each set up anew. One wins only if the sign test puts its \
                 median time below the present choice's, and by over 2%.",
            )
        },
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
    let settings = TuningFile {
        ranks: Some(best.ranks),
        threads: Some(best.threads),
        // So that settings from in-process ranks serve under a launcher too.
        exchanger: Some(if best.exchanger.needs_mpi() {
            best.exchanger
        } else {
            ExchangerKind::Auto
        }),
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
        let start = self.best;
        let mut entries = match choices.may_merge_ranks {
            true => self.lab.by_ranks_and_threads(self.blueprint),
            false => vec![Candidate::new(
                format!("{} × {}", start.ranks, start.threads),
                self.blueprint,
                start,
            )],
        };
        if choices.may_merge_ranks {
            // A plain run has one rank, so that is the one to beat.
            entries.reverse();
        }
        let first = entries[0].setup;
        if choices.fixed.threads.is_none() {
            let fewer = doublings(first.threads).into_iter().rev().skip(1).take(3);
            entries.extend(fewer.map(|threads| {
                Candidate::new(
                    format!("{} × {threads}", first.ranks),
                    self.blueprint,
                    first.on(first.ranks, threads),
                )
            }));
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
        let others = lab
            .all_exchangers()
            .map(|entry| entry.0)
            .filter(|&kind| kind != present && fixed.exchanger.is_none());
        let under =
            |exchanger| Candidate::new(exchanger, blueprint, Setup { exchanger, ..self.best });
        self.decide("exchanger", [present].into_iter().chain(others).map(under).collect())?;
        if fixed.overlap.is_none() {
            let with = |(name, overlap)| {
                Candidate::new(name, blueprint, self.best.tuned(|tuning| tuning.overlap = overlap))
            };
            let mut both = [("on", Overlap::On), ("off", Overlap::Off)];
            both.sort_by_key(|choice| choice.1 != self.best.tuning.overlap);
            self.decide("overlap", both.map(with).into())?;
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
        let with = |schedule| {
            Candidate::new(
                schedule,
                self.blueprint,
                self.best.tuned(|tuning| tuning.transposes = schedule),
            )
        };
        let schedules = [self.best.tuning.transposes, Schedule::AtOnce, Schedule::Paired];
        self.decide("transposes", schedules.into_iter().chain(collective).map(with).collect())
    }

    fn diagonals(&mut self, fixed: TuningFile) -> Result<()> {
        if self
            .decomposition
            .is_some_and(|split| split.0.iter().filter(|&&parts| parts > 1).count() < 2)
        {
            self.say("diagonals: with one axis cut there are none to relay.".into());
        } else if fixed.diagonals.is_none() {
            let with = |(name, diagonals)| {
                Candidate::new(
                    name,
                    self.blueprint,
                    self.best.tuned(|tuning| tuning.diagonals = diagonals),
                )
            };
            let mut both = [("direct", Diagonals::Direct), ("relay", Diagonals::Relay)];
            both.sort_by_key(|choice| choice.1 != self.best.tuning.diagonals);
            self.decide("diagonals", both.map(with).into())?;
        }
        Ok(())
    }

    fn time_blocks(&mut self, fixed: TuningFile) -> Result<()> {
        if fixed.time_block.is_some() || !self.blueprint.outline(&self.lab.context)?.blocks_time {
            return Ok(());
        }
        let present = self.best.tuning.time_block;
        let tiles = TILES.map(|[steps, rows]| TimeBlock::Tiles { steps, rows });
        let others = [TimeBlock::Auto, TimeBlock::Off]
            .into_iter()
            .chain(tiles)
            .filter(|&other| other != present);
        let with = |block| {
            Candidate::new(
                block,
                self.blueprint,
                self.best.tuned(|tuning| tuning.time_block = block),
            )
        };
        self.decide("time block", [present].into_iter().chain(others).map(with).collect())
    }

    /// The winner of many trials is flattered by luck, so fresh ones measure the gain.
    fn confirm(&mut self) -> Result<()> {
        if !self.has_changed {
            self.say("Nothing is surely faster than the settings that it started from.".into());
            return Ok(());
        }
        let entries = [("untuned", self.untuned), ("tuned", self.best)]
            .map(|(name, setup)| Candidate::new(name, self.blueprint, setup));
        let series = self.hold("all together", entries.into())?;
        if let [untuned, tuned] = &series.entries[..] {
            let comparison = tuned.against(untuned);
            let is_undone = comparison.outcome() == Ranking::Slower;
            if is_undone {
                self.take(untuned);
            }
            let end = if is_undone { ", so those stay" } else { "" };
            self.say(format!(
                "In fresh runs the tuned set {}{end}.",
                comparison.in_words("the untuned settings")
            ));
        }
        Ok(())
    }

    /// The first entry is the present choice.
    fn decide(&mut self, setting: &str, entries: Vec<Candidate<'s>>) -> Result<()> {
        if let ([only], Some(_)) = (&entries[..], self.decomposition) {
            self.say(format!("{setting}: `{}` is the only choice.", only.name));
            return Ok(());
        }
        let series = self.hold(setting, entries)?;
        let (first, others) = series.entries.split_first().expect("the first has run");
        let with_outcome =
            |outcome| others.iter().filter(move |entry| entry.against(first).outcome() == outcome);
        let winner = with_outcome(Ranking::Faster)
            .min_by(|one, other| one.against(first).median.total_cmp(&other.against(first).median));
        let best = winner.unwrap_or(first);
        let ties = series.entries.iter().filter(|entry| {
            entry.name != best.name && entry.against(best).outcome() == Ranking::Tie
        });
        let ties: Vec<_> = ties.collect();
        let ends = ties.iter().flat_map(|entry| entry.against(best).interval);
        let blur = 100.0 * ends.map(|ratio| (ratio - 1.0).abs()).fold(0.0, f64::max);
        let ties: Vec<_> = ties.iter().map(|entry| format!("`{}`", entry.name)).collect();
        let decision = match winner {
            Some(winner) => format!(
                "`{}` {}",
                winner.name,
                winner.against(first).in_words(&format!("`{}`", first.name))
            ),
            None if others.is_empty() => format!("`{}` is the only choice", first.name),
            None if ties.is_empty() => format!("`{}` stays, and beats all others", first.name),
            None => format!("`{}` stays", first.name),
        };
        let ties = if ties.is_empty() {
            String::new()
        } else {
            format!("; it ties with {}, to within {blur:.0}%", ties.join(", "))
        };
        self.say(format!("{setting}: {decision}{ties}."));
        series
            .one_sided_verdict()
            .into_iter()
            .for_each(|verdict| self.say(format!("{setting}: {verdict}.")));
        series.notes(setting).into_iter().for_each(|note| self.say(note));
        if self.decomposition.is_none() {
            self.untuned = first.setup;
        }
        self.has_changed |= winner.is_some();
        self.take(best);
        Ok(())
    }

    /// Times the entries, some of them further if that could break a tie, and records them.
    fn hold(&mut self, setting: &str, entries: Vec<Candidate<'s>>) -> Result<TrialSeries<'s>> {
        let (lab, start, first_name) = (self.lab, Instant::now(), entries[0].name.clone());
        let rounds = if entries.len() == 1 { 1 } else { Comparison::FEWEST_ROUNDS };
        let mut series = TrialSeries::run(lab, entries, rounds)?;
        let is_open: Vec<_> = series
            .entries
            .iter()
            .map(|entry| entry.against(&series.entries[0]).is_open())
            .collect();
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
            let ratios = comparison.map_or([None; 3], |comparison| {
                [comparison.median, comparison.interval[0], comparison.interval[1]].map(Some)
            });
            let verdict =
                comparison.map(|comparison| format!("{:?}", comparison.outcome()).to_lowercase());
            let first = [setting.into(), entry.name.as_str().into(), entry.milliseconds().into()];
            self.sheet.add(
                first
                    .into_iter()
                    .chain(ratios.map(TableCell::from))
                    .chain([entry.trials.len().into(), verdict.into()]),
            );
        }
        self.finding.panels.push(
            Panel::bars("million updates/s", series.entries.iter().map(Candidate::bar).collect())
                .headed(setting),
        );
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
