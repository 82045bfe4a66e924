//! TensorFlow Lite files: read and run.

#![no_main]

use session::tflite::{LoadOptions, Model};
use tensorill_fuzz::{MAX_BYTES, run_on_zeros};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = LoadOptions::new().max_expansion(MAX_BYTES);
    if let Ok(file) = Model::from_bytes_with(bytes.to_vec(), &options) {
        run_on_zeros(file.into());
    }
});
