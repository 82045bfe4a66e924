//! Adds the operators of one subgraph to a graph.

use std::collections::HashMap;

use graphpass::{Body, Effects, Fact, NamedOp, NodeId, Operator as _, Port, Role};
use ndtensor::DType;

use super::body::Importer;
use super::builder::Builder;
use super::quantized::{Meanings, conversion};
use super::subgraph::{Operator, Subgraph};
use crate::dialect::plain;
use crate::error::item;
use crate::roles::{UNSUPPORTED, stamp};
use crate::{Error, Quantization, Result};

/// The dtype of the last output of these follows from nothing else, and becomes an attribute.
const CHOOSE_DTYPE: &[&str] =
    &["ARG_MAX", "ARG_MIN", "BITCAST", "CAST", "MULTINOMIAL", "SHAPE", "TOPK_V2", "UNIQUE"];

pub struct Scope<'a, 'b> {
    importer: &'b Importer<'a>,
    builder: &'b mut Builder,
    subgraph: &'a Subgraph<'a>,
    /// 0 for a signature's subgraph.
    depth: usize,
    values: HashMap<i32, Port>,
    /// The last node that touched state. Each waits for the one before.
    last_effect: Option<NodeId>,
}

impl<'a, 'b> Scope<'a, 'b> {
    pub fn add(
        importer: &'b Importer<'a>,
        builder: &'b mut Builder,
        subgraph: &'a Subgraph<'a>,
        depth: usize,
    ) -> Result<Self> {
        let values = HashMap::new();
        let mut scope = Self { importer, builder, subgraph, depth, values, last_effect: None };
        for &index in &subgraph.inputs {
            let tensor = subgraph.tensor(index)?;
            // A loop may change the shapes that its body declares.
            let fact =
                if depth == 0 { tensor.fact() } else { Fact::UNKNOWN.with_dtype(tensor.dtype()) };
            let op = NamedOp::new("INPUT").with_role(Role::Parameter).with_output_facts([fact]);
            let node = scope.builder.graph.add(&tensor.name, op, &[]);
            scope.builder.graph.add_parameter(node);
            scope.define(index, node.into())?;
        }
        subgraph.operators.iter().try_for_each(|operator| scope.add_operator(operator))?;
        Ok(scope)
    }

    /// The ports of a signature's inputs and of its outputs, by their tensors.
    pub fn into_entry(mut self) -> Result<[HashMap<i32, Port>; 2]> {
        let inputs = self.subgraph.inputs.iter().map(|&index| (index, self.values[&index]));
        let (inputs, mut outputs) = (inputs.collect(), HashMap::new());
        for &index in &self.subgraph.outputs {
            let mut port = self.value(index)?;
            let graph = &mut self.builder.graph;
            // The interpreter runs every op, whether or not an output needs it.
            if let Some(last) = self.last_effect {
                let name = format!("{}/output", graph.port_name(port));
                port = graph.add(name, plain("IDENTITY"), &[port]).into();
                graph.add_control(last, port.node);
            }
            graph.add_result(port);
            outputs.insert(index, port);
        }
        Ok([inputs, outputs])
    }

    fn body(&self, index: i32, is_condition: bool) -> Result<Body> {
        self.importer.body((index, is_condition), self.depth + 1, || {
            let subgraph = item(self.importer.subgraphs, index, "subgraph")?;
            let mut builder = Builder::default();
            let mut scope = Scope::add(self.importer, &mut builder, subgraph, self.depth + 1)?;
            for &index in &subgraph.outputs {
                let mut port = scope.value(index)?;
                if is_condition && subgraph.tensor(index)?.fact().rank() != Some(0) {
                    port = scope.builder.reshape("condition", port, &[]);
                }
                scope.builder.graph.add_result(port);
            }
            scope.last_effect.into_iter().for_each(|last| builder.graph.add_target(last));
            Ok(Body::new(&*subgraph.name, builder.graph))
        })
    }

    fn add_operator(&mut self, operator: &Operator) -> Result<()> {
        let mut op = operator.with_options(&|option, index| self.body(index, option == "cond"))?;
        let meanings = Meanings::of(self.subgraph, operator, &op)?;
        let inputs = operator.inputs.iter().map(|index| index.map(|index| self.value(index)));
        let mut inputs = inputs.map(Option::transpose).collect::<Result<Vec<_>>>()?;
        let first = operator.outputs.first().map(|&index| self.subgraph.tensor(index));
        let name = first.transpose()?.map_or(operator.op.name(), |tensor| &tensor.name);
        match (operator.builtin(), &operator.outputs[..]) {
            ("CALL_ONCE", _) => {
                self.importer.call_once(op);
                return Ok(());
            }
            ("VAR_HANDLE", &[index]) => {
                self.values.insert(index, self.builder.handle(&self.importer.typed_handle(op)));
                return Ok(());
            }
            ("FULLY_CONNECTED", _) => {
                op = self.builder.feed_rows(name, (self.subgraph, operator), op, &mut inputs)?
            }
            ("RESHAPE", _) => op = self.builder.feed_shape(name, op, &mut inputs),
            _ => {}
        }
        for ((input, index), meaning) in
            inputs.iter_mut().zip(&operator.inputs).zip(&meanings.inputs)
        {
            if let (Some(input), Some(index), Some(meaning)) = (input, index, meaning) {
                let name = format!("{}/dequantized", self.subgraph.tensor(*index)?.name);
                *input = self.convert("DEQUANTIZE", &name, *input, *index, meaning)?;
            }
        }

        let results = self.results_of(operator)?;
        let op = self.completed(operator, op, &meanings, &results)?;
        let converts = meanings.inputs.iter().chain(&meanings.outputs).any(Option::is_some)
            && matches!(operator.builtin(), "DEQUANTIZE" | "QUANTIZE")
            && op.attr(UNSUPPORTED).is_none();
        let ports = match (&inputs[..], results.len()) {
            // The conversions around it are all that it does.
            (&[Some(floats)], 1) if converts => vec![floats],
            _ => self.add_node(name, op, inputs, meanings.outputs.iter().any(Option::is_some)),
        };
        for (slot, (index, mut port)) in results.into_iter().zip(ports).enumerate() {
            let tensor = self.subgraph.tensor(index)?;
            if let Some(Some(meaning)) = meanings.outputs.get(slot) {
                port = self.convert("QUANTIZE", &tensor.name, port, index, meaning)?;
            }
            if tensor.is_state {
                let handle = self.importer.state_handle(self.subgraph, index)?;
                let assignment = self.builder.assign(&handle, port);
                self.keep_in_order(assignment);
            } else {
                self.define(index, port)?;
            }
        }
        Ok(())
    }

    /// The tensors that an operator writes. A recurrent one also writes its state.
    fn results_of(&self, operator: &Operator) -> Result<Vec<i32>> {
        let mut results = operator.outputs.clone();
        if ["LSTM", "RNN", "SVDF"].iter().any(|kind| operator.builtin().ends_with(kind)) {
            for &index in operator.inputs.iter().flatten() {
                results.extend(self.subgraph.tensor(index)?.is_state.then_some(index));
            }
        }
        Ok(results)
    }

    /// The op with all that its tensors tell about it.
    fn completed(
        &self,
        operator: &Operator,
        mut op: NamedOp,
        meanings: &Meanings,
        results: &[i32],
    ) -> Result<NamedOp> {
        let (mut dtypes, mut unsupported) = (Vec::new(), meanings.unsupported);
        for (slot, &index) in results.iter().enumerate() {
            let is_float = matches!(meanings.outputs.get(slot), Some(Some(_)));
            dtypes.push(if is_float {
                Some(DType::F32)
            } else {
                self.subgraph.tensor(index)?.dtype()
            });
        }
        for &index in operator.inputs.iter().flatten().chain(results) {
            unsupported = unsupported.or(self.subgraph.tensor(index)?.unsupported);
        }
        if let Some(what) = unsupported {
            op = op.with_attr(UNSUPPORTED, what);
        }
        if let Some(&Some(dtype)) = dtypes.last()
            && CHOOSE_DTYPE.contains(&operator.builtin())
        {
            op = op.with_attr("dtype", dtype);
        }
        if let Some(axis) = meanings.dynamic_range {
            op = op.with_attr("dynamic_range", axis);
        }
        let facts = dtypes.into_iter().map(|dtype| Fact::UNKNOWN.with_dtype(dtype));
        Ok(stamp(op.with_output_count(results.len()).with_output_facts(facts)))
    }

    fn add_node(
        &mut self,
        name: &str,
        op: NamedOp,
        inputs: Vec<Option<Port>>,
        is_quantized: bool,
    ) -> Vec<Port> {
        // A custom op matters only to the outputs that need it.
        let has_effects = op.effects() != Effects::Pure && op.domain().is_empty();
        let (outputs, suffix) = (op.output_count(), if is_quantized { "/float" } else { "" });
        let node = self.builder.graph.add_with_slots(format!("{name}{suffix}"), op, inputs);
        if has_effects {
            self.keep_in_order(node);
        }
        (0..outputs).map(|index| node.port(index)).collect()
    }

    /// Converts to or from the integers of the tensor `index`.
    fn convert(
        &mut self,
        op: &'static str,
        name: &str,
        port: Port,
        index: i32,
        meaning: &Quantization,
    ) -> Result<Port> {
        let tensor = self.subgraph.tensor(index)?;
        let dtype = tensor.dtype().filter(|dtype| dtype.is_integer());
        let dtype = dtype.ok_or_else(|| tensor.invalid("a quantised op needs integers here"))?;
        Ok(self.builder.graph.add(name, conversion(op, meaning, dtype)?, &[port]).into())
    }

    fn value(&mut self, index: i32) -> Result<Port> {
        if let Some(&port) = self.values.get(&index) {
            return Ok(port);
        }
        let tensor = self.subgraph.tensor(index)?;
        let port = if tensor.is_state {
            let handle = self.builder.handle(&self.importer.state_handle(self.subgraph, index)?);
            let name = format!("{}/read", tensor.name);
            let read = self.builder.graph.add(name, plain("READ_VARIABLE"), &[handle]);
            self.keep_in_order(read);
            return Ok(read.into());
        } else if let Some(what) = tensor.unsupported {
            let op = stamp(NamedOp::new("CONSTANT").with_attr(UNSUPPORTED, what));
            self.builder.graph.add(&tensor.name, op, &[]).into()
        } else {
            self.builder.constant(&tensor.name, self.importer.buffers.constant(tensor)?)
        };
        self.define(index, port).map(|()| port)
    }

    fn define(&mut self, index: i32, port: Port) -> Result<()> {
        let (name, graph) = (&self.subgraph.tensor(index)?.name, &mut self.builder.graph);
        if self.values.insert(index, port).is_some() {
            return Err(Error::of_tensor(name, "it is written after it has a value"));
        }
        let unique = || format!("{name} ({}.{index})", self.subgraph.index);
        Ok(graph.name_tensor(name, port).or_else(|_| graph.name_tensor(unique(), port))?)
    }

    fn keep_in_order(&mut self, node: NodeId) {
        if let Some(last) = self.last_effect.replace(node) {
            self.builder.graph.add_control(last, node);
        }
    }
}
