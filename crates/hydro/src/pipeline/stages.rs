//! The step as a list of stages, each with the points that it reads.

use crate::problem::{Problem, Remap};
use crate::sides::Centring;
use crate::state::StateField;

/// One kind of pass over the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PassKind {
    /// A step that sweeps x and then y, and finds the limits on the next.
    OddStep,
    /// A step that sweeps y and then x, and finds the limits on the next.
    EvenStep,
    /// Only the limits.
    Limits,
    /// One round of the repair of negative energies, and the limits after it.
    Repair,
}

impl PassKind {
    pub const ALL: [Self; 4] = [Self::OddStep, Self::EvenStep, Self::Limits, Self::Repair];
}

/// What a stage does. The runner takes its reads and writes in the order in which they are listed here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StageKind {
    Load(StateField),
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
    Store(StateField),
}

/// The parts of a step that a profile tells apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ProfiledPhase {
    Limits,
    Stress,
    Expand,
    Accelerate,
    VolumeFlux,
    CellAdvection,
    MomentumAdvection,
    Copy,
}

impl ProfiledPhase {
    pub const COUNT: usize = Self::Copy as usize + 1;
}

impl StageKind {
    pub fn phase(self) -> ProfiledPhase {
        match self {
            Self::Load(_) | Self::Store(_) => ProfiledPhase::Copy,
            Self::Stress | Self::StressWithImpedance => ProfiledPhase::Stress,
            Self::Accelerate => ProfiledPhase::Accelerate,
            Self::VolumeFlux { .. } => ProfiledPhase::VolumeFlux,
            Self::Expand => ProfiledPhase::Expand,
            Self::CellFluxes | Self::FirstAdvectCell | Self::SecondAdvectCell => {
                ProfiledPhase::CellAdvection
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
            | Self::Settle => ProfiledPhase::MomentumAdvection,
            Self::Limits => ProfiledPhase::Limits,
        }
    }
}

/// A field that a stage writes, which only ever exists as a few rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct StageOutput {
    pub stage: usize,
    /// Its place among that stage's writes.
    pub nth: usize,
}

/// A quantity at an offset along x and y. A node has the index of the cell to its north-east, and a
/// face that of the cell after it.
pub(super) type Read = (StageOutput, [i64; 2]);

/// A quantity's centring along x and along y.
type Kind = [Centring; 2];

const CELL: Kind = [Centring::Cell; 2];
const DERIVED: Kind = [Centring::Derived; 2];
const VELOCITY: [Kind; 2] = [
    [Centring::NormalVelocity, Centring::CrossVelocity],
    [Centring::CrossVelocity, Centring::NormalVelocity],
];
const FLUX: [Kind; 2] =
    [[Centring::NormalFlux, Centring::CrossFlux], [Centring::CrossFlux, Centring::NormalFlux]];

pub(super) struct PipelineStage {
    pub operation: StageKind,
    pub reads: Vec<Read>,
    pub writes: Vec<Kind>,
}

/// The stages of a pass, each after all that it reads.
pub(super) struct Pipeline(pub Vec<PipelineStage>);

#[derive(Clone, Copy)]
struct GasQuantities {
    density: StageOutput,
    energy: StageOutput,
    velocity: [StageOutput; 2],
}

/// The cells before a sweep.
#[derive(Clone, Copy)]
struct CellQuantities {
    density: StageOutput,
    energy: StageOutput,
    mass: StageOutput,
    /// The reciprocals. A ghost's never count, because a side has no slope across it.
    per_volume: StageOutput,
    per_mass: StageOutput,
}

/// The kinetic energy that a sweep has destroyed at each node, and the node's mass after it.
struct Loss {
    energy: StageOutput,
    mass: StageOutput,
}

impl Pipeline {
    pub fn of(pass: PassKind, problem: &Problem) -> Self {
        let mut stages = Self(Vec::new());
        let [density, energy] = stages.add(StageKind::Load(StateField::Cells), &[], [CELL; 2]);
        let velocity = stages.add(StageKind::Load(StateField::Nodes), &[], VELOCITY);
        let gas = GasQuantities { density, energy, velocity };
        match pass {
            PassKind::OddStep => stages.step(gas, [0, 1], problem),
            PassKind::EvenStep => stages.step(gas, [1, 0], problem),
            PassKind::Limits => stages.limits(gas),
            PassKind::Repair => stages.repair(gas),
        }
        stages
    }

    fn step(&mut self, old: GasQuantities, [first, second]: [usize; 2], problem: &Problem) {
        let (remap, is_open) = (problem.remap, problem.ends.iter().any(|ends| ends.has_outlet()));
        let (moved, stress, fluxes) = self.accelerate(old, is_open);
        let reads = [
            here([old.density, old.energy, stress]),
            along(first, fluxes[first], 0..2),
            along(second, fluxes[second], 0..2),
        ];
        let [density, energy, per_volume, per_mass, volume_between] =
            self.add(StageKind::Expand, &reads, [CELL, CELL, CELL, CELL, DERIVED]);

        let cells = CellQuantities { density, energy, mass: old.density, per_volume, per_mass };
        let (mass_flux, mut reads) = self.cell_fluxes(cells, first, fluxes[first]);
        reads.push((volume_between, [0, 0]));
        let [density, energy, per_volume, per_mass] =
            self.add(StageKind::FirstAdvectCell, &[reads], [CELL; 4]);
        let [mass] = self.add(StageKind::CellMass, &[here([density, volume_between])], [DERIVED]);
        let (velocity, first_loss) = self.advect_nodes(moved, first, [mass, mass_flux], remap);

        let cells = CellQuantities { density, energy, mass, per_volume, per_mass };
        let (mass_flux, reads) = self.cell_fluxes(cells, second, fluxes[second]);
        let [density, energy] = self.add(StageKind::SecondAdvectCell, &[reads], [CELL; 2]);
        let (velocity, second_loss) =
            self.advect_nodes(velocity, second, [density, mass_flux], remap);
        let mut new = GasQuantities { density, energy, velocity };
        if let Some((first, second)) = first_loss.zip(second_loss) {
            let reads = [here([first.energy, second.energy, second.mass])];
            let [loss] = self.add(StageKind::SpecificLoss, &reads, [DERIVED]);
            [new.energy] =
                self.add(StageKind::Reheat, &[here([new.energy]), corners(loss, 0)], [CELL]);
        }
        self.finish(new);
    }

    fn repair(&mut self, old: GasQuantities) {
        let nodes = |[u, v]: [StageOutput; 2]| [corners(u, 0), corners(v, 0)].concat();
        let reads = [here([old.energy]), nodes(old.velocity)];
        let [mean_u, mean_v, share] = self.add(StageKind::Damping, &reads, [DERIVED; 3]);
        let cells = [old.density, share, mean_u, mean_v].map(|cell| corners(cell, -1)).concat();
        let velocity = self.add(StageKind::DampNode, &[here(old.velocity), cells], VELOCITY);
        let own = here([old.density, old.energy, mean_u, mean_v, share]);
        let reads = [own, sides(share), nodes(old.velocity), nodes(velocity)];
        let [energy, reserve] = self.add(StageKind::HeatCell, &reads, [CELL; 2]);
        let reads = [here([old.density, energy]), sides(reserve)];
        let [deficit, total] = self.add(StageKind::Deficit, &reads, [CELL; 2]);
        let reads = [here([old.density, energy, reserve]), sides(deficit), sides(total)];
        let [energy] = self.add(StageKind::Settle, &reads, [CELL]);
        self.finish(GasQuantities { density: old.density, energy, velocity });
    }

    /// Finds the limits on the next step, and stores the gas.
    fn finish(&mut self, new: GasQuantities) {
        self.limits(new);
        self.add(StageKind::Store(StateField::Cells), &[here([new.density, new.energy])], []);
        self.add(StageKind::Store(StateField::Nodes), &[here(new.velocity)], []);
    }

    /// Gives the new velocities, the stress, and the volume fluxes along x and y.
    fn accelerate(
        &mut self,
        gas: GasQuantities,
        is_open: bool,
    ) -> ([StageOutput; 2], StageOutput, [StageOutput; 2]) {
        let reads = [here([gas.density, gas.energy]), neighbourhood(gas)];
        let with_impedances = [[Centring::Stress; 2], CELL, CELL];
        let stress = match is_open {
            true => self.add(StageKind::StressWithImpedance, &reads, with_impedances)[0],
            false => self.add(StageKind::Stress, &reads, [CELL])[0],
        };
        let reads = [here(gas.velocity), corners(stress, -1), corners(gas.density, -1)];
        let moved = self.add(StageKind::Accelerate, &reads, VELOCITY);
        let fluxes = [0, 1].map(|axis| {
            let reads = [gas.velocity, moved].map(|velocity| along(1 - axis, velocity[axis], 0..2));
            self.add(StageKind::VolumeFlux { axis }, &reads, [FLUX[axis]])[0]
        });
        (moved, stress, fluxes)
    }

    /// Gives the mass flux, and the reads that advect the cells.
    fn cell_fluxes(
        &mut self,
        cells: CellQuantities,
        axis: usize,
        flux: StageOutput,
    ) -> (StageOutput, Vec<Read>) {
        let line = |quantity, offsets| along(axis, quantity, offsets);
        let reads = [
            here([flux]),
            line(cells.per_volume, -1..1),
            line(cells.per_mass, -1..1),
            line(cells.density, -2..2),
            line(cells.energy, -2..2),
        ];
        let [mass_flux, energy_flux] = self.add(StageKind::CellFluxes, &reads, [FLUX[axis]; 2]);
        let reads =
            [here([cells.mass, cells.energy]), line(mass_flux, 0..2), line(energy_flux, 0..2)];
        (mass_flux, reads.concat())
    }

    /// Gives the velocities after a sweep that has left the cells these masses.
    fn advect_nodes(
        &mut self,
        [u, v]: [StageOutput; 2],
        axis: usize,
        [cell_mass, mass_flux]: [StageOutput; 2],
        remap: Remap,
    ) -> ([StageOutput; 2], Option<Loss>) {
        let line = |quantity, offsets| along(axis, quantity, offsets);
        let both_sides =
            (-1..2).flat_map(|step| [-1, 0].map(|side| (mass_flux, offset(axis, step, side))));
        let reads = [corners(cell_mass, -1), both_sides.collect()];
        let [node_flux, per_mass, after] = self.add(StageKind::NodeMasses, &reads, [DERIVED; 3]);
        let reads = [here([node_flux]), line(per_mass, 0..2), line(u, -1..3), line(v, -1..3)];
        let [carried_u, carried_v] = self.add(StageKind::CarriedVelocity, &reads, [DERIVED; 2]);
        let links = [node_flux, carried_u, carried_v].map(|link| line(link, -1..1)).concat();
        let reads = [here([u, v, after]), links];
        if remap == Remap::Plain {
            return (self.add(StageKind::AdvectNode, &reads, VELOCITY), None);
        }
        let [u, v, loss] =
            self.add(StageKind::AdvectNodeWithLoss, &reads, [VELOCITY[0], VELOCITY[1], DERIVED]);
        ([u, v], Some(Loss { energy: loss, mass: after }))
    }

    fn limits(&mut self, gas: GasQuantities) {
        self.add(StageKind::Limits, &[here([gas.density, gas.energy]), neighbourhood(gas)], []);
    }

    fn add<const N: usize>(
        &mut self,
        operation: StageKind,
        reads: &[Vec<Read>],
        writes: [Kind; N],
    ) -> [StageOutput; N] {
        self.0.push(PipelineStage { operation, reads: reads.concat(), writes: writes.to_vec() });
        std::array::from_fn(|nth| StageOutput { stage: self.0.len() - 1, nth })
    }
}

/// The reads of a [`Neighbourhood`](crate::physics::Neighbourhood).
fn neighbourhood(gas: GasQuantities) -> Vec<Read> {
    let [u, v] = gas.velocity;
    [corners(u, 0), corners(v, 0), sides(gas.density), sides(gas.energy)].concat()
}

/// The cells to the west, east, south and north.
fn sides(quantity: StageOutput) -> Vec<Read> {
    [[-1, 0], [1, 0], [0, -1], [0, 1]].map(|side| (quantity, side)).to_vec()
}

fn here<const N: usize>(quantities: [StageOutput; N]) -> Vec<Read> {
    quantities.map(|quantity| (quantity, [0, 0])).to_vec()
}

fn offset(axis: usize, along: i64, across: i64) -> [i64; 2] {
    if axis == 0 { [along, across] } else { [across, along] }
}

fn along(axis: usize, quantity: StageOutput, offsets: std::ops::Range<i64>) -> Vec<Read> {
    offsets.map(|step| (quantity, offset(axis, step, 0))).collect()
}

/// South-west, south-east, north-west and north-east, the first at `first` along both axes.
fn corners(quantity: StageOutput, first: i64) -> Vec<Read> {
    [[0, 0], [1, 0], [0, 1], [1, 1]].map(|[x, y]| (quantity, [first + x, first + y])).to_vec()
}
