//! Where in-process ranks make a collective call. Each rank adds its own share to one common state,
//! so its cost does not depend on how many others there are.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use super::exchanger::Rank;
use crate::lock::locked;

type MeetingState = Arc<dyn Any + Send + Sync>;

/// A meeting's common state, or two ranks that came to it with different calls.
pub(super) type MeetingResult<S> = Result<Arc<S>, [Rank; 2]>;

/// The meetings of one group, which are numbered from zero.
pub(super) struct Meetings {
    size: u64,
    /// The meetings that are over times the size, plus the lowest rank that the next one lacks.
    progress: AtomicU64,
    table: Mutex<MeetingTable>,
}

#[derive(Default)]
struct MeetingTable {
    /// For each rank, the meetings that it has come to.
    attended: Vec<u64>,
    /// The first rank to come to the open meeting, and what the ranks have brought.
    open: Option<(Rank, MeetingState)>,
    clash: Option<[Rank; 2]>,
    /// The last meeting's result. The next cannot end before every rank has read it.
    result: Option<Result<MeetingState, [Rank; 2]>>,
    unread: u64,
}

impl Meetings {
    pub fn new(size: usize) -> Self {
        let table = MeetingTable { attended: vec![0; size], ..MeetingTable::default() };
        Self { size: size as u64, progress: AtomicU64::new(0), table: Mutex::new(table) }
    }

    /// Brings `rank` to the open meeting. The first to come makes the state with `start`. Each then
    /// adds its share with `add`, which returns false if the state is that of another call.
    pub fn attend<S: Any + Send + Sync>(
        &self,
        rank: Rank,
        start: impl FnOnce() -> S,
        add: impl FnOnce(&mut S) -> bool,
    ) {
        let table = &mut *locked(&self.table);
        let (first, state) = table.open.get_or_insert_with(|| (rank, Arc::new(start())));
        if !Arc::get_mut(state).and_then(|state| state.downcast_mut()).is_some_and(add) {
            table.clash.get_or_insert([rank.min(*first), rank.max(*first)]);
        }
        table.attended[rank] += 1;
        let mut progress = self.progress.load(Ordering::Relaxed);
        let meeting = progress / self.size;
        while progress / self.size == meeting
            && table.attended[(progress % self.size) as usize] > meeting
        {
            progress += 1;
        }
        if progress / self.size > meeting {
            let state = table.open.take().map(|(_, state)| state);
            table.result = table.clash.take().map(Err).or(state.map(Ok));
            table.unread = self.size;
        }
        self.progress.store(progress, Ordering::Release);
    }

    /// The lowest rank that has not come to `meeting`, which this rank has attended.
    pub fn missing(&self, meeting: u64) -> Option<Rank> {
        let progress = self.progress.load(Ordering::Acquire);
        (progress / self.size == meeting).then_some((progress % self.size) as Rank)
    }

    /// Each rank calls it once, when nobody is missing. The last one frees the table's copy.
    pub fn outcome<S: Any + Send + Sync>(&self) -> MeetingResult<S> {
        let mut table = locked(&self.table);
        table.unread -= 1;
        let result = if table.unread == 0 { table.result.take() } else { table.result.clone() };
        let state = result.expect("the meeting is over")?;
        Ok(state.downcast().expect("a state of another type is a clash"))
    }
}
