//! One of a model's files, with the name that messages call it by.

use std::io;
use std::path::Path;

use buffa::Message;
use buffa::bytes::{Buf, Bytes};
use buffa::text::TextFormat;
use tensorill_protobuf::{Payloads, Schema, Source};

use crate::error::{Error, Fault, Result};
use crate::proto;

#[derive(Clone, Debug)]
pub(crate) struct File {
    name: String,
    pub(crate) contents: Source,
}

impl File {
    pub(crate) fn open(path: &Path, on_demand: bool) -> Result<Self> {
        let contents = Source::open(path, on_demand).map_err(unreadable(path))?;
        Ok(File { name: path.display().to_string(), contents })
    }

    pub(crate) fn in_memory(bytes: Bytes) -> Self {
        File { name: "the data".into(), contents: Source::InMemory(bytes) }
    }

    /// Up to `len` of the first bytes.
    pub(crate) fn head(&self, len: usize) -> Result<Bytes> {
        let head = self.contents.slice(0..len);
        head.as_ref().unwrap_or(&self.contents).read().map_err(unreadable(self.name.as_ref()))
    }

    /// The message in either form, whatever the file is called, and what its tensors' contents
    /// stand for.
    pub(crate) fn decode<M: Message + TextFormat>(
        &self,
        format: &'static str,
        schema: &Schema,
    ) -> Result<(M, Payloads)> {
        let (bytes, payloads) =
            self.contents.skim(schema).map_err(unreadable(self.name.as_ref()))?;
        let message = if proto::is_binary(bytes.chunk()) {
            proto::decode_skimmed(bytes, self.contents.len())
        } else {
            proto::decode_text_file(bytes.chunk())
        };
        Ok((message.map_err(|fault| self.is_not(format, fault))?, payloads))
    }

    /// The error for a file that is not what it should be.
    pub(crate) fn is_not(&self, format: &'static str, fault: impl Into<Fault>) -> Error {
        fault.into().into_error(|reason| Error::Format { file: self.name.clone(), format, reason })
    }
}

fn unreadable(path: &Path) -> impl FnOnce(ndtensor::Error) -> Error {
    move |error| match error {
        ndtensor::Error::Io(error) => Error::io(path)(error),
        other => Error::io(path)(io::Error::other(other)),
    }
}
