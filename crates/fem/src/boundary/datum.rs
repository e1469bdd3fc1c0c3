//! The pressure of the fluid at rest: that on the outlets, and that from which the state's is counted.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, greatest_each};
use haloflux_core::space::{difference, dot, length, scaled, sum};
use haloflux_mesh::Subdomain;
use haloflux_numerics::parts::DisjointSets;

use super::fluxes::{PatchExtent, PatchFlux};
use super::sides::Touch;
use crate::conditions::Condition;
use crate::problem::Problem;

/// Outlets that touch are one opening if their normals have a greater cosine.
const SAME_WAY: f64 = 0.5;

/// In Pa. An atmosphere, or the fluid's weight, would swamp a slow flow's pressure.
#[derive(Clone, Debug)]
pub(crate) struct PressureDatum {
    /// At the origin, for each region.
    pub levels: Vec<f64>,
    /// It balances the components of the force that are constant, and that lie along no period.
    pub gradient: [f64; 3],
    /// The force of the drops of pressure over periods. They take nothing off at the `middle` of the mesh.
    pub drive: [f64; 3],
    middle: [f64; 3],
    /// For each hydrostatic outlet, the point at which its pressure is the given one.
    anchors: Vec<Option<[f64; 3]>>,
}

impl PressureDatum {
    /// Collective. A region's level is the middle of those that its outlets ask for at the start.
    pub fn new(
        comm: &dyn Comm,
        (problem, subdomain): (&Problem, &Subdomain),
        touches: &[Touch],
        (extents, settled): (&[PatchExtent], &[PatchFlux]),
    ) -> Result<Self> {
        let mut datum = Self {
            levels: vec![0.0; problem.metadata.regions()],
            gradient: problem.metadata.across_periods(problem.force.constants()),
            drive: [0.0; 3],
            middle: subdomain.domain(comm)?.center(),
            anchors: anchors(problem, extents, settled),
        };
        // For each region, the highest level and the lowest, negated.
        let mut ranges = vec![[f64::NEG_INFINITY; 2]; datum.levels.len()];
        let mut exits = touches.iter().filter(|touch| problem.conditions[touch.patch].is_outlet());
        comm.agree(exits.try_for_each(|touch| {
            let point = subdomain.points[touch.node];
            let pressure = datum.on_outlet(problem, touch.patch, point, 0.0)?;
            let level = pressure - dot(datum.gradient, point);
            let range = &mut ranges[subdomain.region(touch.node)];
            *range = [range[0].max(level), range[1].max(-level)];
            Ok(())
        }))?;
        greatest_each(comm, ranges.as_flattened_mut())?;
        for (region, [highest, negated_lowest]) in ranges.into_iter().enumerate() {
            if !problem.is_closed[region] {
                datum.levels[region] = 0.5 * (highest - negated_lowest);
            }
        }
        Ok(datum)
    }

    pub fn at(&self, subdomain: &Subdomain, node: usize) -> f64 {
        self.at_rest(subdomain, node)
            - dot(self.drive, difference(subdomain.points[node], self.middle))
    }

    pub fn at_rest(&self, subdomain: &Subdomain, node: usize) -> f64 {
        self.levels[subdomain.region(node)] + dot(self.gradient, subdomain.points[node])
    }

    /// The pressure that an outlet holds at a point, with the weight of the fluid beyond it.
    pub fn on_outlet(
        &self,
        problem: &Problem,
        patch: usize,
        point: [f64; 3],
        time: f64,
    ) -> Result<f64> {
        let Condition::Outlet { pressure, .. } = &problem.conditions[patch] else { return Ok(0.0) };
        let given = pressure.at(point, time)?[0];
        let Some(anchor) = self.anchors[patch] else { return Ok(given) };
        // The midpoint rule is exact for a force that is linear in space.
        let force = problem.force.at(scaled(sum(point, anchor), 0.5), time)?;
        Ok(given + dot(problem.metadata.across_periods(force), difference(point, anchor)))
    }
}

/// An outlet is hydrostatic unless the case gives its pressure point by point, or its traction.
///
/// Its pressure is the given one at its own middle, so a force still drives a flow from one outlet
/// to another. Where an inlet drives the flow, the outlets that have no pressure of their own open
/// into one body of fluid at rest, and share their middle.
fn anchors(
    problem: &Problem,
    extents: &[PatchExtent],
    settled: &[PatchFlux],
) -> Vec<Option<[f64; 3]>> {
    let (patches, all) = (&problem.metadata.patches, 0..extents.len());
    let pressure = |patch: usize| match &problem.conditions[patch] {
        Condition::Outlet { pressure, traction, .. }
            if traction.is_zero() && !problem.force.is_zero() =>
        {
            (!pressure.vary_in_space()).then_some(pressure)
        }
        _ => None,
    };
    let feeds = |patch: usize| problem.conditions[patch].is_inlet() || settled[patch].is_through();
    let mut sets = DisjointSets::new(extents.len());
    let feeders = problem.count_by_region(feeds);
    let pressures = Vec::from_iter(all.clone().map(pressure));
    // For each region, the first outlet into the fluid at rest.
    let mut first_resting = vec![None; feeders.len()];
    for (one, first) in all.clone().filter_map(|patch| Some((patch, pressures[patch]?))) {
        let region = patches[one].region;
        if feeders[region] > 0 && first.is_zero() {
            sets.join(*first_resting[region].get_or_insert(one as u32), one as u32);
        }
        for &other in &patches[one].neighbours {
            let [a, b] = [one, other].map(|patch| extents[patch].normal);
            if pressures[other].is_some_and(|second| first.components == second.components)
                && dot(a, b) > SAME_WAY * length(a) * length(b)
            {
                sets.join(one as u32, other as u32);
            }
        }
    }
    let (labels, count) = sets.labels();
    let mut moments = vec![([0.0; 3], 0.0); count];
    for (extent, &label) in extents.iter().zip(&labels) {
        let (moment, area) = &mut moments[label as usize];
        *moment = sum(*moment, scaled(extent.centroid, extent.area));
        *area += extent.area;
    }
    let middle = |(moment, area): ([f64; 3], f64)| scaled(moment, 1.0 / area);
    all.map(|patch| pressures[patch].map(|_| middle(moments[labels[patch] as usize]))).collect()
}
