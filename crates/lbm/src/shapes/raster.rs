//! Where the lines of the lattice cross a triangle, in exact integer arithmetic.
//!
//! So no line slips between two triangles, and no result depends on which part of the grid is asked.

use std::ops::RangeInclusive;

use haloflux_core::grid::{Index, Region};

/// Corners are rounded to 1/4096 of a cell. That is about what a file's 24 bits resolve on the
/// largest grids, so a face that is meant to pass through cell centres does.
const GRAIN_BITS: u32 = 12;
const GRAIN: i64 = 1 << GRAIN_BITS;
/// In cells. Nearer than this, products of three coordinates fit 128 bits.
pub(super) const FARTHEST: f64 = (1 << 27) as f64;

/// In grains from the centre of the cell 0.
pub(super) type Corner = [i64; 3];

/// `point` is in cells from the centre of the cell 0.
pub(super) fn corner(point: [f64; 3]) -> Corner {
    point.map(|along| (along * GRAIN as f64).round() as i64)
}

/// A line meets a triangle on its way from one cell to the next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing {
    /// The first cell whose centre is past the crossing. A centre on the triangle counts as lying a
    /// little farther along x, then y, then z.
    pub cell: Index,
    /// How far before that, from 0 to 1 link.
    pub before: f64,
    /// Whether it would still cross if it were moved in that way too. Of the triangles at an edge or
    /// a corner, that picks as many as a line nearby meets.
    pub is_counted: bool,
    /// The triangle's normal, of any length and either sign.
    pub normal: [f32; 3],
}

/// Calls `visit` with each crossing, edges included, of a line along `direction` whose `cell` is in
/// `region`. The first component of `direction` that is not zero is 1.
#[inline]
pub(super) fn crossings(
    triangle: &[Corner; 3],
    direction: Index,
    region: &Region,
    mut visit: impl FnMut(Crossing),
) {
    let main = usize::from(direction[0] == 0) + usize::from(direction[0] == 0 && direction[1] == 0);
    let others = [[1, 2], [0, 2], [0, 1]][main];
    // Seen along the lines, which then lie at whole numbers.
    let [us, vs] =
        others.map(|axis| triangle.map(|corner| corner[axis] - direction[axis] * corner[main]));
    let lines = |along: [i64; 3], axis: usize| {
        let shifts = [region.lo[main], region.hi[main] - 1].map(|layer| direction[axis] * layer);
        let first = (along[0].min(along[1]).min(along[2]) + GRAIN - 1) >> GRAIN_BITS;
        let last = along[0].max(along[1]).max(along[2]) >> GRAIN_BITS;
        first.max(region.lo[axis] - shifts[0].max(shifts[1]))
            ..=last.min(region.hi[axis] - 1 - shifts[0].min(shifts[1]))
    };
    let (columns, rows) = (lines(us, others[0]), lines(vs, others[1]));
    if columns.is_empty() || rows.is_empty() {
        return;
    }
    // Twice the area between a point and the edge opposite to a corner.
    let weight = |corner: usize, u: i64, v: i64| {
        let (from, to) = ((corner + 1) % 3, (corner + 2) % 3);
        i128::from(us[to] - us[from]) * i128::from(v - vs[from])
            - i128::from(vs[to] - vs[from]) * i128::from(u - us[from])
    };
    let sense = weight(0, us[0], vs[0]).signum();
    let owns_edge = |corner: usize| {
        let (from, to) = ((corner + 1) % 3, (corner + 2) % 3);
        let mut slopes = [0; 3];
        let [along_u, along_v] = [vs[from] - vs[to], us[to] - us[from]];
        (slopes[others[0]], slopes[others[1]]) = (along_u, along_v);
        slopes[main] = -direction[others[0]] * along_u - direction[others[1]] * along_v;
        first_sign(slopes.map(i128::from)) == sense
    };
    for row in rows.filter(|_| sense != 0) {
        for column in narrowed(columns.clone(), us, vs, row) {
            let weights =
                [0, 1, 2].map(|corner| sense * weight(corner, column * GRAIN, row * GRAIN));
            if weights.iter().any(|&weight| weight < 0) {
                continue;
            }
            let whole = weights.iter().sum::<i128>() * i128::from(GRAIN);
            let height: i128 =
                (0..3).map(|corner| weights[corner] * i128::from(triangle[corner][main])).sum();
            let mut layer = -(-height).div_euclid(whole);
            if layer * whole == height && !is_moved_past(triangle, direction) {
                layer += 1;
            }
            let mut cell = [layer as i64; 3];
            cell[others[0]] = column + direction[others[0]] * cell[main];
            cell[others[1]] = row + direction[others[1]] * cell[main];
            if region.contains(cell) {
                let is_counted = (0..3).all(|corner| weights[corner] > 0 || owns_edge(corner));
                let before = (layer * whole - height) as f64 / whole as f64;
                visit(Crossing {
                    cell,
                    before,
                    is_counted,
                    normal: normal(triangle).map(|along| along as f32),
                });
            }
        }
    }
}

/// The sign of a linear function at a point that is moved a little along x, less along y, and
/// least along z.
fn first_sign(slopes: [i128; 3]) -> i128 {
    slopes.into_iter().find(|&slope| slope != 0).map_or(0, i128::signum)
}

fn normal([a, b, c]: &[Corner; 3]) -> [i128; 3] {
    let edge = |to: &Corner, axis: usize| i128::from(to[axis % 3] - a[axis % 3]);
    [0, 1, 2]
        .map(|axis| edge(b, axis + 1) * edge(c, axis + 2) - edge(b, axis + 2) * edge(c, axis + 1))
}

/// Whether a point on a triangle, moved in that way, lies on the side that `direction` points to.
fn is_moved_past(triangle: &[Corner; 3], direction: Index) -> bool {
    let normal = normal(triangle);
    let ahead: i128 = (0..3).map(|axis| normal[axis] * i128::from(direction[axis])).sum();
    first_sign(normal) == ahead.signum()
}

/// The `columns` that a triangle may hold in one row, so that a long sliver is quick.
fn narrowed(
    columns: RangeInclusive<i64>,
    us: [i64; 3],
    vs: [i64; 3],
    row: i64,
) -> RangeInclusive<i64> {
    if columns.end() - columns.start() < 4 {
        return columns;
    }
    let (mut least, mut most, v) = (f64::INFINITY, f64::NEG_INFINITY, row * GRAIN);
    for (from, to) in [(0, 1), (1, 2), (2, 0)] {
        if vs[from] != vs[to] && (vs[from].min(vs[to])..=vs[from].max(vs[to])).contains(&v) {
            let share = (v - vs[from]) as f64 / (vs[to] - vs[from]) as f64;
            let u = (us[from] as f64 + share * (us[to] - us[from]) as f64) / GRAIN as f64;
            (least, most) = (least.min(u), most.max(u));
        }
    }
    (least.floor() as i64).max(*columns.start())..=(most.ceil() as i64).min(*columns.end())
}
