//! Chat templates.

use std::fs;

use serde_json::json;
use tensorill_tasks::{Folder, GenerateOptions, Generator, Message, Result};

use crate::{Scratch, answers, assert_says, typed};

const FILE: &str = "chat_template.jinja";

fn render(folder: &Folder, options: &GenerateOptions) -> Result<String> {
    let messages = Message::from_json(answers("text.json")["messages"].as_str().unwrap())?;
    Generator::load(folder)?.render(&messages, options)
}

#[test]
fn templates_give_what_they_give_in_transformers() {
    let (scratch, options) = (Scratch::of("llama"), GenerateOptions::new());
    for (template, text) in typed::<Vec<(String, String)>>(&answers("text.json")["templates"]) {
        assert_eq!(render(&scratch.write(FILE, &template), &options).unwrap(), text);
        let from_windows = format!("\u{feff}{}", template.replace('\n', "\r\n"));
        assert_eq!(render(&scratch.write(FILE, &from_windows), &options).unwrap(), text);
    }
}

#[test]
fn a_template_may_be_in_the_tokenizers_settings_and_take_variables() {
    let scratch = Scratch::of("llama");
    fs::remove_file(scratch.path(FILE)).unwrap();
    let (template, options) = ("{{ x[1] }}{{ eos_token }}", GenerateOptions::new());
    let named =
        json!([{"name": "tool_use", "template": ""}, {"name": "default", "template": template}]);
    for entry in [json!(template), named] {
        let config = json!({"chat_template": entry, "eos_token": {"content": "END"}});
        let folder = scratch.write("tokenizer_config.json", &config.to_string());
        assert_eq!(
            render(&folder, &options.clone().template_variable("x", "[1, 2]")).unwrap(),
            "2END"
        );
        assert_says(render(&folder, &options.clone().template_variable("x", "[")), "'x'");
    }
}

#[test]
fn a_template_that_fails_or_never_ends_is_an_error() {
    let scratch = Scratch::of("llama");
    for (template, words) in [
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "loops"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "recursion"),
        (
            "{% set s = namespace(x='ab') %}{% for a in range(30) %}{% set s.x = s.x ~ s.x %}{% endfor %}",
            "loops",
        ),
        ("{{ raise_exception('Roles must alternate') }}", "Roles must alternate"),
        ("{% if %}", "syntax"),
    ] {
        assert_says(render(&scratch.write(FILE, template), &GenerateOptions::new()), words);
    }
}

#[test]
fn messages_are_checked() {
    assert_says(Message::from_json(r#"{"role": "user"}"#), "list");
    assert_says(
        Message::from_json(r#"[{"role": "user", "content": ""}, {"role": "user"}]"#),
        "2 has no 'content'",
    );
    assert_says(Message::from_json(r#"["hello"]"#), "1 has no 'role'");
    let request = r#"{"messages": [{"role": "user", "content": "hi"}]}"#;
    assert_eq!(Message::from_json(request).unwrap(), [Message::user("hi")]);
}
