//! One step of message passing, in each of its forms.

use graphprop::{
    DType, Error, Frontiers, Graph, Mailbox, Message, Operand, Reducer, Reduction, Rule, Tensor,
    Threads,
};
use proptest::prelude::*;

use crate::support::{
    Random, assert_close, assert_fails, config, edge_values, graph_with_x, graphs, node_values,
};

const REDUCTIONS: [Reduction; 4] =
    [Reduction::Sum, Reduction::Mean, Reduction::Max, Reduction::Min];
const WIDTH: usize = 3;

fn copy_x() -> Message<'static> {
    Message::copy(Operand::src("x"))
}

fn fan_in(x: [f32; 4]) -> Graph {
    graph_with_x(&[(0, 2), (1, 2), (2, 3)], &x)
}

/// `left - right` over two of source (0), destination (1) and edge (2): built in, and as a closure.
fn differences(places: [usize; 2]) -> [Message<'static>; 2] {
    let [left, right] = places
        .map(|place| [Operand::src("x"), Operand::dst("x"), Operand::edge("w")][place].clone());
    let by_hand = Message::from_fn(move |edge, message: &mut Vec<f32>| {
        let rows: [&[f32]; 3] = [edge.src("x")?, edge.dst("x")?, edge.data("w")?];
        message.extend(rows[places[0]].iter().zip(rows[places[1]]).map(|(a, b)| a - b));
        Ok(())
    });
    [Message::sub(left, right), by_hand]
}

/// `x` after `edges` have sent their differences and `targets` have stored the reduction.
fn naive_step(
    graph: &Graph,
    places: [usize; 2],
    how: Reduction,
    edges: &[u32],
    targets: &[u32],
) -> Vec<f32> {
    let (x, w) = (node_values(graph, "x"), edge_values(graph, "w"));
    let mut after = x.to_vec();
    for (&target, column) in
        targets.iter().flat_map(|target| (0..WIDTH).map(move |column| (target, column)))
    {
        let message = |edge: usize| {
            let at = |row: u32| x[row as usize * WIDTH + column];
            let values = [at(graph.sources()[edge]), at(target), w[edge * WIDTH + column]];
            values[places[0]] - values[places[1]]
        };
        let arriving = edges
            .iter()
            .map(|&edge| edge as usize)
            .filter(|&edge| graph.destinations()[edge] == target);
        let (count, messages) = (arriving.clone().count(), arriving.map(message));
        after[target as usize * WIDTH + column] = match how {
            Reduction::Max => messages.reduce(f32::max).unwrap_or(0.0),
            Reduction::Min => messages.reduce(f32::min).unwrap_or(0.0),
            Reduction::Mean => messages.sum::<f32>() / count.max(1) as f32,
            _ => messages.sum(),
        };
    }
    after
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn each_kind_of_step_reads_the_values_from_before_it(
        mut graph in graphs(), seed: u64, places in [0..3usize, 0..3usize], how in 0..4usize,
    ) {
        let (mut random, node_count, edge_count) = (Random(seed), graph.node_count(), graph.edge_count());
        graph.node_data_mut().insert("x", random.tensor(&[node_count, WIDTH]))?;
        graph.edge_data_mut().insert("w", random.tensor(&[edge_count, WIDTH]))?;
        let nodes: Vec<u32> = (0..4).map(|_| random.below(node_count)).collect();
        let edges: Vec<u32> = (0..edge_count.min(6)).map(|_| random.below(edge_count)).collect();

        let all = |count: usize| (0..count as u32).collect::<Vec<_>>();
        let touching = |ends: &[u32]| -> Vec<u32> {
            nodes.iter().flat_map(|node| all(edge_count).into_iter().filter(|&e| ends[e as usize] == *node)).collect()
        };
        let ends_of = |edges: &[u32]| edges.iter().map(|&e| graph.destinations()[e as usize]).collect::<Vec<_>>();
        let pushed = touching(graph.sources());
        for message in differences(places) {
            let rule = Rule::new(message, Reducer::store("x", REDUCTIONS[how]));
            let check = |step: &dyn Fn(&mut Graph) -> graphprop::Result<()>, edges: &[u32], targets: &[u32]| {
                let mut after = graph.clone();
                step(&mut after).unwrap();
                assert_close(node_values(&after, "x"), &naive_step(&graph, places, REDUCTIONS[how], edges, targets));
            };
            check(&|graph| graph.update_all(&rule), &all(edge_count), &all(node_count));
            check(&|graph| graph.pull(&nodes, &rule), &touching(graph.destinations()), &nodes);
            check(&|graph| graph.send_and_recv(&edges, &rule), &edges, &ends_of(&edges));
            check(&|graph| graph.push(&nodes, &rule), &pushed, &ends_of(&pushed));
        }
    }
}

#[test]
fn an_empty_mailbox_gives_zero_to_a_built_in_and_skips_a_closure() {
    let mut graph = fan_in([-1.0, -2.0, -4.0, -8.0]);
    graph.pull(&[0, 2], &Rule::new(copy_x(), Reducer::max("x"))).unwrap();
    assert_eq!(node_values(&graph, "x"), [0.0, -2.0, -1.0, -8.0]);

    let count = Reducer::from_fn(|_, mailbox: Mailbox<f32>, update| {
        update.set("x", [mailbox.len() as f32])
    });
    graph.update_all(&Rule::new(copy_x(), count)).unwrap();
    assert_eq!(node_values(&graph, "x"), [0.0, -2.0, 2.0, 1.0]);
}

#[test]
fn infinities_are_kept_and_nan_is_passed_over() {
    let mut graph = fan_in([f32::NAN, 5.0, f32::INFINITY, 0.0]);
    graph.update_all(&Rule::new(copy_x(), Reducer::min("least"))).unwrap();
    assert_eq!(node_values(&graph, "least"), [0.0, 0.0, 5.0, f32::INFINITY]);
}

#[test]
fn a_mailbox_is_in_edge_order_and_apply_runs_on_every_target() {
    let mut graph = fan_in([1.0, 2.0, 4.0, 8.0]);
    let digits = Reducer::from_fn(|_, mailbox: Mailbox<f32>, update| {
        update
            .set("digits", [mailbox.iter().fold(0.0, |number, digit| 10.0 * number + digit[0])])?;
        update.set("last_edge", mailbox.edges().map(|edge| edge.id()).next_back())
    });
    let rule = Rule::new(copy_x(), digits)
        .then_apply(|node, update| update.set("x", [node.data::<f32>("digits")?[0] + 0.5]));
    graph.send_and_recv(&[1, 0, 1], &rule).unwrap();
    graph.pull(&[0], &rule).unwrap();
    assert_eq!(node_values(&graph, "x"), [0.5, 2.0, 122.5, 8.0]);
    assert_eq!(graph.node_data().row::<u32>("last_edge", 2).unwrap(), [1]);
}

#[test]
fn a_closure_may_reshape_an_operand_between_frontiers() {
    let mut graph = graph_with_x(&[(0, 1), (1, 0)], &[1.0, 2.0]);
    let append = Reducer::from_fn(|node, mailbox: Mailbox<f32>, update| {
        update.set("x", node.data::<f32>("x")?.iter().chain(mailbox.iter().flatten()).copied())
    });
    graph.propagate(&Frontiers::of_nodes([[0, 1], [0, 1]]), &Rule::new(copy_x(), append)).unwrap();
    assert_eq!(node_values(&graph, "x"), [1.0, 2.0, 2.0, 1.0, 2.0, 1.0, 1.0, 2.0]);
}

#[test]
fn messages_broadcast_with_the_first_axis_set_aside() {
    let mut graph = Graph::from_edges(2, [(0, 1)]).unwrap();
    graph.node_data_mut().insert("x", Tensor::full(&[2, 2, 3], 1.0f64).unwrap()).unwrap();
    let mut weigh = |shape: &[usize]| {
        let weights = (1..=shape.iter().product::<usize>()).map(|value| value as f64);
        graph.edge_data_mut().insert("w", Tensor::from_vec(shape, weights.collect())?)?;
        graph.update_all(&Rule::new(
            Message::div(Operand::edge("w"), Operand::src("x")),
            Reducer::sum("h"),
        ))?;
        Ok::<_, Error>(graph.node_data().row::<f64>("h", 1)?.to_vec())
    };
    assert_eq!(weigh(&[1]).unwrap(), [1.0; 6]);
    assert_eq!(weigh(&[1, 3]).unwrap(), [1.0, 2.0, 3.0, 1.0, 2.0, 3.0]);
    assert_eq!(weigh(&[1, 2, 1]).unwrap(), [1.0, 1.0, 1.0, 2.0, 2.0, 2.0]);
    assert_fails(weigh(&[1, 2]), "e_div_u(\"w\", \"x\"): rows of shapes [2] and [2, 3] do not go");
}

#[test]
fn any_message_can_be_broadcast_further() {
    let one = Message::from_fn(|edge, message: &mut Vec<f32>| {
        message.push(edge.src("x")?[0]);
        Ok(())
    });
    for message in [copy_x(), one] {
        let mut graph = fan_in([1.0, 2.0, 4.0, 8.0]);
        graph.pull(&[2], &Rule::new(message.broadcast_to(&[2]), Reducer::sum("h"))).unwrap();
        assert_eq!(graph.node_data().row::<f32>("h", 2).unwrap(), [3.0, 3.0]);
    }
}

#[test]
fn edges_store_their_messages_by_id() {
    let mut graph = graph_with_x(&[(2, 1), (1, 0), (0, 1)], &[1.0, 2.0, 4.0]);
    let (u, v) = (Operand::src("x"), Operand::dst("x"));
    graph.apply_edges(&Message::dot(u.clone(), v.clone()), "w").unwrap();
    assert_eq!(edge_values(&graph, "w"), [8.0, 2.0, 2.0]);
    graph.apply_edges_at(&[2, 1], &Message::sub(u, v), "w").unwrap();
    assert_eq!(edge_values(&graph, "w"), [8.0, 1.0, -1.0]);

    graph.edge_softmax("w", "share").unwrap();
    let larger = 1.0 / (1.0 + (-9.0f32).exp());
    assert_close(edge_values(&graph, "share"), &[larger, 1.0, 1.0 - larger]);
}

#[test]
fn a_failed_closure_writes_nothing_of_its_step() {
    let mut graph = fan_in([1.0, 2.0, 4.0, 8.0]);
    let result = graph.apply_nodes_at(&[3, 0], |node, update| match node.id() {
        0 => update.set("x", [9.0f32]),
        _ => Err(Error::custom("too hot")),
    });
    assert_fails(result, "too hot");
    assert_fails(
        graph.apply_nodes(|node, update| update.set("x", 0..node.id())),
        "rows of shape [0]",
    );
    assert_eq!(node_values(&graph, "x"), [1.0, 2.0, 4.0, 8.0]);
}

#[test]
fn a_rule_that_does_not_suit_the_graph_is_refused() {
    let mut graph = fan_in([1.0; 4]);
    graph.node_data_mut().insert("label", Tensor::zeros(DType::I64, &[4]).unwrap()).unwrap();
    graph.node_data_mut().insert("flag", [true; 4].into()).unwrap();
    graph.edge_data_mut().insert("w", Tensor::zeros(DType::F64, &[3]).unwrap()).unwrap();
    let mut pull =
        |node, message, output| graph.pull(&[node], &Rule::new(message, Reducer::sum(output)));
    assert_fails(pull(4, copy_x(), "h"), "there is no node 4");
    assert_fails(pull(2, Message::copy(Operand::edge("x")), "h"), "there is no edge feature \"x\"");
    assert_fails(
        pull(2, Message::copy(Operand::src("flag")), "h"),
        "bool, but float32, float64 or",
    );
    assert_fails(
        pull(2, Message::mul(Operand::src("x"), Operand::edge("w")), "h"),
        "\"w\" is float64",
    );
    assert_fails(pull(2, copy_x(), "label"), "\"label\" is int64, but float32");
    assert!(!graph.node_data().contains("h"));
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    let mut random = Random(5);
    let mut graph = random.graph_with_hub(3000, 60_000);
    graph.node_data_mut().insert("x", random.tensor(&[3000, 2, 9])).unwrap();
    let attend = |threads| {
        let mut graph = graph.clone();
        graph.set_threads(Threads::new(threads));
        graph.apply_edges(&Message::dot(Operand::src("x"), Operand::dst("x")), "w").unwrap();
        graph.edge_softmax("w", "w").unwrap();
        let weighted = Message::mul(Operand::src("x"), Operand::edge("w"));
        graph.update_all(&Rule::new(weighted, Reducer::add_to("x", Reduction::Sum))).unwrap();
        node_values(&graph, "x").iter().map(|value| value.to_bits()).collect::<Vec<_>>()
    };
    let alone = attend(1);
    assert!(alone == attend(2) && alone == attend(5));
}
