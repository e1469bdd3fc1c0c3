use std::f64::consts::TAU;

use bytemuck::Zeroable;
use haloflux_core::simd::{Eight, SimdLevel};

use super::*;
use crate::scratch::{Ahead, GHOSTS, Point, scratch_len};

fn applied(scheme: CompactFormula, is_periodic: bool, metric: f64, values: &[f64]) -> Vec<f64> {
    let ends = (!is_periodic).then_some([LineEnd::Open; 2]);
    applied_between(scheme, (ends, [0.0; 2]), metric, values)
}

/// Applies a scheme both in place and into another slot, which must agree.
fn applied_between(
    scheme: CompactFormula,
    (ends, given): (LineEnds, [f64; 2]),
    metric: f64,
    values: &[f64],
) -> Vec<f64> {
    fn both<const REACH: usize, const IS_ODD: bool>(
        operator: CompactOperator<REACH, IS_ODD>,
        line: &mut [Point],
    ) {
        operator.apply::<0>(SimdLevel::default(), line, 0..1, &mut Ahead::default());
        operator.apply::<1>(SimdLevel::default(), line, 1..2, &mut Ahead::default());
    }
    let mut line = vec![Point::zeroed(); scratch_len(values.len())];
    for (point, value) in
        line[GHOSTS - 1..].iter_mut().zip([&given[..1], values, &given[1..]].concat())
    {
        point[..2].fill(Eight([value; 8]));
    }
    let metric = &vec![metric; values.len()];
    match scheme {
        CompactFormula::First => both(FirstDerivative::of(scheme, ends, metric), &mut line),
        CompactFormula::Second => both(SecondDerivative::of(scheme, ends, metric), &mut line),
        CompactFormula::Filter { .. } => both(CompactFilter::of(scheme, ends, metric), &mut line),
    }
    let points = &line[GHOSTS..][..values.len()];
    assert!(points.iter().all(|point| point[0].0 == point[2].0));
    points.iter().map(|point| point[0].0[7]).collect()
}

fn worst(ours: &[f64], right: impl Fn(usize) -> f64) -> f64 {
    ours.iter().enumerate().map(|(nth, ours)| (ours - right(nth)).abs()).fold(0.0, f64::max)
}

#[test]
fn every_wave_has_the_analytic_modified_wavenumber() {
    for (len, waves) in [4, 5, 17, 39, 41, 128, 300]
        .into_iter()
        .flat_map(|len| (0..=len / 2).map(move |waves| (len, waves)))
    {
        let k = TAU * waves as f64 / len as f64;
        let phase = |nth: usize| TAU * (waves * nth % len) as f64 / len as f64 + 0.3;
        let sine = Vec::from_iter((0..len).map(|nth| phase(nth).sin()));
        let first = (14.0 / 9.0 * k.sin() + (2.0 * k).sin() / 18.0) / (1.0 + 2.0 / 3.0 * k.cos());
        let second =
            (24.0 * (1.0 - k.cos()) + 1.5 * (1.0 - (2.0 * k).cos())) / (11.0 + 4.0 * k.cos());
        let removed = 0.02 * (k / 2.0).sin().powi(10) / (1.0 + 0.98 * k.cos());
        assert!(first <= FIRST_WAVENUMBER && second <= SECOND_WAVENUMBER + 1e-14);
        let errors = [
            worst(&applied(CompactFormula::First, true, 1.0, &sine), |nth| {
                first * phase(nth).cos()
            }),
            worst(&applied(CompactFormula::Second, true, 1.0, &sine), |nth| -second * sine[nth]),
            worst(&applied(CompactFormula::Filter { alpha: 0.49 }, true, 1.0, &sine), |nth| {
                -removed * sine[nth]
            }),
        ];
        assert!(errors.iter().all(|&error| error < 3e-14), "{waves} waves on {len}: {errors:?}");
    }
}

/// Of both derivatives of exp(sin x), from so many points to twice as many.
fn orders(is_periodic: bool, span: f64, points: usize) -> [f64; 2] {
    let errors = |len: usize| {
        let h = span / (len - usize::from(!is_periodic)) as f64;
        let x = |nth: usize| 0.4 + nth as f64 * h;
        let values = Vec::from_iter((0..len).map(|nth| x(nth).sin().exp()));
        let first = applied(CompactFormula::First, is_periodic, 1.0 / h, &values);
        let second = applied(CompactFormula::Second, is_periodic, 1.0 / (h * h), &values);
        [
            worst(&first, |nth| x(nth).cos() * values[nth]),
            worst(&second, |nth| (x(nth).cos().powi(2) - x(nth).sin()) * values[nth]),
        ]
    };
    let (coarse, fine) = (errors(points), errors(2 * points));
    [0, 1].map(|nth| (coarse[nth] / fine[nth]).log2())
}

#[test]
fn periodic_derivatives_converge_at_sixth_order() {
    for points in [32, 64] {
        let orders = orders(true, TAU, points);
        println!("from {points} points: {orders:?}");
        assert!(orders.iter().all(|order| (5.9..6.2).contains(order)), "{orders:?}");
    }
}

#[test]
fn closures_converge_at_third_order() {
    let orders = orders(false, 2.0, 100);
    assert!(orders.iter().all(|order| (2.8..3.3).contains(order)), "{orders:?}");
}

#[test]
fn a_bounded_filter_keeps_its_ends_and_straight_lines_and_damps_a_sawtooth() {
    let filter =
        |values: &[f64]| applied(CompactFormula::Filter { alpha: 0.3 }, false, 1.0, values);
    assert!(worst(&filter(&Vec::from_iter((0..10).map(f64::from))), |_| 0.0) < 1e-14);
    let sawtooth = [1.0, -1.0].repeat(20);
    let change = filter(&sawtooth);
    assert_eq!([change[0], change[39]], [0.0; 2]);
    assert!((1..39).all(|nth| (sawtooth[nth] + change[nth]).abs() < 0.34));
    assert!((sawtooth[20] + change[20]).abs() < 1e-8);
}

#[test]
fn a_mirror_gives_the_derivatives_of_the_doubled_periodic_line() {
    let values = Vec::from_iter((0..13).map(|nth| f64::from(nth * nth % 7)));
    for (end, sign) in [(LineEnd::Even, 1.0), (LineEnd::Odd, -1.0)] {
        let images = values.iter().rev().map(|value| sign * value);
        let doubled = Vec::from_iter(values.iter().copied().chain(images));
        for scheme in [CompactFormula::First, CompactFormula::Second] {
            let periodic = applied(scheme, true, 1.0, &doubled);
            let ours = applied_between(scheme, (Some([end; 2]), [9.0; 2]), 1.0, &values);
            assert!(worst(&ours, |nth| periodic[nth]) < 1e-13, "{end:?}, {scheme:?}");
        }
    }
}

#[test]
fn values_and_slopes_at_walls_make_low_polynomials_exact() {
    let (x, length) = (|nth: usize| nth as f64 + 0.5, 11.0);
    let cubic = |x: f64| 2.0 + x - 0.3 * x * x + 0.01 * x.powi(3);
    let values = Vec::from_iter((0..11).map(|nth| cubic(x(nth))));
    let held = (Some([LineEnd::Held; 2]), [cubic(0.0), cubic(length)]);
    let first = applied_between(CompactFormula::First, held, 1.0, &values);
    assert!(worst(&first, |nth| 1.0 - 0.6 * x(nth) + 0.03 * x(nth).powi(2)) < 1e-13);
    let second = applied_between(CompactFormula::Second, held, 1.0, &values);
    assert!(worst(&second, |nth| 0.06 * x(nth) - 0.6) < 1e-13);

    let parabola = Vec::from_iter((0..11).map(|nth| x(nth) * (3.0 - x(nth))));
    let sloped = (Some([LineEnd::Sloped; 2]), [3.0, 2.0 * length - 3.0]);
    let first = applied_between(CompactFormula::First, sloped, 1.0, &parabola);
    assert!(worst(&first, |nth| 3.0 - 2.0 * x(nth)) < 1e-12);
}

#[test]
fn a_filter_between_walls_keeps_sums_and_quartics_and_damps_a_sawtooth() {
    let walls = (Some([LineEnd::Even; 2]), [0.0; 2]);
    let filter = |values: &[f64]| {
        applied_between(CompactFormula::Filter { alpha: 0.49 }, walls, 1.0, values)
    };
    for len in [10, 11, 40] {
        let quartic = Vec::from_iter((0..len).map(|nth| (f64::from(nth) / 9.0 - 0.3).powi(4)));
        assert!(worst(&filter(&quartic), |_| 0.0) < 1e-12);
        let rough = Vec::from_iter((0..len).map(|nth| f64::from(nth * nth % 7)));
        assert!(filter(&rough).iter().sum::<f64>().abs() < 1e-13);
    }
    let mut sawtooth = [1.0, -1.0].repeat(20);
    for _ in 0..20 {
        sawtooth = filter(&sawtooth).iter().zip(&sawtooth).map(|(add, old)| old + add).collect();
    }
    // The last points have few differences, so they are left to the viscosity.
    assert!(
        worst(&sawtooth, |_| 0.0) < 0.9 && worst(&sawtooth[3..37], |_| 0.0) < 0.1,
        "{sawtooth:?}"
    );
}
