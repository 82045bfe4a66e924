//! Files that are cut short or have a byte changed give an error or a result, and never a panic.

use tensorill_tensorflow::{Checkpoint, GraphDef, Reader, SavedModel};

use crate::{data, scratch_data};

/// About `count` damaged copies, spread over the whole file.
fn damaged(bytes: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    (0..bytes.len()).step_by(bytes.len().div_ceil(count / 2)).flat_map(|at| {
        let mut changed = bytes.to_vec();
        changed[at] ^= 1 << (at % 8);
        [changed, bytes[..at].to_vec()]
    })
}

#[test]
fn a_file_of_another_kind_is_called_by_its_name() {
    let files: [(&[u8], &str); 3] = [
        (b"PK\x03\x04\x14\0", ".keras"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
    ];
    for (bytes, kind) in files {
        crate::assert_mentions(GraphDef::from_bytes(bytes).unwrap_err(), &[kind]);
    }
}

#[test]
fn a_damaged_graph_is_refused_or_can_be_used() {
    let bytes = SavedModel::open(data("module")).unwrap().graph_def().to_bytes().unwrap();
    let mut refused = 0;
    for bytes in damaged(&bytes, 1000) {
        match Reader::new().max_expansion(1 << 20).graph_def_from_bytes(bytes) {
            Ok(file) => drop(file.to_bytes().and_then(GraphDef::from_bytes)),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 500, "only {refused} were refused");
}

#[test]
fn a_damaged_index_never_gives_other_values() {
    let scratch = scratch_data();
    let everything = || {
        let checkpoint = Checkpoint::open(scratch.path().join("partitioned"))?;
        checkpoint.names().map(|name| checkpoint.tensor(name)).collect::<Result<Vec<_>, _>>()
    };
    let (index, expected) = (scratch.path().join("partitioned.index"), everything().unwrap());
    for bytes in damaged(&std::fs::read(&index).unwrap(), 1000) {
        std::fs::write(&index, bytes).unwrap();
        assert!(everything().is_err() || everything().unwrap() == expected);
    }
}
