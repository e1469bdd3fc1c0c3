//! The formulas in t that drive a flow, and when they have settled.

use std::array::from_fn;

use haloflux_core::space::Bounds;

use crate::expression::Expression;

/// A time by which every ramp is over, in seconds or in steps. A run without an end looks this far ahead.
const FOREVER: f64 = 1e10;
/// The places at which a formula is examined, unless it is a shape times a factor in t.
const PLACES: u32 = 48;
/// Changes of less than this share of a value are rounding.
const ROUNDING: f64 = 1e-13;
/// An input whose mean in the long run is a smaller share of its peak has died away, or swings about zero.
const LEAST_MEAN: f64 = 1e-3;

/// One input of a case that may change in time: an inlet's velocity, a pressure or a force.
///
/// ```
/// use haloflux_core::space::Bounds;
/// use haloflux_input::TimedInput;
///
/// let velocity = ["6 * y * (1 - y) * if(t > 1000, 1, 0)".parse()?, 0.0.into()];
/// let side = Bounds { min: [0.0; 3], max: [0.0, 1.0, 0.0] };
/// let inlet = TimedInput::new("lbm.sides.x_min.inlet.velocity", &velocity, side);
/// assert!((inlet.settling_time(1e-4, None).unwrap() - 1000.0).abs() < 0.01);
/// assert_eq!(inlet.settled(None)[0].value([0.0, 0.5, 0.0], 0.0), 1.5);
/// # Ok::<(), haloflux_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct TimedInput {
    key: String,
    formulas: Vec<Expression>,
    region: Bounds,
}

impl TimedInput {
    /// The components that a case gives under `key`, which hold somewhere in `region`. The region is
    /// in the formulas' own coordinates, and their t is the solver's time.
    pub fn new(key: impl Into<String>, formulas: &[Expression], region: Bounds) -> Self {
        Self { key: key.into(), formulas: formulas.into(), region }
    }

    /// The key under which the case gives it.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The time from which the input changes, up to the run's `end`, by no more than `tolerance`
    /// times its whole change. It is 0 for a constant, and `None` for one that never settles.
    pub fn settling_time(&self, tolerance: f64, end: Option<f64>) -> Option<f64> {
        let changes = self.change_test(tolerance, end);
        let (mut early, mut late) = (0.0, end.map_or(0.1 * FOREVER, |end| end * (1.0 - 1e-3)));
        if !changes(early) || changes(late) {
            return (!changes(late)).then_some(0.0);
        }
        for _ in 0..100 {
            let middle = f64::midpoint(early, late);
            *(if changes(middle) { &mut early } else { &mut late }) = middle;
            if late - early < 1e-7 * late {
                break;
            }
        }
        Some(late)
    }

    /// Whether the input changes between `time` and the run's `end`, in the sense of
    /// [`settling_time`](Self::settling_time).
    pub fn changes_after(&self, time: f64, tolerance: f64, end: Option<f64>) -> bool {
        self.change_test(tolerance, end)(time)
    }

    /// The components after any ramp, without t, for reference speeds and directions. An input that
    /// pulsates gives its mean. One that dies away, swings about zero or grows for ever gives its
    /// peak before the run's `end`.
    pub fn settled(&self, end: Option<f64>) -> Vec<Expression> {
        let all = |change: &dyn Fn(&Expression) -> Expression| {
            Vec::from_iter(self.formulas.iter().map(change))
        };
        let peaks = self.signals().map(|(formula, point)| {
            let [least, most] = formula.extremes(point, [0.0, end.unwrap_or(FOREVER)]);
            if -least.1 > 1.001 * most.1 { least } else { most }
        });
        let highest = peaks
            .filter(|peak| peak.1.is_finite())
            .reduce(|best, next| if next.1.abs() > best.1.abs() { next } else { best });
        let peak = all(&|formula| formula.at_time(highest.map_or(0.0, |peak| peak.0)));
        let [mean, later] = [0.1, 0.2].map(|share| all(&|own| own.mean_after(share * FOREVER)));
        let [of_peak, of_mean, of_later] = [&peak, &mean, &later].map(|own| self.strength(own));
        let lasts = of_mean > LEAST_MEAN * of_peak && (of_later - of_mean).abs() < 0.1 * of_mean;
        if lasts { mean } else { peak }
    }

    /// Tells for a time whether the input changes after it. The whole change is measured once.
    fn change_test(&self, tolerance: f64, end: Option<f64>) -> impl Fn(f64) -> bool {
        let end = end.unwrap_or(FOREVER);
        let change = move |(formula, point): &(&Expression, [f64; 3]), from: f64| {
            let [(_, least), (_, most)] = formula.extremes(*point, [from.min(end), end]);
            if most - least > ROUNDING * most.abs() { most - least } else { 0.0 }
        };
        let signals = Vec::from_iter(self.signals());
        let whole = signals.iter().map(|signal| change(signal, 0.0)).fold(0.0, f64::max);
        let allowed = tolerance * whole.min(f64::MAX);
        move |time| signals.iter().any(|signal| change(signal, time) > allowed)
    }

    /// Each formula in t, with each place at which it is examined.
    fn signals(&self) -> impl Iterator<Item = (&Expression, [f64; 3])> {
        self.formulas.iter().filter(|formula| formula.varies_in_time()).flat_map(|formula| {
            let strongest = formula.separated().and_then(|[shape, _]| {
                let size = |point: &[f64; 3]| shape.value(*point, 0.0).abs();
                let sound = self.places().filter(|point| size(point).is_finite());
                sound.max_by(|one, other| size(one).total_cmp(&size(other)))
            });
            let places = strongest.map_or_else(|| self.places().collect(), |point| vec![point]);
            places.into_iter().map(move |point| (formula, point))
        })
    }

    /// The sum of the sizes of formulas without t over the region.
    fn strength(&self, formulas: &[Expression]) -> f64 {
        let sizes =
            self.places().flat_map(|point| formulas.iter().map(move |f| f.value(point, 0.0)));
        sizes.filter(|size| !size.is_nan()).map(f64::abs).sum()
    }

    /// The region's middle, and points that fill it evenly: multiples of irrational steps.
    fn places(&self) -> impl Iterator<Item = [f64; 3]> + use<> {
        let (region, steps) = (self.region, [2f64, 3.0, 7.0].map(f64::sqrt));
        (0..PLACES).map(move |nth| {
            let share = |axis: usize| (0.5 + f64::from(nth) * steps[axis]).fract();
            from_fn(|axis| region.min[axis] + share(axis) * region.edges()[axis])
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(text: &str) -> TimedInput {
        TimedInput::new("key", &[text.parse().unwrap()], Bounds { min: [0.0; 3], max: [1.0; 3] })
    }

    #[test]
    fn an_input_settles_after_its_last_change_before_the_end() {
        for (text, end, expected) in [
            ("2 * y", None, Some(0.0)),
            ("if(t > 1000, 1, 0)", None, Some(1000.0)),
            ("if(t > 1000, 1, 0)", Some(900.0), Some(0.0)),
            ("101325 + (t > 3e-6)", None, Some(3e-6)),
            ("1 + (t > 5000) * (t < 5000.01)", None, Some(5000.01)),
            ("y + if(y > 0.8, exp(-(t - 70)^2), 0)", None, Some(70.0 + 1e4f64.ln().sqrt())),
            ("1 - exp(-t)", None, Some(1e4f64.ln())),
            ("t / (1 + t)", None, Some(1e4)),
            ("if(t < 8, sin(t), 0)", None, Some(8.0)),
            ("1 + 1e-3 * sin(t)", None, None),
            ("mod(t, 2) < 1", None, None),
            ("t", Some(5.0), None),
        ] {
            let found = input(text).settling_time(1e-4, end);
            let is_near = found.zip(expected).is_some_and(|(a, b)| (a - b).abs() <= 1e-3 * b);
            assert!(is_near || found == expected, "{text}: {found:?}");
        }
    }

    #[test]
    fn the_settled_value_is_the_limit_the_mean_or_the_peak() {
        for (text, expected) in [
            ("4 * y * (0.5 + 0.5 * tanh(t - 2))", 2.0),
            ("tanh(t - x) * 3", 3.0),
            ("if(t < 3, 5, y)", 0.5),
            ("min(t / 100, 1)", 1.0),
            ("2 + sin(2 * pi * t)", 2.0),
            ("3 * sin(pi * t / 8)", 3.0),
            ("y * exp(-(t - 4)^2)", 0.5),
            ("-0.5 * t", -4.0),
        ] {
            let found = input(text).settled(Some(8.0))[0].value([0.5; 3], f64::NAN);
            assert!((found - expected).abs() < 1e-6, "{text}: {found}");
        }
    }
}
