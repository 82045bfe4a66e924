//! Losses.

use graphpass::Port;
use ops::nn::{NegativeLogLikelihood, Softmax, Summary};
use runtime::OpResult;

use super::{Keep, Node, Table};

pub const RULES: Table = &[
    ("NegativeLogLikelihoodLoss", Keep, |n| Ok(vec![loss(n, n.input(0)?)?])),
    ("SoftmaxCrossEntropyLoss", Keep, |n| {
        let logs = n.emit(Softmax { axis: 1, log: true }, [n.input(0)?]);
        Ok(vec![loss(n, logs)?, logs].into_iter().take(n.output_count()).collect())
    }),
];

fn loss(n: &Node, logs: Port) -> OpResult<Port> {
    let summaries = [("mean", Summary::Mean), ("sum", Summary::Sum), ("none", Summary::Each)];
    let summary = n.choice("reduction", &summaries)?;
    let op = NegativeLogLikelihood { summary, ignored_label: n.optional_attr("ignore_index")? };
    Ok(n.emit(op, [Some(logs), Some(n.input(1)?), n.optional(2)]))
}
