//! Communicators and exchangers: the traits that solvers see, and in-process ranks.

mod by_rank;
mod collectives;
mod communicator;
pub mod direct;
mod exchanger;
mod file;
mod in_process;
mod kind;
mod layered;
mod meeting;
mod mute;
mod order;
pub mod transport;

pub use by_rank::ByRank;
pub use collectives::{ask, greatest_each, sparse_all_to_all};
pub use communicator::{Comm, IntOp};
pub use exchanger::{Exchanger, Link, Rank, TransferMode};
pub use file::CollectiveFile;
pub use in_process::{in_process, in_process_with_timeout};
pub use kind::ExchangerKind;
pub use layered::{with_mute_switch, with_own_exchanger};
pub use mute::MuteSwitch;
pub use order::{ordered, unordered};
