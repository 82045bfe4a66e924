//! Dropping the arguments, results and loop variables that nobody uses.

use std::ops::Range;
use std::sync::Arc;

use super::prune::prune;
use crate::flow::{Flow, Kind};
use crate::rewrite::{Waits, become_op};
use crate::{Context, Graph, NodeId, Operator, Pass, Port, Result, Role};

/// Drops the outputs of calls, branches and loops that nobody reads, and then the arguments and
/// loop variables that nothing in the bodies needs. A result with a side effect behind it stays.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     NarrowBodies,
///     "x = Input(); f = Call(x, x) { a = Input(); b = Input(); results: b }; results: f",
///     "x = Input(); f = Call(x) { b = Input(); results: b }; results: f",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct NarrowBodies;

super::named!(NarrowBodies, "narrow-bodies");

impl<O: Operator> Pass<O> for NarrowBodies {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        for node in graph.nodes().filter(|&node| has_bodies(graph, node)).collect::<Vec<_>>() {
            if graph.contains(node) {
                narrow(graph, context, node);
                context.count_rewrite(graph);
            }
        }
        Ok(())
    }
}

pub(super) fn has_bodies<O: Operator>(graph: &Graph<O>, node: NodeId) -> bool {
    !graph.op(node).bodies().is_empty() && graph.check_node(node).is_ok()
}

/// How a node's inputs and outputs line up with the parameters and results of its bodies.
pub(super) struct Interface {
    /// The slot of the input that parameter 0 gets.
    pub(super) first_slot: usize,
    /// The slots that may be dropped or replaced. Those before steer the node.
    pub(super) arguments: Range<usize>,
    /// The slots of a loop's variables, whose last values are the first outputs.
    pub(super) variables: Range<usize>,
    /// The result that gives output 0.
    first_result: usize,
    /// The number of leading bodies that give no outputs: the condition of a `While`.
    conditions: usize,
}

impl Interface {
    pub(super) fn of<O: Operator>(graph: &Graph<O>, node: NodeId) -> Option<Self> {
        let slots = graph.inputs(node).len();
        let (first_slot, first_argument, variables, first_result, conditions) =
            match graph.op(node).role() {
                Role::Call => (0, 0, 0..0, 0, 0),
                Role::If | Role::Case => (1, 1, 0..0, 0, 0),
                Role::While => (0, 0, 0..slots, 0, 1),
                Role::Loop { carried } => (0, 2, 2..2 + carried, 1, 0),
                _ => return None,
            };
        let arguments = first_argument..slots;
        Some(Interface { first_slot, arguments, variables, first_result, conditions })
    }

    /// The output that holds the last value of the variable at `slot`.
    pub(super) fn output_of(&self, slot: usize) -> Option<usize> {
        self.variables.contains(&slot).then(|| slot - self.variables.start)
    }

    /// The result of the body at `index` that gives `output`.
    pub(super) fn result(&self, index: usize, output: usize) -> Option<usize> {
        (index >= self.conditions).then_some(self.first_result + output)
    }

    /// The output that a result of the body at `index` gives. Other results steer the node.
    fn output(&self, index: usize, result: usize) -> Option<usize> {
        result.checked_sub(self.first_result).filter(|_| index >= self.conditions)
    }
}

/// Which of a node's inputs and outputs must stay.
struct Kept {
    inputs: Vec<bool>,
    outputs: Vec<bool>,
}

fn narrow<O: Operator>(
    graph: &mut Graph<O>,
    context: &mut Context<'_, O>,
    node: NodeId,
) -> Option<()> {
    let interface = Interface::of(graph, node)?;
    let kept = find_kept(graph, context, node, &interface)?;
    let positions = |flags: &[bool]| (0..flags.len()).filter(|&at| flags[at]).collect::<Vec<_>>();
    let (slots, outputs) = (positions(&kept.inputs), positions(&kept.outputs));
    if slots.len() == kept.inputs.len() && outputs.len() == kept.outputs.len() {
        return None;
    }
    let mut op = context.dialect().narrow(graph.op(node), &slots, &outputs)?;
    for (index, body) in graph.op(node).bodies().into_iter().enumerate() {
        let mut body = Graph::clone(body);
        body.retain_results(|result| {
            interface.output(index, result).is_none_or(|o| kept.outputs[o])
        });
        body.retain_parameters(|at| kept.inputs.get(interface.first_slot + at) != Some(&false));
        prune(&mut body, |_| false);
        op.set_body(index, Arc::new(body));
    }
    let mut waits = Waits::default();
    for slot in (0..kept.inputs.len()).filter(|&slot| !kept.inputs[slot]) {
        waits.add_port(graph, graph.input(node, slot)?);
    }
    let controls = waits.resolve(graph, context)?;
    let inputs: Vec<Option<Port>> = slots.iter().map(|&slot| graph.input(node, slot)).collect();
    for (new, &old) in outputs.iter().enumerate().filter(|(new, old)| new != *old) {
        graph.move_uses(node.port(old), node.port(new));
        graph.forget_tensor_name(node.port(new));
    }
    (outputs.len()..kept.outputs.len())
        .for_each(|index| graph.forget_tensor_name(node.port(index)));
    become_op(graph, node, op, inputs, &controls);
    Some(())
}

fn find_kept<O: Operator>(
    graph: &Graph<O>,
    context: &Context<'_, O>,
    node: NodeId,
    interface: &Interface,
) -> Option<Kept> {
    let bodies = graph.op(node).bodies();
    let mut outputs = vec![false; graph.op(node).output_count()];
    graph.used_ports(node).for_each(|port| outputs[port.index] = true);
    if outputs.contains(&false) {
        for (index, body) in bodies.iter().enumerate() {
            body.check_needed_nodes().ok()?;
            let flow = Flow::new(body, &mut context.for_body()).ok()?;
            for (result, port) in body.results().iter().enumerate() {
                if let Some(output) = interface.output(index, result) {
                    outputs[output] |= flow.past(Kind::Acts, port.node).next().is_some();
                }
            }
        }
    }
    // Formats want such a node to have an output.
    if !outputs.contains(&true)
        && let Some(first) = outputs.first_mut()
    {
        *first = true;
    }

    let mut inputs: Vec<bool> =
        (0..graph.inputs(node).len()).map(|slot| !interface.arguments.contains(&slot)).collect();
    // A variable that a body reads must be computed too, which may need further variables.
    for _ in 0..MAX_VARIABLE_CHAIN {
        for (index, body) in bodies.iter().enumerate() {
            let is_kept =
                |result| interface.output(index, result).is_none_or(|output| outputs[output]);
            let results = body.results().iter().enumerate().filter(|&(result, _)| is_kept(result));
            let roots = results.map(|(_, port)| port.node).chain(body.targets().iter().copied());
            let needed = body.flood(roots.filter(|&n| body.contains(n)), |n| body.predecessors(n));
            for (input, parameter) in
                inputs[interface.first_slot..].iter_mut().zip(body.parameters())
            {
                *input |= needed[parameter.index()];
            }
        }
        let mut is_settled = true;
        for (output, input) in outputs.iter_mut().zip(&mut inputs[interface.variables.clone()]) {
            is_settled &= *output || !*input;
            (*input, *output) = (*input || *output, *input || *output);
        }
        if is_settled {
            return Some(Kept { inputs, outputs });
        }
    }
    None
}

/// The longest chain of loop variables, each needed only for the last, that is followed.
const MAX_VARIABLE_CHAIN: usize = 16;
