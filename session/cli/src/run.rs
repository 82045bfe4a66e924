//! `tensorill run`.

use std::path::PathBuf;

use anyhow::Result;
use tensorill_command::Files;

use crate::job::{self, Job};
use crate::{profile, results};

const EXAMPLES: &str = "\
Examples:
  tensorill run model.pb --input x=image.npy --input training=false --fetch logits:0
  tensorill run model.pb --init init --input 'x=[[1,2],[3,4]]'
  tensorill run saved_model/ --signature embed --inputs in.npz --output out.npz
  tensorill run saved_model/ --input examples=@record.bin
  tensorill run forest.onnx --inputs rows.csv --keep id --output scores.csv
  tensorill run model.onnx --inputs in.npz --profile --trace trace.json";

/// Run a model once, and print or save its outputs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Save the outputs in this archive or table, instead of printing them in short
    #[arg(long, short, value_name = "OUT.npz|OUT.csv")]
    output: Option<PathBuf>,

    #[command(flatten)]
    profile: profile::Args,

    #[command(flatten)]
    pub job: job::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let trace = &args.profile.trace;
    let written = Files::default().writes("--output", &args.output).writes("--trace", trace);
    let job = Job::start_in_batches(&args.job, written)?;
    profile::report(&args.profile, &job)?;
    results::put(job, args.output.as_deref(), args.job.loading.tensor_limit(), trace)
}
