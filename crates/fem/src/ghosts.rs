//! Brings the ghosts of the nodes up to date, and their periodic images.

use haloflux_core::comm::Comm;
use haloflux_core::exchange::IndexLists;
use haloflux_core::simd::Four;
use haloflux_core::{Result, Timings};
use haloflux_mesh::{Image, Motion, Subdomain};
use haloflux_numerics::parts::Ghosts;
use haloflux_run::Context;

/// Collective. The ghosts that each rank needs.
pub(crate) fn ghost_lists(comm: &dyn Comm, subdomain: &Subdomain) -> Result<IndexLists> {
    IndexLists::of_rising(
        comm,
        &subdomain.ordinals[..subdomain.owned()],
        subdomain.ghost_ordinals(),
    )
}

/// For arrays whose first three values at each node are a vector. In 2D a rotation leaves the third as it is.
pub(crate) struct NodeGhosts {
    ghosts: Ghosts<Four>,
    images: Vec<Image>,
}

impl NodeGhosts {
    /// Collective.
    pub fn new(context: &Context, subdomain: &Subdomain) -> Result<Self> {
        let lists = ghost_lists(context.comm, subdomain)?;
        Ok(Self {
            ghosts: Ghosts::new(context, &subdomain.parts, &lists)?,
            images: subdomain.images.clone(),
        })
    }

    /// Collective.
    pub fn gather(&mut self, values: &mut [Four]) -> Result<()> {
        let sources = values.len() - self.images.len();
        self.ghosts.gather(&mut values[..sources]).map(|()| self.fill_images(values))
    }

    /// Collective. As [`Ghosts::write`].
    #[inline(always)]
    pub fn write(
        &mut self,
        values: &mut [Four],
        work: impl Fn(usize, &mut [Four]) + Sync,
    ) -> Result<()> {
        let sources = values.len() - self.images.len();
        self.ghosts.write(&mut values[..sources], work).map(|()| self.fill_images(values))
    }

    pub fn fill_images(&self, values: &mut [Four]) {
        Image::fill(&self.images, values, Motion::turned_four);
    }

    pub fn timings(&self) -> Timings {
        self.ghosts.timings()
    }
}
