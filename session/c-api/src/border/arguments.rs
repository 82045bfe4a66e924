//! Reads what C passes as Rust's own types.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::{ptr, slice};

use crate::status::{Result, Status};

/// Where an entry puts a result.
pub type Out<'a, T> = &'a mut MaybeUninit<T>;

/// An argument that nothing here reads.
pub type Unused = *const c_void;

/// A parameter of a function behind an entry.
pub trait Argument: Sized {
    /// What C passes for it.
    type Raw: Copy;

    /// Gives `None` for a null pointer that is not allowed.
    ///
    /// # Safety
    /// `raw` must be what the header asks for, or null.
    unsafe fn read(raw: Self::Raw) -> Option<Self>;
}

macro_rules! argument {
    ($([$($generics:tt)*] $type:ty, $raw:ty, |$name:ident| $read:expr;)*) => {$(
        impl<$($generics)*> Argument for $type {
            type Raw = $raw;

            #[allow(unused_unsafe, reason = "only pointers need it")]
            unsafe fn read($name: $raw) -> Option<Self> {
                // SAFETY: the caller's promise.
                unsafe { $read }
            }
        }
    )*};
}

// C's enums are read as integers, since a caller may know members that we do not.
argument! {
    [] c_int, c_int, |raw| Some(raw);
    [] u32, u32, |raw| Some(raw);
    [] i64, i64, |raw| Some(raw);
    [] usize, usize, |raw| Some(raw);
    [] bool, u8, |raw| Some(raw != 0);
    [T] *const T, *const T, |raw| Some(raw);
    [T] *mut T, *mut T, |raw| Some(raw);
    [T] &T, *const T, |raw| raw.as_ref();
    [T] &mut T, *mut T, |raw| raw.as_mut();
    [T] Option<&T>, *const T, |raw| Some(raw.as_ref());
    [T] Option<Box<T>>, *mut T, |raw| Some((!raw.is_null()).then(|| Box::from_raw(raw)));
    [T] Array<'_, T>, *mut T, |raw| Some(Array(raw, PhantomData));
    [] &CStr, *const c_char, |raw| (!raw.is_null()).then(|| CStr::from_ptr(raw));
}

#[cfg(unix)]
argument! {
    [] PathBuf, *const c_char, |raw| {
        use std::os::unix::ffi::OsStrExt;
        Some(std::ffi::OsStr::from_bytes(<&CStr>::read(raw)?.to_bytes()).into())
    };
}

#[cfg(windows)]
argument! {
    [] PathBuf, *const u16, |raw| {
        use std::os::windows::ffi::OsStringExt;
        let len = (!raw.is_null()).then(|| (0..).take_while(|&at| *raw.add(at) != 0).count())?;
        Some(std::ffi::OsString::from_wide(slice::from_raw_parts(raw, len)).into())
    };
}

/// The start of a C array, whose length is another argument. The methods must be given no more than
/// that length.
pub struct Array<'a, T>(*mut T, PhantomData<&'a T>);

/// An array of C strings or of objects, say, by the type that its items are read as.
pub type ArrayOf<'a, A> = Array<'a, <A as Argument>::Raw>;

impl<'a, T: Copy> Array<'a, T> {
    pub fn slice(self, len: usize) -> Result<&'a [T]> {
        // SAFETY: the caller has given this many items.
        Ok(unsafe { slice::from_raw_parts(self.start(len)?, len) })
    }

    /// Room for results.
    pub fn slots(self, len: usize) -> Result<&'a mut [MaybeUninit<T>]> {
        // SAFETY: the caller has made room for this many items.
        Ok(unsafe { slice::from_raw_parts_mut(self.start(len)?.cast(), len) })
    }

    /// Writes the items, or as many as there is room for.
    pub fn fill(self, len: usize, items: impl ExactSizeIterator<Item = T>) -> Result {
        for (slot, item) in self.slots(len.min(items.len()))?.iter_mut().zip(items) {
            slot.write(item);
        }
        Ok(())
    }

    /// Writes all the items, or fails if there is too little room.
    pub fn copy_from(self, len: usize, items: &[T]) -> Result {
        let needed = items.len();
        if needed > len {
            return Err(Status::invalid(format!("a buffer has room for {len} of {needed} items")));
        }
        self.slots(needed)?.write_copy_of_slice(items);
        Ok(())
    }

    /// Fails where a plain copy would end the process for want of memory.
    pub fn copied(self, len: usize) -> Result<Vec<T>> {
        let (items, mut copy) = (self.slice(len)?, Vec::new());
        copy.try_reserve_exact(len).map_err(|_| Status::out_of_memory(size_of_val(items)))?;
        copy.extend_from_slice(items);
        Ok(copy)
    }

    pub fn items<A: Argument<Raw = T>>(self, len: usize) -> Result<Vec<A>> {
        let read = |(index, &raw): (usize, &T)| {
            // SAFETY: the header asks the same of each item as of such an argument.
            let item = unsafe { A::read(raw) };
            item.ok_or_else(|| Status::invalid(format!("item {index} of an array is null")))
        };
        self.slice(len)?.iter().enumerate().map(read).collect()
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// C allows a null pointer for no items, and Rust does not.
    pub fn start(&self, len: usize) -> Result<*mut T> {
        match len {
            0 => Ok(ptr::dangling_mut()),
            _ if self.is_null() => Err(Status::invalid(format!("an array of {len} is null"))),
            _ if len > isize::MAX as usize / size_of::<T>() => {
                Err(Status::invalid(format!("no array has {len} items")))
            }
            _ => Ok(self.0),
        }
    }
}
