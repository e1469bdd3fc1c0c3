//! The step as a list of stages, each with the points that it reads.

use crate::problem::{Problem, Remap};
use crate::sides::Role;
use crate::state::Part;

/// One kind of pass over the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pass {
    /// A step that sweeps x and then y, and finds the limits on the next.
    OddStep,
    /// A step that sweeps y and then x, and finds the limits on the next.
    EvenStep,
    /// Only the limits.
    Limits,
    /// One round of the repair of negative energies, and the limits after it.
    Repair,
}

impl Pass {
    pub const ALL: [Self; 4] = [Self::OddStep, Self::EvenStep, Self::Limits, Self::Repair];
}

/// What a stage does. The runner takes its reads and writes in the order in which they are listed here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Load(Part),
    Stress,
    StressWithImpedance,
    Accelerate,
    VolumeFlux { axis: usize },
    Expand,
    CellFluxes,
    FirstAdvectCell,
    SecondAdvectCell,
    CellMass,
    NodeMasses,
    CarriedVelocity,
    AdvectNode,
    AdvectNodeWithLoss,
    SpecificLoss,
    Reheat,
    Damping,
    DampNode,
    HeatCell,
    Deficit,
    Settle,
    Limits,
    Store(Part),
}

/// The parts of a step that a profile tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Limits,
    Stress,
    Expand,
    Accelerate,
    VolumeFlux,
    CellAdvection,
    MomentumAdvection,
    Copy,
}

impl Phase {
    pub const COUNT: usize = Self::Copy as usize + 1;
}

impl Operation {
    pub fn phase(self) -> Phase {
        match self {
            Self::Load(_) | Self::Store(_) => Phase::Copy,
            Self::Stress | Self::StressWithImpedance => Phase::Stress,
            Self::Accelerate => Phase::Accelerate,
            Self::VolumeFlux { .. } => Phase::VolumeFlux,
            Self::Expand => Phase::Expand,
            Self::CellFluxes | Self::FirstAdvectCell | Self::SecondAdvectCell => {
                Phase::CellAdvection
            }
            Self::CellMass
            | Self::NodeMasses
            | Self::CarriedVelocity
            | Self::AdvectNode
            | Self::AdvectNodeWithLoss
            | Self::SpecificLoss
            | Self::Reheat
            | Self::Damping
            | Self::DampNode
            | Self::HeatCell
            | Self::Deficit
            | Self::Settle => Phase::MomentumAdvection,
            Self::Limits => Phase::Limits,
        }
    }
}

/// A field that a stage writes, which only ever exists as a few rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Quantity {
    pub stage: usize,
    /// Its place among that stage's writes.
    pub nth: usize,
}

/// A quantity at an offset along x and y. A node has the index of the cell to its north-east, and a
/// face that of the cell after it.
pub(super) type Read = (Quantity, [i64; 2]);

/// A quantity's role along x and along y.
type Kind = [Role; 2];

const CELL: Kind = [Role::Cell; 2];
const DERIVED: Kind = [Role::Derived; 2];
const VELOCITY: [Kind; 2] =
    [[Role::NormalVelocity, Role::CrossVelocity], [Role::CrossVelocity, Role::NormalVelocity]];
const FLUX: [Kind; 2] = [[Role::NormalFlux, Role::CrossFlux], [Role::CrossFlux, Role::NormalFlux]];

pub(super) struct Stage {
    pub operation: Operation,
    pub reads: Vec<Read>,
    pub writes: Vec<Kind>,
}

/// The stages of a pass, each after all that it reads.
pub(super) struct Stages(pub Vec<Stage>);

#[derive(Clone, Copy)]
struct Gas {
    density: Quantity,
    energy: Quantity,
    velocity: [Quantity; 2],
}

/// The cells before a sweep.
#[derive(Clone, Copy)]
struct Cells {
    density: Quantity,
    energy: Quantity,
    mass: Quantity,
    /// The reciprocals. A ghost's never count, because a side has no slope across it.
    per_volume: Quantity,
    per_mass: Quantity,
}

/// The kinetic energy that a sweep has destroyed at each node, and the node's mass after it.
struct Loss {
    energy: Quantity,
    mass: Quantity,
}

impl Stages {
    pub fn of(pass: Pass, problem: &Problem) -> Self {
        let mut stages = Self(Vec::new());
        let [density, energy] = stages.add(Operation::Load(Part::Cells), &[], [CELL; 2]);
        let velocity = stages.add(Operation::Load(Part::Nodes), &[], VELOCITY);
        let gas = Gas { density, energy, velocity };
        match pass {
            Pass::OddStep => stages.step(gas, [0, 1], problem),
            Pass::EvenStep => stages.step(gas, [1, 0], problem),
            Pass::Limits => stages.limits(gas),
            Pass::Repair => stages.repair(gas),
        }
        stages
    }

    pub fn role(&self, quantity: Quantity, axis: usize) -> Role {
        self.0[quantity.stage].writes[quantity.nth][axis]
    }

    fn step(&mut self, old: Gas, [first, second]: [usize; 2], problem: &Problem) {
        let (remap, is_open) = (problem.remap, problem.ends.iter().any(|ends| ends.has_outlet()));
        let (moved, stress, fluxes) = self.accelerate(old, is_open);
        let reads = [
            here([old.density, old.energy, stress]),
            along(first, fluxes[first], 0..2),
            along(second, fluxes[second], 0..2),
        ];
        let [density, energy, per_volume, per_mass, volume_between] =
            self.add(Operation::Expand, &reads, [CELL, CELL, CELL, CELL, DERIVED]);

        let cells = Cells { density, energy, mass: old.density, per_volume, per_mass };
        let (mass_flux, mut reads) = self.cell_fluxes(cells, first, fluxes[first]);
        reads.push((volume_between, [0, 0]));
        let [density, energy, per_volume, per_mass] =
            self.add(Operation::FirstAdvectCell, &[reads], [CELL; 4]);
        let [mass] = self.add(Operation::CellMass, &[here([density, volume_between])], [DERIVED]);
        let (velocity, first_loss) = self.advect_nodes(moved, first, [mass, mass_flux], remap);

        let cells = Cells { density, energy, mass, per_volume, per_mass };
        let (mass_flux, reads) = self.cell_fluxes(cells, second, fluxes[second]);
        let [density, energy] = self.add(Operation::SecondAdvectCell, &[reads], [CELL; 2]);
        let (velocity, second_loss) =
            self.advect_nodes(velocity, second, [density, mass_flux], remap);
        let mut new = Gas { density, energy, velocity };
        if let Some((first, second)) = first_loss.zip(second_loss) {
            let [loss] = self.add(
                Operation::SpecificLoss,
                &[here([first.energy, second.energy, second.mass])],
                [DERIVED],
            );
            [new.energy] =
                self.add(Operation::Reheat, &[here([new.energy]), corners(loss, 0)], [CELL]);
        }
        self.finish(new);
    }

    fn repair(&mut self, old: Gas) {
        let nodes = |[u, v]: [Quantity; 2]| [corners(u, 0), corners(v, 0)].concat();
        let reads = [here([old.energy]), nodes(old.velocity)];
        let [mean_u, mean_v, share] = self.add(Operation::Damping, &reads, [DERIVED; 3]);
        let cells = [old.density, share, mean_u, mean_v].map(|cell| corners(cell, -1)).concat();
        let velocity = self.add(Operation::DampNode, &[here(old.velocity), cells], VELOCITY);
        let own = here([old.density, old.energy, mean_u, mean_v, share]);
        let reads = [own, sides(share), nodes(old.velocity), nodes(velocity)];
        let [energy, reserve] = self.add(Operation::HeatCell, &reads, [CELL; 2]);
        let reads = [here([old.density, energy]), sides(reserve)];
        let [deficit, total] = self.add(Operation::Deficit, &reads, [CELL; 2]);
        let reads = [here([old.density, energy, reserve]), sides(deficit), sides(total)];
        let [energy] = self.add(Operation::Settle, &reads, [CELL]);
        self.finish(Gas { density: old.density, energy, velocity });
    }

    /// Finds the limits on the next step, and stores the gas.
    fn finish(&mut self, new: Gas) {
        self.limits(new);
        self.add(Operation::Store(Part::Cells), &[here([new.density, new.energy])], []);
        self.add(Operation::Store(Part::Nodes), &[here(new.velocity)], []);
    }

    /// Gives the new velocities, the stress, and the volume fluxes along x and y.
    fn accelerate(&mut self, gas: Gas, is_open: bool) -> ([Quantity; 2], Quantity, [Quantity; 2]) {
        let reads = [here([gas.density, gas.energy]), neighbourhood(gas)];
        let stress = match is_open {
            true => {
                self.add(Operation::StressWithImpedance, &reads, [[Role::Stress; 2], CELL, CELL])[0]
            }
            false => self.add(Operation::Stress, &reads, [CELL])[0],
        };
        let reads = [here(gas.velocity), corners(stress, -1), corners(gas.density, -1)];
        let moved = self.add(Operation::Accelerate, &reads, VELOCITY);
        let fluxes = [0, 1].map(|axis| {
            let reads = [gas.velocity, moved].map(|velocity| along(1 - axis, velocity[axis], 0..2));
            self.add(Operation::VolumeFlux { axis }, &reads, [FLUX[axis]])[0]
        });
        (moved, stress, fluxes)
    }

    /// Gives the mass flux, and the reads that advect the cells.
    fn cell_fluxes(&mut self, cells: Cells, axis: usize, flux: Quantity) -> (Quantity, Vec<Read>) {
        let line = |quantity, offsets| along(axis, quantity, offsets);
        let reads = [
            here([flux]),
            line(cells.per_volume, -1..1),
            line(cells.per_mass, -1..1),
            line(cells.density, -2..2),
            line(cells.energy, -2..2),
        ];
        let [mass_flux, energy_flux] = self.add(Operation::CellFluxes, &reads, [FLUX[axis]; 2]);
        let reads =
            [here([cells.mass, cells.energy]), line(mass_flux, 0..2), line(energy_flux, 0..2)];
        (mass_flux, reads.concat())
    }

    /// Gives the velocities after a sweep that has left the cells these masses.
    fn advect_nodes(
        &mut self,
        [u, v]: [Quantity; 2],
        axis: usize,
        [cell_mass, mass_flux]: [Quantity; 2],
        remap: Remap,
    ) -> ([Quantity; 2], Option<Loss>) {
        let line = |quantity, offsets| along(axis, quantity, offsets);
        let both_sides =
            (-1..2).flat_map(|step| [-1, 0].map(|side| (mass_flux, offset(axis, step, side))));
        let reads = [corners(cell_mass, -1), both_sides.collect()];
        let [node_flux, per_mass, after] = self.add(Operation::NodeMasses, &reads, [DERIVED; 3]);
        let reads = [here([node_flux]), line(per_mass, 0..2), line(u, -1..3), line(v, -1..3)];
        let [carried_u, carried_v] = self.add(Operation::CarriedVelocity, &reads, [DERIVED; 2]);
        let reads = [
            here([u, v, after]),
            [node_flux, carried_u, carried_v].map(|link| line(link, -1..1)).concat(),
        ];
        if remap == Remap::Plain {
            return (self.add(Operation::AdvectNode, &reads, VELOCITY), None);
        }
        let [u, v, loss] =
            self.add(Operation::AdvectNodeWithLoss, &reads, [VELOCITY[0], VELOCITY[1], DERIVED]);
        ([u, v], Some(Loss { energy: loss, mass: after }))
    }

    fn limits(&mut self, gas: Gas) {
        self.add(Operation::Limits, &[here([gas.density, gas.energy]), neighbourhood(gas)], []);
    }

    fn add<const N: usize>(
        &mut self,
        operation: Operation,
        reads: &[Vec<Read>],
        writes: [Kind; N],
    ) -> [Quantity; N] {
        self.0.push(Stage { operation, reads: reads.concat(), writes: writes.to_vec() });
        std::array::from_fn(|nth| Quantity { stage: self.0.len() - 1, nth })
    }
}

/// The reads of a [`Neighbourhood`](crate::physics::Neighbourhood).
fn neighbourhood(gas: Gas) -> Vec<Read> {
    let [u, v] = gas.velocity;
    [corners(u, 0), corners(v, 0), sides(gas.density), sides(gas.energy)].concat()
}

/// The cells to the west, east, south and north.
fn sides(quantity: Quantity) -> Vec<Read> {
    [[-1, 0], [1, 0], [0, -1], [0, 1]].map(|side| (quantity, side)).to_vec()
}

fn here<const N: usize>(quantities: [Quantity; N]) -> Vec<Read> {
    quantities.map(|quantity| (quantity, [0, 0])).to_vec()
}

fn offset(axis: usize, along: i64, across: i64) -> [i64; 2] {
    if axis == 0 { [along, across] } else { [across, along] }
}

fn along(axis: usize, quantity: Quantity, offsets: std::ops::Range<i64>) -> Vec<Read> {
    offsets.map(|step| (quantity, offset(axis, step, 0))).collect()
}

/// South-west, south-east, north-west and north-east, the first at `first` along both axes.
fn corners(quantity: Quantity, first: i64) -> Vec<Read> {
    [[0, 0], [1, 0], [0, 1], [1, 1]].map(|[x, y]| (quantity, [first + x, first + y])).to_vec()
}
