//! Between a part and the same part on the next coarser level.

use std::array::from_fn;

use haloflux_core::simd::LANES;

use crate::lanes::NodeRow;
use crate::part::{Parent, PartBatches};
use crate::physics::Five;

/// Gives each coarse volume the mean of its children's primitives, and the sum of their residuals.
/// All slices are the part's own.
pub(crate) fn restrict(
    part: &PartBatches,
    (state, residuals): (&[NodeRow], &[Five]),
    (means, sums): (&mut [NodeRow], &mut [Five]),
) {
    let parents = part.parents.iter().map(|parent| parent.node as usize + 1).max();
    means[..parents.unwrap_or_default()].fill(NodeRow::default());
    sums.fill(Five::default());
    for (child, &Parent { node, share }) in part.parents.iter().enumerate() {
        let node = node as usize;
        let (mean, own) = (means[node].primitives(), state[child].primitives());
        means[node] = NodeRow::of_primitives(from_fn(|nth| mean[nth] + share * own[nth]));
        for (sum, residual) in sums[node / LANES].iter_mut().zip(&residuals[child / LANES]) {
            sum.0[node % LANES] += residual.0[child % LANES];
        }
    }
}

/// Gives each node a `share` of the change of its parent's primitives from `old` to `new`.
pub(crate) fn prolonged(
    part: &PartBatches,
    [old, new]: [&[NodeRow]; 2],
    share: f64,
    changes: &mut [NodeRow],
) {
    for (change, parent) in changes.iter_mut().zip(&part.parents) {
        let [old, new] = [old, new].map(|rows| rows[parent.node as usize].primitives());
        *change = NodeRow::of_primitives(from_fn(|nth| share * (new[nth] - old[nth])));
    }
    changes[part.parents.len()..part.len()].fill(NodeRow::default());
}
