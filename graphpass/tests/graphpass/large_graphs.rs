//! Long chains need no deep stack, and weights are never copied on their way through the passes.

use graphpass::{Cut, Graph, NamedOp, PassManager, Port};
use ndtensor::Tensor;

use crate::support::ops::{Toy, constant, op};
use crate::support::{equipped, parse};

const LINKS: usize = 5_000;

/// Less than 32 bytes for each link of the longest paths, so that any recursion overflows it.
const STACK_BYTES: usize = 128 << 10;

/// The nodes that are left of a chain, after it has gone through everything.
fn nodes_left(link: fn(&mut Graph<NamedOp>, Port, Port) -> Port) -> usize {
    let work = move || {
        let mut graph = parse("x = Input int64[]; p = Input bool[]");
        let [x, p] = ["x", "p"].map(|name| graph.find_tensor(name).unwrap());
        let last = (0..LINKS).fold(x, |last, _| link(&mut graph, last, p));
        graph.validate().unwrap();
        let mut graph = graph.cut(&Cut::new().feed(x).feed(p).fetch("y", last)).unwrap();
        assert!(graph.to_string().lines().count() > LINKS);
        assert!(graph.to_dot().lines().count() > LINKS);
        assert!(equipped(PassManager::standard(&Toy)).run(&mut graph).unwrap().converged);
        graph.len() - graph.parameters().len()
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap()
}

#[test]
fn a_chain_of_work_stays() {
    assert_eq!(nodes_left(|graph, x, _| graph.add("n", op("Sin"), &[x]).into()), LINKS);
}

#[test]
fn chains_of_waste_vanish() {
    assert_eq!(nodes_left(|graph, x, _| graph.add("n", op("Identity"), &[x]).into()), 0);
    assert_eq!(nodes_left(|graph, x, _| graph.add("n", op("Neg"), &[x]).into()), 0);
    let after_the_last = |graph: &mut Graph<NamedOp>, last: Port, _| {
        let node = graph.add("n", constant(Tensor::scalar(1_i64)), &[]);
        graph.add_control(last.node, node);
        node.into()
    };
    assert_eq!(nodes_left(after_the_last), 1);
}

#[test]
fn of_a_chain_of_switches_on_one_predicate_the_first_stays() {
    assert_eq!(nodes_left(|graph, x, p| graph.add("n", op("Switch"), &[x, p]).port(1)), 1);
}

#[test]
fn weights_keep_their_storage() {
    let mut graph = parse(
        "x = Input; w = Input; read = Identity(w)
         y = Call(x, read) { a = Input; b = Input; c = MatMul(a, b); results c }",
    );
    let [w, y] = ["w", "y"].map(|name| graph.find_tensor(name).unwrap());
    let weights = Tensor::full(&[100, 100], 0.5_f32).unwrap();
    graph.replace_op(w.node, constant(weights.clone()));
    let mut graph = graph.cut(&Cut::new().fetch("y", y)).unwrap();
    equipped(PassManager::standard(&Toy)).run(&mut graph).unwrap();
    let kept = graph.constant(graph.input(graph.results()[0].node, 1).unwrap()).unwrap();
    assert!(std::ptr::eq(kept.as_bytes().unwrap(), weights.as_bytes().unwrap()));
}
