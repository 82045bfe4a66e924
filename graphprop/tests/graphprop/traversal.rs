//! Traversals, against their definitions written the slow way.

use graphprop::{DfsLabel, DfsOptions, Direction, Error, Frontiers, Graph};
use proptest::prelude::*;

use crate::support::{Random, assert_fails, config, edges, graphs};

const DIRECTIONS: [Direction; 2] = [Direction::Forward, Direction::Reverse];

/// The (edge, far end) pairs by which a walk leaves `node`.
fn exits(graph: &Graph, node: u32, direction: Direction) -> Vec<(u32, u32)> {
    let oriented =
        graph.edges().map(|(u, v)| if direction == Direction::Forward { (u, v) } else { (v, u) });
    (0..)
        .zip(oriented)
        .filter(|(_, (near, _))| *near == node)
        .map(|(edge, (_, far))| (edge, far))
        .collect()
}

fn naive_bfs(graph: &Graph, sources: &[u32], direction: Direction) -> [Frontiers; 2] {
    let (mut seen, mut level) = (sources.to_vec(), sources.to_vec());
    let (mut nodes, mut edges) = (Vec::new(), Vec::new());
    while !level.is_empty() {
        nodes.push(level.clone());
        let mut found = Vec::new();
        for (edge, next) in
            std::mem::take(&mut level).into_iter().flat_map(|node| exits(graph, node, direction))
        {
            if !seen.contains(&next) {
                seen.push(next);
                level.push(next);
                found.push(edge);
            }
        }
        edges.extend((!found.is_empty()).then_some(found));
    }
    [Frontiers::of_nodes(nodes), Frontiers::of_edges(edges)]
}

fn naive_dfs(
    graph: &Graph,
    node: u32,
    direction: Direction,
    seen: &mut Vec<u32>,
) -> Vec<(u32, DfsLabel)> {
    seen.push(node);
    let mut steps = Vec::new();
    for (edge, next) in exits(graph, node, direction) {
        if seen.contains(&next) {
            steps.push((edge, DfsLabel::NonTree));
        } else {
            steps.push((edge, DfsLabel::Tree));
            steps.extend(naive_dfs(graph, next, direction, seen));
            steps.push((edge, DfsLabel::Reverse));
        }
    }
    steps
}

fn graphs_and_sources() -> impl Strategy<Value = (Graph, Vec<u32>)> {
    graphs().prop_flat_map(|graph| {
        let sources = prop::collection::vec(0..graph.node_count() as u32, 0..4);
        (Just(graph), sources)
    })
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn breadth_first((graph, sources) in graphs_and_sources()) {
        for direction in DIRECTIONS {
            let found = [graph.bfs_nodes(&sources, direction)?, graph.bfs_edges(&sources, direction)?];
            prop_assert_eq!(found, naive_bfs(&graph, &sources, direction));
        }
    }

    #[test]
    fn depth_first((graph, sources) in graphs_and_sources(), way in 0..2usize, reverse: bool, nontree: bool) {
        let mut expected: Vec<Vec<(u32, DfsLabel)>> = Vec::new();
        for &source in &sources {
            let mut steps = naive_dfs(&graph, source, DIRECTIONS[way], &mut Vec::new());
            steps.retain(|&(_, label)| [true, reverse, nontree][label as usize]);
            expected.resize(expected.len().max(steps.len()), Vec::new());
            expected.iter_mut().zip(steps).for_each(|(frontier, step)| frontier.push(step));
        }
        let options = DfsOptions::new().direction(DIRECTIONS[way]).reverse_edges(reverse).nontree_edges(nontree);
        let found = graph.dfs_edges(&sources, options)?;
        let pairs = found.iter().zip(found.labels().unwrap());
        let pairs = pairs.map(|(edges, labels)| edges.iter().copied().zip(labels.iter().copied()).collect());
        prop_assert_eq!(pairs.collect::<Vec<Vec<_>>>(), expected);
    }

    #[test]
    fn a_node_follows_its_last_predecessor(graph in graphs(), way in 0..2usize) {
        let acyclic = Graph::from_edges(graph.node_count(), graph.edges().filter(|(u, v)| u < v))?;
        let order = acyclic.topological_nodes(DIRECTIONS[way])?;
        prop_assert_eq!(order.ids().len(), acyclic.node_count());
        let level = |node: u32| order.iter().position(|frontier| frontier.contains(&node)).unwrap();
        for node in 0..acyclic.node_count() as u32 {
            let before = exits(&acyclic, node, DIRECTIONS[1 - way]);
            prop_assert_eq!(level(node), before.iter().map(|&(_, other)| level(other) + 1).max().unwrap_or(0));
        }
    }

    #[test]
    fn the_cycle_of_an_error_is_in_the_graph(mut graph in graphs(), way in 0..2usize) {
        let last = graph.node_count() as u32 - 1;
        graph.add_edges([(0, last / 2), (last / 2, last), (last, 0)])?;
        let Err(Error::Cycle { nodes }) = graph.topological_nodes(DIRECTIONS[way]) else { panic!("no cycle") };
        prop_assert!(!nodes.is_empty());
        for (i, &node) in nodes.iter().enumerate() {
            prop_assert!(edges(&graph).contains(&(node, nodes[(i + 1) % nodes.len()])));
        }
    }
}

#[test]
fn a_long_chain_needs_no_stack() {
    let mut chain = Graph::from_edges(300_000, (1..300_000).map(|node| (node - 1, node))).unwrap();
    assert_eq!(
        chain.dfs_edges(&[0], DfsOptions::new().reverse_edges(true)).unwrap().len(),
        599_998
    );
    assert_eq!(chain.topological_nodes(Direction::Forward).unwrap().len(), 300_000);
    chain.add_edge(299_999, 0).unwrap();
    assert_fails(chain.topological_nodes(Direction::Forward), "10 -> 11 -> (299988 more) -> 0");
}

#[test]
fn a_source_must_exist() {
    let graph = Graph::from_edges(2, [(0, 1)]).unwrap();
    assert_fails(graph.bfs_nodes(&[2], Direction::Forward), "there is no node 2");
    assert_fails(graph.bfs_edges(&[2], Direction::Forward), "there is no node 2");
    assert_fails(graph.dfs_edges(&[0, 2], DfsOptions::new()), "there is no node 2");
}

#[test]
fn breadth_first_with_levels_of_hundreds() {
    let graph = Random(1).graph_with_hub(600, 3000);
    for way in DIRECTIONS {
        let found = [graph.bfs_nodes(&[0], way).unwrap(), graph.bfs_edges(&[0], way).unwrap()];
        assert!(found[0].iter().any(|level| level.len() > 150));
        assert_eq!(found, naive_bfs(&graph, &[0], way));
    }
}
