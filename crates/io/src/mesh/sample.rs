//! Values between the nodes of a mesh.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::reduce::{ordered, unordered};
use haloflux_core::sorting::sort_by;
use haloflux_core::space::{Bounds, cross, difference, dot};

use super::{Corners, MeshFields, Shape, Share};

/// A point this far outside a simplex, as a share of its size, is still inside.
const SLACK: f64 = 1e-9;

/// A triangle or tet within a cell, over which values vary linearly.
pub(crate) struct Simplex {
    corners: &'static [Corners],
    origin: [f64; 3],
    /// The gradient of the weight of each corner but the first.
    slopes: [[f64; 3]; 3],
    pub bounds: Bounds,
}

impl Simplex {
    pub fn all_of(share: &Share, shape: Shape, cell: &[u32]) -> impl Iterator<Item = Self> {
        shape.simplices().iter().map(move |corners| {
            let at = |nth: usize| corners[nth].mean(|corner| share.points[cell[corner] as usize]);
            let [a, b, c] = from_fn(|nth| match nth + 1 < corners.len() {
                true => difference(at(nth + 1), at(0)),
                false => [0.0, 0.0, 1.0],
            });
            let determinant = dot(a, cross(b, c));
            let slopes = [cross(b, c), cross(c, a), cross(a, b)];
            Self {
                corners,
                origin: at(0),
                slopes: slopes.map(|slope| slope.map(|along| along / determinant)),
                bounds: Bounds::of((0..corners.len()).map(at)),
            }
        })
    }

    /// How the weight of each of its own corners changes over `offset`.
    fn changes(&self, offset: [f64; 3]) -> [f64; 4] {
        let [a, b, c] = self.slopes.map(|slope| dot(slope, offset));
        [-a - b - c, a, b, c]
    }

    /// The weight of each of its own corners at `point`. None is negative inside.
    fn barycentric(&self, point: [f64; 3]) -> [f64; 4] {
        let [_, a, b, c] = self.changes(difference(point, self.origin));
        [1.0 - a - b - c, a, b, c]
    }

    /// Of so many points that go from `start` in equal steps, those inside: the number of each, and
    /// the weights of its own corners there.
    pub fn along(
        &self,
        start: [f64; 3],
        step: [f64; 3],
        count: usize,
    ) -> impl Iterator<Item = (usize, [f64; 4])> {
        let (first, changes) = (self.barycentric(start), self.changes(step));
        let (mut from, mut to) = (0.0_f64, count as f64);
        for (weight, change) in first.into_iter().zip(changes) {
            let crossing = (-SLACK - weight) / change;
            if change > 0.0 && crossing.is_finite() {
                from = from.max(crossing.ceil());
            } else if change < 0.0 && crossing.is_finite() {
                to = to.min(crossing.floor() + 1.0);
            } else if !(weight.is_finite() && weight >= -SLACK) {
                to = 0.0;
            }
        }
        (from as u32..to as u32).map(move |nth| {
            (nth as usize, from_fn(|corner| first[corner] + f64::from(nth) * changes[corner]))
        })
    }

    /// The values at its own corners, from those at the cell's. A triangle's fourth is zero.
    pub fn at_corners(&self, of_cell: &[[f64; 3]; 8]) -> [[f64; 3]; 4] {
        from_fn(|nth| {
            self.corners.get(nth).map_or([0.0; 3], |own| own.mean(|corner| of_cell[corner]))
        })
    }

    /// The weight of each corner of the cell, if `point` is inside.
    fn weights(&self, point: [f64; 3]) -> Option<[f64; 8]> {
        let (own, mut weights) = (self.barycentric(point), [0.0; 8]);
        if !own.iter().all(|&weight| weight >= -SLACK) {
            return None;
        }
        for (corners, weight) in self.corners.iter().zip(own) {
            let each = weight / f64::from(corners.0.count_ones());
            corners.iter().for_each(|corner| weights[corner] += each);
        }
        Some(weights)
    }
}

/// Points in a distributed mesh, at which fields are interpolated.
#[derive(Clone, Debug, Default)]
pub struct MeshProbes {
    count: usize,
    /// A point's number, with the nodes and weights of one of this rank's cells that holds it.
    finds: Vec<(usize, Vec<(u32, f64)>)>,
}

impl MeshProbes {
    /// Finds the cells of this rank that hold `points`.
    pub fn new(share: &Share, points: &[[f64; 3]]) -> Self {
        let mut by_x = Vec::from_iter(0..points.len());
        sort_by(&mut by_x, |&one, &other| points[one][0].total_cmp(&points[other][0]));
        let mut finds = Vec::new();
        for (shape, cell) in share.each_cell().take_while(|_| !points.is_empty()) {
            let bounds = share.bounds_of(cell);
            let bounds = bounds.widened(SLACK * bounds.longest_edge());
            let first = by_x.partition_point(|&nth| points[nth][0] < bounds.min[0]);
            let near = by_x[first..].iter().take_while(|&&nth| points[nth][0] <= bounds.max[0]);
            for &nth in near.filter(|&&nth| bounds.contains(points[nth])) {
                let weights = Simplex::all_of(share, shape, cell)
                    .find_map(|simplex| simplex.weights(points[nth]));
                finds.extend(weights.map(|all| (nth, cell.iter().copied().zip(all).collect())));
            }
        }
        Self { count: points.len(), finds }
    }

    /// Collective. The number of the first point that no cell holds.
    pub fn first_outside(&self, comm: &dyn Comm) -> Result<Option<usize>> {
        let mut is_found = vec![0; self.count];
        self.finds.iter().for_each(|find| is_found[find.0] = 1);
        comm.all_reduce(&mut is_found, IntOp::Max)?;
        Ok(is_found.iter().position(|&is_found| is_found == 0))
    }

    /// Collective. A field's components at each point, with the same bits on every rank. They are
    /// NaN outside the mesh.
    pub fn read(
        &self,
        comm: &dyn Comm,
        source: &dyn MeshFields,
        field: usize,
    ) -> Result<Vec<Vec<f64>>> {
        let components = source.fields()[field].kind.components();
        let mut words = vec![i64::MIN; self.count * components];
        for (nth, terms) in &self.finds {
            // Cells that share a point differ in rounding, and the greatest is taken.
            for (component, word) in words[nth * components..][..components].iter_mut().enumerate()
            {
                let term = |&(node, weight): &(u32, f64)| {
                    weight * source.read_node(field, node as usize)[component]
                };
                *word = ordered(terms.iter().map(term).sum()).max(*word);
            }
        }
        comm.all_reduce(&mut words, IntOp::Max)?;
        Ok(words.chunks(components).map(|at| at.iter().map(|&w| unordered(w)).collect()).collect())
    }
}
