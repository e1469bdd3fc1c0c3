//! What a point knows of the nearest surface of a solid.

/// In cells.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nearest {
    /// Negative inside.
    pub distance: f64,
    /// The same, from the surface at which the flow across the wall is half held: see [`tight_margin`].
    pub clearance: f64,
    /// Outwards. Its length is 1, or 0 far from any surface.
    pub normal: [f64; 3],
    /// Of the solid behind that surface.
    pub thickness: f64,
}

impl Nearest {
    /// The clearance within which a solid acts on the flow.
    pub const REACH: f64 = 1.5;
    pub const FAR: Self =
        Self { distance: f64::MAX, clearance: f64::MAX, normal: [0.0; 3], thickness: 0.0 };

    /// For the union of two solids.
    #[inline(always)]
    pub fn or(self, other: Self) -> Self {
        let distance = self.distance.min(other.distance);
        Self { distance, ..if other.clearance < self.clearance { other } else { self } }
    }
}

/// How far from its surface a solid of this `thickness` holds the flow across it. However thin it is, every line through it then has a cell that it holds.
#[inline(always)]
pub(super) fn tight_margin(thickness: f64) -> f64 {
    (0.5 - 0.5 * thickness).max(-0.25)
}
