//! Meshes that need no file. Each is one block of cells, mapped into space.

mod block;
mod cell_shape;
mod channel;
mod chunk;
mod chunks;
mod naca;
mod section;
mod section_file;
mod simple;

use haloflux_core::{Error, Result};

pub(crate) use block::MeshPlan;
use block::StructuredBlock;
pub use cell_shape::CellShape;
pub use channel::ChannelMesh;
pub use naca::NacaMesh;
pub(crate) use section::Section;
pub use simple::{BoxMesh, PlateMesh, RingMesh};

pub(crate) trait Generator {
    /// Cells along each axis, as the case gives them.
    fn cells(&self) -> &[usize];

    /// Checks the other keys, and lays out so many cells. It takes no time.
    fn layout(&self, cells: &[usize], shape: CellShape) -> Result<MeshPlan>;
}

/// Maps 0..1 onto itself so that the last step is `ratio` times as long as the first.
fn stretched(share: f64, ratio: f64) -> f64 {
    match libm::log(ratio) {
        0.0 => share,
        rate => libm::expm1(rate * share) / libm::expm1(rate),
    }
}

fn require_cells(cells: &[usize], least: usize) -> Result<()> {
    match cells[0] >= least {
        true => Ok(()),
        false => Err(Error::setting("cells", format!("the first count must be {least} or more"))),
    }
}

fn one() -> f64 {
    1.0
}
