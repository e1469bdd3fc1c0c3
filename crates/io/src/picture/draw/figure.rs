use super::bars;
use super::canvas::{MARGIN, TITLE_FONT, to_png};
use super::lines::LEGEND_WIDTH;
use crate::picture::figure::{Content, Figure, Panel};
use crate::picture::file::Drawn;

// Sizes in pixels.
const PANEL: (u32, u32) = (620, 420);

const HEADING_FONT: (&str, u32) = (TITLE_FONT.0, 20);

impl Figure {
    pub(crate) fn draw(&self) -> Drawn<Vec<u8>> {
        let (rows, columns) = (self.panels.len().div_ceil(2).max(1), self.panels.len().clamp(1, 2));
        let is_wide = |panel: &Panel| match &panel.content {
            Content::Lines(lines) => lines.has_legend_beside(),
            Content::Bars(..) => true,
        };
        let width = PANEL.0 + if self.panels.iter().any(is_wide) { LEGEND_WIDTH } else { 0 };
        to_png(&self.title, (width * columns as u32, PANEL.1 * rows as u32), |canvas| {
            for (panel, mut area) in self.panels.iter().zip(canvas.split_evenly((rows, columns))) {
                if let Some(heading) = &panel.heading {
                    area = area.margin(MARGIN, 0, 0, 0).titled(heading, HEADING_FONT)?;
                }
                match &panel.content {
                    Content::Lines(lines) => lines.draw(&area)?,
                    Content::Bars(label, bars) => bars::draw(&area, label, bars)?,
                }
            }
            Ok(())
        })
    }
}
