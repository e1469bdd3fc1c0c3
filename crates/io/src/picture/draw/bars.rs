use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::canvas::{Area, GRID_COLOUR, LABEL_FONT, MARGIN};
use super::ruler::Ruler;
use crate::picture::figure::Bar;
use crate::picture::file::Drawn;
use crate::picture::lines::Scale;

const COLOUR: RGBColor = RGBColor(86, 180, 233);

/// Fewer bars leave room below them, and are not made thicker.
const FEWEST_PLACES: usize = 4;

pub(super) fn draw(area: &Area, label: &str, bars: &[Bar]) -> Drawn<()> {
    let is_finite = |bar: &&Bar| (bar.value + bar.spread[0] + bar.spread[1]).is_finite();
    let bars: Vec<_> = bars.iter().filter(is_finite).collect();
    let places = bars.len().max(FEWEST_PLACES);
    let size = LABEL_FONT.1.min(area.dim_in_pixel().1.saturating_sub(90) / places as u32).max(8);
    let font = TextStyle::from((LABEL_FONT.0, size)).pos(Pos::new(HPos::Right, VPos::Center));
    let widths = bars.iter().filter_map(|bar| area.estimate_text_size(&bar.name, &font).ok());
    let names_width = widths.map(|size| size.0).max().unwrap_or(0).min(area.dim_in_pixel().0 / 2);
    let across =
        Ruler::round(Scale::FromZero, bars.iter().map(|bar| bar.value.max(bar.spread[1])), 0.04)?;
    let mut chart = ChartBuilder::on(area)
        .margin(MARGIN)
        .margin_left(names_width + 2 * MARGIN)
        .margin_right(2 * MARGIN)
        .x_label_area_size(56)
        .build_cartesian_2d(across, -(places as f64)..0.0)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID_COLOUR)
        .label_style(LABEL_FONT)
        .x_desc(label)
        .x_labels(6)
        .draw()?;
    let corner = area.get_base_pixel();
    for (nth, bar) in bars.iter().enumerate() {
        let middle = -0.5 - nth as f64;
        let corners = [(0.0, middle - 0.36), (bar.value, middle + 0.36)];
        chart.draw_series([Rectangle::new(corners, COLOUR.filled())])?;
        let ends = bar.spread.map(|end| (end, middle));
        chart.draw_series([PathElement::new(ends, BLACK.stroke_width(2))])?;
        let (x, y) = chart.backend_coord(&(0.0, middle));
        area.draw_text(&bar.name, &font, (x - corner.0 - 8, y - corner.1))?;
    }
    Ok(())
}
