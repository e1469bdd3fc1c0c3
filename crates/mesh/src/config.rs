//! The `[mesh]` table of a case.

use std::collections::BTreeMap;
use std::path::PathBuf;

use haloflux_core::{Error, Result};
use haloflux_input::Cuboid;
use haloflux_io::Inputs;
use serde::Deserialize;

use crate::generate::{Generator, MeshPlan, Section};
use crate::periodic::PeriodicRequest;
use crate::{
    BoundaryLayer, BoxMesh, CellShape, ChannelMesh, NacaMesh, PART_NODES, PlateMesh, RingMesh, Size,
};

/// A piece of a region.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RegionShape {
    /// The cells within a box, in metres. Its faces must lie on faces of cells.
    Box(Cuboid),
}

/// Where a mesh comes from: a file, or one of the generators.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
#[non_exhaustive]
pub struct MeshConfig {
    /// A file of Gmsh's, SU2's or Fluent's, a folder of OpenFOAM's, or what `haloflux partition` wrote. It takes the place of any generator.
    pub file: Option<PathBuf>,
    /// Which zone of a file of SU2's is read, from 1. Default: 1.
    pub zone: Option<usize>,
    /// What all coordinates are multiplied by: 0.001 for a mesh in millimetres. Default: 1.
    pub scale: Option<f64>,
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
    /// The mean nodes in a part. A rank or a thread takes whole parts. Default: 512, of which
    /// finite elements merge up to four on a large mesh.
    pub part_nodes: Option<usize>,
    /// Named volumes, each of some boxes. They join those that the mesh's file names.
    pub regions: BTreeMap<String, Vec<RegionShape>>,
    /// Each solid's name, and the key under which the case gives it.
    #[serde(skip)]
    pub(crate) solids: Vec<(String, String)>,
    #[serde(skip)]
    pub(crate) is_split: bool,
    #[serde(skip)]
    pub(crate) walls: Vec<String>,
    #[serde(skip)]
    pub(crate) periodic: Option<PeriodicRequest>,
    #[serde(skip)]
    pub(crate) merged: Option<usize>,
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

    /// Makes solids of the regions with these `names`, which the case gives in the table `key`. Each gets a boundary of its name where
    /// it meets the fluid. [`Subdomain::fluid_part`](crate::Subdomain::fluid_part) then leaves them out.
    pub fn with_solids(self, names: impl IntoIterator<Item = String>, key: &str) -> Self {
        let keyed = |name: String| (name.clone(), format!("{key}.{name}"));
        Self { solids: names.into_iter().map(keyed).collect(), ..self }
    }

    /// Joins periodic boundaries. A solver calls it with its case's `boundaries`, and `partner` gives `Some` for one that
    /// is periodic, with its partner's name if it has that. Those that the mesh's file calls periodic are joined if they have no condition.
    pub fn with_periodic<T>(
        self,
        boundaries: &BTreeMap<String, T>,
        partner: impl Fn(&T) -> Option<&Option<String>>,
    ) -> Self {
        let mut request = PeriodicRequest::default();
        for (name, boundary) in boundaries {
            match partner(boundary) {
                Some(partner) => {
                    partner.iter().for_each(|partner| {
                        _ = request.partners.entry(partner.clone()).or_default()
                    });
                    request.partners.insert(name.clone(), partner.clone());
                }
                None => request.others.push(name.clone()),
            }
        }
        Self { periodic: Some(request), ..self }
    }

    /// Makes one part of so many in a row. Those of 2 or 4 are neighbours, in a mesh of 32 parts or more.
    pub fn merging(self, parts: usize) -> Self {
        Self { merged: Some(parts.max(1)), ..self }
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
            let Size { nodes: now, dimensions, .. } = layout.size();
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

    /// The mean nodes in a part.
    pub fn part_nodes(&self) -> Result<usize> {
        match self.part_nodes.unwrap_or(PART_NODES) {
            nodes @ 16..=65_536 => Ok(nodes),
            _ => Err(Error::setting("mesh.part_nodes", "must be from 16 to 65536")),
        }
    }

    /// What an aerofoil's file holds, if there is one.
    pub(crate) fn section(&self, inputs: &Inputs) -> Result<Option<Section>> {
        let file = self.naca.as_ref().and_then(|naca| naca.file.as_ref());
        file.map(|file| inputs.take(file, Section::read)).transpose()
    }

    /// A generator is refined by doubling its counts, so that new nodes lie on its curves.
    pub(crate) fn layout(&self, section: Option<Section>) -> Result<MeshPlan> {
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
        let refusal = || Size::too_large(if self.refine > 0 { "mesh.refine" } else { &cells_key });
        let blocks: f64 = cells.iter().map(|&count| count as f64 * factor).product();
        if blocks > Size::MOST_NODES as f64 {
            return Err(refusal());
        }
        let cells = Vec::from_iter(cells.iter().map(|count| count << self.refine));
        let layout = generator.layout(&cells, shape).map_err(|error| error.within(key))?;
        if layout.size().nodes > Size::MOST_NODES {
            return Err(refusal());
        }
        Ok(layout)
    }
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
