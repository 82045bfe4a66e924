//! Arithmetic, movement, indexing, reductions and linear algebra.

use graphpass::{Dim, SliceMasks};
use ndtensor::{DType, Tensor};
use ops::control::{EnsureFinite, EnsureShape};
use ops::elementwise::special::Function::*;
use ops::elementwise::*;
use ops::index::*;
use ops::movement::*;
use ops::nn::MatMul;
use ops::nn::einsum::equation::Equation;
use ops::nn::einsum::{BroadcastTail, Einsum, ReshapeTail};
use ops::reduce::*;
use ops_extra::linalg::LinearAlgebra;
use ops_extra::random::Dropout;
use ops_extra::signal::fourier::{Fourier, Transform, Transformer};
use runtime::control::Forward;
use runtime::gradients::Watch;

use super::{check, ints, many, narrow, none, one, positive, x};
use crate::shapes::SumTo;

pub fn functions() {
    use Unary::*;
    let anywhere = [
        Neg,
        Abs,
        Sign,
        Square,
        Reciprocal,
        Exp,
        Expm1,
        Floor,
        Ceil,
        Round,
        Sin,
        Cos,
        Atan,
        Sinh,
        Cosh,
        Tanh,
        Asinh,
        Erf,
        Erfc,
        Conj,
        Sigmoid,
        Relu,
        Relu6,
        LeakyRelu(0.25),
        ThresholdedRelu(0.5),
        HardSigmoid { alpha: 0.25, beta: 0.5 },
        HardSwish,
        Silu,
        Gelu,
        GeluTanh,
        Unary::SELU,
        Celu(2.0),
        Softplus,
        Softsign,
        Mish,
        Shrink { limit: 0.5, bias: 0.25 },
    ];
    let wide = Tensor::from([-6.4, -3.3, -1.2, -0.4, 0.3, 0.9, 2.6, 4.1, 6.7]);
    anywhere.into_iter().for_each(|function| one(function, std::slice::from_ref(&wide)));
    let bessels = [BesselJ, BesselY, BesselI, ScaledBesselI, BesselK, ScaledBesselK]
        .into_iter()
        .flat_map(|kind| [Special(kind(0)), Special(kind(1))]);
    let within = [Sqrt, Rsqrt, Log, Log1p, Tan, Asin, Acos, Atanh, Erfinv, Ndtri, Lgamma, Digamma];
    within.into_iter().chain(bessels).for_each(|function| one(function, &[positive(&[4], 0)]));
    one(Acosh, &[[1.5, 3.0].into()]);
    one(WherePositive, &[x(&[5], 0), x(&[5], 1)]);
}

pub fn arithmetic() {
    use Binary::*;
    let anywhere = [
        Add,
        Sub,
        Mul,
        Div,
        Max,
        Min,
        SquaredDifference,
        FloorDiv,
        FloorMod,
        TruncateMod,
        PRelu,
        DivNoNan,
        MulNoNan,
        Xdivy,
        Atan2,
    ];
    for shapes in [[&[2, 3][..], &[2, 3]], [&[2, 1], &[3]], [&[], &[3]]] {
        anywhere.into_iter().for_each(|op| one(op, &[x(shapes[0], 0), x(shapes[1], 1)]));
        [Pow, Xlogy, Xlog1py]
            .into_iter()
            .for_each(|op| one(op, &[positive(shapes[0], 0), positive(shapes[1], 1)]));
    }
    for op in [Igamma, Igammac, Zeta, Polygamma] {
        check(&[positive(&[3], 0)], &|sheet, x| vec![sheet.constant(2.0).with(op, x[0])]);
    }
    one(Pow, &[[0.0, -2.0].into(), ints([0, 3])]);
    one(AddN, &[x(&[2], 0), x(&[2], 1), x(&[2], 2)]);
    one(Clip, &[x(&[9], 0), (-0.5).into(), 0.7.into()]);
    one(Clip, &[x(&[9], 0), none(), 0.7.into()]);
    one(Select, &[[true, false, true].into(), x(&[2, 1], 0), x(&[3], 1)]);
    one(SelectRows, &[[true, false].into(), x(&[2, 3], 0), x(&[2, 3], 1)]);
    one(Cast(DType::F64), &[narrow(x(&[2], 0))]);
    one(TruncatingCast(DType::F64), &[x(&[2], 0)]);
    one(CastOnly(DType::F32, DType::F64), &[narrow(x(&[2], 0))]);
    one(CastLike, &[x(&[2], 0), x(&[], 1)]);
    one(IntegersToF64, &[x(&[2], 0)]);
    one(Watch, &[x(&[2], 0)]);
    one(EnsureShape { dims: vec![Dim::Known(2)] }, &[x(&[2], 0)]);
    one(EnsureFinite { message: String::new() }, &[x(&[2], 0)]);
    many(Forward, &[x(&[2], 0), x(&[3], 1)], 2, 2);
    for is_on in [false, true] {
        check(&[x(&[8], 0)], &|sheet, x| {
            let [key, counter] = [vec![7u64], vec![0u64, 0]].map(|words| sheet.constant(words));
            sheet.many(
                Dropout,
                &[key, counter, x[0], sheet.constant(0.25), sheet.constant(is_on)].map(Some),
                2,
            )[..1]
                .to_vec()
        });
    }
    check(&[x(&[3], 0), x(&[], 1)], &|sheet, parts| {
        let z = sheet.op(MakeComplex, parts);
        let w = (z * z.map(Unary::Exp) / (z + 3.0)).map(Unary::Conj);
        [ComplexPart::Real, ComplexPart::Imaginary, ComplexPart::Magnitude, ComplexPart::Angle]
            .map(|part| sheet.op(part, &[w]))
            .to_vec()
    });
}

pub fn movement() {
    let (cube, image) = (|| x(&[2, 3, 2], 0), || x(&[1, 2, 2, 4], 0));
    let (pads, block) =
        (|| Tensor::from([[1i64, 0], [2, 1], [0, 1]]), || Tensor::from([[0i64, 2], [1, 1]]));
    one(Transpose, &[cube(), ints([1, 2, 0])]);
    one(Transpose, &[cube()]);
    one(Reshape { zero_copies: false }, &[cube(), ints([-1, 4])]);
    one(BatchAxesFirst, &[image()]);
    one(
        BroadcastTail(ReshapeTail { from: [2, 2][..].into(), to: [4][..].into() }),
        &[x(&[3, 1, 2], 0)],
    );
    one(SpaceToBatch, &[image(), ints([2, 2]), block()]);
    one(BatchToSpace, &[x(&[4, 2, 2, 1], 0), ints([2, 2]), block()]);
    let blocks = Blocks { size: 2, layout: graphpass::Layout::ChannelsLast, by_channel: false };
    one(DepthToSpace(blocks), &[image()]);
    one(SpaceToDepth(blocks), &[image()]);
    one(Reverse, &[cube(), ints([1])]);
    one(ReverseSequence { batch_axis: 0, time_axis: 1 }, &[cube(), ints([2, 3])]);
    one(Roll, &[cube(), ints([1]), ints([1])]);
    one(Slice, &[cube(), ints([2]), ints([-9]), ints([1]), ints([-2])]);
    one(SliceBySize, &[cube(), ints([1, 1, 0]), ints([1, -1, 1])]);
    let (slice, bounds) = (
        || StridedSlice { masks: SliceMasks::default() },
        [ints([0, 2]), ints([2, 0]), ints([1, -1])],
    );
    one(slice(), &[&[cube()][..], &bounds].concat());
    one(SliceUpdate(slice()), &[&[cube()][..], &bounds, &[x(&[2], 1)]].concat());
    one(Tile, &[cube(), ints([2, 1, 2])]);
    one(Pad { mode: PadMode::Constant }, &[cube(), pads(), x(&[], 1)]);
    [PadMode::Edge, PadMode::Wrap, PadMode::Reflect]
        .into_iter()
        .for_each(|mode| one(Pad { mode }, &[cube(), pads()]));
    one(Expand { mutual: true }, &[x(&[3, 1], 0), ints([2, 1, 2])]);
    one(Fill, &[ints([2, 2]), x(&[], 0)]);
    one(SumTo, &[cube(), ints([3, 1])]);
    one(Concat, &[(-2i64).into(), cube(), x(&[2, 0, 2], 1), x(&[2, 1, 2], 2)]);
    many(Split { parts: 2, uneven: true }, &[cube(), 1i64.into()], 2, 1);
    one(Stack { axis: -1 }, &[x(&[2], 0), x(&[2], 1)]);
    many(Unstack { axis: 1, parts: 3 }, &[cube()], 3, 2);
}

pub fn indexing() {
    let (matrix, alignment) =
        (|| x(&[3, 3], 0), Alignment { upper_right: true, lower_right: false });
    let pairs = || Tensor::from([[0i64, 2], [1, 1], [0, 2]]);
    let kinds = [
        (Indexing::Axis { batch_dims: 0 }, ints([2, 0, 2]), &[3, 3][..]),
        (Indexing::Tuples { batch_dims: 0 }, pairs(), &[3]),
        (Indexing::Elements, pairs(), &[3, 2]),
    ];
    for (indexing, indices, shape) in kinds {
        let axis = if matches!(indexing, Indexing::Tuples { .. }) { none() } else { 1i64.into() };
        one(
            Gather { indexing, bounds: Bounds::Strict },
            &[matrix(), indices.clone(), axis.clone()],
        );
        for combine in [Combine::Replace, Combine::Add, Combine::Sub, Combine::Min, Combine::Max] {
            one(
                Scatter { indexing, bounds: Bounds::Strict, combine },
                &[matrix(), indices.clone(), x(shape, 1), axis.clone()],
            );
        }
    }
    one(
        Gather { indexing: Indexing::Axis { batch_dims: 1 }, bounds: Bounds::Skip },
        &[matrix(), [[0i64], [7], [2]].into(), 1i64.into()],
    );
    one(Columns, &[matrix(), ints([1, 1])]);
    one(Band, &[matrix(), 1i64.into(), 0i64.into()]);
    one(Triangle { upper: true }, &[matrix()]);
    one(GetDiagonals(alignment), &[matrix(), [-1, 0].into(), x(&[], 1)]);
    one(SetDiagonals(alignment), &[matrix(), x(&[3], 1)]);
    one(FromDiagonals(alignment), &[x(&[2], 0), 1.into(), (-1).into(), (-1).into(), x(&[], 1)]);
    one(FromTensorDiagonal, &[x(&[2], 0)]);
    one(TensorDiagonal, &[matrix()]);
    one(OneHot { axis: -1, wraps: false }, &[ints([1, 0]), 3i64.into(), x(&[], 0), x(&[], 1)]);
    one(
        Overwrite { axis: 1, circular: false },
        &[x(&[2, 3, 1], 0), x(&[2, 1, 1], 1), ints([2, 0])],
    );
    many(Partition { parts: 2 }, &[matrix(), [1, 0, 1].into()], 2, 2);
    one(Stitch, &[[2, 0].into(), [1, 2].into(), x(&[2], 0), x(&[2], 1)]);
    many(TopK { axis: 0, largest: true, index_dtype: DType::I32 }, &[matrix(), 2i64.into()], 2, 1);
}

pub fn reductions() {
    use Reduction::*;
    let with_zeros = || Tensor::from([[0.0, 2.0, -3.0], [0.0, 0.5, 0.0], [1.5, 0.7, 0.2]]);
    for (op, keep_dims) in [Sum, Mean, Max, Min, Prod, L1, L2, SumSquare, LogSum, LogSumExp]
        .into_iter()
        .flat_map(|op| [(op, false), (op, true)])
    {
        let data = if op == LogSum { positive(&[2, 3, 2], 0) } else { x(&[2, 3, 2], 0) };
        for axes in [ints([0, -1]), none()] {
            one(Reduce { keep_dims, ..Reduce::new(op) }, &[data.clone(), axes]);
        }
    }
    one(Reduce::new(Prod), &[with_zeros(), ints([1])]);
    for (exclusive, reverse) in [(false, false), (false, true), (true, false), (true, true)] {
        for op in [Accumulation::Sum, Accumulation::Prod] {
            one(Cumulative { op, exclusive, reverse }, &[with_zeros(), 1i64.into()]);
        }
    }
    for op in [Fold::Sum, Fold::Prod, Fold::Max, Fold::Min]
        .map(SegmentOp::Fold)
        .into_iter()
        .chain([SegmentOp::Mean, SegmentOp::SqrtN])
    {
        one(Segment { op, is_sorted: false }, &[x(&[4, 2], 0), ints([1, -1, 0, 1]), 2i64.into()]);
        one(
            Segment { op, is_sorted: true },
            &[x(&[4, 2], 0), ints([0, 0, 1]), none(), ints([3, 1, 3])],
        );
    }
}

pub fn algebra() {
    for (flip_a, flip_b) in [(false, false), (false, true), (true, false), (true, true)] {
        for (a, b) in [(&[][..], &[][..]), (&[2], &[]), (&[], &[2]), (&[2, 1], &[2])] {
            let shapes = [
                [a, if flip_a { &[3, 2] } else { &[2, 3] }].concat(),
                [b, if flip_b { &[1, 3] } else { &[3, 1] }].concat(),
            ];
            one(MatMul::new(flip_a, flip_b), &[x(&shapes[0], 0), x(&shapes[1], 1)]);
        }
    }
    for shapes in
        [[&[3][..], &[3]], [&[3], &[3, 2]], [&[3], &[2, 3, 2]], [&[2, 3], &[3]], [&[2, 1], &[3, 2]]]
    {
        one(
            MatMul { broadcasts_depth: shapes[0] == [2, 1], ..MatMul::default() },
            &[x(shapes[0], 0), x(shapes[1], 1)],
        );
    }
    let sums: [(&str, &[&[usize]]); 4] = [
        ("ii->i", &[&[3, 3]]),
        ("ab,bc,c->", &[&[2, 3], &[3, 2], &[2]]),
        ("a...b,...b->...a", &[&[2, 2, 3], &[3, 1, 3]]),
        ("ab,ab->a", &[&[2, 1], &[2, 3]]),
    ];
    for (equation, shapes) in sums {
        one(
            Einsum(Equation::parse(equation).unwrap()),
            &Vec::from_iter(shapes.iter().zip(0..).map(|(shape, salt)| x(shape, salt))),
        );
    }

    let square = || Tensor::from([[[2.0, 0.3, -0.5], [0.7, -1.5, 0.2], [0.1, 0.9, 1.8]]]);
    one(LinearAlgebra::Determinant, &[square()]);
    many(LinearAlgebra::LogDeterminant, &[square()], 2, 2);
    for adjoint in [false, true] {
        one(LinearAlgebra::Inverse { adjoint }, &[square()]);
        one(LinearAlgebra::Solve { adjoint }, &[square(), x(&[2, 3, 2], 0)]);
        [false, true].into_iter().for_each(|lower| {
            one(LinearAlgebra::SolveTriangular { lower, adjoint }, &[square(), x(&[1, 3, 2], 0)])
        });
    }
    check(&[square()], &|_, a| {
        vec![a[0].then(MatMul::new(false, true), &[a[0]]).then(LinearAlgebra::Cholesky, &[])]
    });

    for (rank, lengths) in [(1, vec![4i64]), (1, vec![5]), (1, vec![8]), (2, vec![2, 6])] {
        check(&[x(&[3, 5], 0), x(&[3, 5], 1)], &|sheet, parts| {
            let (z, lengths) = (sheet.op(MakeComplex, parts), sheet.constant(lengths.clone()));
            let apply = |transform, x| {
                sheet.op(Fourier { transformer: Transformer::new(transform), rank }, &[x, lengths])
            };
            let spectra = [
                apply(Transform::Forward, z),
                apply(Transform::Inverse, z),
                apply(Transform::RealForward, parts[0]),
            ];
            let parts = spectra.into_iter().flat_map(|z| {
                [ComplexPart::Real, ComplexPart::Imaginary].map(|part| sheet.op(part, &[z]))
            });
            parts.chain([apply(Transform::RealInverse, z)]).collect()
        });
    }
}
