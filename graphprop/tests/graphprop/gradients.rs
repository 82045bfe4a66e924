//! Every backward pass, against finite differences in `f64`.

use graphprop::grad::{
    Activation, Init, Tape, Term, Var, edge_softmax, sddmm, segment_reduce, spmm,
};
use graphprop::nn::{
    Aggregator, Appnp, Dialect, Embedding, Gat, Gcn, Gin, Hop, Jump, Layer, Linear, Network, Norm,
    Rgcn, Sage, TreeLstmLayer,
};
use graphprop::{DType, EDGE_TYPE, Graph, Reduction, Result, Tensor, Threads, WEIGHT};
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{REDUCTIONS, Random, assert_fails, config, graphs};

const STEP: f64 = 1e-6;

type Op<'a> = dyn Fn(&Var) -> Result<Var> + 'a;

fn tape(seed: u64) -> Tape {
    Tape::with_options(seed, DType::F64, &Threads::new(1)).unwrap()
}

fn input(tape: &Tape, name: &str, shape: &[usize]) -> Var {
    tape.parameter(name, shape, Init::Uniform(1.0)).unwrap()
}

/// Each run has a tape of the same seed, so that dropout drops the same values.
#[track_caller]
fn check(seed: u64, compute: impl Fn(&Tape) -> Result<Var>) {
    let loss = |weights: &[(String, Tensor)]| {
        let tape = tape(seed);
        tape.load(weights.iter().cloned());
        let result = compute(&tape).unwrap();
        let mixture = tape.constant(Random(seed).tensor(result.shape())).unwrap();
        (result.mul(&mixture).unwrap().sum().unwrap(), tape)
    };
    // Biases start as zeros, which would leave a ReLU on its kink.
    let (mut weights, mut random) = (loss(&[]).1.state_dict(), Random(!seed));
    weights.retain(|(name, _)| !name.contains("running") && !name.contains("tracked"));
    for (_, weight) in &mut weights {
        let values = weight.as_mut_slice::<f64>().unwrap();
        values.iter_mut().for_each(|value| *value += f64::from(random.below(1 << 30)) / 4e9);
    }
    let gradients = loss(&weights).0.backward().unwrap();
    for index in 0..weights.len() {
        for at in 0..weights[index].1.len() {
            let moved = |by: f64| {
                let mut weights = weights.clone();
                weights[index].1.as_mut_slice::<f64>().unwrap()[at] += by;
                loss(&weights).0.item().unwrap()
            };
            let (name, expected) = (&weights[index].0, (moved(STEP) - moved(-STEP)) / (2.0 * STEP));
            let found = gradients.get(name).map_or(0.0, |all| all.as_slice::<f64>().unwrap()[at]);
            assert!(
                (found - expected).abs() <= 1e-6 * (1.0 + expected.abs()),
                "{name}[{at}] is {found}, not {expected}"
            );
        }
    }
}

fn placed(var: &Var, place: usize) -> Term<'_> {
    [var.src(), var.dst(), var.edge()][place]
}

fn row_shapes() -> impl Strategy<Value = [Vec<usize>; 2]> {
    let pairs: [[&[usize]; 2]; 7] = [
        [&[], &[]],
        [&[3], &[3]],
        [&[3], &[]],
        [&[1], &[3]],
        [&[2, 3], &[2, 1]],
        [&[2, 1], &[1, 3]],
        [&[3], &[2, 3]],
    ];
    select(pairs.map(|pair| pair.map(<[usize]>::to_vec)).to_vec())
}

fn layers() -> Vec<Box<dyn Layer>> {
    let mut layers: Vec<Box<dyn Layer>> = vec![Box::new(Linear::new(2))];
    for how in REDUCTIONS {
        layers.push(Box::new(Gin::new(&[3, 2], Some(Norm::Node)).aggregation(how).train_eps(true)));
    }
    layers.extend([Norm::Layer, Norm::Node, Norm::Graph].map(|norm| Box::new(norm) as _));
    for dialect in [Dialect::Pyg, Dialect::Dgl] {
        let aggregators = REDUCTIONS.map(Aggregator::Reduce).into_iter();
        for aggregator in
            aggregators.chain([Aggregator::Pool(Reduction::Max), Aggregator::Gcn, Aggregator::Lstm])
        {
            layers.extend([2, 4].map(|width| {
                Box::new(Sage::new(width).aggregator(aggregator).dialect(dialect)) as _
            }));
        }
        for (v2, concat) in [(false, false), (false, true), (true, false), (true, true)] {
            layers.push(Box::new(
                Gat::new(2, 2).v2(v2).concat(concat).residual(true).dropout(0.3).dialect(dialect),
            ));
        }
        let rgcn = Rgcn::new(3, 3).dialect(dialect);
        layers.extend([rgcn, rgcn.bases(2), rgcn.blocks(3)].map(|layer| Box::new(layer) as _));
        layers.extend([2, 4].map(|width| Box::new(Gcn::new(width).dialect(dialect)) as _));
        layers.push(Box::new(Appnp::new(3, 0.2).dialect(dialect)));
    }
    layers
}

proptest! {
    #![proptest_config(config(600))]

    #[test]
    fn spmm_and_sddmm(
        graph in graphs(), places in [0..3usize, 0..3usize], operation in 0..6, shapes in row_shapes(),
        reduction in prop::option::weighted(0.8, select(REDUCTIONS.to_vec())), seed: u64,
    ) {
        let mut shapes = shapes;
        if operation == 5 {
            shapes.iter_mut().for_each(|shape| shape.push(2));
        }
        check(seed, |tape| {
            let [left, right] = [0, 1].map(|side| {
                let rows = if places[side] == 2 { graph.edge_count() } else { graph.node_count() };
                input(tape, ["left", "right"][side], &[&[rows], &shapes[side][..]].concat())
            });
            let right = right.add(&tape.constant(2.0)?)?;
            let (a, b) = (placed(&left, places[0]), placed(&right, places[1]));
            let term = [a, a + b, a - b, a * b, a / b, a.dot(b)][operation as usize];
            reduction.map_or_else(|| sddmm(graph.relation(), term), |how| spmm(graph.relation(), term, how))
        });
    }
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn softmax_and_segments(graph in graphs(), how in select(REDUCTIONS.to_vec()), seed: u64) {
        let scores = |tape: &Tape| input(tape, "scores", &[graph.edge_count(), 2]);
        check(seed, |tape| edge_softmax(graph.relation(), &scores(tape)));
        check(seed, |tape| segment_reduce(&scores(tape), graph.sources(), graph.node_count(), how));
    }

    #[test]
    fn arithmetic_broadcasts(shapes in row_shapes(), seed: u64) {
        for operation in [Var::add, Var::sub, Var::mul, Var::div] {
            check(seed, |tape| operation(&input(tape, "a", &shapes[0]), &input(tape, "b", &shapes[1]).add(&tape.constant(2.0)?)?));
        }
    }

    #[test]
    fn a_tree_lstm_trains_through_its_frontiers(graph in graphs(), dialect in select(vec![Dialect::Pyg, Dialect::Dgl]), seed: u64) {
        let acyclic = Graph::from_edges(graph.node_count(), graph.edges().filter(|(u, v)| u > v)).unwrap();
        let (layer, hop) = (TreeLstmLayer::new(2).dialect(dialect), Hop::whole(&acyclic));
        check(seed, |tape| layer.forward(tape, &hop, &input(tape, "x", &[graph.node_count(), 1])));
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn each_layer_on_a_graph_and_on_a_block(mut graph in graphs(), seed: u64) {
        let types = Vec::from_iter((0..graph.edge_count() as u32).map(|edge| edge % 3));
        graph.edge_data_mut().insert(EDGE_TYPE, types.into()).unwrap();
        let block = &graph.sample_blocks(&[0], &[2, 2], seed).unwrap()[0];
        for layer in layers() {
            let sampled = layer.is_local().then(|| Hop::sampled(&graph, block).unwrap());
            for hop in [Hop::whole(&graph)].into_iter().chain(sampled) {
                check(seed, |tape| layer.forward(tape, &hop, &input(tape, "x", &[hop.relation().source_count(), 3])));
            }
        }
    }

    #[test]
    fn whole_networks(mut graph in graphs(), seed: u64) {
        graph.add_nodes(1).unwrap();
        let (nodes, weights) = (graph.node_count(), Vec::from_iter((0..graph.edge_count()).map(|edge| 0.5 + edge as f32)));
        graph.edge_data_mut().insert(WEIGHT, weights.into()).unwrap();
        let stack = Network::new().layer("nodes", Embedding::new(nodes, 2)).layer("conv", Gcn::new(2));
        for jump in [Jump::Last, Jump::Cat, Jump::Max, Jump::Lstm] {
            let network = stack.clone().activation(Activation::Tanh).norm(Norm::Batch).residual(true).dropout(0.2).head(jump, 2);
            check(seed, |tape| network.forward(tape, &[Hop::whole(&graph)], &tape.constant(Tensor::zeros(DType::F32, &[nodes, 0])?)?));
        }
    }

    #[test]
    fn dense_ops_and_losses(seed: u64) {
        use Activation::*;
        for activation in [Relu, LeakyRelu, Elu, Gelu, Silu, Tanh, Sigmoid, Identity] {
            check(seed, |tape| input(tape, "x", &[3, 4]).activate(activation));
        }
        let targets = Random(seed).tensor(&[3, 4]);
        let ops: [&Op<'_>; 15] = [
            &|x| x.linear(&input(x.tape(), "w", &[2, 4]), Some(&input(x.tape(), "b", &[2]))),
            &|x| x.matmul(&input(x.tape(), "w", &[4, 2])),
            &|x| x.linear(x, None),
            &|x| x.mul(x)?.add(&x.tape().constant(1.0)?)?.pow(-0.7),
            &|x| x.dropout(0.5)?.scale(3.0),
            &|x| x.leaky_relu(0.3)?.mean(),
            &|x| x.sum_axis(0)?.mul(&x.mean_axis(1)?),
            &|x| x.reshape(&[2, 3, 2])?.slice_axis(1, 1..3),
            &|x| Var::concat(&[x.relu()?, x.slice_axis(1, 0..1)?, x.clone()], 1),
            &|x| x.rows(&[2, 0, 2]),
            &|x| x.clone().with_rows(&[0, 2], &x.rows(&[1, 0])?.scale(2.0)?),
            &|x| x.cross_entropy(&[3, 0, 1]),
            &|x| x.binary_cross_entropy(&targets),
            &|x| x.mean_squared_error(&targets),
            &|x| x.scale(50.0)?.cross_entropy(&[0, 0, 0]),
        ];
        ops.iter().for_each(|op| check(seed, |tape| op(&input(tape, "x", &[3, 4]))));
    }
}

#[test]
fn losses_have_their_formulas_values() {
    let x = tape(0).constant([[0.0, 2f64.ln()], [1000.0, 0.0]]).unwrap();
    let targets = Tensor::from([[1.0, 0.0], [1.0, 0.5]]);
    let losses = [
        x.cross_entropy(&[0, 1]),
        x.binary_cross_entropy(&targets),
        x.mean_squared_error(&targets),
    ];
    let expected = [
        (3f64.ln() + 1000.0) / 2.0,
        12f64.ln() / 4.0,
        (1.25 + 2f64.ln().powi(2) + 999.0 * 999.0) / 4.0,
    ];
    for (loss, expected) in losses.into_iter().zip(expected) {
        assert!((loss.unwrap().item().unwrap() - expected).abs() < 1e-9);
    }
}

#[test]
fn dropout_keeps_the_mean_and_rests_in_evaluation() {
    let tape = tape(1);
    let ones = tape.constant(Tensor::full(&[100_000], 1.0).unwrap()).unwrap();
    let [first, second] = [(); 2].map(|()| ones.dropout(0.75).unwrap());
    assert!((first.mean().unwrap().item().unwrap() - 1.0).abs() < 0.03);
    assert!(first.tensor().as_slice::<f64>().unwrap().iter().all(|&x| x == 0.0 || x == 4.0));
    assert_ne!(first.tensor(), second.tensor());
    assert_eq!(tape.evaluating(|| ones.dropout(0.75)).unwrap().tensor(), ones.tensor());
}

#[test]
fn misuse_is_an_error() {
    let (tape, graph) = (tape(0), Graph::from_edges(2, [(0, 1)]).unwrap());
    let x = input(&tape, "x", &[3, 2]);
    assert_fails(x.matmul(&x), "[3, 2] with [3, 2]");
    assert_fails(x.add(&input(&tape, "y", &[3])), "[3, 2] with [3]");
    assert_fails(x.add(&input(&self::tape(0), "x", &[3, 2])), "another tape");
    assert_fails(spmm(graph.relation(), x.src(), Reduction::Sum), "one row for each of 2 nodes");
    assert_fails(sddmm(graph.relation(), x.src() + x.dst() * x.src()), "at most two rows");
    assert_fails(x.cross_entropy(&[0, 1, 2]), "label 2 is not among 2");
    assert_fails(x.detach().sum().unwrap().backward(), "not computed from a parameter");
    x.sum().unwrap().backward().unwrap();
    assert_fails(x.sum(), "before the last `backward`");
    assert_fails(tape.parameter("x", &[2], Init::Glorot), "has shape [3, 2], but [2] is needed");
}
