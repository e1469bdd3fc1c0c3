//! How much memory there is, and how much this process holds. Only Linux tells.

use std::fs::read_to_string;
use std::path::Path;

/// The most that this process has held. From `/proc`, because `getrusage` also counts what the
/// parent held when it forked.
pub fn process_peak_bytes() -> Option<u64> {
    entry("/proc/self/status", "VmHWM:").map(|kibibytes| 1024 * kibibytes)
}

/// What this process holds now.
pub fn process_bytes() -> Option<u64> {
    entry("/proc/self/status", "VmRSS:").map(|kibibytes| 1024 * kibibytes)
}

/// Gives the system back the pages that glibc's allocator keeps of what has been freed.
pub fn trim_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it has no precondition, and frees nothing that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// What can still be had on this machine, within the limits of a batch job or a container.
pub fn available_bytes() -> Option<u64> {
    let free = 1024
        * (entry("/proc/meminfo", "MemAvailable:")?
            + entry("/proc/meminfo", "SwapFree:").unwrap_or(0));
    Some(group_limits().into_iter().fold(free, u64::min))
}

/// The limits of this process's control group and of all above it, in either version of those.
fn group_limits() -> Vec<u64> {
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut limits = Vec::new();
    for line in groups.lines() {
        let (root, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, "memory", group] => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
            _ => continue,
        };
        let texts = Path::new(group.trim_start_matches('/'))
            .ancestors()
            .map(|group| read_to_string(Path::new(root).join(group).join(file)));
        limits.extend(texts.filter_map(|text| text.ok()?.trim().parse::<u64>().ok()));
    }
    limits
}

fn entry(path: &str, label: &str) -> Option<u64> {
    let text = read_to_string(path).ok()?;
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}
