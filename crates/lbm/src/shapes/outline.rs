//! A solid that can tell its distance from any point. Points are on the lattice, with the solid where it starts.

use haloflux_core::Result;
use haloflux_core::space::Bounds;

use super::body::{Body, Form, within_solid};
use super::convex::{Convex, slabs};
use super::distance_grid::DistanceGrid;
use super::facets::pieces;
use super::nearest::{Nearest, tight_margin};

/// In cells, between the points by which a surface touches others.
const POINT_SPACING: f64 = 1.5;

#[derive(Debug)]
enum Kind {
    Convex(Convex),
    Tabulated(DistanceGrid),
}

#[derive(Debug)]
pub(crate) struct Outline {
    kind: Kind,
    pub bounds: Bounds,
    /// The distance within which it acts on the flow.
    pub reach: f64,
    /// The axis across it, if it is a primitive and a sheet.
    sheet_axis: Option<usize>,
    dimensions: usize,
}

impl Outline {
    /// For the part of a `body` that lies `within` a box.
    pub fn new(body: &Body, within: Bounds) -> Result<Self> {
        let kind = match &body.form {
            Form::Convex(convex) => Kind::Convex(*convex),
            _ => {
                Kind::Tabulated(DistanceGrid::new(body, within).map_err(within_solid(body.number))?)
            }
        };
        let (dimensions, mut bounds) = (body.units.dimensions, body.bounds().intersect(&within));
        (dimensions..3).for_each(|axis| (bounds.min[axis], bounds.max[axis]) = (0.0, 0.0));
        let thinnest = if let Kind::Convex(convex) = &kind { convex.thickness() } else { 0.0 };
        let sheet_axis = if let Kind::Convex(convex) = &kind { convex.sheet_axis() } else { None };
        Ok(Self {
            kind,
            bounds,
            sheet_axis,
            reach: Nearest::REACH + tight_margin(thinnest),
            dimensions,
        })
    }

    #[inline(always)]
    pub fn nearest(&self, point: [f64; 3]) -> Nearest {
        match &self.kind {
            Kind::Convex(convex) => convex.nearest(point),
            Kind::Tabulated(grid) => grid.nearest::<false>(point),
        }
    }

    /// What the flow at a point sees of it. That differs from [`nearest`](Self::nearest) at the [rim](super::rim) of a sheet.
    #[inline(always)]
    pub fn nearest_to_flow(&self, point: [f64; 3]) -> Nearest {
        match (&self.kind, self.sheet_axis) {
            (Kind::Convex(convex), None) => convex.nearest(point),
            (Kind::Convex(convex), Some(axis)) => convex.nearest_sheet(point, axis),
            (Kind::Tabulated(grid), _) => grid.nearest::<true>(point),
        }
    }

    /// Whether it knows the distance of a far point too.
    pub fn is_exact(&self) -> bool {
        matches!(self.kind, Kind::Convex(_))
    }

    /// The centre and the radius of a ball.
    pub fn ball(&self) -> Option<([f64; 3], f64)> {
        let Kind::Convex(convex) = &self.kind else { return None };
        convex
            .ball_section()
            .and(convex.diameter())
            .map(|own| (self.bounds_of(convex).center(), 0.5 * own))
    }

    fn bounds_of(&self, convex: &Convex) -> Bounds {
        let mut bounds = convex.bounds();
        (self.dimensions..3).for_each(|axis| (bounds.min[axis], bounds.max[axis]) = (0.0, 0.0));
        bounds
    }

    /// The multiples of `direction` from `start` between which a line may come within its reach.
    #[inline]
    pub fn span(&self, start: [f64; 3], direction: [f64; 3]) -> Option<[f64; 2]> {
        match &self.kind {
            Kind::Convex(convex) => convex.grown_span(start, direction, self.reach),
            Kind::Tabulated(_) => {
                slabs(&self.bounds, 0..self.dimensions, start, direction, self.reach)
            }
        }
    }

    /// Points all over its surface, with its corners.
    pub fn points(&self) -> Vec<[f64; 3]> {
        let convex = match &self.kind {
            Kind::Convex(convex) => convex,
            Kind::Tabulated(grid) => return grid.points.clone(),
        };
        let mut points = Vec::new();
        for facet in convex.facets(POINT_SPACING) {
            pieces(
                &facet,
                (self.bounds.widened(1e-3), POINT_SPACING),
                self.dimensions,
                &mut |piece| points.extend(piece),
            );
        }
        let grain = |point: &[f64; 3]| point.map(|along| (4.0 * along).round() as i64);
        points.sort_by_key(grain);
        points.dedup_by_key(|point| grain(point));
        points
    }
}
