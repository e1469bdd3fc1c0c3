//! What users type, and what they are told about it: checks of values, formulas, suggestions, and
//! numbers in messages. It knows no files, no TOML and no solver.

#![forbid(unsafe_code)]

mod expression;
mod labels;
mod length;
pub mod phrases;
mod scene;
mod shapes;
mod suggestions;
mod timed_input;
pub mod values;
mod vector;

pub use expression::Expression;
pub use labels::{Census, Labels, Segmentation};
pub use length::Length;
pub use scene::{BodySize, Scene, SideKind};
pub use shapes::{Cuboid, Sphere};
pub use suggestions::{menu, nearest, suggest};
pub use timed_input::TimedInput;
pub use vector::{KeyedFormula, VectorExpression};
