//! Four small graphs with one switch on the true side of another, over an op set of the test's own.
//! Only the one pass runs, so merges and dead nodes stay where it leaves them.

use graphpass::passes::{Prune, RemoveRedundantSwitches, SimplifyMerges};
use graphpass::{Error, Graph, NodeId, Operator, PassManager, Role};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Op {
    Variable,
    Switch,
    RefSwitch,
    Add,
    AddN,
    Merge,
    NetOutput,
}

impl Operator for Op {
    fn name(&self) -> &str {
        ["Variable", "Switch", "RefSwitch", "Add", "AddN", "Merge", "NetOutput"][*self as usize]
    }

    fn role(&self) -> Role {
        match self {
            Op::Variable => Role::RefVariable,
            Op::Switch | Op::RefSwitch => Role::Switch,
            Op::Add => Role::Add,
            Op::AddN => Role::AddN,
            Op::Merge => Role::Merge,
            Op::NetOutput => Role::Opaque,
        }
    }

    fn output_count(&self) -> usize {
        match self {
            Op::Switch | Op::RefSwitch | Op::Merge => 2,
            Op::NetOutput => 0,
            _ => 1,
        }
    }

    fn yields_reference(&self) -> bool {
        matches!(self, Op::Variable | Op::RefSwitch)
    }
}

const FALSE: usize = 0;
const TRUE: usize = 1;

/// The part that all four share: `switch2` on the true side of `switch1`, and `add1` on one side of
/// `switch2`.
fn two_switches(outer: Op, inner_predicate: &str, add_side: usize) -> Graph<Op> {
    let mut graph = Graph::new();
    let [var1, var2, var3, _] =
        ["var1", "var2", "var3", "var4"].map(|name| graph.add(name, Op::Variable, &[]).port(0));
    let switch1 = graph.add("switch1", outer, &[var1, var2]);
    let predicate = graph.find_tensor(inner_predicate).unwrap();
    let switch2 = graph.add("switch2", Op::Switch, &[switch1.port(TRUE), predicate]);
    graph.add("add1", Op::Add, &[var3, switch2.port(add_side)]);
    graph
}

fn add(graph: &mut Graph<Op>, name: &str, op: Op, inputs: &[&str]) -> NodeId {
    let inputs: Vec<_> = inputs.iter().map(|name| graph.find_tensor(name).unwrap()).collect();
    graph.add(name, op, &inputs)
}

fn remove_switches(graph: &mut Graph<Op>, output: &str) {
    let target = add(graph, "netoutput1", Op::NetOutput, &[output]);
    graph.add_target(target);
    let report = PassManager::new().pass(RemoveRedundantSwitches).with_validation(true).run(graph);
    assert!(report.unwrap().converged);
}

/// A node's neighbours by name, once for each edge.
struct Neighbours<'a> {
    inputs: Vec<&'a str>,
    data_inputs: Vec<&'a str>,
    outputs: Vec<&'a str>,
    data_outputs: Vec<&'a str>,
}

fn neighbours<'a>(graph: &'a Graph<Op>, name: &str) -> Neighbours<'a> {
    let node = graph.find(name).unwrap();
    Neighbours {
        inputs: graph.predecessors(node).map(|other| graph.name(other)).collect(),
        data_inputs: graph
            .inputs(node)
            .iter()
            .flatten()
            .map(|port| graph.name(port.node))
            .collect(),
        outputs: graph.successors(node).map(|other| graph.name(other)).collect(),
        data_outputs: graph.data_outputs(node).map(|(_, inlet)| graph.name(inlet.node)).collect(),
    }
}

#[test]
fn remove_same_true() {
    let mut graph = two_switches(Op::RefSwitch, "var2", TRUE);
    remove_switches(&mut graph, "add1");

    assert_eq!(graph.find("switch2"), None);
    let switch1 = neighbours(&graph, "switch1");
    assert_eq!(switch1.outputs.len(), 1);
    assert_eq!(switch1.data_outputs, ["add1"]);
}

#[test]
fn remove_different() {
    // A second producer for the merge's first input is refused. Giving it the second input instead
    // leads to the same graph.
    for slot in [0, 1] {
        let mut graph = two_switches(Op::Switch, "var2", FALSE);
        add(&mut graph, "addn1", Op::AddN, &["switch1:0"]);
        let merge = add(&mut graph, "merge1", Op::Merge, &["addn1"]);
        let connected = graph.connect(graph.find_tensor("add1").unwrap(), merge, slot);
        assert_eq!(matches!(connected, Err(Error::InputTaken { .. })), slot == 0);
        remove_switches(&mut graph, "merge1");

        assert_eq!(graph.find("switch2"), None);
        assert_eq!(neighbours(&graph, "add1").outputs.len(), 0);
        let switch1 = neighbours(&graph, "switch1");
        assert_eq!(switch1.outputs.len(), 2);
        assert_eq!(switch1.data_outputs[0], "addn1");
        let merge1 = neighbours(&graph, "merge1");
        assert_eq!(merge1.inputs.len(), 1);
        assert_eq!(merge1.data_inputs, ["addn1"]);
    }
}

#[test]
fn no_need_to_optimize() {
    let mut graph = two_switches(Op::Switch, "var4", TRUE);
    remove_switches(&mut graph, "add1");

    assert_ne!(graph.find("switch2"), None);
    let switch1 = neighbours(&graph, "switch1");
    assert_eq!(switch1.outputs.len(), 1);
    assert_eq!(switch1.data_outputs, ["switch2"]);
    let switch2 = neighbours(&graph, "switch2");
    assert_eq!(switch2.outputs.len(), 1);
    assert_eq!(switch2.data_outputs, ["add1"]);
}

#[test]
fn both_true_and_false() {
    let mut graph = two_switches(Op::Switch, "var2", TRUE);
    add(&mut graph, "addn1", Op::AddN, &["switch2:0"]);
    add(&mut graph, "merge1", Op::Merge, &["add1", "addn1"]);
    remove_switches(&mut graph, "merge1");

    assert_eq!(graph.find("switch2"), None);
    let switch1 = neighbours(&graph, "switch1");
    assert_eq!(switch1.outputs.len(), 2);
    assert_eq!(switch1.data_outputs, ["add1"]);
    let addn1 = neighbours(&graph, "addn1");
    assert_eq!(addn1.data_inputs.len(), 0);
    assert_eq!(addn1.inputs.len(), 2);
    assert_eq!(addn1.outputs.len(), 0);
    let merge1 = neighbours(&graph, "merge1");
    assert_eq!(merge1.inputs.len(), 1);
    assert_eq!(merge1.data_inputs, ["add1"]);

    // The other two passes finish the job, and leave a graph that can run.
    assert!(matches!(graph.validate(), Err(Error::Unconnected { node, .. }) if node == "addn1"));
    PassManager::new().pass(SimplifyMerges).pass(Prune).run(&mut graph).unwrap();
    graph.validate().unwrap();
    let names: Vec<&str> = graph.nodes().map(|node| graph.name(node)).collect();
    assert_eq!(names, ["var1", "var2", "var3", "switch1", "add1", "netoutput1"]);
}
