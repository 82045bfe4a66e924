//! `tensorill rerank`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use tensorill_tasks::{Reranker, Scores};

use super::lines::Texts;
use super::{Source, deliver, json_line, note_truncated, progress, protect};

const EXAMPLES: &str = "\
Examples:
  tensorill rerank reranker/ --query 'Why was the ferry late?' 'We had soup.' 'There was fog.'
  tensorill rerank reranker/ --query 'fog' --input passages.txt --top 10
  tensorill rerank reranker/ --query 'fog' --input passages.txt --json";

/// How much of a text the ranking shows. Its number finds the rest.
const SHOWN_CHARACTERS: usize = 80;

/// Rank texts by how well they answer a query, with a cross-encoder
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    source: Source,

    #[command(flatten, next_help_heading = None)]
    texts: Texts,

    /// What the texts should answer
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    #[arg(required_unless_present = "list_variants")]
    query: Option<String>,

    /// Rank only the best N
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// Print one JSON object: the logits in the order given, and the indices from best to worst
    #[arg(long)]
    json: bool,

    /// Save the result, instead of printing it
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<()> {
    args.source.with(|folder| {
        protect(folder, args.texts.input.as_ref(), &args.output)?;
        let reranker = Reranker::load(folder)?;
        let (all, starts) = score(args, &reranker)?;
        note_truncated(all.truncated, all.logits.len(), reranker.max_length());
        let mut ranking = all.ranking();
        ranking.truncate(args.top.unwrap_or(usize::MAX));
        let line = |&at: &usize| format!("{:.4}\t{}\t{}\n", all.logits[at], at + 1, starts[at]);
        let text = match args.json {
            true => json_line(
                &json!({"scores": all.logits, "ranking": ranking, "truncated": all.truncated}),
            ),
            false => ranking.iter().map(line).collect(),
        };
        deliver(&args.output, &text)
    })
}

/// All scores and, if they will be shown, how the texts start.
fn score(args: &Args, reranker: &Reranker) -> Result<(Scores, Vec<String>)> {
    let (mut all, mut starts) = (Scores::default(), Vec::new());
    let mut report = progress(0, "{human_pos} texts in {elapsed}");
    args.texts.for_each_group(&mut |texts| {
        let scores = reranker.score(args.query.as_deref().unwrap_or_default(), texts)?;
        all.logits.extend(scores.logits);
        all.truncated += scores.truncated;
        starts.extend(texts.iter().filter(|_| !args.json).map(|text| start_of(text)));
        report(all.logits.len() as u64);
        Ok(())
    })?;
    Ok((all, starts))
}

fn start_of(text: &str) -> String {
    let start =
        text.char_indices().nth(SHOWN_CHARACTERS).map(|(end, _)| format!("{}…", &text[..end]));
    start.as_deref().unwrap_or(text).replace(['\n', '\t'], " ")
}
