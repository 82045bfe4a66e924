//! `tensorill gradients`.

use std::path::PathBuf;

use anyhow::Result;
use ndtensor::npz;
use tensorill_command::Files;

use crate::job::{self, Derivatives, Job};
use crate::{output, preview};

const EXAMPLES: &str = "\
Examples:
  # A saliency map: how much each input value moves the sum of the logits
  tensorill gradients model.pb --input x=image.npy --fetch logits:0 --wrt x
  # The gradients of two weights, with the outputs weighted by c.npz
  tensorill gradients model.onnx --inputs in.npz --wrt w --wrt b --cotangents c.npz --output out.npz";

/// Compute the gradient of the sum of a model's outputs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// An input, a weight or any tensor between, to take the gradient for
    #[arg(long, value_name = "TENSOR", required = true, num_args = 1..)]
    wrt: Vec<String>,

    /// The weights of each fetch's elements in the sum, under its name [default: ones]
    #[arg(long, value_name = "C.npz")]
    cotangents: Option<PathBuf>,

    /// Save the gradients in this archive, instead of printing them in short
    #[arg(long, short, value_name = "OUT.npz")]
    output: Option<PathBuf>,

    #[command(flatten)]
    pub job: job::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let files =
        Files::default().writes("--output", &args.output).reads("--cotangents", &args.cotangents);
    let load = |path| args.job.loading.archive_options().load(path);
    let cotangents = args.cotangents.as_ref().map(load).transpose()?.unwrap_or_default();
    let mut seen = std::collections::HashSet::new();
    let wrt = Vec::from_iter(args.wrt.iter().filter(|name| seen.insert(*name)).cloned());
    let job = Job::start_with(&args.job, files, Derivatives { wrt: &wrt, cotangents })?;
    let gradients = job.outputs[job.outputs.len() - wrt.len()..]
        .iter()
        .filter_map(|(_, gradient)| gradient.as_tensor());
    match &args.output {
        Some(path) => Ok(npz::save(path, wrt.iter().zip(gradients))?),
        None => wrt
            .iter()
            .zip(gradients)
            .try_for_each(|(name, value)| output::print_beside(&None, &preview::of(name, value)?)),
    }
}
