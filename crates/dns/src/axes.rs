//! The points along each axis, and the schemes on them.

use haloflux_core::grid::Domain;
use haloflux_io::Placement;

use crate::compact::{CompactFilter, FirstDerivative, SecondDerivative};

/// One axis of the grid. A point is the middle of its cell.
#[derive(Clone, Debug)]
pub(crate) struct GridAxis {
    pub is_periodic: bool,
    pub coordinates: Vec<f64>,
    /// The spacing at each point.
    pub widths: Vec<f64>,
    /// The edge of each point's cell, which is its weight in an integral.
    pub edges: Vec<f64>,
    /// The second derivative is that of [`Schemes::second`], and this times the first.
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

    pub fn len(&self) -> usize {
        self.widths.len()
    }
}

pub(crate) struct Schemes {
    pub first: FirstDerivative,
    pub second: SecondDerivative,
    pub filter: CompactFilter,
}

impl Schemes {
    pub fn new(axis: &GridAxis, filter_alpha: f64) -> Self {
        Self {
            first: FirstDerivative::new(axis.is_periodic, &axis.widths),
            second: SecondDerivative::new(axis.is_periodic, &axis.widths),
            filter: CompactFilter::new(axis.is_periodic, axis.len(), filter_alpha),
        }
    }
}
