//! Losses. Each gives a value for each example, so that examples can be weighted or masked.

use super::{Operand, Output};

/// Losses, on logits: the scores before a softmax or a sigmoid.
impl<'g> Output<'g> {
    /// The cross-entropy over the last axis, with the chance of each class in `labels`.
    #[track_caller]
    pub fn softmax_cross_entropy(self, labels: impl Into<Operand<'g>>) -> Self {
        -(self.log_softmax() * self.of_same_shape(labels)).reduce_sum(-1)
    }

    /// The cross-entropy over the last axis, with the number of the right class in `labels`.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let logits = g.constant([[0f32, 0.0], [-50.0, 50.0]]);
    /// let losses = logits.sparse_softmax_cross_entropy([0, 1]);
    /// assert!(losses.eval(&g.session()?)?.is_close(&[2f32.ln(), 0.0].into(), 0.0, 1e-6));
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn sparse_softmax_cross_entropy(self, labels: impl Into<Operand<'g>>) -> Self {
        let (g, labels) = (self.builder, self.builder.constant(labels));
        let of_rows = |logits: Self, labels: Self| {
            logits.apply("SparseSoftmaxCrossEntropyWithLogits").input(labels).output()
        };
        if self.static_shape().is_some_and(|shape| shape.len() == 2) {
            return of_rows(self, labels);
        }
        let classes = self.shape().gather(self.rank() - 1, 0);
        let rows = self.reshape(g.stack([g.constant(-1), classes], 0));
        of_rows(rows, labels.reshape([-1])).reshape(labels.shape())
    }

    /// The cross-entropy of each element on its own, with the chance of "yes" in `labels`.
    #[track_caller]
    pub fn sigmoid_cross_entropy(self, labels: impl Into<Operand<'g>>) -> Self {
        let labels = self.of_same_shape(labels);
        labels * (-self).softplus() + (1.0 - labels) * self.softplus()
    }

    /// The squares of the differences from `targets`.
    #[track_caller]
    pub fn squared_error(self, targets: impl Into<Operand<'g>>) -> Self {
        (self - self.of_same_shape(targets)).square()
    }

    /// A column against a vector would broadcast to a matrix, and train to nonsense with no error.
    #[track_caller]
    fn of_same_shape(self, labels: impl Into<Operand<'g>>) -> Self {
        let labels = self.beside(labels);
        match self.static_shape().zip(labels.static_shape()) {
            Some((own, other)) if own.len() != other.len() => self
                .builder
                .fail(format!("labels of shape {other:?} do not fit predictions of shape {own:?}")),
            _ => labels,
        }
    }
}
