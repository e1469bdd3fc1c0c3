//! Keeps panics quiet during a job, so that one that hits every rank is reported once.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::panic::{self, PanicHookInfo};
use std::sync::{Arc, Mutex};

use haloflux_core::Error;

type Hook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;

/// While it lives, panics print nothing, and it notes where the first one happened.
pub(crate) struct QuietPanics {
    previous_hook: Option<Hook>,
    origin: Arc<Mutex<Option<String>>>,
}

impl QuietPanics {
    pub fn install() -> Self {
        let origin = Arc::new(Mutex::new(None));
        let (previous_hook, noted) = (Some(panic::take_hook()), origin.clone());
        panic::set_hook(Box::new(move |info| {
            if let Ok(mut noted) = noted.lock() {
                noted.get_or_insert_with(|| describe_origin(info));
            }
        }));
        Self { previous_hook, origin }
    }

    /// Adds the place in the source to an error that came from a panic.
    pub fn explain(&self, mut error: Error) -> Error {
        if let (Error::Panic { message, .. }, Ok(origin)) = (&mut error, self.origin.lock()) {
            message.push_str(origin.as_deref().unwrap_or_default());
        }
        error
    }
}

impl Drop for QuietPanics {
    fn drop(&mut self) {
        if let Some(hook) = self.previous_hook.take().filter(|_| !std::thread::panicking()) {
            panic::set_hook(hook);
        }
    }
}

fn describe_origin(info: &PanicHookInfo) -> String {
    let place = info.location().map(|place| format!(" (at {place})")).unwrap_or_default();
    let backtrace = Backtrace::capture();
    match backtrace.status() {
        BacktraceStatus::Captured => format!("{place}\n{backtrace}"),
        _ => place,
    }
}
