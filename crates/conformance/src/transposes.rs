//! Transposes, whose rounds share their buffers and are in flight two at a time.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Axis, Domain, Split};
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::Team;
use haloflux_core::transpose::*;

pub fn under_every_schedule(comm: &dyn Comm) -> Result<()> {
    let domain = Domain::bounded(&[19, 7, 5])?;
    let home = Pencils::new(domain, comm.size(), Split([1, 0, 0]))?;
    let labels = |pencils: &Pencils| {
        Vec::from_iter(pencils.frame(comm.rank()).indices().map(|at| domain.id(at) as f32))
    };
    for (&schedule, axis) in Schedule::ALL.iter().zip([Axis::Z, Axis::Y].into_iter().cycle()) {
        let plan = |away: &Pencils| {
            TransposePlan::new(&home, away, comm.rank())
                .map(|plan| plan.schedule(schedule).round_values(100))
        };
        let turned = home.along(axis).fastest(axis);
        let (mut transpose, expected) = (Transpose::new(comm, plan(&turned)?)?, labels(&turned));
        let mut moved = vec![f32::NAN; expected.len()];
        transpose.run(&[&labels(&home)], &mut [&mut moved])?;
        assert_eq!(moved, expected, "{schedule}");
        transpose.close()?;

        let rows = Rows::new(home.frame(comm.rank()).region(), 1);
        let mut values = vec![1.0; rows.storage_len()];
        let (team, simd) = (Team::default(), SimdLevel::default());
        let mut trip = RoundTrip::new(comm, plan(&home.along(axis))?, 1, &team, simd)?;
        let errand = Errand { reads: &[0], writes: &[(0, Arrival::Add)] };
        trip.run(&rows, &mut values, errand, &mut |piece, values| {
            let points = piece.region().indices();
            points.for_each(|at| values[piece.offset(0, at)] *= domain.id(at) as f64);
        })?;
        for at in rows.region().indices() {
            assert_eq!(values[rows.offset(0, at)], 1.0 + domain.id(at) as f64, "{schedule}");
        }
        trip.close()?;
    }
    Ok(())
}
