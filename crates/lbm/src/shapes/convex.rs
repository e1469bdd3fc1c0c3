//! Boxes, balls and cylinders.

use std::array::from_fn;
use std::f64::consts::PI;
use std::ops::Range;

use haloflux_core::grid::{Axis, Index, Region};
use haloflux_core::space::{Bounds, cross, difference, dot, length, scaled, sum};
use haloflux_core::{Error, Result};
use haloflux_input::values::{positive, positive_if_given, vector};
use haloflux_input::{Cuboid, Sphere};

use super::nearest::{Nearest, tight_margin};
use super::pose::Pose;
use super::rim::{SHEET, Sheet};
use crate::config::{Cylinder, Solid};
use crate::model::Units;

/// Half the length of an endless cylinder, in cells: beyond any grid, and exact in sums.
const ENDLESS: f64 = (1_u64 << 32) as f64;
/// In cells: more than rounding can move a point.
const MARGIN: f64 = 1e-5;

/// Before it is turned: the points in a box that, along the round axes, are within `radius` of `center`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Convex {
    pub pose: Pose,
    limits: Bounds,
    center: [f64; 3],
    is_round: [bool; 3],
    radius: f64,
    dimensions: usize,
}

impl Convex {
    pub fn cuboid(cuboid: &Cuboid, solid: &Solid, units: &Units) -> Result<Self> {
        let dimensions = units.dimensions;
        let min = vector("box.min", &cuboid.min, dimensions)?;
        let max = vector("box.max", &cuboid.max, dimensions)?;
        if (0..3).any(|axis| min[axis] > max[axis]) {
            return Err(Error::setting("box.max", "must not be below `min` along any axis"));
        }
        let pose = Pose::new(solid, units, Bounds { min, max }.center())?;
        let limits = Bounds { min: pose.laid(min), max: pose.laid(max) };
        let center = limits.center();
        Ok(Self { pose, limits, center, is_round: [false; 3], radius: 0.0, dimensions })
    }

    pub fn sphere(sphere: &Sphere, solid: &Solid, units: &Units) -> Result<Self> {
        let center = vector("sphere.center", &sphere.center, units.dimensions)?;
        Self::round(solid, units, center, positive("sphere.radius", sphere.radius)?)
    }

    pub fn cylinder(cylinder: &Cylinder, solid: &Solid, units: &Units) -> Result<Self> {
        let center = vector("cylinder.center", &cylinder.center, units.dimensions)?;
        let radius = positive("cylinder.radius", cylinder.radius)?;
        let mut shape = Self::round(solid, units, center, radius)?;
        let axis = cylinder.axis.unwrap_or(Axis::Z).index();
        let length = positive_if_given("cylinder.length", cylinder.length)?;
        if axis < units.dimensions {
            let half = length.map_or(ENDLESS, |length| shape.pose.cells_in(0.5 * length));
            shape.is_round[axis] = false;
            (shape.limits.min[axis], shape.limits.max[axis]) =
                (shape.center[axis] - half, shape.center[axis] + half);
        }
        Ok(shape)
    }

    fn round(solid: &Solid, units: &Units, center: [f64; 3], radius: f64) -> Result<Self> {
        let pose = Pose::new(solid, units, center)?;
        let (center, radius) = (pose.laid(center), pose.cells_in(radius));
        let is_round = from_fn(|axis| axis < units.dimensions);
        let corner = |sign: f64| {
            from_fn(|axis| center[axis] + if is_round[axis] { sign * radius } else { 0.0 })
        };
        let limits = Bounds { min: corner(-1.0), max: corner(1.0) };
        Ok(Self { pose, limits, center, is_round, radius, dimensions: units.dimensions })
    }

    fn is_ball(&self) -> bool {
        !self.is_round[..self.dimensions].contains(&false)
    }

    pub fn is_endless(&self) -> bool {
        self.limits.edges().into_iter().any(|edge| edge > ENDLESS)
    }

    /// The diameter of a ball or an endless cylinder, which is its width from any direction.
    pub fn diameter(&self) -> Option<f64> {
        (self.is_ball() || self.is_endless()).then_some(2.0 * self.radius)
    }

    /// What a ball shows from any direction.
    pub fn ball_section(&self) -> Option<f64> {
        let radius = self.radius;
        let section = if self.dimensions == 3 { PI * radius * radius } else { 2.0 * radius };
        self.is_ball().then_some(section)
    }

    /// The least of its own edges.
    pub fn thickness(&self) -> f64 {
        self.limits.edges()[..self.dimensions].iter().copied().fold(f64::INFINITY, f64::min)
    }

    pub fn area(&self, within: Bounds) -> f64 {
        let [a, b, c] = self.limits.edges().map(|edge| edge.min(within.longest_edge()));
        let of_box =
            if self.dimensions == 3 { 2.0 * (a * b + b * c + c * a) } else { 2.0 * (a + b) };
        let round_axes = self.is_round.iter().filter(|&&is_round| is_round).count();
        of_box * [1.0, 1.0, PI / 4.0, PI / 6.0][round_axes]
    }

    /// An endless one counts as long as the box that it is `within`.
    pub fn volume(&self, within: Bounds) -> f64 {
        let edges = self
            .limits
            .edges()
            .map(|edge| if edge > ENDLESS { within.longest_edge() } else { edge });
        let round_axes = self.is_round.iter().filter(|&&is_round| is_round).count();
        edges[..self.dimensions].iter().product::<f64>()
            * [1.0, 1.0, PI / 4.0, PI / 6.0][round_axes]
    }

    /// Whether it stays in its place while it spins about a `pivot`.
    pub fn is_round_about(&self, pivot: [f64; 3], spin: [f64; 3]) -> bool {
        let spin = self.pose.unturned_vector(spin);
        let arm = difference(self.center, self.pose.unturned(pivot));
        let tilt = if self.is_ball() { 0.0 } else { length(self.round_part(spin)) };
        let is_round = self.is_ball() || self.is_round.iter().filter(|&&own| own).count() == 2;
        is_round && tilt <= 1e-4 * length(spin) && length(cross(spin, arm)) <= 1e-3 * length(spin)
    }

    /// Points round an endless cylinder, where it is nearest to another point.
    pub fn rim_points(&self, near: [f64; 3]) -> Vec<[f64; 3]> {
        let offset = difference(self.pose.unturned(near), self.center);
        let middle = sum(self.center, difference(offset, self.round_part(offset)));
        let around = Region::single([0; 3]).grow([1; 3]).indices();
        let arms = around
            .map(|own| self.round_part(own.map(|along| along as f64)))
            .filter(|&arm| arm != [0.0; 3]);
        arms.map(|arm| self.pose.turned(sum(middle, scaled(arm, self.radius / length(arm)))))
            .collect()
    }

    /// What a point knows of its surface. Of its faces, that with the least clearance has the say.
    #[inline(always)]
    pub fn nearest(&self, point: [f64; 3]) -> Nearest {
        let offset = difference(self.pose.unturned(point), self.center);
        let (mut face, mut beyond, mut faces_passed) =
            (Nearest { clearance: f64::MIN, ..Nearest::FAR }, [0.0; 3], 0);
        let mut deepest = f64::MIN;
        let mut add = |distance: f64, normal: [f64; 3], thickness: f64| {
            let clearance = distance - tight_margin(thickness);
            face = if clearance > face.clearance {
                Nearest { distance, clearance, normal, thickness }
            } else {
                face
            };
            deepest = deepest.max(distance);
            if distance > 0.0 {
                (beyond, faces_passed) = (sum(beyond, scaled(normal, distance)), faces_passed + 1);
            }
        };
        if self.radius > 0.0 {
            let (arm, size) = (self.round_part(offset), length(self.round_part(offset)));
            add(size - self.radius, scaled(arm, 1.0 / size.max(1e-9)), 2.0 * self.radius);
        }
        for axis in (0..self.dimensions).filter(|&axis| !self.is_round[axis]) {
            let edge = self.limits.max[axis] - self.limits.min[axis];
            let normal =
                from_fn(|own| if own == axis { 1.0_f64.copysign(offset[axis]) } else { 0.0 });
            add(offset[axis].abs() - 0.5 * edge, normal, edge);
        }
        let (distance, normal) = match faces_passed > 1 {
            true => (length(beyond), scaled(beyond, 1.0 / length(beyond))),
            false => (deepest, face.normal),
        };
        Nearest { distance, normal: self.pose.turned_vector(normal), ..face }
    }

    /// The axis across it, if it is a sheet: thin along that axis alone.
    pub fn sheet_axis(&self) -> Option<usize> {
        let is_thin = |axis: &usize| self.limits.max[*axis] - self.limits.min[*axis] < SHEET;
        let mut thin = (0..self.dimensions).filter(is_thin);
        thin.next().filter(|&axis| !self.is_round[axis] && thin.next().is_none())
    }

    /// What the flow at a point sees of it, if it is a sheet across this `axis`.
    #[inline(always)]
    pub fn nearest_sheet(&self, point: [f64; 3], axis: usize) -> Nearest {
        let offset = difference(self.pose.unturned(point), self.center);
        let edges = difference(self.limits.max, self.limits.min);
        let [one, other] = [1, 2].map(|next| match (axis + next) % 3 {
            own if own >= self.dimensions => f64::MIN,
            own if self.is_round[own] => length(self.round_part(offset)) - self.radius,
            own => offset[own].abs() - 0.5 * edges[own],
        });
        let corner = |one: f64, other: f64| {
            if one > 0.0 && other > 0.0 { length([one, other, 0.0]) } else { one.max(other) }
        };
        let beyond = if self.radius > 0.0 { one.max(other) } else { corner(one, other) };
        let normal = self.pose.turned_vector(from_fn(|own| f64::from(own == axis)));
        Sheet { normal, thickness: edges[axis], height: offset[axis] }
            .nearest(corner(beyond, offset[axis].abs() - 0.5 * edges[axis]), beyond)
    }

    pub fn bounds(&self) -> Bounds {
        if !self.is_ball() {
            return self.pose.turned_bounds(self.limits);
        }
        let shift = difference(self.center, self.pose.turned(self.center));
        Bounds { min: difference(self.limits.min, shift), max: difference(self.limits.max, shift) }
    }

    /// Whether a point lies in or on it.
    pub fn contains(&self, point: [f64; 3]) -> bool {
        let point = self.pose.unturned(point);
        let offset = self.round_part(difference(point, self.center));
        let is_between = |axis: usize| {
            self.is_round[axis]
                || (self.limits.min[axis]..=self.limits.max[axis]).contains(&point[axis])
        };
        (0..self.dimensions).all(is_between) && dot(offset, offset) <= self.radius * self.radius
    }

    /// The outward unit normal at a point on its surface.
    pub fn normal_at(&self, point: [f64; 3]) -> [f64; 3] {
        let point = self.pose.unturned(point);
        let offset = self.round_part(difference(point, self.center));
        let round = self
            .is_round
            .contains(&true)
            .then(|| (length(offset) - self.radius, scaled(offset, 1.0 / length(offset))));
        let flat = (0..self.dimensions).filter(|&axis| !self.is_round[axis]).flat_map(|axis| {
            let along = |sign: f64| from_fn(|own| if own == axis { sign } else { 0.0 });
            [
                (self.limits.min[axis] - point[axis], along(-1.0)),
                (point[axis] - self.limits.max[axis], along(1.0)),
            ]
        });
        let outermost = flat.chain(round).max_by(|one, other| one.0.total_cmp(&other.0));
        self.pose.turned_vector(outermost.map_or([0.0; 3], |own| own.1))
    }

    /// The shape's surface, facing outwards: the box round it, drawn in along the round axes. Those get edges of about `spacing`.
    pub fn facets(&self, spacing: f64) -> Vec<[[f64; 3]; 3]> {
        let round = (2.0 * self.radius / spacing).clamp(8.0, 2048.0) as usize;
        let mut limits = self.limits;
        (self.dimensions..3).for_each(|axis| (limits.min[axis], limits.max[axis]) = (-1.0, 1.0));
        let mut facets = Vec::new();
        for (axis, end) in (0..self.dimensions).flat_map(|axis| [(axis, 0), (axis, 1)]) {
            let tangents = [(axis + 2 - end) % 3, (axis + 1 + end) % 3];
            let counts = tangents.map(|tangent| if self.is_round[tangent] { round } else { 1 });
            let corner = |places: [usize; 2]| {
                let mut point = [limits.min, limits.max][end];
                for ((tangent, place), count) in tangents.into_iter().zip(places).zip(counts) {
                    point[tangent] =
                        limits.min[tangent] + limits.edges()[tangent] * place as f64 / count as f64;
                }
                let offset = self.round_part(difference(point, self.center));
                let reach = offset.iter().fold(0.0, |most: f64, along| most.max(along.abs()));
                self.pose.turned(difference(
                    point,
                    scaled(offset, 1.0 - reach / length(offset).max(f64::MIN_POSITIVE)),
                ))
            };
            for (a, b) in (0..counts[0]).flat_map(|a| (0..counts[1]).map(move |b| (a, b))) {
                let quad = [[a, b], [a + 1, b], [a + 1, b + 1], [a, b + 1]].map(corner);
                facets.extend([[quad[0], quad[1], quad[2]], [quad[0], quad[2], quad[3]]]);
            }
        }
        facets
    }

    fn round_part(&self, vector: [f64; 3]) -> [f64; 3] {
        from_fn(|axis| if self.is_round[axis] { vector[axis] } else { 0.0 })
    }

    /// The multiples of `direction` from `start` at which a line enters and leaves it.
    pub fn span(&self, start: [f64; 3], direction: [f64; 3]) -> Option<[f64; 2]> {
        self.grown_span(start, direction, 0.0)
    }

    /// Where a line enters and leaves the shape, once that has grown by `margin`.
    pub fn grown_span(
        &self,
        start: [f64; 3],
        direction: [f64; 3],
        margin: f64,
    ) -> Option<[f64; 2]> {
        let (start, direction) = (self.pose.unturned(start), self.pose.unturned_vector(direction));
        let flat = (0..self.dimensions).filter(|&axis| !self.is_round[axis]);
        let [mut enters, mut leaves] = slabs(&self.limits, flat, start, direction, margin)?;
        let offset = self.round_part(difference(start, self.center));
        let along = self.round_part(direction);
        let (speed, radius) = (dot(along, along), self.radius + margin);
        let nearest = if speed > 0.0 { -dot(offset, along) / speed } else { 0.0 };
        let miss: [f64; 3] = from_fn(|axis| offset[axis] + nearest * along[axis]);
        let depth = Some(radius * radius - dot(miss, miss)).filter(|&depth| depth >= 0.0)?;
        if speed > 0.0 {
            let half = (depth / speed).sqrt();
            (enters, leaves) = (enters.max(nearest - half), leaves.min(nearest + half));
        }
        (enters <= leaves).then_some([enters, leaves])
    }

    /// The cells of a row that lie within it once it has grown by `margin`, if their line meets it.
    fn cells_within(&self, row: Region, margin: f64) -> Option<Range<i64>> {
        let span = self.grown_span(self.pose.units.center_of(row.lo), [1.0, 0.0, 0.0], margin)?;
        let cell = |along: f64| row.lo[0] + along.clamp(0.0, row.len() as f64) as i64;
        Some(cell(span[0].ceil())..cell(span[1].floor() + 1.0))
    }

    /// The cells of a row from which a link may reach its surface.
    pub fn near_surface(&self, row: Region) -> impl Iterator<Item = Index> + use<> {
        /// A little more than the longest link.
        const REACH: f64 = 1.75;
        let near = self.cells_within(row, REACH).unwrap_or(0..0);
        let deep = self.cells_within(row, -REACH);
        let deep = deep.filter(|deep| self.thickness() > 2.0 * REACH && !deep.is_empty());
        let deep = deep.unwrap_or(near.end..near.end);
        (near.start..deep.start).chain(deep.end..near.end).map(move |x| [x, row.lo[1], row.lo[2]])
    }

    /// Calls `visit` with each run of cells in `region` whose centres it contains.
    pub fn cover(&self, region: Region, visit: &mut dyn FnMut(Region)) {
        let units = &self.pose.units;
        for row in region.rows() {
            let Some(mut cells) = self.cells_within(row, MARGIN) else { continue };
            let is_covered = |x: &i64| self.contains(units.center_of([*x, row.lo[1], row.lo[2]]));
            if let Some(first) = cells.find(is_covered) {
                visit(row.with_range(0, first..cells.rfind(is_covered).unwrap_or(first) + 1));
            }
        }
    }
}

/// Where a line enters and leaves a box, judged along some axes.
pub(super) fn slabs(
    bounds: &Bounds,
    axes: impl Iterator<Item = usize>,
    start: [f64; 3],
    direction: [f64; 3],
    margin: f64,
) -> Option<[f64; 2]> {
    let (mut enters, mut leaves) = (f64::NEG_INFINITY, f64::INFINITY);
    for axis in axes {
        let [low, high] =
            [bounds.min[axis] - margin - start[axis], bounds.max[axis] + margin - start[axis]];
        if direction[axis] != 0.0 {
            let [one, other] = [low / direction[axis], high / direction[axis]];
            (enters, leaves) = (enters.max(one.min(other)), leaves.min(one.max(other)));
        } else if low > 0.0 || high < 0.0 {
            return None;
        }
    }
    (enters <= leaves).then_some([enters, leaves])
}
