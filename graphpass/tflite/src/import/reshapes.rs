//! Spells out the reshapes that some ops leave to their options.

use graphpass::{Attr, Dim, NamedOp, Port};
use ndtensor::Tensor;

use super::builder::Builder;
use super::subgraph::{Operator, Subgraph};
use crate::Result;

impl Builder {
    /// Lets a `FULLY_CONNECTED` that makes a matrix of its input get one, before any `DEQUANTIZE`.
    pub fn feed_rows(
        &mut self,
        name: &str,
        (subgraph, operator): (&Subgraph, &Operator),
        op: NamedOp,
        inputs: &mut [Option<Port>],
    ) -> Result<NamedOp> {
        let flattens = op.attr("keep_num_dims") == Some(&false.into());
        let ([Some(x), Some(weights), ..], [Some(port), ..], true) =
            (&operator.inputs[..], inputs, flattens)
        else {
            return Ok(op);
        };
        let Some(&[_, Dim::Known(depth)]) = subgraph.tensor(*weights)?.dims.as_deref() else {
            return Ok(op);
        };
        let dims = subgraph.tensor(*x)?.dims.as_deref();
        if !matches!(dims, Some([_, last]) if last.known() == Some(depth)) {
            *port = self.reshape(&format!("{name}/rows"), *port, &[-1, depth]);
        }
        Ok(op.with_attr("keep_num_dims", true))
    }

    /// An old `RESHAPE` has its shape in an option, where `[0]` stands for a scalar's.
    pub fn feed_shape(
        &mut self,
        name: &str,
        op: NamedOp,
        inputs: &mut Vec<Option<Port>>,
    ) -> NamedOp {
        if let [x] | [x, None] = inputs[..] {
            let shape = op.attr("new_shape").and_then(Attr::as_ints).filter(|&shape| shape != [0]);
            let shape = Tensor::vector(shape.unwrap_or_default().to_vec());
            *inputs = vec![x, Some(self.constant(&format!("{name}/shape"), shape))];
        }
        op.without_attr("new_shape")
    }
}
