//! SavedModels from both generations of TensorFlow.

use graphpass::Dim;
use ndtensor::DType;
use tensorill_tensorflow::{Checkpoint, Reader, SavedModel};

use crate::{assert_mentions, data, scratch_data};

#[test]
fn a_module_has_a_signature_and_restores_its_variable() {
    for path in ["module", "module/saved_model.pb"] {
        assert!(SavedModel::is_at(data(path)));
        let model = SavedModel::open(data(path)).unwrap();
        let [signature] = model.signatures() else { panic!("{:?}", model.signatures()) };
        let input = &signature.inputs[0];
        assert_eq!(
            (&*signature.name, &*input.key, &*input.tensor),
            ("serving_default", "x", "serving_default_x:0")
        );
        assert_eq!(input.data_type, DType::F32.into());
        assert_eq!(input.shape, Some(vec![Dim::Unknown, Dim::Known(2)]));

        let (restore, graph) = (model.restore().unwrap(), model.graph_def().graph());
        assert!(
            graph.find(&restore.op).is_some() && graph.find(model.init_op().unwrap()).is_some()
        );
        let checkpoint = Checkpoint::open(&restore.checkpoint.path).unwrap();
        let weights = checkpoint.tensor("w/.ATTRIBUTES/VARIABLE_VALUE").unwrap();
        assert_eq!(weights.as_slice::<f32>().unwrap(), [1.0, 2.0, 3.0, 4.0]);
    }
}

#[test]
fn a_text_model_has_an_asset_a_main_op_and_a_sparse_input() {
    let model = SavedModel::open(data("text")).unwrap();
    assert_eq!((model.tags(), model.init_op()), (&["serve".to_owned()][..], Some("set_up")));
    assert!(model.restore().is_none());
    assert_eq!(model.assets()[0].tensor, "vocabulary:0");
    assert_eq!(std::fs::read_to_string(&model.assets()[0].path).unwrap(), "cat\ndog\n");
    let keys = model.signature("values").unwrap().inputs.iter().map(|input| &input.key);
    assert!(keys.eq(["x/dense_shape", "x/indices", "x/values"]));
}

#[test]
fn tags_pick_a_graph_as_a_set() {
    let model = Reader::new().tags(["gpu", "train"]).saved_model(data("text")).unwrap();
    assert!(model.graph_def().graph().find("train").is_some());
    let error = Reader::new().tags(["gpu"]).saved_model(data("text")).unwrap_err();
    assert_mentions(error, &[r#"no graph tagged ["gpu"]"#, r#"["serve"]"#]);
}

#[test]
fn an_asset_may_not_lie_outside_the_folder() {
    let scratch = scratch_data();
    let file = scratch.path().join("text/saved_model.pbtxt");
    let text = std::fs::read_to_string(&file).unwrap();
    let outside = scratch.path().join("partitioned.index");
    let mut names = vec!["../../partitioned.index".into(), outside.display().to_string()];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, scratch.path().join("text/assets/link")).unwrap();
        names.push("link".into());
    }
    for name in names {
        // The name is a field of a serialised message, so it follows its length.
        let field = format!("\\{:03o}{}", name.len(), name.escape_default());
        std::fs::write(&file, text.replace(r"\twords.txt", &field)).unwrap();
        assert_mentions(
            SavedModel::open(&file).unwrap_err(),
            &[&name, "outside the model's folder"],
        );
    }
}

#[test]
fn a_folder_without_a_model_is_refused() {
    assert_mentions(SavedModel::open(data("")).unwrap_err(), &["holds no saved_model.pb"]);
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_folder_is_followed_only_to_a_cache_s_blobs() {
    use std::fs;

    let files =
        ["saved_model.pb", "variables/variables.index", "variables/variables.data-00000-of-00001"];
    for (file, store) in files.into_iter().flat_map(|file| [(file, "blobs"), (file, "private")]) {
        let scratch = scratch_data();
        let (folder, target) =
            (scratch.path().join("snapshots/main"), scratch.path().join(store).join("1"));
        [&folder, &target].iter().for_each(|path| fs::create_dir(path.parent().unwrap()).unwrap());
        fs::rename(scratch.path().join("module"), &folder).unwrap();
        fs::rename(folder.join(file), &target).unwrap();
        std::os::unix::fs::symlink(&target, folder.join(file)).unwrap();

        let checkpoint = SavedModel::open(&folder).and_then(|model| {
            tensorill_tensorflow::Checkpoint::open(&model.restore().unwrap().checkpoint.path)
        });
        match store {
            "blobs" => assert!(checkpoint.unwrap().names().next().is_some()),
            _ => assert_mentions(checkpoint.unwrap_err(), &[file, "outside its folder"]),
        }
    }
}
