//! A parent's ports to a patch, in runs. Along most of an interface each port is the last one, moved by a cell.

use std::ops::Range;

use super::threads::PORTS_PER_TASK;
use crate::boundary::Note;

/// Along an axis of the interface, the two ports whose difference gives the slope, and the factor for a quarter of a cell.
type Slope = ([u32; 2], f32);

pub(super) struct Port {
    pub entries: Range<usize>,
    /// Whether the patch covers the far end of its link, so that all that comes back is from there.
    pub is_covered: bool,
    pub slopes: [Slope; 2],
}

/// What one child sends and gets back.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    /// Among those of the [`Rim`](crate::boundary::Rim).
    pub place: u32,
    /// How many quarters of a coarse cell lie between its link and its port's, along the axes of the slopes.
    pub offsets: [i8; 2],
    /// The stride from the entry's place to that of the next port's entry.
    pub stride: u16,
}

struct PortRun {
    ports: Range<u32>,
    entries: Range<u32>,
    is_covered: bool,
    slopes: [Slope; 2],
}

/// No run reaches from one task's ports into the next one's.
pub(super) struct PortRuns {
    runs: Vec<PortRun>,
    entries: Vec<Entry>,
    /// The children of a cell: 4 or 8.
    children: f64,
}

impl Entry {
    #[inline]
    fn place(&self, nth: usize) -> usize {
        self.place as usize + nth * usize::from(self.stride)
    }
}

impl PortRuns {
    pub fn new(ports: &[Port], entries: &[Entry], children: usize) -> Self {
        let mut all = Self { runs: Vec::new(), entries: Vec::new(), children: children as f64 };
        for (nth, Port { entries: own, is_covered, slopes }) in (0..).zip(ports) {
            let (own, first) = (&entries[own.clone()], all.entries.len() as u32);
            if (nth as usize).is_multiple_of(PORTS_PER_TASK)
                || !all.lengthen(&ports[nth as usize], own)
            {
                all.entries.extend(own);
                let entries = first..all.entries.len() as u32;
                all.runs.push(PortRun {
                    ports: nth..nth + 1,
                    entries,
                    is_covered: *is_covered,
                    slopes: *slopes,
                });
            }
        }
        all
    }

    /// Adds the next `port` with its `own` entries to the last run, if it fits. The second port of a run sets the strides.
    fn lengthen(&mut self, port: &Port, own: &[Entry]) -> bool {
        let run = self.runs.last_mut().expect("the first port starts a run");
        let (len, entries) = (run.ports.len(), &mut self.entries[run.entries.start as usize..]);
        let stride = |first: &Entry, next: &Entry| next.place.wrapping_sub(first.place) as u16;
        let follows = |(first, next): (&Entry, &Entry)| {
            let stride = if len == 1 { stride(first, next) } else { first.stride };
            first.offsets == next.offsets
                && Entry { stride, ..*first }.place(len) == next.place as usize
        };
        let slopes = run.slopes.map(|(ends, factor)| (ends.map(|end| end + len as u32), factor));
        let fits = (run.is_covered, slopes, entries.len())
            == (port.is_covered, port.slopes, own.len())
            && entries.iter().zip(own).all(follows);
        if fits && len == 1 {
            entries
                .iter_mut()
                .zip(own)
                .for_each(|(first, next)| first.stride = stride(first, next));
        }
        run.ports.end += u32::from(fits);
        fits
    }

    pub fn tasks(&self) -> usize {
        self.runs.last().map_or(0, |last| (last.ports.end as usize).div_ceil(PORTS_PER_TASK))
    }

    fn of_task(&self, task: usize) -> impl Iterator<Item = (&PortRun, &[Entry])> {
        let [start, end] = [task, task + 1].map(|task| {
            self.runs.partition_point(|run| (run.ports.start as usize) < task * PORTS_PER_TASK)
        });
        let entries =
            |run: &PortRun| &self.entries[run.entries.start as usize..run.entries.end as usize];
        self.runs[start..end].iter().map(move |run| (run, entries(run)))
    }

    /// Spreads what the ports of a `task` have `sent` over their entries among the `values`.
    pub fn spread(&self, task: usize, sent: &[f64], values: &[Note]) {
        for (run, entries) in self.of_task(task) {
            for (nth, &value) in
                sent[run.ports.start as usize..run.ports.end as usize].iter().enumerate()
            {
                let [along, across] = run.slopes.map(|([low, high], factor)| {
                    f64::from(factor) * (sent[high as usize + nth] - sent[low as usize + nth])
                });
                for entry in entries {
                    let [a, b] = entry.offsets.map(f64::from);
                    values[entry.place(nth)].set(value + (along * a + across * b));
                }
            }
        }
    }

    /// Replaces what is `coming` to each port of a `task` by the mean of its entries. What it has `sent` becomes the mass that both levels have gained by it.
    pub fn average(&self, task: usize, values: &[f64], coming: &mut [f64], sent: &[Note]) {
        let (mut ports, share) = (coming.iter_mut().zip(sent), self.children.recip());
        for (run, entries) in self.of_task(task) {
            let count = entries.len() as f64;
            // A child that has no entry keeps the parent's own population.
            let missing = if run.is_covered { 0.0 } else { (self.children - count).max(0.0) };
            let weight = (count + missing).recip();
            for (nth, (coming, sent)) in (0..run.ports.len()).zip(&mut ports) {
                let total: f64 = entries.iter().map(|entry| values[entry.place(nth)]).sum();
                let old = std::mem::replace(coming, weight * (total + missing * *coming));
                sent.set(*coming - old + share * (count * sent.get() - total));
            }
        }
    }
}
