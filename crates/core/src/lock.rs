use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic in a task ends the job, so a poisoned lock guards nothing that is still wanted.
pub fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(PoisonError::into_inner)
}
