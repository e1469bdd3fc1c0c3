use std::borrow::Cow;
use std::fs;
use std::io::{Read, Write};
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

/// Reads a file of any size, plain or gzipped.
pub fn read_bytes(path: &Path) -> std::io::Result<Vec<u8>> {
    let (bytes, mut unpacked) = (fs::read(path)?, Vec::new());
    if !bytes.starts_with(&[0x1f, 0x8b, 8]) {
        return Ok(bytes);
    }
    flate2::read::MultiGzDecoder::new(&bytes[..]).read_to_end(&mut unpacked).map(|_| unpacked)
}

/// The same text in UTF-8, if a byte-order mark starts it. Other bytes stay as they are.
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

/// Writes a small file so that a reader sees the old contents or the new, and never a part.
pub fn replace_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let partial = path.with_extension("partial");
    let written = fs::write(&partial, contents).and_then(|()| fs::rename(&partial, path));
    // The error to report is the write's, so a failure to tidy up is passed over.
    written.inspect_err(|_| _ = fs::remove_file(&partial)).map_err(Error::writing(path))
}

/// Adds to the end of a file, which is made if it is missing.
pub fn append_text(path: &Path, text: &str) -> Result<()> {
    let file = fs::OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(Error::writing(path))
}
