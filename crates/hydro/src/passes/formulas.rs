//! Hands each stage's reads to its formula.

use haloflux_core::grid::{Index, Region};
use haloflux_core::simd::{Simd, WidePack};
use haloflux_numerics::stencil::pipeline::{Formulas, Points, Slab};

use super::stages::Stage;
use super::stale_edges::StaleEdges;
use super::watch::{Findings, Peaks};
use crate::cell_geometry::Curvature;
use crate::physics::remap::Direction;
use crate::physics::stability::LimitRates;
use crate::physics::{
    Corners, GasAndGrid, Neighbourhood, each_of, for_each, lagrange, remap, repair, sum,
};
use crate::problem::Problem;
use crate::sides::GhostRule;

/// The formulas of one pass, on `D` axes.
pub(crate) struct Step<'a, const D: usize> {
    pub problem: &'a Problem,
    pub constants: GasAndGrid,
    pub dt: f64,
    /// The stale edges, which only a 3D deck has.
    pub edges: Option<&'a StaleEdges>,
}

/// Runs a formula on every pack of a slab. Only code that is inlined gets the vector instructions.
macro_rules! map {
    ($slab:ident.$method:ident, |$at:ident| $formula:expr) => {
        $slab.$method(
            #[inline(always)]
            move |$at| $formula,
        )
    };
    ($slab:ident, |$at:ident| $formula:expr) => {
        map!($slab.map, |$at| $formula)
    };
}

impl<const D: usize> Formulas for Step<'_, D> {
    type Stage = Stage;
    type Findings = Findings;

    #[inline(always)]
    fn compute<S: Simd>(&self, stage: Stage, slab: &mut Slab<S>, findings: &mut Findings) {
        let (dt, gas) = (self.dt, self.constants);
        match stage {
            Stage::Stress { .. } | Stage::Accelerate | Stage::Expand | Stage::Limits => {
                if const { D == 2 } && self.problem.mesh.curvature().is_some() {
                    self.lagrangian::<S, true>(stage, slab, findings)
                } else {
                    self.lagrangian::<S, false>(stage, slab, findings)
                }
            }
            Stage::Curvature => {
                self.problem.mesh.curvature().into_iter().for_each(|own| metric(own, slab))
            }
            Stage::Product | Stage::Quotient | Stage::GhostReciprocal => {
                self.arithmetic(stage, slab)
            }
            Stage::Constrain => self.constrain(slab),
            Stage::VolumeFlux { axis } => {
                let dt_per_width = dt * gas.per_width[axis];
                map!(slab, |at| {
                    let sums = [face_sum::<S, D>(at), face_sum::<S, D>(at)];
                    at.put([lagrange::volume_flux::<S, D>(dt_per_width, sums)])
                })
            }
            Stage::SkewedVolumeFlux if const { D == 3 } => map!(slab, |at| {
                let (old, dt_per_width) = (at.take::<4>(), dt * gas.per_width[2]);
                let sums = [(old[0] + old[1]) + (old[1] + old[3]), face_sum::<S, D>(at)];
                let excess = [old[1], -old[2]];
                at.put(each_of!(|nth| lagrange::volume_flux::<S, D>(
                    dt_per_width,
                    [sums, excess][nth]
                )) as [_; 2])
            }),
            Stage::Damping | Stage::DampNode | Stage::HeatCell | Stage::Deficit | Stage::Settle => {
                self.repair(stage, slab)
            }
            _ => self.remap(stage, slab),
        }
    }

    fn merge(all: &mut Findings, more: Findings) {
        all.merge(more);
    }
}

impl<const D: usize> Step<'_, D> {
    /// The stages whose formulas know whether x is a radius.
    #[inline(always)]
    fn lagrangian<S: Simd, const IS_CURVED: bool>(
        &self,
        stage: Stage,
        slab: &mut Slab<S>,
        findings: &mut Findings,
    ) {
        let (dt, gas) = (self.dt, self.constants);
        match stage {
            Stage::Stress { has_impedance: false } => map!(slab, |at| {
                let (own, cell) = (at.take(), neighbourhood::<S, D, IS_CURVED>(at));
                at.put([lagrange::stress(&gas, dt, own, &cell)])
            }),
            Stage::Stress { has_impedance: true } => map!(slab, |at| {
                let (own, cell) = (at.take(), neighbourhood::<S, D, IS_CURVED>(at));
                let stress = lagrange::stress(&gas, dt, own, &cell);
                at.put([stress]);
                at.put(lagrange::impedance(gas.gamma, [own[0], stress], &cell))
            }),
            Stage::Accelerate => map!(slab, |at| {
                let (velocity, cells) = (at.take::<D>(), [corners(at), corners(at)]);
                let curvature = if IS_CURVED { Some((one(at), corners(at))) } else { None };
                at.put(lagrange::accelerate(&gas, dt, velocity, cells, curvature))
            }),
            Stage::Expand if const { D == 3 } && self.edges.is_some() => {
                expand::<S, D, false, true>(slab, findings)
            }
            Stage::Expand => expand::<S, D, IS_CURVED, false>(slab, findings),
            _ => limits::<S, D, IS_CURVED>(gas, slab, findings),
        }
    }

    #[inline(always)]
    fn remap<S: Simd>(&self, stage: Stage, slab: &mut Slab<S>) {
        let rounding = self.constants.energy_rounding;
        match stage {
            Stage::GhostCellFluxes if !self.is_beyond_z(slab) => {}
            // Each branch of the direction takes the reads for itself, and so loads only its own.
            Stage::CellFluxes | Stage::GhostCellFluxes => map!(slab.map_fetching, |at| {
                let fluxes = Direction::of(
                    at.peek(),
                    #[inline(always)]
                    |direction| {
                        remap::cell_fluxes(
                            direction,
                            one(at),
                            at.take(),
                            at.take(),
                            at.take(),
                            at.take(),
                        )
                    },
                );
                at.put(fluxes)
            }),
            Stage::AdvectCell => map!(slab, |at| {
                let [mass, per_mass, energy] = remap::advect_cell(at.take(), at.take(), at.take());
                let per_volume = 1.0 / one(at);
                at.put([mass * per_volume, energy, per_volume, per_mass])
            }),
            Stage::LastAdvectCell => map!(slab, |at| {
                let [mass, _, energy] = remap::advect_cell(at.take(), at.take(), at.take());
                at.put([mass, energy])
            }),
            Stage::LineFlux { axis } if const { D == 3 } => {
                let sums = |slab: &mut Slab<S>, spare: usize| {
                    map!(slab, |at| {
                        let sum = face_sum::<S, D>(at);
                        at.skip(spare);
                        at.put([sum])
                    })
                };
                match self.edges {
                    Some(edges) => edges.mend(axis, slab, sums),
                    None => sums(slab, 0),
                }
            }
            Stage::NodeMasses => map!(slab, |at| {
                let cells = corners(at);
                let faces = each_of!(|_| if D == 3 { one(at) } else { face_sum::<S, D>(at) });
                at.put(remap::node_masses::<S, D>(cells, faces))
            }),
            Stage::CarriedVelocity => map!(slab.map_fetching, |at| {
                let carried: [_; D] = Direction::of(
                    at.peek(),
                    #[inline(always)]
                    |direction| {
                        remap::carried_velocity(
                            direction,
                            one(at),
                            at.take(),
                            each_of!(|_| at.take()),
                        )
                    },
                );
                at.put(carried)
            }),
            Stage::AdvectNode { has_loss: false } => map!(slab, |at| _ = advect_node::<S, D>(at)),
            Stage::AdvectNode { has_loss: true } => map!(slab, |at| {
                let loss = advect_node::<S, D>(at);
                at.put([loss])
            }),
            Stage::SpecificLoss => map!(slab, |at| {
                let loss = sum(at.take::<D>()) / one(at);
                at.put([loss])
            }),
            _ => map!(slab, |at| {
                let energy = remap::reheat::<S, D>(one(at), corners(at), rounding);
                at.put([energy])
            }),
        }
    }

    #[inline(always)]
    fn repair<S: Simd>(&self, stage: Stage, slab: &mut Slab<S>) {
        let rounding = self.constants.energy_rounding;
        match stage {
            Stage::Damping => map!(slab, |at| {
                let (mean, share) = repair::damping::<S, D>(one(at), each_of!(|_| corners(at)));
                at.put([share]);
                at.put(mean)
            }),
            Stage::DampNode => map!(slab, |at| {
                let (old, mass, shares) = (at.take::<D>(), corners::<S, D>(at), corners(at));
                let new: [_; D] =
                    each_of!(|axis| repair::damp_node(old[axis], [mass, shares, corners(at)]));
                at.put(new)
            }),
            Stage::HeatCell => map!(slab, |at| {
                let (own, mean, shares) = (at.take(), at.take::<D>(), each_of!(|_| at.take()));
                let velocities = each_of!(|_| each_of!(|_| corners(at)));
                at.put(repair::heat_cell(own, mean, shares, velocities))
            }),
            Stage::Deficit => map!(slab, |at| {
                let passed = repair::deficit::<S, D>(at.take(), each_of!(|_| at.take()));
                at.put(passed)
            }),
            _ => map!(slab, |at| {
                let energy = repair::settle::<S, D>(
                    at.take(),
                    each_of!(|_| each_of!(|_| at.take())),
                    rounding,
                );
                at.put([energy])
            }),
        }
    }

    #[inline(always)]
    fn arithmetic<S: Simd>(&self, stage: Stage, slab: &mut Slab<S>) {
        match stage {
            Stage::Product => map!(slab, |at| {
                let [one, other] = at.take();
                at.put([one * other])
            }),
            Stage::Quotient => map!(slab, |at| {
                let [one, other] = at.take();
                at.put([one / other])
            }),
            _ if self.is_beyond_z(slab) => map!(slab, |at| {
                let value = one(at);
                at.put([1.0 / value])
            }),
            _ => {}
        }
    }

    /// Adds gravity to the new velocities, and gives the nodes on and beyond an inlet their old ones.
    /// A node on any other side gets no gravity across it, as if the gas beyond were hydrostatic.
    #[inline(always)]
    fn constrain<S: Simd>(&self, slab: &mut Slab<S>) {
        let Problem { domain, sides, gravity, .. } = self.problem;
        let inside = |axis: usize, is_edge: &dyn Fn(GhostRule) -> bool| {
            let [low, high] = [0, 1].map(|end| sides.of(axis, end).is_some_and(is_edge));
            let far = i64::from(i32::MAX) * 4;
            (if low { 1 } else { -far })..if high { domain.shape()[axis] as i64 } else { far }
        };
        let free = Region::from_ranges(
            [0, 1, 2].map(|axis| inside(axis, &|rule| rule == GhostRule::Inlet)),
        );
        let falling = [0, 1, 2].map(|axis| free.with_range(axis, inside(axis, &|_| true)));
        let gains = gravity.map(|own| own * self.dt);
        map!(slab, |at| {
            let (old, new, is_free) = (at.take::<D>(), at.take::<D>(), at.are_within(&free));
            let velocity: [_; D] = each_of!(|axis| {
                let fallen =
                    at.are_within(&falling[axis]).choose(new[axis] + gains[axis], new[axis]);
                is_free.choose(fallen, old[axis])
            });
            at.put(velocity)
        })
    }

    #[inline(always)]
    fn is_beyond_z<S: Simd>(&self, slab: &Slab<S>) -> bool {
        slab.region().lo[2] == self.problem.domain.shape()[2] as i64
    }
}

/// The area across the radius at each node, and the volume of each cell.
#[inline(always)]
fn metric<S: Simd>(Curvature { first, linear, square }: Curvature, slab: &mut Slab<S>) {
    map!(slab, |at| {
        // The ghosts of an inlet may reach the axis, and still need a volume.
        let radii =
            [(at.columns() + first).at_least(0.0), (at.columns() + 0.5 + first).at_least(0.5)];
        let [area, middle] = each_of!(|nth| radii[nth] * (linear + square * radii[nth]));
        at.put([area, middle + square / 12.0])
    })
}

/// The cells after the Lagrangian phase, and their volumes after each sweep but the last. CloverLeaf3D
/// expands a cell by the true fluxes, but remaps it as if it had the volume of its skewed ones.
#[inline(always)]
fn expand<S: Simd, const D: usize, const IS_CURVED: bool, const IS_SKEWED: bool>(
    slab: &mut Slab<S>,
    findings: &mut Findings,
) {
    let tile = *slab.tile();
    let inverted = slab.fold(
        None,
        #[inline(always)]
        move |inverted: &mut Option<Index>, at| {
            let [mass, energy, stress] = at.take();
            // What each sweep and those after it take away.
            let mut left: [_; D] = each_of!(|_| difference(at));
            for_each!(D, |later| if later > 0 {
                left[D - 1 - later] = left[D - 1 - later] + left[D - later];
            });
            let volume = if IS_CURVED { one(at) } else { at.splat(1.0) };
            let growth = if IS_SKEWED { left[0] - difference(at) } else { left[0] };
            let [density, energy, per_volume, per_mass] =
                lagrange::expand([mass, energy], stress, [volume, growth]);
            let volumes: [_; D] = each_of!(|sweep| volume + left[sweep]);
            let skewed_mass = density * volumes[0];
            at.put(match IS_SKEWED {
                true => [density, energy, 1.0 / volumes[0], 1.0 / skewed_mass],
                false => [density, energy, per_volume, per_mass],
            });
            let mut least = volume + growth;
            for_each!(D, |sweep| if sweep > 0 {
                at.put([volumes[sweep]]);
                least = least.min(volumes[sweep]);
            });
            if IS_SKEWED {
                at.put([skewed_mass]);
            }
            if least.is_at_most(0.0).any() && inverted.is_none() {
                let (lanes, [x, y, z]) =
                    ((least.is_at_most(0.0) & at.are_within(&tile)).bits(), at.first());
                *inverted = (lanes != 0).then_some([x + i64::from(lanes.trailing_zeros()), y, z]);
            }
        },
    );
    findings.merge(Findings { inverted, strictest: None });
}

/// In sound gas only the strictest pack is looked at closely, and the last of each row, if it has leftovers.
#[inline(always)]
fn limits<S: Simd, const D: usize, const IS_CURVED: bool>(
    gas: GasAndGrid,
    slab: &mut Slab<S>,
    findings: &mut Findings,
) {
    let (all, start) =
        (slab.region(), Peaks::above(WidePack::splat(slab.simd(), findings.strictest_rate())));
    let whole = all.lo[0] + ((all.hi[0] - all.lo[0]) & -(WidePack::<S>::LEN as i64));
    let packed = all.with_range(0, all.lo[0]..whole);
    let peaks = slab.within(&packed).fold(
        start,
        #[inline(always)]
        move |peaks, at| {
            peaks.include(&LimitRates::new(&gas, at.take(), &neighbourhood::<S, D, IS_CURVED>(at)));
        },
    );
    for part in [peaks.highest(packed), all.with_range(0, whole..all.hi[0])] {
        if !part.is_empty() {
            slab.within(&part).fold(
                &mut *findings,
                #[inline(always)]
                move |findings, at| {
                    let rates =
                        LimitRates::new(&gas, at.take(), &neighbourhood::<S, D, IS_CURVED>(at))
                            .squares();
                    let cells = (all.hi[0] - at.first()[0]) as usize;
                    findings.note_rates(
                        at.first(),
                        cells.min(WidePack::<S>::LEN),
                        each_of!(|nth| rates[nth].lanes()),
                    );
                },
            );
        }
    }
}

/// Puts a node's new velocity, and gives the kinetic energy that it has lost.
#[inline(always)]
fn advect_node<S: Simd, const D: usize>(at: &mut Points<S>) -> WidePack<S> {
    let (velocity, mass, mass_flux) = (at.take::<D>(), one(at), at.take());
    let moved: [_; D] =
        each_of!(|axis| remap::advect_node(velocity[axis], mass, mass_flux, at.take()));
    at.put::<D>(each_of!(|axis| moved[axis][0]));
    0.5 * sum::<S, D>(each_of!(|axis| moved[axis][1]))
}

#[inline(always)]
fn neighbourhood<S: Simd, const D: usize, const IS_CURVED: bool>(
    at: &mut Points<S>,
) -> Neighbourhood<S, D> {
    let velocity = each_of!(|_| corners(at));
    let [densities, energies] = each_of!(|_| each_of!(|_| at.take()));
    let mut radial_areas = None;
    if IS_CURVED {
        let ([inner, outer], per_volume) = (at.take(), 1.0 / one(at));
        radial_areas = Some([inner * per_volume, outer * per_volume]);
    }
    Neighbourhood { velocity, densities, energies, radial_areas }
}

#[inline(always)]
fn one<S: Simd>(at: &mut Points<S>) -> WidePack<S> {
    at.take::<1>()[0]
}

/// The second of two reads, less the first.
#[inline(always)]
fn difference<S: Simd>(at: &mut Points<S>) -> WidePack<S> {
    let [low, high] = at.take();
    high - low
}

#[inline(always)]
fn corners<S: Simd, const D: usize>(at: &mut Points<S>) -> Corners<S, D> {
    Corners::new(
        #[inline(always)]
        |_| one(at),
    )
}

#[inline(always)]
fn face_sum<S: Simd, const D: usize>(at: &mut Points<S>) -> WidePack<S> {
    Corners::<S, D>::face_sum(
        #[inline(always)]
        |_| one(at),
    )
}
