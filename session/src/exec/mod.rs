//! What an op sees while it runs: its operands, the run's context, and its own contract.

mod args;
mod check;
mod context;
pub(crate) mod control;
mod dispatch;
mod fault;
mod fold;
mod headroom;
mod op;
mod runtime;
mod scalar;
mod stage;
mod value;
mod weights;
mod workspace;

pub(crate) use args::{Args, Body, Operand, ints};
pub(crate) use check::check_facts;
pub(crate) use context::{Context, is_half};
pub(crate) use dispatch::dispatch;
pub(crate) use fault::{Fault, OpResult, bail, ensure};
pub(crate) use graphpass::Operand::Input;
pub(crate) use graphpass::{Effects, Role};
pub(crate) use op::{ChannelsLast, Op, Outputs, Site, View, elementwise};
pub(crate) use runtime::Runtime;
pub(crate) use scalar::ScalarOp;
pub(crate) use stage::{Map, Stage, Stages};
pub(crate) use value::{Dims, Ints, Object, Value};
pub(crate) use weights::Packed;
pub(crate) use workspace::Workspaces;

/// Nothing behind these crates' locks is left half changed by a panic, such as one in a user's op.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
