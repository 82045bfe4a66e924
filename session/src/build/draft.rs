//! What a builder holds: the main graph, and the bodies that are being built inside it.

use std::collections::{HashMap, HashSet};
use std::panic::Location;

use graphpass::{Effects, Graph, NamedOp, NodeId, Operator, Port, Role};
use tensorill_tensorflow::{DataType, complete_op};

use super::shapes::Known;

/// Why a graph cannot be built, in words.
pub(super) type Mistake = String;

/// A node of the main graph or of a body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    scope: usize,
    pub(super) node: NodeId,
}

/// One of a node's outputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Edge {
    pub(super) place: Place,
    pub(super) index: usize,
    pub(super) data_type: DataType,
}

/// What a variable was made with.
#[derive(Clone, Copy)]
pub(super) struct Declaration {
    pub(super) handle: Edge,
    pub(super) initial: Edge,
    /// The node that assigns the initial value.
    pub(super) initializer: Place,
    pub(super) is_trainable: bool,
}

/// A line of the user's program.
pub(super) type Caller = Option<&'static Location<'static>>;

#[derive(Default)]
pub(super) struct Scope {
    id: usize,
    pub(super) graph: Graph<NamedOp>,
    /// What the body uses from the scopes around it, each with the node that stands for it.
    pub(super) captures: Vec<(Edge, NodeId)>,
    /// The last node that touched state. In a body, each such node waits for the one before.
    last_effect: Option<NodeId>,
}

#[derive(Default)]
pub(super) struct Draft {
    main: Scope,
    /// Outermost first.
    bodies: Vec<Scope>,
    scopes_made: usize,
    known: HashMap<Place, Vec<Known>>,
    pub(super) variables: Vec<Declaration>,
    pub(super) global_step: Option<Edge>,
    /// The open name scopes, each with a slash after it.
    pub(super) prefix: String,
    prefixes_used: HashSet<String>,
    pub(super) seed: Option<u64>,
    pub(super) random_ops: i64,
    /// The latest call from outside this module, which a mistake is blamed on.
    pub(super) caller: Caller,
    mistake: Option<Mistake>,
}

impl Draft {
    pub(super) fn fail(&mut self, mistake: Mistake) {
        let line = self.caller.map(|caller| format!("{caller}: ")).unwrap_or_default();
        self.mistake.get_or_insert(line + &mistake);
    }

    /// Notes who called, unless that was the builder itself, as from a closure.
    #[track_caller]
    pub(super) fn note_caller(&mut self) {
        let caller = Location::caller();
        if !caller.file().starts_with(file!().trim_end_matches("draft.rs")) {
            self.caller = Some(caller);
        }
    }

    pub(super) fn known(&self, edge: Edge) -> Known {
        let outputs = self.known.get(&edge.place);
        let of_argument = || Known {
            fact: graphpass::Fact::UNKNOWN.with_dtype(edge.data_type.dtype()),
            ..Known::default()
        };
        outputs.and_then(|outputs| outputs.get(edge.index)).cloned().unwrap_or_else(of_argument)
    }

    pub(super) fn set_known(&mut self, place: Place, outputs: Vec<Known>) {
        self.known.insert(place, outputs);
    }

    pub(super) fn graph(&self) -> &Graph<NamedOp> {
        &self.main.graph
    }

    /// Opens a name scope that has not been open before, and returns the prefix to go back to.
    pub(super) fn open_name_scope(&mut self, name: &str) -> String {
        let (mut inner, mut count) = (format!("{}{name}/", self.prefix), 0);
        while !self.prefixes_used.insert(inner.clone()) {
            count += 1;
            inner = format!("{}{name}_{count}/", self.prefix);
        }
        check_name(name).unwrap_or_else(|mistake| self.fail(mistake));
        std::mem::replace(&mut self.prefix, inner)
    }

    pub(super) fn check(&self) -> Result<(), Mistake> {
        self.mistake.clone().map_or(Ok(()), Err)
    }

    pub(super) fn finish(&self) -> Result<Graph<NamedOp>, Mistake> {
        self.check().map(|()| self.main.graph.clone())
    }

    pub(super) fn is_in_body(&self) -> bool {
        !self.bodies.is_empty()
    }

    pub(super) fn add(
        &mut self,
        op: NamedOp,
        inputs: &[Edge],
        after: &[Place],
    ) -> Result<Place, Mistake> {
        let inputs: Vec<Port> =
            inputs.iter().map(|&edge| self.port(edge)).collect::<Result<_, _>>()?;
        let is_ordered = self.is_in_body() && op.effects() != Effects::Pure;
        let is_input = matches!(op.role(), Role::Parameter);
        let name = format!("{}{}", self.prefix, op.name());
        let scope = self.innermost();
        if after.iter().any(|place| place.scope != scope.id) {
            return Err(format!("{} cannot wait for a node of another branch or loop", op.name()));
        }
        let node = scope.graph.add(name, op, &inputs);
        let previous = if is_ordered { scope.last_effect.replace(node) } else { None };
        for source in after.iter().map(|place| place.node).chain(previous) {
            scope.graph.add_control(source, node);
        }
        if is_input {
            scope.graph.add_parameter(node);
        }
        Ok(Place { scope: scope.id, node })
    }

    pub(super) fn rename(&mut self, place: Place, name: &str) -> Result<(), Mistake> {
        check_name(name)?;
        let name = &format!("{}{name}", self.prefix);
        let mut scopes = self.bodies.iter_mut().chain([&mut self.main]);
        let graph = &mut scopes.find(|scope| scope.id == place.scope).ok_or_else(escaped)?.graph;
        if graph.find(name).is_some_and(|bearer| bearer != place.node) {
            return Err(format!("two nodes are named '{name}'"));
        }
        graph.rename(place.node, name);
        Ok(())
    }

    /// Only the main graph's nodes can be fed, fetched and run.
    pub(super) fn name(&self, place: Place) -> Result<&str, Mistake> {
        (place.scope == self.main.id).then(|| self.main.graph.name(place.node)).ok_or_else(escaped)
    }

    /// Starts a body, and returns its parameters.
    pub(super) fn open_body(&mut self, parameters: &[DataType]) -> Vec<Edge> {
        self.scopes_made += 1;
        let mut scope = Scope { id: self.scopes_made, ..Scope::default() };
        let mut add = |&data_type: &DataType| {
            let node = scope.add_argument(data_type);
            scope.graph.add_parameter(node);
            Edge { place: Place { scope: scope.id, node }, index: 0, data_type }
        };
        let edges = parameters.iter().map(&mut add).collect();
        self.bodies.push(scope);
        edges
    }

    /// Ends the innermost body. What it captured is not among its parameters yet.
    pub(super) fn close_body(&mut self, results: &[Edge]) -> Result<Scope, Mistake> {
        let ports: Result<Vec<Port>, _> = results.iter().map(|&edge| self.port(edge)).collect();
        let mut scope = self.bodies.pop().expect("a body is open");
        ports?.into_iter().for_each(|port| scope.graph.add_result(port));
        scope.last_effect.into_iter().for_each(|node| scope.graph.add_target(node));
        Ok(scope)
    }

    fn innermost(&mut self) -> &mut Scope {
        self.bodies.last_mut().unwrap_or(&mut self.main)
    }

    /// Where the innermost scope finds an edge, which it captures if it comes from outside.
    fn port(&mut self, edge: Edge) -> Result<Port, Mistake> {
        let Place { scope: home, node } = edge.place;
        if home != self.main.id && self.bodies.iter().all(|scope| scope.id != home) {
            return Err(escaped());
        }
        let scope = self.innermost();
        Ok(if scope.id == home { node.port(edge.index) } else { scope.capture(edge).into() })
    }
}

impl Scope {
    pub(super) fn capture(&mut self, edge: Edge) -> NodeId {
        if let Some(&(_, node)) = self.captures.iter().find(|(known, _)| *known == edge) {
            return node;
        }
        let node = self.add_argument(edge.data_type);
        self.captures.push((edge, node));
        node
    }

    fn add_argument(&mut self, data_type: DataType) -> NodeId {
        let op = complete_op(&NamedOp::new("_Arg").with_attr("T", data_type), &[]);
        self.graph.add("argument", op.expect("an argument may have any type"), &[])
    }
}

fn check_name(name: &str) -> Result<(), Mistake> {
    let is_legal = name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c));
    if !is_legal {
        return Err(format!("'{name}' is no name for a node: use letters, digits and . _ - /"));
    }
    Ok(())
}

fn escaped() -> Mistake {
    "a value that was made inside a branch or a loop is used outside it: return it instead".into()
}
