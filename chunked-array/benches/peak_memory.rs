//! Collects 1 GB and coalesces it, with chunks of several sizes, and fails if the peak of resident
//! memory reaches 1.15 GB. Needs Linux.

use std::error::Error;

use chunked_array::ChunkedArray;

const LEN: u32 = 250_000_000;
const LIMIT_GB: f64 = 1.15;

fn peak_gb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e9)
}

fn main() -> Result<(), Box<dyn Error>> {
    // One process runs them all, since an allocator that has freed large blocks is the harder case.
    for chunk_size in [1 << 20, 100, 10_000, 1] {
        let mut array = ChunkedArray::new(chunk_size)?;
        array.extend(0..LEN);
        assert!(array.into_vec()?.into_iter().eq(0..LEN));

        let peak = peak_gb().ok_or("cannot read the peak of resident memory")?;
        println!("chunks of {chunk_size}: peak so far {peak:.3} GB");
        assert!(peak < LIMIT_GB);
    }
    Ok(())
}
