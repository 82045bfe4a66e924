//! `.npy` and `.npz` files. What is read must be read the same after writing it.

#![no_main]

use std::io::Cursor;

use ndtensor::{npy, npz};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = npz::ReadOptions::new().max_expansion(tensorill_fuzz::MAX_BYTES as u64);
    let archive = options.read(Cursor::new(bytes)).unwrap_or_default();
    for tensor in archive.into_iter().map(|(_, tensor)| tensor).chain(npy::read(bytes)) {
        let mut file = Vec::new();
        if npy::write(&mut file, &tensor).is_ok() {
            assert!(npy::read(&file[..]).unwrap().is_close(&tensor, 0.0, 0.0));
        }
    }
});
