//! Files for TensorFlow: a GraphDef, or a SavedModel with the values that a session has fitted.

use std::collections::HashSet;
use std::path::Path;

use graphpass::{Dialect, Graph, NamedOp, NodeId, Operator, Role};
use tensorill_tensorflow::{GraphDef, SavedModelWriter, Signature, TensorFlow, TensorInfo};

use super::reach::{reached, retain};
use super::{GraphBuilder, Operation, Output};
use crate::tensorflow_error::sorted;
use crate::{Error, Result, Session};

/// Saving. TensorFlow has no op for [`gradients`](Self::gradients), so a file lacks those and all
/// that depends on them.
impl GraphBuilder {
    /// The graph so far, to turn into bytes or to change further.
    ///
    /// # Errors
    ///
    /// The first mistake that was made in building, if there was one.
    pub fn graph_def(&self) -> Result<GraphDef> {
        let mut graph = self.finish()?;
        let backward = backward_part(&graph);
        retain(&mut graph, |node| !backward.contains(&node));
        Ok(GraphDef::new(graph))
    }

    /// Saves the graph so far for TensorFlow: as text if `path` ends in `.pbtxt`, and else binary.
    /// Its variables have their initial values; for trained ones, see
    /// [`saved_model`](Self::saved_model) and [`save_fitted`](Self::save_fitted).
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.graph_def()?.save(path).map_err(sorted)
    }

    /// As [`save`](Self::save), but the file's [initialiser](Self::initializer) gives each variable
    /// the value that it has in `session` now.
    pub fn save_fitted(&self, session: &Session, path: impl AsRef<Path>) -> Result<()> {
        let mut file = self.graph_def()?;
        let (graph, variables) = (file.graph_mut(), self.draft.borrow().variables.clone());
        for variable in variables {
            let name = self.output(variable.handle).operation().name_in(session)?;
            let (assign, initial) = (variable.initializer.node, variable.initial.place.node);
            let constant = TensorFlow.constant(session.variable(&name)?);
            let Some(constant) = constant.filter(|_| graph.contains(assign)) else {
                return Err(invalid(format!("the variable '{name}' cannot be saved")));
            };
            let fitted = graph.add(format!("{name}/fitted"), constant, &[]);
            graph.set_input(assign, 1, fitted.port(0));
            // The weights that it started from would double the file's size.
            if graph.op(initial).name() == "Const" && !graph.is_used(initial) {
                graph.remove(initial);
            }
        }
        file.save(path).map_err(sorted)
    }

    /// Starts a SavedModel, which holds what its signatures need, with the values that the
    /// variables have in `session`.
    ///
    /// ```
    /// # use session::{DType, Session, build::GraphBuilder};
    /// # let folder = tempfile::tempdir()?;
    /// # let folder = folder.path().join("model");
    /// let g = GraphBuilder::new();
    /// let x = g.placeholder("x", DType::F32, &[-1]);
    /// let y = g.variable("scale", 1f32) * x;
    /// let session = g.session()?;
    /// session.set_variable("scale", 3f32)?;
    /// g.saved_model(&session).signature("serving_default", &[("x", x)], &[("y", y)]).save(&folder)?;
    ///
    /// assert_eq!(Session::load(&folder)?.call([("x", [2f32])])?["y"], [6f32].into());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn saved_model<'g>(&'g self, session: &Session) -> SavedModelBuilder<'g> {
        SavedModelBuilder {
            builder: self,
            session: session.clone(),
            entries: Vec::new(),
            init: None,
        }
    }
}

/// A SavedModel that is being put together. [`GraphBuilder::saved_model`] starts one.
#[derive(Clone, Debug)]
#[must_use = "the model is written by `save`"]
pub struct SavedModelBuilder<'g> {
    builder: &'g GraphBuilder,
    session: Session,
    entries: Vec<Entry<'g>>,
    init: Option<Operation<'g>>,
}

#[derive(Clone, Debug)]
struct Entry<'g> {
    name: String,
    inputs: Vec<(String, Output<'g>)>,
    outputs: Vec<(String, Output<'g>)>,
}

impl<'g> SavedModelBuilder<'g> {
    /// Adds a way to call the model, with names for placeholders and for results. Loaders look
    /// for `serving_default` first.
    pub fn signature(
        mut self,
        name: &str,
        inputs: &[(&str, Output<'g>)],
        outputs: &[(&str, Output<'g>)],
    ) -> Self {
        let [inputs, outputs] = [inputs, outputs]
            .map(|pairs| pairs.iter().map(|&(key, output)| (key.to_owned(), output)).collect());
        self.entries.push(Entry { name: name.to_owned(), inputs, outputs });
        self
    }

    /// Sets what runs when the model is loaded, after its variables are restored, to fill tables.
    pub fn on_load(mut self, operation: Operation<'g>) -> Self {
        self.init = Some(operation);
        self
    }

    /// Writes the folder, whole or not at all. It may replace a model that was saved in this way.
    ///
    /// # Errors
    ///
    /// If a result needs a gradient, a placeholder that is not among its signature's inputs, or a
    /// variable with no value in the session, or if the folder holds other files.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let mut graph = self.builder.finish()?;
        if self.entries.is_empty() {
            return Err(invalid("a SavedModel needs a signature".into()));
        }
        refuse_repeats(self.entries.iter().map(|entry| entry.name.as_str()))?;
        let init = self.init.map(|operation| self.node(operation)).transpose()?;
        let mut needed = needs(&graph, &[], init.as_slice(), "what runs on loading")?;
        let mut signatures = Vec::new();
        for Entry { name, inputs, outputs } in &self.entries {
            let what = format!("the signature '{name}'");
            needed.extend(needs(&graph, &self.nodes(inputs)?, &self.nodes(outputs)?, &what)?);
            signatures.push(Signature::new(name, infos(inputs)?, infos(outputs)?));
        }
        retain(&mut graph, |node| needed.contains(&node));

        let trainable = self.builder.trainable_variables();
        let trainable: HashSet<_> = trainable.iter().filter_map(|v| v.name().ok()).collect();
        let mut writer = SavedModelWriter::new(GraphDef::new(graph.clone()));
        for node in graph.nodes() {
            if matches!(graph.op(node).role(), Role::VariableHandle | Role::RefVariable) {
                let name = graph.name(node);
                writer =
                    writer.variable(name, self.session.variable(name)?, trainable.contains(name));
            }
        }
        let writer = init.iter().fold(writer, |writer, &node| writer.init_op(graph.name(node)));
        signatures
            .into_iter()
            .fold(writer, SavedModelWriter::signature)
            .save(folder)
            .map_err(sorted)
    }

    fn nodes(&self, pairs: &[(String, Output<'g>)]) -> Result<Vec<NodeId>> {
        pairs.iter().map(|(_, output)| self.node(output.operation())).collect()
    }

    fn node(&self, operation: Operation<'g>) -> Result<NodeId> {
        operation.name()?;
        let own = operation.place.filter(|_| std::ptr::eq(operation.builder, self.builder));
        Ok(own.ok_or_else(|| invalid("a tensor of another graph is used".into()))?.node)
    }
}

/// The nodes that `what` is made of, if TensorFlow can run it.
fn needs(
    graph: &Graph<NamedOp>,
    inputs: &[NodeId],
    outputs: &[NodeId],
    what: &str,
) -> Result<Vec<NodeId>> {
    let refuse =
        |node, reason| Err(invalid(format!("{what} needs '{}', {reason}", graph.name(node))));
    for (index, &node) in inputs.iter().enumerate() {
        if !matches!(graph.op(node).role(), Role::Parameter | Role::ParameterWithDefault) {
            return refuse(node, "which is no placeholder, as an input");
        } else if inputs[..index].contains(&node) {
            return refuse(node, "which can be only one of its inputs");
        }
    }
    let mut nodes =
        Vec::from_iter(reached([inputs, outputs].concat(), |node| graph.predecessors(node)));
    nodes.sort_unstable_by_key(|node| node.index());
    for &node in &nodes {
        if crate::gradients::is_node(graph.op(node)) {
            return refuse(node, "and a gradient cannot be saved");
        } else if graph.is_parameter(node) && !inputs.contains(&node) {
            return refuse(node, "which is not among its inputs");
        }
    }
    Ok(nodes)
}

fn backward_part(graph: &Graph<NamedOp>) -> rustc_hash::FxHashSet<NodeId> {
    let gradients = graph.nodes().filter(|&node| crate::gradients::is_node(graph.op(node)));
    reached(gradients, |node| graph.successors(node))
}

fn infos(pairs: &[(String, Output<'_>)]) -> Result<Vec<TensorInfo>> {
    refuse_repeats(pairs.iter().map(|(key, _)| key.as_str()))?;
    let info = |(key, output): &(String, Output<'_>)| {
        let dtype = output.dtype().ok_or_else(|| invalid(format!("'{key}' is no tensor")))?;
        let shape = output.known().fact.shape().map(<[_]>::to_vec);
        Ok(TensorInfo::new(key, output.name()?, dtype.into(), shape))
    };
    pairs.iter().map(info).collect()
}

fn refuse_repeats<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    let repeated = names.find(|&name| !seen.insert(name));
    repeated.map_or(Ok(()), |name| Err(invalid(format!("the name '{name}' is given twice"))))
}

fn invalid(reason: String) -> Error {
    Error::InvalidGraph(reason)
}
