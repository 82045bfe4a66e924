//! `OrtModelMetadata`: what a file says about its model.

use std::ffi::{CStr, c_char};
use std::ptr;

use crate::allocator::Allocator;
use crate::border::Out;
use crate::status::Result;

pub struct Metadata(pub session::Metadata);

impl Metadata {
    pub fn producer(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.0.producer)
    }

    pub fn domain(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.0.domain)
    }

    pub fn description(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.0.description)
    }

    pub fn graph_name(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.0.graph_name)
    }

    pub fn graph_description(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.0.graph_description)
    }

    pub fn version(&self) -> Result<i64> {
        Ok(self.0.model_version)
    }

    /// Null if there is no such key.
    pub fn property(&self, allocator: Allocator, key: &CStr) -> Result<*mut c_char> {
        let value = self.0.properties.get(&*key.to_string_lossy());
        value.map_or(Ok(ptr::null_mut()), |value| allocator.text(value))
    }

    /// Gives their number.
    pub fn keys(&self, allocator: Allocator, keys: Out<*mut *mut c_char>) -> Result<i64> {
        let texts = self.0.properties.keys().map(|key| allocator.text(key));
        keys.write(allocator.array(texts.collect::<Result<_>>()?)?);
        Ok(self.0.properties.len() as i64)
    }
}
