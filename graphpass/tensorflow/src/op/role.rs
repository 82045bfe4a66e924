//! Which of TensorFlow's ops play which role for the passes.
//!
//! A role is a promise, so each function here declines an op that is in any way unusual.

use std::sync::Arc;

use graphpass::{Attr, Conv, ElementType, NamedOp, Operand, Role, SliceMasks};
use ndtensor::DType;

use super::window;

#[rustfmt::skip]
const ELEMENTWISE: &[&str] = &[
    "Abs", "Acos", "Acosh", "Asin", "Asinh", "Atan", "Atan2", "Atanh", "Ceil", "ClipByValue",
    "Conj", "Cos", "Cosh", "Digamma", "DivNoNan", "Elu", "Erf", "Erfc", "Erfinv", "Exp", "Expm1",
    "Floor", "FloorDiv", "FloorMod", "Inv", "Invert", "LeakyRelu", "LeftShift", "Lgamma", "Log",
    "Log1p", "Maximum", "Minimum", "Mod", "MulNoNan", "OnesLike", "Pow", "Reciprocal", "Relu",
    "Relu6", "RightShift", "Rint", "Round", "Rsqrt", "SelectV2", "Selu", "Sigmoid", "Sign", "Sin",
    "Sinh", "Softplus", "Softsign", "Sqrt", "Square", "SquaredDifference", "Tan", "Tanh",
    "TruncateDiv", "TruncateMod", "Xdivy", "Xlog1py", "Xlogy", "ZerosLike",
];

pub(super) fn of(op: &NamedOp) -> Role {
    // An opaque attribute is a type that no tensor of ours has, or a function that is missing.
    let is_plain = || {
        op.attrs().all(|(name, value)| name.starts_with('_') || !matches!(value, Attr::Opaque(_)))
    };
    let computation = || array(op).or_else(|| arithmetic(op)).or_else(|| network(op));
    plumbing(op).or_else(|| is_plain().then(computation)?).unwrap_or(Role::Opaque)
}

/// The ops that pass on values of any type.
fn plumbing(op: &NamedOp) -> Option<Role> {
    let has_bodies = |names: &[&str]| {
        names.iter().all(|name| op.attr(name).is_some_and(|attr| !attr.bodies().is_empty()))
    };
    Some(match op.name() {
        "Placeholder" | "PlaceholderV2" => Role::Parameter,
        "PlaceholderWithDefault" => Role::ParameterWithDefault,
        "Const" | "HostConst" => {
            let value = op.attr("value")?.as_tensor()?;
            (dtype(op, "dtype")? == value.dtype()).then(|| Role::Constant(value.clone()))?
        }
        "Identity" | "IdentityN" | "RefIdentity" | "Snapshot" => Role::Identity,
        "StopGradient" | "PreventGradient" | "GuaranteeConst" => Role::Identity,
        "NoOp" => Role::NoOp,

        "Switch" | "RefSwitch" => Role::Switch,
        "Merge" | "RefMerge" => Role::Merge,
        "Enter" | "RefEnter" => Role::Enter {
            frame: op.attr("frame_name")?.as_str()?.into(),
            is_constant: flag(op, "is_constant")?,
        },
        "Exit" | "RefExit" => Role::Exit,
        "NextIteration" | "RefNextIteration" => Role::NextIteration,
        "LoopCond" => Role::LoopCond,
        "ControlTrigger" => Role::ControlTrigger,

        "PartitionedCall" | "StatefulPartitionedCall" if has_bodies(&["f"]) => Role::Call,
        "If" | "StatelessIf" if has_bodies(&["then_branch", "else_branch"]) => {
            (dtype(op, "Tcond")? == DType::Bool).then_some(Role::If)?
        }
        "Case" | "StatelessCase" if has_bodies(&["branches"]) => Role::Case,
        "While" | "StatelessWhile" if has_bodies(&["cond", "body"]) => Role::While,

        "Variable" | "VariableV2" => Role::RefVariable,
        "VarHandleOp" => Role::VariableHandle,
        "ReadVariableOp" => Role::ReadVariable,
        "Assign"
        | "AssignAdd"
        | "AssignSub"
        | "ScatterUpdate"
        | "ScatterAdd"
        | "ScatterSub"
        | "AssignVariableOp"
        | "AssignAddVariableOp"
        | "AssignSubVariableOp" => Role::WriteVariable,
        name if name.starts_with("ResourceScatter") => Role::WriteVariable,
        _ => return None,
    })
}

fn array(op: &NamedOp) -> Option<Role> {
    use Operand::{Absent, Input, LastInput};
    Some(match op.name() {
        "Shape" => Role::Shape { dtype: dtype(op, "out_type")?, start: 0, end: None },
        "Rank" => Role::Rank,
        "Size" => Role::Size(dtype(op, "out_type")?),
        "Transpose" => Role::Transpose { perm: Input(1) },
        "Reshape" => Role::Reshape { shape: Input(1), zero_copies: false },
        "Squeeze" => match op.attr("squeeze_dims")?.as_ints()? {
            [] => Role::Squeeze { axes: Absent },
            axes => Role::Squeeze { axes: Operand::fixed(axes) },
        },
        "ExpandDims" => Role::Unsqueeze { axes: Input(1) },
        "BroadcastTo" => Role::Expand,
        "Fill" => Role::Fill,
        "Range" => Role::Range,
        "Tile" => Role::Tile,
        "Concat" => Role::Concat { axis: Input(0) },
        "ConcatV2" => Role::Concat { axis: LastInput },
        "Pack" => Role::Stack { axis: int(op, "axis")? },
        "Unpack" => Role::Unstack { axis: int(op, "axis")? },
        "Split" => Role::Split { data: 1, axis: Input(0), sizes: Absent },
        "SplitV" => Role::Split { data: 0, axis: Input(2), sizes: Input(1) },
        "Gather" => Role::Gather { axis: Absent, wraps: false },
        "GatherV2" if int(op, "batch_dims")? == 0 => Role::Gather { axis: Input(2), wraps: false },
        "Slice" => Role::SliceBySize,
        "StridedSlice" => {
            let mask = |name| u32::try_from(int(op, name)?).ok();
            Role::StridedSlice(SliceMasks {
                begin: mask("begin_mask")?,
                end: mask("end_mask")?,
                ellipsis: mask("ellipsis_mask")?,
                new_axis: mask("new_axis_mask")?,
                shrink_axis: mask("shrink_axis_mask")?,
            })
        }
        "Pad" | "PadV2" | "MirrorPad" => Role::Pad { pads: Input(1), paired: true },
        "EnsureShape" | "CheckNumerics" | "CheckNumericsV2" => Role::SameShape,
        "Reverse" | "ReverseV2" | "ReverseSequence" | "Roll" | "MatrixBandPart" => Role::SameShape,
        _ => return None,
    })
}

fn arithmetic(op: &NamedOp) -> Option<Role> {
    let elementwise =
        |commutative, dtype| Role::Elementwise { commutative, dtype: ElementType::Fixed(dtype) };
    Some(match op.name() {
        "Add" | "AddV2" if dtype(op, "T")? != DType::String => Role::Add,
        "Sub" => Role::Sub,
        "Mul" => Role::Mul,
        "Div" | "RealDiv" => Role::Div,
        "AddN" => Role::AddN,
        "Neg" => Role::Neg,
        "LogicalNot" => Role::Not,
        "Cast" if !flag(op, "Truncate")? => Role::Cast(dtype(op, "DstT")?),
        "Equal" | "NotEqual" if flag(op, "incompatible_shape_error")? => {
            elementwise(true, DType::Bool)
        }
        "LogicalAnd" | "LogicalOr" => elementwise(true, DType::Bool),
        "BitwiseAnd" | "BitwiseOr" | "BitwiseXor" => elementwise(true, dtype(op, "T")?),
        "Less" | "LessEqual" | "Greater" | "GreaterEqual" | "IsNan" | "IsInf" | "IsFinite" => {
            elementwise(false, DType::Bool)
        }
        "Real" | "Imag" | "Angle" | "ComplexAbs" | "Complex" => {
            elementwise(false, dtype(op, "Tout")?)
        }
        name if ELEMENTWISE.contains(&name) => elementwise(false, dtype(op, "T")?),
        "Sum" | "Mean" | "Prod" | "Max" | "Min" | "All" | "Any" => Role::Reduce {
            axes: Operand::Input(1),
            keep_dims: flag(op, "keep_dims")?,
            empty_is_all: false,
        },
        "Cumsum" | "Cumprod" => Role::SameShape,
        _ => return None,
    })
}

fn network(op: &NamedOp) -> Option<Role> {
    let product =
        |a, b| Some(Role::MatMul { transpose_a: flag(op, a)?, transpose_b: flag(op, b)? });
    // The adjoint of a complex matrix is also conjugated.
    let real = |name| dtype(op, name).filter(|dtype| !matches!(dtype, DType::C64 | DType::C128));
    Some(match op.name() {
        "MatMul" => product("transpose_a", "transpose_b")?,
        "BatchMatMul" | "BatchMatMulV2" => real("T").and(product("adj_x", "adj_y"))?,
        "BatchMatMulV3" if [real("Ta")?, real("Tb")?] == [real("Tout")?; 2] => {
            product("adj_x", "adj_y")?
        }
        "Conv2D" | "Conv3D" => Role::Conv(Arc::new(Conv::OutputsLast(window::of(op)?))),
        "DepthwiseConv2dNative" => Role::Conv(Arc::new(Conv::Depthwise(window::of(op)?))),
        "MaxPool" | "AvgPool" | "MaxPool3D" | "AvgPool3D" => Role::Pool(Arc::new(window::of(op)?)),
        "BiasAdd" => Role::BiasAdd(window::layout(op)?),
        "FusedBatchNorm" | "FusedBatchNormV2" | "FusedBatchNormV3" if !flag(op, "is_training")? => {
            Role::BatchNorm {
                epsilon: op.attr("epsilon")?.as_float()?,
                layout: window::layout(op)?,
            }
        }
        "Softmax" | "LogSoftmax" | "LRN" => Role::SameShape,
        _ => return None,
    })
}

fn int(op: &NamedOp, name: &str) -> Option<i64> {
    op.attr(name)?.as_int()
}

fn flag(op: &NamedOp, name: &str) -> Option<bool> {
    op.attr(name)?.as_bool()
}

fn dtype(op: &NamedOp, name: &str) -> Option<DType> {
    op.attr(name)?.as_dtype()
}
