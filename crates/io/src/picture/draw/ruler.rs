//! How values are placed and labelled along an axis.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use super::canvas::{require_drawable, tick_label};
use crate::picture::file::Drawn;
use crate::picture::lines::Scale;

/// An axis over [places](Scale::place).
#[derive(Clone)]
pub(super) struct Ruler {
    scale: Scale,
    range: Range<f64>,
}

impl Ruler {
    /// Round these places, with a margin that is this share of their span.
    pub fn round(scale: Scale, places: impl Iterator<Item = f64>, margin: f64) -> Drawn<Self> {
        let range = match scale {
            Scale::Linear | Scale::Falling => span(places, margin),
            Scale::FromZero => 0.0..span(places.chain([0.0]), margin).end,
            // At least wide enough to hold two ticks, or one power of two.
            Scale::Log | Scale::Doubling | Scale::Bytes => {
                let Range { start, end } = span(places, margin.max(0.03));
                let missing = 0.5 * (0.8 - (end - start)).max(0.0);
                start - missing..end + missing
            }
        };
        require_drawable(&range).map(|()| Self { scale, range })
    }

    /// The characters in the longest label of at most so many ticks.
    pub fn longest_label(&self, ticks: usize) -> usize {
        self.key_points(ticks).iter().map(|place| self.format_ext(place).len()).max().unwrap_or(0)
    }

    /// How far along the axis a place is, from 0 to 1.
    pub fn share(&self, place: f64) -> f64 {
        (place - self.range.start) / (self.range.end - self.range.start)
    }
}

impl Ranged for Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, place: &f64, pixels: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range.clone()).map(place, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let (most, Range { start, end }) = (hint.max_num_points(), self.range());
        let powers = start.floor() as i32..=end.ceil() as i32;
        let ticks: Vec<f64> = match self.scale {
            _ if most == 0 => return Vec::new(),
            Scale::Linear | Scale::FromZero | Scale::Falling => {
                return RangedCoordf64::from(start..end).key_points(hint);
            }
            Scale::Log if end - start < 2.5 => powers
                .flat_map(|power| [1.0_f64, 2.0, 5.0].map(|digit| f64::from(power) + digit.log10()))
                .collect(),
            _ => {
                let step = ((end - start) / (most.max(2) - 1) as f64).ceil().max(1.0) as i32;
                powers.filter(|power| power % step == 0).map(f64::from).collect()
            }
        };
        ticks.into_iter().filter(|tick| (start..=end).contains(tick)).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Ruler {
    fn format_ext(&self, &place: &f64) -> String {
        let in_units = |units: &[&str]| {
            let nth = ((place / 10.0) as usize).min(units.len() - 1);
            format!("{}{}", (place - 10.0 * nth as f64).exp2(), units[nth])
        };
        match self.scale {
            Scale::Linear | Scale::FromZero => tick_label(place, &self.range),
            Scale::Falling => tick_label(-place, &self.range),
            Scale::Log => tick_label(10_f64.powf(place), &(0.0..10_f64.powf(place))),
            Scale::Doubling if place < 14.0 => in_units(&[""]),
            Scale::Doubling => in_units(&["", "Ki", "Mi"]),
            Scale::Bytes => in_units(&[" B", " KiB", " MiB", " GiB", " TiB"]),
        }
    }
}

/// A range round `values`, with a margin that is this share of it.
fn span(values: impl Iterator<Item = f64>, margin: f64) -> Range<f64> {
    let widen = |(least, most): (f64, f64), (low, high)| (least.min(low), most.max(high));
    let (least, most) = values.map(|value| (value, value)).reduce(widen).unwrap_or_default();
    let margin = match least.abs().max(most.abs()) {
        ..1e-280 => 1.0,
        // Values that are equal to rounding still need a scale.
        size if most - least <= 1e-12 * size => 0.05 * size,
        _ => margin * (most - least),
    };
    least - margin..most + margin
}

impl Scale {
    /// Where a value lies, in the units in which the axis is linear.
    pub(super) fn place(self, value: f64) -> f64 {
        match self {
            Self::Linear | Self::FromZero => value,
            Self::Falling => -value,
            Self::Log => value.log10(),
            Self::Doubling | Self::Bytes => value.log2(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, values: [f64; 2]) -> Vec<String> {
        let ruler =
            Ruler::round(scale, values.map(|value| scale.place(value)).into_iter(), 0.0).unwrap();
        ruler.key_points(7).iter().map(|place| ruler.format_ext(place)).collect()
    }

    #[test]
    fn logarithmic_axes_have_round_ticks() {
        assert_eq!(labels(Scale::Log, [0.4, 30.0]), ["0.5", "1", "2", "5", "10", "20"]);
        assert_eq!(labels(Scale::Log, [0.01, 100.0]), ["0.01", "0.1", "1", "10", "100"]);
        assert_eq!(labels(Scale::Bytes, [8.0, 4e6]), ["16 B", "256 B", "4 KiB", "64 KiB", "1 MiB"]);
        assert_eq!(labels(Scale::Doubling, [2.0, 2.0]), ["2"]);
    }
}
