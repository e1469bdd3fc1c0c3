//! The solver against the textbook scheme: two copies of whole populations, one cell at a time.

use haloflux_core::grid::{Axis, Domain, Index, Region};
use haloflux_core::simd::SimdLevel;
use haloflux_io::GridFields;
use haloflux_lbm::Side;
use haloflux_lbm::*;
use haloflux_run::Sides;
use haloflux_run::Solver;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{after, serial};

struct Textbook {
    domain: Domain,
    stencil: StencilKind,
    is_solid: Vec<bool>,
    tau: [f64; 2],
    force: [f64; 3],
    /// The velocity of the wall at the top of y.
    lid: [f64; 3],
    /// By cell, and then by velocity.
    f: Vec<Vec<f64>>,
}

fn dot(c: Index, v: [f64; 3]) -> f64 {
    (0..3).map(|axis| c[axis] as f64 * v[axis]).sum()
}

impl Textbook {
    fn fluid_at(&self, cell: Index) -> Option<usize> {
        self.domain
            .wrap(cell)
            .map(|cell| self.domain.id(cell) as usize)
            .filter(|&id| !self.is_solid[id])
    }

    fn opposite(&self, q: usize) -> usize {
        let c = self.stencil.velocities();
        c.iter().position(|other| *other == c[q].map(|i| -i)).unwrap()
    }

    /// A function of the velocity `q`, times its weight. D3Q19 has the moments of D3Q27, by sharing
    /// out each corner: to its three edges, less its three faces, and to the middle.
    fn weighted(&self, q: usize, of: impl Fn(Index) -> f64) -> f64 {
        let c = self.stencil.velocities()[q];
        if self.stencil != StencilKind::D3Q19 {
            return self.stencil.weights()[q] * of(c);
        }
        let full = |c: Index| {
            of(c) * c.map(|i| [4.0, 1.0][i.pow(2) as usize] / 6.0).iter().product::<f64>()
        };
        let corners = Region::from_shape([2; 3]).indices().map(|bits| bits.map(|bit| 2 * bit - 1));
        let own = corners.filter(|corner| (0..3).all(|a| c[a] == 0 || c[a] == corner[a]));
        let sign = if c.iter().map(|i| i * i).sum::<i64>() == 1 { -1.0 } else { 1.0 };
        full(c) + sign * own.map(full).sum::<f64>()
    }

    /// Whether steps along the axes lead through fluid from `cell` back along `c`.
    fn is_joined(&self, cell: Index, c: Index) -> bool {
        let by = |axis: usize| {
            let (mut next, mut left) = (cell, c);
            (next[axis], left[axis]) = (cell[axis] - c[axis], 0);
            c[axis] != 0 && self.fluid_at(next).is_some() && self.is_joined(next, left)
        };
        c == [0; 3] || (0..3).any(by)
    }

    fn collide(&self, f: &[f64]) -> Vec<f64> {
        let (c, force) = (self.stencil.velocities(), self.force);
        let rho: f64 = f.iter().sum();
        let u = [0, 1, 2]
            .map(|a| (0..f.len()).map(|q| c[q][a] as f64 * f[q]).sum::<f64>() + force[a] / 2.0);
        let (uu, uf) = (
            (0..3).map(|a| u[a] * u[a]).sum::<f64>(),
            (0..3).map(|a| u[a] * force[a]).sum::<f64>(),
        );
        let source = |q: usize| {
            self.weighted(q, |c| 3.0 * (dot(c, force) - uf) + 9.0 * dot(c, u) * dot(c, force))
        };
        let equilibrium = |q: usize| {
            self.weighted(q, |c| rho + 3.0 * dot(c, u) + 4.5 * dot(c, u).powi(2) - 1.5 * uu)
        };
        let excess = |q: usize| f[q] - equilibrium(q) + source(q) / 2.0;
        let relax = |q: usize| {
            let (this, other) = (excess(q), excess(self.opposite(q)));
            f[q] + source(q)
                - (this + other) / (2.0 * self.tau[0])
                - (this - other) / (2.0 * self.tau[1])
        };
        (0..f.len()).map(relax).collect()
    }

    fn step(&mut self) {
        let outgoing: Vec<_> = self.f.iter().map(|f| self.collide(f)).collect();
        for (id, [x, y, z]) in
            self.domain.region().indices().enumerate().filter(|&(id, _)| !self.is_solid[id])
        {
            for (q, &c @ [i, j, k]) in self.stencil.velocities().iter().enumerate() {
                let from_lid = y - j == self.domain.shape()[1] as i64
                    && self.fluid_at([x - i, y, z - k]).is_some();
                let push =
                    if from_lid { 6.0 * self.stencil.weights()[q] * dot(c, self.lid) } else { 0.0 };
                self.f[id][q] = match self.fluid_at([x - i, y - j, z - k]) {
                    Some(source) if self.is_joined([x, y, z], c) => outgoing[source][q],
                    _ => outgoing[id][self.opposite(q)] + push,
                };
            }
        }
    }
}

/// The whole populations of a solver on one rank.
fn populations(flow: &Lbm) -> Vec<Vec<f64>> {
    let of_cell = |cell| {
        let whole = |(q, weight): (usize, &f64)| {
            let mut value = [0.0];
            flow.read_populations(q, Region::single(cell), &mut value);
            value[0] + weight
        };
        flow.stencil().weights().iter().enumerate().map(whole).collect()
    };
    flow.grid().domain().region().indices().map(of_cell).collect()
}

proptest! {
    #![proptest_config(Config { cases: 120, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_population_is_the_textbook_s(
        cells in (1..40_usize, 1..6_usize, prop::option::of(1..5_usize)),
        periodic in prop::array::uniform3(any::<bool>()),
        solid_ids in prop::collection::vec(1..1000_u64, 0..40),
        (tau, is_bgk, is_forced, is_single) in (0.55..1.8, any::<bool>(), any::<bool>(), any::<bool>()),
        (is_full, is_varying) in (any::<bool>(), any::<bool>()),
        simd in prop::sample::select(SimdLevel::available()),
    ) {
        let cells: Vec<_> = [Some(cells.0), Some(cells.1), cells.2].into_iter().flatten().collect();
        let dimensions = cells.len();
        let mut config = LbmConfig::new(&cells);
        let wrapping: Vec<_> = Axis::ALL[..dimensions].iter().copied().filter(|axis| periodic[axis.index()]).collect();
        let domain = Domain::bounded(&cells).unwrap().with_periodic(&wrapping).unwrap();
        config.sides = Sides::along(&wrapping, Side::Periodic);
        let flat = |[x, y, z]: [f64; 3]| [x, y, if dimensions == 3 { z } else { 0.0 }];
        let force = flat(if is_forced { [1e-3, -2e-3, 5e-4] } else { [0.0; 3] });
        let lid = flat(if periodic[1] { [0.0; 3] } else { [0.06, 0.0, -0.04] });
        config.tau = Some(tau);
        config.collision = if is_bgk { Collision::Bgk } else { Collision::Trt };
        config.precision = if is_single { Precision::F32 } else { Precision::F64 };
        config.force = Some(force[..dimensions].to_vec());
        config.sides.y_max = (!periodic[1]).then(|| Side::Velocity(lid[..dimensions].to_vec()));
        config.initial.velocity = Some([0.03, 0.02, -0.01][..dimensions].iter().map(|&speed| speed.into()).collect());
        config.stencil = (is_full && dimensions == 3).then_some(StencilKind::D3Q27);
        // Too weak to change a rate, it selects the kernel whose rates may vary.
        config.smagorinsky = is_varying.then_some(1e-12);
        config.initial.taylor_green = Some(0.02);
        let mut is_solid = vec![false; domain.region().len()];
        for id in solid_ids.into_iter().filter(|&id| id < domain.region().len() as u64) {
            is_solid[id as usize] = true;
            let center = domain.index_of(id).map(|i| i as f64 + 0.5);
            config.solids.push(Solid::from(Sphere::new(&center[..dimensions], 0.1)));
        }
        let mut tuning = serial();
        tuning.simd = simd;

        after(&config, 0, 1, tuning, |flow| {
            let tau = [tau, if is_bgk { tau } else { 0.5 + 3.0 / 16.0 / (tau - 0.5) }];
            let (stencil, f) = (flow.stencil(), populations(flow));
            // A pressure at rest balances the force along a bounded axis.
            let force = [0, 1, 2].map(|axis| if periodic[axis] { force[axis] } else { 0.0 });
            let mut textbook = Textbook { domain, stencil, is_solid: is_solid.clone(), tau, force, lid, f };
            for step in 1..=5 {
                textbook.step();
                flow.advance(1)?;
                for (nth, (ours, theirs)) in populations(flow).concat().iter().zip(textbook.f.concat()).enumerate() {
                    let tolerance = if is_single { 1e-7 } else { 2e-15 };
                    assert!((ours - theirs).abs() < tolerance, "step {step}, value {nth}: {ours} against {theirs}");
                }
            }
            Ok(())
        }).unwrap();
    }
}
