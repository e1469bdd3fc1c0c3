//! The Tollmien-Schlichting wave of plane Poiseuille flow, from the Orr-Sommerfeld equation.
//!
//! The base flow is U = 1 − y². The stream function is φ(y) exp(i (x − c t)), and
//! (U − c)(φ″ − φ) − U″ φ = (φ⁗ − 2 φ″ + φ) / (i Re), with φ = φ′ = 0 at the walls.

use std::f64::consts::{FRAC_PI_2, PI};

use haloflux_numerics::fft::Complex;

/// The even Chebyshev polynomials in φ. They give c to ten digits at Re 10,000.
const TERMS: usize = 48;
/// A guess of c that is nearest to the wave's, for Re from 5,000 to 10,000.
const SHIFT: f64 = 0.25;
const ITERATIONS: usize = 60;

/// The coefficients of a sum of Chebyshev polynomials.
#[derive(Clone)]
pub struct Series(Vec<Complex>);

impl Series {
    fn of_even(coefficients: &[Complex]) -> Self {
        Self(coefficients.iter().flat_map(|&even| [even, Complex::ZERO]).collect())
    }

    /// The series through a function's values at so many of Chebyshev's points.
    pub fn through(points: u32, function: impl Fn(f64) -> Complex) -> Self {
        let angles = (0..points).map(|nth| PI * (f64::from(nth) + 0.5) / f64::from(points));
        let term = |degree: u32| {
            let terms =
                angles.clone().map(|at| function(at.cos()) * (f64::from(degree) * at).cos());
            terms.sum::<Complex>() * f64::from(1 + degree.min(1)) / f64::from(points)
        };
        Self((0..points).map(term).collect())
    }

    pub fn at(&self, y: f64) -> Complex {
        (0..).zip(&self.0).map(|(degree, term)| term * (f64::from(degree) * y.acos()).cos()).sum()
    }

    pub fn derivative(&self) -> Self {
        let mut terms = vec![Complex::ZERO; self.0.len() + 1];
        for degree in (1..self.0.len()).rev() {
            terms[degree - 1] = terms[degree + 1] + self.0[degree] * (2 * degree) as f64;
        }
        terms[0] *= 0.5;
        terms.pop();
        Self(terms)
    }

    /// The real part of `factor` exp(i x) times the series, as a case's formula.
    pub fn wave(&self, factor: Complex) -> String {
        let terms = (0..).zip(&self.0).filter(|(_, term)| term.norm_sqr() > 1e-14);
        let terms = Vec::from_iter(terms.map(|(degree, term)| {
            let Complex { re, im } = factor * term;
            format!("(({re:e}) * cos(x) - ({im:e}) * sin(x)) * cos({degree} * acos(y))")
        }));
        terms.join(" + ")
    }
}

/// The wave's complex speed c, and its φ, which is 1 in the middle. It is found by inverse iteration
/// on a collocation of the equation.
pub fn least_stable_wave(reynolds: f64) -> (Complex, Series) {
    // The equation is (A − SHIFT B) φ = (c − SHIFT) B φ. The last two rows are the wall's conditions.
    let [mut shifted, mut inertia] = [(); 2].map(|()| vec![vec![Complex::ZERO; TERMS]; TERMS]);
    for term in 0..TERMS {
        let unit = Vec::from_iter((0..TERMS).map(|nth| Complex::from(f64::from(nth == term))));
        let value = Series::of_even(&unit);
        let second = value.derivative().derivative();
        let fourth = second.derivative().derivative();
        for row in 0..TERMS - 2 {
            let y = (FRAC_PI_2 * (row + 1) as f64 / (TERMS - 2) as f64).cos();
            let [value, second, fourth] = [&value, &second, &fourth].map(|own| own.at(y));
            let viscous = (fourth - 2.0 * second + value) / (Complex::I * reynolds);
            inertia[row][term] = second - value;
            shifted[row][term] = (1.0 - y * y - SHIFT) * (second - value) + 2.0 * value - viscous;
        }
        shifted[TERMS - 2][term] = value.at(1.0);
        shifted[TERMS - 1][term] = value.derivative().at(1.0);
    }
    let (mut terms, mut gain) = (vec![Complex::ONE; TERMS], Complex::ONE);
    for _ in 0..ITERATIONS {
        let product = |row: &Vec<Complex>| row.iter().zip(&terms).map(|(a, b)| a * b).sum();
        terms = solve(shifted.clone(), inertia.iter().map(product).collect());
        gain = Series::of_even(&terms).at(0.0);
        terms.iter_mut().for_each(|term| *term /= gain);
    }
    (SHIFT + 1.0 / gain, Series::of_even(&terms))
}

/// Gauss-Jordan elimination, with partial pivoting.
fn solve(mut matrix: Vec<Vec<Complex>>, right: Vec<Complex>) -> Vec<Complex> {
    matrix.iter_mut().zip(right).for_each(|(row, value)| row.push(value));
    for column in 0..matrix.len() {
        let size = |row: &usize| matrix[*row][column].norm_sqr();
        let best = (column..matrix.len()).max_by(|one, other| size(one).total_cmp(&size(other)));
        matrix.swap(column, best.unwrap_or(column));
        let pivot = Vec::from_iter(matrix[column].iter().map(|own| own / matrix[column][column]));
        for row in &mut matrix {
            let factor = row[column];
            row.iter_mut().zip(&pivot).for_each(|(own, pivot)| *own -= factor * pivot);
        }
        matrix[column] = pivot;
    }
    matrix.iter().filter_map(|row| row.last().copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_speed_at_re_10000_is_orszags() {
        let (speed, _) = least_stable_wave(1e4);
        assert!((speed - Complex::new(0.237_526_49, 0.003_739_67)).norm_sqr() < 1e-16, "{speed}");
    }
}
