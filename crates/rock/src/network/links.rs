//! The links of D3Q19 between a voxel and its neighbours.

use haloflux_core::grid::Index;

/// Each direction has two links: forwards, and then backwards.
pub(super) const LINKS: usize = 18;
/// The axes, and then for each axis the sum and the difference of it and the next.
pub(super) const DIRECTIONS: [Index; 9] = [
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
    [1, 1, 0],
    [1, -1, 0],
    [0, 1, 1],
    [0, 1, -1],
    [1, 0, 1],
    [-1, 0, 1],
];

/// The directions in the plane of an `axis` and the next one: that axis, and both diagonals.
#[inline(always)]
pub(super) const fn of_plane(axis: usize) -> [usize; 3] {
    [axis, 3 + 2 * axis, 4 + 2 * axis]
}

pub(super) fn step_of(link: usize) -> Index {
    DIRECTIONS[link / 2].map(|along| if link.is_multiple_of(2) { along } else { -along })
}

/// A bit for each link that is closed, for the voxels of the middle one of the nine rows `around`.
/// Pores that touch only along an edge are not joined.
pub(super) fn closed_links(around: &[Vec<u8>; 9], closed: &mut Vec<u32>) {
    let length = around[0].len() - 2;
    let beside =
        |[x, y, z]: Index| &around[(y + 1 + 3 * (z + 1)) as usize][(x + 1) as usize..][..length];
    closed.clear();
    closed.resize(length, 0);
    for link in 0..LINKS {
        let step = step_of(link);
        let mut legs = (0..3)
            .filter(|&axis| step[axis] != 0)
            .map(|axis| [0, 1, 2].map(|own| step[own] * i64::from(own == axis)));
        let [one, other] = [legs.next(), legs.next()].map(|leg| beside(leg.unwrap_or(step)));
        for (bits, (end, (one, other))) in
            closed.iter_mut().zip(beside(step).iter().zip(one.iter().zip(other)))
        {
            *bits |= u32::from(1 - (end & (one | other))) << link;
        }
    }
}
