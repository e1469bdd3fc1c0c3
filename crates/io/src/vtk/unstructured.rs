//! Snapshots of a mesh: a `.pvtu` index, and a `.vtu` piece for each rank. Values are point data,
//! and a node between pieces is in each of them.

use std::io::{self, Write};

use haloflux_core::comm::Rank;

use super::{Snapshot, array_list, field_attributes, field_bytes_raw, opening, write_array};
use crate::mesh::{MeshFields, Shape, Share};
use crate::{FieldInfo, FieldKind};

pub(super) const POINTS: &str = "type=\"Float64\" Name=\"Points\" NumberOfComponents=\"3\"";
/// VTK's plain wedge changed its hand between 9.5 and 9.7, so either order of its corners has a negative
/// volume in one of them. A Lagrange wedge of six nodes is the same cell, with Gmsh's hand in both.
const LAGRANGE_WEDGE: u8 = 73;

pub(super) struct Unstructured<'a> {
    pub source: &'a dyn MeshFields,
    pub fields: &'a [usize],
}

/// The index of any unstructured data set, whose `chosen` fields lie at each `place`: a `Point` or a `Cell`.
pub(super) fn index(
    place: &str,
    (fields, chosen): (&[FieldInfo], &[usize]),
    files: &[(Option<Rank>, String)],
) -> String {
    let piece = |(_, file): &(_, String)| format!("<Piece Source=\"{file}\"/>\n");
    format!(
        "{}<PUnstructuredGrid GhostLevel=\"0\">\n<P{place}Data>\n{}</P{place}Data>\n\
         <PPoints>\n<PDataArray {POINTS}/>\n</PPoints>\n{}</PUnstructuredGrid>\n</VTKFile>\n",
        opening("PUnstructuredGrid"),
        array_list(fields, chosen),
        files.iter().map(piece).collect::<String>(),
    )
}

pub(super) fn frame() -> [String; 2] {
    let head = format!("{}<UnstructuredGrid>\n", opening("UnstructuredGrid"));
    [head, "</UnstructuredGrid>\n</VTKFile>\n".into()]
}

impl Snapshot for Unstructured<'_> {
    fn ending(&self) -> &'static str {
        "vtu"
    }

    fn has_cells(&self) -> bool {
        self.source.share().each_cell().next().is_some()
    }

    fn index(&self, files: &[(Option<Rank>, String)]) -> String {
        index("Point", (self.source.fields(), self.fields), files)
    }

    fn frame(&self, _: bool) -> [String; 2] {
        frame()
    }

    fn write_piece(&self, file: &mut dyn Write) -> io::Result<()> {
        let share = self.source.share();
        // Some of a rank's nodes lie only on the cells of others.
        let mut places = vec![u32::MAX; share.points.len()];
        share.cells.iter().copied().flatten().for_each(|&node| places[node as usize] = 0);
        let nodes = Vec::from_iter((0..places.len()).filter(|&node| places[node] == 0));
        (0..).zip(&nodes).for_each(|(place, &node)| places[node] = place);
        let (count, cells) = (nodes.len() as u64, share.each_cell().count() as u64);

        writeln!(
            file,
            "<Piece NumberOfPoints=\"{count}\" NumberOfCells=\"{cells}\">\n<PointData>"
        )?;
        for &field in self.fields {
            let info = self.source.fields()[field];
            let len = field_bytes_raw(info, count);
            write_array(file, &field_attributes(info), len, &nodes, |&node, bytes| {
                let values = &self.source.read_node(field, node)[..info.kind.components()];
                match info.kind {
                    FieldKind::Mask => bytes.push(values[0] as u8),
                    _ => values.iter().for_each(|value| bytes.extend(value.to_le_bytes())),
                }
            })?;
        }
        writeln!(file, "</PointData>")?;
        write_geometry(file, &share, &nodes, &places)
    }
}

/// Ends a piece with its points, which are these `nodes` of the `share`, and its cells. `places` has each node's among them.
pub(super) fn write_geometry(
    file: &mut dyn Write,
    share: &Share,
    nodes: &[usize],
    places: &[u32],
) -> io::Result<()> {
    writeln!(file, "<Points>")?;
    write_array(file, POINTS, 24 * nodes.len() as u64, nodes, |&node, bytes| {
        share.points[node].iter().for_each(|along| bytes.extend(along.to_le_bytes()));
    })?;
    writeln!(file, "</Points>\n<Cells>")?;
    let (cells, mut end) = (share.each_cell().count() as u64, 0_i64);
    let named = |number: &str, name: &str| format!("type=\"{number}\" Name=\"{name}\"");
    let len = 4 * share.cells.iter().map(|corners| corners.len() as u64).sum::<u64>();
    let corners = |(_, cell): (Shape, &[u32]), bytes: &mut Vec<u8>| {
        for &node in cell {
            bytes.extend(places[node as usize].to_le_bytes());
        }
    };
    write_array(file, &named("Int32", "connectivity"), len, share.each_cell(), corners)?;
    let offset = |(_, cell): (Shape, &[u32]), bytes: &mut Vec<u8>| {
        end += cell.len() as i64;
        bytes.extend(end.to_le_bytes());
    };
    write_array(file, &named("Int64", "offsets"), 8 * cells, share.each_cell(), offset)?;
    write_array(file, &named("UInt8", "types"), cells, share.each_cell(), |cell, bytes| {
        bytes.push(if cell.0 == Shape::Prism { LAGRANGE_WEDGE } else { cell.0.vtk_type() });
    })?;
    writeln!(file, "</Cells>\n</Piece>")
}
