//! Where the slots of the [AA pattern](crate::model::streaming) lie in memory. Both ways give the same bits.

mod dense;
mod halo;
mod interface;
mod medium;
mod mirror_links;
mod rank_setup;
mod sparse;

pub(crate) use dense::dense;
pub(crate) use interface::{AllocatedStorage, PopulationStorage};
pub(crate) use medium::Medium;
pub(crate) use rank_setup::RankSetup;
pub(crate) use sparse::sparse;
