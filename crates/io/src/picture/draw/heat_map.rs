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

/// Fills the area with `size` values, which are given row by row from the bottom. A pixel takes the
/// colour of the value at its centre.
fn paint(area: &Area, colours: &ColourMap, size: [usize; 2], values: &[f64]) -> Drawn<()> {
    let (width, height) = area.dim_in_pixel();
    let place = |pixel: u32, pixels: u32, count: usize| {
        (2 * pixel as usize + 1) * count / (2 * pixels as usize)
    };
    let columns = Vec::from_iter((0..width).map(|x| place(x, width, size[0])));
    let mut bytes = vec![0; 3 * columns.len() * height as usize];
    let mut pixels = bytes.as_chunks_mut().0.iter_mut();
    for y in (0..height).rev() {
        let row = &values[place(y, height, size[1]) * size[0]..];
        for (&column, pixel) in columns.iter().zip(&mut pixels) {
            let RGBColor(red, green, blue) = colours.of(row[column]);
            *pixel = [red, green, blue];
        }
    }
    let bitmap = BitMapElement::<_>::with_owned_buffer((0, 0), (width, height), bytes);
    Ok(area.draw(&bitmap.expect("it has a colour for each pixel"))?)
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
        let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
        for &value in values.iter().filter(|value| value.is_finite()) {
            least = if value < least { value } else { least };
            most = if value > most { value } else { most };
        }
        let (least, most) = if least <= most { (least, most) } else { (0.0, 0.0) };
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
        self.colours[(share * (COLOURS - 1) as f64 + 0.5) as u16 as usize]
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
        paint(&chart.plotting_area().strip_coord_spec(), colours, self.size, &self.values)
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
        let level = |y: u32| start + (f64::from(y) + 0.5) / f64::from(height) * (end - start);
        let levels = Vec::from_iter((0..height).map(level));
        paint(&chart.plotting_area().strip_coord_spec(), colours, [1, levels.len()], &levels)
    }
}
