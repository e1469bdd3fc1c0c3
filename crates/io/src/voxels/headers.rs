//! The formats that put a header of text before their numbers: NumPy's, MetaImage and NRRD.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use super::element::{Contents, Element, Spacing, fault};
use super::stream::{Numbers, Packing, Stream, Transposed};
use super::text::Words;
use super::tiff_stack;
use crate::files::{GZIP_MAGIC, ending};
use crate::text::decode;

/// Keys in small letters, with their values.
struct Keys(Vec<(String, String)>);

impl Keys {
    /// The keys of the lines in `text`, with any of these `separators`.
    fn new(text: &str, separators: &[char]) -> Self {
        let lines = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with(['#', '/']) && !line.is_empty());
        let pair = |line: &str| {
            let (key, value) = line
                .split_once(separators)
                .or(line.split_once(char::is_whitespace))
                .unwrap_or((line, ""));
            (key.trim().to_lowercase(), value.trim().to_owned())
        };
        Self(lines.map(pair).collect())
    }

    /// The value of the first of these `names` that it has.
    fn get(&self, names: &[&str]) -> Option<&str> {
        names
            .iter()
            .find_map(|name| self.0.iter().find(|own| own.0.eq_ignore_ascii_case(name)))
            .map(|own| &*own.1)
    }

    fn need(&self, names: &[&str]) -> io::Result<&str> {
        self.get(names).map_or_else(|| fault(format!("its header has no `{}`", names[0])), Ok)
    }

    fn is(&self, names: &[&str], value: &str) -> bool {
        self.get(names).is_some_and(|own| own.eq_ignore_ascii_case(value))
    }

    /// The numbers of a key, which are none if it lacks that key.
    fn numbers<T: FromStr>(&self, names: &[&str]) -> io::Result<Vec<T>> {
        numbers(self.get(names).unwrap_or_default(), names[0])
    }
}

fn numbers<T: FromStr>(text: &str, name: &str) -> io::Result<Vec<T>> {
    let words = text.split([' ', '\t', ',', '(', ')']).filter(|word| !word.is_empty());
    let all: Result<_, _> = words.map(str::parse).collect();
    all.or_else(|_| fault(format!("its `{name}` is `{text}`, where numbers are expected")))
}

fn element(code: Option<&str>, name: &str, is_big_endian: bool) -> io::Result<Element> {
    code.and_then(|code| Element::new(code, is_big_endian)).map_or_else(
        || fault(format!("its voxels are of the type `{name}`, and not plain numbers")),
        Ok,
    )
}

/// The file that a header at `path` names.
fn beside(path: &Path, name: &str) -> io::Result<PathBuf> {
    if name.starts_with("LIST") || name.contains('%') {
        return fault(
            "its header lists several files: name their folder, or save the scan as one file",
        );
    }
    let data = path.with_file_name(name.trim_matches('"'));
    std::fs::metadata(&data)
        .or_else(|cause| fault(format!("its header names {}: {cause}", data.display())))?;
    Ok(data)
}

/// The numbers of a `stream`, after so many bytes, or if that is -1 at its end.
fn numbers_after(
    mut stream: Stream,
    skip: i64,
    element: Element,
    sizes: &[usize],
) -> io::Result<Numbers> {
    let needed =
        sizes.iter().fold(element.bytes as u64, |all, &own| all.saturating_mul(own as u64));
    stream.skip = match u64::try_from(skip) {
        Ok(skip) => skip,
        Err(_) => stream.length(needed.saturating_add(1 << 24))?.saturating_sub(needed),
    };
    Numbers::new(stream, element, sizes)
}

/// An array is indexed `[z, y, x]`, in whichever order it is stored.
pub(super) fn npy(stream: Stream, head: &[u8]) -> io::Result<Contents> {
    let (start, length) = match *head {
        [_, _, _, _, _, _, 1, _, low, high, ..] => (10, u16::from_le_bytes([low, high]).into()),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => (0, usize::MAX),
    };
    let header = decode(head.get(start..start + length).ok_or(io::ErrorKind::UnexpectedEof)?)
        .replace(' ', "")
        .replace('"', "'");
    let entry = |key: &str, end: char| {
        let value = header.split_once(&format!("'{key}':")).and_then(|own| own.1.split(end).next());
        value.map_or_else(|| fault(format!("its header has no `{key}`")), Ok)
    };
    let name = entry("descr", ',')?.trim_matches('\'');
    let element = element(
        name.get(1..).map(|code| if code == "b1" { "u1" } else { code }),
        name,
        name.starts_with('>'),
    )?;
    let mut sizes: Vec<usize> = numbers(entry("shape", ')')?, "shape")?;
    sizes.reverse();
    let numbers =
        Numbers::new(Stream { skip: (start + length) as u64, ..stream }, element, &sizes)?;
    let format = format!("NumPy, {element}");
    match entry("fortran_order", ',')?.starts_with("True") {
        true => Contents::new(format, &sizes, Transposed(numbers, sizes.len())),
        false => Contents::new(format, &sizes, numbers),
    }
}

pub(super) fn is_meta_image(head: &[u8]) -> bool {
    let text = decode(head);
    ["ObjectType", "NDims"].iter().any(|key| text.trim_start().starts_with(key))
}

pub(super) fn meta_image(path: &Path, head: &[u8]) -> io::Result<Contents> {
    const LAST: &[u8] = b"ElementDataFile";
    let last = head.windows(LAST.len()).position(|own| own == LAST).unwrap_or(head.len());
    let end = head[last..]
        .iter()
        .position(|&byte| byte == b'\n')
        .map_or(head.len(), |own| last + own + 1);
    let is_local = Keys::new(&decode(&head[..end]), &['=']).is(&["ElementDataFile"], "LOCAL");
    let keys = Keys::new(&decode(if is_local { &head[..end] } else { head }), &['=']);
    let name = keys.need(&["ElementDataFile"])?;
    // The programs of Imperial College add keys and commands after the last key of the format.
    let mut commands =
        keys.0.iter().map(|own| &*own.0).skip_while(|&key| key != "elementdatafile").skip(1);
    if let Some(command) = commands
        .find(|key| !["unit", "headersize", "outputformat", "defaultimageformat"].contains(key))
    {
        return fault(format!(
            "its header has the command \"{command}\", which would change the image: remove it, and use `crop`, `pore` or `threshold`"
        ));
    }
    let mut edges: Vec<f64> = keys.numbers(&["ElementSpacing", "ElementSize"])?;
    let unit = keys.numbers::<f64>(&["Unit"])?.first().map(|unit| {
        edges.iter_mut().for_each(|edge| *edge *= unit);
        "m".to_owned()
    });
    let spacing = (!edges.is_empty()).then_some(Spacing { edges, unit });
    let (data, start) =
        if is_local { (path.to_owned(), end as u64) } else { (beside(path, name)?, 0) };
    if ["tif", "tiff"].contains(&&*ending(&data)) {
        return tiff_stack::open(&data)
            .map(|own| Contents { spacing: spacing.or(own.spacing), ..own });
    }
    if !keys.numbers::<u32>(&["ElementNumberOfChannels"])?.iter().all(|&count| count == 1) {
        return fault("it has several channels, and a scan has one value in each voxel");
    }
    let (sizes, kind) =
        (numbers(keys.need(&["DimSize"])?, "DimSize")?, keys.need(&["ElementType"])?);
    let codes = [
        ("UCHAR", "u1"),
        ("CHAR", "i1"),
        ("USHORT", "u2"),
        ("SHORT", "i2"),
        ("UINT", "u4"),
        ("INT", "i4"),
        ("ULONG", "u4"),
        ("LONG", "i4"),
        ("ULONG_LONG", "u8"),
        ("LONG_LONG", "i8"),
        ("FLOAT", "f4"),
        ("DOUBLE", "f8"),
    ];
    let code = codes.iter().find(|own| kind.strip_prefix("MET_") == Some(own.0)).map(|own| own.1);
    let element =
        element(code, kind, keys.is(&["BinaryDataByteOrderMSB", "ElementByteOrderMSB"], "True"))?;
    let mut magic = Vec::new();
    File::open(&data)?.take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
    let packing = match (magic == GZIP_MAGIC, keys.is(&["CompressedData"], "True")) {
        (true, _) => Packing::Gzip,
        (_, true) => Packing::Zlib,
        _ => Packing::Plain,
    };
    let is_text = keys.is(&["BinaryData"], "False") || ending(&data) == "txt";
    let (stream, skip) =
        (Stream { path: data, start, packing, skip: 0 }, keys.numbers(&["HeaderSize"])?);
    let contents = match is_text {
        true => Contents::new(
            "MetaImage, text",
            &sizes,
            Words { stream, is_packed: false }.checked(&sizes)?,
        ),
        false => Contents::new(
            format!("MetaImage, {element}"),
            &sizes,
            numbers_after(stream, skip.first().copied().unwrap_or(0), element, &sizes)?,
        ),
    };
    Ok(Contents { spacing, ..contents? })
}

pub(super) fn is_nrrd(head: &[u8]) -> bool {
    decode(head).starts_with("NRRD000")
}

pub(super) fn nrrd(path: &Path, head: &[u8]) -> io::Result<Contents> {
    let lines = head.split_inclusive(|&byte| byte == b'\n');
    let filled: usize =
        lines.take_while(|line| !line.trim_ascii().is_empty()).map(<[u8]>::len).sum();
    let end =
        filled + head[filled..].iter().position(|&byte| byte == b'\n').map_or(0, |own| own + 1);
    let keys = Keys::new(&decode(&head[..end]), &[':']);
    let (sizes, kind) = (numbers(keys.need(&["sizes"])?, "sizes")?, keys.need(&["type"])?);
    let widths =
        [("char", 1), ("8", 1), ("short", 2), ("16", 2), ("long", 8), ("64", 8), ("int", 4)];
    let sign = if kind.starts_with('u') { 'u' } else { 'i' };
    let code = match kind {
        "float" => Some("f4".into()),
        "double" => Some("f8".into()),
        _ => widths.iter().find(|own| kind.contains(own.0)).map(|own| format!("{sign}{}", own.1)),
    };
    let element = element(code.as_deref(), kind, keys.is(&["endian"], "big"))?;
    if keys.numbers::<u64>(&["line skip", "lineskip"])?.iter().any(|&lines| lines > 0) {
        return fault("its header has a `line skip`: give a `byte skip` instead");
    }
    let (data, start) = match keys.get(&["data file", "datafile"]) {
        Some(name) => (beside(path, name)?, 0),
        None => (path.to_owned(), end as u64),
    };
    let stream = |packing| Stream { path: data.clone(), start, packing, skip: 0 };
    let skip = keys.numbers(&["byte skip", "byteskip"])?.first().copied().unwrap_or(0);
    let binary = |packing| {
        Contents::new(
            format!("NRRD, {element}"),
            &sizes,
            numbers_after(stream(packing), skip, element, &sizes)?,
        )
    };
    let contents = match &*keys.need(&["encoding"])?.to_lowercase() {
        "raw" => binary(Packing::Plain),
        "gzip" | "gz" => binary(Packing::Gzip),
        "ascii" | "text" | "txt" => Contents::new(
            "NRRD, text",
            &sizes,
            Words { stream: stream(Packing::Plain), is_packed: false }.checked(&sizes)?,
        ),
        other => fault(format!("its encoding is `{other}`: save it as raw, gzip or text")),
    }?;
    let edges = match keys.get(&["space directions"]) {
        Some(text) => {
            let length = |vector| {
                Ok(numbers::<f64>(vector, "space directions")?
                    .iter()
                    .map(|own| own * own)
                    .sum::<f64>()
                    .sqrt())
            };
            text.split_terminator(')').map(length).collect::<io::Result<_>>()?
        }
        None => keys.numbers(&["spacings"])?,
    };
    let unit = keys
        .get(&["space units", "units"])
        .and_then(|text| text.split('"').nth(1))
        .filter(|own| !own.is_empty());
    Ok(Contents {
        spacing: (!edges.is_empty()).then(|| Spacing { edges, unit: unit.map(str::to_owned) }),
        ..contents
    })
}
