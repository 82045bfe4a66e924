//! What there is to tell about a model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use graphpass::{
    Attr, DeclaredShapes, Fact, Facts, Graph, NamedOp, Operator, Port, Role, ValueType,
};
use ndtensor::{ByteString, Tensor};
use session::{Format, Model, NodeError, Signature, TensorSpec};

pub struct Summary {
    pub format: &'static str,
    pub nodes: usize,
    /// Those in functions, branches and loops.
    pub nodes_in_bodies: usize,
    /// What `run` takes and gives if no signature is named.
    pub default: Interface,
    /// Those that the file names.
    pub signatures: Vec<(String, Interface)>,
    /// The most frequent comes first.
    pub ops: Vec<(String, usize)>,
    pub parameters: Size,
    pub unsupported: Vec<NodeError>,
}

#[derive(Default)]
pub struct Interface {
    pub inputs: Vec<Entry>,
    pub outputs: Vec<Entry>,
}

pub struct Entry {
    pub name: String,
    pub tensor: String,
    pub fact: Fact,
    /// Its type, if it is no tensor.
    pub value_type: Option<ValueType>,
    /// The scale and the zero point.
    pub quantization: Option<(f32, i64)>,
    pub has_default: bool,
}

/// How much constants and variables hold.
#[derive(Default)]
pub struct Size {
    pub elements: usize,
    pub bytes: usize,
}

impl Summary {
    /// `graph` is the part of the model's graph that is counted.
    pub fn new(model: &Model, graph: &Graph<NamedOp>, is_saved_model: bool) -> Result<Self> {
        let ops = ops_of(graph);
        let of_signature = |signature| Interface::of_signature(model, signature);
        let signatures = model.signatures().iter().filter(|_| model.format() != Format::Onnx);
        Ok(Summary {
            format: match model.format() {
                Format::Onnx => "ONNX",
                Format::TfLite => "TensorFlow Lite",
                _ if is_saved_model => "SavedModel",
                _ => "GraphDef",
            },
            nodes: graph.len(),
            nodes_in_bodies: ops.len() - graph.len(),
            default: match model.signatures() {
                [] => Interface::of_graph(model),
                _ => model.default_signature().map(of_signature).unwrap_or_default(),
            },
            signatures: signatures.map(|one| (one.name().to_owned(), of_signature(one))).collect(),
            ops: count(&ops),
            parameters: Size::of(&ops),
            unsupported: model.unsupported_ops()?,
        })
    }
}

impl Interface {
    fn of_signature(model: &Model, signature: &Signature) -> Self {
        let graph = model.graph();
        let entry = |spec: &TensorSpec| Entry {
            name: spec.name.clone(),
            tensor: spec.tensor.clone(),
            fact: spec.fact.clone(),
            value_type: model.value_type(&spec.name).cloned(),
            quantization: model.quantization(spec),
            has_default: graph
                .find_tensor(&spec.tensor)
                .is_some_and(|port| has_default(graph, port)),
        };
        let [inputs, outputs] = [signature.inputs(), signature.outputs()]
            .map(|specs| specs.iter().map(entry).collect());
        Self { inputs, outputs }
    }

    fn of_graph(model: &Model) -> Self {
        let graph = model.graph();
        let facts = Facts::infer(graph, DeclaredShapes::Trust);
        let entry = |port: Port| Entry {
            name: graph.port_name(port),
            tensor: graph.port_name(port),
            fact: facts.of(port).clone(),
            value_type: None,
            quantization: None,
            has_default: has_default(graph, port),
        };
        let outputs = model.unconsumed_outputs();
        Self {
            inputs: graph.parameters().iter().map(|&node| entry(node.into())).collect(),
            outputs: outputs.iter().filter_map(|name| graph.find_tensor(name)).map(entry).collect(),
        }
    }
}

fn has_default(graph: &Graph<NamedOp>, port: Port) -> bool {
    matches!(graph.op(port.node).role(), Role::ParameterWithDefault)
}

/// With those in bodies, whose arguments are no nodes of the file.
fn ops_of(main: &Graph<NamedOp>) -> Vec<&NamedOp> {
    let mut ops: Vec<_> = main.nodes().map(|node| main.op(node)).collect();
    for body in main.with_bodies().into_iter().skip(1) {
        ops.extend(body.nodes().filter(|&node| !body.is_parameter(node)).map(|node| body.op(node)));
    }
    ops
}

fn count(ops: &[&NamedOp]) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::new();
    ops.iter().for_each(|op| *counts.entry((op.domain(), op.name())).or_insert(0) += 1);
    let mut counts: Vec<_> = (counts.into_iter())
        .map(|(name, count)| match name {
            ("", name) => (name.to_owned(), count),
            (domain, name) => (format!("{domain}.{name}"), count),
        })
        .collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}

impl Size {
    fn of<'a>(ops: &[&'a NamedOp]) -> Self {
        // Several handles may stand for one variable.
        let mut variables = HashSet::new();
        let mut is_new = |op: &'a NamedOp| {
            let name = op.attr("shared_name").and_then(Attr::as_str).unwrap_or_default();
            name.is_empty() || variables.insert(name)
        };
        let sizes = ops.iter().filter_map(|&op| match op.role() {
            Role::Constant(value) => Some(Self::of_constant(&value)),
            Role::RefVariable | Role::VariableHandle if is_new(op) => Self::of_variable(op),
            _ => None,
        });
        sizes.fold(Self::default(), |sum, size| Self {
            elements: sum.elements.saturating_add(size.elements),
            bytes: sum.bytes.saturating_add(size.bytes),
        })
    }

    fn of_constant(value: &Tensor) -> Self {
        let text = |strings: &[ByteString]| strings.iter().map(|string| string.len()).sum();
        Self { elements: value.len(), bytes: value.as_slice().map_or(value.byte_len(), text) }
    }

    fn of_variable(op: &NamedOp) -> Option<Self> {
        let Attr::Shape(Some(dims)) = op.attr("shape")? else { return None };
        let shape = Fact::UNKNOWN.with_shape(dims.iter().cloned()).known_shape()?;
        let elements = shape.into_iter().try_fold(1, usize::checked_mul)?;
        Some(Self { elements, bytes: elements.checked_mul(op.attr("dtype")?.as_dtype()?.size())? })
    }
}
