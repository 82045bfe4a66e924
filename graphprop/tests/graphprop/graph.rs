//! Building graphs, their features, and the graphs that are made from them.

use graphprop::{Graph, Reduction, Tensor};

use crate::support::{Random, assert_fails, edge_values, edges, floats, graph_with_x, node_values};

/// Edge `i` has `w = 10 i`, and node `i` has `x = i`.
fn sample() -> Graph {
    let mut graph = graph_with_x(&[(0, 1), (1, 1), (2, 1), (0, 1), (1, 3)], &[0.0, 1.0, 2.0, 3.0]);
    graph
        .edge_data_mut()
        .insert("w", Tensor::vector(vec![0.0f32, 10.0, 20.0, 30.0, 40.0]))
        .unwrap();
    graph
}

#[test]
fn graphs_can_be_shared_among_threads() {
    fn shareable<T: Send + Sync>(value: T) -> T {
        value
    }
    let graph = shareable(sample());
    let degrees = std::thread::scope(|scope| scope.spawn(|| graph.in_degrees().unwrap()).join());
    assert_eq!(degrees.unwrap(), [0, 4, 0, 1]);
}

#[test]
fn adding_keeps_ids_pads_features_and_renews_the_index() {
    let mut graph = sample();
    assert_eq!(graph.in_edges(1).unwrap(), [0, 1, 2, 3]);
    assert_eq!(graph.add_nodes(2).unwrap(), 4..6);
    assert_eq!(graph.add_edges([(5, 1), (0, 4)]).unwrap(), 5..7);
    assert_eq!(graph.in_edges(1).unwrap(), [0, 1, 2, 3, 5]);
    assert_eq!(graph.predecessors(1).unwrap(), [0, 1, 2, 0, 5]);
    assert_eq!(graph.out_edges(0).unwrap(), [0, 3, 6]);
    assert_eq!(graph.successors(0).unwrap(), [1, 1, 4]);
    assert_eq!(graph.out_degrees().unwrap(), [3, 2, 1, 0, 0, 1]);
    assert_eq!(node_values(&graph, "x"), [0.0, 1.0, 2.0, 3.0, 0.0, 0.0]);
    assert_eq!(edge_values(&graph, "w")[4..], [40.0, 0.0, 0.0]);
}

#[test]
fn a_refused_change_changes_nothing() {
    let mut graph = sample();
    assert_fails(graph.add_edges([(0, 2), (0, 4)]), "there is no node 4");
    assert_fails(graph.add_nodes(usize::MAX), "at most 4294967295 nodes");
    assert_eq!((graph.node_count(), edges(&graph)), (4, edges(&sample())));
    assert_fails(Graph::from_edge_index(2, vec![0], vec![]), "1 sources for 0 destinations");
    assert_fails(Graph::from_edge_index(2, vec![0], vec![2]), "there is no node 2");
}

#[test]
fn features_of_any_dtype_are_read_and_written_by_row() {
    let mut graph = sample();
    let mut features = graph.node_data_mut();
    features.set_rows("seen", &[3, 1], &Tensor::vector(vec![true, true])).unwrap();
    features.set_rows("pair", &[2], &Tensor::from_vec(&[1, 2], vec![7i64, 8]).unwrap()).unwrap();
    features.row_mut::<i64>("pair", 0).unwrap()[1] = 5;
    let features = graph.node_data();
    assert_eq!(
        features.get("seen").unwrap().as_slice::<bool>().unwrap(),
        [false, true, false, true]
    );
    assert_eq!(features.rows("pair", &[2, 0]).unwrap().as_slice::<i64>().unwrap(), [7, 8, 0, 5]);
}

#[test]
fn features_that_do_not_fit_are_refused() {
    let mut graph = sample();
    let mut features = graph.node_data_mut();
    let pair = Tensor::full(&[1, 2], 0.0f32).unwrap();
    assert_fails(features.insert("y", Tensor::scalar(1.0f32)), "one row for each of 4 nodes");
    assert_fails(features.set_rows("x", &[0], &pair), "rows of shape [], but got one of shape [2]");
    assert_fails(features.set_rows("x", &[0, 1], &pair), "one row for each of 2 nodes");
    assert_fails(features.set_rows("x", &[4], &pair), "there is no node 4");
    assert_fails(features.row::<f64>("x", 0), "\"x\" is float32, but float64 is needed");
    assert_fails(features.remove("y"), "no node feature \"y\"; the node features are [\"x\"]");
}

#[test]
fn reversing_and_self_loops_carry_the_features() {
    let reversed = sample().reversed().unwrap();
    assert_eq!(edges(&reversed), [(1, 0), (1, 1), (1, 2), (1, 0), (3, 1)]);
    assert_eq!(edge_values(&reversed, "w"), edge_values(&sample(), "w"));

    let looped = sample().without_self_loops().unwrap().with_self_loops().unwrap();
    assert_eq!(edges(&looped), [(0, 1), (2, 1), (0, 1), (1, 3), (0, 0), (1, 1), (2, 2), (3, 3)]);
    assert_eq!(edge_values(&looped, "w"), [0.0, 20.0, 30.0, 40.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn subgraphs_remember_their_ids() {
    let part = sample().node_subgraph(&[3, 1]).unwrap();
    assert_eq!((part.edges, edges(&part.graph)), (vec![1, 4], vec![(1, 1), (1, 0)]));
    assert_eq!(node_values(&part.graph, "x"), [3.0, 1.0]);

    let part = sample().edge_subgraph(&[4, 2]).unwrap();
    assert_eq!((part.nodes, edges(&part.graph)), (vec![1, 3, 2], vec![(0, 1), (2, 0)]));
    assert_eq!(edge_values(&part.graph, "w"), [40.0, 20.0]);
    assert_fails(sample().node_subgraph(&[1, 1]), "node 1 is given twice");
}

#[test]
fn a_batch_is_read_out_and_split_by_graph() {
    let parts = [
        sample(),
        sample().node_subgraph(&[]).unwrap().graph,
        sample().edge_subgraph(&[4]).unwrap().graph,
    ];
    let (union, batch) = Graph::batch(&parts).unwrap();
    assert_eq!(edges(&union)[4..], [(1, 3), (4, 5)]);
    assert_eq!(batch.node_ranges().collect::<Vec<_>>(), [0..4, 4..4, 4..6]);

    let (x, w) = (union.node_data().get("x").unwrap(), union.edge_data().get("w").unwrap());
    assert_eq!(floats(&batch.readout_nodes(x, Reduction::Min).unwrap()), [0.0, 0.0, 1.0]);
    assert_eq!(floats(&batch.readout_edges(w, Reduction::Mean).unwrap()), [20.0, 0.0, 40.0]);
    assert_fails(batch.readout_nodes(&x.rows(0..5).unwrap(), Reduction::Sum), "each of 6 nodes");

    for (again, part) in batch.split(&union).unwrap().iter().zip(&parts) {
        assert_eq!((edges(again), node_values(again, "x")), (edges(part), node_values(part, "x")));
    }
    assert_fails(batch.split(&sample()), "there is no node 5");
    assert_fails(Graph::batch([&sample(), &Graph::new()]), "there is no node feature \"x\"");
}

#[test]
fn a_sample_keeps_to_its_fanouts_and_its_seed() {
    let graph = Random(1).graph_with_hub(200, 3000);
    let sample = graph.sample_neighbors(&[0, 9], &[4, 2], 7).unwrap();
    assert_eq!(sample.nodes[..2], [0, 9]);
    for ((u, v), &edge) in sample.graph.edges().zip(&sample.edges) {
        assert_eq!(
            (sample.nodes[u as usize], sample.nodes[v as usize]),
            edges(&graph)[edge as usize]
        );
    }
    let first_hop = *sample.graph.sources()[..8].iter().max().unwrap() as usize;
    let fanout = |node| [4, 2, 0][usize::from(node > 1) + usize::from(node > first_hop)];
    assert_eq!(
        sample.graph.in_degrees().unwrap(),
        (0..sample.nodes.len()).map(fanout).collect::<Vec<_>>()
    );

    assert_eq!(graph.sample_neighbors(&[0, 9], &[4, 2], 7).unwrap().edges, sample.edges);
    assert_ne!(graph.sample_neighbors(&[0, 9], &[4, 2], 8).unwrap().edges, sample.edges);
    assert_eq!(
        graph.sample_neighbors(&[9], &[usize::MAX], 7).unwrap().edges,
        graph.in_edges(9).unwrap()
    );
}

#[test]
fn sampling_favours_no_edge() {
    let star = Graph::from_edges(11, (1..11).map(|leaf| (leaf, 0))).unwrap();
    let mut counts = [0; 10];
    for seed in 0..3000 {
        star.sample_neighbors(&[0], &[3], seed)
            .unwrap()
            .edges
            .iter()
            .for_each(|&edge| counts[edge as usize] += 1);
    }
    // Each is drawn 900 times on average, with a standard deviation of 25.
    assert!(counts.iter().all(|count| (800..1000).contains(count)), "{counts:?}");
}
