//! Matrix Market files.

#![no_main]

use graphprop::read::ReadOptions;
use libfuzzer_sys::Corpus;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| -> Corpus {
    // Without its banner, a file is an edge list, which has its own target.
    if !bytes.starts_with(b"%%MatrixMarket") {
        return Corpus::Reject;
    }
    let plain = || ReadOptions::new().max_edges(1 << 16);
    for options in [plain(), plain().node_count(100)] {
        _ = options.read(bytes);
    }
    Corpus::Keep
});
