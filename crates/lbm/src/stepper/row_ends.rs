//! The exchange between ranks that share the same rows, for some of those rows at a time.
//!
//! It moves the slots that the ordinary exchange would. After a local step, a cell sends its own
//! slots to its neighbour's ghosts. After a streaming step, it sends back the ghosts that it has used.

use haloflux_core::comm::Comm;
use haloflux_core::exchange::{Exchange, Plan, Segment, Selection, Stage, StorageLayout};
use haloflux_core::grid::{Grid, Index, Region};
use haloflux_core::simd::Real;
use haloflux_core::{Result, Timings, timed};

use crate::boundary::SlotFinder;
use crate::model::streaming::Parity;
use crate::model::{ByRow, FLUID, StencilKind};
use crate::storage::{RankSetup, is_in_rows};

/// The links across one end of the rows. Each has its slot in a step of either [`Parity`].
struct EndLinks {
    /// By the row and the velocity of this rank's cell, which is the order in which it sends.
    sent: ByRow<[usize; 2]>,
    /// By those of the other rank's cell.
    received: ByRow<[usize; 2]>,
}

/// The links across the low and the high end of a chunk's rows.
pub(crate) struct RowEndLinks {
    ends: [EndLinks; 2],
    chunk: Region,
}

impl RowEndLinks {
    pub fn new(setup: RankSetup, slot: SlotFinder) -> Self {
        let chunk = setup.grid.chunk().cells;
        let ends = [chunk.lo[0], chunk.hi[0] - 1].into_iter().zip([-1, 1]).map(|(x, outwards)| {
            let mut end = EndLinks { sent: ByRow::new(chunk), received: ByRow::new(chunk) };
            let is_beyond = |other: Index| other[0] == x + outwards && is_in_rows(chunk, other);
            let slots = |q, cell| [slot(Parity::Local, q, cell), slot(Parity::Streaming, q, cell)];
            for cell @ [_, y, z] in chunk.with_range(0, x..x + 1).indices() {
                for q in 1..setup.problem.stencil.velocities().len() {
                    if open_link(setup, cell, q).is_some_and(|(other, _)| is_beyond(other)) {
                        end.sent.push(cell, slots(q, cell));
                    }
                    let ghost = [x + outwards, y, z];
                    let is_own = |&(own, _): &(Index, usize)| own[0] == x && is_in_rows(chunk, own);
                    if let Some((own, back)) = open_link(setup, ghost, q).filter(is_own) {
                        end.received.push(cell, slots(back, own));
                    }
                }
            }
            end
        });
        let ends = Vec::from_iter(ends).try_into().ok().expect("a row has two ends");
        Self { ends, chunk }
    }

    /// Calls `visit` with the links of some boxes of rows, a few at a time.
    fn for_each(
        &self,
        list: &ByRow<[usize; 2]>,
        boxes: &[Region],
        mut visit: impl FnMut(&[[usize; 2]]),
    ) {
        for rows in boxes.iter().filter(|rows| !rows.is_empty()) {
            for z in rows.range(2) {
                let first = self.chunk.row_number([rows.lo[0], rows.lo[1], z]);
                visit(list.of_rows(first..first + rows.shape()[1]));
            }
        }
    }
}

/// The other end of the link along which `q` comes to `cell`, if it is open.
fn open_link(setup: RankSetup, cell: Index, q: usize) -> Option<(Index, usize)> {
    let mirrors = &setup.problem.mirrors;
    let end @ (other, _) = mirrors.reflected_end(cell, q, mirrors.reflected_axes(cell, q));
    let is_fluid =
        |cell| setup.solid.layout().stored().contains(cell) && setup.solid[cell] == FLUID;
    (is_fluid(cell) && is_fluid(other) && !setup.cuts.is_cut(cell, q)).then_some(end)
}

/// The plan for the ends of so many `rows`, and the length of each of its four messages: those to
/// the low and the high neighbour, and then those from them.
pub(crate) fn row_end_plan(
    grid: &Grid,
    stencil: StencilKind,
    rows: usize,
) -> Result<(Plan, usize)> {
    let len = rows * stencil.velocities().iter().filter(|velocity| velocity[0] == 1).count();
    let ([x, y, z], parts) = (grid.chunk().place, grid.decomposition().parts()[0]);
    let neighbour = |end: usize| {
        let has_one = grid.domain().is_periodic(0) || x != [0, parts - 1][end];
        (has_one && len > 0)
            .then(|| grid.decomposition().rank_at([(x + [parts - 1, 1][end]) % parts, y, z]))
    };
    let message = |nth: usize| Segment {
        slot: 0,
        selection: Selection::contiguous(nth * len..(nth + 1) * len),
    };
    let mut stage = Stage::default();
    for end in 0..2 {
        neighbour(end).into_iter().for_each(|peer| stage.add_send(peer, message(end)));
        // One rank may be both neighbours. What it sends downwards arrives from above.
        neighbour(1 - end).into_iter().for_each(|peer| stage.add_receive(peer, message(3 - end)));
    }
    Ok((Plan::new(vec![stage], [StorageLayout::Flat(4 * len)])?, len))
}

/// Messages of a fixed length, which the links of some rows fill from the start.
pub(crate) struct RowEndExchange<T> {
    exchange: Exchange<T>,
    messages: Vec<T>,
    len: usize,
    packing: Timings,
}

impl<T: Real> RowEndExchange<T> {
    /// Collective. For at most so many `rows` at once, as the neighbours along x also say.
    pub fn new(comm: &dyn Comm, grid: &Grid, stencil: StencilKind, rows: usize) -> Result<Self> {
        let (plan, len) = comm.agree(row_end_plan(grid, stencil, rows))?;
        let messages = vec![T::default(); 4 * len];
        Ok(Self {
            exchange: Exchange::new(comm, plan)?,
            messages,
            len,
            packing: Timings::default(),
        })
    }

    /// Collective. For some `boxes` of rows that have just made a step of this parity.
    pub fn run(
        &mut self,
        links: &RowEndLinks,
        boxes: &[Region],
        made: Parity,
        populations: &mut [T],
    ) -> Result<()> {
        let Self { exchange, messages, len, packing } = self;
        timed(&mut packing.pack, || {
            for (nth, end) in links.ends.iter().enumerate() {
                let mut rest = &mut messages[nth * *len..][..*len];
                links.for_each(&end.sent, boxes, |slots| {
                    let values = rest.split_off_mut(..slots.len()).expect("the message has room");
                    values
                        .iter_mut()
                        .zip(slots)
                        .for_each(|(value, slots)| *value = populations[slots[made as usize]]);
                });
            }
        });
        exchange.run([&mut messages[..]])?;
        timed(&mut packing.pack, || {
            for (nth, end) in links.ends.iter().enumerate() {
                let mut rest = &messages[(2 + nth) * *len..][..*len];
                links.for_each(&end.received, boxes, |slots| {
                    let values = rest.split_off(..slots.len()).expect("the message has room");
                    values.iter().zip(slots).for_each(|(&value, slots)| {
                        populations[slots[made.other() as usize]] = value
                    });
                });
            }
        });
        Ok(())
    }

    pub fn timings(&self) -> Timings {
        self.exchange.timings() + self.packing
    }
}
