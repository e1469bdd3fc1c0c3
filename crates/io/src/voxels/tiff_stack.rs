//! A TIFF file with a page for each slice.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use haloflux_core::grid::Region;
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::tags::Tag;
use tiff::{ColorType, TiffError};

use super::element::{Contents, Element, Layout, Spacing, Visit, fault};
use super::pixels::{grey_of, unpack_bits, visit_slice};
use super::stream::{Numbers, Packing, Stream};

/// The tag that says how values are to be shown.
const PHOTOMETRIC: u64 = 262;
/// A slice takes at most so many bytes.
const MOST_SLICE_BYTES: usize = 1 << 31;

#[derive(Debug)]
struct Pages {
    path: PathBuf,
    /// The places of the bytes that call a page inverted or give it a palette.
    looks: BTreeSet<u64>,
}

/// A file in which every page is called plain grey. The decoder would invert some and refuse others, but labels are the values as they are stored.
struct AsStored<'a> {
    file: BufReader<File>,
    position: u64,
    looks: &'a BTreeSet<u64>,
}

impl Read for AsStored<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (first, count) = (self.position, self.file.read(bytes)?);
        self.position += count as u64;
        self.looks
            .range(first..self.position)
            .for_each(|place| bytes[(place - first) as usize] = 1);
        Ok(count)
    }
}

impl Seek for AsStored<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}

pub(super) fn is_tiff(head: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| head.starts_with(*magic))
}

fn failure(cause: TiffError) -> io::Error {
    match cause {
        TiffError::IoError(cause) => cause,
        other => io::Error::other(other),
    }
}

impl Pages {
    /// Also gives their number.
    fn find(path: &Path) -> io::Result<(Self, usize)> {
        let (mut file, mut magic) = (BufReader::new(File::open(path)?), [0; 4]);
        file.read_exact(&mut magic)?;
        let (is_big_endian, wide) = (magic[0] == b'M', if magic.contains(&b'+') { 8 } else { 4 });
        let number = |file: &mut BufReader<File>, bytes: usize| {
            let mut own = [0; 8];
            file.read_exact(if is_big_endian { &mut own[8 - bytes..] } else { &mut own[..bytes] })?;
            io::Result::Ok(if is_big_endian {
                u64::from_be_bytes(own)
            } else {
                u64::from_le_bytes(own)
            })
        };
        file.seek(SeekFrom::Start(wide as u64))?;
        let (mut pages, mut looks) = (BTreeSet::new(), BTreeSet::new());
        while let next @ 1.. = number(&mut file, wide)? {
            if !pages.insert(next) {
                return fault("its pages form a circle, so it is damaged");
            }
            file.seek(SeekFrom::Start(next))?;
            for _ in 0..number(&mut file, if wide == 8 { 8 } else { 2 })? {
                let tag = number(&mut file, 2)?;
                file.seek_relative(2 + wide as i64)?;
                if [0, 3].contains(&number(&mut file, 2)?) && tag == PHOTOMETRIC {
                    looks.insert(file.stream_position()? - if is_big_endian { 1 } else { 2 });
                }
                file.seek_relative(wide as i64 - 2)?;
            }
        }
        Ok((Self { path: path.to_owned(), looks }, pages.len()))
    }

    fn decoder(&self) -> io::Result<Decoder<AsStored<'_>>> {
        let file = AsStored {
            file: BufReader::new(File::open(&self.path)?),
            position: 0,
            looks: &self.looks,
        };
        let mut limits = Limits::default();
        (limits.decoding_buffer_size, limits.intermediate_buffer_size) =
            (MOST_SLICE_BYTES, MOST_SLICE_BYTES);
        Ok(Decoder::new(file).map_err(failure)?.with_limits(limits))
    }
}

/// The values of the present page.
fn values_of(decoder: &mut Decoder<AsStored>, width: usize) -> io::Result<Vec<f32>> {
    let colours = decoder.colortype().map_err(failure)?;
    let (bits, channels) = (usize::from(colours.bit_depth()), usize::from(colours.num_samples()));
    if matches!(colours, ColorType::Multiband { num_samples: 3.., .. })
        || channels > 1
            && decoder.find_tag_unsigned(Tag::PlanarConfiguration).map_err(failure)? == Some(2_u16)
    {
        return fault(
            "it has several channels, and a scan has one value in each voxel: save it in grey, with `photometric=\"minisblack\"` if tifffile wrote it",
        );
    }
    let mut image = decoder.read_image().map_err(failure)?;
    let kind = match image {
        DecodingResult::F16(_) | DecodingResult::F32(_) | DecodingResult::F64(_) => 'f',
        DecodingResult::I8(_)
        | DecodingResult::I16(_)
        | DecodingResult::I32(_)
        | DecodingResult::I64(_) => 'i',
        _ => 'u',
    };
    let (buffer, mut values) = (image.as_buffer(0), Vec::new());
    match Element::new(&format!("{kind}{}", bits / 8), cfg!(target_endian = "big"))
        .filter(|_| bits % 8 == 0)
    {
        Some(element) => element.decode(buffer.as_bytes(), &mut values),
        None if [1, 2, 4].contains(&bits) && channels == 1 => {
            unpack_bits(buffer.as_bytes(), (width, bits), &mut values)
        }
        None => return fault(format!("its voxels have {bits} bits: save it with 8 or 16")),
    }
    grey_of(values, channels)
}

impl Layout for Pages {
    fn read(&self, [nx, ny, _]: [usize; 3], region: Region, visit: Visit) -> io::Result<()> {
        let mut decoder = self.decoder()?;
        for z in region.range(2) {
            decoder.seek_to_image(z as usize).map_err(failure)?;
            let (width, height) = decoder.dimensions().map_err(failure)?;
            if [width as usize, height as usize] != [nx, ny] {
                return fault(format!(
                    "its page {} has {width}x{height} pixels, and the first has {nx}x{ny}",
                    z + 1
                ));
            }
            visit_slice(region, z, (&values_of(&mut decoder, nx)?, nx), visit);
        }
        Ok(())
    }
}

pub(super) fn open(path: &Path) -> io::Result<Contents> {
    let (pages, count) = Pages::find(path)?;
    let mut decoder = pages.decoder()?;
    let (width, height) = decoder.dimensions().map_err(failure)?;
    let bits = decoder.colortype().map_err(failure)?.bit_depth();
    let about = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
    let of_image_j =
        |key: &str| about.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    let of_ome =
        |key: &str| about.split_once(&format!(" {key}=\"")).and_then(|own| own.1.split('"').next());
    // Writers often call the only axis of a stack channels or frames.
    let depths =
        [["channels", "slices", "frames"].map(of_image_j), ["SizeC", "SizeZ", "SizeT"].map(of_ome)];
    if depths.iter().any(|own| own.iter().flatten().filter(|&&depth| depth != "1").count() > 1) {
        return fault("it has several channels or times, and a scan has one value in each voxel");
    }
    let mut edge = |tag| match decoder.get_tag_u32_vec(tag).ok()?[..] {
        [pixels, units] => Some(f64::from(units) / f64::from(pixels)),
        _ => None,
    };
    // A resolution in inches or centimetres is meant for printers, unless ImageJ names the unit.
    let (edges, unit) = match (of_image_j("unit"), of_ome("PhysicalSizeX")) {
        (Some(unit), _) => (
            [
                edge(Tag::XResolution),
                edge(Tag::YResolution),
                of_image_j("spacing").and_then(|own| own.parse().ok()),
            ],
            unit,
        ),
        (_, Some(_)) => (
            ["X", "Y", "Z"].map(|axis| of_ome(&format!("PhysicalSize{axis}"))?.parse().ok()),
            of_ome("PhysicalSizeXUnit").unwrap_or("um"),
        ),
        _ => ([None; 3], ""),
    };
    let edges = Vec::from_iter(edges.into_iter().map_while(|own| own));
    let spacing = (!edges.is_empty()).then(|| Spacing { edges, unit: Some(unit.to_owned()) });
    let of_tifffile = || {
        let notes: serde_json::Value = serde_json::from_str(&about).ok()?;
        notes["truncated"].as_bool().and(notes["shape"][0].as_u64()).map(|own| own as usize)
    };
    let images =
        of_image_j("images").and_then(|own| own.parse().ok()).or_else(of_tifffile).unwrap_or(count);
    let (sizes, format) =
        ([width as usize, height as usize, images.max(count)], format!("TIFF, {bits} bits"));
    let contents = match (images > count, count) {
        (false, _) => Contents::new(
            format,
            &sizes,
            Pages { path: path.to_owned(), looks: pages.looks.clone() },
        ),
        // ImageJ and tifffile may list only the first page of a large stack, and the others follow it.
        (true, 1) => {
            let is_big_endian = decoder.byte_order() == tiff::tags::ByteOrder::BigEndian;
            let element = Element {
                kind: if bits == 32 { b'f' } else { b'u' },
                bytes: usize::from(bits).div_ceil(8),
                is_big_endian,
            };
            let start = decoder.get_tag_u64_vec(Tag::StripOffsets).map_err(failure)?[0];
            let stream = Stream { path: path.to_owned(), start, packing: Packing::Plain, skip: 0 };
            Contents::new(format, &sizes, Numbers::new(stream, element, &sizes)?)
        }
        (true, _) => fault(format!("it has {count} of its {images} pages, so it is cut short")),
    };
    Ok(Contents { spacing, ..contents? })
}
