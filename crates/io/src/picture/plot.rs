use std::ops::Range;
use std::path::Path;

use haloflux_core::Result;
use plotters::prelude::*;

use super::canvas::{
    Area, Drawn, LABEL_FONT, TITLE_FONT, require_drawable, save, tick_label, to_png,
};

// Sizes in pixels.
const PANEL: (u32, u32) = (620, 420);
const TITLE: u32 = 50;
const MARGIN: u32 = 14;

/// Okabe and Ito's, which the colour-blind can tell apart, after black for the first curve.
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 0, 0),
    RGBColor(213, 94, 0),
    RGBColor(0, 114, 178),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
];

/// Line plots, two to a row.
#[derive(Clone, Debug)]
pub struct Figure {
    title: String,
    panels: Vec<Panel>,
}

/// One pair of axes, which span its curves.
#[derive(Clone, Debug)]
pub struct Panel {
    labels: [String; 2],
    curves: Vec<Curve>,
}

/// Points in a [`Panel`]. Those that are not finite are left out.
#[derive(Clone, Debug)]
pub struct Curve {
    name: String,
    stroke: Stroke,
    points: Vec<(f64, f64)>,
}

/// How a [`Curve`] is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stroke {
    /// Its points are joined.
    Line,
    /// Each has a dot.
    Dots,
}

impl Curve {
    /// A curve with an empty name has no entry in the legend.
    pub fn new(
        name: impl Into<String>,
        stroke: Stroke,
        points: impl IntoIterator<Item = [f64; 2]>,
    ) -> Self {
        let points = points.into_iter().filter(|[x, y]| x.is_finite() && y.is_finite());
        Self { name: name.into(), stroke, points: points.map(|[x, y]| (x, y)).collect() }
    }
}

impl Figure {
    /// A figure of these panels.
    pub fn new(title: impl Into<String>, panels: Vec<Panel>) -> Self {
        Self { title: title.into(), panels }
    }

    /// Draws it into a PNG file.
    pub fn write(&self, path: &Path) -> Result<()> {
        let (rows, columns) = (self.panels.len().div_ceil(2).max(1), self.panels.len().clamp(1, 2));
        let png = to_png((PANEL.0 * columns as u32, TITLE + PANEL.1 * rows as u32), |canvas| {
            let (top, rest) = canvas.split_vertically(TITLE);
            top.margin(MARGIN, 0, 0, 0).titled(&self.title, TITLE_FONT)?;
            self.panels
                .iter()
                .zip(rest.split_evenly((rows, columns)))
                .try_for_each(|(panel, area)| panel.draw(&area))
        });
        save(path, png)
    }
}

impl Panel {
    /// With the labels of the horizontal and the vertical axis.
    pub fn new(across: impl Into<String>, up: impl Into<String>, curves: Vec<Curve>) -> Self {
        Self { labels: [across.into(), up.into()], curves }
    }

    fn draw(&self, area: &Area) -> Drawn<()> {
        let points = || self.curves.iter().flat_map(|curve| curve.points.iter().copied());
        let (across, up) =
            (span(points().map(|point| point.0), 0.0), span(points().map(|point| point.1), 0.06));
        [&across, &up].into_iter().try_for_each(require_drawable)?;
        let mut chart = ChartBuilder::on(area)
            .margin(MARGIN)
            .margin_right(2 * MARGIN)
            .x_label_area_size(56)
            .y_label_area_size(96)
            .build_cartesian_2d(across.clone(), up.clone())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(RGBColor(230, 230, 230))
            .label_style(LABEL_FONT)
            .x_desc(&self.labels[0])
            .y_desc(&self.labels[1])
            .x_labels(7)
            .y_labels(8)
            .x_label_formatter(&|&x| tick_label(x, &across))
            .y_label_formatter(&|&y| tick_label(y, &up))
            .draw()?;
        for (curve, &colour) in self.curves.iter().zip(COLOURS.iter().cycle()) {
            let drawn = match curve.stroke {
                Stroke::Line => {
                    chart.draw_series([PathElement::new(curve.points.clone(), colour)])?
                }
                Stroke::Dots => chart.draw_series(
                    curve.points.iter().map(|&point| Circle::new(point, 2, colour.filled())),
                )?,
            };
            if !curve.name.is_empty() {
                drawn.label(&curve.name).legend(move |(x, y)| {
                    Rectangle::new([(x, y - 2), (x + 16, y + 2)], colour.filled())
                });
            }
        }
        if self.curves.iter().any(|curve| !curve.name.is_empty()) {
            let share =
                |value: f64, range: &Range<f64>| (value - range.start) / (range.end - range.start);
            let place = emptiest_place(points().map(|(x, y)| [share(x, &across), share(y, &up)]));
            chart
                .configure_series_labels()
                .position(place)
                .label_font(LABEL_FONT)
                .background_style(WHITE.mix(0.8))
                .draw()?;
        }
        Ok(())
    }
}

/// A range round `values`, with a margin that is this share of it.
fn span(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let (least, most) = values
        .fold(None, |ends: Option<(f64, f64)>, value| {
            ends.map_or(Some((value, value)), |(least, most)| {
                Some((least.min(value), most.max(value)))
            })
        })
        .unwrap_or_default();
    let margin = match least.abs().max(most.abs()) {
        ..1e-280 => 1.0,
        // Values that are equal to rounding still need a scale.
        size if most - least <= 1e-12 * size => 0.05 * size,
        _ => margin * (most - least),
    };
    least - margin..most + margin
}

/// Where a legend hides fewest of these points, which are given as shares of the width and height.
fn emptiest_place(points: impl Iterator<Item = [f64; 2]>) -> SeriesLabelPosition {
    use SeriesLabelPosition::{
        LowerLeft, LowerMiddle, LowerRight, UpperLeft, UpperMiddle, UpperRight,
    };
    let mut counts = [0; 6];
    for [x, y] in points.filter(|[_, y]| (y - 0.5).abs() > 0.15) {
        counts[((3.0 * (1.0 - x)) as usize).min(2) + 3 * usize::from(y < 0.5)] += 1;
    }
    let places = [UpperRight, UpperMiddle, UpperLeft, LowerRight, LowerMiddle, LowerLeft]
        .into_iter()
        .zip(counts);
    places.min_by_key(|place| place.1).map_or(UpperRight, |place| place.0)
}
