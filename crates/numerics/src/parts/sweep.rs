//! Loops over parts, on all threads, that hide an exchange.

use std::ops::Range;

use bytemuck::Pod;
use haloflux_core::exchange::{Exchange, IndexLists, Plan};
use haloflux_core::sorting::sort_by_key;
use haloflux_core::team::Team;
use haloflux_core::tuning::{Executor, Overlap};
use haloflux_core::{Result, Timings};

/// Lends each part its own stretch of an array. The parts that other ranks read come first, and
/// their values travel while the rest are computed.
#[derive(Clone)]
pub struct Sweep {
    team: Team,
    /// They do not overlap.
    stretches: Vec<Range<usize>>,
    /// Each part once.
    order: Vec<usize>,
    /// How many of them come before the exchange begins.
    early: usize,
}

impl Sweep {
    /// For parts of these lengths, which follow one another from the start of the arrays that
    /// `gather` brings up to date.
    pub fn new<'a>(
        on: impl Into<Executor<'a>>,
        lengths: impl IntoIterator<Item = usize>,
        gather: &Plan,
    ) -> Self {
        let (on, stretches) = (on.into(), super::stretches(lengths));
        let mut is_late = vec![on.tuning.overlap == Overlap::On; stretches.len()];
        let routes = gather.stages().iter().flat_map(|stage| stage.routes());
        for sent in routes.flat_map(|(_, route)| &route.send).flat_map(|s| s.selection.offsets()) {
            is_late[stretches.partition_point(|stretch| stretch.end <= sent)] = false;
        }
        let mut order = Vec::from_iter(0..stretches.len());
        sort_by_key(&mut order, |&part| is_late[part]);
        let early = is_late.iter().filter(|&&is_late| !is_late).count();
        Self { team: on.team, stretches, order, early }
    }

    /// Collective; blocks. Calls `work` with a thread's number, a part's number, and that part's `values`,
    /// while `exchange` brings their ghosts up to date.
    pub fn exchanging<T: Pod + Send>(
        &self,
        exchange: &mut Exchange<T>,
        values: &mut [T],
        work: impl Fn(usize, usize, &mut [T]) + Sync,
    ) -> Result<()> {
        let (early, late) = self.order.split_at(self.early);
        self.over(early, values, &work, &mut || {});
        let mut flight = exchange.begin([values])?;
        flight.overlap(|[values], poll| self.over(late, values, &work, poll))?;
        flight.finish()
    }

    fn over<T: Send>(
        &self,
        parts: &[usize],
        values: &mut [T],
        work: &(dyn Fn(usize, usize, &mut [T]) + Sync),
        between: &mut dyn FnMut(),
    ) {
        if parts.is_empty() {
            return;
        }
        assert!(self.stretches.last().is_some_and(|last| last.end <= values.len()));
        let start = std::sync::atomic::AtomicPtr::new(values.as_mut_ptr());
        let task = |thread, nth: usize| {
            let stretch = &self.stretches[parts[nth]];
            let start = start.load(std::sync::atomic::Ordering::Relaxed);
            // SAFETY: the stretches are disjoint and within `values`, which is borrowed until the
            // loop has ended, and the team runs each task once.
            let own =
                unsafe { std::slice::from_raw_parts_mut(start.add(stretch.start), stretch.len()) };
            work(thread, parts[nth], own);
        };
        self.team.for_each_with_thread(parts.len(), task, between);
    }
}

/// A [`Sweep`] with the exchange that brings the ghosts of its array up to date.
pub struct Gather<T> {
    sweep: Sweep,
    exchange: Exchange<T>,
}

impl<T: Pod + Send> Gather<T> {
    /// Collective. For parts of so many nodes, in arrays with `width` values at each node.
    pub fn new<'a>(
        on: impl Into<Executor<'a>>,
        lists: &IndexLists,
        part_nodes: impl Iterator<Item = usize>,
        width: usize,
    ) -> Result<Self> {
        let (on, plan) = (on.into(), lists.gather(width));
        let sweep = Sweep::new(&on, part_nodes.map(|nodes| nodes * width), &plan);
        Ok(Self { sweep, exchange: Exchange::new(on.comm, plan)? })
    }

    /// Collective; blocks. Brings the ghosts up to date.
    pub fn run(&mut self, values: &mut [T]) -> Result<()> {
        self.exchange.run([values])
    }

    /// Collective; blocks. Calls `work` with a thread's number, a part's number and that part's values,
    /// and overlaps it with the exchange of the ghosts.
    pub fn write(
        &mut self,
        values: &mut [T],
        work: impl Fn(usize, usize, &mut [T]) + Sync,
    ) -> Result<()> {
        self.sweep.exchanging(&mut self.exchange, values, work)
    }

    /// The time spent packing and waiting so far.
    pub fn timings(&self) -> Timings {
        self.exchange.timings()
    }
}
