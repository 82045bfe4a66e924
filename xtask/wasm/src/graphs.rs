//! `graphprop info`, `traverse` and `propagate`.

use anyhow::{Context, Result, bail};
use graphprop::read::ReadOptions;
use graphprop::{DfsOptions, Direction, Frontiers, Graph, Message, Operand};
use graphprop::{Reducer, Reduction, Rule, WEIGHT};
use serde_json::json;

use crate::call::{Call, npy_bytes};

const FEATURE: &str = "features";

pub fn read(call: &mut Call) -> Result<Graph> {
    let options =
        call.number("nodes")?.into_iter().fold(ReadOptions::new(), ReadOptions::node_count);
    let mut graph = options.read(call.file("graph")?.context("there is no graph")?)?.graph;
    if let Some(weights) = call.array("edge-features")? {
        graph.edge_data_mut().insert(WEIGHT, weights)?;
    }
    Ok(graph)
}

pub fn info(call: &mut Call) -> Result<Vec<u8>> {
    let (graph, _) = (read(call)?, call.has("json"));
    Ok(json!({ "nodes": graph.node_count(), "edges": graph.edge_count() }).to_string().into())
}

pub fn traverse(call: &mut Call) -> Result<Vec<u8>> {
    let graph = read(call)?;
    let frontiers = frontiers(call, &graph)?.context("a traversal needs an order")?;
    let numbers = |labels: &[_]| labels.iter().map(|&label| label as u32).collect::<Vec<_>>();
    let labels = frontiers.labels().map(|labels| labels.map(numbers).collect::<Vec<_>>());
    Ok(json!({ "frontiers": Vec::from_iter(frontiers.iter()), "labels": labels })
        .to_string()
        .into())
}

pub fn propagate(call: &mut Call) -> Result<Vec<u8>> {
    let mut graph = read(call)?;
    let features = call.array("features")?.context("there are no features")?;
    if let Ok(weights) = graph.edge_data_mut().remove(WEIGHT) {
        graph.edge_data_mut().insert(WEIGHT, weights.cast(features.dtype())?)?;
    }
    let (message, reduce) = (message(&call.word("message")?)?, reduction(&call.word("reduce")?)?);
    let rule = match &*call.word("update")? {
        "replace" => Rule::new(message, Reducer::store(FEATURE, reduce)),
        update => Rule::new(
            message.broadcast_to(&features.shape()[1..]),
            Reducer::combine(FEATURE, reduce, reduction(update)?),
        ),
    };
    graph.node_data_mut().insert(FEATURE, features)?;
    let frontiers = frontiers(call, &graph)?;
    for _ in 0..call.number("steps")?.unwrap_or(1) {
        match &frontiers {
            Some(frontiers) => graph.propagate(frontiers, &rule)?,
            None => graph.update_all(&rule)?,
        }
    }
    npy_bytes(graph.node_data().get(FEATURE)?)
}

/// `None` stands for all edges at once.
fn frontiers(call: &mut Call, graph: &Graph) -> Result<Option<Frontiers>> {
    let sources = call.words("source").into_iter().map(|word| word.parse());
    let sources = sources.collect::<Result<Vec<_>, _>>()?;
    let direction = if call.has("reverse") { Direction::Reverse } else { Direction::Forward };
    Ok(Some(match &*call.word("order")? {
        "all" => return Ok(None),
        "bfs" | "bfs-nodes" => graph.bfs_nodes(&sources, direction)?,
        "bfs-edges" => graph.bfs_edges(&sources, direction)?,
        "topo" => graph.topological_nodes(direction)?,
        "dfs" | "dfs-edges" => {
            let options = DfsOptions::new()
                .direction(direction)
                .reverse_edges(call.has("reverse-edges"))
                .nontree_edges(call.has("nontree-edges"));
            graph.dfs_edges(&sources, options)?
        }
        order => bail!("there is no order {order}"),
    }))
}

fn message(name: &str) -> Result<Message<'static>> {
    let operand = |letter| match letter {
        "u" => Operand::src(FEATURE),
        "v" => Operand::dst(FEATURE),
        _ => Operand::edge(WEIGHT),
    };
    Ok(match name.split('_').collect::<Vec<_>>()[..] {
        ["copy", only] => Message::copy(operand(only)),
        [left, "add", right] => Message::add(operand(left), operand(right)),
        [left, "sub", right] => Message::sub(operand(left), operand(right)),
        [left, "mul", right] => Message::mul(operand(left), operand(right)),
        [left, "div", right] => Message::div(operand(left), operand(right)),
        [left, "dot", right] => Message::dot(operand(left), operand(right)),
        _ => bail!("there is no message {name}"),
    })
}

fn reduction(name: &str) -> Result<Reduction> {
    Ok(match name {
        "sum" | "add" => Reduction::Sum,
        "mean" => Reduction::Mean,
        "max" => Reduction::Max,
        "min" => Reduction::Min,
        _ => bail!("there is no reduction {name}"),
    })
}
