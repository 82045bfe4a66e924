//! `OrtEnv` and its threading options, and what the library says about itself.
//!
//! Nothing is ever logged and no telemetry is sent, so the settings for those have nothing to do.

use std::ffi::{c_char, c_int};

use crate::border::{Out, Unused};
use crate::status::{Result, Status};

/// The newest version of the header whose table is served.
pub const API_VERSION: u32 = 31;

pub struct Environment {
    /// The settings for sessions that have no threads of their own.
    pub threading: Option<Threading>,
}

#[derive(Clone, Copy, Default)]
pub struct Threading {
    pub threads: usize,
}

impl Environment {
    pub fn create(_level: c_int, _log_id: Unused) -> Result<Box<Self>> {
        Ok(Box::new(Self { threading: None }))
    }

    pub fn with_logger(_: Unused, _: Unused, level: c_int, log_id: Unused) -> Result<Box<Self>> {
        Self::create(level, log_id)
    }

    pub fn with_threads(_level: c_int, _log_id: Unused, shared: &Threading) -> Result<Box<Self>> {
        Ok(Box::new(Self { threading: Some(*shared) }))
    }

    pub fn with_logger_and_threads(
        _logger: Unused,
        _its_state: Unused,
        level: c_int,
        log_id: Unused,
        shared: &Threading,
    ) -> Result<Box<Self>> {
        Self::with_threads(level, log_id, shared)
    }
}

impl Threading {
    pub fn create() -> Result<Box<Self>> {
        Ok(Box::default())
    }

    /// 0 is one for each core.
    pub fn set_threads(&mut self, threads: c_int) -> Result {
        let refuse = |_| Status::invalid(format!("{threads} is no number of threads"));
        self.threads = threads.try_into().map_err(refuse)?;
        Ok(())
    }
}

pub fn build_info() -> *const c_char {
    concat!("Tensorill ", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

pub fn providers(names: Out<*const *const c_char>) -> Result<c_int> {
    const NAMES: &[*const c_char] = &[c"CPUExecutionProvider".as_ptr()];
    names.write(NAMES.as_ptr());
    Ok(NAMES.len() as c_int)
}

/// The list is static.
pub fn release_providers(_names: Unused, _count: c_int) -> Result {
    Ok(())
}
