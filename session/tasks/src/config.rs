//! The JSON files that describe a model.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result};

/// One file's settings. A file that is absent has none, and `null` counts as not set.
#[derive(Clone)]
pub(crate) struct Config {
    path: PathBuf,
    value: Value,
}

impl Config {
    pub fn read(path: PathBuf) -> Result<Self> {
        let value = match read_text(&path)? {
            Some(text) => serde_json::from_str(&text).map_err(|why| Error::file(&path, why))?,
            None => Value::Null,
        };
        Ok(Self { path, value })
    }

    pub fn exists(&self) -> bool {
        !self.value.is_null()
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// The settings under a key.
    pub fn section(&self, key: &str) -> Self {
        Self { path: self.path.clone(), value: self.value[key].clone() }
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        serde::Deserialize::deserialize(&self.value[key]).map_err(|why| self.fault(key, &why))
    }

    /// The first of several spellings that is set.
    pub fn any<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<Option<T>> {
        keys.iter().find_map(|key| self.get(key).transpose()).transpose()
    }

    #[cfg(any(feature = "generate", feature = "transcribe"))]
    pub fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| self.fault(key, &"it is not set"))
    }

    pub fn fault(&self, key: &str, why: &dyn std::fmt::Display) -> Error {
        Error::file(&self.path, format!("'{key}': {why}"))
    }
}

/// A file's text without a byte order mark, or nothing if there is no such file.
pub(crate) fn read_text(path: &Path) -> Result<Option<String>> {
    match fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))),
        Err(why) if why.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(why) => Err(Error::file(path, why)),
    }
}
