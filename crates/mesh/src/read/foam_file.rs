//! One file of OpenFOAM's `polyMesh`: a header, and a list that is read entry by entry.

use std::ops::Range;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use haloflux_core::sorting::sort_by_key;
use haloflux_core::{Error, Result};
use haloflux_io::is_there;

use super::cursor::{Cursor, Encoding, Syntax};
use crate::Face;
use crate::cells::NONE;
use crate::room::ReadBudget;

type Dictionary = HashMap<String, String>;
/// Cells in a row, and the place of their zone's name.
type CellRun = (Range<u32>, usize);

pub(super) struct FoamPatch {
    pub name: String,
    pub faces: Range<usize>,
    /// The name of the other side, if it is cyclic.
    pub partner: Option<String>,
}

pub(super) fn file_in(folder: &Path, name: &str) -> Result<Option<PathBuf>> {
    for path in [folder.join(name), folder.join(format!("{name}.gz"))] {
        if is_there(&path)
            .map_err(|cause| Error::Input(format!("cannot read {}: {cause}", path.display())))?
        {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// How far a list has been read.
#[derive(Clone, Copy)]
enum Progress {
    Before,
    /// A list of text that has no count is being read.
    Uncounted,
    /// So many entries are still to come.
    Counted(u64),
    /// So many times the same label, as the owner has for a single cell's faces.
    Repeated(u64),
    After,
}

impl Progress {
    /// The next entry of a list that has begun.
    #[inline]
    fn next<T>(
        &mut self,
        cursor: &mut Cursor,
        entry: impl FnOnce(&mut Cursor) -> Result<T>,
    ) -> Result<Option<T>> {
        match self {
            Self::Uncounted if !cursor.accept(b')') => return entry(cursor).map(Some),
            Self::Counted(left @ 1..) => {
                *left -= 1;
                return entry(cursor).map(Some);
            }
            Self::Repeated(left @ 1..) => {
                *left -= 1;
                let mut again = Cursor::new(cursor.rest().to_vec());
                again.syntax = Syntax::Brackets;
                return entry(&mut again).map(Some);
            }
            Self::Counted(_) => cursor.require(b')')?,
            _ => {}
        }
        (*self, cursor.encoding) = (Self::After, Encoding::Text);
        Ok(None)
    }
}

/// A file of the mesh, past its header.
pub(super) struct FoamFile {
    path: PathBuf,
    cursor: Cursor,
    header: Dictionary,
    /// The encoding of the entries of the list.
    encoding: Encoding,
    progress: Progress,
}

impl FoamFile {
    pub fn open(folder: &Path, name: &str) -> Result<Self> {
        let path = file_in(folder, name)?.unwrap_or(folder.join(name));
        let mut cursor = Cursor::of_file(&path)?;
        cursor.syntax = Syntax::Brackets;
        let header = cursor.naming(&path, |cursor| match cursor.word() {
            b"FoamFile" => dictionary(cursor),
            _ => Err(cursor.fault("it does not start with `FoamFile`")),
        })?;
        let says = |key: &str, word| header.get(key).is_some_and(|value| value.contains(word));
        let encoding = match says("format", "binary") {
            false => Encoding::Text,
            true => Encoding::Binary {
                is_big_endian: says("arch", "MSB"),
                size_bytes: if says("arch", "label=64") { 8 } else { 4 },
            },
        };
        Ok(Self { path, cursor, header, encoding, progress: Progress::Before })
    }

    /// The next entry of its list. They stand in brackets, after their count, which text may leave out.
    #[inline]
    pub fn next<T>(&mut self, entry: impl FnOnce(&mut Cursor) -> Result<T>) -> Result<Option<T>> {
        let Self { path, cursor, encoding, progress, .. } = self;
        cursor.naming(path, |cursor| {
            if let Progress::Before = progress {
                *progress = start_of_list(cursor, *encoding)?;
            }
            progress.next(cursor, entry)
        })
    }

    /// All entries of its list.
    fn list<T>(&mut self, mut entry: impl FnMut(&mut Cursor) -> Result<T>) -> Result<Vec<T>> {
        let (mut entries, mut budget) = (Vec::new(), ReadBudget::default());
        while let Some(own) = self.next(&mut entry)? {
            budget.add(size_of::<T>())?;
            entries.push(own);
        }
        Ok(entries)
    }

    pub fn points(&mut self) -> Result<Vec<[f64; 3]>> {
        let is_single = self.header.get("arch").is_some_and(|arch| arch.contains("scalar=32"));
        self.list(|cursor| match cursor.encoding {
            Encoding::Text => {
                let point = cursor.require(b'(').and_then(|()| cursor.point(3))?;
                cursor.require(b')').map(|()| point)
            }
            _ if is_single => Err(cursor.fault("its points have single precision\nremedy: write the mesh as text, with `foamFormatConvert`")),
            _ => cursor.point(3),
        })
    }

    /// The names of its zones, and their runs of cells with the place of each one's name.
    pub fn zones(&mut self) -> Result<(Vec<String>, Vec<CellRun>)> {
        let (encoding, mut runs, mut places) =
            (std::mem::replace(&mut self.encoding, Encoding::Text), Vec::<CellRun>::new(), 0..);
        let mut budget = ReadBudget::default();
        let names = self.list(|cursor| {
            let (name, place) = (cursor.name(), places.next().unwrap_or_default());
            let mut word = cursor.require(b'{').map(|()| cursor.name())?;
            while word != "}" {
                if word.is_empty() {
                    return Err(
                        cursor.fault("a brace is not closed, so the file may have been cut short")
                    );
                }
                if word == "cellLabels" {
                    if cursor.peek() == Some(b'L') {
                        cursor.word();
                    }
                    let mut progress = start_of_list(cursor, encoding)?;
                    while let Some(cell) =
                        progress.next(cursor, label)?.map(|cell| cell.min(NONE - 1))
                    {
                        match runs.last_mut() {
                            Some((cells, own)) if cells.end == cell && *own == place => {
                                cells.end += 1
                            }
                            _ => budget
                                .add(4 * size_of::<CellRun>())
                                .map(|()| runs.push((cell..cell + 1, place)))?,
                        }
                    }
                }
                word = cursor.name();
            }
            Ok(name.trim_matches('"').to_owned())
        })?;
        Ok((names, runs))
    }

    /// The patches that have any faces, in the order of those.
    pub fn patches(&mut self) -> Result<Vec<FoamPatch>> {
        self.encoding = Encoding::Text;
        let mut patches = self.list(|cursor| {
            let (name, mut entries) = (cursor.name(), dictionary(cursor)?);
            let number = |key: &str| entries.get(key)?.parse::<u32>().ok().map(|own| own as usize);
            let (start, count) = number("startFace").zip(number("nFaces")).ok_or_else(|| {
                cursor.fault(format_args!("`{name}` has no number for `startFace` or `nFaces`"))
            })?;
            let is_cyclic = entries.get("type").is_some_and(|kind| kind == "cyclic");
            Ok(FoamPatch {
                name: name.trim_matches('"').to_owned(),
                faces: start..start + count,
                partner: entries.remove("neighbourPatch").filter(|_| is_cyclic),
            })
        })?;
        patches.retain(|patch| !patch.faces.is_empty());
        sort_by_key(&mut patches, |patch| patch.faces.start);
        Ok(patches)
    }
}

fn start_of_list(cursor: &mut Cursor, encoding: Encoding) -> Result<Progress> {
    if cursor.accept(b'(') {
        return Ok(Progress::Uncounted);
    }
    match cursor.written_count("the length of a list")? {
        // An empty binary list has no brackets.
        0 => Ok(Progress::After),
        count @ ..=6 if cursor.accept(b'{') => Ok(Progress::Repeated(count)),
        count => {
            cursor.require(b'(')?;
            cursor.encoding = encoding;
            Ok(Progress::Counted(count))
        }
    }
}

/// The file `faces`.
pub(super) struct FaceFile {
    file: FoamFile,
    /// The encoding of a face's nodes.
    encoding: Encoding,
    /// A compact list has the starts of all faces, and then all their nodes. These are each face's count of nodes.
    counts: Option<std::vec::IntoIter<u8>>,
}

impl FaceFile {
    pub fn new(mut file: FoamFile) -> Result<Self> {
        let (encoding, mut counts) = (file.encoding, None);
        if file.header.get("class").is_some_and(|class| class == "faceCompactList") {
            let mut start = file.next(label)?.unwrap_or(0);
            let count = |cursor: &mut Cursor| {
                let end = label(cursor)?;
                u8::try_from(end.wrapping_sub(std::mem::replace(&mut start, end))).map_err(|_| {
                    cursor.fault("a face has over 255 corners, or the starts of its faces do not rise\nremedy: mesh it without polyhedra")
                })
            };
            counts = Some(file.list(count)?.into_iter());
            file.progress = Progress::Before;
        } else {
            file.encoding = Encoding::Text;
        }
        Ok(Self { file, encoding, counts })
    }

    /// The next face, whose `patch` is the count of its corners.
    pub fn next(&mut self) -> Result<Option<Face>> {
        let Self { file, encoding, counts } = self;
        let Some(counts) = counts else {
            return file.next(|cursor| {
                let count = label(cursor)?;
                cursor.require(b'(')?;
                cursor.encoding = *encoding;
                let face = face_of(count, || label(cursor))?;
                cursor.encoding = Encoding::Text;
                cursor.require(b')').map(|()| face)
            });
        };
        let node = || match file.next(label)? {
            Some(node) => Ok(node),
            None => file.cursor.naming(&file.path, |cursor| {
                Err(cursor.fault("the starts of its faces do not fit their nodes"))
            }),
        };
        counts.next().map(|count| face_of(count.into(), node)).transpose()
    }
}

fn face_of(corners: u32, mut node: impl FnMut() -> Result<u32>) -> Result<Face> {
    let mut nodes = [NONE; 4];
    for nth in 0..corners as usize {
        let node = node()?.min(NONE - 1);
        nodes.get_mut(nth).into_iter().for_each(|own| *own = node);
    }
    Ok(Face::new(nodes, corners))
}

/// The number of a node or a cell. Old files have -1 for no cell.
pub(super) fn label(cursor: &mut Cursor) -> Result<u32> {
    let value = match cursor.encoding {
        Encoding::Binary { size_bytes: 8, .. } => cursor.size("a label")? as i64,
        _ => cursor.int("a label")?,
    };
    let problem = || cursor.fault(format_args!("a label is {value}"));
    if value == -1 { Ok(NONE) } else { u32::try_from(value).map_err(|_| problem()) }
}

/// Keys and their values, in braces. A value runs to a semicolon that is not in quotes, or is itself in braces.
fn dictionary(cursor: &mut Cursor) -> Result<Dictionary> {
    let mut entries = Dictionary::default();
    cursor.require(b'{')?;
    while !cursor.accept(b'}') {
        let (key, mut value, mut depth, mut is_quoted) =
            (cursor.name(), String::new(), 0_u64, false);
        loop {
            let word = cursor.name();
            is_quoted ^= word.matches('"').count() % 2 == 1;
            match &*word {
                "" => {
                    return Err(
                        cursor.fault("a brace is not closed, so the file may have been cut short")
                    );
                }
                ";" | "}" if !is_quoted && depth <= u64::from(word == "}") => break,
                "{" if !is_quoted => depth += 1,
                "}" if !is_quoted => depth -= 1,
                _ => value += &word,
            }
        }
        entries.insert(key, value);
    }
    Ok(entries)
}
