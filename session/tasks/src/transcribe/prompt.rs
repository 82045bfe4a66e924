//! The tokens that tell Whisper what to do: the language, the task, and whether to give times.

use std::collections::BTreeMap;

use crate::config::Config;
use crate::error::ensure;
use crate::{Error, Result};

const ENGLISH: &str = "en";

pub(super) struct Prompts {
    pub start: u32,
    /// Each code with its token. A model that knows only English has none.
    pub languages: Vec<(String, u32)>,
    tasks: BTreeMap<String, u32>,
    /// The language and the task that a fine-tuned model is set to.
    language: Option<String>,
    task: String,
}

impl Prompts {
    pub fn read(config: &Config) -> Result<Self> {
        let tokens: BTreeMap<String, u32> = match config.get("is_multilingual")? {
            Some(false) => BTreeMap::new(),
            _ => config.get("lang_to_id")?.unwrap_or_default(),
        };
        let languages: Vec<_> = tokens.iter().map(|(name, &id)| (code(name), id)).collect();
        let tasks: BTreeMap<String, u32> = config.get("task_to_id")?.unwrap_or_default();
        let forced: Vec<(usize, Option<u32>)> =
            config.get("forced_decoder_ids")?.unwrap_or_default();
        let is_forced = |token: u32| forced.iter().any(|forced| forced.1 == Some(token));
        let language = languages.iter().find(|it| is_forced(it.1)).map(|it| it.0.clone());
        let task = tasks.iter().find(|it| is_forced(*it.1)).map(|it| it.0.clone());
        // The file may name a language in full, and then it is left to detection.
        let named = config.get::<String>("language")?.map(|name| code(&name));
        Ok(Self {
            start: config.require("decoder_start_token_id")?,
            language: named.filter(|name| languages.iter().any(|it| it.0 == *name)).or(language),
            task: config.get("task")?.or(task).unwrap_or("transcribe".into()),
            languages,
            tasks,
        })
    }

    /// The code of the language, unless it has to be detected.
    pub fn language(&self, asked: Option<&str>) -> Result<Option<String>> {
        let asked = asked.map(code);
        if self.languages.is_empty() {
            let asked = asked.unwrap_or(ENGLISH.into());
            ensure!(asked == ENGLISH, Invalid, "the model knows only English, and not '{asked}'");
            return Ok(Some(asked));
        }
        let language = asked.or_else(|| self.language.clone());
        language.map(|code| self.token(&code).map(|_| code)).transpose()
    }

    /// The tokens that each window starts with.
    pub fn tokens(&self, language: &str, translates: bool) -> Result<Vec<u32>> {
        if self.languages.is_empty() {
            ensure!(!translates, Invalid, "the model knows only English, and cannot translate");
            return Ok(vec![self.start]);
        }
        let name = if translates { "translate" } else { &self.task };
        let unknown = || Error::Unsupported(format!("the model has no task '{name}'"));
        Ok(vec![self.start, self.token(language)?, *self.tasks.get(name).ok_or_else(unknown)?])
    }

    fn token(&self, code: &str) -> Result<u32> {
        self.languages.iter().find(|it| it.0 == code).map(|it| it.1).ok_or_else(|| {
            let known = Vec::from_iter(self.languages.iter().map(|it| &*it.0)).join(" ");
            Error::Invalid(format!("the model knows no language '{code}'; its codes are: {known}"))
        })
    }
}

/// `de` for `<|de|>`, `DE` and `de-CH`.
fn code(name: &str) -> String {
    let name = name.trim_matches(['<', '|', '>']);
    name.split(['-', '_']).next().unwrap_or(name).to_lowercase()
}
