//! The pass manager: its worklist, rounds, descent into bodies, validation and report.

use std::cell::RefCell;
use std::sync::Arc;

use graphpass::passes::{FoldConstants, FoldShapes, Prune, RemoveIdentities};
use graphpass::{DeclaredShapes, Error, Graph, Operator, PassManager, Role};

use crate::support::ops::{Toy, nested, op};
use crate::support::{Manager, assert_graph, equipped, parse};

#[test]
fn a_node_pass_visits_producers_first_and_then_what_changed() {
    let mut graph = parse("z = Sin(y); y = Neg(b); b = Sin(a); a = Sin(x); x = Input; results z");
    let visits = RefCell::new(Vec::new());
    let manager = PassManager::<graphpass::NamedOp>::new().with_max_rounds(1);
    let mut manager = manager.node_fn("skip-b", |graph, node, _| {
        visits.borrow_mut().push(graph.name(node).to_owned());
        if graph.name(node) == "y" {
            graph.set_input(node, 0, graph.find_tensor("a"));
        }
        Ok(())
    });
    manager.run(&mut graph).unwrap();
    assert_eq!(*visits.borrow(), ["x", "a", "b", "y", "z", "y", "b", "a"]);
}

#[test]
fn a_pass_that_never_settles_stops_at_the_budget() {
    let mut graph = parse("x = Input; y = Sin(x); results y");
    let mut manager = Manager::new().with_max_rounds(3).node_fn("restless", |graph, node, _| {
        graph.op_mut(node);
        Ok(())
    });
    let report = manager.run(&mut graph).unwrap();
    assert!(!report.converged);
    assert_eq!(report.passes[0].changes, 3);
    assert!(
        report.to_string().ends_with("2 nodes before, 2 after (stopped at the limit of rounds)")
    );
}

#[test]
fn rounds_repeat_until_nothing_changes_and_the_report_adds_up() {
    let text = "a = int64[] 2; b = Identity(a); y = Neg(b); waste = Log(a); results y";
    let mut graph = parse(text);
    let manager = equipped(Manager::new()).pass(FoldConstants::new()).pass(FoldShapes);
    let mut manager = manager.node_pass(RemoveIdentities).pass(Prune);
    let report = manager.run(&mut graph).unwrap();
    assert_graph(&graph, "y = int64[] -2; results y");

    assert!(report.converged && report.changed());
    let rows: Vec<_> =
        report.passes.iter().map(|p| (&*p.name, p.changes, p.nodes_removed)).collect();
    assert_eq!(
        rows,
        [
            ("fold-constants", 1, 1),
            ("fold-shapes", 0, 0),
            ("remove-identities", 1, 1),
            ("prune", 1, 1)
        ]
    );
    let table = report.to_string();
    assert!(table.contains("remove-identities") && !table.contains("fold-shapes"), "{table}");
    assert!(table.ends_with("4 nodes before, 1 after"), "{table}");
    assert!(!manager.run(&mut graph).unwrap().changed());
}

#[test]
fn validation_names_the_pass_at_fault() {
    let run = |validates| {
        let manager = Manager::new().with_validation(validates).pass(Prune);
        let mut manager = manager.node_fn("vandal", |graph, node, _| {
            if graph.name(node) == "y" {
                graph.set_input(node, 0, None);
            }
            Ok(())
        });
        manager.run(&mut parse("x = Input; y = Neg(x); results y"))
    };
    assert_eq!(
        run(true).unwrap_err().to_string(),
        "the pass `vandal` left the graph invalid: input 0 of `y` (Neg) is not connected"
    );
    assert!(run(false).is_ok());
}

#[test]
fn an_error_in_a_body_names_its_node() {
    let mut graph = parse("x = Input; f = Call(x) { a = Input; results a }; results f");
    let mut manager = Manager::new().node_fn("sulk", |_, _, _| Err(Error::Custom("no".into())));
    assert_eq!(
        manager.run(&mut graph).unwrap_err().to_string(),
        "in the body of `f`: the pass `sulk` failed at `a`: no"
    );
}

#[test]
fn a_shared_body_is_optimised_once_and_stays_shared() {
    let body = Arc::new(parse("a = Input; b = Identity(a); c = Sin(b); results c"));
    let mut graph = parse("x = Input");
    let calls = ["f", "g"].map(|name| {
        let x = graph.find_tensor("x").unwrap();
        let call = graph.add(name, nested(Role::Call, 1, vec![body.clone()]), &[x]);
        graph.add_result(call.into());
        call
    });
    let report = Manager::new().node_pass(RemoveIdentities).run(&mut graph).unwrap();
    let [f, g] = calls.map(|call| graph.op(call).bodies()[0]);
    assert_graph(f, "a = Input; c = Sin(a); results c");
    assert!(Arc::ptr_eq(f, g));
    assert_eq!((report.passes[0].nodes_removed, body.len()), (1, 3));
}

#[test]
fn bodies_nested_too_deep_are_refused() {
    let mut graph = parse("x = Input; results x");
    for _ in 0..101 {
        let call =
            nested(Role::Call, 1, vec![Arc::new(std::mem::replace(&mut graph, Graph::new()))]);
        let x = graph.add("x", op("Input"), &[]);
        graph.add_parameter(x);
        let call = graph.add("f", call, &[x.into()]);
        graph.add_result(call.into());
    }
    assert!(matches!(graph.validate(), Err(Error::TooDeep { limit: 100 })));
    assert!(matches!(Manager::new().pass(Prune).run(&mut graph), Err(Error::TooDeep { .. })));
}

#[test]
fn the_standard_list_can_be_changed() {
    let text = "x = Input int64[2]; n = Size(x); c = int64[] 1; y = Add(n, c); results y";
    let run = |mut manager: Manager| {
        let mut graph = parse(text);
        manager.run(&mut graph).unwrap();
        graph
    };
    let standard = || equipped(PassManager::standard(&Toy));
    assert_graph(&run(standard()), "x = Input; y = int64[] 3; results y");
    assert_graph(&run(standard().without(FoldShapes::NAME)), text);
    assert_graph(&run(standard().with_declared_shapes(DeclaredShapes::Ignore)), text);

    let text = "c = int64[] 1; n = int64[1] 100; y = Expand(c, n); results y";
    let mut graph = parse(text);
    standard().replacing(FoldConstants::new().with_max_node_growth(0)).run(&mut graph).unwrap();
    assert_graph(&graph, text);
}

#[test]
fn leaving_out_a_pass_that_is_not_there_is_an_error() {
    let mut manager = PassManager::standard(&Toy).without("remove_dead_branches");
    let message = manager.run(&mut parse("x = Input; results x")).unwrap_err().to_string();
    assert!(message.contains("`remove_dead_branches`") && message.contains("remove-dead-branches"));
}

#[test]
fn a_pass_that_bypasses_a_node_keeps_what_it_waited_for() {
    let stripped = |rest: &str| {
        let mut graph = parse(&format!("x = Input; check = Cos(x); skip = Sin(x, ^check); {rest}"));
        let manager = Manager::new().node_fn("strip", |graph, node, _| {
            if let ("Sin", Some(input)) = (graph.op(node).name(), graph.input(node, 0)) {
                graph.replace_uses(node.into(), input);
            }
            Ok(())
        });
        manager.pass(Prune).with_validation(true).run(&mut graph).unwrap();
        graph
    };
    for (before, after) in [
        ("y = Neg(skip); results y", "y = Neg(x, ^check); results y"),
        ("results skip", "results x; targets check"),
        ("y = Merge(skip); results y", "skip = Sin(x, ^check); y = Merge(skip); results y"),
    ] {
        assert_graph(&stripped(before), &format!("x = Input; check = Cos(x); {after}"));
    }
}

#[test]
fn an_input_stays_though_the_graph_does_not_list_it() {
    let mut graph = parse("x = Input; unused = Input; y = Sin(x); results y");
    graph.retain_parameters(|_| false);
    PassManager::standard(&Toy).run(&mut graph).unwrap();
    assert!(graph.find("unused").is_some());
}

#[test]
fn the_report_counts_rewrites_in_place_and_a_hook_sees_each_run() {
    let mut graph = parse("x = Input; a = Sin(x); b = Sin(a); idle = Neg(b); results b");
    let mut seen = Vec::new();
    let manager = PassManager::<graphpass::NamedOp>::new()
        .pass(RemoveIdentities)
        .pass(Prune)
        .after(RemoveIdentities::NAME);
    let report = manager
        .node_fn("cosines", |graph, node, _| {
            if graph.op(node).name() == "Sin" {
                graph.replace_op(node, op("Cos"));
            }
            Ok(())
        })
        .with_hook(|pass, graph| {
            seen.push(format!("{} {} {}", pass.name, pass.rewrites, graph.len()));
            Ok(())
        })
        .run(&mut graph)
        .unwrap();
    assert_eq!(seen[..3], ["remove-identities 0 4", "cosines 2 4", "prune 1 3"]);
    assert_eq!((report.passes[1].rewrites, report.passes[1].nodes_removed), (2, 0));

    let lost = Manager::new().before("nowhere").pass(Prune).run(&mut graph);
    assert!(matches!(lost, Err(Error::UnknownPass { .. })));
}

#[test]
fn operands_that_cannot_go_together_are_invalid() {
    for (op, a, b, fits) in [
        ("Add", "float32[2]", "int32[2]", false),
        ("Add", "float32[2]", "float32[3]", false),
        ("Add", "float32[4, 1]", "float32[?, 1, 3]", true),
        ("MatMul", "float32[?, 60]", "float32[64, 3]", false),
        ("MatMul", "float32[2, 5, 4]", "float32[3, 4, 1]", false),
        ("MatMul", "float32[7, 2, 4]", "float32[4]", true),
        ("Gemm", "float32[2, 4]", "float32[3, 4]", true),
        ("Concat", "float32[1, 3]", "float32[2, 3]", true),
        ("Concat", "float32[1, 3]", "float32[1, 4]", false),
        ("Stack", "float32[1]", "float32[2]", false),
        ("Gather", "float32[5]", "int32[2]", true),
    ] {
        let graph = parse(&format!("a = Input {a}; b = Input {b}; y = {op}(a, b); results y"));
        assert_eq!(graph.validate().is_ok(), fits, "{op} of {a} and {b}");
        assert!(graph.validate_structure().is_ok());
    }

    let mut graph = parse("a = Input float32; b = Input int32; y = Add(a, a); results y");
    let mut manager = equipped(Manager::new()).node_fn("mixer", |graph, _, _| {
        graph.set_input(graph.find("y").unwrap(), 1, graph.find_tensor("b"));
        Ok(())
    });
    assert!(matches!(manager.run(&mut graph), Err(Error::BrokenByPass { .. })));
}

#[test]
fn three_methods_are_enough_to_share_what_a_role_describes_in_full() {
    #[derive(Clone)]
    struct Own(String);
    impl Operator for Own {
        fn name(&self) -> &str {
            &self.0
        }
        fn role(&self) -> Role {
            op(&self.0).role()
        }
        fn output_count(&self) -> usize {
            1
        }
    }
    let parse = |text| Graph::parse(text, |op| Ok(Own(op.name.into()))).unwrap();
    // Two sines might differ in a field that the trait does not show.
    let mut graph =
        parse("x = Input; a = Add(x, x); b = Add(x, x); c = Sin(a); d = Sin(b); results c, d");
    PassManager::new().pass(graphpass::passes::ShareSubexpressions).run(&mut graph).unwrap();
    assert_eq!(graph, parse("x = Input; a = Add(x, x); c = Sin(a); d = Sin(a); results c, d"));
}
