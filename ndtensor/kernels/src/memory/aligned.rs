//! Zeroed floats that start on a cache line.
//!
//! Many floats come in small pages that the system may later join into huge ones, which make
//! products a few percent faster. Asking for huge pages at once would delay the first result: a
//! virtual machine often has to get them back from its host, at several times the cost of packing.
//! Few weights fill a huge page, so they share large mappings.

#![allow(unsafe_code)]
#![cfg_attr(not(unix), allow(dead_code, reason = "there an owner is only dropped"))]

use std::fmt;
use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use memmap2::{MmapOptions, MmapRaw};

use super::{OutOfMemory, try_vec};
use crate::Cpu;

const CACHE_LINE: usize = 64;
/// Smaller requests go to the allocator.
const MIN_MAPPED_BYTES: usize = 64 << 10;
const SHARED_MAPPING_BYTES: usize = 32 << 20;
/// A multiple of the page size of any common system.
const PAGE_BYTES: usize = if cfg!(target_arch = "x86_64") { 4 << 10 } else { 64 << 10 };

/// The mapping that is being handed out, and how many of its bytes are taken.
static OPEN_MAPPING: Mutex<(Weak<MmapRaw>, usize)> = Mutex::new((Weak::new(), 0));

pub(crate) struct Aligned {
    start: *mut f32,
    len: usize,
    owner: Owner,
}

enum Owner {
    Heap { _floats: Vec<f32> },
    Mapping(Arc<MmapRaw>, Range<usize>),
}

// SAFETY: it owns its floats, as a `Vec` does.
unsafe impl Send for Aligned {}
// SAFETY: as above.
unsafe impl Sync for Aligned {}

impl Aligned {
    /// For weights, all of which are about to be written: the threads ask for many pages at a
    /// time, which is cheaper than a fault for each.
    pub fn for_weights(cpu: &Cpu, len: usize) -> Result<Self, OutOfMemory> {
        let floats = Self::zeroed(len)?;
        // It is only advice: all works without it.
        #[cfg(target_os = "linux")]
        if let Owner::Mapping(mapping, range) = &floats.owner {
            use memmap2::Advice::{HugePage, PopulateWrite};
            cpu.for_each_range(range.len() / PAGE_BYTES, PAGE_BYTES, |pages| {
                let start = range.start + pages.start * PAGE_BYTES;
                let _ = mapping.advise_range(PopulateWrite, start, pages.len() * PAGE_BYTES);
            });
            let _ = mapping.advise_range(HugePage, range.start, range.len());
        }
        let _ = cpu;
        Ok(floats)
    }

    pub fn zeroed(len: usize) -> Result<Self, OutOfMemory> {
        let bytes = len.saturating_mul(size_of::<f32>());
        if cfg!(any(unix, windows))
            && bytes >= MIN_MAPPED_BYTES
            && let Some((mapping, range)) = take_pages(bytes)
        {
            let start = mapping.as_mut_ptr().wrapping_add(range.start).cast();
            return Ok(Self { start, len, owner: Owner::Mapping(mapping, range) });
        }
        let padded = len.saturating_add(CACHE_LINE / size_of::<f32>());
        let mut floats = try_vec(padded)?;
        floats.resize(padded, 0.0);
        let start: *mut f32 = floats.as_mut_ptr();
        let start = start.wrapping_byte_add(start.addr().wrapping_neg() % CACHE_LINE);
        Ok(Self { start, len, owner: Owner::Heap { _floats: floats } })
    }
}

/// Whole pages that nobody has used before.
fn take_pages(bytes: usize) -> Option<(Arc<MmapRaw>, Range<usize>)> {
    let bytes = bytes.checked_next_multiple_of(PAGE_BYTES)?;
    if bytes > SHARED_MAPPING_BYTES / 2 {
        return Some((map(bytes)?, 0..bytes));
    }
    let mut open = OPEN_MAPPING.lock().unwrap_or_else(PoisonError::into_inner);
    let (mapping, start) = match open.0.upgrade() {
        Some(mapping) if open.1 + bytes <= mapping.len() => (mapping, open.1),
        _ => (map(SHARED_MAPPING_BYTES)?, 0),
    };
    *open = (Arc::downgrade(&mapping), start + bytes);
    Some((mapping, start..start + bytes))
}

fn map(bytes: usize) -> Option<Arc<MmapRaw>> {
    Some(Arc::new(MmapOptions::new().len(bytes).map_anon().ok()?.into()))
}

impl Drop for Aligned {
    /// Gives pages back even while others keep their mapping alive.
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Owner::Mapping(mapping, range) = &self.owner {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: these whole pages belong to `self` alone, and are never used again.
            let _ = unsafe { mapping.unchecked_advise_range(advice, range.start, range.len()) };
        }
    }
}

impl Deref for Aligned {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        // SAFETY: the owner holds `len` initialised floats from `start` on.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}

impl DerefMut for Aligned {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        // SAFETY: as in `deref`, and `self` is borrowed uniquely.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }
}

impl fmt::Debug for Aligned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[f32; {}]", self.len)
    }
}
