//! Reading the statements of the text form.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;

use super::scanner::Scanner;
use crate::{Error, Graph, NamedOp, NodeId, Operator, Result, Role};

/// What the text says of a node's op, for the closure of [`Graph::parse`] to make it from.
#[derive(Debug)]
#[non_exhaustive]
pub struct OpText<'a, O: Operator> {
    /// The op's name.
    pub name: &'a str,
    /// The name with the details after it. A [`NamedOp`] parses from it.
    pub text: &'a str,
    /// How many outputs it needs for the uses that the text makes of it.
    pub used_outputs: usize,
    /// Its bodies. The op must have places for them, which the parser then fills.
    pub bodies: &'a [Arc<Graph<O>>],
}

impl<O: Operator> Graph<O> {
    /// Reads the [text form](crate::text), which has an example. `make_op` gives each node's op.
    ///
    /// # Errors
    ///
    /// With the line at which the text is malformed, names an unknown node, or `make_op` fails.
    /// The graph is not [validated](Self::validate).
    pub fn parse(text: &str, mut make_op: impl FnMut(OpText<'_, O>) -> Result<O>) -> Result<Self> {
        let mut parser = Parser { text: Scanner::new(text), make_op: &mut make_op, bodies: vec![] };
        let graph = parser.graph(0)?;
        parser.text.peek().map_or(Ok(graph), |_| Err(parser.text.expected("a statement")))
    }
}

/// Reads the [text form](crate::text) with every op opaque. [`Graph::parse`] can give them roles.
impl FromStr for Graph<NamedOp> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, |op| {
            Ok(op.text.parse::<NamedOp>()?.with_output_count(op.used_outputs.max(1)))
        })
    }
}

struct Parser<'a, 'm, O: Operator> {
    text: Scanner<'a>,
    make_op: &'m mut dyn FnMut(OpText<'_, O>) -> Result<O>,
    /// In the order in which they start. One that has not ended is `None`.
    bodies: Vec<Option<Arc<Graph<O>>>>,
}

struct Definition<'a, O> {
    place: Scanner<'a>,
    name: String,
    op: &'a str,
    bodies: Vec<Arc<Graph<O>>>,
}

/// A node or a port that the text names. Uses are connected last, so that a loop can name its back
/// edge.
struct Use<'a> {
    place: Scanner<'a>,
    node: String,
    index: usize,
    purpose: Purpose,
}

/// A consumer is known by its number among the definitions.
enum Purpose {
    Input { consumer: usize, slot: usize },
    Control { consumer: usize },
    Parameter,
    Result { name: Option<String> },
    Target,
}

impl<'a, O: Operator> Parser<'a, '_, O> {
    fn graph(&mut self, depth: usize) -> Result<Graph<O>> {
        let (mut definitions, mut slots, mut uses) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            while self.text.eat("\n") || self.text.eat(";") {}
            if matches!(self.text.peek(), None | Some('}')) {
                break;
            }
            let (place, name) = (self.text, self.text.name()?);
            if self.text.eat("=") {
                let op = op_text(&mut self.text)?;
                slots.push(inputs(&mut self.text, definitions.len(), &mut uses)?);
                definitions.push(Definition { place, name, op, bodies: self.bodies(depth + 1)? });
            } else {
                boundary(&mut self.text, &name, &mut uses)?;
            }
            if !matches!(self.text.peek(), None | Some('\n' | ';' | '}')) {
                return Err(self.text.expected("the end of the statement"));
            }
        }
        let mut graph = self.add_nodes(definitions, &slots, &uses)?;
        connect(&mut graph, uses)?;
        if depth > 0 && graph.parameters().is_empty() {
            let is_parameter = |&node: &NodeId| graph.op(node).role() == Role::Parameter;
            for node in Vec::from_iter(graph.nodes().filter(is_parameter)) {
                graph.add_parameter(node);
            }
        }
        Ok(graph)
    }

    fn bodies(&mut self, depth: usize) -> Result<Vec<Arc<Graph<O>>>> {
        let mut bodies = Vec::new();
        while self.text.eat("{") {
            if depth > Graph::<O>::MAX_DEPTH {
                return Err(Error::TooDeep { limit: Graph::<O>::MAX_DEPTH });
            }
            let mut ahead = self.text;
            if ahead.plain() == "as"
                && let Ok(number) = ahead.plain().parse::<usize>()
            {
                self.text = ahead;
                let earlier = self.bodies.get(number).cloned().flatten();
                bodies.push(earlier.ok_or_else(|| ahead.error("there is no such earlier body"))?);
            } else {
                let number = self.bodies.len();
                self.bodies.push(None);
                bodies.push(Arc::new(self.graph(depth)?));
                self.bodies[number] = bodies.last().cloned();
            }
            self.text.expect("}")?;
        }
        Ok(bodies)
    }

    fn add_nodes(
        &mut self,
        definitions: Vec<Definition<'a, O>>,
        slots: &[usize],
        uses: &[Use<'a>],
    ) -> Result<Graph<O>> {
        let mut outputs = HashMap::new();
        for used in uses {
            if matches!(used.purpose, Purpose::Input { .. } | Purpose::Result { .. }) {
                let count = outputs.entry(&used.node).or_insert(0);
                *count = used.index.saturating_add(1).max(*count);
            }
        }
        let mut graph = Graph::new();
        for (Definition { place, name, op: text, bodies }, &slots) in definitions.iter().zip(slots)
        {
            let at_place = |error| match error {
                Error::Syntax { problem, .. } => place.error(problem),
                other => place.error(other),
            };
            let op_name = Scanner::new(text).name().map_err(at_place)?;
            let used_outputs = outputs.get(name).copied().unwrap_or(0);
            let op = (self.make_op)(OpText { name: &op_name, text, used_outputs, bodies });
            let mut op = op.map_err(at_place)?;
            let (places, given) = (op.bodies().len(), bodies.len());
            if places != given {
                return Err(place.error(format_args!("the op has {places} bodies, not {given}")));
            }
            bodies.iter().enumerate().for_each(|(index, body)| op.set_body(index, body.clone()));
            let node = graph.try_add(name, op, &[]).map_err(at_place)?;
            graph.set_inputs(node, vec![None; slots]);
        }
        Ok(graph)
    }
}

/// Passes an op's name and details. They end at the inputs, which are the last parentheses before
/// any body, or else with the statement.
fn op_text<'a>(text: &mut Scanner<'a>) -> Result<&'a str> {
    let (start, mut inputs, mut depth) = (*text, None, 0usize);
    let mut end = start;
    loop {
        match text.peek() {
            None => break,
            Some('\n' | ';' | '}') if depth == 0 => break,
            Some('{') if depth == 0 && inputs.is_some() => break,
            Some(letter) => {
                if depth == 0 {
                    inputs = (letter == '(').then_some(end);
                }
                depth += usize::from("([{".contains(letter));
                depth = depth.saturating_sub(usize::from(")]}".contains(letter)));
            }
        }
        text.skip()?;
        end = *text;
    }
    *text = inputs.unwrap_or(end);
    Ok(text.since(start))
}

/// Reads a node's inputs, if it has any, and gives the number of its slots.
fn inputs<'a>(text: &mut Scanner<'a>, consumer: usize, uses: &mut Vec<Use<'a>>) -> Result<usize> {
    let mut slot = 0;
    let input = |text: &mut Scanner<'a>| {
        if text.eat("^") {
            return port(text, Purpose::Control { consumer }).map(Some);
        }
        slot += 1;
        if { *text }.plain() == "_" {
            return text.expect("_").map(|()| None);
        }
        port(text, Purpose::Input { consumer, slot: slot - 1 }).map(Some)
    };
    if text.eat("(") {
        uses.extend(text.list(")", input)?.into_iter().flatten());
    }
    Ok(slot)
}

fn boundary<'a>(text: &mut Scanner<'a>, label: &str, uses: &mut Vec<Use<'a>>) -> Result<()> {
    text.eat(":");
    loop {
        let purpose = match label {
            "parameters" => Purpose::Parameter,
            "targets" => Purpose::Target,
            "results" => {
                let mut ahead = *text;
                let name = Some(ahead.name()?).filter(|_| ahead.eat("="));
                *text = if name.is_some() { ahead } else { *text };
                Purpose::Result { name }
            }
            _ => return Err(text.expected("`=`")),
        };
        uses.push(port(text, purpose)?);
        if !text.eat(",") {
            return Ok(());
        }
    }
}

fn port<'a>(text: &mut Scanner<'a>, purpose: Purpose) -> Result<Use<'a>> {
    let (place, node) = (*text, text.name()?);
    let index = if text.eat(":") { text.parsed("an output's number")? } else { 0 };
    Ok(Use { place, node, index, purpose })
}

fn connect<O>(graph: &mut Graph<O>, uses: Vec<Use<'_>>) -> Result<()> {
    let nodes: Vec<NodeId> = graph.nodes().collect();
    for Use { place, node, index, purpose } in uses {
        let unknown = || place.error(format_args!("there is no node `{}`", node.escape_debug()));
        let port = graph.find(&node).ok_or_else(unknown)?.port(index);
        match purpose {
            Purpose::Input { consumer, slot } => graph.set_input(nodes[consumer], slot, port),
            Purpose::Control { consumer } => graph.add_control(port.node, nodes[consumer]),
            Purpose::Parameter => graph.add_parameter(port.node),
            Purpose::Result { name: Some(name) } => graph.add_named_result(name, port),
            Purpose::Result { name: None } => graph.add_result(port),
            Purpose::Target => graph.add_target(port.node),
        }
    }
    Ok(())
}
