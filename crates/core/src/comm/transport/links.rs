use crate::comm::communicator::Comm;
use crate::comm::exchanger::{Link, Rank};
use crate::comm::sparse_all_to_all;
use crate::{Error, Result};

/// What one end of a link tells the other: bytes sent, bytes received, and a note.
type Greeting = [usize; 3];

/// Collective. Checks every link against its other end, and fails on all ranks if one differs.
/// Each peer is handed `note(link number)`, such as an offset; the peers' notes are returned.
pub fn handshake(
    comm: &dyn Comm,
    links: &[Link],
    note: impl Fn(usize) -> usize,
) -> Result<Vec<usize>> {
    comm.agree(check_peers(comm, links))?;
    let greet = |(nth, link): (usize, &Link)| {
        (link.peer, [[link.send_bytes, link.receive_bytes, note(nth)]])
    };
    let replies = sparse_all_to_all::<Greeting>(comm, links.iter().enumerate().map(greet))?;
    let reply = |link: &Link| replies.get(link.peer).map(|reply| reply[0]);
    let notes = links.iter().map(|link| read_reply(comm.rank(), link, reply(link)));
    comm.agree(notes.collect())
}

fn check_peers(comm: &dyn Comm, links: &[Link]) -> Result<()> {
    let (rank, size) = (comm.rank(), comm.size());
    if let Some(Link { peer, .. }) = links.iter().find(|l| l.peer == rank || l.peer >= size) {
        return Err(Error::Misuse(format!("rank {rank} of {size} cannot link to rank {peer}")));
    }
    if !links.is_sorted_by(|a, b| a.peer < b.peer) {
        return Err(Error::Misuse("links must be sorted by peer, with each peer once".into()));
    }
    Ok(())
}

fn read_reply(rank: Rank, link: &Link, reply: Option<Greeting>) -> Result<usize> {
    let Link { peer, send_bytes, receive_bytes } = *link;
    let Some([sent, received, note]) = reply else {
        return Err(Error::Misuse(format!(
            "rank {rank} links to rank {peer}, which has no link back"
        )));
    };
    if (sent, received) != (receive_bytes, send_bytes) {
        return Err(Error::Misuse(format!(
            "rank {rank} sends {send_bytes} bytes to rank {peer} and expects {receive_bytes}, \
             but rank {peer} expects {received} and sends {sent}"
        )));
    }
    Ok(note)
}
