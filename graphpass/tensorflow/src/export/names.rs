//! Giving nodes the names that TensorFlow accepts, and that the graph's users know.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

use graphpass::{Effects, Graph, NamedOp, NodeId, Operator, Port};

use super::repair::type_of;
use crate::op::standard;
use crate::{DataType, Error, Result};

/// The ports that should be one node's outputs, by number.
type Outputs = BTreeMap<usize, Port>;

const MAX_PORT: usize = 1 << 20;

pub(super) fn make_legal(graph: &mut Cow<'_, Graph<NamedOp>>) {
    let changes = graph.nodes().filter_map(|node| Some((node, legal_form(graph.name(node))?)));
    for (node, name) in changes.collect::<Vec<_>>() {
        graph.to_mut().rename(node, name);
    }
}

/// A name like this one that TensorFlow accepts, or `None` if it accepts this one.
fn legal_form(name: &str) -> Option<String> {
    let is_legal_first = |c: char| c.is_ascii_alphanumeric() || c == '.';
    let is_illegal = |c: char| !is_legal_first(c) && !"_-/>".contains(c);
    let prefix = if name.starts_with(is_legal_first) { "" } else { "node" };
    (!prefix.is_empty() || name.contains(is_illegal))
        .then(|| format!("{prefix}{}", name.replace(is_illegal, "_")))
}

/// A function's arguments have stricter names than nodes do.
pub(super) fn name_arguments(graph: &mut Graph<NamedOp>) {
    for (index, parameter) in graph.parameters().to_vec().into_iter().enumerate() {
        graph.rename(parameter, format!("argument_{index}"));
    }
}

/// Makes each named result fetchable by its name: by renaming its producer where that changes
/// nothing else, and otherwise through a new identity.
pub(super) fn restore_result_names(graph: &mut Cow<'_, Graph<NamedOp>>) -> Result<()> {
    let mut wanted: BTreeMap<String, Outputs> = BTreeMap::new();
    // Each named result's place, and the node and the output that it should come from.
    let mut homes = Vec::new();
    for (index, &port) in graph.results().iter().enumerate() {
        if let Some((node, output)) = graph.result_name(index).map(split_port) {
            let node = legal_form(node).unwrap_or_else(|| node.to_owned());
            homes.push((index, node.clone(), output));
            wanted.entry(node).or_default().insert(output, port);
        }
    }
    // The nodes whose names must stay.
    let mut pinned: HashSet<NodeId> =
        graph.parameters().iter().chain(graph.targets()).copied().collect();
    wanted.retain(|name, outputs| {
        let bearer = sole_producer(outputs).filter(|&node| graph.name(node) == name);
        pinned.extend(bearer);
        bearer.is_none()
    });
    for (name, outputs) in wanted {
        let graph = graph.to_mut();
        let failure = |why: &str| Error::Export { reason: format!("the result `{name}` {why}") };
        if let Some(usurper) = graph.find(&name) {
            if graph.is_parameter(usurper) || graph.is_target(usurper) {
                return Err(failure("has the name of an input or a target"));
            }
            graph.rename(usurper, format!("{name}/original"));
        }
        // A variable or a table may be known by its node's name.
        let can_rename =
            |&node: &NodeId| !pinned.contains(&node) && graph.op(node).effects() == Effects::Pure;
        let bearer = match sole_producer(&outputs).filter(can_rename) {
            Some(producer) => producer,
            None => add_identity(graph, &outputs).ok_or_else(|| failure("has no known type"))?,
        };
        graph.rename(bearer, &name);
        pinned.insert(bearer);
    }
    for (index, node, output) in homes {
        let home = graph.find(&node).map(|node| node.port(output));
        if let Some(home) = home.filter(|&home| home != graph.results()[index]) {
            graph.to_mut().set_result(index, home);
        }
    }
    Ok(())
}

fn split_port(name: &str) -> (&str, usize) {
    let parts = name.rsplit_once(':').and_then(|(node, port)| Some((node, port.parse().ok()?)));
    parts.filter(|&(_, port)| port < MAX_PORT).unwrap_or((name, 0))
}

/// The node that gives all these outputs under the same numbers.
fn sole_producer(outputs: &Outputs) -> Option<NodeId> {
    let node = outputs.values().next()?.node;
    outputs.iter().all(|(&index, &port)| port == node.port(index)).then_some(node)
}

fn add_identity(graph: &mut Graph<NamedOp>, outputs: &Outputs) -> Option<NodeId> {
    let (&last, &filler) = outputs.last_key_value()?;
    let inputs: Vec<Port> =
        (0..=last).map(|index| *outputs.get(&index).unwrap_or(&filler)).collect();
    let types: Vec<DataType> =
        inputs.iter().map(|&port| type_of(graph, port)).collect::<Option<_>>()?;
    let op = match types[..] {
        [only] => standard("Identity", [("T", only.into())]),
        _ => standard("IdentityN", [("T", DataType::list_to_attr(&types))]),
    };
    Some(graph.add("result", op?, &inputs))
}
