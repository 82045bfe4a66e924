//! Finding what a session could not run, without starting one.

use graphpass::{Graph, NamedOp};
use runtime::Plan;

use crate::{Error, Model, NodeError, Request, Result, Session, SessionBuilder};

impl Model {
    /// The ops and attributes that a session cannot run, with one node for each. It looks at what
    /// the signatures and their set-up need, or else at the whole graph, and runs nothing.
    ///
    /// ```
    /// # use session::{DType, Session};
    /// let g = session::build::GraphBuilder::new();
    /// let _ = g.op("Mystery").input(1).custom([DType::I32]).output();
    /// let model = g.model()?;
    /// assert_eq!(model.unsupported_ops()?[0].op, "Mystery");
    ///
    /// let builder = Session::builder().op("Mystery", |_, inputs| Ok(vec![inputs[0].clone()]));
    /// assert!(builder.unsupported_ops(&model)?.is_empty());
    /// # Ok::<(), session::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the graph could not run whatever its ops: it has a cycle, say.
    pub fn unsupported_ops(&self) -> Result<Vec<NodeError>> {
        Session::builder().threads(1).unsupported_ops(self)
    }

    fn served_part(&self) -> Result<Graph<NamedOp>> {
        let outputs = self.signatures.iter().flat_map(|signature| &signature.outputs);
        let request = outputs.map(|output| &output.tensor).fold(Request::new(), Request::fetch);
        let targets = self.setup.iter().flat_map(|(request, _)| &request.targets);
        Ok(self.graph.cut(&targets.fold(request, Request::target).resolve(&self.graph)?)?)
    }
}

impl SessionBuilder {
    /// As [`Model::unsupported_ops`], which has an example, but for the ops that were supplied.
    pub fn unsupported_ops(&self, model: &Model) -> Result<Vec<NodeError>> {
        let served = (!model.signatures.is_empty()).then(|| model.served_part()).transpose()?;
        let graph = served.as_ref().unwrap_or(&model.graph);
        graph.validate_structure()?;
        match self.clone().compiler(model).lower(graph, false) {
            Err(Error::Unsupported(refusals)) => Ok(refusals),
            lowered => Plan::new(&lowered?).map(|_| Vec::new()),
        }
    }
}
