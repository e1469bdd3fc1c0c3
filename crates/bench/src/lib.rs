//! The laboratory: measure the machine, model the step, then choose. It knows no one solver, and
//! prints nothing.
//!
//! A [`Lab`] runs [`Experiment`]s, each of which gives a [`Finding`], and some of which together
//! give the machine's [`MachineProfile`]. With that, [`predict`] prices a problem on any number of ranks.
//! [`tune`] times short real runs instead.

#![forbid(unsafe_code)]

mod experiments;
mod lab;
mod machine;
mod model;
mod report;
mod statistics;
mod stopwatch;
mod system;
mod trial;
mod tuning;

pub use experiments::{Campaign, Experiment};
pub use lab::{BenchmarkCases, Effort, Lab, Subject};
pub use model::{Allocation, MachineProfile, Question, StepCost, StudyModel, predict};
pub use report::{Finding, HtmlReport};
pub use statistics::{LatencyFit, Quartiles};
pub use tuning::{Choices, tune};
