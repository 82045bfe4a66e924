//! Edge weights, activations and aggregations, against the layers' formulas written out.

use graphprop::nn::{Activation, Architecture, Config, Model};
use graphprop::{Graph, Reduction, Tensor, WEIGHT};
use proptest::prelude::*;

use crate::support::{Random, assert_close, assert_fails, config, floats, graphs};

type Rows = Vec<Vec<f32>>;

fn rows(tensor: &Tensor) -> Rows {
    floats(tensor).chunks(tensor.shape()[1]).map(<[f32]>::to_vec).collect()
}

fn linear(x: &Rows, weight: &Tensor) -> Rows {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    x.iter().map(|row| rows(weight).iter().map(|w| dot(row, w)).collect()).collect()
}

fn plus(a: &Rows, b: &Rows) -> Rows {
    a.iter().zip(b).map(|(a, b)| a.iter().zip(b).map(|(a, b)| a + b).collect()).collect()
}

fn aggregate(graph: &Graph, x: &Rows, reduction: Reduction) -> Rows {
    let value = |node, column: usize| {
        let sent = graph.edges().filter(|&(_, v)| v == node).map(|(u, _)| x[u as usize][column]);
        let sent: Vec<f32> = sent.collect();
        let joined = sent.iter().copied().reduce(match reduction {
            Reduction::Max => f32::max,
            Reduction::Min => f32::min,
            _ => |a, b| a + b,
        });
        let divisor = if reduction == Reduction::Mean { sent.len() as f32 } else { 1.0 };
        joined.map_or(0.0, |joined| joined / divisor)
    };
    (0..x.len() as u32).map(|node| (0..x[0].len()).map(|at| value(node, at)).collect()).collect()
}

fn activate(x: &Rows, activation: Activation) -> Rows {
    let one = |&x: &f32| match activation {
        Activation::Relu => x.max(0.0),
        Activation::LeakyRelu => x.max(0.01 * x),
        Activation::Elu if x < 0.0 => x.exp() - 1.0,
        Activation::Silu => x / (1.0 + (-x).exp()),
        Activation::Tanh => x.tanh(),
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Gelu => {
            // The normal distribution function, by the midpoint rule.
            let step = f64::from(x) / 2000.0;
            let area: f64 =
                (0..2000).map(|i| (-((i as f64 + 0.5) * step).powi(2) / 2.0).exp()).sum();
            x * (0.5 + area * step / std::f64::consts::TAU.sqrt()) as f32
        }
        _ => x,
    };
    x.iter().map(|row| row.iter().map(one).collect()).collect()
}

fn gcn(graph: &Graph, weights: &[f32], x: &Rows) -> Rows {
    let mut matrix = vec![vec![0.0; x.len()]; x.len()];
    (0..x.len()).for_each(|node| matrix[node][node] = 1.0);
    for ((u, v), weight) in graph.edges().zip(weights) {
        let entry = &mut matrix[v as usize][u as usize];
        *entry = if u == v { *weight } else { *entry + weight };
    }
    let degree = |node: usize| matrix[node].iter().sum::<f32>();
    let value = |v: usize, at: usize| {
        (0..x.len()).map(|u| matrix[v][u] * x[u][at] / (degree(u) * degree(v)).sqrt()).sum()
    };
    (0..x.len()).map(|v| (0..x[0].len()).map(|at| value(v, at)).collect()).collect()
}

fn model(config: impl Into<Config>, weights: &[(&str, &Tensor)]) -> Model {
    let named = weights.iter().map(|&(name, tensor)| (format!("convs.{name}"), tensor.clone()));
    Model::from_state_dict(config, named).unwrap()
}

#[track_caller]
fn check(model: &Model, graph: &Graph, x: &Tensor, expected: &Rows) {
    assert_close(floats(&model.infer(graph, x).unwrap()), &expected.concat());
    let sampled = model.infer_sampled(graph, x, &[0], &vec![99; model.layer_count()], 0);
    assert_close(floats(&sampled.unwrap()), &expected[0]);
}

fn options() -> impl Strategy<Value = (Activation, Reduction)> {
    use Activation::*;
    (
        prop::sample::select(vec![Relu, LeakyRelu, Elu, Gelu, Silu, Tanh, Sigmoid, Identity]),
        prop::sample::select(vec![Reduction::Sum, Reduction::Mean, Reduction::Max, Reduction::Min]),
    )
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn a_gcn_weighs_its_edges(mut graph in graphs(), hidden in 1..6usize, seed: u64) {
        let mut random = Random(seed);
        let weights: Vec<f32> = graph.edges().map(|_| (1 + random.below(12)) as f32 / 4.0).collect();
        graph.edge_data_mut().insert(WEIGHT, Tensor::vector(weights.clone())).unwrap();
        let [x, a, b] = [[graph.node_count(), 3], [hidden, 3], [2, hidden]].map(|s| random.tensor(&s));

        let first = activate(&gcn(&graph, &weights, &linear(&rows(&x), &a)), Activation::Relu);
        let model = model(Architecture::Gcn, &[("0.lin.weight", &a), ("1.lin.weight", &b)]);
        check(&model, &graph, &x, &gcn(&graph, &weights, &linear(&first, &b)));
    }

    #[test]
    fn sage_and_gin_take_any_options(
        graph in graphs(), (activation, how) in options(), hidden in 1..6usize, seed: u64,
    ) {
        let mut random = Random(seed);
        let [x, a, b, c, d] = [[graph.node_count(), 3], [hidden, 3], [hidden, 3], [2, hidden], [2, hidden]]
            .map(|shape| random.tensor(&shape));
        let config = |architecture| Config::new(architecture).activation(activation).aggregation(how);

        let sage = |x: &Rows, l, r| plus(&linear(&aggregate(&graph, x, how), l), &linear(x, r));
        let expected = sage(&activate(&sage(&rows(&x), &a, &b), activation), &c, &d);
        let weights =
            [("0.lin_l.weight", &a), ("0.lin_r.weight", &b), ("1.lin_l.weight", &c), ("1.lin_r.weight", &d)];
        check(&model(config(Architecture::Sage), &weights), &graph, &x, &expected);

        let joined = plus(&aggregate(&graph, &rows(&x), how), &rows(&x));
        let expected = linear(&activate(&linear(&joined, &a), activation), &c);
        let eps = Tensor::vector(vec![0.0f32]);
        let weights = [("0.eps", &eps), ("0.nn.lins.0.weight", &a), ("0.nn.lins.1.weight", &c)];
        check(&model(config(Architecture::Gin), &weights), &graph, &x, &expected);
    }
}

#[test]
fn a_gcns_sampled_edges_stand_for_the_dropped_ones() {
    let star = Graph::from_edges(9, (1..9).map(|leaf| (leaf, 0))).unwrap();
    let [x, one] = [[9, 1], [1, 1]].map(|shape| Tensor::full(&shape, 1.0f32).unwrap());
    let sampled =
        model(Architecture::Gcn, &[("0.lin.weight", &one)]).infer_sampled(&star, &x, &[0], &[2], 0);
    assert_close(floats(&sampled.unwrap()), &[8.0 / 3.0 + 1.0 / 9.0]);
}

#[test]
fn the_max_of_a_network_keeps_nan() {
    let graph = Graph::from_edges(3, [(1, 0), (2, 0)]).unwrap();
    let x = Tensor::from_vec(&[3, 1], vec![1.0, f32::NAN, 3.0]).unwrap();
    let w = Tensor::full(&[1, 1], 1.0f32).unwrap();
    let config = Config::new(Architecture::Sage).aggregation(Reduction::Max);
    let y = model(config, &[("0.lin_l.weight", &w), ("0.lin_r.weight", &w)]).infer(&graph, &x);
    assert_eq!(format!("{:?}", floats(&y.unwrap())), "[NaN, NaN, 3.0]");
}

#[test]
fn what_a_network_cannot_use_is_refused() {
    let mut graph = Graph::from_edges(2, [(0, 1)]).unwrap();
    graph.edge_data_mut().insert(WEIGHT, Tensor::vector(vec![-3.0f32])).unwrap();
    let [x, w] = [[2, 1], [1, 1]].map(|shape| Random(1).tensor(&shape));
    let sage = model(Architecture::Sage, &[("0.lin_l.weight", &w), ("0.lin_r.weight", &w)]);
    assert_fails(sage.infer(&graph, &x), "edge weights, which a GraphSAGE does not take");
    let gcn = model(Architecture::Gcn, &[("0.lin.weight", &w)]);
    assert_fails(gcn.infer(&graph, &x), "into node 1 add up to -2");
    let with_max = Config::new(Architecture::Gcn).aggregation(Reduction::Max);
    assert_fails(Model::from_state_dict(with_max, []), "the max is not supported");
}
