//! A scalar's gradients, and the limiter that keeps its convection from making new extremes.

use haloflux_core::Result;
use haloflux_core::space::{difference, dot, scaled, sum};
use haloflux_mesh::{Image, Subdomain};
use haloflux_numerics::parts::Ghosts;
use haloflux_run::Context;

use super::bypass::Bypass;
use super::carried::{Carried, FrozenLimiter, Slope};
use super::network::Network;
use crate::boundary::sides::applied;
use crate::ghosts::ghost_lists;

/// The change upstream of a node counts up to so many times the greatest to a neighbour. A linear field stays below that.
const REACH: f64 = 4.0;

#[inline(always)]
pub(super) fn bypass_of([.., mixture, into, out]: Slope) -> Bypass {
    [mixture, into, out]
}

/// What brings a scalar's ghosts up to date, and its slopes.
pub(super) struct Gradients {
    of_values: Ghosts<f64>,
    of_slopes: Ghosts<Slope>,
    pub slopes: Vec<Slope>,
}

impl Gradients {
    /// Collective.
    pub fn new(context: &Context, mesh: &Subdomain) -> Result<Self> {
        let lists = ghost_lists(context.comm, mesh)?;
        Ok(Self {
            of_values: Ghosts::new(context, &mesh.parts, &lists)?,
            of_slopes: Ghosts::new(context, &mesh.parts, &lists)?,
            slopes: vec![Slope::default(); mesh.points.len()],
        })
    }

    /// Collective. Brings the ghosts and the images of `values` up to date.
    pub fn gather(&mut self, mesh: &Subdomain, values: &mut [f64]) -> Result<()> {
        self.of_values.gather(&mut values[..mesh.points.len() - mesh.images.len()])?;
        Image::fill(&mesh.images, values, |_, value| value);
        Ok(())
    }

    /// Collective. Gathers a scalar's values, and finds their slopes.
    pub fn update(&mut self, network: &Network, carried: &mut Carried) -> Result<()> {
        self.gather(&network.mesh, &mut carried.values)?;
        self.find_slopes(network, carried)
    }

    /// Collective. Finds the slopes in the fluid of a scalar whose ghosts have their values.
    pub fn find_slopes(&mut self, network: &Network, carried: &Carried) -> Result<()> {
        let Network { mesh, pattern, .. } = network;
        let (sources, values) = (mesh.points.len() - mesh.images.len(), &carried.values);
        self.of_slopes.write(
            &mut self.slopes[..sources],
            #[inline(always)]
            |part, slopes| {
                for (node, slope) in network.loops.parts[part].clone().zip(slopes) {
                    let (mut total, mut least, mut most) = ([0.0; 3], 0.0, 0.0);
                    for (&other, _) in pattern
                        .row(node)
                        .iter()
                        .zip(&network.is_wet[pattern.places(node)])
                        .filter(|own| *own.1)
                    {
                        let edge = difference(mesh.points[other as usize], mesh.points[node]);
                        let change = values[other as usize] - values[node];
                        total = sum(total, scaled(edge, change / dot(edge, edge)));
                        (least, most) = (lesser(least, change), greater(most, change));
                    }
                    if carried.is_held[node] {
                        let change = carried.change_upstream(network, node);
                        (least, most) = (lesser(least, change), greater(most, change));
                    }
                    let [x, y, z] = applied(&network.fits[node], total);
                    let [mixture, into, out] = carried.bypass(network, node);
                    *slope = [x, y, z, least, most, mixture, into, out];
                }
            },
        )?;
        Image::fill(
            &mesh.images,
            &mut self.slopes,
            |motion, [x, y, z, least, most, mixture, into, out]| {
                let [x, y, z] = motion.turned([x, y, z]);
                [x, y, z, least, most, mixture, into, out]
            },
        );
        Ok(())
    }

    pub fn timings(&self) -> haloflux_core::Timings {
        self.of_values.timings() + self.of_slopes.timings()
    }
}

/// Unlike `f64::min`, it is one instruction.
#[inline(always)]
pub(super) fn lesser(one: f64, other: f64) -> f64 {
    if one < other { one } else { other }
}

#[inline(always)]
pub(super) fn greater(one: f64, other: f64) -> f64 {
    if one > other { one } else { other }
}

/// Van Leer's limited change along an `edge` from a node with this slope, to one whose value differs by `change`.
#[inline(always)]
fn limited([x, y, z, least, most, ..]: Slope, edge: [f64; 3], change: f64) -> f64 {
    let behind =
        lesser(greater(2.0 * dot([x, y, z], edge) - change, -REACH * most), -REACH * least);
    (behind * change.abs() + behind.abs() * change)
        / (behind.abs() + change.abs() + f64::MIN_POSITIVE)
}

impl Carried {
    /// The change from a held node on an inlet to a cell upstream, as its balance gives it. Without that neighbour the node
    /// would count as an extreme, and the limiter would lose its half cell's source, decay and storage.
    fn change_upstream(&self, network: &Network, node: usize) -> f64 {
        let fed = network.touches_of(&(node..node + 1));
        let fed = fed.filter(|&nth| self.contacts[nth].entering.is_some());
        let inflow: f64 = fed.map(|nth| greater(-network.outflows[nth], 0.0)).sum();
        if inflow > 0.0 { 2.0 * self.uptake(network, 0, node) / inflow } else { 0.0 }
    }

    /// Freezes its limiter at its present values, whose `slopes` these are. Its equation is then linear.
    pub fn freeze_limiter(&mut self, slopes: &[Slope]) {
        self.frozen = Some(FrozenLimiter { values: self.values.clone(), slopes: slopes.to_vec() });
    }

    /// The limited change along an `edge` between two nodes, in the direction of the flow.
    #[inline(always)]
    pub fn smooth_change(&self, slopes: &[Slope], [from, to]: [usize; 2], edge: [f64; 3]) -> f64 {
        let Some(frozen) = &self.frozen else {
            return limited(slopes[from], edge, self.values[to] - self.values[from]);
        };
        let along = |[x, y, z, ..]: Slope| dot([x, y, z], edge);
        let kept = limited(frozen.slopes[from], edge, frozen.values[to] - frozen.values[from]);
        let share = kept.abs() / (along(frozen.slopes[from]).abs() + f64::MIN_POSITIVE);
        lesser(share, 1.0) * along(slopes[from])
    }
}
