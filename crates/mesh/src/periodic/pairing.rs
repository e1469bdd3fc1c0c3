//! Which periodic boundary goes with which, and by what motion.

use std::f64::consts::TAU;

use haloflux_core::comm::Comm;
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_io::mesh::Corners;

use super::matching::Pair;
use super::request::PeriodicRequest;
use crate::Motion;
use crate::metadata::distinct;
use crate::subdomain::Subdomain;

/// Areas and directions that differ by less are alike, and an angle that near a whole share of a turn is one.
const ALIKE: f64 = 1e-4;

/// The patches of one side.
type Side = Vec<usize>;

struct Pairing<'a> {
    comm: &'a dyn Comm,
    mesh: &'a Subdomain,
    request: &'a PeriodicRequest,
    /// For each patch: its count of faces, its area, its moment and its normal.
    sums: Vec<[f64; 8]>,
    is_left: Vec<bool>,
    pairs: Vec<Pair>,
    /// Why the last two sides that were tried do not match.
    mismatch: String,
}

/// Collective. Pairs all patches that are to be joined: as the case says, then as the file says, and then by their shapes.
pub(super) fn pairs(
    comm: &dyn Comm,
    mesh: &Subdomain,
    request: &PeriodicRequest,
    is_joined: &[bool],
) -> Result<Vec<Pair>> {
    let sums = mesh.sum_by_patch(comm, |face| {
        let (normal, corners) = (mesh.normal(face), face.corners());
        let middle =
            Corners((1 << corners.len()) - 1).mean(|nth| mesh.points[corners[nth] as usize]);
        let [x, y, z] = scaled(middle, length(normal));
        [1.0, length(normal), x, y, z, normal[0], normal[1], normal[2]]
    })?;
    let mut pairing = Pairing {
        comm,
        mesh,
        request,
        sums,
        is_left: is_joined.to_vec(),
        pairs: Vec::new(),
        mismatch: String::new(),
    };
    let patches = &mesh.metadata.patches;
    for (name, partner) in
        request.partners.iter().filter_map(|(name, partner)| Some((name, partner.as_ref()?)))
    {
        let sides =
            [name, partner].map(|name| pairing.left(&|patch| patches[patch].names.contains(name)));
        if name != partner
            && !sides[0].is_empty()
            && !pairing.try_shapes(&sides, false)?
            && !pairing.try_shapes(&sides, true)?
        {
            return Err(pairing.refusal(&sides[0], &format!("it does not match `{partner}`")));
        }
    }
    for (link, motion) in (0..).zip(&mesh.metadata.links) {
        let sides =
            [0, 1].map(|side| pairing.left(&|patch| patches[patch].link == Some(2 * link + side)));
        if !(sides.iter().any(Vec::is_empty)
            || motion.map_or(Ok(false), |motion| pairing.try_motion(&sides, motion))?
            || pairing.try_shapes(&sides, false)?)
        {
            pairing.try_shapes(&sides, true)?;
        }
    }
    let name_of = |patch: usize| request.names_of(&patches[patch])[0];
    let named = Vec::from_iter(
        distinct(pairing.left(&|_| true).into_iter().map(name_of))
            .into_iter()
            .map(|name| pairing.left(&|patch| name_of(patch) == name)),
    );
    // One name may cover both sides.
    let single = Vec::from_iter(named.iter().flatten().map(|&patch| vec![patch]));
    for (sides, turns) in [(&named, false), (&single, false), (&named, true), (&single, true)] {
        for (nth, one) in sides.iter().enumerate() {
            for other in &sides[nth + 1..] {
                if one.iter().chain(other).all(|&patch| pairing.is_left[patch]) {
                    pairing.try_shapes(&[one.clone(), other.clone()], turns)?;
                }
            }
        }
    }
    match pairing.left(&|_| true) {
        left if left.is_empty() => Ok(pairing.pairs),
        left => Err(pairing.refusal(&left, "no other periodic boundary matches it")),
    }
}

impl Pairing<'_> {
    fn left(&self, is_chosen: &dyn Fn(usize) -> bool) -> Side {
        (0..self.is_left.len()).filter(|&patch| self.is_left[patch] && is_chosen(patch)).collect()
    }

    fn refusal(&self, side: &Side, problem: &str) -> Error {
        let name = self.request.names_of(&self.mesh.metadata.patches[side[0]])[0];
        let remedy = "make both sides `periodic`, and give them the same mesh, as Gmsh's `Periodic` does. Sides that touch need different names";
        Error::setting(
            format!("boundaries.{name}"),
            format!("{problem} by a translation or a rotation{}\nremedy: {remedy}", self.mismatch),
        )
    }

    /// Collective.
    fn try_motion(&mut self, sides: &[Side; 2], motion: Motion) -> Result<bool> {
        match Pair::matched(self.comm, self.mesh, sides.clone(), motion)? {
            Ok(pair) => {
                sides.iter().flatten().for_each(|&patch| self.is_left[patch] = false);
                self.mismatch.clear();
                self.pairs.push(pair);
                Ok(true)
            }
            Err(problem) => {
                self.mismatch = format!(": {problem}");
                Ok(false)
            }
        }
    }

    /// Collective. Tries the translation, or the rotations, that would take one side's centre and mean normal to the other's.
    fn try_shapes(&mut self, sides: &[Side; 2], turns: bool) -> Result<bool> {
        let totals = |side: &Side| {
            std::array::from_fn::<f64, 8, _>(|nth| {
                side.iter().map(|&patch| self.sums[patch][nth]).sum()
            })
        };
        let [one, other] = [totals(&sides[0]), totals(&sides[1])];
        if one[0] != other[0] {
            self.mismatch = format!(": one has {} faces, and the other {}", one[0], other[0]);
            return Ok(false);
        }
        let [[from, outwards], [to, beyond]] = [one, other]
            .map(|own| [2, 5].map(|first| [0, 1, 2].map(|axis| own[first + axis] / own[1])));
        let (way, twist) = (difference(to, from), sum(outwards, beyond));
        if !turns {
            return Ok(length(twist) < ALIKE
                && self.try_motion(sides, Motion::translation(snapped(way, 1e-12)))?);
        }
        // Both the way and the change of the normal lie across the axis.
        let axes = [
            [0.0, 0.0, 1.0],
            [1.0, 0.0, 0.0],
            [0.0, 1.0, 0.0],
            scaled(cross(twist, way), 1.0 / length(cross(twist, way))),
        ];
        for axis in axes.into_iter().filter(|&axis| {
            length(twist) >= ALIKE
                && dot(axis, way).abs() < ALIKE * length(way)
                && dot(axis, twist).abs() < ALIKE
        }) {
            let [start, end] = [outwards, scaled(beyond, -1.0)].map(|normal| cross(axis, normal));
            let angle = libm::atan2(dot(axis, cross(start, end)), dot(start, end));
            let whole = TAU / (TAU / angle).round();
            let rotation = Motion::about(
                axis,
                if (whole - angle).abs() < ALIKE * angle.abs() { whole } else { angle },
            );
            let shift = difference(to, rotation.turned(from));
            if self.try_motion(
                sides,
                Motion { shift: difference(shift, scaled(axis, dot(shift, axis))), ..rotation },
            )? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Without the components that are below a `share` of its length.
fn snapped(vector: [f64; 3], share: f64) -> [f64; 3] {
    vector.map(|along| if along.abs() < share * length(vector) { 0.0 } else { along })
}
