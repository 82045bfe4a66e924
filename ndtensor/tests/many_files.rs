//! In a process of its own, since the count of open files is global.
#![cfg(feature = "mmap")]

use ndtensor::{DType, MappedFile, Result};

#[test]
fn more_files_may_be_mapped_than_a_process_may_open() -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, [7; 20_000])?;
    let map = |_| MappedFile::open(&file)?.tensor(DType::U8, &[20_000], 0..20_000);
    let tensors = (0..3000).map(map).collect::<Result<Vec<_>>>()?;
    if let Ok(open) = std::fs::read_dir("/proc/self/fd") {
        assert!(open.count() < 200);
    }
    assert!(tensors[2999].as_bytes()? == [7; 20_000]);
    std::fs::write(&file, [8; 20_000])?;
    assert!(tensors[2998].as_bytes().is_err());
    Ok(())
}
