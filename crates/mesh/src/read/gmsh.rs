//! Gmsh's formats 2.2 and 4.1, as text or binary: <https://gmsh.info/doc/texinfo/#MSH-file-format>.

use foldhash::HashMap;
use haloflux_core::{Error, Result};

use super::cursor::{Cursor, Encoding};
use super::gmsh_elements::{GmshElements, Owner, element_type};
use crate::Face;
use crate::cells::NONE;
use crate::motion::Motion;
use crate::raw_mesh::{RawLink, RawMesh};
use crate::room::ReadBudget;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Version {
    Two,
    Four,
}

struct GmshReader<'a> {
    cursor: &'a mut Cursor,
    version: Version,
    points: Vec<[f64; 3]>,
    places: TagMap,
    /// What the elements of each entity belong to, by its dimension and tag.
    entities: HashMap<(i64, i64), Vec<Owner>>,
    elements: GmshElements,
    budget: ReadBudget,
}

/// The place of each node's tag. Tags may be sparse, so only the low ones are in a table.
#[derive(Default)]
struct TagMap {
    low: Vec<u32>,
    high: HashMap<u64, u32>,
}

impl TagMap {
    fn get(&self, tag: u64) -> Option<u32> {
        let low = self.low.get(tag as usize).filter(|&&place| place != NONE);
        low.or_else(|| self.high.get(&tag)).copied()
    }

    /// Gives the bytes that the entry may take.
    fn insert(&mut self, tag: u64, place: u32) -> usize {
        if tag >= 8 * u64::from(place) + 64 {
            self.high.insert(tag, place);
            return 32;
        }
        self.low.resize(self.low.len().max(tag as usize + 1), NONE);
        self.low[tag as usize] = place;
        4
    }
}

pub(super) fn read(cursor: &mut Cursor) -> Result<RawMesh> {
    let mut reader = GmshReader {
        cursor,
        version: Version::Four,
        points: Vec::new(),
        places: TagMap::default(),
        entities: HashMap::default(),
        elements: GmshElements::default(),
        budget: ReadBudget::default(),
    };
    while reader.cursor.peek().is_some() {
        // Gmsh ignores what stands between sections.
        if let Some(name) = reader.cursor.name().strip_prefix('$') {
            reader.section(name)?;
        }
        reader.cursor.next_line();
    }
    if reader.points.is_empty() {
        let problem = "it has no nodes: was the model meshed before it was saved?";
        return Err(Error::Input(problem.into()));
    }
    Ok(reader.elements.into_raw_mesh(reader.points))
}

impl GmshReader<'_> {
    fn section(&mut self, name: &str) -> Result<()> {
        let end = format!("$End{name}");
        self.cursor.next_line();
        match (name, self.version) {
            ("MeshFormat", _) => self.format()?,
            ("PhysicalNames", _) => self.names()?,
            ("Entities", Version::Four) => self.entity_lists(Self::whole_entity)?,
            ("PartitionedEntities", Version::Four) => self.partitioned_entities()?,
            ("Nodes" | "ParametricNodes", Version::Two) => self.node_list(name != "Nodes")?,
            ("Nodes", Version::Four) => self.blocks(Self::node_block)?,
            ("Elements", Version::Two) => self.element_list()?,
            ("Elements", Version::Four) => self.blocks(Self::element_block)?,
            ("Periodic", _) => self.links()?,
            _ => _ = self.cursor.find(end.as_bytes()),
        }
        if self.cursor.word() == end.as_bytes() {
            return Ok(());
        }
        let problem = self.cursor.fault(format_args!(
            "`{end}` should be here: the section holds more than its counts say"
        ));
        match self.cursor.find(end.as_bytes()) {
            true => Err(problem),
            false => Err(self.cursor.fault(format_args!(
                "`${name}` has no `{end}`, so the file may have been cut short"
            ))),
        }
    }

    fn format(&mut self) -> Result<()> {
        self.cursor.encoding = Encoding::Text;
        self.version = match self.cursor.name().as_bytes() {
            b"2" | [b'2', b'.', ..] => Version::Two,
            b"4.1" => Version::Four,
            b"" => {
                return Err(self.cursor.fault("it has no version, so it may have been cut short"));
            }
            other => {
                return Err(self.cursor.fault(format_args!(
                    "version {} of Gmsh's format is not supported: save with `-format msh41` or \
                     `-format msh22`",
                    String::from_utf8_lossy(other)
                )));
            }
        };
        let is_binary = self.cursor.written_count("0 for text or 1 for binary")? != 0;
        let size_bytes = match (self.cursor.written_count("the data size")?, self.version) {
            _ if !is_binary => return Ok(()),
            (8, Version::Two) | (4, Version::Four) => 4,
            (8, Version::Four) => 8,
            (other, _) => return Err(self.cursor.fault(format_args!("the data size is {other}"))),
        };
        self.cursor.next_line();
        let is_big_endian = self.cursor.rest().starts_with(&[0, 0, 0, 1]);
        self.cursor.encoding = Encoding::Binary { is_big_endian, size_bytes };
        match self.cursor.int("the number 1")? {
            1 => Ok(()),
            _ => Err(self.cursor.fault("the file says that it is binary, but is not")),
        }
    }

    fn names(&mut self) -> Result<()> {
        for _ in 0..self.cursor.written_count("the number of names")? {
            let dimension = self.cursor.written_count("a group's dimension")? as usize;
            let tag = self.cursor.written_integer("a group's tag")?.abs();
            let line = String::from_utf8_lossy(self.cursor.line());
            let name = line.split('"').nth(1).unwrap_or(&line).trim();
            if !name.is_empty() {
                self.elements.names.insert((dimension, tag), name.to_owned());
            }
        }
        Ok(())
    }

    fn tags(&mut self) -> Result<Vec<i64>> {
        let count = self.cursor.size("a number of tags")?;
        let tag = |_| self.budget.add(size_of::<Owner>()).and(self.cursor.int("a tag"));
        (0..count).map(tag).collect()
    }

    /// `parent` reads what follows an entity's tag, and gives the model's entity that it is of.
    fn entity_lists(&mut self, parent: fn(&mut Self, i64, i64) -> Result<[i64; 2]>) -> Result<()> {
        let counts = (0..4).map(|_| self.cursor.size("a number of entities"));
        for (dimension, count) in (0..).zip(counts.collect::<Result<Vec<_>>>()?) {
            for _ in 0..count {
                let tag = self.cursor.int("an entity's tag")?;
                let [parent_dimension, parent_tag] = parent(self, dimension, tag)?;
                for _ in 0..if dimension == 0 { 3 } else { 6 } {
                    self.cursor.real("an entity's extent")?;
                }
                let physical = self.tags()?.into_iter().map(|tag| Owner::Physical(tag.abs()));
                let owners = match physical.len() {
                    // The cut between two partitions.
                    _ if parent_dimension != dimension => Vec::new(),
                    0 => vec![Owner::Entity(parent_tag)],
                    _ => physical.collect(),
                };
                self.budget.add(size_of::<([i64; 2], Vec<Owner>, Owner)>())?;
                self.entities.insert((dimension, tag), owners);
                if dimension > 0 {
                    self.tags()?;
                }
            }
        }
        Ok(())
    }

    fn whole_entity(&mut self, dimension: i64, tag: i64) -> Result<[i64; 2]> {
        Ok([dimension, tag])
    }

    fn partitioned_entities(&mut self) -> Result<()> {
        self.cursor.size("the number of partitions")?;
        for _ in 0..self.cursor.size("the number of ghost entities")? {
            self.cursor.int("a ghost entity's tag")?;
            self.cursor.int("a partition")?;
        }
        self.entity_lists(|reader, _, _| {
            let parent = [reader.cursor.int("a dimension")?, reader.cursor.int("a parent's tag")?];
            reader.tags().map(|_| parent)
        })
    }

    fn add_tag(&mut self, tag: u64, place: usize) -> Result<()> {
        if self.places.get(tag).is_some() {
            return Err(self.cursor.fault(format_args!("node {tag} is listed twice")));
        }
        self.budget.add(size_of::<[f64; 3]>() + self.places.insert(tag, place as u32))
    }

    fn node_list(&mut self, is_parametric: bool) -> Result<()> {
        let count = self.cursor.written_count("the number of nodes")?;
        self.cursor.next_line();
        for _ in 0..count {
            let (tag, point) = self.cursor.record(|cursor| {
                let node = (cursor.size("a node's tag")?, cursor.point(3)?);
                if is_parametric {
                    let [dimension, _] = [cursor.int("a dimension")?, cursor.int("an entity")?];
                    (0..dimension % 3).try_for_each(|_| cursor.real("a parameter").map(drop))?;
                }
                cursor.require_end("a node").map(|()| node)
            })?;
            self.add_tag(tag, self.points.len())?;
            self.points.push(point);
        }
        Ok(())
    }

    /// `block` is given an entity's dimension and tag, the block's third number, and its length.
    fn blocks(&mut self, block: fn(&mut Self, [i64; 3], u64) -> Result<()>) -> Result<()> {
        let blocks = self.cursor.size("the number of blocks")?;
        (0..3).try_for_each(|_| self.cursor.size("a count or a tag").map(drop))?;
        for _ in 0..blocks {
            let (head, length) = self.cursor.record(|cursor| {
                let mut next = || cursor.int("the head of a block");
                Ok(([next()?, next()?, next()?], cursor.size("the length of a block")?))
            })?;
            block(self, head, length)?;
        }
        Ok(())
    }

    fn node_block(&mut self, [dimension, _, parametric]: [i64; 3], length: u64) -> Result<()> {
        for nth in 0..length as usize {
            let tag = self.cursor.size("a node's tag")?;
            self.add_tag(tag, self.points.len() + nth)?;
        }
        let parameters = if parametric == 0 { 0 } else { dimension };
        for _ in 0..length {
            self.points.push(self.cursor.record(|cursor| {
                let point = cursor.point(3)?;
                (0..parameters).try_for_each(|_| cursor.real("a parameter").map(drop))?;
                cursor.require_end("a node").map(|()| point)
            })?);
        }
        Ok(())
    }

    fn element_block(&mut self, [dimension, entity, kind]: [i64; 3], length: u64) -> Result<()> {
        let owners = self.entities.get(&(dimension, entity)).cloned();
        let owners = owners.unwrap_or(vec![Owner::Entity(entity)]);
        for _ in 0..length {
            let tag = self.cursor.size("an element's tag")?;
            self.element(tag, kind, &owners)?;
        }
        Ok(())
    }

    fn element_list(&mut self) -> Result<()> {
        let mut left = self.cursor.written_count("the number of elements")?;
        self.cursor.next_line();
        while left > 0 {
            // A binary file gives the type and the number of tags once for a run of elements.
            let is_text = self.cursor.encoding == Encoding::Text;
            let mut next = |what| self.cursor.int(what);
            let head = match is_text {
                true => None,
                false => Some([next("a type")?, next("a count")?, next("a number of tags")?]),
            };
            let length = head.map_or(1, |[_, length, _]| length as u64);
            if !(1..=left).contains(&length) {
                return Err(self.cursor.fault("a run of elements does not fit their count"));
            }
            for _ in 0..length {
                let tag = self.cursor.size("an element's tag")?;
                let [kind, tags] = match head {
                    Some([kind, _, tags]) => [kind, tags],
                    None => [self.cursor.int("a type")?, self.cursor.int("a number of tags")?],
                };
                let mut first_two = [0; 2];
                for nth in 0..tags {
                    let value = self.cursor.int("a tag")?;
                    first_two.iter_mut().skip(nth as usize).take(1).for_each(|tag| *tag = value);
                }
                match first_two {
                    [0, 0] => self.element(tag, kind, &[]),
                    [0, entity] => self.element(tag, kind, &[Owner::Entity(entity)]),
                    [physical, _] => self.element(tag, kind, &[Owner::Physical(physical.abs())]),
                }?;
            }
            left -= length;
        }
        Ok(())
    }

    /// Format 2.2 has them as text, even in a binary file.
    fn links(&mut self) -> Result<()> {
        let (encoding, cursor) = (self.cursor.encoding, &mut *self.cursor);
        cursor.encoding = if self.version == Version::Two { Encoding::Text } else { encoding };
        for _ in 0..cursor.size("the number of periodic links")? {
            let mut next = || cursor.int("the head of a periodic link");
            let ([dimension, ..], mut link) = ([next()?, next()?, next()?], RawLink::default());
            let entries = match self.version {
                // Gmsh also writes this form when it converts an old file to 4.1.
                _ if cursor.encoding == Encoding::Text && cursor.peek() == Some(b'A') => {
                    16 * u64::from(cursor.word() == b"Affine")
                }
                Version::Two => 0,
                Version::Four => cursor.size("the size of a transformation")?,
            };
            let matrix = (0..entries.min(16)).map(|_| cursor.real("a transformation"));
            link.motion = Motion::of_matrix(&matrix.collect::<Result<Vec<_>>>()?);
            for _ in 0..cursor.size("the number of periodic nodes")? {
                // The copy comes before its master. Gmsh also lists nodes that it has not saved.
                for side in [1, 0] {
                    link.nodes[side].extend(self.places.get(cursor.size("a node's tag")?));
                }
                self.budget.add(2 * size_of::<u32>())?;
            }
            self.budget.add(size_of::<RawLink>())?;
            self.elements.links.push((dimension, link));
        }
        cursor.encoding = encoding;
        Ok(())
    }

    /// Reads the nodes of an element, and keeps its corners.
    fn element(&mut self, tag: u64, kind: i64, owners: &[Owner]) -> Result<()> {
        let Some((shape, order, count)) = element_type(kind) else {
            return Err(self.cursor.fault(format_args!(
                "element {tag} has type {kind}, which is no point, line, triangle, quad, tet, pyramid, prism or hex"
            )));
        };
        self.elements.order = self.elements.order.max(order);
        let mut nodes = [0; 8];
        let nodes = &mut nodes[..shape.map_or(1, |shape| shape.corners())];
        self.cursor.record(|cursor| {
            for nth in 0..count {
                let wanted = cursor.size("a node's tag")?;
                let problem = || format!("element {tag} has node {wanted}, which `$Nodes` lacks");
                let place = self.places.get(wanted).ok_or_else(|| cursor.fault(problem()))?;
                nodes.get_mut(nth).into_iter().for_each(|node| *node = place);
            }
            cursor.require_end("an element of this type")
        })?;
        if let Some(shape) = shape {
            let faces = if shape.dimensions() < 3 { owners.len() } else { 0 };
            self.budget.add(size_of_val(nodes) + faces * size_of::<Face>())?;
            self.elements.add(shape, tag, nodes, owners);
        }
        Ok(())
    }
}
