#![doc = include_str!("../README.md")]
#![expect(unsafe_code, reason = "C callers pass raw pointers")]

mod allocator;
mod binding;
mod border;
mod config;
mod containers;
mod elements;
mod environment;
mod exchange;
mod inference;
mod memory_info;
mod metadata;
mod options;
mod ort_format;
mod outlets;
mod run;
mod run_options;
mod status;
mod strings;
mod table;
mod tensor;
#[cfg(test)]
mod tests;
mod types;
mod value;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io::{Write, stderr};
use std::ptr;

use crate::environment::API_VERSION;

/// Clients compare its second number with the version of the header that they were built with.
const VERSION: &CStr = c"1.31.0";

/// `OrtApiBase`: the way to the table of entries.
#[repr(C)]
pub struct ApiBase {
    get_api: extern "system" fn(u32) -> *const c_void,
    get_version_string: extern "system" fn() -> *const c_char,
}

/// Where every client starts.
#[unsafe(no_mangle)]
pub extern "system" fn OrtGetApiBase() -> &'static ApiBase {
    &ApiBase { get_api, get_version_string }
}

/// Chooses the CPU, which is chosen anyway. The bindings for C# and Java look this name up.
#[unsafe(no_mangle)]
pub extern "system" fn OrtSessionOptionsAppendExecutionProvider_CPU(
    _options: *mut c_void,
    _use_arena: c_int,
) -> *mut c_void {
    ptr::null_mut()
}

/// Each version only adds entries at the end, so one table serves all.
extern "system" fn get_api(version: u32) -> *const c_void {
    if (1..=API_VERSION).contains(&version) {
        return table::TABLE.as_ptr().cast();
    }
    // There is no status to return, and most callers go on to follow the null pointer.
    let _ = writeln!(stderr(), "Tensorill serves API versions 1 to {API_VERSION}, not {version}");
    ptr::null()
}

extern "system" fn get_version_string() -> *const c_char {
    VERSION.as_ptr()
}
