//! How much a computation allocates, counted on the thread that runs it.
#![allow(unsafe_code, reason = "an allocator cannot be written without")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use graphprop::nn::{Architecture, Model};
use graphprop::{Frontiers, Graph, Message, Operand, Reducer, Reduction, Rule, Threads};

use crate::support::Random;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static COUNTING: Counting = Counting;

// SAFETY: every call is passed on to the system's allocator as it is.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, layout) }
    }
}

fn bytes_allocated_by(work: impl FnOnce()) -> usize {
    let before = ALLOCATED.get();
    work();
    ALLOCATED.get() - before
}

fn graph(nodes: usize, edges: usize, width: usize) -> Graph {
    let mut random = Random(1);
    let mut graph = random.graph_with_hub(nodes, edges);
    graph.node_data_mut().insert("x", random.tensor(&[nodes, width])).unwrap();
    graph.edge_data_mut().insert("w", random.tensor(&[edges])).unwrap();
    graph.set_threads(Threads::new(1));
    graph
}

fn weighted_sum() -> Rule<'static> {
    Rule::new(
        Message::mul(Operand::src("x"), Operand::edge("w")),
        Reducer::add_to("x", Reduction::Sum),
    )
}

#[test]
fn built_ins_allocate_nothing_for_each_edge_and_feature() {
    let (nodes, edges, width) = (100, 100_000, 256);
    let mut graph = graph(nodes, edges, width);
    let all_nodes: Vec<u32> = (0..nodes as u32).collect();
    let gap = Rule::new(Message::sub(Operand::src("x"), Operand::dst("x")), Reducer::max("gap"));
    for rule in [weighted_sum(), gap] {
        // The messages would take 1024 bytes for each edge; ids take 4 each.
        assert!(bytes_allocated_by(|| graph.update_all(&rule).unwrap()) < 16 * edges);
        assert!(bytes_allocated_by(|| graph.pull(&all_nodes, &rule).unwrap()) < 48 * edges);
    }
}

#[test]
fn ten_times_the_graph_takes_ten_times_the_memory() {
    let cost = |scale: usize| {
        bytes_allocated_by(|| {
            graph(500 * scale, 8000 * scale, 16).update_all(&weighted_sum()).unwrap()
        })
    };
    let ratio = cost(10) as f64 / cost(1) as f64;
    assert!((7.0..13.0).contains(&ratio), "{ratio}");
}

#[test]
fn local_work_costs_nothing_for_the_rest_of_the_graph() {
    let mut graph = graph(100_000, 200_000, 4);
    let weights = [("convs.0.lin.weight".to_owned(), Random(2).tensor(&[3, 4]))];
    let model = Model::from_state_dict(Architecture::Gcn, weights).unwrap();
    let mut work = || {
        graph.propagate(&Frontiers::of_nodes([[7], [8]]), &weighted_sum()).unwrap();
        graph.push(&[9], &weighted_sum()).unwrap();
        graph.sample_neighbors(&[0], &[3, 3], 1).unwrap();
        model.infer_nodes(&graph, graph.node_data().get("x").unwrap(), &[5, 6]).unwrap();
    };
    // The first round builds the indexes.
    work();
    assert!(bytes_allocated_by(work) < 20_000);
}
