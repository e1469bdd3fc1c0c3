//! Which ghosts of a field still agree with their owners. Only debug builds keep track.

use std::sync::Arc;

use foldhash::HashSet;

use crate::exchange::{Delivered, IS_TRACKED};
use crate::geometry::{Index, Layout, Region};

/// Room for so many exchanges of one field, so that running them allocates nothing.
const USUAL_EXCHANGES: usize = 4;

/// What has reached the ghosts of one component since its owned values were last written.
#[derive(Debug)]
struct SinceWrite {
    /// A new field is zero everywhere, so its ghosts are right.
    has_been_written: bool,
    exchanges: Vec<Arc<Delivered>>,
    /// Ghosts that the program has set itself.
    set: HashSet<Index>,
}

/// One record for each component, or none if nothing is tracked.
#[derive(Debug, Default)]
pub(super) struct Freshness(Vec<SinceWrite>);

impl Freshness {
    pub fn new(components: usize) -> Self {
        let untouched = |_| SinceWrite {
            has_been_written: false,
            exchanges: Vec::with_capacity(USUAL_EXCHANGES),
            set: HashSet::default(),
        };
        Self((0..if IS_TRACKED { components } else { 0 }).map(untouched).collect())
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        IS_TRACKED && !self.0.is_empty()
    }

    pub fn note_write(&mut self, layout: &Layout, component: usize, region: Region) {
        let Some(record) = self.0.get_mut(component) else { return };
        if !region.intersect(&layout.owned()).is_empty() {
            record.start_anew();
        }
        if !layout.owned().covers(&region) {
            record.set.extend(region.minus(&layout.owned()).flat_map(|slab| slab.indices()));
        }
    }

    pub fn note_write_anywhere(&mut self) {
        self.0.iter_mut().for_each(SinceWrite::start_anew);
    }

    pub fn note_exchange(&mut self, delivered: &Arc<Delivered>) {
        for record in &mut self.0 {
            if delivered.reaches_owned {
                record.start_anew();
            } else if !record.exchanges.iter().any(|known| Arc::ptr_eq(known, delivered)) {
                record.exchanges.push(delivered.clone());
            }
        }
    }

    pub fn is_fresh(&self, layout: &Layout, component: usize, ghost: Index) -> bool {
        let (record, offset) = (&self.0[component], layout.offset(component, ghost));
        !record.has_been_written
            || record.set.contains(&ghost)
            || record.exchanges.iter().any(|exchange| exchange.contains(offset))
    }
}

impl SinceWrite {
    fn start_anew(&mut self) {
        self.has_been_written = true;
        self.exchanges.clear();
        self.set.clear();
    }
}
