//! Prices that can be worked out by hand, on a machine with round numbers.

use haloflux_bench::{Allocation, MachineProfile};
use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::Split;
use haloflux_hydro::{GasState, HydroConfig};
use haloflux_lbm::LbmConfig;
use haloflux_run::{Case, Overlap};

use crate::{assert_close, price, shipped};

pub const ROUND: &str = r#"[machine]
name = "round"
nodes = 2
cores_per_node = 4
vector_bytes = 64
load = [
  { cores = 1, peak_flops = 1e17, copy_bandwidth = 10e9, kernels = { "lbm D3Q19 f64" = 1e17 } },
  { cores = 4, peak_flops = 4e17, copy_bandwidth = 20e9 },
]

[machine.within_nodes]
senders = 4
reduction_seconds = 1e-6
exchangers.two-sided = { latency = 1e-6, bandwidth = 8e9 }

[machine.between_nodes]
senders = 1
reduction_seconds = 10e-6
exchangers.two-sided = { latency = 10e-6, bandwidth = 1e9, further_message = 2e-6, hidden_share = 0.5 }
"#;

fn round() -> MachineProfile {
    MachineProfile::read(&Case::parse("round", ROUND).unwrap()).unwrap()
}

fn flow(cells: &[usize]) -> LbmConfig {
    let mut flow = LbmConfig::new(cells);
    flow.tau = Some(0.8);
    flow
}

fn gas(edge: usize) -> HydroConfig {
    HydroConfig::new(&[edge, edge], &[1.0, 1.0], vec![GasState::at_rest(1.0, 1.0)])
}

#[test]
fn slabs_pay_for_shared_memory_and_for_each_path() {
    let (mut flow, mut allocation) = (flow(&[62, 100, 1200]), Allocation::default());
    flow.sides.z = Some(haloflux_lbm::Side::Periodic);
    allocation.tuning.split = Split([1, 1, 0]);
    let cost = price(&flow, &round(), allocation, 12).unwrap();
    // A row holds 64 values with its ghosts. Slanted links that end in a wall are not sent.
    let face = 8.0 * (62.0 * 100.0 + 2.0 * 61.0 * 100.0 + 2.0 * 62.0 * 99.0);
    assert_close(cost.computing, 304.0 * 64.0 * 100.0 * 100.0 / (20e9 / 4.0), 1e-6);
    assert_close(cost.within_nodes, 1e-6 + 2.0 * face / (8e9 / 4.0), 1e-12);
    assert_close(cost.between_nodes, 10e-6 + 2.0 * face / 1e9, 1e-12);
    assert_close(cost.hidden, 0.5 * cost.between_nodes, 1e-12);
    assert_eq!(
        (cost.nodes, cost.off_node_messages, cost.reducing, cost.is_memory_bound),
        (3, 2.0, 0.0, true)
    );

    allocation.tuning.overlap = Overlap::Off;
    assert_eq!(price(&flow, &round(), allocation, 12).unwrap().hidden, 0.0);
}

#[test]
fn a_kernel_that_stalls_waits_that_many_times_as_long_as_its_streams() {
    let computing = |stall: f64| {
        let load = "copy_bandwidth = 10e9, update_bandwidth = [[1e3, 40e9], [1e4, 10e9]],";
        let text = ROUND.replacen("copy_bandwidth = 10e9,", load, 1);
        let text = format!("{text}[machine.stalls]\n'lbm D3Q19 f64' = {stall:?}");
        let profile = MachineProfile::read(&Case::parse("round", &text).unwrap()).unwrap();
        price(&flow(&[62, 100, 100]), &profile, Allocation::default(), 1).unwrap().computing
    };
    let bytes = 304.0 * 64.0 * 100.0 * 100.0;
    assert_close(computing(3.0), 3.0 * bytes * (1.0 / 10e9 - 1.0 / 40e9), 1e-6);
    // No kernel is faster than its streams.
    assert_close(computing(0.0), bytes / 10e9, 1e-6);
}

#[test]
fn hydro_reduces_once_over_a_tree_of_ranks_and_nodes() {
    assert_close(
        price(&gas(4096), &round(), Allocation::default(), 4 * 32).unwrap().reducing,
        2.0 * 1e-6 + 5.0 * 10e-6,
        1e-12,
    );
}

#[test]
fn what_the_profile_has_not_measured_is_marked() {
    let reasons = |ranks| {
        price(&flow(&[64; 3]), &round(), Allocation::default(), ranks).unwrap().extrapolations
    };
    assert_eq!(reasons(8), [""; 0]);
    assert_eq!(reasons(12), ["more nodes than the 2 that the profile measured"]);
    assert!(
        price(&gas(64), &round(), Allocation::default(), 1).unwrap().extrapolations[0]
            .contains("hydro conserving")
    );
    assert!(
        !price(&flow(&[64; 3]), &shipped("xe6"), Allocation::default(), 1)
            .unwrap()
            .extrapolations
            .is_empty()
    );
}

#[test]
fn any_rank_count_has_a_finite_price() {
    for ranks in [1, 5, 24, 25, 999_983, 1_000_000, 1 << 20] {
        for cost in [
            price(&flow(&[4096; 3]), &shipped("lima"), Allocation::default(), ranks),
            price(&gas(7), &shipped("spruce"), Allocation::default(), ranks),
        ] {
            let cost = cost.unwrap();
            assert!(cost.seconds().is_normal() && cost.seconds() > 0.0, "{cost:?}");
            assert_eq!(cost.decomposition.0.iter().product::<usize>(), ranks);
        }
    }
}

#[test]
fn a_job_that_the_profile_cannot_price_is_refused() {
    let refusal = |change: fn(&mut Allocation), ranks| {
        let mut allocation = Allocation::default();
        change(&mut allocation);
        price(&gas(64), &round(), allocation, ranks).unwrap_err().to_string()
    };
    assert!(
        refusal(|job| job.exchanger = ExchangerKind::PutFence, 8).ends_with("only for: two-sided")
    );
    assert!(refusal(|job| job.ranks_per_node = Some(5), 8).contains("machine.cores_per_node=5"));
    assert!(refusal(|job| job.tuning.split = Split([3, 0, 0]), 8).contains("does not fit"));
    assert!(refusal(|_| {}, usize::MAX).contains("can be predicted"));
}
