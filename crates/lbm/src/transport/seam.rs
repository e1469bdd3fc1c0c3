//! Passes heat and tracers between a patch and its parent, and conserves them (Berger and Colella, 1989).
//!
//! The patch makes one update in each step of its parent, against the parent's present values. The parent makes one in every second
//! step, and takes up what has crossed since its last.

use haloflux_core::comm::{Comm, ask};
use haloflux_core::exchange::{Exchange, IndexLists};
use haloflux_core::grid::{BoxSide, Domain, Field, Index};
use haloflux_core::sorting::sort_by_key;
use haloflux_core::{Result, Timings};

use super::arrays::step_to;
use super::patch::Transport;
use super::rim::{Rim, RimFace, given_width};
use crate::boundary::Note;
use crate::model::ByRow;
use crate::model::stencil::upstream;

/// The parent's end of one face of the patch.
struct Port {
    at: usize,
    axis: usize,
    /// From the cell to its neighbours along each axis of the interface, on the face's side and on the other, or 0 where none is open.
    beside: [[isize; 2]; 2],
}

pub(crate) struct Seam {
    ports: Vec<Port>,
    /// The records of this rank's ports and then those of its rim: on the way to the patch, and back.
    records: [Vec<f64>; 2],
    exchanges: [Exchange<f64>; 2],
}

/// [`Seam::send`] or [`Seam::receive`].
pub(crate) type SeamPassing = fn(&mut Seam, &mut Transport, &mut Transport) -> Result<()>;

const SIDES: u64 = BoxSide::ALL.len() as u64;

/// The cell beyond a `side` of one on a patch's rim, and the parent's cell that covers it.
pub(super) fn beyond_rim(fine: &Domain, cell: Index, side: BoxSide) -> [Index; 2] {
    let beyond = fine.wrap(upstream(cell, side.opposite().outwards())).unwrap_or_default();
    [beyond, [0, 1, 2].map(|axis| beyond[axis] / fine.ratios(2)[axis])]
}

impl Seam {
    /// Collective. Gives the `patch` its rim, from the faces that it has `found`. The `parent` has these `open` faces.
    pub fn new(
        comm: &dyn Comm,
        (parent, open): (&mut Transport, &Field<u8>),
        (patch, found): (&mut Transport, &[(Index, BoxSide, u8)]),
    ) -> Result<Self> {
        let (fine, coarse) = (patch.problem.domain, parent.problem.domain);
        let ends = |id: u64| {
            let side = BoxSide::ALL[(id % SIDES) as usize];
            let [beyond, cell] = beyond_rim(&fine, fine.index_of(id / SIDES), side);
            (beyond, side, cell)
        };
        let ids = Vec::from_iter(
            found.iter().map(|&(cell, side, _)| fine.id(cell) * SIDES + side.number() as u64),
        );
        let (split, mut served) = (parent.values.grid().decomposition(), Vec::new());
        let media = ask(comm, &ids, &|&id| split.owner(ends(id).2).unwrap_or(0), &mut |all| {
            let media = Vec::from_iter(all.iter().map(|&id| parent.medium_at(ends(id).2)));
            served.extend(all.iter().zip(&media).filter(|own| own.1.is_some()).map(|own| *own.0));
            Ok(media.into_iter().map(|medium| medium.map_or(-1, i16::from)).collect())
        })?;
        sort_by_key(&mut served, |&id| (coarse.id(ends(id).2), id));

        let (layout, mut faces, mut wanted) =
            (*patch.values.layout(), ByRow::new(patch.cells()), Vec::new());
        for ((&(cell, side, medium), id), other) in
            found.iter().zip(ids).zip(media).filter(|own| own.1 >= 0)
        {
            let axis = side.axis().index();
            faces.push(
                cell,
                RimFace {
                    at: layout.offset(0, cell),
                    axis,
                    inwards: side.inwards()[axis],
                    media: [medium, other as u8],
                },
            );
            wanted.push(id);
        }
        let widths = [given_width(patch.arrays), 1 + patch.arrays.scalars];
        let entered = (0..wanted.len() * widths[1]).map(|_| Note::default()).collect();
        patch.rim = Rim { faces, given: vec![0.0; wanted.len() * widths[0]], entered };

        let layout = *parent.values.layout();
        let port = |&id: &u64| {
            let (beyond, side, cell) = ends(id);
            let step = |side: BoxSide| {
                isize::from(open[cell] >> side.number() & 1)
                    * step_to(layout.strides(), side.outwards())
            };
            let towards = |axis: usize| {
                [0, 1].map(|other| step(BoxSide::at(axis, (beyond[axis] + other) as usize % 2)))
            };
            Port {
                at: layout.offset(0, cell),
                axis: side.axis().index(),
                beside: side.tangents().map(towards),
            }
        };
        let (ports, lists) =
            (served.iter().map(port).collect(), IndexLists::new(comm, &served, &wanted)?);
        parent.add_ports(served.iter().map(|&id| ends(id).2));
        Ok(Self {
            ports,
            records: widths.map(|width| vec![0.0; (served.len() + wanted.len()) * width]),
            exchanges: [
                Exchange::new(comm, lists.gather(widths[0]).beside_fields())?,
                Exchange::new(comm, lists.gather(widths[1]).reversed().beside_fields())?,
            ],
        })
    }

    /// Collective. Follows a step of the `parent`.
    pub fn send(&mut self, parent: &mut Transport, patch: &mut Transport) -> Result<()> {
        let (arrays, records, width) =
            (parent.arrays, &mut self.records[0], given_width(parent.arrays));
        for (&Port { at, axis, beside }, record) in self.ports.iter().zip(records.chunks_mut(width))
        {
            (record[0], record[1]) =
                (parent.array(axis)[at], parent.array(arrays.potential(parent.turn()))[at]);
            for (scalar, given) in record[2..].chunks_mut(2).enumerate() {
                let values = parent.array(arrays.values(scalar, parent.turn()));
                let [one, other] = beside.map(|steps| {
                    // The lesser slope, and none at a peak, so that no cell is drawn beyond its neighbours.
                    let [near, far] =
                        steps.map(|step| values[at.wrapping_add_signed(step)] - values[at]);
                    near.min(-far).max(near.max(-far).min(0.0))
                });
                (given[0], given[1]) = (values[at], 0.25 * (one + other));
            }
        }
        self.exchanges[0].run([&mut *records])?;
        patch.rim.given.copy_from_slice(&records[self.ports.len() * width..]);
        Ok(())
    }

    /// Collective. Follows the `patch`'s two steps.
    pub fn receive(&mut self, parent: &mut Transport, patch: &mut Transport) -> Result<()> {
        let (arrays, records, width) =
            (parent.arrays, &mut self.records[1], 1 + parent.arrays.scalars);
        records[self.ports.len() * width..].copy_from_slice(Note::values(&mut patch.rim.entered));
        self.exchanges[1].run([&mut *records])?;
        let (stride, share) =
            (parent.values.layout().component_stride(), 1.0 / f64::from(1 << arrays.dimensions));
        let values = parent.values.values_mut();
        for (port, record) in self.ports.iter().zip(records.chunks(width)) {
            record.iter().enumerate().for_each(|(nth, left)| {
                values[arrays.received(nth) * stride + port.at] -= share * left
            });
        }
        Ok(())
    }

    pub fn timings(&self) -> Timings {
        self.exchanges[0].timings() + self.exchanges[1].timings()
    }
}
