//! Rotations, and the 3 × 3 matrices that go with them.

use haloflux_core::space::{cross, dot, length, scaled, sum};

/// By rows.
pub(super) type Matrix = [[f64; 3]; 3];

/// A unit quaternion, with its real part first.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Turn(pub [f64; 4]);

impl Turn {
    pub const NONE: Self = Self([1.0, 0.0, 0.0, 0.0]);

    /// This turn, and then one about the axis of `angles` by its length, in radians.
    pub fn then(self, angles: [f64; 3]) -> Self {
        let (half, [real, own @ ..]) = (0.5 * length(angles), self.0);
        if half == 0.0 {
            return self;
        }
        let (cos, axis) = (libm::cos(half), scaled(angles, 0.5 * libm::sin(half) / half));
        let ([x, y, z], real) = (
            sum(sum(scaled(own, cos), scaled(axis, real)), cross(axis, own)),
            cos * real - dot(axis, own),
        );
        let size = (real * real + x * x + y * y + z * z).sqrt();
        Self([real, x, y, z].map(|part| part / size))
    }

    pub fn matrix(self) -> Matrix {
        let [w, x, y, z] = self.0;
        [
            [1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y - w * z), 2.0 * (x * z + w * y)],
            [2.0 * (x * y + w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z - w * x)],
            [2.0 * (x * z - w * y), 2.0 * (y * z + w * x), 1.0 - 2.0 * (x * x + y * y)],
        ]
    }
}

#[inline(always)]
pub(super) fn applied(matrix: &Matrix, vector: [f64; 3]) -> [f64; 3] {
    matrix.map(|row| dot(row, vector))
}

/// The transposed matrix times the vector, which undoes a rotation.
#[inline(always)]
pub(super) fn undone([x, y, z]: &Matrix, vector: [f64; 3]) -> [f64; 3] {
    sum(sum(scaled(*x, vector[0]), scaled(*y, vector[1])), scaled(*z, vector[2]))
}

/// Of a symmetric matrix.
pub(super) fn inverse(&[a, b, c]: &Matrix) -> Matrix {
    [cross(b, c), cross(c, a), cross(a, b)].map(|row| scaled(row, 1.0 / dot(a, cross(b, c))))
}
