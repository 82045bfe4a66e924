//! Sweeps along each traversal with `x[v] += sum of x[u]`, written as closures and as built-ins.
//! The expected values are DGL's.

use graphprop::{
    DfsOptions, Direction, Frontiers, Graph, Mailbox, Message, Operand, Reducer, Reduction, Rule,
    Tensor,
};

use crate::support::node_values;

fn send_x() -> Message<'static> {
    Message::from_fn(|edge, message: &mut Vec<f32>| {
        message.extend(edge.src::<f32>("x")?);
        Ok(())
    })
}

fn add_mailbox_to_x() -> Reducer<'static> {
    Reducer::from_fn(|node, mailbox: Mailbox<f32>, update| {
        let received = |column: usize| mailbox.iter().map(|message| message[column]).sum::<f32>();
        let own = node.data::<f32>("x")?.iter().enumerate();
        update.set("x", own.map(|(column, x)| x + received(column)))
    })
}

/// Five nodes in a row with edges both ways, all with `x = [1, 1]`.
fn path() -> Graph {
    let mut path =
        Graph::from_edges(5, (0..4).flat_map(|node| [(node, node + 1), (node + 1, node)])).unwrap();
    path.node_data_mut().insert("x", Tensor::full(&[5, 2], 1.0f32).unwrap()).unwrap();
    path
}

#[track_caller]
fn check(graph: &Graph, frontiers: &Frontiers, expected: [f32; 5]) {
    for message in [send_x(), Message::copy(Operand::src("x"))] {
        for reducer in [add_mailbox_to_x(), Reducer::add_to("x", Reduction::Sum)] {
            let (mut graph, rule) = (graph.clone(), Rule::new(message.clone(), reducer));
            graph.propagate(frontiers, &rule).unwrap();
            assert_eq!(graph.node_data().get("x").unwrap().shape(), [5, 2]);
            assert_eq!(
                node_values(&graph, "x"),
                expected.map(|x| [x; 2]).as_flattened(),
                "{rule:?}"
            );
        }
    }
}

#[track_caller]
fn check_depth_first(options: DfsOptions, expected: [f32; 5]) {
    check(&path(), &path().dfs_edges(&[0], options).unwrap(), expected);
}

#[test]
fn breadth_first_pulls_from_unvisited_nodes_too() {
    check(&path(), &path().bfs_nodes(&[0], Direction::Forward).unwrap(), [2.0, 4.0, 6.0, 8.0, 9.0]);
}

#[test]
fn depth_first_gives_running_totals() {
    check_depth_first(DfsOptions::new(), [1.0, 2.0, 3.0, 4.0, 5.0]);
}

#[test]
fn reverse_edges_send_from_parent_to_child_again() {
    check_depth_first(DfsOptions::new().reverse_edges(true), [1.0, 3.0, 5.0, 7.0, 9.0]);
}

#[test]
fn nontree_edges_send_back_to_the_parent() {
    check_depth_first(DfsOptions::new().nontree_edges(true), [3.0, 5.0, 7.0, 9.0, 5.0]);
}

#[test]
fn topological_order_sums_the_leaves_into_the_root() {
    let mut tree = Graph::new();
    tree.add_nodes(5).unwrap();
    for (child, parent) in [(1, 0), (2, 0), (3, 2), (4, 2)] {
        tree.add_edge(child, parent).unwrap();
    }
    let mut features = tree.node_data_mut();
    features.insert("x", Tensor::full(&[5, 2], 0.0f32).unwrap()).unwrap();
    features.set_rows("x", &[1, 3, 4], &Tensor::full(&[3, 2], 1.0f32).unwrap()).unwrap();
    check(&tree, &tree.topological_nodes(Direction::Forward).unwrap(), [3.0, 1.0, 2.0, 1.0, 1.0]);
}
