use std::ops::Range;

use colorous::Gradient;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::canvas::{Area, LABEL_FONT, MARGIN, require_drawable, tick_label, to_png};
use crate::picture::file::Drawn;
use crate::picture::heat_map::{HeatMap, LINE, map_pixels};

const NARROWEST_PICTURE: u32 = 640;

const LEFT_LABELS: u32 = 80;

const BOTTOM_LABELS: u32 = 56;

const BAR: u32 = 24;

const PIXELS_PER_DIGIT: u32 = 11;

/// Values smaller than this are drawn as zero.
const SMALLEST_SPAN: f64 = 1e-280;

const MOST_BAR_TICKS: usize = 11;

/// More than eight bits can tell apart, and an odd number, so that one lies at zero.
const COLOURS: usize = 1025;

const NO_FLUID: RGBColor = RGBColor(190, 190, 190);

/// Colours every pixel by its centre, given as shares of the width and height from the bottom left.
fn paint(area: &Area, colour_at: impl Fn([f64; 2]) -> RGBColor) -> Drawn<()> {
    let (width, height) = area.dim_in_pixel();
    let share = |pixel: u32, pixels: u32| (f64::from(pixel) + 0.5) / f64::from(pixels);
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        let colour = colour_at([share(x, width), 1.0 - share(y, height)]);
        area.draw_pixel((x as i32, y as i32), &colour)?;
    }
    Ok(())
}

struct ColourMap {
    range: Range<f64>,
    /// Evenly spaced over the range.
    colours: Vec<RGBColor>,
}

impl ColourMap {
    fn new(range: Range<f64>, gradient: Gradient, is_reversed: bool) -> Self {
        let colour = |nth: usize| {
            let colour =
                gradient.eval_rational(if is_reversed { COLOURS - 1 - nth } else { nth }, COLOURS);
            RGBColor(colour.r, colour.g, colour.b)
        };
        Self { range, colours: (0..COLOURS).map(colour).collect() }
    }

    /// Values of both signs get a diverging map, centred on zero.
    fn spanning(values: &[f64]) -> Self {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let least = finite().reduce(f64::min).unwrap_or(0.0);
        let most = finite().reduce(f64::max).unwrap_or(0.0);
        let size = most.max(-least);
        if most.min(-least) > (0.01 * size).max(SMALLEST_SPAN) {
            return Self::new(-size..size, colorous::RED_BLUE, true);
        }
        // A field that is flat to rounding still needs a scale.
        let range = match size {
            ..SMALLEST_SPAN => 0.0..1.0,
            _ if most - least > 1e-12 * size => least..most,
            _ => least - 0.05 * size..most + 0.05 * size,
        };
        Self::new(range, colorous::VIRIDIS, false)
    }

    fn of(&self, value: f64) -> RGBColor {
        if !value.is_finite() {
            return if value == LINE { BLACK } else { NO_FLUID };
        }
        let share =
            ((value - self.range.start) / (self.range.end - self.range.start)).clamp(0.0, 1.0);
        self.colours[(share * (COLOURS - 1) as f64 + 0.5) as usize]
    }

    /// Pixels for the longest tick label and the bar's title.
    fn label_width(&self) -> u32 {
        let ticks = RangedCoordf64::from(self.range.clone()).key_points(MOST_BAR_TICKS);
        let digits = ticks.iter().map(|&tick| tick_label(tick, &self.range).len()).max();
        PIXELS_PER_DIGIT * digits.unwrap_or(0) as u32 + 44
    }
}

impl HeatMap {
    pub(crate) fn draw(&self) -> Drawn<Vec<u8>> {
        let [width, height] =
            map_pixels(self.axes.each_ref().map(|axis| axis.range.end - axis.range.start));
        let colours =
            ColourMap::spanning(self.range.as_ref().map_or(&self.values[..], |range| range));
        [&self.axes[0].range, &self.axes[1].range, &colours.range]
            .into_iter()
            .try_for_each(require_drawable)?;
        let map_width = width + LEFT_LABELS + 2 * MARGIN;
        let bar_width = BAR + colours.label_width() + 2 * MARGIN;
        let whole_width = (map_width + bar_width).max(NARROWEST_PICTURE);
        to_png(&self.title, (whole_width, height + BOTTOM_LABELS + 2 * MARGIN), |canvas| {
            let (map, rest) = canvas.split_horizontally(map_width);
            self.draw_map(&map, &colours)?;
            self.draw_bar(&rest.split_horizontally(bar_width).0, &colours)
        })
    }

    fn draw_map(&self, area: &Area, colours: &ColourMap) -> Drawn<()> {
        let [across, up] = &self.axes;
        let mut chart = ChartBuilder::on(area)
            .margin(MARGIN)
            .x_label_area_size(BOTTOM_LABELS)
            .y_label_area_size(LEFT_LABELS)
            .build_cartesian_2d(across.range.clone(), up.range.clone())?;
        let (width, height) = chart.plotting_area().dim_in_pixel();
        chart
            .configure_mesh()
            .disable_mesh()
            .label_style(LABEL_FONT)
            .x_desc(&across.label)
            .y_desc(&up.label)
            .x_labels(width as usize / 80 + 2)
            .y_labels(height as usize / 80 + 2)
            .x_label_formatter(&|&x| tick_label(x, &across.range))
            .y_label_formatter(&|&y| tick_label(y, &up.range))
            .draw()?;
        paint(&chart.plotting_area().strip_coord_spec(), |[x, y]| {
            let (column, row) =
                ((x * self.size[0] as f64) as usize, (y * self.size[1] as f64) as usize);
            colours.of(self.values[row * self.size[0] + column])
        })
    }

    fn draw_bar(&self, area: &Area, colours: &ColourMap) -> Drawn<()> {
        let Range { start, end } = colours.range;
        let mut chart = ChartBuilder::on(area)
            .margin(MARGIN)
            .margin_bottom(MARGIN + BOTTOM_LABELS)
            .right_y_label_area_size(colours.label_width())
            .build_cartesian_2d(0.0..1.0, start..end)?;
        let height = chart.plotting_area().dim_in_pixel().1;
        chart
            .configure_mesh()
            .disable_mesh()
            .label_style(LABEL_FONT)
            .y_desc(&self.label)
            .y_labels((height as usize / 80 + 3).min(MOST_BAR_TICKS))
            .y_label_formatter(&|&value| format!("  {}", tick_label(value, &colours.range)))
            .draw()?;
        paint(&chart.plotting_area().strip_coord_spec(), |[_, y]| {
            colours.of(start + y * (end - start))
        })
    }
}
