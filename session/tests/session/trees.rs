//! What no case of ONNX Runtime's shows: thresholds that f32 cannot hold, and malformed trees.

use session::graphpass::{Attr, Fact, Graph, NamedOp};
use session::{Format, Model, Result, Session, Tensor};

/// One fork, whose yes gives 1 and whose no gives 2.
fn stump(mode: &str, threshold: f64) -> NamedOp {
    let ints = |values: &[i64]| Attr::Ints(values.to_vec());
    let op = NamedOp::new("TreeEnsembleRegressor").with_domain("ai.onnx.ml".to_owned());
    op.with_version(3)
        .with_attr("n_targets", 1i64)
        .with_attr("nodes_treeids", ints(&[0, 0, 0]))
        .with_attr("nodes_nodeids", ints(&[0, 1, 2]))
        .with_attr("nodes_featureids", ints(&[0, 0, 0]))
        .with_attr("nodes_modes", Attr::Strings([mode, "LEAF", "LEAF"].map(Vec::from).to_vec()))
        .with_attr("nodes_values_as_tensor", Attr::Tensor(Tensor::from([threshold, 0.0, 0.0])))
        .with_attr("nodes_truenodeids", ints(&[1, 0, 0]))
        .with_attr("nodes_falsenodeids", ints(&[2, 0, 0]))
        .with_attr("target_treeids", ints(&[0, 0]))
        .with_attr("target_nodeids", ints(&[1, 2]))
        .with_attr("target_ids", ints(&[0, 0]))
        .with_attr("target_weights", Attr::Floats(vec![1.0, 2.0]))
}

fn scores(op: NamedOp, features: &[f32], threads: usize) -> Result<Vec<f32>> {
    let mut graph = Graph::new();
    let x = graph.add("x", session::onnx::OnnxDialect::new(21).input(Fact::UNKNOWN), &[]);
    graph.add_parameter(x);
    graph.add("y", op, &[x.into()]);
    let session =
        Session::builder().threads(threads).build(Model::from_graph(Format::Onnx, graph))?;
    let rows = Tensor::from_slice(&[features.len(), 1], features)?;
    Ok(session.run([("x", rows)], &["y"])?[0].to_vec()?)
}

#[test]
fn a_row_takes_the_branch_that_exact_arithmetic_gives() {
    let modes = ["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"];
    let comparisons = [f64::le, f64::lt, f64::ge, f64::gt, f64::eq, f64::ne];
    for threshold in [0.1, -0.1, 0.7, 0.5, 1e-50, -1e-50, 1e300, -1e300, f64::NAN] {
        let near = threshold as f32;
        let features = [near.next_down(), near, near.next_up(), 0.0, -0.0, f32::MAX, f32::NAN];
        for (mode, holds) in modes.into_iter().zip(comparisons) {
            let wanted = features.map(|x| if holds(&x.into(), &threshold) { 1.0 } else { 2.0 });
            let op = stump(&format!("BRANCH_{mode}"), threshold);
            assert_eq!(scores(op, &features, 1).unwrap(), wanted, "{mode} {threshold}");
        }
    }
}

#[test]
fn every_row_of_a_large_batch_is_scored() {
    let features: Vec<f32> = (0..50_021i64).map(|row| (row * row % 7) as f32).collect();
    let wanted: Vec<_> = features.iter().map(|&x| if x < 2.0 { 1.0 } else { 2.0 }).collect();
    assert!(scores(stump("BRANCH_LT", 2.0), &features, 3).unwrap() == wanted);
}

#[test]
fn malformed_trees_are_refused() {
    for (name, values, words) in [
        ("nodes_truenodeids", vec![0, 0, 0], "circle"),
        ("nodes_truenodeids", vec![7, 0, 0], "no node 7"),
        ("nodes_featureids", vec![3, 0, 0], "feature 3"),
        ("nodes_nodeids", vec![0, 1], "'nodes_nodeids' has 2 entries"),
        ("target_ids", vec![0, 1], "no target 1"),
    ] {
        let op = stump("BRANCH_LT", 0.0).with_attr(name, Attr::Ints(values));
        let message = scores(op, &[1.0], 1).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
