//! The volume of a body, and how it is spread.

use std::array::from_fn;
use std::f64::consts::PI;

use haloflux_core::grid::Region;
use haloflux_core::space::{Bounds, dot, scaled, sum};

use super::turn::Matrix;
use crate::shapes::{Nearest, Outline};

/// The points along each axis at which a box is sampled, in 2D and in 3D.
const SAMPLES: [usize; 2] = [384, 56];

/// For a density of 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Inertia {
    pub volume: f64,
    pub centroid: [f64; 3],
    /// About the centroid. In 2D only that about z means anything.
    pub moments: Matrix,
}

impl Inertia {
    /// Of the union of some `parts`, as far as it lies `within` a box.
    pub fn of(parts: &[Outline], within: Bounds, dimensions: usize) -> Self {
        if let [part] = parts
            && let Some((centroid, radius)) = part.ball()
        {
            let (volume, share) = match dimensions {
                2 => (PI * radius * radius, 0.5),
                _ => (4.0 / 3.0 * PI * radius.powi(3), 0.4),
            };
            let moment = share * volume * radius * radius;
            return Self {
                volume,
                centroid,
                moments: from_fn(|row| from_fn(|column| moment * f64::from(row == column))),
            };
        }
        let (mut volume, mut first, mut second) = (0.0, [0.0; 3], [[0.0; 3]; 3]);
        let (count, origin) = (SAMPLES[dimensions - 2], parts[0].bounds.center());
        for (nth, part) in parts.iter().enumerate() {
            let bounds = part.bounds.intersect(&within);
            let spacing = bounds.edges().map(|edge| edge.max(0.0) / count as f64);
            let size: f64 = spacing[..dimensions].iter().product();
            for sample in
                Region::from_shape(from_fn(|axis| if axis < dimensions { count } else { 1 }))
                    .indices()
            {
                let point = from_fn(|axis| {
                    if axis < dimensions {
                        bounds.min[axis] + (sample[axis] as f64 + 0.5) * spacing[axis]
                    } else {
                        0.0
                    }
                });
                let share = |part: &Outline| {
                    let Nearest { distance, normal, .. } = part.nearest(point);
                    (0.5 - distance / dot(normal.map(f64::abs), spacing).max(1e-12)).clamp(0.0, 1.0)
                };
                let earlier = parts[..nth]
                    .iter()
                    .filter(|other| other.bounds.contains(point))
                    .map(share)
                    .fold(0.0, f64::max);
                let (weight, arm) =
                    (size * (share(part) - earlier).max(0.0), sum(point, scaled(origin, -1.0)));
                (volume, first) = (volume + weight, sum(first, scaled(arm, weight)));
                second = from_fn(|row| sum(second[row], scaled(arm, weight * arm[row])));
            }
        }
        let mean = scaled(first, 1.0 / volume.max(f64::MIN_POSITIVE));
        let spread: Matrix = from_fn(|row| sum(second[row], scaled(mean, -volume * mean[row])));
        let trace = spread[0][0] + spread[1][1] + spread[2][2];
        let moments =
            from_fn(|row| from_fn(|column| trace * f64::from(row == column) - spread[row][column]));
        Self { volume, centroid: sum(origin, mean), moments }
    }
}
