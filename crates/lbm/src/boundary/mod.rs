//! The boundaries that are more than halfway bounce-back: curved walls, inlets and outlets.
//!
//! The kernel bounces every closed link. These lists then correct what it left in the link's slot,
//! from the populations of the same cell alone. So they need no exchange, and run inside time blocks.

mod curved;
mod inlet;
mod leak;
mod outlet;
mod profile;
mod rule;

pub(crate) use curved::Walls;
pub(crate) use leak::Leak;
pub(crate) use outlet::Outlet;

use std::array::from_fn;
use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::Index;
use haloflux_core::simd::Real;

use crate::face::Face;
use crate::geometry::{FLUID, Surfaces};
use crate::kernel::Pass;
use crate::sides::Condition;
use crate::storage::Site;
use crate::streaming::Parity;
use inlet::Inlet;

/// Where the storage keeps a fluid cell's slot for a velocity.
pub(crate) type Slots<'a> = &'a dyn Fn(Parity, usize, Index) -> usize;

pub(crate) struct Boundaries {
    /// The steps made before the present block.
    pub first_step: u64,
    /// What each link of a wall adds, against a [`Leak`].
    pub source: f64,
    pub walls: Walls,
    inlets: Vec<Inlet>,
    pub outlets: Vec<Outlet>,
}

impl Boundaries {
    /// A block has at most `depth` steps.
    pub fn new(site: Site, surfaces: &Surfaces, depth: usize, slots: Slots) -> Result<Self> {
        let (mut inlets, mut outlets) = (Vec::new(), Vec::new());
        for openings in &surfaces.openings {
            match site.problem.side(openings.face) {
                Condition::Inlet(inflow) => inlets.push(Inlet::new(site, openings, inflow, slots)?),
                &Condition::Outlet(outflow) => {
                    outlets.push(Outlet::new(site, openings.face, outflow, slots)?)
                }
                Condition::Wall(_) | Condition::Slip => {}
            }
        }
        Ok(Self {
            first_step: 0,
            source: 0.0,
            walls: Walls::new(site, &surfaces.links, depth, slots),
            inlets,
            outlets,
        })
    }

    /// Notes what the rules need of the incoming populations of some rows.
    ///
    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    pub unsafe fn before<T: Real>(&self, pass: Pass<T>, rows: Range<usize>) {
        // SAFETY: the caller's promise.
        unsafe {
            self.walls.rules.before(pass, rows.clone(), self.source);
            self.outlets.iter().for_each(|outlet| outlet.before(pass, rows.clone()));
        }
    }

    /// Corrects the bounced populations of those rows, once they have collided.
    ///
    /// # Safety
    /// As for [`before`](Self::before).
    pub unsafe fn after<T: Real>(&self, pass: Pass<T>, rows: Range<usize>) {
        let step = self.first_step + pass.step as u64;
        // SAFETY: the caller's promise.
        unsafe {
            // In a gap one link's rule reads another's slot, so all read before any writes.
            self.walls.rules.resolve(pass, rows.clone());
            self.outlets.iter().for_each(|outlet| outlet.rules.resolve(pass, rows.clone()));
            self.walls.weigh(pass, step, rows.clone());
            self.walls.rules.write(pass, rows.clone());
            self.outlets.iter().for_each(|outlet| outlet.rules.write(pass, rows.clone()));
            self.inlets.iter().for_each(|inlet| inlet.push(pass, step, rows.clone()));
        }
    }
}

/// Each owned fluid cell next to an open side, and the velocities that come to it through there.
fn cells_at<'a>(site: Site<'a>, face: Face) -> impl Iterator<Item = (Index, Vec<usize>)> + 'a {
    let (Site { problem, solid, .. }, cells) = (site, site.grid.chunk().cells);
    let layer = face.layer(problem.domain.region()).intersect(&cells);
    layer.indices().filter(move |&cell| solid[cell] == FLUID).map(move |cell| {
        let velocities = problem.stencil.velocities();
        let comes_through = |&q: &usize| {
            velocities[q][face.axis] != 0
                && problem.opening_to(from_fn(|axis| cell[axis] - velocities[q][axis]))
                    == Some(face)
        };
        (cell, (1..velocities.len()).filter(comes_through).collect())
    })
}
