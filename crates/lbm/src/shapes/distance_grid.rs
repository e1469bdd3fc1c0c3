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
}

/// Its nodes are the centres of the lattice's cells.
#[derive(Debug)]
pub(crate) struct DistanceGrid {
    nodes: Region,
    units: Units,
    /// For each node the place of its plane, or its side.
    places: Vec<u32>,
    planes: Vec<Plane>,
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
                let normal =
                    if length(arm) > 1e-4 { scaled(arm, sign / length(arm)) } else { normal };
                if known.is_none() {
                    grid.places[place] = grid.planes.len() as u32;
                }
                let plane = Plane {
                    distance: (sign * length(arm)) as f32,
                    normal: normal.map(|own| own as f32),
                    thickness: 2.0 * BAND as f32,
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

    /// Beyond the band it tells only the side.
    #[inline]
    pub fn nearest(&self, point: [f64; 3]) -> Nearest {
        let dimensions = self.units.dimensions;
        let low: Index =
            from_fn(|axis| if axis < dimensions { (point[axis] - 0.5).floor() as i64 } else { 0 });
        let corners =
            Region { lo: low, hi: from_fn(|axis| low[axis] + 1 + i64::from(axis < dimensions)) };
        if !self.nodes.covers(&corners) || self.places[self.place(low)] == OUTSIDE {
            return Nearest::FAR;
        }
        let (mut near, mut normal, mut thickness) = (0.0, [0.0; 3], 0.0);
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
            near += weight * if is_past { -behind - height } else { height };
            normal = sum(normal, scaled(own, if is_past { -weight } else { weight }));
            thickness += weight * behind;
        }
        let normal = scaled(normal, 1.0 / length(normal).max(1e-9));
        Nearest { distance: near, clearance: near - tight_margin(thickness), normal, thickness }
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
