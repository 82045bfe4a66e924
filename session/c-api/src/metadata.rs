//! `OrtModelMetadata`: what a file says about its model.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::ptr;

use session::onnx;

use crate::allocator::Allocator;
use crate::border::Out;
use crate::status::Result;

#[derive(Clone)]
pub struct Metadata {
    producer: String,
    domain: String,
    description: String,
    graph_name: String,
    graph_description: String,
    version: i64,
    properties: BTreeMap<String, String>,
}

impl Metadata {
    pub fn of(file: &onnx::Model) -> Self {
        Self {
            producer: file.producer().0.into(),
            domain: file.domain().into(),
            description: file.description().into(),
            graph_name: file.graph_name().into(),
            graph_description: file.graph_description().into(),
            version: file.version(),
            properties: file.metadata().map(|(key, value)| (key.into(), value.into())).collect(),
        }
    }

    pub fn producer(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.producer)
    }

    pub fn domain(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.domain)
    }

    pub fn description(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.description)
    }

    pub fn graph_name(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.graph_name)
    }

    pub fn graph_description(&self, allocator: Allocator) -> Result<*mut c_char> {
        allocator.text(&self.graph_description)
    }

    pub fn version(&self) -> Result<i64> {
        Ok(self.version)
    }

    /// Null if there is no such key.
    pub fn property(&self, allocator: Allocator, key: &CStr) -> Result<*mut c_char> {
        let value = self.properties.get(&*key.to_string_lossy());
        value.map_or(Ok(ptr::null_mut()), |value| allocator.text(value))
    }

    /// Gives their number.
    pub fn keys(&self, allocator: Allocator, keys: Out<*mut *mut c_char>) -> Result<i64> {
        let texts = self.properties.keys().map(|key| allocator.text(key));
        keys.write(allocator.array(texts.collect::<Result<_>>()?)?);
        Ok(self.properties.len() as i64)
    }
}
