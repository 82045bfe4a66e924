//! Pictures of a graph. This module decides what is shown, and its submodules how.

mod dot;
#[cfg(feature = "svg")]
mod layout;
#[cfg(feature = "svg")]
mod svg;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::{Effects, Fact, Graph, NodeId, Operator, Port, Role};

/// The graph itself, or one of its bodies.
struct Panel {
    /// Empty for the graph itself.
    title: String,
    /// In an order in which they can run, if there is one.
    boxes: Vec<Label>,
    arrows: Vec<Arrow>,
}

struct Label {
    /// The op, the node's name and, for a parameter or a constant, its type and shape.
    lines: Vec<String>,
    fill: &'static str,
    /// Whether it gives a result or is a target.
    is_goal: bool,
}

struct Arrow {
    /// Indices into the panel's boxes.
    from: usize,
    to: usize,
    /// The output that it leaves, or `None` for a control edge.
    output: Option<usize>,
    text: String,
    colour: &'static str,
}

const INK: &str = "#374151";

impl<O: Operator> Graph<O> {
    /// The graph in Graphviz's DOT language.
    ///
    /// Control edges are dashed, the outputs of a `Switch` are labelled `true` and `false`, results
    /// and targets have a thick border, and each body is a cluster.
    pub fn to_dot(&self) -> String {
        dot::Dot(&panels(self)).to_string()
    }

    /// The picture that [`to_dot`](Self::to_dot) describes, laid out as an SVG document.
    ///
    /// # Errors
    ///
    /// If it would have more than 250,000 boxes and bends of edges.
    #[cfg(feature = "svg")]
    pub fn to_svg(&self) -> crate::Result<String> {
        Ok(svg::Svg::new(panels(self))?.to_string())
    }
}

fn panels<O: Operator>(graph: &Graph<O>) -> Vec<Panel> {
    let mut pending = VecDeque::from([(String::new(), graph)]);
    let (mut panels, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some((title, graph)) = pending.pop_front() {
        for node in graph.nodes() {
            let op = graph.op(node);
            for (index, body) in op.bodies().into_iter().enumerate() {
                if seen.insert(Arc::as_ptr(body)) {
                    let part = match (op.role(), index) {
                        (Role::If, 0) => "then branch".to_owned(),
                        (Role::If, _) => "else branch".to_owned(),
                        (Role::While, 0) => "condition".to_owned(),
                        (Role::Call | Role::While | Role::Loop { .. }, _) => "body".to_owned(),
                        _ => format!("body {index}"),
                    };
                    pending
                        .push_back((printable(&format!("{part} of {}", graph.name(node))), body));
                }
            }
        }
        panels.push(panel(title, graph));
    }
    panels
}

fn panel<O: Operator>(title: String, graph: &Graph<O>) -> Panel {
    let order = graph.topological_order().unwrap_or_else(|_| graph.nodes().collect());
    let mut places = vec![0; graph.id_bound()];
    order.iter().enumerate().for_each(|(place, node)| places[node.index()] = place);
    let mut arrows = Vec::new();
    for (to, &node) in order.iter().enumerate() {
        for &port in graph.inputs(node).iter().flatten() {
            let (text, colour) = port_label(graph, port);
            let from = places[port.node.index()];
            arrows.push(Arrow { from, to, output: Some(port.index), text, colour });
        }
        for source in graph.control_inputs(node) {
            let (from, text) = (places[source.index()], String::new());
            arrows.push(Arrow { from, to, output: None, text, colour: "#8b93a1" });
        }
    }
    Panel { title, boxes: order.iter().map(|&node| label(graph, node)).collect(), arrows }
}

fn port_label<O: Operator>(graph: &Graph<O>, port: Port) -> (String, &'static str) {
    match (graph.op(port.node).role(), port.index) {
        (Role::Switch, 0) => ("false".to_owned(), "#b91c1c"),
        (Role::Switch, 1) => ("true".to_owned(), "#15803d"),
        (Role::Merge, 1) => ("index".to_owned(), INK),
        (_, 0) => (String::new(), INK),
        (_, index) => (index.to_string(), INK),
    }
}

fn label<O: Operator>(graph: &Graph<O>, node: NodeId) -> Label {
    let op = graph.op(node);
    let (fill, fact) = match op.role() {
        Role::Parameter | Role::ParameterWithDefault => ("#dbeafe", Some(op.output_fact(0))),
        Role::Constant(value) => ("#f3f4f6", Some(Fact::of_tensor(&value))),
        Role::Switch | Role::Merge | Role::LoopCond | Role::ControlTrigger => ("#fef3c7", None),
        Role::Enter { .. } | Role::Exit | Role::NextIteration => ("#fef3c7", None),
        _ if !op.bodies().is_empty() => ("#ede9fe", None),
        _ if op.effects() != Effects::Pure => ("#fee2e2", None),
        _ => ("#ffffff", None),
    };
    let fact = fact.filter(|fact| *fact != Fact::UNKNOWN).map(|fact| fact.to_string());
    let lines = [op.name(), graph.name(node)].into_iter().chain(fact.as_deref()).map(printable);
    Label {
        lines: lines.collect(),
        fill,
        is_goal: graph.gives_result(node) || graph.is_target(node),
    }
}

/// The text without the characters that neither format can hold.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}
