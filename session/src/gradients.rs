//! Putting a request's gradients into its graph, and shielding what they are taken by from the passes.

use std::sync::Arc;

use graphpass::{Attr, Fact, Graph, NamedOp, NodeId, Operator, Port, Role};
use lower::own;

use crate::request::find_tensor;
use crate::{Error, Request, Result};

/// How the names of a request's added feeds and fetches begin.
pub(crate) const GRADIENT: &str = "gradient for ";
pub(crate) const COTANGENT: &str = "cotangent of ";
pub(crate) const TARGETS: &str = "targets of ";
pub(crate) const LOSSES: [(&str, &str); 3] = [
    ("mean squared error of ", "squares"),
    ("binary cross-entropy of ", "binary"),
    ("cross-entropy of ", "classes"),
];

/// Inputs: the ys, the xs, and optionally a cotangent for each y. Outputs: a gradient for each x.
pub(crate) fn node(ys: usize, xs: usize) -> NamedOp {
    own::op("Gradients").with_attr("ys", ys as i64).with_output_count(xs)
}

pub(crate) fn is_node(op: &NamedOp) -> bool {
    own::is(op, "Gradients")
}

/// An added name's beginning, and the tensor that it is about. The beginning of any other is empty.
pub(crate) fn split_name<'a>(graph: &Graph<NamedOp>, name: &'a str) -> (&'static str, &'a str) {
    let starts = [GRADIENT, COTANGENT, TARGETS].into_iter().chain(LOSSES.map(|(start, _)| start));
    let mut splits = starts.filter_map(|start| Some((start, name.strip_prefix(start)?)));
    splits.next().filter(|_| graph.find_tensor(name).is_none()).unwrap_or(("", name))
}

/// The part of `model` that a request needs, with its feeds as the first parameters.
pub(crate) fn cut(model: &Graph<NamedOp>, request: &Request) -> Result<Graph<NamedOp>> {
    let split = |names: &'_ [String]| {
        Vec::from_iter(
            names
                .iter()
                .map(|name| split_name(model, name))
                .map(|(start, tensor)| (start, tensor.to_owned())),
        )
    };
    let (feeds, fetches) = (split(&request.feeds), split(&request.fetches));
    if feeds.iter().chain(&fetches).all(|(start, _)| start.is_empty()) {
        return Ok(shield(model.cut(&request.resolve(model)?)?));
    }
    let plain = feeds
        .iter()
        .filter(|(start, _)| start.is_empty())
        .map(|(_, tensor)| tensor.clone())
        .collect();
    let tensors = fetches.iter().map(|(_, tensor)| tensor.clone()).collect();
    let mut graph = model
        .cut(&Request { feeds: plain, fetches: tensors, ..request.clone() }.resolve(model)?)?;

    let mut old = graph.parameters().to_vec().into_iter();
    graph.retain_parameters(|_| false);
    let mut added = Vec::new();
    for (name, (start, tensor)) in request.feeds.iter().zip(&feeds) {
        let parameter = match *start {
            "" => old.next(),
            _ => {
                let port = find_tensor(model, tensor)?;
                let place = fetches.iter().position(|(start, other)| {
                    *start != GRADIENT && model.find_tensor(other) == Some(port)
                });
                let place = place
                    .ok_or_else(|| Error::feed(name, "is for a tensor that is not fetched"))?;
                let node = graph.add(
                    name,
                    NamedOp::new("Placeholder")
                        .with_role(Role::Parameter)
                        .with_output_facts([Fact::UNKNOWN]),
                    &[],
                );
                added.push((*start, place, node.port(0)));
                Some(node)
            }
        };
        parameter.into_iter().for_each(|parameter| graph.add_parameter(parameter));
    }
    old.for_each(|unfed| graph.add_parameter(unfed));
    let fed = |wanted, place| {
        added.iter().find(|&&(start, at, _)| (start, at) == (wanted, place)).map(|found| found.2)
    };

    let mut results = graph.results().to_vec();
    for (place, (start, tensor)) in fetches.iter().enumerate() {
        if let Some((_, kind)) = LOSSES.iter().find(|(loss, _)| loss == start) {
            let targets = fed(TARGETS, place).ok_or_else(|| {
                Error::feed(format!("{TARGETS}{tensor}"), "is needed, but is not fed")
            })?;
            results[place] = graph
                .add(
                    &request.fetches[place],
                    own::op("Loss").with_attr("kind", *kind),
                    &[results[place], targets],
                )
                .into();
        }
    }
    let (xs, ys): (Vec<usize>, Vec<usize>) =
        (0..fetches.len()).partition(|&place| fetches[place].0 == GRADIENT);
    let inputs = ys
        .iter()
        .chain(&xs)
        .map(|&place| Some(results[place]))
        .chain(ys.iter().map(|&place| fed(COTANGENT, place)));
    if !xs.is_empty() {
        let gradients =
            graph.add_with_slots("gradients", node(ys.len(), xs.len()), inputs.collect::<Vec<_>>());
        xs.iter().enumerate().for_each(|(index, &place)| results[place] = gradients.port(index));
    }
    graph.retain_results(|_| false);
    request.fetches.iter().zip(results).for_each(|(name, port)| graph.add_named_result(name, port));
    Ok(shield(graph))
}

/// Passes keep values, but not which value was made from which. So each x gets a node of its own that
/// they cannot see through, as does each `StopGradient` and custom gradient.
fn shield(mut graph: Graph<NamedOp>) -> Graph<NamedOp> {
    let requests = Vec::from_iter(graph.nodes().filter(|&node| is_node(graph.op(node))));
    for &node in &requests {
        let ys = graph.op(node).attr("ys").and_then(Attr::as_int).unwrap_or(0) as usize;
        for slot in
            ys..graph.inputs(node).len().min(ys.saturating_add(graph.op(node).output_count()))
        {
            if let Some(x) = graph.input(node, slot).filter(|x| !own::is(graph.op(x.node), "Watch"))
            {
                watch(&mut graph, x);
            }
        }
    }
    if !requests.is_empty() {
        keep_stops(&mut graph);
    }
    graph
}

fn watch(graph: &mut Graph<NamedOp>, x: Port) {
    let source = graph.op(x.node);
    let op =
        own::op("Watch").with_attr("id", graph.id_bound() as i64).with_output_facts([match source
            .role()
        {
            Role::Constant(value) => Fact::of_tensor(&value),
            _ => source.output_fact(x.index),
        }]);
    let op =
        if source.yields_reference() && x.index == 0 { op.with_reference_output() } else { op };
    let watcher = graph.add_with_slots(format!("{}/watch", graph.name(x.node)), op, [None]);
    graph.move_uses(x, watcher.into());
    graph.set_input(watcher, 0, x);
}

fn stops(op: &NamedOp) -> bool {
    op.domain().is_empty() && matches!(op.name(), "StopGradient" | "PreventGradient")
}

/// Whether `tf.custom_gradient` made the node. Its use for swish only saves memory.
fn is_custom(graph: &Graph<NamedOp>, node: NodeId) -> bool {
    let op = graph.op(node);
    let is = |port: &Port, name| graph.op(port.node).name() == name;
    let is_swish = graph.input(node, 0).is_some_and(|y| {
        is(&y, "Mul") && graph.inputs(y.node).iter().flatten().any(|factor| is(factor, "Sigmoid"))
    });
    op.name() == "IdentityN" && op.attr("_gradient_op_type").is_some() && !is_swish
}

fn keep_stops(graph: &mut Graph<NamedOp>) {
    let has_stop = |body: &Graph<NamedOp>| {
        body.with_bodies()
            .into_iter()
            .any(|graph| graph.nodes().any(|node| stops(graph.op(node)) || is_custom(graph, node)))
    };
    for node in Vec::from_iter(graph.nodes()) {
        if stops(graph.op(node)) {
            graph.replace_op(node, own::op("StopGradient"));
        } else if is_custom(graph, node) {
            for port in graph.used_ports(node) {
                let name = format!("{}/custom", graph.name(node));
                let marker = graph.add_with_slots(name, own::op("CustomGradient"), [None]);
                graph.move_uses(port, marker.into());
                graph.set_input(marker, 0, port);
            }
        }
        let bodies = Vec::from_iter(graph.op(node).bodies().into_iter().cloned());
        for (index, mut body) in bodies.into_iter().enumerate().filter(|(_, body)| has_stop(body)) {
            keep_stops(Arc::make_mut(&mut body));
            graph.op_mut(node).set_body(index, body);
        }
    }
}
