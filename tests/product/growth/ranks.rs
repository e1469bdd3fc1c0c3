//! With the same cells on each rank, a rank's cost must hardly depend on how many others there are.

use haloflux::Result;
use haloflux::comm::{Comm, in_process};
use haloflux::dns::DnsConfig;
use haloflux::fem::FemConfig;
use haloflux::fv::FvConfig;
use haloflux::hydro::HydroConfig;
use haloflux::lbm::LbmConfig;
use haloflux::run::Blueprint;
use haloflux_core::comm::Link;

use super::{Cost, Counting, costs_of};

const FEW: usize = 16;
const WORD: u64 = 8;

#[test]
fn a_collective_call_costs_a_rank_its_own_data_and_a_few_words_for_each_other() {
    const DATA: usize = 100_000;
    type Call = fn(&dyn Comm, &[u8]) -> Result<()>;
    // Each with the copies of the data that a rank may allocate, and the words for each other rank.
    let calls: [(&str, Call, u64, u64); 9] = [
        ("broadcast", |comm, data| comm.broadcast(data).map(drop), 2, 0),
        ("first_text", |comm, _| comm.first_text(Some("x".repeat(DATA))).map(drop), 4, 0),
        ("gather_in_turn", |comm, data| comm.gather_in_turn(data, &mut |_, _| {}), 0, 0),
        ("gather", |comm, data| comm.gather(&data[..8]).map(drop), 0, 4),
        ("all_gather", |comm, data| comm.all_gather(&data[..8]).map(drop), 0, 14),
        ("runs", |comm, _| comm.runs(3).map(drop), 0, 4),
        (
            "all_reduce",
            |comm, _| comm.all_reduce(&mut vec![1; DATA / 8], haloflux::comm::IntOp::Sum),
            2,
            0,
        ),
        (
            "open",
            |comm, _| {
                let link = Link { peer: comm.rank() ^ 1, send_bytes: DATA, receive_bytes: DATA };
                comm.open(&[link])?.close()
            },
            1,
            0,
        ),
        (
            "all_to_all",
            |comm, data| {
                let mut parts = vec![&[][..]; comm.size()];
                parts[comm.rank() ^ 1] = data;
                comm.all_to_all(&parts).map(drop)
            },
            1,
            5,
        ),
    ];
    let data = vec![1; DATA];
    for ranks in [FEW, 1024] {
        let job = |comm: &dyn Comm| {
            let comm = Counting::new(comm);
            let costs = calls.iter().map(|call| Ok(comm.measure(|| call.1(&comm, &data))?.1));
            costs.collect::<Result<Vec<Cost>>>()
        };
        let costs = in_process(ranks, job).unwrap();
        for (nth, (name, _, copies, words)) in calls.into_iter().enumerate() {
            let most = Cost::greatest(costs.iter().map(|own| own[nth]));
            let allowed = copies * DATA as u64 + words * WORD * ranks as u64 + 4096;
            assert!(most.allocated_bytes <= allowed, "{name} on {ranks} ranks: {most:?}");
        }
    }
}

/// Runs a case on 16 ranks and on `many`. `costs` is given the edge of their square.
fn on_few_and(many: usize, costs: impl Fn(usize) -> Vec<[Cost; 2]>) -> [Vec<[Cost; 2]>; 2] {
    [FEW, many].map(|ranks| costs(ranks.isqrt()))
}

/// Each count of the dearest rank may double, and grow by its `allowance` besides.
#[track_caller]
fn assert_at_most_doubled(label: &str, [few, many]: [Cost; 2], allowance: [u64; 4]) {
    println!("{label}: {:?} and {:?}", few.counts(), many.counts());
    for ((before, after), extra) in few.counts().into_iter().zip(many.counts()).zip(allowance) {
        assert!(after <= 2 * before + extra, "{label}: {few:?} has grown to {many:?}");
    }
}

/// Rank 0 may hold the whole of a mesh or of an inlet, so its cost for each rank must not grow.
/// The others may have `extra` bytes, in calls and allocated, besides what every solver is allowed.
#[track_caller]
fn assert_flat_set_up(name: &str, costs: &[Vec<[Cost; 2]>; 2], extra: [u64; 2]) {
    let ([few, many], ranks) = (costs.each_ref().map(|costs| costs[0][0]), costs[1].len() as u64);
    for (before, after) in few.counts().into_iter().zip(many.counts()) {
        assert!(after / ranks <= 3 * before / 2 / FEW as u64, "{name}: {few:?} and {many:?}");
    }
    // Labels spread across the square one rank at a time, and a transpose has a peer for each rank
    // along its edge. Some calls list a number for every rank.
    let edge = ranks.isqrt();
    let most = costs.each_ref().map(|costs| Cost::greatest(costs[1..].iter().map(|own| own[0])));
    let allowance =
        [2 * edge, 4 * WORD * ranks + extra[0], 40 * edge, 16 * WORD * ranks + extra[1]];
    assert_at_most_doubled(&format!("{name}, set-up"), most, allowance);
}

#[track_caller]
fn assert_flat_steps(name: &str, costs: &[Vec<[Cost; 2]>; 2]) {
    let most = costs.each_ref().map(|costs| Cost::greatest(costs.iter().map(|own| own[1])));
    assert_at_most_doubled(&format!("{name}, steps"), most, most[0].chance());
}

#[track_caller]
fn assert_near_flat(name: &str, many: usize, costs: impl Fn(usize) -> Vec<[Cost; 2]>) {
    let costs = on_few_and(many, costs);
    assert_flat_set_up(name, &costs, [0; 2]);
    assert_flat_steps(name, &costs);
}

fn grids_are_near_flat(many: usize) {
    assert_near_flat("lbm", many, |edge| {
        let (cells, middle) = (24 * edge, 12 * edge);
        let case = format!(
            "cells = [{cells}, {cells}]
            tau = 0.8
            sides = {{ x_min.inlet.velocity = [0.02, 0], x_max.outlet = {{}} }}
            solids = [{{ sphere = {{ center = [{middle}, {middle}], radius = 7.3 }} }}]"
        );
        costs_of(&toml::from_str::<LbmConfig>(&case).unwrap(), edge * edge, 4)
    });
    assert_near_flat("hydro", many, |edge| {
        let case = format!(
            "cells = [{0}, {0}]
            size = [1, 1]
            end_time = 1
            states = [
                {{ density = 1, pressure = 1 }},
                {{ box = {{ min = [0, 0], max = [0.4, 0.4] }}, density = 2, pressure = 2 }},
            ]",
            24 * edge
        );
        costs_of(&toml::from_str::<HydroConfig>(&case).unwrap(), edge * edge, 2)
    });
    let dns = on_few_and(many, |edge| {
        let case = format!(
            "cells = [32, {0}, {0}]
            size = [1, {edge}, {edge}]
            gas.dynamic_viscosity = 1e-3
            initial = {{ density = 1, pressure = 1 }}",
            4 * edge
        );
        costs_of(&toml::from_str::<DnsConfig>(&case).unwrap(), edge * edge, 1)
    });
    // It solves whole lines, which lengthen with the edge of the square.
    assert_flat_set_up("dns", &dns, [0, 16_000 * many.isqrt() as u64]);
    assert_flat_steps("dns", &dns);
}

/// A box of about 500 nodes for each rank, in parts of about 60.
fn mesh(edge: usize) -> String {
    format!("mesh = {{ box.cells = [{0}, {0}], part_nodes = 64 }}\n", 22 * edge)
}

fn meshes_are_near_flat(many: usize) {
    assert_near_flat("fv", many, |edge| {
        let case = mesh(edge)
            + "flow = { mach = 0.5, alpha = -2 }
            fv.levels = 3
            boundaries = { x_min.farfield = {}, x_max.farfield = {}, y_min = 'wall', y_max.farfield = {} }";
        costs_of(&toml::from_str::<FvConfig>(&case).unwrap(), edge * edge, 2)
    });
    // A proxy problem's steps do a fixed amount of work, however well the solver converges.
    let fem = |preconditioner: &str, edge: usize, steps: u64| {
        let case = mesh(edge)
            + &format!(
                "fem = {{ viscosity = 1, gmres_restart = 8, preconditioner = '{preconditioner}' }}"
            )
            + "
            [boundaries]
            x_min.inlet = { flow_rate = 1, profile = 'developed' }
            x_max.outlet = {}
            y_min = 'wall'
            y_max = 'wall'";
        let proxy_problem = toml::from_str::<FemConfig>(&case).unwrap().proxy_problem().unwrap();
        costs_of(&*proxy_problem, edge * edge, steps)
    };
    assert_near_flat("fem", many, |edge| fem("diagonal", edge, 1));
    // A cycle's reductions grow with its levels, and so with the mesh, on any number of ranks.
    let multigrid = on_few_and(many, |edge| fem("multigrid", edge, 0));
    // Each of up to eight levels gets every rank's count four times, and makes a range of each.
    let words = 8 * 4 * WORD * many as u64;
    assert_flat_set_up("fem's multigrid", &multigrid, [words, 3 * words]);
}

#[test]
fn a_rank_of_a_grid_costs_about_as_much_among_256_as_among_16() {
    grids_are_near_flat(256);
}

#[test]
fn a_rank_of_a_mesh_costs_about_as_much_among_256_as_among_16() {
    meshes_are_near_flat(256);
}

#[test]
#[ignore = "slow"]
fn a_rank_costs_about_as_much_among_1024_as_among_16() {
    grids_are_near_flat(1024);
    meshes_are_near_flat(1024);
}
