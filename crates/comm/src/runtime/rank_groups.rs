use haloflux_core::comm::Comm;

use super::group::MpiGroup;
use super::watchdog::Watchdog;

/// The ranks between which an exchanger is opened.
pub(super) struct RankGroups<'a> {
    pub comm: &'a dyn Comm,
    pub all: &'a MpiGroup,
    /// The ranks that share this rank's memory.
    pub node: &'a MpiGroup,
    pub watchdog: &'a Watchdog,
}
