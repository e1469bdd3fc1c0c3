//! The step as a list of stages, each with the points that it reads.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::grid::{Axis, Staggering};
use haloflux_numerics::stencil::pipeline::{Beyond, Passes, Pipeline, Placing, Quantity, Read};

use crate::problem::{Problem, Remap};
use crate::sides::{GhostRule, Kind};
use crate::state::StateField;

/// One kind of pass over the grid. Unless there is an inlet, each ends by finding the limits on the next step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PassKind {
    /// A step that sweeps x first, and one that sweeps it last.
    OddStep,
    EvenStep,
    /// Only the limits.
    Limits,
    /// One round of the repair of negative energies. Only a remap that conserves energy has it.
    Repair,
}

/// What a stage does. Its formula takes its reads in the order in which they are listed here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    Curvature,
    Product,
    Quotient,
    Stress {
        has_impedance: bool,
    },
    Accelerate,
    Constrain,
    VolumeFlux {
        axis: usize,
    },
    /// CloverLeaf3D's flux along z, which counts one old velocity twice and leaves another out.
    SkewedVolumeFlux,
    Expand,
    CellFluxes,
    AdvectCell,
    LastAdvectCell,
    /// The two stages for the mass flux that CloverLeaf3D computes in the ghosts beyond the high end of z.
    GhostReciprocal,
    GhostCellFluxes,
    /// In 3D, the sum of the mass fluxes round a line of nodes. Three nodes read it, so it pays to keep it.
    LineFlux {
        axis: usize,
    },
    NodeMasses,
    CarriedVelocity,
    AdvectNode {
        has_loss: bool,
    },
    SpecificLoss,
    Reheat,
    Damping,
    DampNode,
    HeatCell,
    Deficit,
    Settle,
    Limits,
}

/// The passes of a problem, numbered as [`PassKind`] is.
pub(crate) fn passes(problem: &Problem) -> Result<Passes<Stage>> {
    let axes = Vec::from_iter(0..problem.mesh.axes());
    let pipeline = |build: &dyn Fn(&mut Builder, &GasQuantities)| {
        let mut builder =
            Builder { pipeline: Pipeline::default(), problem, axes: &axes, metric: None };
        let gas = builder.load();
        build(&mut builder, &gas);
        builder.pipeline
    };
    let mut all = vec![
        pipeline(&|stages, gas| stages.step(gas, &axes)),
        pipeline(&|stages, gas| stages.step(gas, &Vec::from_iter(axes.iter().copied().rev()))),
        pipeline(&|stages, gas| stages.limits(gas)),
    ];
    all.extend(
        (problem.remap == Remap::Conserving).then(|| pipeline(&|stages, gas| stages.repair(gas))),
    );
    Passes::new(problem.domain, all)
}

struct Builder<'a> {
    pipeline: Pipeline<Stage>,
    problem: &'a Problem,
    axes: &'a [usize],
    /// Where x is a radius, the area across it at the nodes, and the cells' volumes.
    metric: Option<[Quantity; 2]>,
}

#[derive(Clone)]
struct GasQuantities {
    density: Quantity,
    energy: Quantity,
    velocity: Vec<Quantity>,
}

/// The cells before a sweep.
#[derive(Clone, Copy)]
struct CellQuantities {
    density: Quantity,
    energy: Quantity,
    mass: Quantity,
    /// The reciprocals. A ghost's never count at a wall or an outlet, which have no slope across them.
    per_volume: Quantity,
    per_mass: Quantity,
}

impl Builder<'_> {
    fn load(&mut self) -> GasQuantities {
        let cells = self.pipeline.load(StateField::Cells as usize, &[self.cell(); 2]);
        let velocity = self.pipeline.load(StateField::Nodes as usize, &self.velocities());
        if self.problem.mesh.curvature().is_some() {
            self.metric = Some(self.add(Stage::Curvature, &[], [Placing::COMPUTED, self.cell()]));
        }
        GasQuantities { density: cells[0], energy: cells[1], velocity }
    }

    /// A step that sweeps the axes in this `order`.
    fn step(&mut self, old: &GasQuantities, order: &[usize]) {
        let mass = self.mass(old.density);
        let (mut velocity, stress) = self.accelerate(old, mass);
        let (fluxes, excess) = self.volume_fluxes([&old.velocity, &velocity]);
        let swept = order.iter().flat_map(|&axis| along(fluxes[axis], axis, 0..2));
        let mut reads = [here(&[mass, old.energy, stress]), swept.collect()].concat();
        reads.extend(self.metric.map(|[_, volume]| volume.at([0])));
        reads.extend(excess.into_iter().flat_map(|excess| along(excess, 2, 0..2)));
        let mut writes = [vec![self.cell(); 4], vec![Placing::COMPUTED; order.len() - 1]].concat();
        writes.extend(excess.map(|_| self.cell()));
        let expanded = self.pipeline.add(Stage::Expand, &reads, &writes);
        let [density, energy, per_volume, per_mass] = [0, 1, 2, 3].map(|nth| expanded[nth]);
        // A cell's volume after each sweep but the last.
        let (volumes, skewed_mass) = expanded[4..].split_at(order.len() - 1);
        let mass = skewed_mass.first().copied().unwrap_or(mass);

        let mut cells = CellQuantities { density, energy, mass, per_volume, per_mass };
        let (mut losses, mut node_mass) = (Vec::new(), None);
        for (nth, &axis) in order.iter().enumerate() {
            let ghost_flux = (excess.is_some() && axis == 1)
                .then(|| self.ghost_flux(cells, fluxes[1], volumes[0]));
            let (after, mass_flux) =
                self.advect_cells(cells, (axis, fluxes[axis]), volumes.get(nth).copied());
            let (moved, mass) =
                self.advect_nodes(&velocity, axis, [after.mass, mass_flux], ghost_flux);
            (cells, velocity, node_mass) = (after, moved[..order.len()].to_vec(), Some(mass));
            losses.extend(moved.get(order.len()));
        }
        if let Some(mass) = node_mass.filter(|_| !losses.is_empty()) {
            let [loss] =
                self.add(Stage::SpecificLoss, &[here(&losses), here(&[mass])], [Placing::COMPUTED]);
            let reads = [here(&[cells.energy]), self.corners(&[loss], 0)];
            [cells.energy] = self.add(Stage::Reheat, &reads, [self.cell()]);
        }
        self.finish(&GasQuantities { density: cells.density, energy: cells.energy, velocity });
    }

    fn repair(&mut self, old: &GasQuantities) {
        let (mass, nodes) = (self.mass(old.density), self.corners(&old.velocity, 0));
        let reads = [here(&[old.energy]), nodes.clone()].concat();
        let damping = self.pipeline.add(
            Stage::Damping,
            &reads,
            &vec![Placing::COMPUTED; 1 + self.axes.len()],
        );
        let reads =
            [here(&old.velocity), self.corners(&[mass], -1), self.corners(&damping, -1)].concat();
        let velocity = self.pipeline.add(Stage::DampNode, &reads, &self.velocities());
        let reads = [
            here(&[mass, old.energy]),
            here(&damping),
            self.sides(damping[0]),
            nodes,
            self.corners(&velocity, 0),
        ];
        let [energy, reserve] = self.add(Stage::HeatCell, &reads, [self.cell(); 2]);
        let reads = [here(&[mass, energy]), self.sides(reserve)];
        let [deficit, total] = self.add(Stage::Deficit, &reads, [self.cell(); 2]);
        let reads = [here(&[mass, energy, reserve]), self.sides(deficit), self.sides(total)];
        let [energy] = self.add(Stage::Settle, &reads, [self.cell()]);
        self.finish(&GasQuantities { density: old.density, energy, velocity });
    }

    /// Stores the gas. The limits wait for the ghosts of any inlet, which follow the new state.
    fn finish(&mut self, new: &GasQuantities) {
        if self.problem.inlets.is_empty() {
            self.limits(new);
        }
        self.pipeline.store(StateField::Cells as usize, &[new.density, new.energy]);
        self.pipeline.store(StateField::Nodes as usize, &new.velocity);
    }

    fn limits(&mut self, gas: &GasQuantities) {
        self.add(Stage::Limits, &[self.neighbourhood(gas)], []);
    }

    /// Gives the new velocities, and the stress.
    fn accelerate(&mut self, gas: &GasQuantities, mass: Quantity) -> (Vec<Quantity>, Quantity) {
        let (problem, has_impedance) = (self.problem, self.problem.sides.has(GhostRule::Outlet));
        let mut writes = vec![problem.sides.placing(Kind::Stress)];
        writes.extend(self.axes.iter().filter(|_| has_impedance).map(|_| self.cell()));
        let stress =
            self.pipeline.add(Stage::Stress { has_impedance }, &self.neighbourhood(gas), &writes)
                [0];
        let mut reads = [here(&gas.velocity), self.corners(&[stress, mass], -1)].concat();
        if let Some([area, volume]) = self.metric {
            reads.extend([here(&[area]), self.corners(&[volume], -1)].concat());
        }
        let mut moved = self.pipeline.add(Stage::Accelerate, &reads, &self.velocities());
        if problem.gravity != [0.0; 3] || !problem.inlets.is_empty() {
            let reads = [here(&gas.velocity), here(&moved)].concat();
            moved = self.pipeline.add(Stage::Constrain, &reads, &self.velocities());
        }
        (moved, stress)
    }

    /// Gives the flux along each axis, and in a 3D deck the excess of that along z over the true one.
    fn volume_fluxes(&mut self, velocities: [&[Quantity]; 2]) -> (Vec<Quantity>, Option<Quantity>) {
        let (mut fluxes, mut excess) = (Vec::new(), None);
        for &axis in self.axes {
            let (reads, placing) =
                (velocities.map(|own| self.face(own[axis].at([0]), axis, 0)), self.flux(axis));
            let mut flux;
            if axis == 2 && self.problem.is_3d_deck() {
                let both = self.add(Stage::SkewedVolumeFlux, &reads, [placing; 2]);
                (flux, excess) = (both[0], Some(both[1]));
            } else {
                [flux] = self.add(Stage::VolumeFlux { axis }, &reads, [placing]);
            }
            // A face along the radius has the area that the cell's volume is a multiple of.
            if let Some(areas) = self.metric {
                [flux] = self.add(Stage::Product, &[here(&[flux, areas[axis]])], [placing]);
            }
            fluxes.push(flux);
        }
        (fluxes, excess)
    }

    /// Gives the cells after a sweep that leaves them this `volume`, or else their own, and the mass flux.
    fn advect_cells(
        &mut self,
        cells: CellQuantities,
        (axis, flux): (usize, Quantity),
        volume: Option<Quantity>,
    ) -> (CellQuantities, Quantity) {
        let [mass_flux, energy_flux] =
            self.add(Stage::CellFluxes, &upwind(cells, axis, flux), [self.flux(axis); 2]);
        let fluxes = [mass_flux, energy_flux].map(|flux| along(flux, axis, 0..2)).concat();
        let reads = [here(&[cells.mass, cells.energy]), fluxes].concat();
        let Some(volume) = volume else {
            let [mass, energy] = self.add(Stage::LastAdvectCell, &[reads], [self.cell(); 2]);
            let [density] = self.metric.map_or([mass], |[_, volume]| {
                self.add(Stage::Quotient, &[here(&[mass, volume])], [self.cell()])
            });
            return (CellQuantities { density, energy, mass, ..cells }, mass_flux);
        };
        let [density, energy, per_volume, per_mass] =
            self.add(Stage::AdvectCell, &[reads, here(&[volume])], [self.cell(); 4]);
        let [mass] = self.add(Stage::Product, &[here(&[density, volume])], [Placing::COMPUTED]);
        (CellQuantities { density, energy, mass, per_volume, per_mass }, mass_flux)
    }

    /// The mass flux along y, evaluated beyond the ends of z in place of its image. See [`StaleEdges`](super::StaleEdges).
    fn ghost_flux(&mut self, cells: CellQuantities, flux: Quantity, volume: Quantity) -> Quantity {
        let [per_volume] =
            self.add(Stage::GhostReciprocal, &[here(&[volume])], [Placing::COMPUTED]);
        let placing = Placing::new(Staggering::Face(Axis::Y), |side| match side.axis() {
            Axis::Z => Beyond::Computed,
            _ => self.problem.sides.beyond(Kind::Flux(1), side),
        });
        let reads = upwind(CellQuantities { per_volume, ..cells }, 1, flux);
        self.add(Stage::GhostCellFluxes, &reads, [placing; 2])[0]
    }

    /// After a sweep that has left the cells these masses, gives the velocities, followed by any kinetic
    /// energy that it has destroyed, and the nodes' masses.
    fn advect_nodes(
        &mut self,
        velocity: &[Quantity],
        axis: usize,
        [cell_mass, mass_flux]: [Quantity; 2],
        ghost_flux: Option<Quantity>,
    ) -> (Vec<Quantity>, Quantity) {
        let mut faces = self.face(mass_flux.at([0]), axis, -1);
        if self.axes.len() == 3 {
            let stale = ghost_flux.into_iter().flat_map(|flux| along(flux, 0, -1..1)).collect();
            faces = here(&self.add(Stage::LineFlux { axis }, &[faces, stale], [Placing::COMPUTED]));
        }
        let faces = (-1..2).flat_map(|step| faces.iter().map(move |face| face.moved(axis, step)));
        let reads = [self.corners(&[cell_mass], -1), faces.collect()];
        let [node_flux, per_mass, after] =
            self.add(Stage::NodeMasses, &reads, [Placing::COMPUTED; 3]);
        let lines = velocity.iter().flat_map(|&own| along(own, axis, -1..3));
        let reads = [here(&[node_flux]), along(per_mass, axis, 0..2), lines.collect()].concat();
        let carried = self.pipeline.add(
            Stage::CarriedVelocity,
            &reads,
            &vec![Placing::COMPUTED; velocity.len()],
        );
        let links =
            [node_flux].into_iter().chain(carried).flat_map(|link| along(link, axis, -1..1));
        let reads = [here(velocity), here(&[after]), links.collect()].concat();
        let (mut writes, has_loss) = (self.velocities(), self.problem.remap == Remap::Conserving);
        writes.extend(has_loss.then_some(Placing::COMPUTED));
        (self.pipeline.add(Stage::AdvectNode { has_loss }, &reads, &writes), after)
    }

    fn mass(&mut self, density: Quantity) -> Quantity {
        let Some([_, volume]) = self.metric else { return density };
        self.add(Stage::Product, &[here(&[density, volume])], [self.cell()])[0]
    }

    fn add<const N: usize>(
        &mut self,
        stage: Stage,
        reads: &[Vec<Read>],
        writes: [Placing; N],
    ) -> [Quantity; N] {
        let written = self.pipeline.add(stage, &reads.concat(), &writes);
        std::array::from_fn(|nth| written[nth])
    }

    fn cell(&self) -> Placing {
        self.problem.sides.placing(Kind::Cell)
    }

    fn flux(&self, axis: usize) -> Placing {
        self.problem.sides.placing(Kind::Flux(axis))
    }

    fn velocities(&self) -> Vec<Placing> {
        self.axes.iter().map(|&axis| self.problem.sides.placing(Kind::Velocity(axis))).collect()
    }

    /// A cell's density and energy, and the reads of its [`Neighbourhood`](crate::physics::Neighbourhood).
    fn neighbourhood(&self, gas: &GasQuantities) -> Vec<Read> {
        let own = [here(&[gas.density, gas.energy]), self.corners(&gas.velocity, 0)];
        let metric =
            self.metric.map(|[area, volume]| vec![area.at([0]), area.at([1]), volume.at([0])]);
        [own.concat(), self.sides(gas.density), self.sides(gas.energy), metric.unwrap_or_default()]
            .concat()
    }

    /// The cells before and after one, along each axis in turn.
    fn sides(&self, quantity: Quantity) -> Vec<Read> {
        self.axes.iter().flat_map(|&axis| [-1, 1].map(|step| quantity.along(axis, step))).collect()
    }

    /// The [`Corners`](crate::physics::Corners) of each quantity, the first at `first` along every axis.
    fn corners(&self, quantities: &[Quantity], first: i64) -> Vec<Read> {
        quantities
            .iter()
            .flat_map(|own| spread(own.at([0]), self.axes.iter().copied(), first))
            .collect()
    }

    /// The corners of a face across `axis`, likewise.
    fn face(&self, read: Read, axis: usize, first: i64) -> Vec<Read> {
        spread(read, self.axes.iter().copied().filter(|&other| other != axis), first)
    }
}

/// A read at two points along each of these axes, of which the first varies fastest.
fn spread(read: Read, axes: impl Iterator<Item = usize>, first: i64) -> Vec<Read> {
    axes.fold(vec![read], |reads, axis| {
        (first..first + 2)
            .flat_map(|step| reads.iter().map(move |read| read.moved(axis, step)))
            .collect()
    })
}

/// The reads of a face's fluxes of mass and energy.
fn upwind(cells: CellQuantities, axis: usize, flux: Quantity) -> [Vec<Read>; 3] {
    let reciprocals = [cells.per_volume, cells.per_mass].map(|own| along(own, axis, -1..1));
    let values = [cells.density, cells.energy].map(|own| along(own, axis, -2..2));
    [here(&[flux]), reciprocals.concat(), values.concat()]
}

fn here(quantities: &[Quantity]) -> Vec<Read> {
    quantities.iter().map(|quantity| quantity.at([0])).collect()
}

fn along(quantity: Quantity, axis: usize, offsets: Range<i64>) -> Vec<Read> {
    offsets.map(|step| quantity.along(axis, step)).collect()
}
