//! A case's command line and its files.

use std::collections::BTreeMap;
use std::error::Error;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use session::ndtensor::{Tensor, npy};

/// Reading a flag takes it out, so that one which nothing reads is noticed.
pub struct Call {
    pub verb: String,
    /// Each flag with the words after it. Those after the verb have the flag "".
    flags: Vec<(String, Vec<String>)>,
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Call {
    pub fn new(parts: Vec<Vec<u8>>) -> Result<Self> {
        let mut parts = parts.into_iter();
        let args: Vec<String> = serde_json::from_slice(&parts.next().unwrap_or_default())?;
        let mut files = BTreeMap::new();
        while let (Some(name), Some(contents)) = (parts.next(), parts.next()) {
            files.insert(String::from_utf8(name)?, contents);
        }
        let (verb, args) = args.split_first().context("there is no verb")?;
        let flag = |words: &[String]| match words[0].strip_prefix("--") {
            Some(flag) => (flag.into(), words[1..].into()),
            None => (String::new(), words.into()),
        };
        let flags = args.chunk_by(|_, next| !next.starts_with("--")).map(flag).collect();
        Ok(Self { verb: verb.clone(), flags, files })
    }

    pub fn has(&mut self, flag: &str) -> bool {
        self.flags.extract_if(.., |given| given.0 == flag).count() > 0
    }

    pub fn words(&mut self, flag: &str) -> Vec<String> {
        self.flags.extract_if(.., |given| given.0 == flag).flat_map(|given| given.1).collect()
    }

    pub fn word(&mut self, flag: &str) -> Result<String> {
        self.words(flag).pop().with_context(|| format!("--{flag} is missing"))
    }

    pub fn number<T>(&mut self, flag: &str) -> Result<Option<T>>
    where
        T: FromStr<Err: Error + Send + Sync + 'static>,
    {
        Ok(self.words(flag).pop().map(|word| word.parse()).transpose()?)
    }

    pub fn contents(&self, name: &str) -> Result<&[u8]> {
        Ok(self.files.get(name).with_context(|| format!("the case has no file {name}"))?)
    }

    /// The contents of the file that the flag names, if it is given.
    pub fn file(&mut self, flag: &str) -> Result<Option<&[u8]>> {
        self.words(flag).pop().map(|name| self.contents(&name)).transpose()
    }

    pub fn array(&mut self, flag: &str) -> Result<Option<Tensor>> {
        Ok(self.file(flag)?.map(npy::read).transpose()?)
    }

    pub fn finish(self) -> Result<()> {
        ensure!(self.flags.is_empty(), "xtask/wasm does not read {:?}", self.flags);
        Ok(())
    }
}

pub fn npy_bytes(tensor: &Tensor) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    npy::write(&mut bytes, tensor)?;
    Ok(bytes)
}
