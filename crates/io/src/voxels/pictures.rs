//! A file for each slice, as TIFF or PNG.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use haloflux_core::grid::Region;

use super::element::{Contents, Element, Layout, Visit, fault};
use super::pixels::{grey_of, unpack_bits, visit_slice};
use super::tiff_stack;
use crate::files::{ending, names_in};

#[derive(Debug)]
struct Slices(Vec<PathBuf>);

#[derive(Debug)]
struct Png(PathBuf);

impl Png {
    fn reader(&self) -> io::Result<png::Reader<BufReader<File>>> {
        let limits = png::Limits { bytes: 1 << 31 };
        Ok(png::Decoder::new_with_limits(BufReader::new(File::open(&self.0)?), limits)
            .read_info()?)
    }
}

impl Layout for Png {
    /// A palette gives its indices, which are the labels.
    fn read(&self, [width, ..]: [usize; 3], region: Region, visit: Visit) -> io::Result<()> {
        let (mut reader, mut values) = (self.reader()?, Vec::new());
        let size = reader.output_buffer_size().filter(|&bytes| bytes < 1 << 31);
        let mut bytes = vec![0; size.map_or_else(|| fault("a slice has at most 2 GiB"), Ok)?];
        let frame = reader.next_frame(&mut bytes)?;
        match frame.bit_depth as usize {
            bits @ ..8 => unpack_bits(&bytes, (width, bits), &mut values),
            bits => Element { kind: b'u', bytes: bits / 8, is_big_endian: true }
                .decode(&bytes, &mut values),
        }
        visit_slice(region, 0, (&grey_of(values, frame.color_type.samples())?, width), visit);
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<Contents> {
    if ending(path).starts_with("tif") {
        return tiff_stack::open(path);
    }
    let png = Png(path.to_owned());
    let (width, height) = png.reader()?.info().size();
    Contents::new("PNG", &[width as usize, height as usize], png)
}

fn in_slice(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |cause| {
        io::Error::new(
            cause.kind(),
            format!("{}: {cause}", path.file_name().unwrap_or_default().display()),
        )
    }
}

impl Layout for Slices {
    fn read(&self, [nx, ny, _]: [usize; 3], region: Region, visit: Visit) -> io::Result<()> {
        for z in region.range(2) {
            let path = &self.0[z as usize];
            let slice = open(path).and_then(|slice| match slice.shape {
                shape if shape == [nx, ny, 1] => {
                    slice.layout.read(shape, region.with_range(2, 0..1), &mut |row, values| {
                        visit(row.shift([0, 0, z]), values)
                    })
                }
                [x, y, z] => {
                    fault(format!("it has {x}x{y}x{z} pixels, and the first slice has {nx}x{ny}x1"))
                }
            });
            slice.map_err(in_slice(path))?;
        }
        Ok(())
    }
}

pub(super) fn slices(paths: Vec<PathBuf>) -> io::Result<Contents> {
    let first = open(&paths[0]).map_err(in_slice(&paths[0]))?;
    if paths.len() == 1 {
        return Ok(first);
    } else if first.shape[2] > 1 {
        return fault("it holds several stacks, and not the slices of one: name a file");
    }
    let (format, sizes) =
        (format!("slices of {}", first.format), [first.shape[0], first.shape[1], paths.len()]);
    Ok(Contents { spacing: first.spacing, ..Contents::new(format, &sizes, Slices(paths))? })
}

/// A name without its last number, and that number.
fn numbered(name: &str) -> (String, Option<u64>) {
    let rest = name.trim_end_matches(|own: char| !own.is_ascii_digit());
    let stem = rest.trim_end_matches(|own: char| own.is_ascii_digit());
    (format!("{stem}*{}", &name[rest.len()..]).to_lowercase(), rest[stem.len()..].parse().ok())
}

/// The slices are the pictures that differ only in their last number, in its order. A preview beside them is left out.
pub(super) fn folder(path: &Path) -> io::Result<Contents> {
    let is_picture = |name: &String| {
        !name.starts_with('.') && ["tif", "tiff", "png"].contains(&&*ending(name.as_ref()))
    };
    let mut names = Vec::from_iter(
        names_in(path)?.into_iter().filter(is_picture).map(|name| (numbered(&name), name)),
    );
    names.sort_unstable();
    let mut series = Vec::from_iter(names.chunk_by(|one, other| one.0.0 == other.0.0));
    series.sort_unstable_by_key(|own| std::cmp::Reverse(own.len()));
    let slices_of = match series[..] {
        [] => return fault("it is a folder without slices as TIFF or PNG"),
        [first, second, ..] if first.len() == 1 || second.len() > 1 => {
            return fault(format!(
                "its pictures are not one numbered series: it has {} and {}",
                first[0].1, second[0].1
            ));
        }
        [first, ..] => first,
    };
    let steps = Vec::from_iter(
        slices_of.windows(2).map(|pair| pair[1].0.1.unwrap_or(0) - pair[0].0.1.unwrap_or(0)),
    );
    let least = steps.iter().min().map(|&own| own.max(1));
    if let Some(nth) = steps.iter().position(|&step| Some(step) != least) {
        return fault(format!(
            "a slice is missing or doubled between {} and {}",
            slices_of[nth].1,
            slices_of[nth + 1].1
        ));
    }
    slices(slices_of.iter().map(|own| path.join(&own.1)).collect())
}
