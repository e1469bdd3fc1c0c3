use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex and ignores its poisoning, since a panic in a task ends the job anyway.
pub fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(PoisonError::into_inner)
}
