use std::cell::Cell;
use std::rc::Rc;

/// Tells whether a communicator has fallen silent.
#[derive(Clone, Debug, Default)]
pub struct MuteSwitch(Rc<Cell<bool>>);

impl MuteSwitch {
    /// Silences its communicator. All ranks must call it at the same point, with no exchange in flight.
    pub fn mute(&self) {
        self.0.set(true);
    }

    pub(crate) fn is_on(&self) -> bool {
        self.0.get()
    }
}
