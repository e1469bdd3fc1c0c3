//! What holds for one scalar on each patch, and at each face of a node at one time.

use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::length;
use haloflux_core::{Error, Result};
use haloflux_input::KeyedFormula;
use haloflux_mesh::PatchSide;
use haloflux_run::scalars::{Scalar, ScalarCondition};

use super::network::Network;
use super::totals;
use crate::boundary::sides::Touch;
use crate::discretisation::Discretisation;

/// What the flow does at a patch.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Passage {
    None,
    /// Its velocity is given, and fluid enters.
    Inlet,
    /// It is an outlet, or fluid leaves by it at a given velocity.
    Outlet,
}

/// One scalar's view of a patch.
#[derive(Clone)]
pub(super) struct ScalarPatch {
    /// The place of the name under which it has results, unless it has none.
    pub label: Option<usize>,
    /// The place of its entry among the scalar's boundaries.
    pub entry: Option<usize>,
    pub passage: Passage,
    /// Whether fluid that enters has the ambient value. Otherwise it has that of the node.
    takes_ambient: bool,
}

/// What holds where a face meets a node. Values are counted from the datum, and flows are in those times m³/s.
#[derive(Clone, Copy, Default)]
pub(super) struct Contact {
    /// The value, if it is this face that holds the node to one.
    pub held: Option<f64>,
    /// What diffuses in is `supply` − `rate` × the node's value.
    pub supply: f64,
    pub rate: f64,
    /// The value of fluid that enters, unless it is the node's own.
    pub entering: Option<f64>,
}

pub(super) struct Borders {
    pub patches: Vec<ScalarPatch>,
    /// The names of the boundaries that have results, rising.
    pub names: Vec<String>,
    /// The area of each entry's faces.
    areas: Vec<f64>,
    /// The value of fluid that enters where the case gives none.
    ambient: KeyedFormula,
}

impl Borders {
    /// Collective.
    pub fn new<const N: usize>(
        comm: &dyn Comm,
        (network, model): (&Network, &Discretisation<N>),
        scalar: &Scalar,
    ) -> Result<Self> {
        let (problem, all) = (&model.problem, &network.mesh.metadata.patches);
        let passage = |own: usize| match &problem.conditions[own] {
            _ if !model.border.is_open[own] => Passage::None,
            kind if !kind.is_outlet() && model.border.inputs.fluxes[own].lets_in() => {
                Passage::Inlet
            }
            kind if kind.is_inlet() && model.border.inputs.fluxes[own].outflow <= 0.0 => {
                Passage::Inlet
            }
            _ => Passage::Outlet,
        };
        let inlets = problem.count_by_region(|own| passage(own) == Passage::Inlet);
        let openings = Vec::from_iter(
            (0..problem.names.len())
                .filter(|&own| model.border.is_open[own])
                .map(|own| &problem.names[own]),
        );
        let (mut patches, mut labels) = (Vec::new(), Vec::new());
        for (patch, &own) in all.iter().zip(&network.patches) {
            // An opening's name may also cover the end of a solid beside it, which is no part of it.
            let is_left_out = own.is_none()
                && (!scalar.is_heat || patch.names.iter().any(|name| openings.contains(&name)));
            let entry = scalar.condition_of(&patch.names)?.filter(|_| !is_left_out);
            if let Some(entry) =
                entry.filter(|_| scalar.is_heat && patch.side == PatchSide::Between)
            {
                let problem = "it is a solid that conducts, so its surface takes no condition: give the solid a `power`";
                return Err(Error::setting(scalar.key_of(entry), problem));
            }
            let name = entry
                .map(|entry| &scalar.boundaries[entry].0)
                .or(own.map(|own| &problem.names[own]));
            labels.push((!is_left_out).then(|| name.unwrap_or(&patch.names[0])));
            let passage = own.map_or(Passage::None, passage);
            let takes_ambient = passage == Passage::Inlet
                || passage == Passage::Outlet && inlets[patch.region] == 0;
            patches.push(ScalarPatch { label: None, entry, passage, takes_ambient });
        }
        let mut names = Vec::from_iter(labels.iter().flatten().map(|&name| name.clone()));
        haloflux_core::sorting::sort_by(&mut names, Ord::cmp);
        names.dedup();
        let mut areas = vec![ExactSum::default(); scalar.boundaries.len()];
        for touch in &network.touches {
            patches[touch.patch]
                .entry
                .iter()
                .for_each(|&entry| areas[entry].add(length(touch.normal)));
        }
        let areas = totals(comm, areas)?;
        if let Some(entry) = areas.iter().position(|&area| area == 0.0) {
            return Err(Error::setting(scalar.key_of(entry), "it does not touch the fluid"));
        }
        for (patch, label) in patches.iter_mut().zip(labels) {
            patch.label = label.and_then(|name| names.binary_search(name).ok());
        }
        let mut borders = Self {
            patches,
            names,
            areas,
            ambient: KeyedFormula::scalar(&scalar.key, &Some(0.0.into())),
        };
        if scalar.is_heat { borders.choose_ambient(scalar).map(|()| borders) } else { Ok(borders) }
    }

    /// Fluid that enters is as warm as at the start, or else at the reference of the buoyancy. If the case gives no temperature
    /// at all, it has 0, and temperatures are rises.
    fn choose_ambient(&mut self, heat: &Scalar) -> Result<()> {
        if let Some(ambient) = heat.ambient() {
            self.ambient = ambient;
        } else if heat.levels().next().is_some() {
            let is_given = Vec::from_iter(
                self.patches.iter().map(|patch| self.value_of(heat, patch).is_some()),
            );
            let is_fed = self
                .patches
                .iter()
                .zip(&is_given)
                .any(|(patch, &is)| is && patch.passage != Passage::None);
            for (patch, _) in self.patches.iter_mut().zip(is_given).filter(|own| !own.1) {
                if patch.takes_ambient && (patch.passage == Passage::Inlet || !is_fed) {
                    return Err(heat.unknown_inflow(&self.names[patch.label.unwrap_or(0)]));
                }
                patch.takes_ambient = false;
            }
        }
        Ok(())
    }

    /// The formula of the value to which a patch is held.
    pub fn value_of<'a>(
        &self,
        scalar: &'a Scalar,
        patch: &ScalarPatch,
    ) -> Option<&'a KeyedFormula> {
        match &scalar.boundaries[patch.entry?].1 {
            ScalarCondition::Value(formula) => Some(formula),
            _ => None,
        }
    }

    /// What holds at each of the network's touches at `time`.
    pub fn contacts(
        &self,
        network: &Network,
        scalar: &Scalar,
        [datum, time]: [f64; 2],
    ) -> Result<Vec<Contact>> {
        let contact = |touch: &Touch| {
            let (patch, area) = (&self.patches[touch.patch], length(touch.normal));
            let (point, middle) = (
                network.mesh.points[touch.node],
                network.middle(network.mesh.faces[touch.face].corners()),
            );
            let mut contact = Contact::default();
            match patch.entry.map(|entry| (&scalar.boundaries[entry].1, self.areas[entry])) {
                None => {}
                Some((ScalarCondition::Value(value), _)) => {
                    contact.held = Some(value.at(point, time)?[0] - datum)
                }
                Some((ScalarCondition::Flux(flux), _)) => {
                    contact.supply = flux.at(middle, time)?[0] * area / scalar.capacity
                }
                Some((ScalarCondition::Flow(flow), whole)) => {
                    contact.supply = flow.at(middle, time)?[0] * area / (whole * scalar.capacity)
                }
                Some((ScalarCondition::Transfer([coefficient, ambient]), _)) => {
                    contact.rate = haloflux_input::values::at_least(
                        &coefficient.key,
                        coefficient.at(middle, time)?[0],
                        0.0,
                    )? * area
                        / scalar.capacity;
                    contact.supply = contact.rate * (ambient.at(point, time)?[0] - datum);
                }
            }
            contact.entering = match contact.held {
                None if patch.takes_ambient => Some(self.ambient.at(point, 0.0)?[0] - datum),
                held => held.filter(|_| patch.passage != Passage::None),
            };
            Ok(contact)
        };
        let mut contacts = network.touches.iter().map(contact).collect::<Result<Vec<_>>>()?;
        let mut rest = &mut contacts[..];
        for touches in network.touches.chunk_by(|one, other| one.node == other.node) {
            let own = rest.split_off_mut(..touches.len()).unwrap_or_default();
            // A solid conducts so well that one held node on it would drain it. So only its own faces hold its nodes.
            let is_on_solid = scalar.is_heat
                && touches.iter().any(|touch| network.side(touch) != PatchSide::Fluid);
            let precedence = |(touch, contact): (&Touch, &Contact)| match (
                network.side(touch),
                self.patches[touch.patch].passage,
            ) {
                _ if contact.held.is_none() => 0,
                (PatchSide::Solid, _) => 1,
                _ if is_on_solid => 0,
                (_, Passage::None) => 1,
                _ => 2,
            };
            let most = touches.iter().zip(&*own).map(precedence).max().unwrap_or(0);
            let is_pinned = is_on_solid && most > 0;
            for (touch, contact) in touches.iter().zip(own) {
                if precedence((touch, contact)) < most.max(1) && !is_pinned {
                    contact.held = None;
                }
            }
        }
        Ok(contacts)
    }
}
