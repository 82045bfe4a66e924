//! Converts a safetensors checkpoint, sharded or not, to one file in f16 with the same metadata.
//!
//! `cargo run --example to_f16 --features safetensors -- model.safetensors.index.json half.safetensors`
//!
//! With no arguments it converts a small checkpoint of its own.

use std::error::Error;
use std::path::{Path, PathBuf};

use ndtensor::safetensors::{self, Contents};
use ndtensor::{DType, Tensor, dispatch};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn convert(source: &Path, target: &Path) -> Result<()> {
    let archive = safetensors::open(source)?;
    let mut halved = Contents { metadata: archive.metadata().clone(), ..Contents::default() };
    // Only one tensor is in memory at its full width.
    for entry in archive.entries() {
        let (name, wide) = (entry.name(), entry.load()?);
        let narrow = if wide.dtype().is_float() { wide.cast(DType::F16)? } else { wide.clone() };
        if count_infinite(&narrow)? > count_infinite(&wide)? {
            return Err(format!("{name} has values that are too large for f16").into());
        }
        println!("{name}: {} {:?} -> {}", wide.dtype(), wide.shape(), narrow.dtype());
        halved.tensors.push((name.to_owned(), narrow));
    }
    Ok(halved.save(target)?)
}

fn count_infinite(tensor: &Tensor) -> Result<usize> {
    Ok(dispatch!(tensor.dtype(),
        T in float => tensor.as_slice::<T>()?.iter().filter(|value| value.is_infinite()).count(),
        _ => 0,
    ))
}

fn main() -> Result<()> {
    match &Vec::from_iter(std::env::args_os().skip(1).map(PathBuf::from))[..] {
        [source, target] => convert(source, target),
        [] => demonstrate(),
        _ => Err("give a checkpoint and the file to write".into()),
    }
}

fn demonstrate() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [source, target] = ["full", "half"].map(|name| folder.path().join(name));
    let tensors = vec![
        ("weight".into(), [[0.1f32, 0.2], [0.3, 0.4]].into()),
        ("position_ids".into(), (0..4i64).collect()),
    ];
    Contents { tensors, metadata: [("format".into(), "pt".into())].into() }.save(&source)?;
    convert(&source, &target)?;

    let written = safetensors::open(&target)?;
    assert_eq!(written.load("weight")?.dtype(), DType::F16);
    assert_eq!(written.metadata()["format"], "pt");
    Ok(())
}
