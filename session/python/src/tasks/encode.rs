//! Embedding and reranking. Each also returns how many texts were cut.

use pyo3::prelude::*;
use session::Tensor;
use tensorill_tasks::{EmbedOptions, Pooling};

use super::folder::{Location, with_given};
use crate::arrays;
use crate::detach::detach;
use crate::error::{Error, Result};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Options {
    pooling: Option<String>,
    normalize: Option<bool>,
    prefix: Option<String>,
    prompt_name: Option<String>,
    max_length: Option<usize>,
}

#[pyclass(frozen, module = "tensorill._native")]
pub struct Embedder(tensorill_tasks::Embedder);

#[pymethods]
impl Embedder {
    #[new]
    fn new(py: Python<'_>, location: Location, given: Options) -> Result<Self> {
        let mut options =
            with_given!(EmbedOptions::new(), given, normalize, prefix, prompt_name, max_length);
        if let Some(name) = given.pooling {
            options = options.pooling(name.parse::<Pooling>().map_err(Error::invalid)?);
        }
        detach(py, || tensorill_tasks::Embedder::load_with(&location.open()?, &options)).map(Self)
    }

    fn embed<'py>(
        &self,
        py: Python<'py>,
        texts: Vec<String>,
    ) -> Result<(Bound<'py, PyAny>, usize)> {
        let embeddings = detach(py, || self.0.embed(&texts))?;
        Ok((arrays::export(py, embeddings.vectors)?, embeddings.truncated))
    }
}

#[pyclass(frozen, module = "tensorill._native")]
pub struct Reranker(tensorill_tasks::Reranker);

#[pymethods]
impl Reranker {
    #[new]
    fn new(py: Python<'_>, location: Location) -> Result<Self> {
        detach(py, || tensorill_tasks::Reranker::load(&location.open()?)).map(Self)
    }

    fn score<'py>(
        &self,
        py: Python<'py>,
        query: &str,
        texts: Vec<String>,
    ) -> Result<(Bound<'py, PyAny>, usize)> {
        let scores = detach(py, || self.0.score(query, &texts))?;
        Ok((arrays::export(py, Tensor::vector(scores.logits))?, scores.truncated))
    }
}
