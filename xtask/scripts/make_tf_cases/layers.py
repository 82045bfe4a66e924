"""Convolutions, image ops, recurrent cells and decoders that few models use."""

import numpy as np
import tensorflow as tf

from .build import SUMS, Builder, Fetches, Suite, op
from .ops import boxes

suite = Suite("layers")

PADDINGS = ("SAME", "VALID")
KERNELS = ("lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic")


def lstm_operands(g: Builder, inputs: int, cells: int) -> list[tf.Tensor]:
    """The two states, the weights, the three peepholes and the bias."""
    states = [g.f([2, cells]), g.f([2, cells])]
    return [*states, g.w([inputs + cells, 4 * cells]), *(g.f([cells]) for _ in range(3)), g.f([4 * cells])]


suite.table({
    "conv-of-any-rank": lambda g: [
        op.Conv(g.f([2, 6, 7, 3]), g.w([3, 2, 3, 4]), [1, 2, 1, 1], "SAME"),
        op.Conv(g.f([1, 4, 5, 4, 2]), g.w([2, 3, 2, 2, 3]), [1, 1, 2, 1, 1], "VALID")],
    "transposed-convolutions": lambda g: [
        op.Conv3DBackpropInputV2([1, 4, 5, 4, 2], g.w([2, 3, 2, 2, 3]), g.f([1, 2, 3, 4, 3]),
                                 [1, 2, 2, 1, 1], "SAME"),
        op.DepthwiseConv2dNativeBackpropInput([2, 7, 6, 3], g.w([3, 2, 3, 2]), g.f([2, 3, 3, 6]),
                                              [1, 2, 2, 1], "VALID")],
    # One image only: TensorFlow's kernel gets the later ones of a batch wrong.
    "padded-convolution": lambda g: [
        op.FusedPadConv2D(x, [[0, 0], [1, 2], [2, 1], [0, 0]], g.w([3, 3, 2, 4]), mode, [1, 2, 1, 1], "VALID")
        for x in [g.f([1, 8, 7, 2])] for mode in ("REFLECT", "SYMMETRIC")],
    "morphology": lambda g: [
        op.Dilation2D(x, g.f([3, 2, 2]), [1, 2, 1, 1], [1, 1, 2, 1], padding)
        for x in [g.image(2)] for padding in PADDINGS],
    "volume-patches": lambda g: [
        op.ExtractVolumePatches(x, [1, 2, 3, 2, 1], [1, 2, 1, 2, 1], padding)
        for x in [g.f([1, 3, 4, 3, 2])] for padding in PADDINGS],
    "batch-norm-v2": lambda g: [
        op.FusedBatchNormV2(x := g.image(3), g.f([3]), g.f([3]), g.f([3]), g.u([3], 0.5, 2),
                            is_training=False).y,
        op.FusedBatchNormV2(x, g.f([3]), g.f([3]), g.f([0]), g.f([0]))[:3]],
    "colours": lambda g: [
        op.RGBToHSV(x := g.u([2, 4, 5, 3], 0, 1)), op.HSVToRGB(x), op.AdjustContrastv2(x, 1.7),
        op.AdjustHue(x, g.real(-1, 1)), op.AdjustSaturation(x, 0.4), op.AdjustSaturation(x, 2.5)],
    "projective-transforms": lambda g: [
        [op.ImageProjectiveTransformV2(x, warp, [6, 7], interpolation, fill),
         op.ImageProjectiveTransformV3(x, warp[:1], [5, 4], 0.5, interpolation, fill)]
        for x in [g.f([2, 5, 6, 2])]
        for warp in [g.feed(g.normal([2, 8]) * [0.5, 0.5, 3, 0.5, 0.5, 3, 0.02, 0.02], np.float32)]
        for interpolation in ("NEAREST", "BILINEAR") for fill in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")],
    "scale-and-translate": lambda g: [
        op.ScaleAndTranslate(x, [4, 9], [0.57, 1.43], [0.3, -0.6], kernel, antialias)
        for x in [g.f([1, 7, 6, 2])] for kernel in KERNELS for antialias in (False, True)],
    "suppression": lambda g: [
        op.NonMaxSuppression(g.feed(boxes(g, [12])), g.u([12], 0, 1), 6, 0.3),
        op.NonMaxSuppressionWithOverlaps(g.u([9, 9], 0, 1), g.u([9], 0, 1), 5, 0.7, 0.2)],
    "lstm-cell": lambda g: [
        op.LSTMBlockCell(g.f([2, 3]), *lstm_operands(g, 3, 4), 0.5, clip, peephole)
        for clip, peephole in ((-1, False), (0.6, True))],
    "lstm-block": lambda g: [
        op.BlockLSTM(np.int64(4), g.f([4, 2, 3]), *lstm_operands(g, 3, 5), 0.5, 0.8, True),
        op.BlockLSTMV2(np.int64(4), g.f([4, 2, 3]), *lstm_operands(g, 3, 5)),
        op.BlockLSTMV2(np.int64(2), g.f([4, 2, 3]), *lstm_operands(g, 3, 5)).h],
    "gru-cell": lambda g: op.GRUBlockCell(
        g.f([2, 3]), g.f([2, 4]), g.w([7, 8]), g.w([7, 4]), g.f([8]), g.f([4])),
}, **SUMS)


@suite.case(**SUMS)
def ctc_decoders(g: Builder) -> Fetches:
    logits, lengths = g.f([9, 12, 5], 2), g.i([12], 4, 9)
    greedy = [op.CTCGreedyDecoder(logits, lengths, *options) for options in ((False,), (True, 0))]
    beams = [op.CTCBeamSearchDecoder(logits, lengths, *options) for options in ((8, 2, False), (3, 1, True))]
    return [greedy, beams]
