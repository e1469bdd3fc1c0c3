//! A file of parts, from which each rank reads only its own.

use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::{Error, Result};
use haloflux_io::BlockFile;
use serde::{Deserialize, Serialize};

use crate::lookup::parts_of;
use crate::metadata::{MeshMetadata, broadcast, from_json, to_json};
use crate::pieces::Pieces;
use crate::room::require_room;
use crate::sharing::{CutMesh, Scattered};
use crate::{Mesh, Survey};

/// Its last character is the version of the format.
const MAGIC: &[u8; 8] = b"HFXPART1";

/// The header of a file of parts. Its first block has the nodes of each part, and each further one a part.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PartsFile {
    /// Of the mesh before it was cut open.
    pub survey: Survey,
    /// How many parts it has.
    pub parts: usize,
    /// The mean nodes in each, as they were asked for.
    pub part_nodes: usize,
    /// The groups with faces between cells along which it is cut open.
    pub walls: Vec<String>,
    pub(crate) metadata: MeshMetadata,
}

impl PartsFile {
    /// Cuts a mesh into parts, and writes them. Runs cut it open at the named `walls`.
    pub fn write(path: &Path, mesh: Mesh, walls: &[String], part_nodes: usize) -> Result<Self> {
        let (size, names) =
            (mesh.size(), Vec::from_iter(mesh.groups.iter().map(|group| group.name.as_str())));
        if let Some(name) = walls.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(Error::Input(format!(
                "the mesh has no boundary `{name}`{}",
                haloflux_input::suggest(name, &names)
            )));
        }
        require_room(
            size.cutting_bytes().saturating_sub(size.held_bytes()) / 2,
            format_args!("cutting a mesh of {size}"),
        )?;
        let is_wall = |group: &&crate::Group| group.inner_faces > 0 && walls.contains(&group.name);
        let cut_walls =
            mesh.groups.iter().filter(is_wall).map(|group| group.name.clone()).collect();
        let (survey, cut) = (mesh.survey(), CutMesh::new(mesh, walls, part_nodes));
        let metadata = MeshMetadata { cutting_bytes: 0, ..cut.metadata.clone() };
        let header =
            Self { survey, parts: cut.parts.len(), part_nodes, walls: cut_walls, metadata };
        let block = |nth: usize| match nth {
            0 => cut.lengths().into_iter().map(|length| length as u64).collect(),
            _ => cut.pieces(nth - 1..nth).block(),
        };
        BlockFile::write(path, (MAGIC, to_json(&header)?.as_bytes()), header.parts + 1, &block)
            .map(|()| header)
    }

    /// `None` if it is a file of another kind.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        BlockFile::open(path, MAGIC)?.map(|(_, header)| from_json(&header)).transpose()
    }

    /// Collective. Reads and checks every part.
    pub fn verify(comm: &dyn Comm, path: &Path) -> Result<()> {
        comm.agree(blocks(path).and_then(|mut file| {
            parts_of(comm.rank(), comm.size(), file.blocks)
                .try_for_each(|nth| file.block(nth).map(drop))
        }))
    }

    /// Collective. Rank 0 has the `header`.
    pub(crate) fn scattered(
        comm: &dyn Comm,
        path: &Path,
        header: Option<Self>,
    ) -> Result<Scattered> {
        let metadata = broadcast(comm, header.map(|header| header.metadata))?;
        let lengths =
            comm.broadcast(&comm.on_root(|| blocks(path)?.block(0))?.unwrap_or_default())?;
        let (own, mut pieces) =
            (parts_of(comm.rank(), comm.size(), lengths.len()), Pieces::default());
        comm.agree(blocks(path).and_then(|mut file| {
            own.clone()
                .try_for_each(|part| file.block(part + 1).map(|block| pieces.add_blocks(&block)))
        }))?;
        let lengths = Vec::from_iter(lengths.into_iter().map(|length| length as usize));
        let is_same = pieces.nodes.len() == lengths[own].iter().sum::<usize>();
        comm.agree(if is_same { Ok(()) } else { Err(differs(path)) })?;
        Ok(Scattered { metadata, lengths, pieces })
    }
}

fn blocks(path: &Path) -> Result<BlockFile> {
    BlockFile::open(path, MAGIC)?.map(|(file, _)| file).ok_or_else(|| differs(path))
}

fn differs(path: &Path) -> Error {
    Error::Input(format!(
        "the ranks see different contents in {}\nremedy: put it where all nodes share it",
        path.display()
    ))
}
