//! Relations, blocks and derived graphs, against scans of the edges.

use std::collections::BTreeSet;

use graphprop::{Graph, Message, Operand, Reducer, Reduction, Relation, Rule, Tensor};
use proptest::prelude::*;

use crate::support::{Random, assert_fails, config, edges, graphs};

#[test]
fn a_large_index_lists_each_nodes_edges_in_order() {
    for (sources, destinations) in [(50_000, 70_001), (3, 1), (1 << 16, 1 << 20)] {
        let mut random = Random(1);
        let edge =
            |id| (random.below(sources), if id % 3 == 0 { 0 } else { random.below(destinations) });
        let relation = Relation::from_edges(sources, destinations, (0..200_000).map(edge)).unwrap();
        for relation in [relation.reversed(), relation] {
            let mut expected =
                Vec::from_iter(relation.edges().zip(0..).map(|((u, v), edge)| (v, edge, u)));
            expected.sort_unstable();
            let found = (0..relation.destination_count() as u32).flat_map(|v| {
                let entries =
                    relation.in_edges(v).unwrap().iter().zip(relation.predecessors(v).unwrap());
                entries.map(move |(&edge, &u)| (v, edge, u))
            });
            assert!(found.eq(expected));
        }
    }
}

/// The rule that keeps the least of a node's value and its in-neighbours' plus their edges'.
fn relax() -> Rule<'static> {
    Rule::new(
        Message::add(Operand::src("d"), Operand::edge("w")),
        Reducer::combine("d", Reduction::Min, Reduction::Min),
    )
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn edges_are_found_and_merged(mut graph in graphs()) {
        let (pairs, nodes) = (edges(&graph), graph.node_count() as u32);
        graph.edge_data_mut().insert("id", Tensor::vector((0..pairs.len() as u32).collect())).unwrap();
        for pair in (0..nodes * nodes).map(|at| (at / nodes, at % nodes)) {
            let ids = Vec::from_iter((0..pairs.len() as u32).filter(|&id| pairs[id as usize] == pair));
            prop_assert_eq!(graph.has_edge(pair.0, pair.1).unwrap(), !ids.is_empty());
            prop_assert_eq!(graph.edge_ids(pair.0, pair.1).unwrap(), ids);
        }
        let mirrored = Vec::from_iter(pairs.iter().copied().chain(pairs.iter().map(|&(u, v)| (v, u))));
        for (derived, all) in [(graph.to_simple().unwrap(), &pairs), (graph.to_bidirected().unwrap(), &mirrored)] {
            let mut seen = BTreeSet::new();
            let firsts = all.iter().zip(0..).filter(|(pair, _)| seen.insert(**pair));
            let (kept, ids): (Vec<_>, Vec<u32>) = firsts.map(|(&pair, id)| (pair, id % pairs.len() as u32)).unzip();
            prop_assert_eq!(edges(&derived), kept);
            prop_assert_eq!(derived.edge_data().get("id").unwrap().as_slice::<u32>().unwrap(), ids);
        }
    }

    #[test]
    fn blocks_hold_the_graphs_edges_up_to_each_fanout(graph in graphs(), fanouts in [0..4usize, 0..4usize], seed: u64) {
        let (blocks, pairs) = (graph.sample_blocks(&[0], &fanouts, seed).unwrap(), edges(&graph));
        prop_assert_eq!((blocks[1].destinations(), blocks[0].destinations()), (&[0][..], &blocks[1].sources[..]));
        for (block, fanout) in blocks.iter().rev().zip(fanouts) {
            let ends = block.relation.edges().map(|(u, v)| (block.sources[u as usize], block.sources[v as usize]));
            prop_assert!(ends.eq(block.edges.iter().map(|&edge| pairs[edge as usize])));
            prop_assert_eq!(BTreeSet::from_iter(&block.edges).len(), block.edges.len());
            let degrees = block.destinations().iter().map(|&node| graph.in_edges(node).unwrap().len().min(fanout) as u32);
            prop_assert!(degrees.eq(block.relation.in_degrees().unwrap()));
        }
    }

    #[test]
    fn integers_settle_on_the_shortest_paths(mut graph in graphs(), seed: u64) {
        // Past 2^53, where a detour through floats would round.
        let (mut random, far) = (Random(seed), 1i64 << 60);
        let lengths = Vec::from_iter(graph.edges().map(|_| i64::from(random.below(9))));
        let mut expected = Vec::from_iter((0..graph.node_count()).map(|_| far + i64::from(random.below(30))));
        graph.edge_data_mut().insert("w", lengths.clone().into()).unwrap();
        graph.node_data_mut().insert("d", expected.clone().into()).unwrap();
        for _ in 0..expected.len() {
            for ((u, v), length) in graph.edges().zip(&lengths) {
                expected[v as usize] = expected[v as usize].min(expected[u as usize] + length);
            }
        }
        graph.propagate_until_stable(&relax(), 0.0, expected.len()).unwrap();
        prop_assert_eq!(graph.node_data().get("d").unwrap().as_slice::<i64>().unwrap(), expected);
    }
}

#[test]
fn the_old_value_combines_by_any_reduction() {
    let expected = [
        (Reduction::Sum, 13f32),
        (Reduction::Mean, 6.5),
        (Reduction::Max, 10.0),
        (Reduction::Min, 3.0),
    ];
    for (with_old, value) in expected {
        let mut graph = Graph::from_edges(3, [(0, 2), (1, 2)]).unwrap();
        graph.node_data_mut().insert("x", [1f32, 2.0, 10.0].into()).unwrap();
        graph
            .update_all(&Rule::new(
                Message::copy(Operand::src("x")),
                Reducer::combine("x", Reduction::Sum, with_old),
            ))
            .unwrap();
        assert_eq!(graph.node_data().get("x").unwrap(), &[1.0, 2.0, value].into());
    }
}

#[test]
fn a_negative_cycle_and_an_overflow_are_errors() {
    let mut graph = Graph::from_edges(2, [(0, 1), (1, 0)]).unwrap();
    graph.edge_data_mut().insert("w", [-1i8, -1].into()).unwrap();
    graph.node_data_mut().insert("d", [0i8, 0].into()).unwrap();
    assert_fails(
        graph.propagate_until_stable(&relax(), 0.0, 10),
        "2 nodes still change after 10 steps",
    );
    assert_fails(graph.propagate_until_stable(&relax(), 0.0, 1000), "overflows int8");
}

#[test]
fn adding_edges_one_by_one_keeps_features_and_leaves_clones_alone() {
    let mut graph = Graph::from_edges(2, [(0, 1)]).unwrap();
    graph.edge_data_mut().insert("w", [7u8].into()).unwrap();
    let (before, mut moves) = (graph.clone(), 0);
    let place = |graph: &Graph| graph.edge_data().get("w").unwrap().as_bytes().unwrap().as_ptr();
    for _ in 0..4096 {
        let old = place(&graph);
        graph.add_edge(1, 0).unwrap();
        moves += usize::from(place(&graph) != old);
    }
    assert!(moves < 30, "the feature was copied {moves} times");
    assert_eq!(
        graph.edge_data().get("w").unwrap().as_slice::<u8>().unwrap(),
        [&[7], &[0; 4096][..]].concat()
    );
    assert_eq!(
        (before.in_degrees().unwrap(), graph.in_degrees().unwrap()),
        (vec![0, 1], vec![4096, 1])
    );
}
