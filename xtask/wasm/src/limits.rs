//! What the target lacks must be an error, and never a trap or a wrong number.

use std::time::Duration;

use anyhow::{Result, ensure};
use graphprop::{Direction, Graph};
use session::build::GraphBuilder;
use session::{DType, ErrorKind, Request, RunOptions, Session, Tensor};

/// Cut to 32 bits, it is 2.
const HUGE: i64 = (1 << 32) + 2;

pub fn check() -> Result<()> {
    the_clock_is_absent()?;
    files_are_absent()?;
    sizes_do_not_wrap()?;
    node_counts_do_not_wrap()
}

fn the_clock_is_absent() -> Result<()> {
    let g = GraphBuilder::new();
    let _ = (-g.placeholder("x", DType::F32, &[])).named("y");
    let session = Session::builder().threads(4).build(g.model()?)?;
    let prepared = session.prepare(&Request::new().feed("x").fetch("y"))?;
    let feeds = [Tensor::scalar(1f32)];

    let (results, profile) = prepared.profile(&feeds, &RunOptions::new())?;
    ensure!(results == [Tensor::scalar(-1f32)] && !profile.events().is_empty(), "a profile failed");
    let timed = prepared.run_with(&feeds, &RunOptions::new().timeout(Duration::from_secs(1)));
    ensure!(
        timed.is_err_and(|error| error.kind() == ErrorKind::Unsupported),
        "a timeout was ignored"
    );
    Ok(())
}

fn files_are_absent() -> Result<()> {
    ensure!(
        Session::load("model.onnx").is_err_and(|error| error.kind() == ErrorKind::Io),
        "a file was read"
    );
    let g = GraphBuilder::new();
    let _ = g.constant(1);
    let saved = session::tensorflow::GraphDef::new(g.model()?.graph().clone()).save("model.pb");
    ensure!(saved.is_err(), "a model was saved");
    ensure!(
        session::ndtensor::npy::save("x.npy", &Tensor::scalar(1)).is_err(),
        "an array was saved"
    );
    Ok(())
}

fn sizes_do_not_wrap() -> Result<()> {
    let (pair, huge) = (|| Tensor::from([1f32, 2.0]), || Tensor::from([HUGE]));
    let ids = || Tensor::from([0i64, 1]);
    let nodes: [(&str, Vec<Tensor>); 8] = [
        ("Reshape", vec![pair(), huge()]),
        ("Fill", vec![huge(), 1f32.into()]),
        ("BroadcastTo", vec![1f32.into(), huge()]),
        ("Tile", vec![pair(), huge()]),
        ("Range", vec![0i64.into(), HUGE.into(), 1i64.into()]),
        ("LinSpace", vec![0f32.into(), 1f32.into(), HUGE.into()]),
        ("UnsortedSegmentSum", vec![pair(), ids(), HUGE.into()]),
        ("DenseBincount", vec![ids(), HUGE.into(), pair()]),
    ];
    for (op, operands) in nodes {
        let g = GraphBuilder::new();
        let node = operands.into_iter().fold(g.op(op), |node, operand| node.input(operand));
        let _ = node.output().named("y");
        let outcome = g.session().and_then(|session| session.run(&[], &["y"]));
        let said = outcome.map_or_else(|error| error.to_string(), |y| format!("{y:?}"));
        ensure!(said.contains(&HUGE.to_string()), "{op} with the size {HUGE} gave {said}");
    }
    Ok(())
}

fn node_counts_do_not_wrap() -> Result<()> {
    let graph = Graph::from_edge_index(u32::MAX as usize, vec![0], vec![1]);
    let frontiers = graph.and_then(|graph| graph.bfs_nodes(&[0], Direction::Forward));
    ensure!(frontiers.is_err(), "a graph larger than the memory was traversed");
    Ok(())
}
