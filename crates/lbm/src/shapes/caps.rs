//! The flat parts of solids that are inlets and outlets.

use std::collections::HashMap;

use haloflux_core::grid::{BoxSide, Index, Region};
use haloflux_core::space::{Bounds, difference, dot, length, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::suggest;
use haloflux_input::values::vector;
use haloflux_io::WallFacet;

use super::body::{Body, Form, require_plain};
use super::facets::{Facet, SMOOTH, distance_to, pieces, unit_normal};
use super::raster::{Crossing, corner, crossings};
use crate::config::{LbmConfig, Opening, Side};
use crate::model::Units;

/// The cosine of the greatest angle between any triangle of a cap and the first.
const ALIKE: f64 = 0.8;
/// A cap's shadow has at least this share of its area.
const FLAT: f64 = 0.95;
/// A point on a cap may miss it by this share of its width.
const NEAR: f64 = 0.25;
/// The edges round the end of a cylinder, for each of its diameters. They give its area to 1e-4.
const ROUNDNESS: f64 = 64.0;

#[derive(Clone, Debug)]
pub(crate) struct Cap {
    pub name: String,
    /// An inlet or an outlet.
    pub side: Side,
    pub facets: Vec<Facet>,
    /// The unit normal, into the fluid.
    pub inwards: [f64; 3],
    /// Small pieces of it, as far as it lies in the domain. In 2D they are lines.
    pub pieces: Vec<Facet>,
    /// The area of those, their middle, and the box round them.
    pub area: f64,
    pub centroid: [f64; 3],
    pub bounds: Bounds,
    dimensions: usize,
}

/// The `facets` that a smooth way joins to the one with the number `seed`, and that face about as it does.
fn smooth_part(facets: &[Facet], seed: usize) -> Vec<Facet> {
    let (first, mut at_corners) = (unit_normal(&facets[seed]), HashMap::<_, Vec<usize>>::new());
    for (nth, facet) in
        facets.iter().enumerate().filter(|own| dot(unit_normal(own.1), first) > ALIKE)
    {
        facet
            .iter()
            .for_each(|corner| at_corners.entry(corner.map(f64::to_bits)).or_default().push(nth));
    }
    let (mut found, mut is_found, mut next) = (vec![facets[seed]], vec![false; facets.len()], 0);
    is_found[seed] = true;
    while let Some(facet) = found.get(next).copied() {
        for corner in facet {
            at_corners.entry(corner.map(f64::to_bits)).or_default().retain(|&other| {
                if !is_found[other]
                    && dot(unit_normal(&facets[other]), unit_normal(&facet)) > SMOOTH
                {
                    is_found[other] = true;
                    found.push(facets[other]);
                }
                !is_found[other]
            });
        }
        next += 1;
    }
    found
}

fn area(facets: &[Facet], dimensions: usize) -> f64 {
    facets.iter().map(|&facet| length(WallFacet::normal(facet, dimensions))).sum()
}

/// The number of the facet that is nearest to a `point`, after its distance.
fn nearest(facets: &[Facet], point: [f64; 3]) -> Option<(f64, usize)> {
    let proper = facets.iter().zip(0..).filter(|own| !unit_normal(own.0)[0].is_nan());
    proper.map(|(facet, nth)| (distance_to(facet, point), nth)).min_by(|a, b| a.0.total_cmp(&b.0))
}

fn facets_of(body: &Body) -> Vec<Facet> {
    body.facets(if let Form::Convex(convex) = &body.form {
        convex.thickness() / ROUNDNESS
    } else {
        0.0
    })
}

/// The smooth part of a surface round a point of the case.
fn round_point(bodies: &[Body], units: &Units, at: &[f64]) -> Result<Vec<Facet>> {
    let point = units.in_cells(vector("at", at, units.dimensions)?);
    let surfaces =
        bodies.iter().map(facets_of).filter_map(|facets| Some((nearest(&facets, point)?, facets)));
    let Some(((distance, seed), facets)) = surfaces.min_by(|a, b| a.0.0.total_cmp(&b.0.0)) else {
        return Err(Error::setting(
            "at",
            "an opening is a cap of a solid, and the case has no solid with a surface",
        ));
    };
    let part = smooth_part(&facets, seed);
    if distance <= NEAR * Bounds::of(part.as_flattened().iter().copied()).longest_edge() {
        return Ok(part);
    }
    let Bounds { min, max } = Bounds::of(facets.as_flattened().iter().copied());
    let [from, to] = [min, max].map(|corner| units.place(corner));
    Err(Error::setting(
        "at",
        format!(
            "it lies on no surface. It is in the case's coordinates, in which the nearest solid reaches from {from} to {to}"
        ),
    ))
}

/// The triangles of the solid with this `name` in a file.
fn of_name(bodies: &[Body], name: &str) -> Result<Vec<Facet>> {
    let files = bodies
        .iter()
        .filter_map(|body| if let Form::Stl(stl) = &body.form { Some((body, stl)) } else { None });
    let solids = Vec::from_iter(
        files.flat_map(|file| file.1.surface.solids.iter().map(move |solid| (file, solid))),
    );
    let Some(&((body, stl), (_, triangles))) =
        solids.iter().find(|own| own.1.0.eq_ignore_ascii_case(name))
    else {
        let hint = suggest(name, &Vec::from_iter(solids.iter().map(|own| own.1.0.as_str())));
        return Err(Error::setting(
            "at",
            format!("give this point on the cap, since no file has a solid called `{name}`{hint}"),
        ));
    };
    let mut named = Vec::from_iter(triangles.iter().map(|triangle| stl.placed(triangle)));
    named.retain(|facet| !unit_normal(facet)[0].is_nan());
    let (all, size) = (facets_of(body), |&facet: &Facet| area(&[facet], 3));
    let Some(seed) = (0..named.len()).max_by(|&a, &b| size(&named[a]).total_cmp(&size(&named[b])))
    else {
        return Ok(named);
    };
    let inwards = nearest(&all, WallFacet::center(named[seed], 3))
        .map_or([0.0; 3], |own| unit_normal(&all[own.1]));
    named
        .iter_mut()
        .filter(|facet| dot(unit_normal(facet), inwards) < 0.0)
        .for_each(|facet| facet.swap(1, 2));
    match area(&smooth_part(&named, seed), 3) > FLAT * area(&named, 3) {
        true => Ok(named),
        false => Err(Error::setting(
            "at",
            format!(
                "the solid `{name}` is not one flat cap: give each cap an opening of its own, with this point on it"
            ),
        )),
    }
}

impl Cap {
    /// The caps of a case on these `bodies`, in pieces of at most `size` within the `domain`.
    pub fn all(
        config: &LbmConfig,
        bodies: &[Body],
        units: &Units,
        (domain, size): (Bounds, f64),
    ) -> Result<Vec<Self>> {
        let cap = |(name, opening): (&String, _)| {
            Self::new(name, opening, (bodies, units), (domain, size))
                .map_err(|error| error.within(&format!("openings.{name}")))
        };
        let all = config.openings.iter().map(cap).collect::<Result<Vec<_>>>()?;
        let twice = all.iter().enumerate().find_map(|(nth, cap)| {
            Some((cap, all[..nth].iter().find(|other| other.facets.contains(&cap.facets[0]))?))
        });
        twice.map_or(Ok(()), |(cap, other)| {
            Err(Error::setting(cap.key(), format!("it is the same cap as `{}`", other.name)))
        })?;
        Ok(all)
    }

    fn new(
        name: &str,
        opening: &Opening,
        (bodies, units): (&[Body], &Units),
        (domain, size): (Bounds, f64),
    ) -> Result<Self> {
        require_plain(name)?;
        if BoxSide::ALL.iter().any(|side| side.to_string() == name) {
            return Err(Error::setting("name", "it is that of a side, which goes in `sides`"));
        }
        let side = match (&opening.inlet, &opening.outlet) {
            (Some(inlet), None) => Side::Inlet(inlet.clone()),
            (None, Some(outlet)) if outlet.normal != Some(false) => Side::Outlet(outlet.clone()),
            (None, Some(_)) => {
                return Err(Error::setting(
                    "outlet.normal",
                    "the flow always crosses a cap at right angles",
                ));
            }
            _ => {
                return Err(Error::setting(
                    "inlet",
                    "an opening has either `inlet` or `outlet`, as in `outlet.pressure = 0`",
                ));
            }
        };
        let facets = opening
            .at
            .as_ref()
            .map_or_else(|| of_name(bodies, name), |at| round_point(bodies, units, at))?;
        let (dimensions, mut parts) = (units.dimensions, Vec::new());
        let shadow = facets.iter().map(|&facet| WallFacet::normal(facet, 3)).fold([0.0; 3], sum);
        if length(shadow) <= FLAT * area(&facets, 3) {
            return Err(Error::setting(
                "at",
                "the surface round this point is no flat cap with a sharp rim",
            ));
        }
        facets.iter().for_each(|facet| {
            pieces(facet, (domain, size), dimensions, &mut |piece| parts.push(piece))
        });
        let (area, shadow) = (
            area(&parts, dimensions),
            parts.iter().map(|&piece| WallFacet::normal(piece, dimensions)).fold([0.0; 3], sum),
        );
        if parts.is_empty() {
            return Err(Error::setting(
                "at",
                "its cap lies outside the domain: widen `size`, or make the side that cuts the duct the opening",
            ));
        }
        let inwards = scaled(shadow, 1.0 / length(shadow));
        let bounds = Bounds::of(parts.as_flattened().iter().copied());
        let mut cap = Self {
            name: name.into(),
            bounds,
            side,
            facets,
            inwards,
            pieces: parts,
            area,
            centroid: [0.0; 3],
            dimensions,
        };
        cap.centroid = cap
            .samples()
            .fold([0.0; 3], |total, (point, own)| sum(total, scaled(point, own / area)));
        Ok(cap)
    }

    pub fn key(&self) -> String {
        format!("openings.{}", self.name)
    }

    /// The middle and the area of each piece.
    pub fn samples(&self) -> impl Iterator<Item = ([f64; 3], f64)> {
        self.pieces.iter().map(|&piece| {
            (WallFacet::center(piece, self.dimensions), area(&[piece], self.dimensions))
        })
    }

    /// The cells from which a link may reach it, and some that lie outside the domain.
    pub fn cells(&self) -> Region {
        let Bounds { min, max } = self.bounds.widened(2.0);
        Region {
            lo: min.map(|along| along.floor() as i64),
            hi: max.map(|along| along.ceil() as i64),
        }
    }

    /// The diameter of a disc of its area, or in 2D its width.
    pub fn diameter(&self) -> f64 {
        if self.dimensions == 3 {
            (self.area / std::f64::consts::FRAC_PI_4).sqrt()
        } else {
            self.area
        }
    }

    /// Calls `visit` with each crossing of a line along `direction` whose cell is in `region`.
    pub fn crossings(
        &self,
        units: &Units,
        direction: Index,
        region: Region,
        mut visit: impl FnMut(Crossing),
    ) {
        for facet in &self.facets {
            let snapped = facet.map(|point| corner(difference(point, units.center_of([0; 3]))));
            crossings(&snapped, direction, &region, &mut visit);
        }
    }
}
