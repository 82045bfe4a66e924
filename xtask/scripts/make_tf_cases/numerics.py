"""Special functions, gradients, linear algebra, quantisation and Fourier transforms."""

import numpy as np
import tensorflow as tf

from .build import INF, NAN, SUMS, Builder, Suite, op
from .ops import re_im

suite = Suite("numerics")

BESSEL = ("I0", "I0e", "I1", "I1e", "J0", "J1", "K0", "K0e", "K1", "K1e", "Y0", "Y1")
GRADIENTS = ("Elu", "Inv", "LeakyRelu", "Reciprocal", "Relu6", "Relu", "Rsqrt", "Selu", "Sigmoid",
             "Softplus", "Softsign", "Sqrt")
FLOATS = (np.float32, np.float64)


def square(g: Builder, size: int) -> tf.Tensor:
    """A batch of matrices that are far from singular."""
    return g.feed(g.normal([2, size, size]) + 4 * np.eye(size, dtype=np.float32))


def signal(g: Builder, shape: list[int]) -> tf.Tensor:
    return op.Complex(g.f(shape), g.f(shape))


suite.table({
    "bessel": lambda g: [
        getattr(op, f"Bessel{name}")(x) for dtype in FLOATS
        for x in [g.feed([*g.uniform([24], 0.05, 30), *g.uniform([8], 0.05, 3)], dtype)] for name in BESSEL
    ] + [getattr(op, f"Bessel{name}")(x) for x in [g.u([9], -9, 0)] for name in BESSEL[:6]],
    "gamma-family": lambda g: [
        [op.Digamma(x), op.Digamma(-x), op.Igamma(a, x), op.Igammac(a, x), op.Zeta(a + 1.1, x),
         op.Polygamma(g.feed(g.ints([30], 0, 4), dtype), x), op.Betainc(a, x, g.u([30], 0, 1, dtype))]
        for dtype in [np.float64] for a, x in [(g.u([30], 0.1, 12, dtype), g.u([30], 0.1, 12, dtype))]],
    "gamma-family-borders": lambda g: [
        op.Igamma(a := g.feed([1.0, 0.0, -1.0, 2.0, 2.0, NAN]), x := g.feed([0.0, 1, 1, -1, INF, 1])),
        op.Igammac(a, x), op.Zeta(g.feed([1.0, 0.5, 2.0, 3.0]), g.feed([1.0, 1.0, -1.5, 2.0])),
        op.Betainc(g.feed(2.0), g.feed(3.0), g.feed([0.0, 1.0, 0.25, -1.0, 2.0]))],
    "outside-domains": lambda g: [
        [[getattr(op, name)(x) for name in ("Digamma", "Lgamma", "Erfinv", "Ndtri")],
         # At 0, TensorFlow's Y1 is NaN in float32, and its true value in float64.
         [getattr(op, f"Bessel{name}")(finite) for name in BESSEL if (name, dtype) != ("Y1", np.float32)],
         [getattr(op, name)(a, b) for name in ("Igamma", "Igammac", "Zeta", "Polygamma")],
         op.Betainc(*(g.feed(grid) for grid in np.meshgrid(*[np.array([-1, 0, 0.5, 1, 2], dtype)] * 3)))]
        for dtype in FLOATS for edges in [np.array([-2.5, -1, 0, 0.5, 1, 2, -INF, INF, NAN], dtype)]
        for x, finite in [(g.feed(edges), g.feed(edges[:6]))] for a, b in [map(g.feed, np.meshgrid(edges, edges))]],
    "complex-far-out": lambda g: re_im([
        op.Tan(z := op.Complex(g.feed([1.0, -2.0, 400.0, -500.0]), g.feed([400.0, -500.0, 1.0, 2.0]))), op.Tanh(z),
        op.RealDiv(z, op.Complex(g.feed([INF, 1.0, -INF, 2.0]), g.feed([1.0, INF, 0.0, 3.0])))]),
    "max-pool-of-nan": lambda g: [
        op.MaxPool(x, [1, 1, 2, 1], [1, 1, 2, 1], "VALID") for dtype in FLOATS
        for x in [g.feed(np.array([NAN, 1, 2, NAN, NAN, NAN, -INF, -INF], dtype).reshape(1, 1, 8, 1))]],
    "inverse-functions": lambda g: [
        op.Erfinv(g.feed([*g.uniform([20], -1, 1), -1, 0, 1], np.float32)),
        op.Ndtri(g.feed([*g.uniform([20], 0, 1), 0, 1e-30, 1], np.float32)),
        op.Acosh(g.u([9], 0.5, 40)), op.Inv(g.f([5]))],
    "rarer-elementwise": lambda g: [
        op.AccumulateNV2([x := g.f([3, 4]), y := g.f([3, 4]), x], [3, 4]),
        op.ApproximateEqual(x, y, 0.7), op.BiasAddV1(x, g.f([4])),
        (op.NextAfter(x, y) - x) * 1e7, op.PopulationCount(g.full_range([9], np.int32)),
        op.PopulationCount(g.full_range([9], np.uint8)),
        op.Xlog1py(g.feed([0.0, 2.0, 0.0]), g.feed([-1.0, 0.5, NAN])),
        *(op.ToBool(v) for v in (g.feed(0.0), g.feed(3), g.feed(""), g.f([0, 2]), g.f([2]))),
        op.CheckNumericsV2(x, "x"), op.DebugGradientIdentity(x), op.DeepCopy(x), op.GuaranteeConst(x)],
    "activation-gradients": lambda g: [
        getattr(op, f"{name}Grad")(x, y) for x, y in [(g.f([24], 4), g.f([24], 4))] for name in GRADIENTS],
    "cumulative-logsumexp": lambda g: [
        op.CumulativeLogsumexp(x, g.axis(2), exclusive, reverse)
        for x in [g.f([3, 5], 30)] for exclusive in (False, True) for reverse in (False, True)],
    "counted-segments": lambda g: [
        getattr(op, f"SparseSegment{name}WithNumSegments")(x, g.i([4], 0, 4), g.feed([0, 0, 2, 2]), 5)
        for x in [g.f([5, 2])] for name in ("Mean", "SqrtN")],
    "rarer-products": lambda g: [
        op.SparseMatMul(g.f([4, 3]), g.f([5, 4]), True, True), op.Cross(g.f([2, 3]), g.f([2, 3])),
        re_im([op.ConjugateTranspose(signal(g, [2, 3, 4]), g.perm(3))])],
    "linspace": lambda g: [
        op.LinSpace(g.f([]), g.f([], 9), g.dim(3, 9)), op.LinSpace(g.f([]), 2.0, np.int64(1))],
    "dequantize": lambda g: [
        op.Dequantize(op.Bitcast(g.full_range([2, 6], plain), coded), -1.5, 2.5, mode, narrow)
        for plain, coded in ((np.uint8, tf.quint8), (np.int8, tf.qint8), (np.int16, tf.qint16))
        for mode, narrow in (("MIN_COMBINED", False), ("MIN_FIRST", False), ("SCALED", True))],
    "quantized-weights": lambda g: [
        op.MatMul(g.f([2, 5]), op.Dequantize(tf.constant(g.ints([5, 3], 0, 255, np.uint8), tf.quint8),
                                             -0.9, 1.2, "MIN_FIRST")),
        op.Dequantize(tf.constant(np.full([2, 3], -7, np.int8), tf.qint8), [-1.0, -2.0], [1.0, 3.0], "SCALED", axis=0),
        op.Dequantize(*op.QuantizeV2(g.w([4, 3]), -1.0, 1.0, tf.quint16))],
    "quantize": lambda g: [
        [op.Bitcast(coded.output, plain), coded.output_min, coded.output_max]
        for x in [g.f([3, 5], 2)] for plain, dtype in ((tf.uint8, tf.quint8), (tf.int8, tf.qint8))
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
        for coded in [op.QuantizeV2(x, -1.3, 2.6, dtype, mode)]],
    "quantize-and-dequantize": lambda g: [
        op.QuantizeAndDequantizeV2(x := g.f([3, 5], 2), 0.0, 0.0),
        op.QuantizeAndDequantizeV2(x, -1.0, 2.0, True, 4, True, "HALF_UP", True),
        op.QuantizeAndDequantizeV3(op.Abs(x), 0.0, 3.0, 5, False),
        op.QuantizeAndDequantizeV4(x, -1.5, 0.5, range_given=True),
        op.QuantizeAndDequantizeV2(x, np.zeros(3, np.float32), np.zeros(3, np.float32), axis=0)],
})

suite.table({
    "solvers": lambda g: [
        op.LogMatrixDeterminant(a := square(g, n := g.dim(3, 5))), op.Lu(g.f([2, n, n])),
        *(op.MatrixTriangularSolve(a, g.f([n, 2]), lower, adjoint)
          for lower in (False, True) for adjoint in (False, True)),
        *(op.MatrixSolveLs(g.f([rows, 5]), g.f([rows, 2]), np.float64(0.3)) for rows in (3, 8)),
        op.MatrixSolveLs(g.f([9, 3]), g.f([9, 2]), np.float64(0), fast=False)],
    "qr": lambda g: [op.Qr(g.f([2, *shape]), full) for shape in ([5, 3], [3, 5]) for full in (False, True)],
    # The sign of an eigenvector or a singular vector is free.
    "eigenvectors": lambda g: [
        [e, op.Abs(v)] for a in [g.f([2, 4, 4])] for e, v in [op.SelfAdjointEigV2(a + tf.linalg.adjoint(a))]],
    "svd": lambda g: [
        [s, op.Abs(u), op.Abs(v), tf.matmul(u * s[:, None], v, adjoint_b=True)]
        for shape in ([5, 3], [3, 5]) for s, u, v in [op.Svd(g.f([2, *shape]))]],
    "fourier-planes": lambda g: [
        re_im([getattr(op, name)(z) for z in [signal(g, [2, 3, 4, 5])]
               for name in ("FFT2D", "IFFT2D", "FFT3D", "IFFT3D")]),
        re_im([op.RFFT3D(g.f([2, 3, 5, 6]), [3, 4, 6])]),
        op.IRFFT2D(op.RFFT2D(g.f([2, 4, 6]), [4, 6]), [4, 6]),
        op.IRFFT3D(op.RFFT3D(g.f([3, 4, 5]), [3, 4, 5]), [3, 4, 5])],
    "audio": lambda g: [
        sound := op.DecodeWav(op.EncodeWav(g.u([700, 2], -1.1, 1.1), 16000)),
        op.DecodeWav(op.EncodeWav(sound.audio, 8000), 1, 710).audio,
        op.AudioSpectrogram(sound.audio, 100, 150),
        op.Mfcc(op.AudioSpectrogram(sound.audio, 256, 128, True), sound.sample_rate)],
}, **SUMS)
