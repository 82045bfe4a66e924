//! Tensors over mapped files, at addresses that suit their elements and at those that do not.

use std::io::Write;

use ndtensor::{DType, MappedFile, Result, Tensor};

/// Past the 2 MiB that are copied at a time, and no multiple of them.
const SHAPE: [usize; 2] = [600, 1000];

/// Calls `check` with a mapped tensor and its twin on the heap, for each alignment.
fn for_each_offset(check: impl Fn(&MappedFile, Tensor, &Tensor) -> Result<()>) -> Result<()> {
    let twin = Tensor::from_vec(&SHAPE, (0..600_000).collect::<Vec<i32>>())?;
    let bytes = twin.as_bytes()?;
    for offset in [0, 4, 1, 6] {
        let (mut file, contents) =
            (tempfile::NamedTempFile::new()?, [&[0; 8][..offset], bytes].concat());
        file.write_all(&contents)?;
        let map = MappedFile::open(file.path())?;
        check(&map, map.tensor(DType::I32, &SHAPE, offset..contents.len())?, &twin)?;
        assert!(std::fs::read(file.path())? == contents, "the file was written to");
    }
    Ok(())
}

#[test]
fn bytes_are_read_in_place_and_so_are_aligned_elements() -> Result<()> {
    for_each_offset(|map, tensor, twin| {
        let start = map.range_of(tensor.as_bytes()?).unwrap().start;
        let elements = tensor.as_slice::<i32>()?;
        assert!(elements.as_ptr().is_aligned() && elements == twin.as_slice::<i32>()?);
        let is_in_file = map.as_ref().as_ptr_range().contains(&elements.as_ptr().cast());
        assert_eq!(is_in_file, start % 4 == 0);
        Ok(())
    })
}

#[test]
fn rows_outlive_their_tensor() -> Result<()> {
    for_each_offset(|_, tensor, twin| {
        let rows = tensor.rows(523..526)?;
        drop(tensor);
        assert_eq!(rows, twin.rows(523..526)?);
        Ok(())
    })
}

#[test]
fn a_write_reaches_neither_the_file_nor_a_clone() -> Result<()> {
    for_each_offset(|_, mut tensor, twin| {
        let mut clone = tensor.clone();
        clone.as_mut_slice::<i32>()?[1] = -1;
        assert!(tensor.as_bytes()? == twin.as_bytes()?);
        tensor.as_bytes_mut()?[..4].fill(0xff);
        assert_eq!(clone.as_slice::<i32>()?[..3], [0, -1, 2]);
        assert_eq!(tensor.as_bytes()?[..4], [0xff; 4]);
        assert_eq!(tensor.into_vec::<i32>()?[..3], [-1, 1, 2]);
        Ok(())
    })
}

#[test]
fn an_export_keeps_its_elements_alive() -> Result<()> {
    for_each_offset(|_, tensor, twin| {
        let (legacy, versioned) = (tensor.clone().into_dlpack_legacy()?, tensor.into_dlpack()?);
        for mut imported in [Tensor::from_dlpack(legacy)?, Tensor::from_dlpack(versioned)?] {
            assert!(imported.as_slice::<i32>()? == twin.as_slice::<i32>()?);
            imported.as_mut_slice::<i32>()?[0] = -1;
        }
        Ok(())
    })
}

#[test]
fn released_pages_stay_readable() -> Result<()> {
    for_each_offset(|map, tensor, twin| {
        for _ in 0..2 {
            [&tensor, twin].into_iter().for_each(Tensor::release_pages);
            map.release(1..usize::MAX);
            assert!(tensor.as_slice::<i32>()?.iter().copied().eq(0..600_000));
            assert!(tensor.as_bytes()? == twin.as_bytes()?);
        }
        Ok(())
    })
}

#[test]
fn threads_may_race_to_the_first_read() -> Result<()> {
    for_each_offset(|_, tensor, _| {
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert_eq!(tensor.as_slice::<i32>().unwrap()[599_999], 599_999));
            }
        });
        Ok(())
    })
}

#[test]
fn a_range_must_exist_and_fill_the_shape() -> Result<()> {
    for_each_offset(|map, _, _| {
        let len = map.as_ref().len();
        assert!(map.tensor(DType::U8, &[len], 1..len + 1).is_err());
        assert!(map.tensor(DType::I32, &SHAPE, 0..20_000).is_err());
        assert!(map.tensor(DType::String, &[1000], 0..24_000).is_err());
        Ok(())
    })
}
