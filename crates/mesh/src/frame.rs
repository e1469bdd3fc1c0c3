//! A frame that rotates with a fan or a stirrer, over the whole mesh or a region of it.

use std::collections::HashSet;

use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::phrases::{point, short};
use haloflux_input::values::{vector, vector_if_given};
use serde::Deserialize;

use crate::cells::Face;
use crate::metadata::MeshMetadata;
use crate::motion::Motion;
use crate::subdomain::Subdomain;

/// A surface is round about the axis if the frame crosses it with less than this share of its speed. Coarse flat faces leave that much.
const MOST_CROSSING: f64 = 0.03;
/// The share by which the axis of a period may be off, since a mesh file rounds it.
const MOST_MISMATCH: f64 = 1e-4;

/// Where the flow is steady as seen from a rotor. All velocities that a case gives or gets are still those of the room.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Frame {
    /// In radians for each unit of time. In 2D, one entry.
    pub spin: Vec<f64>,
    /// A point on its axis. Default: the origin.
    pub pivot: Option<Vec<f64>>,
    /// The region of the mesh that rotates, which is round about the axis. Default: the whole mesh.
    pub region: Option<String>,
    /// The walls that turn with it. Default: all that lie within it.
    pub walls: Option<Vec<String>>,
}

/// A rigid rotation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rotation {
    /// In radians for each unit of time.
    pub spin: [f64; 3],
    /// A point on its axis.
    pub pivot: [f64; 3],
}

/// A [`Frame`] that has been checked against its mesh.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RotatingFrame {
    /// How it turns.
    pub rotation: Rotation,
    /// For each zone, whether it rotates.
    pub zones: Vec<bool>,
    /// For each patch, whether the case lists it as a wall that turns, if it lists any.
    listed: Option<Vec<bool>>,
    region: Option<String>,
    key: String,
}

impl Rotation {
    /// The velocity at a point.
    #[inline]
    pub fn velocity(&self, point: [f64; 3]) -> [f64; 3] {
        cross(self.spin, difference(point, self.pivot))
    }

    /// Whether its velocities are the same in the next `period` of a mesh.
    fn repeats(&self, period: &Motion) -> bool {
        let (next, rate) = (period.moved(self.pivot), length(self.spin));
        let reach = length(next) + length(self.pivot) + length(period.moved([0.0; 3]));
        length(difference(period.turned(self.spin), self.spin)) <= MOST_MISMATCH * rate
            && length(self.velocity(next)) <= MOST_MISMATCH * rate * (reach + 1.0)
    }

    /// The work that a body which turns so does on the fluid in a second, under this `force`, and this `torque` about a `center`.
    pub fn power(&self, force: [f64; 3], torque: [f64; 3], center: [f64; 3]) -> f64 {
        0.0 - dot(self.spin, torque) - dot(self.velocity(center), force)
    }
}

impl Frame {
    /// The whole mesh, with this `spin` about the origin.
    pub fn new(spin: &[f64]) -> Self {
        Self { spin: spin.to_vec(), ..Self::default() }
    }

    /// Checks it against a mesh. The case gives it under `key`.
    pub fn on(&self, metadata: &MeshMetadata, key: &str) -> Result<RotatingFrame> {
        let (dimensions, own) = (metadata.size.dimensions, |name: &str| format!("{key}.{name}"));
        let spin = match (dimensions, &self.spin[..]) {
            (2, &[about_z]) => vector(&own("spin"), &[0.0, 0.0, about_z], 3)?,
            (2, _) => return Err(Error::setting(own("spin"), "in 2D give one entry, as in [2]")),
            (_, spin) => vector(&own("spin"), spin, 3)?,
        };
        let pivot = vector_if_given(&own("pivot"), &self.pivot, dimensions)?.unwrap_or_default();
        let zones = self.region.as_ref().map(|name| metadata.select_zones(name, &own("region")));
        let rotation = Rotation { spin, pivot };
        if zones.is_none() && !metadata.periods.iter().all(|period| rotation.repeats(period)) {
            let problem = "the mesh must repeat along its axis or round it: check the `spin` and the `pivot`, or give a `region`";
            return Err(Error::setting(key, problem));
        }
        Ok(RotatingFrame {
            rotation,
            zones: zones.transpose()?.unwrap_or(vec![true; metadata.zones.len().max(1)]),
            listed: self
                .walls
                .as_ref()
                .map(|names| metadata.select(names, &own("walls")))
                .transpose()?,
            region: self.region.clone(),
            key: key.into(),
        })
    }
}

impl RotatingFrame {
    /// The words by which a run tells of it, and a checkpoint knows it.
    pub fn words(&self, dimensions: usize) -> String {
        let Rotation { spin, pivot } = self.rotation;
        let spin = if dimensions == 2 { format!("{:?}", spin[2]) } else { format!("{spin:?}") };
        let region = self.region.as_deref().unwrap_or("the whole mesh");
        format!("{region} turns at {spin} about {:?}", &pivot[..dimensions])
    }

    /// The area of a face, and the frame's flow through it and along it.
    fn sweep(&self, subdomain: &Subdomain, face: &Face) -> [f64; 3] {
        let corners = face.corners().iter().map(|&node| subdomain.points[node as usize]);
        let velocity = self
            .rotation
            .velocity(scaled(corners.fold([0.0; 3], sum), 1.0 / face.corners().len() as f64));
        let normal = subdomain.normal(face);
        [length(normal), dot(velocity, normal).abs(), length(velocity) * length(normal)]
    }

    /// Collective. For each patch, whether it turns with the frame, which one that `can_turn` may. Fails where the flow could not be steady:
    /// if the region's rim is not round about the axis, or a patch that moves against its cells is not, unless it `is_open`.
    pub fn turning_walls(
        &self,
        comm: &dyn Comm,
        subdomain: &Subdomain,
        [can_turn, is_open]: [&[bool]; 2],
    ) -> Result<Vec<bool>> {
        let sides = |is_turning: bool| {
            let cells = subdomain
                .cells
                .iter()
                .enumerate()
                .filter(move |cell| self.zones[subdomain.zone(cell.0)] == is_turning);
            cells.flat_map(|(_, (shape, cell))| {
                shape
                    .faces()
                    .iter()
                    .map(move |side| Face::new(side.iter().map(|&nth| cell[nth]), 0))
            })
        };
        let mut is_outer = vec![false; subdomain.points.len()];
        sides(false).for_each(|face| {
            face.corners().iter().for_each(|&node| is_outer[node as usize] = true)
        });
        let mut is_inner = vec![false; subdomain.points.len()];
        sides(true).for_each(|face| {
            face.corners().iter().for_each(|&node| is_inner[node as usize] = true)
        });
        // Only a face with all its corners on both kinds of cell needs to be looked up.
        let all_in =
            |face: &Face, flags: &[bool]| face.corners().iter().all(|&node| flags[node as usize]);
        let shared = HashSet::<_>::from_iter(
            sides(true).filter(|face| all_in(face, &is_outer)).map(|face| face.key()),
        );
        let mut rim = <[ExactSum; 2]>::default();
        for face in
            sides(false).filter(|face| all_in(face, &is_inner) && shared.contains(&face.key()))
        {
            let first = face.corners().iter().min_by_key(|&&node| subdomain.ids[node as usize]);
            if first.is_some_and(|&node| (node as usize) < subdomain.owned()) {
                rim.iter_mut()
                    .zip(&self.sweep(subdomain, &face)[1..])
                    .for_each(|(sum, &term)| sum.add(term));
            }
        }
        let axis = point(&self.rotation.pivot[..subdomain.metadata.size.dimensions]);
        let [across, along] = ExactSum::totals(rim, comm)?;
        if across > MOST_CROSSING * along {
            let problem = format!(
                "its rim must be round about the axis through {axis}, but the frame crosses it with {} of its speed: check the `pivot`",
                short(across / along)
            );
            return Err(Error::setting(format!("{}.region", self.key), problem));
        }
        let sums = subdomain.sum_by_patch(comm, |face| {
            let is_turning = all_in(face, &is_inner)
                && (!all_in(face, &is_outer) || shared.contains(&face.key()));
            let ([a, b, c], inner) = (self.sweep(subdomain, face), f64::from(is_turning));
            [
                a * (1.0 - inner),
                b * (1.0 - inner),
                c * (1.0 - inner),
                a * inner,
                b * inner,
                c * inner,
            ]
        })?;
        let turns = |(nth, sums): (usize, &[f64; 6])| {
            let (name, key) =
                (&subdomain.metadata.patches[nth].names[0], format!("{}.walls", self.key));
            let is_turning = match self.listed.as_ref().map(|all| all[nth]) {
                Some(true) if !can_turn[nth] => {
                    return Err(Error::setting(key, format!("`{name}` is no wall")));
                }
                Some(is_listed) => is_listed,
                None if can_turn[nth] && sums[0] > 0.0 && sums[3] > 0.0 => {
                    return Err(Error::setting(
                        key,
                        format!(
                            "`{name}` lies only partly in the region, so list the walls that turn"
                        ),
                    ));
                }
                None => can_turn[nth] && sums[3] > 0.0,
            };
            let [_, across, along] =
                if is_turning { [sums[0], sums[1], sums[2]] } else { [sums[3], sums[4], sums[5]] };
            let problem = match is_turning {
                _ if is_open[nth] || across <= MOST_CROSSING * along => return Ok(is_turning),
                true => format!(
                    "`{name}` turns outside the region, where it is not round about the axis through {axis}: widen the region"
                ),
                false => format!(
                    "`{name}` is at rest in the frame's cells, but is not round about the axis through {axis}: check the `pivot`, or give a `region` that leaves it out"
                ),
            };
            Err(Error::setting(&self.key, problem))
        };
        sums.iter().enumerate().map(turns).collect()
    }
}
