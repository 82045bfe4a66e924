//! Tensors that are read on demand, and what they do when their file changes.

use std::fs;
use std::path::Path;

use ndtensor::{DType, MappedFile, Result, Tensor};

/// No whole number of pages.
const SHAPE: [usize; 2] = [60, 1001];

/// Calls `check` with a file, a tensor that is mapped from it at an odd address, and its twin.
fn with_mapped(check: impl Fn(&Path, Tensor, &Tensor) -> Result<()>) -> Result<()> {
    let twin = Tensor::from_vec(&SHAPE, (0..60_060).collect::<Vec<i32>>())?;
    let (folder, contents) = (tempfile::tempdir()?, [&[0], twin.as_bytes()?].concat());
    let path = folder.path().join("weights");
    fs::write(&path, &contents)?;
    check(&path, MappedFile::open(&path)?.tensor(DType::I32, &SHAPE, 1..contents.len())?, &twin)
}

fn assert_changed<T>(result: Result<T>) {
    let message = result.err().expect("the change went unnoticed").to_string();
    assert!(message.ends_with("weights has changed since it was opened"), "{message}");
}

#[test]
fn elements_are_read_once_they_are_asked_for() -> Result<()> {
    with_mapped(|_, tensor, twin| {
        let mut part = [0; 10];
        tensor.copy_bytes_to(4093, &mut part)?;
        assert_eq!(part, twin.as_bytes()?[4093..4103]);
        for range in [4090..4100, 0..0, 240_000..240_240, 3000..20_000, 240_240..240_240] {
            assert_eq!(tensor.as_bytes_in(range.clone())?, &twin.as_bytes()?[range]);
        }
        assert_eq!(tensor.rows(7..9)?, twin.rows(7..9)?);
        assert_eq!(tensor.rows(7..59)?.rows(1..30)?, twin.rows(8..37)?);
        assert!(!tensor.is_in_memory() && tensor.shares_data(&tensor.clone()));

        let elements = tensor.as_slice::<i32>()?;
        assert!(elements.as_ptr().is_aligned() && elements == twin.as_slice::<i32>()?);
        assert!(tensor.is_in_memory() && tensor.rows(0..60)?.shares_data(&tensor));
        Ok(())
    })
}

#[test]
fn a_rewritten_file_gives_old_elements_or_an_error() -> Result<()> {
    let rewrites: [fn(&Path) -> std::io::Result<()>; 3] = [
        |path| fs::write(path, vec![1; 240_241]),
        |path| fs::write(path, ""),
        // As `cp -p` does between files of one size and date.
        |path| {
            let modified = path.metadata()?.modified()?;
            fs::write(path, vec![1; 240_241])?;
            fs::File::options().write(true).open(path)?.set_modified(modified)
        },
    ];
    rewrites[..if cfg!(unix) { 3 } else { 2 }].iter().try_for_each(|rewrite| {
        with_mapped(|path, tensor, twin| {
            let early = tensor.as_bytes_in(100..200)?;
            rewrite(path)?;
            assert_eq!(early, &twin.as_bytes()?[100..200]);
            assert_eq!(tensor.as_bytes_in(100..200)?, early);
            assert_changed(tensor.as_slice::<i32>());
            assert_changed(tensor.as_bytes_in(100_000..100_001));
            assert_changed(tensor.copy_bytes_to(100_000, &mut [0]));
            assert_changed(tensor.rows(50..51));
            assert_changed(tensor.clone().as_mut_slice::<i32>());
            assert_changed(tensor.clone().into_dlpack());
            assert!(tensor != tensor.clone() && tensor.to_string().contains("has changed"));
            Ok(())
        })
    })
}

#[cfg(unix)]
#[test]
fn a_file_may_be_renamed_linked_replaced_or_protected() -> Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let changes: [fn(&Path) -> std::io::Result<()>; 5] = [
        |path| fs::rename(path, path.with_extension("old")),
        |path| fs::hard_link(path, path.with_extension("link")),
        |path| fs::remove_file(path),
        |path| fs::set_permissions(path, fs::Permissions::from_mode(0o400)),
        |path| {
            fs::write(path.with_extension("new"), "")?;
            fs::rename(path.with_extension("new"), path)
        },
    ];
    changes.iter().try_for_each(|change| {
        with_mapped(|path, tensor, twin| {
            change(path)?;
            assert!(tensor == *twin);
            Ok(())
        })
    })
}

#[test]
fn a_write_reaches_neither_the_file_nor_a_clone() -> Result<()> {
    with_mapped(|path, tensor, twin| {
        let mut clone = tensor.clone();
        clone.as_mut_slice::<i32>()?[1] = -1;
        assert_eq!(clone.as_slice::<i32>()?[..3], [0, -1, 2]);
        assert!(tensor == *twin && fs::read(path)?[1..] == *twin.as_bytes()?);

        let mut rows = tensor.rows(1..60)?;
        drop(tensor);
        rows.as_mut_slice::<i32>()?[0] = -1;
        assert_eq!(rows.into_vec::<i32>()?[..2], [-1, 1002]);
        Ok(())
    })
}

#[test]
fn an_export_keeps_its_elements_alive() -> Result<()> {
    with_mapped(|_, tensor, twin| {
        let (legacy, versioned) = (tensor.clone().into_dlpack_legacy()?, tensor.into_dlpack()?);
        for mut imported in [Tensor::from_dlpack(legacy)?, Tensor::from_dlpack(versioned)?] {
            assert!(imported == *twin);
            imported.as_mut_slice::<i32>()?[0] = -1;
        }
        Ok(())
    })
}

#[test]
fn threads_may_race_to_the_first_read() -> Result<()> {
    with_mapped(|_, tensor, twin| {
        let (tensor, expected) = (&tensor, twin.as_bytes()?);
        std::thread::scope(|scope| {
            for range in [0..240_240, 5000..90_000, 80_000..240_240, 0..240_240] {
                scope.spawn(move || {
                    assert!(*tensor.as_bytes_in(range.clone()).unwrap() == expected[range]);
                });
            }
        });
        Ok(())
    })
}

#[test]
fn a_range_must_exist_and_fill_the_shape() -> Result<()> {
    with_mapped(|path, tensor, _| {
        let file = MappedFile::open(path)?;
        assert!(file.tensor(DType::U8, &[file.len()], 1..file.len() + 1).is_err());
        assert!(file.tensor(DType::I32, &SHAPE, 0..20_000).is_err());
        assert!(file.tensor(DType::String, &[1000], 0..24_000).is_err());
        assert!(tensor.as_bytes_in(0..240_241).is_err());
        assert!(tensor.copy_bytes_to(usize::MAX, &mut [0; 2]).is_err());
        Ok(())
    })
}
