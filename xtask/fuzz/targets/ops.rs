//! Short chains of random ops of either format, with hostile operands and attributes.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = tensorill_fuzz::run_random_ops(bytes);
});
