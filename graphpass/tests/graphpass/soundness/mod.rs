//! Every pass keeps a random graph's values, deadness and side effects, for every predicate value.
//!
//! `PROPTEST_CASES` sets the number of graphs, and `PROPTEST_RNG_SEED` picks other ones.

mod generator;
mod interpreter;

use graphpass::passes::*;
use graphpass::{Graph, NamedOp, NodeId, PassManager};
use ndtensor::Tensor;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, RngSeed, TestRng, TestRunner};

use crate::support::ops::Toy;
use crate::support::{Manager, equipped};
use interpreter::Outcome;

/// Each pass that has work to do on graphs of scalars.
const PASSES: [fn(Manager) -> Manager; 15] = [
    |manager| manager.pass(Inline::new()),
    |manager| manager.node_pass(RemoveIdentities),
    |manager| manager.pass(RemoveDeadBranches),
    |manager| manager.pass(RemoveRedundantSwitches),
    |manager| manager.pass(Prune),
    |manager| manager.pass(SimplifyMerges),
    |manager| manager.pass(RemoveControlEdges),
    |manager| manager.pass(FoldConstants::new()),
    |manager| manager.pass(FoldShapes),
    |manager| manager.node_pass(RemoveNeutralOps),
    |manager| manager.node_pass(CancelPairs),
    |manager| manager.pass(SinkConstants::new()),
    |manager| manager.pass(SinkConstants::sharing_memory()),
    |manager| manager.pass(NarrowBodies),
    |manager| manager.pass(ShareSubexpressions),
];

fn outcomes(graph: &Graph<NamedOp>, schedule: u64) -> Vec<Outcome> {
    let run = |bits: u64| {
        let feeds =
            [Tensor::scalar(5_i64), Tensor::scalar(bits & 1 == 1), Tensor::scalar(bits > 1)];
        interpreter::run(graph, &feeds, schedule * 4 + bits)
    };
    (0..4).map(run).collect()
}

/// Runs `manager` on the graph, and tells whether it changed anything.
fn check(
    mut manager: Manager,
    graph: &mut Graph<NamedOp>,
    expected: &[Outcome],
) -> Result<bool, TestCaseError> {
    let before = graph.clone();
    let report =
        manager.run(graph).map_err(|error| TestCaseError::fail(format!("{error}\n{before}")))?;
    let story = || format!("\n{report}\n\nbefore:\n{before}\nafter:\n{graph}");
    prop_assert!(report.converged, "{}", story());
    let found =
        if report.changed() { outcomes(graph, graph.id_bound() as u64) } else { Vec::new() };
    for (old, new) in expected.iter().zip(found) {
        prop_assert_eq!(&old.results, &new.results, "{}", story());
        prop_assert_eq!(&old.variables, &new.variables, "{}", story());
        prop_assert_eq!(&old.events, &new.events, "{}", story());
        for (label, past) in &old.pasts {
            prop_assert!(past.is_subset(&new.pasts[label]), "effect {label} is early{}", story());
        }
    }
    Ok(report.changed())
}

fn for_random_graphs(
    test: impl Fn(Graph<NamedOp>, &[Outcome], &[usize]) -> Result<(), TestCaseError>,
) {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let tapes = prop::collection::vec(any::<u8>(), 0..160);
    let orders = prop::collection::vec(0..PASSES.len(), 0..20);
    let outcome = TestRunner::new(config).run(&(tapes, orders), |(tape, order)| {
        let graph = generator::generate(&tape);
        graph.validate().unwrap();
        let expected = outcomes(&graph, 0);
        test(graph, &expected, &order)
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[test]
fn each_pass_alone() {
    let changed = PASSES.map(|_| std::cell::Cell::new(0));
    for_random_graphs(|graph, expected, _| {
        for (add_pass, count) in PASSES.iter().zip(&changed) {
            let manager = add_pass(equipped(PassManager::new()));
            count.set(count.get() + usize::from(check(manager, &mut graph.clone(), expected)?));
        }
        Ok(())
    });
    assert!(changed.iter().all(|count| count.get() > 0), "a pass never had work: {changed:?}");
}

#[test]
fn passes_in_any_order() {
    for_random_graphs(|mut graph, expected, order| {
        for &index in order {
            check(PASSES[index](equipped(PassManager::new())), &mut graph, expected)?;
        }
        Ok(())
    });
}

#[test]
fn the_standard_list_with_and_without_a_dialect() {
    struct Mute;
    impl graphpass::Dialect<NamedOp> for Mute {}

    for_random_graphs(|graph, expected, _| {
        let for_a_file = equipped(PassManager::standard(&Toy));
        let in_memory =
            equipped(PassManager::standard(&Toy)).replacing(SinkConstants::sharing_memory());
        for manager in [for_a_file, in_memory, PassManager::standard(&Mute).with_validation(true)] {
            let mut graph = graph.clone();
            check(manager, &mut graph, expected)?;
            prop_assert!(graph.validate().is_ok(), "{graph}");
        }
        Ok(())
    });
}

/// The check itself is sharp enough to notice each classic mistake.
#[test]
fn unsound_rewrites_are_caught() {
    type Rewrite = fn(&mut Graph<NamedOp>, NodeId);
    let drop_edges_that_order_effects: Rewrite = |graph, node| {
        for source in graph.control_inputs(node).to_vec() {
            let is_log = |node| graph.op(node).name() == "Log";
            if is_log(source) && graph.predecessors(node).count() > 1 {
                graph.remove_control(source, node);
            }
        }
    };
    let anchor_on_the_switch: Rewrite = |graph, node| {
        if let ("Identity", &[Some(input)]) = (graph.op(node).name(), graph.inputs(node))
            && graph.op(input.node).name() == "Switch"
        {
            for waiter in graph.take_control_outputs(node) {
                graph.add_control(input.node, waiter);
            }
        }
    };
    let renumber_a_merge: Rewrite = |graph, node| {
        if let ("Merge", &[a, b]) = (graph.op(node).name(), graph.inputs(node)) {
            graph.set_inputs(node, [a.max(b), a.min(b)]);
        }
    };
    for rewrite in [drop_edges_that_order_effects, anchor_on_the_switch, renumber_a_merge] {
        let is_caught = |seed: u8| {
            let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
            let mut graph = generator::generate(&[(); 160].map(|()| random.next_u32() as u8));
            let expected = outcomes(&graph, 0);
            let manager = PassManager::new().node_fn("unsound", move |graph, node, _| {
                rewrite(graph, node);
                Ok(())
            });
            check(manager, &mut graph, &expected).is_err()
        };
        assert!((0..=u8::MAX).any(is_caught));
    }
}
