//! The experiments, each of which answers one question about a machine.

mod all_to_all;
mod alone;
mod campaign;
mod curves;
mod exchangers;
mod faces;
mod huge_pages;
mod kernels;
mod memory;
mod model_check;
mod multigrid;
mod overlap;
mod ping_pong;
mod reductions;
mod ring;
mod routines;
mod scaling;
mod stalls;
mod transposes;

pub use campaign::Campaign;

/// One question about a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Experiment {
    /// Bandwidth and peak arithmetic, by the cores that are used.
    Memory,
    /// The solvers' kernels, with their data in the cache.
    Kernels,
    /// Latency and bandwidth of every exchanger.
    Ring,
    /// Whole messages against single elements.
    PingPong,
    /// Buffered against unbuffered strided faces.
    Faces,
    /// Whether messages travel during computation.
    Overlap,
    /// Collective against one-sided reductions.
    Reductions,
    /// Huge pages against small ones.
    HugePages,
    /// Five ways for every rank to send to every other.
    AllToAll,
    /// A transpose by every schedule, exchanger and way of packing.
    Transposes,
    /// A case under every exchanger, and without communication.
    Exchangers,
    /// Gradients and fluxes on three levels of a mesh, under every exchanger.
    Multigrid,
    /// An implicit solver's products, gather, scatter-add and reduction.
    Routines,
    /// A case on more and more ranks, by decomposition, and by ranks against threads.
    Scaling,
    /// The model's predictions against runs that it was not fitted to.
    Model,
}

impl Experiment {
    /// Every experiment, in the order in which they run.
    pub const ALL: &[Self] = &[
        Self::Memory,
        Self::Kernels,
        Self::Ring,
        Self::Faces,
        Self::Overlap,
        Self::Reductions,
        Self::Model,
        Self::PingPong,
        Self::AllToAll,
        Self::Transposes,
        Self::HugePages,
        Self::Exchangers,
        Self::Multigrid,
        Self::Routines,
        Self::Scaling,
    ];

    /// The experiments that make up a [`MachineProfile`](crate::MachineProfile).
    pub const PROFILE: &[Self] = Self::ALL.split_at(6).0;

    /// Its name on the command line, and that of its files.
    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Kernels => "kernels",
            Self::Ring => "ring",
            Self::PingPong => "ping-pong",
            Self::Faces => "faces",
            Self::Overlap => "overlap",
            Self::Reductions => "reductions",
            Self::HugePages => "huge-pages",
            Self::AllToAll => "all-to-all",
            Self::Transposes => "transposes",
            Self::Exchangers => "exchangers",
            Self::Multigrid => "multigrid",
            Self::Routines => "routines",
            Self::Scaling => "scaling",
            Self::Model => "model",
        }
    }

    /// What it measures, in a line.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Memory => "Bandwidth and peak arithmetic, by the cores that are used",
            Self::Kernels => "The solvers' kernels in the cache",
            Self::Ring => "Latency and bandwidth of every exchanger, within and between nodes",
            Self::PingPong => "Whole messages against single elements",
            Self::Faces => "Buffered against unbuffered strided faces",
            Self::Overlap => "Whether messages travel during computation",
            Self::Reductions => "Collective against one-sided reductions",
            Self::HugePages => "Huge pages on and off",
            Self::AllToAll => "Non-blocking, paired, collective, put and get",
            Self::Transposes => {
                "Blocking, paired, collective, one-sided and shared; strided and blocked packing"
            }
            Self::Exchangers => "A case under every exchanger, and without communication",
            Self::Multigrid => {
                "Gradients and fluxes on three levels of a mesh, under every exchanger"
            }
            Self::Routines => "The finite elements' products, gather, scatter-add and reduction",
            Self::Scaling => "Strong and weak, by decomposition, and ranks against threads",
            Self::Model => "The profile, and then its predictions against real runs",
        }
    }

    /// Whether it times a case, if it is given one.
    pub fn takes_a_case(self) -> bool {
        matches!(
            self,
            Self::HugePages
                | Self::Exchangers
                | Self::Multigrid
                | Self::Routines
                | Self::Scaling
                | Self::Model
        )
    }

    /// Whether it has nothing to measure on one rank.
    pub fn needs_two_ranks(self) -> bool {
        matches!(
            self,
            Self::Ring
                | Self::PingPong
                | Self::Overlap
                | Self::Reductions
                | Self::AllToAll
                | Self::Transposes
        )
    }

    /// The `wanted` ones and those that they need, each once and in order.
    pub fn schedule(wanted: &[Self]) -> Vec<Self> {
        let is_needed = |one: &Self| {
            wanted.contains(one) || wanted.contains(&Self::Model) && Self::PROFILE.contains(one)
        };
        Self::ALL.iter().copied().filter(is_needed).collect()
    }
}
