//! `.safetensors` files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for (_, tensor) in ndtensor::safetensors::read(bytes).unwrap_or_default() {
        _ = tensor.to_string();
    }
});
