//! What all the plans of one session share.

use std::any::Any;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::custom::CustomOp;
use super::folder::Folder;
use crate::exec::{Fault, Object, OpResult, Runtime, lock};

pub(crate) struct Environment {
    pub(crate) runtime: Runtime,
    pub(crate) custom_ops: FxHashMap<String, CustomOp>,
    pub(crate) folder: Folder,
    /// Makes random ops repeatable, if the user set it.
    pub(crate) seed: Option<u64>,
    pub(crate) resources: Resources,
}

/// Variables, tables and whatever else lasts from one run to the next, by name.
#[derive(Default)]
pub(crate) struct Resources {
    by_name: Mutex<FxHashMap<String, Arc<dyn Any + Send + Sync>>>,
    /// Counts the changes to variables that some plan took for constants.
    pub(crate) thaws: Arc<AtomicU64>,
}

impl Resources {
    pub(crate) fn get_or_create<T: Object>(
        &self,
        key: &str,
        create: impl FnOnce() -> T,
    ) -> OpResult<Arc<T>> {
        let mut resources = lock(&self.by_name);
        let resource = resources.entry(key.to_owned()).or_insert_with(|| Arc::new(create()));
        Arc::clone(resource).downcast().map_err(|_| {
            Fault::new(format_args!("'{key}' already names a resource of another kind"))
        })
    }
}
