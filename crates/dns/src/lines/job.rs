//! What is done to whole lines, and which fields that takes.

use haloflux_core::grid::Index;
use haloflux_core::transpose::{Arrival, Rows};

use crate::scratch::{Ahead, Point, WIDTH};

/// Work that needs whole lines along one axis. It sees a bundle of them at a time.
pub(crate) trait LineJob: Sync {
    /// Works on some points as soon as they are read.
    fn prepare(&self, _points: &mut [Point]) {}

    /// Works on the whole bundle, whose first point is at [`GHOSTS`](crate::scratch::GHOSTS).
    fn solve(&self, line: &mut [Point], lines: Lines, ahead: &mut Ahead);

    /// Works on the points from `first` on, just before they are written.
    fn combine(&self, _first: usize, _points: &mut [Point]) {}
}

/// Where the lines of a bundle lie in the grid.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a> {
    pub(super) layout: &'a Rows,
    pub(super) axis: usize,
    /// The bundle's number in the box.
    pub(super) number: usize,
}

impl Lines<'_> {
    /// The first point of the line in each lane. Lanes that are padding come last, and are left out.
    pub fn starts(self) -> impl Iterator<Item = Index> {
        let (region, across) = (self.layout.region(), self.layout.pitch() / WIDTH);
        (0..WIDTH).map_while(move |lane| {
            if self.axis == 0 {
                let row = WIDTH * self.number + lane;
                return (row < region.row_count()).then(|| region.row(row).lo);
            }
            let mut start = region.lo;
            start[0] += (self.number % across * WIDTH + lane) as i64;
            start[3 - self.axis] += (self.number / across) as i64;
            region.contains(start).then_some(start)
        })
    }
}

/// Which fields a job reads and writes, and in which slots.
#[derive(Clone, Debug, Default)]
pub(crate) struct SlotMap {
    pub reads: Vec<usize>,
    pub(crate) read_slots: Vec<usize>,
    pub writes: Vec<(usize, Arrival)>,
    pub(crate) write_slots: Vec<usize>,
}

impl SlotMap {
    pub fn read(&mut self, field: usize, slot: usize) {
        self.reads.push(field);
        self.read_slots.push(slot);
    }

    pub fn write(&mut self, slot: usize, field: usize, arrival: Arrival) {
        self.writes.push((field, arrival));
        self.write_slots.push(slot);
    }

    /// This route in a transposed piece, which has only these fields.
    pub(crate) fn away(&self) -> Self {
        let writes = (0..self.writes.len()).map(|field| (field, Arrival::Replace)).collect();
        Self { reads: (0..self.reads.len()).collect(), writes, ..self.clone() }
    }
}
