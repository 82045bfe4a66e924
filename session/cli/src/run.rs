//! `tensorill run`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ndtensor::{ByteString, Tensor, npz};
use tensorill_command::Files;

use crate::job::{self, Job};
use crate::{output, preview, profile};

const EXAMPLES: &str = "\
Examples:
  tensorill run model.pb --input x=image.npy --input training=false --fetch logits:0
  tensorill run model.pb --init init --input 'x=[[1,2],[3,4]]'
  tensorill run saved_model/ --signature embed --inputs in.npz --output out.npz
  tensorill run saved_model/ --input examples=@record.bin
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
    pub job: job::Args,
}

pub fn run(args: &Args) -> Result<()> {
    let trace = &args.profile.trace;
    let written = Files::default().writes("--output", &args.output).writes("--trace", trace);
    let job = Job::start(&args.job, written)?;
    profile::report(&args.profile, &job)?;
    match &args.output {
        Some(path) => {
            let limit = args.job.loading.tensor_limit();
            for (name, value) in &job.outputs {
                let bytes = padded_text_bytes(value);
                ensure!(
                    bytes <= limit,
                    "'{name}' as a NumPy array of {bytes} bytes is past the limit of {limit} bytes for one tensor"
                );
            }
            Ok(npz::save(path, job.outputs.iter().map(|(name, value)| (name, value)))?)
        }
        None => job
            .outputs
            .iter()
            .try_for_each(|(name, value)| output::print_beside(trace, &preview::of(name, value)?)),
    }
}

/// NumPy pads each string to the length of the longest.
fn padded_text_bytes(tensor: &Tensor) -> usize {
    let texts = tensor.as_slice::<ByteString>().unwrap_or_default();
    texts.iter().map(|text| text.len()).max().unwrap_or(0).saturating_mul(texts.len())
}
