//! Plots, side by side under one title.

use std::path::Path;

use haloflux_core::{Error, Result};

use super::file::save;
use super::lines::{Curve, LinePlot, Scale};

/// Plots, two to a row.
#[derive(Clone, Debug)]
pub struct Figure {
    pub(super) title: String,
    pub(super) panels: Vec<Panel>,
}

/// One pair of axes, which span its curves or bars.
#[derive(Clone, Debug)]
pub struct Panel {
    pub(super) heading: Option<String>,
    pub(super) content: Content,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Lines(LinePlot),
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
        Self { heading: None, content: Content::Lines(LinePlot { labels, scales, curves }) }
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

/// One bar of a [`Panel`](crate::picture::figure::Panel).
#[derive(Clone, Debug, PartialEq)]
pub struct Bar {
    /// What it stands for.
    pub name: String,
    /// Its length.
    pub value: f64,
    /// The ends of a line through its tip.
    pub spread: [f64; 2],
}
