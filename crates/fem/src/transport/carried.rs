//! One scalar on one rank: its values, and what is given of it at one time.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{Bounds, length};
use haloflux_run::scalars::{Scalar, ScalarCondition};

use super::borders::{Borders, Contact, Passage};
use super::floating::Floating;
use super::network::{Medium, Network};
use super::sources::Sources;
use crate::discretisation::Discretisation;

/// The steps of backward Euler before the two-step formula. After only one, its extrapolation would overshoot beside a wall
/// that is suddenly heated, and cutting that off would cost an order in time.
pub(super) const EULER_STEPS: u64 = 2;

/// A node's gradient, the least and the greatest change to a neighbour, and its [bypass](super::bypass).
pub(super) type Slope = [f64; 8];

/// The values at which a limiter has been frozen, with their slopes. A limiter that keeps switching stalls an iteration.
#[derive(Default)]
pub(super) struct FrozenLimiter {
    pub values: Vec<f64>,
    pub slopes: Vec<Slope>,
}

pub(super) struct Carried {
    pub scalar: Scalar,
    pub borders: Borders,
    sources: Sources,
    /// The value from which all others here are counted. A temperature of 300 K would cost digits.
    pub datum: f64,
    /// The values, with ghosts.
    pub values: Vec<f64>,
    /// The owned values a time step ago.
    pub previous: Vec<f64>,
    /// The time derivative is `inertia` times a value less its `anchors`. They are empty in a steady flow.
    pub anchors: Vec<f64>,
    pub inertia: f64,
    /// The least and the greatest value that it has had, or been given.
    pub range: [f64; 2],
    /// The values that it cannot pass in this solve.
    pub bounds: [f64; 2],
    /// What the sources give each owned node, in each medium.
    pub loads: Vec<Vec<f64>>,
    pub contacts: Vec<Contact>,
    /// Whether each node is no unknown: its value is given, or it is a tracer's within a solid.
    pub is_held: Vec<bool>,
    /// Whether each owned node has a [bypass](super::bypass).
    pub is_bypassed: Vec<bool>,
    pub floating: Floating,
    pub frozen: Option<FrozenLimiter>,
    /// The size of the first correction of a solve, and of the last. They are negative before it begins.
    pub corrections: [f64; 2],
}

/// Collective. The least and the greatest of all ranks' values, or infinities if there are none.
pub(super) fn range_of(comm: &dyn Comm, values: impl Iterator<Item = f64>) -> Result<[f64; 2]> {
    let reach = values
        .fold([f64::NEG_INFINITY; 2], |[low, high], value| [low.max(-value), high.max(value)]);
    comm.greatest(reach).map(|[low, high]| [0.0 - low, high + 0.0])
}

impl Carried {
    /// Collective. At the initial state, but for the values of the ghosts. `gather` brings values to those.
    pub fn new<const N: usize>(
        comm: &dyn Comm,
        (network, model): (&Network, &Discretisation<N>),
        scalar: &Scalar,
        gather: impl FnOnce(&mut [f64]) -> Result<()>,
    ) -> Result<Self> {
        let (owned, is_timed) = (network.loops.owned(), model.problem.clock().is_some());
        let mut carried = Self {
            borders: Borders::new(comm, (network, model), scalar)?,
            sources: Sources::new(comm, network, scalar)?,
            scalar: scalar.clone(),
            datum: 0.0,
            values: Vec::new(),
            previous: Vec::new(),
            anchors: Vec::new(),
            inertia: 0.0,
            range: [0.0; 2],
            bounds: [f64::MIN, f64::MAX],
            loads: Vec::new(),
            contacts: Vec::new(),
            is_held: Vec::new(),
            is_bypassed: Vec::new(),
            floating: Floating::default(),
            frozen: None,
            corrections: [-1.0; 2],
        };
        carried.is_bypassed = carried.bypassed_nodes(network);
        if scalar.is_heat {
            carried.datum = carried.ambient_temperature(comm, network, is_timed)?;
        }
        carried.values = comm.agree(carried.initial_values(network))?;
        carried.values.resize(network.mesh.points.len(), 0.0);
        carried.pose(comm, network, 0.0)?;
        let mut marks = vec![0.0; network.mesh.points.len()];
        for (node, mark) in marks[..owned].iter_mut().enumerate() {
            *mark = f64::from(!scalar.is_heat && network.flow_node(node).is_none());
        }
        let held = network.touches.iter().zip(&carried.contacts).filter(|own| own.1.held.is_some());
        held.for_each(|(touch, _)| marks[touch.node] = 1.0);
        gather(&mut marks)?;
        carried.is_held = marks.iter().map(|&mark| mark > 0.0).collect();
        if is_timed {
            carried.previous = carried.values[..owned].to_vec();
            carried.range = range_of(comm, carried.previous.iter().copied())?;
        } else {
            let (medium, place) = (carried.medium(network), carried.medium_place());
            let (given, loads) =
                ((&carried.contacts[..], &carried.values[..]), &mut carried.loads[place]);
            carried.floating = Floating::new(comm, (network, medium), scalar, given, loads)?;
            carried.hold(network);
            let floating = (0..owned).filter(|&node| carried.floating.mean_at(node).is_some());
            carried.range =
                range_of(comm, carried.given().chain(floating.map(|node| carried.values[node])))?;
            carried.bounds = carried.find_bounds(comm)?;
        }
        Ok(carried)
    }

    /// The place of the medium that it spreads in.
    pub fn medium_place(&self) -> usize {
        usize::from(!self.scalar.solids.is_empty())
    }

    pub fn medium<'a>(&self, network: &'a Network) -> &'a Medium {
        &network.media[self.medium_place()]
    }

    /// What is stored or decays in an owned node, less what its sources give, in one `medium`.
    #[inline(always)]
    pub fn uptake(&self, network: &Network, medium: usize, node: usize) -> f64 {
        let value = self.values[node];
        let rate = self.anchors.get(node).map_or(0.0, |anchor| self.inertia * (value - anchor))
            + self.scalar.decay * value;
        network.media[medium].capacities[node] * rate - self.loads[medium][node]
    }

    /// Collective. The temperature of the inlets, or else the initial one, the reference of the buoyancy, or the middle of those given.
    fn ambient_temperature(
        &self,
        comm: &dyn Comm,
        network: &Network,
        is_timed: bool,
    ) -> Result<f64> {
        let (scalar, domain): (_, Bounds) = (&self.scalar, network.mesh.domain(comm)?);
        let contacts = comm.agree(self.borders.contacts(network, scalar, [0.0; 2]))?;
        let is_fed = |passage: Passage| {
            let all = network
                .touches
                .iter()
                .zip(&contacts)
                .filter(move |own| self.borders.patches[own.0.patch].passage == passage);
            all.filter_map(|(touch, contact)| Some((length(touch.normal), contact.held?)))
        };
        let [low, high] = range_of(comm, is_fed(Passage::Inlet).map(|own| own.1))?;
        if low <= high {
            return Ok(low.midpoint(high));
        }
        if let Some(ambient) = scalar.ambient() {
            return Ok(ambient.at(domain.center(), 0.0).map_or(0.0, |values| values[0]));
        }
        let [low, high] = range_of(comm, is_fed(Passage::Outlet).map(|own| own.1))?;
        if low <= high {
            return Ok(low.midpoint(high));
        }
        if is_timed && scalar.levels().next().is_some() {
            return Err(scalar.unknown_start());
        }
        let [low, high] = range_of(comm, contacts.iter().flat_map(given_values))?;
        Ok(if low <= high { low.midpoint(high) } else { 0.0 })
    }

    /// The owned values at the start. A node on a solid has the mean that keeps the energy of both sides.
    fn initial_values(&self, network: &Network) -> Result<Vec<f64>> {
        let (scalar, mesh) = (&self.scalar, &network.mesh);
        let at = |formula: &haloflux_input::KeyedFormula, node: usize| {
            formula.at(mesh.points[node], 0.0).map(|own| own[0] - self.datum)
        };
        let fluid = |node: usize| match scalar.initial.is_absent()
            || !scalar.is_heat && network.flow_node(node).is_none()
        {
            true => Ok(0.0),
            false => at(&scalar.initial, node),
        };
        let mut values = (0..mesh.owned()).map(fluid).collect::<Result<Vec<_>>>()?;
        let own_start =
            |solid: Option<usize>| scalar.solids.get(solid?).filter(|own| !own.initial.is_absent());
        for (cell, solid) in
            network.cells().filter_map(|(cell, solid)| Some((cell, own_start(solid)?)))
        {
            let capacity =
                solid.capacity * super::network::simplex(&mesh.points, cell).0 / cell.len() as f64;
            for node in cell.iter().map(|&node| node as usize).filter(|&node| node < mesh.owned()) {
                values[node] += (at(&solid.initial, node)? - fluid(node)?) * capacity
                    / self.medium(network).capacities[node];
            }
        }
        Ok(values)
    }

    /// Collective. Takes up the sources and the boundaries' conditions at `time`.
    pub fn pose(&mut self, comm: &dyn Comm, network: &Network, time: f64) -> Result<()> {
        let (scalar, is_first) = (&self.scalar, self.loads.is_empty());
        if is_first || scalar.supplies().any(|own| own.vary_in_time()) {
            self.loads = comm.agree(self.sources.loads(network, scalar, time))?;
        }
        if is_first
            || scalar
                .boundaries
                .iter()
                .flat_map(|own| own.1.formulas())
                .any(|own| own.vary_in_time())
        {
            self.contacts =
                comm.agree(self.borders.contacts(network, scalar, [self.datum, time]))?;
        }
        Ok(())
    }

    /// Whether its matrix changes in time, even in a frozen flow.
    pub fn has_timed_transfer(&self) -> bool {
        let is_timed = |own: &(_, _)| matches!(&own.1, ScalarCondition::Transfer([rate, _]) if rate.vary_in_time());
        self.scalar.boundaries.iter().any(is_timed)
    }

    /// Gives the held nodes their values. Where faces differ, that is their mean by area.
    pub fn hold(&mut self, network: &Network) {
        let mut contacts = self.contacts.iter();
        for touches in network.touches.chunk_by(|one, other| one.node == other.node) {
            let held = touches
                .iter()
                .zip(&mut contacts)
                .filter_map(|(touch, own)| Some((length(touch.normal), own.held?)));
            let mean = held.reduce(|(area, mean), (more, value)| {
                (area + more, mean + (value - mean) * more / (area + more))
            });
            mean.into_iter().for_each(|(_, mean)| self.values[touches[0].node] = mean);
        }
    }

    /// Collective. Poses a time step of this `length`, which ends at `time`, and guesses its values.
    pub fn predict(
        &mut self,
        comm: &dyn Comm,
        network: &Network,
        step: u64,
        [length, time]: [f64; 2],
    ) -> Result<()> {
        self.pose(comm, network, time)?;
        let owned = &self.values[..self.previous.len()];
        self.range = range_of(comm, owned.iter().copied().chain(self.given()).chain(self.range))?;
        let trend = if step <= EULER_STEPS { 0.0 } else { 1.0 / 3.0 };
        self.inertia = if step <= EULER_STEPS { 1.0 } else { 1.5 } / length;
        self.anchors = owned
            .iter()
            .zip(&self.previous)
            .map(|(now, before)| now + trend * (now - before))
            .collect();
        self.bounds = self.find_bounds(comm)?;
        self.bound_anchors(comm, network)?;
        for (value, previous) in self.values.iter_mut().zip(&mut self.previous) {
            let guess = *value + f64::from(step > 2) * (*value - *previous);
            *previous = std::mem::replace(value, guess.clamp(self.bounds[0], self.bounds[1]));
        }
        self.hold(network);
        (self.frozen, self.corrections) = (None, [-1.0; 2]);
        Ok(())
    }

    /// The values towards which this rank's boundaries and any decay draw it.
    fn given(&self) -> impl Iterator<Item = f64> {
        self.contacts.iter().flat_map(given_values).chain((self.scalar.decay > 0.0).then_some(0.0))
    }

    /// Collective. Its range, of which a source lifts one limit.
    fn find_bounds(&self, comm: &dyn Comm) -> Result<[f64; 2]> {
        let fluxes = self.contacts.iter().filter(|own| own.rate == 0.0).map(|own| own.supply);
        let [least, most] =
            range_of(comm, fluxes.chain(self.loads[self.medium_place()].iter().copied()))?;
        Ok([
            if least < 0.0 { f64::MIN } else { self.range[0] },
            if most > 0.0 { f64::MAX } else { self.range[1] },
        ])
    }

    /// Collective. The two-step formula is a step of backward Euler from values that are extrapolated, and these overshoot behind a
    /// front. So they are cut to the `bounds`, and the nodes that are changing and have room take up what is cut off.
    fn bound_anchors(&mut self, comm: &dyn Comm, network: &Network) -> Result<()> {
        let (capacities, [low, high]) =
            (&network.media[self.medium_place()].capacities, self.bounds);
        let mut cut = ExactSum::default();
        // A held node cannot overshoot, and its boundary pays for its anchor.
        let free = self.anchors.iter_mut().zip(capacities).zip(&self.is_held).filter(|own| !own.1);
        for ((anchor, capacity), _) in free.filter(|own| !(low..=high).contains(own.0.0)) {
            cut.add((std::mem::replace(anchor, anchor.clamp(low, high)) - *anchor) * capacity);
        }
        let cut = cut.total(comm)?;
        if cut == 0.0 {
            return Ok(());
        }
        let room = |node: usize, anchor: f64| {
            let change = (self.values[node] - self.previous[node]).abs();
            f64::from(!self.is_held[node])
                * change.min(if cut > 0.0 { high - anchor } else { anchor - low })
        };
        let rooms = Vec::from_iter(
            self.anchors.iter().enumerate().map(|(node, &anchor)| room(node, anchor)),
        );
        let whole = ExactSum::from_iter(
            rooms.iter().zip(capacities).map(|(room, capacity)| room * capacity),
        )
        .total(comm)?;
        let share = cut / whole.max(cut.abs());
        self.anchors.iter_mut().zip(rooms).for_each(|(anchor, room)| *anchor += share * room);
        Ok(())
    }
}

/// The values towards which a contact draws its node.
pub(super) fn given_values(contact: &Contact) -> impl Iterator<Item = f64> + use<> {
    let ambient = (contact.rate > 0.0).then(|| contact.supply / contact.rate);
    [contact.held, contact.entering, ambient].into_iter().flatten()
}
