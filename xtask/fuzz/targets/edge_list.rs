//! Edge lists, as text or as an array, under each kind of option.

#![no_main]

use graphprop::read::ReadOptions;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let plain = || ReadOptions::new().max_edges(1 << 16);
    for options in [
        plain(),
        plain().relabel(true).header(false),
        plain().node_count(100).columns("source", "target"),
    ] {
        _ = options.read(bytes);
    }
});
