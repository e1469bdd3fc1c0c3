//! What all pictures share: the font, tick labels and PNG encoding.

use std::ops::Range;
use std::sync::Once;

use plotters::coord::Shift;
use plotters::prelude::*;

use crate::picture::file::Drawn;

pub(super) type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;

const FAMILY: &str = "sans-serif";
/// In pixels, round a plot.
pub(super) const MARGIN: u32 = 14;
pub(super) const GRID_COLOUR: RGBColor = RGBColor(230, 230, 230);
pub(super) const TITLE_FONT: (&str, u32) = (FAMILY, 24);
pub(super) const LABEL_FONT: (&str, u32) = (FAMILY, 19);

/// In pixels, above what is drawn.
const TITLE_HEIGHT: u32 = 50;

/// The PNG of a `title`, and of what `draw` puts on a white canvas of this size below it.
pub(super) fn to_png(
    title: &str,
    (width, height): (u32, u32),
    draw: impl FnOnce(&Area) -> Drawn<()>,
) -> Drawn<Vec<u8>> {
    // The font is built in, because compute nodes often have none.
    static FONT: Once = Once::new();
    FONT.call_once(|| {
        let registered =
            plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the built-in font is sound");
    });
    let height = TITLE_HEIGHT + height;
    let mut pixels = vec![u8::MAX; 3 * width as usize * height as usize];
    {
        let canvas = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        let (top, rest) = canvas.split_vertically(TITLE_HEIGHT);
        top.margin(MARGIN, 0, 0, 0).titled(title, TITLE_FONT)?;
        draw(&rest)?;
    }

    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(png::ColorType::Rgb);
    // The default takes several times as long as the drawing.
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(png)
}

/// The search for ticks never ends on scales near the limits of `f64`.
pub(super) fn require_drawable(&Range { start, end }: &Range<f64>) -> Drawn<()> {
    match (1e-292..1e280).contains(&(end - start)) {
        true => Ok(()),
        false => Err(format!("no scale can show {start:e} to {end:e}").into()),
    }
}

/// A tick's value, with just the digits that tell the ticks of `range` apart.
pub(super) fn tick_label(value: f64, range: &Range<f64>) -> String {
    let magnitude = |size: f64| size.log10().floor() as i32;
    let (span, largest) = (range.end - range.start, range.start.abs().max(range.end.abs()));
    let last_place = magnitude(span) - 2;
    let trimmed = |digits: String| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits,
    };
    if value.abs() < 1e-6 * span {
        "0".to_owned()
    } else if (-3..6).contains(&magnitude(largest)) {
        trimmed(format!("{value:.0$}", (-last_place).max(0) as usize))
    } else {
        let exponent = magnitude(largest);
        let decimals = (exponent - last_place).max(0) as usize;
        format!("{}e{exponent}", trimmed(format!("{:.decimals$}", value / 10_f64.powi(exponent))))
    }
}

#[cfg(test)]
mod tests {
    use super::tick_label;

    #[test]
    fn tick_labels_are_short_and_distinct() {
        assert_eq!(tick_label(0.06000000000000001, &(0.0..0.1)), "0.06");
        assert_eq!(tick_label(100.0, &(0.0..128.0)), "100");
        assert_eq!(tick_label(1.00002, &(0.99995..1.00005)), "1.00002");
        assert_eq!(tick_label(5e-10, &(0.0..2e-9)), "0.5e-9");
        assert_eq!(tick_label(-1e-18, &(-1.0..1.0)), "0");
    }
}
