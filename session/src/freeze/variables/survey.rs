//! Finds the variables that a graph cannot write, by following each handle wherever it goes.

use std::sync::Arc;

use graphpass::{Effects, Graph, Inlet, NamedOp, NodeId, Operator, Port, Role};
use lower::Environment;
use lower::tensorflow::variable_of;
use ops::state::Variable;
use rustc_hash::FxHashMap;

/// The ops that take a handle only to read the variable.
pub(super) const READERS: [&str; 5] =
    ["ReadVariableOp", "ResourceGather", "ResourceGatherNd", "VariableShape", "VarIsInitializedOp"];

type Body = *const Graph<NamedOp>;

#[derive(Default)]
pub(super) struct Survey {
    /// Each variable, and whether all the nodes that name it lead only to reads.
    variables: FxHashMap<*const Variable, (Arc<Variable>, bool)>,
    /// Whether a body, or one inside it, names a variable.
    names_variables: FxHashMap<Body, bool>,
    /// What [`Self::follow`] found for a parameter of a body.
    followed: FxHashMap<(Body, usize), Option<Vec<usize>>>,
}

impl Survey {
    pub(super) fn of(graph: &Graph<NamedOp>, environment: &Environment) -> Self {
        let mut survey = Self::default();
        survey.visit(graph, environment);
        survey
    }

    pub(super) fn only_read(&self) -> impl Iterator<Item = &Arc<Variable>> {
        self.variables.values().filter(|(_, is_only_read)| *is_only_read).map(|(found, _)| found)
    }

    pub(super) fn names_variables(&self, body: &Arc<Graph<NamedOp>>) -> bool {
        self.names_variables.get(&Arc::as_ptr(body)) == Some(&true)
    }

    fn visit(&mut self, graph: &Graph<NamedOp>, environment: &Environment) -> bool {
        if let Some(&known) = self.names_variables.get(&std::ptr::from_ref(graph)) {
            return known;
        }
        let mut names_variables = false;
        for node in graph.nodes() {
            for body in graph.op(node).bodies() {
                names_variables |= self.visit(body, environment);
            }
            let Some(variable) = variable_at(graph, node, environment) else { continue };
            let is_only_read = match graph.op(node).role() {
                Role::RefVariable => graph.consumers(node.into()).iter().all(|inlet| {
                    let op = graph.op(inlet.node);
                    let takes_values = op.effects() <= Effects::Checks || !op.bodies().is_empty();
                    takes_values && !op.yields_reference()
                }),
                _ => self.follow(graph, node.into()).is_some_and(|results| results.is_empty()),
            };
            self.variables.entry(Arc::as_ptr(&variable)).or_insert((variable, true)).1 &=
                is_only_read;
            names_variables = true;
        }
        self.names_variables.insert(graph, names_variables);
        names_variables
    }

    /// The results of the graph that give the handle back; nothing if it may be written through.
    fn follow(&mut self, graph: &Graph<NamedOp>, handle: Port) -> Option<Vec<usize>> {
        let (mut open, mut results) = (vec![handle], Vec::new());
        // A port is reached only through the one input that it hands on, so none comes up twice.
        while let Some(port) = open.pop() {
            if graph.is_result(port) {
                results
                    .extend((0..graph.results().len()).filter(|&at| graph.results()[at] == port));
            }
            for &inlet in graph.consumers(port) {
                let outputs = self.passed_on(graph.op(inlet.node), inlet)?;
                open.extend(outputs.into_iter().map(|output| inlet.node.port(output)));
            }
        }
        results.sort_unstable();
        Some(results)
    }

    /// The outputs that are the handle which an op gets at `inlet`.
    fn passed_on(&mut self, op: &NamedOp, inlet: Inlet) -> Option<Vec<usize>> {
        let (slot, bodies) = (inlet.slot, op.bodies());
        match (op.role(), &bodies[..]) {
            (Role::Identity, _) => Some(vec![slot]),
            (Role::Enter { .. } | Role::Exit, _) if slot == 0 => Some(vec![0]),
            (Role::Switch, _) if slot == 0 => Some(vec![0, 1]),
            (Role::Call, [body]) => self.follow_parameter(body, slot),
            (Role::If | Role::Case, [first, others @ ..]) => {
                let parameter = slot.checked_sub(1)?;
                let results = self.follow_parameter(first, parameter);
                let agree =
                    others.iter().all(|body| self.follow_parameter(body, parameter) == results);
                results.filter(|_| agree)
            }
            (Role::While, [condition, body]) => {
                let is_kept = self.follow_parameter(condition, slot)?.is_empty();
                self.follow_parameter(body, slot).filter(|results| is_kept && results == &[slot])
            }
            _ => (slot == 0 && READERS.contains(&op.name())).then(Vec::new),
        }
    }

    fn follow_parameter(&mut self, body: &Graph<NamedOp>, index: usize) -> Option<Vec<usize>> {
        let key = (std::ptr::from_ref(body), index);
        if !self.followed.contains_key(&key) {
            let results = self.follow(body, (*body.parameters().get(index)?).into());
            self.followed.insert(key, results);
        }
        self.followed[&key].clone()
    }
}

/// The session's variable that a node names, if it does.
pub(super) fn variable_at(
    graph: &Graph<NamedOp>,
    node: NodeId,
    environment: &Environment,
) -> Option<Arc<Variable>> {
    let op = graph.op(node);
    let is_variable = matches!(op.role(), Role::RefVariable | Role::VariableHandle);
    is_variable.then(|| variable_of(environment, op, graph.name(node)).ok()?)?
}
