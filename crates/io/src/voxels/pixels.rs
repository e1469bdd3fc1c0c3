//! From the pixels of a picture to the values of a slice.

use std::io;

use haloflux_core::grid::Region;

use super::element::{Visit, fault};

/// Adds the values of rows of this `width`, whose pixels have fewer than 8 `bits`.
pub(super) fn unpack_bits(bytes: &[u8], (width, bits): (usize, usize), values: &mut Vec<f32>) {
    for row in bytes.chunks((width * bits).div_ceil(8)) {
        let value = |x: usize| row[x * bits / 8] >> (8 - bits - x * bits % 8) & ((1 << bits) - 1);
        values.extend((0..width).map(value).map(f32::from));
    }
}

/// One value for each pixel of a picture that has so many `channels`, which must be grey.
pub(super) fn grey_of(values: Vec<f32>, channels: usize) -> io::Result<Vec<f32>> {
    if channels == 1 {
        return Ok(values);
    } else if channels >= 3
        && values.chunks(channels).any(|own| own[0] != own[1] || own[0] != own[2])
    {
        return fault(
            "it is in colours, and a scan has one value in each voxel: save it in grey, with `photometric=\"minisblack\"` if tifffile wrote it",
        );
    }
    Ok(values.into_iter().step_by(channels).collect())
}

/// Calls `visit` with the rows of `region` that lie in the slice `z`, which has these `values`.
pub(super) fn visit_slice(region: Region, z: i64, (values, width): (&[f32], usize), visit: Visit) {
    for row in region.with_range(2, z..z + 1).rows() {
        visit(row, &values[row.lo[1] as usize * width + row.lo[0] as usize..][..row.len()]);
    }
}
