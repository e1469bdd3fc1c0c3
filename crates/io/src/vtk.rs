//! Time series for ParaView: a `.pvd` list of `.pvti` snapshots, each with one `.vti` piece per
//! rank. Values are cell data, so the pieces meet without gaps or overlap.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use haloflux_core::comm::{Comm, Rank};
use haloflux_core::grid::Region;
use haloflux_core::{Error, Result};

use crate::{FieldInfo, FieldKind, GridFields, replace_file};

/// The file to open in ParaView.
pub const SERIES_FILE: &str = "fields.pvd";
/// The folder beside it that holds the snapshots.
pub const SNAPSHOT_FOLDER: &str = "fields";

/// Collective. Writes a snapshot of the fields with these numbers, below the run's `folder`. Each
/// rank writes its own piece, and their index appears only when all have.
pub fn write_snapshot(
    comm: &dyn Comm,
    source: &dyn GridFields,
    fields: &[usize],
    folder: &Path,
    step: u64,
) -> Result<()> {
    let snapshot = Snapshot { source, fields, step };
    let piece = folder.join(SNAPSHOT_FOLDER).join(snapshot.piece_name(comm.rank()));
    comm.agree(snapshot.write_piece(&piece).map_err(Error::writing(&piece)))?;
    comm.on_root(|| replace_file(&folder.join(index_file(step)), snapshot.index())).map(drop)
}

/// Lists those of `outputs`, each a step and a time, that have a snapshot.
pub fn write_series(folder: &Path, outputs: &[(u64, f64)]) -> Result<()> {
    let present = outputs.iter().filter(|(step, _)| folder.join(index_file(*step)).exists());
    let entries: String = present
        .map(|&(step, time)| {
            format!("<DataSet timestep=\"{time:?}\" file=\"{}\"/>\n", index_file(step))
        })
        .collect();
    replace_file(
        &folder.join(SERIES_FILE),
        format!("{}<Collection>\n{entries}</Collection>\n</VTKFile>\n", opening("Collection")),
    )
}

/// The size of a field in a snapshot of this many cells.
pub fn field_bytes(field: FieldInfo, cells: u64) -> u64 {
    let value_bytes = if field.kind == FieldKind::Mask { 1 } else { size_of::<f64>() };
    (cells * (field.kind.components() * value_bytes) as u64).div_ceil(3) * 4
}

/// Where all files of one output go, from the run's folder.
pub(crate) fn snapshot_folder(step: u64) -> String {
    format!("{SNAPSHOT_FOLDER}/{}", stem(step))
}

fn index_file(step: u64) -> String {
    snapshot_folder(step) + ".pvti"
}

struct Snapshot<'a> {
    source: &'a dyn GridFields,
    fields: &'a [usize],
    step: u64,
}

impl Snapshot<'_> {
    fn piece_name(&self, rank: Rank) -> String {
        format!("{}/rank_{rank}.vti", stem(self.step))
    }

    fn index(&self) -> String {
        let grid = self.source.grid();
        let array =
            |&field: &usize| format!("<PDataArray {}/>\n", attributes(self.source.fields()[field]));
        let chunks = grid.decomposition().chunks().filter(|chunk| !chunk.cells.is_empty());
        let pieces = chunks.map(|chunk| {
            format!(
                "<Piece Extent=\"{}\" Source=\"{}\"/>\n",
                self.extent(chunk.cells),
                self.piece_name(chunk.rank)
            )
        });
        format!(
            "{}<PImageData {} GhostLevel=\"0\">\n<PCellData>\n{}</PCellData>\n{}</PImageData>\n</VTKFile>\n",
            opening("PImageData"),
            self.image_attributes(grid.domain().region()),
            self.fields.iter().map(array).collect::<String>(),
            pieces.collect::<String>(),
        )
    }

    fn write_piece(&self, path: &Path) -> io::Result<()> {
        let cells = self.source.grid().chunk().cells;
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        if cells.is_empty() {
            return Ok(());
        }
        let mut file = BufWriter::with_capacity(1 << 18, File::create(path)?);
        writeln!(file, "{}<ImageData {}>", opening("ImageData"), self.image_attributes(cells))?;
        writeln!(file, "<Piece Extent=\"{}\">\n<CellData>", self.extent(cells))?;
        for &field in self.fields {
            // Inline base64, because some ParaView builds fail on raw appended data.
            writeln!(
                file,
                "<DataArray {} format=\"binary\">",
                attributes(self.source.fields()[field])
            )?;
            self.write_array(&mut file, field, cells)?;
            writeln!(file, "\n</DataArray>")?;
        }
        writeln!(file, "</CellData>\n</Piece>\n</ImageData>\n</VTKFile>")?;
        file.flush()
    }

    fn write_array(&self, file: &mut impl Write, field: usize, cells: Region) -> io::Result<()> {
        let kind = self.source.fields()[field].kind;
        let value_bytes = if kind == FieldKind::Mask { 1 } else { size_of::<f64>() };
        let mut encoder = EncoderWriter::new(file, &STANDARD);
        encoder
            .write_all(&((cells.len() * kind.components() * value_bytes) as u64).to_le_bytes())?;
        let (mut values, mut bytes) = (vec![0.0; cells.shape()[0] * kind.components()], Vec::new());
        for row in cells.rows() {
            self.source.read_row(field, row, &mut values);
            bytes.clear();
            match kind {
                FieldKind::Mask => bytes.extend(values.iter().map(|&value| value as u8)),
                _ => bytes.extend(values.iter().flat_map(|value| value.to_le_bytes())),
            }
            encoder.write_all(&bytes)?;
        }
        encoder.finish().map(drop)
    }

    fn image_attributes(&self, cells: Region) -> String {
        let placement = self.source.placement();
        let triple = |[x, y, z]: [f64; 3]| format!("{x:?} {y:?} {z:?}");
        let (origin, spacing) = (triple(placement.origin), triple(placement.spacing));
        format!("WholeExtent=\"{}\" Origin=\"{origin}\" Spacing=\"{spacing}\"", self.extent(cells))
    }

    /// The first and last node along each axis. A 2D grid is flat.
    fn extent(&self, cells: Region) -> String {
        let dimensions = self.source.grid().domain().dimensions();
        let ends = |axis: usize| match axis < dimensions {
            true => format!("{} {}", cells.lo[axis], cells.hi[axis]),
            false => "0 0".to_owned(),
        };
        [0, 1, 2].map(ends).join(" ")
    }
}

/// Whether an entry of the snapshot folder has the name of a snapshot's index or pieces.
pub fn is_snapshot(name: &str) -> bool {
    let step =
        name.trim_end_matches(".pvti").strip_prefix("step_").and_then(|step| step.parse().ok());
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

fn attributes(field: FieldInfo) -> String {
    let number = if field.kind == FieldKind::Mask { "UInt8" } else { "Float64" };
    format!(
        "type=\"{number}\" Name=\"{}\" NumberOfComponents=\"{}\"",
        field.name,
        field.kind.components()
    )
}
