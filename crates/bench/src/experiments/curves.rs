//! Several ways to move messages, timed over a range of sizes.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};
use haloflux_workloads::{TrafficGenerator, TrafficPattern};

use crate::report::{Sheet, cells};
use crate::{Lab, LatencyFit, Quartiles};

/// One way to move messages of any size.
pub(super) struct MessageMethod<'a> {
    pub name: String,
    pub comm: &'a dyn Comm,
    /// With any length.
    pub pattern: TrafficPattern,
}

pub(super) struct Curves {
    pub names: Vec<String>,
    pub sizes: Vec<usize>,
    /// By way, and then by size.
    pub seconds: Vec<Vec<Quartiles>>,
}

impl Curves {
    /// Collective. From 8 bytes up to `most`, which is a power of two.
    pub fn measure(lab: &Lab, ways: &[MessageMethod], most: usize) -> Result<Self> {
        let smaller = (3..most.ilog2()).step_by(lab.effort.choose(5, 2)).map(|power| 1 << power);
        let sizes: Vec<usize> = smaller.filter(|&bytes| 2 * bytes < most).chain([most]).collect();
        let mut seconds = vec![Vec::new(); ways.len()];
        for &bytes in &sizes {
            let open = |way: &MessageMethod| {
                TrafficGenerator::new(way.comm, &TrafficPattern { bytes, ..way.pattern.clone() })
            };
            let times = lab.race(&mut ways.iter().map(open).collect::<Result<Vec<_>>>()?)?;
            seconds.iter_mut().zip(times).for_each(|(curve, time)| curve.push(time));
        }
        Ok(Self { names: ways.iter().map(|way| way.name.clone()).collect(), sizes, seconds })
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.seconds.iter_mut().flatten().for_each(|time| *time = time.scaled(factor));
        self
    }

    pub fn fit(&self, way: usize) -> Option<LatencyFit> {
        LatencyFit::fit(&self.points(way, 1.0).collect::<Vec<_>>())
    }

    /// The first way's time over the second's, at the largest size.
    pub fn ratio_at_largest(&self, [way, other]: [usize; 2]) -> f64 {
        let last = self.sizes.len() - 1;
        self.seconds[way][last].median / self.seconds[other][last].median
    }

    /// In microseconds, with a row for each size.
    pub fn sheet(&self, name: &str, title: String) -> Sheet {
        let mut sheet = Sheet::new(name, title, &["bytes"]).with_columns(&self.names);
        for (nth, &bytes) in self.sizes.iter().enumerate() {
            sheet.add_with(cells![bytes], self.seconds.iter().map(|curve| curve[nth].scaled(1e6)));
        }
        sheet
    }

    pub fn panel(&self, what: &str) -> Panel {
        let curve = |(way, name)| Curve::new(name, Stroke::MarkedLine, self.points(way, 1e6));
        let curves = self.names.iter().enumerate().map(curve).collect();
        Panel::scaled(("message", Scale::Bytes), (format!("µs {what}"), Scale::Log), curves)
    }

    pub fn points(&self, way: usize, per_second: f64) -> impl Iterator<Item = [f64; 2]> {
        let times = self.sizes.iter().zip(&self.seconds[way]);
        times.map(move |(&bytes, time)| [bytes as f64, per_second * time.median])
    }
}
