//! What each standard op means to the passes, in each of its versions.
//!
//! An op with an attribute that is not known here stays opaque, so that no pass rewrites it on a
//! wrong idea of what it does.

use std::sync::Arc;

use graphpass::{
    Attr, Conv, Effects, ElementType, Fact, Layout, NamedOp, Operand, Operator, Padding, Role,
    Window,
};
use ndtensor::DType;

use crate::types::dtype_of;

/// Domains whose ops have no side effects, but for those in [`RANDOM`].
const PURE_DOMAINS: [&str; 5] =
    ["", "ai.onnx.ml", "ai.onnx.preview", "ai.onnx.preview.training", "com.microsoft"];

const RANDOM: [&str; 10] = [
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
    "BiasDropout",
    "BitmaskBiasDropout",
    "BitmaskDropout",
    "Sampling",
];

/// Sets the role, effects and output facts. `inputs` is the number of the node's own inputs, up to
/// the last that is given; with `None`, a role that depends on it is left out.
pub(crate) fn stamp(op: NamedOp, inputs: Option<usize>) -> NamedOp {
    let may_train = op.name() == "Dropout" && op.version() >= 12 && inputs.is_none_or(|n| n > 2);
    let is_pure = PURE_DOMAINS.contains(&op.domain()) && !RANDOM.contains(&op.name()) && !may_train;
    let own = if is_pure { Effects::Pure } else { Effects::Writes };
    let effects = op.bodies().iter().map(|body| Effects::of_graph(body)).fold(own, Effects::max);
    if !op.domain().is_empty() {
        return op.with_effects(effects);
    }
    let mut node = Reading { op: &op, inputs, understood: 0 };
    let role = node.role().filter(|_| node.understood == op.attrs().len());
    let facts = certain_dtypes(&op).into_iter().map(|dtype| Fact::UNKNOWN.with_dtype(dtype));
    op.with_role(role.unwrap_or(Role::Opaque)).with_effects(effects).with_output_facts(facts)
}

/// The element types of the first outputs, where no input has a say in them.
fn certain_dtypes(op: &NamedOp) -> Vec<Option<DType>> {
    let index = Some(DType::I64);
    match op.name() {
        "ArgMax" | "ArgMin" | "NonZero" | "NonMaxSuppression" | "SequenceLength" => vec![index],
        "TopK" | "MaxPool" => vec![None, index],
        "MatMulInteger" | "ConvInteger" => vec![Some(DType::I32)],
        "DynamicQuantizeLinear" => vec![Some(DType::U8), Some(DType::F32), Some(DType::U8)],
        "ConstantOfShape" => match op.attr("value") {
            Some(value) => vec![value.as_tensor().map(|value| value.dtype())],
            None => vec![Some(DType::F32)],
        },
        _ => Vec::new(),
    }
}

/// An op whose attributes are being read. Each reader gives `None` for one of another kind.
struct Reading<'a> {
    op: &'a NamedOp,
    inputs: Option<usize>,
    /// How many of the attributes have been taken into account.
    understood: usize,
}

impl<'a> Reading<'a> {
    fn role(&mut self) -> Option<Role> {
        match self.op.name() {
            "If" => self.ignoring(&["then_branch", "else_branch"], Role::If),
            "Loop" => {
                let carried = self.inputs?.saturating_sub(2);
                self.ignoring(&["body"], Role::Loop { carried })
            }
            "Split" => self.split(),
            _ if self.op.output_count() != 1 => None,
            _ => self.elementwise().or_else(|| self.layout()).or_else(|| self.layer()),
        }
    }

    fn elementwise(&mut self) -> Option<Role> {
        let role = |commutative, dtype| Role::Elementwise { commutative, dtype };
        let (same, truth) = (ElementType::OfInput(0), ElementType::Fixed(DType::Bool));
        let version = self.op.version();
        match self.op.name() {
            "Identity" => Some(Role::Identity),
            "Dropout" if version >= 7 && self.inputs? == 1 => {
                self.ignoring(&["ratio", "seed"], Role::Identity)
            }
            "Add" => Some(Role::Add),
            "Sum" if self.inputs == Some(2) => Some(Role::Add),
            "Sub" => Some(Role::Sub),
            "Mul" => Some(Role::Mul),
            "Div" => Some(Role::Div),
            "Neg" => Some(Role::Neg),
            "Not" => Some(Role::Not),
            "Cast" => {
                let to = dtype_of(self.attr("to")?.as_int()?).ok()?;
                self.ignoring(&["saturate", "round_mode"], Role::Cast(to))
            }
            "And" | "Or" | "Xor" | "Equal" => Some(role(true, truth)),
            "BitwiseAnd" | "BitwiseOr" | "BitwiseXor" => Some(role(true, same)),
            "Greater" | "GreaterOrEqual" | "Less" | "LessOrEqual" | "IsNaN" | "IsInf" => {
                self.ignoring(&["detect_negative", "detect_positive"], role(false, truth))
            }
            "Where" => Some(role(false, ElementType::OfInput(1))),
            "PRelu" if version >= 7 => Some(role(false, same)),
            "Abs" | "Acos" | "Acosh" | "Asin" | "Asinh" | "Atan" | "Atanh" | "BitwiseNot"
            | "Ceil" | "Cos" | "Cosh" | "Erf" | "Exp" | "Expm1" | "Floor" | "HardSwish" | "Log"
            | "Log1p" | "Max" | "Mean" | "Min" | "Mish" | "Pow" | "Reciprocal" | "Relu"
            | "Round" | "Sigmoid" | "Sign" | "Sin" | "Sinh" | "Softplus" | "Softsign" | "Sqrt"
            | "Sum" | "Tan" | "Tanh" => Some(role(false, same)),
            "Celu" | "Elu" | "HardSigmoid" | "LeakyRelu" | "Selu" | "Swish" | "ThresholdedRelu" => {
                self.ignoring(&["alpha", "beta", "gamma"], role(false, same))
            }
            "BitShift" => self.ignoring(&["direction"], role(false, same)),
            "Clip" => self.ignoring(&["min", "max"], role(false, same)),
            "Gelu" => self.ignoring(&["approximate"], role(false, same)),
            "Mod" => self.ignoring(&["fmod"], role(false, same)),
            "Shrink" => self.ignoring(&["bias", "lambd"], role(false, same)),
            _ => None,
        }
    }

    /// Ops that describe, move or pick elements.
    fn layout(&mut self) -> Option<Role> {
        let version = self.op.version();
        Some(match self.op.name() {
            "Shape" => {
                let end = self.attr("end").map_or(Some(None), |end| end.as_int().map(Some))?;
                Role::Shape { dtype: DType::I64, start: self.int("start", 0)?, end }
            }
            "Size" => Role::Size(DType::I64),
            "Transpose" => Role::Transpose { perm: self.fixed("perm")? },
            "Reshape" if version >= 5 => {
                let zero_copies = self.int("allowzero", 0)? == 0;
                Role::Reshape { shape: Operand::Input(1), zero_copies }
            }
            "Flatten" => Role::Flatten { axis: self.int("axis", 1)? },
            "Squeeze" => Role::Squeeze { axes: self.operand("axes", 13, 1)? },
            "Unsqueeze" => Role::Unsqueeze { axes: self.operand("axes", 13, 1)? },
            "Expand" => Role::Expand,
            "ConstantOfShape" => return self.ignoring(&["value"], Role::Fill),
            "Range" => return self.ignoring(&["stash_type"], Role::Range),
            "Tile" if version >= 6 => Role::Tile,
            "Concat" => Role::Concat { axis: Operand::fixed([self.attr("axis")?.as_int()?]) },
            "Gather" => Role::Gather { axis: Operand::fixed([self.int("axis", 0)?]), wraps: true },
            "Slice" => Role::Slice {
                starts: self.operand("starts", 10, 1)?,
                ends: self.operand("ends", 10, 2)?,
                axes: self.operand("axes", 10, 3)?,
                steps: if version >= 10 { Operand::Input(4) } else { Operand::Absent },
            },
            // A fourth input would name the axes that are padded.
            "Pad" if version < 18 || self.inputs? < 4 => {
                let role = Role::Pad { pads: self.operand("pads", 11, 1)?, paired: false };
                return self.ignoring(&["mode", "value"], role);
            }
            _ => return None,
        })
    }

    fn split(&mut self) -> Option<Role> {
        let axis = Operand::fixed([self.int("axis", 0)?]);
        // With `num_outputs`, which is left unread, the last piece may be shorter than the others.
        Some(Role::Split { data: 0, axis, sizes: self.operand("split", 13, 1)? })
    }

    /// Products, windows, reductions and normalisations.
    fn layer(&mut self) -> Option<Role> {
        match self.op.name() {
            "MatMul" => Some(Role::MatMul { transpose_a: false, transpose_b: false }),
            "Gemm" if self.float("alpha", 1.0)? == 1.0 && self.float("beta", 1.0)? == 1.0 => {
                let (a, b) = (self.int("transA", 0)?, self.int("transB", 0)?);
                Some(Role::MatMul { transpose_a: a != 0, transpose_b: b != 0 })
            }
            "Conv" => {
                let conv = Conv::OutputsFirst(self.window(Vec::new())?);
                self.ignoring(&["group", "kernel_shape"], Role::Conv(Arc::new(conv)))
            }
            "MaxPool" | "AveragePool" | "LpPool" if self.int("ceil_mode", 0)? == 0 => {
                let size = self.ints("kernel_shape")?.to_vec();
                let role = Role::Pool(Arc::new(self.window(size)?));
                self.ignoring(&["count_include_pad", "storage_order", "p"], role)
            }
            "BatchNormalization" if self.op.version() >= 7 => {
                // Before opset 14, further outputs are what asks for training mode.
                let trains = self.int("training_mode", 0)? != 0 || self.op.output_count() > 1;
                let is_usual = !trains && self.int("spatial", 1)? == 1;
                let epsilon = self.float("epsilon", 1e-5)?;
                let role = Role::BatchNorm { epsilon, layout: Layout::ChannelsFirst };
                self.ignoring(&["momentum"], role).filter(|_| is_usual)
            }
            "ReduceSum" => self.reduce(13),
            "ReduceMax" | "ReduceMean" | "ReduceMin" | "ReduceProd" => self.reduce(18),
            "Softmax"
            | "LogSoftmax"
            | "Hardmax"
            | "LpNormalization"
            | "LayerNormalization"
            | "InstanceNormalization"
            | "GroupNormalization"
            | "LRN"
            | "CumSum"
            | "CumProd"
            | "Trilu"
            | "ScatterElements"
            | "ScatterND"
            | "ReverseSequence" => {
                // No attribute could change the shape.
                self.understood = self.op.attrs().len();
                Some(Role::SameShape)
            }
            _ => None,
        }
    }

    fn reduce(&mut self, axes_are_input_since: i64) -> Option<Role> {
        let axes = self.operand("axes", axes_are_input_since, 1)?;
        let keep_dims = self.int("keepdims", 1)? != 0;
        let empty_is_all = self.int("noop_with_empty_axes", 0)? == 0;
        // Where an empty list is no axis, so is a missing one.
        let axes = if empty_is_all || self.inputs? > 1 { axes } else { Operand::fixed([]) };
        Some(Role::Reduce { axes, keep_dims, empty_is_all })
    }

    fn window(&mut self, size: Vec<i64>) -> Option<Window> {
        let pads = self.ints("pads")?;
        let (before, after) = pads.split_at(pads.len() / 2);
        let padding = match self.attr("auto_pad").map_or(Some("NOTSET"), Attr::as_str)? {
            "NOTSET" | "VALID" | "" if pads.iter().all(|&pad| pad == 0) => Padding::Valid,
            "NOTSET" | "" if before.len() == after.len() => {
                Padding::Explicit(before.iter().copied().zip(after.iter().copied()).collect())
            }
            "SAME_UPPER" | "SAME_LOWER" => Padding::Same,
            _ => return None,
        };
        let (strides, dilations) =
            (self.ints("strides")?.to_vec(), self.ints("dilations")?.to_vec());
        Some(Window { layout: Layout::ChannelsFirst, size, strides, dilations, padding })
    }

    /// A list that was an attribute until it became the input at `slot`.
    fn operand(&mut self, name: &str, is_input_since: i64, slot: usize) -> Option<Operand> {
        if self.op.version() >= is_input_since {
            Some(Operand::Input(slot))
        } else {
            self.fixed(name)
        }
    }

    fn fixed(&mut self, name: &str) -> Option<Operand> {
        let numbers = self.ints(name)?;
        Some(if numbers.is_empty() { Operand::Absent } else { Operand::fixed(numbers) })
    }

    /// `role`, which holds whatever these attributes say.
    fn ignoring(&mut self, names: &[&str], role: Role) -> Option<Role> {
        self.understood += names.iter().filter(|name| self.op.attr(name).is_some()).count();
        Some(role)
    }

    fn int(&mut self, name: &str, default: i64) -> Option<i64> {
        self.attr(name).map_or(Some(default), Attr::as_int)
    }

    fn float(&mut self, name: &str, default: f32) -> Option<f32> {
        self.attr(name).map_or(Some(default), Attr::as_float)
    }

    fn ints(&mut self, name: &str) -> Option<&'a [i64]> {
        self.attr(name).map_or(Some(&[]), Attr::as_ints)
    }

    fn attr(&mut self, name: &str) -> Option<&'a Attr> {
        self.op.attr(name).inspect(|_| self.understood += 1)
    }
}
