//! Ops that reorder, join and cut.

use ndtensor::DType;
use ops::movement::{
    BatchAxesFirst, BatchToSpace, Concat, DepthToSpace, Expand, Fill, Pad, Reverse,
    ReverseSequence, Roll, Slice, SliceBySize, SliceUpdate, SpaceToBatch, SpaceToDepth, Split,
    Stack, StridedSlice, Tile, Transpose, Unstack,
};
use ops::nn::einsum::BroadcastTail;
use ops_extra::image::patches::ExtractPatches;
use runtime::OpResult;

use super::Rules;
use crate::backward::Backward;
use crate::shapes::{SplitLike, SumTo};

pub fn add(rules: &mut Rules) {
    rules.add(transpose);
    rules.add(first_moves::<BatchAxesFirst>);
    rules.add(first_moves::<BatchToSpace>);
    rules.add(first_moves::<BroadcastTail>);
    rules.add(first_moves::<DepthToSpace>);
    rules.add(first_moves::<ExtractPatches>);
    rules.add(first_moves::<Reverse>);
    rules.add(first_moves::<ReverseSequence>);
    rules.add(first_moves::<Roll>);
    rules.add(first_moves::<Slice>);
    rules.add(first_moves::<SliceBySize>);
    rules.add(first_moves::<SpaceToBatch>);
    rules.add(first_moves::<SpaceToDepth>);
    rules.add(first_moves::<Tile>);
    rules.add(|_: &Pad, at| at.moves([0, 2]));
    rules.add(|_: &SliceUpdate, at| at.moves([0, 4]));
    rules.add(|_: &Expand, at| repeats(at, 0));
    rules.add(|_: &Fill, at| repeats(at, 1));
    rules.add(|_: &SumTo, at| {
        let [x] = at.operands()?;
        at.give(0, || at.g().then(Expand { mutual: false }, &[x.shape()]));
        Ok(())
    });
    rules.add(|op: &StridedSlice, at| {
        let ([x, starts, ends, steps], update) =
            (at.operands()?, SliceUpdate(StridedSlice { masks: op.masks }));
        at.give(0, || x.zeros().then(update, &[starts, ends, steps, at.g()]));
        Ok(())
    });
    rules.add(|_: &Concat, at| {
        let ([axis], parts) = (at.operands()?, 1..at.inputs.len());
        let shapes = at.inputs[1..].iter().map(|part| part.map(|part| part.shape()));
        let inputs = Vec::from_iter([Some(at.g()), Some(axis)].into_iter().chain(shapes));
        at.give_each(parts.clone(), at.sheet().many(SplitLike, &inputs, parts.len()));
        Ok(())
    });
    rules.add(|_: &Split, at| {
        let [_, axis] = at.operands()?;
        at.give(0, || at.sheet().op(Concat, &[vec![axis], at.cotangents_or_zeros()].concat()));
        Ok(())
    });
    rules.add(|&Stack { axis }, at| {
        let parts = at.inputs.len();
        at.give_each(0..parts, at.sheet().many(Unstack { axis, parts }, &[Some(at.g())], parts));
        Ok(())
    });
    rules.add(|&Unstack { axis, .. }, at| {
        at.give(0, || at.sheet().op(Stack { axis }, &at.cotangents_or_zeros()));
        Ok(())
    });
}

pub fn first_moves<K>(_: &K, at: &Backward) -> OpResult<()> {
    at.moves([0])
}

fn repeats(at: &Backward, slot: usize) -> OpResult<()> {
    at.optional(slot).into_iter().for_each(|x| at.give(slot, || at.g().summed_to(x)));
    Ok(())
}

fn transpose(_: &Transpose, at: &Backward) -> OpResult<()> {
    let order =
        at.optional(1).and_then(|order| order.value()?.cast(DType::I64).ok()?.to_vec::<i64>().ok());
    let Some(order) = order else { return at.moves([0]) };
    let mut back = Vec::from_iter(0..order.len() as i64);
    back.sort_by_key(|&axis| order[axis as usize].rem_euclid(order.len() as i64));
    at.give(0, || at.g().permute(&back));
    Ok(())
}
