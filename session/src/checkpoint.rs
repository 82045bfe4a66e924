//! Saving all of a session's variables in TensorFlow's checkpoint format, and restoring them.

use std::path::Path;

use ndtensor::Tensor;
use tensorill_tensorflow::{Checkpoint, Reader};

use crate::admit::Feed;
use crate::tensorflow_error::sorted;
use crate::{Result, Session, TensorSpec};

impl Session {
    /// Writes all [variables](crate::Model::variables) under their names, an optimiser's included,
    /// to `PREFIX.index` and `PREFIX.data-00000-of-00001`. An earlier checkpoint there is replaced
    /// whole or not at all. Call it between runs that change variables, not during one.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let prefix = folder.path().join("model.ckpt");
    /// let g = session::build::GraphBuilder::new();
    /// let count = g.variable("count", 0);
    /// let (increment, init) = (count.assign_add(1), g.initializer());
    /// let first = g.session()?;
    /// init.run(&first)?;
    /// increment.eval(&first)?;
    /// first.save_checkpoint(&prefix)?;
    ///
    /// let second = g.session()?;
    /// second.restore_checkpoint(&prefix)?;
    /// assert_eq!(increment.eval(&second)?, 2.into());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a variable has no value yet, or the prefix's folder is missing or cannot be written.
    pub fn save_checkpoint(&self, prefix: impl AsRef<Path>) -> Result<()> {
        let entry = |spec: TensorSpec| self.variable(&spec.name).map(|value| (spec.name, value));
        let entries = self.state().map(entry).collect::<Result<Vec<_>>>()?;
        Checkpoint::write(prefix, &entries).map_err(sorted)
    }

    /// Gives every variable the value that a checkpoint holds under its name, so no initialiser
    /// need run. What else the checkpoint holds is ignored.
    ///
    /// # Errors
    ///
    /// If a variable is missing, damaged, or has another dtype or shape. Then none has changed.
    pub fn restore_checkpoint(&self, prefix: impl AsRef<Path>) -> Result<()> {
        // The values must outlast the file, which the next save is likely to replace.
        let reader = Reader::new().map_files(false);
        let checkpoint = Checkpoint::open_with(prefix, &reader).map_err(sorted)?;
        let entry = |spec: TensorSpec| -> Result<(String, Tensor)> {
            let value = checkpoint.tensor(&spec.name).map_err(sorted)?;
            let value = Feed::of_variable(&spec, false).admit(value)?;
            Ok((spec.name, value))
        };
        let entries = self.state().map(entry).collect::<Result<Vec<_>>>()?;
        entries.into_iter().try_for_each(|(name, value)| self.set_variable(&name, value))
    }

    /// A SavedModel has restored all that it uses, and may declare copies that stay empty.
    fn state(&self) -> impl Iterator<Item = TensorSpec> {
        let is_restored = !self.model().parts.is_empty();
        let is_used = move |spec: &TensorSpec| !is_restored || self.variable(&spec.name).is_ok();
        self.model().variables().into_iter().filter(is_used)
    }
}
