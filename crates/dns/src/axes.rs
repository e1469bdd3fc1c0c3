//! The points along each axis.

use haloflux_core::grid::Domain;
use haloflux_io::Placement;

/// One axis of the grid. A point is the middle of its cell.
#[derive(Clone, Debug)]
pub(crate) struct GridAxis {
    pub is_periodic: bool,
    pub coordinates: Vec<f64>,
    /// The spacing at each point.
    pub widths: Vec<f64>,
    /// The edge of each point's cell, which is its weight in an integral.
    pub edges: Vec<f64>,
    /// The second derivative is that of the compact scheme, and this times the first.
    pub skew: Vec<f64>,
}

impl GridAxis {
    /// An axis that the grid lacks has one point at zero, of width one.
    pub fn new(domain: &Domain, placement: &Placement, axis: usize) -> Self {
        if axis >= domain.dimensions() {
            return Self {
                is_periodic: false,
                coordinates: vec![0.0],
                widths: vec![1.0],
                edges: vec![1.0],
                skew: vec![0.0],
            };
        }
        let middles = || (0..domain.shape()[axis]).map(|point| point as f64 + 0.5);
        let slopes = || middles().map(|middle| placement.slopes(axis, middle));
        let edge = |middle: f64| match placement.stretch[axis] {
            None => placement.spacing[axis],
            Some(_) => {
                placement.coordinate(axis, middle + 0.5) - placement.coordinate(axis, middle - 0.5)
            }
        };
        Self {
            edges: middles().map(edge).collect(),
            is_periodic: domain.is_periodic(axis),
            coordinates: middles().map(|middle| placement.coordinate(axis, middle)).collect(),
            widths: slopes().map(|[width, _]| width).collect(),
            skew: slopes().map(|[width, growth]| -growth / (width * width)).collect(),
        }
    }

    /// Weighs each point by its spacing, since that is the sum which derivatives between walls keep.
    pub fn weighted_for_walls(self) -> Self {
        let scale = self.edges.iter().sum::<f64>() / self.widths.iter().sum::<f64>();
        Self { edges: self.widths.iter().map(|width| scale * width).collect(), ..self }
    }

    pub fn len(&self) -> usize {
        self.widths.len()
    }
}
