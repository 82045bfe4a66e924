//! Where a model may write. The conformance cases check what it writes.

use std::fs;
use std::path::Path;

use session::ndtensor::ByteString;
use session::tensorflow::Checkpoint;
use session::{ErrorKind, Format, Model, Request, Result, Session, SessionBuilder, Tensor};

const GRAPH: &str = r#"
    node { name: "path" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
    node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
    node { name: "names" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
           attr { key: "value" value { tensor {
               dtype: DT_STRING tensor_shape { dim { size: 1 } } string_val: "x" } } } }
    node { name: "whole" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
           attr { key: "value" value { tensor {
               dtype: DT_STRING tensor_shape { dim { size: 1 } } string_val: "" } } } }
    node { name: "save" op: "SaveV2" input: ["path", "names", "whole", "x"]
           attr { key: "dtypes" value { list { type: DT_STRING } } } }
    node { name: "save_v1" op: "Save" input: ["path", "names", "x"]
           attr { key: "T" value { list { type: DT_STRING } } } }
    node { name: "merge" op: "MergeV2Checkpoints" input: ["x", "path"] }
    node { name: "restore" op: "RestoreV2" input: ["path", "names", "whole"]
           attr { key: "dtypes" value { list { type: DT_STRING } } } }"#;

fn start(builder: SessionBuilder) -> Result<Session> {
    builder.build(Model::from_bytes(Format::TensorFlow, GRAPH)?)
}

fn text(text: &str) -> Tensor {
    Tensor::scalar(ByteString::from(text))
}

fn run(session: &Session, op: &str, path: &str, x: &str) -> Result<()> {
    let request = Request::new().feed("path").feed("x").target(op);
    session.prepare(&request)?.run(&[text(path), text(x)]).map(drop)
}

fn names_in(folder: &Path) -> Vec<std::ffi::OsString> {
    let mut names: Vec<_> = folder.read_dir().unwrap().map(|at| at.unwrap().file_name()).collect();
    names.sort();
    names
}

#[test]
fn without_a_folder_the_error_says_how_to_give_one() -> Result<()> {
    let scratch = tempfile::tempdir().unwrap();
    let (session, path) = (start(Session::builder())?, scratch.path().join("model"));
    for op in ["save", "save_v1", "merge"] {
        let error = run(&session, op, path.to_str().unwrap(), "").unwrap_err();
        assert!(error.to_string().contains("write_folder"), "{error}");
        assert_eq!(error.kind(), ErrorKind::InvalidRequest);
    }
    assert!(names_in(scratch.path()).is_empty());
    Ok(())
}

#[test]
fn a_restore_sees_the_latest_save() -> Result<()> {
    let scratch = tempfile::tempdir().unwrap();
    let session = start(Session::builder().write_folder(scratch.path()))?;
    let absolute = scratch.path().join("a/b/model");
    for (op, path) in [("save", absolute.to_str().unwrap()), ("save_v1", "old")] {
        for value in ["one", "two", "six"] {
            run(&session, op, path, value)?;
            assert_eq!(session.run([("path", text(path))], &["restore"])?, [text(value)]);
        }
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn nothing_outside_the_folder_changes() -> Result<()> {
    use std::os::unix::fs::symlink;

    let scratch = tempfile::tempdir().unwrap();
    let [inside, outside] = ["inside", "outside"].map(|name| scratch.path().join(name));
    let session = start(Session::builder().write_folder(&inside))?;
    fs::create_dir(&outside).unwrap();
    let kept = outside.join("kept");
    Checkpoint::write(&kept, &[("x".into(), text("old"))]).unwrap();
    let before = names_in(&outside);
    symlink(&outside, inside.join("door")).unwrap();
    symlink(outside.join("new"), inside.join("dangling")).unwrap();
    for name in ["link", "link.index", "data.data-00000-of-00001"] {
        symlink(outside.join("kept.index"), inside.join(name)).unwrap();
    }

    let ways_out = ["../outside/kept", "new/../../outside/kept", "door/kept", "door/new/kept"];
    let others = ["dangling/kept", "link", "", ".", "..", "/", kept.to_str().unwrap()];
    for path in ways_out.into_iter().chain(others) {
        assert!(run(&session, "save", path, "new").is_err(), "{path}");
        assert!(run(&session, "save_v1", path, "new").is_err(), "{path}");
        assert!(run(&session, "merge", "merged", path).is_err(), "{path}");
        assert!(session.run([("path", text(path))], &["restore"]).is_err(), "{path}");
    }
    run(&session, "save", "data", "new")?;
    assert_eq!(names_in(scratch.path()), ["inside", "outside"]);
    assert_eq!(names_in(&outside), before);
    assert_eq!(Checkpoint::open(&kept).unwrap().tensor("x").unwrap(), text("old"));
    Ok(())
}

#[test]
fn a_saved_models_own_function_writes_its_checkpoint_again() -> Result<()> {
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/../graphpass/tensorflow/tests/data/module");
    let scratch = tempfile::tempdir().unwrap();
    let session = Session::builder().write_folder(scratch.path()).load(model)?;
    session.run([("saver_filename", text("again"))], &["StatefulPartitionedCall_1:0"])?;
    assert_eq!(names_in(scratch.path()), ["again.data-00000-of-00001", "again.index"]);
    let [old, new] = [Path::new(model).join("variables/variables"), scratch.path().join("again")]
        .map(|prefix| Checkpoint::open(prefix).unwrap());
    assert!(old.names().eq(new.names()));
    for name in old.names().filter(|name| name.ends_with("VARIABLE_VALUE")) {
        assert_eq!(new.tensor(name).unwrap(), old.tensor(name).unwrap());
    }
    Ok(())
}
