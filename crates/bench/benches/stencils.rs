//! Users' stencils on one rank, beside a plain loop over slices.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_core::grid::{Axis, Condition, Domain, FaceHalo, FieldShape, Grid, Split, Staggering};
use haloflux_core::tuning::{Executor, TimeBlock, Tuning};
use haloflux_numerics::krylov::Krylov;
use haloflux_numerics::multigrid::Multigrid;
use haloflux_numerics::stencil::{Cell, Stencil};

const STEPS: u64 = 16;

/// Times `work`, which makes so many steps on a cube. Criterion cannot be lent to a rank's closure, so
/// each benchmark has its own.
fn time(name: &str, (edge, steps): (usize, u64), mut work: impl FnMut() -> Result<()>) {
    let mut criterion = Criterion::default().configure_from_args();
    let mut group = criterion.benchmark_group("stencils");
    group.sample_size(10).throughput(Throughput::Elements(edge.pow(3) as u64 * steps));
    group.bench_function(format!("{name}/{edge}"), |timer| timer.iter(|| work().unwrap()));
}

fn plain_heat(edge: usize) {
    let (row, plane) = (edge + 2, (edge + 2).pow(2));
    let (mut u, mut next) = (vec![1.0; plane * row], vec![1.0; plane * row]);
    time("plain loop", (edge, STEPS), || {
        for _ in 0..STEPS {
            for first in (1..=edge).flat_map(|z| (1..=edge).map(move |y| z * plane + y * row + 1)) {
                let line = |first: usize| &u[first..][..edge];
                let [here, a, b, c, d] = [
                    line(first),
                    line(first - 1),
                    line(first + 1),
                    line(first - row),
                    line(first + row),
                ];
                let (e, f, out) =
                    (line(first - plane), line(first + plane), &mut next[first..][..edge]);
                for x in 0..edge {
                    out[x] =
                        0.25 * here[x] + 0.125 * ((a[x] + b[x]) + (c[x] + d[x]) + (e[x] + f[x]));
                }
            }
            std::mem::swap(&mut u, &mut next);
        }
        Ok(())
    });
}

fn heat(on: &Executor, name: &str, edge: usize) -> Result<()> {
    let grid = Grid::new(on.comm, Domain::periodic(&[edge; 3])?, Split::AUTO)?;
    let (mut u, mut stencil) =
        (grid.field::<f64>("u", FieldShape::scalar().ghosts(1))?, Stencil::new(on, FaceHalo(1)));
    u.fill(|_| 1.0);
    time(name, (edge, STEPS), || {
        stencil.repeat([&mut u], STEPS, |[u]| 0.25 * u.here() + 0.125 * u.face_sum())
    });
    Ok(())
}

/// Its loops must be unrolled, and its captured weights kept in registers.
fn wide(on: &Executor, edge: usize) -> Result<()> {
    let grid = Grid::new(on.comm, Domain::periodic(&[edge; 3])?, Split::AUTO)?;
    let (mut u, mut stencil) =
        (grid.field::<f64>("u", FieldShape::scalar().ghosts(4))?, Stencil::new(on, FaceHalo(4)));
    let weights = std::hint::black_box([0.4, 0.3, 0.2, 0.1].map(|share| share / 6.0));
    u.fill(|_| 1.0);
    time("radius 4 in loops", (edge, STEPS), || {
        stencil.repeat([&mut u], STEPS, |[u]| {
            let mut sum = 0.0;
            for axis in 0..3 {
                for k in 1..5 {
                    sum += weights[k - 1] * u.pair(axis, k as i64);
                }
            }
            sum
        })
    });
    Ok(())
}

#[inline(always)]
fn slope(u: Cell<f32>, axis: usize, k: i64) -> f32 {
    0.225 * (u.along(axis, k) - u.along(axis, k - 1))
        - (0.2 / 24.0) * (u.along(axis, k + 1) - u.along(axis, k - 2))
}

fn waves(on: &Executor, edge: usize) -> Result<()> {
    let grid = Grid::new(on.comm, Domain::bounded(&[edge; 3])?, Split::AUTO)?;
    let places = [Staggering::Cell; 2].into_iter().chain(Axis::ALL.map(Staggering::Face));
    let field = |(name, place)| {
        grid.field::<f32>(name, FieldShape::scalar().ghosts(2).at(place))?
            .with_boundaries(Condition::mirror())
    };
    let mut fields =
        ["p", "c", "u", "v", "w"].into_iter().zip(places).map(field).collect::<Result<Vec<_>>>()?;
    fields[..2]
        .iter_mut()
        .for_each(|field| field.fill(|[x, y, z]| 0.5 + 0.1 * ((x + y + z) % 3.0)));
    let mut stencil = Stencil::new(on, FaceHalo(2));
    time("staggered waves", (edge, STEPS), || {
        stencil
            .stages(&mut fields)
            .update(["p"], &["u", "v", "w"], |[p], [u, v, w]| {
                [u - slope(p, 0, 0), v - slope(p, 1, 0), w - slope(p, 2, 0)]
            })
            .update(["u", "v", "w", "c"], &["p"], |[u, v, w, c], [p]| {
                [p - c.here() * (slope(u, 0, 1) + slope(v, 1, 1) + slope(w, 2, 1))]
            })
            .repeat(STEPS)
    });
    Ok(())
}

fn poisson(on: &Executor, edge: usize) -> Result<()> {
    let grid = Grid::new(on.comm, Domain::bounded(&[edge; 3])?, Split::AUTO)?;
    let zero = grid
        .field::<f64>("u", FieldShape::scalar().ghosts(1))?
        .with_boundaries(Condition::dirichlet(0.0))?;
    let mut source = zero.like("source")?;
    source.fill(|[x, y, _]| x - y);
    let mut multigrid = Multigrid::new(on, FaceHalo(1), [&zero], |[u]| -u.laplacian())?;
    time("Poisson to 1e-10", (edge, 1), || {
        Krylov::cg(1e-10).solve(&mut multigrid, &mut zero.like("u")?, &source).map(drop)
    });
    Ok(())
}

fn stencils(_: &mut Criterion) {
    in_process(1, |comm| {
        let [mut alone, mut untiled] = [Tuning::default(); 2];
        (alone.threads, untiled.time_block) = (Some(1), TimeBlock::Off);
        plain_heat(64);
        heat(&Executor::new(comm, alone)?, "heat on one thread", 64)?;
        heat(&Executor::new(comm, untiled)?, "heat step by step", 256)?;
        let on = &Executor::new(comm, Tuning::default())?;
        heat(on, "heat", 256)?;
        wide(on, 64)?;
        waves(on, 256)?;
        poisson(on, 128)
    })
    .unwrap();
}

criterion_group!(benches, stencils);
criterion_main!(benches);
