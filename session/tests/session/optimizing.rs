//! Optimising a file, and running what was written.

use std::path::{Path, PathBuf};

use session::build::GraphBuilder;
use session::graphpass::{Graph, NamedOp};
use session::ndtensor::ByteString;
use session::{DType, Optimizer, Result, Session, Tensor};

/// The optimised graph, and a session on the file that it was saved as.
fn optimize(optimizer: Optimizer, g: &GraphBuilder) -> Result<(Vec<String>, Session)> {
    let folder = tempfile::tempdir().unwrap();
    g.save(folder.path().join("model.pb"))?;
    optimize_file(optimizer, &folder.path().join("model.pb"))
}

fn optimize_file(optimizer: Optimizer, path: &Path) -> Result<(Vec<String>, Session)> {
    let folder = tempfile::tempdir().unwrap();
    let optimized = optimizer.run(path)?;
    optimized.save(folder.path().join("small.pbtxt"))?;
    let session = Session::load(folder.path().join("small.pbtxt"))?;
    assert_eq!(session.model().graph().len(), optimized.report().nodes_after);
    Ok((ops(session.model().graph()), session))
}

fn ops(main: &Graph<NamedOp>) -> Vec<String> {
    let graphs = main.with_bodies().into_iter();
    let ops = graphs.flat_map(|graph| graph.nodes().map(|node| graph.op(node).name().to_owned()));
    let mut ops: Vec<_> = ops.collect();
    ops.sort();
    ops
}

fn scaled_by_variable(g: &GraphBuilder) {
    let scale = g.variable("scale", 3);
    let _ = (g.placeholder("x", DType::I32, &[]) * scale).named("y");
    let _ = g.initializer().named("init");
}

fn run_on_two(session: &Session) -> Result<Tensor> {
    Ok(session.run(&[("x", Tensor::scalar(2))], &["y"])?.remove(0))
}

#[test]
fn fetches_keep_their_names_and_the_rest_goes() -> Result<()> {
    let g = GraphBuilder::new();
    let x = g.placeholder("x", DType::I32, &[]);
    let _ = ((x.identity() + (g.constant(2) * 3)) * 1).named("y");
    let _ = x.square().named("unwanted");
    let (ops, session) = optimize(Optimizer::new().fetch("y:0"), &g)?;
    assert_eq!(ops, ["Add", "Const", "Placeholder"]);
    assert_eq!(run_on_two(&session)?, Tensor::scalar(8));
    Ok(())
}

#[test]
fn initialiser_stays_if_named_or_if_nothing_is() -> Result<()> {
    let g = GraphBuilder::new();
    scaled_by_variable(&g);
    for optimizer in [Optimizer::new(), Optimizer::new().fetch("y").init("init")] {
        let (_, session) = optimize(optimizer, &g)?;
        assert!(run_on_two(&session).is_err());
        session.run_targets(&["init"])?;
        assert_eq!(run_on_two(&session)?, Tensor::scalar(6));
    }
    Ok(())
}

#[test]
fn freezing_stores_what_the_initialiser_gave() -> Result<()> {
    let g = GraphBuilder::new();
    scaled_by_variable(&g);
    let (ops, session) = optimize(Optimizer::new().init("init").freeze(true), &g)?;
    assert_eq!(ops, ["Const", "Mul", "Placeholder"]);
    assert_eq!(run_on_two(&session)?, Tensor::scalar(6));
    Ok(())
}

#[test]
fn freezing_reaches_into_loops() -> Result<()> {
    let g = GraphBuilder::new();
    let (step, x) = (g.variable("step", 7), g.placeholder("x", DType::I32, &[]));
    let [y] = g.while_loop([x], |[y]| y.less(20), |[y]| [y + step]);
    let _ = (y.identity().named("y"), g.initializer().named("init"));
    let (ops, session) = optimize(Optimizer::new().init("init").freeze(true), &g)?;
    assert!(!ops.iter().any(|op| op.contains("Var")), "{ops:?}");
    assert_eq!(run_on_two(&session)?, Tensor::scalar(23));
    Ok(())
}

#[test]
fn frozen_table_fills_itself() -> Result<()> {
    let g = GraphBuilder::new();
    let table =
        g.op("HashTableV2").attr("key_dtype", DType::I32).attr("value_dtype", DType::String);
    let table = table.attr("shared_name", "names").output();
    let fill = g.op("LookupTableImportV2").input(table).input([1, 2]).input(["one", "two"]);
    let _ = fill.operation().named("init");
    let x = g.placeholder("x", DType::I32, &[]);
    let _ = g.op("LookupTableFindV2").input(table).input(x).input("?").output().named("y");
    let (_, session) = optimize(Optimizer::new().init("init").freeze(true), &g)?;
    for _ in 0..2 {
        assert_eq!(run_on_two(&session)?, Tensor::scalar(ByteString::from("two")));
    }
    let error = optimize(Optimizer::new().freeze(true), &g).unwrap_err().to_string();
    assert!(error.contains("no initialiser has filled"), "{error}");
    Ok(())
}

#[test]
fn state_that_a_run_changes_is_not_frozen() {
    let g = GraphBuilder::new();
    let _ = (g.variable("calls", 0).assign_add(1).named("y"), g.initializer().named("init"));
    let error = optimize(Optimizer::new().init("init").freeze(true), &g).unwrap_err().to_string();
    assert!(error.contains("cannot be frozen") && error.contains("'calls'"), "{error}");
}

#[test]
fn saved_model_becomes_a_graph_with_the_names_of_its_signature() -> Result<()> {
    let path: PathBuf =
        [env!("CARGO_MANIFEST_DIR"), "../graphpass/tensorflow/tests/data/module"].iter().collect();
    let (ops, session) = optimize_file(Optimizer::new(), &path)?;
    assert_eq!(ops, ["Const", "MatMul", "Placeholder"]);
    let x = Tensor::from_vec(&[1, 2], vec![1f32, 10.0]).unwrap();
    assert_eq!(session.run(&[("x", x)], &["y"])?[0].as_slice::<f32>().unwrap(), [31.0, 42.0]);
    Ok(())
}
