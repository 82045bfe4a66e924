//! Writing the text form.

use std::fmt;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::word::Word;
use crate::{Graph, NodeId, Operator, Port};

/// The [text form](crate::text): one line for each node, and then the boundary.
impl<O: Operator> fmt::Display for Graph<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, 0, &mut FxHashMap::default())
    }
}

impl<O: Operator> fmt::Debug for Graph<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // `dbg!` sets the flag `#`, and should not print every weight.
        write!(f, "{self}")
    }
}

impl<O: Operator> Graph<O> {
    fn write(
        &self,
        f: &mut fmt::Formatter<'_>,
        depth: usize,
        written: &mut FxHashMap<*const Self, usize>,
    ) -> fmt::Result {
        let indent = "    ".repeat(depth);
        for node in self.written_order() {
            f.write_str(&indent)?;
            self.write_node(f, node)?;
            for body in self.op(node).bodies().into_iter().filter(|_| depth < Self::MAX_DEPTH) {
                if let Some(number) = written.get(&Arc::as_ptr(body)) {
                    write!(f, " {{as {number}}}")?;
                    continue;
                }
                written.insert(Arc::as_ptr(body), written.len());
                f.write_str(" {\n")?;
                body.write(f, depth + 1, written)?;
                write!(f, "{indent}}}")?;
            }
            f.write_str("\n")?;
        }
        let lines = self.boundary_lines();
        lines.iter().flatten().try_for_each(|line| writeln!(f, "{indent}{line}"))
    }

    pub(super) fn written_order(&self) -> Vec<NodeId> {
        self.topological_order().unwrap_or_else(|_| self.nodes().collect())
    }

    /// Writes a node without its bodies.
    pub(super) fn write_node(&self, f: &mut fmt::Formatter<'_>, node: NodeId) -> fmt::Result {
        write!(f, "{} = {}", Word(self.name(node)), Word(self.op(node).name()))?;
        self.op(node).write_details(f)?;
        let controls = self.by_name(self.control_inputs(node));
        let data = self.inputs(node).iter();
        let inputs = (data.map(|input| input.map_or("_".into(), |port| self.port_text(port))))
            .chain(controls.iter().map(|&source| format!("^{}", Word(self.name(source)))));
        write!(f, "({})", Vec::from_iter(inputs).join(", "))
    }

    /// The lines of parameters, results and targets.
    pub(super) fn boundary_lines(&self) -> [Option<String>; 3] {
        let names = |nodes: &[NodeId]| nodes.iter().map(|&n| self.port_text(n.into())).collect();
        let result = |(index, &port)| match self.result_name(index) {
            Some(name) => format!("{} = {}", Word(name), self.port_text(port)),
            None => self.port_text(port),
        };
        let lists: [(&str, Vec<String>); 3] = [
            ("parameters", names(self.parameters())),
            ("results", self.results().iter().enumerate().map(result).collect()),
            ("targets", names(&self.by_name(self.targets()))),
        ];
        lists.map(|(label, all)| (!all.is_empty()).then(|| format!("{label}: {}", all.join(", "))))
    }

    /// For nodes whose order means nothing, so that equal graphs have equal lines.
    fn by_name(&self, nodes: &[NodeId]) -> Vec<NodeId> {
        let mut sorted = nodes.to_vec();
        sorted.sort_unstable_by_key(|&node| self.name(node));
        sorted
    }

    fn port_text(&self, port: Port) -> String {
        if !self.contains(port.node) {
            return "<removed>".to_owned();
        }
        let name = Word(self.name(port.node));
        if port.index == 0 { name.to_string() } else { format!("{name}:{}", port.index) }
    }
}
