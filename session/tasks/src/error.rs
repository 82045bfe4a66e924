//! What can go wrong, in words for someone who has a model's folder.

use std::path::{Path, PathBuf};

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a model did not load, or a task did not finish.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is neither a folder nor a repository in the Hugging Face cache.
    #[error(
        "'{repository}' is not a folder, and not in the Hugging Face cache at {}; \
         `hf download {repository}` downloads it",
        cache.display()
    )]
    #[non_exhaustive]
    NotDownloaded {
        /// The repository's name.
        repository: String,
        /// Where it was looked for.
        cache: PathBuf,
    },

    /// The folder lacks a file that the task needs.
    #[error("{} has no {what}; {advice}", folder.display())]
    #[non_exhaustive]
    Missing {
        /// The model's folder.
        folder: PathBuf,
        /// What it lacks.
        what: String,
        /// How to get it.
        advice: String,
    },

    /// A file could not be read, or holds something else than it should.
    #[error("cannot read {}: {source}", path.display())]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        source: Box<dyn std::error::Error + Send + Sync>,
    },

    /// The folder does not have this variant, or has several and no default.
    #[error("the model has no variant '{name}'; choose one of: {}", known.join(", "))]
    #[non_exhaustive]
    Variant {
        /// The name that was asked for.
        name: String,
        /// The variants that there are.
        known: Vec<String>,
    },

    /// The model is not made for this task, or needs something that is not supported.
    #[error("{0}")]
    Unsupported(String),

    /// A prompt leaves no room for an answer.
    #[error("the prompt has {tokens} tokens, and the model's context holds only {context}")]
    #[non_exhaustive]
    TooLong {
        /// The prompt's length.
        tokens: usize,
        /// The most tokens that the model can attend to.
        context: usize,
    },

    /// The chat template is faulty, or refuses the messages.
    #[error("the chat template failed: {0}")]
    Template(String),

    /// An option or an input cannot be used.
    #[error("{0}")]
    Invalid(String),

    /// A graph did not load or run.
    #[error(transparent)]
    Session(#[from] session::Error),
}

impl Error {
    pub(crate) fn file(
        path: &Path,
        source: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        Self::File { path: path.into(), source: source.into() }
    }
}

impl From<ndtensor::Error> for Error {
    fn from(error: ndtensor::Error) -> Self {
        Self::Session(error.into())
    }
}

/// Returns an error of this kind, with a formatted message, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
