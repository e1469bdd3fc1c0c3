//! What a build without plotters does when it is asked to draw.

use super::file::Drawn;

const NO_FEATURE: &str = "this program was built without haloflux's feature `pictures`";

impl super::Figure {
    pub(super) fn draw(&self) -> Drawn<Vec<u8>> {
        Err(NO_FEATURE.into())
    }
}

impl super::heat_map::HeatMap {
    pub(super) fn draw(&self) -> Drawn<Vec<u8>> {
        Err(NO_FEATURE.into())
    }
}
