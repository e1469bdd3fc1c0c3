//! Setting a flow up.

use std::sync::Arc;

use haloflux_core::grid::Axis;
use haloflux_core::simd::Real;
use haloflux_core::{Error, Result};
use haloflux_run::Context;

use super::built::Built;
use super::carrier::Carrier;
use super::description::{describe, storage_fact};
use super::patch::{PatchFlow, balance_fact, lay_out};
use super::seed::Seeding;
use super::surface::Skins;
use super::{Lbm, parent_and_child};
use crate::config::{LbmConfig, Precision};
use crate::diagnostics::{BodyPart, Loads};
use crate::flags::{Geometry, spanning_cells};
use crate::motion::Fleet;
use crate::setup::Hierarchy;
use crate::stepper::Coupling;
use crate::storage::Medium;

impl<'a> Lbm<'a> {
    /// Collective. Checks the config, and sets the flow up at step 0.
    pub fn new(config: &LbmConfig, context: &Context<'a>) -> Result<Self> {
        let config = &config.for_run(context);
        match config.precision {
            Precision::F32 => Self::with_precision::<f32>(config, context),
            Precision::F64 => Self::with_precision::<f64>(config, context),
        }
    }

    fn with_precision<T: Real>(config: &LbmConfig, context: &Context<'a>) -> Result<Self> {
        let (comm, hierarchy) =
            (context.comm, context.comm.agree(Hierarchy::new(config, &context.inputs))?);
        let (levels, problem) = (&hierarchy.levels, hierarchy.coarsest());
        problem.require_free_names()?;
        let medium = Medium::of(config, context, problem)?;
        for patch in (0..levels.patches().len()).filter(|_| !medium.is_sparse) {
            // A size that cannot fit is refused before any memory is touched.
            let grid = levels.grid(patch, (comm.rank(), comm.size()), context.tuning.split)?;
            comm.agree(grid.field::<T>("populations", problem.stencil.dense_shape()))?;
        }
        let (mut patches, mut couplings, mut surfaces, mut spanning) =
            (Vec::new(), Vec::new(), Vec::new(), None);
        let mut faces = Vec::new();
        for (nth, patch) in levels.patches().iter().enumerate() {
            let (grid, geometry, mut own, found) = lay_out(context, (&hierarchy, nth), medium)?;
            faces.extend(found);
            if let Some(axis) = config.darcy_flow {
                let cells = spanning_cells(comm, &grid, geometry.cells(), axis)?;
                spanning = Some(require_percolation(
                    cells,
                    axis,
                    &geometry,
                    grid.domain().region().len(),
                )?);
            }
            let (problem, is_parent) =
                (hierarchy.problems[patch.level].clone(), levels.children(nth).count() > 0);
            patches.push(PatchFlow::new::<T>(
                context,
                problem,
                (grid, geometry, &own),
                (medium, is_parent),
            )?);
            (own.links, own.regions, own.mixing) = (Vec::new(), None, None);
            surfaces.push(own);
            if patch.parent.is_some() {
                let [parent, child] = parent_and_child(&mut patches, levels, nth);
                couplings.push(Coupling::new(
                    comm,
                    parent.shore(),
                    child.shore(),
                    levels.hole(nth),
                )?);
            }
        }
        if patches[0].geometry.wetted_faces == 0 {
            // A body that only finer levels see holds the flow back too.
            patches[0].geometry.wetted_faces =
                patches.iter().map(|patch| patch.geometry.wetted_faces.min(1)).sum();
        }
        let carrier = Carrier::new(context, (levels, &mut patches), faces, &surfaces[0].caps)?;
        let grids = Vec::from_iter(patches.iter().map(|patch| &patch.grid));
        let mut fleet = Fleet::new(context, &hierarchy, &grids)?;
        let seeding = Seeding::of(problem, &patches[0].fluid, &patches[0].geometry);
        let parts = Vec::from_iter(patches.iter().map(|patch| BodyPart {
            problem: &patch.problem,
            solid: &patch.geometry.solid,
            walls: &patch.lattice.boundaries().walls,
        }));
        let loads = problem
            .sampling
            .as_ref()
            .map(|own| {
                Loads::new(
                    comm,
                    own,
                    &parts,
                    config.levels.unwrap_or(levels.count()) - 1,
                    fleet.as_ref(),
                )
            })
            .transpose()?;
        let built = Built {
            hierarchy: &hierarchy,
            patches: &patches,
            surfaces: &surfaces,
            loads: loads.as_ref(),
            spanning_cells: spanning,
            seeding,
        };
        let mut description = describe(config, built);
        description.facts.extend(fleet.as_ref().and_then(Fleet::ramp_fact));
        carrier.iter().for_each(|own| own.describe(&mut description, problem));
        description.facts.push(storage_fact(medium, patches[0].lattice.steps_at_once()));
        description.facts.extend(balance_fact(comm, &hierarchy, &patches, medium)?);
        let (skins, root) = (Skins::new(comm, hierarchy.finest()), surfaces.swap_remove(0));
        let Hierarchy { levels, mut problems } = hierarchy;
        problems.iter_mut().for_each(|problem| Arc::make_mut(problem).bodies.release());
        for patch in &mut patches {
            patch.problem = problems[patch.problem.level].clone();
            patch.lattice.transport_mut().into_iter().for_each(|own| own.adopt(&patch.problem));
        }
        fleet.iter_mut().for_each(|own| own.adopt(&problems[problems.len() - 1]));
        let mut flow = Self {
            fleet,
            objection: None,
            config: config.clone(),
            context: context.clone(),
            openings: root.openings,
            caps: root.caps,
            skins,
            outflows: Vec::new(),
            pressures: [0.0; 2],
            fastest: Default::default(),
            levels,
            patches,
            couplings,
            description,
            loads,
            seeding,
            carrier,
        };
        flow.place_bodies();
        Ok(flow)
    }
}

/// Gives the `spanning` cells of a Darcy flow back, unless there is no such flow through the domain's `cells`.
fn require_percolation(
    spanning: u64,
    axis: Axis,
    geometry: &Geometry,
    cells: usize,
) -> Result<u64> {
    match spanning {
        0 => Err(Error::setting(
            "darcy_flow",
            format!(
                "the sample does not percolate along {axis}: no path through the faces of pore cells joins its two ends, so its permeability is zero. Its porosity is {:.4}; check the pore value and the axis",
                geometry.fluid_cells as f64 / cells as f64,
            ),
        )),
        _ if geometry.wetted_faces == 0 => {
            Err(Error::setting("darcy_flow", "no solid or wall holds the flow back"))
        }
        _ => Ok(spanning),
    }
}
