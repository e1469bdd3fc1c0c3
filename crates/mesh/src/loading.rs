//! From a config to its mesh: whole, or shared out.

use std::path::Path;

use haloflux_core::comm::Comm;
use haloflux_core::space::scaled;
use haloflux_core::{Error, Result};
use haloflux_input::values::positive;
use haloflux_io::Inputs;

use crate::metadata::{MeshMetadata, Patch, broadcast};
use crate::room::require_room;
use crate::sharing::Scattered;
use crate::subdomain::Subdomain;
use crate::{Mesh, MeshConfig, PartsFile, Size};

/// What a file turns out to be.
enum Contents {
    Whole(Box<Mesh>),
    Parts(Box<PartsFile>),
}

impl MeshConfig {
    /// Collective. What is known before the mesh is generated or refined: its size, nearly, and its
    /// names. Rank 0 reads a file, and `inputs` keeps it for [`distribute`](Self::distribute).
    pub fn metadata(&self, comm: &dyn Comm, inputs: &Inputs) -> Result<MeshMetadata> {
        self.part_nodes()?;
        self.scale()?;
        let (mut metadata, is_split) = match &self.file {
            None => {
                let plan = self.layout(None)?;
                comm.on_root(|| self.section(inputs))?;
                (plan.metadata(), plan.is_split)
            }
            Some(file) => {
                (broadcast(comm, comm.on_root(|| self.file_metadata(file, inputs))?)?, false)
            }
        };
        self.boxes(metadata.size.dimensions)?;
        self.name_zones(&mut metadata)?;
        metadata
            .patches
            .extend(self.solids.iter().map(|solid| Patch::of_solid(Some(solid.0.clone()))));
        if let Some(request) = &self.periodic {
            metadata.remove_periodic(request, &request.selection(&metadata)?);
        }
        let size =
            if self.is_split || is_split { metadata.size.in_simplices() } else { metadata.size };
        Ok(MeshMetadata { size, ..metadata })
    }

    fn file_metadata(&self, file: &Path, inputs: &Inputs) -> Result<MeshMetadata> {
        let metadata = match PartsFile::open(&inputs.path(file))? {
            Some(header) => self.require_fit(header)?.metadata,
            None => {
                let mesh = self.read(file, inputs)?;
                let (mut metadata, walls) =
                    (mesh.metadata(), self.baffles(&mesh.groups, &mesh.zones.zones)?);
                if mesh.has_baffles(&walls) {
                    require_room(
                        2 * mesh.size().held_bytes(),
                        "cutting the mesh open at its walls",
                    )?;
                    let mut open = mesh.clone();
                    open.cut_open(&walls);
                    metadata = open.metadata();
                }
                inputs.keep(file, (self.zone, mesh));
                metadata
            }
        };
        Ok(MeshMetadata { size: refined_size(metadata.size, self.refine)?, ..metadata })
    }

    /// The whole mesh, on this rank. Its periodic boundaries are not joined.
    pub fn load(&self, inputs: &Inputs) -> Result<Mesh> {
        let (mut mesh, is_split) = match &self.file {
            None => {
                let plan = self.layout(self.section(inputs)?)?;
                require_whole(plan.size(), 0)?;
                (plan.mesh()?.sound()?, plan.is_split)
            }
            Some(file) => {
                let mut mesh = refined(self.read(file, inputs)?, self.refine)?;
                mesh.cut_open(&self.baffles(&mesh.groups, &mesh.zones.zones)?);
                (mesh, false)
            }
        };
        let scale = self.scale()?;
        mesh.points.iter_mut().for_each(|point| *point = scaled(*point, scale));
        if self.is_split || is_split { mesh.into_simplices().sound() } else { Ok(mesh) }
    }

    /// Collective. Every rank gets its subdomain. Only a mesh file that is not yet in parts is ever whole, on rank 0.
    pub fn distribute(&self, comm: &dyn Comm, inputs: &Inputs) -> Result<Subdomain> {
        let (part_nodes, scale) = (self.part_nodes()?, self.scale()?);
        let (mut scattered, refinements, is_split) = match &self.file {
            None => {
                let plan = self.layout(comm.agree(self.section(inputs))?)?;
                require_share(comm, plan.size())?;
                (plan.scattered(comm, part_nodes)?, 0, plan.is_split)
            }
            Some(file) => (self.scattered(comm, file, inputs)?, self.refine, false),
        };
        for _ in 0..refinements {
            scattered = scattered.assembled(comm, 1)?.refined(comm, part_nodes)?;
        }
        scattered.pieces.nodes.iter_mut().for_each(|node| node.point = scaled(node.point, scale));
        scattered
            .metadata
            .links
            .iter_mut()
            .flatten()
            .for_each(|link| link.shift = scaled(link.shift, scale));
        let mut subdomain = scattered.finished(comm, self.merged.unwrap_or(1))?;
        if refinements > 0 {
            subdomain.require_sound(comm, "refined")?;
        }
        self.name_zones(&mut subdomain.metadata)?;
        self.mark_regions(comm, &mut subdomain)?;
        if !self.solids.is_empty() {
            subdomain = subdomain.with_solid_surfaces(comm)?;
        }
        if let Some(request) = &self.periodic {
            subdomain = subdomain.joined(comm, request)?;
        }
        if !self.solids.is_empty() {
            subdomain.require_solids_apart(comm)?;
        }
        if self.is_split || is_split {
            subdomain = subdomain.into_simplices(comm)?;
        }
        subdomain.metadata.fingerprint = subdomain.fingerprint(comm)?;
        Ok(subdomain)
    }

    /// Collective. Before any refinement.
    fn scattered(&self, comm: &dyn Comm, file: &Path, inputs: &Inputs) -> Result<Scattered> {
        let (mesh, header) = match comm.on_root(|| self.contents(file, inputs))? {
            Some(Contents::Whole(mesh)) => (Some(*mesh), None),
            Some(Contents::Parts(header)) => (None, Some(*header)),
            None => (None, None),
        };
        let size =
            mesh.as_ref().map(Mesh::size).or(header.as_ref().map(|header| header.metadata.size));
        let (size, is_whole): (Size, bool) =
            broadcast(comm, size.map(|size| (size, mesh.is_some())))?;
        require_share(comm, refined_size(size, self.refine)?)?;
        match is_whole {
            true => {
                let walls = mesh.as_ref().map(|mesh| self.baffles(&mesh.groups, &mesh.zones.zones));
                let walls = comm.agree(walls.transpose())?.unwrap_or_default();
                Scattered::of_whole(comm, mesh, &walls, self.part_nodes()?)
            }
            false => PartsFile::scattered(comm, &inputs.path(file), header),
        }
    }

    fn contents(&self, file: &Path, inputs: &Inputs) -> Result<Contents> {
        if let Some(header) = PartsFile::open(&inputs.path(file))? {
            return Ok(Contents::Parts(Box::new(self.require_fit(header)?)));
        }
        let mesh = self.read(file, inputs)?;
        require_whole(mesh.size(), mesh.size().held_bytes())
            .map(|()| Contents::Whole(Box::new(mesh)))
    }

    fn read(&self, file: &Path, inputs: &Inputs) -> Result<Mesh> {
        let read = |path: &Path| Ok((self.zone, Mesh::read_zone(path, self.zone.unwrap_or(1))?));
        match inputs.take(file, read)? {
            (zone, mesh) if zone == self.zone => mesh.sound(),
            _ => inputs.take(file, read)?.1.sound(),
        }
    }

    fn scale(&self) -> Result<f64> {
        positive("mesh.scale", self.scale.unwrap_or(1.0))
    }

    /// Fails unless these parts are those that the case would make of their mesh.
    fn require_fit(&self, header: PartsFile) -> Result<PartsFile> {
        let refusal = |key: String, problem: String| {
            Err(Error::setting(key, format!("the file of parts was made {problem}")))
        };
        let again = "\nremedy: run `haloflux partition` again";
        if let Some(zone) = self.zone.filter(|&zone| zone != header.survey.origin.zone) {
            return refusal(
                "mesh.zone".into(),
                format!("from zone {}{again}, with `--zone {zone}`", header.survey.origin.zone),
            );
        }
        if let Some(nodes) = self.part_nodes.filter(|&nodes| nodes != header.part_nodes) {
            return refusal(
                "mesh.part_nodes".into(),
                format!("with {}{again}, with `--part-nodes {nodes}`", header.part_nodes),
            );
        }
        let walls = self.baffles(&header.survey.groups, &header.metadata.zones)?;
        let mut inner = header
            .survey
            .groups
            .iter()
            .filter(|group| group.inner_faces > 0)
            .map(|group| &group.name);
        if let Some(name) = inner.find(|name| walls.contains(name) != header.walls.contains(name)) {
            let [was, is] =
                if walls.contains(name) { ["without", "with"] } else { ["with", "without"] };
            return refusal(
                format!("boundaries.{name}"),
                format!("{was} a wall between its cells there{again}, {is} `--wall {name}`"),
            );
        }
        Ok(header)
    }
}

fn refined_size(size: Size, refinements: u32) -> Result<Size> {
    (0..refinements).try_fold(size, |size, _| {
        Some(size.refined())
            .filter(|size| size.nodes <= Size::MOST_NODES)
            .ok_or_else(|| Size::too_large("mesh.refine"))
    })
}

fn refined(mesh: Mesh, refinements: u32) -> Result<Mesh> {
    require_whole(refined_size(mesh.size(), refinements)?, mesh.size().held_bytes())?;
    (0..refinements).try_fold(mesh, |mesh, _| mesh.refined()?.sound())
}

/// Fails unless this rank can make and cut a mesh of this `size`, when it `holds` some bytes of it already.
fn require_whole(size: Size, holds: u64) -> Result<()> {
    if size.cell_count() > Size::MOST_CELLS {
        return Err(Error::setting(
            "mesh",
            format!("one rank can hold at most {} cells", Size::MOST_CELLS),
        ));
    }
    require_room(
        size.cutting_bytes().saturating_sub(holds),
        format_args!("making and cutting a mesh of {size}"),
    )
}

/// Collective. Fails unless each process can make its share of such a mesh.
fn require_share(comm: &dyn Comm, size: Size) -> Result<()> {
    let bytes = size.sharing_bytes() / comm.size() as u64 * comm.ranks_in_process() as u64;
    let asks = comm.rank().is_multiple_of(comm.ranks_in_process());
    comm.agree(if asks {
        require_room(bytes, format_args!("making and cutting a mesh of {size}"))
    } else {
        Ok(())
    })
}
