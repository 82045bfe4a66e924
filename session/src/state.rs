//! Values that are carried from one run to the next.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use ndtensor::Tensor;
use runtime::{Cache, Fault, OpResult};

use crate::admit::Feed;
use crate::{Error, Result};

/// The values that a [`Request`](crate::Request) carries from step to step, by the names of their feeds: a
/// language model's KV cache, or a recurrent network's memory. Each stream has its own, and all share a plan.
///
/// A value that the model concatenates to grows in place, and attention reads it where it lies.
/// A step that fails leaves the state as it was.
///
/// ```
/// use session::{DType, Request, State, Tensor};
/// # let g = session::build::GraphBuilder::new();
/// # let [x, seen] = ["x", "seen"].map(|name| g.placeholder(name, DType::F32, &[-1]));
/// # let _ = g.concat([seen, x], 0).named("all").mean().named("mean");
/// # let session = g.session()?;
///
/// // all = concat(seen, x), mean = mean(all)
/// let prepared = session.prepare(&Request::new().feed("x").carry("seen", "all").fetch("mean"))?;
/// let mut state = State::new();
/// state.set("seen", Tensor::zeros(DType::F32, &[0])?);
///
/// assert_eq!(prepared.step(&mut state, &[[1f32].into()])?, [1f32.into()]);
/// assert_eq!(prepared.step(&mut state, &[[5f32].into()])?, [3f32.into()]);
/// assert_eq!(state.get("seen")?, [1f32, 5.0].into());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct State {
    values: BTreeMap<String, Arc<Cache>>,
}

impl State {
    /// A state with no values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what the next step is fed under this name.
    pub fn set(&mut self, feed: impl Into<String>, value: impl Into<Tensor>) {
        self.values.insert(feed.into(), Arc::new(value.into().into()));
    }

    /// A copy of a value.
    pub fn get(&self, feed: &str) -> Result<Tensor> {
        let known = self.values.keys().map(String::as_str);
        let value = self.values.get(feed);
        let value = value.ok_or_else(|| Error::unknown_name("carried value", feed, known))?;
        value.to_tensor(None).map_err(refuse(feed))
    }

    /// Keeps the first `len` places along an axis of each value, which takes a KV cache back to an earlier
    /// token. Fails, with nothing changed, if one is shorter.
    pub fn truncate(&mut self, axis: usize, len: usize) -> Result<()> {
        self.change_all(|value| value.truncate(axis, len))
    }

    /// Keeps these entries of each value's first axis, in this order, as a beam search needs. One may come
    /// twice. Fails, with nothing changed, if one is out of range.
    pub fn reorder(&mut self, entries: &[usize]) -> Result<()> {
        let is_in_order = entries.iter().enumerate().all(|(place, &entry)| place == entry);
        self.change_all(|value| match value.shape().first() {
            Some(&count) if is_in_order && count == entries.len() => Ok(value.clone()),
            _ => value.select(entries),
        })
    }

    fn change_all(&mut self, change: impl Fn(&Cache) -> OpResult<Cache>) -> Result<()> {
        let changed = self.values.iter().map(|(name, value)| change(value).map_err(refuse(name)));
        let changed = changed.collect::<Result<Vec<_>>>()?;
        self.values.values_mut().zip(changed).for_each(|(value, new)| *value = Arc::new(new));
        Ok(())
    }

    /// A value as the graph wants it. The state keeps it too, until [`Self::keep`] replaces it.
    pub(crate) fn lend(&mut self, name: &str, feed: &Feed) -> Result<Arc<Cache>> {
        let value = self.values.get_mut(name);
        let value = value.ok_or_else(|| Error::feed(name, "is carried, but the state lacks it"))?;
        if !feed.takes(value.dtype(), value.shape()) {
            return Ok(Arc::new(feed.admit(value.to_tensor(None).map_err(refuse(name))?)?.into()));
        }
        Arc::make_mut(value).reclaim().map_err(refuse(name))?;
        Ok(Arc::clone(value))
    }

    pub(crate) fn keep(&mut self, name: &str, new: Arc<Cache>) {
        self.values.get_mut(name).into_iter().zip([new]).for_each(|(value, new)| *value = new);
    }
}

fn refuse(name: &str) -> impl Fn(Fault) -> Error {
    move |fault| Error::feed(name, format!("is carried, and {fault}"))
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |value: &Cache| format!("{}{:?}", value.dtype(), value.shape());
        f.debug_map().entries(self.values.iter().map(|(name, x)| (name, describe(x)))).finish()
    }
}
