//! The order in which a tile's slabs are computed, and where each is kept meanwhile.

use std::collections::HashMap;

use haloflux_core::grid::Index;
use haloflux_core::sorting::sort_by;

use super::placing::{Beyond, Image};
use super::reach::{StageRange, TileSpan};
use super::stages::{Quantity, Role, Stage};

/// The reads and the writes that a stage may have.
pub(super) const MOST_READS: usize = 64;
pub(super) const MOST_WRITES: usize = 8;

/// How slabs lie in a thread's scratch memory, in values.
#[derive(Clone, Copy, Debug)]
pub(super) struct SlabLayout {
    /// The axis that slabs follow one another along, and the one that their rows do.
    pub axis: usize,
    pub row_axis: usize,
    /// From one row to the next, and from one slab to the next.
    pub stride: usize,
    pub len: usize,
    /// From the start of a slab to the tile's first point.
    pub first: usize,
}

impl SlabLayout {
    /// The memory for so many slabs. A pack that sticks out of the first or the last stays within it.
    pub fn scratch_len(&self, slabs: usize) -> usize {
        slabs * self.len + 2 * self.guard()
    }

    /// Where the tile's first point lies in a slot.
    fn place(&self, slot: usize) -> usize {
        self.guard() + slot * self.len + self.first
    }

    /// The values between a point and the one at an offset within its slab.
    pub fn distance(&self, offset: Index) -> isize {
        (offset[0] + offset[self.row_axis] * self.stride as i64) as isize
    }

    fn guard(&self) -> usize {
        self.len
    }
}

/// One loop over a slab.
#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    Run {
        stage: u16,
        slab: i16,
    },
    /// A ghost slab that is the negative of its image.
    Negate,
    /// A ghost slab that is the sum of two.
    Add,
}

/// One pass over the slabs of a tile.
#[derive(Debug)]
pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    /// The reads and then the writes of each instruction in turn: where in the scratch memory the
    /// operand lies for the tile's first point. Spare ones follow, so that any can start a full window.
    pub operands: Vec<u32>,
    /// The slabs of scratch memory that it uses.
    pub slots: usize,
}

/// One slab of one quantity, by its number.
type Value = usize;

struct Planned {
    instruction: Instruction,
    /// Each with its distance within the slab.
    reads: Vec<(Value, isize)>,
    writes: Vec<Value>,
}

/// Orders the slabs on demand: each is computed when first read. So a ghost slab, whose image lies
/// ahead of it at a low wall, needs no special case.
struct Planner<'a> {
    stages: &'a [Stage],
    span: TileSpan,
    layout: SlabLayout,
    planned: Vec<Planned>,
    values: usize,
    /// The first value that a stage has written in a slab. The others follow it.
    computed: HashMap<(usize, i64), Value>,
    /// The ghost slabs that differ from their images, by those and the slab that is added.
    ghosts: HashMap<[Value; 2], Value>,
}

impl Program {
    /// `reaches` are those of the `stages` for this `span`, which lies across the slabs.
    pub fn new(
        stages: &[Stage],
        reaches: &[StageRange],
        span: TileSpan,
        layout: SlabLayout,
    ) -> Self {
        let (computed, ghosts) = (HashMap::new(), HashMap::new());
        let mut planner =
            Planner { stages, span, layout, planned: Vec::new(), values: 0, computed, ghosts };
        for slab in 0..=span.cells {
            let has_slab = |&stage: &usize| reaches[stage].computed.contains(&slab);
            for stage in
                (0..stages.len()).filter(|&stage| stages[stage].writes.is_empty()).filter(has_slab)
            {
                // A slab must be loaded before it is overwritten, even if only later ones need it.
                if let Role::Store { field } = stages[stage].role {
                    let loads =
                        (0..stages.len()).filter(|&nth| stages[nth].role == Role::Load { field });
                    loads.filter(has_slab).for_each(|load| _ = planner.compute(load, slab));
                }
                planner.compute(stage, slab);
            }
        }
        assign_slots(&planner.planned, planner.values, layout)
    }
}

impl Planner<'_> {
    fn compute(&mut self, stage: usize, slab: i64) -> Value {
        if let Some(&first) = self.computed.get(&(stage, slab)) {
            return first;
        }
        let (Stage { reads, writes, .. }, layout) = (&self.stages[stage], self.layout);
        let reads = reads.iter().map(|read| {
            (
                self.value(read.quantity, slab + read.offset[layout.axis]),
                layout.distance(read.offset),
            )
        });
        let reads = reads.collect();
        let instruction = Instruction::Run {
            stage: stage.try_into().expect("the stages are few"),
            slab: slab.try_into().expect("a tile's height is bounded"),
        };
        let first = self.plan(instruction, reads, writes.len());
        self.computed.insert((stage, slab), first);
        first
    }

    fn value(&mut self, Quantity { stage, nth }: Quantity, slab: i64) -> Value {
        let image = self.stages[stage].writes[nth].image(self.span.axis, self.span.ends, slab);
        let first = self.compute(stage, image.map_or(slab, |image| image.source));
        let value = first + nth;
        let (instruction, reads) = match image {
            Some(Image { rule: Beyond::Odd, .. }) => (Instruction::Negate, vec![(value, 0)]),
            Some(Image { rule: Beyond::NearestPlus(other), .. }) => {
                (Instruction::Add, vec![(value, 0), (first + other, 0)])
            }
            _ => return value,
        };
        let key = [value, reads[reads.len() - 1].0];
        if !self.ghosts.contains_key(&key) {
            let ghost = self.plan(instruction, reads, 1);
            self.ghosts.insert(key, ghost);
        }
        self.ghosts[&key]
    }

    fn plan(
        &mut self,
        instruction: Instruction,
        reads: Vec<(Value, isize)>,
        writes: usize,
    ) -> Value {
        let first = self.values;
        self.values += writes;
        self.planned.push(Planned { instruction, reads, writes: (first..self.values).collect() });
        first
    }
}

/// Gives each new slab the slot that was freed last, which is the likeliest to be in the cache.
fn assign_slots(planned: &[Planned], values: usize, layout: SlabLayout) -> Program {
    let mut last_read = vec![None; values];
    for (nth, step) in planned.iter().enumerate() {
        step.reads.iter().for_each(|&(value, _)| last_read[value] = Some(nth));
    }
    let (mut slot_of, mut free) = (vec![0; values], Vec::new());
    let mut program = Program { instructions: Vec::new(), operands: Vec::new(), slots: 0 };
    let place = |slot: usize, distance: isize| {
        u32::try_from(layout.place(slot).wrapping_add_signed(distance)).expect("a tile is bounded")
    };
    for (nth, Planned { instruction, reads, writes }) in planned.iter().enumerate() {
        let mut ending = Vec::from_iter(reads.iter().map(|read| read.0));
        ending.retain(|&value| last_read[value] == Some(nth));
        sort_by(&mut ending, Ord::cmp);
        ending.dedup();
        // A loop may overwrite a slab that it reads, unless it looks back in it.
        let (looked_back, overwritable): (Vec<_>, Vec<_>) =
            ending.into_iter().partition(|&value| {
                reads.iter().any(|&(read, distance)| read == value && distance < 0)
            });
        free.extend(overwritable.iter().map(|&value| slot_of[value]));
        for &value in writes {
            slot_of[value] = free.pop().unwrap_or_else(|| {
                program.slots += 1;
                program.slots - 1
            });
        }
        let unread = writes.iter().filter(|&&value| last_read[value].is_none());
        free.extend(looked_back.iter().chain(unread).map(|&value| slot_of[value]));

        let operands = reads.iter().copied().chain(writes.iter().map(|&value| (value, 0)));
        program.operands.extend(operands.map(|(value, distance)| place(slot_of[value], distance)));
        program.instructions.push(*instruction);
    }
    program.operands.extend([place(0, 0); MOST_READS]);
    program.operands.shrink_to_fit();
    program
}
