//! Joins runs of element-wise ops, so that a tensor passes through memory once for all of them.

use graphpass::{NodeId, Port};
use tensorill_kernels as kernels;

use super::Editor;
use crate::ops::batch_norm::ScaleShift;
use crate::ops::binary::Binary;
use crate::ops::fused::{Chain, Fused};
use crate::ops::resize::Resize;
use crate::ops::stages::Stage;
use crate::ops::sums::BiasAdd;
use crate::ops::unary::Unary;

const MOST_STAGES: usize = 16;

pub(super) fn join(editor: &mut Editor<'_>, first: NodeId) -> Option<()> {
    let inputs = editor.graph.inputs(first).iter().flatten();
    let start = *inputs.take(2).find(|&&input| editor.constant(input).is_none())?;
    let mut run = Run { chain: Chain { stages: Vec::new(), least_rank: 1 }, operands: vec![start] };
    run.absorb(editor, start, first)?;
    let mut last = first;
    while run.chain.stages.len() < MOST_STAGES
        && let Some(reader) = editor.only_reader(last.into())
        && run.absorb(editor, last.into(), reader).is_some()
    {
        last = reader;
    }

    // Arithmetic on shapes and counters would only ever take the way round.
    let is_float = run.chain.stages.iter().any(|stage| matches!(stage, Stage::Unary(_)))
        || run.operands.iter().any(|&operand| looks_float(editor, operand));
    if is_float && run.chain.stages.len() > 1 {
        editor.fuse(first, last, run.operands.into_iter().map(Some).collect(), run.chain);
    }
    Some(())
}

/// Whether a value seems to come from f32 weights. A wrong guess only costs time.
fn looks_float(editor: &Editor<'_>, port: Port) -> bool {
    let source = |port: &Port| {
        let keeps_dtype = editor.is_arithmetic(*port) || editor.op::<Resize>(*port).is_some();
        editor.input(port.node, 0).filter(|_| keeps_dtype)
    };
    std::iter::successors(Some(port), source)
        .take(MOST_STAGES)
        .any(|port| editor.float_constant(port).is_some() || editor.op::<Fused>(port).is_some())
}

struct Run {
    chain: Chain,
    operands: Vec<Port>,
}

impl Run {
    /// Appends `node`, which reads the value so far at `port`, or leaves everything as it was.
    fn absorb(&mut self, editor: &Editor<'_>, port: Port, node: NodeId) -> Option<()> {
        if let Some(&op) = editor.op::<Binary>(node) {
            let (other, is_reversed) = editor.other_operand(node, port)?;
            self.push_binary(op.vectorized()?, other, is_reversed);
            return Some(());
        }
        if editor.input(node, 0) != Some(port) {
            return None;
        }
        let vector = |slot| {
            let is_vector = |&port: &Port| {
                editor.float_constant(port).is_some_and(|x| x.rank() == 1 && x.len() > 1)
            };
            editor.input(node, slot).filter(is_vector)
        };
        if let Some(BiasAdd { channels_first: false }) = editor.op(node) {
            self.push_binary(kernels::Binary::Add, vector(1)?, false);
        } else if let Some(ScaleShift { channels_first: false }) = editor.op(node) {
            let (scale, shift) = (vector(1)?, vector(2)?);
            self.push_binary(kernels::Binary::Mul, scale, false);
            self.push_binary(kernels::Binary::Add, shift, false);
        } else if let Some(Chain { stages, least_rank }) = editor.fast_path(node) {
            let &[stage @ Stage::Unary(_)] = &stages[..] else { return None };
            self.chain.stages.push(stage);
            self.chain.least_rank = self.chain.least_rank.max(*least_rank);
        } else {
            let activation = editor.activation(node).map(Into::into);
            let function = activation.or_else(|| editor.op::<Unary>(node)?.vectorized())?;
            self.chain.stages.push(Stage::Unary(function));
        }
        Some(())
    }

    fn push_binary(&mut self, op: kernels::Binary, operand: Port, is_reversed: bool) {
        self.chain.stages.push(Stage::Binary { op, other: self.operands.len(), is_reversed });
        self.operands.push(operand);
    }
}
