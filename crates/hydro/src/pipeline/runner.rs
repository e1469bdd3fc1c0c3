//! Runs a tile's program, handing each stage's reads to its formula.

use std::time::{Duration, Instant};

use haloflux_core::simd::{Kernel, Simd, SimdLevel, WidePack, prefetch};

use super::frame::SharedState;
use super::program::{Instruction, MARGIN};
use super::row::{Reads, RowOperands};
use super::stages::{PassKind, ProfiledPhase, StageKind};
use super::tiles::{RowLoop, Tile};
use super::watch::{Findings, Peaks, TileWatch};
use crate::physics::stability::LimitRates;
use crate::physics::{GasAndGrid, Neighbourhood, Quad, lagrange, remap, repair};
use crate::sides::GhostSource;
use crate::state::StateField;

/// What is alike for every tile of a pass.
#[derive(Clone, Copy)]
pub(crate) struct Orders {
    pub pass: PassKind,
    pub dt: f64,
    pub constants: GasAndGrid,
    pub simd: SimdLevel,
    pub is_timed: bool,
}

/// One tile in one pass.
pub(super) struct TileRun<'a> {
    tile: &'a Tile,
    state: SharedState<'a>,
    orders: Orders,
    scratch: &'a mut [f64],
    profile: Option<&'a mut [Duration; ProfiledPhase::COUNT]>,
    /// The next row of each of the state's four components, and whose turn it is to be prefetched.
    upcoming: ([*const f64; 4], usize),
    watch: TileWatch,
}

impl<'a> TileRun<'a> {
    /// # Safety
    /// No other thread uses the points that the tile owns.
    pub unsafe fn new(
        tile: &'a Tile,
        state: SharedState<'a>,
        orders: &Orders,
        scratch: &'a mut [f64],
        profile: Option<&'a mut [Duration; ProfiledPhase::COUNT]>,
    ) -> Self {
        assert!(scratch.len() >= tile.scratch_len());
        assert!(tile.stride >= tile.cells[0] as usize + 2 * MARGIN);
        let upcoming = ([scratch.as_ptr(); 4], 0);
        let watch = TileWatch::over(tile.origin, tile.cells);
        Self { tile, state, orders: *orders, scratch, profile, upcoming, watch }
    }
}

impl Kernel for TileRun<'_> {
    type Output = Findings;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Findings {
        let (tile, pass) = (self.tile, self.orders.pass as usize);
        let (loops, program) = (&tile.loops[pass], &tile.programs[pass]);
        let (mut operands, mut last_look) = (&program.operands[..], Instant::now());
        for &instruction in &program.instructions {
            let Instruction::Run { stage, row } = instruction else {
                let count = if matches!(instruction, Instruction::Add) { 3 } else { 2 };
                self.ghost_row(operands.split_off(..count).expect("it has its operands"));
                continue;
            };
            let stage = &loops[usize::from(stage)];
            let operands =
                operands.split_off(..stage.reads + stage.writes).expect("it has its operands");
            self.compute(simd, stage, row.into(), operands);
            self.fill_ghosts(stage, &operands[stage.reads..]);
            if let Some(profile) = &mut self.profile {
                let start = std::mem::replace(&mut last_look, Instant::now());
                profile[stage.operation.phase() as usize] += last_look - start;
            }
        }
        self.watch.findings
    }
}

impl TileRun<'_> {
    #[inline(always)]
    fn compute<S: Simd>(&mut self, simd: S, stage: &RowLoop, y: i64, operands: &[u16]) {
        match stage.operation {
            StageKind::Load(part) => return self.load(part, y, operands),
            StageKind::Store(part) => return self.store(part, y, operands),
            _ => {}
        }
        let Orders { dt, constants: gas, .. } = self.orders;
        let (watch, (upcoming, turn)) = (&mut self.watch, &mut self.upcoming);
        // SAFETY: a reach ends within the halo, the margin of every slot covers that, and `new`
        // has checked that the scratch memory holds all slots.
        let mut row =
            unsafe { RowOperands::new(simd, self.scratch, operands, stage.reach.computed.clone()) };
        // Only code that is inlined gets the instructions of `S`.
        macro_rules! fold {
            ($row:expr, $count:literal, $start:expr, |$state:pat_param, $x:pat_param, $reads:pat_param| $body:expr) => {
                $row.fold(
                    $start,
                    #[inline(always)]
                    move |$state, $x: i64, reads: Reads<S, $count>| {
                        let $reads = reads.load();
                        $body
                    },
                )
            };
        }
        macro_rules! each {
            ($row:expr, $count:literal, |$reads:pat_param| $body:expr) => {
                fold!($row, $count, (), |_, _, $reads| $body)
            };
        }
        // The four longest loops of a row each fetch one component of the next.
        macro_rules! each_fetching {
            ($count:literal, |$direction:ident, $reads:pat_param| $body:expr) => {{
                *turn = (*turn + 1) % 4;
                let upcoming = upcoming[*turn];
                row.fold(
                    (),
                    #[inline(always)]
                    move |_, x: i64, reads: Reads<S, $count>| {
                        prefetch(upcoming.wrapping_offset(x as isize));
                        remap::Direction::of(
                            reads.load()[0],
                            #[inline(always)]
                            |$direction| {
                                let $reads = reads.load();
                                $body
                            },
                        )
                    },
                )
            }};
        }
        match stage.operation {
            StageKind::Load(_) | StageKind::Store(_) => {}
            StageKind::Stress => each!(row, 18, |[rho, e, cell @ ..]| {
                let p = lagrange::pressure(gas.gamma, rho, e);
                [lagrange::stress(&gas, dt, [rho, p], &neighbourhood(cell))]
            }),
            StageKind::StressWithImpedance => each!(row, 18, |[rho, e, cell @ ..]| {
                let p = lagrange::pressure(gas.gamma, rho, e);
                let cell = neighbourhood(cell);
                let stress = lagrange::stress(&gas, dt, [rho, p], &cell);
                let [along_x, along_y] = lagrange::impedance(gas.gamma, [rho, stress], &cell);
                [stress, along_x, along_y]
            }),
            StageKind::Accelerate => each!(row, 10, |[u, v, sw, se, nw, ne, rho @ ..]| {
                lagrange::accelerate(&gas, dt, [u, v], Quad { sw, se, nw, ne }, Quad::new(rho))
            }),
            StageKind::VolumeFlux { axis } => {
                let dt_per_width = dt * gas.per_width[axis];
                each!(row, 4, |[old0, old1, new @ ..]| {
                    [lagrange::volume_flux(dt_per_width, [old0, old1], new)]
                })
            }
            StageKind::Expand => {
                let inverted = fold!(row, 7, i64::MAX, |inverted, x, reads| {
                    let [rho, e, stress, first0, first1, second0, second1] = reads;
                    let (growth, between) =
                        ((first1 - first0) + (second1 - second0), 1.0 + (second1 - second0));
                    let is_inverted = (1.0 + growth).min(between).is_at_most(0.0);
                    if is_inverted.any() {
                        *inverted = first_inverted(*inverted, x, is_inverted.bits());
                    }
                    let [rho, e, per_volume, per_mass] = lagrange::expand([rho, e], stress, growth);
                    [rho, e, per_volume, per_mass, between]
                });
                watch.note_inverted([inverted, y]);
            }
            StageKind::CellFluxes => each_fetching!(13, |direction, reads| {
                let [flux, w0, w1, m0, m1, r0, r1, r2, r3, e @ ..] = reads;
                remap::cell_fluxes(direction, flux, [w0, w1], [m0, m1], [r0, r1, r2, r3], e)
            }),
            StageKind::FirstAdvectCell => each!(row, 7, |[mass, e, m0, m1, e0, e1, volume]| {
                let [mass, per_mass, e] = remap::advect_cell([mass, e], [m0, m1], [e0, e1]);
                let per_volume = 1.0 / volume;
                [mass * per_volume, e, per_volume, per_mass]
            }),
            StageKind::SecondAdvectCell => each!(row, 6, |[mass, e, m0, m1, e0, e1]| {
                let [rho, _, e] = remap::advect_cell([mass, e], [m0, m1], [e0, e1]);
                [rho, e]
            }),
            StageKind::CellMass => each!(row, 2, |[rho, volume]| [rho * volume]),
            StageKind::NodeMasses => each!(row, 10, |[cells @ .., m0, m1, m2, m3, m4, m5]| {
                remap::node_masses(Quad::new(cells), [[m0, m1], [m2, m3], [m4, m5]])
            }),
            StageKind::CarriedVelocity => each_fetching!(11, |direction, reads| {
                let [flux, m0, m1, u0, u1, u2, u3, v @ ..] = reads;
                remap::carried_velocity(direction, flux, [m0, m1], [u0, u1, u2, u3], v)
            }),
            StageKind::AdvectNode => each!(row, 9, |reads| {
                let [u, v, _] = advect_node(reads);
                [u, v]
            }),
            StageKind::AdvectNodeWithLoss => each!(row, 9, |reads| advect_node(reads)),
            StageKind::SpecificLoss => {
                each!(row, 3, |[first, second, mass]| [(first + second) / mass])
            }
            StageKind::Reheat => {
                each!(row, 5, |[e, losses @ ..]| [remap::reheat(
                    e,
                    Quad::new(losses),
                    gas.energy_rounding
                )])
            }
            StageKind::Damping => each!(row, 9, |[e, nodes @ ..]| {
                let [u, v] = velocities(nodes);
                repair::damping(e, u, v)
            }),
            StageKind::DampNode => each!(row, 18, |reads| {
                let [u, v, r0, r1, r2, r3, s0, s1, s2, s3, means @ ..] = reads;
                let (rho, shares) = (Quad::new([r0, r1, r2, r3]), Quad::new([s0, s1, s2, s3]));
                let [mean_u, mean_v] = velocities(means);
                [
                    repair::damp_node(u, rho, shares, mean_u),
                    repair::damp_node(v, rho, shares, mean_v),
                ]
            }),
            StageKind::HeatCell => each!(row, 25, |reads| {
                let [rho, e, mean_u, mean_v, share, s0, s1, s2, s3, nodes @ ..] = reads;
                let [u0, u1, u2, u3, v0, v1, v2, v3, new @ ..] = nodes;
                let old = velocities([u0, u1, u2, u3, v0, v1, v2, v3]);
                repair::heat_cell(
                    [rho, e],
                    [mean_u, mean_v, share],
                    [s0, s1, s2, s3],
                    old,
                    velocities(new),
                )
            }),
            StageKind::Deficit => {
                each!(row, 6, |[rho, e, reserves @ ..]| repair::deficit([rho, e], reserves))
            }
            StageKind::Settle => {
                each!(row, 11, |[rho, e, reserve, d0, d1, d2, d3, totals @ ..]| {
                    [repair::settle(
                        [rho, e, reserve],
                        [d0, d1, d2, d3],
                        totals,
                        gas.energy_rounding,
                    )]
                })
            }
            // In sound gas only the strictest pack is looked at closely, and the last, if it has leftovers.
            StageKind::Limits => {
                let whole = self.tile.cells[0] & -(WidePack::<S>::LEN as i64);
                let start = Peaks::above(WidePack::splat(simd, watch.strictest()));
                let peaks =
                    fold!(row.within(0..whole), 18, start, |peaks, _, [rho, e, cell @ ..]| {
                        peaks.include(&LimitRates::new(&gas, [rho, e], &neighbourhood(cell)));
                        []
                    });
                for columns in [peaks.highest().unwrap_or(0..whole), whole..self.tile.cells[0]] {
                    if !columns.is_empty() {
                        fold!(
                            row.within(columns),
                            18,
                            &mut *watch,
                            |watch, x, [rho, e, cell @ ..]| {
                                let rates =
                                    LimitRates::new(&gas, [rho, e], &neighbourhood(cell)).squares();
                                watch.note_rates([x, y], rates.map(WidePack::lanes));
                                []
                            }
                        );
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn load(&mut self, part: StateField, y: i64, operands: &[u16]) {
        let frame = &self.tile.frames[part as usize];
        for (component, &first) in operands.iter().enumerate() {
            // SAFETY: the promise made to `new`.
            unsafe { frame.load(self.state, component, y, self.scratch, first.into()) };
            self.upcoming.0[2 * part as usize + component] =
                frame.address(self.state, component, y + 1);
        }
    }

    #[inline(always)]
    fn store(&mut self, part: StateField, y: i64, operands: &[u16]) {
        for (component, &first) in operands.iter().enumerate() {
            let values = &self.scratch[first.into()..];
            // SAFETY: the promise made to `new`.
            unsafe { self.tile.frames[part as usize].store(self.state, component, y, values) };
        }
    }

    #[inline(always)]
    fn fill_ghosts(&mut self, stage: &RowLoop, writes: &[u16]) {
        for ghost in &stage.reach.ghosts {
            let at = |nth: usize, column: i64| (i64::from(writes[nth]) + column) as usize;
            let image = self.scratch[at(ghost.nth, ghost.image.source)];
            self.scratch[at(ghost.nth, ghost.index)] = match ghost.image {
                GhostSource { is_negated: true, .. } => -image,
                GhostSource { is_impeded: true, source, .. } => {
                    image + self.scratch[at(ghost.nth + 1, source)]
                }
                _ => image,
            };
        }
    }

    /// The negative of one row, or the sum of two.
    fn ghost_row(&mut self, operands: &[u16]) {
        for column in 0..self.tile.stride {
            let at = |operand: u16| usize::from(operand) - MARGIN + column;
            match *operands {
                [from, to] => self.scratch[at(to)] = -self.scratch[at(from)],
                [one, other, to] => {
                    self.scratch[at(to)] = self.scratch[at(one)] + self.scratch[at(other)]
                }
                _ => unreachable!("a ghost row has one or two sources"),
            }
        }
    }
}

/// The first column of the tile that has no volume left, given one more pack's `lanes`.
#[cold]
#[inline(always)]
fn first_inverted(so_far: i64, column: i64, lanes: u64) -> i64 {
    if column < 0 { so_far } else { so_far.min(column + i64::from(lanes.trailing_zeros())) }
}

#[inline(always)]
fn neighbourhood<S: Simd>(
    [sw, se, nw, ne, v @ .., r0, r1, r2, r3, e0, e1, e2, e3]: [WidePack<S>; 16],
) -> Neighbourhood<S> {
    Neighbourhood {
        u: Quad { sw, se, nw, ne },
        v: Quad::new(v),
        densities: [r0, r1, r2, r3],
        energies: [e0, e1, e2, e3],
    }
}

/// Both components at four corners.
#[inline(always)]
fn velocities<S: Simd>([sw, se, nw, ne, v @ ..]: [WidePack<S>; 8]) -> [Quad<S>; 2] {
    [Quad { sw, se, nw, ne }, Quad::new(v)]
}

/// The new velocity, and the kinetic energy lost.
#[inline(always)]
fn advect_node<S: Simd>(
    [u, v, mass, g0, g1, u0, u1, v0, v1]: [WidePack<S>; 9],
) -> [WidePack<S>; 3] {
    let [u, u_loss] = remap::advect_node(u, mass, [g0, g1], [u0, u1]);
    let [v, v_loss] = remap::advect_node(v, mass, [g0, g1], [v0, v1]);
    [u, v, 0.5 * (u_loss + v_loss)]
}
