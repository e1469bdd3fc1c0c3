//! A deck's step, written plainly on whole arrays, to which every cell and node is compared.

use std::array::from_fn;

use haloflux_hydro::{Deck, Hydro};
use proptest::prelude::*;

use crate::{Problem, seeded};

type At = [i64; 2];

/// How an array continues beyond a wall, along one axis.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Cell,
    Skewed,
    Even,
    Odd,
}

const CELL: [Rule; 2] = [Rule::Cell; 2];
const VELOCITY: [[Rule; 2]; 2] = [[Rule::Odd, Rule::Even], [Rule::Even, Rule::Odd]];
const FLUX: [[Rule; 2]; 2] = [[Rule::Odd, Rule::Skewed], [Rule::Skewed, Rule::Odd]];

struct Array {
    rules: [Rule; 2],
    len: At,
    values: Vec<f64>,
}

impl Array {
    fn new(cells: At, rules: [Rule; 2], value: impl Fn(At) -> f64) -> Self {
        let len: At =
            from_fn(|axis| cells[axis] + i64::from(matches!(rules[axis], Rule::Even | Rule::Odd)));
        Self {
            rules,
            len,
            values: (0..len[0] * len[1]).map(|id| value([id % len[0], id / len[0]])).collect(),
        }
    }

    fn at(&self, wanted: At) -> f64 {
        let mut sign = 1.0;
        let index: At = from_fn(|axis| {
            let (k, last, is_cell) =
                (wanted[axis], self.len[axis] - 1, i64::from(self.rules[axis] == Rule::Cell));
            if (0..=last).contains(&k) {
                return k;
            }
            sign *= if self.rules[axis] == Rule::Odd { -1.0 } else { 1.0 };
            (if k < 0 { -k - is_cell } else { 2 * last - k + is_cell }).clamp(0, last)
        });
        sign * self.values[(index[1] * self.len[0] + index[0]) as usize]
    }

    /// The sum of the two nodes on a cell's low (0) or high (1) side along `axis`.
    fn side(&self, cell: At, axis: usize, high: i64) -> f64 {
        self.at(shift(cell, axis, high)) + self.at(shift(shift(cell, axis, high), 1 - axis, 1))
    }

    fn across(&self, cell: At, axis: usize) -> f64 {
        self.side(cell, axis, 1) - self.side(cell, axis, 0)
    }

    fn delta(&self, cell: At, axis: usize) -> f64 {
        self.at(shift(cell, axis, 1)) - self.at(cell)
    }
}

fn shift(index: At, axis: usize, by: i64) -> At {
    from_fn(|nth| index[nth] + if nth == axis { by } else { 0 })
}

fn mean_round(node: At, value: impl Fn(At) -> f64) -> f64 {
    [[-1, -1], [0, -1], [-1, 0], [0, 0]]
        .map(|[x, y]| value([node[0] + x, node[1] + y]))
        .iter()
        .sum::<f64>()
        / 4.0
}

/// The slope at the donor, for a flow towards `direction`.
fn slope(field: &Array, donor: At, axis: usize, direction: i64, s: f64) -> f64 {
    let a = field.at(donor) - field.at(shift(donor, axis, -direction));
    let b = field.at(shift(donor, axis, direction)) - field.at(donor);
    if a * b > 0.0 {
        b.signum() * a.abs().min(b.abs()).min(((1.0 + s) * a.abs() + (2.0 - s) * b.abs()) / 6.0)
    } else {
        0.0
    }
}

struct Gas {
    cells: At,
    h: [f64; 2],
    rho: Array,
    e: Array,
    w: [Array; 2],
}

impl Gas {
    fn read(hydro: &Hydro, cells: At, h: [f64; 2]) -> Self {
        let [rho, e] = [0, 1].map(|nth| Array::new(cells, CELL, |at| hydro.cell(at).unwrap()[nth]));
        let w = [0, 1]
            .map(|axis| Array::new(cells, VELOCITY[axis], |at| hydro.node(at).unwrap()[axis]));
        Self { cells, h, rho, e, w }
    }

    fn p(&self, cell: At) -> f64 {
        0.4 * self.rho.at(cell) * self.e.at(cell)
    }

    fn q(&self, c: At) -> f64 {
        let ([hx, hy], [u, v]) = (self.h, &self.w);
        let [gx, gy] = [0, 1].map(|axis| {
            (self.p(shift(c, axis, 1)) - self.p(shift(c, axis, -1))) / (2.0 * self.h[axis])
        });
        let shear = u.across(c, 1) / (2.0 * hy) + v.across(c, 0) / (2.0 * hx);
        let strain = (gx * gx * u.across(c, 0) / (2.0 * hx)
            + gy * gy * v.across(c, 1) / (2.0 * hy)
            + shear * gx * gy)
            / (gx * gx + gy * gy).max(1e-16);
        let [gx, gy] = [gx, gy].map(|g| g.abs().max(1e-16));
        let width = (hx / gx).min(hy / gy) * gx.hypot(gy);
        let is_active = strain <= 0.0 && hx * u.across(c, 0) + hy * v.across(c, 1) < 0.0;
        if is_active { 2.0 * self.rho.at(c) * (width * strain).powi(2) } else { 0.0 }
    }

    fn divergence(&self, cell: At) -> f64 {
        (0..2).map(|axis| self.w[axis].across(cell, axis) / (2.0 * self.h[axis])).sum()
    }

    /// The longest stable step, and the cell that sets it.
    fn limit(&self) -> (f64, At) {
        let of = |c: At| {
            let sound = 0.7 * self.h[0].min(self.h[1])
                / ((1.4 * self.p(c) + 2.0 * self.q(c)) / self.rho.at(c)).sqrt();
            let [x, y] = [0, 1].map(|axis| {
                self.h[axis]
                    / self.w[axis].side(c, axis, 0).abs().max(self.w[axis].side(c, axis, 1).abs())
            });
            sound.min(x).min(y).min(0.7 / (-self.divergence(c)).max(1e-16))
        };
        let cells =
            (0..self.cells[0] * self.cells[1]).map(|id| [id % self.cells[0], id / self.cells[0]]);
        cells.map(|cell| (of(cell), cell)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
    }

    fn step(&self, dt: f64, first: usize) -> Self {
        let (Self { cells, h, rho, e, w }, volume) = (self, self.h[0] * self.h[1]);
        let stress = Array::new(*cells, CELL, |c| {
            let swept = 0.5 * dt * volume * self.divergence(c);
            0.4 * (rho.at(c) * volume / (volume + swept))
                * (e.at(c) - (self.p(c) + self.q(c)) * swept / (rho.at(c) * volume))
                + self.q(c)
        });
        let moved = [0, 1].map(|axis| {
            Array::new(*cells, VELOCITY[axis], |n| {
                w[axis].at(n)
                    - dt * h[1 - axis] * stress.across([n[0] - 1, n[1] - 1], axis)
                        / (2.0 * mean_round(n, |c| rho.at(c) * volume))
            })
        });
        let flux = [0, 1].map(|axis| {
            Array::new(*cells, FLUX[axis], |f| {
                dt * h[1 - axis] / 4.0 * (w[axis].side(f, axis, 0) + moved[axis].side(f, axis, 0))
            })
        });
        let swept = |c| flux[0].delta(c, 0) + flux[1].delta(c, 1);
        let gas = Self {
            rho: Array::new(*cells, CELL, |c| rho.at(c) * volume / (volume + swept(c))),
            e: Array::new(*cells, CELL, |c| {
                e.at(c) - stress.at(c) * swept(c) / (rho.at(c) * volume)
            }),
            w: moved,
            ..*self
        };
        let second = 1 - first;
        gas.sweep(first, &flux[first], &|c| volume + flux[second].delta(c, second)).sweep(
            second,
            &flux[second],
            &|_| volume,
        )
    }

    fn sweep(&self, axis: usize, flux: &Array, after: &dyn Fn(At) -> f64) -> Self {
        let (Self { cells, rho, e, w, .. }, before) = (self, |c| after(c) + flux.delta(c, axis));
        let donor = |f| if flux.at(f) > 0.0 { (shift(f, axis, -1), 1) } else { (f, -1) };
        let mass_flux = Array::new(*cells, FLUX[axis], |f| {
            let (c, direction) = donor(f);
            let s = flux.at(f).abs() / before(c);
            flux.at(f) * (rho.at(c) + (1.0 - s) * slope(rho, c, axis, direction, s))
        });
        let energy_flux = Array::new(*cells, FLUX[axis], |f| {
            let (c, direction) = donor(f);
            let share = mass_flux.at(f).abs() / (rho.at(c) * before(c));
            mass_flux.at(f)
                * (e.at(c)
                    + (1.0 - share) * slope(e, c, axis, direction, flux.at(f).abs() / before(c)))
        });
        let mass = |c| rho.at(c) * before(c) - mass_flux.delta(c, axis);
        let new_rho = Array::new(*cells, CELL, |c| mass(c) / after(c));
        let g = |n| mean_round(shift(n, axis, 1), |f| mass_flux.at(f));
        let m_after = |n| mean_round(n, |c| new_rho.at(c) * after(c));
        let m_before = |n| m_after(n) - g(shift(n, axis, -1)) + g(n);
        let w = [0, 1].map(|nth| {
            let carried = |n| {
                let (c, direction) = if g(n) < 0.0 { (shift(n, axis, 1), -1) } else { (n, 1) };
                let s = g(n).abs() / m_before(c);
                g(n) * (w[nth].at(c) + (1.0 - s) * slope(&w[nth], c, axis, direction, s))
            };
            Array::new(*cells, VELOCITY[nth], |n| {
                (w[nth].at(n) * m_before(n) + carried(shift(n, axis, -1)) - carried(n)) / m_after(n)
            })
        });
        let e = Array::new(*cells, CELL, |c| {
            (e.at(c) * rho.at(c) * before(c) - energy_flux.delta(c, axis)) / mass(c)
        });
        Self { rho: new_rho, e, w, ..*self }
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        [&self.rho, &self.e, &self.w[0], &self.w[1]]
            .into_iter()
            .flat_map(|array| array.values.iter().copied())
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    /// Every cell starts with gas of its own, which also moves through the walls.
    #[test]
    fn every_cell_and_node_follows_the_equations(
        cells in [2..20_i64, 2..14_i64],
        h in [0.7..1.5, 0.7..1.5],
        speed in 0.0..0.6,
        gases in prop::collection::vec([1.0..2.0, 1.0..3.0, -1.0..1.0, -1.0..1.0], 19 * 13),
    ) {
        let [width, height]: [f64; 2] = from_fn(|axis| cells[axis] as f64 * h[axis]);
        let mut deck = format!("*clover\nx_cells {} y_cells {} xmax {width} ymax {height}\n", cells[0], cells[1]);
        deck += "initial_timestep 9 timestep_rise 9 max_timestep 9\n";
        for (id, [rho, e, u, v]) in (0..cells[0] * cells[1]).zip(gases) {
            let ([x, y], [u, v]): ([f64; 2], [f64; 2]) = ([(id % cells[0]) as f64 * h[0], (id / cells[0]) as f64 * h[1]], [u * speed, v * speed]);
            deck += &format!("state {} density {rho} energy {e} xvel {u} yvel {v} ", id + 1);
            deck += &format!("geometry rectangle xmin {x} ymin {y} xmax {} ymax {}\n", x + h[0], y + h[1]);
        }
        Deck::parse("rough", &deck).unwrap().alone(|hydro| {
            for step in 0..4 {
                let old = Gas::read(hydro, cells, h);
                let (record, (limit, cell)) = (hydro.make_step()?.unwrap(), old.limit());
                assert!((record.time_step / limit - 1.0).abs() < 1e-13 && record.cell == cell, "{record:?} {limit} {cell:?}");
                let (ours, expected) = (Gas::read(hydro, cells, h), old.step(limit, step % 2));
                for (nth, (ours, expected)) in ours.values().zip(expected.values()).enumerate() {
                    assert!((ours - expected).abs() < 1e-12, "value {nth} of {cells:?} in step {step}: {ours} is not {expected}");
                }
}
            Ok(())
        }).unwrap();
    }
}
