//! What `torch.save` writes. The input also serves as a bare pickle, which no checksum then guards.

#![no_main]

use std::io::{Cursor, Write};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = ndtensor::torch::read(Cursor::new(bytes));
    let mut file = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, contents) in [("m/data.pkl", bytes), ("m/data/0", &[0; 64])] {
        file.start_file(name, stored).unwrap();
        file.write_all(contents).unwrap();
    }
    let _ = ndtensor::torch::read(file.finish().unwrap());
});
