//! ONNX files: read, written and run.

#![no_main]

use session::{Format, Model};
use tensorill_fuzz::{MAX_BYTES, run_on_zeros};
use tensorill_onnx::LoadOptions;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = LoadOptions::new().max_expansion(MAX_BYTES);
    if let Ok(file) = tensorill_onnx::Model::from_bytes_with(bytes.to_vec(), &options) {
        _ = file.to_bytes();
        run_on_zeros(Model::from_graph(Format::Onnx, file.into_graph()));
    }
});
