//! What `run` and `bench` share: from their arguments to something that can be run again and again.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use ndtensor::Tensor;
use session::{Prepared, Profile, Request, RunOptions, Session, Signature, Value};
use tensorill_command::Files;

use crate::deadline;
use crate::feeds::{Feeds, Table};
use crate::loading::Loading;
use crate::rows::{self, Batch};
use crate::selection::{Named, Selection, refuse_unknown};

#[derive(clap::Args)]
#[group(id = "job")]
pub struct Args {
    #[command(flatten)]
    feeds: Feeds,

    #[command(flatten)]
    selection: Selection,

    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<u16>>,

    /// Run each node as it is written: no simplifying, no fusing
    #[arg(long)]
    no_optimize: bool,

    /// For tests: fail where an inferred dtype or shape is not the real one
    #[arg(long, hide = true)]
    check_facts: bool,

    /// Make random ops repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Let the model save checkpoints in this folder, and restore them from it
    #[arg(long, value_name = "DIR")]
    write_folder: Option<PathBuf>,

    /// Give up if loading the model and running it once take longer than this
    #[arg(long, value_name = "SECONDS", value_parser = deadline::parse_seconds)]
    timeout: Option<Duration>,

    #[command(flatten)]
    pub loading: Loading,

    #[command(flatten)]
    rows: rows::Args,
}

/// A model that has been run once.
pub struct Job {
    prepared: Prepared,
    feeds: Vec<Value>,
    /// The same, if the model takes and gives only tensors.
    tensors: Option<Vec<Tensor>>,
    table: Option<Table>,
    /// When the job started, and how long it may take.
    timeout: Option<(Instant, Duration)>,
    /// The results of the first run, under the user's names.
    pub outputs: Vec<(String, Value)>,
    /// From opening the model to the end of the first run, without reading the inputs.
    pub load_time: Duration,
}

/// The gradients to compute, which follow the other outputs.
#[derive(Default)]
pub struct Derivatives<'a> {
    pub wrt: &'a [String],
    pub cotangents: Vec<(String, Tensor)>,
}

impl Job {
    /// `written` holds the files that the command will write, which must not be its inputs.
    pub fn start(args: &Args, written: Files) -> Result<Self> {
        Self::start_with(args, written, Derivatives::default())
    }

    pub fn start_with(args: &Args, written: Files, derivatives: Derivatives) -> Result<Self> {
        let whole = Some(args.loading.tensor_limit());
        deadline::within(args.timeout, || Self::first_run(args, written, derivatives, whole))
    }

    /// As [`Self::start`], but the first run takes only the first batch of a table.
    pub fn start_in_batches(args: &Args, written: Files) -> Result<Self> {
        deadline::within(args.timeout, || {
            Self::first_run(args, written, Derivatives::default(), None)
        })
    }

    pub fn run(&self) -> Result<()> {
        Ok(match &self.tensors {
            Some(tensors) => self.prepared.run(tensors).map(drop),
            None => self.prepared.run_values(&self.feeds, &RunOptions::new()).map(drop),
        }?)
    }

    pub fn profile(&self) -> Result<Profile> {
        // The first run's results are still held, so this one finds the memory for the next.
        self.run()?;
        Ok(match &self.tensors {
            Some(tensors) => self.prepared.profile(tensors, &RunOptions::new())?.1,
            None => self.prepared.profile_values(&self.feeds)?.1,
        })
    }

    pub fn has_table(&self) -> bool {
        self.table.is_some()
    }

    /// Shows each batch of the table with its outputs, from the first run's on.
    pub fn for_each_batch(
        &mut self,
        mut visit: impl FnMut(&Batch, &[(String, Value)]) -> Result<()>,
    ) -> Result<()> {
        let Some(Table { mut rows, batch }) = self.table.take() else { return Ok(()) };
        visit(&batch, &self.outputs)?;
        while let Some(batch) = rows.next()? {
            self.feeds[..batch.feeds.len()].clone_from_slice(&batch.feeds);
            let options =
                self.timeout.iter().fold(RunOptions::new(), |options, (start, timeout)| {
                    options.timeout(timeout.saturating_sub(start.elapsed()))
                });
            let values = match (self.prepared.run_values(&self.feeds, &options), self.timeout) {
                (Err(session::Error::TimedOut(_)), Some((_, timeout))) => {
                    Err(deadline::missed(timeout))
                }
                (values, _) => Ok(values?),
            };
            self.outputs.iter_mut().zip(values?).for_each(|(output, value)| output.1 = value);
            visit(&batch, &self.outputs)?;
        }
        rows.finish();
        Ok(())
    }

    /// `whole` is how large a table may be that must make one batch.
    fn first_run(
        args: &Args,
        written: Files,
        derivatives: Derivatives,
        whole: Option<usize>,
    ) -> Result<Self> {
        let timeout = args.timeout.map(|timeout| (Instant::now(), timeout));
        let start = Instant::now();
        let model = args.loading.open()?;
        let opening = start.elapsed();

        let outputs = args.selection.outputs(&model)?;
        let signature = args.selection.signature(&model)?;
        let specs = signature.map(Signature::inputs).unwrap_or_default().to_vec();
        let signature = signature.map(|signature| signature.name().to_owned());
        let mut feeds = args.feeds.read(&model, &specs, &args.loading)?;
        let table = args.feeds.read_table((&model, &specs), &mut feeds, (&args.rows, whole))?;
        let (inputs, mut feeds): (Vec<Named>, Vec<Value>) = feeds.into_iter().unzip();
        for input in &inputs {
            refuse_unknown(&model, &specs, input, ["input", "takes"])?;
        }
        let mut tensors: Vec<_> = feeds.iter().filter_map(Value::as_tensor).cloned().collect();
        let is_plain =
            inputs.iter().chain(&outputs).all(|one| model.value_type(&one.name).is_none());
        args.loading.protect(&model, &tensors, written.reads("the input", args.feeds.files()))?;

        let start = Instant::now();
        let session = args.session(model)?;
        for op in &args.selection.init {
            session.run_targets(&[op])?;
        }
        let request = signature.map_or_else(Request::new, Request::signature);
        let request = inputs.iter().fold(request, |request, input| request.feed(&input.name));
        let request = outputs.iter().fold(request, |request, output| request.fetch(&output.name));
        let request = derivatives.wrt.iter().fold(request, Request::gradient);
        let request = derivatives
            .cotangents
            .iter()
            .fold(request, |request, (name, _)| request.cotangent(name));
        for (_, weights) in derivatives.cotangents {
            feeds.push(weights.clone().into());
            tensors.push(weights);
        }
        let prepared = session.prepare(&request)?;
        let names = prepared.inputs().into_iter().map(|spec| spec.name);
        let named = |outputs: session::NamedTensors| {
            outputs.into_iter().map(|(name, x)| (name, x.into())).collect()
        };
        let outputs = match derivatives.wrt {
            _ if !is_plain => {
                let names = prepared.outputs().into_iter().map(|spec| spec.name);
                names.zip(prepared.run_values(&feeds, &RunOptions::new())?).collect()
            }
            [] => named(prepared.call(inputs.iter().map(|input| &input.name).zip(&tensors))?),
            _ => named(prepared.call(names.zip(&tensors))?),
        };
        let (tensors, load_time) = (is_plain.then_some(tensors), opening + start.elapsed());
        Ok(Job { prepared, feeds, tensors, table, timeout, outputs, load_time })
    }
}

impl Args {
    pub fn threads(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        self.threads.map_or_else(cores, |threads| threads.get().into())
    }

    fn session(&self, model: session::Model) -> Result<Session> {
        let builder = Session::builder().threads(self.threads()).optimize(!self.no_optimize);
        let builder = self.seed.into_iter().fold(builder, session::SessionBuilder::seed);
        let builder = self.write_folder.iter().fold(builder, session::SessionBuilder::write_folder);
        let builder = builder.check_facts(self.check_facts);
        Ok(builder.cast_feeds(!self.feeds.no_cast).build(model)?)
    }
}
