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

const MAX_REUSED_BYTES: usize = 16 << 20;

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
    if weights.is_in_memory() {
        return Ok(read(weights.as_slice()?));
    }
    let mut copy = cx.alloc_for_weights(weights)?;
    weights.copy_bytes_to(0, copy.as_bytes_mut()?)?;
    let result = read(copy.as_slice()?);
    // A larger buffer would stay idle beside the packed weights.
    if copy.byte_len() <= MAX_REUSED_BYTES {
        cx.discard(copy.into());
    }
    Ok(result)
}

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} by {:?}", self.product, self.source.shape())
    }
}

/// Finds weights by the first bytes of their source. They last as long as a plan uses them.
#[derive(Default)]
pub(crate) struct WeightCache(Mutex<FxHashMap<[u8; 16], Vec<Weak<Weights>>>>);

impl WeightCache {
    pub(crate) fn share(
        &self,
        product: Product,
        source: Tensor,
        scale: Option<Vec<f32>>,
    ) -> Arc<Weights> {
        let mut head = [0; 16];
        // Weights that cannot be read fail when they are packed.
        let _ = source.copy_bytes_to(0, &mut head);
        let mut cache = lock(&self.0);
        // Sweeping only when the table would grow keeps the cost for each entry constant.
        if cache.len() == cache.capacity() {
            cache.retain(|_, entries| entries.iter().any(|entry| entry.strong_count() > 0));
        }
        let entries = cache.entry(head).or_default();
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
