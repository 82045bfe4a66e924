//! GraphDefs, binary and text: read, written and run.

#![no_main]

use session::{Format, Model};
use tensorill_fuzz::{MAX_BYTES, run_on_zeros};
use tensorill_tensorflow::Reader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(file) = Reader::new().max_expansion(MAX_BYTES).graph_def_from_bytes(bytes) {
        _ = (file.to_bytes(), file.to_text());
        run_on_zeros(Model::from_graph(Format::TensorFlow, file.into_graph()));
    }
});
