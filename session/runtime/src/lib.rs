#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]
#![allow(missing_docs, reason = "the crate is internal")]

mod args;
mod cache;
mod check;
mod clock;
mod context;
pub mod control;
mod dispatch;
mod error;
mod error_kind;
mod fault;
pub mod gradients;
mod headroom;
mod limits;
mod lowered;
mod op;
mod plan;
mod profile;
mod run;
mod run_options;
mod runtime;
mod scalar;
mod stage;
mod value;
mod weights;
mod workspace;

pub use args::{Args, Body, Operand, ints, to_size};
pub use cache::{Cache, ReadCache};
pub use check::check_facts;
pub use context::Context;
pub use dispatch::is_half;
pub use error::{Error, NodeError, Origin, Result};
pub use error_kind::{ErrorKind, Source};
pub use fault::{Fault, OpResult};
pub use graphpass::Operand::Input;
pub use graphpass::{Effects, Role};
pub use limits::Limits;
pub use lowered::{Kind, LoweredOp, prune, rewrite_with_bodies};
pub use op::{CacheUse, ChannelsLast, Op, Outputs, Site, View, elementwise};
pub use plan::Plan;
pub use profile::{Profile, Recorder, StepEvent};
pub use run_options::{Cancellation, RunOptions};
pub use runtime::Runtime;
pub use scalar::ScalarOp;
pub use stage::{Map, Stage, Stages};
pub use value::{Dims, Ints, Object, Value};
pub use weights::{Packed, WeightStore};

/// Nothing behind these crates' locks is left half changed by a panic, such as one in a user's op.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
