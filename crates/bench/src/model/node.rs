//! The price of computing on a node.

use haloflux_run::Work;

use super::profile::LoadedRates;
use super::{MachineProfile, interpolate};

/// Of the peak, for a kernel that the profile has not timed.
const ASSUMED_SHARE_OF_PEAK: f64 = 0.3;

/// The share of the wait for a stream that passes during its own few operations.
const HIDDEN_READING: f64 = 0.25;

/// A node of which so many cores are busy. Its rates are one core's share.
pub(crate) struct NodeRates<'a> {
    pub profile: &'a MachineProfile,
    pub busy: usize,
}

/// One rank's computing in a step.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Computing {
    pub seconds: f64,
    pub is_memory_bound: bool,
    /// From 0 with the rank's data in its own cache, to 1 with all of it in memory.
    pub miss_share: f64,
}

/// The seconds that each part of a rank's work would take alone.
#[derive(Clone, Copy)]
pub(crate) struct Times {
    pub arithmetic: f64,
    /// Of what it updates: in all, and beyond the nearest cache.
    traffic: f64,
    beyond: f64,
    reading: f64,
    miss_share: f64,
}

impl Times {
    /// What its bytes would take as plain streams, beyond the nearest cache.
    pub fn of_streams(&self) -> f64 {
        self.beyond + self.reading
    }
}

impl NodeRates<'_> {
    pub fn knows(&self, kernel: &str) -> bool {
        self.profile.load.iter().any(|load| load.kernels.contains_key(kernel))
    }

    pub(super) fn price(&self, work: &Work, threads: usize) -> Computing {
        let times @ Times { arithmetic, traffic, beyond, reading, miss_share } =
            self.times(work, threads);
        let seconds = match self.profile.stalls.get(&work.kernel) {
            Some(stall) => (arithmetic + stall * times.of_streams()).max(traffic + reading),
            None => arithmetic.hypot(beyond).max(traffic) + reading,
        };
        let is_shared = threads.min(work.useful_threads) > 1;
        let loops = if is_shared { work.parallel_loops * self.profile.loop_seconds } else { 0.0 };
        Computing {
            seconds: seconds + loops,
            is_memory_bound: traffic + reading > arithmetic,
            miss_share,
        }
    }

    pub fn times(&self, work: &Work, threads: usize) -> Times {
        let threads = threads.min(work.useful_threads).max(1) as f64;
        let arithmetic = work.flops / (threads * self.flops(&work.kernel));
        let seconds_per_byte = |footprint: f64| {
            1.0 / self.bandwidth(|load| update_bandwidth(load, footprint / threads))
        };
        let updated = || work.traffic.iter();
        let times = updated().map(|part| part.bytes / threads * seconds_per_byte(part.footprint));
        let traffic: f64 = times.sum();
        let footprint =
            updated().chain(&work.reading).map(|part| part.footprint).fold(0.0, f64::max);
        let [near, far] = [0.0, f64::INFINITY].map(seconds_per_byte);
        let miss_share = |footprint: f64| match far > near {
            true => ((seconds_per_byte(footprint) - near) / (far - near)).clamp(0.0, 1.0),
            false => 1.0,
        };
        let per_byte_read =
            1.0 / self.bandwidth(|load| load.read_bandwidth.unwrap_or(load.copy_bandwidth));
        let missed = work.reading.iter().map(|stream| stream.bytes * miss_share(stream.footprint));
        let reading = (1.0 - HIDDEN_READING) * missed.sum::<f64>() / threads
            * (per_byte_read - if far > near { near } else { 0.0 }).max(0.0);
        // A kernel's own rate already pays for traffic with the nearest cache.
        let beyond = traffic - near * updated().map(|part| part.bytes / threads).sum::<f64>();
        Times { arithmetic, traffic, beyond, reading, miss_share: miss_share(footprint) }
    }

    /// Of the whole node.
    pub fn copy_bandwidth(&self) -> f64 {
        self.busy as f64 * self.bandwidth(|load| load.copy_bandwidth)
    }

    /// Beyond the loads that were measured, every further core computes as fast.
    fn flops(&self, kernel: &str) -> f64 {
        let per_core = |rate: &dyn Fn(&LoadedRates) -> Option<f64>| {
            let point =
                |load: &LoadedRates| Some([load.cores as f64, rate(load)? / load.cores as f64]);
            interpolate(self.profile.load.iter().filter_map(point), self.busy as f64)
        };
        let measured = per_core(&|load| load.kernels.get(kernel).copied());
        let assumed = per_core(&|load| Some(ASSUMED_SHARE_OF_PEAK * load.peak_flops));
        measured.or(assumed).expect("a profile has a load")
    }

    /// Beyond the loads that were measured, further cores add no bandwidth.
    fn bandwidth(&self, of_node: impl Fn(&LoadedRates) -> f64) -> f64 {
        let points = self.profile.load.iter().map(|load| [load.cores as f64, of_node(load)]);
        interpolate([[0.0; 2]].into_iter().chain(points), self.busy as f64).unwrap_or_default()
            / self.busy as f64
    }
}

/// The time of a byte is what mixes when part of the data stays in a cache.
fn update_bandwidth(load: &LoadedRates, footprint: f64) -> f64 {
    let points = load.update_bandwidth.iter().map(|[bytes, rate]| [bytes.ln(), 1.0 / rate]);
    interpolate(points, footprint.ln()).map_or(load.copy_bandwidth, f64::recip)
}
