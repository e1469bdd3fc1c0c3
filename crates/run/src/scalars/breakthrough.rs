//! The mean residence time, from the curves of a tracer that enters and leaves.

use haloflux_core::Result;
use haloflux_io::checkpoint::SolverState;

use super::budget::Budget;
use crate::diagnostics::Diagnostics;

/// A curve has ended once it is within this share of its height from where it will end.
const ENDED: f64 = 0.01;

/// The integrals of a concentration, less its value at the start, over the volume that passes. A flow that changes then gives the
/// residence time of its mean rate (Niemi, 1977).
#[derive(Clone, Copy, Debug, Default)]
struct Curve {
    start: f64,
    last: f64,
    /// The farthest that it has been from its start.
    height: f64,
    area: f64,
    moment: f64,
    volume: f64,
    duration: f64,
}

impl Curve {
    /// Adds a `value` at a `time`, with the `volume` that passes in the `duration` for which it stands.
    fn add(&mut self, value: f64, volume: f64, [time, duration]: [f64; 2]) {
        self.last = value - self.start;
        self.height = self.height.max(self.last.abs());
        self.area += self.last * volume;
        let passed = self.volume + volume * (time - self.duration) / duration;
        self.moment += self.last * volume * passed;
        self.volume += volume;
        self.duration += duration;
    }

    /// The time in which a `volume` passes at the mean rate.
    fn time_of(&self, volume: f64) -> f64 {
        volume * self.duration / self.volume
    }

    /// How long a step has been at its last value, on average.
    fn age(&self) -> f64 {
        self.time_of(self.area / self.last)
    }

    /// The mean time of a pulse.
    fn centre(&self) -> f64 {
        self.time_of(self.moment / self.area)
    }

    fn values(&mut self) -> [&mut f64; 7] {
        let Self { start, last, height, area, moment, volume, duration } = self;
        [start, last, height, area, moment, volume, duration]
    }
}

/// What has been seen of one tracer at the openings of a flow in time. It serves for a pulse, a step and a washout.
#[derive(Clone, Debug)]
pub struct Breakthrough {
    tracer: String,
    /// All that enters or is released, as a concentration in the fluid that enters.
    input: Curve,
    /// The bulk concentration at each outlet, by its name.
    outlets: Vec<(String, Curve)>,
    has_decay: bool,
}

impl Breakthrough {
    /// For these `outlets`, from the budget of the initial state.
    pub fn new(scalar: &super::Scalar, outlets: &[String], initial: &Budget) -> Self {
        let own = initial.boundaries.iter().filter(|own| outlets.contains(&own.name));
        let outlets = Vec::from_iter(
            own.map(|own| (own.name.clone(), Curve { start: own.mean, ..Curve::default() })),
        );
        // Before the start, the fluid that entered is taken to have been like that which left.
        let start =
            outlets.iter().map(|own| own.1.start).sum::<f64>() / outlets.len().max(1) as f64;
        Self {
            tracer: scalar.name.clone(),
            input: Curve { start, ..Curve::default() },
            outlets,
            has_decay: scalar.decay > 0.0,
        }
    }

    /// Adds the `budget` of a step of this `length`. The `clock` has its time and its duration, which leave out what a ramp has delayed.
    pub fn add(&mut self, budget: &Budget, length: f64, clock: [f64; 2]) {
        let others =
            budget.boundaries.iter().filter(|own| own.flows[1] <= own.flows[0] || !own.is_open);
        let flow: f64 = others.clone().map(|own| own.flows[0] - own.flows[1]).sum();
        let supply = others.map(|own| own.inflow()).sum::<f64>() + budget.released;
        let entering = if flow > 0.0 { supply / flow } else { self.input.start };
        self.input.add(entering, flow.max(0.0) * length, clock);
        for own in &budget.boundaries {
            let volume = (own.flows[1] - own.flows[0]).max(0.0) * length;
            let curves = self.outlets.iter_mut().filter(|outlet| outlet.0 == own.name);
            curves.for_each(|(_, curve)| curve.add(own.bulk(), volume, clock));
        }
    }

    fn highest(&self) -> f64 {
        self.outlets.iter().map(|own| own.1.height).fold(0.0, f64::max)
    }

    /// Whether the input has stayed on. Its height cannot tell, since diffusion at an inlet starts it with a spike.
    fn is_step(&self) -> bool {
        let Curve { last, volume, area, .. } = self.input;
        last.abs() * volume > 0.5 * area.abs() && last.abs() > ENDED * self.highest()
    }

    /// The outlets that the tracer has reached, or left.
    fn reached(&self) -> impl Iterator<Item = &(String, Curve)> {
        let least = ENDED * ENDED * self.highest();
        self.outlets.iter().filter(move |own| own.1.height > least && own.1.volume > 0.0)
    }

    /// `OUTLET.TRACER_residence_time`, in seconds: how far the outlet's curve lags behind the input.
    pub fn results(&self) -> Diagnostics {
        let input = self.input;
        let lag = |curve: &Curve| match self.is_step() {
            true => input.age() - curve.age(),
            // A cloud that is there at the start has no input.
            false if input.area.abs() < ENDED * curve.area.abs() => curve.centre(),
            false => curve.centre() - input.centre(),
        };
        let named = self
            .reached()
            .map(|(name, curve)| (format!("{name}.{}_residence_time", self.tracer), lag(curve)));
        named.filter(|own| own.1.is_finite()).collect()
    }

    /// A warning for each outlet whose curve has not ended.
    pub fn warnings(&self) -> Vec<String> {
        let is_short = |curve: &Curve| match self.is_step() {
            true => {
                self.outlets.len() == 1
                    && !self.has_decay
                    && (curve.last / self.input.last - 1.0).abs() > ENDED
            }
            false => curve.last.abs() > ENDED * curve.height,
        };
        let warning = |(name, _): &(String, _)| {
            format!(
                "the curve of `{}` at `{name}` has not ended, so its residence time is too short: run for longer",
                self.tracer
            )
        };
        self.reached().filter(|own| is_short(&own.1)).map(warning).collect()
    }

    /// Collective. Registers its integrals.
    pub fn state(&mut self, state: &mut SolverState) -> Result<()> {
        let curves = self.outlets.iter_mut().map(|own| &mut own.1).chain([&mut self.input]);
        let places = Vec::from_iter(curves.flat_map(Curve::values));
        let mut values = Vec::from_iter(places.iter().map(|place| **place));
        state.shared(&format!("breakthrough.{}", self.tracer), &mut values)?;
        places.into_iter().zip(values).for_each(|(place, value)| *place = value);
        Ok(())
    }
}
