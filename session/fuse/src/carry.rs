//! Lets carried values reach the ops that can take a cache, and gives every other reader a copy.

use std::sync::Arc;

use graphpass::{Graph, NodeId, Port};
use runtime::{CacheUse, Kind, LoweredOp, ReadCache, control::first_argument};
use rustc_hash::FxHashSet;

/// The last `count` parameters are caches, and the last `count` results may be.
pub fn carry_state(graph: &mut Graph<LoweredOp>, count: usize) {
    let first = graph.parameters().len() - count;
    let caches = follow(graph, &Vec::from_iter(first..first + count));
    for index in 0..graph.results().len() - count {
        let port = graph.results()[index];
        if caches.contains(&port) {
            let copy = read(graph, port);
            graph.set_result(index, copy);
        }
    }
}

/// Gives the ports that may hold a cache, if these parameters do.
fn follow(graph: &mut Graph<LoweredOp>, parameters: &[usize]) -> FxHashSet<Port> {
    let parameters = parameters.iter().filter_map(|&index| graph.parameters().get(index));
    let mut caches: FxHashSet<Port> = parameters.map(|&node| node.into()).collect();
    for node in graph.topological_order().unwrap_or_default() {
        let inputs = graph.inputs(node).iter().enumerate();
        let inputs =
            inputs.filter_map(|(slot, port)| Some((slot, port.filter(|x| caches.contains(x))?)));
        let (first, mut arguments) = (first_argument(graph.op(node)), Vec::new());
        for (slot, port) in inputs.collect::<Vec<_>>() {
            if let Some(argument) = first.and_then(|first| slot.checked_sub(first)) {
                arguments.push(argument);
                continue;
            }
            let usage = match &graph.op(node).kind {
                Kind::Compute(op) => op.on_cache(slot),
                Kind::Identity => CacheUse::PassOn(0),
                _ => CacheUse::Copy,
            };
            match usage {
                CacheUse::Copy => {
                    let copy = read(graph, port);
                    graph.set_input(node, slot, copy);
                }
                CacheUse::Read => {}
                CacheUse::PassOn(output) => _ = caches.insert(node.port(output)),
            }
        }
        if !arguments.is_empty() {
            caches.extend(follow_bodies(graph, node, &arguments));
        }
    }
    caches
}

fn follow_bodies(graph: &mut Graph<LoweredOp>, node: NodeId, arguments: &[usize]) -> Vec<Port> {
    let mut outputs = Vec::new();
    for body in &mut graph.op_mut(node).bodies {
        let caches = follow(Arc::make_mut(body), arguments);
        let results = body.results().iter().enumerate();
        outputs.extend(results.filter(|(_, x)| caches.contains(x)).map(|(at, _)| node.port(at)));
    }
    outputs
}

/// All readers of a port share one copy.
fn read(graph: &mut Graph<LoweredOp>, port: Port) -> Port {
    let mut readers = graph.consumers(port).iter().map(|reader| reader.node);
    let known = readers.find(|&node| graph.op(node).op::<ReadCache>().is_some());
    let op = LoweredOp::new(Kind::Compute(Arc::new(ReadCache)), 1, &graph.op(port.node).origin);
    known.unwrap_or_else(|| op.add_to(graph, vec![Some(port)])).into()
}
