//! Where the slots of the [AA pattern](crate::model::streaming) lie in memory. Both ways give the same bits.

mod dense;
mod halo;
mod layout;
mod medium;
mod mirror_links;
mod site;
mod sparse;

pub(crate) use dense::dense;
pub(crate) use layout::{Scheme, Stored};
pub(crate) use medium::Medium;
pub(crate) use site::Site;
pub(crate) use sparse::sparse;
