//! A compiled request, and the way in and out of a run.

mod values;

use std::fmt;
use std::sync::Arc;

use graphpass::{Fact, Operator};
use ndtensor::Tensor;
use runtime::Recorder;
use smallvec::SmallVec;

use crate::compile::Effort;
use crate::plans::{Entry, Shared};
use crate::request::feeds_behind;
use crate::{
    Error, ErrorKind, Feeds, NamedTensors, Profile, Request, Result, RunOptions, Signature, State,
    TensorSpec,
};

/// A [`Request`] that is ready to run, any number of times and from any thread.
#[derive(Clone)]
pub struct Prepared {
    shared: Arc<Shared>,
    /// The request in the caller's names and order.
    asked: Arc<Request>,
    /// Its fetches, and then the carried ones.
    fetches: Arc<[String]>,
    entry: Arc<Entry>,
    /// For each feed of the plan, its place in the caller's request.
    order: SmallVec<[usize; 4]>,
}

impl Prepared {
    pub(crate) fn new(shared: &Arc<Shared>, asked: Request) -> Result<Self> {
        let model = &shared.model;
        let signature = model.signature_of(&asked)?;
        let mut request = match signature {
            Some(signature) => signature.in_tensor_names(model.graph(), &asked)?,
            None => asked.clone(),
        };
        let mut order: SmallVec<_> = (0..request.feeds.len()).collect();
        order.sort_by_key(|&place| &request.feeds[place]);
        request.feeds.sort();
        let entry = shared.entry(request).map_err(|error| in_own_names(signature, error))?;
        let fetches = asked.with_carried().fetches.into();
        Ok(Self { shared: Arc::clone(shared), asked: asked.into(), fetches, entry, order })
    }

    /// For a request that runs once, so that optimising it would cost more than it saves.
    pub(crate) fn unoptimized(shared: &Arc<Shared>, request: Request) -> Self {
        let (order, asked) = ((0..request.feeds.len()).collect(), request.clone().into());
        let (fetches, entry) = (request.fetches.clone().into(), Entry::new(request, Effort::None));
        Self { shared: Arc::clone(shared), asked, fetches, entry, order }
    }

    /// What [`run`](Self::run) takes, in order.
    pub fn inputs(&self) -> Vec<TensorSpec> {
        self.specs(&self.asked.feeds, Signature::inputs)
    }

    /// What it gives, in order.
    pub fn outputs(&self) -> Vec<TensorSpec> {
        self.specs(&self.asked.fetches, Signature::outputs)
    }

    /// Takes the feeds, and returns the fetches, both in the order of the request.
    pub fn run(&self, feeds: &[Tensor]) -> Result<Vec<Tensor>> {
        self.run_with(feeds, &RunOptions::new())
    }

    /// As [`run`](Self::run), with a deadline or a way to cancel.
    pub fn run_with(&self, feeds: &[Tensor], options: &RunOptions) -> Result<Vec<Tensor>> {
        self.execute(feeds.len(), |place| feeds.get(place).cloned(), options, None, None)
    }

    /// As [`run`](Self::run), for a request that [carries](Request::carry) values in a [`State`].
    pub fn step(&self, state: &mut State, feeds: &[Tensor]) -> Result<Vec<Tensor>> {
        self.step_with(state, feeds, &RunOptions::new())
    }

    /// As [`step`](Self::step), with a deadline or a way to cancel.
    pub fn step_with(
        &self,
        state: &mut State,
        feeds: &[Tensor],
        options: &RunOptions,
    ) -> Result<Vec<Tensor>> {
        self.execute(feeds.len(), |place| feeds.get(place).cloned(), options, Some(state), None)
    }

    /// As [`run`](Self::run), with the feeds and the fetches by name.
    ///
    /// A signature's request takes any of that signature's inputs. Each new set of names compiles
    /// one more plan. No other tensor can be fed, so the names may come from a stranger.
    ///
    #[doc = include_str!("doc_model.md")]
    /// use session::{Format, Model, Request, Session, Signature};
    ///
    /// let session = Session::new(Model::from_bytes(Format::Onnx, bytes)?)?;
    /// let squares = session.prepare(&Request::signature(Signature::DEFAULT).fetch("square"))?;
    /// assert_eq!(squares.inputs()[0].name, "x");
    ///
    /// let outputs = squares.call([("x", [3f32, 4.0])])?;
    /// assert_eq!((outputs.len(), &outputs["square"]), (1, &[9f32, 16.0].into()));
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn call<K>(&self, inputs: impl Feeds<K>) -> Result<NamedTensors> {
        self.call_with(inputs, &RunOptions::new())
    }

    /// As [`call`](Self::call), with a deadline or a way to cancel.
    pub fn call_with<K>(
        &self,
        inputs: impl Feeds<K>,
        options: &RunOptions,
    ) -> Result<NamedTensors> {
        let values = self.run_named(inputs.into_pairs(), options)?;
        Ok(NamedTensors(self.asked.fetches.iter().cloned().zip(values).collect()))
    }

    /// As [`run_with`](Self::run_with), and times each step. The first run also packs weights, so
    /// profile a later one.
    ///
    /// ```
    /// # use session::{DType, Request, RunOptions};
    /// # let g = session::build::GraphBuilder::new();
    /// # let _ = g.placeholder("x", DType::F32, &[-1]).softmax().named("y");
    /// # let prepared = g.session()?.prepare(&Request::new().feed("x").fetch("y"))?;
    /// let (_, profile) = prepared.profile(&[[1f32, 2.0].into()], &RunOptions::new())?;
    /// assert_eq!(profile.events()[0].op(), "Softmax");
    /// # Ok::<(), session::Error>(())
    /// ```
    pub fn profile(
        &self,
        feeds: &[Tensor],
        options: &RunOptions,
    ) -> Result<(Vec<Tensor>, Profile)> {
        let (mut recorder, feed) = (Recorder::start(), |place| feeds.get(place).cloned());
        let fetched = self.execute(feeds.len(), feed, options, None, Some(&mut recorder))?;
        Ok((fetched, recorder.finish()))
    }

    /// As [`profile`](Self::profile), for a [`step`](Self::step).
    pub fn profile_step(
        &self,
        state: &mut State,
        feeds: &[Tensor],
    ) -> Result<(Vec<Tensor>, Profile)> {
        let (mut recorder, feed) = (Recorder::start(), |place| feeds.get(place).cloned());
        let fetched =
            self.execute(feeds.len(), feed, &RunOptions::new(), Some(state), Some(&mut recorder))?;
        Ok((fetched, recorder.finish()))
    }

    fn run_named(&self, feeds: Vec<(String, Tensor)>, options: &RunOptions) -> Result<Vec<Tensor>> {
        let (names, values): (Vec<_>, Vec<_>) = feeds.into_iter().unzip();
        let place = |wanted| names.iter().position(|name| name == wanted);
        let places: Option<SmallVec<[usize; 4]>> = self.asked.feeds.iter().map(place).collect();
        if let Some(places) = places.filter(|places| places.len() == names.len()) {
            return self.run_owned(values, |place| places[place], options);
        }
        let inputs = self.signature().map_or(&[][..], Signature::inputs);
        refuse_others(&names, inputs.iter().map(|input| &input.name).chain(&self.asked.feeds))?;
        let request = Request { feeds: names, ..Request::clone(&self.asked) };
        Self::new(&self.shared, request)?.run_owned(values, |place| place, options)
    }

    /// `find` says where a feed of the request is among the values.
    pub(crate) fn run_owned(
        &self,
        values: Vec<Tensor>,
        find: impl Fn(usize) -> usize,
        options: &RunOptions,
    ) -> Result<Vec<Tensor>> {
        let mut values: Vec<_> = values.into_iter().map(Some).collect();
        self.execute(values.len(), |place| values.get_mut(find(place))?.take(), options, None, None)
    }

    fn execute(
        &self,
        given: usize,
        mut take: impl FnMut(usize) -> Option<Tensor>,
        options: &RunOptions,
        state: Option<&mut State>,
        recorder: Option<&mut Recorder>,
    ) -> Result<Vec<Tensor>> {
        let run = || {
            let (program, count) = (self.shared.program(&self.entry)?, self.order.len());
            self.refuse_surplus(given)?;
            let mut values = Vec::with_capacity(count.max(self.asked.fetches.len()));
            for (feed, &place) in program.feeds.iter().zip(&self.order) {
                let fed = take(place).ok_or_else(|| Error::feed(&feed.name, "is given no value"));
                values.push(feed.admit(fed?)?);
            }
            let runtime = &self.shared.compiler.environment.runtime;
            let mut none = State::new();
            let (state, names) = (state.unwrap_or(&mut none), self.asked.carried.iter());
            let carried = names.clone().zip(&program.feeds[count..]);
            let mut carried =
                carried.map(|([name, _], feed)| state.lend(name, feed)).collect::<Result<_>>()?;
            let fetched = runtime.run(
                (&program.plan, &self.fetches),
                (values, &mut carried),
                options,
                recorder,
            )?;
            names.zip(carried).for_each(|([name, _], value)| state.keep(name, value));
            Ok(fetched)
        };
        run().map_err(|error| self.explain(error))
    }

    fn refuse_surplus(&self, given: usize) -> Result<()> {
        let count = self.order.len();
        if given > count {
            let reason = format!("is one too many: the request has {count} feeds");
            return Err(Error::feed(format!("#{count}"), reason));
        }
        Ok(())
    }

    #[cold]
    fn explain(&self, mut error: Error) -> Error {
        if let Error::Node(fault) = &mut error
            && fault.kind == ErrorKind::InvalidRequest
            && !self.may_be_fed(fault.callers.last().unwrap_or(&fault.node))
        {
            fault.kind = ErrorKind::InvalidModel;
        }
        in_own_names(self.signature(), error)
    }

    /// Whether a feed can reach the node. One that was inlined is found by the name of its call.
    fn may_be_fed(&self, name: &str) -> bool {
        let (graph, feeds) = (self.shared.model.graph(), self.entry.request.with_carried().feeds);
        let mut names = std::iter::successors(Some(name), |name| Some(name.rsplit_once('/')?.0));
        let Some(node) = names.find_map(|name| graph.find(name)) else { return !feeds.is_empty() };
        let feeds = feeds.iter().filter_map(|name| graph.find_tensor(name)).collect();
        !feeds_behind(graph, [node.port(usize::MAX)], &feeds).is_empty()
    }

    fn signature(&self) -> Option<&Signature> {
        self.shared.model.signature_of(&self.asked).ok()?
    }

    fn specs(&self, names: &[String], listed: fn(&Signature) -> &[TensorSpec]) -> Vec<TensorSpec> {
        let (graph, listed) = (self.shared.model.graph(), self.signature().map_or(&[][..], listed));
        let spec = |name: &String| {
            listed.iter().find(|spec| spec.name == *name).cloned().unwrap_or_else(|| {
                let port = graph.find_tensor(name);
                let fact =
                    port.map_or(Fact::UNKNOWN, |port| graph.op(port.node).output_fact(port.index));
                TensorSpec { name: name.clone(), tensor: name.clone(), fact }
            })
        };
        names.iter().map(spec).collect()
    }
}

fn in_own_names(signature: Option<&Signature>, error: Error) -> Error {
    signature.into_iter().fold(error, |error, signature| signature.in_own_names(error))
}

pub(crate) fn refuse_others<'a>(
    names: &[String],
    known: impl Iterator<Item = &'a String> + Clone,
) -> Result<()> {
    match names.iter().find(|&name| !known.clone().any(|known| known == name)) {
        Some(name) => Err(Error::unknown_name("input", name, known.map(String::as_str))),
        None => Ok(()),
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prepared").field(&self.asked).finish()
    }
}
