//! The order in which a tile's rows are computed, and where each is kept meanwhile.

use std::collections::HashMap;

use haloflux_core::sorting::sort_by;

use super::reach::{TileSpan, reaches};
use super::stages::{Pipeline, PipelineStage, StageOutput};
use crate::sides::GhostSource;

/// Values kept on each side of a row: the halo, a whole vector, and a stencil's reach.
pub(super) const MARGIN: usize = 16;

/// One loop along a row.
#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    Run {
        stage: u8,
        row: i16,
    },
    /// A ghost row that is the negative of its image.
    Negate,
    /// A ghost row that is the sum of two.
    Add,
}

/// One pass over a band of rows.
#[derive(Debug)]
pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    /// For each instruction in turn, its reads and then its writes: where in the scratch memory the
    /// operand lies for the tile's first column.
    pub operands: Vec<u16>,
    /// The rows of scratch memory that it uses.
    pub slots: usize,
}

/// One row of one quantity, by its number.
type RowNumber = usize;

struct Planned {
    instruction: Instruction,
    /// Each with its offset along x.
    reads: Vec<(RowNumber, i64)>,
    writes: Vec<RowNumber>,
}

/// Orders the rows on demand: each is computed when first read. So a ghost row, whose image lies
/// ahead of it at a low wall, needs no special case.
struct RowPlanner<'a> {
    stages: &'a Pipeline,
    span: TileSpan,
    planned: Vec<Planned>,
    values: usize,
    /// The first value that a stage has written in a row. The others follow it.
    computed: HashMap<(usize, i64), RowNumber>,
    /// The ghost rows that differ from their images, by those.
    ghosts: HashMap<RowNumber, RowNumber>,
}

impl Program {
    /// For scratch rows that lie `stride` values apart.
    pub fn new(stages: &Pipeline, span: TileSpan, stride: usize) -> Self {
        let mut planner = RowPlanner {
            stages,
            span,
            planned: Vec::new(),
            values: 0,
            computed: HashMap::new(),
            ghosts: HashMap::new(),
        };
        let reaches = reaches(stages, span, 1);
        let results = || (0..stages.0.len()).filter(|&stage| stages.0[stage].writes.is_empty());
        for row in 0..=span.cells {
            for stage in results().filter(|&stage| reaches[stage].computed.contains(&row)) {
                planner.compute(stage, row);
            }
        }
        assign_slots(&planner.planned, planner.values, stride)
    }
}

impl RowPlanner<'_> {
    fn compute(&mut self, stage: usize, row: i64) -> RowNumber {
        if let Some(&first) = self.computed.get(&(stage, row)) {
            return first;
        }
        let PipelineStage { reads, writes, .. } = &self.stages.0[stage];
        let reads =
            reads.iter().map(|&(output, [x, y])| (self.value(output, row + y), x)).collect();
        let instruction = Instruction::Run {
            stage: stage as u8,
            row: row.try_into().expect("a tile's height is bounded"),
        };
        let first = self.plan(instruction, reads, writes.len());
        self.computed.insert((stage, row), first);
        first
    }

    fn value(&mut self, output: StageOutput, row: i64) -> RowNumber {
        let [_, centring] = self.stages.0[output.stage].writes[output.nth];
        let image = self.span.ends.image(centring, row);
        let value =
            self.compute(output.stage, image.map_or(row, |image| image.source)) + output.nth;
        let (instruction, reads) = match image {
            Some(GhostSource { is_negated: true, .. }) => (Instruction::Negate, vec![(value, 0)]),
            Some(GhostSource { is_impeded: true, .. }) => {
                (Instruction::Add, vec![(value, 0), (value + 2, 0)])
            }
            _ => return value,
        };
        if !self.ghosts.contains_key(&value) {
            let ghost = self.plan(instruction, reads, 1);
            self.ghosts.insert(value, ghost);
        }
        self.ghosts[&value]
    }

    fn plan(
        &mut self,
        instruction: Instruction,
        reads: Vec<(RowNumber, i64)>,
        writes: usize,
    ) -> RowNumber {
        let first = self.values;
        self.values += writes;
        self.planned.push(Planned { instruction, reads, writes: (first..self.values).collect() });
        first
    }
}

/// Gives each new row the slot that was freed last, which is the likeliest to be in the cache.
fn assign_slots(planned: &[Planned], values: usize, stride: usize) -> Program {
    let mut last_read = vec![None; values];
    for (nth, step) in planned.iter().enumerate() {
        step.reads.iter().for_each(|&(value, _)| last_read[value] = Some(nth));
    }
    let (mut slot_of, mut free) = (vec![0; values], Vec::new());
    let mut program = Program { instructions: Vec::new(), operands: Vec::new(), slots: 0 };
    for (nth, Planned { instruction, reads, writes }) in planned.iter().enumerate() {
        let mut ending = Vec::from_iter(reads.iter().map(|read| read.0));
        ending.retain(|&value| last_read[value] == Some(nth));
        sort_by(&mut ending, Ord::cmp);
        ending.dedup();
        // A loop may overwrite a row that it reads, unless it looks back along it.
        let (looked_back, overwritable): (Vec<_>, Vec<_>) = ending
            .into_iter()
            .partition(|&value| reads.iter().any(|&(read, x)| read == value && x < 0));
        free.extend(overwritable.iter().map(|&value| slot_of[value]));
        for &value in writes {
            slot_of[value] = free.pop().unwrap_or_else(|| {
                program.slots += 1;
                program.slots - 1
            });
        }
        let unread = writes.iter().filter(|&&value| last_read[value].is_none());
        free.extend(looked_back.iter().chain(unread).map(|&value| slot_of[value]));

        let place = |(value, x): (RowNumber, i64)| {
            u16::try_from((slot_of[value] * stride + MARGIN) as i64 + x)
                .expect("a tile's width is bounded")
        };
        let operands = reads.iter().copied().chain(writes.iter().map(|&value| (value, 0)));
        program.operands.extend(operands.map(place));
        program.instructions.push(*instruction);
    }
    program
}
