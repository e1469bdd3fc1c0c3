//! Plots, side by side under one title.

use std::path::Path;

use haloflux_core::{Error, Result};

use super::bars::{self, Bar};
use super::canvas::{Drawn, MARGIN, TITLE_FONT, save, to_png};
use super::lines::{Curve, LEGEND_WIDTH, Lines};
use super::scale::Scale;

// Sizes in pixels.
const PANEL: (u32, u32) = (620, 420);
const TITLE: u32 = 50;
const HEADING_FONT: (&str, u32) = (TITLE_FONT.0, 20);

/// Plots, two to a row.
#[derive(Clone, Debug)]
pub struct Figure {
    title: String,
    panels: Vec<Panel>,
}

/// One pair of axes, which span its curves or bars.
#[derive(Clone, Debug)]
pub struct Panel {
    heading: Option<String>,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Lines(Lines),
    Bars(String, Vec<Bar>),
}

impl Figure {
    /// A figure of these panels.
    pub fn new(title: impl Into<String>, panels: Vec<Panel>) -> Self {
        Self { title: title.into(), panels }
    }

    /// Draws it into a PNG file.
    pub fn write(&self, path: &Path) -> Result<()> {
        save(path, self.draw())
    }

    /// The bytes of that file.
    pub fn to_png(&self) -> Result<Vec<u8>> {
        self.draw().map_err(|cause| Error::System(format!("cannot draw `{}`: {cause}", self.title)))
    }

    fn draw(&self) -> Drawn<Vec<u8>> {
        let (rows, columns) = (self.panels.len().div_ceil(2).max(1), self.panels.len().clamp(1, 2));
        let is_wide = |panel: &Panel| match &panel.content {
            Content::Lines(lines) => lines.has_legend_beside(),
            Content::Bars(..) => true,
        };
        let width = PANEL.0 + if self.panels.iter().any(is_wide) { LEGEND_WIDTH } else { 0 };
        to_png((width * columns as u32, TITLE + PANEL.1 * rows as u32), |canvas| {
            let (top, rest) = canvas.split_vertically(TITLE);
            top.margin(MARGIN, 0, 0, 0).titled(&self.title, TITLE_FONT)?;
            for (panel, mut area) in self.panels.iter().zip(rest.split_evenly((rows, columns))) {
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

impl Panel {
    /// With the labels of the horizontal and the vertical axis, which are both linear.
    pub fn new(across: impl Into<String>, up: impl Into<String>, curves: Vec<Curve>) -> Self {
        Self::scaled((across, Scale::Linear), (up, Scale::Linear), curves)
    }

    /// With the label and the scale of each axis.
    pub fn scaled(
        across: (impl Into<String>, Scale),
        up: (impl Into<String>, Scale),
        curves: Vec<Curve>,
    ) -> Self {
        let (labels, scales) = ([across.0.into(), up.0.into()], [across.1, up.1]);
        Self { heading: None, content: Content::Lines(Lines { labels, scales, curves }) }
    }

    /// Horizontal bars from zero, the first on top.
    pub fn bars(across: impl Into<String>, bars: Vec<Bar>) -> Self {
        Self { heading: None, content: Content::Bars(across.into(), bars) }
    }

    /// With a line of text above it.
    pub fn headed(self, heading: impl Into<String>) -> Self {
        Self { heading: Some(heading.into()), ..self }
    }
}
