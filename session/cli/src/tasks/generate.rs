//! `tensorill generate`.

use std::io::{self, IsTerminal};
use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use tensorill_tasks::{Error, Finish, GenerateOptions, Generation, Generator, Message, Prompt};

use super::search::Search;
use super::{Source, deliver, generate_bench, json_line, lines, protect};
use crate::output;

const EXAMPLES: &str = "\
With no prompt it chats: each line of standard input is a message, and /reset starts afresh.

Examples:
  tensorill generate smollm2/ --ask 'What do bees make?'
  tensorill generate smollm2/ --system 'Answer in one sentence.'
  tensorill generate gpt2/ --prompt 'The ferry was late because' --temperature 0.8 --seed 1
  tensorill generate t5/ --prompts orders.txt --beams 4 --output answers.jsonl
  tensorill generate smollm2/ --bench --prompt-tokens 256 --max-tokens 32";

const BENCH_TOKENS: usize = 32;

/// Continue a text, answer a conversation, or chat
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("start"))]
#[group(skip)]
pub struct Args {
    /// Continue this text as it is; several make a batch
    #[arg(long, short, value_name = "TEXT", group = "start", allow_hyphen_values = true)]
    prompt: Vec<String>,

    /// Continue each line of this file, and print a line of JSON for each
    #[arg(long, value_name = "FILE", group = "start")]
    prompts: Option<PathBuf>,

    /// Answer this message, through the chat template
    #[arg(long, value_name = "TEXT", group = "start", allow_hyphen_values = true)]
    ask: Option<String>,

    /// Answer a JSON list of {"role", "content"}, through the chat template
    #[arg(long, value_name = "FILE.json", group = "start")]
    messages: Option<PathBuf>,

    /// Instructions to put before the conversation
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["prompt", "prompts", "bench"])]
    system: Option<String>,

    /// A variable for the chat template, such as enable_thinking=false
    #[arg(long, value_name = "NAME=JSON", value_parser = parse_variable)]
    #[arg(conflicts_with_all = ["prompt", "prompts", "bench"])]
    template_var: Vec<(String, String)>,

    /// Print each answer as a line of JSON, with its text and its tokens
    #[arg(long)]
    json: bool,

    /// Save the answers, instead of printing them as they come
    #[arg(long, short, value_name = "FILE", requires = "start", conflicts_with = "bench")]
    output: Option<PathBuf>,

    /// Time a prompt and --max-tokens greedy tokens after it, and print the figures as JSON
    #[arg(long, group = "start")]
    #[arg(conflicts_with_all = ["min_tokens", "temperature", "top_k", "top_p", "min_p", "beams"])]
    #[arg(conflicts_with_all = ["repetition_penalty", "no_repeat_ngram", "length_penalty", "stop"])]
    bench: bool,

    /// The length of that prompt [default: 32]
    #[arg(long, value_name = "N", requires = "bench")]
    prompt_tokens: Option<NonZero<usize>>,

    #[command(flatten)]
    search: Search,

    #[command(flatten)]
    source: Source,
}

pub fn run(args: &Args) -> Result<()> {
    args.source.with(|folder| {
        if args.bench {
            let prompt_tokens = args.prompt_tokens.map_or(BENCH_TOKENS, NonZero::get);
            let new_tokens = args.search.max_tokens.unwrap_or(BENCH_TOKENS);
            return generate_bench::run(folder, prompt_tokens, new_tokens);
        }
        protect(folder, args.prompts.as_ref().or(args.messages.as_ref()), &args.output)?;
        let (messages, options) = (args.conversation()?, args.options());
        let generator = Generator::load(folder)?;
        let prompt = match &args.prompt[..] {
            [text] => Prompt::Text(text),
            [] if args.ask.is_some() || args.messages.is_some() => Prompt::Messages(&messages),
            [] if args.prompts.is_none() => return args.chat(&generator, &messages, &options),
            _ => return output::unless_closed(args.batches(&generator, &options)),
        };
        args.finish(&generator.stream(prompt, &options, |text| args.show(text))?)
    })
}

impl Args {
    fn options(&self) -> GenerateOptions {
        let variables = self.template_var.iter();
        variables.fold(self.search.options(), |all, (name, json)| all.template_variable(name, json))
    }

    fn conversation(&self) -> Result<Vec<Message>> {
        let mut messages = Vec::from_iter(self.system.as_deref().map(Message::system));
        messages
            .extend(self.messages.as_deref().map(read_messages).transpose()?.unwrap_or_default());
        messages.extend(self.ask.as_deref().map(Message::user));
        Ok(messages)
    }

    fn batches(&self, generator: &Generator, options: &GenerateOptions) -> Result<()> {
        let (mut saved, mut options, mut seed) = (String::new(), options.clone(), self.search.seed);
        let mut answer = |texts: &[String]| {
            let prompts: Vec<_> = texts.iter().map(Prompt::from).collect();
            let lines: String =
                generator.generate_all(&prompts, &options)?.iter().map(as_json).collect();
            // A line's seed must not depend on where the input paused.
            seed = seed.map(|seed| seed.wrapping_add(texts.len() as u64));
            options = seed.into_iter().fold(options.clone(), GenerateOptions::seed);
            match self.output {
                Some(_) => saved += &lines,
                None => output::write(&lines)?,
            }
            Ok(())
        };
        match &self.prompts {
            Some(path) => lines::for_each_group(path, &mut answer)?,
            None => answer(&self.prompt)?,
        }
        deliver(&self.output, &saved)
    }

    fn chat(
        &self,
        generator: &Generator,
        opening: &[Message],
        options: &GenerateOptions,
    ) -> Result<()> {
        let mut chat = generator.chat().context("give --prompt")?;
        chat.messages_mut().extend_from_slice(opening);
        let is_live = io::stdin().is_terminal();
        let tell = |text: &str| _ = is_live.then(|| output::note(text));
        tell("Type a message. /reset starts afresh, and /exit or Ctrl-D ends.\n");
        loop {
            tell("> ");
            let Some(line) = lines::next_line(&mut io::stdin().lock())? else { break };
            match line.trim() {
                "" => {}
                "/exit" => return Ok(()),
                "/reset" => chat.messages_mut().truncate(opening.len()),
                text => match chat.stream(text, options, |text| self.show(text)) {
                    Err(why @ Error::TooLong { .. }) if is_live => {
                        tell(&format!("{why}; try /reset\n"))
                    }
                    answer => self.finish(&answer?)?,
                },
            }
        }
        tell("\n");
        Ok(())
    }

    /// Prints a piece of an answer. If that fails, so will `finish`, unless the reader has just left.
    fn show(&self, text: &str) -> ControlFlow<()> {
        if self.json || self.output.is_some() {
            return ControlFlow::Continue(());
        }
        let tamed = io::stdout().is_terminal().then(|| output::printable(&text.replace('\r', "")));
        output::write(tamed.as_deref().unwrap_or(text))
            .map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }

    fn finish(&self, answer: &Generation) -> Result<()> {
        if self.json {
            return deliver(&self.output, &as_json(answer));
        }
        let rest = if self.output.is_some() { &answer.text } else { "" };
        deliver(&self.output, &format!("{rest}\n"))?;
        if answer.finish == Finish::Length && self.search.max_tokens != Some(answer.tokens.len()) {
            let count = answer.tokens.len();
            output::note(&format!(
                "note: cut off after {count} tokens, by the context or the default --max-tokens\n"
            ));
        }
        Ok(())
    }
}

fn as_json(answer: &Generation) -> String {
    json_line(&json!({
        "text": answer.text, "tokens": answer.tokens,
        "finish": format!("{:?}", answer.finish).to_lowercase(),
        "prompt_tokens": answer.prompt_tokens, "cached_tokens": answer.cached_tokens,
    }))
}

fn read_messages(path: &Path) -> Result<Vec<Message>> {
    let context = || format!("cannot read {}", path.display());
    let json = io::read_to_string(lines::open(path)?).with_context(context)?;
    Message::from_json(&json).with_context(context)
}

fn parse_variable(text: &str) -> Result<(String, String), String> {
    let (name, json) = text.split_once('=').ok_or("expected NAME=JSON")?;
    Ok((name.into(), json.into()))
}
