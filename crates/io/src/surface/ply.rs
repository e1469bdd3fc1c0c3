//! Stanford's PLY files, ASCII and binary. Only the vertices' positions and the faces are read.

use super::polygons::Polygons;
use super::stl::{Facet, number};

/// The two names of each type of number, and its bytes.
const TYPES: [(&str, &str, usize); 8] = [
    ("char", "int8", 1),
    ("short", "int16", 2),
    ("int", "int32", 4),
    ("uchar", "uint8", 1),
    ("ushort", "uint16", 2),
    ("uint", "uint32", 4),
    ("float", "float32", 4),
    ("double", "float64", 8),
];

struct Element {
    name: String,
    count: u64,
    /// Each one's name, its place among the types, and that of its length if it is a list.
    properties: Vec<(String, usize, Option<usize>)>,
}

struct PlyReader<'a> {
    bytes: &'a [u8],
    place: usize,
    line: usize,
    /// `None` for text.
    is_big_endian: Option<bool>,
}

pub(super) fn is_one(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().strip_prefix(b"ply").is_some_and(|rest| {
        rest.trim_ascii_start().starts_with(b"format")
            || rest.trim_ascii_start().starts_with(b"comment")
    })
}

pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Facet>, String> {
    let (mut reader, mut polygons) =
        (PlyReader { bytes, place: 0, line: 1, is_big_endian: None }, Polygons::default());
    let read = reader.header().and_then(|elements| {
        elements.iter().try_for_each(|element| reader.entries(element, &mut polygons))
    });
    let (unit, place) = reader.position();
    read.map_err(|problem| format!("{unit} {place}: {problem}"))?;
    polygons.into_facets(unit, 0)
}

impl PlyReader<'_> {
    fn position(&self) -> (&'static str, usize) {
        if self.is_big_endian.is_some() { ("byte", self.place) } else { ("line", self.line) }
    }

    /// Steps over one byte, or over both of a line's end.
    fn step(&mut self) {
        let rest = &self.bytes[self.place..];
        self.line += usize::from(matches!(rest, [b'\n' | b'\r', ..]));
        self.place += if rest.starts_with(b"\r\n") { 2 } else { 1 };
    }

    fn header(&mut self) -> Result<Vec<Element>, String> {
        let (mut elements, mut is_big_endian) = (Vec::<Element>::new(), None);
        let kind = |name: &str| {
            TYPES
                .iter()
                .position(|own| own.0 == name || own.1 == name)
                .ok_or_else(|| format!("`{name:.40}` is no type of number"))
        };
        loop {
            let rest = &self.bytes[self.place..];
            let length = rest
                .iter()
                .position(|byte| b"\r\n".contains(byte))
                .ok_or("it is cut short within its header")?;
            let line = String::from_utf8_lossy(&rest[..length]);
            let property = match Vec::from_iter(line.split_ascii_whitespace())[..] {
                ["format", format, _] => {
                    is_big_endian =
                        format.strip_prefix("binary_").map(|order| order == "big_endian");
                    None
                }
                ["element", name, count] => {
                    let count = count.parse().map_err(|_| format!("`{count:.40}` is no count"))?;
                    elements.push(Element { name: name.into(), count, properties: Vec::new() });
                    None
                }
                ["property", "list", length, item, name] => {
                    Some((name.into(), kind(item)?, Some(kind(length)?)))
                }
                ["property", item, name] => Some((name.into(), kind(item)?, None)),
                _ => None,
            };
            if let Some(property) = property {
                elements
                    .last_mut()
                    .ok_or("a property comes before any element")?
                    .properties
                    .push(property);
            }
            self.place += length;
            self.step();
            if line.trim() == "end_header" {
                self.is_big_endian = is_big_endian;
                return Ok(elements);
            }
        }
    }

    fn entries(&mut self, element: &Element, polygons: &mut Polygons) -> Result<(), String> {
        let has = |name: &str| element.properties.iter().any(|own| own.0 == name);
        if element.name == "vertex" && !(has("x") && has("y") && has("z")) {
            return Err("its vertices need `x`, `y` and `z`".into());
        }
        for _ in (0..element.count).take_while(|_| !element.properties.is_empty()) {
            let mut point = [0.0; 3];
            for (name, kind, length) in &element.properties {
                let is_face = element.name == "face" && name.starts_with("vertex_ind");
                for _ in 0..length.map_or(Ok(1.0), |kind| self.value(kind))? as u64 {
                    let value = self.value(*kind)?;
                    polygons.corners.extend(is_face.then_some(value as i64));
                    ["x", "y", "z"]
                        .iter()
                        .position(|axis| axis == name)
                        .into_iter()
                        .for_each(|axis| point[axis] = value);
                }
                polygons.faces.extend(is_face.then(|| [polygons.corners.len(), self.position().1]));
            }
            if element.name == "vertex" {
                let is_finite = point.iter().all(|coordinate| coordinate.is_finite());
                polygons
                    .vertices
                    .push(is_finite.then_some(point).ok_or("a vertex needs three finite numbers")?);
            }
        }
        Ok(())
    }

    fn value(&mut self, kind: usize) -> Result<f64, String> {
        const CUT_SHORT: &str = "it is cut short: its header counts more";
        let Some(is_big_endian) = self.is_big_endian else {
            while self.bytes.get(self.place).ok_or(CUT_SHORT)?.is_ascii_whitespace() {
                self.step();
            }
            let word =
                self.bytes[self.place..].split(u8::is_ascii_whitespace).next().unwrap_or_default();
            self.place += word.len();
            let word = String::from_utf8_lossy(word);
            // Normals are often `nan`.
            return number(&word)
                .or(word.parse().ok())
                .ok_or_else(|| format!("`{word:.40}` stands where a number should be"));
        };
        let length = TYPES[kind].2;
        let bytes = self.bytes.get(self.place..self.place + length).ok_or(CUT_SHORT)?;
        self.place += length;
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rev().fold(0, append)
        };
        Ok(match kind {
            0..3 => ((bits << (64 - 8 * length)) as i64 >> (64 - 8 * length)) as f64,
            3..6 => bits as f64,
            6 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        })
    }
}
