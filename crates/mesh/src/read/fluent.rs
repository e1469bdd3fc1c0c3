//! Fluent's `.msh` and `.cas` files, as text. Each section is in brackets, and counts are in base 16.

use foldhash::HashMap;
use haloflux_core::sorting::sort_by_key;
use haloflux_core::{Error, Result};

use super::cursor::{Cursor, Syntax};
use super::face_list::FaceList;
use crate::Face;
use crate::cells::NONE;
use crate::raw_mesh::{RawLink, RawMesh};
use crate::room::ReadBudget;

/// The kind of a zone of faces between two cells.
const INTERIOR: u32 = 2;

struct FluentReader<'a> {
    cursor: &'a mut Cursor,
    dimensions: usize,
    /// The nodes of each section, with the number of its first.
    nodes: Vec<(u32, Vec<[f64; 3]>)>,
    list: FaceList,
    /// The faces that the file says it has.
    declared: usize,
    /// The `patch` of each is its zone.
    marks: Vec<Face>,
    names: HashMap<u32, String>,
    /// The first cell, the last, and the number of each zone of cells.
    volumes: Vec<[u32; 3]>,
    periodic: Vec<[u32; 2]>,
    budget: ReadBudget,
}

pub(super) fn read(cursor: &mut Cursor) -> Result<RawMesh> {
    cursor.syntax = Syntax::Brackets;
    let (nodes, list, marks, names, volumes, periodic, budget) = Default::default();
    let mut reader = FluentReader {
        cursor,
        dimensions: 3,
        nodes,
        list,
        declared: 0,
        marks,
        names,
        volumes,
        periodic,
        budget,
    };
    while reader.cursor.peek().is_some() {
        reader.section()?;
    }
    reader.into_raw_mesh()
}

impl FluentReader<'_> {
    fn section(&mut self) -> Result<()> {
        self.cursor.require(b'(')?;
        match self.cursor.written_count("the number of a section")? {
            2 => self.dimensions = self.cursor.written_count("the dimensions")? as usize,
            10 => self.nodes()?,
            12 => {
                let [zone, first, last, ..] = self.head()?;
                self.budget.add(size_of::<[u32; 3]>())?;
                self.volumes.extend((zone > 0).then_some([first, last, zone]));
            }
            13 => self.faces()?,
            18 => {
                let [_, _, zone, shadow, _] = self.head()?;
                self.periodic.push([zone, shadow]);
            }
            39 | 45 => {
                self.cursor.require(b'(')?;
                // Only here is a zone's number in base 10.
                let (zone, _kind) =
                    (self.cursor.written_count("a zone's number")?, self.cursor.name());
                self.names.insert(zone as u32, self.cursor.name());
                self.close()?;
            }
            2010..=2059 | 3010..=3059 => {
                let remedy =
                    "write it as text: turn `binary-files` or `binary-legacy-files` off in Fluent";
                return Err(self
                    .cursor
                    .fault(format_args!("it is a binary file of Fluent's\nremedy: {remedy}")));
            }
            _ => {}
        }
        self.close()
    }

    /// Steps past the bracket that closes the present one.
    fn close(&mut self) -> Result<()> {
        let (mut depth, mut is_quoted) = (1_u64, false);
        while depth > 0 {
            if self.cursor.rest().is_empty() && self.cursor.peek().is_none() {
                return Err(self
                    .cursor
                    .fault("a bracket is not closed, so the file may have been cut short"));
            }
            match self.cursor.rest()[0] {
                b'"' => is_quoted = !is_quoted,
                b'(' if !is_quoted => depth += 1,
                b')' if !is_quoted => depth -= 1,
                _ => {}
            }
            self.cursor.skip(1);
        }
        Ok(())
    }

    /// Its first five numbers. Those that it lacks are 0.
    fn head(&mut self) -> Result<[u32; 5]> {
        self.cursor.require(b'(')?;
        let (mut head, mut nth) = ([0; 5], 0);
        while !self.cursor.accept(b')') {
            let value = self.cursor.hexadecimal("a number of a section's head")?;
            head.get_mut(nth).into_iter().for_each(|own| *own = value);
            nth += 1;
        }
        Ok(head)
    }

    fn nodes(&mut self) -> Result<()> {
        let [zone, first, last, _, dimensions] = self.head()?;
        if dimensions > 0 {
            self.dimensions = dimensions as usize;
        }
        if zone == 0 || !self.cursor.accept(b'(') {
            return Ok(());
        }
        if !(2..=3).contains(&self.dimensions) {
            return Err(self
                .cursor
                .fault(format_args!("it has {} dimensions, not 2 or 3", self.dimensions)));
        }
        let point = |_| {
            self.budget.add(size_of::<[f64; 3]>()).and_then(|()| self.cursor.point(self.dimensions))
        };
        let points = (first..=last).map(point).collect::<Result<Vec<_>>>()?;
        self.list.nodes += points.len();
        self.nodes.push((first, points));
        self.cursor.require(b')')
    }

    fn faces(&mut self) -> Result<()> {
        let [zone, first, last, kind, corners] = self.head()?;
        if zone == 0 || !self.cursor.accept(b'(') {
            self.declared = self.declared.max(last as usize);
            return Ok(());
        }
        for _ in first..=last {
            let mut next = |what| self.cursor.hexadecimal(what);
            let count =
                if (2..=4).contains(&corners) { corners } else { next("a face's count of nodes")? };
            let mut nodes = [NONE; 4];
            for nth in 0..count as usize {
                // A node 0 becomes one that no mesh has.
                let node = next("a node's number")?.wrapping_sub(1).min(NONE - 1);
                nodes.get_mut(nth).into_iter().for_each(|own| *own = node);
            }
            let cells = [next("a cell's number")?, next("a cell's number")?]
                .map(|cell| cell.wrapping_sub(1));
            self.list.add(Face::new(nodes, count), cells)?;
            self.marks.extend(
                (kind != INTERIOR || cells.contains(&NONE)).then(|| Face::new(nodes, zone)),
            );
        }
        self.cursor.require(b')')
    }

    fn into_raw_mesh(mut self) -> Result<RawMesh> {
        if self.list.count == 0 && self.declared == 0 {
            return Err(self.cursor.fault("it has no faces, so it is cut short, or lists its cells' nodes as Fluent itself does not\nremedy: save such a mesh in Gmsh's format"));
        }
        if self.list.count < self.declared {
            let (count, declared) = (self.list.count, self.declared);
            return Err(self.cursor.fault(format_args!(
                "it ends after {count} faces of {declared}, so it may have been cut short"
            )));
        }
        let mut raw_mesh = RawMesh::default();
        sort_by_key(&mut self.nodes, |section| section.0);
        for (first, points) in self.nodes {
            if first as usize != raw_mesh.points.len() + 1 {
                let problem =
                    format!("its nodes go on with number {first}, after {}", raw_mesh.points.len());
                return Err(Error::Input(problem));
            }
            raw_mesh.points.extend(points);
        }
        let name = |zone: u32| self.names.get(&zone).cloned().unwrap_or(format!("zone_{zone}"));
        sort_by_key(&mut self.volumes, |volume| volume[0]);
        let unnamed = raw_mesh.zones.named([].into_iter());
        self.volumes
            .iter_mut()
            .for_each(|own| own[2] = raw_mesh.zones.named([name(own[2])].into_iter()));
        self.list.add_cells(&mut raw_mesh, 1, &mut |cell| {
            let begun =
                &self.volumes[..self.volumes.partition_point(|own| own[0] as usize <= cell + 1)];
            begun.last().filter(|own| cell < own[1] as usize).map_or(unnamed, |own| own[2])
        })?;
        for zones in self.periodic {
            let nodes = |zone| {
                self.marks
                    .iter()
                    .filter(|mark| mark.patch == zone)
                    .flat_map(Face::corners)
                    .copied()
                    .collect()
            };
            raw_mesh.links.push(RawLink { nodes: zones.map(nodes), motion: None });
        }
        for marks in self.marks.chunk_by_mut(|one, other| one.patch == other.patch) {
            let zone = marks[0].patch;
            let group = raw_mesh.name(&name(zone));
            marks.iter_mut().for_each(|mark| mark.patch = group);
        }
        Ok(RawMesh { marks: self.marks, ..raw_mesh })
    }
}
