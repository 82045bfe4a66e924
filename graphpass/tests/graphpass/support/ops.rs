//! The tests' op set: a role for each name, a dialect, and kernels for scalars.

use std::sync::Arc;

use graphpass::{
    Attr, Body, Conv, Dialect, Effects, ElementType, Evaluator, Graph, Layout, NamedOp, Operand,
    Operator, Padding, Recipe, Role, SliceMasks, Window,
};
use ndtensor::{DType, Tensor};

/// The op of this name. One with no role is opaque, and may do anything.
pub fn op(name: &str) -> NamedOp {
    let op = NamedOp::new(name.to_owned()).with_role(role(name));
    match name {
        "Switch" | "Merge" | "IdentityN" | "Unstack" => op.with_output_count(2),
        "RefSwitch" => op.with_output_count(2).with_reference_output(),
        "NoOp" | "ControlTrigger" => op.with_output_count(0),
        "Assign" => op.with_reference_output(),
        "Assert" => op.with_effects(Effects::Checks),
        "Read" => op.with_effects(Effects::Reads),
        _ => op,
    }
}

fn role(name: &str) -> Role {
    let elementwise = |dtype| Role::Elementwise { commutative: false, dtype };
    let window = |layout| Window {
        layout,
        size: Vec::new(),
        strides: Vec::new(),
        dilations: Vec::new(),
        padding: Padding::Valid,
    };
    let [second, third] = [1, 2].map(Operand::Input);
    match name {
        "Input" => Role::Parameter,
        "Default" => Role::ParameterWithDefault,
        "Identity" | "IdentityN" => Role::Identity,
        "NoOp" => Role::NoOp,
        "Switch" | "RefSwitch" => Role::Switch,
        "Merge" => Role::Merge,
        "Exit" => Role::Exit,
        "NextIteration" => Role::NextIteration,
        "LoopCond" => Role::LoopCond,
        "ControlTrigger" => Role::ControlTrigger,
        "Variable" => Role::RefVariable,
        "Assign" => Role::WriteVariable,
        "Add" => Role::Add,
        "Sub" => Role::Sub,
        "Mul" => Role::Mul,
        "Div" => Role::Div,
        "AddN" => Role::AddN,
        "Neg" => Role::Neg,
        "Not" => Role::Not,
        "Sin" => elementwise(ElementType::OfInput(0)),
        "Less" => elementwise(ElementType::Fixed(DType::Bool)),
        "Shape" => Role::Shape { dtype: DType::I64, start: 0, end: None },
        "Size" => Role::Size(DType::I64),
        "Transpose" => Role::Transpose { perm: second },
        "Reshape" => Role::Reshape { shape: second, zero_copies: false },
        "CopyingReshape" => Role::Reshape { shape: second, zero_copies: true },
        "Unsqueeze" => Role::Unsqueeze { axes: second },
        "Concat" => Role::Concat { axis: Operand::fixed([0]) },
        "Stack" => Role::Stack { axis: 0 },
        "Unstack" => Role::Unstack { axis: 0 },
        "Gather" => Role::Gather { axis: third, wraps: true },
        "Tile" => Role::Tile,
        "Expand" => Role::Expand,
        "Pad" => Role::Pad { pads: second, paired: true },
        "Slice" => Role::SliceBySize,
        "StridedSlice" => Role::StridedSlice(SliceMasks::default()),
        "Sum" => Role::Reduce { axes: second, keep_dims: false, empty_is_all: false },
        "MatMul" | "Gemm" => Role::MatMul { transpose_a: false, transpose_b: name == "Gemm" },
        "Conv" => Role::Conv(Conv::OutputsFirst(window(Layout::ChannelsFirst)).into()),
        "Depthwise" => Role::Conv(Conv::Depthwise(window(Layout::ChannelsLast)).into()),
        "BiasAdd" => Role::BiasAdd(Layout::ChannelsLast),
        "BatchNorm" => Role::BatchNorm { epsilon: 1.0, layout: Layout::ChannelsFirst },
        _ => Role::Opaque,
    }
}

pub fn constant(value: Tensor) -> NamedOp {
    NamedOp::new("Const").with_attr("value", value.clone()).with_role(Role::Constant(value))
}

pub fn cast(to: DType) -> NamedOp {
    NamedOp::new("Cast").with_attr("to", to).with_role(Role::Cast(to))
}

pub fn enter(frame: &str, is_constant: bool) -> NamedOp {
    let op = NamedOp::new(if is_constant { "ConstEnter" } else { "Enter" });
    op.with_attr("frame", frame).with_role(Role::Enter { frame: frame.into(), is_constant })
}

/// A call, a branch or a loop.
pub fn nested(role: Role, outputs: usize, bodies: Vec<Arc<Graph<NamedOp>>>) -> NamedOp {
    let effects = bodies.iter().map(|body| Effects::of_graph(body)).max().unwrap();
    let name = format!("{role:?}").split(' ').next().unwrap().to_owned();
    let bodies = Attr::Bodies(bodies.into_iter().map(|body| Body::new("f", body)).collect());
    let op = NamedOp::new(name).with_attr("bodies", bodies).with_role(role);
    op.with_output_count(outputs).with_effects(effects)
}

/// The value of a pure op on scalars, or `None` if it fails or has no kernel.
pub fn compute(op: &NamedOp, inputs: &[Tensor]) -> Option<Tensor> {
    let int =
        |slot: usize| inputs[slot].to_scalar::<i64>().ok().filter(|_| inputs[slot].rank() == 0);
    Some(match op.name() {
        "Add" => Tensor::scalar(int(0)?.wrapping_add(int(1)?)),
        "Sub" => Tensor::scalar(int(0)?.wrapping_sub(int(1)?)),
        "Mul" => Tensor::scalar(int(0)?.wrapping_mul(int(1)?)),
        "Div" => Tensor::scalar(int(0)?.checked_div(int(1)?)?),
        "Neg" => Tensor::scalar(int(0)?.wrapping_neg()),
        "AddN" => inputs[0].clone(),
        "Size" => Tensor::scalar(inputs[0].len() as i64),
        "Less" => Tensor::scalar(int(0)? < int(1)?),
        "Not" => Tensor::scalar(!inputs[0].to_scalar::<bool>().ok()?),
        "Cast" => inputs[0].cast(op.attr("to")?.as_dtype()?).ok()?,
        "Expand" => Tensor::full(&[inputs[1].to_vec::<i64>().ok()?[0] as usize], int(0)?).ok()?,
        _ => return None,
    })
}

/// The dialect and the evaluator of these ops.
pub struct Toy;

impl Dialect<NamedOp> for Toy {
    fn constant(&self, value: Tensor) -> Option<NamedOp> {
        Some(constant(value))
    }

    fn identity(&self, _: Option<DType>) -> Option<NamedOp> {
        Some(op("Identity"))
    }

    fn no_op(&self) -> Option<NamedOp> {
        Some(op("NoOp"))
    }

    fn add(&self, _: Option<DType>) -> Option<NamedOp> {
        Some(op("Add"))
    }

    fn cast(&self, _: DType, to: DType) -> Option<NamedOp> {
        Some(cast(to))
    }

    fn transpose(&self, _: Option<DType>, perm: &[i64]) -> Option<Recipe<NamedOp>> {
        Some(Recipe::new(op("Transpose")).with_operand(Tensor::vector(perm.to_vec())))
    }

    fn with_bias(&self, op: &NamedOp) -> Option<NamedOp> {
        (op.name() == "Gemm").then(|| op.clone())
    }

    fn narrow(&self, op: &NamedOp, inputs: &[usize], outputs: &[usize]) -> Option<NamedOp> {
        let role = match op.role() {
            Role::Loop { carried } => Role::Loop {
                carried: inputs.iter().filter(|&s| (2..2 + carried).contains(s)).count(),
            },
            role => role,
        };
        Some(op.clone().with_role(role).with_output_count(outputs.len()))
    }
}

impl Evaluator<NamedOp> for Toy {
    fn evaluate(&self, op: &NamedOp, inputs: &[Option<Tensor>], _: usize) -> Option<Vec<Tensor>> {
        Some(vec![compute(op, &inputs.iter().cloned().collect::<Option<Vec<_>>>()?)?])
    }
}
