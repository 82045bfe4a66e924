//! Which ops play which role for the passes. A role is a promise, so an unusual op has none.

use graphpass::Operand::{Absent, Input};
use graphpass::{Attr, Effects, ElementType, NamedOp, Operand, Operator, Role, SliceMasks};
use ndtensor::DType;

/// The attribute that names what is not supported about an op's options or tensors.
pub const UNSUPPORTED: &str = "uses";

/// Gives an op the role and the effects that follow from its name and attributes.
pub fn stamp(op: NamedOp) -> NamedOp {
    let is_builtin = op.domain().is_empty();
    let role = (is_builtin && op.attr(UNSUPPORTED).is_none()).then(|| role(&op)).flatten();
    let effects = match op.name() {
        _ if !is_builtin => Effects::Writes,
        "ASSIGN_VARIABLE" | "HASHTABLE_IMPORT" => Effects::Writes,
        "MULTINOMIAL" | "RANDOM_STANDARD_NORMAL" | "RANDOM_UNIFORM" => Effects::Writes,
        "HASHTABLE" | "HASHTABLE_FIND" | "HASHTABLE_SIZE" => Effects::Reads,
        "READ_VARIABLE" | "VAR_HANDLE" => Effects::Reads,
        _ => op.bodies().iter().map(|body| Effects::of_graph(body)).fold(Effects::Pure, Ord::max),
    };
    op.with_role(role.unwrap_or(Role::Opaque)).with_effects(effects)
}

fn role(op: &NamedOp) -> Option<Role> {
    let int = |name| op.attr(name)?.as_int();
    let flag = |name| op.attr(name)?.as_bool();
    let dtype = || op.attr("dtype")?.as_dtype();
    let activation = op.attr("fused_activation_function").map_or(Some("NONE"), Attr::as_str);
    let elementwise = |dtype| Role::Elementwise { commutative: false, dtype };
    Some(match op.name() {
        "IDENTITY" => Role::Identity,
        "NO_OP" => Role::NoOp,
        "CALL_ONCE" | "STABLEHLO_COMPOSITE" => Role::Call,
        "IF" => Role::If,
        "STABLEHLO_CASE" => Role::Case,
        "WHILE" => Role::While,
        "VAR_HANDLE" => Role::VariableHandle,
        "READ_VARIABLE" => Role::ReadVariable,
        "ASSIGN_VARIABLE" => Role::WriteVariable,

        "ADD" | "DIV" | "MUL" | "SUB" if activation != Some("NONE") => {
            elementwise(ElementType::OfInput(0))
        }
        "ADD" => Role::Add,
        "SUB" => Role::Sub,
        "MUL" => Role::Mul,
        "DIV" => Role::Div,
        "ADD_N" => Role::AddN,
        "NEG" => Role::Neg,
        "LOGICAL_NOT" => Role::Not,
        "CAST" => Role::Cast(dtype()?),
        "EQUAL" | "GREATER" | "GREATER_EQUAL" | "LESS" | "LESS_EQUAL" | "NOT_EQUAL" => {
            elementwise(ElementType::Fixed(DType::Bool))
        }
        "ABS" | "ELU" | "EXP" | "GELU" | "HARD_SWISH" | "LEAKY_RELU" | "LOG" | "LOGISTIC"
        | "MAXIMUM" | "MINIMUM" | "POW" | "PRELU" | "RELU" | "RELU6" | "RSQRT" | "SQRT"
        | "SQUARE" | "SQUARED_DIFFERENCE" | "TANH" => elementwise(ElementType::OfInput(0)),
        "CUMSUM" | "L2_NORMALIZATION" | "LOG_SOFTMAX" | "REVERSE_V2" | "SOFTMAX" => Role::SameShape,
        "MEAN" | "REDUCE_ALL" | "REDUCE_ANY" | "REDUCE_MAX" | "REDUCE_MIN" | "REDUCE_PROD"
        | "SUM" => {
            Role::Reduce { axes: Input(1), keep_dims: flag("keep_dims")?, empty_is_all: false }
        }
        "BATCH_MATMUL" if op.attr("dynamic_range").is_none() => {
            Role::MatMul { transpose_a: flag("adj_x")?, transpose_b: flag("adj_y")? }
        }

        "SHAPE" => Role::Shape { dtype: dtype()?, start: 0, end: None },
        "RANK" => Role::Rank,
        "RESHAPE" => Role::Reshape { shape: Input(1), zero_copies: false },
        "SQUEEZE" => match op.attr("squeeze_dims")?.as_ints()? {
            [] => Role::Squeeze { axes: Absent },
            axes => Role::Squeeze { axes: Operand::fixed(axes) },
        },
        "EXPAND_DIMS" => Role::Unsqueeze { axes: Input(1) },
        "TRANSPOSE" => Role::Transpose { perm: Input(1) },
        "BROADCAST_TO" => Role::Expand,
        "FILL" => Role::Fill,
        "TILE" => Role::Tile,
        "CONCATENATION" if activation == Some("NONE") => {
            Role::Concat { axis: Operand::fixed([int("axis")?]) }
        }
        "PACK" => Role::Stack { axis: int("axis")? },
        "UNPACK" => Role::Unstack { axis: int("axis")? },
        "SPLIT" => Role::Split { data: 1, axis: Input(0), sizes: Absent },
        "SPLIT_V" => Role::Split { data: 0, axis: Input(2), sizes: Input(1) },
        "GATHER" if int("batch_dims")? == 0 => {
            Role::Gather { axis: Operand::fixed([int("axis")?]), wraps: false }
        }
        "SLICE" => Role::SliceBySize,
        "STRIDED_SLICE" if !flag("offset")? => {
            let mask = |name| int(name).map(|bits| bits as u32);
            Role::StridedSlice(SliceMasks {
                begin: mask("begin_mask")?,
                end: mask("end_mask")?,
                ellipsis: mask("ellipsis_mask")?,
                new_axis: mask("new_axis_mask")?,
                shrink_axis: mask("shrink_axis_mask")?,
            })
        }
        "MIRROR_PAD" | "PAD" | "PADV2" => Role::Pad { pads: Input(1), paired: true },
        _ => return None,
    })
}
