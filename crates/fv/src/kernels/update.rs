//! New states from changes.

use haloflux_core::simd::{Kernel, LANES, Simd, SimdBase};

use super::PartView;
use crate::lanes::{NodeRow, NodeSlots};
use crate::part::PartBatches;
use crate::physics::{Gas, NodeGas, Primitive, Wave};

/// Density and pressure change by at most this share at once, and the velocity by this share of
/// the speed of sound. That keeps them positive while the first shocks form.
const LARGEST_CHANGE: f64 = 0.2;

/// A stage of Runge-Kutta: the state at the start of the step, and a share of the changes.
pub(crate) struct ExplicitStage<'a> {
    pub view: PartView<'a>,
    /// Of the whole level.
    pub start: &'a [NodeRow],
    pub share: f64,
    pub changes: &'a [NodeRow],
    /// The part's own rows.
    pub next: &'a mut [NodeRow],
}

impl Kernel for ExplicitStage<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let gas = &self.view.scheme.gas;
        for (nth, rows) in self.next.chunks_exact_mut(LANES).enumerate() {
            let slots = self.view.part.slots(nth);
            let wave = Wave::gather(simd, NodeSlots::from(LANES * nth).pick(self.changes));
            let change = self.view.node(simd, slots).primitive_of(gas, wave * self.share);
            let start = NodeGas::gather(simd, slots.pick(self.start));
            NodeGas::of(gas, changed(gas, &start, change)).scatter(rows);
        }
    }
}

/// Works out the rest of each row from its primitives, and stops the gas on no-slip walls.
pub(crate) struct Complete<'a> {
    pub gas: &'a Gas,
    pub part: &'a PartBatches,
    /// Changes of the primitives, which are made first. The rows must then be whole already.
    pub changes: Option<&'a [NodeRow]>,
    pub rows: &'a mut [NodeRow],
}

impl Kernel for Complete<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for (nth, batch) in self.part.batches.iter().enumerate() {
            let slots = NodeSlots::from(LANES * nth);
            let old = NodeGas::gather(simd, slots.pick(self.rows));
            let mut new = match self.changes {
                Some(changes) => {
                    changed(self.gas, &old, NodeGas::gather(simd, slots.pick(changes)).primitive())
                }
                None => old.primitive(),
            };
            new.velocity = new.velocity * batch.mobility.load(simd);
            NodeGas::of(self.gas, new).scatter(&mut self.rows[LANES * nth..]);
        }
    }
}

#[inline(always)]
fn changed<S: Simd>(gas: &Gas, node: &NodeGas<S>, change: Primitive<S>) -> Primitive<S> {
    let size =
        (change.density.abs() / node.density).max(change.pressure.abs() / node.stiffness(gas));
    let size = size.max(change.velocity.length() / node.sound).max(LARGEST_CHANGE);
    node.primitive() + change * (LARGEST_CHANGE / size)
}
