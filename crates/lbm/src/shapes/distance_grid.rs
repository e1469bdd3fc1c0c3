//! The distance to a surface of triangles or of voxels, from a table that is filled near it.
//!
//! Each node keeps the plane of its nearest point and the thickness behind that, so a sheet between two nodes is still seen.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::grid::{BoxSide, Domain, Index, Region};
use haloflux_core::space::{Bounds, difference, distance, dot, length, scaled, sum};
use haloflux_io::WallFacet;

use super::body::Body;
use super::facets::{Facet, nearest_on, pieces};
use super::nearest::{Nearest, tight_margin};
use super::rim::{Rim, SHEET, Sheet};
use crate::model::Units;

/// In cells. Nodes farther from the surface know only their side of it.
const BAND: f64 = 3.5;
/// The cosine below which a triangle faces away from a node's nearest one, as the far side of a sheet does.
const OPPOSED: f64 = -0.5;
const OUTSIDE: u32 = u32::MAX;
const INSIDE: u32 = u32::MAX - 1;

#[derive(Clone, Copy, Debug)]
struct Plane {
    distance: f32,
    normal: [f32; 3],
    thickness: f32,
    /// Whether its nearest point lies within a triangle, and not on an edge.
    is_over_face: bool,
    /// The place of the rim that it is near.
    rim: Option<u32>,
}

/// Its nodes are the centres of the lattice's cells.
#[derive(Debug)]
pub(crate) struct DistanceGrid {
    nodes: Region,
    units: Units,
    /// For each node the place of its plane, or its side.
    places: Vec<u32>,
    planes: Vec<Plane>,
    rims: Vec<Rim>,
    /// Points of the surface, about a cell apart.
    pub points: Vec<[f64; 3]>,
}

impl DistanceGrid {
    /// For the part of a `body` that lies `within` a box.
    pub fn new(body: &Body, within: Bounds) -> Result<Self> {
        let (units, bounds) = (body.units, body.bounds().intersect(&within).widened(BAND));
        let mut grid = Self {
            nodes: cells_in(bounds, &units),
            units,
            places: Vec::new(),
            planes: Vec::new(),
            rims: Vec::new(),
            points: Vec::new(),
        };
        let mut is_inside = vec![false; grid.nodes.len()];
        body.cover(&Domain::bounded(&[1; 3][..units.dimensions])?, grid.nodes, |run| {
            is_inside[grid.place(run.lo)..][..run.len()].fill(true)
        })?;
        grid.places = is_inside.iter().map(|&own| if own { INSIDE } else { OUTSIDE }).collect();
        let mut facets = Vec::new();
        let whole =
            if body.is_sample() { grid.staircase(&is_inside) } else { body.outward_facets(1.0) };
        whole.iter().for_each(|own| {
            pieces(own, (bounds, 2.0), units.dimensions, &mut |piece| facets.push(piece))
        });
        grid.add_planes(&facets, &is_inside);
        grid.add_thicknesses(&facets);
        grid.add_rims();
        let is_on_surface = |node: &Index| {
            grid.plane(*node).filter(|own| own.distance.abs() <= 0.87).map(|own| {
                difference(
                    units.center_of(*node),
                    scaled(own.normal.map(f64::from), own.distance.into()),
                )
            })
        };
        grid.points = grid.nodes.indices().filter_map(|node| is_on_surface(&node)).collect();
        Ok(grid)
    }

    fn place(&self, node: Index) -> usize {
        self.nodes.row_number(node) * self.nodes.shape()[0] + (node[0] - self.nodes.lo[0]) as usize
    }

    fn plane(&self, node: Index) -> Option<&Plane> {
        self.planes.get(self.places[self.place(node)] as usize)
    }

    /// The faces between the nodes that are inside and those that are not.
    fn staircase(&self, is_inside: &[bool]) -> Vec<Facet> {
        let mut facets = Vec::new();
        for node in self.nodes.indices().filter(|&node| is_inside[self.place(node)]) {
            for side in &BoxSide::ALL[..2 * self.units.dimensions] {
                let next = Region::single(node).shift(side.outwards()).lo;
                if self.nodes.contains(next) && !is_inside[self.place(next)] {
                    let (axis, middle) = (
                        side.axis().index(),
                        sum(self.units.center_of(node), scaled(side.inwards(), -0.5)),
                    );
                    let tangents = [(axis + 2 - side.end()) % 3, (axis + 1 + side.end()) % 3];
                    let quad =
                        [[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]].map(|offsets| {
                            from_fn(|own| {
                                middle[own]
                                    + tangents
                                        .iter()
                                        .position(|&along| along == own)
                                        .map_or(0.0, |nth| offsets[nth])
                            })
                        });
                    facets.extend([[quad[0], quad[1], quad[2]], [quad[0], quad[2], quad[3]]]);
                }
            }
        }
        facets
    }

    /// Calls `visit` with the place of each node near each of the `facets`, a least distance between the two, the facet's unit normal, and the node.
    fn for_each_near(
        &mut self,
        facets: &[Facet],
        mut visit: impl FnMut(&mut Self, (usize, f64), (&Facet, [f64; 3]), [f64; 3]),
    ) {
        for facet in facets {
            let (bounds, normal) =
                (Bounds::of(*facet), WallFacet::normal(*facet, self.units.dimensions));
            let (radius, normal) =
                (distance(bounds.min, bounds.center()), scaled(normal, 1.0 / length(normal)));
            for node in
                cells_in(bounds.widened(BAND - 0.5), &self.units).intersect(&self.nodes).indices()
            {
                let point = self.units.center_of(node);
                let least = distance(point, bounds.center()) - radius;
                if least < BAND {
                    visit(self, (self.place(node), least), (facet, normal), point);
                }
            }
        }
    }

    fn add_planes(&mut self, facets: &[Facet], is_inside: &[bool]) {
        self.for_each_near(facets, |grid, (place, least), (facet, normal), point| {
            let known = grid
                .planes
                .get(grid.places[place] as usize)
                .map(|own| f64::from(own.distance.abs()));
            if least >= known.unwrap_or(BAND) {
                return;
            }
            let (arm, sign) = (
                difference(point, nearest_on(facet, point)),
                if is_inside[place] { -1.0 } else { 1.0 },
            );
            if length(arm) < known.unwrap_or(BAND) {
                let is_over_face = dot(arm, normal).abs() >= 0.99 * length(arm);
                let normal =
                    if length(arm) > 1e-4 { scaled(arm, sign / length(arm)) } else { normal };
                if known.is_none() {
                    grid.places[place] = grid.planes.len() as u32;
                }
                let plane = Plane {
                    distance: (sign * length(arm)) as f32,
                    normal: normal.map(|own| own as f32),
                    thickness: 2.0 * BAND as f32,
                    is_over_face,
                    rim: None,
                };
                match grid.planes.get_mut(grid.places[place] as usize) {
                    Some(known) => *known = plane,
                    None => grid.planes.push(plane),
                }
            }
        });
    }

    fn add_thicknesses(&mut self, facets: &[Facet]) {
        self.for_each_near(facets, |grid, (place, least), (facet, normal), point| {
            let Some(plane) = grid.planes.get_mut(grid.places[place] as usize) else { return };
            let (own, near) = (plane.normal.map(f64::from), f64::from(plane.distance));
            if dot(own, normal) < OPPOSED && least - near < plane.thickness.into() {
                let arm = difference(point, nearest_on(facet, point));
                if dot(arm, own) > -1e-4 {
                    plane.thickness = plane.thickness.min((length(arm) - near).max(0.0) as f32);
                }
            }
        });
    }

    /// The sheet that a node lies over.
    fn sheet_at(&self, node: Index) -> Option<Sheet> {
        let plane =
            self.plane(node).filter(|own| own.is_over_face && f64::from(own.thickness) < SHEET)?;
        let thickness = f64::from(plane.thickness);
        Some(Sheet {
            normal: plane.normal.map(f64::from),
            thickness,
            height: f64::from(plane.distance) + 0.5 * thickness,
        })
    }

    /// A node that is beside a sheet takes it from the nearest node that is over it.
    fn rim_at(&self, node: Index) -> Option<Rim> {
        let (plane, point) = (self.plane(node)?, self.units.center_of(node));
        let around = Region::single(node).grow([2; 3]).intersect(&self.nodes).indices();
        let sheets = around.filter_map(|other| {
            let offset = difference(point, self.units.center_of(other));
            Some((dot(offset, offset), self.sheet_at(other)?.seen_from(offset)))
        });
        let (_, sheet) = sheets.min_by(|one, other| one.0.total_cmp(&other.0))?;
        // The node's nearest point may belong to something else, such as a hub.
        let foot = sheet.seen_from(scaled(plane.normal.map(f64::from), -f64::from(plane.distance)));
        if foot.height.abs() > 0.5 * sheet.thickness + 0.25 {
            return None;
        }
        Rim::find((point, self.units.dimensions), sheet, |at| {
            self.nearest::<false>(at).distance.min(BAND)
        })
    }

    fn add_rims(&mut self) {
        if self.nodes.indices().all(|node| self.sheet_at(node).is_none()) {
            return;
        }
        for node in self.nodes.indices() {
            if let Some(rim) = self.rim_at(node) {
                let place = self.places[self.place(node)] as usize;
                self.planes[place].rim = Some(self.rims.len() as u32);
                self.rims.push(rim);
            }
        }
    }

    /// Beyond the band it tells only the side. Only the flow sees [rims](super::rim).
    #[inline]
    pub fn nearest<const TO_FLOW: bool>(&self, point: [f64; 3]) -> Nearest {
        let dimensions = self.units.dimensions;
        let low: Index =
            from_fn(|axis| if axis < dimensions { (point[axis] - 0.5).floor() as i64 } else { 0 });
        let corners =
            Region { lo: low, hi: from_fn(|axis| low[axis] + 1 + i64::from(axis < dimensions)) };
        if !self.nodes.covers(&corners) || self.places[self.place(low)] == OUTSIDE {
            return Nearest::FAR;
        }
        let (mut near, mut normal, mut thickness, mut slack) = (0.0, [0.0; 3], 0.0, 0.0);
        let mut of_rims = [0.0; 3];
        for node in corners.indices() {
            let offset = difference(point, self.units.center_of(node));
            let weight: f64 = offset[..dimensions].iter().map(|along| 1.0 - along.abs()).product();
            let Some(plane) = self.plane(node) else {
                let side = if self.places[self.place(node)] == INSIDE { -1.0 } else { 1.0 };
                (near, thickness) = (near + weight * side * BAND, thickness + weight * 2.0 * BAND);
                continue;
            };
            let (own, behind) = (plane.normal.map(f64::from), f64::from(plane.thickness));
            let height = f64::from(plane.distance) + dot(own, offset);
            // Past the middle of a sheet, its far side is nearer. Only the line of the normal matters there.
            let is_past = height < -0.5 * behind;
            let distance = if is_past { -behind - height } else { height };
            near += weight * distance;
            if let Some(rim) = plane.rim.filter(|_| TO_FLOW) {
                let seen = self.rims[rim as usize].nearest(offset, distance);
                slack += weight * (seen.clearance - distance + tight_margin(seen.thickness));
                thickness += weight * seen.thickness;
                of_rims =
                    sum(of_rims, scaled(seen.normal, weight.copysign(dot(of_rims, seen.normal))));
                continue;
            }
            normal = sum(normal, scaled(own, if is_past { -weight } else { weight }));
            thickness += weight * behind;
        }
        let normal = sum(normal, scaled(of_rims, 1.0_f64.copysign(dot(normal, of_rims))));
        let normal = scaled(normal, 1.0 / length(normal).max(1e-9));
        Nearest {
            distance: near,
            clearance: near + slack - tight_margin(thickness),
            normal,
            thickness,
        }
    }
}

/// The cells that meet a box.
fn cells_in(bounds: Bounds, units: &Units) -> Region {
    let cells = Region {
        lo: bounds.min.map(|own| own.floor() as i64),
        hi: bounds.max.map(|own| own.floor() as i64 + 1),
    };
    let cells = Region { hi: from_fn(|axis| cells.hi[axis].max(cells.lo[axis])), ..cells };
    if units.dimensions == 2 { cells.with_range(2, 0..1) } else { cells }
}
