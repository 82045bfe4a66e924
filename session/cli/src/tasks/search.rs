//! The arguments that say how tokens are chosen.

use tensorill_tasks::GenerateOptions as Options;

#[derive(clap::Args)]
#[command(next_help_heading = "Choosing tokens (the defaults are in generation_config.json)")]
pub struct Search {
    /// The most new tokens [default: the folder's, or 1024]
    #[arg(long, value_name = "N")]
    pub max_tokens: Option<usize>,

    /// Ban the end token until there are this many
    #[arg(long, value_name = "N")]
    min_tokens: Option<usize>,

    /// Take the likeliest token each time
    #[arg(long, conflicts_with_all = ["temperature", "top_k", "top_p", "min_p", "beams"])]
    greedy: bool,

    /// Sample, with the logits divided by this; 0 turns sampling off
    #[arg(long, value_name = "T")]
    temperature: Option<f32>,

    /// Sample among the K likeliest tokens, or all for 0
    #[arg(long, value_name = "K")]
    top_k: Option<usize>,

    /// Sample among the fewest tokens whose probabilities add up to P
    #[arg(long, value_name = "P")]
    top_p: Option<f32>,

    /// Sample among the tokens with at least P times the likeliest one's probability
    #[arg(long, value_name = "P")]
    min_p: Option<f32>,

    /// Make sampling repeatable
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// Above 1, make the tokens so far less likely
    #[arg(long, value_name = "R")]
    repetition_penalty: Option<f32>,

    /// Let no run of N tokens come twice
    #[arg(long, value_name = "N")]
    no_repeat_ngram: Option<usize>,

    /// Search with this many beams
    #[arg(long, value_name = "N")]
    beams: Option<usize>,

    /// The power of its length that a beam's score is divided by
    #[arg(long, value_name = "P", allow_negative_numbers = true)]
    length_penalty: Option<f32>,

    /// End the text before this string; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
}

impl Search {
    pub fn options(&self) -> Options {
        let mut options = if self.greedy { Options::new().greedy() } else { Options::new() };
        options = self.max_tokens.into_iter().fold(options, Options::max_tokens);
        options = self.min_tokens.into_iter().fold(options, Options::min_tokens);
        options = self.temperature.into_iter().fold(options, Options::temperature);
        options = self.top_k.into_iter().fold(options, Options::top_k);
        options = self.top_p.into_iter().fold(options, Options::top_p);
        options = self.min_p.into_iter().fold(options, Options::min_p);
        options = self.seed.into_iter().fold(options, Options::seed);
        options = self.repetition_penalty.into_iter().fold(options, Options::repetition_penalty);
        options = self.no_repeat_ngram.into_iter().fold(options, Options::no_repeat_ngram);
        options = self.beams.into_iter().fold(options, Options::beams);
        options = self.length_penalty.into_iter().fold(options, Options::length_penalty);
        self.stop.iter().fold(options, Options::stop)
    }
}
