//! Interval arithmetic: bounds on a formula over a stretch of time, however briefly it changes.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::{OPERATIONS, SyntaxNode, TIME};

/// The least and the greatest value.
pub(super) type Interval = [f64; 2];

const ANY: Interval = [f64::NEG_INFINITY, f64::INFINITY];

impl SyntaxNode {
    /// Holds every value that the formula takes at `point` during `times`, but for rounding.
    pub(super) fn enclosure(&self, point: [f64; 3], times: Interval) -> Interval {
        match self {
            Self::Number(number) => [*number; 2],
            Self::Variable(TIME) => times,
            Self::Variable(axis) => [point[*axis]; 2],
            Self::Call(operation, arguments) => {
                let mut bounds = [[0.0; 2]; 3];
                for (bound, argument) in bounds.iter_mut().zip(arguments) {
                    *bound = argument.enclosure(point, times);
                }
                apply(*operation, bounds)
            }
        }
    }
}

fn hull(values: impl IntoIterator<Item = f64>) -> Interval {
    values.into_iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[least, most], value| {
        if value.is_nan() { ANY } else { [least.min(value), most.max(value)] }
    })
}

fn apply(operation: usize, [a, b, c]: [Interval; 3]) -> Interval {
    let at = |a: f64, b: f64| (OPERATIONS[operation].apply)([a, b, c[0]]);
    if [a, b, c].iter().all(|[least, most]| least == most) {
        return [at(a[0], b[0]); 2];
    }
    // A function that is monotonic in each argument has its extremes at the corners.
    let corners = || hull([at(a[0], b[0]), at(a[0], b[1]), at(a[1], b[0]), at(a[1], b[1])]);
    let has_zero = |[least, most]: Interval| least <= 0.0 && most >= 0.0;
    let nearest_zero = |[least, most]: Interval| 0f64.max(least).min(most);
    let passes =
        |phase: f64, period: f64| ((a[1] - phase) / period).floor() * period + phase >= a[0];
    let wave = |crest: f64| {
        let turns = [(crest, 1.0), (crest + PI, -1.0)].into_iter();
        hull(turns.filter(|turn| passes(turn.0, TAU)).map(|turn| turn.1).chain(corners()))
    };
    match OPERATIONS[operation].name {
        "if" if a == [0.0; 2] => c,
        "if" if !has_zero(a) => b,
        "if" => hull([b, c].into_iter().flatten()),
        "*" if a == [0.0; 2] || b == [0.0; 2] => [0.0; 2],
        "/" if has_zero(b) => ANY,
        "sin" => wave(FRAC_PI_2),
        "cos" => wave(0.0),
        "tan" if passes(FRAC_PI_2, PI) => ANY,
        "abs" | "cosh" | "hypot" => {
            hull(corners().into_iter().chain([at(nearest_zero(a), nearest_zero(b))]))
        }
        "^" | "pow" if a[0] < 0.0 && (b[0] != b[1] || b[0] < 0.0 && has_zero(a)) => ANY,
        "^" | "pow" => hull(corners().into_iter().chain([at(nearest_zero(a), b[0])])),
        "atan2" if has_zero(a) && b[0] <= 0.0 => [-PI, PI],
        "mod" if b[0] != b[1] || passes(0.0, b[0].abs()) => [0.0, b[0].abs().max(b[1].abs())],
        _ => corners(),
    }
}

#[cfg(test)]
mod tests {
    use crate::expression::Expression;

    #[test]
    fn every_value_lies_within_its_enclosure() {
        let formulas = "sin(3*t); cos(t-x); tan(t); (t-2)^2; (t-2)^3; (t-2)^-2; 2^t; t^t; 1/(t-2); \
            abs(t-2); cosh(t-2); hypot(t-2, 1-t); atan2(t-2, 1-t); mod(t, 0.7); mod(3, t); \
            if(t>2, t, -t); floor(t)*sign(t-2); min(t, 2)-max(1, t); exp(-t)*(t<=3)";
        for text in formulas.split(';') {
            let formula = text.parse::<Expression>().unwrap().0;
            for (start, width) in
                (1..40).flat_map(|n| [0.1, 0.9, 7.0].map(|w| (0.11 * n as f64, w)))
            {
                let [least, most] = formula.enclosure([0.5; 3], [start, start + width]);
                for time in (0..=20).map(|nth| start + width * f64::from(nth) / 20.0) {
                    let value = formula.value(&[0.5, 0.5, 0.5, time]);
                    assert!(least - 1e-9 <= value && value <= most + 1e-9, "{text} at {time}");
                }
            }
        }
    }
}
