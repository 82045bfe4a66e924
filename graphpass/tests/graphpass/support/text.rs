//! Graphs as text, with one statement on each line or before each `;`:
//!
//! ```text
//! x = Input float32[?, 2]
//! c = int64[2] 1 0 (^x)
//! y = If(p, x) { a = Input; results a } { a = Input; b = Neg(a); results b }
//! results y, y:1
//! ```
//!
//! Each `Input` is a parameter. `targets` lists nodes as `results` lists ports.

use std::iter::Peekable;
use std::sync::Arc;

use graphpass::{Dim, Fact, Graph, NamedOp, NodeId, Operator, Port, Role};
use ndtensor::{DType, Tensor};

use super::ops::{cast, constant, enter, nested, op};

pub fn parse(text: &str) -> Graph<NamedOp> {
    let mut text = text.replace('\n', ";").replace(',', " ");
    for mark in ["(", ")", "[", "]", "{", "}", ";", "="] {
        text = text.replace(mark, &format!(" {mark} "));
    }
    Parser(text.split_whitespace().peekable()).graph()
}

/// Compares two graphs, whatever the order of their nodes and control edges.
#[track_caller]
pub fn assert_graph(graph: &Graph<NamedOp>, expected: &str) {
    assert!(lines(graph) == lines(&parse(expected)), "found:\n{graph}\nexpected:\n{expected}");
}

fn lines(graph: &Graph<NamedOp>) -> Vec<String> {
    let port = |port: &Port| graph.port_name(*port);
    let names = |nodes: &[NodeId]| Vec::from_iter(nodes.iter().map(|&node| graph.name(node)));
    let line = |node: NodeId| {
        let op = graph.op(node);
        let data: Vec<_> = graph.inputs(node).iter().map(|p| p.as_ref().map(port)).collect();
        let mut controls = names(graph.control_inputs(node));
        controls.sort_unstable();
        let bodies: Vec<_> = op.bodies().into_iter().map(|body| lines(body)).collect();
        format!("{} {op} {:?} {data:?} {controls:?} {bodies:?}", graph.name(node), op.role())
    };
    let mut lines: Vec<String> = graph.nodes().map(line).collect();
    lines.sort_unstable();
    let results: Vec<_> = graph.results().iter().map(port).collect();
    lines.push(format!("{:?} {results:?} {:?}", names(graph.parameters()), names(graph.targets())));
    lines
}

struct Parser<'a>(Peekable<std::str::SplitWhitespace<'a>>);

impl<'a> Parser<'a> {
    fn graph(&mut self) -> Graph<NamedOp> {
        let (mut graph, mut edges) = (Graph::new(), Vec::new());
        while let Some(word) = self.0.next().filter(|&word| word != "}") {
            match word {
                ";" => {}
                "results" => {
                    self.words().iter().for_each(|name| graph.add_result(find(&graph, name)));
                }
                "targets" => {
                    self.words().iter().for_each(|name| graph.add_target(find(&graph, name).node));
                }
                name => {
                    assert!(self.eat("="), "no `=` after `{name}`");
                    let (op, inputs) = self.definition();
                    let is_input = op.name() == "Input";
                    let node = graph.try_add(name, op, &[]).unwrap();
                    if is_input {
                        graph.add_parameter(node);
                    }
                    edges.push((node, inputs));
                }
            }
        }
        // Edges come last, so that a loop can name its back edge.
        for (node, inputs) in edges {
            for (slot, input) in inputs.into_iter().enumerate() {
                match input.strip_prefix('^') {
                    Some(source) => graph.add_control(find(&graph, source).node, node),
                    None => {
                        graph.set_input(node, slot, (input != "_").then(|| find(&graph, input)))
                    }
                }
            }
        }
        graph
    }

    fn definition(&mut self) -> (NamedOp, Vec<&'a str>) {
        let head = self.words();
        let op = match (head[0], head[0].parse::<DType>()) {
            (_, Ok(dtype)) => {
                let shape = self.fact(dtype).known_shape().unwrap();
                let numbers: Vec<f64> = self.words().iter().map(|n| n.parse().unwrap()).collect();
                constant(Tensor::from_vec(&shape, numbers).unwrap().cast(dtype).unwrap())
            }
            ("Cast", _) => cast(head[1].parse().unwrap()),
            (name @ ("Enter" | "ConstEnter"), _) => enter("loop", name != "Enter"),
            (name, _) if head.len() == 2 => {
                op(name).with_output_facts([self.fact(head[1].parse().unwrap())])
            }
            (name, _) => op(name),
        };
        let inputs = self.enclosed("(", ")").unwrap_or_default();
        let mut bodies = Vec::new();
        while self.eat("{") {
            bodies.push(Arc::new(self.graph()));
        }
        let Some(last) = bodies.last() else { return (op, inputs) };
        let role = match op.name() {
            "If" => Role::If,
            "Case" => Role::Case,
            "While" => Role::While,
            _ => Role::Call,
        };
        (nested(role, last.results().len(), bodies), inputs)
    }

    fn fact(&mut self, dtype: DType) -> Fact {
        let dim = |word: &str| word.parse().map_or(Dim::Unknown, Dim::Known);
        match self.enclosed("[", "]") {
            Some(dims) => Fact::of_dtype(dtype).with_shape(dims.into_iter().map(dim)),
            None => Fact::of_dtype(dtype),
        }
    }

    fn enclosed(&mut self, open: &str, close: &str) -> Option<Vec<&'a str>> {
        let words = self.eat(open).then(|| self.words())?;
        assert!(self.eat(close), "no `{close}` after {words:?}");
        Some(words)
    }

    /// The words up to the next punctuation.
    fn words(&mut self) -> Vec<&'a str> {
        std::iter::from_fn(|| self.0.next_if(|word| !"()[]{};=".contains(word))).collect()
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.0.next_if_eq(&mark).is_some()
    }
}

fn find(graph: &Graph<NamedOp>, name: &str) -> Port {
    graph.find_tensor(name).unwrap_or_else(|| panic!("no tensor `{name}`"))
}
