use haloflux_core::comm::in_process;
use haloflux_core::reduce::{ExactSum, Peak, StateHash};
use haloflux_core::simd::SimdLevel;
use num_bigint::BigInt;
use proptest::prelude::*;

use crate::seeded;

fn exact(terms: &[f64]) -> f64 {
    ExactSum::from_iter(terms.iter().copied()).value()
}

/// A value as a count of 2^-1074. Infinity counts as 2^1024, which is how rounding treats it.
fn count(value: f64) -> BigInt {
    let (exponent, fraction) = (value.abs().to_bits() >> 52, value.to_bits() % (1 << 52));
    let size = match exponent {
        0 => BigInt::from(fraction),
        _ => BigInt::from(fraction + (1 << 52)) << (exponent - 1),
    };
    if value < 0.0 { -size } else { size }
}

/// Terms of any size, and terms so alike that they cancel and tie.
fn terms() -> impl Strategy<Value = Vec<f64>> {
    use prop::num::f64::{NEGATIVE, NORMAL, POSITIVE, SUBNORMAL};
    let near_one = (-4..4_i32, -60..2_i32).prop_map(|(n, power)| f64::from(n) * 2_f64.powi(power));
    prop_oneof![
        prop::collection::vec(POSITIVE | NEGATIVE | NORMAL | SUBNORMAL, 0..60),
        prop::collection::vec(POSITIVE | NEGATIVE | SUBNORMAL, 0..60),
        prop::collection::vec(near_one, 0..6),
        prop::collection::vec(-1.0..1.0, 0..5000),
    ]
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn adding_a_slice_is_as_exact_as_adding_its_terms(terms in terms(), scale in -1000..1000_i32, tiny in 0..200_i32) {
        // Some terms are far smaller than their neighbours, and all of one sign fill the headroom.
        let scaled = |(nth, term): (usize, &f64)| term * 2_f64.powi(scale - if nth % 7 == 0 { tiny } else { 0 });
        let mixed: Vec<f64> = terms.iter().enumerate().map(scaled).filter(|term| term.is_finite()).collect();
        for terms in [mixed.iter().map(|term| -term.abs()).collect(), mixed] {
            for simd in SimdLevel::available() {
                let mut sum = ExactSum::from_iter(terms.iter().map(|term| -term));
                sum.add_all(simd, &terms);
                prop_assert_eq!(sum.value(), 0.0);
                sum.add_all(simd, &[f64::NAN; 9]);
                prop_assert!(sum.value().is_nan());
            }
        }
    }

    #[test]
    fn sums_are_correctly_rounded_on_any_rank_count(terms in terms(), ranks in 1..5_usize) {
        let totals = in_process(ranks, |comm| {
            ExactSum::from_iter(terms.iter().copied().skip(comm.rank()).step_by(ranks)).total(comm)
        });
        let total = exact(&terms);
        prop_assert_eq!(totals.unwrap(), vec![total; ranks]);

        let truth: BigInt = terms.iter().copied().map(count).sum();
        let error = |value: f64| ((count(value) - &truth).into_parts().1, value.to_bits() % 2);
        prop_assert!(error(total) <= error(total.next_up()) && error(total) <= error(total.next_down()));
    }
}

#[test]
fn sums_survive_the_edges_of_the_range() {
    assert_eq!(exact(&[f64::MAX, f64::MAX, -f64::MAX]), f64::MAX);
    assert_eq!(exact(&[-f64::MAX, -f64::MAX]), f64::NEG_INFINITY);
    assert_eq!(exact(&[1.0, f64::EPSILON / 2.0]), 1.0);
    assert_eq!(exact(&[1.0, f64::EPSILON / 2.0, 5e-324]), 1.0 + f64::EPSILON);
    assert_eq!(exact(&[1.0, f64::INFINITY]), f64::INFINITY);
    assert!(
        exact(&[f64::NEG_INFINITY, f64::INFINITY]).is_nan() && exact(&[1.0, f64::NAN]).is_nan()
    );
    // The widest mantissa at every shift within a limb, for longer than a limb can hold.
    for power in 0..32 {
        let term = (2.0 - f64::EPSILON) * 2_f64.powi(power);
        let mut sum = ExactSum::from_iter(vec![term; 1 << 13]);
        sum.merge(sum.clone());
        assert_eq!(sum.value(), term * 16384.0);
    }
}

#[test]
fn the_peak_is_the_first_of_the_greatest_and_nan_wins() {
    let peak_of = |values: &[f64]| {
        let peaks = in_process(3, |comm| {
            let mut peak = Peak::default();
            (comm.rank()..values.len()).step_by(3).for_each(|id| peak.offer(values[id], id as u64));
            peak.global(comm)
        });
        peaks.unwrap()[2]
    };
    assert_eq!(peak_of(&[-3.0, -2.0, -1.0, -1.0]), Some((-1.0, 2)));
    assert!(matches!(peak_of(&[f64::INFINITY, -f64::NAN]), Some((value, 1)) if value.is_nan()));
    assert_eq!(peak_of(&[]), None);
}

#[test]
fn the_hash_sees_places_and_bits_but_not_ranks() {
    let hash_of = |values: [f64; 3], ranks| {
        let hashes = in_process(ranks, |comm| {
            let mut hash = StateHash::default();
            (comm.rank()..3).step_by(ranks).for_each(|id| hash.add(id as u64, values[id]));
            hash.global(comm)
        });
        hashes.unwrap()[0]
    };
    let hash = hash_of([0.0, 1.0, 2.0], 1);
    assert_eq!(hash_of([0.0, 1.0, 2.0], 3), hash);
    assert_ne!(hash_of([0.0, 2.0, 1.0], 1), hash);
    assert_ne!(hash_of([-0.0, 1.0, 2.0], 1), hash);
}
