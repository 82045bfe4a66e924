//! Networks, against what PyTorch Geometric and PyTorch computed for the conformance cases.

use std::path::{Path, PathBuf};

use graphprop::ndtensor::{npy, safetensors};
use graphprop::nn::{Architecture, Model, TreeLstm};
use graphprop::read::ReadOptions;
use graphprop::{Graph, Tensor, Threads};

use crate::support::{Random, assert_close, assert_fails, floats};

const ARCHITECTURES: [(Architecture, &str); 4] = [
    (Architecture::Gcn, "gcn"),
    (Architecture::Sage, "sage"),
    (Architecture::Gat, "gat"),
    (Architecture::Gin, "gin"),
];

struct Case(PathBuf);

impl Case {
    fn all(model: &str) -> Vec<Self> {
        let mut folders =
            files(&xtask_cases::folder().unwrap().join("graph"), &format!("infer-{model}-"));
        assert!(folders.len() >= 3);
        folders.sort();
        folders.into_iter().map(Self).collect()
    }

    fn array(&self, name: &str) -> Tensor {
        npy::load(self.0.join(format!("{name}.npy"))).unwrap()
    }

    fn graph(&self) -> Graph {
        let options = ReadOptions::new().node_count(self.array("features").shape()[0]);
        options.load(&files(&self.0, "graph.")[0]).unwrap().graph
    }

    fn weights(&self) -> Vec<(String, Tensor)> {
        safetensors::load(self.0.join("weights.safetensors")).unwrap()
    }
}

fn files(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(Result::unwrap);
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect()
}

fn for_each_model(test: impl Fn(&Case, &Model)) {
    for (architecture, name) in ARCHITECTURES {
        for case in Case::all(name) {
            test(&case, &Model::load(architecture, case.0.join("weights.safetensors")).unwrap());
        }
    }
}

#[test]
fn models_give_pytorch_geometrics_results_for_all_nodes_and_for_chosen_ones() {
    for_each_model(|case, model| {
        let (graph, features, expected) =
            (case.graph(), case.array("features"), case.array("expected"));
        assert_close(floats(&model.infer(&graph, &features).unwrap()), floats(&expected));

        let nodes = [7, 0, 7, graph.node_count() as u32 - 1];
        let rows: Vec<&[f32]> = floats(&expected).chunks(model.output_width()).collect();
        let chosen = model.infer_nodes(&graph, &features, &nodes).unwrap();
        assert_close(floats(&chosen), &nodes.map(|node| rows[node as usize]).concat());
        assert_eq!(
            model.infer_nodes(&graph, &features, &[]).unwrap().shape(),
            [0, model.output_width()]
        );
    });
}

#[test]
fn a_sample_that_drops_no_edge_gives_the_exact_rows() {
    for_each_model(|case, model| {
        let (graph, features, expected) =
            (case.graph(), case.array("features"), case.array("expected"));
        let fanouts = vec![graph.edge_count(); model.layer_count()];
        for (node, row) in (0..).zip(floats(&expected).chunks(model.output_width())).take(10) {
            let sampled = model.infer_sampled(&graph, &features, &[node], &fanouts, 1).unwrap();
            assert_close(floats(&sampled), row);
        }
        assert_fails(model.infer_sampled(&graph, &features, &[0], &[], 1), "a fanout for each");
    });
}

#[test]
fn many_blocks_on_many_threads_give_each_copy_of_a_graph_its_result() {
    const COPIES: usize = 40;
    for_each_model(|case, model| {
        let repeat = |name| Tensor::concat(&vec![case.array(name); COPIES], 0).unwrap();
        let (mut union, _) = Graph::batch([&case.graph(); COPIES]).unwrap();
        let [alone, shared] = [1, 3].map(|threads| {
            union.set_threads(Threads::new(threads));
            model.infer(&union, &repeat("features")).unwrap()
        });
        assert_close(floats(&alone), floats(&repeat("expected")));
        assert_eq!(floats(&alone), floats(&shared));
    });
}

#[test]
fn named_layers_can_be_run_one_by_one() {
    let case = &Case::all("sage")[0];
    assert_fails(Model::from_layers(Architecture::Sage, case.weights(), &["convs.0"]), "convs.1.");
    let layer = |name| {
        let own = case.weights().into_iter().filter(|(key, _)| key.starts_with(name));
        Model::from_layers(Architecture::Sage, own, &[name]).unwrap()
    };
    let mut hidden = layer("convs.0").infer(&case.graph(), &case.array("features")).unwrap();
    hidden.as_mut_slice::<f32>().unwrap().iter_mut().for_each(|value| *value = value.max(0.0));
    let output = layer("convs.1").infer(&case.graph(), &hidden).unwrap();
    assert_close(floats(&output), floats(&case.array("expected")));
}

#[test]
fn the_tree_lstm_gives_pytorchs_states() {
    for case in Case::all("tree-lstm") {
        let cell = TreeLstm::from_state_dict(case.weights()).unwrap();
        let state = cell.infer(&case.graph(), &case.array("features")).unwrap();
        assert_close(floats(&state.hidden), floats(&case.array("expected")));
        assert_close(floats(&state.cell), floats(&case.array("cell")));
        assert_fails(
            cell.infer(&case.graph().with_self_loops().unwrap(), &case.array("features")),
            "cycle",
        );
    }
}

#[test]
fn weights_and_features_that_do_not_fit_are_refused_by_name() {
    let (gcn, gat) = (&Case::all("gcn")[0], &Case::all("gat")[0]);
    let with = |name: &str, shape: &[usize]| {
        let changed = (name.to_owned(), Random(1).tensor(shape));
        Model::from_state_dict(Architecture::Gcn, gcn.weights().into_iter().chain([changed]))
    };
    assert_fails(
        with("norms.0.module.weight", &[12]),
        "[\"norms.0.module.weight\"] would go unused",
    );
    assert_fails(
        with("convs.0.bias", &[11]),
        "\"convs.0.bias\" has shape [11], but [12] is needed",
    );
    assert_fails(with("convs.2.lin.weight", &[2, 99]), "\"convs.2\" takes 99 features");
    assert_fails(Model::from_state_dict(Architecture::Gcn, gat.weights()), "\"convs.0.att_dst\"");
    assert_fails(
        Model::from_state_dict(Architecture::Sage, gcn.weights()),
        "no \"convs.0.lin_l.weight\"",
    );

    let (model, graph) =
        (Model::from_state_dict(Architecture::Gcn, gcn.weights()).unwrap(), gcn.graph());
    assert_fails(
        model.infer(&graph, &Random(1).tensor(&[graph.node_count(), 5])),
        "take 17 features",
    );
    assert_fails(model.infer(&graph, &Random(1).tensor(&[1, 17])), "one row for each of");
}
