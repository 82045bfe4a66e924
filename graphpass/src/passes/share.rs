//! Computing each value once.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::{Context, Effects, Graph, NodeId, Operator, Pass, Port, Result, Role, tensors};

/// Lets one node do the work of all pure nodes with the same op, inputs and control inputs.
///
/// The inputs of a commutative op may come in either order. Constants are compared by value, and a
/// large one is read in full only when another has the same shape and the same ends.
///
#[doc = include_str!("doc_ops.md")]
/// turns(
///     ShareSubexpressions,
///     "x = Input(); a = Neg(x); b = Neg(x); y = Add(a, b); results: y",
///     "x = Input(); a = Neg(x); y = Add(a, a); results: y",
/// );
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ShareSubexpressions;

/// The most nodes of one hash that a node is compared with, which keeps the pass linear.
const MAX_RIVALS: usize = 8;

super::named!(ShareSubexpressions, "share-subexpressions");

impl<O: Operator> Pass<O> for ShareSubexpressions {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn run(&mut self, graph: &mut Graph<O>, context: &mut Context<'_, O>) -> Result<()> {
        let mut seen: FxHashMap<u64, SmallVec<[NodeId; 2]>> = FxHashMap::default();
        for &node in context.order(graph)?.iter() {
            let role = graph.op(node).role();
            if !may_share(graph, node, &role) || !context.has_stable_inputs(graph, node) {
                continue;
            }
            let edges = Edges::of(graph, node, &role);
            let rivals = seen.entry(hash(graph.op(node), &role, &edges)).or_default();
            let is_twin = |&rival: &NodeId| {
                Edges::of(graph, rival, &role) == edges && same_op(graph.op(node), graph.op(rival))
            };
            match rivals.iter().copied().find(is_twin) {
                Some(twin) if !graph.is_target(node) => {
                    for port in graph.used_ports(node) {
                        graph.move_uses(port, twin.port(port.index));
                    }
                    graph.move_control_outputs(node, twin);
                    graph.remove(node);
                    context.count_rewrite(graph);
                }
                None if rivals.len() < MAX_RIVALS => rivals.push(node),
                _ => {}
            }
        }
        Ok(())
    }
}

fn may_share<O: Operator>(graph: &Graph<O>, node: NodeId, role: &Role) -> bool {
    match role {
        Role::Switch | Role::Enter { is_constant: true, .. } => {
            graph.op(node).effects() == Effects::Pure
        }
        _ => graph.is_computation(node),
    }
}

/// A node's incoming edges, in an order that does not depend on how they were written.
#[derive(PartialEq, Hash)]
struct Edges {
    data: SmallVec<[Option<Port>; 4]>,
    controls: SmallVec<[NodeId; 4]>,
}

impl Edges {
    fn of<O>(graph: &Graph<O>, node: NodeId, role: &Role) -> Self {
        let mut edges =
            Edges { data: graph.inputs(node).into(), controls: graph.control_inputs(node).into() };
        if role.is_commutative() {
            edges.data.sort_unstable();
        }
        edges.controls.sort_unstable();
        edges
    }
}

fn hash<O: Operator>(op: &O, role: &Role, edges: &Edges) -> u64 {
    let mut hasher = FxHasher::default();
    edges.hash(&mut hasher);
    match role {
        Role::Constant(value) => tensors::hash_sample(value, &mut hasher),
        _ => {
            op.name().hash(&mut hasher);
            op.hash_details(&mut hasher);
        }
    }
    hasher.finish()
}

fn same_op<O: Operator>(a: &O, b: &O) -> bool {
    match (a.role(), b.role()) {
        (Role::Constant(x), Role::Constant(y)) => tensors::identical(&x, &y),
        _ => a.same_as(b),
    }
}
