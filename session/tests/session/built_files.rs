//! SavedModels and checkpoints of a built graph.

use std::fs;
use std::path::Path;

use session::build::{GraphBuilder, Output, SavedModelBuilder};
use session::ndtensor::npz;
use session::{DType, Result, Session, Tensor};

use crate::building::data;

const FILES: [&str; 5] = [
    "model/saved_model.pb",
    "model/variables/variables.index",
    "model/variables/variables.data-00000-of-00001",
    "checkpoint.index",
    "checkpoint.data-00000-of-00001",
];

/// A model whose variables have left their initial values, one of which no signature needs.
fn fitted(g: &GraphBuilder) -> Result<(Session, SavedModelBuilder<'_>)> {
    let x = g.placeholder("x", DType::F32, &[-1, 2]);
    let weights = g.scope("dense", || g.variable("weights", g.glorot_uniform(&[2, 2])));
    let names = g.variable("names", ["no", "yes"]);
    let logits = x.dropout(g.placeholder_with_default("rate", 0f32)).matmul(weights);
    let [logits] = g.cond(x.sum().greater(0), || [logits + weights.sum()], || [logits]);
    let outputs = [("logits", logits), ("name", names.gather(logits.argmax(1), 0))];
    let (total, _) = (weights.sum(), g.global_step());

    let (init, session) = (g.initializer(), g.session()?);
    init.run(&session)?;
    session.set_variable("dense/weights", [[0.5f32, -1.0], [2.0, 0.25]])?;
    session.set_variable("global_step", 7i64)?;
    let model = g.saved_model(&session).signature("serving_default", &[("features", x)], &outputs);
    Ok((session, model.signature("total", &[], &[("total", total)])))
}

fn write_files(folder: &Path) -> Result<Session> {
    let g = GraphBuilder::new();
    let (session, model) = fitted(&g)?;
    model.save(folder.join("model"))?;
    session.save_checkpoint(folder.join("checkpoint"))?;
    Ok(session)
}

/// `xtask/scripts/run_built_graph.py` has TensorFlow load the files, to make `restored.npz`.
#[test]
fn tensorflow_loaded_these_files_and_gave_our_results() -> Result<()> {
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        write_files(&data(""))?;
    }
    let folder = tempfile::tempdir().unwrap();
    let session = write_files(folder.path())?;
    for file in FILES {
        let is_same = fs::read(folder.path().join(file)).unwrap() == fs::read(data(file)).unwrap();
        assert!(
            is_same,
            "{file} has changed: test with UPDATE_EXPECT=1, then run run_built_graph.py"
        );
    }
    let loaded = Session::load(folder.path().join("model"))?;
    assert_eq!(loaded.model().variables().len(), 2);
    let outputs = loaded.call([("features", [[1f32, 2.0], [0.5, -2.0]])])?;
    let restored = npz::load(data("restored.npz")).unwrap();
    assert_eq!(restored.len(), 6);
    for (name, wanted) in restored {
        let found = match &*name {
            "logits" | "name" => outputs[&*name].clone(),
            "total" => loaded.call_signature("total", &[])?["total"].clone(),
            variable => session.variable(variable)?,
        };
        assert_eq!(found, wanted, "{name}");
    }
    Ok(())
}

#[test]
fn a_model_replaces_a_model_and_nothing_else() -> Result<()> {
    let (g, parent) = (GraphBuilder::new(), tempfile::tempdir().unwrap());
    let ((session, model), folder) = (fitted(&g)?, parent.path().join("model"));
    let total =
        || Session::load(&folder)?.call_signature("total", &[]).map(|all| all["total"].clone());
    model.save(&folder)?;
    session.set_variable("dense/weights", [[1f32; 2]; 2])?;
    model.save(&folder)?;
    assert_eq!(total()?, 4f32.into());

    fs::write(folder.join("notes.txt"), "mine").unwrap();
    session.set_variable("dense/weights", [[2f32; 2]; 2])?;
    assert!(model.save(&folder).unwrap_err().to_string().contains("notes.txt"));
    assert_eq!(total()?, 4f32.into());
    assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 1);
    Ok(())
}

#[test]
fn a_model_fills_its_table_on_loading() -> Result<()> {
    let (g, folder) = (GraphBuilder::new(), tempfile::tempdir().unwrap());
    let table =
        g.op("HashTableV2").attr("key_dtype", DType::String).attr("value_dtype", DType::I64);
    let (table, word) = (table.output(), g.placeholder("word", DType::String, &[]));
    let fill =
        g.op("LookupTableImportV2").input(table).input(["a", "b"]).input([3i64, 4]).operation();
    let id = g.op("LookupTableFindV2").input(table).input(word).input(-1i64).output();
    let model = g.saved_model(&g.session()?).signature("find", &[("word", word)], &[("id", id)]);
    model.on_load(fill).save(folder.path())?;
    assert_eq!(Session::load(folder.path())?.call([("word", "b")])?["id"], 4i64.into());
    Ok(())
}

#[test]
fn a_signature_that_tensorflow_could_not_call_is_refused() -> Result<()> {
    let (g, parent) = (GraphBuilder::new(), tempfile::tempdir().unwrap());
    let x = g.placeholder("x", DType::F32, &[]);
    let y = g.variable("w", 1f32) * x;
    let cases: [(&[(&str, Output)], &str); 5] = [
        (&[], "'x', which is not among its inputs"),
        (&[("a", x), ("b", x)], "only one of its inputs"),
        (&[("a", y)], "no placeholder"),
        (&[("a", x)], "'w'"),
        (&[("a", x), ("a", g.placeholder("z", DType::F32, &[]))], "given twice"),
    ];
    for (inputs, words) in cases {
        let model = g.saved_model(&g.session()?).signature("f", inputs, &[("y", y)]);
        let message = model.save(parent.path().join("model")).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
    Ok(())
}

#[test]
fn a_loaded_model_goes_back_to_its_checkpoint() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (session, prefix) = (Session::load(data("model"))?, folder.path().join("before"));
    session.save_checkpoint(&prefix)?;
    session.set_variable("dense/weights", [[0f32; 2]; 2])?;
    session.restore_checkpoint(&prefix)?;
    assert_eq!(session.call_signature("total", &[])?["total"], 1.75f32.into());
    Ok(())
}

#[test]
fn a_checkpoint_that_does_not_fit_changes_nothing() -> Result<()> {
    let cases: [(&str, Tensor, &str); 3] = [
        ("dense/weights", [1f32].into(), "has the shape [2, 2]"),
        ("dense/weights", [[1f64; 2]; 2].into(), "must be float64"),
        ("bias", 1f32.into(), "bias"),
    ];
    for (name, value, words) in cases {
        let g = GraphBuilder::new();
        let (step, _) = (g.global_step(), g.variable(name, &value));
        let (init, session) = (g.initializer(), g.session()?);
        init.run(&session)?;
        let message = session.restore_checkpoint(data("checkpoint")).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
        assert_eq!(step.eval(&session)?, 0i64.into());
    }
    Ok(())
}
