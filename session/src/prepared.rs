//! A compiled request, and the way in and out of a run.

use std::fmt;
use std::sync::Arc;

use ndtensor::Tensor;
use runtime::Recorder;
use smallvec::SmallVec;

use crate::plans::{Entry, Shared};
use crate::{Error, Profile, Result, RunOptions};

/// A [`Request`](crate::Request) that is ready to run, any number of times and from any thread.
#[derive(Clone)]
pub struct Prepared {
    pub(crate) shared: Arc<Shared>,
    pub(crate) entry: Arc<Entry>,
    /// For each feed of the plan, its place in the caller's request.
    pub(crate) order: SmallVec<[usize; 4]>,
}

impl Prepared {
    /// Takes the feeds, and returns the fetches, both in the order of the request.
    pub fn run(&self, feeds: &[Tensor]) -> Result<Vec<Tensor>> {
        self.run_with(feeds, &RunOptions::new())
    }

    /// As [`run`](Self::run), with a deadline or a way to cancel.
    pub fn run_with(&self, feeds: &[Tensor], options: &RunOptions) -> Result<Vec<Tensor>> {
        self.execute(feeds, options, None)
    }

    /// As [`run_with`](Self::run_with), and times each step. The first run also packs weights, so
    /// profile a later one.
    pub fn profile(
        &self,
        feeds: &[Tensor],
        options: &RunOptions,
    ) -> Result<(Vec<Tensor>, Profile)> {
        let mut recorder = Recorder::start();
        let fetched = self.execute(feeds, options, Some(&mut recorder))?;
        Ok((fetched, recorder.finish()))
    }

    fn execute(
        &self,
        feeds: &[Tensor],
        options: &RunOptions,
        recorder: Option<&mut Recorder>,
    ) -> Result<Vec<Tensor>> {
        let (program, count) = (self.shared.program(&self.entry)?, self.order.len());
        if feeds.len() > count {
            let reason = format!("is one too many: the request has {count} feeds");
            return Err(Error::feed(format!("#{count}"), reason));
        }
        let mut values = Vec::with_capacity(count.max(self.entry.request.fetches.len()));
        for (feed, &place) in program.feeds.iter().zip(&self.order) {
            let fed = feeds.get(place).ok_or_else(|| Error::feed(&feed.name, "is given no value"));
            values.push(feed.admit(fed?)?);
        }
        let runtime = &self.shared.compiler.environment.runtime;
        runtime.run((&program.plan, &self.entry.request.fetches), values, options, recorder)
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prepared").field(&self.entry.request).finish()
    }
}
