use crate::comm::{Comm, Link, Rank};
use crate::{Error, Result};

/// What one end of a link tells the other: bytes sent, bytes received, and a note.
type Greeting = [u64; 3];

/// Collective. Checks every link against its other end, and fails on all ranks if one differs.
/// Each peer is handed `note(link number)`, such as an offset; the peers' notes are returned.
pub fn introduce(
    comm: &dyn Comm,
    links: &[Link],
    note: impl Fn(usize) -> usize,
) -> Result<Vec<usize>> {
    comm.agree(check_peers(comm, links))?;
    let greet = |(nth, link): (usize, &Link)| {
        [link.send_bytes, link.receive_bytes, note(nth)].map(|word| word as u64)
    };
    let greetings: Vec<Greeting> = links.iter().enumerate().map(greet).collect();
    let mut parts = vec![&[][..]; comm.size()];
    for (link, greeting) in links.iter().zip(&greetings) {
        parts[link.peer] = bytemuck::bytes_of(greeting);
    }
    let replies = comm.all_to_all(&parts)?;
    let notes = links.iter().map(|link| read_reply(comm.rank(), link, &replies[link.peer]));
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

fn read_reply(rank: Rank, link: &Link, reply: &[u8]) -> Result<usize> {
    let Link { peer, send_bytes, receive_bytes } = *link;
    let Ok(greeting) = bytemuck::try_pod_read_unaligned::<Greeting>(reply) else {
        return Err(Error::Misuse(format!(
            "rank {rank} links to rank {peer}, which has no link back"
        )));
    };
    let [sent, received, note] = greeting.map(|word| word as usize);
    if (sent, received) != (receive_bytes, send_bytes) {
        return Err(Error::Misuse(format!(
            "rank {rank} sends {send_bytes} bytes to rank {peer} and expects {receive_bytes}, \
             but rank {peer} expects {received} and sends {sent}"
        )));
    }
    Ok(note)
}
