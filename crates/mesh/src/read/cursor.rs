//! Numbers from a file that is text, or binary between lines of text.

use haloflux_core::{Error, Result};

/// How numbers are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Text,
    Binary { is_big_endian: bool, size_bytes: usize },
}

pub(super) struct Cursor<'a> {
    bytes: &'a [u8],
    place: usize,
    pub encoding: Encoding,
    /// Within a record, a number is not looked for on the next line.
    is_in_record: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, place: 0, encoding: Encoding::Text, is_in_record: false }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.place..]
    }

    pub fn place(&self) -> usize {
        self.place
    }

    pub fn skip(&mut self, bytes: usize) {
        self.place += bytes;
    }

    /// The number of lines that end between two places.
    pub fn lines_between(&self, start: usize, end: usize) -> usize {
        let ends = memchr::memchr2_iter(b'\n', b'\r', &self.bytes[start..end]);
        ends.filter(|offset| !self.bytes[start + offset..].starts_with(b"\r\n")).count()
    }

    /// An error that names the present line, or in a binary file the byte.
    pub fn fault(&self, problem: impl std::fmt::Display) -> Error {
        Error::Input(match self.encoding {
            Encoding::Text => format!("line {}: {problem}", 1 + self.lines_between(0, self.place)),
            Encoding::Binary { .. } => format!("byte {}: {problem}", self.place),
        })
    }

    /// The rest of this line. The cursor stays on it.
    pub fn line(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let length = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        self.place += length;
        rest[..length].trim_ascii()
    }

    /// Steps over one line end and no more, since binary data may start with any byte.
    pub fn next_line(&mut self) {
        self.line();
        self.place += if self.rest().starts_with(b"\r\n") { 2 } else { self.rest().len().min(1) };
    }

    /// Steps over blanks and comments, and gives the byte that follows.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.rest() {
                [b'\n' | b'\r', ..] if self.is_in_record => return None,
                [b' ' | b'\t' | b'\n' | b'\r', ..] => self.place += 1,
                [b'%' | b'#', ..] | [b'/', b'/', ..] => _ = self.line(),
                [byte, ..] => return Some(byte),
                [] => return None,
            }
        }
    }

    /// Reads what must stand on one line of a text file.
    #[inline]
    pub fn record<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.encoding == Encoding::Text {
            self.peek();
        }
        self.is_in_record = true;
        let record = read(self);
        self.is_in_record = false;
        record
    }

    /// Fails if the record's line holds more.
    #[inline]
    pub fn require_end(&mut self, of: &str) -> Result<()> {
        match self.encoding == Encoding::Text && self.peek().is_some() {
            true => Err(self.fault(format_args!("there are too many numbers for {of}"))),
            false => Ok(()),
        }
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        self.peek();
        let rest = self.rest();
        let length = rest.iter().position(|&byte| byte <= b' ' || byte == b'%');
        let word = &rest[..length.unwrap_or(rest.len())];
        self.place += word.len();
        word
    }

    #[cold]
    fn expected(&self, what: &str, found: &[u8]) -> Error {
        let shown = String::from_utf8_lossy(&found[..found.len().min(40)]);
        self.fault(match found {
            [] if self.rest().trim_ascii().is_empty() => {
                format!("the file ends where {what} should be, so it may have been cut short")
            }
            [] => format!("the line ends where {what} should be"),
            _ => format!("`{shown}` stands where {what} should be"),
        })
    }

    /// The next bytes, as a little-endian machine holds them.
    #[inline]
    fn binary<const N: usize>(&mut self, what: &str, is_big_endian: bool) -> Result<[u8; N]> {
        let Some(mut bytes) = self.rest().first_chunk().copied() else {
            self.place = self.bytes.len();
            return Err(self.expected(what, &[]));
        };
        if is_big_endian {
            bytes.reverse();
        }
        self.place += N;
        Ok(bytes)
    }

    /// A whole number that is written out, whatever the encoding.
    #[inline]
    pub fn written_integer(&mut self, what: &str) -> Result<i64> {
        let word = self.word();
        let digits = word.strip_prefix(b"-").or(word.strip_prefix(b"+")).unwrap_or(word);
        let append = |value: i64, digit: &u8| {
            let digit = digit.is_ascii_digit().then(|| i64::from(digit - b'0'))?;
            value.checked_mul(10)?.checked_add(digit)
        };
        match digits.iter().try_fold(0, append).filter(|_| !digits.is_empty()) {
            Some(value) => Ok(if word[0] == b'-' { -value } else { value }),
            None => Err(self.expected(what, word)),
        }
    }

    /// An integer that is written as text, and is not negative.
    #[inline]
    pub fn written_count(&mut self, what: &str) -> Result<u64> {
        let value = self.written_integer(what)?;
        value.try_into().map_err(|_| self.expected(what, value.to_string().as_bytes()))
    }

    /// C's `int`.
    #[inline]
    pub fn int(&mut self, what: &str) -> Result<i64> {
        match self.encoding {
            Encoding::Text => self.written_integer(what),
            Encoding::Binary { is_big_endian, .. } => {
                Ok(i32::from_le_bytes(self.binary(what, is_big_endian)?).into())
            }
        }
    }

    /// A count or a tag, as wide as the encoding says.
    #[inline]
    pub fn size(&mut self, what: &str) -> Result<u64> {
        match self.encoding {
            Encoding::Text => self.written_count(what),
            Encoding::Binary { is_big_endian, size_bytes: 4 } => {
                Ok(u32::from_le_bytes(self.binary(what, is_big_endian)?).into())
            }
            Encoding::Binary { is_big_endian, .. } => {
                Ok(u64::from_le_bytes(self.binary(what, is_big_endian)?))
            }
        }
    }

    /// Any `double`.
    #[inline]
    pub fn real(&mut self, what: &str) -> Result<f64> {
        if let Encoding::Binary { is_big_endian, .. } = self.encoding {
            return Ok(f64::from_le_bytes(self.binary(what, is_big_endian)?));
        }
        let word = self.word();
        let text = str::from_utf8(word).unwrap_or_default();
        // Fortran writes 1.0D-03.
        let value = text.parse().or_else(|_| text.replace(['D', 'd'], "e").parse());
        value.map_err(|_| self.expected(what, word))
    }

    /// So many finite coordinates, and zeros after them.
    #[inline]
    pub fn point(&mut self, dimensions: usize) -> Result<[f64; 3]> {
        let mut point = [0.0; 3];
        for coordinate in &mut point[..dimensions] {
            *coordinate = self.real("a coordinate")?;
            if !coordinate.is_finite() {
                return Err(self.fault(format_args!("a coordinate is {coordinate}")));
            }
        }
        Ok(point)
    }
}
