//! The figures that the LBM study prints.

use haloflux_bench::{Allocation, StudyModel};
use haloflux_core::grid::{Axis, Diagonals, Split};
use haloflux_lbm::LbmConfig;
use haloflux_lbm::Side;
use haloflux_run::Sides;

use crate::{assert_close, price, shipped};

const CELLS: f64 = 350.0 * 350.0 * 350.0;

fn on_30_nodes(machine: &str) -> StudyModel {
    StudyModel::of(&shipped(machine), &Allocation::default(), 720).unwrap()
}

#[test]
fn the_closed_form_gives_the_studys_bounds_neighbours_and_message() {
    let rounded = |value: f64| format!("{value:.1}");
    assert_eq!(
        ["xe6", "lima"].map(|machine| rounded(1e-6 * on_30_nodes(machine).node_bound())),
        ["113.8", "85.3"]
    );
    assert_eq!(on_30_nodes("xe6").off_node_neighbours(), 98);
    assert_eq!(rounded(1e-3 * StudyModel::message_bytes(CELLS, 720)[0]), "182.6");
}

/// With cubes of 100³, a face has 400 kB. Each direction has half of B, which is 10 and 26 GB/s.
#[test]
fn ranks_share_a_nodes_bandwidth_and_b_counts_both_directions() {
    let (model, cells) = (on_30_nodes("xe6"), 720e6);
    assert_eq!(model.bandwidth, [26e9, 10e9]);
    let messages = 3.0 * 1.5e-6 + 98.0 * 4e5 / 5e9 + 3.0 * 1e-6 + 46.0 * 4e5 / 13e9;
    assert_close(model.step_seconds_as_printed(cells, 720), messages + 456e6 / 51.9e9, 1e-12);
    assert_close(model.step_seconds(cells, 720), messages + 24.0 * 456e6 / 51.9e9, 1e-12);
}

#[test]
fn the_real_plans_of_a_row_of_ranks_have_4p_plus_2_off_node_neighbours() {
    let (mut flow, mut allocation) = (LbmConfig::new(&[720, 40, 40]), Allocation::default());
    (flow.tau, flow.sides) = (Some(0.8), Sides::along(&Axis::ALL, Side::Periodic));
    (allocation.tuning.split, allocation.tuning.diagonals) = (Split([72, 4, 4]), Diagonals::Relay);
    for per_node in [2, 12, 24] {
        allocation.ranks_per_node = Some(per_node);
        let cost = price(&flow, &shipped("xe6"), allocation, 72 * 16).unwrap();
        assert_eq!(
            (cost.off_node_messages, cost.largest_message_bytes),
            ((4 * per_node + 2) as f64, 5 * 8 * 100)
        );
    }
}
