//! The greatest of every rank's words, as a time step needs.

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::exchange::{Combine, Exchange, Plan, Segment, Selection, Stage, StorageLayout};
use haloflux_core::{Error, Result};
use haloflux_io::picture::Panel;

use crate::machine::Path;
use crate::model::doublings_in;
use crate::report::{Sheet, cells, figures};
use crate::{Exercise, Finding, Lab, MachineProfile};

const LENGTHS: [usize; 2] = [1, 256];

pub(super) fn run(lab: &Lab, profile: &mut MachineProfile) -> Result<Finding> {
    let mut finding = Finding::new(
        "Reductions, collective against one-sided",
        "Every rank gets the greatest of each word over all ranks. The collective is the library's own, which the \
         solvers use. The others take one round for each doubling of the ranks, under one exchanger.",
    );
    let names: Vec<_> =
        ["collective"].into_iter().chain(lab.buffered().map(|entry| entry.0.name())).collect();
    let mut by_length = Vec::new();
    for words in LENGTHS {
        let mut ways = vec![ReductionMethod::Collective];
        for (_, comm) in lab.buffered() {
            let exchange = Exchange::combining(comm, dissemination(comm, words)?, Combine::Max)?;
            ways.push(ReductionMethod::Rounds(exchange));
        }
        ways.push(ReductionMethod::OnNode(lab.machine.nodes[lab.machine.node].clone()));
        let reduction =
            |way| ReductionTrial { comm: lab.comm, way, words: vec![0; words], round: 0 };
        by_length.push(lab.race(&mut ways.into_iter().map(reduction).collect::<Vec<_>>())?);
    }
    let (on_all, on_node) = (by_length[0][0].median, by_length[0][names.len()].median);
    for path in lab.machine.paths() {
        profile.network_mut(&lab.machine, path).reduction_seconds = match path {
            Path::WithinNodes => on_node / doublings_in(lab.machine.senders(path)),
            Path::BetweenNodes => {
                (on_all - on_node).max(0.0) / doublings_in(lab.machine.nodes.len())
            }
        };
    }
    let micro = |length: usize, way: usize| by_length[length][way].scaled(1e6);
    let title = format!("µs a reduction on {} ranks", lab.comm.size());
    let mut sheet = Sheet::new("times", &title, &["way", "1 word (µs)", "256 words (µs)"]);
    for (way, &name) in names.iter().enumerate() {
        sheet.add(cells![name, micro(0, way), micro(1, way)]);
    }
    for (length, heading) in ["1 word", "256 words"].into_iter().enumerate() {
        let bars = names.iter().enumerate().map(|(way, name)| micro(length, way).bar(name));
        finding.panels.push(Panel::bars(&title, bars.collect()).headed(heading));
    }
    let one_sided =
        lab.buffered().zip(&by_length[0][1..]).filter(|((kind, _), _)| kind.is_one_sided());
    finding.note(match one_sided.min_by(|one, other| one.1.median.total_cmp(&other.1.median)) {
        Some(((kind, _), time)) => format!(
            "For one word the best one-sided way, `{kind}`, takes {} times as long as the collective.",
            figures(time.median / on_all)
        ),
        None => "The one-sided ways are MPI's: run this under `mpiexec`, with every exchanger.".into(),
    });
    finding.sheets.push(sheet);
    Ok(finding)
}

/// In round k each rank sends what it knows to the rank 2^k further on. Some words arrive
/// twice, which does a maximum no harm.
fn dissemination(comm: &dyn Comm, words: usize) -> Result<Plan> {
    let (rank, size) = (comm.rank(), comm.size());
    let round = |step: usize| {
        let mut stage = Stage::default();
        let all = Segment { slot: 0, selection: Selection::contiguous(0..words) };
        stage.add_send((rank + step) % size, all.clone());
        stage.add_receive((rank + size - step) % size, all);
        stage
    };
    let steps = (0..).map(|power| 1 << power).take_while(|&step| step < size);
    Plan::new(steps.map(round).collect(), [StorageLayout::Flat(words)])
}

enum ReductionMethod {
    Collective,
    /// The collective over these ranks, which share a node.
    OnNode(Vec<usize>),
    Rounds(Exchange<i64>),
}

struct ReductionTrial<'a> {
    comm: &'a dyn Comm,
    way: ReductionMethod,
    words: Vec<i64>,
    round: usize,
}

impl ReductionTrial<'_> {
    /// Each rank has the greatest in its turn.
    fn offer(&self, rank: usize, word: usize) -> i64 {
        let size = self.comm.size();
        (self.round * size + (rank + self.round + word) % size) as i64
    }
}

impl Exercise for ReductionTrial<'_> {
    fn repeat(&mut self) -> Result<()> {
        match &mut self.way {
            ReductionMethod::Collective => self.comm.all_reduce(&mut self.words, IntOp::Max),
            ReductionMethod::OnNode(_) => self.comm.node_reduce(&mut self.words, IntOp::Max),
            ReductionMethod::Rounds(exchange) => exchange.run([&mut self.words]),
        }
    }

    fn verify(&mut self) -> Result<()> {
        self.round += 1;
        let rank = self.comm.rank();
        self.words = (0..self.words.len()).map(|word| self.offer(rank, word)).collect();
        self.repeat()?;
        let ranks = match &self.way {
            ReductionMethod::OnNode(ranks) => ranks.clone(),
            _ => (0..self.comm.size()).collect(),
        };
        let greatest = |word| ranks.iter().map(|&rank| self.offer(rank, word)).max();
        match self.words.iter().enumerate().all(|(word, &value)| Some(value) == greatest(word)) {
            true => Ok(()),
            false => Err(Error::System(format!("a reduction gave rank {rank} a wrong value"))),
        }
    }
}
