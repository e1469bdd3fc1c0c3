//! Numbers without a header, and what their values tell of how they were saved.

use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;

use haloflux_core::grid::Region;

use super::element::{Contents, Element, Layout, fault};
use super::stream::{Numbers, Packing, Stream};
use crate::files::ending;

/// So many voxels are looked at, or four slices if those have more.
const EXAMINED: usize = 1 << 21;
/// A file without a shape is measured up to so many bytes, for a hint.
const MOST_MEASURED: u64 = 1 << 30;

/// The kind of a file that is no raw scan, and that cannot be read.
pub(super) fn foreign_kind(path: &Path, head: &[u8]) -> Option<&'static str> {
    let kinds: [(&[u8], &str); 8] = [
        (b"\x89HDF\r\n", "an HDF5 file"),
        (b"MATLAB ", "a MATLAB file"),
        (b"# AmiraMesh", "an Amira file"),
        (b"# Avizo", "an Avizo file"),
        (b"# vtk Data", "a VTK file"),
        (b"7z\xbc\xaf\x27\x1c", "a 7-Zip archive"),
        (b"\xfd7zXZ\0", "an xz archive"),
        (b"version https://git-lfs", "a pointer of Git LFS, and not the scan"),
    ];
    let by_name = match &*ending(path) {
        "bmp" | "jpg" | "jpeg" | "gif" => Some("a picture of another kind"),
        "bz2" | "zst" | "tar" | "tgz" => Some("an archive of another kind than gzip or zip"),
        "nii" | "dcm" => Some("a medical image of another kind"),
        "tif" | "tiff" | "png" | "npy" | "nrrd" => Some("not what its name says, or damaged"),
        _ => None,
    };
    kinds.iter().find(|own| head.starts_with(own.0)).map(|own| own.1).or(by_name)
}

/// A hint such as `that is the size of 64x64x64`, if so many `values` make a cube.
pub(super) fn cube_hint(values: u64) -> Option<String> {
    let edge = libm::cbrt(values as f64).round() as u64;
    (values > 0 && edge.checked_pow(3) == Some(values))
        .then(|| format!("that is the size of {edge}x{edge}x{edge}"))
}

pub(super) fn open(stream: Stream, shape: Option<[usize; 3]>) -> io::Result<Contents> {
    let Some(shape @ [nx, ny, nz]) = shape else {
        let known = stream.length(MOST_MEASURED).map(|bytes| {
            format!(
                ". It has {bytes} bytes{}",
                cube_hint(bytes).map_or(String::new(), |hint| format!(", and {hint}"))
            )
        });
        return fault(format!(
            "it has no header, so it needs its `shape`, with x first{}",
            known.unwrap_or_default()
        ));
    };
    let voxels = shape.iter().fold(1_u64, |all, &own| all.saturating_mul(own as u64));
    let bytes = stream.length(voxels.saturating_mul(8).saturating_add(64 << 20))?;
    let mut head = Vec::new();
    stream.open()?.take(EXAMINED as u64).read_to_end(&mut head)?;
    let element = if bytes == voxels {
        Element { kind: b'u', bytes: 1, is_big_endian: false }
    } else if bytes == voxels.saturating_mul(2) && !has_single_bytes(&head) {
        let roughness = |is_big_endian| {
            let mut values = Vec::new();
            Element { kind: b'u', bytes: 2, is_big_endian }.decode(&head, &mut values);
            values.windows(2).map(|pair| f64::from((pair[1] - pair[0]).abs())).sum::<f64>()
        };
        Element { kind: b'u', bytes: 2, is_big_endian: 2.0 * roughness(true) < roughness(false) }
    } else {
        let guess = match [4, 8].into_iter().find(|&width| voxels.saturating_mul(width) == bytes) {
            Some(width) => format!(
                "it may have {} bits per voxel, so save it with 8 or 16, or with a header",
                8 * width
            ),
            None if bytes > voxels => "check the shape, and that the file has no header".into(),
            None => "check the shape, and that the file is whole".into(),
        };
        let verb = if stream.packing == Packing::Plain { "has" } else { "unpacks to" };
        let guess = cube_hint(bytes).unwrap_or(guess);
        return fault(format!(
            "it {verb} {bytes} bytes, but {nx}x{ny}x{nz} voxels of one byte need {voxels}: {guess}"
        ));
    };
    let contents = Contents::new(format!("raw, {element}"), &shape, Numbers { stream, element })?;
    Ok(Contents { has_header: false, ..contents })
}

/// Whether both bytes of each pair are the same few labels, as they are when a shape is half too small.
fn has_single_bytes(head: &[u8]) -> bool {
    let pairs = head.as_chunks::<2>().0;
    let [first, second] = [0, 1].map(|nth| {
        let mut labels = BTreeSet::new();
        labels.extend(pairs.iter().map(|pair| pair[nth]));
        labels
    });
    first == second && first.len() <= 16 && pairs.iter().any(|pair| pair[0] != pair[1])
}

/// The reverse of a `shape`, if the values clearly have that. Neighbours along y and z are alike only in the true shape.
pub(super) fn reversed(layout: &dyn Layout, shape: [usize; 3]) -> io::Result<Option<[usize; 3]>> {
    let ([nx, ny, nz], mut other) = (shape, shape);
    other[..if nz == 1 { 2 } else { 3 }].reverse();
    if other == shape
        || other.iter().chain(&[nx]).any(|&edge| edge != 1 && edge < 4)
        || nx == 1
        || other[0] == 1
    {
        return Ok(None);
    }
    let slices = (EXAMINED.max(4 * ny * nx.max(other[0])).div_ceil(nx * ny)).min(nz);
    let (first, mut values) = ((nz - slices) as i64 / 2, Vec::<f32>::new());
    let middle = Region::from_shape(shape).with_range(2, first..first + slices as i64);
    layout.read(shape, middle, &mut |_, row| values.extend(row))?;
    let change = |places: &mut dyn Iterator<Item = usize>, stride: usize| {
        let pairs = places.take_while(|place| place + stride < values.len());
        let (sum, count) = pairs.fold((0.0, 0), |(sum, count), place| {
            (sum + f64::from((values[place + stride] - values[place]).abs()), count + 1)
        });
        sum / f64::from(count.max(1))
    };
    let at = |stride: usize| change(&mut (0..), stride);
    let mean = values.iter().copied().map(f64::from).sum::<f64>() / values.len() as f64;
    // For two labels this is the change between unrelated voxels.
    let scatter =
        values.iter().map(|&own| (f64::from(own) - mean).abs()).sum::<f64>() / values.len() as f64;
    let strides = |[x, y, _]: [usize; 3]| [x, x * y].into_iter().take(if nz == 1 { 1 } else { 2 });
    let halves = [other[0] / 2, other[0] * (other[1] / 2)];
    let [given, found] = [shape, other].map(|own| Vec::from_iter(strides(own).map(at)));
    // Layers are smooth at any short stride, so a true one must stand out from half of itself.
    let stands_out = |nth: usize| 2.0 * found[nth] < at(halves[nth]);
    let last = found.len() - 1;
    let is_scrambled = given[last] > (0.3 * scatter).max(2.0 * found[last])
        && stands_out(last)
        && found[0] < 0.5 * scatter;
    // If one row holds several true ones, only their ends show it.
    let before = first as usize * nx * ny;
    let mut ends = (before.div_ceil(other[0]) + 1..).map(|row| row * other[0]).take(values.len());
    let seam =
        change(&mut ends.by_ref().filter(|end| end % nx != 0).map(|end| end - before - 1), 1);
    let has_seams = given[0] > found[0]
        && seam > (0.5 * scatter).max(3.0 * at(1))
        && (0..found.len()).all(stands_out);
    let is_coarse = (0..found.len()).all(|nth| stands_out(nth) && given[nth] > 1.5 * found[nth]);
    Ok((is_scrambled || has_seams || is_coarse).then_some(other))
}
