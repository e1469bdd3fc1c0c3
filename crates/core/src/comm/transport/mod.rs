//! Parts from which transports are built. Solvers need none of them.

mod backoff;
mod buffer;
mod in_order;
mod links;
mod mailbox;

pub use super::communicator::Transport;
pub use backoff::Backoff;
pub use buffer::{ALIGNMENT, Buffer};
pub use in_order::InOrder;
pub use links::handshake;
pub use mailbox::{Flag, Mailbox, MailboxPair, RawMailbox};
