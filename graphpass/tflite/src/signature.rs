//! The ways to call a model.

use graphpass::Fact;

/// One way to call a model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Signature {
    /// Its key.
    pub name: String,
    /// What a call takes.
    pub inputs: Vec<TensorInfo>,
    /// What a call gives.
    pub outputs: Vec<TensorInfo>,
}

/// An input or an output of a signature.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TensorInfo {
    /// What callers call it.
    pub name: String,
    /// The name of its tensor in the graph.
    pub tensor: String,
    /// Its dtype and shape, as the file declares them.
    pub fact: Fact,
    /// What its integers stand for, if it is quantised.
    pub quantization: Option<Quantization>,
}

/// Each integer stands for `(integer - zero_point) * scale`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantization {
    /// One for all, or one for each index of the axis.
    pub scales: Vec<f32>,
    /// One for each scale.
    pub zero_points: Vec<i64>,
    /// The axis along which several scales lie.
    pub axis: i64,
}
