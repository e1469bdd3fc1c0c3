//! STL files, ASCII and binary. Normals are ignored, since files often have them wrong.

use crate::text::decode;

/// The corners of a triangle.
pub(super) type Facet = [[f64; 3]; 3];

/// What a file holds.
#[derive(Default)]
pub(super) struct RawFacets {
    pub facets: Vec<Facet>,
    /// The name of each solid or group, after the number of its first facet.
    pub names: Vec<(usize, String)>,
    /// Whether its last solid has no `endsolid`.
    pub lacks_its_end: bool,
}

/// A file may have all of its facets on the line of its name.
const LONGEST_NAME: usize = 100;
const HEADER_BYTES: usize = 84;
const FACET_BYTES: usize = 50;
/// Some programs end a binary file with a line end or a little padding.
const MOST_TRAILING_BYTES: usize = FACET_BYTES - 1;

/// The contents decide the format, because many binary headers start with `solid` too.
pub(super) fn parse(bytes: &[u8]) -> Result<RawFacets, String> {
    let start = &bytes[..bytes.len().min(2 * HEADER_BYTES)];
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let is_text = !start.iter().any(|&byte| byte < b'\t');
    let parsed = match claimed_facets(bytes) {
        Some(count) if bytes.len() as u64 == binary_bytes(count) => binary(bytes)?,
        _ if is_text || is_utf16 => ascii(&decode(bytes))?,
        _ => binary(bytes)?,
    };
    if parsed.facets.is_empty() { Err("it holds no triangles".into()) } else { Ok(parsed) }
}

fn claimed_facets(bytes: &[u8]) -> Option<u32> {
    bytes.get(..HEADER_BYTES)?.last_chunk().copied().map(u32::from_le_bytes)
}

fn binary_bytes(facets: u32) -> u64 {
    HEADER_BYTES as u64 + FACET_BYTES as u64 * u64::from(facets)
}

fn binary(bytes: &[u8]) -> Result<RawFacets, String> {
    let claimed = claimed_facets(bytes).ok_or("it is cut short within its header")?;
    let (records, trailing) = bytes[HEADER_BYTES..].as_chunks::<FACET_BYTES>();
    // A program that writes to a pipe cannot go back to fill in the count.
    let is_uncounted = claimed == 0 && trailing.is_empty();
    let (len, expected) = (bytes.len() as u64, binary_bytes(claimed));
    if !is_uncounted && !(expected..=expected + MOST_TRAILING_BYTES as u64).contains(&len) {
        let cause = if len < expected { "it is cut short" } else { "it is too long" };
        return Err(format!(
            "{cause}, or no STL file: its header counts {claimed} triangles, which take {expected} bytes, and it has {len}"
        ));
    }
    let facet = |(nth, record): (usize, &[u8; FACET_BYTES])| {
        let number = |at: usize| f64::from(f32::from_le_bytes(record.as_chunks().0[at]));
        let corners = [3, 6, 9].map(|first| [0, 1, 2].map(|axis| number(first + axis)));
        match corners.as_flattened().iter().all(|number| number.is_finite()) {
            true => Ok(corners),
            false => Err(format!("triangle {} has a corner that is not a finite number", nth + 1)),
        }
    };
    let facets = records.iter().enumerate().map(facet).collect::<Result<_, _>>()?;
    Ok(RawFacets { facets, ..RawFacets::default() })
}

fn ascii(text: &str) -> Result<RawFacets, String> {
    let at = |word: &str, problem: &str| {
        let before = &text[..word.as_ptr().addr() - text.as_ptr().addr()];
        let line = 1 + before.matches(if text.contains('\n') { '\n' } else { '\r' }).count();
        format!("line {line}: {problem}")
    };
    let is = str::eq_ignore_ascii_case;
    let (mut facets, mut corners, mut is_in_solid) = (Vec::new(), None::<Vec<[f64; 3]>>, false);
    let mut words = text.split_ascii_whitespace().peekable();
    // What follows `solid` or `endsolid` on its line is a name, and may hold any word.
    let (mut name_end, mut names) = (0, Vec::new());
    while let Some(word) = words.next() {
        let offset = word.as_ptr().addr() - text.as_ptr().addr();
        let starts_facet = is(word, "facet") && words.peek().is_some_and(|next| is(next, "normal"));
        let starts_with = |key: &str| word.get(..key.len()).is_some_and(|start| is(start, key));
        match &mut corners {
            None if offset < name_end && !starts_facet => {}
            None if is(word, "facet") => corners = Some(Vec::with_capacity(3)),
            None if starts_with("solid") || starts_with("end") => {
                is_in_solid = starts_with("solid");
                name_end = text[offset..].find(['\n', '\r']).map_or(text.len(), |len| offset + len);
                let name = || {
                    text[offset + word.len()..name_end].trim().chars().take(LONGEST_NAME).collect()
                };
                names.extend(is_in_solid.then(|| (facets.len(), name())));
            }
            None if facets.is_empty() && !is_in_solid => {
                return Err("it is no STL file: it does not start with `solid`".into());
            }
            // DOS ends a file with this.
            None if word == "\u{1a}" => {}
            None if is(word, "vertex") || !is_in_solid => {
                return Err(at(word, "expected `facet` or `solid`"));
            }
            // Such as the colour of a solid.
            None => {}
            Some(list) if is(word, "vertex") => {
                let mut coordinate = || {
                    let word = words.next().ok_or(CUT_SHORT)?;
                    let problem =
                        || format!("a vertex needs three finite numbers, and has `{word:.40}`");
                    number(word).ok_or_else(|| at(word, &problem()))
                };
                list.push([coordinate()?, coordinate()?, coordinate()?]);
            }
            Some(list)
                if is(word, "endfacet")
                    || is(word, "end") && words.next_if(|next| is(next, "facet")).is_some() =>
            {
                if list.len() < 3 {
                    let problem = format!("a facet needs three vertices, and has {}", list.len());
                    return Err(at(word, &problem));
                }
                facets.extend(list[1..].windows(2).map(|pair| [list[0], pair[0], pair[1]]));
                corners = None;
            }
            Some(_) if is(word, "facet") => {
                return Err(at(word, "the facet before has no `endfacet`"));
            }
            Some(list) if !list.is_empty() && number(word).is_some() => {
                return Err(at(word, "a vertex has more than three numbers"));
            }
            Some(_) => {}
        }
    }
    if corners.is_some() {
        return Err(CUT_SHORT.into());
    }
    Ok(RawFacets { facets, names, lacks_its_end: is_in_solid })
}

const CUT_SHORT: &str = "it is cut short within a facet";

/// Some programs write the decimal comma of their locale, or Fortran's exponent.
pub(super) fn number(word: &str) -> Option<f64> {
    let respelt = |_| word.replace(',', ".").replace(['d', 'D'], "e").parse();
    word.parse().or_else(respelt).ok().filter(|number: &f64| number.is_finite())
}
