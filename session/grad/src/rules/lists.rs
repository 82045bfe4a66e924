//! Lists and variables. A list's cotangent is a list like it, and a variable's is a tensor like its value.

use ops::state::Dereference;
use ops::state::list::bulk::{ConcatItems, ScatterItems, SplitIntoItems, StackItems};
use ops::state::list::gradient::{AddToItem, SumOf, UnsetItem};
use ops::state::list::items::{
    GetItem, InsertItem, JoinLists, ListOf, RemoveItem, ResizeList, SetItem,
};
use ops::state::list::optional::{Spread, Unwrap};
use ops::state::list::sequence::{JoinList, SplitToList};

use super::movement::first_moves;
use super::{Rules, unchanged};

pub fn add(rules: &mut Rules) {
    rules.add(unchanged::<Dereference>);
    rules.add(unchanged::<Unwrap>);
    rules.add(first_moves::<ConcatItems>);
    rules.add(first_moves::<JoinList>);
    rules.add(first_moves::<ResizeList>);
    rules.add(first_moves::<SplitToList>);
    rules.add(first_moves::<Spread>);
    rules.add(first_moves::<StackItems>);
    rules.add(|_: &JoinLists, at| at.moves([0, 1]));
    rules.add(|_: &ScatterItems, at| at.moves([0, 1]));
    rules.add(|_: &SplitIntoItems, at| at.moves([0, 1]));
    rules.add(|_: &ListOf, at| at.moves(0..at.inputs.len()));
    rules.add(|_: &SumOf, at| {
        (0..at.inputs.len()).for_each(|slot| at.give(slot, || at.g()));
        Ok(())
    });
    // These four run in loops, so each costs only its item.
    rules.add(|_: &GetItem, at| {
        let [_, index] = at.operands()?;
        at.give_into(0, |total| total.then(AddToItem, &[index, at.g()]));
        Ok(())
    });
    rules.add(|_: &SetItem, at| {
        let ([list, index, item], g) = (at.operands()?, at.g());
        at.give(2, || at.sheet().op(GetItem { wraps: false }, &[g, index, item.shape()]));
        at.give(0, || g.then(UnsetItem, &[index, list]));
        Ok(())
    });
    rules.add(|_: &InsertItem, at| {
        let [_, item] = at.operands()?;
        at.give_each(
            0..2,
            at.sheet().many(RemoveItem, &[Some(at.g()), Some(item.shape()), at.optional(2)], 2),
        );
        Ok(())
    });
    rules.add(|_: &RemoveItem, at| match (at.optional(2), &at.cotangents_or_zeros()[..]) {
        (None, &[rest, item]) => {
            at.give(0, || rest.then(InsertItem, &[item]));
            Ok(())
        }
        _ => at.moves([0]),
    });
}
