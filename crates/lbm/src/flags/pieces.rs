//! Searches of a rank's cells on all of its threads.

use haloflux_core::grid::Region;
use haloflux_core::team::Team;

/// Enough work for a task, and enough tasks to share out a body's surface.
const CELLS_PER_PIECE: usize = 1 << 14;

/// All that `search` finds in the pieces of `cells`, in memory order.
pub(super) fn find_in<T: Send>(
    team: &Team,
    cells: Region,
    search: impl Fn(Region) -> Vec<T> + Sync,
) -> Vec<T> {
    let (count, piece) = cells.pieces(CELLS_PER_PIECE);
    let mut found = Vec::new();
    for part in team.map(&Vec::from_iter((0..count).map(piece)), |&piece| search(piece)) {
        found.extend(part);
    }
    found
}
