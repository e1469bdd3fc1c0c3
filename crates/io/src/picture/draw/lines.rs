use plotters::prelude::*;

use super::canvas::{Area, GRID_COLOUR, LABEL_FONT, MARGIN};
use super::ruler::Ruler;
use crate::picture::file::Drawn;
use crate::picture::lines::{Curve, LinePlot, Stroke};

/// In pixels, of a legend beside its plot.
pub(super) const LEGEND_WIDTH: u32 = 200;

/// In pixels, in a label.
const DIGIT_WIDTH: u32 = 12;

const Y_TICKS: usize = 8;

/// A longer legend would hide the curves.
const MOST_ENTRIES_INSIDE: usize = 3;

/// Okabe and Ito's, which the colour-blind can tell apart, between black and three dark ones.
const COLOURS: [RGBColor; 10] = [
    RGBColor(0, 0, 0),
    RGBColor(213, 94, 0),
    RGBColor(0, 114, 178),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(150, 150, 150),
    RGBColor(102, 17, 136),
    RGBColor(136, 34, 34),
];

fn swatch((x, y): (i32, i32), colour: RGBColor) -> Rectangle<(i32, i32)> {
    Rectangle::new([(x, y - 2), (x + 16, y + 2)], colour.filled())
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
    let places = [UpperRight, UpperMiddle, UpperLeft, LowerRight, LowerMiddle, LowerLeft];
    places.into_iter().zip(counts).min_by_key(|place| place.1).map_or(UpperRight, |place| place.0)
}

impl LinePlot {
    pub fn has_legend_beside(&self) -> bool {
        self.named().count() > MOST_ENTRIES_INSIDE
    }

    fn named(&self) -> impl Iterator<Item = (&Curve, RGBColor)> {
        self.coloured().filter(|(curve, _)| !curve.name.is_empty())
    }

    fn coloured(&self) -> impl Iterator<Item = (&Curve, RGBColor)> {
        self.curves.iter().zip(COLOURS.into_iter().cycle())
    }

    /// The places of the `points` that the scales can show.
    fn places(&self, points: &[[f64; 2]]) -> Vec<(f64, f64)> {
        let places =
            points.iter().map(|&[x, y]| (self.scales[0].place(x), self.scales[1].place(y)));
        places.filter(|(x, y)| x.is_finite() && y.is_finite()).collect()
    }

    /// Places that a curve covers, with some along each line between two marks.
    fn inked(&self, curve: &Curve) -> Vec<(f64, f64)> {
        let places = self.places(&curve.points);
        let along = |ends: &[(f64, f64)]| {
            let ((x, y), (dx, dy)) = (ends[0], (ends[1].0 - ends[0].0, ends[1].1 - ends[0].1));
            [0.2, 0.4, 0.6, 0.8].map(|share| (x + share * dx, y + share * dy))
        };
        let between =
            places.windows(2).filter(|_| curve.stroke == Stroke::MarkedLine).flat_map(along);
        between.chain(places.iter().copied()).collect()
    }

    pub fn draw(&self, area: &Area) -> Drawn<()> {
        let beside = if self.has_legend_beside() { LEGEND_WIDTH } else { 0 };
        let (plot, side) = area.split_horizontally(area.dim_in_pixel().0 - beside);
        let places = || self.curves.iter().flat_map(|curve| self.places(&curve.points));
        let across = Ruler::round(self.scales[0], places().map(|place| place.0), 0.0)?;
        let up = Ruler::round(self.scales[1], places().map(|place| place.1), 0.06)?;
        let inked = self.curves.iter().flat_map(|curve| self.inked(curve));
        let legend_place = emptiest_place(inked.map(|(x, y)| [across.share(x), up.share(y)]));
        let mut chart = ChartBuilder::on(&plot)
            .margin(MARGIN)
            .margin_right(2 * MARGIN)
            .x_label_area_size(56)
            .y_label_area_size(36 + DIGIT_WIDTH * up.longest_label(Y_TICKS).max(5) as u32)
            .build_cartesian_2d(across, up)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(GRID_COLOUR)
            .label_style(LABEL_FONT)
            .x_desc(&self.labels[0])
            .y_desc(&self.labels[1])
            .x_labels(7)
            .y_labels(Y_TICKS)
            .draw()?;
        for (curve, colour) in self.coloured() {
            let (certain, doubtful) = curve.points.split_at(curve.certain.min(curve.points.len()));
            let (certain, doubtful) = (self.places(certain), self.places(doubtful));
            let (line, radius) = match curve.stroke {
                Stroke::Line => (Some(colour.stroke_width(1)), None),
                Stroke::Dots => (None, Some(2)),
                Stroke::Marks => (None, Some(4)),
                Stroke::MarkedLine => (Some(colour.stroke_width(2)), Some(4)),
            };
            if let Some(line) = line {
                let dashed = certain.last().into_iter().chain(&doubtful).copied();
                chart.draw_series([PathElement::new(certain.clone(), line)])?;
                chart.draw_series(DashedLineSeries::new(dashed, 6, 5, line))?;
            }
            let dots = [(&certain, colour.filled()), (&doubtful, colour.stroke_width(1))];
            let dots = dots.into_iter().flat_map(|(places, style)| {
                places.iter().filter_map(move |&place| Some(Circle::new(place, radius?, style)))
            });
            let drawn = chart.draw_series(dots)?;
            if !curve.name.is_empty() {
                drawn.label(&curve.name).legend(move |start| swatch(start, colour));
            }
        }
        if beside > 0 {
            for ((curve, colour), top) in self.named().zip((MARGIN as i32..).step_by(28)) {
                side.draw(&swatch((0, top + 9), colour))?;
                side.draw_text(&curve.name, &LABEL_FONT.into(), (24, top))?;
            }
        } else if self.named().next().is_some() {
            let mut legend = chart.configure_series_labels();
            legend
                .position(legend_place)
                .label_font(LABEL_FONT)
                .background_style(WHITE.mix(0.8))
                .draw()?;
        }
        Ok(())
    }
}
