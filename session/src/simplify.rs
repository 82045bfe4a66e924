//! The passes that a request's graph goes through before it is lowered.

use graphpass::passes::{FoldBatchNorm, FoldConstants, SinkConstants};
use graphpass::{DeclaredShapes, Dialect, Graph, NamedOp, PassManager};

use crate::environment::Environment;
use crate::{Format, Result};

/// A value that is folded need not be computed in every run, which is worth more memory than a
/// file should grow by.
const MOST_GROWTH_OF_NODE: usize = 4 << 20;
const MOST_GROWTH: usize = 64 << 20;

pub(crate) fn simplify(graph: &mut Graph<NamedOp>, environment: &Environment) -> Result<()> {
    let dialect = dialect(environment.format, graph);
    let folding = FoldConstants::new()
        .with_max_node_growth(MOST_GROWTH_OF_NODE)
        .with_max_total_growth(MOST_GROWTH);
    PassManager::standard(&*dialect)
        .with_evaluator(environment)
        .with_declared_shapes(DeclaredShapes::Trust)
        .replacing(folding)
        .replacing(SinkConstants::sharing_memory())
        // Packing folds it in, and makes no copy of the weights to do so.
        .without(FoldBatchNorm::NAME)
        .run(graph)?;
    Ok(())
}

fn dialect(format: Format, graph: &Graph<NamedOp>) -> Box<dyn Dialect<NamedOp>> {
    match format {
        #[cfg(feature = "tensorflow")]
        Format::TensorFlow => Box::new(tensorill_tensorflow::TensorFlow),
        #[cfg(feature = "onnx")]
        Format::Onnx => {
            // Each op is read by its own version, so any that the importer takes would do.
            const OLDEST_OPSET: i64 = 7;
            let standard =
                graph.nodes().map(|node| graph.op(node)).filter(|op| op.domain().is_empty());
            let opset = standard.map(NamedOp::version).fold(OLDEST_OPSET, i64::max);
            Box::new(tensorill_onnx::OnnxDialect::new(opset))
        }
    }
}
