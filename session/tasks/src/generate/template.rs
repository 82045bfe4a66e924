//! Chat templates, in the dialect of Jinja that transformers gives them.

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, ErrorKind, Value};

use super::message::{Message, parse};
use super::tojson::tojson;
use crate::config::read_text;
use crate::error::ensure;
use crate::{Error, Folder, Result};

/// The instructions that a template may run: so many, and more for a longer conversation.
const FUEL: u64 = 1_000_000;
const FUEL_PER_MESSAGE: u64 = 20_000;

pub(super) struct Template {
    source: String,
    /// `bos_token` and the like.
    tokens: Vec<(String, Value)>,
}

impl Template {
    pub fn read(folder: &Folder) -> Result<Option<Self>> {
        let config = folder.config("tokenizer_config.json")?;
        let inline = [&config, &folder.config("chat_template.json")?].into_iter().find_map(|it| {
            let entry = &it.value()["chat_template"];
            let named = || entry.as_array()?.iter().find(|named| named["name"] == "default");
            entry.as_str().or_else(|| named()?["template"].as_str()).map(str::to_owned)
        });
        let Some(source) = read_text(&folder.path().join("chat_template.jinja"))?.or(inline) else {
            return Ok(None);
        };
        let mut tokens = Vec::new();
        for file in [folder.config("special_tokens_map.json")?, config] {
            for (key, token) in file.value().as_object().into_iter().flatten() {
                let text = token.as_str().or(token["content"].as_str());
                tokens.extend(
                    text.filter(|_| key.ends_with("_token")).map(|it| (key.clone(), it.into())),
                );
            }
        }
        // Jinja reads any line ending as a line feed.
        Ok(Some(Self { source: without_generation_tags(&source.replace("\r\n", "\n")), tokens }))
    }

    /// The text of the conversation, up to where the model's next turn starts.
    pub fn render(&self, messages: &[Message], variables: &[(String, String)]) -> Result<String> {
        ensure!(!messages.is_empty(), Invalid, "there are no messages");
        let mut context = self.tokens.clone();
        context.push(("messages".into(), messages.iter().map(|it| it.0.clone()).collect()));
        context.push(("add_generation_prompt".into(), true.into()));
        context.extend(["tools", "documents"].map(|name| (name.into(), ().into())));
        for (name, json) in variables {
            let named = |why| Error::Invalid(format!("the template variable '{name}' is {why}"));
            context.push((name.clone(), parse(json).map_err(named)?));
        }
        let fuel = FUEL + FUEL_PER_MESSAGE * messages.len() as u64;
        let text = environment(fuel).and_then(|jinja| {
            jinja.render_named_str("template", &self.source, Value::from_pairs(context))
        });
        text.map_err(|why| {
            Error::Template(match why.kind() {
                ErrorKind::OutOfFuel => format!("it loops, or takes more than {fuel} steps"),
                _ => why.to_string(),
            })
        })
    }
}

fn environment<'a>(fuel: u64) -> Result<Environment<'a>, minijinja::Error> {
    let fault = |why: String| minijinja::Error::new(ErrorKind::InvalidOperation, why);
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    jinja.set_auto_escape_callback(|_| AutoEscape::None);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    jinja.set_fuel(Some(fuel));
    jinja.set_recursion_limit(100);
    jinja.add_filter("tojson", tojson);
    jinja.add_function("raise_exception", move |why: String| Err::<(), _>(fault(why)));
    jinja.add_function("strftime_now", move |format: String| {
        jiff::fmt::strtime::format(format, &jiff::ZonedDateTime::now())
            .map_err(|why| fault(why.to_string()))
    });
    Ok(jinja)
}

/// `{% generation %}` marks the model's own words for training, and prints what it holds.
fn without_generation_tags(source: &str) -> String {
    let plain = |piece: &str| {
        let tag = piece.split_once("%}").map(|(tag, _)| tag.trim_matches([' ', '-', '+']));
        match tag {
            Some(tag @ "generation") => piece.replacen(tag, "if true", 1),
            Some(tag @ "endgeneration") => piece.replacen(tag, "endif", 1),
            _ => piece.into(),
        }
    };
    Vec::from_iter(source.split("{%").map(plain)).join("{%")
}
