//! Time series for ParaView: a `.pvd` list of snapshots, each an index and one piece per rank.

mod image;
mod unstructured;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use haloflux_core::comm::{Comm, Rank};
use haloflux_core::{Error, Result};

use crate::{FieldInfo, FieldKind, View, replace_file};
use image::Image;
use unstructured::Unstructured;

/// The file to open in ParaView.
pub const SERIES_FILE: &str = "fields.pvd";
/// The folder beside it that holds the snapshots.
pub const SNAPSHOT_FOLDER: &str = "fields";

const INDEX_ENDINGS: [&str; 3] = [".pvti", ".pvtr", ".pvtu"];
/// What is encoded at a time.
const BATCH_BYTES: usize = 1 << 16;

/// One kind of data set, as one rank sees it.
trait Snapshot {
    /// Of a piece. That of the index has a `p` before it.
    fn ending(&self) -> &'static str;
    fn has_cells(&self) -> bool;
    fn index(&self, pieces: &[(Rank, String)]) -> String;
    fn write_piece(&self, file: &mut dyn Write) -> io::Result<()>;
}

/// Collective. Writes a snapshot of the fields with these numbers, below the run's `folder`. Each
/// rank writes its own piece, and their index appears only when all have.
pub fn write_snapshot(
    comm: &dyn Comm,
    view: View,
    fields: &[usize],
    folder: &Path,
    step: u64,
) -> Result<()> {
    let snapshot: &dyn Snapshot = match view {
        View::Grid(source) => &Image { source, fields },
        View::Mesh(source) => &Unstructured { source, fields },
    };
    let piece_name = |rank: Rank| format!("{}/rank_{rank}.{}", stem(step), snapshot.ending());
    let path = folder.join(SNAPSHOT_FOLDER).join(piece_name(comm.rank()));
    let write = || {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        if !snapshot.has_cells() {
            return Ok(());
        }
        let mut file = BufWriter::with_capacity(1 << 18, File::create(&path)?);
        snapshot.write_piece(&mut file).and_then(|()| file.flush())
    };
    comm.agree(write().map_err(Error::writing(&path)))?;
    let have_cells = comm.gather(&[u8::from(snapshot.has_cells())])?;
    comm.on_root(|| {
        let ranks = (0..comm.size()).filter(|&rank| have_cells[rank] == [1]);
        let pieces: Vec<_> = ranks.map(|rank| (rank, piece_name(rank))).collect();
        let index = format!("{}.p{}", snapshot_folder(step), snapshot.ending());
        replace_file(&folder.join(index), snapshot.index(&pieces))
    })
    .map(drop)
}

/// Lists those of `outputs`, each a step and a time, that have a snapshot.
pub fn write_series(folder: &Path, outputs: &[(u64, f64)]) -> Result<()> {
    let entry = |&(step, time): &(u64, f64)| {
        let mut indices = INDEX_ENDINGS.iter().map(|ending| snapshot_folder(step) + ending);
        let index = indices.find(|index| folder.join(index).exists())?;
        Some(format!("<DataSet timestep=\"{time:?}\" file=\"{index}\"/>\n"))
    };
    let entries: String = outputs.iter().filter_map(entry).collect();
    replace_file(
        &folder.join(SERIES_FILE),
        format!("{}<Collection>\n{entries}</Collection>\n</VTKFile>\n", opening("Collection")),
    )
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

/// Whether an entry of the snapshot folder has the name of a snapshot's index or pieces.
pub fn is_snapshot(name: &str) -> bool {
    let bare = INDEX_ENDINGS.iter().fold(name, |name, ending| name.trim_end_matches(ending));
    let step = bare.strip_prefix("step_").and_then(|step| step.parse().ok());
    step.is_some_and(|step| name.starts_with(&stem(step)))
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
    format!(
        "type=\"{number}\" Name=\"{}\" NumberOfComponents=\"{}\"",
        field.name,
        field.kind.components()
    )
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
    let (mut encoder, mut bytes) =
        (EncoderWriter::new(file, &STANDARD), len.to_le_bytes().to_vec());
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
