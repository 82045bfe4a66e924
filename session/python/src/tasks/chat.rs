//! A conversation that keeps its KV cache.

use pyo3::prelude::*;
use tensorill_tasks::{Chat as Conversation, Message};

use super::generate::{Answer, Generator, Options, handing_to};
use crate::detach::detach;
use crate::error::Result;

self_cell::self_cell! {
    /// A Python object can borrow nothing, so the conversation lies beside its generator.
    struct Owned {
        owner: Py<Generator>,
        #[not_covariant]
        dependent: Conversation,
    }
}

#[pyclass(module = "tensorill._native")]
pub struct Chat(Owned);

#[pymethods]
impl Chat {
    #[new]
    fn new(py: Python<'_>, generator: Py<Generator>) -> Result<Self> {
        detach(py, || Owned::try_new(generator, |generator| generator.get().0.chat())).map(Self)
    }

    /// `history` is the conversation so far, in JSON.
    fn say(
        &mut self,
        py: Python<'_>,
        history: &str,
        text: &str,
        options: Options,
        on_text: Option<Py<PyAny>>,
    ) -> Result<Answer> {
        let history = Message::from_json(history)?;
        let answer = detach(py, || {
            self.0.with_dependent_mut(|_, chat| {
                *chat.messages_mut() = history;
                chat.stream(text, &options.into(), handing_to(on_text))
            })
        });
        answer.map(Answer::from)
    }
}
