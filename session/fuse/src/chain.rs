//! Joins runs of element-wise ops, so that a tensor passes through memory once for all of them.

use graphpass::{Dim, NodeId, Port};
use ndtensor::DType;
use runtime::{Stage, Stages};

use crate::Editor;
use crate::fused::Chain;

const MAX_STAGES: usize = 16;

pub fn join(editor: &mut Editor, first: NodeId) -> Option<()> {
    let inputs = editor.graph.inputs(first).iter().flatten();
    let start = *inputs.take(2).find(|&&input| editor.constant(input).is_none())?;
    let (mut chain, mut operands) = (Chain { stages: Vec::new(), min_rank: 1 }, vec![start]);
    let (mut last, mut next) = (first, Some((start, first)));
    while let Some((port, node)) = next.filter(|_| chain.stages.len() < MAX_STAGES)
        && let Some((stages, others)) = editor.stages_on(port, node)
        && (node == first || !editor.broadcasts(port, node))
        // Against one value, a chain would broadcast where such an op must fail.
        && !(stages.is_per_channel && others.iter().any(|&row| editor.scalar(row).is_some()))
    {
        chain.min_rank = chain.min_rank.max(stages.min_rank);
        chain.stages.extend(stages.list.into_iter().map(|mut stage| {
            if let Stage::Binary { other, .. } = &mut stage {
                operands.push(others[*other]);
                *other = operands.len() - 1;
            }
            stage
        }));
        (last, next) = (node, editor.only_reader(node.into()).map(|reader| (node.into(), reader)));
    }
    (chain.stages.len() > 1).then_some(())?;
    let values = operands.iter().copied().chain([last.into()]);
    let dtype =
        values.filter_map(|port| editor.graph.op(port.node).fact(port.index).dtype()).next();
    let takes_only_floats = chain.stages.iter().any(|stage| matches!(stage, Stage::Unary(_)));
    let is_f32 = dtype.map_or(takes_only_floats, |dtype| dtype == DType::F32);
    editor.require(is_f32, first, "its values are not known to be float32")?;
    editor.fuse(first, last, operands.into_iter().map(Some).collect(), chain);
    Some(())
}

impl Editor<'_> {
    /// Whether the facts show that `node` gives more elements than `port` has. Only a chain's first
    /// stage can do that.
    fn broadcasts(&self, port: Port, node: NodeId) -> bool {
        let [before, after] =
            [port, node.into()].map(|port| self.graph.op(port.node).fact(port.index));
        let grows = |(old, new): (&Dim, &Dim)| old.known() == Some(1) && new.known() != Some(1);
        let shapes = before.shape().zip(after.shape());
        shapes.is_some_and(|(old, new)| old.iter().rev().zip(new.iter().rev()).any(grows))
    }

    /// What `node` does to the value at `port`, and the ports that its binary stages index.
    pub fn stages_on(&self, port: Port, node: NodeId) -> Option<(Stages, Vec<Port>)> {
        let (mut stages, mut others) = (self.stages(node)?, Vec::new());
        let is_first = self.input(node, 0) == Some(port);
        match &mut stages.list[..] {
            _ if is_first => {}
            [Stage::Binary { other, is_reversed, .. }]
                if !stages.is_per_channel && self.input(node, *other) == Some(port) =>
            {
                (*other, *is_reversed) = (0, !*is_reversed);
            }
            _ => return None,
        }
        for stage in &mut stages.list {
            if let Stage::Binary { other, .. } = stage {
                let operand = self.input(node, std::mem::replace(other, others.len()))?;
                let is_vector = self.float_constant(operand).is_some_and(|row| row.rank() == 1);
                others.push((is_vector || !stages.is_per_channel).then_some(operand)?);
            }
        }
        Some((stages, others))
    }
}
