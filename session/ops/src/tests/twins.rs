//! Each fast path against a twin that finds every element by its coordinates.

use ndtensor::{ByteString, DType, Tensor};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use runtime::Op;

use super::{config, run};
use crate::index::{Bounds, Combine, Gather, Indexing, NonZero, Scatter};
use crate::movement::{Concat, Expand, Pad, PadMode, Slice, Split, Tile, Transpose};
use crate::reduce::TopK;

/// Mostly small; now and then large enough for threads and tiles.
fn shapes() -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![
        6 => vec(0..6usize, 1..5),
        6 => vec(1..10usize, 1..4),
        1 => vec(41..47usize, 3),
        1 => vec(70_000..70_009usize, 1),
    ]
}

fn dtypes() -> impl Strategy<Value = DType> {
    select(&[DType::U8, DType::I16, DType::F32, DType::I64, DType::C128, DType::String][..])
}

/// Numbers to draw on, one for each axis and purpose.
fn draws() -> impl Strategy<Value = Vec<usize>> {
    vec(0..100_000usize, 12)
}

fn coordinates(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(|mut position: usize| {
        let mut at = vec![0; shape.len()];
        for axis in (0..shape.len()).rev() {
            (at[axis], position) = (position % shape[axis], position / shape[axis]);
        }
        at
    })
}

fn position(shape: &[usize], at: &[usize]) -> usize {
    shape.iter().zip(at).fold(0, |position, (size, at)| position * size + at)
}

/// A tensor whose elements stand for the numbers that `number` gives. 0 is the dtype's zero.
fn tabulate(dtype: DType, shape: &[usize], number: impl Fn(Vec<usize>) -> usize) -> Tensor {
    let numbers = coordinates(shape).map(number);
    if dtype == DType::String {
        let text = |n: usize| if n == 0 { ByteString::default() } else { n.to_string().into() };
        return Tensor::from_vec(shape, numbers.map(text).collect()).unwrap();
    }
    Tensor::from_vec(shape, numbers.map(|n| n as i64).collect()).unwrap().cast(dtype).unwrap()
}

fn ints(values: impl IntoIterator<Item = usize>) -> Tensor {
    Tensor::vector(values.into_iter().map(|value| value as i64).collect())
}

fn numbered(dtype: DType, shape: &[usize]) -> Tensor {
    tabulate(dtype, shape, |at| 1 + position(shape, &at))
}

/// Runs `op` on numbered data, and checks that each element came from where `source` says.
fn check(
    op: &dyn Op,
    (dtype, shape): (DType, &[usize]),
    operands: &[Tensor],
    result_shape: &[usize],
    source: impl Fn(Vec<usize>) -> Option<Vec<usize>>,
) {
    let result = run(op, &[&[numbered(dtype, shape)], operands].concat()).unwrap();
    let number = |at| source(at).map_or(0, |from| 1 + position(shape, &from));
    assert_eq!(result, [tabulate(dtype, result_shape, number)]);
}

/// Where the element comes from that lies `at` places after an axis's first.
fn pad_source(mut at: i64, size: i64, mode: PadMode) -> Option<i64> {
    while !(0..size).contains(&at) {
        at = match mode {
            PadMode::Constant => return None,
            PadMode::Wrap => at - at.signum() * size,
            PadMode::Reflect if size > 1 && at < 0 => -at,
            PadMode::Reflect if size > 1 => 2 * (size - 1) - at,
            _ => at - at.signum(),
        };
    }
    Some(at)
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn transpose(dtype in dtypes(), shape in shapes(), draws in draws()) {
        let mut perm: Vec<usize> = (0..shape.len()).collect();
        perm.sort_by_key(|&axis| draws[axis]);
        let permuted: Vec<usize> = perm.iter().map(|&axis| shape[axis]).collect();
        check(&Transpose, (dtype, &shape), &[ints(perm.clone())], &permuted, |at| {
            (0..at.len()).map(|old| Some(at[perm.iter().position(|&axis| axis == old)?])).collect()
        });
    }

    #[test]
    fn slice(dtype in dtypes(), shape in shapes(), draws in draws()) {
        let (mut starts, mut ends, mut steps, mut kept) = (vec![], vec![], vec![], vec![]);
        for (&size, draws) in shape.iter().zip(draws.chunks(3)) {
            let (front, back) = (draws[0] % 3, draws[1] % 2);
            let step = [1, 1, 1, 2, -1, -3i64][draws[2] % 6];
            let mut places: Vec<usize> = (front..size.saturating_sub(back)).collect();
            if step < 0 {
                places.reverse();
            }
            starts.push(places.first().map_or(0, |&first| first as i64));
            let past = |&last: &usize| if step > 0 { last as i64 + 1 } else { last as i64 - 1 - size as i64 };
            ends.push(places.last().map_or(0, past));
            steps.push(step);
            kept.push(places.into_iter().step_by(step.unsigned_abs() as usize).collect::<Vec<_>>());
        }
        let axes = (0..shape.len() as i64).collect();
        let operands = [starts, ends, axes, steps].map(Tensor::vector);
        let sliced: Vec<usize> = kept.iter().map(Vec::len).collect();
        check(&Slice, (dtype, &shape), &operands, &sliced, |at| {
            Some(at.iter().zip(&kept).map(|(&at, kept)| kept[at]).collect())
        });
    }

    #[test]
    fn expand_and_tile(dtype in dtypes(), shape in shapes(), draws in draws()) {
        let small: Vec<usize> =
            shape.iter().zip(&draws).map(|(&size, draw)| [size, 1][draw % 2]).collect();
        let wrapped = |at: Vec<usize>, sizes: &[usize]| {
            Some(at.iter().zip(sizes).map(|(at, size)| at % size).collect())
        };
        let expand = Expand { mutual: false };
        check(&expand, (dtype, &small), &[ints(shape.clone())], &shape, |at| wrapped(at, &small));
        let repeats = || draws[4..].iter().take(shape.len()).map(|draw| 1 + draw % 2);
        let tiled: Vec<usize> = small.iter().zip(repeats()).map(|(size, n)| size * n).collect();
        check(&Tile, (dtype, &small), &[ints(repeats())], &tiled, |at| wrapped(at, &small));
    }

    #[test]
    fn pad(dtype in dtypes(), shape in shapes(), draws in draws()) {
        let modes = [PadMode::Constant, PadMode::Edge, PadMode::Wrap, PadMode::Reflect];
        let mode = if shape.contains(&0) { PadMode::Constant } else { modes[draws[11] % 4] };
        let amount = |size: usize, draw: usize| [0, 0, 0, 1, 4, -i64::from(size > 2)][draw % 6];
        let pads: Vec<[i64; 2]> = (shape.iter().zip(draws.chunks(2)))
            .map(|(&size, draws)| [amount(size, draws[0]), amount(size, draws[1])])
            .collect();
        let padded: Vec<usize> =
            shape.iter().zip(&pads).map(|(&size, [a, b])| (size as i64 + a + b) as usize).collect();
        let operand = Tensor::from_vec(&[shape.len(), 2], pads.concat()).unwrap();
        check(&Pad { mode }, (dtype, &shape), &[operand], &padded, |at| {
            let source = |axis: usize| {
                let [before, after] = pads[axis];
                let kept = shape[axis] as i64 + before.min(0) + after.min(0);
                let index = pad_source(at[axis] as i64 - before.max(0), kept, mode)?;
                Some((index - before.min(0)) as usize)
            };
            (0..at.len()).map(source).collect()
        });
    }

    #[test]
    fn split_and_concat(dtype in dtypes(), shape in shapes(), draws in draws()) {
        let axis = draws[0] % shape.len();
        let size = shape[axis];
        let mut cuts = [0, draws[1] % (size + 1), draws[2] % (size + 1), size];
        cuts.sort_unstable();
        let part = |ends: &[usize]| {
            let mut own = shape.clone();
            own[axis] = ends[1] - ends[0];
            tabulate(dtype, &own, |mut at| {
                at[axis] += ends[0];
                1 + position(&shape, &at)
            })
        };
        let parts: Vec<Tensor> = cuts.windows(2).map(part).collect();
        let lengths = ints(cuts.windows(2).map(|ends| ends[1] - ends[0]));
        let operands = [numbered(dtype, &shape), ints([axis]), lengths];
        assert_eq!(run(&Split { parts: 3, uneven: false }, &operands).unwrap(), parts);
        assert_eq!(run(&Concat, &[&operands[1..2], &parts].concat()).unwrap(), operands[..1]);
    }

    #[test]
    fn gather_and_scatter(dtype in dtypes(), shape in shapes(), draws in draws()) {
        let axis = draws[0] % shape.len();
        let (common, size) = (draws[1] % (axis + 1), shape[axis]);
        let index = |at: &[usize]| (position(&shape, &at[..common]) + at[axis] * draws[2]) % (size + 1);
        let mut picked = shape.clone();
        picked[axis] += draws[3] % 3;
        let indices = tabulate(DType::I32, &[&shape[..common], &picked[axis..=axis]].concat(), |mut at| {
            at.resize(axis + 1, at[common]);
            index(&at)
        });
        let source = |mut at: Vec<usize>| {
            at[axis] = index(&at);
            (at[axis] < size).then_some(at)
        };
        let (indexing, bounds) = (Indexing::Axis { batch_dims: common as i64 }, Bounds::Skip);
        let operands = [indices.clone(), ints([axis])];
        check(&Gather { indexing, bounds }, (dtype, &shape), &operands, &picked, source);

        let operands = [numbered(DType::I64, &shape), indices, numbered(DType::I64, &picked), ints([axis])];
        let combine = [Combine::Replace, Combine::Add][draws[4] % 2];
        let mut expected = operands[0].to_vec::<i64>().unwrap();
        for (update, at) in (1..).zip(coordinates(&picked)) {
            if let Some(at) = source(at) {
                let place = &mut expected[position(&shape, &at)];
                *place = update + if combine == Combine::Add { *place } else { 0 };
            }
        }
        let result = run(&Scatter { indexing, bounds, combine }, &operands).unwrap();
        assert_eq!(result, [Tensor::from_vec(&shape, expected).unwrap()]);
    }

    #[test]
    fn non_zero(shape in shapes(), draws in draws()) {
        let value = |at: &[usize]| position(&shape, at) * draws[0] % 7 / 4;
        let set: Vec<Vec<usize>> = coordinates(&shape).filter(|at| value(at) != 0).collect();
        let result = run(&NonZero, &[tabulate(DType::F32, &shape, |at| value(&at))]).unwrap();
        assert_eq!(result, [ints(set.concat()).reshape(&[set.len(), shape.len()]).unwrap()]);
    }

    #[test]
    fn top_k(codes in vec(-40..40i8, 1..400), k in 0..60usize, largest: bool) {
        let value = |&code: &i8| if code == 39 { f32::NAN } else { f32::from(code) };
        let mut order: Vec<usize> = (0..codes.len()).collect();
        order.sort_by_key(|&index| if largest { -codes[index] } else { codes[index] });
        order.truncate(k);
        let operands = [Tensor::vector(codes.iter().map(value).collect()), ints([order.len()])];
        let result = run(&TopK { axis: 0, largest, index_dtype: DType::I64 }, &operands).unwrap();
        assert_eq!(result[1], ints(order));
    }
}

#[test]
fn whole_rows_and_moved_unit_axes_are_not_copied() {
    let data = numbered(DType::F32, &[4, 1, 16]);
    let moved = run(&Transpose, &[data.clone(), ints([1, 0, 2])]).unwrap();
    assert!(moved[0].shares_data(&data));
    let rows = run(&Slice, &[data.clone(), ints([1]), ints([3])]).unwrap();
    assert!(rows[0].shares_data(&data.rows(1..3).unwrap()));
}
