//! What the new file takes, gives and keeps, and under which names.

use graphpass::{Cut, Effects, Graph, NamedOp, NodeId, Operator, Port, Role};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Optimizer;
use crate::request::{find_node, find_tensor};
use crate::{Error, Model, Result, Signature, TensorSpec};

pub(super) struct Interface {
    /// A signature's inputs that must be fed. They stay even if nothing reads them.
    required: Vec<(String, Port)>,
    /// Its inputs that have a default, each with the name of its node.
    optional: Vec<(String, String)>,
    outputs: Vec<(String, Port)>,
    targets: Vec<NodeId>,
}

impl Interface {
    pub(super) fn choose(settings: &Optimizer, model: &Model, freezes: bool) -> Result<Self> {
        let graph = model.graph();
        let signature = match &settings.signature {
            Some(name) => Some(model.signature(name)?),
            None if model.signatures().is_empty() => None,
            None if settings.fetches.is_empty() => Some(model.default_signature()?),
            None => model.default_signature().ok(),
        };
        let inputs = signature.map(Signature::inputs).unwrap_or_default();
        let (mut required, mut optional, mut seen) = (Vec::new(), Vec::new(), FxHashSet::default());
        for input in inputs {
            let port = find_tensor(graph, &input.tensor)?;
            match graph.op(port.node).role() {
                _ if !seen.insert(port) => {}
                Role::ParameterWithDefault => {
                    optional.push((input.name.clone(), graph.name(port.node).to_owned()));
                }
                _ => required.push((input.name.clone(), port)),
            }
        }

        let outputs = outputs(&settings.fetches, model, signature)?;
        let mut targets = Vec::new();
        for name in &settings.inits {
            let node = find_node(graph, name)?;
            targets.extend((!freezes).then_some(node));
        }
        if settings.fetches.is_empty() && signature.is_none() && !freezes {
            targets.extend(graph.nodes().filter(|&node| is_run_for_effect(graph, node)));
        }
        if outputs.is_empty() && targets.is_empty() {
            return Err(Error::InvalidGraph("the model has no outputs of its own".into()));
        }
        Ok(Self { required, optional, outputs, targets })
    }

    pub(super) fn cut(&self, graph: &Graph<NamedOp>) -> Result<Graph<NamedOp>> {
        let cut = Cut::new().keep_defaults_open();
        let cut = self.required.iter().fold(cut, |cut, &(_, port)| cut.feed(port));
        let cut = self.outputs.iter().fold(cut, |cut, (name, port)| cut.fetch(name, *port));
        Ok(graph.cut(&self.targets.iter().copied().fold(cut, Cut::target))?)
    }

    /// Comes last, as a variable that it pushes aside is known by its node's name.
    pub(super) fn name_inputs(&self, graph: &mut Graph<NamedOp>) {
        let required = self.required.iter().map(|(name, _)| name).zip(graph.parameters().to_vec());
        let optional =
            self.optional.iter().filter_map(|(name, node)| Some((name, graph.find(node)?)));
        for (name, node) in required.chain(optional).collect::<Vec<_>>() {
            if let Some(usurper) = graph.find(name).filter(|&usurper| usurper != node) {
                graph.rename(usurper, format!("{name}/original"));
            }
            graph.rename(node, name);
        }
    }
}

fn outputs(
    fetches: &[String],
    model: &Model,
    signature: Option<&Signature>,
) -> Result<Vec<(String, Port)>> {
    let specs = signature.map(Signature::outputs).unwrap_or_default();
    let inputs = signature.map(Signature::inputs).unwrap_or_default();
    let [input_named, output_named] = [inputs, specs]
        .map(|specs| specs.iter().map(|spec| (&spec.name, spec)).collect::<FxHashMap<_, _>>());
    let named_tensor = |name: &String| Ok((name.clone(), find_tensor(model.graph(), name)?));
    let output = |spec: &TensorSpec| {
        // A signature may have an input and an output of one name, and a graph may not.
        let clashes = input_named.get(&spec.name).is_some_and(|input| input.tensor != spec.tensor);
        let name = if clashes { format!("{}_output", spec.name) } else { spec.name.clone() };
        Ok((name, find_tensor(model.graph(), &spec.tensor)?))
    };
    match signature {
        _ if !fetches.is_empty() => (fetches.iter())
            .map(|name| match output_named.get(name) {
                Some(spec) => output(spec),
                None => named_tensor(name),
            })
            .collect(),
        Some(_) => specs.iter().map(output).collect(),
        None => model.unconsumed_outputs().iter().map(named_tensor).collect(),
    }
}

/// Whether the node is of no use unless someone runs it by name, as an initialiser is.
fn is_run_for_effect(graph: &Graph<NamedOp>, node: NodeId) -> bool {
    let op = graph.op(node);
    let has_effect = matches!(op.effects(), Effects::Writes | Effects::Checks);
    !graph.is_used(node) && (op.output_count() == 0 || op.yields_reference() && has_effect)
}
