use std::ops::Add;

use crate::selection::Selection;

/// Puts a message into the selected values.
pub(super) type Unpack<T> = fn(&Selection, &[T], &mut [T]);

/// How an arriving element joins the one in its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Combine {
    /// Their sum.
    Add,
    /// The lesser. A NaN that arrives is passed over.
    Min,
    /// The greater. A NaN that arrives is passed over.
    Max,
}

impl Combine {
    pub(super) fn unpack<T: Copy + Add<Output = T> + PartialOrd>(self) -> Unpack<T> {
        match self {
            Self::Add => |selection, message, values| {
                selection.combine(message, values, |here, new| here + new)
            },
            Self::Min => |selection, message, values| {
                selection.combine(message, values, |here, new| if new < here { new } else { here })
            },
            Self::Max => |selection, message, values| {
                selection.combine(message, values, |here, new| if new > here { new } else { here })
            },
        }
    }
}
