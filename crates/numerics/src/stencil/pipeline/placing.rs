//! Where a quantity's points lie, and what it holds beyond the sides of the domain.

use haloflux_core::grid::{BoxSide, Staggering};

/// What a quantity holds beyond a bounded side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Beyond {
    /// Its formula is evaluated there too. A field that is loaded gives its own ghosts, which you set.
    Computed,
    /// Its mirror image in the side.
    Even,
    /// The negative of that image.
    Odd,
    /// Its mirror image in its own last point, which lies half a cell inside for a cell-centred one.
    EvenAboutLast,
    /// The value at its last point.
    Nearest,
    /// The value at its last point, plus the one there of the stage's write with this number.
    NearestPlus(usize),
}

/// The staggering of a quantity, and its rule for each side. Periodic sides need none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placing {
    pub(super) staggering: Staggering,
    pub(super) beyond: [Beyond; 6],
}

/// The point whose value a ghost takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Image {
    pub source: i64,
    pub rule: Beyond,
}

/// The indices of the nodes on the low and the high side of an axis, where it has them.
pub(super) type Ends = [Option<i64>; 2];

impl Placing {
    /// A quantity that is computed wherever it is read.
    pub const COMPUTED: Self = Self { staggering: Staggering::Cell, beyond: [Beyond::Computed; 6] };

    /// A quantity on these points, with the rule that `beyond` gives for each side.
    pub fn new(staggering: Staggering, beyond: impl Fn(BoxSide) -> Beyond) -> Self {
        Self { staggering, beyond: BoxSide::ALL.map(beyond) }
    }

    /// Where the point at `index` along `axis` gets its value, unless it is computed.
    pub(super) fn image(&self, axis: usize, [low, high]: Ends, index: i64) -> Option<Image> {
        let half = i64::from(!self.staggering.is_shifted(axis));
        let (first, last) = (low.unwrap_or(i64::MIN), high.map_or(i64::MAX, |node| node - half));
        let (edge, rule) = match index {
            _ if index < first => (first, self.beyond[2 * axis]),
            _ if index > last => (last, self.beyond[2 * axis + 1]),
            _ => return None,
        };
        let source = match rule {
            Beyond::Computed => return None,
            Beyond::Even | Beyond::Odd => 2 * edge - index + half * (index - edge).signum(),
            Beyond::EvenAboutLast => 2 * edge - index,
            Beyond::Nearest | Beyond::NearestPlus(_) => edge,
        };
        // On an axis of one or two cells, the image can lie beyond the other side.
        Some(Image { source: source.clamp(first, last), rule })
    }
}
