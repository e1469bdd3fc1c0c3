use std::time::Duration;

use haloflux_core::comm::ExchangerKind;

/// How a job's ranks are started.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct LaunchOptions {
    /// The number of in-process ranks. Under a launcher it may only repeat the launcher's.
    pub ranks: Option<usize>,
    /// The threads of each rank. By default, its fair share of the cores.
    pub threads: Option<usize>,
    /// How they communicate.
    pub comm: CommOptions,
}

/// How ranks communicate. All must give the same.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct CommOptions {
    /// How messages move.
    pub exchanger: ExchangerKind,
    /// A rank that waits longer than this for another fails with
    /// [`Error::Stalled`](haloflux_core::Error::Stalled). By default it waits for ever.
    pub stall_timeout: Option<Duration>,
    /// The largest count that one MPI call is given, at least 64. Longer messages are split, because
    /// MPI counts in 32 bits. Tests lower it.
    #[doc(hidden)]
    pub count_limit: usize,
}

impl Default for CommOptions {
    fn default() -> Self {
        Self { exchanger: ExchangerKind::Auto, stall_timeout: None, count_limit: 1 << 30 }
    }
}
