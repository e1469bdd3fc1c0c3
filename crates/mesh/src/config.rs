//! The `[mesh]` table of a case.

use std::path::{Path, PathBuf};

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::Inputs;
use serde::Deserialize;

use crate::generate::{Generator, MeshPlan, Section};
use crate::metadata::MeshMetadata;
use crate::room::require_room;
use crate::subdomain::Subdomain;
use crate::{
    BoundaryLayer, BoxMesh, CellShape, ChannelMesh, Mesh, NacaMesh, PART_NODES, PlateMesh,
    RingMesh, Size,
};

/// Where a mesh comes from: a file, or one of the generators.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct MeshConfig {
    /// A file in Gmsh's format 2.2 or 4.1, or in SU2's. It takes the place of any generator.
    pub file: Option<PathBuf>,
    /// The region round an aerofoil.
    #[serde(alias = "airfoil", alias = "aerofoil")]
    pub naca: Option<NacaMesh>,
    /// The region above a flat plate.
    pub plate: Option<PlateMesh>,
    /// The region between two circles.
    pub ring: Option<RingMesh>,
    /// The region round a cylinder in a channel.
    pub channel: Option<ChannelMesh>,
    /// A rectangle or a box.
    pub r#box: Option<BoxMesh>,
    /// The cells that a generator makes. Default: quads or hexes, or for finite elements triangles or tets.
    pub shape: Option<CellShape>,
    /// How often every edge is halved.
    pub refine: u32,
    /// The most nodes in a part, but for lines across flat cells. A rank or a thread takes whole parts. Default: 512,
    /// and for finite elements on a large mesh up to 2048.
    pub part_nodes: Option<usize>,
    #[serde(skip)]
    is_split: bool,
    #[serde(skip)]
    walls: Vec<String>,
    #[serde(skip)]
    layer: Option<BoundaryLayer>,
}

impl MeshConfig {
    /// The mesh in a file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self { file: Some(path.into()), ..Self::default() }
    }

    /// This generator with these cells.
    pub fn of_shape(self, shape: CellShape) -> Self {
        Self { shape: Some(shape), ..self }
    }

    /// Makes the faces between two cells that have one of these names a
    /// boundary on both sides. A solver calls it with the names of its case's walls.
    pub fn with_walls(self, names: impl IntoIterator<Item = String>) -> Self {
        Self { walls: names.into_iter().collect(), ..self }
    }

    /// Lets a generator choose what the case leaves open for this boundary layer, or for none.
    pub fn fitted_to(self, layer: Option<BoundaryLayer>) -> Self {
        Self { layer, ..self }
    }

    /// This mesh in triangles or tets alone. Other cells are split, after any refinement.
    pub fn in_simplices(self) -> Self {
        Self { is_split: true, ..self }
    }

    /// This generator with about so many nodes. `None` for a file.
    pub fn with_nodes(&self, nodes: usize) -> Option<Self> {
        let mut config = Self { refine: 0, ..self.clone() };
        if let Some(naca) = &mut config.naca {
            naca.cells = naca.fitted(self.layer, None).cells().into();
        }
        // A second round makes up for the nodes on the boundary.
        for _ in 0..2 {
            let layout = config.layout(None).ok().filter(|_| self.file.is_none())?;
            let Size { nodes: now, dimensions, .. } = layout.metadata().size;
            let factor = libm::pow(nodes as f64 / now as f64, 1.0 / dimensions as f64);
            let counts = [
                config.naca.as_mut().map(|naca| &mut naca.cells),
                config.plate.as_mut().map(|plate| &mut plate.cells),
                config.ring.as_mut().map(|ring| &mut ring.cells),
                config.channel.as_mut().map(|channel| &mut channel.cells),
                config.r#box.as_mut().map(|cuboid| &mut cuboid.cells),
            ];
            for count in counts.into_iter().flatten().flatten() {
                *count = (*count as f64 * factor).round().max(1.0) as usize;
            }
        }
        config.layout(None).is_ok().then_some(config)
    }

    /// The most nodes in a part.
    pub fn part_nodes(&self) -> Result<usize> {
        match self.part_nodes.unwrap_or(PART_NODES) {
            nodes @ 16..=65_536 => Ok(nodes),
            _ => Err(Error::setting("mesh.part_nodes", "must be from 16 to 65536")),
        }
    }

    /// Collective. What is known before the mesh is generated or refined: its size, nearly, and its
    /// names. Rank 0 reads a file, and `inputs` keeps it for [`distribute`](Self::distribute).
    pub fn metadata(&self, comm: &dyn Comm, inputs: &Inputs) -> Result<MeshMetadata> {
        self.part_nodes()?;
        let metadata = match &self.file {
            None => {
                let metadata = self.layout(None)?.metadata();
                comm.on_root(|| self.section(inputs))?;
                metadata
            }
            Some(file) => {
                let metadata = comm.on_root(|| self.file_metadata(file, inputs))?;
                MeshMetadata::broadcast(comm, metadata)?
            }
        };
        let size = if self.is_split { metadata.size.in_simplices() } else { metadata.size };
        Ok(MeshMetadata { size, ..metadata })
    }

    fn file_metadata(&self, file: &Path, inputs: &Inputs) -> Result<MeshMetadata> {
        let mesh = read(file, inputs)?;
        let mut metadata = if mesh.has_baffles(&self.walls) {
            require_room(2 * mesh.size().held_bytes(), "cutting the mesh open at its walls")?;
            mesh.clone().with_baffles(&self.walls).metadata()
        } else {
            mesh.metadata()
        };
        metadata.size = self.refined_size(metadata.size)?;
        inputs.keep(file, mesh);
        Ok(metadata)
    }

    /// The whole mesh, on this rank.
    pub fn load(&self, inputs: &Inputs) -> Result<Mesh> {
        let mesh = match &self.file {
            None => {
                let layout = self.layout(self.section(inputs)?)?;
                self.require_room(layout.metadata().size, 0)?;
                layout.mesh()?.sound()?
            }
            Some(file) => {
                let mesh = read(file, inputs)?;
                self.require_room(self.refined_size(mesh.size())?, mesh.size().held_bytes())?;
                let mesh = (0..self.refine).try_fold(mesh, |mesh, _| mesh.refined()?.sound())?;
                mesh.with_baffles(&self.walls)
            }
        };
        if self.is_split { mesh.into_simplices().sound() } else { Ok(mesh) }
    }

    /// Collective. Rank 0 loads the mesh and cuts it, and every rank gets its subdomain.
    pub fn distribute(&self, comm: &dyn Comm, inputs: &Inputs) -> Result<Subdomain> {
        let part_nodes = self.part_nodes()?;
        Subdomain::distribute(comm, comm.on_root(|| self.load(inputs))?, part_nodes)
    }

    /// Fails unless this rank can make and cut a mesh of this `size`, when it `holds` some bytes of it already.
    fn require_room(&self, size: Size, holds: u64) -> Result<()> {
        let size = if self.is_split { size.in_simplices() } else { size };
        let bytes = size.cutting_bytes().saturating_sub(holds);
        require_room(bytes, format_args!("making and cutting a mesh of {size}"))
    }

    fn refined_size(&self, size: Size) -> Result<Size> {
        (0..self.refine).try_fold(size, |size, _| {
            let refined = Some(size.refined()).filter(|size| size.cell_count() <= Size::MOST_CELLS);
            refined.ok_or_else(|| too_many_cells("mesh.refine"))
        })
    }

    /// What an aerofoil's file holds, if there is one.
    fn section(&self, inputs: &Inputs) -> Result<Option<Section>> {
        let file = self.naca.as_ref().and_then(|naca| naca.file.as_ref());
        file.map(|file| inputs.take(file, Section::read)).transpose()
    }

    /// A generator is refined by doubling its counts, so that new nodes lie on its curves.
    fn layout(&self, section: Option<Section>) -> Result<Box<dyn MeshPlan>> {
        let naca = self.naca.as_ref().map(|naca| naca.fitted(self.layer, section));
        let given: [(_, Option<&dyn Generator>); 5] = [
            ("mesh.naca", naca.as_ref().map(|naca| naca as _)),
            ("mesh.plate", self.plate.as_ref().map(|plate| plate as _)),
            ("mesh.ring", self.ring.as_ref().map(|ring| ring as _)),
            ("mesh.channel", self.channel.as_ref().map(|channel| channel as _)),
            ("mesh.box", self.r#box.as_ref().map(|cuboid| cuboid as _)),
        ];
        let mut given = given.into_iter().filter_map(|(key, generator)| Some((key, generator?)));
        let (Some((key, generator)), None) = (given.next(), given.next()) else {
            let problem =
                "it needs `file`, or exactly one of `naca`, `plate`, `ring`, `channel` and `box`";
            return Err(Error::setting("mesh", problem));
        };
        let (cells, cells_key) = (generator.cells(), format!("{key}.cells"));
        if !(2..=3).contains(&cells.len()) || cells.contains(&0) {
            return Err(Error::setting(cells_key, "it needs two or three counts, each 1 or more"));
        }
        let usual = match (cells.len(), self.is_split) {
            (2, false) => CellShape::Quads,
            (2, true) => CellShape::Triangles,
            (_, false) => CellShape::Hexes,
            (_, true) => CellShape::Tets,
        };
        let shape = self.shape.unwrap_or(usual);
        if let [first, ..] = shape.cycle(cells.len())
            && first.dimensions() != cells.len()
        {
            let (plural, needed) = (first.plural(), first.dimensions());
            let problem = format!("{plural} need {needed} counts in `{cells_key}`");
            return Err(Error::setting("mesh.shape", problem));
        }
        let factor = libm::exp2(self.refine.into());
        let refusal = || too_many_cells(if self.refine > 0 { "mesh.refine" } else { &cells_key });
        let blocks: f64 = cells.iter().map(|&count| count as f64 * factor).product();
        if 6.0 * blocks > Size::MOST_CELLS as f64 {
            return Err(refusal());
        }
        let cells = Vec::from_iter(cells.iter().map(|count| count << self.refine));
        let layout = generator.layout(&cells, shape).map_err(|error| error.within(key))?;
        if layout.metadata().size.cell_count() > Size::MOST_CELLS {
            return Err(refusal());
        }
        Ok(layout)
    }
}

fn read(file: &Path, inputs: &Inputs) -> Result<Mesh> {
    inputs.take(file, Mesh::read)?.sound()
}

fn too_many_cells(key: &str) -> Error {
    Error::setting(key, "the mesh would have more cells than one rank can cut into parts")
}

macro_rules! from_generator {
    ($($generator:ty => $key:ident),*) => {$(
        impl From<$generator> for MeshConfig {
            fn from(generator: $generator) -> Self {
                Self { $key: Some(generator), ..Self::default() }
            }
        }
    )*};
}

from_generator!(NacaMesh => naca, PlateMesh => plate, RingMesh => ring, ChannelMesh => channel, BoxMesh => r#box);
