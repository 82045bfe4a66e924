//! Computes only the last row of a result, such as the last position's logits.

use std::iter::successors;
use std::sync::Arc;

use graphpass::{Dim, Fact, Graph, NodeId, Operator, Port, Role};
use ops::elementwise::{Binary, Cast, CastOnly, Unary};
use ops::movement::Transpose;
use ops::nn::{LayerNorm, MatMul};
use ops::quant::product::{IntegerProduct, slot};
use ops::quant::{Dequantize, Unpack};
use ops::reduce::Reduce;
use ops::util::resolve_axis;
use runtime::control::first_argument;
use runtime::{Args, Context, Kind, LoweredOp, Op, OpResult, Outputs, bail, ints};
use rustc_hash::FxHashSet;

/// The last index of an axis, which is kept.
#[derive(Debug)]
struct Last {
    axis: i64,
    /// Whether an operand may lack the axis, as one that broadcasts does.
    is_optional: bool,
    /// The rank that the operand was taken to have.
    rank: Option<usize>,
}

/// Of the axis before the last.
const LAST_ROW: Last = Last { axis: -2, is_optional: true, rank: None };

impl Op for Last {
    fn run(&self, args: &mut Args, _: &mut Context) -> OpResult<Outputs> {
        let shape = args.tensor(0)?.shape();
        if let Some(rank) = self.rank.filter(|&rank| rank != shape.len()) {
            bail!("the model declares {rank} axes for it, but it has the shape {shape:?}");
        }
        let axis = match resolve_axis(self.axis, shape.len()) {
            Err(_) if self.is_optional => None,
            axis => Some(axis?).filter(|&axis| shape[axis] > 1),
        };
        Ok(match axis {
            Some(axis) => args.tensor(0)?.slice_axis(axis, shape[axis] - 1..)?.into(),
            None => args.take_value(0).into(),
        })
    }
}

/// Cuts a result down to the last index of `axis`. With a `rank` that makes this a row, the others are not computed.
pub fn keep_last(graph: &mut Graph<LoweredOp>, result: usize, axis: usize, rank: Option<usize>) {
    let rank = rank.filter(|&rank| rank.checked_sub(2) == Some(axis));
    if rank.is_some() {
        keep_last_row(graph, result);
    }
    let axis = i64::try_from(axis).unwrap_or(i64::MAX);
    let last = add(graph, graph.results()[result], Last { axis, is_optional: false, rank });
    graph.set_result(result, last);
}

fn keep_last_row(graph: &mut Graph<LoweredOp>, result: usize) {
    let port = graph.results()[result];
    let last = add(graph, port, LAST_ROW);
    graph.set_result(result, last);

    // These nodes work on the last row alone, as all their readers do.
    let (mut narrowed, mut inlets) = (FxHashSet::default(), FxHashSet::from_iter([(last.node, 0)]));
    for node in graph.topological_order().unwrap_or_default().into_iter().rev() {
        let is_wanted_whole = |port: Port| {
            let mut readers = graph.consumers(port).iter();
            graph.is_result(port) || readers.any(|x| !inlets.contains(&(x.node, x.slot)))
        };
        let is_cut = |port: &Port| !graph.consumers(*port).is_empty() && !is_wanted_whole(*port);
        let cut =
            Vec::from_iter((0..graph.op(node).outputs).map(|at| node.port(at)).filter(is_cut));
        if first_argument(graph.op(node)).is_some() {
            for port in cut {
                let bodies = graph.op_mut(node).bodies.iter_mut();
                let bodies = bodies.filter(|body| port.index < body.results().len());
                bodies.for_each(|body| keep_last_row(Arc::make_mut(body), port.index));
                forget_shape(graph, port);
            }
        } else if graph.op(node).outputs == 1 && !cut.is_empty() {
            let slots = by_rows(graph, node);
            narrowed.extend((!slots.is_empty()).then_some(node));
            inlets.extend(slots.into_iter().map(|slot| (node, slot)));
        }
    }
    let mut inlets = Vec::from_iter(inlets.into_iter().filter(|&(node, _)| node != last.node));
    inlets.sort_unstable();
    for (node, slot) in inlets {
        forget_shape(graph, node.into());
        let Some(port) = graph.input(node, slot) else { continue };
        if !narrowed.contains(&port.node) && !has_one_row(graph, port) {
            let mut readers = graph.consumers(port).iter().map(|reader| reader.node);
            let known =
                readers.find(|&node| graph.op(node).op::<Last>().is_some_and(|x| x.is_optional));
            let row = known.map_or_else(|| add(graph, port, LAST_ROW), Port::from);
            graph.set_input(node, slot, row);
        }
    }
}

/// The operands of which a row of the result needs only the same row.
fn by_rows(graph: &Graph<LoweredOp>, node: NodeId) -> Vec<usize> {
    let op = graph.op(node);
    let rank = |slot| rank_of(graph, graph.input(node, slot)?);
    let is_plain_product = |product: &IntegerProduct| {
        let is_shared = |slot| graph.input(node, slot).is_none() || rank(slot) == Some(0);
        let others = [slot::INPUT_ZERO, slot::BIAS, slot::SCALES, slot::OUTPUT_ZERO];
        product.conv.is_none()
            && rank(slot::WEIGHTS) == Some(2)
            && others.into_iter().all(is_shared)
    };
    let reduces_rows = |reduce: &Reduce| {
        let axes = graph.input(node, 1).and_then(|port| graph.op(port.node).constant());
        reduce.keep_dims && axes.is_some_and(|axes| ints(axes).is_ok_and(|axes| axes[..] == [-1]))
    };
    if op.op::<Binary>().is_some() || op.op::<LayerNorm>().is_some_and(|norm| norm.axis == -1) {
        return (0..graph.inputs(node).len()).collect();
    }
    let only_first = op.op::<Unary>().is_some()
        || is_cast(op)
        || matches!(op.role(), Role::Identity)
        || op.op().is_some_and(reduces_rows)
        || op.op::<MatMul>().is_some_and(|product| !product.transpose_a && rank(1) == Some(2))
        || op.op().is_some_and(is_plain_product);
    Vec::from_iter(only_first.then_some(0))
}

/// Narrow weights have no facts, but the ops that widen them keep their rank.
fn rank_of(graph: &Graph<LoweredOp>, port: Port) -> Option<usize> {
    let source = |port: &Port| {
        let op = graph.op(port.node);
        let widens = op.op::<Unpack>().is_some() || op.op::<Dequantize>().is_some();
        graph
            .input(port.node, 0)
            .filter(|_| widens || is_cast(op) || op.op::<Transpose>().is_some())
    };
    let mut facts = successors(Some(port), source).map(|x| graph.op(x.node).fact(x.index));
    facts.find_map(|fact| fact.shape().map(<[_]>::len))
}

fn is_cast(op: &LoweredOp) -> bool {
    op.op::<Cast>().is_some() || op.op::<CastOnly>().is_some()
}

fn has_one_row(graph: &Graph<LoweredOp>, port: Port) -> bool {
    let fact = graph.op(port.node).fact(port.index);
    fact.shape().is_some_and(|dims| dims.iter().rev().nth(1).is_none_or(|x| x.known() == Some(1)))
}

fn forget_shape(graph: &mut Graph<LoweredOp>, port: Port) {
    if let Some(fact) = graph.op_mut(port.node).facts.get_mut(port.index) {
        *fact = without_rows(fact);
    }
}

fn without_rows(fact: &Fact) -> Fact {
    let typed = Fact::UNKNOWN.with_dtype(fact.dtype());
    let Some(mut dims) = fact.shape().map(<[_]>::to_vec) else { return typed };
    dims.iter_mut().rev().skip(1).take(1).for_each(|rows| *rows = Dim::Unknown);
    typed.with_shape(dims)
}

fn add(graph: &mut Graph<LoweredOp>, port: Port, last: Last) -> Port {
    let source = graph.op(port.node);
    let facts = Vec::from_iter(last.is_optional.then(|| without_rows(&source.fact(port.index))));
    let op = LoweredOp::new(Kind::Compute(Arc::new(last)), 1, &source.origin);
    LoweredOp { facts, ..op }.add_to(graph, vec![Some(port)]).into()
}
