use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use haloflux_core::Result;

use crate::files::bad_input;

/// Far more than any case needs. A larger file was named by mistake.
const MOST_TEXT_BYTES: u64 = 4 << 20;

/// Reads a small text file as editors save it: UTF-8 or UTF-16, with or without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MOST_TEXT_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| bad_input(path, cause))? as u64 > MOST_TEXT_BYTES {
        let reason = format!("a text input has at most {} MiB", MOST_TEXT_BYTES >> 20);
        return Err(bad_input(path, reason));
    }
    let text = decode(&bytes);
    if text.contains('\0') {
        return Err(bad_input(path, "it is not a text file"));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// UTF-8, or what a byte-order mark says. Any other byte becomes U+FFFD.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// A file that may be binary, without its byte-order mark and in UTF-8 if it has one.
pub fn as_utf8(bytes: Vec<u8>) -> Vec<u8> {
    match encoding_rs::Encoding::for_bom(&bytes) {
        Some(_) => decode(&bytes).into_owned().into_bytes(),
        None => bytes,
    }
}
