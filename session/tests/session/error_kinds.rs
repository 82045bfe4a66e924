//! Each error says whose fault it is, and keeps what caused it.

use std::error::Error as _;
use std::time::Duration;
use std::{fs, io};

use session::build::GraphBuilder;
use session::{
    Cancellation, DType, Error, ErrorKind, Format, Limits, LoadOptions, Model, Request, Result,
    RunOptions, Session,
};

use crate::case;

#[track_caller]
fn kind<T>(result: Result<T>) -> ErrorKind {
    result.err().expect("it should fail").kind()
}

fn io_kind(error: &Error) -> Option<io::ErrorKind> {
    error.source()?.downcast_ref().map(io::Error::kind)
}

#[test]
fn an_op_that_fails_is_the_requests_fault_only_if_a_feed_reaches_it() -> Result<()> {
    let g = GraphBuilder::new();
    let id = g.placeholder("id", DType::I32, &[]);
    let look_up = |id| g.op("GatherV2").input([1f32, 2.0]).input(id).input(0).output();
    let _ = look_up(id).named("fed");
    let _ = (look_up(g.constant(7)) * id.cast(DType::F32)).named("fixed");
    let _ = g.variable("unset", 1).assign_add(id).named("counted");
    let _ = g.op("Fill").input(id.reshape([1])).input(0).output().named("large");
    let _ = g.op("Mystery").input(id).custom([DType::I32]).output().named("unknown");

    for optimize in [true, false] {
        let builder = Session::builder().optimize(optimize).limits(Limits::new().tensor_bytes(100));
        let session = builder.build(g.model()?)?;
        let run = |fetch| kind(session.run([("id", 70)], &[fetch]));
        assert_eq!(run("fed"), ErrorKind::InvalidRequest);
        assert_eq!(run("absent"), ErrorKind::InvalidRequest);
        assert_eq!(run("fixed"), ErrorKind::InvalidModel);
        assert_eq!(run("counted"), ErrorKind::InvalidModel);
        assert_eq!(run("large"), ErrorKind::Limit);
        assert_eq!(run("unknown"), ErrorKind::Unsupported);
        assert_eq!(kind(session.run([("id", "text")], &["fed"])), ErrorKind::InvalidRequest);

        let (prepared, stop) =
            (session.prepare(&Request::new().feed("id").fetch("fed"))?, Cancellation::new());
        stop.cancel();
        let run = |options| kind(prepared.call_with([("id", 0)], &options));
        assert_eq!(run(RunOptions::new().cancellation(&stop)), ErrorKind::Cancelled);
        assert_eq!(run(RunOptions::new().timeout(Duration::ZERO)), ErrorKind::TimedOut);
    }

    let builder = Session::builder()
        .op("Mystery", |_, _| Err(io::Error::from(io::ErrorKind::Deadlock).into()));
    let error = builder.build(g.model()?)?.run([("id", 0)], &["unknown"]).unwrap_err();
    assert_eq!(
        (error.kind(), io_kind(&error)),
        (ErrorKind::CustomOp, Some(io::ErrorKind::Deadlock))
    );
    Ok(())
}

#[test]
fn a_missing_file_is_told_from_a_damaged_one() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["model.onnx", "model.pb"] {
        let path = folder.path().join(name);
        let error = Model::open(&path).unwrap_err();
        assert_eq!((error.kind(), io_kind(&error)), (ErrorKind::Io, Some(io::ErrorKind::NotFound)));
        fs::write(&path, "no model").unwrap();
        assert_eq!(kind(Model::open(&path)), ErrorKind::InvalidModel);
    }
}

#[test]
fn a_truncated_checkpoint_is_the_models_fault() {
    let (source, folder) =
        (case("tf/savedmodel/module-linear/model"), tempfile::tempdir().unwrap());
    fs::create_dir(folder.path().join("variables")).unwrap();
    for name in ["saved_model.pb", "variables/variables.index"] {
        fs::copy(source.join(name), folder.path().join(name)).unwrap();
    }
    fs::write(folder.path().join("variables/variables.data-00000-of-00001"), [0; 3]).unwrap();
    let error = Session::load(&folder).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidModel);
    assert!(error.source().unwrap().is::<session::tensorflow::Error>());
}

#[test]
fn a_limit_that_loading_reaches_is_a_limit_in_each_format() {
    let shallow = || Session::builder().limits(Limits::new().nesting(0));
    assert_eq!(kind(shallow().load(case("onnx/graph-nested-bodies/model.onnx"))), ErrorKind::Limit);
    assert_eq!(kind(shallow().load(case("tf/savedmodel/keras-mlp/model"))), ErrorKind::Limit);

    let filled = r#"node { name: "c" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
        attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 999 } } } } } }"#;
    let small = LoadOptions::new().limits(Limits::new().tensor_bytes(100));
    assert_eq!(kind(Model::from_shared(Format::TensorFlow, filled, &small)), ErrorKind::Limit);
}
