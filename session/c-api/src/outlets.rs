//! The entries that list a session's inputs, outputs and initializers that can be overridden.

use std::ffi::c_char;

use crate::allocator::Allocator;
use crate::border::Array;
use crate::inference::{Handle, Inference, Outlet};
use crate::memory_info::MemoryInfo;
use crate::status::{Result, Status};
use crate::types::Type;

/// One of the three lists.
pub trait List {
    fn of(inference: &Inference) -> &[Outlet];

    fn count(handle: &Handle) -> Result<usize> {
        Ok(Self::of(handle).len())
    }

    fn name(handle: &Handle, index: usize, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&get(Self::of(handle), index)?.name)
    }

    fn declared(handle: &Handle, index: usize) -> Result<Box<Type>> {
        Ok(Box::new(get(Self::of(handle), index)?.declared.clone()))
    }

    fn places(handle: &Handle, places: Array<*const MemoryInfo>, room: usize) -> Result {
        places.copy_from(room, &vec![MemoryInfo::DEFAULT as *const _; Self::of(handle).len()])
    }
}

pub struct Inputs;
pub struct Initializers;
pub struct Outputs;

impl List for Inputs {
    fn of(inference: &Inference) -> &[Outlet] {
        &inference.feeds[..inference.input_count]
    }
}

impl List for Initializers {
    fn of(inference: &Inference) -> &[Outlet] {
        &inference.feeds[inference.input_count..]
    }
}

impl List for Outputs {
    fn of(inference: &Inference) -> &[Outlet] {
        &inference.outputs
    }
}

fn get(outlets: &[Outlet], index: usize) -> Result<&Outlet> {
    let missing = || Status::invalid(format!("there is no index {index} among {}", outlets.len()));
    outlets.get(index).ok_or_else(missing)
}
