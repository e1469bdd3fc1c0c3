//! The pores through which something can flow along an axis.

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::Region;
use haloflux_numerics::clusters::Clusters;

use super::mask::Mask;

/// Collective. The voxels of a `mask` that are joined through their faces to both ends of a `window` along any of some `axes`.
/// In a periodic sample they must be joined to an image of themselves that lies farther along such an axis.
pub(crate) fn percolating(
    comm: &dyn Comm,
    mask: &Mask,
    window: Region,
    axes: &[usize],
) -> Result<Mask> {
    let (clusters, mut labels) = (Clusters::find(comm, mask.grid(), mask, [true; 3])?, Vec::new());
    if mask.grid().domain().is_periodic(0) {
        let seams = comm.gather(&clusters.seams)?.concat();
        labels = comm.broadcast(&winding(&seams, axes))?;
    } else {
        for &axis in axes {
            labels.extend(clusters.spanning(comm, window, axis)?);
        }
    }
    labels.sort_unstable();
    Mask::of_clusters(comm, mask.grid(), &clusters, &labels)
}

/// The clusters that the `seams` join into a loop round any of some `axes`. A walk gives each the period that it lies in, and a loop gives one two.
fn winding(seams: &[[u64; 3]], axes: &[usize]) -> Vec<u64> {
    let mut ways = BTreeMap::<u64, Vec<(u64, usize, i64)>>::new();
    for &[high, low, axis] in seams {
        ways.entry(high).or_default().push((low, axis as usize, 1));
        ways.entry(low).or_default().push((high, axis as usize, -1));
    }
    let (mut periods, mut labels) = (BTreeMap::new(), Vec::new());
    for &first in ways.keys() {
        if periods.contains_key(&first) {
            continue;
        }
        periods.insert(first, [0_i64; 3]);
        let (mut members, mut visited, mut winds) = (vec![first], 0, false);
        while let Some(&member) = members.get(visited) {
            for &(next, axis, step) in &ways[&member] {
                let mut period = periods[&member];
                period[axis] += step;
                let known = *periods.entry(next).or_insert_with(|| {
                    members.push(next);
                    period
                });
                winds |= axes.iter().any(|&axis| known[axis] != period[axis]);
            }
            visited += 1;
        }
        labels.extend(members.into_iter().filter(|_| winds));
    }
    labels
}
