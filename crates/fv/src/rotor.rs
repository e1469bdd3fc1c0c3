//! The rotating frame of a problem, and the walls that turn with it.

use haloflux_core::comm::Comm;
use haloflux_core::space::{cross, length, scaled};
use haloflux_core::{Error, Result};
use haloflux_mesh::{Rotation, Subdomain};

use crate::condition::Condition;
use crate::given::{Given, Quantity};
use crate::problem::Problem;

/// A stream is along the axis if the sine between them is less.
const MOST_ASKEW: f64 = 1e-6;

impl Problem {
    /// How the frame turns in a unit of the solver's time, in which sound travels one unit of the mesh.
    pub fn rotation(&self) -> Option<Rotation> {
        let mut rotation = self.frame.as_ref()?.rotation;
        rotation.spin = scaled(rotation.spin, self.stream.mach);
        Some(rotation)
    }

    /// The velocity that the frame gives a patch at a point.
    pub fn turning_velocity(&self, patch: usize, point: [f64; 3]) -> [f64; 3] {
        let rotation = self.rotation().filter(|_| self.is_turning[patch]);
        rotation.map_or([0.0; 3], |rotation| rotation.velocity(point))
    }

    /// Whether a wall slides or turns.
    pub fn moves(&self, patch: usize) -> bool {
        self.is_turning[patch] || self.conditions[patch].slides()
    }

    /// Whether all walls turn whose forces are measured.
    pub fn has_rotor(&self) -> bool {
        let mut walls = self.is_measured.iter().zip(&self.is_turning).filter(|own| *own.0);
        self.has_body && walls.all(|own| *own.1)
    }

    /// Collective. Finds the walls that turn, once the mesh is shared out. Where no stream enters, the gas starts from rest.
    pub fn turn_walls(&mut self, comm: &dyn Comm, subdomain: &Subdomain) -> Result<()> {
        let Some(frame) = &self.frame else { return Ok(()) };
        let patches = &self.conditions[..self.metadata.patches.len()];
        let can_turn =
            |kind: &Condition| matches!(kind, Condition::NoSlip(_, None) | Condition::Slip);
        let each = |is_it: fn(&Condition) -> bool| Vec::from_iter(patches.iter().map(is_it));
        let turning =
            frame.turning_walls(comm, subdomain, [&each(can_turn), &each(Condition::is_open)])?;
        self.is_turning[..turning.len()].copy_from_slice(&turning);
        let spin = frame.rotation.spin;
        let is_askew = length(cross(spin, self.stream.direction)) > MOST_ASKEW * length(spin);
        let takes_stream =
            |kind: &Condition| matches!(kind, Condition::FarField(gas) if !gas.has_velocity());
        let far = patches.iter().position(takes_stream);
        if let Some(patch) = far.filter(|_| is_askew && !frame.zones.contains(&false)) {
            let (name, zeros) = (&self.names[patch], vec![0; self.dimensions()]);
            return Err(Error::setting(
                "fv.frame",
                format!(
                    "the free stream crosses its axis, so the flow is not steady in it: give a `region`, or for still air `boundaries.{name}.farfield.velocity = {zeros:?}`"
                ),
            ));
        }
        let has_stream =
            far.is_some() || patches.iter().any(|kind| matches!(kind, Condition::Inlet(_)));
        if !has_stream && !self.initial.has_velocity() {
            self.initial.stop();
        }
        // A rotor would heat a closed gas for ever, so it keeps the free stream's temperature, as a sliding wall does.
        if self.is_closed() && !self.has_heated_wall() {
            let usual = Given::new("fv.frame".into(), Quantity::Temperature, None, &self.stream)?;
            for (kind, _) in self.conditions.iter_mut().zip(turning).filter(|own| own.1) {
                if let Condition::NoSlip(temperature, _) = kind {
                    *temperature = Some(usual.clone());
                }
            }
        }
        Ok(())
    }
}
