//! Looking for a pattern at a node, with backtracking over the orders of commutative operands.

use std::ops::Index;

use ndtensor::{DType, Tensor};
use smallvec::SmallVec;

use super::{Kind, Pattern, Test, Variable};
use crate::{Graph, NodeId, Operator, Port};

/// The ports that a pattern's variables stand for. Index it with a variable.
#[derive(Clone, Debug, Default)]
pub struct Match(SmallVec<[(Variable, Port); 4]>);

impl Match {
    /// The port of a variable, if the pattern has it.
    pub fn get(&self, variable: Variable) -> Option<&Port> {
        self.0.iter().find(|(known, _)| *known == variable).map(|(_, port)| port)
    }

    fn bind(&mut self, variable: Variable, port: Port) -> bool {
        self.0.push((variable, port));
        self.get(variable) == Some(&port)
    }
}

/// Panics if the pattern lacks the variable.
impl Index<Variable> for Match {
    type Output = Port;

    #[track_caller]
    fn index(&self, variable: Variable) -> &Port {
        self.get(variable).expect("the variable is part of the pattern")
    }
}

/// The parts that are still to be matched, each with its port.
type Pending<'p> = SmallVec<[(&'p Pattern, Port); 8]>;

impl Pattern {
    /// What the variables stand for, if the pattern ends in the first output of `node`.
    pub fn at<O: Operator>(&self, graph: &Graph<O>, node: NodeId) -> Option<Match> {
        self.solve(graph, node.into(), Pending::new(), Match::default())
    }

    fn solve<'p, O: Operator>(
        &'p self,
        graph: &Graph<O>,
        port: Port,
        mut pending: Pending<'p>,
        mut found: Match,
    ) -> Option<Match> {
        let fits = self.accepts(graph, port);
        if !fits || !self.names.iter().all(|&variable| found.bind(variable, port)) {
            return None;
        }
        let Kind::Op(_, operands) = &self.kind else { return go_on(graph, pending, found) };
        for (operand, &input) in operands.iter().zip(graph.inputs(port.node)) {
            pending.push((operand, input?));
        }
        if operands.len() == 2 && graph.op(port.node).role().is_commutative() {
            if let Some(found) = go_on(graph, pending.clone(), found.clone()) {
                return Some(found);
            }
            if let [.., (_, left), (_, right)] = &mut pending[..] {
                std::mem::swap(left, right);
            }
        }
        go_on(graph, pending, found)
    }

    /// Whether the port will do, its operands aside.
    fn accepts<O: Operator>(&self, graph: &Graph<O>, port: Port) -> bool {
        let op = graph.op(port.node);
        match &self.kind {
            Kind::Any => true,
            Kind::Constant => graph.constant(port).is_some(),
            Kind::Number(number) => {
                graph.constant(port).is_some_and(|value| holds(&value, *number))
            }
            Kind::Op(test, operands) => {
                port.index == 0
                    && graph.inputs(port.node).len() == operands.len()
                    && match test {
                        Test::Name(name) => op.name() == name,
                        Test::Role(test) => test(&op.role()),
                    }
            }
        }
    }
}

fn go_on<O: Operator>(graph: &Graph<O>, mut pending: Pending<'_>, found: Match) -> Option<Match> {
    let Some((pattern, port)) = pending.pop() else { return Some(found) };
    let is_private = || graph.use_count(port) == 1 && graph.used_ports(port.node).count() == 1;
    let may_match = !matches!(pattern.kind, Kind::Op(..)) || pattern.may_be_shared || is_private();
    may_match.then(|| pattern.solve(graph, port, pending, found))?
}

fn holds(value: &Tensor, number: f64) -> bool {
    let (dtype, number) = (value.dtype(), Tensor::scalar(number));
    match value.rank() {
        0 if dtype.is_float() => number.cast(dtype).is_ok_and(|rounded| rounded == *value),
        0 if dtype.is_integer() => value.cast(DType::F64).is_ok_and(|widened| widened == number),
        _ => false,
    }
}
