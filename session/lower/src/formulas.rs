//! Ops that both formats have, and that are a few other ops put together.

use graphpass::Port;
use ndtensor::DType;
use ops::elementwise::{Binary, CastLike, CastOnly, Unary};
use ops::nn::ScaleShift;

use crate::node::Node;

impl Node<'_> {
    /// `value` as a scalar of the dtype that `like` has.
    pub fn scalar_like(&self, value: impl Into<f64>, like: Port) -> Port {
        self.emit(CastLike, [self.scalar(value.into()), like])
    }
}

/// `(x - mean) / sqrt(variance + epsilon) * scale + offset`, as one product and one sum for each
/// element. Constant statistics fold, and the rest then folds into a convolution.
#[cfg_attr(not(any(feature = "onnx", feature = "tensorflow")), expect(dead_code))]
pub fn batch_norm(
    n: &Node,
    x: Port,
    [scale, offset, mean, variance]: [Port; 4],
    epsilon: f32,
    channels_first: bool,
) -> Port {
    // A variance may be too large for the dtype of a scale of 16 bits.
    let widen = |x, half| n.emit(CastOnly(half, DType::F32), [x]);
    let scale = [DType::F16, DType::BF16].into_iter().fold(scale, widen);
    let [offset, mean, variance] = [offset, mean, variance].map(|x| n.emit(CastLike, [x, scale]));
    let spread = n.emit(Binary::Add, [variance, n.scalar_like(epsilon, variance)]);
    let factor = n.emit(Binary::Mul, [scale, n.emit(Unary::Rsqrt, [spread])]);
    let shift = n.emit(Binary::Sub, [offset, n.emit(Binary::Mul, [mean, factor])]);
    n.emit(ScaleShift { channels_first }, [x, factor, shift])
}
