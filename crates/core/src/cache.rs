//! The processor's caches.

use std::sync::LazyLock;

/// The sizes of the caches that one core sees, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caches {
    /// The second level, which a core usually has to itself.
    pub own: usize,
    /// The last level, which it shares with other cores.
    pub last: usize,
}

impl Caches {
    /// This machine's. Where the system does not tell, they are 1 MiB and 32 MiB.
    pub fn here() -> Self {
        static HERE: LazyLock<Caches> = LazyLock::new(|| {
            let level = |wanted: usize| {
                (0..8)
                    .filter(|&nth| entry(nth, "level") == Some(wanted))
                    .find_map(|nth| entry(nth, "size"))
            };
            let own = level(2).unwrap_or(1 << 20);
            Caches { own, last: level(3).or(level(2)).unwrap_or(32 << 20) }
        });
        *HERE
    }
}

/// One of the numbers that Linux keeps on each cache. Sizes are in KiB there.
fn entry(cache: usize, name: &str) -> Option<usize> {
    let text =
        std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{cache}/{name}"))
            .ok()?;
    let (digits, unit) =
        text.trim().strip_suffix('K').map_or((text.trim(), 1), |digits| (digits, 1024));
    digits.parse().ok().filter(|&number: &usize| number > 0).map(|number| number * unit)
}
