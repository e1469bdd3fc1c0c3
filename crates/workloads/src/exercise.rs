use std::time::Instant;

use haloflux_core::Result;

/// Something short that all ranks do together, again and again.
pub trait Exercise {
    /// Collective. Does it once.
    fn repeat(&mut self) -> Result<()>;

    /// Collective. Does it once more, and fails unless all that it should have moved has arrived.
    fn verify(&mut self) -> Result<()>;
}

/// Collective. The seconds that `count` repetitions take on this rank.
pub fn seconds_for(exercise: &mut dyn Exercise, count: u64) -> Result<f64> {
    let start = Instant::now();
    (0..count).try_for_each(|_| exercise.repeat())?;
    Ok(start.elapsed().as_secs_f64())
}
