//! What `run` and `bench` share: from their arguments to something that can be run again and again.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use ndtensor::Tensor;
use session::{Prepared, Profile, Request, RunOptions, Session, Signature};
use tensorill_command::Files;

use crate::deadline;
use crate::feeds::Feeds;
use crate::loading::Loading;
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
}

/// A model that has been run once.
pub struct Job {
    prepared: Prepared,
    feeds: Vec<Tensor>,
    /// The results of the first run, under the user's names.
    pub outputs: Vec<(String, Tensor)>,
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
        deadline::within(args.timeout, || Self::first_run(args, written, derivatives))
    }

    pub fn run(&self) -> Result<Vec<Tensor>> {
        Ok(self.prepared.run(&self.feeds)?)
    }

    pub fn profile(&self) -> Result<Profile> {
        // The first run's results are still held, so this one finds the memory for the next.
        self.run()?;
        Ok(self.prepared.profile(&self.feeds, &RunOptions::new())?.1)
    }

    fn first_run(args: &Args, written: Files, derivatives: Derivatives) -> Result<Self> {
        let start = std::time::Instant::now();
        let model = args.loading.open()?;
        let opening = start.elapsed();

        let outputs = args.selection.outputs(&model)?;
        let signature = args.selection.signature(&model)?;
        let specs = signature.map(Signature::inputs).unwrap_or_default().to_vec();
        let signature = signature.map(|signature| signature.name().to_owned());
        let (inputs, mut feeds): (Vec<Named>, Vec<Tensor>) =
            args.feeds.read(&model, &specs, &args.loading)?.into_iter().unzip();
        for input in &inputs {
            refuse_unknown(&model, &specs, input, ["input", "takes"])?;
        }
        args.loading.protect(&model, &feeds, written.reads("the input", args.feeds.files()))?;

        let start = std::time::Instant::now();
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
        feeds.extend(derivatives.cotangents.into_iter().map(|(_, weights)| weights));
        let prepared = session.prepare(&request)?;
        let names = prepared.inputs().into_iter().map(|spec| spec.name);
        let outputs = match derivatives.wrt {
            [] => prepared.call(inputs.iter().map(|input| &input.name).zip(&feeds))?,
            _ => prepared.call(names.zip(&feeds))?,
        };
        let outputs = outputs.into_iter().collect();
        Ok(Job { prepared, feeds, outputs, load_time: opening + start.elapsed() })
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
