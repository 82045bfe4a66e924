//! The turns of a conversation.

use minijinja::Value;
use minijinja::value::ValueKind;

use crate::error::ensure;
use crate::{Error, Result};

/// One turn of a conversation, as a chat template takes it.
#[derive(Clone, Debug, PartialEq)]
pub struct Message(pub(super) Value);

impl Message {
    /// A turn of any role.
    pub fn new(role: &str, content: &str) -> Self {
        Self(Value::from_pairs([("role", role), ("content", content)]))
    }

    /// Instructions that come before the conversation.
    pub fn system(content: &str) -> Self {
        Self::new("system", content)
    }

    /// What the user says.
    pub fn user(content: &str) -> Self {
        Self::new("user", content)
    }

    /// What the model has said.
    pub fn assistant(content: &str) -> Self {
        Self::new("assistant", content)
    }

    /// Reads a JSON list of objects that have a `role` and a `content`, or an object with such a list
    /// as its `messages`. The template also sees their other keys, such as `tool_calls`.
    ///
    /// ```
    /// use tensorill_tasks::Message;
    ///
    /// let messages = Message::from_json(r#"[{"role": "user", "content": "Hello"}]"#)?;
    /// assert_eq!(messages, [Message::user("Hello")]);
    /// # Ok::<(), tensorill_tasks::Error>(())
    /// ```
    pub fn from_json(json: &str) -> Result<Vec<Self>> {
        let value = parse(json.trim_start_matches('\u{feff}'))?;
        let list = value.get_attr("messages").ok().filter(|it| !it.is_undefined()).unwrap_or(value);
        ensure!(list.kind() == ValueKind::Seq, Invalid, "the messages must be a JSON list");
        let messages: Vec<_> = list.try_iter().into_iter().flatten().map(Self).collect();
        for (number, message) in (1..).zip(&messages) {
            ensure!(message.role().is_some(), Invalid, "message {number} has no 'role'");
            let has = |key| message.0.get_attr(key).is_ok_and(|it| !it.is_undefined());
            ensure!(
                has("content") || has("tool_calls"),
                Invalid,
                "message {number} has no 'content'"
            );
        }
        Ok(messages)
    }

    /// Who speaks.
    pub fn role(&self) -> Option<String> {
        self.text("role")
    }

    /// What is said, if it is plain text.
    pub fn content(&self) -> Option<String> {
        self.text("content")
    }

    fn text(&self, key: &str) -> Option<String> {
        self.0.get_attr(key).ok()?.as_str().map(Into::into)
    }
}

/// Keys keep their order, as a template that prints them shows it to the model.
pub(super) fn parse(json: &str) -> Result<Value> {
    serde_json::from_str(json).map_err(|why| Error::Invalid(format!("invalid JSON: {why}")))
}
