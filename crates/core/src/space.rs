//! Points, vectors and boxes in three dimensions.

use std::array::from_fn;

/// A box along the axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The low corner.
    pub min: [f64; 3],
    /// The high corner.
    pub max: [f64; 3],
}

impl Bounds {
    /// The least box that holds these points.
    pub fn of(points: impl IntoIterator<Item = [f64; 3]>) -> Self {
        let (mut min, mut max) = ([f64::INFINITY; 3], [f64::NEG_INFINITY; 3]);
        for point in points {
            for axis in 0..3 {
                (min[axis], max[axis]) = (min[axis].min(point[axis]), max[axis].max(point[axis]));
            }
        }
        Self { min, max }
    }

    /// Its length along each axis.
    pub fn edges(&self) -> [f64; 3] {
        difference(self.max, self.min)
    }

    /// Its greatest length along an axis.
    pub fn longest_edge(&self) -> f64 {
        self.edges().into_iter().fold(0.0, f64::max)
    }

    /// With this margin on every side.
    pub fn widened(&self, margin: f64) -> Self {
        Self { min: self.min.map(|low| low - margin), max: self.max.map(|high| high + margin) }
    }

    /// Whether `point` lies in it or on it.
    pub fn contains(&self, point: [f64; 3]) -> bool {
        (0..3).all(|axis| (self.min[axis]..=self.max[axis]).contains(&point[axis]))
    }

    /// Its middle.
    pub fn center(&self) -> [f64; 3] {
        from_fn(|axis| 0.5 * (self.min[axis] + self.max[axis]))
    }

    /// All eight.
    pub fn corners(&self) -> [[f64; 3]; 8] {
        from_fn(|corner| from_fn(|axis| [self.min, self.max][corner >> axis & 1][axis]))
    }

    /// What both hold. Where that is nothing, an edge is negative.
    pub fn intersect(&self, other: &Self) -> Self {
        Self {
            min: from_fn(|axis| self.min[axis].max(other.min[axis])),
            max: from_fn(|axis| self.max[axis].min(other.max[axis])),
        }
    }
}

/// `a` and `b` together.
#[inline]
pub fn sum(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
}

/// `vector` times `factor`.
#[inline]
pub fn scaled(vector: [f64; 3], factor: f64) -> [f64; 3] {
    [vector[0] * factor, vector[1] * factor, vector[2] * factor]
}

/// `a` less `b`.
#[inline]
pub fn difference(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

/// The scalar product.
#[inline]
pub fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// The vector product.
#[inline]
pub fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

/// The length of a vector.
#[inline]
pub fn length(vector: [f64; 3]) -> f64 {
    dot(vector, vector).sqrt()
}

/// How far two points are apart.
#[inline]
pub fn distance(a: [f64; 3], b: [f64; 3]) -> f64 {
    length(difference(a, b))
}
