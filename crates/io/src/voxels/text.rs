//! Voxels as text: numbers between spaces, commas or the ends of lines, or bare digits.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use haloflux_core::grid::Region;

use super::element::{Contents, Layout, Visit, fault};
use super::raw::cube_hint;
use super::stream::Stream;
use crate::files::ending;
use crate::text::decode;

/// So many digits in a row are no number, but a voxel each.
const DIGIT_RUN: usize = 8;
/// A number has at most so many bytes.
const LONGEST_WORD: usize = 64;

#[derive(Debug)]
pub(super) struct Words {
    pub stream: Stream,
    /// Whether each digit is a voxel.
    pub is_packed: bool,
}

fn is_gap(byte: u8) -> bool {
    byte.is_ascii_whitespace() || b",;\"".contains(&byte)
}

/// The words at the start of a file, without its comments.
fn first_words(head: &[u8]) -> Vec<String> {
    let text = decode(head);
    let lines = text.split(['\n', '\r']).filter_map(|line| line.split(['#', '%']).next());
    let words = lines.flat_map(|line| line.split(|own: char| own.is_ascii() && is_gap(own as u8)));
    words.filter(|word| !word.is_empty()).take(1000).map(str::to_owned).collect()
}

pub(super) fn is_text(path: &Path, head: &[u8]) -> bool {
    let (text, words) = (decode(head), first_words(head));
    let is_printed = text.chars().all(|own| !own.is_control() || own.is_ascii_whitespace());
    let is_number = |word: &String| word.parse::<f32>().is_ok();
    // The last word may be cut short.
    let has_only_numbers = words.len() > 1 && words[..words.len() - 1].iter().all(is_number);
    let is_named = ["txt", "csv", "dat"].contains(&&*ending(path));
    is_printed && (has_only_numbers || is_named && words.iter().any(is_number))
}

pub(super) fn open(stream: Stream, shape: Option<[usize; 3]>, head: &[u8]) -> io::Result<Contents> {
    let is_run =
        |word: &String| word.len() >= DIGIT_RUN && word.bytes().all(|byte| byte.is_ascii_digit());
    let words = Words { stream, is_packed: first_words(head).iter().any(is_run) };
    let Some(shape) = shape else {
        let count = words.count(u64::MAX)?;
        let hint = cube_hint(count).map_or(String::new(), |hint| format!(", and {hint}"));
        return fault(format!(
            "it is text, so it needs its `shape`, with x first. It has {count} values{hint}"
        ));
    };
    Ok(Contents { has_header: false, ..Contents::new("text", &shape, words.checked(&shape)?)? })
}

impl Words {
    /// Fails unless it has a number for each voxel of these `sizes`.
    pub fn checked(self, sizes: &[usize]) -> io::Result<Self> {
        let voxels = sizes.iter().fold(1_u64, |all, &own| all.saturating_mul(own as u64));
        match self.count(voxels.saturating_mul(8).saturating_add(1 << 24))? {
            count if count == voxels => Ok(self),
            count => fault(format!(
                "it is text with {count} values, but {} voxels need {voxels}: {}",
                Vec::from_iter(sizes.iter().map(usize::to_string)).join("x"),
                cube_hint(count).unwrap_or(
                    "check the shape, and that any header is a comment after `#`".into()
                )
            )),
        }
    }

    fn count(&self, most: u64) -> io::Result<u64> {
        let mut count = 0;
        self.scan(|_| {
            count += 1;
            count < most
        })?;
        if count < most { Ok(count) } else { fault("it has far more values than its shape needs") }
    }

    /// Calls `goes_on` with one number after another.
    fn scan(&self, mut goes_on: impl FnMut(f32) -> bool) -> io::Result<()> {
        let text = DecodeReaderBytesBuilder::new().strip_bom(true).build(self.stream.open()?);
        let mut source = BufReader::new(text.chain(&b"\n"[..]));
        let (mut word, mut line, mut is_comment) = (Vec::new(), 1, false);
        while let bytes @ [_, ..] = source.fill_buf()? {
            for &byte in bytes {
                is_comment = is_comment && !b"\n\r".contains(&byte) || b"#%".contains(&byte);
                let is_part = !is_comment && !is_gap(byte);
                word.extend(is_part.then_some(byte));
                if !word.is_empty() && (!is_part || self.is_packed || word.len() > LONGEST_WORD) {
                    let value = match word[..] {
                        [digit @ b'0'..=b'9'] => Some(f32::from(digit - b'0')),
                        _ => str::from_utf8(&word)
                            .ok()
                            .and_then(|own| own.parse().ok())
                            .filter(|_| !is_part),
                    };
                    let Some(value) = value else {
                        return fault(format!(
                            "line {line} has `{}`, which is no number",
                            String::from_utf8_lossy(&word)
                        ));
                    };
                    if !goes_on(value) {
                        return Ok(());
                    }
                    word.clear();
                }
                line += u64::from(byte == b'\n');
            }
            let length = bytes.len();
            source.consume(length);
        }
        Ok(())
    }
}

impl Layout for Words {
    fn read(&self, shape: [usize; 3], region: Region, visit: Visit) -> io::Result<()> {
        let (mut rows, mut values) = (Region::from_shape(shape).rows(), Vec::new());
        let mut left = region.row_count();
        self.scan(|value| {
            values.push(value);
            if values.len() == shape[0] {
                let row =
                    rows.next().map(|row| row.intersect(&region)).filter(|row| !row.is_empty());
                if let Some(row) = row {
                    visit(row, &values[row.lo[0] as usize..row.hi[0] as usize]);
                    left -= 1;
                }
                values.clear();
            }
            left > 0
        })?;
        if left == 0 { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}
