//! The signals that ask a run to stop.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use haloflux_run::Interrupts;

/// Starts the clock, and listens. A launcher follows Ctrl-C with a kill within a second, which is too
/// soon for a checkpoint, so there it keeps its usual effect.
pub fn listen(wall_time: Option<Duration>) -> Interrupts {
    let mut interrupts = Interrupts::default();
    interrupts.deadline = wall_time.and_then(|time| Instant::now().checked_add(time));
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};
        use signal_hook::flag::{register, register_conditional_default};
        let heeded = if haloflux_comm::is_under_launcher() { 2 } else { 3 };
        for &(name, signal) in
            &[("SIGUSR1", SIGUSR1), ("SIGTERM", SIGTERM), ("Ctrl-C", SIGINT)][..heeded]
        {
            let flag = Arc::new(AtomicBool::new(false));
            // A second Ctrl-C ends the process at once. A signal that cannot be caught does so too.
            if signal == SIGINT {
                _ = register_conditional_default(signal, flag.clone());
            }
            _ = register(signal, flag.clone());
            interrupts.flags.push((name, flag));
        }
        // A write past the limit on a file's size then fails with its cause, and does not kill.
        _ = register(SIGXFSZ, Arc::default());
    }
    interrupts
}
