//! `OrtRunOptions`. Other threads change them during a run, so all is behind a lock.

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;
use std::sync::Mutex;

use session::Cancellation;

use crate::border::lock;
use crate::config::Config;
use crate::status::Result;

pub struct RunOptions(Mutex<Settings>);

/// All but the cancellation are only kept to be given back.
#[derive(Default)]
struct Settings {
    cancellation: Cancellation,
    tag: CString,
    verbosity: c_int,
    severity: c_int,
    config: Config,
}

impl RunOptions {
    pub fn create() -> Result<Box<Self>> {
        // A severity of -1 stands for the session's.
        Ok(Box::new(Self(Mutex::new(Settings { severity: -1, ..Settings::default() }))))
    }

    /// The options of a run that starts now.
    pub fn current(options: Option<&Self>) -> session::RunOptions {
        let watch =
            |run: session::RunOptions, own: &Self| run.cancellation(&lock(&own.0).cancellation);
        options.into_iter().fold(session::RunOptions::new(), watch)
    }

    pub fn terminate(&self) -> Result {
        lock(&self.0).cancellation.cancel();
        Ok(())
    }

    pub fn resume(&self) -> Result {
        let cancellation = &mut lock(&self.0).cancellation;
        // Runs under way hold the present flag, and must still hear of a later termination.
        if cancellation.is_cancelled() {
            *cancellation = Cancellation::new();
        }
        Ok(())
    }

    pub fn tag(&self) -> Result<*const c_char> {
        Ok(lock(&self.0).tag.as_ptr())
    }

    pub fn set_tag(&self, tag: &CStr) -> Result {
        lock(&self.0).tag = tag.into();
        Ok(())
    }

    pub fn verbosity(&self) -> Result<c_int> {
        Ok(lock(&self.0).verbosity)
    }

    pub fn set_verbosity(&self, level: c_int) -> Result {
        lock(&self.0).verbosity = level;
        Ok(())
    }

    pub fn severity(&self) -> Result<c_int> {
        Ok(lock(&self.0).severity)
    }

    pub fn set_severity(&self, level: c_int) -> Result {
        lock(&self.0).severity = level;
        Ok(())
    }

    pub fn entry(&self, key: &CStr) -> *const c_char {
        lock(&self.0).config.get(key).map_or(ptr::null(), CStr::as_ptr)
    }

    pub fn add_entry(&self, key: &CStr, value: &CStr) -> Result {
        lock(&self.0).config.add(key, value)
    }
}
