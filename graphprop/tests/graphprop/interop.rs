//! Conversions with other crates' types.

use graphprop::Graph;

use crate::support::edges;

#[cfg(feature = "petgraph")]
#[test]
fn petgraph_keeps_indices_and_undirected_edges_go_both_ways() {
    use petgraph::graph::{DiGraph, UnGraph};

    let graph = Graph::from_edges(4, [(2, 0), (0, 1), (2, 0)]).unwrap();
    let other = DiGraph::from(&graph);
    assert_eq!(other.edge_endpoints(1.into()), Some((0.into(), 1.into())));
    let back = Graph::try_from(&other).unwrap();
    assert_eq!((back.node_count(), edges(&back)), (4, edges(&graph)));

    let undirected = UnGraph::<(), ()>::from_edges([(0, 1), (1, 1), (1, 2)]);
    assert_eq!(
        edges(&Graph::try_from(&undirected).unwrap()),
        [(0, 1), (1, 1), (1, 2), (1, 0), (2, 1)]
    );
}

#[cfg(feature = "sprs")]
#[test]
fn sprs_entries_are_edges_from_row_to_column() {
    use crate::support::{assert_fails, edge_values};

    let matrix = sprs::CsMat::new_csc((3, 3), vec![0, 1, 2, 2], vec![2, 0], vec![5.0f32, 7.0]);
    let mut graph = Graph::from_sprs(matrix.view(), "w").unwrap();
    assert_eq!((edges(&graph), edge_values(&graph, "w")), (vec![(2, 0), (0, 1)], &[5.0, 7.0][..]));
    assert_eq!(graph.to_sprs::<f32>("w").unwrap(), matrix.to_csr());

    let parallel = graph.add_edge(0, 1).unwrap();
    graph.edge_data_mut().row_mut("w", parallel).unwrap()[0] = 1.0f32;
    assert_eq!(graph.to_sprs::<f32>("w").unwrap().get(0, 1), Some(&8.0));
    assert_fails(Graph::from_sprs(sprs::CsMat::<f32>::zero((2, 3)).view(), "w"), "2 by 3");
}
