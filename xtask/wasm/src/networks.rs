//! `graphprop infer` and `train`.

use anyhow::{Context, Result};
use graphprop::grad::{Optimizer, Tape};
use graphprop::nn::{Config, Model, TreeLstm, WeightFile};
use graphprop::train::{GraphClassification, Labels, NodeClassification, Trainer};
use graphprop::{DType, EDGE_TYPE, Graph, Tensor};

use crate::call::{Call, npy_bytes};
use crate::graphs;

/// What a network runs on.
struct Data {
    graph: Graph,
    features: Tensor,
    graph_ids: Option<Vec<u32>>,
}

impl Data {
    fn read(call: &mut Call) -> Result<Self> {
        let mut graph = graphs::read(call)?;
        if let Some(types) = call.array("edge-types")? {
            graph.edge_data_mut().insert(EDGE_TYPE, types)?;
        }
        let graph_ids = match call.array("graph-ids")? {
            Some(ids) => Some(ids.cast(DType::U32)?.as_slice()?.to_vec()),
            None => None,
        };
        let features = call.array("features")?.context("there are no features")?;
        Ok(Self { graph, features, graph_ids })
    }

    fn predict(&self, model: &Model) -> Result<Vec<u8>> {
        npy_bytes(&match &self.graph_ids {
            Some(ids) => model.infer_graphs(&self.graph, &self.features, ids)?,
            None => model.infer(&self.graph, &self.features)?,
        })
    }
}

pub fn infer(call: &mut Call) -> Result<Vec<u8>> {
    let (data, kind) = (Data::read(call)?, call.word("model")?);
    if kind == "tree-lstm" {
        let cell = TreeLstm::from_state_dict(weights(call)?.tensors)?;
        return npy_bytes(&cell.infer(&data.graph, &data.features)?.hidden);
    }
    data.predict(&model(call, kind)?)
}

pub fn train(call: &mut Call) -> Result<Vec<u8>> {
    let (data, kind) = (Data::read(call)?, call.word("model")?);
    let (start, tape) =
        (model(call, kind)?, Tape::with_options(0, DType::F32, data.graph.threads())?);
    tape.load(start.state_dict().iter().cloned());
    tape.seal();

    let rate = call.number("lr")?.context("there is no learning rate")?;
    let optimizer = match &*call.word("optimizer")? {
        "sgd" => Optimizer::sgd(rate, call.number("momentum")?.unwrap_or(0.0)),
        _ => Optimizer::adam(rate),
    };
    let optimizer = optimizer.weight_decay(call.number("weight-decay")?.unwrap_or(0.0));
    let mut trainer =
        Trainer::new(optimizer).epochs(call.number("epochs")?.context("there are no epochs")?);
    let labels = Labels::new(&call.array("labels")?.context("there are no labels")?)?;
    let Data { graph, features, graph_ids } = &data;
    match graph_ids.as_ref().zip(start.readout()) {
        Some((ids, readout)) => {
            let job = GraphClassification::new(graph, features, ids, &labels, readout)?;
            trainer.fit(start.network(), &tape, &job)?
        }
        None => trainer.fit(
            start.network(),
            &tape,
            &NodeClassification::new(graph, features, &labels)?,
        )?,
    };
    let layers: Vec<&str> = start.layer_names().iter().map(String::as_str).collect();
    data.predict(&Model::from_layers(start.config(), tape.state_dict(), &layers)?)
}

fn weights(call: &mut Call) -> Result<WeightFile> {
    Ok(WeightFile::from_bytes(call.file("weights")?.context("there are no weights")?)?)
}

/// The command's flags have the names of the library's options.
fn model(call: &mut Call, kind: String) -> Result<Model> {
    let mut options = vec![("model", kind)];
    for name in ["activation", "aggregation", "norm", "jump", "readout", "steps", "alpha"] {
        options.extend(call.words(name).pop().map(|word| (name, word)));
    }
    options.extend(call.has("residual").then(|| ("residual", true.to_string())));
    let config = Config::from_options(options.iter().map(|(name, word)| (*name, &**word)))?;
    let mut file = weights(call)?;
    if let Some(layers) = call.words("layers").pop() {
        file.layers = layers.split(',').map(String::from).collect();
    }
    Ok(file.into_model(Some(config))?)
}
