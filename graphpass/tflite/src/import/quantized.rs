//! Spells out what an op on quantised tensors means: the same op on the floats that they stand for.

use graphpass::{Attr, Dim, Fact, NamedOp};
use ndtensor::{DType, Tensor};

use super::subgraph::{Operator, Subgraph};
use super::tensor::Declared;
use crate::roles::stamp;
use crate::{Quantization, Result};

/// These move or compare the integers themselves, whatever they stand for.
#[rustfmt::skip]
const TAKE_INTEGERS: &[&str] = &[
    "ARG_MAX", "ARG_MIN", "ASSIGN_VARIABLE", "BATCH_TO_SPACE_ND", "BITCAST", "BROADCAST_TO", "CAST",
    "DENSIFY", "DEPTH_TO_SPACE", "DYNAMIC_UPDATE_SLICE", "EXPAND_DIMS", "FILL", "GATHER",
    "GATHER_ND", "IF", "MATRIX_DIAG", "MATRIX_SET_DIAG", "MAXIMUM", "MINIMUM", "MIRROR_PAD", "PACK",
    "PADV2", "RANK", "READ_VARIABLE", "REDUCE_MAX", "REDUCE_MIN", "RESHAPE",
    "RESIZE_NEAREST_NEIGHBOR", "REVERSE_SEQUENCE", "REVERSE_V2", "SCATTER_ND", "SELECT",
    "SELECT_V2", "SHAPE", "SLICE", "SPACE_TO_DEPTH", "SPARSE_TO_DENSE", "SPLIT", "SPLIT_V",
    "SQUEEZE", "STABLEHLO_CASE", "STABLEHLO_COMPOSITE", "STRIDED_SLICE", "TILE", "TOPK_V2",
    "TRANSPOSE", "UNIQUE", "UNPACK", "WHERE", "WHILE",
];

/// What the inputs and the outputs of an op stand for, where it works on that.
#[derive(Default)]
pub struct Meanings {
    pub inputs: Vec<Option<Quantization>>,
    pub outputs: Vec<Option<Quantization>>,
    /// A product of floats and quantised weights quantises the floats itself, with a scale for each
    /// part that the axes from this one on span.
    pub dynamic_range: Option<i64>,
    pub unsupported: Option<&'static str>,
}

impl Meanings {
    pub fn of(subgraph: &Subgraph, operator: &Operator, op: &NamedOp) -> Result<Self> {
        let tensor = |index: Option<i32>| index.map(|index| subgraph.tensor(index)).transpose();
        let meaning = |index| Ok(tensor(index)?.and_then(|tensor| tensor.quantization.clone()));
        let inputs = operator.inputs.iter().map(|&index| meaning(index));
        let outputs = operator.outputs.iter().map(|&index| meaning(Some(index)));
        let mut meanings = Self {
            inputs: inputs.collect::<Result<_>>()?,
            outputs: outputs.collect::<Result<_>>()?,
            ..Self::default()
        };
        let (name, result) = (operator.builtin(), meanings.outputs.first().cloned().flatten());
        let takes_integers = match name {
            "CONCATENATION" => meanings.inputs.iter().all(|input| *input == result),
            "EMBEDDING_LOOKUP" => result.is_some(),
            _ => name.is_empty() || TAKE_INTEGERS.contains(&name),
        };
        if takes_integers {
            return Ok(Self::default());
        }

        let gives_floats = tensor(operator.outputs.first().copied())?.and_then(Declared::dtype)
            == Some(DType::F32);
        for (&index, meaning) in operator.inputs.iter().zip(&meanings.inputs) {
            let Some(input) = tensor(index)?.filter(|_| meaning.is_some()) else { continue };
            if input.is_state {
                meanings.unsupported = Some("quantised state");
            } else if gives_floats && name != "DEQUANTIZE" && input.dtype() == Some(DType::U8) {
                // The oldest converters wrote signed weights under this type.
                meanings.unsupported = Some("uint8 weights with float operands");
            }
        }
        // XNNPACK, which the interpreter uses by default, takes such a filter for a matrix.
        let filter = tensor(operator.input(1))?.and_then(|filter| filter.dims.as_deref());
        let is_pointwise = matches!(filter, Some([_, Dim::Known(1), Dim::Known(1), _]))
            && ["stride_h", "stride_w"].iter().all(|name| op.attr(name) == Some(&Attr::Int(1)));
        match name {
            "CONV_2D" if is_pointwise => meanings.of_product([0, 1, 2], -1),
            "BATCH_MATMUL" | "FULLY_CONNECTED" => meanings.of_product([0, 1, 2], -1),
            "CONV_2D" | "DEPTHWISE_CONV_2D" => meanings.of_product([0, 1, 2], 1),
            "TRANSPOSE_CONV" => meanings.of_product([2, 1, 3], 1),
            _ => {}
        }
        Ok(meanings)
    }

    /// Takes the slots of the data, the weights and the bias.
    fn of_product(&mut self, [data, weights, bias]: [usize; 3], axis: i64) {
        let [data, weights] = [data, weights].map(|slot| self.inputs.get(slot).cloned().flatten());
        self.dynamic_range = (data.is_none() && weights.is_some()).then_some(axis);
        // A bias counts in the steps of the sums, whatever scales it declares.
        if let (Some(data), Some(weights), Some(bias)) = (data, weights, self.inputs.get_mut(bias))
        {
            let scales: Vec<_> = weights.scales.iter().map(|step| step * data.scales[0]).collect();
            *bias = Some(Quantization { zero_points: vec![0; scales.len()], scales, axis: 0 });
        }
    }
}

/// The op `QUANTIZE` or `DEQUANTIZE`, for integers of this dtype.
pub fn conversion(name: &'static str, meaning: &Quantization, dtype: DType) -> Result<NamedOp> {
    let count = [meaning.scales.len()];
    let shape: &[usize] = if count == [1] { &[] } else { &count };
    let op = NamedOp::new(name)
        .with_attr("scale", Tensor::from_slice(shape, &meaning.scales)?)
        .with_attr("zero_point", Tensor::from_slice(shape, &meaning.zero_points)?.cast(dtype)?)
        .with_attr("axis", meaning.axis);
    let result = if name == "QUANTIZE" { dtype } else { DType::F32 };
    Ok(stamp(op.with_output_facts([Fact::of_dtype(result)])))
}
