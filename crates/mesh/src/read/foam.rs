//! OpenFOAM's `polyMesh`: a folder of five files, each text or binary, and perhaps gzipped.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use haloflux_core::{Error, Result};
use haloflux_io::is_there;

use super::cursor::{Cursor, Encoding, Syntax};
use super::face_list::FaceList;
use crate::Face;
use crate::cells::NONE;
use crate::raw_mesh::{RawLink, RawMesh};
use crate::room::ReadBudget;

const FILES: [&str; 5] = ["points", "faces", "owner", "neighbour", "boundary"];

type Dictionary = HashMap<String, String>;
/// Its name, its faces, and the name of its partner if it is cyclic.
type FoamPatch = (String, Vec<Face>, Option<String>);

fn file_in(folder: &Path, name: &str) -> Result<Option<PathBuf>> {
    for path in [folder.join(name), folder.join(format!("{name}.gz"))] {
        if is_there(&path)
            .map_err(|cause| Error::Input(format!("cannot read {}: {cause}", path.display())))?
        {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// The folder of the mesh, if `path` is that, its case, the case's `.foam` file, or one of the five.
pub(super) fn folder_of(path: &Path) -> Result<Option<PathBuf>> {
    let ending = haloflux_io::ending(path);
    let is_member = ending == "foam"
        || FILES.contains(&&*ending) && path.file_stem().is_some_and(|stem| *stem == *ending);
    let start = match path.parent() {
        _ if path.is_dir() => path,
        Some(parent) if is_member => parent,
        _ => return Ok(None),
    };
    for folder in ["", "polyMesh", "constant/polyMesh"].map(|below| start.join(below)) {
        if file_in(&folder, "points")?.is_some() {
            return Ok(Some(folder));
        }
    }
    let problem = "it is no mesh file, and has no `polyMesh` of OpenFOAM's with `points` in it\nremedy: if it is a case of OpenFOAM's, run `blockMesh` first";
    Err(Error::Input(format!("{}: {problem}", path.display())))
}

pub(super) fn read(folder: &Path) -> Result<RawMesh> {
    let in_folder = |problem| Error::Input(format!("{}: {problem}", folder.display()));
    let mut raw_mesh = RawMesh {
        points: FoamFile::read(folder, "points", |file| file.points())?,
        ..RawMesh::default()
    };
    let faces = FoamFile::read(folder, "faces", |file| file.faces())?;
    let mut cells = vec![[NONE; 2]; faces.len()];
    for (side, name) in ["owner", "neighbour"].into_iter().enumerate() {
        let labels = FoamFile::read(folder, name, |file| file.labels())?;
        if labels.len() > faces.len() || side == 0 && labels.len() < faces.len() {
            return Err(in_folder(format!(
                "`{name}` has {} entries, for {} faces",
                labels.len(),
                faces.len()
            )));
        }
        cells.iter_mut().zip(labels).for_each(|(cells, cell)| cells[side] = cell);
    }
    let patches = FoamFile::read(folder, "boundary", |file| file.patches(&faces))?;
    for (name, own, partner) in &patches {
        let group = raw_mesh.name(name);
        raw_mesh
            .marks
            .extend(own.iter().map(|face| Face::new(face.corners().iter().copied(), group)));
        if let Some(other) =
            patches.iter().find(|other| partner.as_ref() == Some(&other.0) && *name < other.0)
        {
            let nodes = [own, &other.1]
                .map(|faces| faces.iter().flat_map(Face::corners).copied().collect());
            raw_mesh.links.push(RawLink { nodes, motion: None });
        }
    }
    FaceList { faces, cells }
        .add_cells(&mut raw_mesh, 0)
        .map_err(|cause| in_folder(cause.to_string()))?;
    Ok(raw_mesh)
}

/// One of the five, past its header.
struct FoamFile<'a> {
    cursor: &'a mut Cursor,
    header: Dictionary,
    /// The encoding of the file's lists of numbers.
    encoding: Encoding,
    budget: ReadBudget,
}

impl FoamFile<'_> {
    fn read<T>(
        folder: &Path,
        name: &str,
        contents: impl FnOnce(&mut FoamFile) -> Result<T>,
    ) -> Result<T> {
        Cursor::in_file(&file_in(folder, name)?.unwrap_or(folder.join(name)), |cursor| {
            cursor.syntax = Syntax::Brackets;
            if cursor.word() != b"FoamFile" {
                return Err(cursor.fault("it does not start with `FoamFile`"));
            }
            let header = dictionary(cursor)?;
            let says = |key: &str, word| header.get(key).is_some_and(|value| value.contains(word));
            let encoding = match says("format", "binary") {
                false => Encoding::Text,
                true => Encoding::Binary {
                    is_big_endian: says("arch", "MSB"),
                    size_bytes: if says("arch", "label=64") { 8 } else { 4 },
                },
            };
            contents(&mut FoamFile { cursor, header, encoding, budget: ReadBudget::default() })
        })
    }

    /// Entries in brackets, after their count, which text may leave out.
    fn list<T: Clone>(
        &mut self,
        encoding: Encoding,
        mut entry: impl FnMut(&mut Cursor) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut entries = Vec::new();
        if self.cursor.accept(b'(') {
            while !self.cursor.accept(b')') {
                self.budget.add(size_of::<T>())?;
                entries.push(entry(self.cursor)?);
            }
            return Ok(entries);
        }
        let count = self.cursor.written_count("the length of a list")?;
        // An empty binary list has no brackets.
        if count == 0 {
            return Ok(entries);
        }
        // Braces hold one entry that stands for all, as the owner does of a single cell's faces.
        if count <= 6 && self.cursor.accept(b'{') {
            let first = entry(self.cursor)?;
            return Ok(vec![first; count as usize]);
        }
        self.cursor.require(b'(')?;
        self.cursor.encoding = encoding;
        for _ in 0..count {
            self.budget.add(size_of::<T>())?;
            entries.push(entry(self.cursor)?);
        }
        self.cursor.require(b')')?;
        self.cursor.encoding = Encoding::Text;
        Ok(entries)
    }

    fn points(&mut self) -> Result<Vec<[f64; 3]>> {
        let is_single = self.header.get("arch").is_some_and(|arch| arch.contains("scalar=32"));
        self.list(self.encoding, |cursor| match cursor.encoding {
            Encoding::Text => {
                let point = cursor.require(b'(').and_then(|()| cursor.point(3))?;
                cursor.require(b')').map(|()| point)
            }
            _ if is_single => Err(cursor.fault("its points have single precision\nremedy: write the mesh as text, with `foamFormatConvert`")),
            _ => cursor.point(3),
        })
    }

    fn labels(&mut self) -> Result<Vec<u32>> {
        self.list(self.encoding, label)
    }

    /// The `patch` of each is the count of its corners.
    fn faces(&mut self) -> Result<Vec<Face>> {
        if self.header.get("class").is_some_and(|class| class == "faceCompactList") {
            let (starts, nodes) = (self.labels()?, self.labels()?);
            let face = |ends: &[u32]| {
                Some(Face::new(
                    nodes.get(ends[0] as usize..ends[1] as usize)?.iter().copied(),
                    ends[1] - ends[0],
                ))
            };
            let faces = starts.windows(2).map(face).collect::<Option<_>>();
            return faces.ok_or_else(|| {
                self.cursor.fault("the starts of its faces do not fit their nodes")
            });
        }
        let encoding = self.encoding;
        self.list(Encoding::Text, |cursor| {
            let (count, mut nodes) = (label(cursor)?, [NONE; 4]);
            cursor.require(b'(')?;
            cursor.encoding = encoding;
            for nth in 0..count as usize {
                let node = label(cursor)?.min(NONE - 1);
                nodes.get_mut(nth).into_iter().for_each(|own| *own = node);
            }
            cursor.encoding = Encoding::Text;
            cursor.require(b')').map(|()| Face::new(nodes, count))
        })
    }

    /// The patches that have any of the `faces`.
    fn patches(&mut self, faces: &[Face]) -> Result<Vec<FoamPatch>> {
        let mut left = faces.len();
        let mut patches = self.list(Encoding::Text, |cursor| {
            let (name, mut entries) = (cursor.name(), dictionary(cursor)?);
            let number = |key: &str| entries.get(key)?.parse::<usize>().ok();
            let own = number("startFace")
                .zip(number("nFaces"))
                .and_then(|(start, count)| faces.get(start..)?.get(..count));
            let own = own.filter(|own| own.len() <= left).ok_or_else(|| {
                cursor.fault(format_args!(
                    "the `startFace` and `nFaces` of `{name}` do not fit the mesh's {} faces",
                    faces.len()
                ))
            })?;
            left -= own.len();
            let is_cyclic = entries.get("type").is_some_and(|kind| kind == "cyclic");
            Ok((
                name.trim_matches('"').to_owned(),
                own.to_vec(),
                entries.remove("neighbourPatch").filter(|_| is_cyclic),
            ))
        })?;
        patches.retain(|patch| !patch.1.is_empty());
        Ok(patches)
    }
}

/// The number of a node or a cell. Old files have -1 for no cell.
fn label(cursor: &mut Cursor) -> Result<u32> {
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
