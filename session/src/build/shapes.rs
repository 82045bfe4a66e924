//! What is known of a new node's outputs: graphpass's inference, and the ops that it lacks.

use graphpass::{Attr, DeclaredShapes, Dim, Fact, Facts, Graph, NamedOp, Operator, Port, Role};
use ndtensor::{DType, Tensor};
use tensorill_tensorflow::DataType;

/// What is known of an edge. For a variable's handle, the fact is that of the variable's value.
#[derive(Clone, Default)]
pub(super) struct Known {
    pub(super) fact: Fact,
    pub(super) constant: Option<Tensor>,
    pub(super) is_handle: bool,
}

impl Known {
    /// The shape, with -1 for an unknown size.
    pub(super) fn sizes(&self) -> Option<Vec<i64>> {
        Some(self.fact.shape()?.iter().map(|dim| dim.known().unwrap_or(-1)).collect())
    }

    /// The value of a real scalar, if it is known.
    pub(super) fn number(&self) -> Option<f64> {
        if let (Some([]), Some([Dim::Known(number)])) = (self.fact.shape(), self.fact.elements()) {
            return Some(*number as f64);
        }
        let scalar = self.constant.as_ref().filter(|value| value.shape().is_empty())?;
        scalar.cast(DType::F64).ok()?.to_scalar().ok()
    }
}

/// The inputs have passed the [checks](super::checks).
pub(super) fn infer(op: &NamedOp, inputs: &[Known], types: &[DataType]) -> Vec<Known> {
    let facts = match by_name(op, inputs) {
        Some(shapes) => shapes.into_iter().map(|dims| Fact::UNKNOWN.with_shape(dims)).collect(),
        None if op.name() == "PlaceholderWithDefault" => Vec::new(),
        None if op.name() == "Identity" => return inputs.to_vec(),
        None => by_role(op, inputs, types.len()),
    };
    let constant = op.attr("value").and_then(Attr::as_tensor).filter(|_| op.name() == "Const");
    let known = |(index, data_type): (usize, &DataType)| {
        let mut fact: Fact = facts.get(index).cloned().unwrap_or_default();
        if let (None, Some(rank)) = (fact.rank(), rank(op, inputs)) {
            fact = fact.with_shape(vec![Dim::Unknown; rank]);
        }
        let is_handle = *data_type == DataType::RESOURCE;
        let held = || op.attr("dtype")?.as_dtype().filter(|_| op.name() == "VarHandleOp");
        let fact = fact.with_dtype(data_type.dtype().or_else(held));
        Known { fact, constant: constant.cloned(), is_handle }
    };
    types.iter().enumerate().map(known).collect()
}

/// The rank of the outputs, for when the axes or amounts that give their sizes are unknown.
fn rank(op: &NamedOp, inputs: &[Known]) -> Option<usize> {
    let of = |slot: usize| inputs.get(slot)?.fact.rank();
    match op.role() {
        Role::Tile
        | Role::Transpose { .. }
        | Role::SliceBySize
        | Role::Reduce { keep_dims: true, .. } => of(0),
        Role::Reduce { .. } => of(0).filter(|&rank| rank == 0),
        Role::Split { data, .. } => of(data),
        Role::Unsqueeze { .. } => Some(of(0)? + 1),
        Role::Gather { .. } => (of(0)? + of(1)?).checked_sub(1),
        _ => None,
    }
}

/// Infers a graph of this node alone, so that building stays linear in the size of the graph.
fn by_role(op: &NamedOp, inputs: &[Known], outputs: usize) -> Vec<Fact> {
    let mut graph = Graph::new();
    let stand_in = |input: &Known| -> Port {
        let fact = if input.is_handle { Fact::UNKNOWN } else { input.fact.clone() };
        let op = NamedOp::new("Input").with_role(Role::Parameter).with_output_facts([fact]);
        graph.add("input", op, &[]).into()
    };
    let ports: Vec<Port> = inputs.iter().map(stand_in).collect();
    let node = graph.add("node", op.clone(), &ports);
    (0..outputs).for_each(|index| graph.add_result(node.port(index)));
    let facts = Facts::infer(&graph, DeclaredShapes::Trust);
    (0..outputs).map(|index| without_symbols(facts.of(node.port(index)))).collect()
}

/// A symbol means something only in the graph that it was made for.
fn without_symbols(fact: &Fact) -> Fact {
    let plain = |dim: &Dim| dim.known().map_or(Dim::Unknown, Dim::Known);
    let shaped = fact.shape().into_iter().map(|dims| dims.iter().map(plain));
    let elements = fact.elements().into_iter().map(|dims| dims.iter().map(plain));
    elements.fold(shaped.fold(Fact::UNKNOWN, Fact::with_shape), Fact::with_elements)
}

/// The shapes of the first outputs.
fn by_name(op: &NamedOp, inputs: &[Known]) -> Option<Vec<Vec<Dim>>> {
    let shape = |slot: usize| Some(inputs.get(slot)?.fact.shape()?.to_vec());
    let element = |slot: usize| Some(inputs.get(slot)?.fact.elements()?.first()?.clone());
    let like = |role: Role| {
        let twin = NamedOp::new("Twin").with_role(role);
        Some(by_role(&twin, inputs, 1).first()?.shape()?.to_vec())
    };
    let reduced = |keep_dims| {
        like(Role::Reduce { axes: graphpass::Operand::Input(1), keep_dims, empty_is_all: false })
    };
    let first = match op.name() {
        "VarHandleOp" | "PlaceholderWithDefault" | "EnsureShape" => match op.attr("shape")? {
            Attr::Shape(dims) => dims.clone()?,
            _ => return None,
        },
        "ReadVariableOp"
        | "AsString"
        | "StringLength"
        | "StringLower"
        | "StringUpper"
        | "StringStrip"
        | "StringToNumber"
        | "StringToHashBucketFast"
        | "RegexReplace"
        | "StaticRegexReplace"
        | "RegexFullMatch"
        | "StaticRegexFullMatch" => shape(0)?,
        "RandomUniform"
        | "RandomStandardNormal"
        | "TruncatedNormal"
        | "RandomUniformInt"
        | "StatelessRandomUniform"
        | "StatelessRandomNormal" => like(Role::Fill)?,
        "Add" if op.attr("T")?.as_dtype()? == DType::String => like(Role::AddN)?,
        "Substr" => like(Role::AddN)?,
        "StringJoin" => {
            let first_array = (0..inputs.len()).filter_map(shape).find(|dims| !dims.is_empty());
            first_array.or_else(|| like(Role::AddN))?
        }
        "ArgMax" | "ArgMin" => reduced(false)?,
        "ReduceJoin" => reduced(op.attr("keep_dims")?.as_bool()?)?,
        "Range" => {
            let [start, limit, delta] = [0, 1, 2].map(|slot| inputs.get(slot)?.number());
            let (start, limit, delta) = (start?, limit?, delta?);
            let steps = match inputs[0].fact.dtype()? {
                DType::F32 => f64::from((limit as f32 - start as f32) / delta as f32),
                _ => (limit - start) / delta,
            };
            vec![Dim::Known(steps.is_finite().then_some(steps.ceil() as i64)?)]
        }
        "OneHot" if op.attr("axis")?.as_int()? == -1 => {
            [shape(0)?, vec![element(1).unwrap_or(Dim::Unknown)]].concat()
        }
        "ResourceGather" if op.attr("batch_dims")?.as_int()? == 0 => {
            [&shape(1)?, shape(0)?.get(1..)?].concat()
        }
        "StringSplitV2" => {
            let (any, two) = (Dim::Unknown, Dim::Known(2));
            return Some(vec![vec![any.clone(), two.clone()], vec![any], vec![two]]);
        }
        "SparseToDense" => {
            by_role(&NamedOp::new("Twin").with_role(Role::Fill), inputs.get(1..)?, 1)[0]
                .shape()?
                .to_vec()
        }
        "TopKV2" => {
            let mut dims = shape(0)?;
            *dims.last_mut()? = element(1).unwrap_or(Dim::Unknown);
            return Some(vec![dims; 2]);
        }
        "SoftmaxCrossEntropyWithLogits" | "SparseSoftmaxCrossEntropyWithLogits" => {
            let logits = shape(0)?;
            let rows = [logits.first()?.clone(), shape(1)?.first()?.clone()];
            let rows = rows.iter().filter_map(Dim::known).max().map_or(Dim::Unknown, Dim::Known);
            return Some(vec![vec![rows]]);
        }
        _ => return None,
    };
    Some(vec![first])
}
