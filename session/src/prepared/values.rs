//! Runs whose feeds or fetches are sequences, maps or optionals.

use runtime::Recorder;

use super::Prepared;
use crate::{Error, Profile, Result, RunOptions, Value};

impl Prepared {
    /// As [`run_with`](Self::run_with), for feeds and fetches that need not be tensors.
    /// [`Session::call_values`](crate::Session::call_values) does the same by name.
    pub fn run_values(&self, feeds: &[Value], options: &RunOptions) -> Result<Vec<Value>> {
        self.execute_values(feeds, options, None).map_err(|error| self.explain(error))
    }

    /// As [`profile`](Self::profile), for [`run_values`](Self::run_values).
    pub fn profile_values(&self, feeds: &[Value]) -> Result<(Vec<Value>, Profile)> {
        let mut recorder = Recorder::start();
        let fetched = self.execute_values(feeds, &RunOptions::new(), Some(&mut recorder));
        Ok((fetched.map_err(|error| self.explain(error))?, recorder.finish()))
    }

    fn execute_values(
        &self,
        feeds: &[Value],
        options: &RunOptions,
        recorder: Option<&mut Recorder>,
    ) -> Result<Vec<Value>> {
        let program = self.shared.program(&self.entry)?;
        self.refuse_surplus(feeds.len())?;
        let admit = |(index, feed): (usize, &crate::admit::Feed)| {
            let fed = self.order.get(index).and_then(|&place| feeds.get(place));
            let fed = fed.ok_or_else(|| Error::feed(&feed.name, "is given no value"))?;
            fed.admit(feed, self.shared.model.value_type(&feed.name))
        };
        let values = program.feeds.iter().enumerate().map(admit).collect::<Result<_>>()?;
        let runtime = &self.shared.compiler.environment.runtime;
        let results = runtime.run_values(&program.plan, values, options, recorder)?;
        self.fetches.iter().zip(&results).map(|(name, value)| Value::fetched(name, value)).collect()
    }
}
