//! The area between the pores and the solid.

use haloflux_core::Result;
use haloflux_core::comm::Comm;

use super::mask::Mask;

/// What an area of 1 counts in the sum, which is in integers.
const UNIT: f64 = (1 << 20) as f64;

/// Collective. In faces of a voxel, and without the sample's own sides.
///
/// A staircase has up to √3 times the area of its plane. So each face counts by the cosine between it and the surface, whose normal is Sobel's gradient.
pub(crate) fn surface_area(comm: &dyn Comm, pores: &Mask) -> Result<f64> {
    let (domain, mut around, mut total) = (pores.grid().domain(), Default::default(), 0);
    let sides = (domain.region(), [0, 1, 2].map(|axis| !domain.is_periodic(axis)));
    for row in pores.grid().chunk().cells.rows() {
        pores.rows_around(row, sides, &mut around);
        for x in 0..row.len() {
            let at = |[i, j, k]: [usize; 3]| i32::from(around[j + 3 * k][x + i]);
            for axis in 0..3 {
                // The voxel so far along the axis and the other two.
                let voxel = |along: usize, one: usize, other: usize| {
                    at([0, 1, 2].map(|own| [along, one, other][(own + 3 - axis) % 3]))
                };
                if voxel(1, 1, 1) == voxel(2, 1, 1) {
                    continue;
                }
                let mut gradient = [0; 3];
                for (one, other) in (0..9).map(|nth| (nth % 3, nth / 3)) {
                    let (low, high) = (voxel(1, one, other), voxel(2, one, other));
                    let [weights, signs] =
                        [[1, 2, 1], [-1, 0, 1]].map(|own| [own[one], own[other]]);
                    gradient[0] += weights[0] * weights[1] * (high - low);
                    gradient[1] += signs[0] * weights[1] * (high + low);
                    gradient[2] += signs[1] * weights[0] * (high + low);
                }
                let square: i32 = gradient.iter().map(|own| own * own).sum();
                total +=
                    (UNIT * f64::from(gradient[0].abs()) / f64::from(square.max(1)).sqrt()) as u64;
            }
        }
    }
    Ok(comm.total(total)? as f64 / UNIT)
}
