//! Values on nodes, moved between a rank's order and that of the mesh's file.

use haloflux_core::Result;
use haloflux_core::comm::{ByRank, Comm, sparse_all_to_all};
use haloflux_core::grid::{Domain, Region};
use haloflux_io::checkpoint::{Element, SolverState, StateArray};

use crate::subdomain::Subdomain;

/// A list for each rank that has any entries.
type Lists = ByRank<Vec<u32>>;

/// Moves node values between the ranks that own them and the mesh's own order of nodes, which
/// checkpoints use. Each rank has one range of that order.
#[derive(Clone, Debug)]
pub struct FileOrder {
    /// All nodes, as one row.
    pub domain: Domain,
    /// This rank's stretch of it.
    pub stretch: Region,
    /// For each rank, the owned nodes that lie in its stretch.
    lent: Lists,
    /// For each rank, the places in this stretch of the nodes that it owns.
    held: Lists,
}

impl FileOrder {
    /// Collective.
    pub fn new(comm: &dyn Comm, subdomain: &Subdomain) -> Result<Self> {
        Self::of(comm, subdomain.metadata.size.nodes, subdomain.owned_ids())
    }

    /// Collective. For other things than nodes, of which there are so many in all. Several ranks may
    /// hold the same one, if they have the same values for it.
    pub fn of(comm: &dyn Comm, nodes: usize, ids: &[u64]) -> Result<Self> {
        let ranks = comm.size();
        let domain = Domain::bounded(&[nodes])?;
        let length = nodes.div_ceil(ranks);
        let [start, end] = [0, 1].map(|step| ((comm.rank() + step) * length).min(nodes) as i64);
        let (mut lent, mut places) = (Lists::default(), Lists::default());
        for (&id, node) in ids.iter().zip(0..) {
            lent.entry(id as usize / length).push(node);
            places.entry(id as usize / length).push((id % length as u64) as u32);
        }
        let stretch = domain.region().with_range(0, start..end);
        Ok(Self { domain, stretch, lent, held: sparse_all_to_all(comm, places)? })
    }

    /// Collective. Saves or restores one number for each owned node, as the array `name` of the state.
    /// The last pair of functions get and set the number of one node in `nodes`.
    pub fn register<S: ?Sized>(
        &self,
        (comm, state): (&dyn Comm, &mut SolverState),
        name: &str,
        nodes: &mut S,
        (get, set): (impl Fn(&S, usize) -> f64, impl Fn(&mut S, usize, f64)),
    ) -> Result<()> {
        let mut stretch = match state.is_saving() {
            true => self.collect(comm, |node| get(nodes, node))?,
            false => vec![0.0; self.stretch.len()],
        };
        self.transfer(state, name, &mut stretch)?;
        match state.restoring() {
            Some(_) => self.spread(comm, &stretch, |node, value| set(nodes, node, value)),
            None => Ok(()),
        }
    }

    fn transfer(&self, state: &mut SolverState, name: &str, stretch: &mut [f64]) -> Result<()> {
        let array = StateArray::new(name, Element::F64, self.domain, self.stretch);
        state.array(array.clone(), |row, values| values.copy(&mut stretch[array.places(row)]))
    }

    /// Collective. The values of this stretch, from those that `value` gives for owned nodes.
    pub fn collect(&self, comm: &dyn Comm, value: impl Fn(usize) -> f64) -> Result<Vec<f64>> {
        let mut stretch = vec![0.0; self.stretch.len()];
        carry(comm, &self.lent, &value, &self.held, &mut |place, value| stretch[place] = value)?;
        Ok(stretch)
    }

    /// Collective. Hands each owned node its value, from the ranks' stretches.
    pub fn spread(
        &self,
        comm: &dyn Comm,
        stretch: &[f64],
        mut set: impl FnMut(usize, f64),
    ) -> Result<()> {
        carry(comm, &self.held, &|place| stretch[place], &self.lent, &mut set)
    }
}

fn carry(
    comm: &dyn Comm,
    sources: &Lists,
    get: &dyn Fn(usize) -> f64,
    targets: &Lists,
    set: &mut dyn FnMut(usize, f64),
) -> Result<()> {
    let values = |places: &[u32]| Vec::from_iter(places.iter().map(|&place| get(place as usize)));
    let sent = sources.iter().map(|(peer, places)| (peer, values(places)));
    let received = sparse_all_to_all(comm, sent)?;
    let pairs = targets.values().flatten().zip(received.into_values().flatten());
    pairs.for_each(|(&place, value)| set(place as usize, value));
    Ok(())
}
