//! Models from memory, from folders of versions, and what their files say.

use std::fs;

use session::build::GraphBuilder;
use session::ndtensor::npz;
use session::{DType, Format, LoadOptions, Model, Result, Session, Tensor};

use crate::case;

#[test]
fn external_data_comes_from_memory() -> Result<()> {
    let folder = case("onnx/graph-external-weights");
    let (bytes, on_disk) =
        (fs::read(folder.join("model.onnx")).unwrap(), Model::open(folder.join("model.onnx"))?);
    assert!(Model::from_bytes(Format::Onnx, &*bytes).is_err());

    let options = on_disk.files([]).iter().fold(LoadOptions::new(), |options, file| {
        options.external_data(file.file_name().unwrap().to_str().unwrap(), fs::read(file).unwrap())
    });
    let session = Session::new(Model::from_shared(Format::Onnx, bytes, &options)?)?;
    let outputs = session.call(npz::load(folder.join("inputs.npz"))?)?;
    for (name, expected) in npz::load(folder.join("expected.npz"))? {
        assert!(outputs[&name].is_close(&expected, 1e-4, 1e-5));
    }
    Ok(())
}

#[test]
fn weights_stay_in_shared_bytes_whatever_their_alignment() -> Result<()> {
    let g = GraphBuilder::new();
    let weights = Tensor::from_iter((0..10_000u16).map(f32::from)).into_shape(&[100, 100])?;
    let _ = g
        .placeholder("x", DType::F32, &[1, 100])
        .matmul(g.constant(weights.clone()).named("w"))
        .named("y");
    let file = g.graph_def()?.to_bytes().unwrap();
    for shift in 0..4 {
        let bytes: &'static [u8] = &[&[0; 4][..shift], &file].concat().leak()[shift..];
        let session =
            Session::new(Model::from_shared(Format::TensorFlow, bytes, &LoadOptions::new())?)?;
        let one_hot = Tensor::from_iter((0..100).map(|at| f32::from(at == 7))).insert_axis(0)?;
        assert_eq!(session.run([("x", one_hot)], &["y"])?, [weights.rows(7..8)?]);

        let graph = session.model().graph();
        let held = graph.constant(graph.find_tensor("w").unwrap()).unwrap();
        assert!(!held.is_in_memory() || bytes.as_ptr_range().contains(&held.as_bytes()?.as_ptr()));
    }
    Ok(())
}

#[test]
fn the_highest_version_is_loaded_or_named() -> Result<()> {
    let models = tempfile::tempdir().unwrap();
    let source = case("tf/savedmodel/module-no-variables/model/saved_model.pb");
    for version in ["2", "010", "9", "latest"] {
        fs::create_dir(models.path().join(version)).unwrap();
        fs::copy(&source, models.path().join(version).join("saved_model.pb")).unwrap();
    }
    fs::write(models.path().join("99"), "a file is no version").unwrap();
    let model = Model::open(&models)?;
    let metadata = model.metadata();
    assert_eq!((metadata.version, &metadata.path), (Some(10), &Some(models.path().join("010"))));
    assert!(metadata.tags == ["serve"] && metadata.producer_version.starts_with("2."));

    fs::create_dir(models.path().join("11")).unwrap();
    let message = Model::open(&models).unwrap_err().to_string();
    assert!(message.contains("11 is not a valid"), "{message}");

    // A SavedModel is itself, whatever else its folder holds.
    fs::copy(&source, models.path().join("saved_model.pb")).unwrap();
    fs::write(models.path().join("model.onnx"), "a converted copy").unwrap();
    assert_eq!(Model::open(&models)?.metadata().version, None);
    Ok(())
}

#[test]
fn an_onnx_files_properties_are_kept() -> Result<()> {
    // Protobuf merges what is appended: field 6 is the description, and field 14 a key and a value.
    let mut bytes = fs::read(case("onnx/op-logic/model.onnx")).unwrap();
    bytes.extend(b"\x32\x04pets\x72\x0c\x0a\x05names\x12\x03cat");
    let model = Model::from_bytes(Format::Onnx, bytes)?;
    assert_eq!(
        (&*model.metadata().description, &*model.metadata().properties["names"]),
        ("pets", "cat")
    );
    Ok(())
}
