//! Numbers from a file that is text, or binary between lines of text.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use haloflux_core::{Error, Result};
use memchr::memmem;

/// A file is read in pieces of so many bytes, and at least a sixteenth of that lies ahead of the cursor.
const PIECE: usize = 1 << 20;
const MOST_BYTES: u64 = 256 << 30;

/// How numbers are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Text,
    Binary { is_big_endian: bool, size_bytes: usize },
}

pub(super) struct Cursor {
    /// A stretch of the file, which starts at byte `passed`.
    bytes: Vec<u8>,
    passed: u64,
    place: usize,
    /// What is still to be read, and why that has ended early.
    source: Option<Box<dyn Read>>,
    failure: Option<std::io::Error>,
    /// A place, and the lines that end before it.
    counted: (usize, u64),
    pub encoding: Encoding,
    pub syntax: Syntax,
    /// Within a record, a number is not looked for on the next line.
    is_in_record: bool,
}

/// What parts words, and what starts a comment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// Blanks. Comments start with `%`, `#` or `//`.
    Lines,
    /// Also brackets and semicolons. Comments are those of C++.
    Brackets,
}

impl Cursor {
    pub fn new(bytes: Vec<u8>) -> Self {
        let (encoding, syntax) = (Encoding::Text, Syntax::Lines);
        Self {
            bytes,
            passed: 0,
            place: 0,
            source: None,
            failure: None,
            counted: (0, 0),
            encoding,
            syntax,
            is_in_record: false,
        }
    }

    /// What `read` makes of a file, which may be gzipped. Errors name it.
    pub fn in_file<T>(path: &Path, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        Self::of_file(path)?.naming(path, read)
    }

    /// At the start of a file, which may be gzipped.
    pub fn of_file(path: &Path) -> Result<Self> {
        Self::open(path)
            .map_err(|cause| Error::Input(format!("cannot read {}: {cause}", path.display())))
    }

    /// What `read` gives. Errors name the `path`, and a failure of the file itself comes before what follows from it.
    #[inline]
    pub fn naming<T>(
        &mut self,
        path: &Path,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outcome = read(self);
        let outcome = self.failure.take().map_or(outcome, |cause| Err(self.fault(cause)));
        outcome.map_err(|cause| Error::Input(format!("{}: {cause}", path.display())))
    }

    /// Only a file with a byte-order mark is held whole.
    fn open(path: &Path) -> std::io::Result<Self> {
        let (mut source, mut bytes) = (haloflux_io::open_bytes(path, MOST_BYTES)?.0, Vec::new());
        (&mut source).take(PIECE as u64).read_to_end(&mut bytes)?;
        if matches!(bytes[..], [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
            source.read_to_end(&mut bytes)?;
            return Ok(Self::new(haloflux_io::as_utf8(bytes)));
        }
        Ok(Self { source: Some(source), ..Self::new(bytes) })
    }

    /// What lies ahead, of which there may be more.
    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.place..]
    }

    /// Within what [`rest`](Self::rest) has.
    pub fn skip(&mut self, bytes: usize) {
        self.place += bytes;
    }

    #[inline]
    fn look_ahead(&mut self) {
        if self.bytes.len() - self.place < PIECE / 16 && self.source.is_some() {
            self.read_piece();
        }
    }

    #[cold]
    fn read_piece(&mut self) {
        self.counted = (0, self.line_number() - 1);
        self.bytes.drain(..self.place);
        self.passed += std::mem::take(&mut self.place) as u64;
        let Some(source) = &mut self.source else { return };
        match source.take(PIECE as u64).read_to_end(&mut self.bytes) {
            Ok(PIECE) => {}
            end => (self.source, self.failure) = (None, end.err()),
        }
    }

    fn lines_so_far(&self) -> u64 {
        let (start, before) = self.counted;
        let ends = memchr::memchr2_iter(b'\n', b'\r', &self.bytes[start..self.place]);
        before
            + ends.filter(|offset| !self.bytes[start + offset..].starts_with(b"\r\n")).count()
                as u64
    }

    /// The present line, from 1.
    pub fn line_number(&mut self) -> u64 {
        self.counted = (self.place, self.lines_so_far());
        self.counted.1 + 1
    }

    /// An error that names the present line, or in a binary file the byte.
    pub fn fault(&self, problem: impl std::fmt::Display) -> Error {
        Error::Input(match self.encoding {
            Encoding::Text => format!("line {}: {problem}", 1 + self.lines_so_far()),
            Encoding::Binary { .. } => {
                format!("byte {}: {problem}", self.passed + self.place as u64)
            }
        })
    }

    /// Steps over the rest of this line, and stays on it. Of a very long line it gives only the end.
    pub fn line(&mut self) -> &[u8] {
        loop {
            self.look_ahead();
            let (start, length) = (self.place, memchr::memchr2(b'\n', b'\r', self.rest()));
            self.place += length.unwrap_or(self.rest().len());
            if length.is_some() || self.source.is_none() {
                return self.bytes[start..self.place].trim_ascii();
            }
        }
    }

    /// Steps over one line end and no more, since binary data may start with any byte.
    pub fn next_line(&mut self) {
        self.line();
        self.look_ahead();
        self.place += if self.rest().starts_with(b"\r\n") { 2 } else { self.rest().len().min(1) };
    }

    /// Goes to the start of the next `marker`, or else to the end.
    pub fn find(&mut self, marker: &[u8]) -> bool {
        loop {
            let found = memmem::find(self.rest(), marker);
            if found.is_some() || self.source.is_none() {
                self.place += found.unwrap_or(self.rest().len());
                return found.is_some();
            }
            self.place += self.rest().len().saturating_sub(marker.len());
            self.read_piece();
        }
    }

    /// Steps over blanks and comments, and gives the byte that follows.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            self.look_ahead();
            match *self.rest() {
                [b'\n' | b'\r', ..] if self.is_in_record => return None,
                [b' ' | b'\t' | b'\n' | b'\r', ..] => self.place += 1,
                [b'%' | b'#', ..] if self.syntax == Syntax::Lines => _ = self.line(),
                [b'/', b'/', ..] => _ = self.line(),
                [b'/', b'*', ..] if self.syntax == Syntax::Brackets => {
                    let is_closed = self.find(b"*/");
                    self.place += 2 * usize::from(is_closed);
                }
                [byte, ..] => return Some(byte),
                [] => return None,
            }
        }
    }

    /// Steps over `sign` if it comes next.
    #[inline]
    pub fn accept(&mut self, sign: u8) -> bool {
        let is_next = self.peek() == Some(sign);
        self.place += usize::from(is_next);
        is_next
    }

    /// Steps over `sign`, which must come next.
    #[inline]
    pub fn require(&mut self, sign: u8) -> Result<()> {
        if self.accept(sign) {
            return Ok(());
        }
        let found = self.token();
        Err(self.expected(&format!("`{}`", char::from(sign)), &self.bytes[found]))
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

    /// The next word. A bracket or a semicolon is a word by itself.
    #[inline]
    fn token(&mut self) -> Range<usize> {
        self.peek();
        let (start, rest) = (self.place, self.rest());
        let length = match self.syntax {
            Syntax::Lines => rest.iter().position(|&byte| byte <= b' ' || byte == b'%'),
            Syntax::Brackets => {
                let ends =
                    |&byte: &u8| byte <= b' ' || matches!(byte, b'(' | b')' | b'{' | b'}' | b';');
                rest.iter().position(ends).map(|length| length.max(1))
            }
        };
        self.place += length.unwrap_or(rest.len());
        start..self.place
    }

    #[inline]
    pub fn word(&mut self) -> &[u8] {
        let word = self.token();
        &self.bytes[word]
    }

    /// The next word, as text.
    pub fn name(&mut self) -> String {
        String::from_utf8_lossy(self.word()).into_owned()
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
        self.look_ahead();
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
        let word = self.token();
        let word = &self.bytes[word];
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

    /// A count in base 16.
    #[inline]
    pub fn hexadecimal(&mut self, what: &str) -> Result<u32> {
        let word = self.token();
        let word = &self.bytes[word];
        let value = u32::from_str_radix(str::from_utf8(word).unwrap_or_default(), 16);
        value.map_err(|_| self.expected(what, word))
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
        let word = self.token();
        let word = &self.bytes[word];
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
