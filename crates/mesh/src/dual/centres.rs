//! The points of faces and cells at which the faces of a dual meet.

use haloflux_core::space::{cross, difference, dot, length, scaled, sum};
use haloflux_io::mesh::Corners;

use crate::Shape;

/// The aspect ratios from which a triangle begins to count as thin, and counts fully.
const THIN: [f64; 2] = [5.0, 10.0];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Centres {
    /// The means of the corners.
    #[default]
    Median,
    /// The centre of the least circle round a thin triangle, and else the mean of the corners.
    Containing,
}

impl Centres {
    /// Of the line, triangle or quad with these `corners` among `points`.
    #[inline(always)]
    pub fn of_face(self, corners: Corners, points: &[[f64; 3]; 8]) -> [f64; 3] {
        match self {
            Self::Containing if corners.0.count_ones() == 3 => containing(corners, points).0,
            _ => mean(corners, points),
        }
    }

    #[inline(always)]
    pub fn of_cell(self, shape: Shape, points: &[[f64; 3]; 8]) -> [f64; 3] {
        let total = points[..shape.corners()].iter().copied().fold([0.0; 3], sum);
        let middle = scaled(total, 1.0 / shape.corners() as f64);
        match (self, shape) {
            (Self::Containing, Shape::Triangle) => containing(Corners(0b111), points).0,
            (Self::Containing, Shape::Tet | Shape::Prism) => {
                // A flat cell's centre lies between those of its broad triangles.
                let triangles = shape.faces().iter().filter(|face| face.len() == 3);
                let (mut moment, mut weight, mut most) = ([0.0; 3], 0.0, 0.0_f64);
                for (centre, square, share) in
                    triangles.map(|face| containing(Corners::of(face), points))
                {
                    (moment, weight, most) =
                        (sum(moment, scaled(centre, square)), weight + square, most.max(share));
                }
                sum(middle, scaled(difference(scaled(moment, 1.0 / weight), middle), most))
            }
            _ => middle,
        }
    }
}

fn mean(corners: Corners, points: &[[f64; 3]; 8]) -> [f64; 3] {
    let (mut left, mut total) = (corners.0, [0.0; 3]);
    while left != 0 {
        total = sum(total, points[left.trailing_zeros() as usize]);
        left &= left - 1;
    }
    scaled(total, [0.0, 1.0, 0.5, 1.0 / 3.0, 0.25][corners.0.count_ones() as usize])
}

/// A triangle's centre, a measure of the square of its area, and how far it counts as thin.
#[inline(never)]
fn containing(corners: Corners, points: &[[f64; 3]; 8]) -> ([f64; 3], f64, f64) {
    let mut own = (0..8).filter(|nth| corners.0 >> nth & 1 == 1).map(|nth| points[nth]);
    let own = [(); 3].map(|()| own.next().unwrap_or_default());
    // Each is opposite its corner.
    let edges = [0, 1, 2].map(|nth| difference(own[(nth + 2) % 3], own[(nth + 1) % 3]));
    let (squares, area) = (edges.map(|edge| dot(edge, edge)), length(cross(edges[0], edges[1])));
    let aspect = squares.into_iter().fold(0.0, f64::max) / area;
    let (share, middle) =
        (((aspect - THIN[0]) / (THIN[1] - THIN[0])).clamp(0.0, 1.0), mean(corners, points));
    let mut weights =
        [0, 1, 2].map(|nth| -squares[nth] * dot(edges[(nth + 1) % 3], edges[(nth + 2) % 3]));
    if let Some(obtuse) = weights.iter().position(|&weight| weight < 0.0) {
        weights = [0, 1, 2].map(|nth| f64::from(nth != obtuse));
    }
    let moment = (0..3).map(|nth| scaled(own[nth], weights[nth])).fold([0.0; 3], sum);
    let centre = scaled(moment, 1.0 / weights.iter().sum::<f64>());
    (sum(middle, scaled(difference(centre, middle), share)), area * area, share)
}
