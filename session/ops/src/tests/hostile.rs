//! Whatever its operands, an op gives a result or a fault.

use graphpass::{Layout, SliceMasks};
use ndtensor::{DType, Tensor};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use runtime::Op;

use super::{config, run};
use crate::index::*;
use crate::movement::*;
use crate::reduce::*;

fn numbers() -> impl Strategy<Value = i64> {
    const EXTREMES: &[i64] = &[i64::MIN, i64::MAX, 1 << 31, -(1 << 31), (1 << 31) - 1, 1 << 62];
    prop_oneof![8 => 0..3i64, 3 => -3..6i64, 1 => select(EXTREMES)]
}

fn tensors() -> impl Strategy<Value = Tensor> {
    const HUGE: usize = 1 << 59;
    const SHAPES: &[&[usize]] = &[
        &[],
        &[],
        &[],
        &[1],
        &[1],
        &[2],
        &[2],
        &[0],
        &[1, 2],
        &[2, 2],
        &[2, 2],
        &[2, 0],
        &[2, 1, 2],
        &[1, 2, 2, 4],
        &[HUGE, 0],
        &[0, HUGE],
        &[1, 0, 2, HUGE / 2],
    ];
    let dtypes = select(&[DType::I64, DType::I64, DType::I32, DType::I32, DType::F32][..]);
    (select(SHAPES), dtypes, vec(numbers(), 16)).prop_map(|(shape, dtype, numbers)| {
        let len = shape.iter().product();
        Tensor::from_slice(shape, &numbers[..len]).unwrap().cast(dtype).unwrap()
    })
}

macro_rules! boxed {
    ($($op:expr),+ $(,)?) => { vec![$(Box::new($op) as Box<dyn Op>),+] };
}

/// `bits` picks among the ops' settings.
fn ops(axis: i64, bits: u32) -> Vec<Box<dyn Op>> {
    use PadMode::{Constant, Edge, Reflect, ReflectOnce, SymmetricOnce, Wrap};
    let (flag, count, dtype) = (bits & 1 == 1, axis.unsigned_abs() as usize, DType::I32);
    let choice = |len: usize| (bits >> 1) as usize % len;
    let indexings = [
        Indexing::Axis { batch_dims: axis },
        Indexing::Tuples { batch_dims: count },
        Indexing::Elements,
    ];
    let indexing = indexings[choice(3)];
    let bounds = if flag { Bounds::Skip } else { Bounds::FromEnd };
    let [begin, end, ellipsis, new_axis, shrink_axis] = [1, 4, 7, 10, 13].map(|at| bits >> at & 3);
    let masks = SliceMasks { begin, end, ellipsis, new_axis, shrink_axis };
    let image = Blocks { size: count, layout: Layout::ChannelsLast, by_channel: flag };
    let alignment = Alignment { upper_right: flag, lower_right: !flag };
    let grouping =
        [Grouping::Whole, Grouping::Dense, Grouping::Ragged, Grouping::Sparse][choice(4)];
    boxed![
        Band,
        Eye { diagonal: axis, dtype: None },
        Triangle { upper: flag },
        Bincount { grouping, binary: flag },
        Histogram { dtype },
        SearchSorted { after_equals: flag, index_dtype: dtype },
        Bitcast { dtype, regroups: flag },
        BatchToSpace,
        DepthToSpace(image),
        SpaceToBatch,
        SpaceToDepth(image),
        Concat,
        Split { parts: choice(4), uneven: flag },
        Stack { axis },
        Unstack { axis, parts: choice(3) },
        InvertPermutation,
        NonZero,
        OneHot { axis, wraps: flag },
        Unravel,
        FromDiagonals(alignment),
        FromTensorDiagonal,
        GetDiagonals(alignment),
        SetDiagonals(alignment),
        TensorDiagonal,
        Gather { indexing, bounds },
        Pad { mode: [Constant, Edge, Reflect, ReflectOnce, SymmetricOnce, Wrap][choice(6)] },
        Partition { parts: 3 },
        Stitch,
        LinSpace,
        Range { strict: flag, counts_in_f64: !flag, accumulates: !flag },
        Expand { mutual: flag },
        Fill,
        Tile,
        Reverse,
        ReverseSequence { batch_axis: axis, time_axis: 1 },
        Roll,
        Overwrite { axis, circular: flag },
        Scatter { indexing, bounds, combine: [Combine::Replace, Combine::Div][choice(2)] },
        ScatterMean { indexing },
        Flatten { axis },
        Reshape { zero_copies: flag },
        Shape { dtype, start: axis, end: None },
        Squeeze,
        Unsqueeze,
        BroadcastAxes,
        ConcatOffsets,
        Slice,
        SliceBySize,
        SliceUpdate(StridedSlice { masks }),
        StridedSlice { masks },
        InTopK,
        NthElement { descending: flag },
        TopK { axis, largest: flag, index_dtype: dtype },
        Transpose,
        Difference { index_dtype: dtype },
        Unique { sorted: flag, equal_nans: flag, index_dtype: dtype },
    ]
}

proptest! {
    #![proptest_config(config(4000))]

    #[test]
    fn no_operands_cause_a_panic(operands in vec(tensors(), 1..6), axis in numbers(), bits: u32) {
        for op in ops(axis, bits) {
            _ = run(&*op, &operands);
        }
    }
}
