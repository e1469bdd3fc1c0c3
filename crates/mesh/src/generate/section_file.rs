//! Files of an aerofoil's coordinates. Selig's run from the trailing edge round the nose and back. Lednicer's
//! give two counts, and then each side from the nose.

use std::path::Path;

use haloflux_core::{Error, Result};
use haloflux_io::read_text;
use num_complex::Complex64;

use super::section::{Section, Spline};

const FEWEST_POINTS: usize = 9;
const MOST_POINTS: usize = 100_000;
/// A trailing edge up to this thickness is closed, in chords.
const WIDEST_GAP: f64 = 0.03;

impl Section {
    pub fn read(path: &Path) -> Result<Self> {
        let section = coordinates(&read_text(path)?).and_then(in_one_loop).and_then(normalised);
        section
            .map(|points| Self::Points(Spline::new(points)))
            .map_err(|problem| Error::Input(format!("{}: {problem}", path.display())))
    }
}

/// Words may come before the coordinates and after them, but not between.
fn coordinates(text: &str) -> Result<Vec<Complex64>, String> {
    let (mut points, mut stray) = (Vec::new(), None);
    for (line, number) in text.lines().zip(1..) {
        let content = line.split(['#', '!']).next().unwrap_or_default();
        let words = content.split(|letter: char| letter.is_whitespace() || ",;()".contains(letter));
        let values = words.filter(|word| !word.is_empty()).map(|word| {
            word.replace(['D', 'd'], "e").parse().ok().filter(|value: &f64| value.is_finite())
        });
        let values = Vec::from_iter(values.take(5));
        let refusal = |(number, line): (usize, &str)| {
            let shown = String::from_iter(line.trim().chars().take(60));
            format!("line {number} should be x and y, with decimal points, and is `{shown}`")
        };
        match (&values[..], stray) {
            ([], _) => {}
            ([Some(x), Some(y)] | [Some(x), Some(y), Some(0.0)], None) => {
                points.push(Complex64::new(*x, *y))
            }
            ([Some(_), Some(_)], Some(stray)) => return Err(refusal(stray)),
            ([Some(_), Some(_), ..], _) => return Err(refusal((number, line))),
            ([Some(_), ..], _) if !points.is_empty() => return Err(refusal((number, line))),
            _ if points.is_empty() => {}
            _ => stray = stray.or(Some((number, line))),
        }
        if points.len() > MOST_POINTS {
            return Err(format!("it has over {MOST_POINTS} points"));
        }
    }
    match points.len() {
        FEWEST_POINTS.. => Ok(points),
        count => Err(format!(
            "it has {count} pairs of coordinates, and an aerofoil needs {FEWEST_POINTS} or more"
        )),
    }
}

/// From the trailing edge round to it again.
fn in_one_loop(mut points: Vec<Complex64>) -> Result<Vec<Complex64>, String> {
    let Complex64 { re: upper, im: lower } = points[0];
    if [upper, lower].iter().all(|count| *count >= 2.0 && count.fract() == 0.0)
        && points[1].re < points[2].re
    {
        points.remove(0);
        if upper + lower != points.len() as f64 {
            return Err(format!(
                "it announces {upper} and {lower} points, and has {}",
                points.len()
            ));
        }
    }
    let (front, chord) = extent(&points);
    if let Some(end) = points.windows(2).position(|pair| pair[0].re - pair[1].re > 0.9 * chord) {
        points[..=end].reverse();
    }
    points.dedup();
    match [points[0], points[points.len() - 1]].iter().all(|end| end.re > front + 0.98 * chord) {
        true => Ok(points),
        false => Err("its points must run from the trailing edge round the nose and back, or from the nose along \
                      each side in turn, with the nose at the least x. Is it cut short?".into()),
    }
}

/// The least x, and the chord.
fn extent(points: &[Complex64]) -> (f64, f64) {
    let places = || points.iter().map(|point| point.re);
    let front = places().fold(f64::INFINITY, f64::min);
    (front, places().fold(front, f64::max) - front)
}

/// In chords, over the top first, and with the two ends of a blunt trailing edge drawn together at (1, 0).
fn normalised(mut points: Vec<Complex64>) -> Result<Vec<Complex64>, String> {
    let (last, (front, _)) = (points.len() - 1, extent(&points));
    let rear = 0.5 * (points[0] + points[last]);
    points.iter_mut().for_each(|point| *point = 1.0 + (*point - rear) / (rear.re - front));
    let area: f64 =
        points.windows(2).map(|pair| 0.5 * ((pair[0] - 1.0).conj() * (pair[1] - 1.0)).im).sum();
    if area < 0.0 {
        points.reverse();
    }
    let half_gap = points[0] - 1.0;
    let gap = 2.0 * half_gap.norm_sqr().sqrt();
    if gap > WIDEST_GAP {
        return Err(format!(
            "its trailing edge is {gap:.3} chords thick, and only one of up to {WIDEST_GAP} can be closed"
        ));
    }
    if !(1e-3..0.6).contains(&area.abs()) {
        return Err(format!(
            "it encloses {:.1e} square chords, which is no aerofoil's area",
            area.abs()
        ));
    }
    let nose =
        (0..=last).min_by(|&one, &other| points[one].re.total_cmp(&points[other].re)).unwrap_or(0);
    if let Some(nth) = (1..=last).find(|&nth| {
        (points[nth].re - points[nth - 1].re) * if nth <= nose { 1.0 } else { -1.0 } > 1e-3
    }) {
        return Err(format!(
            "its outline turns back near x = {:.3} chords: is a point mistyped?",
            points[nth].re
        ));
    }
    for (nth, point) in points.iter_mut().enumerate() {
        let share = point.re.min(1.0) * point.re.min(1.0);
        *point -= half_gap * (share * share * if nth <= nose { 1.0 } else { -1.0 });
    }
    (points[0], points[last]) = (Complex64::ONE, Complex64::ONE);
    points.dedup_by(|one, other| (*one - *other).norm_sqr() < 1e-14);
    Ok(points)
}
