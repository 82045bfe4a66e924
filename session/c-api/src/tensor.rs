//! A tensor as C sees it: elements at a fixed address, which the caller may write between runs.

use std::sync::{Arc, Mutex, MutexGuard};
use std::{ptr, slice};

use session::ndtensor::ByteString;
use session::{DType, Tensor};

use crate::allocator::Allocator;
use crate::border::{Array, lock};
use crate::memory_info::MemoryInfo;
use crate::status::{Result, Status};
use crate::types::TensorType;

pub struct CTensor {
    pub dtype: DType,
    pub sizes: Vec<i64>,
    pub place: MemoryInfo,
    elements: Elements,
}

enum Elements {
    Numbers(Arc<Block>),
    Strings(Mutex<Vec<Vec<u8>>>),
}

pub struct Block {
    pub start: *mut u8,
    pub len: usize,
    owner: Owner,
}

enum Owner {
    Caller,
    Allocator(Allocator),
    /// Boxed, since a small tensor holds its elements inside itself.
    Tensor(#[expect(dead_code, reason = "it is kept for its memory")] Box<Tensor>),
}

// SAFETY: these are plain bytes, and the header makes it the caller's duty not to write a value
// while a run reads it. An allocator may be called from any thread.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        if let Owner::Allocator(allocator) = self.owner {
            // With no `Free` the block can only be left.
            let _ = allocator.free(self.start.cast());
        }
    }
}

/// A block that a run reads in place.
struct Lent(Arc<Block>);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the block is alive and initialised, and is only lent for the length of a run.
        unsafe { slice::from_raw_parts(self.0.start, self.0.len) }
    }
}

impl CTensor {
    /// A tensor of zeros or of empty strings.
    pub fn allocate(allocator: Allocator, dtype: DType, sizes: &[i64]) -> Result<Self> {
        let len = byte_len(dtype, sizes)?;
        let place = *allocator.info()?;
        let elements = if dtype == DType::String {
            let (count, mut strings) = (len / dtype.size(), Vec::new());
            strings.try_reserve_exact(count).map_err(|_| Status::out_of_memory(len))?;
            strings.resize(count, Vec::new());
            Elements::Strings(Mutex::new(strings))
        } else {
            let start = allocator.allocate(len)?.cast::<u8>();
            // SAFETY: the block has this length.
            unsafe { start.write_bytes(0, len) };
            Elements::Numbers(Arc::new(Block { start, len, owner: Owner::Allocator(allocator) }))
        };
        Ok(Self { dtype, sizes: sizes.into(), place, elements })
    }

    /// A tensor over the caller's memory, of which a `deleter` takes charge if all goes well.
    pub fn borrow(
        (data, room): (Array<u8>, usize),
        dtype: DType,
        sizes: &[i64],
        place: MemoryInfo,
        deleter: Option<Allocator>,
    ) -> Result<Self> {
        let len = byte_len(dtype, sizes)?;
        if dtype == DType::String {
            return Err(Status::invalid("strings cannot lie in the caller's memory"));
        } else if len > room {
            return Err(Status::invalid(format!("{dtype}{sizes:?} needs {len} bytes, not {room}")));
        }
        let (start, owner) = match deleter {
            Some(deleter) if !data.is_null() => (data.start(1)?, Owner::Allocator(deleter)),
            // Even with no elements, readers want an address that suits their type.
            _ if len == 0 => (ptr::dangling_mut::<u128>().cast(), Owner::Caller),
            _ => (data.start(len)?, Owner::Caller),
        };
        let elements = Elements::Numbers(Arc::new(Block { start, len, owner }));
        Ok(Self { dtype, sizes: sizes.into(), place, elements })
    }

    /// Takes a tensor over. It is copied only if it shares its elements, as with a feed or a weight.
    pub fn adopt(tensor: Tensor) -> Result<Self> {
        let sizes = tensor.shape().iter().map(|&size| size as i64).collect();
        let dtype = tensor.dtype();
        let elements = if dtype == DType::String {
            let strings = tensor.as_slice::<ByteString>()?.iter().map(|string| string.to_vec());
            Elements::Strings(Mutex::new(strings.collect()))
        } else {
            let (len, mut tensor) = (tensor.byte_len(), Box::new(tensor));
            let start = match dtype {
                DType::Bool => tensor.as_mut_slice::<bool>()?.as_mut_ptr().cast(),
                _ => tensor.as_bytes_mut()?.as_mut_ptr(),
            };
            Elements::Numbers(Arc::new(Block { start, len, owner: Owner::Tensor(tensor) }))
        };
        Ok(Self { dtype, sizes, place: *MemoryInfo::DEFAULT, elements })
    }

    /// The elements as they are now. Numbers are not copied, so the result must be dropped or
    /// [adopted](Self::adopt) before the caller may write again.
    pub fn lend(&self) -> Result<Tensor> {
        let shape: Vec<_> = self.sizes.iter().map(|&size| size as usize).collect();
        Ok(match &self.elements {
            Elements::Numbers(block) => {
                Tensor::from_shared(self.dtype, &shape, Lent(block.clone()))?
            }
            Elements::Strings(strings) => {
                let strings =
                    lock(strings).iter().map(|text| ByteString::from(&text[..])).collect();
                Tensor::from_vec(&shape, strings)?
            }
        })
    }

    /// Takes the elements of another tensor, which must have the same dtype and shape.
    pub fn assign(&self, source: &Self) -> Result {
        if let Elements::Numbers(target) = &self.elements {
            let source = source.numbers()?;
            // SAFETY: both blocks have at least this length.
            unsafe { ptr::copy(source.start, target.start, source.len.min(target.len)) };
        } else {
            *self.strings()? = source.strings()?.clone();
        }
        Ok(())
    }

    pub fn numbers(&self) -> Result<&Block> {
        match &self.elements {
            Elements::Numbers(block) => Ok(block),
            Elements::Strings(_) => Err(Status::invalid("the tensor holds strings, not numbers")),
        }
    }

    pub fn strings(&self) -> Result<MutexGuard<'_, Vec<Vec<u8>>>> {
        match &self.elements {
            Elements::Strings(strings) => Ok(lock(strings)),
            _ => Err(Status::invalid(format!("the tensor holds {}, not strings", self.dtype))),
        }
    }

    pub fn tensor_type(&self) -> TensorType {
        TensorType::of(self.dtype, &self.sizes)
    }
}

fn byte_len(dtype: DType, sizes: &[i64]) -> Result<usize> {
    let times = |len: usize, &size: &i64| len.checked_mul(size.try_into().ok()?);
    let len = sizes.iter().try_fold(dtype.size(), times);
    len.ok_or_else(|| Status::invalid(format!("no tensor can have the shape {sizes:?}")))
}
