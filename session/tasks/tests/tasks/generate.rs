//! Batches, sampling, streaming and chats.

use std::ops::ControlFlow;

use tensorill_tasks::{Finish, GenerateOptions, Generation, Generator, LanguageModel, Prompt};

use crate::{Scratch, answers, assert_says, model, typed};

const PROMPT: &str = "The tide was out";

fn load(name: &str) -> Generator {
    Generator::load(&model(name)).unwrap()
}

fn tokens(count: usize) -> GenerateOptions {
    GenerateOptions::new().min_tokens(count).max_tokens(count)
}

fn streamed(generator: &Generator, options: &GenerateOptions) -> (Generation, Vec<String>) {
    let mut pieces = Vec::new();
    let answer = generator.stream(PROMPT, options, |text| {
        pieces.push(text.to_owned());
        ControlFlow::Continue(())
    });
    (answer.unwrap(), pieces)
}

#[test]
fn a_batch_gives_what_transformers_gives_for_each_prompt() {
    let expected = answers("text.json");
    let texts: Vec<String> = typed(&expected["prompts"]);
    let prompts: Vec<_> = texts.iter().map(Prompt::from).collect();
    let options = GenerateOptions::new().max_tokens(typed(&expected["max_tokens"]));
    for batch in expected["batches"].as_array().unwrap() {
        let [name, variant] = ["model", "variant"].map(|key| batch[key].as_str().unwrap());
        let generator = Generator::load(&model(name).variant(variant).unwrap()).unwrap();
        let all = generator.generate_all(&prompts, &options.clone().beams(typed(&batch["beams"])));
        let got: Vec<_> = all.unwrap().into_iter().map(|answer| answer.tokens).collect();
        assert_eq!(
            got,
            typed::<Vec<Vec<u32>>>(&batch["tokens"]),
            "{name} {variant} {}",
            batch["beams"]
        );
    }
}

#[test]
fn tokens_are_drawn_with_the_chances_that_transformers_gives_them() {
    const DRAWS: usize = 400;
    let generator = load("llama");
    for filters in answers("text.json")["sampling"].as_array().unwrap() {
        let number = |key: &str, usual| filters[key].as_f64().unwrap_or(usual) as f32;
        let options =
            (GenerateOptions::new().max_tokens(1).seed(1).top_k(typed(&filters["top_k"])))
                .temperature(number("temperature", 1.0))
                .top_p(number("top_p", 1.0))
                .min_p(number("min_p", 0.0));
        let drawn = generator.generate_all(&[PROMPT.into(); DRAWS], &options).unwrap();
        for (token, chance) in (0..).zip(typed::<Vec<f64>>(&filters["chances"])) {
            let count = drawn.iter().filter(|answer| answer.tokens == [token]).count() as f64;
            let mean = chance * DRAWS as f64;
            assert!((count - mean).abs() <= 3.5 * mean.sqrt(), "{token}: {count}, not {mean}");
            assert!(count > 0.0 || mean < 6.0, "{token} is never drawn");
        }
    }
}

#[test]
fn a_seed_makes_sampling_repeatable() {
    let generator = load("llama");
    for beams in [1, 2] {
        let options = |seed| tokens(8).temperature(2.0).beams(beams).seed(seed);
        let draw = |seed| generator.generate(PROMPT, &options(seed)).unwrap();
        assert_eq!(draw(5), draw(5));
        assert_ne!(draw(5), draw(6));
        assert_eq!(
            generator.generate_all(&[PROMPT.into(); 2], &options(5)).unwrap(),
            [draw(5), draw(6)]
        );
    }
}

#[test]
fn streamed_text_has_whole_characters_and_its_first_space() {
    // All that the model may say is `▁tea`, the bytes of a bee, and `▁tea` again.
    let bee = "🐝".bytes().map(|byte| u32::from(byte) + 1);
    let script: Vec<_> = [263].into_iter().chain(bee).chain([263]).collect();
    let strays = (0..264).filter(|token| !script.contains(token)).map(|token| vec![token]);
    let turns = script.windows(2).flat_map(|pair| {
        script.iter().filter(move |&&next| next != pair[1]).map(move |&next| vec![pair[0], next])
    });
    let starts = script[1..5].iter().map(|&byte| vec![260, byte]);
    let banned: Vec<_> = strays.chain(turns).chain(starts).collect();
    let config = serde_json::json!({"bad_words_ids": banned}).to_string();
    let scratch = Scratch::of("gpt2");
    let generator = Generator::load(&scratch.write("generation_config.json", &config)).unwrap();
    assert_eq!(streamed(&generator, &tokens(6)).1, [" tea", "🐝", " tea"]);
    assert_eq!(streamed(&generator, &tokens(2)).1, [" tea", "\u{fffd}"]);

    // Text that may be the start of a stop string waits until it is known not to be.
    assert_eq!(streamed(&generator, &tokens(6).stop("a🐝!")).1, [" te", "a🐝 te", "a"]);
    for beams in [1, 2] {
        let (answer, pieces) =
            streamed(&generator, &tokens(20).beams(beams).stop("no").stop("a🐝 t"));
        assert_eq!(
            (&*answer.text, answer.finish, pieces),
            (" te", Finish::Stop, vec![" te".into()])
        );
        assert_eq!(answer.tokens, script);
    }
}

#[test]
fn the_caller_may_end_an_answer() {
    let model = LanguageModel::load(&model("llama")).unwrap();
    let new = model.generate(&[0, 9], &tokens(9), |_| ControlFlow::Break(())).unwrap();
    assert_eq!(new.len(), 1);
}

#[test]
fn a_chat_reads_only_what_is_new_and_answers_as_if_it_read_all() {
    for (name, beams) in [("llama", 1), ("genai", 1), ("llama", 2)] {
        let (generator, options) = (load(name), tokens(6).beams(beams));
        let (mut chat, mut known) = (generator.chat().unwrap(), 0);
        for (turn, text) in ["The tide", "and the boats?", "tea"].into_iter().enumerate() {
            if turn == 2 {
                chat.messages_mut().truncate(2);
                known = 1;
            }
            let answer = chat.say(text, &options).unwrap();
            let (_, before) = chat.messages().split_last().unwrap();
            assert_eq!(answer.tokens, generator.generate(before, &options).unwrap().tokens);
            assert!((known..answer.prompt_tokens).contains(&answer.cached_tokens), "{answer:?}");
            known = answer.prompt_tokens;
        }
        assert_says(chat.say(&"x".repeat(3000), &options), "context holds only 2048");
        assert_eq!(chat.messages().len(), 4);
        assert!(chat.say("toast", &options).is_ok());
    }
}

#[test]
fn the_context_bounds_prompts_and_answers() {
    let generator = load("gpt2");
    let answer = generator.generate(&"x".repeat(124), &tokens(9)).unwrap();
    assert_eq!(
        (answer.prompt_tokens, answer.tokens.len(), answer.finish),
        (125, 3, Finish::Length)
    );
    assert_says(generator.generate(&"x".repeat(127), &tokens(1)), "128 tokens");
    assert_says(load("bart").generate(&"x".repeat(95), &tokens(1)), "97 tokens");
    assert_eq!(generator.generate("", &tokens(2)).unwrap().tokens.len(), 2);
    assert_eq!(generator.generate("a", &tokens(0)).unwrap().text, "");
}

#[test]
fn settings_that_cannot_be_followed_are_refused() {
    let generator = load("gpt2");
    for (options, word) in [
        (tokens(1).temperature(-1.0), "temperature"),
        (tokens(1).top_p(1.5), "top-p"),
        (tokens(1).min_p(f32::NAN), "min-p"),
        (tokens(1).repetition_penalty(0.0), "repetition"),
        (tokens(1).beams(0), "beams"),
        (tokens(1).stop(""), "stop string"),
    ] {
        assert_says(generator.generate(PROMPT, &options), word);
    }
    assert_says(generator.chat(), "no chat template");
    let scratch = Scratch::of("gpt2");
    let folder = scratch.write("generation_config.json", r#"{"typical_p": 0.5}"#);
    assert_says(Generator::load(&folder), "typical_p");
}
