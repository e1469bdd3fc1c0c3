//! Messages that travel beside other messages, or during arithmetic.

use haloflux_core::Result;
use haloflux_core::simd::SimdLevel;

use crate::exercise::Exercise;
use crate::loops::arithmetic;
use crate::traffic::TrafficGenerator;

/// Short messages that are all in flight at once.
pub struct Burst(pub Vec<TrafficGenerator>);

impl Exercise for Burst {
    fn repeat(&mut self) -> Result<()> {
        fn nested(streams: &mut [TrafficGenerator]) -> Result<()> {
            streams
                .split_first_mut()
                .map_or(Ok(()), |(first, rest)| first.exchange_during(|_| nested(rest)))
        }
        nested(&mut self.0)
    }

    fn verify(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(TrafficGenerator::verify)
    }
}

/// Messages, or tiles of so many rounds of arithmetic, or both.
pub struct Mix {
    /// The messages.
    pub traffic: Option<TrafficGenerator>,
    /// The pieces of arithmetic.
    pub tiles: usize,
    /// The rounds in each piece.
    pub rounds: usize,
    /// Whether the transport is called between the pieces.
    pub polls: bool,
    /// The instructions of the arithmetic.
    pub simd: SimdLevel,
}

impl Exercise for Mix {
    fn repeat(&mut self) -> Result<()> {
        let compute = |poll: &mut dyn FnMut()| {
            for _ in 0..self.tiles {
                arithmetic(self.simd, false, self.rounds)?;
                if self.polls {
                    poll();
                }
            }
            Ok(())
        };
        match &mut self.traffic {
            Some(traffic) => traffic.exchange_during(compute),
            None => compute(&mut || {}),
        }
    }

    fn verify(&mut self) -> Result<()> {
        self.traffic.as_mut().map_or(Ok(()), TrafficGenerator::verify)
    }
}
