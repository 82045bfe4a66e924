//! Facts after a choice or a loop: what all the ways there agree on.

use ndtensor::DType;
use smallvec::smallvec;

use super::{Facts, Inference, Outputs};
use crate::flow::is_loop_merge;
use crate::{Dim, Fact, Graph, NodeId, Operator, Role};

/// Bodies nested deeper than this are not looked into.
const MAX_DEPTH: usize = 4;

/// How often a loop's body is visited in search of facts that every iteration keeps.
const MAX_ATTEMPTS: usize = 4;

pub(super) fn merge<O: Operator>(
    graph: &Graph<O>,
    node: NodeId,
    inputs: &[Option<&Fact>],
) -> Outputs {
    let inputs = inputs.iter().flatten().copied();
    let value = match is_loop_merge(graph, node) {
        true => Fact::UNKNOWN.with_dtype(inputs.clone().find_map(Fact::dtype)),
        false => inputs.cloned().reduce(|a, b| either(&a, &b)).unwrap_or_default(),
    };
    smallvec![value, Fact::of_dtype(DType::I32).with_shape([])]
}

/// What holds for a value that is one of these two.
fn either(a: &Fact, b: &Fact) -> Fact {
    let agreed = |a: Option<&[Dim]>, b: Option<&[Dim]>| -> Option<Vec<Dim>> {
        let (a, b) = a.zip(b).filter(|(a, b)| a.len() == b.len())?;
        let dim = |(a, b): (&Dim, &Dim)| if a.surely_equals(b) { a.clone() } else { Dim::Unknown };
        Some(a.iter().zip(b).map(dim).collect())
    };
    let fact = Fact::UNKNOWN.with_dtype(a.dtype().filter(|_| a.dtype() == b.dtype()));
    match (agreed(a.shape(), b.shape()), agreed(a.elements(), b.elements())) {
        (Some(shape), Some(elements)) => fact.with_shape(shape).with_elements(elements),
        (Some(shape), None) => fact.with_shape(shape),
        (None, _) => fact,
    }
}

fn either_of_each(a: &[Fact], b: &[Fact]) -> Vec<Fact> {
    a.iter().zip(b).map(|(a, b)| either(a, b)).collect()
}

impl Inference {
    pub(super) fn through_bodies<O: Operator>(
        &mut self,
        op: &O,
        role: &Role,
        inputs: &[Option<&Fact>],
    ) -> Option<Vec<Fact>> {
        let inputs: Vec<Fact> =
            inputs.iter().map(|fact| fact.cloned().unwrap_or_default()).collect();
        let bodies = op.bodies();
        match *role {
            Role::Call => self.results(bodies.first()?, &inputs),
            Role::While => self.invariants(bodies.get(1)?, inputs.clone(), 0..inputs.len(), 0),
            Role::Loop { carried } => {
                let counters = [Fact::of_dtype(DType::I64), Fact::of_dtype(DType::Bool)];
                let arguments = [&counters, inputs.get(2..)?].concat();
                self.invariants(bodies.first()?, arguments, 2..carried.checked_add(2)?, 1)
            }
            _ => {
                let branches = bodies.iter().map(|body| self.results(body, inputs.get(1..)?));
                let branches: Vec<Vec<Fact>> = branches.collect::<Option<_>>()?;
                branches.into_iter().reduce(|a, b| either_of_each(&a, &b))
            }
        }
    }

    /// What holds for a loop's variables at the start and after every iteration. The `variables`
    /// among its body's parameters get their next values from the results from `first_result` on.
    fn invariants<O: Operator>(
        &mut self,
        body: &Graph<O>,
        mut arguments: Vec<Fact>,
        variables: std::ops::Range<usize>,
        first_result: usize,
    ) -> Option<Vec<Fact>> {
        for _ in 0..MAX_ATTEMPTS {
            let results = self.results(body, &arguments)?;
            let results = results.get(first_result..)?.get(..variables.len())?;
            let assumed = arguments.get_mut(variables.clone())?;
            let kept = either_of_each(assumed, results);
            if kept == assumed {
                return Some(kept);
            }
            assumed.clone_from_slice(&kept);
        }
        None
    }

    fn results<O: Operator>(&mut self, body: &Graph<O>, arguments: &[Fact]) -> Option<Vec<Fact>> {
        if self.depth >= MAX_DEPTH || arguments.len() != body.parameters().len() {
            return None;
        }
        self.body_nodes_left = self.body_nodes_left.checked_sub(body.len())?;
        let order = body.topological_order().ok()?;
        let mut facts = Facts::default();
        for (&parameter, argument) in body.parameters().iter().zip(arguments) {
            let fact = argument.clone().completed_by(body.op(parameter).output_fact(0), false);
            facts.set(parameter, smallvec![self.symbols.name_unknowns(fact)]);
        }
        self.depth += 1;
        for node in order.into_iter().filter(|&node| !body.is_parameter(node)) {
            self.visit(body, &mut facts, node);
        }
        self.depth -= 1;
        Some(body.results().iter().map(|&port| facts.of(port).clone()).collect())
    }
}
