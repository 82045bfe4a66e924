//! The one owner of all that a session derives from its weights.
//!
//! An entry is found by its sources and its packing, is built once, on first use, and lives as long
//! as an op of some plan holds it.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use ndtensor::Tensor;
use rustc_hash::{FxHashMap, FxHasher};

use crate::fault::OpResult;
use crate::lock;

/// Smaller constants are not worth sharing.
const MIN_SHARED_BYTES: usize = 4096;

type Shared = dyn Any + Send + Sync;

#[derive(Default)]
pub struct WeightStore {
    /// Both tables go by [`fingerprint`].
    packed: Mutex<FxHashMap<u64, Vec<Weak<Shared>>>>,
    constants: Mutex<FxHashMap<u64, Vec<Tensor>>>,
}

struct Entry<P, T> {
    sources: Vec<Tensor>,
    packing: P,
    value: Mutex<Option<Arc<T>>>,
}

impl WeightStore {
    /// An earlier constant with the same contents, if there is one. Each plan folds for itself, and
    /// this lets them share the result, and so its packed form.
    pub fn share(&self, constant: &Tensor) -> Option<Tensor> {
        let is_large = constant.is_in_memory() && constant.byte_len() >= MIN_SHARED_BYTES;
        let bytes = is_large.then(|| constant.as_bytes().ok())??;
        let key = fingerprint(constant);
        let candidates = lock(&self.constants).get(&key).cloned().unwrap_or_default();
        let known = candidates.into_iter().find(|known| {
            is_same(known, constant)
                || is_alike(known, constant) && known.as_bytes().ok() == Some(bytes)
        });
        if known.is_none() {
            lock(&self.constants).entry(key).or_default().push(constant.clone());
        }
        known
    }

    /// Forgets what no plan holds any more.
    pub fn sweep(&self) {
        lock(&self.packed).retain(|_, entries| {
            entries.retain(|entry| entry.strong_count() > 0);
            !entries.is_empty()
        });
        lock(&self.constants).retain(|_, constants| {
            constants.retain(|constant| !constant.is_unique());
            !constants.is_empty()
        });
    }

    fn entry<P, T>(&self, sources: Vec<Tensor>, packing: P) -> Arc<Entry<P, T>>
    where
        P: PartialEq + Any + Send + Sync,
        T: Any + Send + Sync,
    {
        let key = sources.first().map_or(0, fingerprint);
        let mut packed = lock(&self.packed);
        let entries = packed.entry(key).or_default();
        let mut live = entries.iter().filter_map(|entry| entry.upgrade()?.downcast().ok());
        let known = live.find(|known: &Arc<Entry<P, T>>| {
            (known.packing == packing && known.sources.len() == sources.len())
                && known.sources.iter().zip(&sources).all(|(a, b)| is_same(a, b))
        });
        known.unwrap_or_else(|| {
            let entry = Arc::new(Entry { sources, packing, value: Mutex::new(None) });
            entries.push(Arc::downgrade(&entry) as Weak<Shared>);
            entry
        })
    }
}

/// An op's hold on an entry of the [`WeightStore`].
pub struct Packed<T>(OnceLock<(Arc<T>, Arc<Shared>)>);

impl<T: Any + Send + Sync> Packed<T> {
    /// `key` gives the constants that `pack` reads, and a value that says all else that its result
    /// depends on. Both run once at most.
    #[inline]
    pub fn get<P: PartialEq + Any + Send + Sync>(
        &self,
        store: &WeightStore,
        key: impl FnOnce() -> (Vec<Tensor>, P),
        pack: impl FnOnce() -> OpResult<T>,
    ) -> OpResult<&T> {
        if let Some((value, _)) = self.0.get() {
            return Ok(value);
        }
        let (sources, packing) = key();
        let entry = store.entry(sources, packing);
        let mut place = lock(&entry.value);
        let value = place.clone().map_or_else(|| pack().map(Arc::new), Ok)?;
        *place = Some(Arc::clone(&value));
        Ok(&self.0.get_or_init(|| (value, entry.clone())).0)
    }
}

impl<T> Default for Packed<T> {
    fn default() -> Self {
        Self(OnceLock::new())
    }
}

impl<T> fmt::Debug for Packed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Packed")
    }
}

fn is_alike(a: &Tensor, b: &Tensor) -> bool {
    a.dtype() == b.dtype() && a.shape() == b.shape()
}

/// Small tensors share nothing with their clones, and go by value.
fn is_same(a: &Tensor, b: &Tensor) -> bool {
    let is_copy = || a.byte_len() < MIN_SHARED_BYTES && a.as_bytes().ok() == b.as_bytes().ok();
    is_alike(a, b) && (a.shares_data(b) || is_copy())
}

/// A hash of the shape and of a few bytes, which leaves a file's weights on disk.
fn fingerprint(tensor: &Tensor) -> u64 {
    let (mut hasher, mut sample) = (FxHasher::default(), [0; 64]);
    let len = tensor.byte_len().min(sample.len());
    // Weights that cannot be read fail when they are packed.
    let _ = tensor.copy_bytes_to((tensor.byte_len() - len) / 2, &mut sample[..len]);
    (tensor.shape(), sample).hash(&mut hasher);
    hasher.finish()
}
