//! New states from the changes that Newton's method finds.

use haloflux_core::simd::{Four, Kernel, LANES, Pack, Select, Simd, SimdBase, Vec3, by_node};

use super::equations::unpacked;
use super::{PartView, Scales, Unknowns};
use crate::lanes::{NodeRow, TINY};
use crate::physics::{Model, NodeGas};

/// A node's pressure, temperature and speed change by at most this share at once.
const LARGEST_CHANGE: f64 = 0.3;
/// A turbulence model's values fall to no less than this share at once.
const LEAST_SHARE: f64 = 0.2;
/// How far ν̃ may step below zero, over its value in the free stream.
const FIRST_DIP: f64 = 0.02;
/// A wall's friction is linear in the slip up to about this Reynolds number of the first cell.
const LINEAR_SLIP: f64 = 0.05;

/// A share of some changes, from the state of `view`.
#[derive(Clone, Copy)]
pub(crate) struct Step<'a> {
    pub view: PartView<'a>,
    pub scales: &'a Scales,
    pub changes: &'a [Unknowns],
    pub share: f64,
}

/// Gives the largest change that a node was to make, as a share of its own values.
pub(crate) struct GasStep<'a>(pub Step<'a>, pub &'a mut [NodeRow]);

pub(crate) struct EddyStep<'a>(pub Step<'a>, pub &'a mut [Four]);

impl Kernel for GasStep<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f64 {
        let Self(Step { view, scales, changes, share }, rows) = self;
        let (gas, mut largest) = (&view.scheme.gas, Pack::splat(simd, 0.0));
        for (nth, batch) in view.part.batches.iter().enumerate() {
            let node = view.node(simd, view.part.slots(nth));
            let mut change = scales.change(unpacked(simd, &changes[LANES * nth..])) * share;
            change.velocity = change.velocity * batch.mobility.load(simd);
            if view.scheme.turbulence.is_some() && !batch.boundary_faces.is_empty() {
                let height = view.eddies(simd, view.part.slots(nth)).height;
                change.velocity = change.velocity * slip_share(&node, height, change.velocity);
            }
            let old = node.thermal(gas);
            let size = (change.pressure.abs() / node.stiffness(gas))
                .max(change.temperature.abs() / old.temperature)
                .max(change.velocity.length() / (node.sound + node.velocity.length()));
            largest = largest.max(size);
            let new = old + change * (LARGEST_CHANGE / size.max(LARGEST_CHANGE));
            NodeGas::of_thermal(gas, new).scatter(&mut rows[LANES * nth..]);
        }
        largest.to_array().into_iter().fold(0.0, f64::max)
    }
}

/// The share that is taken of a `change` of velocity. A wall's friction grows like a root of the slip, so
/// Newton's method would throw a slip that is too large back and forth through zero.
#[inline(always)]
fn slip_share<S: Simd>(node: &NodeGas<S>, height: Pack<S>, change: Vec3<S>) -> Pack<S> {
    let speed = node.velocity.length();
    let most = (1.0 - LARGEST_CHANGE) * speed
        + LINEAR_SLIP * node.viscosity / (node.density * height + TINY);
    most / (-change.dot(node.velocity) / (speed + TINY)).max(most)
}

impl Kernel for EddyStep<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(Step { view, changes, share, .. }, rows) = self;
        let Some(closure) = &view.scheme.turbulence else { return };
        for (nth, rows) in rows.chunks_exact_mut(LANES).enumerate() {
            let eddies = view.eddies(simd, view.part.slots(nth));
            let [.., one, other] = unpacked(simd, &changes[LANES * nth..]);
            let ([first, second], scales) = (eddies.values, closure.scales(eddies.values));
            let one = eddies.height.simd_gt(0.0).select(Pack::splat(simd, 0.0), one);
            let mut values = [
                first + (one * share).min(1.0).max(-1.0) * scales[0],
                second + (other * share).min(1.0) * scales[1],
            ];
            let floor = match closure.model {
                Model::Sst => LEAST_SHARE * first,
                // It may turn negative, but only by degrees, since it recovers slowly from there.
                Model::SpalartAllmaras => {
                    (LEAST_SHARE * first).min(2.0 * first) - FIRST_DIP * closure.free[0]
                }
            };
            values = [values[0].max(floor), values[1].max(LEAST_SHARE * second)];
            for (row, node) in
                rows.iter_mut().zip(by_node([values[0], values[1], eddies.distance, eddies.height]))
            {
                *row = Four::of(node);
            }
        }
    }
}
