//! Losses, each of which also gives its gradient.

use ops::elementwise::{Binary, Unary};
use ops::index::{Combine, Indexing, Scatter};
use ops::movement::Unsqueeze;
use ops::nn::{NegativeLogLikelihood, Softmax, Summary};
use ops::reduce::{Reduce, Reduction};
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("SoftmaxCrossEntropyWithLogits", cross_entropy),
    ("SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy),
];

fn cross_entropy(n: &Node) -> OpResult<Ports> {
    let [logits, labels] = n.first_inputs()?;
    let [logs, chances] = [true, false].map(|log| n.emit(Softmax { axis: -1, log }, [logits]));
    let sum = Reduce::new(Reduction::Sum);
    let likelihood = n.emit(sum, [n.emit(Binary::Mul, [labels, logs]), n.ints(&[-1])]);
    Ok(vec![n.emit(Unary::Neg, [likelihood]), n.emit(Binary::Sub, [chances, labels])])
}

fn sparse_cross_entropy(n: &Node) -> OpResult<Ports> {
    let [logits, labels] = n.first_inputs()?;
    let [logs, chances] = [true, false].map(|log| n.emit(Softmax { axis: -1, log }, [logits]));
    let loss = NegativeLogLikelihood { summary: Summary::Each, ignored_label: None };
    let lower = Scatter { indexing: Indexing::Elements, ..Scatter::rows(Combine::Sub) };
    let places = n.emit(Unsqueeze, [labels, n.ints(&[1])]);
    let gradient = n.emit(lower, [chances, places, n.scalar_like(1, logits), n.scalar(1i64)]);
    Ok(vec![n.emit(loss, [logs, labels]), gradient])
}
