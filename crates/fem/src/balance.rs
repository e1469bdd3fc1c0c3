//! Closed regions: each has its own balance of flow, and its own level of pressure.

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::dot;
use haloflux_core::{Error, Result};

use crate::boundary::fluxes::PatchFlux;
use crate::discretisation::Discretisation;
use crate::node::velocity;

/// Flat faces on curved openings may leave this share of the flows in and out unbalanced.
const MOST_IMBALANCE: f64 = 0.01;

impl<const N: usize> Discretisation<N> {
    /// Collective. For each region, the sum of the `terms` at its owned nodes, and its volume.
    fn sum_by_region(
        &self,
        comm: &dyn Comm,
        terms: impl Iterator<Item = (usize, f64)>,
    ) -> Result<Vec<[f64; 2]>> {
        let mut sums = vec![ExactSum::default(); 2 * self.problem.is_closed.len()];
        terms.for_each(|(node, term)| sums[2 * self.subdomain.region(node)].add(term));
        for (node, &volume) in self.volumes.iter().enumerate() {
            sums[2 * self.subdomain.region(node) + 1].add(volume);
        }
        let totals = ExactSum::totals_by(sums, |words| comm.all_reduce(words, IntOp::Sum))?;
        Ok(totals.as_chunks().0.to_vec())
    }

    /// Collective. Gives the datum of each closed region a mean of zero.
    pub fn center_datum(&mut self, comm: &dyn Comm) -> Result<()> {
        let volumes = self.volumes.iter().enumerate();
        let terms = volumes
            .map(|(node, volume)| (node, volume * self.border.datum.at(&self.subdomain, node)));
        for (region, [sum, volume]) in self.sum_by_region(comm, terms)?.into_iter().enumerate() {
            if self.problem.is_closed[region] {
                self.border.datum.levels[region] -= sum / volume;
            }
        }
        Ok(())
    }

    /// Collective. A closed region has a solution only if as much leaves as enters. What the nodes'
    /// values leave over is spread over its volume.
    pub fn balance(&mut self, comm: &dyn Comm, fluxes: &[PatchFlux], time: f64) -> Result<()> {
        let flow = |node: usize, normal| (node, dot(velocity::<N>(&self.state[node]), normal));
        let flows = self.border.touches.iter().map(|touch| flow(touch.node, touch.normal));
        self.imbalance = 0.0;
        let mut by_region = vec![Vec::new(); self.problem.is_closed.len()];
        for (patch, flux) in self.problem.metadata.patches.iter().zip(fluxes) {
            by_region[patch.region].push(flux);
        }
        for (region, [net, volume]) in self.sum_by_region(comm, flows)?.into_iter().enumerate() {
            if self.problem.is_closed[region] {
                self.expansions[region] = net / volume;
                let error = |net| self.unbalanced(region, net, fluxes, time);
                let imbalance = imbalance_of(&by_region[region]).map_err(error)?;
                self.imbalance = self.imbalance.max(imbalance);
            }
        }
        Ok(())
    }

    /// The error for a closed region out of which `net` more flows than comes in.
    fn unbalanced(&self, region: usize, net: f64, fluxes: &[PatchFlux], time: f64) -> Error {
        let metadata = &self.problem.metadata;
        let way = if net < 0.0 { "enters than leaves" } else { "leaves than enters" };
        let is_crossed =
            metadata.patches.iter().zip(fluxes).map(|(p, f)| p.region == region && f.is_through());
        let problem = format!(
            "at t = {time}, {} m^{}/s more {way} by `{}`, in a region that has no outlet, and the fluid is \
             incompressible: make one of that region's boundaries an `outlet`",
            net.abs() as f32,
            N - 1,
            metadata.names_of(&Vec::from_iter(is_crossed)),
        );
        Error::setting("boundaries", problem)
    }
}

/// The net flow through a region's patches, as a share of those in and out. Sliding walls have no say.
/// If it is too great, the error is the net flow itself.
fn imbalance_of(fluxes: &[&PatchFlux]) -> Result<f64, f64> {
    let through = || fluxes.iter().filter(|flux| flux.is_through());
    let net: f64 = through().map(|flux| flux.outflow).sum();
    let gross: f64 = through().map(|flux| flux.outflow.abs()).sum();
    // A patch that all but slides may still take the rest.
    let excess = net.abs().min(fluxes.iter().map(|flux| flux.outflow).sum::<f64>().abs());
    match excess <= MOST_IMBALANCE * gross {
        true => Ok(if gross > 0.0 { excess / gross } else { 0.0 }),
        false => Err(net),
    }
}
