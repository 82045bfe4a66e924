//! Turns plain Rust functions into entries that C can call.
//!
//! An entry checks its pointers for null, catches panics and returns a status. For the rest it
//! trusts the caller to keep the header's promises: that an object is alive and of its type, and
//! that an array is as long as it is said to be.

mod arguments;

use std::any::Any;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, ptr};

pub use arguments::{Argument, Array, ArrayOf, Out, Unused};

use crate::status::{Code, Result, Status};

/// An entry for a function that returns only success or an error.
pub fn does<F: Does<A>, A>(_: F) -> F::Entry {
    F::ENTRY
}

/// An entry that writes the function's result through one more argument, its last.
pub fn gives<F: Gives<A>, A>(_: F) -> F::Entry {
    F::ENTRY
}

/// An entry that has no status, and returns the function's result as it is.
pub fn returns<F: Returns<A>, A>(_: F) -> F::Entry {
    F::ENTRY
}

/// What every `Release…` entry does. As with `free`, a null pointer is no mistake.
pub fn release<T>(object: Option<Box<T>>) {
    drop(object);
}

/// An object stays usable after a panic that was caught.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `body`, and returns its error or panic as a status that the caller owns.
pub fn guard(body: impl FnOnce() -> Result) -> *mut Status {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(bug(&*panic)));
    outcome.err().map_or(ptr::null_mut(), |status| Box::into_raw(Box::new(status)))
}

fn bug(panic: &dyn Any) -> Status {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
    Status::new(Code::RuntimeException, format!("a bug in Tensorill: {text}"))
}

/// # Safety
/// As for [`Argument::read`].
unsafe fn next<A: Argument>(raw: A::Raw, count: &mut usize) -> Result<A> {
    *count += 1;
    // SAFETY: the caller's promise.
    unsafe { A::read(raw) }.ok_or_else(|| Status::invalid(format!("argument {count} is null")))
}

/// C has no closures, so an entry finds its function by the function's type.
fn function<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "an entry's function captures nothing") };
    // SAFETY: the type has no bytes, and the entry was made from a value of it.
    unsafe { mem::zeroed() }
}

macro_rules! kinds_of_entry {
    ($($kind:ident)*) => {$(
        pub trait $kind<A> {
            type Entry;
            const ENTRY: Self::Entry;
        }
    )*};
}
kinds_of_entry!(Does Gives Returns);

/// Implements the three kinds for functions of these parameters, and of each shorter list.
macro_rules! entries {
    () => { entries!(@each); };
    ($a:ident $A:ident $($rest:ident)*) => { entries!(@each $a $A $($rest)*); entries!($($rest)*); };
    (@each $($a:ident $A:ident)*) => {
        #[allow(unused, clippy::too_many_arguments, reason = "the lists have any length")]
        const _: () = {
            unsafe extern "system" fn does<F, $($A: Argument),*>($($a: $A::Raw),*) -> *mut Status
            where
                F: Copy + Fn($($A),*) -> Result,
            {
                let count = &mut 0;
                // SAFETY: the C caller's promise.
                guard(|| unsafe { function::<F>()($(next($a, count)?),*) })
            }

            unsafe extern "system" fn gives<F, R, $($A: Argument),*>(
                $($a: $A::Raw,)* out: *mut MaybeUninit<R>,
            ) -> *mut Status
            where
                F: Copy + Fn($($A),*) -> Result<R>,
            {
                let count = &mut 0;
                // SAFETY: the C caller's promise.
                guard(|| unsafe {
                    $(let $a = next($a, count)?;)*
                    next::<Out<R>>(out, count)?.write(function::<F>()($($a),*)?);
                    Ok(())
                })
            }

            unsafe extern "system" fn returns<F, R: Default, $($A: Argument),*>($($a: $A::Raw),*) -> R
            where
                F: Copy + Fn($($A),*) -> R,
            {
                // SAFETY: the C caller's promise.
                let body = || unsafe { Some(function::<F>()($($A::read($a)?),*)) };
                catch_unwind(AssertUnwindSafe(body)).ok().flatten().unwrap_or_default()
            }

            impl<F: Copy + Fn($($A),*) -> Result, $($A: Argument),*> Does<($($A,)*)> for F {
                type Entry = unsafe extern "system" fn($($A::Raw),*) -> *mut Status;
                const ENTRY: Self::Entry = does::<F, $($A),*>;
            }

            impl<F: Copy + Fn($($A),*) -> Result<R>, R, $($A: Argument),*> Gives<($($A,)*)> for F {
                type Entry = unsafe extern "system" fn($($A::Raw,)* *mut MaybeUninit<R>) -> *mut Status;
                const ENTRY: Self::Entry = gives::<F, R, $($A),*>;
            }

            impl<F: Copy + Fn($($A),*) -> R, R: Default, $($A: Argument),*> Returns<($($A,)*)> for F {
                type Entry = unsafe extern "system" fn($($A::Raw),*) -> R;
                const ENTRY: Self::Entry = returns::<F, R, $($A),*>;
            }
        };
    };
}
entries!(a A b B c C d D e E g G h H i I j J k K);
