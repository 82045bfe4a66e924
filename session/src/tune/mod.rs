//! Fine-tuning: training some weights of a model's file, and writing it back in its own format.
//!
//! ```
//! use session::build::Trainer;
//! use session::tune::{FineTuner, Loss};
//! # let folder = tempfile::tempdir()?;
//! # let (file, tuned) = (folder.path().join("model.pb"), folder.path().join("tuned.pb"));
//! # let g = session::build::GraphBuilder::new();
//! # let x = g.placeholder("x", session::DType::F32, &[-1]);
//! # let _ = (x * g.constant([1f32]).named("head/scale")).named("y");
//! # g.save(&file)?;
//!
//! let mut tuning = FineTuner::open(&file)?
//!     .train(|weight| weight.mentions("head/"))
//!     .start("y", |_| Trainer::sgd(0.125))?;
//! for _ in 0..50 {
//!     tuning.step([("x", [2f32])], Loss::MeanSquaredError, [6f32])?;
//! }
//! tuning.save(&tuned)?;
//!
//! assert_eq!(session::Session::load(&tuned)?.run([("x", [1f32])], &["y"])?, [[3f32].into()]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod tuning;
mod weights;

use std::fmt;
use std::path::Path;

use crate::build::{GraphBuilder, Trainer};
use crate::frontend::Container;
use crate::{LoadOptions, Result, Session, SessionBuilder, formats};
pub use tuning::Tuning;
pub use weights::Weight;

/// How far an output is from its targets, as a mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Loss {
    /// There is a target for each element.
    MeanSquaredError,
    /// The output holds logits, and there is a target from 0 to 1 for each.
    BinaryCrossEntropy,
    /// The output's last axis holds the logits of classes, and each target is a class's index.
    CrossEntropy,
}

/// A model's file, and the choice of its weights that will train. At first all are chosen.
#[must_use]
pub struct FineTuner {
    session: Session,
    file: Box<dyn Container>,
    weights: Vec<Weight>,
}

impl FineTuner {
    /// Opens an ONNX file, a frozen GraphDef or a SavedModel.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &LoadOptions::new(), Session::builder())
    }

    /// The same, with settings for the file and for the session that runs it.
    pub fn open_with(
        path: impl AsRef<Path>,
        options: &LoadOptions,
        session: SessionBuilder,
    ) -> Result<Self> {
        let (model, file) = formats::open_to_rewrite(path.as_ref(), options)?;
        let session = session.build(model)?;
        let weights = weights::find(&session, file.must_freeze());
        Ok(Self { session, file, weights })
    }

    /// The weights that are chosen so far.
    pub fn weights(&self) -> &[Weight] {
        &self.weights
    }

    /// Keeps only the weights that `is_chosen` accepts. The others stay as they are.
    pub fn train(mut self, is_chosen: impl FnMut(&Weight) -> bool) -> Self {
        self.weights.retain(is_chosen);
        self
    }

    /// Starts to train `output`, which is a signature's output or any tensor. The closure's builder
    /// has the [step](GraphBuilder::global_step) for a [`Schedule`](crate::build::Schedule).
    ///
    /// # Errors
    ///
    /// If no weight is chosen, or the trainer's settings are out of range.
    pub fn start(
        self,
        output: &str,
        trainer: impl for<'g> FnOnce(&'g GraphBuilder) -> Trainer<'g>,
    ) -> Result<Tuning> {
        let builder = GraphBuilder::new();
        Tuning::new(self, output, &builder, &trainer(&builder))
    }
}

impl fmt::Debug for FineTuner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FineTuner").field("weights", &self.weights).finish_non_exhaustive()
    }
}
