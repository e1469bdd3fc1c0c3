//! The performance model: a solver's counted work, priced with a machine's profile.

mod forecast;
mod network;
mod node;
mod profile;
mod step;
mod study;

pub use forecast::{Question, predict};
pub(crate) use node::NodeRates;
pub use profile::MachineProfile;
pub(crate) use profile::{MOST_STALL, PathRates};
pub use step::{Allocation, StepCost};
pub use study::StudyModel;

/// The rounds of a tree over so many.
pub(crate) fn doublings_in(count: usize) -> f64 {
    f64::from(count.next_power_of_two().ilog2())
}

/// The line through `points`, which rise in their first number, and level beyond its ends.
fn interpolate(points: impl IntoIterator<Item = [f64; 2]>, at: f64) -> Option<f64> {
    let mut below = None;
    for [x, y] in points {
        if x >= at {
            return Some(below.map_or(y, |[from, start]: [f64; 2]| {
                start + (y - start) * (at - from) / (x - from)
            }));
        }
        below = Some([x, y]);
    }
    below.map(|[_, y]| y)
}
