//! What a mesh file says beside its mesh.

use serde::{Deserialize, Serialize};

/// SU2's `AOA_OFFSET` and `AOS_OFFSET`: what a mesh adds to the angles of a case, in degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AngleOffsets {
    /// Added to the angle of attack.
    pub alpha: f64,
    /// Added to the angle of sideslip, in 3D.
    pub sideslip: f64,
}

/// The reader takes only finite angles.
impl Eq for AngleOffsets {}

/// How much of its file a mesh is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// Its zone, from 1.
    pub zone: usize,
    /// The zones in the file.
    pub zones: usize,
    /// The highest order of the file's elements. Only their corners are read.
    pub order: usize,
}

impl Default for Origin {
    fn default() -> Self {
        Self { zone: 1, zones: 1, order: 1 }
    }
}

/// Nothing for a whole file of linear elements, and else words that start with a semicolon.
impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.zones > 1 {
            write!(f, "; zone {} of {}", self.zone, self.zones)?;
        }
        if self.order > 1 {
            write!(f, "; elements of order {} are read by their corners", self.order)?;
        }
        Ok(())
    }
}
