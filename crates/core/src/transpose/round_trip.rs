use super::engine::TransposeEngine;
use super::rows::{Copier, Move, Summand};
use super::{Arrival, Rows, TransposePlan};
use crate::comm::Comm;
use crate::geometry::Region;
use crate::simd::SimdLevel;
use crate::team::Team;
use crate::{Error, Pages, Result, Timings};

/// The fields that some work on whole lines reads, and those that it gives.
#[derive(Clone, Copy, Debug)]
#[doc(alias = "LineAccess")]
pub struct Errand<'a> {
    /// The work finds these as its fields 0, 1 and so on.
    pub reads: &'a [usize],
    /// Where the fields 0, 1 and so on go that it leaves in their place. They may be among those read.
    pub writes: &'a [(usize, Arrival)],
}

/// A transpose, some work on the whole lines, and the transpose back, one piece at a time.
///
/// The transposed fields never exist as a whole, so they take no memory and stay in the cache.
#[doc(alias = "PipelinedTranspose")]
pub struct RoundTrip<T> {
    out: TransposeEngine<T>,
    back: TransposeEngine<T>,
    piece: Pages<T>,
    copier: Copier,
    is_overlapped: bool,
}

impl<T: Summand> RoundTrip<T> {
    /// Collective. Up to `reads` fields go out by `plan`, and up to as many as it is for come back.
    /// `team` does the copying.
    pub fn new(
        comm: &dyn Comm,
        plan: TransposePlan,
        reads: usize,
        team: &Team,
        simd: SimdLevel,
    ) -> Result<Self> {
        let piece = Rows::new(Region::from_shape(plan.piece), reads.max(plan.fields));
        let (out, back) = (TransposeEngine::open(comm, plan.carrying(reads))?, plan.reversed());
        Ok(Self {
            is_overlapped: out.is_one_turn(),
            out,
            back: TransposeEngine::open(comm, back)?,
            piece: comm.agree(Pages::zeroed(piece.storage_len()))?,
            copier: Copier { team: team.clone(), simd },
        })
    }

    /// Makes work and messages take turns. By default, one piece's messages travel during the work
    /// on another, unless they go [pair by pair](super::Schedule::Paired).
    pub fn without_overlap(self) -> Self {
        Self { is_overlapped: false, ..self }
    }

    /// Collective; blocks. `values` has the fields on this rank's box, laid out as `home`. `work` gets
    /// each piece that has any points, with whole lines [`along`](super::Pencils::along) the plan's axis. All ranks pass the same errand.
    /// Fields that do not fit fail on their own rank alone, and that error must end the job.
    pub fn run(
        &mut self,
        home: &Rows,
        values: &mut [T],
        errand: Errand,
        work: &mut dyn FnMut(&Rows, &mut [T]),
    ) -> Result<()> {
        self.require_fit(home, values, errand)?;
        let Self { out, back, piece, copier, is_overlapped } = self;
        let (rounds, away) = (out.plan.rounds(), out.plan.to.frame(out.plan.rank).region());
        let (copies, fields) =
            (Copies { copier, home, errand }, errand.reads.len().max(errand.writes.len()));
        for round in 0..rounds {
            let rows = &Rows::new(out.plan.piece_of(away.lo, round).intersect(&away), fields);
            let send = &mut |part, message: &mut [T]| copies.send(part, values, message);
            if round == 0 || !*is_overlapped {
                out.begin(round, send)?;
            }
            out.keep(round, |part| copies.fetch(part, values, (rows, piece)));
            out.finish(round, send, &mut |part, message| {
                copies.relay(
                    part,
                    errand.reads.len(),
                    (&copies.outward(part), message),
                    (rows, piece),
                )
            })?;
            if *is_overlapped && round + 1 < rounds {
                out.begin(round + 1, send)?;
            }
            if !rows.region().is_empty() {
                work(rows, &mut piece[..rows.storage_len()]);
            }
            let answer = &mut |part, message: &mut [T]| {
                copies.relay(
                    part,
                    errand.writes.len(),
                    (rows, piece),
                    (&copies.homeward(part), message),
                )
            };
            if *is_overlapped && round > 0 {
                back.finish(round - 1, answer, &mut |part, message| {
                    copies.take(part, message, values)
                })?;
            }
            back.begin(round, answer)?;
            back.keep(round, |part| copies.deliver(part, (rows, piece), values));
            if !*is_overlapped || round + 1 == rounds {
                back.finish(round, answer, &mut |part, message| {
                    copies.take(part, message, values)
                })?;
            }
        }
        Ok(())
    }

    /// The time spent copying and waiting so far.
    pub fn timings(&self) -> Timings {
        self.out.timings() + self.back.timings()
    }

    /// Collective. Frees the transport's buffers now, which dropping cannot do.
    pub fn close(self) -> Result<()> {
        self.out.close().and_then(|()| self.back.close())
    }

    fn require_fit(
        &self,
        home: &Rows,
        values: &[T],
        Errand { reads, writes }: Errand,
    ) -> Result<()> {
        let plan = &self.out.plan;
        let mut fields = reads.iter().chain(writes.iter().map(|write| &write.0));
        let fits = home.region() == plan.from.frame(plan.rank).region()
            && values.len() == home.storage_len()
            && (1..=plan.fields).contains(&reads.len())
            && (1..=self.back.plan.fields).contains(&writes.len())
            && fields.all(|&field| field < home.fields());
        fits.then_some(()).ok_or_else(|| {
            Error::Misuse("the fields are not those of the round trip's plan".into())
        })
    }
}

/// The copies of one errand, between its home, a piece and the messages.
struct Copies<'a> {
    copier: &'a Copier,
    home: &'a Rows,
    errand: Errand<'a>,
}

impl Copies<'_> {
    fn outward(&self, part: Region) -> Rows {
        Rows::packed(part, self.errand.reads.len())
    }

    fn homeward(&self, part: Region) -> Rows {
        Rows::packed(part, self.errand.writes.len())
    }

    fn send<T: Summand>(&self, part: Region, values: &[T], message: &mut [T]) {
        self.fetch(part, values, (&self.outward(part), message));
    }

    fn take<T: Summand>(&self, part: Region, message: &[T], values: &mut [T]) {
        self.deliver(part, (&self.homeward(part), message), values);
    }

    fn fetch<T: Summand>(&self, part: Region, values: &[T], target: (&Rows, &mut [T])) {
        let moves = self.errand.reads.iter().enumerate();
        let moves = moves.map(|(to, &from)| Move { from, to, arrival: Arrival::Replace });
        self.copier.copy(part, moves, (self.home, values), target);
    }

    fn relay<T: Summand>(
        &self,
        part: Region,
        fields: usize,
        source: (&Rows, &[T]),
        target: (&Rows, &mut [T]),
    ) {
        let moves = (0..fields).map(|nth| Move { from: nth, to: nth, arrival: Arrival::Replace });
        self.copier.copy(part, moves, source, target);
    }

    fn deliver<T: Summand>(&self, part: Region, source: (&Rows, &[T]), values: &mut [T]) {
        let moves = self.errand.writes.iter().enumerate();
        let moves = moves.map(|(from, &(to, arrival))| Move { from, to, arrival });
        self.copier.copy(part, moves, source, (self.home, values));
    }
}
