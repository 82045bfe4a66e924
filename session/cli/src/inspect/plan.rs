//! `tensorill inspect --plan`.

use anyhow::Result;
use session::{Model, Request, Session};

/// The graph after `stage`, for a run in which each input of the model is fed.
pub fn explain(model: Model, args: &super::Args, stage: &str) -> Result<String> {
    let graph = model.graph();
    let feeds: Vec<String> = match args.selection.signature(&model)? {
        Some(signature) => signature.inputs().iter().map(|input| input.tensor.clone()).collect(),
        None => graph.parameters().iter().map(|&node| graph.port_name(node.into())).collect(),
    };
    let fetches = args.selection.outputs(&model)?.into_iter().map(|output| output.tensor);
    let request =
        fetches.fold(feeds.into_iter().fold(Request::new(), Request::feed), Request::fetch);

    let session = Session::builder().limits(args.loading.limits()).build(model)?;
    args.selection.init.iter().try_for_each(|op| session.run_targets(&[op]))?;
    let explanation = session.explain(&request, stage)?;
    let declined = explanation.declined.iter().map(|reason| format!("declined: {reason}\n"));
    Ok(explanation.graph + &declined.collect::<String>())
}
