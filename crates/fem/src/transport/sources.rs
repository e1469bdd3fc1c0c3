//! What the sources in the fluid and in the solids give each node.

use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{Bounds, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_run::scalars::{Scalar, SourceRegion};

use super::network::{Network, simplex};
use super::totals;

/// A cell is sampled at the points whose shares of its corners are in steps of 1 over this.
const SAMPLES: usize = 4;

/// Where a scalar's sources lie.
pub(super) struct Sources {
    /// The share of each local source that each of its owned nodes takes.
    shares: Vec<Vec<(usize, f64)>>,
    /// The volume of each solid.
    volumes: Vec<f64>,
}

/// Points that are spread evenly in a simplex, by their shares of its `corners`.
fn samples(corners: usize) -> Vec<[f64; 4]> {
    let steps = |nth: usize| [0, 1, 2, 3].map(|corner| nth / SAMPLES.pow(corner) % SAMPLES);
    let all = (0..SAMPLES.pow(corners as u32))
        .map(steps)
        .filter(|own| own.iter().sum::<usize>() == SAMPLES - 1);
    all.map(|own| own.map(|step| (step as f64 + 1.0 / corners as f64) / SAMPLES as f64)).collect()
}

/// The volume of the fluid within a `region`, as the owned nodes share it.
fn volumes_in(
    network: &Network,
    region: &SourceRegion,
    key: &str,
    domain: &Bounds,
) -> Result<Vec<(usize, f64)>> {
    let mesh = &network.mesh;
    let zones = match region {
        SourceRegion::Named(name) => mesh.metadata.select_zones(name, &format!("{key}.region"))?,
        _ => Vec::new(),
    };
    // The copy of a cell across a periodic boundary lies outside the domain.
    let is_within = |point: [f64; 3]| match domain.contains(point) {
        true => region.contains(point),
        false => mesh
            .metadata
            .periods
            .iter()
            .flat_map(|own| [*own, own.inverse()])
            .any(|own| region.contains(own.moved(point))),
    };
    let (samples, mut volumes) =
        (samples(mesh.metadata.size.dimensions + 1), vec![0.0; mesh.owned()]);
    for (nth, (cell, _)) in network.cells().enumerate().filter(|cell| cell.1.1.is_none()) {
        let volume = simplex(&mesh.points, cell).0 / samples.len() as f64;
        for shares in &samples {
            let corners = || cell.iter().map(|&node| node as usize).zip(shares);
            let point = || {
                corners().map(|(node, &share)| scaled(mesh.points[node], share)).fold([0.0; 3], sum)
            };
            if zones.get(mesh.zone(nth)).copied().unwrap_or_else(|| is_within(point())) {
                corners()
                    .filter(|own| own.0 < mesh.owned())
                    .for_each(|(node, share)| volumes[node] += share * volume);
            }
        }
    }
    Ok(volumes.into_iter().enumerate().filter(|own| own.1 > 0.0).collect())
}

impl Sources {
    /// Collective.
    pub fn new(comm: &dyn Comm, network: &Network, scalar: &Scalar) -> Result<Self> {
        let (domain, mut shares) = (network.mesh.domain(comm)?, Vec::new());
        for (region, power) in &scalar.sources {
            let own = volumes_in(network, region, &power.key, &domain)?;
            let whole = ExactSum::from_iter(own.iter().map(|own| own.1)).total(comm)?;
            if whole == 0.0 {
                return Err(Error::setting(
                    &power.key,
                    "it holds no fluid, or is far smaller than a cell",
                ));
            }
            shares.push(own.into_iter().map(|(node, volume)| (node, volume / whole)).collect());
        }
        let mut volumes = vec![ExactSum::default(); scalar.solids.len()];
        for (cell, solid) in
            network.cells().filter(|_| scalar.is_heat).filter_map(|own| Some((own.0, own.1?)))
        {
            let share = simplex(&network.mesh.points, cell).0 / cell.len() as f64;
            cell.iter()
                .filter(|&&node| (node as usize) < network.mesh.owned())
                .for_each(|_| volumes[solid].add(share));
        }
        let volumes = totals(comm, volumes)?;
        match scalar.solids.iter().zip(&volumes).find(|own| *own.1 == 0.0) {
            Some((solid, _)) => Err(Error::setting(
                format!("{}.solids.{}", scalar.key, solid.name),
                "it has no cells",
            )),
            None => Ok(Self { shares, volumes }),
        }
    }

    /// What each owned node gets at `time`, in the scalar's unit times m³/s: from the fluid, and with solids from the whole mesh.
    pub fn loads(&self, network: &Network, scalar: &Scalar, time: f64) -> Result<Vec<Vec<f64>>> {
        let mut loads =
            vec![vec![0.0; network.mesh.owned()]; 1 + usize::from(!scalar.solids.is_empty())];
        let is_idle = scalar.source.is_zero()
            && scalar.solids.iter().all(|own| own.power.is_zero() && own.source.is_zero());
        for (cell, solid) in
            network.cells().take_while(|_| !is_idle).filter(|own| scalar.is_heat || own.1.is_none())
        {
            let middle = network.middle(cell);
            let rate = match solid.map(|nth| (&scalar.solids[nth], self.volumes[nth])) {
                None => scalar.source.at(middle, time)?[0],
                Some((own, volume)) => {
                    own.source.at(middle, time)?[0] + own.power.at(middle, time)?[0] / volume
                }
            };
            let load = rate * simplex(&network.mesh.points, cell).0
                / (cell.len() as f64 * scalar.capacity);
            for loads in &mut loads[usize::from(solid.is_some())..] {
                cell.iter().for_each(|&node| {
                    loads.get_mut(node as usize).into_iter().for_each(|own| *own += load)
                });
            }
        }
        for ((_, power), shares) in scalar.sources.iter().zip(&self.shares) {
            let load = power.at([0.0; 3], time)?[0] / scalar.capacity;
            for loads in &mut loads {
                shares.iter().for_each(|&(node, share)| loads[node] += share * load);
            }
        }
        Ok(loads)
    }
}
