//! Values on a rectangle, to be shown in colours.

use std::ops::Range;

use haloflux_core::grid::Axis;

// Sizes in pixels.
const WIDEST_MAP: f64 = 960.0;
const TALLEST_MAP: f64 = 640.0;
/// A thinner map is stretched, so that it can be read.
const THINNEST_MAP: f64 = 160.0;

/// Among a map's values, a pixel of a dark line.
pub(super) const LINE: f64 = f64::NEG_INFINITY;

/// The width and height in pixels of a map with these sides.
pub(super) fn map_pixels([width, height]: [f64; 2]) -> [u32; 2] {
    let zoom = (WIDEST_MAP / width).min(TALLEST_MAP / height);
    [width, height].map(|side| (side * zoom).max(THINNEST_MAP) as u32)
}

/// The unit that suits a `span` in another `unit`, after the factor that leads to it. Small lengths in metres get a prefix.
pub fn length_unit(span: f64, unit: &str) -> (f64, &str) {
    match span {
        ..1e-6 if unit == "m" => (1e9, "nm"),
        ..1e-3 if unit == "m" => (1e6, "µm"),
        ..1e-1 if unit == "m" => (1e3, "mm"),
        _ => (1.0, unit),
    }
}

/// A labelled axis.
pub(super) struct MapAxis {
    pub label: String,
    pub range: Range<f64>,
}

impl MapAxis {
    /// Two axes in space, in one unit.
    pub fn lengths(axes: [(Axis, Range<f64>); 2], unit: &str) -> [Self; 2] {
        let longest = axes.iter().map(|(_, range)| range.end - range.start).fold(0.0, f64::max);
        let (factor, unit) = length_unit(longest, unit);
        axes.map(|(axis, range)| Self {
            label: if unit.is_empty() { axis.to_string() } else { format!("{axis} ({unit})") },
            range: range.start * factor..range.end * factor,
        })
    }
}

/// Values on a rectangle, row by row from the bottom. NaN marks a cell without fluid.
pub(super) struct HeatMap {
    pub title: String,
    pub label: String,
    pub axes: [MapAxis; 2],
    pub size: [usize; 2],
    pub values: Vec<f64>,
    /// Of the colours. By default, that of the values.
    pub range: Option<[f64; 2]>,
}
