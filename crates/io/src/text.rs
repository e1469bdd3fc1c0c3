use std::borrow::Cow;
use std::fs;
use std::io::Read;
use std::path::Path;

use haloflux_core::{Error, Result};

/// Far more than any case needs. A larger file was named by mistake.
const MOST_TEXT_BYTES: u64 = 4 << 20;

/// Reads a small text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark.
/// Other bytes are read as the letters of Windows-1252.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = fs::File::open(path)
        .and_then(|file| file.take(MOST_TEXT_BYTES + 1).read_to_end(&mut bytes));
    let refuse = |reason: String| Error::Input(format!("cannot read {}: {reason}", path.display()));
    if read.map_err(|cause| refuse(cause.to_string()))? as u64 > MOST_TEXT_BYTES {
        return Err(refuse(format!("a text input has at most {} MiB", MOST_TEXT_BYTES >> 20)));
    }
    let text = decode(&bytes);
    if text.contains('\0') {
        return Err(refuse("it is not a text file".into()));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A text in UTF-8, if a byte-order mark starts it. Other bytes stay as they are.
pub fn as_utf8(bytes: Vec<u8>) -> Vec<u8> {
    match bytes[..] {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0xef, 0xbb, 0xbf, ..] => {
            decode(&bytes).into_owned().into_bytes()
        }
        _ => bytes,
    }
}

/// UTF-8, or what a byte-order mark says.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes).into(),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes).into(),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            str::from_utf8(rest).map_or_else(|_| mended(rest).into(), Cow::from)
        }
    }
}

/// Bytes that are no UTF-8 are taken for Windows-1252, in which spreadsheets set thousands apart by
/// a no-break space or an apostrophe.
fn mended(bytes: &[u8]) -> String {
    let legacy = |&byte: &u8| match byte {
        0x92 => '\u{2019}',
        0xa0.. => char::from(byte),
        _ => char::REPLACEMENT_CHARACTER,
    };
    bytes
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(legacy)))
        .collect()
}
