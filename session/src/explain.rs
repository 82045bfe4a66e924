//! What the stages make of a request, for people to read.

use std::fmt::Display;

use crate::{Error, Request, Result, Session};

/// The graph after one stage of compiling. Its text is for people, and may change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// One line for each node, or for each step of the plan.
    pub graph: String,
    /// The fusions that were declined up to that stage: the rewrite, the node and the reason.
    pub declined: Vec<String>,
}

impl Session {
    /// Compiles a request, and shows it after a `stage`: `cut`, `freeze`, `simplify`, `lower`,
    /// `recognize`, `fuse` or `plan`, or any one rewrite. The error for another name lists them all.
    ///
    /// ```
    /// # use session::{DType, Request};
    /// # let g = session::build::GraphBuilder::new();
    /// # let _ = (g.placeholder("x", DType::F32, &[-1]) * 1.0).tanh().named("y");
    /// # let session = g.session()?;
    /// let request = Request::new().feed("x").fetch("y");
    /// assert!(session.explain(&request, "cut")?.graph.contains("Mul"));
    /// assert!(!session.explain(&request, "simplify")?.graph.contains("Mul"));
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn explain(&self, request: &Request, stage: &str) -> Result<Explanation> {
        let (mut found, mut stages, mut declined) = (None, Vec::new(), Vec::new());
        let mut see = |name, graph: &dyn Display, reasons| {
            stages.push(name);
            declined.extend(reasons);
            if name == stage {
                found = Some(Explanation { graph: graph.to_string(), declined: declined.clone() });
            }
        };
        let (model, mut request) = (self.model(), request.clone());
        if let Some(signature) = model.signature_of(&request)? {
            signature.complete(model.graph(), &mut request)?;
            request = signature.in_tensor_names(model.graph(), &request)?;
        }
        self.0.compiler.compile(model, &request, self.0.effort, &mut see)?;
        let reason = format!("there is no stage '{stage}', only {}", stages.join(", "));
        found.ok_or(Error::InvalidGraph(reason))
    }
}
