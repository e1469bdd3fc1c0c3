use haloflux_bench::LatencyFit;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::assert_close;

/// From 8 B to 64 MiB, each time multiplied by its factor.
fn timings(line: LatencyFit, factors: &[f64]) -> Vec<[f64; 2]> {
    let sizes = (3..).map(|power| f64::from(1 << power));
    factors.iter().zip(sizes).map(|(factor, bytes)| [bytes, factor * line.seconds(bytes)]).collect()
}

fn lines() -> impl Strategy<Value = LatencyFit> {
    (-7.0..-4.5_f64, 8.5..10.3_f64).prop_map(|(latency, bandwidth)| LatencyFit {
        latency: 10_f64.powf(latency),
        bandwidth: 10_f64.powf(bandwidth),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn exact_times_give_their_line(line in lines()) {
        let fit = LatencyFit::fit(&timings(line, &[1.0; 24])).unwrap();
        assert_close(fit.latency, line.latency, 1e-9);
        assert_close(fit.bandwidth, line.bandwidth, 1e-9);
    }

    #[test]
    fn noise_of_a_tenth_leaves_both_within_a_tenth(line in lines(), noise in prop::collection::vec(0.9..1.1, 24)) {
        let fit = LatencyFit::fit(&timings(line, &noise)).unwrap();
        assert_close(fit.latency, line.latency, 0.1);
        assert_close(fit.bandwidth, line.bandwidth, 0.1);
    }

    #[test]
    fn an_interrupted_timing_does_not_bend_the_line(line in lines(), mut noise in prop::collection::vec(0.98..1.02, 24), stray in 0..24_usize) {
        noise[stray] *= 20.0;
        let fit = LatencyFit::fit(&timings(line, &noise)).unwrap();
        assert_close(fit.latency, line.latency, 0.05);
        assert_close(fit.bandwidth, line.bandwidth, 0.05);
    }
}

#[test]
fn times_that_tell_no_bandwidth_give_no_line() {
    let hopeless: [&[[f64; 2]]; 5] = [
        &[],
        &[[8.0, 1e-6]],
        &[[8.0, 2e-6], [64.0, 1e-6]],
        &[[8.0, 0.0], [64.0, 1e-6]],
        &[[8.0, f64::NAN], [64.0, 1e-6]],
    ];
    assert_eq!(hopeless.map(LatencyFit::fit), [None; 5]);
}

#[test]
fn a_latency_is_never_negative() {
    assert_eq!(LatencyFit::fit(&[[1e3, 1e-7], [1e4, 9e-6], [1e5, 1e-4]]).unwrap().latency, 0.0);
}
