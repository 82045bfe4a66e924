//! The filter `tojson` as transformers has it, which is Python's `json.dumps`. Jinja's own escapes
//! HTML, and a model would see other text than it was trained on.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, Value};

const MAX_DEPTH: usize = 64;
const MAX_INDENT: usize = 64;
const MAX_BYTES: usize = 16 << 20;

struct Writer {
    text: String,
    indent: Option<usize>,
    comma: String,
    colon: String,
    sorts: bool,
    is_ascii: bool,
}

pub(super) fn tojson(value: &Value, options: Kwargs) -> Result<String, Error> {
    let indent = options.get::<Option<usize>>("indent")?.map(|indent| indent.min(MAX_INDENT));
    let (comma, colon) = match options.get::<Option<Vec<String>>>("separators")?.as_deref() {
        Some([comma, colon]) => (comma.clone(), colon.clone()),
        Some(_) => return Err(fault("takes two separators")),
        None => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
    };
    let flag = |name| options.get::<Option<bool>>(name).map(|flag| flag == Some(true));
    let (sorts, is_ascii) = (flag("sort_keys")?, flag("ensure_ascii")?);
    options.assert_all_used()?;
    let mut writer = Writer { text: String::new(), indent, comma, colon, sorts, is_ascii };
    writer.value(value, 0)?;
    Ok(writer.text)
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        if depth > MAX_DEPTH || self.text.len() > MAX_BYTES {
            return Err(fault("was given too large a value"));
        }
        let (is_map, open, close) = match value.kind() {
            ValueKind::Map => (true, '{', '}'),
            ValueKind::Seq | ValueKind::Iterable => (false, '[', ']'),
            _ => return self.scalar(value),
        };
        let mut items: Vec<_> = value.try_iter()?.take(MAX_BYTES).collect();
        if is_map && self.sorts {
            items.sort();
        }
        self.text.push(open);
        for (place, item) in items.iter().enumerate() {
            if place > 0 {
                self.text += &self.comma;
            }
            self.new_line(depth + 1);
            if is_map {
                self.scalar(&item.to_string().into())?;
                self.text += &self.colon;
            }
            self.value(&if is_map { value.get_item(item)? } else { item.clone() }, depth + 1)?;
        }
        if !items.is_empty() {
            self.new_line(depth);
        }
        self.text.push(close);
        Ok(())
    }

    fn scalar(&mut self, value: &Value) -> Result<(), Error> {
        for letter in serde_json::to_string(value).map_err(|why| fault(&why.to_string()))?.chars() {
            if self.is_ascii && !letter.is_ascii() {
                let units = letter.encode_utf16(&mut [0; 2]).to_vec();
                self.text.extend(units.iter().map(|unit| format!("\\u{unit:04x}")));
            } else {
                self.text.push(letter);
            }
        }
        Ok(())
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = self.indent {
            self.text.push('\n');
            self.text += &" ".repeat(indent * depth);
        }
    }
}

fn fault(why: &str) -> Error {
    Error::new(ErrorKind::InvalidOperation, format!("tojson {why}"))
}
