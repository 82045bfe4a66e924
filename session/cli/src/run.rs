//! `tensorill run`.

use std::path::PathBuf;

use anyhow::Result;
use ndtensor::npz;

use crate::job::{self, Job};
use crate::{output, preview, profile};

const EXAMPLES: &str = "\
Examples:
  tensorill run model.pb --input x=image.npy --input training=false --fetch logits:0
  tensorill run model.pb --init init --input 'x=[[1,2],[3,4]]'
  tensorill run saved_model/ --signature embed --inputs in.npz --output out.npz
  tensorill run model.onnx --inputs in.npz --profile --trace trace.json";

/// Run a model once, and print or save its outputs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Save the outputs in this archive, instead of printing them in short
    #[arg(long, short, value_name = "OUT.npz")]
    output: Option<PathBuf>,

    #[command(flatten)]
    profile: profile::Args,

    #[command(flatten)]
    job: job::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let job = Job::start(&args.job)?;
    profile::report(&args.profile, &job)?;
    match &args.output {
        Some(path) => Ok(npz::save(path, job.outputs.iter().map(|(name, value)| (name, value)))?),
        None => job
            .outputs
            .iter()
            .try_for_each(|(name, value)| output::print(&preview::of(name, value)?)),
    }
}
