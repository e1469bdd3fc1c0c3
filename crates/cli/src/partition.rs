//! The `partition` command: a mesh, cut once into a file of parts.

use std::path::PathBuf;

use clap::Args;
use haloflux_command::console::print_fact;
use haloflux_core::{Error, Result};
use haloflux_mesh::{Mesh, PART_NODES, PartsFile};

#[derive(Args)]
pub struct Partition {
    /// A mesh file, or a folder of OpenFOAM's
    mesh: PathBuf,
    /// The file to write, which a case then names in `mesh.file`
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace a file of that name
    #[arg(long)]
    force: bool,
    /// The zone of a file of SU2's, from 1
    #[arg(long, default_value_t = 1)]
    zone: usize,
    /// A boundary between cells that the case makes a wall; it may be given several times
    #[arg(long, value_name = "NAME")]
    wall: Vec<String>,
    /// The mean nodes in a part
    #[arg(long, default_value_t = PART_NODES as u32, value_parser = clap::value_parser!(u32).range(16..=65_536))]
    part_nodes: u32,
}

impl Partition {
    pub fn run(&self) -> Result<()> {
        let (out, refusal) = (&self.out, |problem: &str| {
            Err(Error::Input(format!("{} {problem}", self.out.display())))
        });
        if PartsFile::open(&self.mesh)?.is_some() {
            return Err(Error::Input(format!(
                "{} is in parts already: name the mesh that it was made from",
                self.mesh.display()
            )));
        }
        if haloflux_io::is_there(out).map_err(Error::writing(out))? {
            if out.is_dir() || out.canonicalize().ok() == self.mesh.canonicalize().ok() {
                return refusal(
                    "is a folder or the mesh itself: give `--out` the name of a new file",
                );
            }
            if !self.force {
                return refusal("exists already\nremedy: add `--force` to replace it");
            }
        }
        // A large mesh takes minutes, so this must not fail only then.
        let folder = out.parent().filter(|folder| !folder.as_os_str().is_empty());
        folder.map_or(Ok(()), haloflux_io::make_folder).map_err(Error::writing(out))?;
        let mesh = Mesh::read_zone(&self.mesh, self.zone)?.sound()?;
        let file = PartsFile::write(out, mesh, &self.wall, self.part_nodes as usize)?;
        print_fact("mesh", format_args!("{}{}", file.survey.size, file.survey.origin));
        print_fact("parts", file.parts);
        print_fact("output", out.display());
        Ok(())
    }
}
