//! Lists, branches and loops.

use std::sync::Arc;

use graphpass::{Fact, Graph};
use ndtensor::DType;
use ops::control::{Loop, Scan, Sweep};
use ops::elementwise::{Compare, Unary};
use ops::state::list::bulk::*;
use ops::state::list::gradient::SumOf;
use ops::state::list::items::*;
use ops::state::list::optional::{Spread, Unwrap};
use ops::state::list::sequence::{JoinList, SplitToList};
use runtime::control::{Call, Case, If, While};
use runtime::{Kind, LoweredOp, Op};

use super::{Build, check, finish, sheet, x};
use crate::control::with_bodies;
use crate::term::{Sheet, Term};

pub fn lists() {
    check(&[x(&[3, 2], 0), x(&[2], 1)], &|sheet, given| {
        let (rows, item, index) = (given[0], given[1], |at: i64| sheet.constant(at));
        let empty = || sheet.many(NewList(Some(DType::F64)), &[Some(sheet.ints([2]))], 1)[0];
        let list = sheet.op(ScatterItems, &[empty(), rows, sheet.ints([3, 0, 1])]);
        let list = sheet.op(SetItem { grows: true }, &[list, index(4), item]);
        let list = sheet.op(SetItem { grows: false }, &[list, index(0), item.square()]);
        let list = sheet.op(InsertItem, &[sheet.op(SumOf, &[list, list]), item, index(1)]);
        let popped = sheet.many(RemoveItem, &[Some(list)], 2);
        let taken = sheet.many(RemoveItem, &[Some(popped[0]), None, Some(index(2))], 2);
        let joined = sheet.op(
            JoinLists,
            &[sheet.op(ResizeList, &[taken[0], index(5)]), sheet.op(ListOf, &[item])],
        );
        let parts = sheet.op(
            SplitIntoItems,
            &[sheet.many(NewList(Some(DType::F64)), &[], 1)[0], rows, sheet.ints([1, 2])],
        );
        let columns = sheet.op(SplitToList { axis: 1, keeps_axis: false }, &[rows]);
        vec![
            popped[1],
            taken[1],
            sheet.op(GetItem { wraps: true }, &[list, index(-2)]),
            sheet.op(StackItems { len: None }, &[joined]),
            sheet.op(ConcatItems, &[parts]),
            sheet.op(JoinList { axis: 0, is_new_axis: true }, &[columns]),
            sheet.many(Spread(2), &[Some(sheet.op(Unwrap, &[columns]))], 2)[1],
        ]
    });
}

fn body(parameters: usize, build: &Build) -> Arc<Graph<LoweredOp>> {
    let sheet = sheet();
    let parameters = Vec::from_iter((0..parameters).map(|_| sheet.parameter(Fact::UNKNOWN)));
    Arc::new(finish(&sheet, &build(&sheet, &parameters)))
}

fn call<'a>(
    sheet: &'a Sheet,
    op: impl Op,
    bodies: &[&Arc<Graph<LoweredOp>>],
    inputs: &[Term<'a>],
    outputs: usize,
) -> Vec<Term<'a>> {
    let op = with_bodies(
        sheet.node(Kind::Compute(Arc::new(op)), outputs),
        bodies.iter().copied().cloned().collect(),
    );
    sheet.add(op, &Vec::from_iter(inputs.iter().copied().map(Some)))
}

pub fn control() {
    let operands = [x(&[2], 0), x(&[2], 1)];
    let (mixed, single) = (
        body(2, &|_, p| vec![p[0] * p[1], p[1].map(Unary::Sin)]),
        body(2, &|_, p| vec![p[0], p[0].square()]),
    );
    check(&operands, &|sheet, x| call(sheet, Call, &[&mixed], x, 2));
    for is_true in [false, true] {
        check(&operands, &|sheet, x| {
            call(
                sheet,
                If { takes_one_bool: true },
                &[&mixed, &single],
                &[sheet.constant(is_true), x[0], x[1]],
                2,
            )
        });
        check(&operands, &|sheet, x| {
            call(
                sheet,
                Case,
                &[&mixed, &single],
                &[sheet.constant(i32::from(is_true)), x[0], x[1]],
                2,
            )
        });
        // The second operand enters a branch with no Switch of its own.
        check(&operands, &|sheet, x| {
            let sides = sheet
                .add(sheet.node(Kind::Switch, 2), &[Some(x[0]), Some(sheet.constant(is_true))]);
            let merged = sheet
                .add(sheet.node(Kind::Merge, 2), &[Some(sides[0].square()), Some(sides[1] * x[1])])
                [0];
            vec![merged + x[1]]
        });
    }

    // The third variable starts as a constant, and only comes to depend on the others.
    let goes_on = body(4, &|_, p| vec![p[0].is(Compare::Greater, 0.0)]);
    let iteration = body(4, &|sheet, p| {
        vec![
            p[0] - 1.0,
            p[1],
            call(sheet, Call, &[&mixed], &[p[3], p[1]], 2)[0],
            (p[2] + p[1]).map(Unary::Tanh),
        ]
    });
    let counted = body(4, &|_, p| vec![p[1], (p[2] * p[3]).map(Unary::Sin), p[2] + p[3]]);
    for count in [0i64, 3] {
        check(&operands, &|sheet, x| {
            call(
                sheet,
                While,
                &[&goes_on, &iteration],
                &[sheet.constant(count), x[0], x[1], sheet.constant([1.0, 2.0])],
                4,
            )[1..]
                .to_vec()
        });
        check(&operands, &|sheet, x| {
            let op = Loop { carried: 1, scanned: vec![Fact::of_tensor(&operands[0])] };
            call(
                sheet,
                op,
                &[&counted],
                &[sheet.constant(count), sheet.constant(true), x[0], x[1]],
                2,
            )
        });
    }
    let scanned = body(3, &|_, p| vec![(p[0] * p[1] + p[2]).map(Unary::Tanh), p[0] * p[2]]);
    for is_reversed in [false, true] {
        check(&[x(&[2], 0), x(&[2, 3], 1), x(&[2], 2)], &|sheet, x| {
            let (inputs, outputs) = (
                vec![Sweep { axis: 1, is_reversed }],
                vec![Sweep { axis: -1, is_reversed: !is_reversed }],
            );
            call(
                sheet,
                Scan { states: 1, inputs, outputs, declared: vec![Fact::UNKNOWN] },
                &[&scanned],
                x,
                2,
            )
        });
    }
}
