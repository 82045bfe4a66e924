//! From a graph back to a file's messages.
//!
//! Constants become initialisers, captured values become references to outer names again, and
//! calls are written out in place. ONNX has no control edges, so those are dropped.

mod attribute;
mod file;
mod graph;
mod names;

use std::collections::{BTreeMap, HashMap};

pub(crate) use file::{encode, save};

use crate::{Model, Result, proto};
use names::Names;

/// The first IR version in which an initialiser need not be an input as well.
const FREE_INITIALISERS_SINCE: i64 = 4;

#[derive(Default)]
struct Exporter {
    tensors: Names,
    nodes: Names,
    /// The version of each domain that is imported or used.
    opsets: BTreeMap<String, i64>,
    /// The large constants of all graphs, which go into the main one.
    weights: Vec<proto::Tensor>,
    /// Their names, by the address, element type and shape of their data.
    weight_names: HashMap<(usize, i32, Vec<i64>), String>,
}

pub(crate) fn model(model: &Model) -> Result<proto::Model> {
    model.graph.validate_structure()?;
    let opsets = model.opsets().map(|(domain, version)| (domain.to_owned(), version)).collect();
    let mut exporter = Exporter { opsets, ..Exporter::default() };
    exporter.opsets.entry(String::new()).or_insert(model.dialect().opset());
    let mut graph = exporter.main_graph(model)?;
    graph.initializer.append(&mut exporter.weights);
    let import = |(domain, version)| proto::Opset { domain: Some(domain), version };
    Ok(proto::Model {
        ir_version: model.header.ir_version.max(FREE_INITIALISERS_SINCE),
        opset_import: exporter.opsets.into_iter().map(import).collect(),
        graph: graph.into(),
        ..model.header.clone()
    })
}

/// The IR version that came out with an opset.
pub(crate) fn ir_version_for(opset: i64) -> i64 {
    match opset {
        ..=9 => 4,
        10 => 5,
        11 => 6,
        12..=14 => 7,
        15..=18 => 8,
        19..=20 => 9,
        21..=22 => 10,
        23 => 11,
        24 => 12,
        _ => 13,
    }
}
