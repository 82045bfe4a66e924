//! The three jobs and the loop around them. The cases in `networks` compare steps with PyTorch's.

use std::collections::HashSet;

use graphprop::grad::{Optimizer, Tape, Var};
use graphprop::nn::{
    Architecture, Config, Dialect, Hop, Model, Network, Norm, Sizes, TreeLstm, TreeLstmLayer,
};
use graphprop::train::{
    Epoch, GraphClassification, Job, Labels, LinkPrediction, NodeClassification, Trainer,
};
use graphprop::{DType, EDGE_TYPE, Graph, NODE_TYPE, Reduction, Result, Tensor, Threads};

use crate::support::{Random, assert_close, assert_fails, floats};

const CLASSES: u32 = 3;

/// Edges mostly join nodes of one class, and features hint at it.
fn communities(nodes: usize) -> (Graph, Tensor, Labels) {
    let mut random = Random(5);
    let edge = |id: usize| {
        let (u, v) = (random.below(nodes), random.below(nodes));
        (u, if id.is_multiple_of(10) { v } else { v / CLASSES * CLASSES + u % CLASSES })
    };
    let mut graph =
        Graph::from_edges(nodes, (0..4 * nodes).map(edge)).unwrap().to_bidirected().unwrap();
    let types = Vec::from_iter(graph.edges().map(|(u, v)| (u ^ v) % 2));
    graph.edge_data_mut().insert(EDGE_TYPE, types.into()).unwrap();
    let mut x = random.tensor(&[nodes, 8]);
    (0..nodes).for_each(|node| x.as_mut_slice::<f32>().unwrap()[node * 8 + node % 3] += 1.0);
    (
        graph,
        x,
        Labels::new(&Vec::from_iter((0..nodes as u32).map(|node| node % CLASSES)).into()).unwrap(),
    )
}

fn every_other(labels: &Labels) -> [Labels; 2] {
    let even =
        labels.masked(&Vec::from_iter(labels.ids().iter().map(|id| id % 2 == 0)).into()).unwrap();
    [labels.without(&even).unwrap(), even]
}

fn fit(network: &Network, job: &dyn Job, epochs: usize, threads: usize) -> Tape {
    let tape = Tape::with_options(3, DType::F32, &Threads::new(threads)).unwrap();
    Trainer::new(Optimizer::adam(0.03)).epochs(epochs).fit(network, &tape, job).unwrap();
    tape
}

#[test]
fn each_architecture_learns_on_the_graph_and_on_samples() {
    use Architecture::*;
    let (graph, x, labels) = communities(300);
    let [known, unknown] = every_other(&labels);
    for architecture in [Gcn, Sage, Gat, GatV2, Gin, Appnp, Rgcn] {
        let config = Config::new(architecture).dropout(0.1);
        let network = config.network(Sizes::new(16, 8).edge_types(2)).unwrap();
        let whole = NodeClassification::new(&graph, &x, &known).unwrap();
        let sampled = (architecture != Appnp).then(|| (whole.clone().sampled(&[6, 6], 30), 10));
        for (job, epochs) in [(whole, 50)].into_iter().chain(sampled) {
            let model = Model::from_state_dict(config, fit(&network, &job, epochs, 1).state_dict())
                .unwrap();
            let accuracy = unknown.accuracy(&model.infer(&graph, &x).unwrap()).unwrap();
            assert!(accuracy > 0.85, "{architecture:?} in {epochs} epochs: {accuracy}");
        }
    }
}

#[test]
fn blocks_that_drop_no_edge_take_the_whole_graphs_step() {
    let (graph, x, labels) = communities(60);
    let [known, _] = every_other(&labels);
    for architecture in
        [Architecture::Gcn, Architecture::Sage, Architecture::Gat, Architecture::Rgcn]
    {
        let network = Config::new(architecture).network(Sizes::new(4, 3).edge_types(2)).unwrap();
        let whole = NodeClassification::new(&graph, &x, &known).unwrap();
        let [whole, sampled] = [whole.clone(), whole.sampled(&[usize::MAX; 2], 60)].map(|job| {
            let tape = Tape::new(0);
            Trainer::new(Optimizer::sgd(0.5, 0.0)).epochs(3).fit(&network, &tape, &job).unwrap();
            tape.state_dict()
        });
        whole.iter().zip(&sampled).for_each(|(a, b)| assert_close(floats(&a.1), floats(&b.1)));
    }
}

#[test]
fn a_seed_gives_the_same_bits_on_any_number_of_threads() {
    let (graph, x, labels) = communities(6000);
    let nodes = NodeClassification::new(&graph, &x, &labels).unwrap();
    let (sampled, links) = (
        nodes.clone().sampled(&[3, 3], 3000),
        LinkPrediction::new(&graph, &x, [0.1, 0.0], 0).unwrap(),
    );
    let jobs: [(&dyn Job, Config); 3] = [
        (&nodes, Config::new(Architecture::Gat).norm(Norm::Batch)),
        (&sampled, Config::new(Architecture::Sage).aggregation(Reduction::Max)),
        (&links, Config::new(Architecture::Gcn)),
    ];
    for (job, config) in jobs {
        let network = config.dropout(0.3).network(Sizes::new(32, 3)).unwrap();
        assert_eq!(fit(&network, job, 2, 1).state_dict(), fit(&network, job, 2, 3).state_dict());
    }
}

#[test]
fn the_best_epoch_is_kept_and_patience_ends_the_run() {
    let (graph, x, labels) = communities(60);
    let [known, _] = every_other(&labels);
    // The better it learns, the worse it does on these.
    let wrong =
        Labels::new(&Vec::from_iter((0..60).map(|node| (node + 1) % CLASSES)).into()).unwrap();
    let job = NodeClassification::new(&graph, &x, &known).unwrap().validate_on(&wrong).unwrap();
    let (network, tape) =
        (Config::new(Architecture::Sage).network(Sizes::new(8, 3)).unwrap(), Tape::new(0));
    let mut epochs: Vec<Epoch> = Vec::new();
    let kept = Trainer::new(Optimizer::adam(0.03))
        .patience(5)
        .on_epoch(|epoch| epochs.push(*epoch))
        .fit(&network, &tape, &job)
        .unwrap();

    let best = epochs.iter().map(|epoch| epoch.validation.unwrap().quality).fold(0.0, f64::max);
    assert!((kept.number + 5..20).contains(&epochs.len()), "{epochs:?}");
    assert_eq!(wrong.accuracy(&network.infer(&tape, &graph, &x).unwrap()).unwrap(), best);
    assert!(epochs[epochs.len() - 1].accuracy > epochs[0].accuracy);
}

#[test]
fn held_out_links_send_no_message_either_way() {
    let (graph, x, _) = communities(300);
    let doubled = Graph::from_edges(300, graph.edges().chain(graph.edges())).unwrap();
    let job = LinkPrediction::new(&doubled, &x, [0.05, 0.1], 1).unwrap();
    let links = |graph: &Graph| {
        HashSet::<_>::from_iter(
            graph.edges().filter(|(u, v)| u != v).map(|(u, v)| (u.min(v), u.max(v))),
        )
    };
    let (all, kept) = (links(&graph), links(job.messages()));
    assert_eq!(all.len() - kept.len(), all.len().div_ceil(20) + all.len().div_ceil(10));
    for &edge in job.test_edges() {
        let (u, v) = doubled.edges().nth(edge as usize).unwrap();
        assert!(!kept.contains(&(u.min(v), u.max(v))));
    }
    assert_fails(LinkPrediction::new(&graph, &x, [0.5, 0.5], 0), "left to train on");
}

#[test]
fn link_scores_rank_true_links_among_false_ones_of_their_types() {
    // Four users and four films, each of whom rates those of its parity.
    let edges = (0..4).flat_map(|user| [(user, 4 + user % 2), (user, 6 + user % 2)]);
    let mut graph = Graph::from_edges(8, edges).unwrap();
    graph.node_data_mut().insert(NODE_TYPE, [0, 0, 0, 0, 1, 1, 1, 1].into()).unwrap();
    let own = Network::new().layer("", |_: &Tape, hop: &Hop, x: &Var| hop.own(x));
    let scores = |value: fn(u32) -> f32| {
        let x = Tensor::vector((0..8).map(value).collect());
        let scores = LinkPrediction::new(&graph, &x, [0.0, 0.5], 0)
            .unwrap()
            .test(&own, &Tape::new(0))
            .unwrap();
        (scores.auc, scores.mrr)
    };
    // Two users of one parity would score as high as a true link.
    assert_eq!(scores(|node| if node % 2 == 0 { 1.0 } else { -1.0 }), (1.0, 1.0));
    assert_eq!(
        scores(|node| if (node % 2 == 0) == (node < 4) { 1.0 } else { -1.0 }),
        (0.0, 1.0 / 101.0)
    );
    assert_eq!(scores(|_| 1.0), (0.5, 1.0 / 51.0));
}

#[test]
fn dist_mult_learns_a_vector_for_each_type() {
    let (graph, x, _) = communities(300);
    let job = LinkPrediction::new(&graph, &x, [0.0, 0.1], 0).unwrap().dist_mult().unwrap();
    let network = Config::new(Architecture::Gcn).network(Sizes::new(16, 8)).unwrap();
    let tape = fit(&network, &job, 40, 1);
    assert!(tape.has("rel_emb") && job.test(&network, &tape).unwrap().auc > 0.65);
}

#[test]
fn graphs_are_told_by_their_shapes() {
    let shape = |index: u32| {
        let (nodes, is_star) = (4 + index / 2, index.is_multiple_of(2));
        let edges = (1..nodes).map(|node| (node, if is_star { 0 } else { node - 1 }));
        Graph::from_edges(nodes as usize, edges).unwrap().to_bidirected().unwrap()
    };
    let (union, batch) = Graph::batch(&Vec::from_iter((0..40).map(shape))).unwrap();
    let (x, ids) =
        (Tensor::full(&[union.node_count(), 1], 1f32).unwrap(), batch.graph_ids().unwrap());
    let labels = Labels::new(&Vec::from_iter((0..40).map(|index| index % 2)).into()).unwrap();
    let config = Config::new(Architecture::Gcn).readout(Reduction::Max).norm(Norm::Graph);
    let job =
        GraphClassification::new(&union, &x, &ids, &labels, Reduction::Max).unwrap().batch_size(13);
    let model = Model::from_state_dict(
        config,
        fit(&config.network(Sizes::new(8, 2)).unwrap(), &job, 30, 1).state_dict(),
    );
    assert!(
        labels.accuracy(&model.unwrap().infer_graphs(&union, &x, &ids).unwrap()).unwrap() >= 0.95
    );

    let alternating = Vec::from_iter((0..union.node_count() as u32).map(|node| node % 40));
    assert_fails(
        GraphClassification::new(&union, &x, &alternating, &labels, Reduction::Max),
        "different graphs",
    );
}

#[test]
fn a_tree_lstm_learns_what_only_a_leaf_knows() {
    let chains = (0..40).filter(|node| node % 4 != 3).map(|node| (node, node + 1));
    let graph = Graph::from_edges(40, chains).unwrap();
    let x = Tensor::vector(
        (0..40).map(|node| [1f32, 0.0, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0][node % 8]).collect(),
    );
    let labels = Labels::new(
        &Vec::from_iter((0..40).map(|node| if node % 4 == 3 { node / 4 % 2 } else { -1 })).into(),
    )
    .unwrap();
    for dialect in [Dialect::Pyg, Dialect::Dgl] {
        let network = Network::new().layer("cell", TreeLstmLayer::new(2).dialect(dialect));
        let tape = fit(&network, &NodeClassification::new(&graph, &x, &labels).unwrap(), 80, 1);
        let hidden =
            TreeLstm::from_state_dict(tape.state_dict()).unwrap().infer(&graph, &x).unwrap().hidden;
        assert_eq!(labels.accuracy(&hidden).unwrap(), 1.0);
        assert_close(floats(&network.infer(&tape, &graph, &x).unwrap()), floats(&hidden));
    }
}

#[test]
fn bad_examples_and_divergence_are_errors() {
    let (graph, mut x, labels) = communities(30);
    let few = Labels::new(&[0, -1, 1].into()).unwrap();
    assert_fails(NodeClassification::new(&graph, &x, &few), "number 3, but there are 30 nodes");
    assert_fails(labels.masked(&[true].into()), "has shape [1], but there are 30 labels");
    assert_fails(few.masked(&[true; 3].into()), "row 1, which has no label");
    assert_fails(few.masked(&[2, 0, 1].into()), "holds 2");
    assert_fails(few.masked(&[false; 3].into()), "picks nothing");
    assert_fails(Labels::new(&[0.5].into()), "one integer for each row");

    let run = |architecture, x: &Tensor, fanouts: &[usize]| -> Result<Epoch> {
        let job = NodeClassification::new(&graph, x, &labels)?.sampled(fanouts, 8);
        Trainer::new(Optimizer::adam(0.1)).fit(
            &Config::new(architecture).network(Sizes::new(4, 3))?,
            &Tape::new(0),
            &job,
        )
    };
    assert_fails(run(Architecture::Gcn, &x, &[1]), "a fanout for each of 2 layers");
    assert_fails(run(Architecture::Appnp, &x, &[1, 1, 1]), "needs a whole graph");
    x.as_mut_slice::<f32>().unwrap()[0] = f32::NAN;
    assert_fails(run(Architecture::Sage, &x, &[9, 9]), "the loss is NaN in epoch 1");
}
