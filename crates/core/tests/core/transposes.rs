use haloflux_core::comm::in_process;
use haloflux_core::grid::{Axis, Decomposition, Domain, Index, Split};
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::Team;
use haloflux_core::transpose::*;
use proptest::prelude::*;
use proptest::sample::select;

use crate::seeded;

/// A grid, and more ranks than points along some of its axes.
fn grids() -> impl Strategy<Value = (Domain, Split)> {
    let edge = || prop_oneof![2 => 1..4_usize, 4 => 4..30_usize, 1 => 60..140_usize];
    let parts = [1..4_usize, 1..4, 1..5]
        .prop_filter("few ranks", |parts| parts.iter().product::<usize>() <= 12);
    ([edge(), edge(), edge()], parts)
        .prop_map(|(shape, parts)| (Domain::bounded(&shape).unwrap(), Split(parts)))
}

fn label(domain: Domain, field: usize, index: Index) -> u64 {
    8 * domain.id(index) + field as u64
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn every_value_reaches_its_place_and_comes_back(
        (domain, split) in grids(),
        [first, second, fast_before, fast_after] in proptest::array::uniform4(select(&Axis::ALL[..])),
        schedule in select(Schedule::ALL),
        packing in select(&[Packing::Blocked, Packing::Strided][..]),
        fields in 1..4_usize,
        most in prop_oneof![1..2000_usize, Just(usize::MAX)],
    ) {
        let blocks = Pencils::new(domain, split.0.iter().product(), split).unwrap();
        let from = blocks.along(first).fastest(fast_before);
        let to = from.along(second).fastest(fast_after);
        in_process(split.0.iter().product(), |comm| {
            let labels = |pencils: &Pencils| -> Vec<Vec<u64>> {
                let frame = pencils.frame(comm.rank());
                (0..fields).map(|field| frame.indices().map(|at| label(domain, field, at)).collect()).collect()
            };
            let plan = TransposePlan::new(&from, &to, comm.rank())?.fields(fields);
            let plan = plan.schedule(schedule).packing(packing).round_values(most);
            let mut values = labels(&from);
            for (plan, expected) in [(plan.clone(), labels(&to)), (plan.reversed(), labels(&from))] {
                let mut moved = vec![vec![u64::MAX; expected[0].len()]; fields];
                Transpose::new(comm, plan)?.run(
                    &Vec::from_iter(values.iter().map(Vec::as_slice)),
                    &mut Vec::from_iter(moved.iter_mut().map(Vec::as_mut_slice)),
                )?;
                assert_eq!(moved, expected);
                values = moved;
            }
            let own = to.frame(comm.rank()).region();
            assert!(own.is_empty() || own.range(second.index()) == domain.region().range(second.index()));
            assert_eq!(comm.total(own.len() as u64)?, domain.region().len() as u64);
            Ok(())
        }).unwrap();
    }

    /// The work mirrors each line, which no rank could do with its own part alone.
    #[test]
    fn a_round_trip_works_on_whole_lines(
        (domain, split) in grids(),
        axis in select(&Axis::ALL[..]),
        schedule in select(Schedule::ALL),
        most in prop_oneof![1..4000_usize, Just(usize::MAX)],
        is_overlapped: bool,
        threads in 1..3_usize,
    ) {
        let ranks = split.0.iter().product();
        let home = Pencils::new(domain, ranks, split).unwrap();
        let mirrored = |index: Index| {
            std::array::from_fn(|own| if own == axis.index() { domain.shape()[own] as i64 - 1 - index[own] } else { index[own] })
        };
        in_process(ranks, |comm| {
            let rows = Rows::new(Decomposition::new(domain, ranks, split)?.chunk(comm.rank()).cells, 3);
            let points = || rows.region().indices().flat_map(|at| (0..3).map(move |field| (field, at)));
            let mut values = vec![u64::MAX; rows.storage_len()];
            points().for_each(|(field, at)| values[rows.offset(field, at)] = label(domain, field, at));
            let plan = TransposePlan::new(&home, &home.along(axis), comm.rank())?;
            let plan = plan.fields(2).schedule(schedule).round_values(most);
            let trip = RoundTrip::new(comm, plan, 1, &Team::new(threads)?, SimdLevel::default())?;
            let mut trip = if is_overlapped { trip } else { trip.without_overlap() };
            let errand = Errand { reads: &[2], writes: &[(0, Arrival::Add), (2, Arrival::Replace)] };
            trip.run(&rows, &mut values, errand, &mut |piece, values| {
                let read = values.to_vec();
                for (at, field) in piece.region().indices().flat_map(|at| [(at, 0), (at, 1)]) {
                    values[piece.offset(field, at)] = read[piece.offset(0, mirrored(at))];
                }
            })?;
            for (field, at) in points() {
                let (own, image) = (label(domain, field, at), label(domain, 2, mirrored(at)));
                assert_eq!(values[rows.offset(field, at)], [own + image, own, image][field]);
            }
            Ok(())
        }).unwrap();
    }
}

#[test]
fn pencils_talk_only_within_their_row_with_one_message_for_all_fields() {
    let rows =
        Pencils::new(Domain::bounded(&[4096; 3]).unwrap(), 64 * 128, Split([1, 64, 128])).unwrap();
    for (axis, group) in [(Axis::Y, 64), (Axis::Z, 128)] {
        let plan = TransposePlan::new(&rows, &rows.along(axis), 777).unwrap().fields(5);
        let cost = plan.round_plan().cost(777);
        assert_eq!(cost.messages, group - 1);
        // The last piece of a row of them may be padded.
        let all = 5 * 4096_usize.pow(3) / (64 * 128);
        assert!((all..all + all / 8).contains(&(plan.rounds() * (cost.sent + cost.copied))));
    }
}

#[test]
fn buffers_stay_within_their_bound_however_large_the_grid() {
    for edge in [128, 1000, 4096] {
        let slabs =
            Pencils::new(Domain::bounded(&[edge; 3]).unwrap(), 4, Split([1, 1, 4])).unwrap();
        let plan = TransposePlan::new(&slabs, &slabs.along(Axis::Z), 1).unwrap().fields(3);
        let cost = plan.round_values(1 << 18).round_plan().cost(1);
        assert!((1 << 17..=1 << 18).contains(&(cost.sent + cost.copied)), "{edge}: {cost:?}");
    }
}

#[test]
fn plans_and_arrays_that_do_not_fit_are_refused() {
    let slabs = Pencils::new(Domain::bounded(&[8; 3]).unwrap(), 2, Split([1, 1, 2])).unwrap();
    in_process(2, |comm| {
        let plan = TransposePlan::new(&slabs, &slabs.along(Axis::Z), comm.rank())?;
        let unlike = Transpose::<f64>::new(comm, plan.clone().fields(1 + comm.rank()));
        assert!(
            unlike.is_err_and(|error| error.to_string().contains("not those of one transpose"))
        );
        let short = Transpose::new(comm, plan)?.run(&[&[0.0; 255]], &mut [&mut [0.0; 256]]);
        assert!(short.unwrap_err().to_string().contains("arrays of 256 values"));
        Ok(())
    })
    .unwrap();
}
