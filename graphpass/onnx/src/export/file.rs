//! Encoding a model, and putting it on disk.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use buffa::Message;
use ndtensor::Draft;

use crate::{Error, Result, proto};

/// External tensors start at multiples of this, so that other runtimes can use them in place.
const ALIGNMENT: usize = 64;

/// Smaller tensors stay in the model, where shape inference can read them.
pub(super) const LARGE_TENSOR: usize = 1024;

pub(crate) fn encode(model: &proto::Model) -> Result<Vec<u8>> {
    model.try_encode_to_vec().map_err(|_| Error::PastProtobufLimit)
}

pub(crate) fn save(model: proto::Model, path: &Path) -> Result<()> {
    match encode(&model) {
        Ok(bytes) => publish(staged(path, |file| file.write_all(&bytes))?, path),
        Err(_) => save_with_external_data(model, path),
    }
}

/// Both files are written in full before either takes its name.
fn save_with_external_data(mut model: proto::Model, path: &Path) -> Result<()> {
    if Draft::is_stream(path) {
        return Err(Error::PastProtobufLimit);
    }
    let data_path = free_data_path(path);
    let location = data_path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let tensors = &mut model.graph.get_or_insert_default().initializer;
    let data = staged(&data_path, |file| move_out(tensors, &location, file))?;
    let bytes = encode(&model)?;
    let main = staged(path, |file| file.write_all(&bytes))?;
    publish(data, &data_path)?;
    publish(main, path)
}

/// Never an existing file, which the old model at `path`, or a copy of it, may still refer to.
fn free_data_path(path: &Path) -> PathBuf {
    let (mut data_path, mut number) = (path.with_added_extension("data"), 0);
    while data_path.symlink_metadata().is_ok() {
        number += 1;
        data_path = path.with_added_extension(format!("{number}.data"));
    }
    data_path
}

fn move_out(tensors: &mut [proto::Tensor], location: &str, file: &mut dyn Write) -> io::Result<()> {
    let mut offset = 0;
    for tensor in tensors {
        let Some(data) = tensor.raw_data.take_if(|data| data.len() >= LARGE_TENSOR) else {
            continue;
        };
        tensor.data_location = proto::EXTERNAL;
        tensor.external_data = vec![
            proto::Entry::new("location", location.to_owned()),
            proto::Entry::new("offset", offset.to_string()),
            proto::Entry::new("length", data.len().to_string()),
        ];
        let padded = data.len().next_multiple_of(ALIGNMENT);
        file.write_all(&data)?;
        file.write_all(&[0; ALIGNMENT][..padded - data.len()])?;
        offset += padded;
    }
    Ok(())
}

fn staged(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Draft> {
    let draft = Draft::write(path, |file| fill(file));
    draft.map_err(|error| Error::Write { path: path.to_owned(), error })
}

fn publish(draft: Draft, path: &Path) -> Result<()> {
    draft.keep().map_err(|error| Error::Write { path: path.to_owned(), error })
}

#[cfg(test)]
mod tests {
    use graphpass::{Dialect, Graph, Operator, Role};
    use ndtensor::Tensor;

    use super::*;
    use crate::{Model, OnnxDialect, export};

    #[test]
    fn external_data_of_an_older_model_is_not_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = ["old.onnx", "m.onnx"].map(|name| folder.path().join(name));
        let weights = |byte: u8| Tensor::vector(vec![byte; LARGE_TENSOR]);
        let save = |byte| {
            let (onnx, mut graph) = (OnnxDialect::new(21), Graph::new());
            let node = graph.add("w", onnx.constant(weights(byte)).unwrap(), &[]);
            graph.add_named_result("w", node.into());
            save_with_external_data(export::model(&Model::new(graph, onnx)).unwrap(), &new)
                .unwrap();
        };
        save(1);
        std::fs::rename(&new, &old).unwrap();
        save(2);
        for (path, byte) in [(old, 1), (new, 2)] {
            let graph = Model::open(path).unwrap().into_graph();
            assert_eq!(graph.constant(graph.results()[0]), Some(weights(byte)));
        }
    }

    #[test]
    fn external_data_reads_back() {
        let onnx = OnnxDialect::new(21);
        let weights = [Tensor::vector(vec![7u8; 1025]), Tensor::vector(vec![0.5f32; 300])];
        let mut graph = Graph::new();
        for (name, value) in ["a", "b"].into_iter().zip(&weights) {
            let node = graph.add(name, onnx.constant(value.clone()).unwrap(), &[]);
            graph.add_named_result(name, node.into());
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.onnx");
        save_with_external_data(export::model(&Model::new(graph, onnx)).unwrap(), &path).unwrap();

        assert!(path.metadata().unwrap().len() < 500);
        let graph = Model::open(&path).unwrap().into_graph();
        for (port, value) in graph.results().iter().zip(weights) {
            assert!(matches!(graph.op(port.node).role(), Role::Constant(read) if read == value));
        }
    }
}
