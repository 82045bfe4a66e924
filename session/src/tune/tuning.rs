//! The steps of fine-tuning. The model gives gradients, and a small graph of its own applies them.

use std::fmt;
use std::path::Path;

use ndtensor::{DType, Tensor};
use tensorill_tensorflow::SavedModel;

use super::{FineTuner, Loss};
use crate::build::{GraphBuilder, Trainer};
use crate::gradients::{COTANGENT, LOSSES, TARGETS};
use crate::request::find_tensor;
use crate::tensorflow_error::sorted;
use crate::{Error, ErrorKind, Feeds, Prepared, Request, Result, Session};

/// A model in training. [`FineTuner::start`] makes one.
pub struct Tuning {
    model: FineTuner,
    output: String,
    /// Holds the weights and the optimiser's state.
    optimizer: Session,
    /// For each weight, its variable in the optimiser.
    variables: Vec<String>,
    update: Prepared,
}

impl Tuning {
    pub(super) fn new<'g>(
        model: FineTuner,
        output: &str,
        g: &'g GraphBuilder,
        trainer: &Trainer<'g>,
    ) -> Result<Self> {
        if model.weights.is_empty() {
            return Err(refusal("no weight is chosen to train".into()));
        }
        let signature = model.session.model().default_signature().ok();
        let named = signature.and_then(|all| all.outputs().iter().find(|spec| spec.name == output));
        let output = named.map_or(output, |spec| &spec.tensor).to_owned();
        find_tensor(model.session.model().graph(), &output)?;

        let (mut pairs, mut variables, mut request) = (Vec::new(), Vec::new(), Request::new());
        for (index, weight) in model.weights.iter().enumerate() {
            // Small steps would be lost in the rounding of half precision.
            let dtype = if weight.value.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
            let name = identifier(index, &weight.name);
            let variable = g.variable(&name, weight.value.cast(dtype)?);
            let gradient =
                g.placeholder_of_any_shape(&format!("{name}/gradient"), weight.value.dtype());
            request = request.feed(gradient.name()?);
            variables.push(variable.name()?);
            pairs.push((gradient.cast(dtype), variable));
        }
        let (step, init) = (trainer.apply_gradients(g, pairs), g.initializer());
        let threads = model.session.0.compiler.environment.runtime.cpu.threads();
        let optimizer = Session::builder().threads(threads).build(g.model()?)?;
        init.run(&optimizer)?;
        let update = optimizer.prepare(&request.target(step.name()?))?;
        Ok(Self { model, output, optimizer, variables, update })
    }

    /// The output for these inputs, with the weights as they are now.
    pub fn predict<K>(&self, inputs: impl Feeds<K>) -> Result<Tensor> {
        let request = Request::new().fetch(&self.output);
        Ok(self.run(request, inputs.into_pairs())?.remove(0))
    }

    /// Takes one step on a batch, and gives the loss from before it.
    ///
    /// # Errors
    ///
    /// If an op between a weight and the output has no gradient, or the loss or a gradient is not
    /// finite. Then no weight has changed.
    pub fn step<K>(
        &mut self,
        inputs: impl Feeds<K>,
        loss: Loss,
        targets: impl Into<Tensor>,
    ) -> Result<f64> {
        let (kind, _) = LOSSES[loss as usize];
        let loss = self.descend(kind, inputs.into_pairs(), TARGETS, targets.into())?;
        Ok(loss.cast(DType::F64)?.as_slice::<f64>()?.iter().sum())
    }

    /// Takes one step for a loss of your own, given that loss's gradient for the
    /// [output](Self::predict). If the output is a loss itself, that is a 1.
    pub fn step_with_cotangent<K>(
        &mut self,
        inputs: impl Feeds<K>,
        cotangent: impl Into<Tensor>,
    ) -> Result<()> {
        self.descend("", inputs.into_pairs(), COTANGENT, cotangent.into()).map(drop)
    }

    /// Writes the model with its new weights: a file for a file, and a folder for a SavedModel.
    pub fn save(&mut self, path: impl AsRef<Path>) -> Result<()> {
        let (path, values, model) = (path.as_ref(), self.values()?, self.model.session.model());
        let real = path.canonicalize().ok();
        let mut needed = model.files([]).into_iter().filter_map(|file| file.canonicalize().ok());
        if real.is_some_and(|real| needed.any(|file| file.starts_with(&real))) {
            return Err(refusal(format!(
                "cannot overwrite {}: the model needs it",
                path.display()
            )));
        }
        let file = &mut self.model.file;
        if let Some(folder) = model.metadata.path.as_ref().filter(|_| file.must_freeze()) {
            let saved = SavedModel::open(folder);
            return saved
                .and_then(|saved| saved.save_with_variables(path, &values))
                .map_err(sorted);
        }
        let (mut graph, dialect) = (model.graph().clone(), file.dialect());
        for (weight, (name, value)) in self.model.weights.iter().zip(values) {
            let constant = dialect.constant(value);
            graph.replace_op(
                weight.node,
                constant.ok_or_else(|| refusal(format!("cannot write '{name}'")))?,
            );
        }
        file.set_graph(graph)?;
        file.save(path)
    }

    /// Writes the chosen weights and the optimiser's state, as [`Session::save_checkpoint`] does.
    pub fn save_checkpoint(&self, prefix: impl AsRef<Path>) -> Result<()> {
        self.optimizer.save_checkpoint(prefix)
    }

    /// Goes on from a checkpoint that was written with the same choice of weights and optimiser.
    pub fn restore_checkpoint(&mut self, prefix: impl AsRef<Path>) -> Result<()> {
        self.optimizer.restore_checkpoint(prefix)
    }

    /// `fetched` and `fed` begin the names of the one value that is fetched and the extra one fed.
    fn descend(
        &self,
        fetched: &str,
        mut feeds: Vec<(String, Tensor)>,
        fed: &str,
        value: Tensor,
    ) -> Result<Tensor> {
        feeds.push((format!("{fed}{}", self.output), value));
        let request = Request::new().fetch(format!("{fetched}{}", self.output));
        let weights = self.model.weights.iter().map(|weight| &weight.name);
        let mut results = self.run(weights.clone().fold(request, Request::gradient), feeds)?;
        let first = results.remove(0);
        if !is_finite(&first)? {
            return Err(refusal(format!("the {fetched}{} is not finite", self.output)));
        }
        for (name, gradient) in weights.zip(&results) {
            if !is_finite(gradient)? {
                return Err(refusal(format!("the gradient for '{name}' is not finite")));
            }
        }
        self.update.run(&results)?;
        Ok(first)
    }

    fn run(&self, request: Request, mut feeds: Vec<(String, Tensor)>) -> Result<Vec<Tensor>> {
        let (session, mut values) = (&self.model.session, self.values()?);
        if self.model.file.must_freeze() {
            values.into_iter().try_for_each(|(name, value)| session.set_variable(&name, value))?;
        } else {
            feeds.append(&mut values);
        }
        let request = match session.model().default_signature() {
            Ok(signature) => Request { signature: Some(signature.name().into()), ..request },
            Err(_) => request,
        };
        let (names, values): (Vec<_>, Vec<_>) = feeds.into_iter().unzip();
        session.prepare(&names.into_iter().fold(request, Request::feed))?.run(&values)
    }

    /// The chosen weights as they are now, in the model's names and dtypes.
    fn values(&self) -> Result<Vec<(String, Tensor)>> {
        let value = |(weight, variable): (&super::Weight, &String)| {
            let value = self.optimizer.variable(variable)?.cast(weight.value.dtype())?;
            Ok((weight.name.clone(), value))
        };
        self.model.weights.iter().zip(&self.variables).map(value).collect()
    }
}

impl fmt::Debug for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tuning").field("output", &self.output).finish_non_exhaustive()
    }
}

/// ONNX allows any name, and TensorFlow few characters.
fn identifier(index: usize, name: &str) -> String {
    format!(
        "weight_{index}/{}",
        name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "_")
    )
}

fn is_finite(tensor: &Tensor) -> Result<bool> {
    Ok(match tensor.as_slice::<f64>() {
        Ok(values) => values.iter().all(|value| value.is_finite()),
        Err(_) => tensor.cast(DType::F32)?.as_slice::<f32>()?.iter().all(|value| value.is_finite()),
    })
}

fn refusal(message: String) -> Error {
    Error::format(ErrorKind::InvalidRequest, message, None)
}
