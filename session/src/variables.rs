//! Reading and setting a session's variables from outside its graph.

use std::sync::Arc;

use graphpass::{Attr, Fact, NodeId, Operator, Role};
use ndtensor::Tensor;
use ops::state::Variable;

use crate::admit::Feed;
use crate::{Error, Model, Result, Session, TensorSpec};

impl Model {
    /// The variables, each under the name of its node.
    pub fn variables(&self) -> Vec<TensorSpec> {
        self.graph.nodes().filter_map(|node| self.variable_at(node)).collect()
    }

    fn variable_at(&self, node: NodeId) -> Option<TensorSpec> {
        let op = self.graph.op(node);
        matches!(op.role(), Role::RefVariable | Role::VariableHandle).then(|| {
            let fact = Fact::UNKNOWN.with_dtype(op.attr("dtype").and_then(Attr::as_dtype));
            let fact = match op.attr("shape") {
                // The oldest op writes an unknown shape as a scalar's.
                Some(Attr::Shape(Some(dims))) if !dims.is_empty() || op.name() != "Variable" => {
                    fact.with_shape(dims.iter().cloned())
                }
                _ => fact,
            };
            let (name, tensor) = (self.graph.name(node).into(), self.graph.port_name(node.into()));
            TensorSpec { name, tensor, fact }
        })
    }
}

impl Session {
    /// The value of one of the model's [variables](Model::variables). Later changes leave it as it is.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// # let _ = (g.variable("scale", [2f32]).read() * 10.0).named("y");
    /// # let _ = g.initializer().named("init");
    /// # let session = g.session()?;
    /// session.run_targets(&["init"])?;
    /// assert_eq!(session.variable("scale")?, [2f32].into());
    ///
    /// session.set_variable("scale", [3.0])?;
    /// assert_eq!(session.run(&[], &["y"])?[0], [30f32].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such variable, or it has no value yet.
    pub fn variable(&self, name: &str) -> Result<Tensor> {
        self.find_variable(name)?.0.read().map_err(|fault| Error::fetch(name, fault.to_string()))
    }

    /// Gives a variable a new value for all later runs, prepared ones too. Those that had taken it
    /// for a constant are compiled again.
    ///
    /// # Errors
    ///
    /// If there is no such variable, or the value does not fit it as a feed must fit an input.
    pub fn set_variable(&self, name: &str, value: impl Into<Tensor>) -> Result<()> {
        let (variable, spec) = self.find_variable(name)?;
        let value = Feed::of_variable(&spec, self.0.compiler.casts_feeds).admit(value.into())?;
        variable.set(value).map_err(|fault| Error::feed(name, fault.to_string()))
    }

    fn find_variable(&self, name: &str) -> Result<(Arc<Variable>, TensorSpec)> {
        let (model, compiler) = (self.model(), &self.0.compiler);
        let node = model.graph.find_tensor(name).map(|port| port.node);
        let Some((node, spec)) = node.and_then(|node| Some((node, model.variable_at(node)?)))
        else {
            let known = model.variables();
            return Err(Error::unknown_name(
                "variable",
                name,
                known.iter().map(|spec| &*spec.name),
            ));
        };
        let found =
            compiler.frontend.variable(&compiler.environment, model.graph.op(node), &spec.name);
        let refusal =
            || Error::fetch(name, "its dtype is not supported, or it lasts for one run only");
        Ok((found.ok_or_else(refusal)?, spec))
    }
}
