#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod config;
#[cfg(any(feature = "generate", feature = "transcribe"))]
// Each of the two tasks uses only some of it.
#[cfg_attr(not(all(feature = "generate", feature = "transcribe")), allow(unused))]
mod decode;
mod encode;
mod error;
mod folder;
#[cfg(feature = "generate")]
mod generate;
mod inputs;
mod tokenizer;
#[cfg(feature = "transcribe")]
mod transcribe;

#[cfg(feature = "generate")]
pub use decode::Finish;
pub use encode::{EmbedOptions, Embedder, Embeddings, Pooling, Reranker, Scores};
pub use error::{Error, Result};
pub use folder::Folder;
#[cfg(feature = "generate")]
pub use generate::{Chat, GenerateOptions, Generation, Generator, LanguageModel, Message, Prompt};
pub use session;
#[cfg(feature = "transcribe")]
pub use transcribe::{Audio, Segment, TranscribeOptions, Transcriber, Transcript};

// Servers rely on this, and a private field could break it unnoticed.
const _: () = {
    const fn shareable<T: Send + Sync>() {}
    shareable::<(Embedder, Reranker, Error)>();
    #[cfg(feature = "generate")]
    shareable::<Generator>();
    #[cfg(feature = "transcribe")]
    shareable::<Transcriber>();
};
