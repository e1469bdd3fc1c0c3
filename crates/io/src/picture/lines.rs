//! Curves on one pair of axes.

/// Points in a [`Panel`](super::Panel). Those that are not finite are left out.
#[derive(Clone, Debug)]
pub struct Curve {
    pub(super) name: String,
    pub(super) stroke: Stroke,
    pub(super) points: Vec<[f64; 2]>,
    /// How many of the first points are certain.
    pub(super) certain: usize,
}

/// How a [`Curve`] is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stroke {
    /// Its points are joined.
    Line,
    /// Each has a dot.
    Dots,
    /// Each has a larger dot.
    Marks,
    /// They are joined, and each has a larger dot.
    MarkedLine,
}

impl Curve {
    /// A curve with an empty name has no entry in the legend.
    pub fn new(
        name: impl Into<String>,
        stroke: Stroke,
        points: impl IntoIterator<Item = [f64; 2]>,
    ) -> Self {
        let points = points.into_iter().collect();
        Self { name: name.into(), stroke, points, certain: usize::MAX }
    }

    /// Draws all but the first `certain` points with dashes and hollow dots.
    pub fn dashed_after(self, certain: usize) -> Self {
        Self { certain, ..self }
    }
}

#[derive(Clone, Debug)]
pub(super) struct LinePlot {
    pub labels: [String; 2],
    pub scales: [Scale; 2],
    pub curves: Vec<Curve>,
}

/// A kind of axis. A logarithmic one leaves out what is not positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scale {
    /// Linear, over the values.
    Linear,
    /// Linear, from zero.
    FromZero,
    /// Linear, with the least value on top, as for a pressure coefficient.
    Falling,
    /// Logarithmic.
    Log,
    /// Logarithmic, with ticks at powers of two, for counts.
    Doubling,
    /// Logarithmic, with ticks at powers of two, for sizes in bytes.
    Bytes,
}
