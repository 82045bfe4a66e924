//! The text form of a graph, for people and for tests.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::{Graph, NodeId, Port};
use crate::Operator;

/// One line for each node, as `name = Op(a, b:1, _, ^c)`, where `_` is an unconnected input and
/// `^c` a control input. Bodies are indented under the first node that has them. The last lines
/// give the boundary.
impl<O: Operator> fmt::Display for Graph<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, 0, &mut FxHashSet::default())
    }
}

impl<O: Operator> fmt::Debug for Graph<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<O: Operator> Graph<O> {
    fn write(
        &self,
        f: &mut fmt::Formatter<'_>,
        depth: usize,
        written: &mut FxHashSet<*const Self>,
    ) -> fmt::Result {
        let indent = "    ".repeat(depth);
        for node in self.topological_order().unwrap_or_else(|_| self.nodes().collect()) {
            let op = self.op(node);
            write!(f, "{indent}{} = {}", self.name(node).escape_debug(), op.name())?;
            op.write_details(f)?;
            writeln!(f, "({})", self.input_texts(node).join(", "))?;
            for (index, body) in op.bodies().into_iter().enumerate() {
                if depth < Self::MAX_DEPTH && written.insert(Arc::as_ptr(body)) {
                    writeln!(f, "{indent}  body {index}:")?;
                    body.write(f, depth + 1, written)?;
                }
            }
        }
        let names = |nodes: &[NodeId]| nodes.iter().map(|&n| self.port_text(n.into())).collect();
        let results = self.results().iter().map(|&port| self.port_text(port)).collect();
        let boundary: [(&str, Vec<String>); 3] = [
            ("parameters", names(self.parameters())),
            ("results", results),
            ("targets", names(self.targets())),
        ];
        for (label, entries) in boundary.iter().filter(|(_, entries)| !entries.is_empty()) {
            writeln!(f, "{indent}{label}: {}", entries.join(", "))?;
        }
        Ok(())
    }

    fn input_texts(&self, node: NodeId) -> Vec<String> {
        let mut controls = self.control_inputs(node).to_vec();
        controls.sort_unstable();
        let data = self.inputs(node).iter();
        data.map(|input| input.map_or_else(|| "_".to_owned(), |port| self.port_text(port)))
            .chain(controls.iter().map(|&source| format!("^{}", self.port_text(source.into()))))
            .collect()
    }

    fn port_text(&self, port: Port) -> String {
        if !self.contains(port.node) {
            return "<removed>".to_owned();
        }
        let name = self.name(port.node).escape_debug();
        if port.index == 0 { name.to_string() } else { format!("{name}:{}", port.index) }
    }
}
