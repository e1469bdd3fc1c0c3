//! Wrong programs get errors, never hangs.

use haloflux_core::comm::{Comm, Link, in_process};
use haloflux_core::exchange::{Exchange, IndexLists, Plan, Segment, Selection, Stage};
use haloflux_core::grid::*;
use haloflux_core::{Error, Result};

fn ring(comm: &dyn Comm) -> Result<(Grid, Field<f64>, Exchange<f64>)> {
    let grid = Grid::new(comm, Domain::periodic(&[12])?, Split::AUTO)?;
    let field = grid.field("u", FieldShape::scalar().ghosts(1))?;
    let exchange = grid.exchange(comm, &FaceHalo(1), [&field])?;
    Ok((grid, field, exchange))
}

/// The job's error when rank 2 does `fault` while the others go on exchanging.
fn after_fault(fault: fn() -> Result<()>) -> String {
    let outcome = in_process(4, |comm| {
        let (_, mut field, mut exchange) = ring(comm)?;
        exchange.run([&mut field])?;
        if comm.rank() == 2 {
            return fault();
        }
        loop {
            exchange.run([&mut field])?;
        }
    });
    outcome.unwrap_err().to_string()
}

#[test]
fn an_error_a_panic_or_an_early_end_on_one_rank_ends_all() {
    assert_eq!(after_fault(|| Err(Error::Input("the cause".into()))), "the cause");
    assert_eq!(after_fault(|| panic!("the cause")), "rank 2 panicked: the cause");
    assert!(after_fault(|| Ok(())).contains("waits for rank 2, which has ended"));
}

#[test]
fn a_forgotten_exchange_is_reported_by_the_next() {
    in_process(2, |comm| {
        let (_, mut field, mut exchange) = ring(comm)?;
        drop(exchange.begin([&mut field])?);
        assert!(matches!(exchange.run([&mut field]), Err(Error::Abandoned)));
        Ok(())
    })
    .unwrap();
}

#[test]
fn fields_must_fit_the_halo_and_the_plan() {
    in_process(2, |comm| {
        let (grid, field, mut exchange) = ring(comm)?;
        let too_deep = grid.halo_plan(&FaceHalo(2), &[*field.layout()]).unwrap_err();
        assert!(too_deep.to_string().contains("reaches past the 1 ghost layers"));

        let mut other = grid.field::<f64>("u", FieldShape::scalar().ghosts(2))?;
        assert!(matches!(exchange.run([&mut other]), Err(Error::Misuse(_))));

        let mut stage = Stage::default();
        let starts = Box::new([field.layout().storage_len()]);
        stage.add_send(0, Segment { slot: 0, selection: Selection::Indexed { starts, width: 1 } });
        assert!(Plan::new(vec![stage], vec![*field.layout()]).is_err());
        Ok(())
    })
    .unwrap();
}

#[test]
fn links_that_disagree_fail_on_every_rank() {
    let errors = in_process(3, |comm| {
        let links = match comm.rank() {
            0 => vec![Link { peer: 1, send_bytes: 8, receive_bytes: 0 }],
            1 => vec![Link { peer: 0, send_bytes: 0, receive_bytes: 16 }],
            _ => vec![],
        };
        Ok(comm.open(&links).err().map(|error| error.to_string()))
    });
    let errors: Vec<_> = errors.unwrap().into_iter().map(Option::unwrap).collect();
    assert!(errors[0].contains("sends 8 bytes") && errors[0].contains("expects 16"), "{errors:?}");
    assert_eq!(errors[2], "rank 0 failed");
}

#[test]
fn different_collective_calls_are_an_error() {
    let outcome = in_process(2, |comm| match comm.rank() {
        0 => comm.total(1).map(drop),
        _ => comm.broadcast(b"").map(drop),
    });
    assert!(outcome.unwrap_err().to_string().contains("different collective calls"));
}

#[test]
fn an_id_needs_exactly_one_owner() {
    let error = |owned: &[u64], ghosts: &[u64]| {
        let lists =
            |comm: &dyn Comm| IndexLists::new(comm, &owned[comm.rank()..=comm.rank()], ghosts);
        in_process(3, lists).unwrap_err().to_string()
    };
    assert_eq!(error(&[5, 6, 5], &[6]), "id 5 is owned twice: by rank 0 and by rank 2");
    assert_eq!(error(&[5, 6, 7], &[8]), "rank 0 has a ghost of id 8, which no rank owns");
}

#[test]
fn a_length_whose_bytes_overflow_is_refused() {
    let outcome = haloflux_core::Pages::<f64>::zeroed(usize::MAX / 8 + 2);
    assert!(matches!(outcome, Err(Error::Input(_))));
}

#[test]
fn a_collective_call_inside_a_gather_is_an_error() {
    let inner = in_process(3, |comm| {
        let mut inner = Vec::new();
        comm.gather_in_turn(&[1], &mut |_, _| inner.push(comm.total(1).is_err()))?;
        Ok(inner)
    });
    assert_eq!(inner.unwrap(), [vec![true; 3], vec![], vec![]]);
}

/// Rank 0 reads the others' bytes in place, so a rank that gives up must first take its own back.
#[test]
fn a_rank_that_gives_up_on_a_gather_is_not_visited() {
    let (limit, freed) = (std::time::Duration::from_secs(1), std::sync::Barrier::new(2));
    let outcomes = haloflux_core::comm::in_process_with_timeout(2, Some(limit), |comm| {
        let (bytes, mut visited) = (vec![7; 100], Vec::new());
        // Both threads have started before either can time out.
        freed.wait();
        let outcome = comm.gather_in_turn(&bytes, &mut |rank, bytes| {
            freed.wait();
            visited.push((rank, bytes.to_vec()));
        });
        drop(bytes);
        if comm.rank() == 1 {
            freed.wait();
        }
        Ok((outcome.unwrap_err(), visited))
    });
    let [root, other] = &outcomes.unwrap()[..] else { panic!("there are two ranks") };
    assert!(matches!((&root.0, &other.0), (Error::PeerFailed(1), Error::Stalled { .. })));
    assert_eq!(root.1, [(0, vec![7; 100])]);
}
