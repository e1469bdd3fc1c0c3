//! What the operating system tells of the processor and of this process. Only Linux tells.

use std::fs::read_to_string;

fn entry(path: &str, label: &str) -> Option<String> {
    let text = read_to_string(path).ok()?;
    let line = text.lines().find_map(|line| line.strip_prefix(label))?;
    Some(line.trim_start_matches([' ', '\t', ':']).to_owned())
}

fn bytes(path: &str, label: &str) -> Option<u64> {
    let kibibytes: u64 = entry(path, label)?.split_whitespace().next()?.parse().ok()?;
    Some(1024 * kibibytes)
}

pub(crate) fn processor() -> String {
    entry("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.into())
}

pub(crate) fn node_bytes() -> Option<u64> {
    bytes("/proc/meminfo", "MemTotal:")
}

/// The memory that this process holds, with its share of the pages that it shares.
pub(crate) fn held_bytes() -> Option<u64> {
    // What the allocator keeps of an earlier run would otherwise be used again, and not be counted.
    haloflux_core::memory::trim_heap();
    bytes("/proc/self/smaps_rollup", "Pss:")
}

/// The part of this process's memory that is on huge pages.
pub(crate) fn huge_bytes() -> Option<u64> {
    bytes("/proc/self/smaps_rollup", "AnonHugePages:")
}

/// The ticks for which a virtual machine's host has kept its cores from working, and for which they have worked.
pub(crate) fn stolen_and_worked_ticks() -> Option<[u64; 2]> {
    let line = entry("/proc/stat", "cpu ")?;
    let ticks: Vec<u64> = line.split_whitespace().map_while(|ticks| ticks.parse().ok()).collect();
    let [user, nice, system, _, _, _, _, stolen, ..] = ticks[..] else { return None };
    Some([stolen, user + nice + system])
}

/// The pages that a process gets for memory that it touches from now on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum PageKind {
    /// Huge ones, where they are asked for and the system has them.
    #[default]
    Huge,
    Small,
}

impl PageKind {
    /// Runs `work` with these pages.
    pub fn during<R>(self, work: impl FnOnce() -> R) -> R {
        let refuse_huge = |_refuse: bool| {
            #[cfg(target_os = "linux")]
            if self == Self::Small {
                // If this fails, the measured share of huge pages shows it.
                _ = rustix::thread::disable_transparent_huge_pages(_refuse);
            }
        };
        refuse_huge(true);
        let result = work();
        refuse_huge(false);
        result
    }
}
