//! The layers of neural networks. Images are `[batch, height, width, channels]`.

use super::maths::unary;
use super::{OpBuilder, Operand, Output};

/// How a sliding window treats the edges of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Padding {
    /// The window stays inside.
    Valid,
    /// The image is padded, so that each output size is the input size over the stride.
    Same,
}

/// Layers. Images are `[batch, height, width, channels]`, and sizes and strides `[height, width]`.
impl<'g> Output<'g> {
    unary! {
        relu "Relu" "Replaces negative elements by zero."
        relu6 "Relu6" "Limits the elements to the range from 0 to 6."
        elu "Elu" "The exponential linear unit."
        sigmoid "Sigmoid" "The logistic function."
        tanh "Tanh" "The hyperbolic tangents."
        softplus "Softplus" "The logarithm of one plus the exponential."
        softmax "Softmax" "The softmax over the last axis."
        log_softmax "LogSoftmax" "The logarithm of the softmax over the last axis."
    }

    /// Multiplies negative elements by `alpha`.
    #[track_caller]
    pub fn leaky_relu(self, alpha: f32) -> Self {
        self.apply("LeakyRelu").attr("alpha", alpha).output()
    }

    /// Adds a vector along the last axis.
    #[track_caller]
    pub fn bias_add(self, bias: impl Into<Operand<'g>>) -> Self {
        self.apply("BiasAdd").alike(bias).output()
    }

    /// Convolves with a filter of shape `[height, width, inputs, outputs]`.
    #[track_caller]
    pub fn conv2d(
        self,
        filter: impl Into<Operand<'g>>,
        strides: [u32; 2],
        padding: Padding,
    ) -> Self {
        slide(self.apply("Conv2D").input(filter), strides, padding)
    }

    /// Convolves each channel with its own filters, of shape `[height, width, inputs, multiplier]`.
    #[track_caller]
    pub fn depthwise_conv2d(
        self,
        filter: impl Into<Operand<'g>>,
        strides: [u32; 2],
        padding: Padding,
    ) -> Self {
        slide(self.apply("DepthwiseConv2dNative").input(filter), strides, padding)
    }

    /// The largest element in each window.
    #[track_caller]
    pub fn max_pool(self, size: [u32; 2], strides: [u32; 2], padding: Padding) -> Self {
        slide(self.apply("MaxPool").attr("ksize", all_axes(size)), strides, padding)
    }

    /// The mean of each window, not counting padding.
    #[track_caller]
    pub fn avg_pool(self, size: [u32; 2], strides: [u32; 2], padding: Padding) -> Self {
        slide(self.apply("AvgPool").attr("ksize", all_axes(size)), strides, padding)
    }

    /// Keeps the first axis, and makes one of all the others.
    #[track_caller]
    pub fn flatten(self) -> Self {
        let product = |shape: Vec<i64>| {
            let mut sizes = shape.get(1..)?.iter().map(|&size| (size > 0).then_some(size));
            sizes.try_fold(1_i64, |product, size| product.checked_mul(size?))
        };
        match self.static_shape().and_then(product) {
            Some(columns) => self.reshape([-1, columns]),
            None => {
                let (g, rows) = (self.builder, self.shape().gather(0, 0));
                self.reshape(g.stack([rows, g.constant(-1)], 0))
            }
        }
    }

    /// For each index, a `float32` vector of length `depth` that is 1 there and 0 elsewhere.
    #[track_caller]
    pub fn one_hot(self, depth: i32) -> Self {
        self.apply("OneHot").input(depth).input(1f32).input(0f32).output()
    }
}

fn slide(op: OpBuilder<'_>, strides: [u32; 2], padding: Padding) -> Output<'_> {
    let padding = match padding {
        Padding::Valid => "VALID",
        Padding::Same => "SAME",
    };
    op.attr("strides", all_axes(strides)).attr("padding", padding).output()
}

fn all_axes([height, width]: [u32; 2]) -> Vec<i64> {
    vec![1, height.into(), width.into(), 1]
}
