//! Constant weights, packed on first use and shared by the plans of a session.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use ndtensor::Tensor;
use rustc_hash::FxHashMap;
use tensorill_kernels::{OutOfMemory, PackedMatrix};

use super::Product;
use crate::exec::{Context, Fault, OpResult};
use crate::ops::conv::PackedFilter;
use crate::session::lock;

pub(crate) struct Weights {
    pub(super) product: Product,
    pub(super) source: Tensor,
    /// A factor for each output channel.
    pub(super) scale: Option<Vec<f32>>,
    /// Weights in a branch that is never taken are never packed.
    packed: OnceLock<Packed>,
    packing: Mutex<()>,
}

pub(super) enum Packed {
    Matrix(PackedMatrix),
    Filter(PackedFilter),
}

impl Weights {
    #[inline]
    pub(super) fn packed(
        &self,
        cx: &mut Context<'_>,
        pack: impl FnOnce(&[f32]) -> Result<Packed, OutOfMemory>,
    ) -> OpResult<&Packed> {
        match self.packed.get() {
            Some(packed) => Ok(packed),
            None => self.pack_once(cx, Box::new(pack)),
        }
    }

    #[cold]
    fn pack_once(&self, cx: &mut Context<'_>, pack: Box<Pack<'_>>) -> OpResult<&Packed> {
        let _alone = lock(&self.packing);
        if let Some(packed) = self.packed.get() {
            return Ok(packed);
        }
        let packed = with_floats(cx, &self.source, pack)?.map_err(Fault::new)?;
        Ok(self.packed.get_or_init(|| packed))
    }
}

type Pack<'a> = dyn FnOnce(&[f32]) -> Result<Packed, OutOfMemory> + 'a;

/// Reads weights that are needed this once, so that a file's stay out of the process's memory.
fn with_floats<R>(
    cx: &mut Context<'_>,
    weights: &Tensor,
    read: impl FnOnce(&[f32]) -> R,
) -> OpResult<R> {
    let bytes = weights.as_bytes()?;
    let result = if bytes.as_ptr().cast::<f32>().is_aligned() {
        read(weights.as_slice()?)
    } else {
        let mut aligned = cx.alloc_for_weights(weights)?;
        aligned.as_bytes_mut()?.copy_from_slice(bytes);
        let result = read(aligned.as_slice()?);
        cx.discard(aligned.into());
        result
    };
    weights.release_pages();
    Ok(result)
}

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} by {:?}", self.product, self.source.shape())
    }
}

/// Finds weights by the address of their source. They last as long as a plan uses them.
#[derive(Default)]
pub(crate) struct WeightCache(Mutex<FxHashMap<usize, Vec<Weak<Weights>>>>);

impl WeightCache {
    pub(crate) fn share(
        &self,
        product: Product,
        source: Tensor,
        scale: Option<Vec<f32>>,
    ) -> Arc<Weights> {
        let address = source.as_bytes().map_or(0, |bytes| bytes.as_ptr().addr());
        let mut cache = lock(&self.0);
        // Sweeping only when the table would grow keeps the cost for each entry constant.
        if cache.len() == cache.capacity() {
            cache.retain(|_, entries| entries.iter().any(|entry| entry.strong_count() > 0));
        }
        let entries = cache.entry(address).or_default();
        entries.retain(|entry| entry.strong_count() > 0);
        let known = entries.iter().filter_map(Weak::upgrade).find(|known| {
            let is_same =
                known.source.shares_data(&source) && known.source.shape() == source.shape();
            is_same && known.product == product && known.scale == scale
        });
        known.unwrap_or_else(|| {
            let (packed, packing) = Default::default();
            let weights = Arc::new(Weights { product, source, scale, packed, packing });
            entries.push(Arc::downgrade(&weights));
            weights
        })
    }
}
