//! `OrtSessionOptions`.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::path::PathBuf;

use session::{SessionBuilder, onnx};

use crate::border::{Array, ArrayOf, Unused};
use crate::config::Config;
use crate::environment::{Environment, Threading};
use crate::status::{Result, Status};

#[derive(Clone, Default)]
pub struct Options {
    threading: Threading,
    shares_threads: bool,
    is_unoptimized: bool,
    config: Config,
    pub loading: onnx::LoadOptions,
    /// The sizes that some named axes are fixed at.
    pub sizes: BTreeMap<String, i64>,
}

impl Options {
    pub fn create() -> Result<Box<Self>> {
        Ok(Box::default())
    }

    pub fn duplicate(&self) -> Result<Box<Self>> {
        Ok(Box::new(self.clone()))
    }

    pub fn set_threads(&mut self, threads: c_int) -> Result {
        // ONNX Runtime reads a session's negative count as its default.
        self.threading.set_threads(threads.max(0))
    }

    pub fn share_threads(&mut self) -> Result {
        self.shares_threads = true;
        Ok(())
    }

    /// There is one level of optimisation, which all but `ORT_DISABLE_ALL` stand for.
    pub fn set_optimization(&mut self, level: c_int) -> Result {
        if !matches!(level, 0..=3 | 99) {
            return Err(Status::invalid(format!("{level} is no level of optimisation")));
        }
        self.is_unoptimized = level == 0;
        Ok(())
    }

    pub fn fix_size(&mut self, axis: &CStr, size: i64) -> Result {
        if size < 0 {
            return Err(Status::invalid(format!("the axis {axis:?} cannot have the size {size}")));
        }
        self.sizes.insert(axis.to_string_lossy().into(), size);
        Ok(())
    }

    /// The bytes are copied, as the caller may free them once the session is made.
    pub fn add_external_data(
        &mut self,
        locations: ArrayOf<PathBuf>,
        starts: ArrayOf<Array<u8>>,
        lens: Array<usize>,
        count: usize,
    ) -> Result {
        let files = starts.items::<Array<u8>>(count)?.into_iter().zip(lens.slice(count)?);
        for (location, (start, &len)) in locations.items::<PathBuf>(count)?.iter().zip(files) {
            self.loading = self.loading.clone().external_data(location, start.copied(len)?);
        }
        Ok(())
    }

    pub fn add_provider(&mut self, name: &CStr, _: Unused, _: Unused, settings: usize) -> Result {
        match name.to_bytes() {
            b"CPU" | b"CPUExecutionProvider" if settings == 0 => Ok(()),
            b"CPU" | b"CPUExecutionProvider" => Err(Status::lacking("settings of a provider")),
            _ => Err(Status::lacking(format!("the execution provider {name:?}"))),
        }
    }

    pub fn add_entry(&mut self, key: &CStr, value: &CStr) -> Result {
        self.config.add(key, value)
    }

    pub fn has_entry(&self, key: &CStr) -> Result<c_int> {
        Ok(self.config.get(key).is_some().into())
    }

    /// With no buffer, it only tells the size that one needs.
    pub fn entry(&self, key: &CStr, buffer: Array<u8>, size: &mut usize) -> Result {
        let value = self.config.get(key);
        let value = value.ok_or_else(|| Status::invalid(format!("{key:?} is not set")))?;
        let bytes = value.to_bytes_with_nul();
        let room = std::mem::replace(size, bytes.len());
        if buffer.is_null() { Ok(()) } else { buffer.copy_from(room, bytes) }
    }

    pub fn builder(&self, environment: &Environment) -> Result<SessionBuilder> {
        let threading = match self.shares_threads {
            true => environment.threading.ok_or_else(|| {
                Status::invalid("DisablePerSessionThreads needs CreateEnvWithGlobalThreadPools")
            })?,
            false => self.threading,
        };
        let builder = session::Session::builder().cast_feeds(false);
        Ok(builder.threads(threading.threads).optimize(!self.is_unoptimized))
    }
}

/// Takes a switch that concerns only ONNX Runtime's own memory, threads or log.
pub fn hint(_object: Unused) -> Result {
    Ok(())
}

/// As [`hint`], for one that has a value.
pub fn hint_of<T>(_object: Unused, _: T) -> Result {
    Ok(())
}

pub fn set_logger(_options: Unused, _logger: Unused, _its_state: Unused) -> Result {
    Ok(())
}
