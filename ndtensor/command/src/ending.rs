//! The ways in which a process ends without unwinding: a signal, or memory that is refused.
//!
//! Most of this runs in a signal handler, so it may neither allocate nor lock.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, panic};

use libc::{SIG_DFL, SIG_IGN, SIGABRT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU, SIGXFSZ};

pub(crate) fn guard() {
    ndtensor::Draft::announce_to(remember_draft);
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGABRT] {
        // SAFETY: the handler calls only functions that are safe in one.
        unsafe {
            // What the parent ignores stays ignored, as `nohup` expects.
            if libc::signal(signal, on_signal as *const () as libc::sighandler_t) == SIG_IGN {
                libc::signal(signal, SIG_IGN);
            }
        }
    }
    // SAFETY: this installs no code. A write past `ulimit -f` now fails like any other.
    unsafe { libc::signal(SIGXFSZ, SIG_IGN) };

    // A new thread panics, where nothing can catch it, if its signal stack is refused.
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| match system_refused_memory() {
        true => exit_out_of_memory(),
        false => report(panic),
    }));
}

extern "C" fn on_signal(signal: c_int) {
    if signal == SIGABRT && (ALLOCATOR.has_refused.load(Relaxed) || system_refused_memory()) {
        exit_out_of_memory();
    }
    remove_drafts();
    // SAFETY: both are safe in a handler. Dying of the signal tells a shell to stop its script.
    unsafe {
        libc::signal(signal, SIG_DFL);
        libc::raise(signal);
    }
}

fn system_refused_memory() -> bool {
    io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM)
}

fn exit_out_of_memory() -> ! {
    const MESSAGE: &str = "error: out of memory\n";
    remove_drafts();
    // SAFETY: both are safe in a handler, and the pointer and length are those of one string.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(1)
    }
}

/// A list that only grows, so that a handler can walk it at any moment.
struct Drafts(OnceLock<Box<(CString, Drafts)>>);

static DRAFTS: Drafts = Drafts(OnceLock::new());

fn remember_draft(path: &Path) {
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return };
    let (mut rest, mut entry) = (&DRAFTS, Box::new((path, Drafts(OnceLock::new()))));
    while let Err(unplaced) = rest.0.set(entry) {
        (rest, entry) = (&rest.0.wait().1, unplaced);
    }
}

fn remove_drafts() {
    let mut rest = &DRAFTS;
    while let Some((path, next)) = rest.0.get().map(Box::as_ref) {
        // SAFETY: `path` ends in a zero. A draft that was kept is no longer under this name.
        unsafe { libc::unlink(path.as_ptr()) };
        rest = next;
    }
}

/// The system's allocator, which notes a refusal and passes it on. A caller that can fail then
/// gives its own error. Any other aborts, and [`on_signal`] knows why.
struct Allocator {
    has_refused: AtomicBool,
}

#[global_allocator]
static ALLOCATOR: Allocator = Allocator { has_refused: AtomicBool::new(false) };

impl Allocator {
    #[inline]
    fn note(&self, block: *mut u8) -> *mut u8 {
        if block.is_null() {
            self.has_refused.store(true, Relaxed);
        }
        block
    }
}

// SAFETY: each call goes to `System` as it is, and its result comes back as it is.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` needs.
        self.note(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        self.note(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        self.note(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
