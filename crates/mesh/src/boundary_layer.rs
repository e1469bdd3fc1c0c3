//! The size of a boundary layer, from the laws of a flat plate (Schlichting, Boundary-Layer Theory).

/// The layer that a stream leaves on a smooth wall.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BoundaryLayer {
    reynolds: f64,
    is_turbulent: bool,
}

impl BoundaryLayer {
    /// For the Reynolds number of one unit of the mesh.
    pub fn new(reynolds: f64, is_turbulent: bool) -> Self {
        Self { reynolds, is_turbulent }
    }

    /// The friction velocity over the stream's speed, at the end of a plate of this length.
    pub fn friction(&self, length: f64) -> f64 {
        let reynolds = self.reynolds * length;
        let cf = if self.is_turbulent {
            0.027 * libm::pow(reynolds, -1.0 / 7.0)
        } else {
            0.664 / reynolds.sqrt()
        };
        (0.5 * cf).sqrt()
    }

    /// At the end of a plate of this length.
    pub fn thickness(&self, length: f64) -> f64 {
        let reynolds = self.reynolds * length;
        length
            * if self.is_turbulent {
                0.37 * libm::pow(reynolds, -0.2)
            } else {
                5.0 / reynolds.sqrt()
            }
    }

    /// The height of a first cell that resolves it on a body of this length, where the flow is
    /// faster than a plate's and the layer younger.
    pub(crate) fn first_height(&self, length: f64) -> f64 {
        let units = if self.is_turbulent { 0.5 } else { 0.2 };
        units / (self.reynolds * self.friction(length))
    }

    pub(crate) fn is_turbulent(&self) -> bool {
        self.is_turbulent
    }
}
