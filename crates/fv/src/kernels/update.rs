//! New states from changes.

use haloflux_core::simd::{Kernel, LANES, Simd, SimdBase};

use super::Scene;
use crate::lanes::{Row, Slots};
use crate::part::Part;
use crate::physics::{Gas, Node, Primitive, Wave};

/// Density and pressure change by at most this share at once, and the velocity by this share of
/// the speed of sound. That keeps them positive while the first shocks form.
const LARGEST_CHANGE: f64 = 0.2;

/// A stage of Runge-Kutta: the state at the start of the step, and a share of the changes.
pub(crate) struct Update<'a> {
    pub scene: Scene<'a>,
    /// Of the whole level.
    pub start: &'a [Row],
    pub share: f64,
    pub changes: &'a [Row],
    /// The part's own rows.
    pub next: &'a mut [Row],
}

impl Kernel for Update<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for (nth, rows) in self.next.chunks_exact_mut(LANES).enumerate() {
            let slots = self.scene.part.slots(nth);
            let wave = Wave::gather(simd, Slots::from(LANES * nth).pick(self.changes));
            let change = self.scene.node(simd, slots).primitive_of(wave * self.share);
            let start = Node::gather(simd, slots.pick(self.start));
            Node::of(&self.scene.scheme.gas, changed(&start, change)).scatter(rows);
        }
    }
}

/// Works out the rest of each row from its primitives, and stops the gas on no-slip walls.
pub(crate) struct Complete<'a> {
    pub gas: &'a Gas,
    pub part: &'a Part,
    /// Changes of the primitives, which are made first. The rows must then be whole already.
    pub changes: Option<&'a [Row]>,
    pub rows: &'a mut [Row],
}

impl Kernel for Complete<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for (nth, batch) in self.part.batches.iter().enumerate() {
            let slots = Slots::from(LANES * nth);
            let old = Node::gather(simd, slots.pick(self.rows));
            let mut new = match self.changes {
                Some(changes) => changed(&old, Node::gather(simd, slots.pick(changes)).primitive()),
                None => old.primitive(),
            };
            new.velocity = new.velocity * batch.mobility.load(simd);
            Node::of(self.gas, new).scatter(&mut self.rows[LANES * nth..]);
        }
    }
}

#[inline(always)]
fn changed<S: Simd>(node: &Node<S>, change: Primitive<S>) -> Primitive<S> {
    let size = (change.density.abs() / node.density).max(change.pressure.abs() / node.pressure);
    let size = size.max(change.velocity.length() / node.sound).max(LARGEST_CHANGE);
    node.primitive() + change * (LARGEST_CHANGE / size)
}
