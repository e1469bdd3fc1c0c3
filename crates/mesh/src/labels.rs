//! What a file calls its cells.

/// A list of numbers that mostly rise by one, kept as its runs.
#[derive(Clone, Default)]
pub(crate) struct Labels {
    /// The place and the label at which each run starts.
    runs: Vec<(usize, u64)>,
    count: usize,
}

impl Labels {
    pub fn push(&mut self, label: u64) {
        let next = |&(place, first): &(usize, u64)| first.wrapping_add((self.count - place) as u64);
        if self.runs.last().map(next) != Some(label) {
            self.runs.push((self.count, label));
        }
        self.count += 1;
    }

    pub fn get(&self, nth: usize) -> Option<u64> {
        let (place, first) =
            self.runs[self.runs.partition_point(|run| run.0 <= nth).checked_sub(1)?];
        Some(first.wrapping_add((nth - place) as u64))
    }

    pub fn without(&self, is_dropped: &[bool]) -> Self {
        let (mut kept, places) = (Self::default(), (0..self.count).filter(|&nth| !is_dropped[nth]));
        places.filter_map(|nth| self.get(nth)).for_each(|label| kept.push(label));
        kept
    }
}
