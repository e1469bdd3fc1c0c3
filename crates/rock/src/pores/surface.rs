//! The area between the pores and the solid.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::space::{dot, length};

use super::mask::Mask;

/// Sobel's weights.
const SMOOTH: [i32; 3] = [1, 2, 1];
const SLOPE: [i32; 3] = [-1, 0, 1];
/// What an area of 1 counts in the sum, which is in integers.
const UNIT: f64 = (1 << 20) as f64;

/// Collective. In faces of a voxel, and without the sample's own sides.
///
/// A staircase has up to √3 times the area of its plane. So each face counts by the cosine between it and the surface, whose normal is Sobel's gradient in each of its two voxels.
pub(crate) fn surface_area(comm: &dyn Comm, pores: &Mask) -> Result<f64> {
    let (domain, mut around, mut total) = (pores.grid().domain(), Default::default(), 0);
    let sides = (domain.region(), [0, 1, 2].map(|axis| !domain.is_periodic(axis)));
    for row in pores.grid().chunk().cells.rows() {
        pores.rows_around(row, sides, &mut around);
        for x in 0..row.len() {
            let at = |[i, j, k]: [usize; 3]| i32::from(around[j + 3 * k][x + i]);
            let beside = |axis: usize, along: usize| {
                at([0, 1, 2].map(|own| if own == axis { along } else { 1 }))
            };
            let faces = [0, 1, 2]
                .map(|axis| (beside(axis, 0) ^ at([1; 3])) + (beside(axis, 2) ^ at([1; 3])));
            if faces == [0; 3] {
                continue;
            }
            let mut gradient = [0; 3];
            for (nth, row) in around.iter().enumerate() {
                let ([low, own, high], [j, k]) =
                    ([0, 1, 2].map(|i| i32::from(row[x + i])), [nth % 3, nth / 3]);
                gradient[0] += SMOOTH[j] * SMOOTH[k] * (high - low);
                gradient[1] += SLOPE[j] * SMOOTH[k] * (low + 2 * own + high);
                gradient[2] += SMOOTH[j] * SLOPE[k] * (low + 2 * own + high);
            }
            let size = length(gradient.map(f64::from));
            // A sheet of one voxel has no gradient.
            let cosines =
                gradient.map(|own| if size > 0.0 { f64::from(own.abs()) / size } else { 1.0 });
            total += (0.5 * UNIT * dot(cosines, faces.map(f64::from))) as u64;
        }
    }
    Ok(comm.total(total)? as f64 / UNIT)
}
