//! A compiled request, and the way in and out of a run.

use std::fmt;
use std::sync::{Arc, Mutex};

use graphpass::{Graph, NamedOp, Operator};
use ndtensor::Tensor;
use smallvec::SmallVec;

use crate::exec::{Context, Value};
use crate::feed::{Casting, Feed};
use crate::freeze::{Frozen, freeze};
use crate::lower::Compiler;
use crate::plan::Plan;
use crate::profile::Recorder;
use crate::session::lock;
use crate::simplify::simplify;
use crate::{Error, Profile, Request, Result, RunOptions, Session};

/// A [`Request`] that is ready to run, any number of times and from any thread.
#[derive(Clone)]
pub struct Prepared {
    session: Session,
    compiled: Arc<Compiled>,
}

impl Prepared {
    pub(crate) fn new(session: Session, compiled: Arc<Compiled>) -> Self {
        Self { session, compiled }
    }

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
        let mut recorder = Recorder::new();
        let fetched = self.execute(feeds, options, Some(&mut recorder))?;
        Ok((fetched, recorder.finish()))
    }

    fn execute(
        &self,
        feeds: &[Tensor],
        options: &RunOptions,
        recorder: Option<&mut Recorder>,
    ) -> Result<Vec<Tensor>> {
        let environment = self.session.environment();
        let program = self.compiled.program(&self.session)?;
        let arguments = program.admit(feeds)?;
        let mut results = SmallVec::<[Value; 2]>::new();
        self.session.with_workspace(|workspace| {
            let mut cx = Context::new(&environment.cpu, environment.limits, workspace);
            (cx.watch, cx.recorder) = (options.watch(), recorder);
            environment.run_kernels(|| program.plan.run(&mut cx, arguments, &mut results))
        })?;
        results.into_iter().zip(&self.compiled.request.fetches).map(fetched).collect()
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prepared").field(&self.compiled.request).finish()
    }
}

fn fetched((value, name): (Value, &String)) -> Result<Tensor> {
    let reason = match value {
        Value::Tensor(tensor) => return Ok(tensor),
        Value::Dead | Value::Done => "it is dead, as it lies in a branch that was not taken".into(),
        Value::Object(object) => format!("it is {}, not a tensor", object.kind()),
    };
    Err(Error::Fetch { name: name.clone(), reason })
}

pub(crate) struct Compiled {
    pub(crate) request: Request,
    program: Mutex<Arc<Program>>,
}

impl Compiled {
    pub(crate) fn new(session: &Session, request: Request, optimizes: bool) -> Result<Self> {
        let program = Program::new(session, &request, optimizes, 0)?;
        Ok(Self { request, program: Mutex::new(Arc::new(program)) })
    }

    /// Compiles again if a variable has changed that the plan took for a constant.
    fn program(&self, session: &Session) -> Result<Arc<Program>> {
        let mut program = lock(&self.program);
        if !program.frozen.holds() {
            *program =
                Arc::new(Program::new(session, &self.request, true, program.generation + 1)?);
        }
        Ok(Arc::clone(&program))
    }
}

/// A request that has been compiled this often leaves all its variables as they are.
const MOST_GENERATIONS: u8 = 8;

struct Program {
    feeds: Vec<Feed>,
    plan: Plan,
    frozen: Frozen,
    /// How many came before it.
    generation: u8,
}

impl Program {
    fn new(session: &Session, request: &Request, optimizes: bool, generation: u8) -> Result<Self> {
        let environment = session.environment();
        let whole = session.model().graph();
        let mut graph = whole.cut(&request.resolve(whole)?)?;
        refuse_unfed(&graph, request.feeds.len())?;
        let feeds = (request.feeds.iter().zip(graph.parameters()))
            .map(|(name, &parameter)| Feed {
                name: name.clone(),
                fact: graph.op(parameter).output_fact(0),
                casting: (whole.find_tensor(name).filter(|_| environment.casts_feeds))
                    .map_or(Casting::Refused, |port| Casting::of(session.model(), port)),
            })
            .collect();
        let mut frozen = Frozen::default();
        if optimizes {
            if generation < MOST_GENERATIONS {
                frozen = freeze(&mut graph, environment)?;
            }
            simplify(&mut graph, environment)?;
        } else {
            graph.validate()?;
        }
        let plan = Compiler::compile(environment, &graph, optimizes)?;
        Ok(Self { feeds, plan, frozen, generation })
    }

    fn admit(&self, tensors: &[Tensor]) -> Result<SmallVec<[Value; 2]>> {
        if let Some(feed) = self.feeds.get(tensors.len()) {
            return Err(Error::Feed {
                name: feed.name.clone(),
                reason: "is given no value".into(),
            });
        }
        if tensors.len() > self.feeds.len() {
            let reason = format!("is one too many: the request has {} feeds", self.feeds.len());
            return Err(Error::Feed { name: format!("#{}", self.feeds.len()), reason });
        }
        self.feeds
            .iter()
            .zip(tensors)
            .map(|(feed, tensor)| Ok(feed.admit(tensor)?.into()))
            .collect()
    }
}

/// The parameters of a cut graph are its feeds, and then those that it lacks.
fn refuse_unfed(graph: &Graph<NamedOp>, feeds: usize) -> Result<()> {
    let mut unfed = graph.parameters().iter().skip(feeds).copied();
    let Some(first) = unfed.next() else { return Ok(()) };
    let others: String =
        unfed.map(|node| format!(", nor is '{}'", graph.port_name(node.into()))).collect();
    let reason = format!("({}) is needed, but is not fed{others}", graph.op(first).output_fact(0));
    Err(Error::Feed { name: graph.port_name(first.into()), reason })
}
