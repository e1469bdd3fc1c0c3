//! SU2's native format: <https://su2code.github.io/docs_v7/Mesh-File/>.

use haloflux_core::{Error, Result};

use super::cursor::Cursor;
use super::su2_ghosts::Su2Ghosts;
use crate::cells::NONE;
use crate::raw_mesh::RawMesh;
use crate::room::ReadBudget;
use crate::{Face, Shape};

struct Su2Reader<'a> {
    cursor: Cursor<'a>,
    raw_mesh: RawMesh,
    dimensions: Option<usize>,
    ghosts: Su2Ghosts,
    marker: Option<String>,
    /// The markers that `NMARK` promises, and that have not come yet.
    markers_due: u64,
    /// The greatest node that any element names, and on which line.
    greatest_node: Option<(u64, usize)>,
    /// A place, and the lines that end before it.
    counted: (usize, usize),
    budget: ReadBudget,
}

pub(super) fn read(bytes: &[u8]) -> Result<RawMesh> {
    let mut reader = Su2Reader {
        cursor: Cursor::new(bytes),
        raw_mesh: RawMesh { label_prefix: "the element on line", ..RawMesh::default() },
        dimensions: None,
        ghosts: Su2Ghosts::default(),
        marker: None,
        markers_due: 0,
        greatest_node: None,
        counted: (0, 0),
        budget: ReadBudget::default(),
    };
    while reader.cursor.peek().is_some() {
        reader.section()?;
    }
    let nodes = reader.raw_mesh.points.len();
    let problem = match reader.greatest_node {
        None => "it has no elements (`NELEM=`)".into(),
        _ if nodes == 0 => "it has no points (`NPOIN=`), so it may have been cut short".into(),
        Some((node, line)) if node >= nodes as u64 => format!(
            "line {line}: an element has node {node}, but the points are numbered 0 to {}",
            nodes - 1
        ),
        _ if reader.markers_due > 0 => {
            format!("it ends {} marker(s) short of `NMARK`", reader.markers_due)
        }
        _ => {
            reader.ghosts.remove_from(&mut reader.raw_mesh);
            return Ok(reader.raw_mesh);
        }
    };
    Err(Error::Input(problem))
}

impl Su2Reader<'_> {
    /// Lines of unknown sections, such as the boxes for free-form deformation, are passed over.
    fn section(&mut self) -> Result<()> {
        let rest = self.cursor.rest();
        let end = memchr::memchr3(b'=', b'\n', b'\r', rest).filter(|&end| rest[end] == b'=');
        let keyword = end.map_or(&[][..], |end| rest[..end].trim_ascii());
        self.cursor.skip(end.map_or(0, |end| end + 1));
        match keyword {
            b"NZONE" => match self.count()? {
                0 | 1 => Ok(()),
                _ => Err(self.several_zones()),
            },
            b"NDIME" if self.dimensions.is_some() => Err(self.several_zones()),
            b"NDIME" => match self.count()? {
                dimensions @ (2 | 3) => {
                    self.dimensions = Some(dimensions as usize);
                    Ok(())
                }
                other => Err(self.cursor.fault(format_args!("`NDIME` is {other}, not 2 or 3"))),
            },
            b"NELEM" => self.list("NELEM", Self::cell),
            b"NPOIN" => {
                self.ghosts.first = self.second_count();
                self.list("NPOIN", Self::point)
            }
            b"NPERIODIC" => self.count().map(|count| self.ghosts.is_periodic |= count > 1),
            b"AOA_OFFSET" => self.angle().map(|angle| self.raw_mesh.offsets.alpha = angle),
            b"AOS_OFFSET" => self.angle().map(|angle| self.raw_mesh.offsets.sideslip = angle),
            b"NMARK" => self.count().map(|count| self.markers_due = count),
            b"MARKER_TAG" => {
                let name = String::from_utf8_lossy(self.cursor.line());
                let name = name.split(" %").next().unwrap_or_default();
                self.marker = Some(name.trim().to_owned());
                Ok(())
            }
            b"MARKER_ELEMS" => self.marker_faces(),
            _ => Ok(_ = self.cursor.line()),
        }
    }

    fn several_zones(&self) -> Error {
        self.cursor.fault("the file has several zones; save each as a mesh of its own")
    }

    /// Older files put a second count on the line.
    fn count(&mut self) -> Result<u64> {
        let count = self.cursor.written_count("a count")?;
        self.cursor.line();
        Ok(count)
    }

    /// The number after the count on this line, if there is one. The cursor stays where it is.
    fn second_count(&self) -> Option<u64> {
        let mut line = Cursor::new(Cursor::new(self.cursor.rest()).line());
        line.word();
        line.written_count("a count").ok()
    }

    /// In degrees.
    fn angle(&mut self) -> Result<f64> {
        let line = self.cursor.line();
        match Cursor::new(line).real("an angle") {
            Ok(angle) if angle.abs() <= 360.0 => Ok(angle),
            _ => Err(self.cursor.fault(format_args!(
                "an offset must be an angle of at most 360 degrees, not `{}`",
                String::from_utf8_lossy(&line[..line.len().min(40)])
            ))),
        }
    }

    fn list(
        &mut self,
        keyword: &str,
        mut entry: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        let Some(dimensions) = self.dimensions else {
            return Err(self.cursor.fault(format_args!("`NDIME` must come before `{keyword}`")));
        };
        let count = self.count()?;
        for nth in 0..count {
            if self.cursor.peek().is_none_or(|first| first.is_ascii_uppercase()) {
                let problem = format!("`{keyword}` is {count}, but the list ends after {nth}");
                return Err(self.cursor.fault(problem));
            }
            entry(self, dimensions)?;
        }
        match self.cursor.peek() {
            Some(b'0'..=b'9' | b'-' | b'+' | b'.') => {
                Err(self.cursor.fault(format_args!("`{keyword}` is {count}, but the list goes on")))
            }
            _ => Ok(()),
        }
    }

    /// Points are numbered by their order. As in SU2, a number after the coordinates is ignored.
    fn point(&mut self, dimensions: usize) -> Result<()> {
        self.budget.add(size_of::<[f64; 3]>())?;
        self.raw_mesh.points.push(self.cursor.record(|cursor| cursor.point(dimensions))?);
        Ok(_ = self.cursor.line())
    }

    fn cell(&mut self, dimensions: usize) -> Result<()> {
        let (shape, nodes) = self.element(dimensions, "cell")?;
        self.budget.add(size_of_val(&nodes[..shape.corners()]) + size_of::<u64>())?;
        self.raw_mesh.cells[shape].extend(&nodes[..shape.corners()]);
        self.raw_mesh.labels[shape as usize].push(1 + self.counted.1 as u64);
        Ok(())
    }

    fn marker_faces(&mut self) -> Result<()> {
        let Some(name) = self.marker.take() else {
            return Err(self.cursor.fault("`MARKER_TAG` must come before `MARKER_ELEMS`"));
        };
        self.markers_due = self.markers_due.saturating_sub(1);
        // Old versions of SU2 list their ghost points, and the sources of those, under this name.
        if name == "SEND_RECEIVE" {
            return self.paired_points();
        }
        let group = self.raw_mesh.name(&name);
        self.list("MARKER_ELEMS", |reader, dimensions| {
            let (shape, nodes) = reader.element(dimensions - 1, "boundary face")?;
            reader.budget.add(size_of::<Face>())?;
            reader.raw_mesh.marks.push(Face::new(nodes.into_iter().take(shape.corners()), group));
            Ok(())
        })
    }

    /// A `SEND_TO` line, which is negative for receivers, and then for each point the type of a
    /// vertex, its number, and its transformation, which is 0 for none.
    fn paired_points(&mut self) -> Result<()> {
        let count = self.count()?;
        self.cursor.peek();
        if !self.cursor.rest().starts_with(b"SEND_TO") {
            return Ok(());
        }
        let receives = self.cursor.line().contains(&b'-');
        for _ in 0..count {
            let (point, transformation) = self.cursor.record(|cursor| {
                cursor.written_count("a vertex's type")?;
                let point = cursor.written_count("a node's number")?;
                Ok((point, cursor.written_count("a transformation").unwrap_or(0)))
            })?;
            self.cursor.line();
            let list = if receives { &mut self.ghosts.receivers } else { &mut self.ghosts.senders };
            self.budget.add(size_of::<u32>())?;
            list.push(point.try_into().unwrap_or(NONE));
            self.ghosts.is_periodic |= transformation > 0;
        }
        Ok(())
    }

    fn element(&mut self, dimensions: usize, role: &str) -> Result<(Shape, [u32; 8])> {
        let place = self.cursor.place();
        self.counted = (place, self.counted.1 + self.cursor.lines_between(self.counted.0, place));
        let element = self.cursor.record(|cursor| {
            let kind = cursor.written_count("an element's type")?;
            let shape = Shape::ALL.into_iter().find(|shape| u64::from(shape.vtk_type()) == kind);
            let shape = shape.ok_or_else(|| cursor.fault(unsupported(kind)))?;
            if shape.dimensions() != dimensions {
                let problem = format!("{} cannot be a {role} with this `NDIME`", shape.plural());
                return Err(cursor.fault(problem));
            }
            let mut nodes = [0; 8];
            for node in &mut nodes[..shape.corners()] {
                let number = cursor.written_count("a node's number")?;
                if self.greatest_node.is_none_or(|(greatest, _)| number > greatest) {
                    self.greatest_node = Some((number, 1 + self.counted.1));
                }
                *node = number.try_into().unwrap_or(NONE);
            }
            Ok((shape, nodes))
        });
        self.cursor.line();
        element
    }
}

fn unsupported(kind: u64) -> String {
    let name = match kind {
        1 => " (a vertex)",
        7 => " (a polygon)",
        8 => " (a pixel)",
        11 => " (a voxel)",
        21 => " (a second-order line)",
        22 => " (a second-order triangle)",
        23 | 28 => " (a second-order quadrangle)",
        24 => " (a second-order tetrahedron)",
        25 | 29 => " (a second-order hexahedron)",
        26 => " (a second-order prism)",
        27 => " (a second-order pyramid)",
        42 => " (a polyhedron)",
        _ => "",
    };
    format!(
        "element type {kind}{name} is not supported; lines (3), triangles (5), quads (9), \
         tets (10), hexes (12), prisms (13) and pyramids (14) are"
    )
}
