//! Small graphs, seeded data, and short ways to say what a test expects.

use std::fmt::{Debug, Display};

use graphprop::{Graph, Reduction, Tensor};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub const REDUCTIONS: [Reduction; 4] =
    [Reduction::Sum, Reduction::Mean, Reduction::Max, Reduction::Min];

pub fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Small multigraphs, often with self loops, parallel edges and isolated nodes.
pub fn graphs() -> impl Strategy<Value = Graph> {
    (1..12u32).prop_flat_map(|nodes| {
        let edges = prop::collection::vec((0..nodes, 0..nodes), 0..25);
        edges.prop_map(move |edges| Graph::from_edges(nodes as usize, edges).unwrap())
    })
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1);
        ((self.0 >> 33) as usize % bound) as u32
    }

    /// Values from -1 to 1.
    pub fn tensor(&mut self, shape: &[usize]) -> Tensor {
        let values =
            (0..shape.iter().product()).map(|_: usize| self.below(2001) as f32 / 1000.0 - 1.0);
        Tensor::from_vec(shape, values.collect()).unwrap()
    }

    /// A graph in which node 0 takes a third of the edges.
    pub fn graph_with_hub(&mut self, nodes: usize, edges: usize) -> Graph {
        let edge = |id| (self.below(nodes), if id % 3 == 0 { 0 } else { self.below(nodes) });
        Graph::from_edges(nodes, (0..edges).map(edge)).unwrap()
    }
}

/// A graph with one value for each node, as the feature `x`.
pub fn graph_with_x(edges: &[(u32, u32)], x: &[f32]) -> Graph {
    let mut graph = Graph::from_edges(x.len(), edges.iter().copied()).unwrap();
    graph.node_data_mut().insert("x", Tensor::vector(x.to_vec())).unwrap();
    graph
}

pub fn edges(graph: &Graph) -> Vec<(u32, u32)> {
    graph.edges().collect()
}

pub fn floats(tensor: &Tensor) -> &[f32] {
    tensor.as_slice().unwrap()
}

pub fn node_values<'a>(graph: &'a Graph, name: &str) -> &'a [f32] {
    floats(graph.node_data().get(name).unwrap())
}

pub fn edge_values<'a>(graph: &'a Graph, name: &str) -> &'a [f32] {
    floats(graph.edge_data().get(name).unwrap())
}

#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f32]) {
    assert_eq!(actual.len(), expected.len());
    for (i, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        let is_close = (actual - expected).abs() <= 1e-5 + 1e-4 * expected.abs();
        assert!(is_close, "value {i} is {actual}, not {expected}");
    }
}

#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T, impl Display>, words: &str) {
    match result {
        Ok(value) => panic!("expected an error with {words:?}, got {value:?}"),
        Err(error) => assert!(error.to_string().contains(words), "{words:?} is not in: {error}"),
    }
}
