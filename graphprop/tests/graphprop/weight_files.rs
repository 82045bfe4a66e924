//! Typed graphs, layers and weight files, against what DGL and PyTorch wrote.

use std::collections::HashMap;
use std::path::PathBuf;

use graphprop::grad::Tape;
use graphprop::ndtensor::{npy, npz, safetensors};
use graphprop::nn::{
    Activation, Aggregator, Appnp, Architecture, Config, Dialect, Hop, Jump, Layer, Model, Norm,
    Sizes,
};
use graphprop::{
    EDGE_TYPE, Graph, HeteroGraph, Message, Operand, Reducer, Reduction, Relation, Rule, Tensor,
};

use crate::support::{REDUCTIONS, Random, assert_close, assert_fails, floats};

fn path(name: &str) -> PathBuf {
    xtask_cases::folder().unwrap().join("networks").join(name)
}

fn arrays(name: &str) -> HashMap<String, Tensor> {
    npz::load(path(name)).unwrap().into_iter().collect()
}

#[test]
fn multi_update_all_gives_dgls_results() {
    let (arrays, mut graph) = (arrays("typed.npz"), HeteroGraph::new());
    for name in ["user", "game"] {
        graph.add_node_type(name, arrays[name].shape()[0]).unwrap();
        graph.node_data_mut(name).unwrap().insert("x", arrays[name].clone()).unwrap();
    }
    let types =
        [["user", "follows", "user"], ["game", "attracts", "user"], ["user", "plays", "game"]];
    for ends @ [from, name, to] in types {
        let relation =
            Relation::from_tensor(arrays[from].shape()[0], arrays[to].shape()[0], &arrays[name]);
        graph.add_relation(ends, relation.unwrap()).unwrap();
        graph
            .edge_data_mut(name)
            .unwrap()
            .insert("w", arrays[&format!("{name}-w")].clone())
            .unwrap();
    }
    for (within, across) in
        REDUCTIONS.into_iter().flat_map(|within| REDUCTIONS.map(|across| (within, across)))
    {
        let rule = Rule::new(
            Message::mul(Operand::src("x"), Operand::edge("w")),
            Reducer::store("h", within),
        );
        graph.multi_update_all(types.map(|[_, name, _]| (name, &rule)), across).unwrap();
        for name in ["user", "game"] {
            let expected = &arrays[&format!("{name}-{within:?}-{across:?}").to_lowercase()];
            assert_close(
                floats(graph.node_data(name).unwrap().get("h").unwrap()),
                floats(expected),
            );
        }
    }
    assert_fails(graph.relation("likes"), "no edge type \"likes\"");
}

#[test]
fn dgls_appnp_gives_dgls_results() {
    let (arrays, tape) = (arrays("appnp.npz"), Tape::new(0));
    let graph =
        Graph::from_relation(Relation::from_tensor(18, 18, &arrays["edges"]).unwrap()).unwrap();
    let layer = Appnp::new(3, 0.2).dialect(Dialect::Dgl);
    let result = layer.forward(&tape, &Hop::whole(&graph), &tape.constant(&arrays["x"]).unwrap());
    assert_close(floats(result.unwrap().tensor()), floats(&arrays["expected"]));
}

#[test]
fn chosen_nodes_get_their_rows_from_every_kind_of_layer() {
    use Architecture::*;
    let cases = [
        ("pyg-gcn-batch-norm", Gcn),
        ("pyg-gcn-layer-norm", Gcn),
        ("pyg-jump-cat", Gcn),
        ("pyg-sage-lstm", Sage),
        ("pyg-rgcn-bases", Rgcn),
        ("dgl-gcn", Gcn),
        ("dgl-sage-gcn", Sage),
        ("dgl-sage-lstm", Sage),
        ("dgl-gatv2", Gat),
        ("dgl-rgcn-blocks", Rgcn),
    ];
    for (name, architecture) in cases {
        let folder = path(&format!("infer-{name}"));
        let array = |name: &str| npy::load(folder.join(format!("{name}.npy")));
        let mut graph =
            Graph::from_relation(Relation::from_tensor(18, 18, &array("edges").unwrap()).unwrap())
                .unwrap();
        if let Ok(types) = array("types") {
            graph.edge_data_mut().insert(EDGE_TYPE, types).unwrap();
        }
        let file = ["weights.pt", "weights.safetensors"]
            .map(|name| folder.join(name))
            .into_iter()
            .find(|path| path.exists());
        let model = Model::load(architecture, file.unwrap()).unwrap();
        let (found, all) = (
            model.infer_nodes(&graph, &array("x").unwrap(), &[7, 17, 0]).unwrap(),
            array("expected").unwrap(),
        );
        assert_close(
            floats(&found),
            &[7, 17, 0].map(|node| &floats(&all)[2 * node..][..2]).concat(),
        );
    }
}

#[test]
fn a_saved_model_needs_no_options() {
    let (folder, mut random) = (tempfile::tempdir().unwrap(), Random(2));
    let (graph, x, file) =
        (random.graph_with_hub(9, 30), random.tensor(&[9, 3]), folder.path().join("w"));
    let sage = Config::new(Architecture::Sage);
    let configs = [
        sage.activation(Activation::Gelu).aggregation(Reduction::Min).normalize_features(true),
        sage.aggregator(Aggregator::Pool(Reduction::Max))
            .norm(Norm::Node)
            .jump(Jump::Max)
            .residual(true),
        sage.aggregator(Aggregator::Gcn),
        sage.aggregator(Aggregator::Lstm).jump(Jump::Lstm),
        Config::new(Architecture::Gcn).residual(true),
        Config::new(Architecture::GatV2).residual(true),
        Config::new(Architecture::Gin).norm(Norm::Node),
        Config::new(Architecture::Appnp).steps(2).alpha(0.3).norm(Norm::Batch),
    ];
    for config in configs {
        let (tape, network) = (Tape::new(1), config.network(Sizes::new(3, 2).layers(3)).unwrap());
        let expected = network.infer(&tape, &graph, &x).unwrap();
        Model::from_state_dict(config, tape.state_dict()).unwrap().save(&file).unwrap();
        let model = Model::open(&file).unwrap();
        assert_close(floats(&model.infer(&graph, &x).unwrap()), floats(&expected));
        assert_eq!(model.assumptions(), [], "{config:?}");
    }
    let with_tanh = Config::new(Architecture::Appnp).activation(Activation::Tanh);
    assert_eq!(Model::load(with_tanh, &file).unwrap().activation(), Activation::Tanh);

    let mut contents = safetensors::Contents::load(&file).unwrap();
    contents.metadata.insert("graphprop.twist".into(), "left".into());
    contents.save(&file).unwrap();
    assert_fails(Model::open(&file), "\"twist\" is not supported");
}

#[test]
fn what_weights_leave_open_is_refused() {
    let load = |name: &str, config: Config| {
        let files =
            ["weights.pt", "weights.safetensors"].map(|file| path(&format!("infer-{name}/{file}")));
        Model::load(config, files.iter().find(|file| file.exists()).unwrap())
    };
    assert_fails(load("pyg-jump-max", Architecture::Gcn.into()), "max or last");
    assert_fails(
        load("dgl-sage-lstm", Config::new(Architecture::Sage).aggregation(Reduction::Max)),
        "lstm, not max",
    );
    assert_fails(Model::open(path("checkpoint.pt")), "does not record its architecture");
    assert_eq!(Model::load(Architecture::Gcn, path("checkpoint.pt")).unwrap().output_width(), 2);
}
