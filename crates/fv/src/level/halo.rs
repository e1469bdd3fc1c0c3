//! Loops that write rows of a level, and bring their ghosts and periodic images up to date.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice_mut};
use haloflux_core::exchange::IndexLists;
use haloflux_core::simd::{Four, LANES};
use haloflux_core::{Result, Timings};
use haloflux_mesh::{Image, Motion};
use haloflux_numerics::parts::Gather;
use haloflux_run::Context;

use crate::discretisation::Discretisation;
use crate::lanes::NodeRow;
use crate::part::PartBatches;

/// The values in a row.
pub(crate) const ROW_VALUES: usize = size_of::<NodeRow>() / size_of::<f64>();

/// Turns a node's values, in fours, to the axes of one of its periodic images.
pub(super) type Turn = fn(&Discretisation, &Motion, &mut [Four]);

pub(super) struct RowGather {
    gather: Gather<f64>,
    /// The last slots. Their sources are slots too.
    images: Arc<[Image]>,
    fours: usize,
    turn: (Turn, Discretisation),
}

impl RowGather {
    /// Collective. For arrays with so many `values` at each node.
    pub fn new(
        context: &Context,
        (lists, images): (&IndexLists, &Arc<[Image]>),
        parts: &[PartBatches],
        values: usize,
        turn: (Turn, Discretisation),
    ) -> Result<Self> {
        let gather = Gather::new(context, lists, parts.iter().map(PartBatches::len), values)?;
        Ok(Self { gather, images: images.clone(), fours: values / LANES, turn })
    }

    /// Collective; blocks. Calls `work` with a thread's number, a part's, and that part's rows.
    pub fn fill<T: Pod>(
        &mut self,
        rows: &mut [T],
        work: &(dyn Fn(usize, usize, &mut [T]) + Sync),
    ) -> Result<()> {
        let (all, fours) = (cast_slice_mut::<T, Four>(rows), self.fours);
        let (sources, images) = all.split_at_mut(all.len() - fours * self.images.len());
        self.gather.write(cast_slice_mut(sources), |thread, part, values| {
            work(thread, part, cast_slice_mut(values))
        })?;
        for (own, image) in images.chunks_exact_mut(fours).zip(&*self.images) {
            own.copy_from_slice(&sources[fours * image.source..][..fours]);
            if image.motion.turns() {
                (self.turn.0)(&self.turn.1, &image.motion, own);
            }
        }
        Ok(())
    }

    pub fn timings(&self) -> Timings {
        self.gather.timings()
    }
}

/// A state starts with its velocity.
pub(super) fn turn_state(_: &Discretisation, motion: &Motion, row: &mut [Four]) {
    row[0] = motion.turned_four(row[0]);
}

/// Each four of the derived rows starts with a vector, but the last of JST's. The velocity's three gradients are a tensor, and
/// their last values are the temperature's gradient.
pub(super) fn turn_derived(scheme: &Discretisation, motion: &Motion, rows: &mut [Four]) {
    let vectors = rows.len() - usize::from(scheme.has_smoothness());
    rows[..vectors].iter_mut().for_each(|own| *own = motion.turned_four(*own));
    for column in (0..LANES).filter(|_| scheme.has_gradients()) {
        let turned = motion.turned([0, 1, 2].map(|row| rows[row].0[column]));
        rows.iter_mut().zip(turned).for_each(|(row, value)| row.0[column] = value);
    }
}
