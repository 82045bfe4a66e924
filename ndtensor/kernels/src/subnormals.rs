//! Whether a thread's arithmetic keeps subnormal floats, or flushes them to zero (FTZ and DAZ).

#![allow(unsafe_code)]

/// What arithmetic makes of floats that are too small to be normal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subnormals {
    /// They count, as IEEE 754 says. Many processors are far slower on them.
    Keep,
    /// They are zero, as operands and as results. Only x86-64 and AArch64 can do this.
    Flush,
}

impl Subnormals {
    /// The calling thread's mode.
    #[inline]
    #[allow(clippy::bad_bit_mask, reason = "some targets have no such bit")]
    pub(crate) fn current() -> Self {
        if register::read() & register::FLUSH == 0 { Self::Keep } else { Self::Flush }
    }

    /// Runs `work` in this mode, and with it the tasks that it hands to the pool. The thread gets
    /// its own mode back, after a panic too.
    #[inline]
    pub fn scope<R>(self, work: impl FnOnce() -> R) -> R {
        struct Restore(u64);
        impl Drop for Restore {
            #[inline]
            fn drop(&mut self) {
                register::write(self.0);
            }
        }
        // The compiler does not know of the mode, and could move inlined arithmetic across a change.
        #[inline(never)]
        fn call<R>(work: impl FnOnce() -> R) -> R {
            work()
        }

        let before = register::read();
        let wanted = match self {
            Self::Keep => before & !register::FLUSH,
            Self::Flush => before | register::FLUSH,
        };
        let _restore = (wanted != before).then(|| {
            register::write(wanted);
            Restore(before)
        });
        call(work)
    }
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub const FLUSH: u64 = 1 << 15 | 1 << 6;

    #[inline]
    pub fn read() -> u64 {
        let mut bits = 0u32;
        // SAFETY: it writes these four bytes and nothing else.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits.into()
    }

    #[inline]
    pub fn write(bits: u64) {
        let bits = bits as u32;
        // SAFETY: the bits were read from the register, and only the two that flush have changed.
        // No address or length in these crates depends on a subnormal number.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub const FLUSH: u64 = 1 << 24;

    #[inline]
    pub fn read() -> u64 {
        let bits;
        // SAFETY: any program may read the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub fn write(bits: u64) {
        // SAFETY: the bits were read from the register, and only the one that flushes has changed.
        // No address or length in these crates depends on a subnormal number.
        unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub const FLUSH: u64 = 0;

    pub fn read() -> u64 {
        0
    }

    pub fn write(_: u64) {}
}
