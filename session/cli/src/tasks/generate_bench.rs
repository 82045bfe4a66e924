//! `tensorill generate --bench`.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use tensorill_tasks::{Folder, GenerateOptions, LanguageModel};

use crate::bench::peak_rss_mb;
use crate::output;
use crate::profile::milliseconds;

const ROUNDS: usize = 3;
/// The first ids of a vocabulary are often special.
const FIRST_ID: usize = 100;

pub fn run(folder: &Folder, prompt_tokens: usize, new_tokens: usize) -> Result<()> {
    ensure!(new_tokens > 0, "--bench needs at least one token to time");
    let model = LanguageModel::load(folder)?;
    let context = model.context().unwrap_or(1 << 20);
    ensure!(
        prompt_tokens.saturating_add(new_tokens) < context,
        "the model's context of {context} tokens is too short for {prompt_tokens}, a first new one and {new_tokens} more"
    );
    let id = |at| ((FIRST_ID + at) % model.vocabulary().unwrap_or(1000).max(1)) as u32;
    let prompt: Vec<_> = (0..prompt_tokens).map(id).collect();
    let options = GenerateOptions::new().greedy().ignore_end().max_tokens(1 + new_tokens);
    let round = || -> Result<_> {
        let (mut times, mut last) = (Vec::with_capacity(1 + new_tokens), Instant::now());
        model.generate(&prompt, &options, |_| {
            let now = Instant::now();
            times.push(now - std::mem::replace(&mut last, now));
            ControlFlow::Continue(())
        })?;
        Ok((times.remove(0), median(times)))
    };
    round()?;
    let (firsts, others) = (0..ROUNDS).map(|_| round()).collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let [prompt_ms, median_ms] = [firsts, others].map(median).map(milliseconds);
    let figures =
        json!({"prompt_ms": prompt_ms, "median_ms": median_ms, "peak_rss_mb": peak_rss_mb()});
    output::print(&format!("{figures}\n"))
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
}
