//! What all the plans of one session share.

use std::any::Any;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use runtime::{Fault, Object, OpResult, Runtime, lock};
use rustc_hash::FxHashMap;

use crate::custom::CustomOp;
use crate::folder::Folder;

pub struct Environment {
    pub runtime: Runtime,
    pub custom_ops: FxHashMap<String, CustomOp>,
    pub folder: Folder,
    /// Makes random ops repeatable, if the user set it.
    pub seed: Option<u64>,
    pub resources: Resources,
}

/// Variables, tables and whatever else lasts from one run to the next, by name.
#[derive(Default)]
pub struct Resources {
    by_name: Mutex<FxHashMap<String, Arc<dyn Any + Send + Sync>>>,
    /// Counts the changes to variables that some plan took for constants.
    pub thaws: Arc<AtomicU64>,
}

impl Resources {
    pub fn get_or_create<T: Object>(
        &self,
        key: &str,
        make: impl FnOnce() -> T,
    ) -> OpResult<Arc<T>> {
        let mut resources = lock(&self.by_name);
        let resource = resources.entry(key.to_owned()).or_insert_with(|| Arc::new(make()));
        Arc::clone(resource).downcast().map_err(|_| {
            Fault::new(format_args!("'{key}' already names a resource of another kind"))
        })
    }
}
