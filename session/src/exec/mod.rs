//! What a kernel sees while it runs: its operands, the run's context, and its own contract.

mod args;
mod context;
mod dispatch;
mod fault;
mod headroom;
mod kernel;
mod value;

pub(crate) use args::{Args, Operand, ints};
pub(crate) use context::{Context, Workspace, is_half};
pub(crate) use dispatch::dispatch;
pub(crate) use fault::{Cause, Fault, OpResult, bail, ensure};
pub(crate) use kernel::{Op, Outputs};
pub(crate) use value::{Object, Value};

/// A shape, or any other short list of sizes.
pub(crate) type Dims = smallvec::SmallVec<[usize; 6]>;

/// The contents of a small integer operand, such as axes or paddings.
pub(crate) type Ints = smallvec::SmallVec<[i64; 8]>;
