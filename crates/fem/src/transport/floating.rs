//! Pieces of a steady case in which nothing sets a scalar's level. Each keeps the amount that it starts with.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_run::scalars::Scalar;

use super::borders::Contact;
use super::network::{Medium, Network};
use super::totals;

/// Flat faces on curved boundaries may leave this share of the given flows unbalanced.
const MOST_IMBALANCE: f64 = 1e-3;

#[derive(Default)]
pub(super) struct Floating {
    /// The piece that each owned node is in. Empty if no piece floats.
    pieces: Vec<u32>,
    /// The mean of each piece that floats.
    means: Vec<Option<f64>>,
}

impl Floating {
    /// Collective. Fails if more enters such a piece than leaves it. A little is taken out of the `loads`.
    pub fn new(
        comm: &dyn Comm,
        (network, medium): (&Network, &Medium),
        scalar: &Scalar,
        (contacts, values): (&[Contact], &[f64]),
        loads: &mut [f64],
    ) -> Result<Self> {
        if scalar.decay > 0.0 {
            return Ok(Self::default());
        }
        let (mut pieces, count) = network
            .mesh
            .components(comm, &|cell| scalar.is_heat || network.material(cell).is_none())?;
        pieces.truncate(network.loops.owned());
        // Each piece has its anchors, its net and its gross supply, its capacity and its amount.
        let (mut sums, capacities) = (vec![<[ExactSum; 5]>::default(); count], &medium.capacities);
        let mut add = |node: usize, terms: [f64; 5]| {
            let own = sums.get_mut(pieces[node] as usize).into_iter().flatten();
            own.zip(terms).for_each(|(sum, term)| sum.add(term));
        };
        for (touch, own) in network.touches.iter().zip(contacts) {
            let is_anchor = own.held.is_some() || own.entering.is_some() || own.rate > 0.0;
            add(touch.node, [is_anchor.into(), own.supply, own.supply.abs(), 0.0, 0.0]);
        }
        for (node, (&load, &capacity)) in loads.iter().zip(capacities).enumerate() {
            add(node, [0.0, load, load.abs(), capacity, capacity * values[node]]);
        }
        let sums = totals(comm, sums.into_flattened())?;
        let floats = Vec::from_iter(
            sums.as_chunks::<5>().0.iter().map(|own| Some(own).filter(|own| own[0] == 0.0)),
        );
        if let Some([_, net, ..]) =
            floats.iter().flatten().find(|own| own[1].abs() > MOST_IMBALANCE * own[2])
        {
            return Err(scalar.no_way_out(net * scalar.capacity));
        }
        if floats.iter().all(Option::is_none) {
            return Ok(Self::default());
        }
        for ((load, capacity), &piece) in loads.iter_mut().zip(capacities).zip(&pieces) {
            *load -= floats
                .get(piece as usize)
                .copied()
                .flatten()
                .map_or(0.0, |own| own[1] * capacity / own[3]);
        }
        Ok(Self {
            pieces,
            means: floats.iter().map(|own| own.map(|own| own[4] / own[3])).collect(),
        })
    }

    /// The mean that a node's piece keeps, if that floats.
    pub fn mean_at(&self, node: usize) -> Option<f64> {
        *self.means.get(*self.pieces.get(node)? as usize)?
    }

    /// Collective. Shifts the `values` of each such piece back to its mean.
    pub fn restore(&self, comm: &dyn Comm, capacities: &[f64], values: &mut [f64]) -> Result<()> {
        if self.means.is_empty() {
            return Ok(());
        }
        let floating = || {
            (0..self.pieces.len()).filter_map(|node| {
                Some((node, 2 * self.pieces[node] as usize, self.mean_at(node)?))
            })
        };
        let mut sums = vec![ExactSum::default(); 2 * self.means.len()];
        for (node, place, mean) in floating() {
            sums[place].add(capacities[node] * (mean - values[node]));
            sums[place + 1].add(capacities[node]);
        }
        let sums = totals(comm, sums)?;
        floating().for_each(|(node, place, _)| values[node] += sums[place] / sums[place + 1]);
        Ok(())
    }
}
