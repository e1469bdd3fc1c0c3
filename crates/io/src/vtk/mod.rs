//! Time series for ParaView: a `.pvd` list of snapshots, each an index and one piece per rank. Many
//! ranks put their pieces into one file.

mod image;
mod patches;
mod unstructured;
mod walls;

pub use patches::geometry_bytes;
pub use walls::write_walls;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use haloflux_core::comm::{Comm, Rank};
use haloflux_core::{Error, Result};

use crate::files::partial_path;
use crate::shared_file::SharedFile;
use crate::xml::xml_text;
use crate::{
    FieldInfo, FieldKind, SeriesIndex, View, WallSurface, Writers, is_there, replace_file,
    unreadable,
};
use image::ImagePiece;
use patches::PatchCells;
use unstructured::Unstructured;

/// The file to open in ParaView.
pub const SERIES_FILE: &str = "fields.pvd";
/// The file to open in ParaView for walls that move.
pub const WALL_SERIES_FILE: &str = "surface.pvd";
/// The folder beside them that holds the snapshots.
pub const SNAPSHOT_FOLDER: &str = "fields";

const INDEX_ENDINGS: [&str; 3] = [".pvti", ".pvtr", ".pvtu"];
const WALL_ENDING: &str = "/surface.vtu";
/// A file for each of more ranks would swamp a parallel file system's server of metadata.
const MOST_FILES: usize = 32;
/// What is encoded at a time.
const BATCH_BYTES: usize = 1 << 16;

/// One kind of data set, as one rank sees it.
trait Snapshot {
    /// Of a piece. That of the index has a `p` before it.
    fn ending(&self) -> &'static str;
    fn has_cells(&self) -> bool;
    /// `files` each have the piece of one rank, or else of all.
    fn index(&self, files: &[(Option<Rank>, String)]) -> String;
    /// What comes before and after the pieces in a file of this rank's own, or in a shared one.
    fn frame(&self, is_shared: bool) -> [String; 2];
    fn write_piece(&self, file: &mut dyn Write) -> io::Result<()>;
}

/// Collective. Writes a snapshot of the fields with these numbers, below the run's `folder`. Its
/// index appears only when all pieces are on the disk.
pub fn write_snapshot(
    comm: &dyn Comm,
    view: View,
    (fields, writers): (&[usize], Writers),
    folder: &Path,
    step: u64,
) -> Result<()> {
    let snapshot: &dyn Snapshot = match view {
        View::Grid(source) if !source.patches().is_empty() => &PatchCells::new(source, fields),
        View::Grid(source) => &ImagePiece { source, fields },
        View::Mesh(source) => &Unstructured { source, fields },
    };
    let name = |rank: Option<Rank>| {
        let base = rank.map_or("ranks".into(), |rank| format!("rank_{rank}"));
        format!("{}/{base}.{}", stem(step), snapshot.ending())
    };
    let (pieces, is_shared) = (folder.join(snapshot_folder(step)), comm.size() > MOST_FILES);
    let path = folder.join(SNAPSHOT_FOLDER).join(name(Some(comm.rank()).filter(|_| !is_shared)));
    comm.on_root(|| crate::make_folder(&pieces).map_err(Error::writing(&pieces)))?;
    let owners = match is_shared {
        true => write_shared(comm, snapshot, &path, writers).map(|()| vec![None])?,
        false => {
            comm.agree(write_own(snapshot, &path).map_err(Error::writing(&path)))?;
            let have_cells = comm.gather(&[u8::from(snapshot.has_cells())])?;
            (0..comm.size()).filter(|&rank| have_cells[rank] == [1]).map(Some).collect()
        }
    };
    let files = Vec::from_iter(owners.into_iter().map(|rank| (rank, name(rank))));
    let index = format!("{}.p{}", snapshot_folder(step), snapshot.ending());
    comm.on_root(|| replace_file(&folder.join(index), snapshot.index(&files))).map(drop)
}

fn write_own(snapshot: &dyn Snapshot, path: &Path) -> io::Result<()> {
    if !snapshot.has_cells() {
        return Ok(());
    }
    let mut file = BufWriter::with_capacity(1 << 18, File::create(path)?);
    let [head, tail] = snapshot.frame(false);
    file.write_all(head.as_bytes())?;
    snapshot.write_piece(&mut file)?;
    file.write_all(tail.as_bytes())?;
    file.into_inner()?.sync_data()
}

/// Collective. A piece is encoded twice, first only for its length, so that it is never held whole.
fn write_shared(
    comm: &dyn Comm,
    snapshot: &dyn Snapshot,
    path: &Path,
    writers: Writers,
) -> Result<()> {
    struct Length(usize);
    impl Write for Length {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let ([head, tail], mut length) = (snapshot.frame(true), Length(0));
    let write = |file: &mut dyn Write| {
        file.write_all(if comm.rank() == 0 { head.as_bytes() } else { b"" })?;
        if snapshot.has_cells() {
            snapshot.write_piece(file)?;
        }
        file.write_all(if comm.rank() + 1 == comm.size() { tail.as_bytes() } else { b"" })
    };
    comm.agree(write(&mut length).map_err(Error::writing(path)))?;
    let places = comm.runs(length.0)?;
    let (start, len) = (places[comm.rank()].start as u64, places[comm.size() - 1].end as u64);
    let fill = |file: &mut SharedFile| file.write_stream(start, write);
    SharedFile::replace(comm, (path, &partial_path(path)), (len, writers), fill, Ok)
}

/// Starts the series anew, with those of `outputs`, each a step and a time, that have a snapshot.
pub fn start_series(folder: &Path, outputs: &[(u64, f64)]) -> Result<SeriesIndex> {
    start(folder, SERIES_FILE, outputs, &INDEX_ENDINGS)
}

/// Starts the series of the walls anew, with the `outputs` for which [`write_wall_snapshot`] has written any.
pub fn start_wall_series(folder: &Path, outputs: &[(u64, f64)]) -> Result<SeriesIndex> {
    start(folder, WALL_SERIES_FILE, outputs, &[WALL_ENDING])
}

fn start(
    folder: &Path,
    name: &str,
    outputs: &[(u64, f64)],
    endings: &[&str],
) -> Result<SeriesIndex> {
    let entries =
        outputs.iter().map(|&output| entry(folder, output, endings)).collect::<Result<String>>()?;
    let text = format!("{}<Collection>\n{entries}", opening("Collection"));
    SeriesIndex::create(&folder.join(name), &text, "</Collection>\n</VTKFile>\n")
}

/// Collective. Writes the `walls` into the folder of one output, below the run's `folder`.
pub fn write_wall_snapshot(
    comm: &dyn Comm,
    walls: &WallSurface,
    writers: Writers,
    folder: &Path,
    step: u64,
) -> Result<()> {
    let own = folder.join(snapshot_folder(step));
    comm.on_root(|| crate::make_folder(&own).map_err(Error::writing(&own)))?;
    write_walls(comm, walls, &folder.join(snapshot_folder(step) + WALL_ENDING), writers)
}

/// Adds the step and time of walls that have been written to their `series`.
pub fn list_walls(series: &mut SeriesIndex, folder: &Path, output: (u64, f64)) -> Result<()> {
    series.push(&entry(folder, output, &[WALL_ENDING])?)
}

/// Adds the step and time of a snapshot that has been written to the `series`.
pub fn list(series: &mut SeriesIndex, folder: &Path, output: (u64, f64)) -> Result<()> {
    series.push(&entry(folder, output, &INDEX_ENDINGS)?)
}

/// Nothing, if the output has no file with one of these `endings`.
fn entry(folder: &Path, (step, time): (u64, f64), endings: &[&str]) -> Result<String> {
    for index in endings.iter().map(|ending| snapshot_folder(step) + ending) {
        let path = folder.join(&index);
        if is_there(&path).map_err(unreadable(&path))? {
            return Ok(format!("<DataSet timestep=\"{time:?}\" file=\"{index}\"/>\n"));
        }
    }
    Ok(String::new())
}

/// The size of a field in a snapshot of this many cells or nodes.
pub fn field_bytes(field: FieldInfo, count: u64) -> u64 {
    field_bytes_raw(field, count).div_ceil(3) * 4
}

fn field_bytes_raw(field: FieldInfo, count: u64) -> u64 {
    let value_bytes = if field.kind == FieldKind::Mask { 1 } else { size_of::<f64>() };
    count * (field.kind.components() * value_bytes) as u64
}

/// Where all files of one output go, from the run's folder.
pub(crate) fn snapshot_folder(step: u64) -> String {
    format!("{SNAPSHOT_FOLDER}/{}", stem(step))
}

/// Whether an entry of [`SNAPSHOT_FOLDER`] has the name of the folder of one output.
pub fn is_snapshot_folder(name: &str) -> bool {
    let step = name.strip_prefix("step_").and_then(|step| step.parse().ok());
    step.is_some_and(|step| name == stem(step))
}

/// Whether an entry of [`SNAPSHOT_FOLDER`] has the name of a snapshot's index.
pub fn is_index(name: &str) -> bool {
    INDEX_ENDINGS.iter().filter_map(|ending| name.strip_suffix(ending)).any(is_snapshot_folder)
}

/// Whether an entry of an output's folder has the name of a file of pieces.
pub fn is_piece(name: &str) -> bool {
    let is_rank =
        |base: &str| base.strip_prefix("rank_").is_some_and(|rank| rank.parse::<Rank>().is_ok());
    name.split_once('.').is_some_and(|(base, ending)| {
        (base == "ranks" || is_rank(base)) && ["vti", "vtr", "vtu"].contains(&ending)
    })
}

fn stem(step: u64) -> String {
    format!("step_{step:08}")
}

fn opening(kind: &str) -> String {
    format!(
        "<?xml version=\"1.0\"?>\n\
         <VTKFile type=\"{kind}\" version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\">\n"
    )
}

fn field_attributes(field: FieldInfo) -> String {
    let number = if field.kind == FieldKind::Mask { "UInt8" } else { "Float64" };
    let (name, components) = (xml_text(field.name), field.kind.components());
    format!("type=\"{number}\" Name=\"{name}\" NumberOfComponents=\"{components}\"")
}

/// The lines of an index that name the `chosen` fields.
fn array_list(fields: &[FieldInfo], chosen: &[usize]) -> String {
    let line = |&field: &usize| format!("<PDataArray {}/>\n", field_attributes(fields[field]));
    chosen.iter().map(line).collect()
}

/// An array of `len` bytes, which `append` gives for one of `items` after another. It is inline
/// base64, because some ParaView builds fail on raw appended data.
fn write_array<T>(
    file: &mut dyn Write,
    attributes: &str,
    len: u64,
    items: impl IntoIterator<Item = T>,
    mut append: impl FnMut(T, &mut Vec<u8>),
) -> io::Result<()> {
    writeln!(file, "<DataArray {attributes} format=\"binary\">")?;
    let mut encoder = EncoderWriter::new(file, &STANDARD);
    let mut bytes = len.to_le_bytes().to_vec();
    for item in items {
        append(item, &mut bytes);
        if bytes.len() >= BATCH_BYTES {
            encoder.write_all(&bytes)?;
            bytes.clear();
        }
    }
    encoder.write_all(&bytes)?;
    writeln!(encoder.finish()?, "\n</DataArray>")
}
