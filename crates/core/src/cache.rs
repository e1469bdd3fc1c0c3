//! The processor's caches.

use std::sync::LazyLock;

/// A virtual machine does not see the other cores of its last cache.
const FEWEST_SHARERS: usize = 8;

/// The sizes of the caches that one core sees, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Caches {
    /// The second level, which a core usually has to itself.
    pub own: usize,
    /// The last level, which it shares with other cores.
    pub last: usize,
    /// What one busy core can count on keeping in either.
    pub share: usize,
}

impl Caches {
    /// This machine's. Where the system does not tell, they are 1 MiB and 32 MiB.
    pub fn here() -> Self {
        static HERE: LazyLock<Caches> = LazyLock::new(|| {
            let level = |wanted: &str| {
                (0..8).find(|&nth| entry(nth, "level").is_some_and(|level| level == wanted))
            };
            let (own, last) = (level("2"), level("3").or(level("2")));
            let sharers = last.and_then(|last| entry(last, "shared_cpu_map")).map_or(0, |map| {
                map.chars().filter_map(|digit| digit.to_digit(16)).map(u32::count_ones).sum()
            });
            let (own, last) =
                (own.and_then(size).unwrap_or(1 << 20), last.and_then(size).unwrap_or(32 << 20));
            Caches { own, last, share: own.max(last / FEWEST_SHARERS.max(sharers as usize)) }
        });
        *HERE
    }
}

/// One of the facts that Linux keeps on each cache.
fn entry(cache: usize, name: &str) -> Option<String> {
    let text =
        std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{cache}/{name}"));
    Some(text.ok()?.trim().to_owned())
}

fn size(cache: usize) -> Option<usize> {
    let kibibytes: usize = entry(cache, "size")?.strip_suffix('K')?.parse().ok()?;
    (kibibytes > 0).then_some(1024 * kibibytes)
}
