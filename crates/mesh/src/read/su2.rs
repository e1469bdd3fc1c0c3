//! SU2's native format: <https://su2code.github.io/docs_v7/Mesh-File/>.

use haloflux_core::{Error, Result};

use super::cursor::Cursor;
use super::su2_elements::ElementType;
use super::su2_ghosts::Su2Ghosts;
use crate::cells::NONE;
use crate::raw_mesh::RawMesh;
use crate::room::ReadBudget;
use crate::{Face, Shape};

struct Su2Reader<'a> {
    cursor: &'a mut Cursor,
    raw_mesh: RawMesh,
    dimensions: Option<usize>,
    ghosts: Su2Ghosts,
    marker: Option<String>,
    /// The markers that `NMARK` promises, and that have not come yet.
    markers_due: u64,
    /// The greatest node that any element names, and on which line.
    greatest_node: Option<(u64, u64)>,
    budget: ReadBudget,
}

/// A file without that `zone` gives a mesh that holds only the count of its zones.
pub(super) fn read(cursor: &mut Cursor, zone: usize) -> Result<RawMesh> {
    let mut reader = Su2Reader {
        cursor,
        raw_mesh: RawMesh { label_prefix: "the element on line", ..RawMesh::default() },
        dimensions: None,
        ghosts: Su2Ghosts::default(),
        marker: None,
        markers_due: 0,
        greatest_node: None,
        budget: ReadBudget::default(),
    };
    // Each zone starts with `IZONE`, or where a file has none, with its `NDIME`.
    let (mut current, mut has_lists, mut declared) = (1, false, 1);
    while reader.cursor.peek().is_some() {
        let keyword = reader.keyword();
        if has_lists && matches!(&keyword[..], b"IZONE" | b"NDIME") {
            (current, has_lists) = (current + 1, false);
        }
        has_lists |= matches!(&keyword[..], b"NELEM" | b"NPOIN");
        match &keyword[..] {
            b"NZONE" => declared = reader.count()? as usize,
            _ if current == zone || keyword == b"NDIME" && current < zone => {
                reader.section(&keyword)?
            }
            _ => _ = reader.cursor.line(),
        }
    }
    if (current + 1..=declared).contains(&zone) {
        return Err(reader
            .cursor
            .fault(format_args!("it ends before zone {zone}, so it may have been cut short")));
    }
    (reader.raw_mesh.origin.zone, reader.raw_mesh.origin.zones) = (zone, current.max(declared));
    if !(1..=current).contains(&zone) {
        return Ok(reader.raw_mesh);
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
    /// Steps over what stands before a `=` on this line, and gives it.
    fn keyword(&mut self) -> Vec<u8> {
        let rest = self.cursor.rest();
        let end = memchr::memchr3(b'=', b'\n', b'\r', rest).filter(|&end| rest[end] == b'=');
        let keyword = end.map_or(Vec::new(), |end| rest[..end].trim_ascii().to_vec());
        self.cursor.skip(end.map_or(0, |end| end + 1));
        keyword
    }

    /// Lines of unknown sections, such as the boxes for free-form deformation, are passed over.
    fn section(&mut self, keyword: &[u8]) -> Result<()> {
        match keyword {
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
            // SU2 takes whatever line comes first for the name, and one of its own meshes has this spelling.
            b"MARKER_TAG" | b"MARKERTAG" => {
                let name = String::from_utf8_lossy(self.cursor.line());
                let name = name.split(" %").next().unwrap_or_default();
                self.marker = Some(name.trim().to_owned());
                Ok(())
            }
            b"MARKER_ELEMS" => self.marker_faces(),
            _ => Ok(_ = self.cursor.line()),
        }
    }

    /// Older files put a second count on the line.
    fn count(&mut self) -> Result<u64> {
        let count = self.cursor.written_count("a count")?;
        self.cursor.line();
        Ok(count)
    }

    /// The number after the count on this line, if there is one. The cursor stays where it is.
    fn second_count(&self) -> Option<u64> {
        let line = self.cursor.rest().split(|byte| b"\r\n%".contains(byte)).next()?;
        str::from_utf8(line).ok()?.split_ascii_whitespace().nth(1)?.parse().ok()
    }

    /// In degrees.
    fn angle(&mut self) -> Result<f64> {
        let line = self.cursor.line().to_vec();
        match Cursor::new(line.clone()).real("an angle") {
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
        self.budget.add(size_of_val(&nodes[..shape.corners()]))?;
        self.raw_mesh.cells[shape].extend(&nodes[..shape.corners()]);
        self.raw_mesh.labels[shape as usize].push(self.cursor.line_number());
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
        let element = self.cursor.record(|cursor| {
            let kind = cursor.written_count("an element's type")?;
            let ElementType { shape, order, count, corners } =
                ElementType::of(kind).map_err(|problem| cursor.fault(problem))?;
            self.raw_mesh.origin.order = self.raw_mesh.origin.order.max(order);
            if shape.dimensions() != dimensions {
                let problem = format!("{} cannot be a {role} with this `NDIME`", shape.plural());
                return Err(cursor.fault(problem));
            }
            let mut nodes = [0; 8];
            for place in 0..count {
                let number = cursor.written_count("a node's number")?;
                if self.greatest_node.is_none_or(|(greatest, _)| number > greatest) {
                    self.greatest_node = Some((number, cursor.line_number()));
                }
                if let Some(corner) = corners.iter().position(|&corner| corner == place) {
                    nodes[corner] = number.try_into().unwrap_or(NONE);
                }
            }
            Ok((shape, nodes))
        });
        self.cursor.line();
        element
    }
}
