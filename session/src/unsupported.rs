//! Finding what a session could not run, without starting one.

use graphpass::{Graph, NamedOp};
use runtime::Plan;

use crate::{Error, Model, NodeError, Request, Result, Session};

impl Model {
    /// The ops and attributes that a session cannot run, with one node for each. It looks at what
    /// the signatures and their set-up need, or else at the whole graph, and runs nothing.
    ///
    /// # Errors
    ///
    /// If the graph could not run whatever its ops: it has a cycle, say.
    pub fn unsupported_ops(&self) -> Result<Vec<NodeError>> {
        let compiler = Session::builder().threads(1).compiler(self);
        let served = (!self.signatures.is_empty()).then(|| self.served_part()).transpose()?;
        let graph = served.as_ref().unwrap_or(&self.graph);
        graph.validate()?;
        match compiler.lower(graph, false) {
            Err(Error::Unsupported(refusals)) => Ok(refusals),
            lowered => Plan::new(&lowered?).map(|_| Vec::new()),
        }
    }

    fn served_part(&self) -> Result<Graph<NamedOp>> {
        let outputs = self.signatures.iter().flat_map(|signature| &signature.outputs);
        let request = outputs.map(|output| &output.tensor).fold(Request::new(), Request::fetch);
        let targets = self.setup.iter().flat_map(|(request, _)| &request.targets);
        Ok(self.graph.cut(&targets.fold(request, Request::target).resolve(&self.graph)?)?)
    }
}
