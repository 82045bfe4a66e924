//! Whatever its operands, a kernel gives a result or a fault.

use graphpass::{Layout, SliceMasks};
use ndtensor::{DType, Tensor};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{config, run};
use crate::exec::Op;
use crate::ops::bins::Grouping;
use crate::ops::indexing::{Bounds, Indexing};
use crate::ops::pad::PadMode;
use crate::ops::scatter::Combine;
use crate::ops::{
    band, bins, bitcast, blocks, concat, coordinates, diagonal, gather, pad, partition, range,
    repeat, reverse, scatter, shape, shape_lists, slice, top_k, transpose, unique,
};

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
    ($($kernel:expr),+ $(,)?) => { vec![$(Box::new($kernel) as Box<dyn Op>),+] };
}

/// `bits` picks among the kernels' settings.
fn kernels(axis: i64, bits: u32) -> Vec<Box<dyn Op>> {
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
    let image = blocks::Blocks { size: count, layout: Layout::ChannelsLast, by_channel: flag };
    let alignment = diagonal::Alignment { upper_right: flag, lower_right: !flag };
    let grouping =
        [Grouping::Whole, Grouping::Dense, Grouping::Ragged, Grouping::Sparse][choice(4)];
    boxed![
        band::Band,
        band::Eye { diagonal: axis, dtype: None },
        band::Triangle { upper: flag },
        bins::Bincount { grouping, binary: flag },
        bins::Histogram { dtype },
        bins::SearchSorted { after_equals: flag, index_dtype: dtype },
        bitcast::Bitcast { dtype, regroups: flag },
        blocks::BatchToSpace,
        blocks::DepthToSpace(image),
        blocks::SpaceToBatch,
        blocks::SpaceToDepth(image),
        concat::Concat,
        concat::Split { parts: choice(4), uneven: flag },
        concat::Stack { axis },
        concat::Unstack { axis, parts: choice(3) },
        coordinates::InvertPermutation,
        coordinates::NonZero,
        coordinates::OneHot { axis, wraps: flag },
        coordinates::Unravel,
        diagonal::FromDiagonals(alignment),
        diagonal::FromTensorDiagonal,
        diagonal::GetDiagonals(alignment),
        diagonal::SetDiagonals(alignment),
        diagonal::TensorDiagonal,
        gather::Gather { indexing, bounds },
        pad::Pad { mode: [Constant, Edge, Reflect, ReflectOnce, SymmetricOnce, Wrap][choice(6)] },
        partition::Partition { parts: 3 },
        partition::Stitch,
        range::LinSpace,
        range::Range { strict: flag, counts_in_f64: !flag, accumulates: !flag },
        repeat::Expand { mutual: flag },
        repeat::Fill,
        repeat::Tile,
        reverse::Reverse,
        reverse::ReverseSequence { batch_axis: axis, time_axis: 1 },
        reverse::Roll,
        scatter::Overwrite { axis, circular: flag },
        scatter::Scatter { indexing, bounds, combine: [Combine::Replace, Combine::Div][choice(2)] },
        scatter::ScatterMean { indexing },
        shape::Flatten { axis },
        shape::Reshape { zero_copies: flag },
        shape::Shape { dtype, start: axis, end: None },
        shape::Squeeze,
        shape::Unsqueeze,
        shape_lists::BroadcastAxes,
        shape_lists::ConcatOffsets,
        slice::Slice,
        slice::SliceBySize,
        slice::SliceUpdate(slice::StridedSlice { masks }),
        slice::StridedSlice { masks },
        top_k::InTopK,
        top_k::NthElement { descending: flag },
        top_k::TopK { axis, largest: flag, index_dtype: dtype },
        transpose::Transpose,
        unique::Difference { index_dtype: dtype },
        unique::Unique { sorted: flag, equal_nans: flag, index_dtype: dtype },
    ]
}

proptest! {
    #![proptest_config(config(4000))]

    #[test]
    fn no_operands_cause_a_panic(operands in vec(tensors(), 1..6), axis in numbers(), bits: u32) {
        for kernel in kernels(axis, bits) {
            _ = run(&*kernel, &operands);
        }
    }
}
