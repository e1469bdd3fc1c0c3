//! Particles on straight paths, in fields that interpolation reproduces.

use haloflux_core::grid::*;
use haloflux_numerics::particles::Particles;

use crate::{noise, on_any_ranks, refusal, unit_grid};

fn somewhere(id: u64) -> [f64; 3] {
    [0, 1, 2].map(|axis| 0.5 + 0.5 * noise(axis, [id as i64, 0, 0]))
}

#[test]
fn particles_reach_their_owners_however_far_they_jump_and_leave_by_bounded_sides() {
    let (left, gone, _) = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::bounded(&[5, 40, 3])?.with_periodic(&[Axis::Y])?)?;
        let (mut particles, mut gone) = (Particles::new(on, &grid, 1), 0);
        particles.seed(0..3000, somewhere)?;
        for step in 1..=4 {
            particles.update(|particle| {
                particle.position[1] += 2.3 * noise(5, [particle.id as i64, 0, 0]);
                particle.position[0] += 0.1;
                particle.data[0] += particle.id as f64;
            })?;
            gone += on.comm.total(particles.departed().len() as u64)?;
            for particle in particles.iter() {
                let y = somewhere(particle.id)[1]
                    + f64::from(step) * 2.3 * noise(5, [particle.id as i64, 0, 0]);
                let (turns, own) = (y - particle.position[1], grid.chunk().cells.range(1));
                assert!(
                    (turns - turns.round()).abs() < 1e-12
                        && particle.data[0] == f64::from(step) * particle.id as f64
                );
                assert!(
                    own.contains(&((particle.position[1] / grid.spacing()[1]) as i64)),
                    "{particle:?}"
                );
            }
        }
        Ok((particles.count()?, gone, particles.hash()?))
    });
    let staying = (0..3000).filter(|&id| somewhere(id)[0] < 0.6005).count() as u64;
    assert_eq!([left, gone], [staying, 3000 - staying]);
}

#[test]
fn a_plane_is_interpolated_exactly_and_a_deposit_keeps_the_total_and_the_centre() {
    let plane = |[x, y, z]: [f64; 3]| 1.0 + 2.0 * x - 3.0 * y + 5.0 * z;
    for staggering in [Staggering::Cell, Staggering::Node, Staggering::Face(Axis::Y)] {
        let ([error], total, moment, _) = on_any_ranks(|on| {
            let grid = unit_grid(on, Domain::bounded(&[7, 6, 9])?)?;
            let mut u = grid.field::<f64>("u", FieldShape::scalar().ghosts(1).at(staggering))?;
            let mut mass = u.like("mass")?;
            u.fill(plane);
            [
                (BoxSide::XMin, -2.0),
                (BoxSide::XMax, 2.0),
                (BoxSide::YMin, 3.0),
                (BoxSide::YMax, -3.0),
                (BoxSide::ZMin, -5.0),
                (BoxSide::ZMax, 5.0),
            ]
            .into_iter()
            .try_for_each(|(side, slope)| u.set_boundary(side, Condition::neumann(slope)))?;
            let mut particles = Particles::new(on, &grid, 1);
            particles.seed(0..2000, somewhere)?;
            particles.advect([&mut u], |particle, [u]| particle.data[0] = u.value())?;
            let errors = particles
                .iter()
                .map(|particle| (particle.data[0] - plane(particle.position)).abs());
            let error = on.comm.greatest([errors.fold(0.0, f64::max)])?;
            particles.deposit(&mut mass, |particle| 1e-30 * (1 + particle.id % 2) as f64)?;
            Ok((error, 1e30 * mass.sum(on)?, 1e30 * mass.dot(on, &u)?, mass.hash(on.comm)?))
        });
        assert!(
            error < 1e-13 && (total / 3000.0 - 1.0).abs() < 1e-14,
            "{staggering:?}: {error}, {total}"
        );
        // Only nodes lie on all sides, so that no share is moved inwards.
        let exact: f64 = (0..2000).map(|id| (1 + id % 2) as f64 * plane(somewhere(id))).sum();
        assert!(
            (moment / exact - 1.0).abs()
                < if staggering == Staggering::Node { 1e-13 } else { 1e-3 },
            "{moment}, {exact}"
        );
    }
}

#[test]
fn ghosts_show_every_near_particle_and_send_their_sums_home_on_any_decomposition() {
    let apart = |one: [f64; 3], other: [f64; 3]| {
        let [x, y, z] = [0, 1, 2].map(|axis| (one[axis] - other[axis]).abs());
        (x.min(1.0 - x).powi(2) + y * y + z.min(1.0 - z).powi(2)).sqrt()
    };
    let near = |id| (0..400).filter(move |&other| apart(somewhere(id), somewhere(other)) < 0.3);
    for (cells, is_jagged) in [([20, 21, 22], false), ([20, 21, 22], true), ([1, 2, 3], false)] {
        on_any_ranks(|on| {
            let mut grid =
                unit_grid(on, Domain::bounded(&cells)?.with_periodic(&[Axis::X, Axis::Z])?)?;
            if is_jagged {
                grid =
                    grid.jagged(on.comm, Split::AUTO, |[x, y, z]| 1 + 50 * u32::from(x + y < z))?;
            }
            let mut particles = Particles::new(on, &grid, 1);
            particles.seed(0..400, somewhere)?;
            particles.share(|_| 0.3)?;
            particles.iter_mut().for_each(|own| own.data[0] = own.id as f64);
            particles.refresh_ghosts()?;
            let mut sums = Vec::from_iter(particles.iter().chain(particles.ghosts()).map(|seen| {
                let near = particles.iter().filter(|own| apart(own.position, seen.position) < 0.3);
                near.fold([0; 2], |[ids, values], own| {
                    [ids + own.id as i64, values + seen.data[0] as i64]
                })
            }));
            particles.add_from_ghosts(&mut sums)?;
            for (own, sums) in particles.iter().zip(sums) {
                assert_eq!(
                    sums,
                    [near(own.id).sum(), own.id * near(own.id).count() as u64]
                        .map(|sum| sum as i64)
                );
            }
            assert_eq!(particles.count()?, 400);
            Ok(())
        });
    }
}

#[test]
fn a_particle_that_has_no_place_is_named() {
    let moving = |start: f64, by: f64| {
        refusal(|on| {
            let mut particles = Particles::new(on, &unit_grid(on, Domain::bounded(&[9])?)?, 0);
            particles.seed(7..8, |_| [start, 0.0, 0.0])?;
            particles.update(|particle| particle.position[0] += by)
        })
    };
    assert!(moving(1.5, 0.0).contains("particle 7 starts at [1.5, 0.0, 0.0], outside the domain"));
    assert!(moving(0.5, f64::NAN).contains("particle 7 has become [NaN"));
}
