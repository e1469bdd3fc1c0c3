//! What a point knows of the nearest surface of a solid.

/// In cells.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nearest {
    /// Negative inside.
    pub distance: f64,
    /// The signed distance from the surface at which the flow across the wall is half held: see [`tight_margin`].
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

    /// The share of a cell round the point that lies outside. A sheet counts as a cell thick.
    #[inline(always)]
    pub fn uncovered(&self) -> f64 {
        (self.clearance + (0.5 - tight_margin(self.thickness)) / 3.0).clamp(0.0, 1.0)
    }

    /// How hard the wall draws a value that diffuses to its own, times its distance. Each link along an axis that meets it
    /// pulls the harder, the sooner it does. Behind a sheet the value is drawn too.
    #[inline(always)]
    pub fn pull(&self) -> f64 {
        let of_link = |along: f64| {
            let beyond = along.abs() - self.distance.max(0.0);
            beyond.max(2.0 * beyond - self.thickness).max(0.0)
        };
        of_link(self.normal[0]) + of_link(self.normal[1]) + of_link(self.normal[2])
    }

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
