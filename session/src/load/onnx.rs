//! An ONNX model, whose inputs and outputs make its one signature.

use graphpass::{Operator, Port};

use crate::{Format, Model, Signature, TensorSpec};

impl From<tensorill_onnx::Model> for Model {
    fn from(file: tensorill_onnx::Model) -> Self {
        let graph = file.graph();
        let spec = |name: String, fact| TensorSpec { tensor: name.clone(), name, fact };
        let inputs = (graph.parameters().iter())
            .map(|&node| spec(graph.port_name(node.into()), graph.op(node).output_fact(0)))
            .collect();
        // After passes, an output may come from a tensor of another name.
        let output = |(index, &port): (usize, &Port)| {
            let name = graph.result_name(index).map_or_else(|| graph.port_name(port), Into::into);
            TensorSpec { tensor: graph.port_name(port), fact: file.declared_type(&name), name }
        };
        let outputs = graph.results().iter().enumerate().map(output).collect();
        let signatures = vec![Signature { name: Signature::DEFAULT.into(), inputs, outputs }];
        Self { signatures, ..Self::from_graph(Format::Onnx, file.into_graph()) }
    }
}
