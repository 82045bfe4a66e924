//! Gather rows by index, combine them in pairs, and reduce them by segment, all in one pass.
//!
//! An *entry* picks one row from each of two [`Operand`]s, which a [`Formula`] turns into one
//! message. A *segment* is a run of entries: segment `s` is `offsets[s]..offsets[s + 1]`. Messages
//! stay in registers, and no result depends on the number of threads.
//!
//! Every function panics on an index out of range or a slice of the wrong length.

mod dot;
mod formula;
mod lanes;
mod operand;
mod paired;
mod partition;
mod reduce;
mod scatter;
mod softmax;
mod sum;

pub use formula::{Formula, FormulaError, MAX_MESSAGE_WIDTH, Operation};
pub use lanes::Real;
pub use operand::{Messages, Operand};
pub use reduce::{Reduction, map, reduce};
pub use scatter::{Write, scatter};
pub use softmax::softmax;
