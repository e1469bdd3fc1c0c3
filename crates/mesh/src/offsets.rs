//! The angles by which a mesh file turns the free stream.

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
