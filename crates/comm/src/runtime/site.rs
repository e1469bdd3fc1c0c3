use haloflux_core::comm::Comm;

use super::group::Group;
use super::watchdog::Watchdog;

/// The ranks between which an exchanger is opened.
pub(super) struct Site<'a> {
    pub comm: &'a dyn Comm,
    pub all: &'a Group,
    /// The ranks that share this rank's memory.
    pub node: &'a Group,
    pub watchdog: &'a Watchdog,
}
