//! Limiting gradients.

use super::Output;

/// A limit on gradients, which must be positive.
///
/// ```
/// # use session::build::{Clip, GraphBuilder};
/// # let g = GraphBuilder::new();
/// let clipped = Clip::GlobalNorm(2.5).apply(&[g.constant(3f32), g.constant(4f32)]);
/// assert_eq!(g.stack(clipped, 0).eval(&g.session()?)?, [1.5f32, 2.0].into());
/// # Ok::<(), session::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Clip {
    /// Each element is kept from minus this to this.
    Value(f64),
    /// Each tensor is scaled down until its Euclidean norm is at most this.
    Norm(f64),
    /// All are scaled down alike until the norm of all their elements is at most this.
    GlobalNorm(f64),
}

impl Clip {
    /// The gradients within the limit. [`Trainer::clip`](super::Trainer::clip) does this by itself.
    #[track_caller]
    pub fn apply<'g>(self, gradients: &[Output<'g>]) -> Vec<Output<'g>> {
        let Some(g) = gradients.first().map(|first| first.builder) else { return Vec::new() };
        g.note_caller();
        let (Clip::Value(limit) | Clip::Norm(limit) | Clip::GlobalNorm(limit)) = self;
        if limit.is_nan() || limit <= 0.0 {
            return vec![g.fail(format!("the limit of {self:?} is not positive")); gradients.len()];
        }
        // Written so, an infinite limit gives 1.
        let excess = |squares: Output<'g>| (squares.sqrt() / limit).maximum(1);
        let all = gradients.iter().copied();
        match self {
            Clip::Value(_) => all.map(|each| each.clip(-limit, limit)).collect(),
            Clip::Norm(_) => all.map(|each| each / excess(each.square().sum())).collect(),
            Clip::GlobalNorm(_) => {
                let squares = all.clone().map(|each| each.square().sum());
                let total = squares.reduce(|total, next| total + next.cast_like(total));
                total
                    .map(excess)
                    .map_or_else(Vec::new, |by| all.map(|each| each / by.cast_like(each)).collect())
            }
        }
    }
}
