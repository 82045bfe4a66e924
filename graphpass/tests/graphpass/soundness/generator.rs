//! Random graphs, each built from a tape of choices that proptest can shrink.
//!
//! They have nested conditionals on shared predicates, raw switches and merges, control edges,
//! variables, loops of all three kinds, and calls. All accesses to variables form one chain, so that
//! every schedule gives one outcome. Other side effects hang wherever they fall.

use std::sync::Arc;

use graphpass::{Fact, Graph, NamedOp, NodeId, Port, Role};
use ndtensor::{DType, Tensor};

use crate::support::ops::{cast, constant, enter, nested, op};

const MAX_DEPTH: usize = 3;

/// A graph whose parameters are an integer and two predicates.
pub fn generate(tape: &[u8]) -> Graph<NamedOp> {
    let mut generator = Generator { tape: tape.iter(), graph: Graph::new(), labels: 0 };
    let mut scope = generator.open(&[DType::I64, DType::Bool, DType::Bool], 0, true);
    while generator.tape.len() > 0 {
        generator.step(&mut scope);
    }
    let mut graph = generator.graph;
    let last = scope.ints.iter().rev();
    last.clone()
        .filter(|value| value.is_total)
        .take(3)
        .for_each(|value| graph.add_result(value.port));
    last.take(1).for_each(|value| graph.add_result(value.port));
    scope.chain.into_iter().for_each(|node| graph.add_target(node));
    graph
}

#[derive(Clone, Copy)]
struct Value {
    port: Port,
    /// Whether it is live whenever its scope is.
    is_total: bool,
    /// Whether it is dead whenever its scope is.
    is_guarded: bool,
}

impl Value {
    fn exact(port: impl Into<Port>) -> Self {
        Value { port: port.into(), is_total: true, is_guarded: true }
    }

    fn wild(port: impl Into<Port>) -> Self {
        Value { port: port.into(), is_total: false, is_guarded: false }
    }
}

/// The graph's top level, a branch, or a loop's body.
#[derive(Clone)]
struct Scope {
    ints: Vec<Value>,
    flags: Vec<Value>,
    /// A node that is live exactly when the scope is.
    pivot: Option<NodeId>,
    /// The last access to a variable.
    chain: Option<NodeId>,
    /// References to the two variables, where they are within reach.
    references: Option<[Port; 2]>,
    may_use_state: bool,
    depth: usize,
}

struct Generator<'a> {
    tape: std::slice::Iter<'a, u8>,
    graph: Graph<NamedOp>,
    labels: i64,
}

impl Generator<'_> {
    fn choose(&mut self, options: usize) -> usize {
        self.tape.next().map_or(0, |&byte| usize::from(byte) % options)
    }

    /// One of the values, most likely a recent one.
    fn pick(&mut self, values: &[Value]) -> Value {
        let window = [2, values.len()][self.choose(2)].min(values.len());
        values[values.len() - 1 - self.choose(window)]
    }

    fn pick_total(&mut self, values: &[Value]) -> Value {
        self.pick(&values.iter().copied().filter(|value| value.is_total).collect::<Vec<_>>())
    }

    fn add(&mut self, op: NamedOp, inputs: &[Port], controls: &[Option<NodeId>]) -> NodeId {
        let node = self.graph.add(op.name().to_lowercase(), op.clone(), inputs);
        controls.iter().flatten().for_each(|&source| self.graph.add_control(source, node));
        node
    }

    fn apply(&mut self, op: NamedOp, inputs: &[Value]) -> Value {
        let ports: Vec<Port> = inputs.iter().map(|value| value.port).collect();
        Value {
            port: self.add(op, &ports, &[]).into(),
            is_total: inputs.iter().all(|value| value.is_total),
            is_guarded: inputs.iter().any(|value| value.is_guarded),
        }
    }

    fn literal(&mut self, scope: &Scope, value: Tensor) -> Value {
        Value::exact(self.add(constant(value), &[], &[scope.pivot]))
    }

    fn labelled(&mut self, name: &str) -> NamedOp {
        self.labels += 1;
        op(name).with_attr("label", self.labels)
    }

    /// Gives the current graph parameters, and returns its top scope.
    fn open(&mut self, dtypes: &[DType], depth: usize, may_use_state: bool) -> Scope {
        let (ints, flags, pivot, chain, references) = Default::default();
        let mut scope = Scope { ints, flags, pivot, chain, references, may_use_state, depth };
        scope.flags.push(self.literal(&scope, Tensor::scalar(false)));
        for &dtype in dtypes {
            let input = op("Input").with_output_facts([Fact::of_dtype(dtype).with_shape([])]);
            let node = self.add(input, &[], &[]);
            self.graph.add_parameter(node);
            if dtype == DType::Bool { &mut scope.flags } else { &mut scope.ints }
                .push(Value::exact(node));
        }
        if depth == 0 {
            let variable = |index: i64| op("Variable").with_attr("variable", index);
            scope.references = Some([0, 1].map(|index| self.add(variable(index), &[], &[]).into()));
        }
        scope
    }

    fn steps(&mut self, scope: &mut Scope) {
        (0..self.choose(5)).for_each(|_| self.step(scope));
    }

    fn step(&mut self, scope: &mut Scope) {
        let value = match self.choose(if scope.depth < MAX_DEPTH { 20 } else { 14 }) {
            0..=3 => self.arithmetic(scope),
            4..=5 => {
                let flag = self.flag(scope);
                return scope.flags.push(flag);
            }
            6..=7 => self.with_control_edge(scope),
            8 => {
                let name = ["Log", "Assert"][self.choose(2)];
                let (op, value) = (self.labelled(name), self.pick(&scope.ints));
                self.apply(op, &[value])
            }
            9..=11 => self.raw_control_flow(scope),
            12..=13 if scope.may_use_state => self.access(scope),
            12..=13 => self.arithmetic(scope),
            14..=16 => self.conditional(scope),
            17 => self.frame_loop(scope),
            _ => self.with_bodies(scope),
        };
        scope.ints.push(value);
    }

    fn arithmetic(&mut self, scope: &Scope) -> Value {
        let (a, b) = (self.pick(&scope.ints), self.pick(&scope.ints));
        let number = Tensor::scalar(self.choose(3) as i64);
        let binary = op(["Add", "Sub", "Mul"][self.choose(3)]);
        match self.choose(8) {
            0 => self.literal(scope, number),
            1 | 2 => {
                let number = self.literal(scope, number);
                self.apply(binary, &[a, number])
            }
            3 | 4 => self.apply(binary, &[a, b]),
            5 => {
                let pair = self.apply(op("IdentityN"), &[a, b]);
                Value { port: pair.port.node.port(self.choose(2)), ..pair }
            }
            _ => {
                let name = ["Neg", "Neg", "Identity", "AddN", "Size"][self.choose(5)];
                self.apply(op(name), &[a])
            }
        }
    }

    fn flag(&mut self, scope: &Scope) -> Value {
        let (flag, a, b) =
            (self.pick(&scope.flags), self.pick(&scope.ints), self.pick(&scope.ints));
        match self.choose(5) {
            0 => self.literal(scope, Tensor::scalar(true)),
            1 => self.apply(op("Less"), &[a, b]),
            2 => self.apply(op("Identity"), &[flag]),
            _ => self.apply(op("Not"), &[flag]),
        }
    }

    fn with_control_edge(&mut self, scope: &Scope) -> Value {
        let (a, b) = (self.pick(&scope.ints), self.pick(&scope.ints));
        let sources = [Some(a.port.node), Some(b.port.node)];
        let source = match self.choose(4) {
            0 => self.add(op("NoOp"), &[], &sources),
            1 => self.add(op("ControlTrigger"), &[], &sources),
            _ => a.port.node,
        };
        let first_new = self.graph.id_bound();
        let value = self.arithmetic(scope);
        let node = self.graph.nodes().find(|node| node.index() == first_new).unwrap();
        self.graph.add_control(source, node);
        Value { is_total: value.is_total && a.is_total && b.is_total, ..value }
    }

    fn raw_control_flow(&mut self, scope: &Scope) -> Value {
        let (a, b, flag) =
            (self.pick(&scope.ints), self.pick(&scope.ints), self.pick(&scope.flags));
        let first = self.add(op("Switch"), &[a.port, flag.port], &[]);
        let side = self.choose(2);
        let inputs = match self.choose(6) {
            0 | 1 => return Value::wild(first.port(side)),
            2 => vec![first.port(side)],
            3 => vec![first.port(side), first.port(1 - side)],
            kind => {
                let second = self.add(op("Switch"), &[b.port, flag.port], &[]).port(1 - side);
                let mut inputs = vec![first.port(side), second];
                if kind == 5 {
                    let other = self.pick(&scope.flags);
                    let third = self.add(op("Switch"), &[second, other.port], &[]);
                    inputs.splice(1.., [third.port(0), third.port(1)]);
                }
                inputs
            }
        };
        let control = (self.choose(3) == 0).then(|| self.pick(&scope.ints).port.node);
        let merge = self.add(op("Merge"), &inputs, &[control]);
        let value = self.value_or_index(merge);
        Value::wild(value.port)
    }

    fn value_or_index(&mut self, merge: NodeId) -> Value {
        if self.choose(4) > 0 {
            return Value::exact(merge);
        }
        let index = self.add(cast(DType::I64), &[merge.port(1)], &[]);
        Value::exact(self.add(op("Add"), &[merge.into(), index.into()], &[]))
    }

    /// Adds a node to the chain of accesses.
    fn chained(&mut self, scope: &mut Scope, op: NamedOp, inputs: &[Port]) -> NodeId {
        let node = self.add(op, inputs, &[scope.pivot, scope.chain]);
        scope.chain = Some(node);
        node
    }

    fn access(&mut self, scope: &mut Scope) -> Value {
        let variable = self.choose(2);
        let value = self.pick_total(if variable == 0 { &scope.ints } else { &scope.flags });
        let (any, side) = (self.pick(&scope.ints), self.choose(2));
        let (op, inputs) = match (self.choose(5), scope.references) {
            (0, references) => {
                let assign = self.labelled("Assign").with_attr("variable", variable as i64);
                let reference = references.map(|references| references[variable]);
                self.chained(
                    scope,
                    assign,
                    &Vec::from_iter(reference.into_iter().chain([value.port])),
                );
                return any;
            }
            (1, Some([number, _])) => {
                (op(["Identity", "Neg", "AddN"][self.choose(3)]), vec![number])
            }
            (kind @ (2 | 3), Some([number, flag])) => {
                let (name, data) =
                    if kind == 2 { ("Switch", any.port) } else { ("RefSwitch", number) };
                let outer = self.chained(scope, op(name), &[data, flag]);
                let inner = self.add(op("Switch"), &[outer.port(side), flag], &[]);
                scope.chain = Some(self.add(op("ControlTrigger"), &[], &[Some(inner)]));
                return Value::wild(inner.port(self.choose(2)));
            }
            _ => (op("Read").with_attr("variable", 0), vec![]),
        };
        Value::exact(self.chained(scope, op, &inputs))
    }

    /// A value of the scope that is live exactly when the scope is.
    fn exact_value(&mut self, scope: &Scope) -> Port {
        match self.pick_total(&scope.ints) {
            value if value.is_guarded => value.port,
            value => self.add(op("Identity"), &[value.port], &[scope.pivot]).into(),
        }
    }

    fn conditional(&mut self, scope: &mut Scope) -> Value {
        let flag = self.pick_total(&scope.flags).port;
        let fork = self.add(op("Switch"), &[flag, flag], &[scope.pivot]);
        let captured = self.exact_value(scope);
        let captured = self.add(op("Switch"), &[captured, flag], &[]);
        let mut ends = Vec::new();
        for side in [0, 1] {
            let pivot = self.add(op("Identity"), &[fork.port(side)], &[]);
            let mut branch = Scope { pivot: Some(pivot), depth: scope.depth + 1, ..scope.clone() };
            branch
                .ints
                .iter_mut()
                .chain(&mut branch.flags)
                .for_each(|value| value.is_guarded = false);
            branch.ints.push(Value::exact(captured.port(side)));
            branch.flags.push(Value::exact(pivot));
            self.steps(&mut branch);
            ends.push((self.exact_value(&branch), pivot, branch.chain));
        }
        if ends.iter().any(|&(_, _, chain)| chain != scope.chain) {
            let done = |&(_, pivot, chain): &(Port, NodeId, _)| {
                Port::from(self.add(op("Identity"), &[pivot.into()], &[chain]))
            };
            let done: Vec<Port> = ends.iter().map(done).collect();
            scope.chain = Some(self.add(op("Merge"), &done, &[]));
        }
        let merge = self.add(op("Merge"), &[ends[0].0, ends[1].0], &[]);
        self.value_or_index(merge)
    }

    /// A loop of `Enter`, `Merge`, `Switch`, `NextIteration` and `Exit` that turns up to twice.
    fn frame_loop(&mut self, scope: &mut Scope) -> Value {
        let frame = format!("frame{}", self.graph.id_bound());
        let may_use_state = scope.may_use_state && self.choose(2) == 0;
        let turns = Tensor::scalar(self.choose(3) as i64);
        let starts = [self.literal(scope, turns).port, self.exact_value(scope)];
        let merges = starts.map(|start| {
            let enter =
                self.add(enter(&frame, false), &[start], &[scope.chain.filter(|_| may_use_state)]);
            self.add(op("Merge"), &[enter.into()], &[])
        });
        let zero = self.add(constant(Tensor::scalar(0_i64)), &[], &[Some(merges[0])]);
        let goes_on = self.add(op("Less"), &[zero.into(), merges[0].into()], &[]);
        let goes_on = self.add(op("LoopCond"), &[goes_on.into()], &[]);
        let switches =
            merges.map(|merge| self.add(op("Switch"), &[merge.into(), goes_on.into()], &[]));
        let counter = self.add(op("Identity"), &[switches[0].port(1)], &[]);

        let mut invariant = |values: &[Value]| {
            let outer = self.pick_total(values).port;
            let port = self.add(enter(&frame, true), &[outer], &[]).into();
            Value { port, is_total: true, is_guarded: false }
        };
        let ints =
            vec![invariant(&scope.ints), Value::exact(counter), Value::exact(switches[1].port(1))];
        let (flags, depth) = (vec![invariant(&scope.flags)], scope.depth + 1);
        let (pivot, chain, references) = (Some(counter), None, None);
        let mut body = Scope { ints, flags, pivot, chain, references, may_use_state, depth };
        self.steps(&mut body);
        let one = self.literal(&body, Tensor::scalar(1_i64)).port;
        let nexts = [
            self.add(op("Sub"), &[counter.into(), one], &[body.chain]).into(),
            self.exact_value(&body),
        ];
        for (merge, next) in merges.into_iter().zip(nexts) {
            let next = self.add(op("NextIteration"), &[next], &[]);
            self.graph.connect(next.into(), merge, 1).unwrap();
        }
        let exits = switches.map(|switch| self.add(op("Exit"), &[switch.into()], &[]));
        if may_use_state {
            scope.chain = Some(exits[0]);
        }
        Value::exact(exits[1])
    }

    /// A body with these parameters. `finish` adds its results.
    fn body(
        &mut self,
        dtypes: &[DType],
        (depth, may_use_state): (usize, bool),
        finish: impl FnOnce(&mut Self, &Scope, &[Port]) -> Vec<Port>,
    ) -> Arc<Graph<NamedOp>> {
        let outer = std::mem::take(&mut self.graph);
        let mut scope = self.open(dtypes, depth + 1, may_use_state);
        self.steps(&mut scope);
        let parameters: Vec<Port> =
            self.graph.parameters().iter().map(|&node| node.into()).collect();
        finish(self, &scope, &parameters).into_iter().for_each(|port| self.graph.add_result(port));
        scope.chain.into_iter().for_each(|node| self.graph.add_target(node));
        Arc::new(std::mem::replace(&mut self.graph, outer))
    }

    fn with_bodies(&mut self, scope: &mut Scope) -> Value {
        use DType::{Bool, I64};
        let setting = (scope.depth, scope.may_use_state && self.choose(2) == 0);
        let turns = Tensor::scalar(self.choose(3) as i64);
        let (turns, flag) = (self.literal(scope, turns), self.pick_total(&scope.flags));
        let [a, b] = [(); 2].map(|()| self.pick_total(&scope.ints));
        let two_values = |this: &mut Self, scope: &Scope, _: &[Port]| {
            vec![this.exact_value(scope), this.exact_value(scope)]
        };
        let (role, outputs, inputs, bodies) = match self.choose(5) {
            kind @ 0..=2 => {
                let (role, selector) =
                    [(Role::Call, None), (Role::If, Some(flag)), (Role::Case, Some(turns))][kind]
                        .clone();
                let bodies =
                    (0..kind.min(1) + 1).map(|_| self.body(&[Bool, I64, I64], setting, two_values));
                (role, 0..2, selector.into_iter().chain([flag, a, b]).collect(), bodies.collect())
            }
            3 => {
                let condition = self.body(&[I64; 3], setting, |this, scope, variables| {
                    let zero = this.literal(scope, Tensor::scalar(0_i64)).port;
                    vec![this.add(op("Less"), &[zero, variables[0]], &[]).into()]
                });
                let body = self.body(&[I64; 3], setting, |this, scope, variables| {
                    let one = this.literal(scope, Tensor::scalar(1_i64)).port;
                    let left = this.add(op("Sub"), &[variables[0], one], &[]).into();
                    [vec![left], two_values(this, scope, variables)].concat()
                });
                (Role::While, 0..3, vec![turns, a, b], vec![condition, body])
            }
            _ => {
                let body =
                    self.body(&[I64, Bool, I64, I64, I64], setting, |this, scope, parameters| {
                        [
                            vec![this.pick_total(&scope.flags).port],
                            two_values(this, scope, parameters),
                        ]
                        .concat()
                    });
                (Role::Loop { carried: 2 }, 0..2, vec![turns, flag, a, b, turns], vec![body])
            }
        };
        let op = nested(role, outputs.len(), bodies);
        let ports: Vec<Port> = inputs.iter().map(|value: &Value| value.port).collect();
        let node = match setting {
            (_, true) => self.chained(scope, op, &ports),
            _ => self.add(op, &ports, &[scope.pivot]),
        };
        Value::exact(node.port(self.choose(outputs.len())))
    }
}
