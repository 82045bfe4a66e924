//! The gradient ops of layers. Most are the forward op again, with a request for its gradient.

use graphpass::Port;
use ndtensor::{DType, Tensor};
use ops::elementwise::{Binary, Cast};
use ops::index::{Combine, Gather, Indexing, Scatter};
use ops::movement::{Concat, FillLike, Flatten, Pad, Reshape, Shape, Unsqueeze};
use ops::nn::conv::{FilterGradient, FilterLayout};
use ops::nn::resize::Method;
use ops::nn::{ChannelMoments, ChannelSums, MaxPoolBy, Pooling};
use ops::quant::ranged::FakeQuantize;
use ops::reduce::{Fold, Reduce, Reduction, Segment, SegmentOp};
use ops_extra::image::regions::{CropAndResize, CropGradient};
use runtime::OpResult;

use super::window::{channels_first, conv, max_pool_of, pool, window_of_operands};
use super::{Node, Ports, Table, image, layers, quantize, rearrange};
use crate::formulas::batch_norm;

pub const RULES: Table = &[
    ("AvgPool3DGrad AvgPoolGrad", average_pool),
    ("BiasAddGrad", |n| n.direct(ChannelSums { channels_first: channels_first(n)? })),
    ("Conv2DBackpropFilter Conv3DBackpropFilterV2", |n| filter(n, FilterLayout::OutputsLast)),
    ("CropAndResizeGradBoxes", |n| Ok(vec![crop(n, n.input(1)?, [2, 3])?[1]])),
    ("CropAndResizeGradImage", crop_image),
    ("DepthwiseConv2dNativeBackpropFilter", |n| filter(n, FilterLayout::Depthwise)),
    ("FakeQuantWithMinMaxArgsGradient", fake_quantize_by_attributes),
    ("FakeQuantWithMinMaxVarsGradient", |n| fake_quantize(n, quantize::fake(n, None)?)),
    ("FakeQuantWithMinMaxVarsPerChannelGradient", |n| {
        fake_quantize(n, quantize::fake(n, Some(-1))?)
    }),
    ("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", fused_batch_norm),
    ("LRNGrad", |n| {
        n.gradients_of([n.input(1)?], n.input(0)?, |x| Ok(n.emit(layers::local_response(n)?, x)))
    }),
    ("MaxPool3DGrad MaxPoolGrad", |n| {
        n.gradients_of([n.input(0)?], n.input(2)?, |[x]| max_pool_of(n, x))
    }),
    ("MaxPoolGradV2", max_pool_by_operands),
    ("MaxPoolGradWithArgmax", max_pool_by_places),
    ("MirrorPadGrad", mirror_pad),
    ("ResizeBicubicGrad", |n| resize(n, n.input(1)?, image::bicubic(n)?)),
    ("ResizeBilinearGrad", |n| resize(n, n.input(1)?, Method::LINEAR)),
    ("ResizeNearestNeighborGrad", resize_nearest),
    ("SparseSegmentMeanGrad", |n| segments(n, SegmentOp::Mean)),
    ("SparseSegmentSqrtNGrad", |n| segments(n, SegmentOp::SqrtN)),
    ("SparseSegmentSumGrad", |n| segments(n, SegmentOp::Fold(Fold::Sum))),
];

fn sizes(n: &Node, x: Port, start: i64, end: Option<i64>) -> Port {
    n.emit(Shape { dtype: DType::I64, start, end }, [x])
}

/// A stand-in for the operand of a linear op, whose gradient needs only its shape.
fn zeros(n: &Node, like: Port, shape: &[Port]) -> Port {
    let parts = shape.iter().map(|&part| n.emit(Cast(DType::I64), [part]));
    n.emit(
        FillLike::Zeros,
        [like, n.emit(Concat, [n.scalar(0i64)].into_iter().chain(parts).collect::<Ports>())],
    )
}

fn average_pool(n: &Node) -> OpResult<Ports> {
    let ([shape, cotangent], op) =
        (n.first_inputs()?, pool(n, Pooling::Mean { counts_padding: false })?);
    n.gradients_of([zeros(n, cotangent, &[shape])], cotangent, |x| Ok(n.emit(op, x)))
}

fn max_pool_by_operands(n: &Node) -> OpResult<Ports> {
    let ([x, _, cotangent, taps, strides], op) =
        (n.first_inputs()?, MaxPoolBy(window_of_operands(n)?));
    n.gradients_of([x], cotangent, |[x]| Ok(n.emit(op, [x, taps, strides])))
}

fn max_pool_by_places(n: &Node) -> OpResult<Ports> {
    n.ignore(&["ksize", "strides", "padding"]);
    let axis = i64::from(!n.attr::<bool>("include_batch_in_index")?);
    let [x, cotangent, places] = n.first_inputs()?.map(|x| n.emit(Flatten { axis }, [x]));
    let add = Scatter { indexing: Indexing::Elements, ..Scatter::rows(Combine::Add) };
    let sums = n.emit(add, [n.emit(FillLike::Zeros, [x]), places, cotangent, n.scalar(1i64)]);
    Ok(vec![n.emit(Reshape { zero_copies: false }, [sums, sizes(n, n.input(0)?, 0, None)])])
}

fn filter(n: &Node, layout: FilterLayout) -> OpResult<Ports> {
    let [images, shape, cotangent] = n.first_inputs()?;
    Ok(vec![n.emit(FilterGradient(conv(n, layout)?), [images, cotangent, shape])])
}

fn crop(n: &Node, images: Port, [boxes, owners]: [usize; 2]) -> OpResult<Ports> {
    let op = CropAndResize {
        is_linear: n.choice("method", &[("bilinear", true), ("nearest", false)])?,
        fill: 0.0,
    };
    Ok(n.emit_many(CropGradient(op), [images, n.input(boxes)?, n.input(owners)?, n.input(0)?], 2))
}

fn crop_image(n: &Node) -> OpResult<Ports> {
    let like = n.emit(Cast(n.attr("T")?), [n.scalar(0f32)]);
    Ok(vec![crop(n, zeros(n, like, &[n.input(3)?]), [1, 2])?[0]])
}

fn fake_quantize(n: &Node, op: FakeQuantize) -> OpResult<Ports> {
    let [cotangent, x, low, high] = n.first_inputs()?;
    n.gradients_of([x, low, high], cotangent, |operands| Ok(n.emit(op, operands)))
}

fn fake_quantize_by_attributes(n: &Node) -> OpResult<Ports> {
    let ([cotangent, x], op) = (n.first_inputs()?, quantize::fake(n, None)?);
    let (low, high) = (n.scalar(n.attr::<f32>("min")?), n.scalar(n.attr::<f32>("max")?));
    n.gradients_of([x], cotangent, |[x]| Ok(n.emit(op, [x, low, high])))
}

fn fused_batch_norm(n: &Node) -> OpResult<Ports> {
    n.ignore(&["U"]);
    let [cotangent, x, scale, mean, variance] = n.first_inputs()?;
    let (epsilon, channels_first, is_training) =
        (n.attr("epsilon")?, channels_first(n)?, n.attr("is_training")?);
    let mut gradients = n.gradients_of([x, scale, scale], cotangent, |[x, scale, offset]| {
        let moments = if is_training {
            n.emit_many(ChannelMoments { channels_first }, [x], 3)
        } else {
            vec![mean, variance]
        };
        Ok(batch_norm(n, x, [scale, offset, moments[0], moments[1]], epsilon, channels_first))
    })?;
    gradients.extend([n.constant(Tensor::vector(Vec::<f32>::new())); 2]);
    Ok(gradients)
}

fn mirror_pad(n: &Node) -> OpResult<Ports> {
    let ([cotangent, pads], mode) = (n.first_inputs()?, n.choice("mode", rearrange::MIRRORS)?);
    let added =
        n.emit(Reduce::new(Reduction::Sum), [n.emit(Cast(DType::I64), [pads]), n.ints(&[1])]);
    let x = zeros(n, cotangent, &[n.emit(Binary::Sub, [sizes(n, cotangent, 0, None), added])]);
    n.gradients_of([x], cotangent, |[x]| Ok(n.emit(Pad { mode }, [x, pads])))
}

fn resize(n: &Node, images: Port, method: Method) -> OpResult<Ports> {
    let (cotangent, op) = (n.input(0)?, image::resizing(n, method)?);
    let floats = if let Method::Nearest(_) = method {
        |_: &Node, x| x
    } else {
        |n: &Node, x| n.emit(Cast(DType::F32), [x])
    };
    n.gradients_of([images], cotangent, |[x]| {
        Ok(n.emit(op, [floats(n, x), sizes(n, cotangent, 1, Some(3))]))
    })
}

fn resize_nearest(n: &Node) -> OpResult<Ports> {
    let [cotangent, size] = n.first_inputs()?;
    let shape = [sizes(n, cotangent, 0, Some(1)), size, sizes(n, cotangent, 3, None)];
    resize(n, zeros(n, cotangent, &shape), image::nearest(n)?)
}

fn segments(n: &Node, op: SegmentOp) -> OpResult<Ports> {
    let [cotangent, rows, ids, count] = n.first_inputs()?;
    let data = zeros(
        n,
        cotangent,
        &[n.emit(Unsqueeze, [count, n.ints(&[0])]), sizes(n, cotangent, 1, None)],
    );
    let segments = n.emit(Gather::STRICT, [sizes(n, cotangent, 0, None), n.scalar(0i64)]);
    n.gradients_of([data], cotangent, |[data]| {
        Ok(n.emit(Segment { op, is_sorted: true }, [data, ids, segments, rows]))
    })
}
