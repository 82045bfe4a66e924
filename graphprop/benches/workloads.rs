//! The workloads that the command cannot time: attention, breadth-first search alone, building an
//! index, and a model's general layers beside its blockwise ones.
//!
//! `cargo bench -p graphprop -- [EDGES.npy FEATURES.npy [THREADS]]` prints one JSON line for each.
//! The features have 128 columns. Without files, the graph is a random one.

use std::hint::black_box;
use std::time::Instant;

use graphprop::grad::Tape;
use graphprop::ndtensor::npy;
use graphprop::nn::{Architecture, Config, Model, Sizes};
use graphprop::read::ReadOptions;
use graphprop::{DType, Direction, Graph, Message, Operand, Reducer, Rule, Tensor, Threads};

const HEAD_SHAPE: [usize; 2] = [8, 16];
const RUNS: usize = 15;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let (mut graph, features) = match &arguments[..] {
        [edges, features, ..] => {
            let features = npy::load(features)?;
            (ReadOptions::new().node_count(features.shape()[0]).load(edges)?.graph, features)
        }
        _ => random_input(170_000, 1_200_000)?,
    };
    if let Some(threads) = arguments.get(2) {
        graph.set_threads(Threads::new(threads.parse()?));
    }
    for architecture in
        [Architecture::Gcn, Architecture::Sage, Architecture::Gat, Architecture::Gin]
    {
        let (config, tape) =
            (Config::new(architecture), Tape::with_options(0, DType::F32, graph.threads())?);
        let network = config.network(Sizes::new(256, 40))?;
        report(&format!("{architecture:?}-general"), &mut graph, |graph| {
            network.infer(&tape, graph, &features).map(drop)
        })?;
        let model = Model::from_state_dict(config, tape.state_dict())?;
        report(&format!("{architecture:?}-blockwise"), &mut graph, |graph| {
            model.infer(graph, &features).map(drop)
        })?;
    }
    for edges in [1_300_000, 21_000_000] {
        let mut random = random_input(edges as usize / 8, edges)?.0;
        report(&format!("index-{edges}"), &mut random, |graph| {
            // Adding nodes drops the index.
            graph.add_nodes(1).and_then(|_| graph.in_edges(0)).map(drop)
        })?;
    }
    let by_head = features.into_shape(&[graph.node_count(), HEAD_SHAPE[0], HEAD_SHAPE[1]])?;
    graph.node_data_mut().insert("x", by_head)?;

    let score = Message::dot(Operand::src("x"), Operand::dst("x"));
    let attend = Rule::new(Message::mul(Operand::src("x"), Operand::edge("a")), Reducer::sum("h"));
    report("attention", &mut graph, |graph| {
        graph.apply_edges(&score, "a")?;
        graph.edge_softmax("a", "a")?;
        graph.update_all(&attend)
    })?;
    report("bfs", &mut graph, |graph| {
        black_box(graph.bfs_nodes(&[0], Direction::Forward)).map(drop)
    })
}

fn random_input(nodes: usize, edges: u64) -> Result<(Graph, Tensor)> {
    let node = |draw: u64| {
        ((draw.wrapping_mul(draw).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % nodes as u64) as u32
    };
    let graph =
        Graph::from_edges(nodes, (0..edges).map(|edge| (node(2 * edge), node(2 * edge + 1))))?;
    Ok((graph, Tensor::full(&[nodes, HEAD_SHAPE[0] * HEAD_SHAPE[1]], 0.25f32)?))
}

fn report(
    workload: &str,
    graph: &mut Graph,
    run: impl Fn(&mut Graph) -> graphprop::Result<()>,
) -> Result<()> {
    run(graph)?;
    let mut times = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        run(graph)?;
        times.push(start.elapsed());
    }
    times.sort();
    let (threads, median_ms) = (graph.threads().count(), times[RUNS / 2].as_secs_f64() * 1e3);
    println!(r#"{{"workload": "{workload}", "threads": {threads}, "median_ms": {median_ms:.2}}}"#);
    Ok(())
}
